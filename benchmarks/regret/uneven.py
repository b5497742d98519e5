"""Lock-in where arms differ in their noise, so that a quiet leader can hide a better arm."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from benchmarks.regret.report import table
from benchmarks.regret.rivals import BASELINE, OURS, POLICIES
from fastrolf.kernels.glue.fields import Floats

Arms = tuple[Floats, Floats, Floats]
"""Each arm's mean, the chance that it pays anything, and the Gaussian noise on top."""


def _safe_arm(rng: np.random.Generator, arms: int) -> Arms:
    means, noises = rng.normal(0, 0.5, arms), np.ones(arms)
    noises[np.argsort(means)[-2]] = 0
    return means, np.ones(arms), noises


def _half_noiseless(rng: np.random.Generator, arms: int) -> Arms:
    return rng.standard_normal(arms), np.ones(arms), np.arange(arms) % 2.0


def _lognormal_noises(rng: np.random.Generator, arms: int) -> Arms:
    return rng.standard_normal(arms), np.ones(arms), rng.lognormal(-0.7, 1, arms)


def _lotteries(rng: np.random.Generator, arms: int) -> Arms:
    return rng.uniform(1, 2, arms), np.linspace(1, 0.2, arms), np.zeros(arms)


KINDS: dict[str, Callable[[np.random.Generator, int], Arms]] = {
    "The second best is noiseless": _safe_arm,
    "Half are noiseless": _half_noiseless,
    "Lognormal noise levels": _lognormal_noises,
    "Lotteries that pay 20 to 100% of the time": _lotteries,
}


@numba.njit
def _pulls(policy: Any, arms: Arms, rng: np.random.Generator, rounds: int) -> Floats:
    means, chances, noises = arms
    pulls = np.zeros(len(means))
    for _ in range(rounds):
        arm = policy.select()
        payout = means[arm] / chances[arm] * (rng.random() < chances[arm])
        policy.update(arm, rng.normal(payout, noises[arm]))
        pulls[arm] += 1
    return pulls


def _run(name: str, kind: str, size: int, horizon: int, seed: int) -> tuple[float, bool]:
    """The regret, and whether its last half never played the best arm, at over 0.01σ a round."""
    rng = np.random.default_rng([size, seed])
    means, chances, noises = arms = KINDS[kind](rng, size)
    sd = np.sqrt(np.mean(noises**2 + means**2 * (1 / chances - 1)))
    policy = POLICIES[name](np.zeros((size, 0)), sd, horizon, seed)
    early, late = (_pulls(policy, arms, rng, horizon // 2) for _ in range(2))
    gaps = means.max() - means
    locked = late[means.argmax()] == 0 and late @ gaps > 0.01 * sd * late.sum()
    return (early + late) @ gaps, locked


def measure(seeds: int = 300, horizon: int = 10**6) -> str:
    """MOSS is told the horizon, and the root of the arms' average variance."""
    rows = []
    for kind in KINDS:
        for size in (2, 5, 20):
            ours, moss = (
                np.mean([_run(name, kind, size, horizon, seed) for seed in range(seeds)], axis=0)
                for name in (OURS, BASELINE)
            )
            rows.append(
                (kind, size, f"{ours[1]:.1%}", f"{moss[1]:.1%}", f"{ours[0] / moss[0]:.2f}")
            )
    return table(("Arms", "K", "Runs locked in", "For MOSS", "Regret ÷ MOSS"), rows)
