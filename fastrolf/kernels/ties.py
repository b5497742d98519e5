"""The best enabled arm by a vector of scores, where scores that differ only by rounding tie."""

import numpy as np

from fastrolf.kernels.compiler import kernel
from fastrolf.kernels.fields import Arms, Floats, Size
from fastrolf.kernels.ledger import Ledger
from fastrolf.kernels.state import State

_ROUNDING = 1e-10


class Leaders(State):
    """Fill `scores`, call `find`, and the first `count` of `arms` are the ones that tie."""

    scores: Floats
    arms: Arms
    count: Size
    cut: float  # The least score that ties.

    def __init__(self, arms: int) -> None:
        self.scores, self.arms = np.zeros(arms), np.zeros(arms, np.int64)

    @kernel
    def find(self, ledger: Ledger) -> None:
        """Some arm must be enabled."""
        scores, enabled = self.scores, ledger.enabled
        best, first, second = ledger.playable[0], -np.inf, -np.inf
        for arm in range(len(scores)):
            if scores[arm] > second and enabled[arm]:
                second = min(first, scores[arm])
                if scores[arm] > first:
                    best, first = arm, scores[arm]
        self.arms[0], self.count = best, 1
        cut = self.cut = first - _ROUNDING * (abs(first) + ledger.spread())
        if second >= cut:
            count = 0
            for arm in range(len(scores)):
                if scores[arm] >= cut and enabled[arm]:
                    self.arms[count] = arm
                    count += 1
            self.count = max(count, 1)

    @kernel
    def draw(self, rng: np.random.Generator) -> int:
        """One of them, at random."""
        return self.arms[int(rng.random() * self.count) if self.count > 1 else 0]

    @kernel
    def chance(self, arm: int) -> float:
        """The probability that `draw` gives this enabled arm."""
        return (self.scores[arm] >= self.cut) / self.count

    def law(self) -> Floats:
        """The law of `draw`."""
        return np.bincount(self.arms[: self.count], minlength=len(self.arms)) / self.count
