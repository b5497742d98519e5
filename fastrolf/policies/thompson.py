"""Gaussian Thompson sampling, exact without a draw for every arm.

Only draws above a threshold can win, if there are any. An arm's next such round is a geometric
wait away, so it is scheduled ahead and costs nothing until then. In the rare round with none,
every arm is drawn given that it is below, and the winning draw becomes the new threshold. Waits
have no memory, so they can be drawn again whenever an arm or the threshold changes.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastrolf import checks
from fastrolf.features import as_features
from fastrolf.kernels.featureless.normals import draw_above, largest_law, wait_above
from fastrolf.kernels.featureless.reviews import FeaturelessState
from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.fields import Arm, Floats
from fastrolf.kernels.loop.tournament import Tournament
from fastrolf.policies.base import Policy

_PATIENCE = 8  # Scheduled draws for each arm, after which the threshold is found anew.


class ThompsonState(FeaturelessState):
    threshold: float
    schedule: Tournament  # Keyed by minus the value of `clock` at the arm's next high draw.
    clock: int
    latest: Arm  # The last arm rewarded. It is drawn every round, and isn't scheduled.
    effort: int

    def __init__(self, arms: int, rng: np.random.Generator, sigma: float | None) -> None:
        super().__init__(arms, rng, sigma)
        self.threshold, self.schedule, self.latest = np.inf, Tournament(arms, rng), -1

    @inline_kernel
    def deviation(self, arm: int) -> float:
        """The standard deviation of a ranked arm's draws."""
        return self.noise(arm) / math.sqrt(self.counts[arm])

    @inline_kernel
    def _cut(self, arm: int) -> float:
        return (self.threshold - self.mean(arm)) / self.deviation(arm)

    @kernel
    def _next_key(self, arm: int) -> float:
        if arm == self.latest or not self.ranked(arm):
            return -np.inf
        return -(self.clock + 1 + wait_above(self.rng, self._cut(arm)))

    @kernel
    def rebuild(self) -> None:
        for arm in range(len(self.counts)):
            self.schedule.put(arm, self._next_key(arm))
        self.schedule.rebuild()

    @kernel
    def _pick_below(self, best: int, highest: float) -> int:
        for arm in range(len(self.counts)):
            if arm != self.latest and self.ranked(arm):
                draw = self.mean(arm) - self.deviation(arm) * draw_above(self.rng, -self._cut(arm))
                if draw > highest:
                    best, highest = arm, draw
        if best >= 0:
            self.threshold = highest
            self.rebuild()
        return best

    @kernel
    def pick(self) -> int:
        self.clock += 1
        self.chance = np.nan if self.available > 1 else 1.0
        best, highest = -1, -np.inf
        if self.latest >= 0 and self.ranked(self.latest):
            best = self.latest
            highest = self.mean(best) + self.deviation(best) * self.rng.standard_normal()
        if self.effort > _PATIENCE * len(self.counts):
            self.threshold, self.effort = np.inf, 0
            return self._pick_below(best, highest)
        for _ in range(len(self.counts)):
            arm = self.schedule.top()
            if arm < 0 or self.schedule.key(arm) < -self.clock:
                break
            draw = self.mean(arm) + self.deviation(arm) * draw_above(self.rng, self._cut(arm))
            if draw > highest:
                best, highest = arm, draw
            self.schedule.set(arm, self._next_key(arm))
            self.effort += 1
        return best if highest >= self.threshold else self._pick_below(best, highest)

    @kernel
    def learn(self, arm: int, count: int, total: float) -> None:
        before, self.latest = self.latest, arm
        if before != arm and not self.stale:
            self.schedule.set(arm, -np.inf)
            if before >= 0:
                self.schedule.set(before, self._next_key(before))

    @kernel
    def _describe(self, means: Floats, deviations: Floats) -> None:
        for arm in range(len(self.counts)):
            means[arm], deviations[arm] = self.mean(arm), self.deviation(arm)

    def ranked_law(self) -> Floats:
        means, deviations, law = np.zeros((3, len(self.counts)))
        self._describe(means, deviations)
        ranked = self.enabled & (self.counts > 0)
        law[ranked] = largest_law(means[ranked], deviations[ranked])
        return law


class Thompson(Policy):
    """Tries each arm once, then plays the largest of independent draws from N(ȳ, σ²/n).

    `sigma` is the standard deviation of the noise, and is learned if not given. Features are
    ignored.
    """

    def __init__(
        self, features: ArrayLike, *, sigma: float | None = None, seed: checks.Seed = None
    ) -> None:
        sigma, features = checks.noise_scale(sigma), as_features(features)
        state = ThompsonState(len(features), checks.generator(seed), sigma)
        super().__init__(features, state, sigma=sigma)
