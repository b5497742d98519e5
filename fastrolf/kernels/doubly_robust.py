"""Eqs. 10 and 11: the doubly robust Lasso estimator, for any pair of penalties.

W is orthogonal, so Eq. 11 has a closed form in the solution w of Eq. 8 and its dual variables z:

    ŵ = soft(w + z/(pM), λ₂/(2M)).

The change e = ŵ − w is −τ·sign(w), with τ = (λ₂ − λ₁/p)/(2M), except on a narrow ramp beside
the edge of each piece. Arms on or near a ramp are kept on the shortlist.
"""

import math
from typing import Any

import numpy as np

from fastrolf.kernels.compiler import inline_kernel, kernel
from fastrolf.kernels.coupling import confidence
from fastrolf.kernels.fields import Arms, Floats, Matrix
from fastrolf.kernels.lasso import LassoState, coordinate, slack
from fastrolf.kernels.vectors import add_scaled, distance, dot, set_scaled

_BOUND_DRIFT = 0.05  # The share by which the paper's λ₁ may grow between scans.


@kernel
def paper_penalties(arms: int, t: int, p: float, delta: float, sigma: float) -> tuple[float, float]:
    """λ₁ of Eq. 8, and λ₂ of Eq. 11 with σ once, as its proof has it."""
    root = sigma * math.sqrt(2 * t * confidence(arms, t, delta))
    return 2 * root / math.sqrt(p), 10 * root / p


class DoublyRobustState(LassoState):
    """RoLF-Lasso with constant penalties, or the paper's if `sigma` is positive."""

    sigma: float
    second_penalty: float  # λ₂.
    sign_sum: Floats  # Σ q_a·sign(w_a) = ∂h/∂bound.
    light_sum: Floats  # Σ q_a·sign(w_a)/n_a = −∂g/∂bound.
    change: Floats  # (β, g) of the change e.
    imputed: Floats  # By slot: the estimate of Eq. 8.
    anchor_change: Floats
    anchor_tau: float
    anchor_bound: float
    longest: float  # The largest of `lengths`.

    def __init__(
        self,
        vectors: Matrix,
        pivots: Arms,
        penalties: tuple[float, float],
        sigma: float,
        *rest: Any,
    ) -> None:
        super().__init__(vectors, pivots, penalties[0], *rest, roomy=True)
        self.second_penalty, self.sigma = penalties[1], sigma
        self.sign_sum, self.light_sum, self.anchor_change = np.zeros((3, len(pivots)))
        self.change, self.imputed = np.zeros(2 * len(pivots)), np.zeros(len(vectors))
        self.longest = float(self.lengths.max())

    @inline_kernel
    def _tau(self) -> float:
        return (self.second_penalty / 2 - self.bound / self.p) / max(self.received, 1)

    @inline_kernel
    def _change(self, w: float, z: float) -> float:
        """Eq. 11: ŵ − w."""
        rewards = max(self.received, 1)
        shifted = w + z / (self.p * rewards)
        return np.sign(shifted) * max(abs(shifted) - self.second_penalty / (2 * rewards), 0.0) - w

    @kernel
    def prepare(self) -> None:
        if self.sigma > 0:
            self.penalty, self.second_penalty = paper_penalties(
                len(self.counts), max(self.received, 1), self.p, self.delta, self.sigma
            )
        rank, growth = len(self.pivots), self.penalty / 2 - self.bound
        add_scaled(self.point.primal[rank:], -growth, self.light_sum)
        add_scaled(self.point.dual[rank:], growth, self.sign_sum)
        self.set_bound(self.penalty / 2)
        self.anchored &= self.bound <= self.anchor_bound * (1 + _BOUND_DRIFT)

    @kernel
    def count_sign(self, arm: int, sign: float, weight: float) -> None:
        if sign != 0:
            add_scaled(self.sign_sum, sign, self.shortlist.vectors[arm])
            add_scaled(self.light_sum, sign / weight, self.shortlist.vectors[arm])

    @kernel
    def rebuild(self) -> None:
        for j in range(len(self.pivots)):
            self.sign_sum[j] = self.light_sum[j] = 0.0
        self.restart()

    @kernel
    def solve(self) -> bool:
        if not self.impute():
            return False
        rank, shown, tau, frame = (
            len(self.pivots),
            self.shortlist.shown(),
            self._tau(),
            self.core.frame,
        )
        change, values, shared = self.change, self.values, self.slopes
        set_scaled(change[rank:], -tau, self.sign_sum)
        for slot in range(len(shown)):
            arm = shown[slot]
            self.imputed[slot] = values[slot]
            if self.places[arm] < 0:
                sign = self.signs[arm]
                w, z = coordinate(self.forces[slot], self.weights[arm], sign, self.bound)
                own = self._change(w, z)
                values[slot] += own
                if self._clearance(slot, arm) < 0:
                    add_scaled(change[rank:], own + tau * sign, self.shortlist.vectors[arm])
        for j in range(rank):
            own = self._change(self.point.primal_ends[rank + j], self.point.dual_ends[rank + j])
            change[j] = own * (not self.is_free(j)) - dot(frame[rank + j, rank:], change[rank:])
        self.shortlist.project(change, shared)
        for slot in range(len(shown)):
            place = self.places[shown[slot]]
            values[slot] += dot(frame[place], change) if 0 <= place < rank else shared[slot]
        return True

    @inline_kernel
    def _clearance(self, slot: int, arm: int) -> float:
        """How far the arm's force is from its ramp."""
        sign, tau = self.signs[arm], self._tau()
        ramp = (
            self.p * self.received * max(-tau, 0) if sign == 0 else self.weights[arm] * max(tau, 0)
        )
        return slack(self.forces[slot], sign, self.bound) - ramp

    @kernel
    def drift(self, reset: bool) -> float:
        if reset:
            set_scaled(self.anchor_change, 1.0, self.change[: len(self.pivots)])
            self.anchor_tau, self.anchor_bound = self._tau(), self.bound
        own = abs(self._tau() - self.anchor_tau) + (self.bound - self.anchor_bound) / self._mass()
        return (
            self.core_drift(reset) + distance(self.anchor_change, self.change) + own / self._unit()
        )

    @inline_kernel
    def _unit(self) -> float:
        """What turns a change in every arm's estimate into a drift."""
        return max(self.longest, 1 / len(self.counts))

    @inline_kernel
    def _mass(self) -> float:
        """The same, with `_unit`, for a change in the bound."""
        return self.bound / self.magnitude()

    @inline_kernel
    def exposure(self, slot: int, arm: int) -> tuple[float, float]:
        moving = self.sigma > 0
        room = self._clearance(slot, arm) - moving * _BOUND_DRIFT * self.bound
        reach, leeway = self.exposure_given(arm, room)
        if self.signs[arm] != 0:
            reach = max(reach, self._unit() * max(1.0, moving * self._mass() / self.weights[arm]))
        return max(reach, self.lengths[arm]), leeway

    @kernel
    def _blur(self) -> float:
        """A bound on ‖e‖'s rate of change along `direction`: no e_j outruns its w_j or z_j/(pM)."""
        rank, shown, total = len(self.pivots), self.shortlist.shown(), 0.0
        damping = 1 / (self.p * max(self.received, 1))
        for slot in range(len(shown)):
            arm = shown[slot]
            if self.places[arm] < 0:
                share = damping if self.signs[arm] == 0 else 1 / self.weights[arm]
                total += (share * self.pulls[slot]) ** 2
        for i in range(rank, 2 * rank):
            total += (
                abs(self.direction.primal_ends[i]) + abs(self.direction.dual_ends[i]) * damping
            ) ** 2
        return math.sqrt(total)

    @kernel
    def hold_leader(self, best: int) -> None:
        """As the base class, but rewards also move the penalties. Each effect gets half the room."""
        rank, direction, rewards = len(self.pivots), self.direction, max(self.received, 1)
        # Rates per unit of relative growth in M, under which the paper's λ₁ grows by less than 2.
        growth = 2 * self.bound * (self.sigma > 0)
        direction.clear()
        add_scaled(direction.primal[rank:], -growth, self.light_sum)
        add_scaled(direction.dual[rank:], growth, self.sign_sum)
        set_scaled(direction.targets[rank:], growth, self.theta_signs)
        speed, _, haste = self.follow(best, 0.0, growth)
        shrink = (2 * self.bound / self.p + self.second_penalty) / rewards
        blur = self._blur() + shrink * math.sqrt(len(self.counts))
        speed += 2 * blur + (shrink + growth / self._mass()) / self._unit()
        haste = max(haste, self.overtaking(best, speed, 2 * blur)[1])
        haste = max(haste, growth / (self.anchor_bound * (1 + _BOUND_DRIFT) - self.bound), 1.0)
        if 2 * haste > rewards:
            return
        wait = 1 / (2 * haste)
        lag = self.slopes[best] * wait

        speed, down, up = self.respond(best)
        blur = self._blur()
        lost_below, lost_above = self.overtaking(best, speed + 2 * blur, 2 * blur)
        down, up = 2 * max(down, lost_below), 2 * max(up, lost_above)
        self.hold_between(best, self.imputed[best], down, up)
        self.room = min(self.room, int(wait * rewards))
        self.low += max(lag, 0.0)
        self.high += min(lag, 0.0)
