"""The loops that users write, and the floor that ours is measured against."""

import numba
import numpy as np

import fastrolf as fr

DIM, NOISE = 16, 0.1


def problem(arms, dim=DIM, noise=NOISE, seed=0):
    """The paper's problem, with 15 hidden features."""
    return fr.Problem.gaussian(arms, dim, dim + 15, noise, seed=seed)


def unfactorised(problem):
    """A copy that has forgotten its factorisation, so that timing it includes all the set-up."""
    return fr.Problem(np.asarray(problem.features), problem.means, problem.noise)


@numba.njit(cache=True)
def floor(rng, rounds):
    """Draw and sum one normal a round."""
    total = 0.0
    for _ in range(rounds):
        total += rng.standard_normal()
    return total


@numba.njit(cache=True)
def njit_loop(policy, means, rng, rounds):
    """A user's compiled loop."""
    for _ in range(rounds):
        arm = policy.select()
        policy.update(arm, means[arm] + NOISE * rng.standard_normal())


def python_loop(policy, means, rounds):
    """A user's Python loop, with its noise drawn ahead."""
    select, update, means = policy.select, policy.update, means.tolist()
    for noise in np.random.default_rng(0).normal(0, NOISE, rounds).tolist():
        arm = select()
        update(arm, means[arm] + noise)


def correlated_lasso(size, correlation, share=0.01):
    """(gram, xty, penalties) with AR(1) columns, at `share` of the penalty that zeroes them all."""
    rng = np.random.default_rng(0)
    design = rng.standard_normal((2 * size, size))
    for column in range(1, size):
        design[:, column] *= np.sqrt(1 - correlation**2)
        design[:, column] += correlation * design[:, column - 1]
    truth = rng.standard_normal(size) * (rng.random(size) < 0.1)
    xty = design.T @ (design @ truth + rng.standard_normal(2 * size))
    return design.T @ design, xty, np.full(size, 2 * share * np.abs(xty).max())
