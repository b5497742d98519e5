"""Lines 4 to 15 of Algorithm 1: the exploration phase, ε-greedy, and the coupled resampling.

A try matches its pseudo-action (Eq. 9) with probability p, whichever arm was drawn. So the arm
that is played has exactly the ε-greedy law, and a round is unmatched, independently of it, with
probability (1 − p)^tries. Neither needs the loop: the next exploring round and the next
unmatched one are drawn ahead, and the rounds between them can be a streak.
"""

import math
from typing import ClassVar

import numpy as np

from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.glue.fields import Floats
from fastrolf.kernels.loop.rounds import FOREVER, PolicyState


@kernel
def confidence(arms: int, t: float, delta: float) -> float:
    """log(2Kt²/δ), the factor in the exploration phase and in both penalties."""
    return math.log(2.0 * arms * t * t / delta)


def lasso_phase_factor(arms: int, p: float) -> float:
    """Theorem 2: the phase lasts while it is no longer than this times log(2Kt²/δ)."""
    return 8 * (math.sqrt(arms) + 1 / p) ** 2 * (p * arms / (1 - p)) ** 2


def ridge_phase_factor(arms: int, p: float) -> float:
    """Theorem 4: the same for the ridge estimator."""
    return 32 * (arms / (1 - p)) ** 2


class CoupledState(PolicyState):
    """What the RoLF policies share. A subclass supplies the estimator, through `greedy`."""

    carried: ClassVar[tuple[str, ...]] = ("explored",)

    p: float
    delta: float
    tries_each_arm: bool  # The exploration phase is the first pass,
    phase_rounds: int  # or this many uniform rounds,
    phase_factor: float  # or the paper's, if this is positive.
    explored: int
    next_exploring: int
    next_unmatched: int
    peeking: bool

    def __init__(
        self,
        arms: int,
        rng: np.random.Generator,
        p: float,
        delta: float,
        exploration: int | str | None,
        phase_factor: float,
        varying: int | None = None,
    ) -> None:
        super().__init__(arms, rng, varying)
        self.p, self.delta, self.tries_each_arm = p, delta, exploration is None
        self.phase_rounds = exploration if isinstance(exploration, int) else 0
        self.phase_factor = phase_factor if exploration == "paper" else 0.0

    @kernel
    def greedy(self, may_hold: bool) -> int:
        """Line 8: the enabled arm with the best estimate. Hold it only if `may_hold`.

        A hold must be good for any number of decisions: it is `choose` that sets `until`.
        """
        raise NotImplementedError

    @kernel
    def phase_opens(self) -> float:
        """Line 5: a round is uniform if its t is at least this."""
        if self.explored < self.phase_rounds:
            return 0.0
        if self.phase_factor == 0:
            return np.inf
        start = confidence(len(self.counts) + len(self.row), 1.0, self.delta)
        return math.exp((self.explored / self.phase_factor - start) / 2)

    @kernel
    def _next_event(self, unmatched: bool) -> int:
        """The first exploring (or unmatched) round from this one on, drawn by thinning."""
        t, ceiling = float(self.decisions), 0.0
        while 1 <= t < FOREVER:
            if unmatched:
                tries = math.floor(math.log((t + 1) ** 2 / self.delta) / -math.log(self.p)) + 1
                chance = (1 - self.p) ** float(tries)
            else:
                chance = 1 / math.sqrt(t)
            if ceiling > 0:
                if self.rng.random() * ceiling < chance:
                    return int(t)
                t += 1
            if not 0 < chance <= 1:
                break
            ceiling = chance  # Both chances only fall with t.
            t += np.floor(math.log1p(-self.rng.random()) / math.log1p(-ceiling))
        return FOREVER

    @kernel
    def choose(self) -> int:
        if self.peeking:
            return self.greedy(False)
        t = self.decisions
        if self.tries_each_arm and self.waiting > 0:
            return self.first_pass()
        opens = self.phase_opens()
        if t >= opens:
            self.explored += 1
            self.chance = 1.0 / self.available
            return self.uniform_arm()
        if self.next_exploring < t:
            self.next_exploring = self._next_event(False)
        if self.next_unmatched < t:
            self.next_unmatched = self._next_event(True)
        self.drops += self.next_unmatched == t
        exploring = self.next_exploring == t and self.available > 1
        best = self.expired
        if best < 0:
            best = self.greedy(not exploring and self.drops == 0)
        if self.held >= 0:
            self.until = min(self.next_exploring, self.next_unmatched, int(min(opens, FOREVER))) - 1
        self.dithered = not exploring and self.available > 1
        if not exploring:
            return best
        self.chance = 1 / (math.sqrt(t) * (self.available - 1))
        arm = self.playable[int(self.rng.random() * (self.available - 1))]
        return self.playable[self.available - 1] if arm == best else arm

    def peek(self) -> int:
        """`greedy`, for a copy. It goes through `choose`, so that no solver is compiled twice."""
        self.peeking = True
        return self.choose()

    def law(self) -> Floats:
        if self.tries_each_arm and self.waiting:
            return self.first_pass_law()
        self.decisions += 1
        if self.decisions >= self.phase_opens() or self.available == 1:
            return self.enabled / self.available
        epsilon = 1 / math.sqrt(self.decisions)
        law = np.where(self.enabled, epsilon / (self.available - 1), 0.0)
        law[self.held if self.held >= 0 else self.peek()] = 1 - epsilon
        return law
