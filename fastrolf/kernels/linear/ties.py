"""The best of some scored arms, where scores that differ only by rounding tie."""

import numpy as np

from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.fields import Arms, Floats, Size
from fastrolf.kernels.glue.state import State
from fastrolf.kernels.loop.ledger import Ledger

_ROUNDING = 1e-10


class Leaders(State):
    """After `clear` and some `offer`s, the first `count` of `arms` tie for the lead.

    A search may skip any arm whose score it knows to be below `cut`.
    """

    arms: Arms
    count: Size
    best: float
    cut: float
    unit: float  # The size of the rewards, which stands in for that of a score near zero.
    scores: Floats  # Room for a search to work in.

    def __init__(self, arms: int) -> None:
        self.scores, self.arms = np.zeros(arms), np.zeros(arms, np.int64)

    @kernel
    def clear(self, ledger: Ledger) -> None:
        """Start a search. Some arm must be enabled: it leads if every score overflows."""
        self.arms[0], self.count, self.unit = ledger.playable[0], 1, ledger.spread()
        self.best = self.cut = -np.inf

    @inline_kernel
    def expect(self, score: float) -> None:
        """Raise `cut`, knowing that some arm has this score or will be offered with it."""
        self.cut = max(self.cut, score - _ROUNDING * (abs(score) + self.unit))

    @inline_kernel
    def offer(self, arm: int, score: float) -> None:
        """Consider an enabled arm, once."""
        if score >= self.cut:
            self.expect(score)
            place = 0 if self.best < self.cut else min(self.count, len(self.arms) - 1)
            self.arms[place], self.count, self.best = arm, place + 1, max(self.best, score)

    @kernel
    def offer_all(self, ledger: Ledger) -> None:
        """Consider every enabled arm, by `scores`."""
        scores, enabled, cut = self.scores, ledger.enabled, self.cut
        for arm in range(len(scores)):
            if scores[arm] >= cut and enabled[arm]:
                self.offer(arm, scores[arm])
                cut = self.cut

    @kernel
    def draw(self, rng: np.random.Generator) -> int:
        """One of the leaders, at random."""
        return self.arms[int(rng.random() * self.count) if self.count > 1 else 0]

    @kernel
    def chance(self, arm: int) -> float:
        """The probability that `draw` gives this arm, if arms were offered in order."""
        low, high = 0, self.count - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.arms[middle] < arm else (low, middle)
        return (self.arms[low] == arm) / self.count

    def law(self) -> Floats:
        """The law of `draw`."""
        return np.bincount(self.arms[: self.count], minlength=len(self.arms)) / self.count
