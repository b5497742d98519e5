"""The best arm under a model of features that vary, with cheap bounds to rule most arms out."""

import math

import numpy as np

from fastrolf.kernels.algebra.vectors import set_scaled
from fastrolf.kernels.glue.compiler import kernel, vector_kernel
from fastrolf.kernels.glue.fields import Arms, Floats, Matrix
from fastrolf.kernels.linear.regression import BLOCK
from fastrolf.kernels.linear.ties import Leaders
from fastrolf.kernels.linear.varying_model import VaryingModel
from fastrolf.kernels.loop.rounds import PolicyState


class VaryingSampler(VaryingModel):
    """The best arm under a posterior draw, or under the estimate if `scale` is 0.

    Offsets move slowly, so they are kept as of `anchor`, and only contenders' are recomputed.
    """

    anchor: Floats
    anchored: Floats  # Each arm's offset, were the coefficients `anchor`.
    effort: int  # Offsets recomputed since then.

    def __init__(self, arms: int, dim: int, ridge: float, centred: bool, offsets: bool) -> None:
        super().__init__(arms, dim, ridge, centred, offsets)
        self.anchor, self.anchored = np.zeros(len(self.diagonal)), np.zeros(arms)

    @kernel
    def follow(self, policy: PolicyState, arm: int) -> None:
        self.anchored[arm] = self.offset(policy, arm, self.anchor)

    @kernel
    def search(self, policy: PolicyState, scale: float, leaders: Leaders) -> None:
        self.solve(policy.rng, scale)
        scores, anchored, enabled = leaders.scores, self.anchored, policy.enabled
        if self.effort > len(scores):
            set_scaled(self.anchor, 1.0, self.coefficients)
            for arm in range(len(scores)):
                self.follow(policy, arm)
            self.effort = 0
        for i in range(len(self.anchor)):
            self.column[i] = self.coefficients[i] - self.anchor[i]
        shift = self.fit_context(policy, scores)
        margin = shift + self.offset_reach(self.column)
        bar = -np.inf
        for arm in range(len(scores)):
            if scores[arm] + anchored[arm] >= bar and enabled[arm]:
                offset = self.offset(policy, arm, self.coefficients)
                leaders.offer(arm, scores[arm] + shift + offset)
                bar = leaders.cut - margin
                self.effort += self.offsets


@vector_kernel
def _weighted_distances(rows: Matrix, centre: Floats, weights: Floats, out: Floats) -> None:
    for i in range(len(rows)):
        total = 0.0
        for j in range(len(centre)):
            total += weights[j] * abs(rows[i, j] - centre[j])
        out[i] = total


class VaryingOptimist(VaryingModel):
    """Upper confidence bounds. An arm's variance costs O(d²), so only contenders' are computed.

    √(xᵀV⁻¹x) is at most Σ|x_j|·√(V⁻¹)_jj, and V only grows, so an old V⁻¹ serves.
    """

    deviations: Floats  # √(V⁻¹)_jj
    due: int  # The number of rewards at which they are next measured.
    reaches: Floats
    batch: Arms  # The arms whose features are in `block`.
    batch_variances: Floats

    def __init__(self, arms: int, dim: int, ridge: float, centred: bool, offsets: bool) -> None:
        super().__init__(arms, dim, ridge, centred, offsets)
        self.deviations, self.reaches = np.zeros(len(self.diagonal)), np.zeros(arms)
        self.batch, self.batch_variances = np.zeros(BLOCK, np.int64), np.zeros(BLOCK)

    @kernel
    def follow(self, policy: PolicyState, arm: int) -> None:
        for i in range(len(self.diagonal)):
            if self.deviations[i] == 0 and self.diagonal[i] > 0:  # A column has begun to vary.
                self.due = 0

    @kernel
    def _measure(self) -> None:
        for start in range(0, len(self.deviations), BLOCK):
            for i in range(len(self.block)):
                for k in range(BLOCK):
                    self.block[i, k] = i == start + k
            self.variances(self.deviations[start : start + BLOCK])
        for i in range(len(self.deviations)):
            self.deviations[i] = math.sqrt(self.deviations[i])

    @kernel
    def _offer_batch(self, policy: PolicyState, size: int, scale: float, leaders: Leaders) -> None:
        for k in range(size):
            arm = self.batch[k]
            self.contrast(policy.context[arm], arm, policy.counts[arm])
            for i in range(len(self.block)):
                self.block[i, k] = self.observation[i]
        self.variances(self.batch_variances[:size])
        for k in range(size):
            arm = self.batch[k]
            variance = self.batch_variances[k] + self.offset_variance(policy.counts[arm])
            leaders.offer(arm, leaders.scores[arm] + scale * math.sqrt(variance))

    @kernel
    def search(self, policy: PolicyState, scale: float, leaders: Leaders) -> None:
        if policy.received >= self.due:
            self._measure()
            self.due = policy.received + 1 + policy.received // 8
        means, reaches, first = leaders.scores, self.reaches, self.first()
        self.solve(policy.rng, 0.0)
        self.predict(policy, means)
        _weighted_distances(policy.context, self.zero, self.deviations[first:], reaches)
        shared = self.offset_reach(self.deviations) + (self.deviations[0] if first else 0.0)
        for arm in range(len(means)):
            least = scale * math.sqrt(self.offset_variance(policy.counts[arm]))
            reaches[arm] = means[arm] + least + scale * (reaches[arm] + shared)
            if means[arm] + least > leaders.cut and policy.enabled[arm]:
                leaders.expect(means[arm] + least)
        size = 0
        for arm in range(len(means)):
            if reaches[arm] >= leaders.cut and policy.enabled[arm]:
                self.batch[size] = arm
                size += 1
                if size == BLOCK:
                    self._offer_batch(policy, size, scale, leaders)
                    size = 0
        self._offer_batch(policy, size, scale, leaders)
