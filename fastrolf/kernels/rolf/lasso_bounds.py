"""How far the solution of Eq. 8 can move before a coefficient changes sign."""

from typing import Any

import numpy as np

from fastrolf.kernels.algebra.vectors import add_scaled, distance, dot, set_scaled
from fastrolf.kernels.glue.compiler import inline_kernel, kernel, scan_kernel
from fastrolf.kernels.glue.fields import Floats, Matrix
from fastrolf.kernels.glue.intrinsics import larger
from fastrolf.kernels.rolf.lasso import PIVOT, LassoSolver, coordinate, slack
from fastrolf.kernels.rolf.lasso_core import Point
from fastrolf.kernels.rolf.shortlist import LENGTH, SIGN, TOTAL, WEIGHT


@inline_kernel
def _closing(
    force: float, rate: float, sign: float, bound: float, growth: float, rounding: float
) -> tuple[float, float]:
    """The reciprocals of the longest steps back and forth that keep a coefficient on its piece."""
    side, facing = (1.0, 1.0) if sign == 0 else (sign, -1.0)
    near = facing * (side * rate - growth) / (larger(facing * (bound - side * force), 0) + rounding)
    far = (sign == 0) * (-rate - growth) / (larger(bound + force, 0) + rounding)
    return larger(-near, -far), larger(near, far)


class LassoState(LassoSolver):
    """RoLF-Lasso where λ₂ = λ₁/p, for then Eq. 11 returns the solution of Eq. 8 unchanged."""

    direction: Point
    anchor: Floats  # (β, α) at the last scan.
    stiffness: float  # How far α tends to drift for each unit that β does.

    def __init__(self, *solver: Any, roomy: bool = False) -> None:
        super().__init__(*solver, roomy=roomy)
        rank = len(self.pivots)
        self.direction, self.anchor, self.stiffness = Point(rank), np.zeros(2 * rank), 1.0

    @kernel
    def core_drift(self, reset: bool, other: float) -> float:
        """The larger of β's drift and α's, in β's units, plus any `other` drift."""
        rank, point = len(self.pivots), self.point
        beta, alpha = self.anchor[:rank], self.anchor[rank:]
        moved, pushed = distance(beta, point.primal), distance(alpha, point.dual)
        if not reset:
            return larger(moved, pushed / self.stiffness) + other
        if pushed > 0:
            ratio = pushed / larger(moved + other, pushed / (1 + self.received))
            self.stiffness = np.sqrt(self.stiffness * larger(ratio, 1e-3))
        set_scaled(beta, 1.0, point.primal[:rank])
        set_scaled(alpha, 1.0, point.dual[:rank])
        return 0.0

    @kernel
    def drift(self, reset: bool) -> float:
        return self.core_drift(reset, 0.0)

    @inline_kernel
    def exposure_given(self, facts: Matrix, slot: int, room: float) -> tuple[float, float]:
        """`exposure`, for an arm whose force can move by `room`. Pivots are always listed."""
        length, weight, sign = facts[LENGTH, slot], facts[WEIGHT, slot], facts[SIGN, slot]
        reach = length if sign == 0 else length * self.stiffness / weight
        return reach, 0.0 if sign == PIVOT else room / (length * (weight + self.stiffness))

    @inline_kernel
    def exposure(self, facts: Matrix, slot: int) -> tuple[float, float]:
        room = slack(self.forces[slot], facts[SIGN, slot], self.bound)
        return self.exposure_given(facts, slot, room)

    @scan_kernel
    def follow(self, pushed: int, push: float, growth: float) -> tuple[float, float, float]:
        """`respond`, as one slot's sum grows at the rate `push`, and the bound at `growth`.

        `direction` must hold what those add directly to g, h and the targets.
        """
        shortlist, direction, rank = self.shortlist, self.direction, len(self.pivots)
        if not self.core.solve(direction, 1e-11, 0.0, push + growth):
            return 0.0, np.inf, np.inf
        slopes, rates, forces, bound = self.slopes, self.rates, self.forces, self.bound
        facts, slots = shortlist.listed_facts, shortlist.length()
        shortlist.project_both(direction.primal, direction.dual, slopes, rates)
        rates[pushed] -= push
        down = up = 0.0
        for slot in range(slots):
            weight, sign = facts[WEIGHT, slot], facts[SIGN, slot]
            rates[slot] = rate = (sign != PIVOT) * (-weight * slopes[slot] - rates[slot])
            slopes[slot] += coordinate(rate, weight, sign, growth)[0]
        for slot in range(slots):
            sign = facts[SIGN, slot]
            rounding = np.inf if sign == PIVOT else 1e-12 * (bound + abs(facts[TOTAL, slot]))
            back, forth = _closing(forces[slot], rates[slot], sign, bound, growth, rounding)
            down, up = larger(down, back), larger(up, forth)
        for j in range(rank):
            slopes[shortlist.slot(self.pivots[j])] = direction.primal_ends[j]
            rate = direction.dual_ends[rank + j] + direction.primal_ends[rank + j]
            sign, rounding = self.theta_signs[j], np.inf if self.is_free(j) else 1e-12 * bound
            back, forth = _closing(forces[slots + j], rate, sign, bound, growth, rounding)
            down, up = larger(down, back), larger(up, forth)
        beta, alpha = direction.primal[:rank], direction.dual[:rank]
        return np.sqrt(larger(dot(beta, beta), dot(alpha, alpha) / self.stiffness**2)), down, up

    @kernel
    def respond(self, slot: int) -> tuple[float, float, float]:
        arm, facts, rank = self.shortlist.arm(slot), self.shortlist.facts, len(self.pivots)
        self.direction.clear()
        if facts[SIGN, arm] != PIVOT:
            w, z = coordinate(1.0, facts[WEIGHT, arm], facts[SIGN, arm], 0.0)
            add_scaled(self.direction.primal[rank:], w, self.shortlist.vectors[arm])
            add_scaled(self.direction.dual[rank:], z, self.shortlist.vectors[arm])
        elif self.place_of(arm) >= 0:
            self.direction.targets[self.place_of(arm)] = 1.0
        return self.follow(slot, 1.0, 0.0)
