"""Whether Theorems 2 and 4 bound the error as time goes on: `python -m benchmarks.theorems`.

Each cell is over 20 draws of a problem with K = 4, d = 2, d_h = 1 and σ = 0.1, played with the
paper's constants. It gives the median of error / bound, and how many draws exceed the bound.
"""

from functools import partial

import numpy as np

import fastrolf as fr
from fastrolf import theory

LITERAL = {"exploration": "paper", "standardize": False}
POLICIES = {
    "lasso": partial(fr.RoLFLasso, penalties="paper", sigma=0.1, **LITERAL),
    "ridge": partial(fr.RoLFRidge, **LITERAL),
}
BOUNDS = {
    "lasso": partial(theory.lasso_error_bound, arms=4, observed=2, hidden=1, sigma=0.1),
    "ridge": partial(theory.ridge_error_bound, arms=4, sigma=0.1),
}


def ratios(estimator: str, scale: float, times: list[int], seed: int) -> list[float]:
    """The largest error over its bound at each of `times`, with the features times `scale`."""
    drawn = fr.Problem.gaussian(4, 2, 3, noise=0.1, seed=seed)
    problem = fr.Problem(scale * drawn.features, drawn.means, drawn.noise)
    policy, found = POLICIES[estimator](problem.features, seed=seed), []
    for t in times:
        fr.run(policy, problem, t - policy.decisions, seed=seed)
        found.append(np.abs(policy.estimates() - problem.means).max() / BOUNDS[estimator](t))
    return found


def report(estimator: str, scale: float, multiples: list[int]) -> None:
    phase = theory.phase_length(4, estimator=estimator)
    print(f"{estimator}, features of scale {scale}, a phase of {phase:,} rounds")
    times = [multiple * phase for multiple in multiples]
    table = np.array([ratios(estimator, scale, times, seed) for seed in range(20)])
    for multiple, column in zip(multiples, table.T, strict=True):
        print(f"  t = {multiple} phases: {np.median(column):.2f}, exceeded in {sum(column > 1)}")


if __name__ == "__main__":
    report("lasso", 1, [1, 10, 100])
    report("ridge", 1, [1, 10, 100, 1000])
    report("ridge", 0.01, [1, 10, 100])
