"""LinUCB and LinTS, on fixed features and on ones that vary."""

from functools import partial

import numpy as np
import pytest

import fastrolf as fr
from tests.baselines.helpers import assert_follows, blank, final_regrets
from tests.reference import baselines as reference

PAPER = {"alpha": "paper", "ridge": 0.6, "standardize": False}


class Game:
    """Plays a policy from Python, and keeps the history for the reference."""

    def __init__(self, policy, varies, arms, dim=3, **options):
        self.rng, self.varies, self.options = np.random.default_rng(0), varies, options
        self.theta, self.offsets = self.rng.normal(size=dim), self.rng.normal(size=arms)
        self.table = self.draw()
        self.policy = policy(fr.varying(arms, dim) if varies else self.table, seed=0, **options)
        self.played, self.rows, self.rewards = [], [], []

    def draw(self):
        shape = len(self.offsets), len(self.theta)
        return 1 + self.rng.normal(size=shape) * np.linspace(0.5, 2, shape[1])

    @property
    def given(self):
        return (self.table,) if self.varies else ()

    def reward(self, arm):
        row = self.table[arm]
        reward = 5 + row @ self.theta + 0.3 * self.offsets[arm] + 0.5 * self.rng.normal()
        self.policy.update(arm, reward, *((row,) if self.varies else ()))
        self.played.append(arm)
        self.rows.append(row)
        self.rewards.append(reward)
        if self.varies:
            self.table = self.draw()

    def model(self, rounds=None, scaled_as_of=None):
        """(ridge fit of the first `rounds`, the present features as it sees them)."""
        standardize, played = self.options.get("standardize", True), self.played[:rounds]
        table, rows, scales = self.table, np.array(self.rows), np.ones(len(self.theta))
        if standardize and self.varies:
            scales = reference.range_penalties(rows[: scaled_as_of or rounds])
        elif standardize:
            table = reference.whiten(table)
            rows = table[self.played]
        ridge, ids = self.options.get("ridge", 0.1), self.options.get("arm_ids", False)
        history = played, rows[:rounds], np.array(self.rewards[:rounds])
        return reference.Ridge(len(table), *history, ridge, scales, standardize, ids), table

    def between_arms(self, fit):
        played, rewards = np.array(self.played), np.array(self.rewards)
        tried, firsts = np.unique(played, return_index=True)
        if self.varies:
            fits = [(self.model(t + 1)[0], self.model(t, t + 1)[0]) for t in firsts if t > 0]
            return sum(after.objective - before.objective for after, before in fits)
        return fit.objective - sum(np.sum(played == a) * rewards[played == a].var() for a in tried)

    def posterior(self):
        """The arms' means and covariance."""
        fit, table = self.model()
        variance = (fit.objective + np.var(self.rewards)) / len(self.rewards)
        if "sigma" in self.options:
            variance = self.options["sigma"] ** 2
        elif fit.ids:
            freedom = max(len(set(self.played)) - len(self.theta) - fit.intercept, 1)
            variance = max(variance, self.between_arms(fit) / freedom)
        means, covariance = fit.posterior(table)
        return means, variance * covariance


@pytest.mark.parametrize("varies", [False, True])
@pytest.mark.parametrize("arm_ids", [False, True])
@pytest.mark.parametrize(
    ("arms", "options"),
    [(8, {}), (8, {"sigma": 1, **PAPER}), (140, {"sigma": 2, "alpha": 0.7, "ridge": 1})],
)
def test_linucb_plays_the_largest_bound(varies, arm_ids, arms, options):
    game = Game(fr.LinUCB, varies, arms, arm_ids=arm_ids, **options)
    alpha = options.get("alpha", 1.5)
    alpha = 1 + np.sqrt(np.log(2 / 1e-4) / 2) if alpha == "paper" else alpha
    for t in range(1, 151):
        if t % 50 == 0:  # A batch from elsewhere.
            for arm in game.rng.integers(arms, size=10).tolist():
                game.reward(arm)
        arm = game.policy.select(*game.given)
        if t > 2:
            means, covariance = game.posterior()
            assert arm == np.argmax(means + alpha * np.sqrt(np.log(t) * covariance.diagonal()))
            if t % 10 == 0:
                assert game.policy.estimates(*game.given) == pytest.approx(means, abs=1e-8)
        game.reward(arm)


@pytest.mark.parametrize(("varies", "arms"), [(False, 8), (True, 8), (False, 600)])
@pytest.mark.parametrize("options", [{}, {"sigma": 0.1, **PAPER}])
def test_lints_draws_from_the_posterior(varies, arms, options):
    game = Game(fr.LinTS, varies, arms, **options)
    game.theta *= 0.1
    alpha = np.sqrt(48 * 3 * np.log(1e4)) if options else 1
    for rounds in (8, 100):
        for _ in range(rounds):
            game.reward(game.policy.select(*game.given))
        game.policy.disable(best := game.policy.top(1, *game.given))
        fit, table = game.model()
        means, covariance = game.posterior()
        assert game.policy.estimates(*game.given) == pytest.approx(means, abs=1e-8)
        scale = alpha * np.sqrt(covariance[0, 0] / fit.posterior(table)[1][0, 0])
        thetas = game.rng.multivariate_normal(fit.theta, scale**2 * fit.inverse, 20_000)
        scores = thetas @ fit.design(table, np.arange(arms)).T
        scores[:, best] = -np.inf
        law = np.bincount(scores.argmax(axis=1), minlength=arms) / len(scores)
        played = game.policy.select_many(20_000, *game.given)
        assert np.bincount(played, minlength=arms) / len(played) == pytest.approx(law, abs=0.02)
        assert game.policy.probabilities(*game.given) == pytest.approx(law, abs=0.025)
        game.policy.enable(best)


def test_lints_rules_out_no_winner():
    problem = fr.Problem.gaussian(2000, 6, 10, seed=0)
    policy, rng = fr.LinTS(problem.features, seed=0), np.random.default_rng(0)
    model = policy._state.model
    policy.update(0, 0.0)
    for t in range(1500):
        arm = policy.select()
        scores = np.where(policy.enabled, model.coefficients @ model.table, -np.inf)
        assert arm == scores.argmax()
        policy.update(arm, rng.normal(problem.means[arm], 0.1))
        if t % 300 == 299:
            policy.disable(arm)
    assert model.anchor.any()


@pytest.mark.parametrize("policy", [fr.LinUCB, partial(fr.LinUCB, sigma=1, **PAPER), fr.LinTS])
@pytest.mark.parametrize("varies", [False, True])
def test_identical_arms_share_every_round(policy, varies):
    table = np.array([[1.0, 2.0], [-1.0, 0.5], [1.0, 2.0], [0.0, -1.0], [1.0, 2.0]])
    means = np.array([1.0, -1.0, 1.1, -1.0, 0.9])
    problem = fr.VaryingProblem([table], [0, 0], means) if varies else fr.Problem(table, means)
    ours, given = policy(problem.features, seed=0), (table,) if varies else ()
    pulls = fr.run(ours, problem, 30_000, seed=0).pulls
    assert pulls[[0, 2, 4]] == pytest.approx(10_000, rel=0.04)
    assert ours.probabilities(*given) == pytest.approx([1 / 3, 0, 1 / 3, 0, 1 / 3], abs=2e-3)
    ours.select(*given)
    assert ours.propensity == pytest.approx(1 / 3, abs=2e-3)


@pytest.mark.parametrize("policy", [fr.LinUCB, partial(fr.LinUCB, arm_ids=True), fr.LinTS])
def test_a_column_is_explored_once_it_varies(policy):
    ours, table = policy(fr.varying(4, 2), seed=0), np.array([[0, 7], [1, 7], [2, 7], [3, 7.0]])
    ours.update_many([0, 1, 2, 3], [0.0, 1.0, 2.0, 3.0], table)
    assert ours.estimates(table) == pytest.approx([0, 1, 2, 3], abs=0.1)
    table[:2, 1] = 8
    assert np.array_equal(ours.probabilities(table), [0.5, 0.5, 0, 0])
    assert_follows(ours.select_many(1000, table), np.array([0.5, 0.5, 0, 0]))


@pytest.mark.parametrize(
    "policy", [fr.LinUCB, partial(fr.LinUCB, arm_ids=True), fr.LinTS, fr.RoLFV, fr.DRLasso]
)
def test_units_and_zeros_of_varying_features_change_no_choice(policy):
    rng = np.random.default_rng(0)
    tables, theta, offsets = rng.normal(size=(300, 4, 3)), rng.normal(size=3), rng.normal(size=4)
    scales = np.array([1e-6, -1, 1e6])
    plain = fr.VaryingProblem(tables, theta, offsets, 0.5)
    scaled = fr.VaryingProblem((tables + 100) * scales, 1e3 * theta / scales, 1e3 * offsets, 500)
    traces = [fr.run(policy(p.features, seed=0), p, 1000, seed=0) for p in (plain, scaled)]
    if policy is fr.LinTS:  # A column's sign flips its draws, but not their law.
        assert traces[1].regret[-1] == pytest.approx(1e3 * traces[0].regret[-1], rel=0.1)
    else:
        assert np.array_equal(traces[0].pulls, traces[1].pulls)


@pytest.mark.parametrize("arm_ids", [False, True])
def test_units_and_zeros_of_fixed_features_change_no_choice(arm_ids):
    plain = fr.Problem.gaussian(30, 3, 5, seed=0)
    scaled = fr.Problem((plain.features + 100) * [1e-6, 1, 1e6], 1e3 * plain.means + 1e6, 100)
    policy = partial(fr.LinUCB, arm_ids=arm_ids, seed=0)
    assert np.array_equal(*(fr.run(policy(p.features), p, 3000, 0).pulls for p in (plain, scaled)))


@pytest.mark.parametrize(("varies", "arm_ids"), [(False, False), (False, True), (True, False)])
def test_near_duplicate_columns_stay_accurate_for_1e7_rounds(varies, arm_ids):
    rng = np.random.default_rng(0)
    base = rng.normal(size=(6, 2))
    twins = base + 1e-5 * rng.normal(size=(6, 2))
    table, means = np.hstack([base, twins]) * [1e6, 1e-6, 1e6, 1e-6], rng.uniform(size=6)
    problem = fr.VaryingProblem([table], [0] * 4, means) if varies else fr.Problem(table, means)
    policy = fr.LinUCB(problem.features, arm_ids=arm_ids, sigma=1, seed=0, **PAPER)
    fr.run(policy, problem, 10**7, seed=0)
    design = np.hstack([table, np.eye(6)]) if arm_ids else table
    penalties = np.full(design.shape[1], 0.6)
    expected = reference.ridge_from_counts(design, policy.counts, policy.sample_means, penalties)
    assert policy.estimates(*[table] * varies) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("policy", [fr.LinUCB, fr.LinTS])
@pytest.mark.parametrize("noise", [1e-3, 0.1])
def test_defaults_learn_a_linear_problem_without_trying_every_arm(policy, noise):
    problem = partial(fr.Problem.gaussian, 200, 10, 10, noise)
    assert final_regrets(policy, problem, 5000, 10).max() < 50  # One pass costs 180.


@pytest.mark.parametrize("varies", [False, True])
def test_arm_ids_do_not_lock_on_in_low_noise(varies):
    def problem(seed):
        fixed = fr.Problem.gaussian(noise=1e-3, seed=seed)
        tables = [np.asarray(fixed.features)]
        return fr.VaryingProblem(tables, [0] * 15, fixed.means, 1e-3) if varies else fixed

    assert final_regrets(partial(fr.LinUCB, arm_ids=True), problem, 5000, 30).max() < 100


def test_arm_ids_need_no_square_array():
    policy = fr.LinUCB(blank(200_000), arm_ids=True, seed=0)
    policy.update(policy.select(), 1.0)
    assert np.isfinite(policy.estimates()).all()


@pytest.mark.parametrize("policy", [fr.LinUCB, fr.LinTS])
@pytest.mark.parametrize(
    ("name", "value"), [("alpha", 0), ("alpha", "big"), ("sigma", 0), ("ridge", 0), ("delta", 2)]
)
def test_bad_options_are_named(policy, name, value):
    with pytest.raises(ValueError, match=name):
        policy(blank(3), **{name: value})
