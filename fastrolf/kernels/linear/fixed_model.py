"""The linear model of fixed features, held in their orthonormal basis."""

import numpy as np

from fastrolf.kernels.algebra.vectors import combine, set_scaled
from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.fields import Floats, Matrix
from fastrolf.kernels.linear.regression import BLOCK, Regression
from fastrolf.kernels.linear.ties import Leaders
from fastrolf.kernels.loop.rounds import PolicyState


class FixedModel(Regression):
    """It is built from the ledger on first use, so it survives a change of basis."""

    table: Matrix  # One arm to a column.
    penalties: Floats
    built: bool
    fitted: Floats  # Each arm's xᵀθ,
    leverages: Floats  # and xᵀV⁻¹x, as of `measure`.

    def __init__(
        self, vectors: Matrix, scales: Floats, ridge: float, centred: bool, offsets: bool
    ) -> None:
        arms, size = vectors.shape
        super().__init__(size, ridge, centred, offsets)
        self.table = np.array(vectors.T, order="C")
        self.penalties = ridge / np.maximum(scales, 1e-100) ** 2
        self.penalties[: int(centred)] = 0
        self.table.flags.writeable = self.penalties.flags.writeable = False
        self.fitted, self.leverages = np.zeros((2, arms))

    @inline_kernel
    def follow(self, arm: int, weight: float, reward: float) -> None:
        """Hear that weight·(reward − xᵀθ)² is about to join the objective, for the arm's x."""

    @kernel
    def _enter(self, policy: PolicyState, arm: int, count: int, total: float) -> None:
        base, before = self.base(policy.origin), policy.counts[arm] - count
        share = self.offset_variance(before)
        shrink = self.ridge * share if self.offsets else 1.0
        reward = base + total / count - (policy.sums[arm] - total + before * base) * share
        weight, reward = shrink * shrink * count / (1 + count * share), reward / shrink
        self.follow(arm, weight, reward)
        for i in range(len(self.table)):
            self.observation[i] = self.table[i, arm]
        self.observation[len(self.table)] = reward
        self.include(weight)

    @kernel
    def absorb(self, policy: PolicyState, arm: int, reward: float) -> None:
        if self.built:
            self._enter(policy, arm, 1, reward)

    @kernel
    def prepare(self, policy: PolicyState) -> None:
        if not self.built:
            set_scaled(self.diagonal, 1.0, self.penalties)
            self.residual, self.built = policy.within_scatter, True
            for arm in range(len(policy.counts)):
                if policy.counts[arm] > 0:
                    self._enter(policy, arm, policy.counts[arm], policy.sums[arm])

    @inline_kernel
    def between_arms(self, policy: PolicyState) -> float:
        return self.residual - policy.within_scatter

    @inline_kernel
    def offer_unknown(self, policy: PolicyState, leaders: Leaders) -> bool:
        return False

    @inline_kernel
    def with_offset(self, fitted: float, count: int, total: float) -> float:
        """An arm's mean, given its xᵀθ, and the number and sum of the rewards regressed on."""
        return (self.ridge * fitted + total) * (1.0 / (count + self.ridge))

    @kernel
    def predict(self, policy: PolicyState, out: Floats) -> None:
        combine(self.coefficients, self.table, out)
        base, counts = self.base(policy.origin), policy.counts
        for arm in range(len(out) * self.offsets):
            total = policy.sums[arm] + counts[arm] * base
            out[arm] = self.with_offset(out[arm], counts[arm], total)

    @kernel
    def measure(self, policy: PolicyState) -> None:
        """Set `coefficients` to the estimate, and `fitted` and `leverages` afresh, in O(Kd²)."""
        self.solve(policy.rng, 0.0)
        combine(self.coefficients, self.table, self.fitted)
        for start in range(0, len(self.fitted), BLOCK):
            for i in range(len(self.table)):
                set_scaled(self.block[i], 1.0, self.table[i, start : start + BLOCK])
            self.variances(self.leverages[start : start + BLOCK])
