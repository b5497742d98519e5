"""The best arm under a model of fixed features, without starting afresh every round."""

import math

import numpy as np

from fastrolf.kernels.algebra.factors import divide
from fastrolf.kernels.algebra.vectors import add_scaled, combine, dot, set_scaled
from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.glue.fields import Arm, Floats, Matrix
from fastrolf.kernels.linear.fixed_model import FixedModel
from fastrolf.kernels.linear.ties import Leaders
from fastrolf.kernels.loop.rounds import PolicyState

# Tracked scores lose digits as variances shrink, and as steps add up.
_MOST_SHRINKAGE = 1e4
_MOST_STEPS = 4096

_FEWEST_SCREENED = 512  # With fewer arms, scoring them all is quicker.
_REST = 64


class FixedOptimist(FixedModel):
    """Upper confidence bounds, which follow each reward by a rank-one change in O(Kd)."""

    tracking: bool  # `fitted` and `leverages` are current.
    source: Arm
    covariances: Floats  # Times `fade`, each arm's xᵀV⁻¹ with the features of `source`.
    fade: float
    shrinkage: float  # The most that a leverage can have fallen since it was measured.
    steps: int
    unread: int  # Steps since the last search. A long batch is cheaper to measure afresh.

    def __init__(
        self, vectors: Matrix, scales: Floats, ridge: float, centred: bool, offsets: bool
    ) -> None:
        super().__init__(vectors, scales, ridge, centred, offsets)
        self.covariances = np.zeros(len(vectors))

    @kernel
    def follow(self, arm: int, weight: float, reward: float) -> None:
        if not self.tracking:
            return
        pivot = 1 + weight * self.leverages[arm]
        self.shrinkage *= pivot
        self.steps += 1
        self.unread += 1
        worn = self.shrinkage > _MOST_SHRINKAGE or self.steps > _MOST_STEPS
        if worn or self.unread > len(self.table):
            self.tracking = False
            return
        if arm != self.source:  # A repeated arm's covariances only fade, so it costs O(K).
            for i in range(len(self.table)):
                self.column[i] = self.table[i, arm]
            divide(self.factor, self.diagonal, self.column)
            combine(self.column, self.table, self.covariances)
            self.source, self.fade = arm, 1.0
        gain = weight * self.fade / pivot
        step, fall = gain * (reward - self.fitted[arm]), gain * self.fade
        fitted, leverages, covariances = self.fitted, self.leverages, self.covariances
        for other in range(len(fitted)):
            fitted[other] += step * covariances[other]
            leverages[other] -= fall * covariances[other] * covariances[other]
        self.fade /= pivot

    @kernel
    def search(self, policy: PolicyState, scale: float, leaders: Leaders) -> None:
        if not self.tracking:
            self.measure(policy)
            self.tracking, self.source, self.shrinkage, self.steps = True, -1, 1.0, 0
        self.unread = 0
        fitted, leverages, scores = self.fitted, self.leverages, leaders.scores
        if self.offsets:
            base, ridge = self.base(policy.origin), self.ridge
            counts, sums = policy.counts, policy.sums
            for arm in range(len(scores)):
                share = 1.0 / (counts[arm] + ridge)
                mean = self.with_offset(fitted[arm], counts[arm], sums[arm] + counts[arm] * base)
                variance = share + (ridge * share) ** 2 * abs(leverages[arm])
                scores[arm] = mean + scale * math.sqrt(variance)
        else:
            for arm in range(len(scores)):
                scores[arm] = fitted[arm] + scale * math.sqrt(abs(leverages[arm]))
        leaders.offer_all(policy)


class FixedSampler(FixedModel):
    """The best arm under a posterior draw θ̃, with no offsets. Most arms are ruled out in O(1).

    V only grows, so |xᵀθ̃ − fitted| ≤ √leverage·‖θ̃ − anchor‖_V however old the measurement is.
    """

    anchor: Floats
    credit: int  # How many more arms may be scored before it pays to measure again.
    resting: int  # Searches that score every arm, because the bound ruled out too few.
    favourite: Arm

    def __init__(
        self, vectors: Matrix, scales: Floats, ridge: float, centred: bool, offsets: bool
    ) -> None:
        super().__init__(vectors, scales, ridge, centred, offsets)
        self.anchor = np.zeros(len(scales))

    @kernel
    def _score(self, arm: int) -> float:
        total = 0.0
        for i in range(len(self.table)):
            total += self.coefficients[i] * self.table[i, arm]
        return total

    @kernel
    def _squared_distance(self) -> float:
        gap, total = self.column, 0.0
        set_scaled(gap, 1.0, self.coefficients)
        add_scaled(gap, -1.0, self.anchor)
        for i in range(len(gap)):
            total += self.diagonal[i] * (gap[i] + dot(gap[i + 1 :], self.factor[i, i + 1 :])) ** 2
        return total

    @kernel
    def search(self, policy: PolicyState, scale: float, leaders: Leaders) -> None:
        fitted, leverages, enabled = self.fitted, self.leverages, policy.enabled
        if len(fitted) < _FEWEST_SCREENED or self.resting > 0:
            self.resting = max(self.resting - 1, 0)
            self.solve(policy.rng, scale)
            self.predict(policy, leaders.scores)
            leaders.offer_all(policy)
            return
        if self.credit <= 0:
            self.measure(policy)
            set_scaled(self.anchor, 1.0, self.coefficients)
            self.credit = 4 * len(fitted)
        self.solve(policy.rng, scale)
        if enabled[self.favourite]:
            leaders.expect(self._score(self.favourite))
        reach, cut, scored = self._squared_distance(), leaders.cut, 0
        for arm in range(len(fitted)):
            gap = cut - fitted[arm]
            if gap * abs(gap) <= reach * leverages[arm] and enabled[arm]:
                leaders.offer(arm, self._score(arm))
                cut, scored = leaders.cut, scored + 1
        self.favourite, self.credit = leaders.arms[0], max(self.credit - scored, 0)
        if scored > len(fitted) // 8:
            self.resting, self.credit = _REST, 0
