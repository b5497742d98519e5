"""The linear model of features that vary. With offsets it is Appendix B's, in d×d form."""

import math

import numpy as np

from fastrolf.kernels.compiler import kernel
from fastrolf.kernels.fields import Floats, Matrix
from fastrolf.kernels.regression import BLOCK, Regression
from fastrolf.kernels.rounds import PolicyState
from fastrolf.kernels.vectors import dot, multiply, set_scaled


class VaryingModel(Regression):
    """When centred, features count from the first row learned from, and a column's penalty is
    λ·(range/4)², raised whenever that has grown e-fold. So no column's units or zero matter.
    """

    zero: Floats
    lowest: Floats
    highest: Floats
    penalties: Floats
    row_sums: Matrix  # For each arm, the sum of the rows it was rewarded with, less `zero`.
    explained: Floats
    spare: Floats

    def __init__(self, arms: int, dim: int, ridge: float, centred: bool, offsets: bool) -> None:
        super().__init__(dim + centred, ridge, centred, offsets)
        self.zero, self.lowest, self.highest, self.penalties = np.zeros((4, dim))
        self.row_sums, self.explained = np.zeros((arms * offsets, dim)), np.zeros(arms * offsets)
        self.spare = np.zeros(BLOCK)
        if not centred:
            self.diagonal[:] = self.penalties[:] = ridge

    @kernel
    def _first(self) -> int:
        """Where the features' coefficients start."""
        return len(self.diagonal) - len(self.zero)

    @kernel
    def _penalise(self, row: Floats) -> None:
        for j in range(len(row)):
            value = row[j] - self.zero[j]
            self.lowest[j] = min(self.lowest[j], value)
            self.highest[j] = max(self.highest[j], value)
            penalty = self.ridge * ((self.highest[j] - self.lowest[j]) / 4) ** 2
            if penalty > math.e * self.penalties[j]:
                for i in range(len(self.observation)):
                    self.observation[i] = i == j + 1
                self.include(penalty - self.penalties[j])
                self.penalties[j] = penalty

    @kernel
    def absorb(self, policy: PolicyState, arm: int, reward: float) -> None:
        """Take one reward, earned with `policy.row`, which the ledger already includes."""
        row, new = policy.row, self.observation
        if self.centred:
            if policy.received == 1:
                set_scaled(self.zero, 1.0, row)
            self._penalise(row)
        base, before = self.base(policy.origin), policy.counts[arm] - 1
        share, first = self.offset_variance(before), self._first()
        new[0] = self.ridge * share if self.offsets else 1.0
        for j in range(len(row)):
            value = row[j] - self.zero[j]
            new[first + j] = value
            if arm < len(self.row_sums):
                new[first + j] -= share * self.row_sums[arm, j]
                self.row_sums[arm, j] += value
        new[len(new) - 1] = base + reward - (policy.sums[arm] - reward + before * base) * share
        self.include(1 / (1 + share))

    @kernel
    def prepare(self, policy: PolicyState) -> None:
        """Call before reading the model."""

    @kernel
    def flag_unknown(self, policy: PolicyState, out: Floats) -> bool:
        """Whether some enabled arm has an infinite variance. If so, set `out` to 1 at those.

        After the first reward, that takes a new value in a column that had only one so far.
        """
        found = self.centred and policy.received == 0
        for arm in range(len(out)):
            out[arm] = found
        for j in range(len(self.zero)):
            if self.penalties[j] == 0:
                for arm in range(len(out)):
                    if (policy.context[arm, j] - self.zero[j]) ** 2 > 0 and policy.enabled[arm]:
                        out[arm], found = 1.0, True
        return found

    @kernel
    def predict(self, policy: PolicyState, out: Floats) -> None:
        """Each arm's mean under `coefficients`, with the features in `policy.context`."""
        first = self._first()
        slopes = self.coefficients[first:]
        intercept = self.coefficients[0] if first else 0.0
        shift, base = intercept - dot(self.zero, slopes), self.base(policy.origin)
        multiply(policy.context, slopes, out)
        for arm in range(len(out)):
            out[arm] += shift
        multiply(self.row_sums, slopes, self.explained)
        counts, sums, explained, ridge = policy.counts, policy.sums, self.explained, self.ridge
        for arm in range(len(explained)):
            unexplained = sums[arm] + counts[arm] * (base - intercept) - explained[arm]
            out[arm] += unexplained / (counts[arm] + ridge)

    @kernel
    def upper_bounds(self, policy: PolicyState, width: float, out: Floats) -> None:
        """Each arm's estimate, plus `width` times the root of its variance, in O(Kd²)."""
        self.solve(policy.rng, 0.0)
        self.predict(policy, out)
        first, block, context = self._first(), self.block, policy.context
        for start in range(0, len(out), BLOCK):
            bounds = out[start : start + BLOCK]
            for k in range(len(bounds)):
                arm = start + k
                share = self.offset_variance(policy.counts[arm])
                if first:
                    block[0, k] = self.ridge * share if self.offsets else 1.0
                for j in range(len(self.zero)):
                    block[first + j, k] = context[arm, j] - self.zero[j]
                if arm < len(self.row_sums):
                    for j in range(len(self.zero)):
                        block[first + j, k] -= share * self.row_sums[arm, j]
            variances = self.spare[: len(bounds)]
            self.variances(variances)
            for k in range(len(bounds)):
                share = self.offset_variance(policy.counts[start + k])
                bounds[k] += width * math.sqrt(variances[k] + share)
