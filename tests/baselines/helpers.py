import numpy as np
from scipy import stats

import fastrolf as fr


def final_regrets(policy, problem, rounds, seeds):
    """`problem` is a problem, or makes one from a seed."""
    regrets = []
    for seed in range(seeds):
        drawn = problem(seed=seed) if callable(problem) else problem
        regrets.append(fr.run(policy(drawn.features, seed=seed), drawn, rounds, seed).regret[-1])
    return np.array(regrets)


def assert_follows(arms, law):
    """A χ² test of draws against their law, with the rare arms pooled."""
    seen, expected = np.bincount(arms, minlength=len(law)), len(arms) * law
    assert not seen[law == 0].any()
    common = expected >= 10
    seen = np.append(seen[common], seen[~common].sum())
    expected = np.append(expected[common], expected[~common].sum())
    statistic = ((seen - expected) ** 2 / np.maximum(expected, 10)).sum()
    assert stats.chi2.sf(statistic, len(seen) - 1) > 1e-4


def blank(arms):
    return np.zeros((arms, 0))
