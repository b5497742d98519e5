"""What every policy knows: each arm's count and sum, and which arms may be played."""

import numpy as np

from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.fields import Arms, Counts, Flags, Floats, Size
from fastrolf.kernels.glue.state import State


class Ledger(State):
    """Sufficient statistics. Rewards count from `origin`, so a large offset costs no digits."""

    rng: np.random.Generator
    origin: float  # The first reward.
    counts: Counts
    sums: Floats
    scatter: Floats  # Each arm's squared deviations from its own mean.
    received: int  # M: the sum of the counts.
    tried: int  # Arms with a reward.
    grand_sum: float
    grand_scatter: float  # Squared deviations of all rewards from their common mean.
    within_scatter: float  # The sum of `scatter`.
    enabled: Flags
    unoffered: Flags  # No reward yet, and not yet chosen by the first pass.
    playable: Arms  # Its first `available` entries are the enabled arms.
    available: Size
    waiting: Size  # Arms that are enabled and unoffered.

    def __init__(self, arms: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.counts = np.zeros(arms, np.int64)
        self.sums, self.scatter = np.zeros(arms), np.zeros(arms)
        self.enabled, self.unoffered = np.ones(arms, np.bool_), np.ones(arms, np.bool_)
        self.playable = np.arange(arms)
        self.available = self.waiting = arms

    def recount(self) -> None:
        """Derive `playable`, `available` and `waiting` after a change to the flags."""
        playable = np.flatnonzero(self.enabled)
        self.playable[: len(playable)] = playable
        self.available = len(playable)
        self.waiting = int(np.count_nonzero(self.enabled & self.unoffered))

    @inline_kernel
    def mean(self, arm: int) -> float:
        """The arm's sample mean less `origin`, or 0 before its first reward."""
        return self.sums[arm] / max(self.counts[arm], 1)

    @inline_kernel
    def spread(self) -> float:
        """The standard deviation of all rewards."""
        return np.sqrt(self.grand_scatter / max(self.received, 1))

    @inline_kernel
    def uniform_arm(self) -> int:
        """An enabled arm, at random."""
        return self.playable[int(self.rng.random() * self.available)]

    @kernel
    def enter(self, arm: int, count: int, total: float, scatter: float) -> None:
        """Merge in `count` rewards, given their sum and their scatter about their own mean."""
        before = self.counts[arm]
        if before == 0:
            self.tried += 1
            self.waiting -= self.unoffered[arm] and self.enabled[arm]
            self.unoffered[arm] = False
        mean = total / count
        gap = mean - self.mean(arm)
        within = scatter + gap * gap * (before / (before + count)) * count
        self.scatter[arm] += within
        self.within_scatter += within
        gap = mean - self.grand_sum / max(self.received, 1)
        self.grand_scatter += (
            scatter + gap * gap * (self.received / (self.received + count)) * count
        )
        self.counts[arm] = before + count
        self.sums[arm] += total
        self.received += count
        self.grand_sum += total
