"""Both estimators against Eqs. 8 to 11, 14 and 15, written out."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastrolf as fr
from fastrolf.basis import reflector
from tests.reference import rolf as literal
from tests.rolf.tables import KINDS, table

P, DELTA, SIGMA = 0.6, 1e-4, 0.01
PENALTIES = [None, (0.3, 0.5), (0.3, 3.0), (0.6, 0.6), "paper"]  # None stands for ridge.


def raw_policy(features, penalties, **options):
    options |= {"standardize": False, "seed": 1}
    if penalties is None:
        return fr.RoLFRidge(features, **options)
    sigma = SIGMA if penalties == "paper" else None
    return fr.RoLFLasso(features, penalties=penalties, sigma=sigma, **options)


def pair(penalties, arms, rewards):
    if penalties == "paper":
        return literal.paper_penalties(arms, float(rewards), P, DELTA, SIGMA)
    return penalties


def from_counts(policy, penalties):
    augmented, counts, means = fr.augment(policy.features), policy.counts, policy.sample_means
    if penalties is None:
        return literal.ridge_estimates_from_counts(augmented, counts, means, P)
    penalties = pair(penalties, len(counts), counts.sum())
    return literal.lasso_estimates_from_counts(augmented, counts, means, P, penalties)


def credit(policy, arm, count, mean):
    """Give an arm more rewards than a test has time to draw."""
    policy.update(arm, mean)
    state = policy._state = policy._settled()
    total = count * (mean - state.origin)
    state.enter(arm, count, total, 0.01 * count)
    state.learn(arm, count, total)


@pytest.mark.parametrize("penalties", PENALTIES)
@pytest.mark.parametrize(("arms", "dim"), [(12, 4), (6, 6), (5, 9), (7, 0)])
def test_round_by_round(arms, dim, penalties):
    problem = fr.Problem.gaussian(arms, dim, dim + 5, seed=2)
    policy = raw_policy(problem.features, penalties, exploration=3)
    augmented, rng = fr.augment(problem.features), np.random.default_rng(0)
    played, rewards = [], []
    for t in range(1, 51):
        played.append(policy.select())
        rewards.append(problem.means[played[-1]] + 0.1 * rng.standard_normal())
        policy.update(played[-1], rewards[-1])
        if penalties is None:
            expected = literal.ridge_estimates(augmented, played, rewards, P)
        else:
            expected = literal.lasso_estimates(
                augmented, played, rewards, P, pair(penalties, arms, t)
            )
        np.testing.assert_allclose(policy.estimates(), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("penalties", PENALTIES)
def test_after_ten_million_compiled_rounds(penalties):
    problem = fr.Problem.gaussian(60, 8, 15, seed=3)
    policy = raw_policy(problem.features, penalties, exploration=20)
    never = [0, 30, 59]  # Arm 0 is a pivot of the basis.
    policy.disable(never)
    fr.run(policy, problem, 10**7, seed=0)
    assert policy.counts.sum() == 10**7
    assert not policy.counts[never].any()
    np.testing.assert_allclose(
        policy.estimates(), from_counts(policy, penalties), atol=1e-6, rtol=0
    )


@pytest.mark.parametrize("penalties", PENALTIES[:3])
@pytest.mark.parametrize("heavy", [0, 20])
@pytest.mark.parametrize("hidden", [0, 5])
def test_a_billion_pulls_beside_one_or_none(penalties, heavy, hidden):
    problem = fr.Problem.gaussian(30, 5, 5 + hidden, seed=4)
    policy = raw_policy(problem.features, penalties, exploration=0)
    policy.update_many(np.arange(1, 30, 2), problem.means[1::2])
    policy.select()
    credit(policy, heavy, 10**9, problem.means[heavy])
    np.testing.assert_allclose(
        policy.estimates(), from_counts(policy, penalties), atol=1e-6, rtol=0
    )


def test_many_rank_one_updates_do_not_drift():
    features = np.random.default_rng(0).standard_normal((20, 4))
    policy = raw_policy(features, None, exploration=0)
    credit(policy, 3, 10**9, 0.5)
    state, rng = policy._state, np.random.default_rng(1)
    for arm in rng.integers(20, size=30_000).tolist():
        policy.update(arm, rng.random())
        state.catch_up()
    np.testing.assert_allclose(policy.estimates(), from_counts(policy, None), atol=1e-6, rtol=0)


def directions(policy):
    """The dense orthogonal W of a Lasso policy."""
    vectors, pivots = policy._state.shortlist.vectors, policy._state.pivots
    turn, core = reflector(vectors, pivots)
    shifted = vectors.copy()
    shifted[pivots] += turn
    mirror = np.eye(len(vectors)) - shifted @ core @ shifted.T
    return np.hstack([vectors, np.delete(mirror, pivots, axis=1)])


@settings(max_examples=150)
@given(
    kind=st.sampled_from(KINDS),
    arms=st.integers(1, 40),
    dim=st.integers(0, 8),
    rewards=st.integers(1, 120),
    standardize=st.booleans(),
    binary=st.booleans(),
    seed=st.integers(0, 10**6),
)
def test_optimality_conditions_hold_where_the_optimum_is_not_unique(
    kind, arms, dim, rewards, standardize, binary, seed
):
    rng = np.random.default_rng(seed)
    policy = fr.RoLFLasso(
        table(kind, arms, dim, rng), penalties=(0.3, 0.5), standardize=standardize, seed=seed
    )
    played = rng.integers(arms, size=rewards)
    policy.update_many(played, rng.integers(2, size=rewards) if binary else rng.random(rewards))
    basis, estimates = directions(policy), policy.estimates()
    np.testing.assert_allclose(basis.T @ basis, np.eye(arms), atol=1e-12)
    w, z = basis.T @ estimates, basis.T @ (policy.counts * (policy.sample_means - estimates))
    bounds = np.where(standardize & (np.arange(arms) == 0), 0.0, 0.15)
    assert (np.abs(z) <= bounds + 1e-7).all()
    assert (bounds * np.abs(w) - z * w).sum() < 1e-6  # The duality gap.


def test_default_penalty_is_a_quarter_of_the_spread_at_the_last_doubling():
    problem = fr.Problem.gaussian(20, 4, 9, seed=0)
    rng = np.random.default_rng(0)
    arms = rng.integers(20, size=100)
    rewards = problem.means[arms] + 0.1 * rng.standard_normal(100)
    policy = fr.RoLFLasso(problem.features, standardize=False)
    policy.update_many(arms, rewards)
    first = 0.25 * rewards[:64].std()
    np.testing.assert_allclose(
        policy.estimates(), from_counts(policy, (first, first / P)), atol=1e-6
    )


def test_default_ridge_whitens_the_features_and_frees_the_intercept():
    rng = np.random.default_rng(0)
    features, arms, rewards = 5 + rng.random((15, 3)), rng.integers(12, size=60), rng.random(60)
    policy = fr.RoLFRidge(features)
    policy.update_many(arms, rewards)
    design = np.linalg.qr(np.column_stack([np.ones(15), features]), mode="complete")[0]
    design[:, :4] *= np.sqrt(15)
    penalty = np.diag([0.0] + [P] * 14)
    fit = np.linalg.solve(design[arms].T @ design[arms] + penalty, design[arms].T @ rewards)
    np.testing.assert_allclose(policy.estimates(), design @ fit, atol=1e-9)


@pytest.mark.parametrize("cls", [fr.RoLFLasso, fr.RoLFRidge])
@pytest.mark.parametrize("standardize", [True, False])
def test_near_duplicate_columns_agree_with_a_solve_from_scratch(cls, standardize):
    rng = np.random.default_rng(0)
    base = rng.standard_normal((30, 2))
    features = np.column_stack([1e6 * base, 1e-6 * (base + 1e-4 * rng.standard_normal((30, 2)))])
    options = {"penalties": (0.3, 0.5)} if cls is fr.RoLFLasso else {}
    live, fresh = (cls(features, standardize=standardize, seed=0, **options) for _ in range(2))
    fr.run(live, fr.Problem(features, rng.random(30)), 10**7, seed=0)
    for arm, (count, mean) in enumerate(zip(live.counts, live.sample_means, strict=True)):
        credit(fresh, arm, int(count) - 1, mean)
    np.testing.assert_allclose(live.estimates(), fresh.estimates(), atol=1e-6, rtol=0)


def test_failure_to_converge_raises_and_leaves_the_policy_usable():
    policy = fr.RoLFLasso(np.eye(4, 2), exploration=0, seed=0)
    policy.update_many([0, 1, 2, 3], [0.0, 1.0, 2.0, 3.0])
    frame = policy._state.core.frame.copy()
    policy._state.core.frame[:] = np.nan
    with pytest.raises(fr.ConvergenceError):
        policy.select()
    policy._state.core.frame[:] = frame
    assert policy.estimates().argmax() == 3
