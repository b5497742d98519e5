import numpy as np
import pytest

import fastrolf as fr
from tests.baselines.helpers import assert_follows, blank, final_regrets
from tests.reference import baselines as reference


@pytest.mark.parametrize(("varies", "standardize"), [(False, False), (True, False), (True, True)])
def test_it_is_kim_and_paiks_round_by_round(varies, standardize):
    rng = np.random.default_rng(0)
    table, theta = rng.normal(0.5, 1, (4, 3)), np.array([2.0, 0.0, -1.0])
    ours = fr.DRLasso(fr.varying(4, 3) if varies else table, standardize=standardize, seed=0)
    literal = reference.DRLasso(3, standardize)
    for t in range(150):
        table = rng.normal(0.5, 1, (4, 3)) if varies else table
        given = [table] * varies
        if t == 2 and standardize:  # Two centred samples fit any one column equally well.
            literal.beta = ours._state.lasso.coefficients.copy()
            literal.intercept = np.mean(ours.estimates(table) - table @ literal.beta)
        assert ours.estimates(*given) == pytest.approx(literal.estimates(table), abs=1e-7)
        assert ours.probabilities(*given) == pytest.approx(literal.law(table))
        arm = ours.select(*given)
        assert ours.propensity == pytest.approx(literal.law(table)[arm])
        reward = table[arm] @ theta + 0.2 * rng.normal()
        ours.update(arm, reward, *[table[arm]] * varies)
        literal.update(table, arm, reward)
    assert literal.beta.any()


def test_draws_follow_the_propensities():
    policy = fr.DRLasso([[1.0], [2.0], [2.0], [0.0]], exploration=20, standardize=False, seed=0)
    policy.update_many([1] * 20, [1.0] * 20)
    arms, chances = policy.select_many(40_000, propensities=True)
    assert np.bincount(arms, 1 / chances) == pytest.approx(40_000, rel=0.06)
    t = np.arange(1, 40_001)
    epsilon = np.where(t <= 10, 1, np.minimum(20 * np.sqrt(np.log(t) / t), 1)).mean()
    assert_follows(arms, epsilon / 4 + (1 - epsilon) * np.array([0, 0.5, 0.5, 0]))


def test_on_fixed_features_it_cannot_learn():
    problem = fr.Problem.gaussian(10, 3, 3, seed=0)
    policy = fr.DRLasso(problem.features, seed=0)
    fr.run(policy, problem, 2000, seed=0)
    assert_follows(policy.select_many(5000), np.full(10, 0.1))


def test_on_varying_features_it_learns():
    problem = fr.VaryingProblem(None, [0.5, 0, 0, -0.3, 0, 0], [0, 0, 0])
    short, long = (final_regrets(fr.DRLasso, problem, n, 3).mean() for n in (1000, 16_000))
    assert long < 6 * short


def test_logged_rewards_train_a_plain_lasso():
    rows = np.random.default_rng(0).normal(size=(3000, 3))
    policy = fr.DRLasso(fr.varying(3, 3), seed=0)
    policy.update_many(np.arange(3000) % 3, 10 + rows[:, 0], rows)
    assert policy.estimates(np.eye(3)) == pytest.approx([11, 10, 10], abs=0.05)


def test_a_singular_gram_matrix_survives_1e7_rounds():
    rng = np.random.default_rng(0)
    column = 1 + rng.uniform(size=(5, 1))
    table = np.hstack([column, column + 1e-9 * rng.normal(size=(5, 1)), column]) * [1e6, 1e6, 1e-6]
    policy = fr.DRLasso(table, standardize=False, seed=0)
    fr.run(policy, fr.Problem(table, column[:, 0]), 10**7, seed=0)
    average = table.mean(axis=0)
    assert policy._state.lasso.gram == pytest.approx(1e7 * np.outer(average, average), rel=1e-14)
    mean_pseudo_reward = policy._state.lasso.xty[0] / (1e7 * average[0])
    assert policy.estimates().mean() == pytest.approx(mean_pseudo_reward, abs=1e-6)


@pytest.mark.parametrize("name", ["uniform_rounds", "exploration", "penalty", "clip"])
def test_bad_options_are_named(name):
    with pytest.raises(ValueError, match=name):
        fr.DRLasso(blank(3), **{name: -1})
