"""Policies inside the user's compiled code, and the user's compiled code inside our loop."""

import ctypes
import gc
import shutil
import subprocess

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

import fastrolf as fr
from tests.play import EVERY, build, fingerprint, play, shown, small_problem


@numba.njit(fastmath=True)
def loop(policy, means, noise):
    arms = np.empty(len(noise), np.int64)
    for t in range(len(noise)):
        arms[t] = policy.select()
        policy.update(arms[t], means[arms[t]] + noise[t])
    return arms


@numba.njit(fastmath=True)
def varying_loop(policy, means, noise, features):
    arms = np.empty(len(noise), np.int64)
    for t in range(len(noise)):
        arms[t] = policy.select(features)
        policy.update(arms[t], means[arms[t]] + noise[t], features[arms[t]])
    return arms


@numba.njit(fastmath=True)
def feed(policy, arm, reward, row=None):
    if row is None:
        policy.update(arm, reward)
    else:
        policy.update(arm, reward, row)


@pytest.mark.parametrize("name", EVERY)
def test_the_same_choices_as_from_python(name):
    features, means, noise = small_problem()
    compiled, plain = build(name, features), build(name, features)
    table = shown(compiled, np.asfortranarray(features))
    arms = (varying_loop if table else loop)(compiled, means, noise, *table)
    assert arms.tolist() == play(plain, features, means, noise)
    assert fingerprint(compiled) == fingerprint(plain)


@pytest.mark.parametrize("name", EVERY)
def test_bad_feedback_is_refused_under_fastmath(name):
    features, means, noise = small_problem(rounds=40)
    policy = build(name, features)
    play(policy, features, means, noise)
    before, row = fingerprint(policy), shown(policy, features[0])
    for arm, reward in [(0, np.nan), (0, np.inf), (0, -np.inf), (-1, 0.0), (8, 0.0)]:
        with pytest.raises(ValueError, match="reward must" if arm == 0 else "arm must"):
            feed(policy, arm, reward, *row)
    if row:
        with pytest.raises(ValueError, match="features must be finite"):
            feed(policy, 0, 0.0, row[0] * np.nan)
    assert fingerprint(policy) == before


def test_a_nan_that_the_caller_computes_under_fastmath_is_refused():
    with pytest.raises(ValueError, match="reward must"):
        loop(fr.RoLFRidge(np.eye(2)), np.full(2, np.inf), np.full(2, -np.inf))


@pytest.mark.parametrize("arm", [2.7, "3"])
def test_an_arm_of_the_wrong_type_does_not_compile(arm):
    with pytest.raises(TypingError, match="arm must be an integer"):
        feed(fr.RoLFRidge(np.eye(4)), arm, 0.0)


def test_the_propensity_and_no_arms_left():
    policy = fr.RoLFRidge(np.eye(4), seed=0)
    choose = numba.njit(lambda policy: (policy.select(), policy.propensity))
    assert choose(policy)[1] == 0.25
    policy.disable(range(4))
    with pytest.raises(ValueError, match="every arm is switched off"):
        choose(policy)
    policy.enable(2)
    assert choose(policy) == (2, 1)


def test_a_typed_list_keeps_its_policies_alive():
    policies = numba.typed.List([fr.RoLFRidge(np.eye(1)), fr.UCB(np.eye(1))])
    gc.collect()
    assert numba.njit(lambda policies: [policy.select() for policy in policies])(policies) == [0, 0]


def reward_of(arm):
    return -abs(arm - 2.0)


@pytest.fixture(params=["njit", "njit of integers", "cfunc", "ctypes", "C"])
def reward(request, tmp_path):
    if request.param == "njit":
        return numba.njit(reward_of)
    if request.param == "njit of integers":
        return numba.njit(lambda arm: -abs(arm - 2))
    if request.param == "cfunc":
        return numba.cfunc("float64(int64)")(reward_of)
    if request.param == "ctypes":
        return ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64)(reward_of)
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    source = "double f(long long arm) { return arm > 2 ? 2 - arm : arm - 2; }"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "f.so"]
    subprocess.run(command, input=source, text=True, check=True)
    function = ctypes.CDLL(tmp_path / "f.so").f
    function.argtypes, function.restype = [ctypes.c_int64], ctypes.c_double
    return function


def test_run_drives_a_compiled_reward_function(reward):
    features, means = np.eye(5, 2), reward_of(np.arange(5))
    driven, plain = fr.RoLFRidge(features, seed=0), fr.RoLFRidge(features, seed=0)
    trace = fr.run(driven, reward, 500)
    arms = play(plain, features, means, np.zeros(500))
    assert (driven.counts == plain.counts).all()
    assert (trace.regret, trace.reward[-1]) == (None, means[arms].sum())


def test_a_reward_function_that_fails_stops_the_run_cleanly():
    @numba.njit
    def raises(arm):
        if arm >= 0:
            raise KeyError("no such arm")
        return 0.0

    policy = fr.RoLFRidge(np.eye(3), seed=0)
    with pytest.raises(KeyError, match="no such arm"):
        fr.run(policy, raises, 10)
    with pytest.raises(ValueError, match="reward must"):
        fr.run(policy, numba.njit(lambda arm: np.nan), 10)
    with pytest.raises(TypeError, match=r"double f\(int64_t arm\)"):
        fr.run(policy, numba.cfunc("float64(float64)")(reward_of), 10)
    assert policy.counts.sum() == 0
    assert policy.select() in range(3)
