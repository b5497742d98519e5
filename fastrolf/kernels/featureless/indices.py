"""Index policies: play the largest ȳ + σ·bonus(n), in O(log K) a round."""

import numpy as np

from fastrolf.kernels.featureless.reviews import FeaturelessState
from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.loop.rounds import FOREVER
from fastrolf.kernels.loop.tournament import Tournament


class IndexState(FeaturelessState):
    """A subclass supplies `bonus`. Equal indices are ranked in a random order, drawn once."""

    tree: Tournament

    def __init__(self, arms: int, rng: np.random.Generator, sigma: float | None) -> None:
        super().__init__(arms, rng, sigma)
        self.tree = Tournament(arms, rng)

    @inline_kernel
    def bonus(self, count: int) -> float:
        """The optimism, in units of σ, about an arm with `count` rewards."""
        raise NotImplementedError

    @inline_kernel
    def concave_for(self, count: int) -> int:
        """For how many more rewards n·bonus(n) is concave in n."""
        return FOREVER

    @inline_kernel
    def index(self, arm: int) -> float:
        """The arm's index less `origin`, or −∞ if it isn't ranked."""
        if not self.ranked(arm):
            return -np.inf
        return self.mean(arm) + self.noise(arm) * self.bonus(self.counts[arm])

    @kernel
    def rebuild(self) -> None:
        for arm in range(len(self.counts)):
            self.tree.put(arm, self.index(arm))
        self.tree.rebuild()

    @kernel
    def pick(self) -> int:
        arm = self.tree.top()
        if arm < 0 or not self.ranked(arm):
            return -1
        count = self.counts[arm]
        room = min(count // 4, self.until_review(), self.concave_for(count))
        if room > 1 and not self.flat:
            # The arm leads while S + σ·n·bonus(n) ≥ n·rival, and the chord lies below n·bonus(n).
            rival = self.tree.runner_up()
            now = self.sigma * count * self.bonus(count)
            then = self.sigma * (count + room) * self.bonus(count + room)
            self.hold(arm, rival - (then - now) / room, self.sums[arm] + now - count * rival)
            self.room = room
        return arm

    @kernel
    def learn(self, arm: int, count: int, total: float) -> None:
        if not self.stale:
            self.tree.set(arm, self.index(arm))
