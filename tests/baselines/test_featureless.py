"""UCB, MOSS and Thompson."""

from functools import partial

import numpy as np
import pytest

import fastrolf as fr
from fastrolf.kernels.featureless.normals import largest_law
from tests.baselines.helpers import assert_follows, blank, final_regrets
from tests.reference import baselines as reference

POLICIES = [fr.UCB, fr.MOSS, fr.Thompson]
REWARDS = {
    "gaussian": lambda rng, arm: arm / 10 + 0.2 * rng.standard_normal(),
    "uneven": lambda rng, arm: 100 + arm / 2 + arm * rng.standard_normal(),
    "rare": lambda rng, arm: float(rng.random() < 0.01 * arm),
}


@pytest.mark.parametrize("rewards", REWARDS)
@pytest.mark.parametrize("sigma", [None, 0.2])
@pytest.mark.parametrize(
    ("policy", "index", "options"),
    [
        (fr.UCB, "ucb", {}),
        (fr.UCB, "ucb", {"delta": 0.1}),
        (fr.MOSS, "moss", {}),
        (fr.MOSS, "moss", {"horizon": 400}),
    ],
)
def test_every_choice_has_the_largest_index(policy, index, options, sigma, rewards):
    rng = np.random.default_rng(0)
    ours, literal = (
        policy(blank(5), sigma=sigma, seed=0, **options),
        reference.Featureless(5, sigma),
    )
    for _ in range(600):
        literal.review()
        arm = ours.select()
        if literal.waiting:
            assert arm in literal.waiting
            assert ours.propensity == 1 / len(literal.waiting)
        else:
            indices = getattr(literal, index)(**options)
            assert indices[arm] >= indices.max() - 1e-10
            assert ours.propensity == 1
        reward = REWARDS[rewards](rng, arm)
        ours.update(arm, reward)
        literal.update(arm, reward)


@pytest.mark.parametrize("sigma", [None, 0.2])
def test_thompson_keeps_its_law_as_rewards_come(sigma):
    rng = np.random.default_rng(1)
    ours, literal = fr.Thompson(blank(6), sigma=sigma, seed=0), reference.Featureless(6, sigma)
    for t in range(200):
        literal.review()
        if t % 40 == 10:
            deviations = literal.noises() / np.sqrt(literal.counts)
            law = reference.largest_normal_law(literal.means, deviations)
            assert ours.probabilities() == pytest.approx(law, abs=1e-8)
            assert_follows(ours.select_many(20_000), law)
        arm = ours.select()
        reward = REWARDS["gaussian"](rng, arm / 3)
        ours.update(arm, reward)
        literal.update(arm, reward)


def test_thompson_is_exact_straight_after_each_reward():
    """Each arm's count of plays, less its summed probabilities, is a martingale."""
    rng = np.random.default_rng(2)
    surplus, variance = np.zeros((2, 4))
    for seed in range(60):
        policy = fr.Thompson(blank(4), sigma=1, seed=seed)
        for _ in range(30):
            law, arm = policy.probabilities(), policy.select()
            order = np.argsort(law)
            surplus += (order == arm) - law[order]
            variance += (law * (1 - law))[order]
            policy.update(arm if rng.random() < 0.7 else int(rng.integers(4)), rng.normal())
    assert np.abs(surplus / np.sqrt(variance)).max() < 3.5


def test_thompson_with_many_arms_and_some_switched_off():
    rng = np.random.default_rng(3)
    policy = fr.Thompson(blank(300), sigma=1, seed=0)
    arms = np.concatenate([np.arange(300), rng.integers(0, 100, 500)])
    policy.update_many(arms, rng.normal(size=800))
    policy.select_many(100)
    policy.disable(policy.top(3))
    assert_follows(policy.select_many(50_000), policy.probabilities())


def test_quadrature_resolves_very_different_scales():
    means, deviations = np.array([0.0, 1e-6, -1.0]), np.array([1e-6, 2e-6, 1.0])
    race = reference.largest_normal_law(means[:2], deviations[:2])
    wide = 0.158655254  # P(Z > 1)
    assert largest_law(means, deviations) == pytest.approx([*race * (1 - wide), wide], abs=1e-6)
    assert largest_law(np.zeros(5000), np.ones(5000)) == pytest.approx(1 / 5000)


@pytest.mark.parametrize("policy", POLICIES)
def test_units_and_zero_change_no_choice(policy):
    problem = fr.Problem.gaussian(20, 2, 10, noise=0.3, seed=0)
    scaled = fr.Problem(problem.features, 1e-6 * problem.means + 1e-3, 0.3e-6)
    pulls = [fr.run(policy(p.features, seed=0), p, 5000, seed=0).pulls for p in (problem, scaled)]
    assert np.array_equal(*pulls)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(
    ("problem", "sigma", "rounds"),
    [
        (fr.Problem.gaussian, 0.1, 1000),
        (fr.Problem(blank(20), np.linspace(0.001, 0.01, 20), "bernoulli"), 0.075, 50_000),
    ],
)
def test_learning_the_noise_costs_little(policy, problem, sigma, rounds):
    told = final_regrets(partial(policy, sigma=sigma), problem, rounds, 20)
    assert final_regrets(policy, problem, rounds, 20).mean() < 1.25 * told.mean()


@pytest.mark.parametrize("policy", POLICIES)
def test_a_freak_first_reward_does_not_shut_the_best_arm_out(policy):
    ours = policy(blank(20), seed=0)
    ours.update(0, 0.0)
    problem = fr.Problem(blank(20), [1.0] + [0.5] * 19, 0.001)
    assert fr.run(ours, problem, 100_000, seed=0).pulls[0] > 80_000


@pytest.mark.parametrize("policy", POLICIES)
def test_an_arm_that_never_reports_is_retried_but_starves_no_other(policy):
    ours, rng = policy(blank(4), sigma=0.1, seed=0), np.random.default_rng(0)
    silent = 0
    for _ in range(2000):
        arm = ours.select()
        silent += arm == 0
        if arm:
            ours.update(arm, rng.normal(arm, 0.1))
    assert 10 < silent < 50


@pytest.mark.parametrize("policy", POLICIES)
def test_decisions_without_rewards_cover_the_arms_evenly(policy):
    arms = policy(blank(10), seed=0).select_many(5000)
    assert sorted(arms[:10]) == list(range(10))
    assert_follows(arms, np.full(10, 0.1))


@pytest.mark.parametrize("policy", POLICIES)
def test_constant_rewards_keep_every_arm_in_play(policy):
    pulls = fr.run(policy(blank(5), seed=0), fr.Problem(blank(5), [3.0] * 5, 0), 5000).pulls
    assert pulls.min() > 200


@pytest.mark.parametrize(
    ("policy", "name", "value"),
    [
        (fr.UCB, "sigma", 0),
        (fr.UCB, "delta", 1),
        (fr.MOSS, "horizon", 0),
        (fr.MOSS, "sigma", np.nan),
        (fr.Thompson, "sigma", -1),
    ],
)
def test_bad_options_are_named(policy, name, value):
    with pytest.raises(ValueError, match=name):
        policy(blank(3), **{name: value})
