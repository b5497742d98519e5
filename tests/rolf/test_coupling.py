"""Exploration and coupling against Algorithm 1's own loops."""

import numpy as np
import pytest
from scipy import stats

import fastrolf as fr
from tests.reference import rolf as literal

P, DELTA, ARMS = 0.51, 0.999, 3  # So that unmatched rounds are common enough to count.


def confident_policy(seed, **options):
    """One whose greedy arm is 0, and stays so."""
    policy = fr.RoLFRidge(np.zeros((ARMS, 0)), exploration=0, seed=seed, **options)
    policy.update_many([0, 1, 2], [1.0, 0.0, 0.0])
    return policy


def test_the_joint_law_of_arm_and_match_is_the_resampling_loop_s():
    rounds, rng = 5, np.random.default_rng(0)
    ours, theirs = np.zeros((2, rounds, ARMS, 2))
    for seed in range(4000):
        policy = confident_policy(seed, p=P, delta=DELTA)
        for t in range(rounds):
            arm, before = policy.select(), policy.counts.sum()
            policy.update(arm, float(arm == 0))
            ours[t, arm, policy.counts.sum() - before] += 1
            arm, matched = literal.resample(rng, ARMS, 0, t + 1, P, DELTA)
            theirs[t, arm, int(matched)] += 1
    assert ours[..., 0].sum() > 500
    assert not ours[0, 0].any()  # ε is 1 in the first round.
    seen = (ours + theirs) > 0
    assert stats.chi2_contingency([ours[seen], theirs[seen]]).pvalue > 0.01


def test_exploring_rounds_keep_their_rate_and_spread_over_a_long_run():
    policy = confident_policy(0)
    arms, chances = policy.select_many(4 * 10**6, propensities=True)
    epsilon = np.arange(1, len(arms) + 1) ** -0.5
    np.testing.assert_allclose(chances, np.where(arms == 0, 1 - epsilon, epsilon / 2))
    for part in np.split(np.arange(len(arms)), [10**4, 10**5, 10**6]):
        expected = epsilon[part].sum() / 2
        assert np.abs(np.bincount(arms[part])[1:] - expected).max() < 4 * np.sqrt(expected)


@pytest.mark.parametrize(
    ("cls", "factor"),
    [(fr.RoLFLasso, 8 * (np.sqrt(2) + 1 / 0.6) ** 2 * 0.6**2 / 0.4**2 * 4), (fr.RoLFRidge, 800)],
)
def test_the_paper_s_phase_follows_line_5_and_reopens(cls, factor):
    policy = cls([[1.0], [-1.0]], exploration="paper", standardize=False, seed=0)
    policy.update_many([0, 1], [1.0, 0.0])
    uniform, explored = [], 0
    for t in range(1, 200_001):
        uniform.append(explored <= factor * np.log(2 * 2 * t**2 / 1e-4))
        explored += uniform[-1]
    _, chances = policy.select_many(len(uniform), propensities=True)
    assert (chances == 0.5).tolist() == uniform
    assert any(uniform[uniform.index(False) :])


@pytest.mark.parametrize("cls", [fr.RoLFLasso, fr.RoLFRidge])
def test_a_number_gives_that_many_uniform_rounds(cls):
    policy = cls(np.eye(5, 2), exploration=3000, seed=0)
    arms, chances = policy.select_many(3010, propensities=True)
    assert (chances == 0.2).tolist() == [True] * 3000 + [False] * 10
    assert stats.chisquare(np.bincount(arms[:3000])).pvalue > 0.01


@pytest.mark.parametrize("cls", [fr.RoLFLasso, fr.RoLFRidge])
def test_the_first_pass_tries_each_arm_without_data_once_in_random_order(cls):
    orders = set()
    for seed in range(30):
        policy = cls(np.eye(6, 2), seed=seed)
        policy.update_many([1, 4], [0.5, 0.2])
        arms, chances = policy.select_many(4, propensities=True)
        assert sorted(arms) == [0, 2, 3, 5]
        np.testing.assert_allclose(chances, [1 / 4, 1 / 3, 1 / 2, 1])
        orders.add(tuple(arms))
    assert len(orders) > 12
