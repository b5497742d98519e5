"""Worlds whose features change every round."""

import numpy as np

from fastrolf.kernels.algebra.vectors import multiply, set_scaled
from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.fields import Counts, Floats, Matrix
from fastrolf.kernels.glue.intrinsics import point_context
from fastrolf.kernels.loop.rounds import PolicyState
from fastrolf.kernels.loop.worlds import NoisyWorld


class VaryingWorld(NoisyWorld):
    """A subclass's `present` fills the policy's context, if it has one, and sets `best`."""

    @inline_kernel
    def mean(self, arm: int) -> float:
        """The arm's mean in the round presented."""
        return self.means[arm]

    @inline_kernel
    def pull(self, policy: PolicyState, arm: int) -> float:
        if len(policy.context):
            set_scaled(policy.row, 1.0, policy.context[arm])
        self.means[arm] = self.mean(arm)
        return self.draw(arm)

    @inline_kernel
    def replay(self, policy: PolicyState, stop: int) -> None:
        """Every round has means of its own, so none can be replayed."""


class DrawnWorld(VaryingWorld):
    """Standard normal features. One seed gives every policy the same ones."""

    coefficients: Floats
    offsets: Floats
    unseen: Matrix  # The features, for a policy that doesn't take them.

    def __init__(
        self, coefficients: Floats, offsets: Floats, noise: float | str, rng: np.random.Generator
    ) -> None:
        super().__init__(offsets.copy(), noise, rng)
        self.coefficients, self.offsets = coefficients, offsets
        self.unseen = np.zeros((len(offsets), len(coefficients)))

    @kernel
    def present(self, policy: PolicyState) -> None:
        features = policy.context if len(policy.context) else self.unseen
        self.source.fill_normal(features.ravel())
        multiply(features, self.coefficients, self.means)
        best = -np.inf
        for arm in range(len(self.means)):
            self.means[arm] += self.offsets[arm]
            best = max(best, self.means[arm])
        self.best = best


class CyclingWorld(VaryingWorld):
    """A policy's decision t meets row t of the tables, round and round."""

    features: Matrix  # One round's K×d values to a row.
    round_means: Matrix
    bests: Floats
    position: int

    def __init__(
        self,
        features: Matrix,
        round_means: Matrix,
        bests: Floats,
        noise: float | str,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(round_means[0].copy(), noise, rng)
        self.features, self.round_means, self.bests = features, round_means, bests

    @inline_kernel
    def mean(self, arm: int) -> float:
        return self.round_means[self.position, arm]

    @kernel
    def present(self, policy: PolicyState) -> None:
        self.position = policy.decisions % len(self.bests)
        self.best = self.bests[self.position]
        if len(policy.context):
            point_context(policy, self.features[self.position])

    def play(self, policy: PolicyState, stops: Counts, scores: Floats) -> None:
        """The policy reads each round's features in place, and gets its own array back after."""
        own = policy.context
        try:
            self.advance(policy, stops, scores)
        finally:
            policy.context = own
