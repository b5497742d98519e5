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

from fastrolf.kernels.errors import ConvergenceError
from fastrolf.kernels.glue.compiler import inline_kernel, kernel, scan_kernel
from fastrolf.kernels.glue.fields import Arms, Floats, Matrix, Size
from fastrolf.kernels.glue.intrinsics import larger
from fastrolf.kernels.loop.rounds import FOREVER
from fastrolf.kernels.rolf.coupling import CoupledState
from fastrolf.kernels.rolf.shortlist import BONUS, TOTAL, WEIGHT, Shortlist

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
    pending: Arms  # Arms with rewards that the core has not absorbed.
    backlog: Size
    age: int  # Absorptions since the core was last computed afresh from all arms.
    exact: bool  # Solve to rounding error, for `estimates`.

    shortlist: Shortlist
    priority: Floats  # Breaks ties.
    values: Floats  # By slot: the estimate,
    scores: Floats  # the same with ties broken, or −∞ for an arm that is off,
    slopes: Floats  # and its rate of change along the line that `respond` last took.

    anchored: bool
    founders: Size  # Slots that the last scan filled.
    radius: float
    ceiling: float  # No unlisted arm's score exceeds ceiling + climb·drift.
    climb: float
    depth: float  # How many arms to list for their scores,
    breadth: float  # and how many more to widen the radius.
    effort: int  # Slots evaluated since the last scan.

    def __init__(
        self, vectors: Matrix, rng: np.random.Generator, centred: bool, roomy: bool, *coupling: Any
    ) -> None:
        arms = len(vectors)
        super().__init__(arms, rng, *coupling)
        self.centred, self.due, self.shortlist = centred, 1, Shortlist(vectors, roomy)
        self.values, self.scores, self.slopes = np.zeros((3, arms))
        self.pending = np.zeros((arms + 1) // 2, np.int64)
        self.depth = self.breadth = 16 + 0.5 * arms**0.5
        self.priority = rng.random(arms)

    @kernel
    def prepare(self) -> None:
        """Bring whatever depends on the number of rewards up to date. It may clear the flags."""

    @kernel
    def rebuild(self) -> None:
        """Build the core from the shortlist's facts."""

    @kernel
    def absorb(self, arm: int, weight: float, total: float) -> None:
        """Change one arm's count and sum in the core. Its old ones are still in the facts."""

    @kernel
    def solve(self) -> bool:
        """Fill `values` for the view, supposing no other arm changes piece. False on failure."""
        return False

    @kernel
    def drift(self, reset: bool) -> float:
        """How far the core is from where it was last reset."""
        return 0.0

    @kernel
    def exposure(self, facts: Matrix, slot: int) -> tuple[float, float]:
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
        return larger(self.measured, 1e-100 + 1e-12 * abs(self.offset()))

    @inline_kernel
    def offset(self) -> float:
        """What the estimator adds to the ledger's rewards."""
        return 0.0 if self.centred else self.origin

    @kernel
    def learn(self, arm: int, count: int, total: float) -> None:
        if self.built and int(self.shortlist.facts[WEIGHT, arm]) == self.counts[arm] - count:
            self.built = self.backlog < len(self.pending)
            if self.built:
                self.pending[self.backlog] = arm
                self.backlog += 1
        if self.received >= self.due or (self.measured == 0 and self.grand_scatter > 0):
            self.measured, self.anchored = self.spread(), False
            self.due = 1
            while self.due <= self.received and self.due < FOREVER:
                self.due *= 2

    @kernel
    def catch_up(self) -> None:
        """Absorb what the ledger has gained, and solve: on the shortlist if that still stands."""
        shortlist, facts, offset = self.shortlist, self.shortlist.facts, self.offset()
        self.prepare()
        self.age += self.backlog
        listed = self.anchored and self.built and not self.stale
        while self.built and 0 < self.backlog <= len(self.pending):
            self.backlog -= 1
            arm = self.pending[self.backlog]
            count = self.counts[arm]
            self.absorb(arm, count, self.sums[arm] + count * offset)
            facts[WEIGHT, arm], facts[TOTAL, arm] = count, self.sums[arm] + count * offset
            listed = listed and shortlist.add(arm)
        for arm in range(len(self.counts) * self.stale):
            facts[BONUS, arm] = self.priority[arm] if self.enabled[arm] else -np.inf
        self.backlog, self.stale = 0, False
        shortlist.whole = not listed or self.age > 4096 + len(self.counts)
        for _ in range(3):
            if not self.built:
                for arm in range(len(self.counts)):
                    facts[WEIGHT, arm] = self.counts[arm]
                    facts[TOTAL, arm] = self.sums[arm] + self.counts[arm] * offset
                self.rebuild()
                self.built = True
            solved = self.solve()
            if shortlist.whole:
                self.anchored, self.built = False, solved
                if solved:
                    return
            elif solved and self.drift(False) <= self.radius:
                self.effort += shortlist.size
                return
            else:
                self.breadth, self.depth = (
                    self._resized(self.breadth),
                    larger(0.8 * self.depth, 4.0),
                )
                shortlist.whole = True
        raise ConvergenceError("the estimator's solver did not converge")

    @kernel
    def _resized(self, quota: float) -> float:
        """A quota that ran out: balance the work on the shortlist against that of the scans."""
        quota *= 1.5 if self.effort < 2 * len(self.counts) else 0.8
        return -larger(-larger(quota, 4.0), -1.0 * len(self.shortlist.heap))

    @scan_kernel
    def _rank(self) -> int:
        """Fill `scores`, and return the best slot."""
        facts, values, scores = self.shortlist.shown(), self.values, self.scores
        slots, jitter, top = self.shortlist.length(), _JITTER * self.scale(), -np.inf
        for slot in range(slots):
            scores[slot] = values[slot] + jitter * facts[BONUS, slot]
            top = larger(top, scores[slot])
        for slot in range(slots):
            if scores[slot] == top:
                return slot
        return 0

    @kernel
    def _anchor(self) -> None:
        """Draw up the shortlist, from a solve over all arms."""
        shortlist, scores, urgency = self.shortlist, self.scores, self.slopes
        self.drift(True)
        facts, level = shortlist.facts, shortlist.cutoff(scores, self.depth)
        bar = level + TOLERANCE * self.scale()
        for arm in range(len(scores)):
            reach, leeway = self.exposure(facts, arm)
            chase = (bar - scores[arm]) / reach if scores[arm] < level else 0.0
            urgency[arm] = larger(-leeway, -chase if scores[arm] > -np.inf else -_FAR)
            urgency[arm] = larger(urgency[arm], -_FAR) if urgency[arm] < 0 else -np.inf
        self.radius = -larger(shortlist.cutoff(urgency, self.breadth), -_FAR)
        shortlist.cut(0)
        self.anchored = True
        for arm in range(len(scores)):
            if urgency[arm] > -self.radius or urgency[arm] == -np.inf:
                self.anchored &= shortlist.add(arm)
                scores[arm] = -np.inf
        self.founders, self.effort = shortlist.size, 0
        self._bound_the_rest()

    @scan_kernel
    def _bound_the_rest(self) -> None:
        """The largest of the arms' bounds is convex in the drift, so its chord lies above it."""
        facts, scores, radius = self.shortlist.facts, self.scores, self.radius
        near = far = -np.inf
        for arm in range(len(scores)):
            near = larger(near, scores[arm])
            far = larger(far, scores[arm] + self.exposure(facts, arm)[0] * radius)
        self.ceiling, self.climb = near, (far - near) / radius if far > near else 0.0

    @kernel
    def _dismiss(self, best: int, drift: float) -> None:
        """Unlist the latest arrivals while the bound on the other arms covers them too."""
        last, span = self.shortlist.length() - 1, drift + self.radius
        while last >= self.founders and last > best:
            reach, leeway = self.exposure(self.shortlist.listed_facts, last)
            if not (leeway >= span and self.scores[last] + reach * span <= self.ceiling):
                break
            last -= 1
        self.shortlist.cut(last + 1)

    @scan_kernel
    def overtaking(self, best: int, speed: float, blur: float) -> tuple[float, float]:
        """The reciprocals of the longest steps down and up `slopes` that leave `best` in front.

        The core drifts `speed` per unit step, and a gap may close `blur` faster than it shows.
        """
        scores, slopes, drift = self.scores, self.slopes, self.drift(False)
        lead, own = scores[best] + TOLERANCE * self.scale(), slopes[best]
        gap = lead - self.ceiling - self.climb * drift
        escape = speed / larger(self.radius - drift, 1 / _FAR)
        down = larger(escape, (self.climb * speed + blur + own) / gap)
        up = larger(escape, (self.climb * speed + blur - own) / gap)
        for slot in range(self.shortlist.length()):
            nearness = (slot != best) / (lead - scores[slot])
            down = larger(down, (blur + own - slopes[slot]) * nearness)
            up = larger(up, (blur - own + slopes[slot]) * nearness)
        return down, up

    @kernel
    def hold_between(self, slot: int, value: float, down: float, up: float) -> None:
        """Hold an arm while δ stays in [−1/down, 1/up]. `slopes` must be its response.

        Rewards y on an arm whose estimate is m(δ) act as an increase δ = Σ(y − m(δ)) in its sum.
        """
        arm, rate, value = self.shortlist.members[slot], self.slopes[slot], value - self.offset()
        least = 1e-6 / (self.scale() * (1 + self.counts[arm]))
        fall, rise = 1 / larger(down, least), 1 / larger(up, least)
        self.hold(arm, value - rate * fall, fall)
        self.high, self.high_slack = value + rate * rise, rise
        self.room = self.due - self.received
        if self.measured == 0:  # The first reward that differs sets the scale.
            strain = larger(self.low / fall, -self.high / rise)  # Of each equal reward.
            self.room = int(1 / larger(strain, 1 / self.room))
            self.low = self.high = self.low_slack = self.high_slack = 0.0

    @kernel
    def hold_leader(self, best: int) -> None:
        """Open the longest streak that is safe."""
        speed, down, up = self.respond(best)
        lost_below, lost_above = self.overtaking(best, speed, 0.0)
        self.hold_between(best, self.values[best], larger(down, lost_below), larger(up, lost_above))

    @kernel
    def greedy(self, may_hold: bool) -> int:
        shortlist, scanned = self.shortlist, False
        while True:
            self.catch_up()
            best = self._rank()
            if shortlist.whole:
                if scanned or self.exact:  # If a new shortlist failed at once, do without.
                    return best
                self._anchor()
                if not self.anchored:
                    return best
                scanned = True
                continue
            drift = self.drift(False)
            lead = self.scores[best] + TOLERANCE / 2 * self.scale()
            if lead >= self.ceiling + self.climb * drift and lead > -np.inf:
                self._dismiss(best, drift)
                if may_hold:
                    self.hold_leader(best)
                return shortlist.members[best]
            self.depth, self.breadth = self._resized(self.depth), larger(0.9 * self.breadth, 4.0)
            self.anchored = False

    def estimates(self) -> Floats:
        self.anchored, self.exact = False, True
        self.peek()
        return self.values + (self.origin if self.centred else 0.0)
