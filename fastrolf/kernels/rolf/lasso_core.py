"""The 2r linear equations that tie the arms of Eq. 8 together, while no coefficient changes sign.

The augmented features span W = [Q, B] (see `basis.reflector`). For any coefficients w, with
θ = w[:r], g = Σ q_a·w_a over the arms that aren't pivots, and β = θ − Cg:

    (Ww)_a = q_aᵀβ + w_a   for those arms,   and   (Ww at the pivots, θ) = frame @ (β, g).

The same holds for the dual variables z, with α and h in place of β and g. Given (β, α), each
other arm's w_a and z_a follow from its own data, so g and h are linear in (β, α). What is left
is one equation for each pivot and each θ_j.
"""

import numpy as np

from fastrolf.kernels.algebra.inverse import Inverse
from fastrolf.kernels.algebra.vectors import (
    add_outer,
    add_scaled,
    combine,
    combine_both,
    dot,
    multiply,
)
from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.glue.fields import Floats, Matrix
from fastrolf.kernels.glue.state import State

_NEGLIGIBLE = 1e-11


class Point(State):
    """A solution of the equations, or the rate at which one changes."""

    primal: Floats  # (β, g)
    dual: Floats  # (α, h)
    primal_ends: Floats  # (the pivots' estimates, θ)
    dual_ends: Floats  # (the pivots' S − nm, θ's dual variables)
    targets: Floats  # The equations' right-hand sides.

    def __init__(self, rank: int) -> None:
        self.primal, self.dual, self.primal_ends, self.dual_ends, self.targets = np.zeros(
            (5, 2 * rank)
        )

    @kernel
    def clear(self) -> None:
        """Set it to zero."""
        for i in range(len(self.targets)):
            self.primal[i] = self.dual[i] = self.targets[i] = 0.0


class LassoCore(State):
    """Equation i is  on_primal[i]·primal_ends[i] + on_dual[i]·dual_ends[i] = targets[i]."""

    frame: Matrix  # Transposed.
    on_primal: Floats
    on_dual: Floats
    primal_rates: Matrix  # ∂g/∂(β, α): two weighted Gram matrices of the arms with w ≠ 0.
    dual_rates: Matrix  # ∂h/∂(β, α): the same for those with w = 0.
    inverse: Inverse  # Of the equations' Jacobian in (β, α).
    work: Matrix
    residual: Floats
    column: Floats
    row: Floats
    spare: Floats

    def __init__(self, pivot_rows: Matrix, turn: Matrix, mixing: Matrix) -> None:
        """`turn` and `mixing` are the reflector's O and C."""
        rank = len(mixing)
        self.frame, self.work = np.zeros((2, 2 * rank, 2 * rank))
        frame = self.frame.T
        frame[:rank, :rank], frame[:rank, rank:] = pivot_rows, -turn @ mixing
        frame[rank:, :rank], frame[rank:, rank:] = np.eye(rank), mixing
        self.on_primal, self.on_dual, self.residual = np.zeros((3, 2 * rank))
        self.column, self.row, self.spare = np.zeros((3, 2 * rank))
        self.primal_rates, self.dual_rates = np.zeros((2, rank, 2 * rank))
        self.inverse = Inverse(2 * rank)

    @kernel
    def clear(self) -> None:
        """Forget every arm."""
        self.inverse.valid = False
        for i in range(len(self.primal_rates)):
            for j in range(len(self.row)):
                self.primal_rates[i, j] = self.dual_rates[i, j] = 0.0

    @kernel
    def bend(self, features: Floats, w: float, z: float, on_beta: float, on_alpha: float) -> None:
        """One arm's (w_a, z_a) gain (w, z) times on_beta·q_aᵀβ + on_alpha·q_aᵀα."""
        rank, row, column = len(features), self.row, self.column
        for i in range(rank):
            row[i], row[rank + i] = on_beta * features[i], on_alpha * features[i]
        if w != 0:
            add_outer(self.primal_rates, w, features, row)
        if z != 0:
            add_outer(self.dual_rates, z, features, row)
        # More rewards on a much played arm barely move the Jacobian, and `solve` corrects for it.
        if self.inverse.valid and (z != 0 or abs(w) * dot(row, row) > _NEGLIGIBLE):
            combine(features, self.frame[rank:], column)
            for i in range(2 * rank):
                column[i] *= w * self.on_primal[i] + z * self.on_dual[i]
            self.inverse.update(1.0, column, row)

    @kernel
    def _gradient(self, i: int, on_primal: float, on_dual: float, out: Floats) -> None:
        rank = len(self.primal_rates)
        for j in range(rank):
            out[j], out[rank + j] = on_primal * self.frame[j, i], on_dual * self.frame[j, i]
            self.column[j] = self.frame[rank + j, i]
        for side in range(2):
            weight = on_dual if side else on_primal
            if weight != 0:
                combine(self.column, self.dual_rates if side else self.primal_rates, self.spare)
                add_scaled(out, weight, self.spare)

    @kernel
    def rewrite(self, i: int, on_primal: float, on_dual: float) -> None:
        """Change the left-hand side of one equation."""
        if self.inverse.valid:
            self._gradient(i, on_primal - self.on_primal[i], on_dual - self.on_dual[i], self.row)
            for j in range(len(self.column)):
                self.column[j] = i == j
            self.inverse.update(1.0, self.column, self.row)
        self.on_primal[i], self.on_dual[i] = on_primal, on_dual

    @kernel
    def solve(self, point: Point, precision: float, primal_unit: float, dual_unit: float) -> bool:
        """Move `point` onto the equations, to a checked residual. The units set what is small."""
        rank, residual, step = len(self.primal_rates), self.residual, self.row
        for attempt in range(12):
            combine_both(point.primal, point.dual, self.frame, point.primal_ends, point.dual_ends)
            primal_error = precision * (primal_unit + np.sqrt(dot(point.primal, point.primal)))
            dual_error = precision * (dual_unit + np.sqrt(dot(point.dual, point.dual)))
            solved = attempt > 0
            for i in range(2 * rank):
                a, b = self.on_primal[i], self.on_dual[i]
                residual[i] = point.targets[i] - a * point.primal_ends[i] - b * point.dual_ends[i]
                solved &= abs(residual[i]) <= a * primal_error + b * dual_error
            if solved:
                return True
            precision *= 3
            if not self.inverse.valid or attempt == 3:
                for i in range(2 * rank):
                    self._gradient(i, self.on_primal[i], self.on_dual[i], self.work[i])
                self.inverse.invert(self.work)
            multiply(self.inverse.matrix, residual, step)
            multiply(self.primal_rates, step, self.spare[:rank])
            multiply(self.dual_rates, step, self.spare[rank:])
            for i in range(rank):
                point.primal[i] += step[i]
                point.dual[i] += step[rank + i]
                point.primal[rank + i] += self.spare[i]
                point.dual[rank + i] += self.spare[rank + i]
        return False
