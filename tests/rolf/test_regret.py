"""What the defaults achieve, and what they must not depend on."""

import numpy as np
import pytest

import fastrolf as fr

pytestmark = pytest.mark.parametrize("cls", [fr.RoLFLasso, fr.RoLFRidge])


def regrets(cls, change=lambda problem: problem):
    def draw(*, seed):
        return change(fr.Problem.gaussian(50, 15, 31, seed=seed))

    return fr.simulate(cls, draw, 1000, repeats=100, seed=0, workers=1).regret[:, -1]


def test_regret_on_the_paper_s_problem(cls):
    assert regrets(cls).mean() <= 125


def test_the_units_and_zero_of_rewards_do_not_matter(cls):
    moved = regrets(cls, lambda old: fr.Problem(old.features, 1000 * old.means + 1e6, 100.0))
    np.testing.assert_allclose(moved / 1000, regrets(cls), rtol=1e-6)


def test_the_units_and_zeros_of_features_do_not_matter(cls):
    scales = np.geomspace(1e-6, 1e6, 15)
    moved = regrets(cls, lambda old: fr.Problem((old.features + 100) * scales, old.means))
    np.testing.assert_allclose(moved, regrets(cls), rtol=1e-6)


def test_a_table_sorted_best_first_is_no_worse(cls):
    def best_first(old):
        order = np.argsort(-old.means)
        return fr.Problem(old.features[order], old.means[order])

    difference = regrets(cls, best_first) - regrets(cls)
    assert difference.mean() < 2 * difference.std() / np.sqrt(len(difference))


def test_regret_on_a_real_table(cls, data):
    problem = fr.read_problem(data / "buchwald.csv", noise=5)
    uniform = 10**7 * (problem.means.max() - problem.means.mean())
    assert fr.simulate(cls, problem, 10**7, seed=0).regret[0, -1] < 0.05 * uniform
