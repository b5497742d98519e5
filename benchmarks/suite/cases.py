"""The kernels' cases, for asv and for pytest-benchmark. Each takes a size and returns the work."""

from functools import partial

import numpy as np

import fastrolf as fr
from fastrolf.basis import raw_basis, standardised_basis
from fastrolf.kernels import Tournament
from fastrolf.kernels.algebra import vectors
from fastrolf.kernels.algebra.inverse import Inverse
from fastrolf.kernels.loop.noise import Noise

from .loops import correlated_lasso, problem

SIZES = ["small", "medium", "large"]


def factorise(factors, arms):
    return partial(factors, np.asarray(problem(arms).features))


def weighted_lasso(correlation, size):
    return partial(fr.kernels.weighted_lasso, *correlated_lasso(size, correlation))


def solve_from_scratch(cls, arms):
    """Eq. 8, or Eq. 15, after a first pass."""
    arena = problem(arms)
    policy = cls(arena.features, seed=0)
    fr.run(policy, arena, arms, seed=0)
    return policy.estimates


def gram_update(size):
    row = np.random.default_rng(0).standard_normal(size)
    return partial(vectors.add_outer, np.zeros((size, size)), 1e-9, row, row)


def invert(size):
    matrix, inverse = np.random.default_rng(0).standard_normal((size, size)), Inverse(size)
    return lambda: inverse.invert(matrix.copy())


def coupling(rounds):
    """Decisions alone, so that the greedy arm stands."""
    policy = fr.RoLFRidge(np.zeros((50, 0)), exploration=0, seed=0)
    policy.update_many(np.arange(50), np.arange(50.0))
    return partial(policy.select_many, rounds)


def noise(draws):
    return partial(Noise(np.random.default_rng(0)).fill_normal, np.empty(draws))


def tournament(arms):
    rng = np.random.default_rng(0)
    tree = Tournament(arms, rng)
    tree.keys[:] = rng.random(2 * arms)
    return tree.rebuild


_ARMS, _ORDERS, _COUNTS = (50, 1000, 100_000), (16, 100, 400), (1000, 30_000, 10**6)
_CASES = {
    "standardised basis": (partial(factorise, standardised_basis), _ARMS),
    "raw basis": (partial(factorise, raw_basis), _ARMS),
    "weighted lasso": (partial(weighted_lasso, 0.0), (100, 300, 1000)),
    "weighted lasso, correlated": (partial(weighted_lasso, 0.9), (100, 300, 1000)),
    "lasso solve": (partial(solve_from_scratch, fr.RoLFLasso), _ARMS),
    "ridge solve": (partial(solve_from_scratch, fr.RoLFRidge), _ARMS),
    "gram update": (gram_update, _ORDERS),
    "invert": (invert, _ORDERS),
    "coupling": (coupling, _COUNTS),
    "noise": (noise, _COUNTS),
    "tournament": (tournament, _ARMS),
}
KERNELS = list(_CASES)


def prepare(kernel, size):
    """The work, run once so that it is compiled."""
    build, sizes = _CASES[kernel]
    work = build(sizes[SIZES.index(size)])
    work()
    return work
