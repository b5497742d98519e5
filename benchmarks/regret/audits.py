"""LatentUCB on its own: lock-in, and the coverage of its intervals."""

from collections.abc import Iterable

import numpy as np

import fastrolf as fr
from benchmarks.regret.cases import Case
from benchmarks.regret.report import table


def lock_in(seeds: int = 1000, horizon: int = 10**6) -> str:
    """Regret per round over the last half of each run, on the paper's problem with 50 arms."""
    rows = []
    for sd in (0.1, 1.0):
        rates = []
        for seed in range(seeds):
            problem = fr.Problem.gaussian(noise=sd, seed=seed)
            policy = fr.LatentUCB(problem.features, seed=seed)
            fr.run(policy, problem, horizon // 2, seed)
            late = fr.run(policy, problem, horizon // 2, seed).pulls
            rates.append(late @ (problem.means.max() - problem.means) / late.sum() / sd)
        rows.append((sd, seeds, f"{max(rates):.4f}", sum(rate > 0.01 for rate in rates)))
    return table(("σ", "Seeds", "Worst late regret per round ÷ σ", "Runs over 0.01"), rows)


def coverage(cases: Iterable[Case], seeds: int = 20) -> str:
    """How often the 95% intervals hold the true means, at the end of a run."""
    shares: dict[str, list[Iterable[float]]] = {}
    for case in cases:
        if case.horizon > 10**6 or case.arms > 4000:
            continue
        hits = []
        for seed in range(seeds):
            problem = case.draw(seed)
            policy = fr.LatentUCB(problem.features, seed=seed)
            pulls = fr.run(policy, problem, case.horizon, seed).pulls
            low, high = policy.intervals()
            inside = (low <= problem.means) & (problem.means <= high)
            hits.append((inside.mean(), inside[pulls.argmax()]))
        shares.setdefault(case.group, []).append(np.mean(hits, axis=0))
    rows = []
    for group, values in shares.items():
        every, leader = np.transpose(np.array(values))
        rows.append((group, *(f"{x:.1%}" for x in (every.mean(), every.min(), leader.mean()))))
    return table(("Problems", "All arms", "Lowest case", "Most played arm"), rows)
