"""Sharing a policy between threads never corrupts it."""

import contextlib
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

import fastrolf as fr
from fastrolf.policies.calls import exclusive
from tests.cases import FIXED

PROBLEM = fr.Problem.gaussian(20, 3, 6, noise=0.0, seed=0)


@pytest.fixture(autouse=True)
def _switch_threads_often():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def together(*jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


def assert_consistent(policy, rewards):
    counts = policy.counts[:20]
    assert counts.sum() == rewards
    np.testing.assert_allclose(policy.sample_means[:20], PROBLEM.means * (counts > 0), atol=1e-9)
    assert np.isfinite(policy.estimates()).all()


@pytest.mark.parametrize("name", FIXED)
def test_python_threads_wait_their_turn(name, tmp_path):
    policy = FIXED[name](PROBLEM.features, seed=0)

    def serve():
        for _ in range(1500):
            arm = policy.select()
            policy.update(arm, PROBLEM.means[arm])

    def inspect():
        for _ in range(5):
            (
                policy.estimates(),
                policy.disable(3),
                policy.enable(3),
                policy.save(tmp_path / "policy"),
            )

    together(serve, serve, inspect, lambda: fr.run(policy, PROBLEM, 20_000))
    assert policy.decisions == 23_000
    assert_consistent(policy, 23_000)


def test_no_reward_is_lost_while_arms_are_added():
    policy = fr.RoLFRidge(PROBLEM.features, seed=0)

    def feed():
        for t in range(20_000):
            policy.update(t % 20, PROBLEM.means[t % 20])

    together(feed, feed, lambda: [policy.add_arms(np.ones((1, 3))) for _ in range(20)])
    assert len(policy.labels) == 40
    assert_consistent(policy, 40_000)


def test_compiled_threads_without_the_gil_are_refused_and_corrupt_nothing():
    @numba.njit(nogil=True)
    def feed(policy, means, done):
        while done[0] < 200_000:
            policy.update(done[0] % 20, means[done[0] % 20])
            done[0] += 1

    def persist():
        done = np.zeros(1, np.int64)
        while done[0] < 200_000:
            with contextlib.suppress(fr.PolicyBusyError):
                feed(policy, PROBLEM.means, done)

    policy = fr.RoLFRidge(PROBLEM.features, seed=0)
    together(persist, persist)
    assert_consistent(policy, 400_000)
    with pytest.raises(fr.PolicyBusyError):
        exclusive(feed)(policy, PROBLEM.means, np.zeros(1, np.int64))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a POSIX timer")
def test_ctrl_c_never_leaves_a_policy_claimed():
    policy = fr.UCB(PROBLEM.features, seed=0)
    policy.select_many(1)
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(300):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.001)
                for _ in range(100_000):
                    policy.select_many(1)
            except KeyboardInterrupt:
                assert policy.counts.sum() == 0
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
