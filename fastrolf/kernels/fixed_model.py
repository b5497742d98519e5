"""The linear model of fixed features, held in their orthonormal basis."""

import math

import numpy as np

from fastrolf.kernels.compiler import kernel
from fastrolf.kernels.factors import divide
from fastrolf.kernels.fields import Floats, Matrix
from fastrolf.kernels.regression import BLOCK, Regression
from fastrolf.kernels.rounds import PolicyState
from fastrolf.kernels.vectors import combine, set_scaled

# Tracked scores lose digits as variances shrink, and as steps add up.
_MOST_SHRINKAGE = 1e4
_MOST_STEPS = 4096


class FixedModel(Regression):
    """It is built from the ledger on first use, so it survives a change of basis."""

    table: Matrix  # One arm to a column.
    penalties: Floats
    built: bool

    tracking: bool  # `fitted` and `leverages` are current, and follow each reward in O(Kd).
    fitted: Floats  # xᵀθ
    leverages: Floats  # xᵀ·Gram⁻¹·x
    covariances: Floats  # Times `fade`, each arm's xᵀ·Gram⁻¹ with the features of `source`.
    source: int
    fade: float
    shrinkage: float  # The most that a leverage can have fallen since it was last computed.
    steps: int
    unread: int  # Steps since the scores were last wanted.

    def __init__(
        self, vectors: Matrix, scales: Floats, ridge: float, centred: bool, offsets: bool
    ) -> None:
        arms, size = vectors.shape
        super().__init__(size, ridge, centred, offsets)
        self.table = np.array(vectors.T, order="C")
        self.penalties = ridge / np.maximum(scales, 1e-100) ** 2
        self.penalties[: int(centred)] = 0
        self.table.flags.writeable = self.penalties.flags.writeable = False
        self.fitted, self.leverages, self.covariances = np.zeros((3, arms))

    @kernel
    def _enter(self, policy: PolicyState, arm: int, count: int, total: float) -> None:
        base, before = self.base(policy.origin), policy.counts[arm] - count
        share = self.offset_variance(before)
        shrink = self.ridge * share if self.offsets else 1.0
        reward = base + total / count - (policy.sums[arm] - total + before * base) * share
        weight = count / (1 + count * share)
        if self.tracking:
            self._track(arm, weight * shrink * shrink, reward / shrink)
        for i in range(len(self.table)):
            self.observation[i] = shrink * self.table[i, arm]
        self.observation[len(self.table)] = reward
        self.include(weight)

    @kernel
    def _track(self, arm: int, weight: float, reward: float) -> None:
        """The rank-one change in every arm's scores. A repeated arm's takes only O(K)."""
        pivot = 1 + weight * self.leverages[arm]
        self.shrinkage *= pivot
        self.steps += 1
        self.unread += 1
        worn = self.shrinkage > _MOST_SHRINKAGE or self.steps > _MOST_STEPS
        if worn or self.unread > len(self.table):
            self.tracking = False
            return
        if arm != self.source:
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
    def absorb(self, policy: PolicyState, arm: int, reward: float) -> None:
        """Take one reward, which the ledger already includes."""
        if self.built:
            self._enter(policy, arm, 1, reward)

    @kernel
    def prepare(self, policy: PolicyState) -> None:
        """Call before reading the model."""
        if not self.built:
            set_scaled(self.diagonal, 1.0, self.penalties)
            self.residual, self.built = policy.within_scatter, True
            for arm in range(len(policy.counts)):
                if policy.counts[arm] > 0:
                    self._enter(policy, arm, policy.counts[arm], policy.sums[arm])

    @kernel
    def flag_unknown(self, policy: PolicyState, out: Floats) -> bool:
        """Whether some enabled arm has an infinite variance. If so, set `out` to 1 at those."""
        if not self.centred or policy.received > 0:
            return False
        for arm in range(len(out)):
            out[arm] = 1.0
        return True

    @kernel
    def predict(self, policy: PolicyState, out: Floats) -> None:
        """Each arm's mean under `coefficients`."""
        combine(self.coefficients, self.table, out)
        if self.offsets:
            self._add_offsets(policy, out, 0.0, out)

    @kernel
    def _add_offsets(self, policy: PolicyState, fitted: Floats, width: float, out: Floats) -> None:
        base, ridge = self.base(policy.origin), self.ridge
        counts, sums, leverages = policy.counts, policy.sums, self.leverages
        for arm in range(len(out)):
            share = 1.0 / (counts[arm] + ridge)
            mean = share * (ridge * fitted[arm] + sums[arm] + counts[arm] * base)
            out[arm] = mean + width * math.sqrt(share + (ridge * share) ** 2 * abs(leverages[arm]))

    @kernel
    def _start_tracking(self, policy: PolicyState) -> None:
        self.solve(policy.rng, 0.0)
        combine(self.coefficients, self.table, self.fitted)
        for start in range(0, len(self.fitted), BLOCK):
            for i in range(len(self.table)):
                set_scaled(self.block[i], 1.0, self.table[i, start : start + BLOCK])
            self.variances(self.leverages[start : start + BLOCK])
        self.tracking, self.source, self.shrinkage, self.steps = True, -1, 1.0, 0

    @kernel
    def upper_bounds(self, policy: PolicyState, width: float, out: Floats) -> None:
        """Each arm's estimate, plus `width` times the root of its variance."""
        if not self.tracking:
            self._start_tracking(policy)
        self.unread = 0
        fitted, leverages = self.fitted, self.leverages
        if self.offsets:
            self._add_offsets(policy, fitted, width, out)
        else:
            for arm in range(len(out)):
                out[arm] = fitted[arm] + width * math.sqrt(abs(leverages[arm]))
