"""The paper's problems and theorems."""

import math
from functools import partial

import numpy as np
import pytest

import fastrolf as fr
from fastrolf import scenarios, theory
from fastrolf.paper.lineups import LINEAR, ROLF
from tests.reference import rolf


@pytest.mark.parametrize(
    ("problem", "shape", "latent", "hidden"),
    [
        (scenarios.scenario_1(1, seed=0), (50, 1), 30, 30),
        (scenarios.scenario_1(30, seed=0), (50, 30), 1, 1),
        (scenarios.scenario_2(20, seed=0), (20, 20), 40, 0),
        (scenarios.scenario_3(15, seed=0), (15, 30), 0, 0),
        (scenarios.table_1("inside", seed=0), (50, 15), 15, 0),
        (scenarios.table_1("around", seed=0), (50, 15), 50, 35),
        (scenarios.table_1("around", latent=20, seed=0), (50, 15), 20, 5),
        (scenarios.table_1("apart", seed=0), (50, 15), 15, 15),
        (scenarios.theorem_1(100), (3, 2), 2, 1),
    ],
)
def test_the_problems_have_the_stated_shapes_and_spans(problem, shape, latent, hidden):
    assert (problem.features.shape, problem.latent.shape[1]) == (shape, latent)
    assert np.abs(problem.means).max() <= 1
    assert theory.hidden_dimension(problem.features, problem.latent) == hidden
    assert theory.hidden_dimension(problem.features * 1e6, problem.latent * 1e-9) == hidden
    both = np.hstack([problem.features, problem.latent])
    assert both @ np.linalg.lstsq(both, problem.means, rcond=None)[0] == pytest.approx(
        problem.means
    )


def test_theorem_1s_instance_has_the_proofs_means():
    problem, shift = scenarios.theorem_1(900, observed=3, latent=4), 3 / (3 * 30)
    assert problem.means == pytest.approx([2 / 3 - shift, -shift, shift - 2 / 3])
    assert (problem.features[0] == problem.features[1]).all()


@pytest.mark.parametrize("horizon", [1000, 100_000])
def test_linear_policies_lose_a_third_on_theorem_1s_instance_and_rolf_does_not(horizon):
    result = fr.simulate(LINEAR | ROLF, scenarios.theorem_1(horizon), horizon, 10, seed=0)
    for name in LINEAR:
        assert result[name].regret[:, -1].mean() > 0.98 * horizon / 3
    for name in ROLF:
        assert result[name].regret[:, -1].mean() < 2.5 * math.sqrt(horizon)


def test_the_phase_length_is_what_a_policy_explores():
    options = {"p": 0.51, "delta": 0.5}
    problem, first = fr.Problem.gaussian(2, 1, 2, seed=0), theory.phase_length(2, **options)
    assert theory.phase_length(2, first + 1, **options) == first
    for horizon in (100, first, first + 1, 20 * first):
        for estimator, cls in (("lasso", fr.RoLFLasso), ("ridge", fr.RoLFRidge)):
            policy = cls(problem.features, exploration="paper", seed=0, **options)
            fr.run(policy, problem, horizon, seed=0)
            assert policy._state.explored == theory.phase_length(2, horizon, estimator, **options)
    assert theory.phase_length(50) == pytest.approx(1.8e8, rel=0.03)
    assert theory.phase_length(50, estimator="ridge") == pytest.approx(2.4e7, rel=0.03)


def test_the_bounds_are_the_papers_formulas():
    t, k, d, h, s, p, delta = 5000, 7, 3, 2, 0.3, 0.7, 0.01
    log, root, options = math.log, math.sqrt, {"p": p, "delta": delta}
    confidence, tries = log(2 * k * t**2 / delta), log((t + 1) ** 2 / delta) / log(1 / p)
    assert theory.lasso_error_bound(t, k, d, h, s, **options) == pytest.approx(
        20 * s / p * root(2 * (d + h) * confidence / t)
    )
    assert theory.lasso_regret_bound(t, k, d, h, s, **options) == pytest.approx(
        10 * delta * log(t)
        + 16 * k**2 * (root(k) + 1 / p) ** 2 / (1 - p) ** 2 * (p**2 * confidence)
        + 2 * p * root(t) / (k - 1) * tries
        + 80 * s / p * root(2 * (d + h) * t * confidence),
        rel=1e-12,
    )
    assert theory.ridge_error_bound(t, k, s, **options) == pytest.approx(
        2 / root(t) * (s / p * root(k * log((t + 1) / delta)) + root(k))
    )
    for bound, n, m in (theory.ridge_regret_bound, k, d), (theory.varying_regret_bound, 10, 10):
        assert bound(t, k, d, s, **options) == pytest.approx(
            6 * delta * log(t)
            + 2 * p * root(t) / (n - 1) * tries
            + 32 * n**2 / (1 - p) ** 2 * log(2 * m * t**2 / delta)
            + 8 * root(n * t) * (s / p * root(log(t**2 / delta)) + 1),
            rel=1e-12,
        )


@pytest.mark.parametrize("estimator", ["lasso", "ridge"])
@pytest.mark.parametrize("seed", range(5))
def test_theorems_2_and_4_hold_with_the_papers_constants(estimator, seed):
    problem = fr.Problem.gaussian(4, 2, 3, noise=0.1, seed=seed)
    options = {"exploration": "paper", "standardize": False, "seed": seed}
    if estimator == "lasso":
        policy = fr.RoLFLasso(problem.features, penalties="paper", sigma=0.1, **options)
        hidden = theory.hidden_dimension(problem.features, problem.latent)
        bound = partial(theory.lasso_error_bound, arms=4, observed=2, hidden=hidden, sigma=0.1)
    else:
        policy = fr.RoLFRidge(problem.features, **options)
        bound = partial(theory.ridge_error_bound, arms=4, sigma=0.1)
    phase = theory.phase_length(4, estimator=estimator)
    for t in (phase, 2 * phase, 4 * phase):
        fr.run(policy, problem, t - policy.decisions, seed=seed)
        error = np.abs(policy.estimates() - problem.means).max()
        assert error <= bound(t) < np.ptp(problem.means)


def test_theorem_2_fails_long_after_the_phase_and_so_do_the_papers_own_equations():
    """λ₁ grows like √t, and the counts of the arms that aren't played don't keep up."""
    problem, t = fr.Problem.gaussian(4, 2, 3, seed=1), 30 * theory.phase_length(4)
    options = {"exploration": "paper", "penalties": "paper", "sigma": 0.1, "standardize": False}
    policy = fr.RoLFLasso(problem.features, **options, seed=1)
    fr.run(policy, problem, t, seed=1)
    penalties = rolf.paper_penalties(4, t, 0.6, 1e-4, 0.1)
    literal = rolf.lasso_estimates_from_counts(
        fr.augment(problem.features), policy.counts, policy.sample_means, 0.6, penalties
    )
    assert policy.estimates() == pytest.approx(literal, abs=1e-6)
    assert np.abs(literal - problem.means).max() > 2 * theory.lasso_error_bound(t, 4, 2, 1, 0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: scenarios.table_1("beside"), "case"),
        (lambda: scenarios.table_1("around", latent=3), "latent"),
        (lambda: scenarios.scenario_2(61), "arms"),
        (lambda: scenarios.theorem_1(15), "horizon"),
        (lambda: scenarios.theorem_1(100, latent=3), "even"),
        (lambda: theory.hidden_dimension(np.eye(3), np.eye(4)), "rows"),
        (lambda: theory.phase_length(5, estimator="ols"), "estimator"),
        (lambda: theory.phase_length(5, p=0.5), "p must"),
        (lambda: theory.ridge_error_bound(0, 5, 0.1), "rounds"),
        (lambda: theory.ridge_regret_bound(10, 1, 1, 0.1), "arms"),
        (lambda: theory.lasso_error_bound(10, 5, 1, 1, -1), "sigma"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
