"""LatentUCB: its posterior against a dense reference, its intervals, and how it plays."""

import numba
import numpy as np
import pytest
from scipy import stats

import fastrolf as fr
from tests.reference import latent

INTERCEPT_VARIANCE = 100.0
EFFECTS = {
    "gaussian": lambda rng, arms: rng.standard_normal(arms),
    "none": lambda rng, arms: np.zeros(arms),
    "heavy": lambda rng, arms: rng.standard_t(2.5, arms),
    "skewed": lambda rng, arms: rng.lognormal(0, 1, arms),
    "sparse": lambda rng, arms: 6 * rng.standard_normal(arms) * (rng.random(arms) < 0.05),
}


def draw(effects, arms, dim, noise, seed):
    rng = np.random.default_rng(seed)
    features = rng.standard_normal((arms, dim))
    linear = features @ rng.standard_normal(dim) / np.sqrt(max(dim, 1))
    return fr.Problem(features, linear + EFFECTS[effects](rng, arms), noise)


def logged(problem, rewards, seed=0):
    """A policy that has seen a log in which counts are very uneven, and some are 0."""
    rng = np.random.default_rng(seed)
    arms = (len(problem.means) * rng.random(rewards) ** 4 * 0.9).astype(int)
    policy = fr.LatentUCB(problem.features, seed=seed)
    policy.update_many(arms, rng.normal(problem.means[arms], problem.noise))
    return policy


def played(problem, rounds, seed=0):
    policy = fr.LatentUCB(problem.features, seed=seed)
    return policy, fr.run(policy, problem, rounds, seed=seed)


def fitted(policy):
    """(state, zero, sample means): the fit behind `estimates`, and the data in its units."""
    state = policy._settled()
    state.summaries()
    zero = state.origin + state.model.centre
    return state, zero, (policy.sample_means - zero) / state.model.unit


def own_noises(state):
    model = state.model
    scatter = state.scatter / model.unit**2
    return latent.own_noises(state.counts, scatter, model.typical_noise, model.pooled_noise)


def dense_mixture(policy, state, sample_means, arm):
    model, ladder = state.model, state.ladder
    scales = (INTERCEPT_VARIANCE, model.slope, model.hidden, model.noise)
    return latent.mixture_posterior(
        arm,
        np.array(policy.features),
        policy.counts,
        sample_means,
        scales,
        ladder.variances,
        ladder.weights,
        own_noises(state)[arm],
    )


SHAPES = [(12, 0, 60), (30, 4, 200), (30, 12, 8), (10, 25, 50), (150, 5, 2000)]


@pytest.mark.parametrize(("arms", "dim", "rewards"), SHAPES)
def test_with_one_rung_the_posterior_is_the_dense_gaussian(arms, dim, rewards):
    policy = logged(draw("gaussian", arms, dim, 0.5, 1), rewards)
    state, zero, sample_means = fitted(policy)
    model = state.model
    state.ladder.variances[:] = model.hidden
    state.ladder.weights[-1] = 0  # The top rung stretches to outliers.
    model.typical_noise = model.pooled_noise = model.noise
    state.scatter[:] = 0  # So that no arm has more noise than that.
    covariance = latent.prior_covariance(
        np.array(policy.features), INTERCEPT_VARIANCE, model.slope, model.hidden
    )
    means, variances, _ = latent.gaussian_posterior(
        covariance, policy.counts, sample_means, model.noise
    )
    found = np.empty(arms)
    for level, z in ((0.0, 0.0), (stats.norm.cdf(2), 2.0)):
        state.describe(level, found)
        expected = zero + model.unit * (means + z * np.sqrt(variances))
        np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("effects", ["gaussian", "heavy"])
@pytest.mark.parametrize(("arms", "dim", "rewards"), SHAPES[:-1])
def test_estimates_and_intervals_are_the_dense_mixture(effects, arms, dim, rewards):
    policy = logged(draw(effects, arms, dim, 0.5, 2), rewards)
    state, zero, sample_means = fitted(policy)
    table = (np.array([policy.estimates(), *policy.intervals(0.9)]) - zero) / state.model.unit
    for arm, (estimate, low, high) in enumerate(table.T):
        shares, centres, widths = dense_mixture(policy, state, sample_means, arm)
        assert estimate == pytest.approx(shares @ centres, abs=1e-7)
        assert shares @ stats.norm.cdf(low, centres, widths) == pytest.approx(0.05, abs=1e-6)
        assert shares @ stats.norm.cdf(high, centres, widths) == pytest.approx(0.95, abs=1e-6)


@pytest.mark.parametrize(
    ("fit", "reference"), [("refit", latent.tails), ("fit_for_report", latent.calibrated)]
)
@pytest.mark.parametrize("effects", EFFECTS)
@pytest.mark.parametrize(("arms", "rewards", "noise"), [(40, 25, 5.0), (1500, 1200, 0.2)])
def test_the_ladder_is_the_stated_prior(effects, arms, rewards, noise, fit, reference):
    policy = logged(draw(effects, arms, 3, noise, 13), rewards)
    policy.select()
    state = policy._settled()
    getattr(state, fit)()
    model = state.model
    sample_means = (policy.sample_means - state.origin - model.centre) / model.unit
    scales = (INTERCEPT_VARIANCE, model.slope, model.hidden, model.noise)
    variances, weights = reference(np.array(policy.features), policy.counts, sample_means, scales)
    np.testing.assert_allclose(state.ladder.variances, variances, rtol=1e-5)
    np.testing.assert_allclose(state.ladder.weights, weights, rtol=1e-5)


def test_estimates_shrink_sparse_effects_towards_the_features():
    errors = []
    for seed in range(10):
        problem, rng = draw("sparse", 300, 5, 1.0, seed), np.random.default_rng([1, seed])
        policy, arms = fr.LatentUCB(problem.features), np.repeat(np.arange(300), 5)
        policy.update_many(arms, rng.normal(problem.means[arms]))
        errors.append(np.std([policy.estimates(), policy.sample_means] - problem.means, axis=1))
    ours, plain = np.mean(errors, axis=0)
    assert ours < 0.6 * plain


@pytest.mark.parametrize("rewards", [3, 20, 30, 31, 150, 20_000])
@pytest.mark.parametrize("effects", ["gaussian", "sparse"])
def test_keys_solve_the_index_equation(effects, rewards):
    policy = logged(draw(effects, 30, 3, 0.5, 3), rewards)
    choice = policy.select()
    state = policy._state
    sample_means = (policy.sample_means - state.origin - state.model.centre) / state.model.unit
    keys = [state.tree.keys[30 + arm] for arm in range(30)]
    for arm, count in enumerate(policy.counts):
        shares, centres, widths = dense_mixture(policy, state, sample_means, arm)
        horizons = latent.horizons(rewards, 30, count, state.model.signal() / state.model.noise)
        bonus = latent.bonus(shares, centres, widths, horizons, own_noises(state)[arm])
        assert keys[arm] - shares @ centres == pytest.approx(bonus, rel=0.01)
    assert choice == np.argmax(keys)


def test_the_variances_are_learned():
    problem = draw("gaussian", 3000, 6, 0.4, 4)
    model = fitted(logged(problem, 30_000))[0].model
    assert model.noise * model.unit**2 == pytest.approx(0.4**2, rel=0.05)
    assert model.hidden * model.unit**2 == pytest.approx(1, rel=0.12)


@pytest.mark.parametrize(
    ("counts", "noises"),
    [
        ((1, 1, 1), (1, 1, 1)),
        ((5000, 1), (0, 1)),
        ((5000, 3, 1, 1), (0.01, 0, 1, 1)),
        ((5000, 4, 2, 1), (0, 0.1, 0.1, 1)),
        ((900, 800, 700, 30, 1), (0.1, 0.1, 0.1, 1, 1)),
        ((5,) * 300, (1000, *[1] * 299)),
        ((900, 40, 9, 3, 1), (0.1, 1, 2, 1, 1)),
    ],
)
def test_the_noises_in_play_are_the_stated_ones(counts, noises):
    rng = np.random.default_rng(17)
    rewards = [rng.normal(0.3 - arm, noises[arm], count) for arm, count in enumerate(counts)]
    policy = fr.LatentUCB(np.zeros((len(counts), 0)))
    policy.update_many(np.repeat(np.arange(len(counts)), counts), np.concatenate(rewards))
    policy.select()
    model = policy._state.model
    assert (model.typical_noise, model.pooled_noise) == pytest.approx(
        latent.noises_in_play(rewards)
    )


def test_the_noise_is_not_biased_by_which_arms_are_tried_twice():
    problem = draw("gaussian", 2000, 8, 1.0, 14)
    model = fitted(played(problem, 10**5)[0])[0].model
    assert model.noise * model.unit**2 == pytest.approx(1, rel=0.1)


def test_estimates_depend_on_the_rewards_and_not_on_the_refits():
    problem, rng = draw("heavy", 40, 3, 0.3, 5), np.random.default_rng(5)
    live, twin = (fr.LatentUCB(problem.features, seed=seed) for seed in (0, 1))
    for _ in range(500):
        arm = live.select()
        reward = rng.normal(problem.means[arm], 0.3)
        live.update(arm, reward)
        twin.update(arm, reward)
    np.testing.assert_allclose(live.estimates(), twin.estimates(), atol=1e-9)


@pytest.mark.parametrize("noise", [0.1, 1.0])
@pytest.mark.parametrize("effects", EFFECTS)
def test_intervals_cover_after_adaptive_play(effects, noise):
    hits = []
    for seed in range(30):
        problem = draw(effects, 150, 5, noise, seed)
        low, high = played(problem, 1500, seed)[0].intervals()
        hits.append((low <= problem.means) & (problem.means <= high))
    # Effects that are exactly 0 lie in the middle of any prior, so they are covered too often.
    assert 0.92 <= np.mean(hits) <= (1.0 if effects in ("none", "sparse") else 0.985)


def test_intervals_are_infinite_without_a_scale_and_check_their_level():
    policy = fr.LatentUCB(np.eye(3))
    policy.update_many([0, 1, 1, 2], [7.0] * 4)
    assert np.array_equal(policy.intervals(), [[-np.inf] * 3, [np.inf] * 3])
    assert np.array_equal(policy.estimates(), [7.0] * 3)
    for level in (0, 1, 95, np.nan):
        with pytest.raises(ValueError, match="level"):
            policy.intervals(level)


def test_reading_intervals_changes_no_choice():
    problem = draw("gaussian", 30, 3, 1.0, 6)
    read, unread = (played(problem, 200)[0] for _ in range(2))
    read.intervals()
    for policy in (read, unread):
        fr.run(policy, problem, 2000, seed=1)
    assert np.array_equal(read.counts, unread.counts)


@pytest.mark.parametrize(("scale", "shift"), [(1000, 1e6), (1e-40, 0), (1e40, 0)])
def test_units_change_no_choice(scale, shift):
    plain = draw("skewed", 60, 4, 0.5, 7)
    features = np.array(plain.features) * [1e-6, 1, 1e6, -3] + [0, 50, -1e6, 1]
    moved = fr.Problem(features, scale * plain.means + shift, scale * 0.5)
    assert np.array_equal(played(plain, 5000)[1].pulls, played(moved, 5000)[1].pulls)


def test_good_features_spare_most_arms_a_try():
    problem = draw("none", 5000, 8, 0.1, 8)
    policy, trace = played(problem, 50_000)
    assert np.count_nonzero(policy.counts) < 5000 / 5
    assert trace.regret[-1] < 0.1 * (problem.means.max() - problem.means).sum()


def test_it_beats_a_first_pass_with_fewer_rounds_than_arms():
    problem = draw("gaussian", 5000, 8, 0.1, 9)
    assert played(problem, 500)[1].regret[-1] < 0.5 * 500 * np.mean(
        problem.means.max() - problem.means
    )


def test_a_few_huge_means_among_zeros_cost_little_more_than_one_pass():
    ratios = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        means = rng.lognormal(0, 1.5, 1000) * (rng.random(1000) < 0.08)
        problem = fr.Problem(rng.standard_normal((1000, 6)), means, 0.05)
        ratios.append(played(problem, 15_000, seed)[1].regret[-1] / (means.max() - means).sum())
    assert np.mean(ratios) < 1.25


def test_effects_on_one_arm_in_a_hundred_cost_little_more_than_one_pass():
    regret = one_pass = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        plain = draw("none", 1000, 8, 0.2, seed)
        means = plain.means + 10 * rng.standard_normal(1000) * (rng.permutation(1000) < 10)
        regret += played(fr.Problem(plain.features, means, 0.2), 10**5, seed)[1].regret[-1]
        one_pass += (means.max() - means).sum()
    assert regret < 1.25 * one_pass


@pytest.mark.parametrize(
    ("arms", "enabled", "passes"), [(900, 900, 2), (20_000, 900, 2), (2500, 2500, 16_000)]
)
def test_a_lone_outstanding_arm_that_the_features_rank_last_is_found(arms, enabled, passes):
    plain = draw("none", arms, 4, 0.1, 15)
    means, best = plain.means.copy(), plain.means[:enabled].argmin()
    means[best] = 10
    policy = fr.LatentUCB(plain.features, seed=0)
    policy.disable(np.arange(enabled, arms))
    fr.run(policy, fr.Problem(plain.features, means, 0.1), passes * enabled, seed=0)
    assert policy.counts[best] > 0
    assert policy.top(1)[0] == best


def test_failures_do_not_pass_for_a_heavy_upper_tail():
    plain = draw("none", 5000, 4, 0.1, 16)
    effects = np.random.default_rng(16).exponential(0.4, 5000)
    tried = [
        np.count_nonzero(played(fr.Problem(plain.features, means, 0.1), 50_000)[0].counts)
        for means in (plain.means - effects, plain.means + effects)
    ]
    assert 2 * tried[0] < tried[1]


@pytest.mark.parametrize("noise", [0.1, 1.0])
def test_no_run_locks_on_a_wrong_arm(noise):
    for seed in (*range(100), 243, 288, 640):  # At σ = 1, those start very badly for the best arm.
        trace = played(fr.Problem.gaussian(noise=noise, seed=seed), 10**6, seed)[1]
        late = trace.regret[-1] - trace.regret[trace.rounds == 500_000][0]
        assert late / 500_000 < 0.01 * noise


def test_rare_clicks_find_the_best_arm():
    means = np.array([0.01, *np.full(19, 0.004)])
    for seed in range(20):
        trace = played(fr.Problem(np.zeros((20, 0)), means, "bernoulli"), 500_000, seed)[1]
        assert trace.pulls[0] > 350_000


@numba.njit
def pulls_in(policy, payouts, chances, noises, rng, rounds):
    pulls = np.zeros(len(payouts))
    for _ in range(rounds):
        arm = policy.select()
        policy.update(arm, rng.normal(payouts[arm] * (rng.random() < chances[arm]), noises[arm]))
        pulls[arm] += 1
    return pulls


def test_a_quiet_leader_does_not_vouch_for_noisy_arms():
    means = np.array([1, 1.3, *np.linspace(-1, 0.8, 18)])
    noises, found = np.array([0.05, *np.ones(19)]), 0
    for seed in range(40):
        policy, rng = fr.LatentUCB(np.zeros((20, 0)), seed=seed), np.random.default_rng(seed)
        found += pulls_in(policy, means, np.ones(20), noises, rng, 10_000).argmax() == 1
    assert found >= 38


@pytest.mark.parametrize(
    "arms",  # Each is (payout, its chance, noise). The second is the best.
    [
        [(1, 1, 0), (1.3, 1, 1)],
        [(1, 1, 0.05), (1.3, 1, 1), (0, 1, 1), (-1, 1, 1)],
        [(1, 1, 0), (1.3, 1, 1), (0.8, 1, 0), (0, 1, 0)],
        [(1, 1, 0), (3, 0.5, 0)],
    ],
)
def test_a_safe_arm_does_not_bury_a_better_one_that_began_badly(arms):
    columns, found = np.array(arms, float).T.copy(), 0
    for seed in range(100):
        policy = fr.LatentUCB(np.zeros((len(arms), 0)), seed=seed)
        rng = np.random.default_rng(seed)
        found += any(pulls_in(policy, *columns, rng, 50_000).argmax() == 1 for _ in range(20))
    assert found >= 99


def test_one_wild_reward_does_not_have_every_arm_retried():
    regret = one_pass = 0
    for seed in range(20):
        problem = draw("gaussian", 300, 8, 0.3, seed)
        policy = played(problem, 900, seed)[0]
        policy.update(seed, -100.0)
        regret += fr.run(policy, problem, 90_000, seed + 1).regret[-1]
        one_pass += (problem.means.max() - problem.means).sum()
    assert regret < 4 * one_pass


def test_arms_take_turns_while_every_reward_is_the_same():
    pulls = played(fr.Problem(np.eye(7), np.full(7, 3.0), 0.0), 100_000)[1].pulls
    assert pulls.max() <= 1.3 * pulls.min()


@pytest.mark.parametrize("arms", [1, 2, 40])
def test_without_noise_it_settles_on_the_best_arm(arms):
    problem = draw("gaussian", arms, 3, 0.0, 10)
    policy, trace = played(problem, 100_000)
    assert trace.pulls[problem.means.argmax()] >= 100_000 - 3 * arms
    assert policy.estimates().max() == pytest.approx(problem.means.max(), abs=1e-6)


def test_a_reward_far_beyond_the_fitted_scale_is_followed():
    policy = played(draw("gaussian", 20, 2, 0.1, 11), 1000)[0]
    worst = int(policy.estimates().argmin())
    policy.update(worst, 1e90)
    assert policy.select() == worst
    assert np.isfinite(policy.intervals()).all()


@pytest.mark.parametrize("rewards", [0, 300])
def test_a_batch_spreads_over_untried_arms(rewards):
    policy = logged(draw("gaussian", 400, 4, 0.1, 12), rewards)
    untried = policy.counts == 0
    batch = np.bincount(policy.select_many(100), minlength=400)
    assert batch[untried].max() == 1
    assert batch[untried].sum() > 30


@pytest.mark.parametrize(("batch", "answered"), [(200, 1.0), (1, 0.2)])
def test_late_and_lost_rewards_still_find_the_best_arm(batch, answered):
    for seed in range(3):
        problem, rng = draw("gaussian", 100, 4, 0.1, seed), np.random.default_rng(seed)
        policy = fr.LatentUCB(problem.features, seed=seed)
        for _ in range(6000 // batch):
            for arm in policy.select_many(batch) if batch > 1 else [policy.select()]:
                if rng.random() < answered:
                    policy.update(arm, rng.normal(problem.means[arm], 0.1))
        assert problem.means[policy.counts.argmax()] > problem.means.max() - 0.05


def test_buchwald_costs_less_than_trying_every_arm(data):
    problem = fr.read_problem(data / "buchwald.csv", noise=5.0)
    assert played(problem, 4000)[1].regret[-1] < 0.75 * (100 - problem.means).sum()
