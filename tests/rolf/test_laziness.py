"""The lazy solve against solving over all arms in every round."""

from functools import partial

import numpy as np
import pytest

import fastrolf as fr
from tests.rolf.tables import KINDS, table

POLICIES = {
    "ridge": fr.RoLFRidge,
    "lasso": fr.RoLFLasso,
    "two-stage": partial(fr.RoLFLasso, penalties=(0.03, 3.0), standardize=False),
    "authors": partial(fr.RoLFLasso, penalties=(0.6, 0.6), standardize=False),
    "paper": partial(fr.RoLFLasso, penalties="paper", sigma=0.02),
}


def draw(seed, arms, noise):
    rng = np.random.default_rng(seed)
    features = table(KINDS[seed % 4], arms, int(rng.integers(1, 7)), rng)
    means = [rng.random(arms), np.full(arms, 0.5), rng.choice([0.2, 0.5, 0.501], arms)][seed % 3]
    return fr.Problem(features, means, noise), [None, 0, arms // 2][seed // 3 % 3]


def shortfall(policy):
    """How far the greedy arm is behind the best exact estimate, in the rewards' deviations."""
    law = policy.probabilities()
    if not 0.5 < law.max() < 1:  # No arm is being played for its estimate.
        return 0.0
    estimates = policy.estimates()
    return (estimates.max() - estimates[law.argmax()]) / max(policy._settled().spread(), 1e-6)


@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.parametrize("noise", [0.01, 1.0, "bernoulli"])
def test_every_round_is_greedy_within_the_tolerance(name, noise):
    for seed in range(6):
        problem, exploration = draw(seed, 12, noise)
        policy = POLICIES[name](problem.features, exploration=exploration, seed=seed)
        for _ in range(60):
            fr.run(policy, problem, 1, seed=seed)
            assert shortfall(policy) <= 0.006


@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.parametrize("noise", [0.0, 0.1, 1.0, "bernoulli"])
def test_so_are_long_runs_in_which_most_arms_are_off_the_shortlist(name, noise):
    for seed in range(9):
        problem, exploration = draw(seed, 500, noise)
        policy = POLICIES[name](problem.features, exploration=exploration, seed=seed)
        for rounds in np.geomspace(30, 30_000, 14).astype(int):
            fr.run(policy, problem, rounds, seed=seed)
            assert shortfall(policy) <= 0.006


@pytest.mark.parametrize("name", POLICIES)
def test_a_streak_ends_as_soon_as_the_leader_falls_behind(name):
    problem = fr.Problem.gaussian(300, 4, 8, seed=0)
    policy = POLICIES[name](problem.features, seed=0)
    fr.run(policy, problem, 2100, seed=0)
    leaders = set()
    for _ in range(250):
        arm = policy.select()
        leaders.add(arm)
        policy.update(arm, -2.0)
        assert shortfall(policy) <= 0.006
    assert len(leaders) > 3


@pytest.mark.parametrize("name", POLICIES)
def test_most_rounds_are_part_of_a_streak(name):
    problem = fr.Problem.gaussian(2000, 8, 16, seed=0)
    policy = POLICIES[name](problem.features, seed=0)
    fr.run(policy, problem, 10**6, seed=0)
    lengths = []
    for _ in range(20):
        fr.run(policy, problem, 777, seed=0)
        lengths.append(policy._state.streak_count)
    assert np.median(lengths) > 50
    assert policy._state.shortlist.size < 1000
