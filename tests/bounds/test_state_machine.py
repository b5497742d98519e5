"""Random mixes of every operation, against a plain record of what happened."""

import copy
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import fastrolf as fr
from tests.play import EVERY, build, fingerprint, shown
from tests.reference import rolf as literal

picks = st.integers(0, 999)
rewards = st.sampled_from([0.0, 1.0]) | st.integers(-200, 200).map(lambda n: n / 100)


class Machine(RuleBasedStateMachine):
    """`policy` is read, saved and given bad input. `twin` is not, and must choose the same."""

    def __init__(self, name):
        super().__init__()
        self.name, self.arms, self.rewards = name, [], []

    @initialize(arms=st.integers(1, 7), dim=st.integers(0, 4), seed=picks)
    def start(self, arms, dim, seed):
        self.rng = np.random.default_rng(seed)
        self.features, self.enabled = self.rng.standard_normal((arms, dim)), [True] * arms
        self.policy, self.twin = (build(self.name, self.features, seed) for _ in range(2))

    @property
    def table(self):
        return shown(self.policy, self.features)

    def give(self, arms, values):
        self.policy.update_many(arms, values, *(rows[arms] for rows in self.table))
        for arm, value in zip(arms, values, strict=True):
            self.twin.update(arm, value, *(rows[arm] for rows in self.table))
        self.arms += arms
        self.rewards += values

    @precondition(lambda self: any(self.enabled))
    @rule(n=st.integers(1, 4))
    def select(self, n):
        arms = self.policy.select_many(n, *self.table).tolist()
        assert arms == [self.twin.select(*self.table) for _ in range(n)]
        assert all(self.enabled[arm] for arm in arms)
        self.latest = arms[-1]

    @precondition(lambda self: any(self.enabled))
    @rule(values=st.lists(rewards, min_size=1, max_size=12))
    def play(self, values):
        for value in values:
            self.select(1)
            self.give([self.latest], [value])

    @rule(batch=st.lists(st.tuples(picks, rewards), max_size=6))
    def update(self, batch):
        self.give([arm % len(self.enabled) for arm, _ in batch], [value for _, value in batch])

    @rule(pick=picks, on=st.booleans())
    def switch(self, pick, on):
        arm = pick % len(self.enabled)
        self.enabled[arm] = on
        for policy in (self.policy, self.twin):
            (policy.enable if on else policy.disable)(arm)

    @rule(n=st.integers(1, 2))
    def add_arms(self, n):
        rows = self.rng.standard_normal((n, self.features.shape[1]))
        for policy in (self.policy, self.twin):
            policy.add_arms(n if policy.features.varying else rows)
        self.features, self.enabled = np.vstack([self.features, rows]), self.enabled + [True] * n

    @rule(way=st.sampled_from(["file", "pickle", "copy"]))
    def restart(self, way):
        if way == "file":
            with tempfile.TemporaryDirectory() as folder:
                self.policy.save(Path(folder, "policy"))
                self.policy = fr.load(Path(folder, "policy"))
        else:
            clone = copy.deepcopy if way == "copy" else lambda x: pickle.loads(pickle.dumps(x))
            self.policy = clone(self.policy)

    @rule()
    def bad_input(self):
        with pytest.raises(ValueError, match="nan"):
            self.policy.update_many([0, 0], [1.0, np.nan], *(rows[[0, 0]] for rows in self.table))

    @invariant()
    def agrees_with_the_record(self):
        counts = np.bincount(np.array(self.arms, int), minlength=len(self.enabled))
        sums = np.bincount(np.array(self.arms, int), self.rewards, len(self.enabled))
        assert (self.policy.counts == counts).all()
        np.testing.assert_allclose(self.policy.sample_means * counts, sums, atol=1e-9)
        estimates = self.policy.estimates(*self.table)
        assert np.isfinite(estimates).all()
        if any(self.enabled):
            law = self.policy.probabilities(*self.table)
            assert law[self.enabled].sum() == pytest.approx(1)
        if self.arms and self.name in ("ridge-short", "lasso-short"):
            history = fr.augment(self.features), self.arms, self.rewards, 0.6
            if self.name == "ridge-short":
                expected = literal.ridge_estimates(*history)
            else:
                expected = literal.lasso_estimates(*history, (0.3, 3.0))
            np.testing.assert_allclose(estimates, expected, atol=1e-6)
        assert fingerprint(self.policy) == fingerprint(self.twin)


@pytest.mark.parametrize("name", EVERY)
def test_random_operations(name):
    examples = 40 if name in ("ridge-short", "lasso-short") else 6
    run_state_machine_as_test(
        lambda: Machine(name), settings=settings(max_examples=examples, stateful_step_count=25)
    )
