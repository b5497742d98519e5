"""Eqs. 14 and 15: the ridge estimator on the augmented features.

The doubly robust estimator (Eq. 14) equals its own imputation estimator (Eq. 15). With the thin
SVD X = UΣVᵀ, that gives arm a the estimate (S_a + p·u_aᵀφ)/(n_a + p), where the core φ solves

    (diag(1/(Σ² − 1)) + Σ_a u_a·u_aᵀ·n_a/(n_a + p)) φ = Σ_a u_a·S_a/(n_a + p).
"""

from typing import Any

import numpy as np

from fastrolf.kernels.algebra.inverse import Inverse
from fastrolf.kernels.algebra.vectors import (
    add_outer,
    add_scaled,
    distance,
    dot,
    multiply,
    set_scaled,
)
from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.fields import Floats, Matrix
from fastrolf.kernels.rolf.lazy import LazyState
from fastrolf.kernels.rolf.shortlist import LENGTH, TOTAL, WEIGHT


class RidgeState(LazyState):
    """The system above, kept current by rank-one updates."""

    prior: Floats
    gram: Matrix
    target: Floats
    inverse: Inverse
    work: Matrix
    core: Floats
    anchor: Floats
    residual: Floats
    step: Floats

    def __init__(
        self,
        vectors: Matrix,
        scales: Floats,
        rng: np.random.Generator,
        centred: bool,
        *coupling: Any,
    ) -> None:
        super().__init__(vectors, rng, centred, False, *coupling)
        rank, excess = len(scales), scales**2 - 1
        self.prior = 1 / np.where(excess == 0, 1e-30, excess)
        if centred:
            self.prior[0] = 1e-30  # The intercept is free, and 0 until the first reward.
        self.gram, self.work = np.zeros((2, rank, rank))
        self.target, self.core, self.anchor, self.residual, self.step = np.zeros((5, rank))
        self.inverse = Inverse(rank)

    @kernel
    def prepare(self) -> None:
        # Starting afresh now and then keeps rounding from building up, however long the run.
        self.built &= self.age < 4096 + len(self.counts)
        self.inverse.valid &= self.backlog <= len(self.core)

    @kernel
    def _shift(self, arm: int, share: float, pull: float) -> None:
        row = self.shortlist.vectors[arm]
        add_outer(self.gram, share, row, row)
        add_scaled(self.target, pull, row)
        self.inverse.update(share, row, row)

    @kernel
    def rebuild(self) -> None:
        self.inverse.valid, self.age = False, 0
        for i in range(len(self.core)):
            self.target[i] = self.core[i] = 0.0
            for j in range(len(self.core)):
                self.gram[i, j] = self.prior[i] * (i == j)
        for arm in range(len(self.counts)):
            weight, total = self.shortlist.facts[WEIGHT, arm], self.shortlist.facts[TOTAL, arm]
            if weight > 0:
                self._shift(arm, weight / (weight + self.p), total / (weight + self.p))

    @kernel
    def absorb(self, arm: int, weight: float, total: float) -> None:
        facts = self.shortlist.facts
        before, after = facts[WEIGHT, arm] + self.p, weight + self.p
        share = self.p * (after - before) / (after * before)
        self._shift(arm, share, total / after - facts[TOTAL, arm] / before)

    @kernel
    def _correct(self) -> bool:
        """Refine the core against the Gram matrix until a step no longer matters."""
        for attempt in range(12):
            if not self.inverse.valid or attempt == 3:
                set_scaled(self.work.ravel(), 1.0, self.gram.ravel())
                self.inverse.invert(self.work)
            multiply(self.gram, self.core, self.residual)
            add_scaled(self.residual, -1.0, self.target)
            multiply(self.inverse.matrix, self.residual, self.step)
            add_scaled(self.core, -1.0, self.step)
            precision = 1e-18 * 10.0**attempt
            if dot(self.step, self.step) <= precision * (
                dot(self.core, self.core) + self.scale() ** 2
            ):
                return True
        return False

    @kernel
    def _evaluate(self, core: Floats, own: float, out: Floats) -> None:
        facts, p = self.shortlist.shown(), self.p
        self.shortlist.project(core, out)
        for slot in range(self.shortlist.length()):
            out[slot] = (own * facts[TOTAL, slot] + p * out[slot]) / (facts[WEIGHT, slot] + p)

    @kernel
    def solve(self) -> bool:
        solved = self._correct()
        self._evaluate(self.core, 1.0, self.values)
        return solved

    @kernel
    def drift(self, reset: bool) -> float:
        if reset:
            set_scaled(self.anchor, 1.0, self.core)
        return distance(self.anchor, self.core)

    @inline_kernel
    def exposure(self, facts: Matrix, slot: int) -> tuple[float, float]:
        return facts[LENGTH, slot] * self.p / (facts[WEIGHT, slot] + self.p), np.inf

    @kernel
    def respond(self, slot: int) -> tuple[float, float, float]:
        arm = self.shortlist.members[slot]
        share = 1 / (self.shortlist.facts[WEIGHT, arm] + self.p)
        set_scaled(self.residual, share, self.shortlist.vectors[arm])
        multiply(self.inverse.matrix, self.residual, self.step)
        self._evaluate(self.step, 0.0, self.slopes)
        self.slopes[slot] += share
        return np.sqrt(dot(self.step, self.step)), 0.0, 0.0
