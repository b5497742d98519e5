"""Bad arguments are refused at once, by name."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import fastrolf as fr
from tests.cases import FIXED

FEATURES = np.eye(4, 2)


@pytest.mark.parametrize("cls", [fr.RoLFLasso, fr.RoLFRidge, fr.RoLFV])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("p", value) for value in (0.5, 1, np.nan, "0.6")),
        *(("delta", value) for value in (0, 1, None)),
        *(("exploration", value) for value in (-1, 2.5, "long", True)),
        *(("seed", value) for value in (-1, 1.5, "0")),
        ("standardize", "no"),
    ],
)
def test_rolf_options(cls, name, value):
    with pytest.raises((TypeError, ValueError), match=f"^{name} must"):
        cls(fr.varying(4, 2) if cls is fr.RoLFV else FEATURES, **{name: value})


@pytest.mark.parametrize(
    "penalties", [(0, 1), (1, -1), (1, np.inf), (1, 2, 3), 1.0, "big", "paper"]
)
def test_penalties(penalties):
    with pytest.raises((TypeError, ValueError), match=r"^penalties"):
        fr.RoLFLasso(FEATURES, penalties=penalties)


def test_sigma_is_not_silently_ignored():
    with pytest.raises(ValueError, match="sigma is used only"):
        fr.RoLFLasso(FEATURES, sigma=0.1)


@pytest.mark.parametrize("name", FIXED)
@pytest.mark.parametrize(
    ("features", "cause"),
    [
        (np.ones(3), "features must be 2-dimensional"),
        (np.ones((0, 2)), "number of arms"),
        ([[1, np.nan]], r"features\[0, 1\] is nan"),
        ([[1, 2], [3]], "features must be an array of real numbers"),
        ([[1j]], "features must be an array of real numbers"),
        (pd.DataFrame({"x": [1, 2], "kind": ["1", "2"]}), "text"),
        (np.broadcast_to(0.0, (10**9, 1)), "number of arms"),
        (np.broadcast_to(0.0, (2, 10**6)), "number of features"),
        (np.broadcast_to(0.0, (10**7, 1000)), "cells"),
    ],
)
def test_features(name, features, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        FIXED[name](features, seed=0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fr.Problem(FEATURES, [1, 2]), "2 means for 4 arms"),
        (lambda: fr.Problem(FEATURES, [0, 1, 2, 3], "bernoulli"), "means must be from 0 to 1"),
        (lambda: fr.Problem(FEATURES, np.zeros(4), -1), "noise must"),
        (lambda: fr.Problem(FEATURES, np.zeros(4), "poisson"), "noise must"),
        (lambda: fr.Problem.gaussian(5, 4, 3), "observed must"),
        (lambda: fr.augment(np.zeros((10**5, 1))), "arms to augment"),
        (
            lambda: fr.run(fr.UCB(FEATURES), fr.Problem.gaussian(), 5),
            "4 arms, but the problem has 50",
        ),
        (lambda: fr.run(fr.UCB(FEATURES), fr.Problem(FEATURES, np.zeros(4)), 1e18), "rounds must"),
        (lambda: fr.run(fr.UCB, fr.Problem.gaussian(), 5), "policy must"),
        (lambda: fr.run(fr.UCB(FEATURES), lambda arm: 1.0, 5), "compiled"),
        (lambda: fr.RoLFLasso(fr.varying(4, 2)), "use RoLFV"),
        (lambda: fr.UCB(FEATURES).select_many(-1), "n must"),
        (lambda: fr.UCB(FEATURES).top(1.5), "k must"),
    ],
)
def test_other_calls(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()


def test_new_arms_must_have_the_same_columns():
    policy = fr.RoLFRidge(pd.DataFrame({"x": [1, 2], "y": [0, 1]}))
    with pytest.raises(ValueError, match="columns"):
        policy.add_arms(pd.DataFrame({"x": [1], "z": [2]}))


def test_numpy_scalars_and_booleans_are_rewards():
    policy = fr.RoLFLasso(FEATURES)
    for arm, reward in zip(
        np.arange(4, dtype="u1"), (True, np.False_, np.float32(2), 3), strict=True
    ):
        policy.update(arm, reward)
    assert policy.sample_means.tolist() == [1, 0, 2, 3]


def test_a_masked_reward_is_refused():
    with pytest.raises(ValueError, match="rewards has masked values"):
        fr.UCB(FEATURES).update_many([0, 1], np.ma.array([1.0, -999.0], mask=[False, True]))


def test_a_reward_may_be_a_decimal():
    policy = fr.UCB(FEATURES)
    policy.update(0, Decimal("2.5"))
    assert policy.sample_means[0] == 2.5


def test_means_in_another_order_than_the_features_are_refused():
    frame, means = pd.DataFrame(FEATURES, index=list("abcd")), [1, 2, 3, 4]
    with pytest.raises(ValueError, match="different orders"):
        fr.Problem(frame, pd.Series(means, index=list("dcba")))
    for index in (list("abcd"), None):
        assert fr.Problem(frame, pd.Series(means, index)).means.tolist() == means
