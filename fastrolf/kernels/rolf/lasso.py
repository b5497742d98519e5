"""Eq. 8: the weighted Lasso  min Σ n_a(ȳ_a − (Ww)_a)² + λ₁‖w‖₁  on the augmented features.

Each sweep takes the coordinate step, a soft threshold, for every arm in view, given the core;
the core is then solved exactly for the signs that result. (Stepping through the coordinates one
by one stalls once one arm's count dwarfs the others.) It stops when every optimality condition
holds. Arms with no reward get a tiny weight that tethers them to their own last estimate: a
proximal step, which vanishes at the solution and picks one optimum where there are many.
"""

from typing import Any

import numpy as np

from fastrolf.kernels.algebra.vectors import add_scaled, combine_both, dot, set_scaled
from fastrolf.kernels.glue.compiler import inline_kernel, kernel, scan_kernel
from fastrolf.kernels.glue.fields import Arms, Floats, Matrix
from fastrolf.kernels.glue.intrinsics import larger
from fastrolf.kernels.rolf.lasso_core import LassoCore, Point
from fastrolf.kernels.rolf.lazy import LazyState
from fastrolf.kernels.rolf.shortlist import SIGN, TOTAL, WEIGHT

PIVOT = 2.0  # In place of a sign: a pivot arm has no coefficient of its own.
_PENALTY = 0.25  # The default λ₁, in standard deviations of the rewards.


@inline_kernel
def coordinate(force: float, weight: float, sign: float, bound: float) -> tuple[float, float]:
    """(w_a, z_a) on the piece where w_a has this sign. `force` is S_a − n_a·q_aᵀβ − q_aᵀα."""
    z = force if sign == 0 else sign * bound
    return (force - z) / weight, z


@inline_kernel
def slack(force: float, sign: float, bound: float) -> float:
    """How far `force` can move before the coefficient leaves its piece. Negative if it has."""
    return bound - abs(force) if sign == 0 else sign * force - bound


class LassoSolver(LazyState):
    """The estimator's half of a lazy state. `lasso_bounds` has the other."""

    penalty: float  # A constant λ₁, or 0 for the default.
    bound: float  # λ₁/2, the bound on the dual variables.
    tether: float  # The weight of an arm with no reward.
    resum: bool  # g and h must be computed afresh.
    pivots: Arms
    theta_signs: Floats
    core: LassoCore
    point: Point
    forces: Floats  # By slot, with θ after the arms: S_a − n_a·q_aᵀβ − q_aᵀα,
    slacks: Floats  # its distance from the edge of its piece,
    rates: Floats  # and room for its rate of change.

    def __init__(
        self,
        vectors: Matrix,
        pivots: Arms,
        reflector: tuple[Matrix, Matrix],
        penalty: float,
        rng: np.random.Generator,
        centred: bool,
        *coupling: Any,
        roomy: bool = False,
    ) -> None:
        super().__init__(vectors, rng, centred, roomy, *coupling)
        arms, rank = vectors.shape
        self.pivots, self.penalty = pivots, penalty
        self.shortlist.facts[SIGN, pivots] = PIVOT
        self.forces, self.slacks, self.rates = np.zeros((3, arms + rank))
        self.theta_signs, self.point = np.zeros(rank), Point(rank)
        self.core = LassoCore(vectors[pivots], *reflector)

    @kernel
    def magnitude(self) -> float:
        """The size of a typical estimate."""
        return self.scale() + abs(self.offset() + self.grand_sum / larger(self.received, 1))

    @inline_kernel
    def is_free(self, j: int) -> bool:
        """Whether θ_j is the intercept, which has no penalty."""
        return self.centred and j == 0

    @kernel
    def place_of(self, arm: int) -> int:
        """The arm's position among the pivots, or −1."""
        for i in range(len(self.pivots)):
            if self.pivots[i] == arm:
                return i
        return -1

    @kernel
    def set_bound(self, bound: float) -> None:
        """Take up a new λ₁/2. The sums g and h must then be corrected, or recomputed."""
        self.bound, rank = bound, len(self.pivots)
        set_scaled(self.point.targets[rank:], bound, self.theta_signs)
        # Light enough not to matter, but not so light that rounding in the heavy arms swamps it.
        light = 1e-5 * bound / larger(bound, self.magnitude())
        tether = -larger(-0.1, -larger(light, 1e-13 * (self.received + 10)))
        if not self.tether / 16 < tether < self.tether * 16:
            self.tether = tether
            self.built &= self.tried == len(self.counts)
        self.core.inverse.valid &= self.backlog <= rank

    @kernel
    def prepare(self) -> None:
        spread = self.measured if self.measured > 0 else 1e-6 * self.magnitude()
        bound = (self.penalty if self.penalty > 0 else _PENALTY * spread) / 2
        if bound != self.bound:
            self.anchored, self.resum = False, True
        self.set_bound(bound)

    @kernel
    def count_sign(self, arm: int, sign: float, weight: float, change: int) -> None:
        """Hear that an arm of this weight and sign has come (+1) or gone (−1)."""

    @kernel
    def _move(self, arm: int, sign: float, weight: float, total: float) -> None:
        """Give an arm a new sign, or new data. Either is a rank-one change to the core."""
        features, facts = self.shortlist.vectors[arm], self.shortlist.facts
        old_sign, old_weight, rank = facts[SIGN, arm], facts[WEIGHT, arm], len(features)
        base, pull = dot(features, self.point.primal), dot(features, self.point.dual)
        force = facts[TOTAL, arm] - old_weight * base - pull
        old_w, old_z = coordinate(force, old_weight, old_sign, self.bound)
        w, z = coordinate(total - weight * base - pull, weight, sign, self.bound)
        add_scaled(self.point.primal[rank:], w - old_w, features)
        add_scaled(self.point.dual[rank:], z - old_z, features)
        if sign != old_sign:
            turn = abs(sign) - abs(old_sign)
            self.core.bend(features, -turn / weight, turn, weight, 1.0)
        elif sign == 0:
            self.core.bend(features, 0.0, old_weight - weight, 1.0, 0.0)
        else:
            self.core.bend(features, (weight - old_weight) / (weight * old_weight), 0.0, 0.0, 1.0)
        self.count_sign(arm, old_sign, old_weight, -1)
        self.count_sign(arm, sign, weight, 1)
        facts[SIGN, arm] = sign
        self.shortlist.sync(arm)

    @kernel
    def absorb(self, arm: int, weight: float, total: float) -> None:
        sign = self.shortlist.facts[SIGN, arm]
        if sign != PIVOT:
            self._move(arm, sign, weight, total)
            return
        place = self.place_of(arm)
        if place >= 0:
            self.core.rewrite(place, weight, 1.0)
            self.point.targets[place] = total

    @kernel
    def _sign_theta(self, j: int, sign: float) -> None:
        i, moves = len(self.pivots) + j, sign != 0 or self.is_free(j)
        self.core.rewrite(i, 1.0 - moves, 1.0 * moves)
        self.theta_signs[j], self.point.targets[i] = sign, sign * self.bound

    @kernel
    def restart(self) -> None:
        """Begin at β = α = 0, with the signs that each arm would have there."""
        self.core.clear()
        self.point.clear()
        facts = self.shortlist.facts
        for arm in range(len(self.counts)):
            weight = facts[WEIGHT, arm] = larger(facts[WEIGHT, arm], self.tether)
            total, features = facts[TOTAL, arm], self.shortlist.vectors[arm]
            if facts[SIGN, arm] == PIVOT:
                self.absorb(arm, weight, total)
            elif abs(total) > self.bound:
                facts[SIGN, arm] = 1.0 if total > 0 else -1.0
                self.core.bend(features, -1.0, 0.0, 1.0, 1 / weight)
                self.count_sign(arm, facts[SIGN, arm], weight, 1)
            else:
                facts[SIGN, arm] = 0.0
                self.core.bend(features, 0.0, -1.0, weight, 1.0)
        for j in range(len(self.pivots)):
            self._sign_theta(j, 0.0)
        self.resum = True

    @kernel
    def rebuild(self) -> None:
        self.restart()

    @kernel
    def _sweep(self, precision: float) -> int:
        """Evaluate the view at the core's solution. Returns how many coefficients have strayed."""
        shortlist, point, bound, strays = self.shortlist, self.point, self.bound, 0
        facts, slots, rank = shortlist.shown(), shortlist.length(), len(self.pivots)
        forces, values, slacks, magnitude = self.forces, self.values, self.slacks, self.magnitude()
        shortlist.project_both(point.primal, point.dual, values, forces)
        for slot in range(slots):
            weight, total, sign = facts[WEIGHT, slot], facts[TOTAL, slot], facts[SIGN, slot]
            force = forces[slot] = total - weight * values[slot] - forces[slot]
            values[slot] += coordinate(force, weight, sign, bound)[0]
            room = slack(force, sign, bound) + precision * (bound + abs(total))
            slacks[slot] = room = bound if sign == PIVOT else room
            strays += not room >= 0
        for j in range(rank):
            values[shortlist.slot(self.pivots[j])] = point.primal_ends[j]
            slot, sign = slots + j, self.theta_signs[j]
            force = point.primal_ends[rank + j] + point.dual_ends[rank + j]
            forces[slot] = force = 0.0 if self.is_free(j) else force
            slacks[slot] = slack(force, sign, bound) + precision * (bound + abs(sign) * magnitude)
            strays += slacks[slot] < 0
        return strays

    @kernel
    def _sign(self, slot: int) -> float:
        slots = self.shortlist.length()
        return (
            self.shortlist.shown()[SIGN, slot] if slot < slots else self.theta_signs[slot - slots]
        )

    @kernel
    def _flip(self, slot: int) -> None:
        """Move a stray coefficient to the next piece."""
        facts, slots = self.shortlist.shown(), self.shortlist.length()
        sign = (1.0 if self.forces[slot] > 0 else -1.0) if self._sign(slot) == 0 else 0.0
        if slot < slots:
            self._move(self.shortlist.arm(slot), sign, facts[WEIGHT, slot], facts[TOTAL, slot])
        else:
            self._sign_theta(slot - slots, sign)

    @kernel
    def _ration(self) -> int:
        """Let only the worst strays among the unplayed arms leave zero. Returns how many wait.

        Nothing holds such an arm back, so it takes few of them to satisfy all the others.
        """
        facts, slacks, worst, waiting = self.shortlist.shown(), self.slacks, 0.0, 0
        for deferring in range(2):
            for slot in range(self.shortlist.length()):
                if slacks[slot] < 0 and facts[WEIGHT, slot] < 1 and facts[SIGN, slot] == 0:
                    worst = larger(worst, -slacks[slot])
                    if deferring and -slacks[slot] < 0.99 * worst:
                        slacks[slot] = 0.0
                        waiting += 1
        return waiting

    @kernel
    def _descend(self, levels: Floats) -> bool:
        """One step of Lawson and Hanson's active-set method, which can't cycle.

        `levels` is a point with valid signs. Move it toward the last sweep's, and stop where a
        coefficient reaches zero. True if it got all the way, so that strays at zero may leave it.
        """
        slacks, step = self.slacks, 1.0
        for slot in range(len(levels)):
            if slacks[slot] < 0 and self._sign(slot) != 0:
                step = -larger(-step, levels[slot] / (slacks[slot] - levels[slot]))
        arrived = True
        for slot in range(len(levels)):
            level, room = levels[slot], slacks[slot]
            if self._sign(slot) == 0:
                levels[slot] = 0.0
            elif room < 0 and level / (level - room) <= step:
                self._flip(slot)
                arrived = False
            else:
                levels[slot] = larger(level + step * (room - level), 0.0)
        return arrived

    @scan_kernel
    def _tether_pull(self) -> float:
        """The largest force that a tether in view exerts. At the true solution there is none."""
        facts, values, largest = self.shortlist.shown(), self.values, 0.0
        for slot in range(self.shortlist.length()):
            weight = facts[WEIGHT, slot]
            largest = larger(
                largest, (weight < 1) * abs(weight * values[slot] - facts[TOTAL, slot])
            )
        return largest

    @kernel
    def _resum(self, retether: bool) -> None:
        """Compute g and h afresh from all arms, on request after moving each tether to its arm."""
        facts, rank = self.shortlist.facts, len(self.pivots)
        forces, w, z, bound = self.forces, self.slopes, self.rates, self.bound
        for arm in range(len(w) * retether):
            if self.counts[arm] == 0:
                pull = facts[WEIGHT, arm] * self.values[arm] - facts[TOTAL, arm]
                facts[TOTAL, arm] += pull
                forces[arm] += pull
        for arm in range(len(w)):
            w[arm], z[arm] = coordinate(forces[arm], facts[WEIGHT, arm], facts[SIGN, arm], bound)
        for i in range(rank):
            pivot = self.pivots[i]
            self.point.targets[i], w[pivot], z[pivot] = facts[TOTAL, pivot], 0.0, 0.0
        combine_both(w, z, self.shortlist.vectors, self.point.primal[rank:], self.point.dual[rank:])
        self.resum, self.age = False, 0

    @kernel
    def impute(self) -> bool:
        """Solve Eq. 8 for the view.

        Flipping every stray at once usually ends in a sweep or two. Where that stops helping,
        `_descend` takes over.
        """
        rank, whole, slacks = len(self.pivots), self.shortlist.whole, self.slacks
        slots, tethered = self.shortlist.length() + rank, self.tried < len(self.counts)
        fewest, setbacks, precision, unchecked = slots + 1, 0, 1e-13, self.exact
        if whole and (self.resum or self.age > 4096):
            self._sweep(precision)
            self._resum(False)
        for _ in range(2000 + 100 * rank if whole else 100):
            accuracy = 1e-13 if self.exact or tethered else 1e-11
            if not self.core.solve(self.point, accuracy, self.magnitude(), self.bound):
                return False
            strays = self._sweep(precision)
            if strays == 0:
                limit = precision * self.bound + 1e-15 * self.magnitude()
                limit += 0.0 if self.exact else (1e-6 if whole else 1e-4) * self.bound
                if not (unchecked or (tethered and self._tether_pull() > limit)):
                    return True
                if not whole:
                    return False
                self._resum(True)
                fewest, setbacks, unchecked = slots + 1, 0, False
            else:
                if tethered:
                    strays -= self._ration()
                self.core.inverse.valid &= strays <= 2 * rank
                if setbacks < 3:
                    setbacks += strays >= fewest
                    fewest = strays if strays < fewest else fewest
                    for slot in range(slots * (setbacks == 3)):
                        self.rates[slot] = 0.0
                if setbacks == 3 and not self._descend(self.rates[:slots]):
                    continue
                for slot in range(slots):
                    if slacks[slot] < 0:
                        self._flip(slot)
            # Rounding can keep a coefficient on the very edge of a piece flipping back and forth.
            precision *= 1.2 if precision < 1e-7 else 1.0
        return False

    @kernel
    def solve(self) -> bool:
        return self.impute()
