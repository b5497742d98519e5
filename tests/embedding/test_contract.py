"""What every policy promises its caller."""

import copy

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fastrolf as fr
from tests.play import EVERY, build, fingerprint, play, shown, small_problem

pytestmark = pytest.mark.parametrize("name", EVERY)


def trained(name, rounds=300):
    features, means, noise = small_problem(rounds=rounds)
    policy = build(name, features)
    play(policy, features, means, noise)
    return policy, features, shown(policy, features)


def assert_sound(policy, table):
    law = policy.probabilities(*table)
    assert (law >= 0).all()
    assert law.sum() == pytest.approx(1)
    assert not law[~policy.enabled].any()
    assert np.isfinite(policy.estimates(*table)).all()
    assert np.isfinite(policy.sample_means).all()


def test_bad_feedback_is_refused_and_changes_nothing(name):
    policy, _, table = trained(name, 30)
    before, row = fingerprint(policy), [rows[0] for rows in table]
    for arm in (-1, 8, 2.7, 2.0, "3", None, True, 2**64):
        with pytest.raises((TypeError, ValueError), match="arm must be an integer"):
            policy.update(arm, 1.0, *row)
    for reward in (np.nan, np.inf, -np.inf, 1e200, 10**400, "1", None, 1j):
        with pytest.raises((TypeError, ValueError), match="reward must be a finite number"):
            policy.update(0, reward, *row)
    for arms, rewards, cause in [
        ([0, 1, 8], [1, 2, 3], r"arms\[2\] is 8"),
        ([0, -1, 2], [1, 2, 3], r"arms\[1\] is -1"),
        ([0, 1, 2.7], [1, 2, 3], "arms must be integer"),
        ([0, 1, 2], [1, np.nan, 3], r"rewards\[1\] is nan"),
        ([0, 1, 2], [1, "2", 3], "rewards must be .* numbers"),
        ([0, 1, 2], [1, 2], "3 arms but 2 rewards"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            policy.update_many(arms, rewards, *(rows[:3] for rows in table))
    with pytest.raises(TypeError, match="features"):
        policy.select(*(() if table else [np.zeros((8, 3))]))
    assert fingerprint(policy) == before


def test_ties_favour_no_arm(name):
    features, wins = np.ones((4, 2)), np.zeros((2, 4))
    for seed in range(240):
        policy = build(name, features, seed)
        table = shown(policy, features)
        wins[0, policy.select(*table)] += 1
        policy.update_many(np.arange(8) % 4, np.arange(8) // 4, *(np.ones((8, 2)) for _ in table))
        wins[1, policy.select_many(30, *table)[-1]] += 1
    assert stats.chisquare(wins, axis=1).pvalue.min() > 1e-3


def test_reading_changes_no_later_choice(name):
    features, means, noise = small_problem(rounds=120)
    quiet, watched = build(name, features), build(name, features)
    table = shown(watched, features)

    def read():
        watched.estimates(*table), watched.probabilities(*table), watched.top(2, *table)
        watched.counts, watched.sample_means, copy.deepcopy(watched)

    assert play(watched, features, means, noise, read) == play(quiet, features, means, noise)
    assert fingerprint(watched) == fingerprint(quiet)


@pytest.mark.parametrize("arms", [1, 2, 5])
@pytest.mark.parametrize("dim", [0, 2])
@pytest.mark.parametrize("reward", [0.0, 3.0, None])
def test_degenerate_problems_give_sound_answers_from_round_one(name, arms, dim, reward):
    features = np.column_stack([np.ones(arms), np.arange(arms)])[:, :dim]
    policy = build(name, features)
    table = shown(policy, features)
    rewards = np.arange(12) % 3 == 2 if reward is None else np.full(12, reward)
    assert_sound(policy, table)
    play(policy, features, np.zeros(arms), rewards, lambda: assert_sound(policy, table))
    assert policy.counts.sum() == 12


def test_rewards_may_be_late_or_never_come(name):
    features, means, _ = small_problem()
    policy = build(name, features)
    table = shown(policy, features)
    arms = policy.select_many(200, *table)
    assert len(set(arms)) > 1
    assert_sound(policy, table)
    back = np.random.default_rng(0).permutation(arms)[:120]
    policy.update_many(back, means[back], *(rows[back] for rows in table))
    assert (policy.counts == np.bincount(back, minlength=8)).all()
    np.testing.assert_allclose(policy.sample_means, means * (policy.counts > 0), atol=1e-12)
    assert_sound(policy, table)


def test_batches_equal_single_calls(name):
    (single, _, table), (batched, _, _) = trained(name, 40), trained(name, 40)
    arms, rewards = batched.select_many(25, *table), np.linspace(0, 1, 25)
    assert [single.select(*table) for _ in range(25)] == arms.tolist()
    batched.update_many(arms, rewards, *(rows[arms] for rows in table))
    for arm, reward in zip(arms, rewards, strict=True):
        single.update(arm, reward, *(rows[arm] for rows in table))
    assert fingerprint(single) == fingerprint(batched)


def test_the_propensity_is_the_chosen_arm_s_probability(name):
    features, means, noise = small_problem(rounds=60)
    policy = build(name, features)
    table, tolerance = shown(policy, features), 0.05 if "lints" in name else 1e-6
    with pytest.raises(ValueError, match="before the first select"):
        _ = policy.propensity
    for error in noise:
        law = policy.probabilities(*table)
        arm = policy.select(*table)
        assert 0 < policy.propensity == pytest.approx(law[arm], abs=tolerance)
        policy.update(arm, means[arm] + error, *(rows[arm] for rows in table))


def test_updating_one_arm_keeps_every_other_score_current(name):
    (lazy, _, table), (eager, _, _) = trained(name, 40), trained(name, 40)
    lazy.update_many(
        np.zeros(3000, int), np.full(3000, -2.0), *(rows[[0] * 3000] for rows in table)
    )
    for _ in range(3000):
        eager.update(0, -2.0, *(rows[0] for rows in table))
    eager.disable(1), eager.enable(1)  # This makes it rebuild its scores.
    np.testing.assert_allclose(lazy.estimates(*table), eager.estimates(*table), atol=1e-6)
    np.testing.assert_allclose(lazy.probabilities(*table), eager.probabilities(*table), atol=0.05)


def test_switching_arms_off(name):
    policy, _, table = trained(name)
    order = policy.top(8, *table)
    assert (np.diff(policy.estimates(*table)[order]) <= 0).all()
    policy.disable(order[0])
    assert order[0] not in policy.select_many(200, *table)
    assert policy.estimates(*table)[policy.top(1, *table)] == policy.estimates(*table)[order[1]]
    assert_sound(policy, table)
    policy.disable(order[:-1])
    assert set(policy.select_many(50, *table)) == {order[-1]}
    assert policy.top(3, *table).tolist() == [order[-1]]
    policy.disable(order[-1])
    before = fingerprint(policy)
    for call in (policy.select, policy.probabilities, lambda *rows: policy.select_many(1, *rows)):
        with pytest.raises(ValueError, match="every arm is switched off"):
            call(*table)
    assert fingerprint(policy) == before
    policy.enable(order[3])
    assert policy.select(*table) == order[3]


def test_the_next_best_arm_takes_over(name):
    if "dr-lasso" in name:
        pytest.skip("DRLasso can't rank arms whose features never change")
    features, means = np.eye(4), np.array([0.1, 0.9, 0.7, 0.2])
    policy = build(name, features)
    table, arms = shown(policy, features), np.arange(8000) % 4
    noise = 0.1 * np.random.default_rng(0).standard_normal(8000)
    policy.update_many(arms, means[arms] + noise, *(rows[arms] for rows in table))
    assert np.bincount(policy.select_many(300, *table)).argmax() == 1
    policy.disable(1)
    assert np.bincount(policy.select_many(300, *table)).argmax() == 2


def test_labels_and_learning_stay_with_their_arms(name):
    frame = pd.DataFrame({"x": [0.0, 1.0, 3.0], "y": [1.0, 0.0, 2.0]}, index=["a", "b", "c"])
    policy = build(name, frame)
    arms = np.arange(300) % 3
    rewards = np.array([0.2, 0.9, 0.5])[arms] + np.random.default_rng(0).normal(0, 0.01, 300)
    policy.update_many(arms, rewards, *(rows[arms] for rows in shown(policy, frame)))
    estimates, means = policy.estimates(*shown(policy, frame)), policy.sample_means
    policy.disable(1)
    new = pd.DataFrame({"y": [5.0], "x": [4.0]}, index=["d"])
    added = policy.add_arms(1, ["d"]) if policy.features.varying else policy.add_arms(new)
    table = shown(policy, pd.concat([frame, new]))
    assert (added.tolist(), policy.labels) == ([3], ("a", "b", "c", "d"))
    assert policy.features.varying or policy.features[3].tolist() == [4, 5]
    assert policy.enabled.tolist() == [True, False, True, True]
    assert policy.counts.tolist() == [100, 100, 100, 0]
    np.testing.assert_allclose(policy.sample_means[:3], means)
    if "dr-lasso" not in name and name != "lasso-paper":
        np.testing.assert_allclose(policy.estimates(*table)[:3], estimates, atol=0.02)
    assert 1 not in policy.select_many(50, *table)
    assert_sound(policy, table)


def test_a_bad_catalogue_change_changes_nothing(name):
    policy, _, _ = trained(name, 30)
    before = fingerprint(policy)
    for rows in (np.ones((2, 4)), [[1, np.nan, 1]], "abc"):
        with pytest.raises((TypeError, ValueError), match=r"features|number of new arms"):
            policy.add_arms(rows)
    with pytest.raises(ValueError, match=r"arms\[1\] is 8"):
        policy.disable([0, 8])
    assert fingerprint(policy) == before


def test_run_is_the_same_as_a_loop_of_select_and_update(name):
    features, means, _ = small_problem()
    compiled, looped = build(name, features), build(name, features)
    if compiled.features.varying:
        pytest.skip("covered with the problems whose features vary")
    trace = fr.run(compiled, fr.Problem(features, means, 0.0), 1500)
    arms = play(looped, features, means, np.zeros(1500))
    assert fingerprint(compiled) == fingerprint(looped)
    np.testing.assert_allclose(trace.regret, np.cumsum(means.max() - means[arms])[trace.rounds - 1])
    assert (trace.pulls == np.bincount(arms, minlength=8)).all()
