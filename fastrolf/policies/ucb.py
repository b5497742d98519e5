"""UCB(δ), which ignores the features."""

import numpy as np
from numpy.typing import ArrayLike

from fastrolf import checks
from fastrolf.features import as_features
from fastrolf.kernels.compiler import kernel
from fastrolf.kernels.rounds import PolicyState
from fastrolf.kernels.tournament import Tournament
from fastrolf.policies.base import Policy


class UCBState(PolicyState):
    width: float
    tree: Tournament

    def __init__(self, arms: int, rng: np.random.Generator, width: float) -> None:
        super().__init__(arms, rng)
        self.width, self.tree = width, Tournament(arms, rng)

    @kernel
    def index(self, arm: int) -> float:
        if not self.enabled[arm]:
            return -np.inf
        return self.mean(arm) + self.width / np.sqrt(self.counts[arm])

    @kernel
    def choose(self) -> int:
        if self.waiting:
            return self.first_pass()
        if self.stale:
            for arm in range(len(self.counts)):
                self.tree.put(arm, self.index(arm))
            self.tree.rebuild()
            self.stale = False
        arm = self.tree.top()
        if self.counts[arm]:
            # Safe while the count at most doubles, if the mean stays above `low`.
            low = self.tree.runner_up() - self.width / np.sqrt(2 * self.counts[arm])
            if self.mean(arm) > low > -np.inf:
                self.hold(arm, low, self.counts[arm] * (self.mean(arm) - low))
                self.room = self.counts[arm]
        return arm

    @kernel
    def learn(self, arm: int, count: int, total: float) -> None:
        if not self.stale:
            self.tree.set(arm, self.index(arm))


class UCB(Policy):
    """Plays the largest ȳ + σ√(2·log(1/δ)/n)."""

    def __init__(
        self, features: ArrayLike, *, sigma: float, delta: float = 1e-4, seed: checks.Seed = None
    ) -> None:
        sigma, delta = checks.positive("sigma", sigma), checks.between("delta", delta, 0, 1)
        features = as_features(features)
        width = sigma * np.sqrt(2 * np.log(1 / delta))
        state = UCBState(len(features), checks.generator(seed), width)
        super().__init__(features, state, sigma=sigma, delta=delta)
