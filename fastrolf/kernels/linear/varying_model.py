"""The linear model of features that vary. With offsets it is Appendix B's, in d×d form."""

import math

import numpy as np

from fastrolf.kernels.algebra.vectors import dot, multiply, set_scaled
from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.fields import Floats, Matrix
from fastrolf.kernels.linear.regression import Regression
from fastrolf.kernels.linear.ties import Leaders
from fastrolf.kernels.loop.rounds import PolicyState


class VaryingModel(Regression):
    """When centred, features count from the first row learned from, and a column's penalty is
    λ·(range/4)², raised whenever that has grown e-fold. So no column's units or zero matter.
    """

    zero: Floats
    lowest: Floats  # Of each column less `zero`, over the rows learned from and 0.
    highest: Floats
    penalties: Floats
    first_residual: float  # What each arm's first reward added to `residual`.
    row_means: Matrix  # With offsets: the mean of the rows each arm was rewarded with, less `zero`.

    def __init__(self, arms: int, dim: int, ridge: float, centred: bool, offsets: bool) -> None:
        super().__init__(dim + centred, ridge, centred, offsets)
        self.zero, self.lowest, self.highest, self.penalties = np.zeros((4, dim))
        self.row_means = np.zeros((arms * offsets, dim))
        if not centred:
            self.diagonal[:] = self.penalties[:] = ridge

    @inline_kernel
    def first(self) -> int:
        """Where the features' coefficients start."""
        return len(self.diagonal) - len(self.zero)

    @kernel
    def follow(self, policy: PolicyState, arm: int) -> None:
        """Hear that a reward of this arm has been absorbed."""

    @kernel
    def contrast(self, row: Floats, arm: int, count: int) -> None:
        """Put the row in `observation`, less what an offset with `count` rewards accounts for."""
        share, slopes = self.offset_variance(count), self.observation[self.first() :]
        self.observation[0] = self.ridge * share if self.offsets else 1.0
        for j in range(len(row)):
            slopes[j] = row[j] - self.zero[j]
        if arm < len(self.row_means):  # In two steps, so that a repeated row loses no digits.
            means = self.row_means[arm]
            for j in range(len(row)):
                slopes[j] = (slopes[j] - means[j]) + self.ridge * share * means[j]

    @kernel
    def _penalise(self, column: int) -> None:
        penalty = self.ridge * ((self.highest[column] - self.lowest[column]) / 4) ** 2
        if penalty > math.e * self.penalties[column]:
            for i in range(len(self.observation)):
                self.observation[i] = i == column + 1
            self.include(penalty - self.penalties[column])
            self.penalties[column] = penalty

    @kernel
    def absorb(self, policy: PolicyState, arm: int, reward: float) -> None:
        row, before = policy.row, policy.counts[arm] - 1
        if self.centred and policy.received == 1:
            set_scaled(self.zero, 1.0, row)
        for j in range(len(row)):
            value = row[j] - self.zero[j]
            if not self.lowest[j] <= value <= self.highest[j]:
                self.lowest[j] = min(self.lowest[j], value)
                self.highest[j] = max(self.highest[j], value)
                if self.centred:
                    self._penalise(j)
        base, share = self.base(policy.origin), self.offset_variance(before)
        self.contrast(row, arm, before)
        earlier = policy.sums[arm] - reward + before * base
        self.observation[len(self.diagonal)] = base + reward - earlier * share
        residual = self.residual
        self.include(1 / (1 + share))
        if before == 0:
            self.first_residual += self.residual - residual
        if arm < len(self.row_means):
            for j in range(len(row)):
                gap = row[j] - self.zero[j] - self.row_means[arm, j]
                self.row_means[arm, j] += gap / (before + 1)
        self.follow(policy, arm)

    @inline_kernel
    def between_arms(self, policy: PolicyState) -> float:
        return self.first_residual

    @kernel
    def offer_unknown(self, policy: PolicyState, leaders: Leaders) -> bool:
        """Those are the arms with a new value in a column that has had only one so far."""
        found, flags = False, leaders.scores
        for j in range(len(self.zero)):
            if self.penalties[j] == 0:
                for arm in range(len(flags)):
                    if (policy.context[arm, j] - self.zero[j]) ** 2 > 0 and policy.enabled[arm]:
                        if not found:
                            flags.fill(-np.inf)
                        flags[arm], found = 0.0, True
        if found:
            leaders.offer_all(policy)
        return found

    @inline_kernel
    def offset(self, policy: PolicyState, arm: int, coefficients: Floats) -> float:
        """The arm's best offset, given the coefficients."""
        if arm >= len(self.row_means):
            return 0.0
        first, count = self.first(), policy.counts[arm]
        level = self.base(policy.origin) - (coefficients[0] if first else 0.0)
        explained = dot(self.row_means[arm], coefficients[first:])
        return (policy.sums[arm] + count * (level - explained)) / (count + self.ridge)

    @kernel
    def offset_reach(self, changes: Floats) -> float:
        """The most that changes of this size in the coefficients can move any arm's offset."""
        first = self.first()
        reach = abs(changes[0]) if first else 0.0
        for j in range(len(self.zero)):
            reach += abs(changes[first + j]) * max(self.highest[j], -self.lowest[j])
        return reach * self.offsets

    @kernel
    def fit_context(self, policy: PolicyState, out: Floats) -> float:
        """Each arm's xᵀθ for this round's features is `out` plus the result."""
        slopes = self.coefficients[self.first() :]
        multiply(policy.context, slopes, out)
        return (self.coefficients[0] if self.first() else 0.0) - dot(self.zero, slopes)

    @kernel
    def predict(self, policy: PolicyState, out: Floats) -> None:
        shift = self.fit_context(policy, out)
        for arm in range(len(out)):
            out[arm] += shift + self.offset(policy, arm, self.coefficients)
