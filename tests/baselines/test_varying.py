"""RoLFV, and problems whose features vary."""

import pickle
from functools import partial

import numpy as np
import pytest

import fastrolf as fr
from tests.baselines.helpers import blank, final_regrets
from tests.reference import baselines as reference


def parts(rounds, arms, dim):
    rng = np.random.default_rng(0)
    return rng.normal(size=(rounds, arms, dim)), rng.normal(size=dim), rng.normal(size=arms)


@pytest.mark.parametrize(("arms", "dim"), [(6, 3), (3, 7), (40, 2), (4, 0), (1, 2)])
@pytest.mark.parametrize("exploration", [None, 2])
def test_rolf_v_is_appendix_b_round_by_round(arms, dim, exploration):
    (tables, theta, offsets), rng = parts(121, arms, dim), np.random.default_rng(1)
    policy = fr.RoLFV(arms, dim, p=0.7, exploration=exploration, standardize=False, seed=0)
    played, rewards = [], []
    for t in range(1, 121):
        table, following = tables[t - 1], tables[t]
        played.append(arm := policy.select(table))
        rewards.append(2 + table[arm] @ theta + offsets[arm] + 0.3 * rng.normal())
        policy.update(arm, rewards[-1], table[arm])
        expected = reference.appendix_b(tables[:t], played, np.array(rewards), 0.7, following)
        assert policy.estimates(following) == pytest.approx(expected, abs=1e-8)
        if t >= max(arms, 2) and arms > 1:
            law = policy.probabilities(following)
            assert expected[law.argmax()] == pytest.approx(expected.max(), abs=1e-8)
            assert law.max() == pytest.approx(1 - (t + 1) ** -0.5)


def test_standardised_rolf_v_is_ridge_with_an_intercept_through_added_arms():
    (tables, theta, offsets), rng = parts(200, 7, 3), np.random.default_rng(1)
    policy, played = fr.RoLFV(5, 3, seed=0), []
    for t, table in enumerate(tables):
        if t == 80:
            policy.add_arms(2)
        table = table[: len(policy.counts)]
        arm = policy.select(table)
        played.append((arm, table[arm], table[arm] @ theta + offsets[arm] + rng.normal()))
        policy.update(arm, played[-1][2], table[arm])
    arms, rows, rewards = map(np.array, zip(*played, strict=True))
    assert sorted(arms[80:82]) == [5, 6]
    fit = reference.Ridge(7, arms, rows, rewards, 0.6, reference.range_penalties(rows), True, True)
    assert policy.estimates(tables[0]) == pytest.approx(fit.posterior(tables[0])[0], abs=1e-8)


def test_rolf_v_stays_accurate_for_1e7_rounds():
    tables, _, offsets = parts(1, 5, 3)
    table = tables[0] * [1e6, 1e-6, 1]
    table[:, 2] = table[:, 0] + 10 * table[:, 2]
    problem = fr.VaryingProblem([table], [0, 0, 0], offsets)
    policy = fr.RoLFV(problem.features, standardize=False, seed=0)
    fr.run(policy, problem, 10**7, seed=0)
    design, penalties = np.hstack([table, np.eye(5)]), np.full(8, 0.6)
    expected = reference.ridge_from_counts(design, policy.counts, policy.sample_means, penalties)
    assert policy.estimates(table) == pytest.approx(expected, abs=1e-8)


def test_the_papers_phase_is_theorem_6s():
    problem = fr.VaryingProblem(np.zeros((1, 2, 1)), [0], [0, 1], 0)
    policy = fr.RoLFV(problem.features, exploration="paper", seed=0)
    rounds = 200_000
    length = 32 * (3 / 0.4) ** 2 * np.log(2 * 3 * rounds**2 / 1e-4)
    fr.run(policy, problem, rounds, seed=0)
    assert policy._state.explored == pytest.approx(length, abs=2)


@pytest.mark.parametrize("policy", [fr.UCB, fr.MOSS, fr.Thompson, fr.RoLFV])
def test_regret_is_linear_without_the_features_and_sublinear_with(policy):
    problem = partial(fr.VaryingProblem.gaussian, 10, 5, 10)
    short, long = (final_regrets(policy, problem, rounds, 5).mean() for rounds in (2000, 32_000))
    if policy is fr.RoLFV:
        assert long < 5 * short and long < 4 * np.sqrt(32_000)  # 2√T rounds explore.
    else:
        assert long > 12 * short and long > 0.1 * 32_000


@pytest.mark.parametrize("policy", [fr.RoLFV, fr.LinUCB, fr.LinTS, fr.DRLasso, fr.UCB])
def test_the_compiled_loop_cycles_as_a_python_loop_would(policy):
    tables, theta, offsets = parts(7, 5, 3)
    problem, means = fr.VaryingProblem(tables, theta, offsets, 0), tables @ theta + offsets
    compiled, stepped = (policy(problem.features, seed=0) for _ in range(2))
    regret = sum(fr.run(compiled, problem, rounds).regret[-1] for rounds in (103, 197))
    for t in range(300):
        given = [] if policy is fr.UCB else [tables[t % 7]]
        arm = stepped.select(*given)
        stepped.update(arm, means[t % 7, arm], *(table[arm] for table in given))
        regret -= means[t % 7].max() - means[t % 7, arm]
    assert np.array_equal(compiled.counts, stepped.counts)
    assert regret == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("cycles", [False, True])
def test_a_study_gives_the_same_result_from_a_pickled_problem(cycles):
    tables, theta, offsets = parts(7, 5, 3)
    problem = fr.VaryingProblem(tables if cycles else None, theta, offsets)
    twin = pickle.loads(pickle.dumps(problem))
    regrets = [fr.simulate(fr.RoLFV, p, 500, repeats=2, seed=0).regret for p in (problem, twin)]
    assert np.array_equal(*regrets)


def test_a_policy_leaves_the_problems_features_alone():
    problem = fr.VaryingProblem(*parts(3, 5, 2))
    used = fr.RoLFV(problem.features, seed=0)
    before = fr.run(used, problem, 50, seed=0).regret
    used.select(np.full((5, 2), 9.0))
    assert np.array_equal(fr.run(fr.RoLFV(5, 2, seed=0), problem, 50, seed=0).regret, before)


def test_drawn_features_are_standard_normal_and_the_same_for_every_policy():
    problem, regrets = fr.VaryingProblem(None, [3.0, 4.0], [0.0, 0.0]), []
    for policy in (fr.UCB(problem.features), fr.RoLFV(2, 2)):
        policy.disable(1)
        regrets.append(fr.run(policy, problem, 50_000, seed=0).regret[-1])
    assert regrets[0] == regrets[1] == pytest.approx(50_000 * 5 / np.sqrt(np.pi), rel=0.02)


def test_clicks_follow_each_rounds_means():
    problem = fr.VaryingProblem([[[0.0], [0.4]], [[0.8], [0.0]]], [1.0], [0.1, 0.2], "bernoulli")
    policy = fr.RoLFV(problem.features, seed=0)
    fr.run(policy, problem, 20_000, seed=0)
    assert problem.means == pytest.approx([0.5, 0.4])
    assert policy.sample_means == pytest.approx([0.9, 0.6], abs=0.03)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fr.VaryingProblem(np.zeros((2, 3, 2)), [1], [0, 0, 0]), "shape"),
        (lambda: fr.VaryingProblem(np.zeros((0, 1, 1)), [1], [0]), "at least one round"),
        (lambda: fr.VaryingProblem(np.zeros((3, 1)), [1], [0, 0, 0]), "3-dimensional"),
        (lambda: fr.VaryingProblem(None, [np.nan], [0]), "coefficients"),
        (lambda: fr.VaryingProblem(None, [1], [0.5], "bernoulli"), "array of features"),
        (lambda: fr.VaryingProblem([[[1]], [[-1]]], [1], [0.5], "bernoulli"), "from 0 to 1"),
        (lambda: fr.run(fr.RoLFV(2, 2), fr.VaryingProblem(None, [1], [0, 0]), 1), "shape"),
        (lambda: fr.run(fr.RoLFV(2, 0), fr.Problem(blank(2), [0, 0]), 1), "fixed"),
        (lambda: fr.RoLFV(np.zeros((3, 2))), "RoLFRidge"),
        (lambda: fr.RoLFV(3), "numbers of arms and of features"),
        (lambda: fr.RoLFV(0, 2), "number of arms"),
        (lambda: fr.RoLFV(3, 2, p=0.5), "p must"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
