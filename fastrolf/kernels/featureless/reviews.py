"""What the policies that ignore features share: the first pass, and a learned noise scale."""

import math

import numpy as np

from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.fields import Floats
from fastrolf.kernels.loop.rounds import PolicyState

_MOST_WEIGHT = 10  # Degrees of freedom, so that one steady, much played arm can't hide the noise.
_FLOOR_BASE = 8.0


class FeaturelessState(PolicyState):
    """Ranks the arms that have a reward. A subclass supplies `rebuild`, `pick` and `ranked_law`.

    A review falls due whenever the rewards beyond each arm's first have grown by a quarter. It
    measures the noise again, and offers one round to each arm with too few rewards: none, or,
    where the noise is learned, fewer than ⌊log₈(M/K)⌋. So neither a lost reward nor a freak one
    shuts an arm out for good.
    """

    carried = ("due",)

    learns: bool
    sigma: float
    flat: bool  # All rewards were equal when `sigma` was learned, so any positive value serves.
    due: int

    def __init__(self, arms: int, rng: np.random.Generator, sigma: float | None) -> None:
        super().__init__(arms, rng)
        self.learns, self.sigma, self.due = sigma is None, sigma or 1.0, 1

    @kernel
    def rebuild(self) -> None:
        """Rank all arms afresh."""
        raise NotImplementedError

    @kernel
    def pick(self) -> int:
        """The best of the ranked arms, or −1 if there is none."""
        raise NotImplementedError

    def ranked_law(self) -> Floats:
        """The law of `pick`, when some arm is ranked."""
        return self.certain_law(self.pick())

    @inline_kernel
    def ranked(self, arm: int) -> bool:
        """Whether the arm is switched on and has a reward."""
        return self.enabled[arm] and self.counts[arm] > 0

    @inline_kernel
    def noise(self, arm: int) -> float:
        """The arm's σ. A learned one is never below the spread of the arm's own rewards."""
        if self.learns and self.scatter[arm] > self.sigma**2 * self.counts[arm]:
            return math.sqrt(self.scatter[arm] / self.counts[arm])
        return self.sigma

    @inline_kernel
    def until_review(self) -> int:
        """How many more rewards of ranked arms bring the next review."""
        return self.due - (self.received - self.tried)

    @kernel
    def _pool_noise(self) -> None:
        """Average the arms' sample variances, and that of all rewards with a weight of 1."""
        total, weights = self.spread() ** 2, 1
        for arm in range(len(self.counts)):
            freedom = self.counts[arm] - 1
            if freedom > 0:
                weight = min(freedom, _MOST_WEIGHT)
                total += weight * self.scatter[arm] / freedom
                weights += weight
        self.flat = self.grand_scatter == 0
        self.sigma = math.sqrt(total / weights) if total / weights > 0 else 1.0

    @kernel
    def _review(self) -> None:
        repeats = self.received - self.tried
        self.due = repeats + 1 + repeats // 4
        floor, reached = 1, _FLOOR_BASE**2 * len(self.counts)
        while self.learns and self.received >= reached:
            floor, reached = floor + 1, reached * _FLOOR_BASE
        for arm in range(len(self.counts)):
            if self.counts[arm] < floor and self.enabled[arm]:
                self.unoffered[arm] = True
                self.waiting += 1
        self.stale = True

    @inline_kernel
    def prepare(self) -> None:
        """Bring the ranking up to date, unless arms are waiting for their turn."""
        if self.waiting == 0:
            if self.until_review() <= 0:
                self._review()
            if self.stale or (self.flat and self.grand_scatter > 0):
                if self.learns:
                    self._pool_noise()
                self.rebuild()
                self.stale = False

    @kernel
    def choose(self) -> int:
        self.prepare()
        if self.waiting > 0:
            return self.first_pass()
        arm = self.pick()
        if arm < 0:
            self.chance = 1.0 / self.available
            return self.uniform_arm()
        return arm

    def law(self) -> Floats:
        if self.held >= 0:
            return self.certain_law(self.held)
        self.prepare()
        if self.waiting:
            return self.first_pass_law()
        if not self.counts[self.enabled].any():
            return self.enabled / self.available
        return self.ranked_law()
