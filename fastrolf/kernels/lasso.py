"""Eq. 8: the weighted Lasso  min Σ n_a(ȳ_a − (Ww)_a)² + λ₁‖w‖₁  on the augmented features.

Each sweep takes the coordinate step, a soft threshold, for every arm in view, given the core;
the core is then solved exactly for the signs that result. (Stepping through the coordinates one
by one stalls once one arm's count dwarfs the others.) It stops when every optimality condition
holds. Arms with no reward get a tiny weight that ties them to their own last estimate: a
proximal step, which vanishes at the solution and picks one optimum where there are many.
"""

from typing import Any

import numpy as np

from fastrolf.basis import reflector
from fastrolf.kernels.compiler import inline_kernel, kernel
from fastrolf.kernels.fields import Arms, Floats, Matrix
from fastrolf.kernels.lasso_core import LassoCore, Point
from fastrolf.kernels.lazy import LazyState
from fastrolf.kernels.vectors import add_scaled, combine, distance, dot, set_scaled

_PENALTY = 0.25  # The default λ₁, in standard deviations of the rewards.


@inline_kernel
def coordinate(force: float, weight: float, sign: float, bound: float) -> tuple[float, float]:
    """(w_a, z_a) on the piece where w_a has this sign. `force` is S_a − n_a·q_aᵀβ − q_aᵀα."""
    if sign == 0:
        return 0.0, force
    return (force - sign * bound) / weight, sign * bound


@inline_kernel
def slack(force: float, sign: float, bound: float) -> float:
    """How far `force` can move before the coefficient leaves its piece. Negative if it has."""
    return bound - abs(force) if sign == 0 else sign * force - bound


class LassoState(LazyState):
    """RoLF-Lasso where λ₂ = λ₁/p, for then Eq. 11 returns the solution of Eq. 8 unchanged."""

    penalty: float  # A constant λ₁, or 0 for the default.
    bound: float  # λ₁/2, the bound on the dual variables.
    tether: float  # The weight of an arm with no reward.
    pivots: Arms
    places: Arms  # Each arm's position among the pivots, or −1.
    signs: Floats  # Of each arm's coefficient, and of θ.
    theta_signs: Floats
    core: LassoCore
    point: Point
    direction: Point
    anchor: Floats  # (β, α) at the last scan.
    stiffness: float  # How far α tends to drift for each unit that β does.
    forces: Floats  # By slot, with θ after the arms: S_a − n_a·q_aᵀβ − q_aᵀα,
    slacks: Floats  # its distance from the edge of its piece,
    pulls: Floats  # and its rate of change along `direction`.
    levels: Floats

    def __init__(
        self,
        vectors: Matrix,
        pivots: Arms,
        penalty: float,
        rng: np.random.Generator,
        centred: bool,
        *coupling: Any,
        roomy: bool = False,
    ) -> None:
        super().__init__(vectors, rng, centred, roomy, *coupling)
        arms, rank = vectors.shape
        self.penalty, self.stiffness = penalty, 1.0
        self.pivots, self.places, self.signs = pivots, np.full(arms, -1), np.zeros(arms)
        self.places[pivots] = np.arange(rank)
        self.forces, self.slacks, self.pulls, self.levels = np.zeros((4, arms + rank))
        self.theta_signs, self.anchor = np.zeros(rank), np.zeros(2 * rank)
        self.core = LassoCore(vectors[pivots], *reflector(vectors, pivots))
        self.point, self.direction = Point(rank), Point(rank)

    @inline_kernel
    def magnitude(self) -> float:
        """The size of a typical estimate."""
        return self.scale() + abs(self.offset() + self.grand_sum / max(self.received, 1))

    @inline_kernel
    def is_free(self, j: int) -> bool:
        """Whether θ_j is the intercept, which has no penalty."""
        return self.centred and j == 0

    @kernel
    def set_bound(self, bound: float) -> None:
        """Take up a new λ₁/2. The sums g and h must then be corrected, or recomputed."""
        self.bound, rank = bound, len(self.pivots)
        for j in range(rank):
            self.point.targets[rank + j] = self.theta_signs[j] * bound
        # Light enough not to matter, but not so light that rounding in the heavy arms swamps it.
        tether = max(1e-5 * min(1.0, bound / self.magnitude()), 1e-9, 1e-13 * self.received)
        tether = min(tether, 0.1)
        if not self.tether / 16 < tether < self.tether * 16:
            self.tether = tether
            self.built &= self.tried == len(self.counts) and self.backlog == 0
        self.core.inverse.valid &= self.backlog <= rank

    @kernel
    def prepare(self) -> None:
        spread = self.measured or 1e-7 * self.magnitude()
        bound = (self.penalty or _PENALTY * spread) / 2
        if bound != self.bound:
            self.anchored, self.age = False, max(self.age, 2**50)
        self.set_bound(bound)

    @inline_kernel
    def _force(self, arm: int, weight: float, total: float) -> float:
        features = self.shortlist.vectors[arm]
        return total - weight * dot(features, self.point.primal) - dot(features, self.point.dual)

    @kernel
    def count_sign(self, arm: int, sign: float, weight: float) -> None:
        """Hear that an arm of this weight joins those with this sign, or leaves the opposite."""

    @kernel
    def _move(self, arm: int, sign: float, weight: float, total: float) -> None:
        """Give an arm a new sign, or new data. Either is a rank-one change to the core."""
        features, rank = self.shortlist.vectors[arm], len(self.pivots)
        old_sign, old_weight = self.signs[arm], self.weights[arm]
        force = self._force(arm, old_weight, self.totals[arm])
        old_w, old_z = coordinate(force, old_weight, old_sign, self.bound)
        w, z = coordinate(self._force(arm, weight, total), weight, sign, self.bound)
        add_scaled(self.point.primal[rank:], w - old_w, features)
        add_scaled(self.point.dual[rank:], z - old_z, features)
        if sign != old_sign:
            turn = abs(sign) - abs(old_sign)
            self.core.bend(features, -turn / weight, turn, weight, 1.0)
        elif sign == 0:
            self.core.bend(features, 0.0, old_weight - weight, 1.0, 0.0)
        else:
            self.core.bend(features, (weight - old_weight) / (weight * old_weight), 0.0, 0.0, 1.0)
        self.count_sign(arm, -old_sign, old_weight)
        self.count_sign(arm, sign, weight)
        self.signs[arm] = sign

    @kernel
    def absorb(self, arm: int, weight: float, total: float) -> None:
        place = self.places[arm]
        if 0 <= place < len(self.pivots):
            self.core.rewrite(place, weight, 1.0)
            self.point.targets[place] = total
        else:
            self._move(arm, self.signs[arm], weight, total)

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
        for arm in range(len(self.counts)):
            weight = self.weights[arm] = max(self.weights[arm], self.tether)
            total, features = self.totals[arm], self.shortlist.vectors[arm]
            if self.places[arm] >= 0:
                self.absorb(arm, weight, total)
            elif abs(total) > self.bound:
                self.signs[arm] = 1.0 if total > 0 else -1.0
                self.core.bend(features, -1.0, 0.0, 1.0, 1 / weight)
                self.count_sign(arm, self.signs[arm], weight)
            else:
                self.signs[arm] = 0.0
                self.core.bend(features, 0.0, -1.0, weight, 1.0)
        for j in range(len(self.pivots)):
            self._sign_theta(j, 0.0)
        self.age = max(self.age, 2**50)

    @kernel
    def rebuild(self) -> None:
        self.restart()

    @kernel
    def _sweep(self, precision: float) -> int:
        """Evaluate the view at the core's solution. Returns how many coefficients have strayed."""
        shown, forces, values, slacks = (
            self.shortlist.shown(),
            self.forces,
            self.values,
            self.slacks,
        )
        weights, totals, signs, places = self.weights, self.totals, self.signs, self.places
        bound, rank, strays = self.bound, len(self.pivots), 0
        self.shortlist.project(self.point.primal, values)
        self.shortlist.project(self.point.dual, forces)
        for slot in range(len(shown)):
            arm = shown[slot]
            weight, total, sign = weights[arm], totals[arm], signs[arm]
            force = forces[slot] = total - weight * values[slot] - forces[slot]
            values[slot] += coordinate(force, weight, sign, bound)[0]
            room = slack(force, sign, bound) + precision * (bound + abs(total))
            if places[arm] >= 0:
                values[slot], room = self.point.primal_ends[min(places[arm], rank - 1)], bound
            slacks[slot] = room
            strays += room < 0
        for j in range(rank):
            slot, sign = len(shown) + j, self.theta_signs[j]
            force = self.point.primal_ends[rank + j] + self.point.dual_ends[rank + j]
            forces[slot] = force = 0.0 if self.is_free(j) else force
            slacks[slot] = slack(force, sign, bound) + precision * (
                bound + abs(sign) * self.magnitude()
            )
            strays += slacks[slot] < 0
        return strays

    @inline_kernel
    def _sign(self, slot: int) -> float:
        shown = self.shortlist.shown()
        return self.signs[shown[slot]] if slot < len(shown) else self.theta_signs[slot - len(shown)]

    @kernel
    def _flip(self, slot: int) -> None:
        """Move a stray coefficient to the next piece."""
        shown = self.shortlist.shown()
        sign = np.sign(self.forces[slot]) if self._sign(slot) == 0 else 0.0
        if slot < len(shown):
            self._move(shown[slot], sign, self.weights[shown[slot]], self.totals[shown[slot]])
        else:
            self._sign_theta(slot - len(shown), sign)

    @kernel
    def _descend(self, slots: int) -> bool:
        """One step of Lawson and Hanson's active-set method, which can't cycle.

        `levels` is a point with valid signs. Move it toward the last sweep's, and stop where a
        coefficient reaches zero. True if it got all the way, so that strays at zero may leave it.
        """
        levels, slacks, step = self.levels, self.slacks, 2.0
        for slot in range(slots):
            if slacks[slot] < 0 and self._sign(slot) != 0:
                step = min(step, levels[slot] / (levels[slot] - slacks[slot]))
        for slot in range(slots):
            level, room = levels[slot], slacks[slot]
            if self._sign(slot) == 0:
                levels[slot] = 0.0
            elif room < 0 and level / (level - room) <= step:
                self._flip(slot)
            else:
                levels[slot] = max(level + min(step, 1.0) * (room - level), 0.0)
        return step > 1

    @kernel
    def _recompute_sums(self, retether: bool) -> float:
        """Compute g and h afresh from all arms.

        To `retether` is first to move each tether to its arm's estimate. Returns the largest force
        that one exerted.
        """
        rank, largest = len(self.pivots), 0.0
        for arm in range(len(self.counts)):
            weight, place = self.weights[arm], self.places[arm]
            if retether and self.counts[arm] == 0:
                pull = weight * self.values[arm] - self.totals[arm]
                self.totals[arm] += pull
                self.forces[arm] += pull
                largest = max(largest, abs(pull))
            w, z = coordinate(self.forces[arm], weight, self.signs[arm], self.bound)
            self.slopes[arm], self.pulls[arm] = (w, z) if place < 0 else (0.0, 0.0)
        for i in range(rank):
            self.point.targets[i] = self.totals[self.pivots[i]]
        combine(self.slopes, self.shortlist.vectors, self.point.primal[rank:])
        combine(self.pulls, self.shortlist.vectors, self.point.dual[rank:])
        return largest

    @kernel
    def impute(self) -> bool:
        """Solve Eq. 8 for the view.

        Flipping every stray at once usually ends in a sweep or two. Where that stops helping,
        `_descend` takes over.
        """
        rank, whole = len(self.pivots), self.shortlist.whole
        slots = len(self.shortlist.shown()) + rank
        check, pull_limit = whole and self.age > 4096, 0.0 if self.age >= 2**60 else 1e-6
        fewest, setbacks, precision = slots + 1, 0, 1e-13
        if check:
            self._sweep(precision)
            self._recompute_sums(False)
        for _ in range(2000 + 100 * rank if whole else 100):
            if not self.core.solve(self.point, self.magnitude(), self.bound):
                return False
            strays = self._sweep(precision)
            if strays == 0:
                if not check:
                    return True
                limit = max(pull_limit * self.bound, precision * (self.magnitude() + self.bound))
                check, self.age = self._recompute_sums(True) > limit, 0
                fewest, setbacks = slots + 1, 0
            else:
                self.core.inverse.valid &= strays <= 2 * rank
                if setbacks < 3:
                    setbacks += strays >= fewest
                    fewest = min(fewest, strays)
                    if setbacks == 3:
                        set_scaled(self.levels, 0.0, self.levels[:slots])
                if setbacks == 3 and not self._descend(slots):
                    continue
                for slot in range(slots):
                    if self.slacks[slot] < 0:
                        self._flip(slot)
            # Rounding can keep a coefficient on the very edge of a piece flipping back and forth.
            precision = min(1.2 * precision, 1e-7)
        return False

    @kernel
    def solve(self) -> bool:
        return self.impute()

    @kernel
    def core_drift(self, reset: bool) -> float:
        """The larger of β's drift and α's, in β's units."""
        rank = len(self.pivots)
        beta, alpha = self.point.primal[:rank], self.point.dual[:rank]
        moved, pushed = distance(self.anchor[:rank], beta), distance(self.anchor[rank:], alpha)
        if not reset:
            return max(moved, pushed / self.stiffness)
        if moved > 0 and pushed > 0:
            self.stiffness = min(max(np.sqrt(self.stiffness * pushed / moved), 1e-2), 1e9)
        set_scaled(self.anchor, 1.0, beta)
        set_scaled(self.anchor[rank:], 1.0, alpha)
        return 0.0

    @kernel
    def drift(self, reset: bool) -> float:
        return self.core_drift(reset)

    @inline_kernel
    def exposure_given(self, arm: int, room: float) -> tuple[float, float]:
        """`exposure`, for an arm whose force can move by `room`. Pivots are always listed."""
        length, weight = self.lengths[arm], self.weights[arm]
        reach = length if self.signs[arm] == 0 else length * self.stiffness / weight
        return reach, room / (length * (weight + self.stiffness)) if self.places[arm] < 0 else 0.0

    @inline_kernel
    def exposure(self, slot: int, arm: int) -> tuple[float, float]:
        return self.exposure_given(arm, slack(self.forces[slot], self.signs[arm], self.bound))

    @kernel
    def follow(self, pushed: int, push: float, growth: float) -> tuple[float, float, float]:
        """`respond`, as one slot's sum grows at the rate `push`, and the bound at `growth`.

        `direction` must hold what those add directly to g, h and the targets.
        """
        rank, direction, shown = len(self.pivots), self.direction, self.shortlist.shown()
        if not self.core.solve(direction, 0.0, push + growth):
            return 0.0, np.inf, np.inf
        slopes, pulls, forces, bound = self.slopes, self.pulls, self.forces, self.bound
        weights, totals, signs, places = self.weights, self.totals, self.signs, self.places
        self.shortlist.project(direction.primal, slopes)
        self.shortlist.project(direction.dual, pulls)
        pulls[pushed] -= push
        down = up = 0.0
        for slot in range(len(shown) + rank):
            if slot < len(shown):
                arm = shown[slot]
                if places[arm] >= 0:
                    slopes[slot] = direction.primal_ends[min(places[arm], 2 * rank - 1)]
                    continue
                sign, force, size = signs[arm], forces[slot], bound + abs(totals[arm])
                rate = pulls[slot] = -weights[arm] * slopes[slot] - pulls[slot]
                slopes[slot] += coordinate(rate, weights[arm], sign, growth)[0]
            else:
                j = slot - len(shown)
                if self.is_free(j):
                    continue
                sign, force, size = self.theta_signs[j], forces[slot], bound
                rate = direction.dual_ends[rank + j] + direction.primal_ends[rank + j]
            for side in (-1.0, 1.0):
                if sign != -side:
                    facing = 1.0 if sign == 0 else -1.0
                    room = max(facing * (bound - side * force), 0.0) + 1e-12 * size
                    closing = facing * (side * rate - growth) / room
                    down, up = max(down, -closing), max(up, closing)
        beta, alpha = direction.primal[:rank], direction.dual[:rank]
        speed = max(np.sqrt(dot(beta, beta)), np.sqrt(dot(alpha, alpha)) / self.stiffness)
        return speed, down, up

    @kernel
    def respond(self, slot: int) -> tuple[float, float, float]:
        arm, rank, direction = self.shortlist.members[slot], len(self.pivots), self.direction
        direction.clear()
        if 0 <= self.places[arm] < rank:
            direction.targets[self.places[arm]] = 1.0
        else:
            w, z = coordinate(1.0, self.weights[arm], self.signs[arm], 0.0)
            add_scaled(direction.primal[rank:], w, self.shortlist.vectors[arm])
            add_scaled(direction.dual[rank:], z, self.shortlist.vectors[arm])
        return self.follow(slot, 1.0, 0.0)
