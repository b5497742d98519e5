"""Ridge regression, one observation at a time, with an optional offset for each arm.

The Gram matrix V is kept in factors. An update costs O(d²) like a Sherman–Morrison step, but needs
no repair however long it runs or however the columns are scaled.

An arm's offset, with ridge penalty λ, is eliminated by a Schur complement: the arm acts as if it
began with λ observations of zero, and each new one enters as its difference from their mean.
"""

import math

import numpy as np

from fastrolf.kernels.algebra.factors import add_row, back_substitute
from fastrolf.kernels.algebra.vectors import combine
from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.fields import Floats, Matrix
from fastrolf.kernels.glue.state import State
from fastrolf.kernels.linear.ties import Leaders
from fastrolf.kernels.loop.rounds import PolicyState

BLOCK = 128


class Regression(State):
    """A coefficient that has had neither data nor a penalty is zero, and adds no variance."""

    centred: bool  # Coefficient 0 is an unpenalised intercept, and rewards count from the origin.
    ridge: float
    offsets: bool
    factor: Matrix  # R above its diagonal, and then a column for the rewards.
    lost: Matrix
    diagonal: Floats
    residual: float  # The least value of the objective.
    observation: Floats  # Features, then the reward: what `include` reads, and overwrites.
    coefficients: Floats
    column: Floats
    block: Matrix  # Up to `BLOCK` arms' features, one arm to a column, for `variances`.
    overlap: Floats

    def __init__(self, size: int, ridge: float, centred: bool, offsets: bool) -> None:
        self.ridge, self.centred, self.offsets = ridge, centred, offsets
        self.factor, self.lost = np.zeros((2, size, size + 1))
        self.observation = np.zeros(size + 1)
        self.diagonal, self.coefficients, self.column = np.zeros((3, size))
        self.block, self.overlap = np.zeros((size, BLOCK)), np.zeros(BLOCK)

    @kernel
    def absorb(self, policy: PolicyState, arm: int, reward: float) -> None:
        """Take one reward, which the ledger already includes."""
        raise NotImplementedError

    @kernel
    def prepare(self, policy: PolicyState) -> None:
        """Call before reading the model."""

    @kernel
    def between_arms(self, policy: PolicyState) -> float:
        """With offsets: the part of `residual` that came with finding them, one term an arm."""
        raise NotImplementedError

    @kernel
    def offer_unknown(self, policy: PolicyState, leaders: Leaders) -> bool:
        """Offer, as equals, any enabled arms whose variance is infinite. False if none is."""
        raise NotImplementedError

    @kernel
    def search(self, policy: PolicyState, scale: float, leaders: Leaders) -> None:
        """Offer the best enabled arms. `scale` weighs the uncertainty, as σ would."""
        raise NotImplementedError

    @kernel
    def predict(self, policy: PolicyState, out: Floats) -> None:
        """Each arm's mean under `coefficients`, on the scale of the rewards regressed on."""
        raise NotImplementedError

    def estimates(self, policy: PolicyState) -> Floats:
        """Each arm's estimated mean reward."""
        means = np.zeros(len(policy.counts))
        self.prepare(policy)
        self.solve(policy.rng, 0.0)
        self.predict(policy, means)
        return means + policy.origin * self.centred

    @inline_kernel
    def offset_variance(self, count: int) -> float:
        """1/(n + λ): the weight of each of an arm's n observations in its offset."""
        return 1.0 / (count + self.ridge) if self.offsets else 0.0

    @inline_kernel
    def base(self, origin: float) -> float:
        """What to add to a reward that counts from `origin`, to get the one regressed on."""
        return 0.0 if self.centred else origin

    @kernel
    def include(self, weight: float) -> None:
        """Add weight·(y − xᵀθ)² to the objective, for the x and y in `observation`."""
        weight = add_row(self.factor, self.lost, self.diagonal, self.observation, weight)
        self.residual += weight * self.observation[len(self.diagonal)] ** 2

    @inline_kernel
    def _inverse(self, i: int) -> float:
        return 1.0 / self.diagonal[i] if self.diagonal[i] > 0 else 0.0

    @kernel
    def solve(self, rng: np.random.Generator, scale: float) -> None:
        """Set `coefficients` to the estimate, plus a draw from N(0, scale²·V⁻¹) if asked."""
        size = len(self.diagonal)
        for i in range(size):
            self.coefficients[i] = self.factor[i, size]
            if scale > 0:
                self.coefficients[i] += scale * math.sqrt(self._inverse(i)) * rng.standard_normal()
        back_substitute(self.factor, self.coefficients)

    @kernel
    def variances(self, out: Floats) -> None:
        """xᵀ·V⁻¹·x for the first len(out) columns x of `block`, which it overwrites."""
        overlap = self.overlap[: len(out)]
        for j in range(len(out)):
            out[j] = 0.0
        for i in range(len(self.diagonal)):
            for k in range(i):
                self.column[k] = self.factor[k, i]
            combine(self.column, self.block[:i], overlap)
            row, inverse = self.block[i], self._inverse(i)
            for j in range(len(out)):
                row[j] -= overlap[j]
                out[j] += row[j] * inverse * row[j]
