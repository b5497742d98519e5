"""Line 8 of Algorithm 1 without visiting every arm: the greedy choice, and how long it stands.

Under both estimators an arm's estimate depends only on its own count and sum and on a small
*core* that all arms share, which is (piecewise) linear in the data. So:

1. A scan of all arms shortlists those that could lead, or change the core's linear piece, before
   the core has drifted a certain `radius`. One bound covers all the others.
2. New rewards update the core in O(r²), and only the shortlist is evaluated again.
3. More rewards on the leader move the core along one line. The stretch of that line on which it
   still leads becomes a streak.

docs/method.md has the derivation.
"""

from typing import Any

import numpy as np

from fastrolf.kernels.compiler import inline_kernel, kernel
from fastrolf.kernels.coupling import CoupledState
from fastrolf.kernels.errors import ConvergenceError
from fastrolf.kernels.fields import Arms, Floats, Matrix, Size
from fastrolf.kernels.shortlist import Shortlist

# Both are shares of the rewards' standard deviation when it was last measured. Until the next
# measurement that can fall by at most √2, so the tolerance stays under 0.6% of its true value.
TOLERANCE = 0.004
_JITTER = 1e-6

_FAR = 1e120  # Stands for "no limit" where it will be multiplied.


class LazyState(CoupledState):
    """A subclass supplies the estimator: `rebuild`, `absorb`, `solve`, and three bounds."""

    carried = (*CoupledState.carried, "measured", "due")

    centred: bool  # The estimator is indifferent to the rewards' zero, and works from `origin`.
    measured: float  # The rewards' standard deviation, measured whenever their number doubles.
    due: int

    built: bool
    weights: Floats  # The counts and sums that the core has absorbed.
    totals: Floats
    pending: Arms  # Arms with rewards that it has not.
    backlog: Size
    age: int  # Absorptions since the core was last checked against all arms.

    shortlist: Shortlist
    lengths: Floats  # Of each arm's row: the square root of its leverage.
    priority: Floats  # Breaks ties.
    values: Floats  # By slot: the estimate,
    scores: Floats  # the same with ties broken, or −∞ for an arm that is off,
    slopes: Floats  # and its rate of change along the line that `respond` last took.

    anchored: bool
    founders: Size  # Slots that the last scan filled.
    radius: float
    ceiling: float  # No unlisted arm's score exceeds ceiling + climb·drift.
    climb: float

    def __init__(
        self, vectors: Matrix, rng: np.random.Generator, centred: bool, roomy: bool, *coupling: Any
    ) -> None:
        arms = len(vectors)
        super().__init__(arms, rng, *coupling)
        self.centred, self.due, self.shortlist = centred, 1, Shortlist(vectors, roomy)
        self.weights, self.totals, self.values, self.scores, self.slopes = np.zeros((5, arms))
        self.pending = np.zeros((arms + 1) // 2, np.int64)
        self.lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        self.priority = rng.random(arms)

    @kernel
    def prepare(self) -> None:
        """Bring whatever depends on the number of rewards up to date. It may clear the flags."""

    @kernel
    def rebuild(self) -> None:
        """Build the core from `weights` and `totals`."""

    @kernel
    def absorb(self, arm: int, weight: float, total: float) -> None:
        """Change one arm's count and sum in the core. Its old ones are still in the arrays."""

    @kernel
    def solve(self) -> bool:
        """Fill `values` for the view, supposing no other arm changes piece. False on failure."""
        return False

    @kernel
    def drift(self, reset: bool) -> float:
        """How far the core is from where it was last reset."""
        return 0.0

    @kernel
    def exposure(self, slot: int, arm: int) -> tuple[float, float]:
        """(The most that the estimate moves per unit of drift, the drift that keeps its piece.)"""
        return 0.0, 0.0

    @kernel
    def respond(self, slot: int) -> tuple[float, float, float]:
        """Fill `slopes` for an increase δ in one arm's sum.

        Returns the drift per unit of δ, and the reciprocals of the largest fall and the largest
        rise in δ that keep every listed arm on its piece.
        """
        return 0.0, 0.0, 0.0

    @inline_kernel
    def scale(self) -> float:
        """`measured`, or something negligible while all rewards are equal."""
        return max(self.measured, 1e-100 + 1e-12 * abs(self.offset()))

    @inline_kernel
    def offset(self) -> float:
        """What the estimator adds to the ledger's rewards."""
        return 0.0 if self.centred else self.origin

    @kernel
    def learn(self, arm: int, count: int, total: float) -> None:
        if self.built and int(self.weights[arm]) == self.counts[arm] - count:
            self.built = self.backlog < len(self.pending)
            if self.built:
                self.pending[self.backlog] = arm
                self.backlog += 1
        if self.received >= self.due or (self.measured == 0 and self.grand_scatter > 0):
            self.measured, self.anchored = self.spread(), False
            self.due = max(self.due, 1)
            while self.due <= self.received:
                self.due *= 2

    @kernel
    def catch_up(self) -> None:
        """Absorb what the ledger has gained, and solve: on the shortlist if that still stands."""
        shortlist, offset = self.shortlist, self.offset()
        self.prepare()
        self.age += self.backlog
        listed = self.anchored and self.built and not self.stale
        for arm in self.pending[: self.backlog if self.built else 0]:
            count = self.counts[arm]
            self.absorb(arm, count, self.sums[arm] + count * offset)
            self.weights[arm], self.totals[arm] = count, self.sums[arm] + count * offset
            listed = listed and shortlist.add(arm)
        self.backlog, self.stale = 0, False
        shortlist.whole = not listed or self.age > 4096 + len(self.counts)
        for _ in range(3):
            if not self.built:
                for arm in range(len(self.counts)):
                    self.weights[arm] = self.counts[arm]
                    self.totals[arm] = self.sums[arm] + self.counts[arm] * offset
                self.rebuild()
                self.built = True
            if self.solve() and (shortlist.whole or self.drift(False) <= self.radius):
                return
            self.built, shortlist.whole = not shortlist.whole, True
        self.anchored = False
        raise ConvergenceError("the estimator's solver did not converge")

    @kernel
    def _rank(self) -> int:
        """Fill `scores`, and return the best slot."""
        shown, scores, jitter = self.shortlist.shown(), self.scores, _JITTER * self.scale()
        values, priority, enabled = self.values, self.priority, self.enabled
        best, top = 0, -np.inf
        for slot in range(len(shown)):
            arm = shown[slot]
            score = values[slot] + jitter * priority[arm] if enabled[arm] else -np.inf
            scores[slot] = score
            if score > top:
                best, top = slot, score
        return best

    @kernel
    def _anchor(self) -> None:
        """Draw up the shortlist, from a solve over all arms."""
        shortlist, scores, urgency = self.shortlist, self.scores, self.slopes
        self.drift(True)
        level = shortlist.cutoff(scores)
        bar = level + TOLERANCE * self.scale()
        shortlist.cut(0)
        fits = True
        for arm in range(len(scores)):
            reach, leeway = self.exposure(arm, arm)
            if scores[arm] > -np.inf:
                leeway = min(leeway, (bar - scores[arm]) / reach) if scores[arm] < level else 0.0
            urgency[arm] = -leeway if leeway > 0 else -np.inf
            if not leeway > 0:
                fits &= shortlist.add(arm)
        self.radius = min(-shortlist.cutoff(urgency), _FAR)
        near = far = -np.inf
        for arm in range(len(scores)):
            if -self.radius < urgency[arm] and urgency[arm] > -np.inf:
                fits &= shortlist.add(arm)
            elif not shortlist.listed[arm]:
                near = max(near, scores[arm])
                far = max(far, scores[arm] + self.exposure(arm, arm)[0] * self.radius)
        # The largest of the arms' bounds is convex in the drift, so its chord lies above it.
        self.ceiling, self.climb = near, (far - near) / self.radius if far > near else 0.0
        self.founders, self.anchored = shortlist.size, fits

    @kernel
    def _dismiss(self, best: int, drift: float) -> None:
        """Unlist the latest arrivals while the bound on the other arms covers them too."""
        size = len(self.shortlist.shown())
        while size > max(self.founders, best + 1):
            reach, leeway = self.exposure(size - 1, self.shortlist.members[size - 1])
            span = drift + self.radius
            if leeway < span or self.scores[size - 1] + reach * span > self.ceiling:
                break
            size -= 1
        self.shortlist.cut(size)

    @kernel
    def overtaking(self, best: int, speed: float, blur: float) -> tuple[float, float]:
        """The reciprocals of the longest steps down and up `slopes` that leave `best` in front.

        The core drifts `speed` per unit step, and a gap may close `blur` faster than it shows.
        """
        scores, slopes, drift = self.scores, self.slopes, self.drift(False)
        lead, own = scores[best] + TOLERANCE * self.scale(), slopes[best]
        gap = lead - self.ceiling - self.climb * drift
        down = up = speed / max(self.radius - drift, 1 / _FAR)
        down = max(down, (self.climb * speed + blur + own) / gap)
        up = max(up, (self.climb * speed + blur - own) / gap)
        for slot in range(len(self.shortlist.shown())):
            if slot != best:
                nearness = 1 / (lead - scores[slot])
                down = max(down, (blur + own - slopes[slot]) * nearness)
                up = max(up, (blur - own + slopes[slot]) * nearness)
        return down, up

    @kernel
    def hold_between(self, slot: int, value: float, down: float, up: float) -> None:
        """Hold an arm while δ stays in [−1/down, 1/up]. `slopes` must be its response.

        Rewards y on an arm whose estimate is m(δ) act as an increase δ = Σ(y − m(δ)) in its sum.
        """
        arm, rate, value = self.shortlist.members[slot], self.slopes[slot], value - self.offset()
        least = 1e-6 / (self.scale() * (1 + self.counts[arm]))
        fall, rise = 1 / max(down, least), 1 / max(up, least)
        self.hold(arm, value - rate * fall, fall)
        self.high, self.high_slack = value + rate * rise, rise
        self.room = self.due - self.received
        if self.measured == 0:  # The first reward that differs sets the scale.
            self.room = self.room if self.low <= 0 <= self.high else 0
            self.low = self.high = self.low_slack = self.high_slack = 0.0

    @kernel
    def hold_leader(self, best: int) -> None:
        """Open the longest streak that is safe."""
        speed, down, up = self.respond(best)
        lost_below, lost_above = self.overtaking(best, speed, 0.0)
        self.hold_between(best, self.values[best], max(down, lost_below), max(up, lost_above))

    @kernel
    def greedy(self, may_hold: bool) -> int:
        shortlist = self.shortlist
        for _ in range(4):
            self.catch_up()
            best = self._rank()
            if shortlist.whole:
                self._anchor()
                if not self.anchored:
                    return best
                continue
            drift = self.drift(False)
            lead = self.scores[best] + TOLERANCE / 2 * self.scale()
            if lead >= self.ceiling + self.climb * drift and lead > -np.inf:
                self._dismiss(best, drift)
                if may_hold:
                    self.hold_leader(best)
                return shortlist.members[best]
            self.anchored = False
        raise ConvergenceError("the estimator's solver did not settle on a best arm")

    def estimates(self) -> Floats:
        self.anchored, self.age = False, 2**60
        self.catch_up()
        return self.values + (self.origin if self.centred else 0.0)
