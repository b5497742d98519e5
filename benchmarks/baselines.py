"""The baselines against tight NumPy, and `weighted_lasso` against scikit-learn.

    OPENBLAS_NUM_THREADS=1 python -m benchmarks.baselines [WORD ...]

Words select the rows whose names contain one. Each time is the best of a few runs, and includes
construction. Varying features cycle through a stored array, so neither side pays to draw them.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import fastrolf as fr
from benchmarks import tight
from benchmarks.suite.loops import DIM, NOISE, python_loop

RIDGE = 0.6
CYCLE = 8  # Rounds of varying features.
_RAW = {"alpha": 1, "sigma": NOISE, "ridge": RIDGE, "standardize": False}

Row = tuple[str, Callable[[], tuple[float, float]]]


def best_time(work: Callable[[], Any], budget: float = 0.1) -> float:
    """The least time of as many runs as fit in the budget, in seconds."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def play_varying(policy: Any, tables: Any, means: Any, rounds: int) -> None:
    """`python_loop`, given each round's features and means."""
    select, update, tables = policy.select, policy.update, list(tables)
    for t, noise in enumerate(np.random.default_rng(0).normal(0, NOISE, rounds).tolist()):
        features = tables[t % CYCLE]
        arm = select(features)
        update(arm, means.item(t % CYCLE, arm) + noise, features[arm])


def _race(ours: Any, problem: fr.Problem, rival: Any, play: Any, rounds: int) -> Any:
    def run(rounds: int) -> None:
        features = problem.features if problem.features.varying else np.array(problem.features)
        fr.run(ours(features, seed=0), problem, rounds, seed=0)

    run(2)
    times = best_time(lambda: run(rounds)), best_time(lambda: play(rival(), rounds=rounds))
    return times[0] / rounds, times[1] / rounds


def policy_rows(arms: int) -> Iterator[Row]:
    """Each policy beside its twin, with the same settings. Times are per round."""
    fixed = fr.Problem.gaussian(arms, DIM, 2 * DIM, NOISE, seed=0)
    x = np.asarray(fixed.features)
    rounds = 20_000 if arms < 1000 else 5000
    full = max(rounds, 2 * arms)  # For policies whose first K rounds are cheap.
    races: Any = {
        "UCB": (partial(fr.UCB, sigma=NOISE), partial(tight.UCB, arms, NOISE), 10 * full),
        "MOSS": (
            partial(fr.MOSS, sigma=NOISE, horizon=10 * full),
            partial(tight.MOSS, arms, NOISE, 10 * full),
            10 * full,
        ),
        "Thompson": (partial(fr.Thompson, sigma=NOISE), partial(tight.Thompson, arms, NOISE), full),
        "LinUCB": (partial(fr.LinUCB, **_RAW), partial(tight.LinUCB, x, NOISE, RIDGE), rounds),
        "LinUCB, arm ids": (
            partial(fr.LinUCB, arm_ids=True, **_RAW),
            partial(tight.LinUCBWithIds, x, NOISE, RIDGE),
            rounds,
        ),
        "LinTS": (partial(fr.LinTS, **_RAW), partial(tight.LinTS, x, NOISE, RIDGE), rounds),
        "DRLasso": (partial(fr.DRLasso, standardize=False), partial(tight.DRLasso, x), rounds),
    }
    for name, (ours, rival, count) in races.items():
        play = partial(python_loop, means=fixed.means)
        yield f"{name}, K = {arms}", partial(_race, ours, fixed, rival, play, count)

    drawn = fr.VaryingProblem.gaussian(arms, DIM, 2 * DIM, NOISE, seed=0)
    tables = np.random.default_rng(0).standard_normal((CYCLE, arms, DIM))
    varying = fr.VaryingProblem(tables, drawn.coefficients, drawn.offsets, NOISE)
    play = partial(play_varying, tables=tables, means=tables @ drawn.coefficients + drawn.offsets)
    races = {
        "RoLFV": (partial(fr.RoLFV, standardize=False), partial(tight.RoLFV, arms, DIM), full),
        "LinUCB, varying": (
            partial(fr.LinUCB, **_RAW),
            partial(tight.VaryingLinUCB, DIM, NOISE, RIDGE),
            rounds // 4,
        ),
        "LinTS, varying": (
            partial(fr.LinTS, **_RAW),
            partial(tight.LinTS, x, NOISE, RIDGE),
            rounds,
        ),
    }
    for name, (ours, rival, count) in races.items():
        yield f"{name}, K = {arms}", partial(_race, ours, varying, rival, play, count)


def _race_lasso(size: int, correlation: float, share: float, checked: bool) -> Any:
    """scikit-learn stops at a relative duality gap of 1e-8, and we must do at least as well."""
    from sklearn.linear_model import lasso_path

    rng = np.random.default_rng(0)
    x = rng.standard_normal((2 * size, size))
    for j in range(1, size):  # An autoregressive sequence of columns.
        x[:, j] = correlation * x[:, j - 1] + np.sqrt(1 - correlation**2) * x[:, j]
    x = np.asfortranarray(x)
    y = x[:, :: size // 20] @ rng.standard_normal(20) + rng.standard_normal(len(x))
    gram, xty = np.ascontiguousarray(x.T @ x), x.T @ y
    penalties = np.full(size, 2 * share * np.abs(xty).max())
    ours = partial(fr.kernels.weighted_lasso, gram, xty, penalties, check_gram=checked)
    alphas = penalties[:1] / (2 * len(x))
    settings = {"tol": 1e-8, "max_iter": 10**5, "check_input": checked, "copy_X": False}
    rival = partial(lasso_path, x, y, alphas=alphas, precompute=gram, Xy=xty, **settings)
    losses = [w @ gram @ w - 2 * xty @ w + penalties @ abs(w) for w in (ours(), rival()[1][:, 0])]
    assert losses[0] <= losses[1] + 1e-12 * (y @ y)
    return best_time(ours, 0.02), best_time(rival, 0.02)


def lasso_rows() -> Iterator[Row]:
    """From a cold start, with input checks on for both solvers, and then off for both."""
    for checked in (True, False):
        for size in (100, 300, 1000):
            for correlation in (0.0, 0.9):
                for share in (0.1, 0.01):
                    name = f"lasso, p = {size}, ρ = {correlation}, λ = {share}·max"
                    race = partial(_race_lasso, size, correlation, share, checked)
                    yield name + ("" if checked else ", unchecked"), race


def main(words: list[str]) -> None:
    """Print the table."""
    print(f"{'':52}{'ours, µs':>10}{'rival, µs':>11}{'ratio':>8}")
    for name, race in (*policy_rows(50), *policy_rows(10_000), *lasso_rows()):
        if not words or any(word in name for word in words):
            ours, rival = race()
            print(f"{name:52}{1e6 * ours:10.3f}{1e6 * rival:11.2f}{rival / ours:8.1f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
