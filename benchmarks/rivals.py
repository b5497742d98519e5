"""fastrolf beside other libraries: the table and the scaling plots that the docs show.

    pip install ".[rivals]"
    OPENBLAS_NUM_THREADS=1 python -m benchmarks.rivals OUT

The rivals run different algorithms, so this compares the cost of a round and nothing else.
Our times include set-up and the first pass over the arms. The rivals' leave out their set-up.
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import fastrolf as fr
from benchmarks import libraries, tight
from benchmarks.baselines import best_time
from benchmarks.suite import loops

ARMS = (50, 1000, 10_000, 100_000)
HORIZONS = tuple(10**power for power in range(3, 9))
HORIZON_ARMS = 1000
BUDGET = 0.3  # Seconds for each measurement of a rival.

RIVALS = {
    "tight heapq UCB (no features)": lambda x: tight.UCB(len(x), loops.NOISE),
    "tight NumPy LinUCB": lambda x: tight.LinUCB(x, 0.3, 0.6),
    "contextualbandits LinUCB": libraries.ContextualBandits,
    "bayesianbandits Thompson": libraries.BayesianBandits,
    "Vowpal Wabbit ε-greedy": libraries.VowpalWabbit,
    "MABWiser ε-greedy (no features)": libraries.MABWiser,
}


def simulated(cls, problem, rounds):
    fr.simulate(cls, loops.unfactorised(problem), rounds, seed=0)


def from_njit(cls, problem, rounds):
    policy = cls(np.asarray(problem.features), seed=0)
    loops.njit_loop(policy, problem.means, np.random.default_rng(0), rounds)


def from_python(cls, problem, rounds):
    loops.python_loop(cls(np.asarray(problem.features), seed=0), problem.means, rounds)


OURS = {  # name: (work, rounds)
    "RoLFLasso, simulate": (partial(simulated, fr.RoLFLasso), 10**8),
    "LatentUCB, simulate": (partial(simulated, fr.LatentUCB), 10**8),
    "RoLFLasso, from @njit": (partial(from_njit, fr.RoLFLasso), 10**7),
    "RoLFLasso, from Python": (partial(from_python, fr.RoLFLasso), 10**6),
    "LatentUCB, from Python": (partial(from_python, fr.LatentUCB), 10**6),
}


def our_seconds(work, problem, rounds):
    work(loops.problem(5), 10)
    return best_time(lambda: work(problem, rounds))


def rival_round(build, problem):
    """Seconds a round in the rival's quickest batch, of those that fit the budget."""
    policy, rng = build(np.asarray(problem.features)), np.random.default_rng(0)
    means, batch, costs = problem.means.tolist(), 1, []
    deadline = time.perf_counter() + BUDGET
    while time.perf_counter() < deadline or len(costs) < 3:
        noises, start = rng.normal(0, loops.NOISE, batch).tolist(), time.perf_counter()
        for noise in noises:
            arm = policy.select()
            policy.update(arm, means[arm] + noise)
        costs.append((time.perf_counter() - start) / batch)
        batch *= 2
    return min(costs)


def figure(by_arms, by_horizon):
    """Left: a round's cost against K. Right: a run's against T, with the rivals' projected."""
    page = Figure(figsize=(10, 4.6), layout="constrained")
    left, right = page.subplots(1, 2)
    for index, (name, costs) in enumerate(by_arms.items()):
        style = {"color": f"C{index}" if index < 10 else "k", "ls": "-" if name in OURS else "--"}
        left.loglog(ARMS, costs, marker="o", ms=3, label=name, **style)
        if name in by_horizon:
            right.loglog(HORIZONS[: len(by_horizon[name])], by_horizon[name], "o", ms=3, **style)
        else:
            right.loglog(HORIZONS, costs[ARMS.index(HORIZON_ARMS)] * np.array(HORIZONS), **style)
    left.set(xlabel="arms, K", ylabel="seconds a round", title="16 features")
    right.set(xlabel="rounds, T", ylabel="seconds a run")
    right.set_title(f"K = {HORIZON_ARMS:,} (dashed lines projected)")
    for axes in (left, right):
        axes.grid(alpha=0.25)
    page.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return page


def table(by_arms):
    lines = [["µs a round", *(f"K = {arms:,}" for arms in ARMS)], ["---", *["--:"] * len(ARMS)]]
    for name, costs in by_arms.items():
        lines.append([name, *(f"{float(f'{1e6 * cost:.2g}'):,g}" for cost in costs)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main(out):
    out.mkdir(parents=True, exist_ok=True)
    problems, by_arms, by_horizon = {arms: loops.problem(arms) for arms in ARMS}, {}, {}
    for name, (work, most) in OURS.items():
        by_arms[name] = [our_seconds(work, problem, most) / most for problem in problems.values()]
        by_horizon[name] = [
            our_seconds(work, problems[HORIZON_ARMS], rounds)
            for rounds in HORIZONS
            if rounds <= most
        ]
    for name, build in RIVALS.items():
        by_arms[name] = [rival_round(build, problem) for problem in problems.values()]
    print(table(by_arms))
    (out / "rivals.md").write_text(table(by_arms), encoding="utf-8")
    figure(by_arms, by_horizon).savefig(out / "scaling.png", dpi=110)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
