"""`LatentUCB`'s guesses at the number of rounds in which a discovery would pay.

An arm that is tried when H·gain first exceeds its cost, with H = c·t, has been put off for a loss
of about 1/c of that cost. So c is 1 while a run may yet end before a pass over the arms could
repay itself, and large afterwards, when a missed arm is the main risk.
"""

import numpy as np

from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.state import State
from fastrolf.kernels.loop.rounds import FOREVER

# c after one pass. The more that an arm's gain rests on the prior, the wider the margin it needs.
_TRIED_PATIENCE, _UNTRIED_PATIENCE, _RARE_PATIENCE = 4.0, 30.0, 10.0

# The search for a rare kind of arm waits for this share of a pass, which is then the most that the
# wait can add to the cost of one. Its horizon is these many passes until the first is over, which
# gives it about half the rounds, and then enough to end the search at once.
_GRACE, _EARLY_SEARCH, _LATE_SEARCH = 1 / 8, 9.0, 1000.0

# Past this many rewards an arm, exploring takes a tiny share of the rounds, and what can still go
# badly wrong is staying on the wrong arm. So c grows as the cube, by up to this much.
_AMPLE_PASSES, _MOST_GROWTH = 550.0, 2000.0

# Past this count an arm's horizon grows as √n, so that near-ties get resolved. Its rare rung's
# grows as n: when the other arms look alike, nothing else can bring back one that began badly.
_SETTLED = 50.0


class Horizons(State):
    """In rounds: for an arm with many rewards, for one with none, and for the rare rung."""

    tried: float
    untried: float
    rare: float

    @kernel
    def guess(self, received: int, arms: int, clarity: float) -> int:
        """Set the horizons, and return the last count of rewards before they must jump.

        `clarity`, at most 1, discounts very noisy rewards such as rare clicks.
        """
        grace = int(_GRACE * arms)
        if received <= arms:
            self.tried = self.untried = received
            self.rare = _EARLY_SEARCH * arms if received > grace else 0.0
            return arms if received > grace else grace
        growth = min((clarity * received / (_AMPLE_PASSES * arms)) ** 3, _MOST_GROWTH)
        self.tried = (_TRIED_PATIENCE + growth) * received
        self.untried = (_UNTRIED_PATIENCE + growth) * received
        self.rare = _RARE_PATIENCE * received + _LATE_SEARCH * arms
        return FOREVER

    @inline_kernel
    def of(self, count: float) -> tuple[float, float]:
        """The horizon of an arm with this many rewards, and that of its rare rung."""
        stretch = 1 + count / _SETTLED
        horizon = self.tried + (self.untried - self.tried) / (1 + count) ** 2
        return np.sqrt(stretch) * horizon, stretch * self.rare
