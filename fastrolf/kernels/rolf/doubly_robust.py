"""Eqs. 10 and 11: the doubly robust Lasso estimator, for any pair of penalties.

W is orthogonal, so Eq. 11 has a closed form in the solution w of Eq. 8 and its dual variables z:

    ŵ = soft(w + z/(pM), λ₂/(2M)).

The change e = ŵ − w is −τ·sign(w), with τ = (λ₂ − λ₁/p)/(2M), except on a narrow ramp beside
the edge of each piece. Arms on or near a ramp are kept on the shortlist.
"""

import math
from typing import Any

import numpy as np

from fastrolf.kernels.algebra.vectors import add_scaled, combine, distance, dot, set_scaled
from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.fields import Arms, Floats, Matrix
from fastrolf.kernels.glue.intrinsics import larger
from fastrolf.kernels.rolf.coupling import confidence
from fastrolf.kernels.rolf.lasso import PIVOT, coordinate, slack
from fastrolf.kernels.rolf.lasso_bounds import LassoState
from fastrolf.kernels.rolf.lasso_core import Point
from fastrolf.kernels.rolf.shortlist import LENGTH, SIGN, WEIGHT

_BOUND_DRIFT = 0.05  # The share by which the paper's λ₁ may grow between scans.


@kernel
def paper_penalties(
    arms: int, t: float, p: float, delta: float, sigma: float
) -> tuple[float, float]:
    """λ₁ of Eq. 8, and λ₂ of Eq. 11 with σ once, as its proof has it."""
    root = sigma * math.sqrt(2 * t * confidence(arms, t, delta))
    return 2 * root / math.sqrt(p), 10 * root / p


class DoublyRobustState(LassoState):
    """RoLF-Lasso with constant penalties, or the paper's if `sigma` is positive."""

    sigma: float
    second_penalty: float  # λ₂.
    nonzero: int  # Arms whose coefficient is.
    sign_sum: Floats  # Σ q_a·sign(w_a) = ∂h/∂bound.
    light_sum: Floats  # Σ q_a·sign(w_a)/n_a = −∂g/∂bound.
    change: Floats  # (β, g) of the change e,
    change_ends: Floats  # and the frame times that.
    imputed: Floats  # By slot: the estimate of Eq. 8.
    anchor_change: Floats
    anchor_tau: float
    anchor_bound: float
    longest: float  # Of the arms' rows.

    def __init__(
        self,
        vectors: Matrix,
        pivots: Arms,
        reflector: tuple[Matrix, Matrix],
        penalties: tuple[float, float],
        sigma: float,
        *rest: Any,
    ) -> None:
        super().__init__(vectors, pivots, reflector, penalties[0], *rest, roomy=True)
        self.second_penalty, self.sigma, self.imputed = penalties[1], sigma, np.zeros(len(vectors))
        self.sign_sum, self.light_sum, self.anchor_change = np.zeros((3, len(pivots)))
        self.change, self.change_ends = np.zeros((2, 2 * len(pivots)))
        self.longest = max(float(self.shortlist.facts[LENGTH].max()), len(vectors) ** -0.5)

    @inline_kernel
    def _rewards(self) -> float:
        return larger(self.received, 1)

    @inline_kernel
    def _tau(self) -> float:
        return (self.second_penalty / 2 - self.bound / self.p) / self._rewards()

    @inline_kernel
    def _change(self, w: float, z: float) -> float:
        """Eq. 11: ŵ − w."""
        shifted = w + z / (self.p * self._rewards())
        size = larger(abs(shifted) - self.second_penalty / (2 * self._rewards()), 0)
        return math.copysign(size, shifted) - w

    @inline_kernel
    def _clearance(self, facts: Matrix, slot: int) -> float:
        """How far the arm's force is from its ramp."""
        sign, tau = facts[SIGN, slot], self._tau()
        ramp = -tau * self.p * self.received if sign == 0 else tau * facts[WEIGHT, slot]
        return slack(self.forces[slot], sign, self.bound) - larger(ramp, 0)

    @kernel
    def _grow(self, point: Point, growth: float) -> None:
        """Add what a larger bound does directly to g and h."""
        add_scaled(point.primal[len(self.pivots) :], -growth, self.light_sum)
        add_scaled(point.dual[len(self.pivots) :], growth, self.sign_sum)

    @kernel
    def prepare(self) -> None:
        if self.sigma > 0:
            self.penalty, self.second_penalty = paper_penalties(
                len(self.counts), self._rewards(), self.p, self.delta, self.sigma
            )
        self._grow(self.point, self.penalty / 2 - self.bound)
        self.set_bound(self.penalty / 2)
        self.anchored &= self.bound <= self.anchor_bound * (1 + _BOUND_DRIFT)

    @kernel
    def count_sign(self, arm: int, sign: float, weight: float, change: int) -> None:
        if sign != 0:
            self.nonzero += change
            add_scaled(self.sign_sum, change * sign, self.shortlist.vectors[arm])
            add_scaled(self.light_sum, change * sign / weight, self.shortlist.vectors[arm])

    @kernel
    def rebuild(self) -> None:
        self.nonzero = 0
        for j in range(len(self.pivots)):
            self.sign_sum[j] = self.light_sum[j] = 0.0
        self.restart()

    @kernel
    def solve(self) -> bool:
        if not self.impute():
            return False
        shortlist, point, rank, tau = self.shortlist, self.point, len(self.pivots), self._tau()
        facts, slots, values = shortlist.shown(), shortlist.length(), self.values
        change, ends, shared = self.change, self.change_ends, self.slopes
        set_scaled(self.imputed, 1.0, values[:slots])
        set_scaled(change[rank:], -tau, self.sign_sum)
        for slot in range(slots):
            sign = facts[SIGN, slot]
            if sign != PIVOT and self._clearance(facts, slot) < 0:
                w, z = coordinate(self.forces[slot], facts[WEIGHT, slot], sign, self.bound)
                extra = self._change(w, z) + tau * sign
                add_scaled(change[rank:], extra, shortlist.vectors[shortlist.arm(slot)])
                values[slot] += extra
        combine(change[rank:], self.core.frame[rank:], ends)
        for j in range(rank):
            own = self._change(point.primal_ends[rank + j], point.dual_ends[rank + j])
            change[j] = own * (not self.is_free(j)) - ends[rank + j]
        shortlist.project(change, shared)
        for slot in range(slots):
            values[slot] += shared[slot] - tau * facts[SIGN, slot] * (facts[SIGN, slot] != PIVOT)
        for i in range(rank):
            values[shortlist.slot(self.pivots[i])] += ends[i]
        return True

    @kernel
    def drift(self, reset: bool) -> float:
        own = (self.sigma == 0) * abs(self._tau() - self.anchor_tau) / self.longest
        drift = self.core_drift(reset, distance(self.anchor_change, self.change) + own)
        if reset:
            set_scaled(self.anchor_change, 1.0, self.change[: len(self.pivots)])
            self.anchor_tau, self.anchor_bound = self._tau(), self.bound
        return drift

    @inline_kernel
    def exposure(self, facts: Matrix, slot: int) -> tuple[float, float]:
        """The paper's growing λ₁ moves every nonzero coefficient, so those few are all listed."""
        room, zero = self._clearance(facts, slot), facts[SIGN, slot] == 0
        if self.sigma > 0:
            room = room - _BOUND_DRIFT * self.bound if zero else 0.0
        reach, leeway = self.exposure_given(facts, slot, room)
        return reach if zero else larger(reach, self.longest), leeway

    @kernel
    def _blur(self) -> float:
        """A bound on the speed of e along `direction`: no e_j outruns its w_j, or its z_j/(pM)."""
        rank, facts, ends = len(self.pivots), self.shortlist.listed_facts, self.direction
        damping, total = (self._tau() < 0) / (self.p * self._rewards()), 0.0
        for slot in range(self.shortlist.length()):
            share = damping if facts[SIGN, slot] == 0 else 1 / facts[WEIGHT, slot]
            total += (share * self.rates[slot]) ** 2
        for i in range(rank + self.is_free(0), 2 * rank):
            total += (abs(ends.primal_ends[i]) + abs(ends.dual_ends[i]) * damping) ** 2
        return math.sqrt(total)

    @kernel
    def hold_leader(self, best: int) -> None:
        """Rewards also move the penalties here. Each of the two effects gets half the room."""
        rank, rewards, moving = len(self.pivots), self._rewards(), self.sigma > 0
        # Rates per unit of relative growth in M, under which the paper's λ₁ grows by less than 2.
        growth = 2 * self.bound * moving
        self.direction.clear()
        self._grow(self.direction, growth)
        set_scaled(self.direction.targets[rank:], growth, self.theta_signs)
        speed, _, haste = self.follow(best, 0.0, growth)
        shrink = (2 * self.bound / self.p + self.second_penalty) / rewards
        changing = self.nonzero + dot(self.theta_signs, self.theta_signs)
        blur = self._blur() + shrink * math.sqrt(len(self.counts) if self._tau() < 0 else changing)
        speed += 2 * blur + (not moving) * shrink / self.longest
        haste = larger(haste, self.overtaking(best, speed, 2 * blur)[1])
        haste = larger(haste, growth / (self.anchor_bound * (1 + _BOUND_DRIFT) - self.bound))
        wait = 1 / larger(2 * haste, 2)
        if not wait * rewards >= 1:
            return
        lag = self.slopes[best] * wait

        speed, down, up = self.respond(best)
        blur = self._blur()
        lost_below, lost_above = self.overtaking(best, speed + 2 * blur, 2 * blur)
        down, up = 2 * larger(down, lost_below), 2 * larger(up, lost_above)
        self.hold_between(best, self.imputed[best], down, up)
        self.room = min(self.room, int(wait * rewards))
        self.low += larger(lag, 0)
        self.high -= larger(-lag, 0)
