"""Awkward tables of features."""

import numpy as np

KINDS = ["normal", "one-hot", "repeated rows", "heavy tails"]


def table(kind, arms, dim, rng):
    if kind == "one-hot":
        return np.hstack([np.eye(size)[rng.integers(size, size=arms)] for size in (2, dim + 1)])
    if kind == "repeated rows":
        return rng.standard_normal((arms // 3 + 1, dim))[rng.integers(arms // 3 + 1, size=arms)]
    if kind == "heavy tails":
        return np.column_stack([np.ones(arms), rng.standard_cauchy((arms, dim))])
    return rng.standard_normal((arms, dim))
