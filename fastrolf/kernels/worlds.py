"""The round loop, and the sources of rewards that it can run against."""

import numpy as np

from fastrolf.kernels.compiler import inline_kernel, nogil_kernel
from fastrolf.kernels.fields import Counts, Floats, Local
from fastrolf.kernels.guards import BAD_REWARD, in_range
from fastrolf.kernels.intrinsics import call_c, call_float
from fastrolf.kernels.rounds import PolicyState, select, update
from fastrolf.kernels.state import State


class World(State):
    """Plays rounds against a policy. A subclass says where rewards come from."""

    played: int
    score: float  # Cumulative pseudo-regret, or cumulative reward where the means are unknown.
    pulls: Counts
    paused: bool  # Another thread sets this to make `advance` return after the present round.

    def __init__(self, arms: int) -> None:
        self.pulls = np.zeros(arms, np.int64)

    @inline_kernel
    def present(self, policy: PolicyState) -> None:
        """Set up the round that is about to be decided."""

    @inline_kernel
    def pull(self, policy: PolicyState, arm: int) -> float:
        """Draw the arm's reward, and add to `score`."""
        raise NotImplementedError

    @nogil_kernel
    def advance(self, policy: PolicyState, stops: Counts, scores: Floats) -> None:
        """Play on to each round number in `stops`, and note the score there."""
        for i in range(len(stops)):
            while self.played < stops[i]:
                if self.paused:
                    return
                self.present(policy)
                arm = select(policy)
                reward = self.pull(policy, arm)
                self.pulls[arm] += 1
                self.played += 1
                update(policy, arm, reward)
            if self.played == stops[i]:
                scores[i] = self.score


class NoisyWorld(World):
    """Known means, seen through Gaussian noise or as 0/1 rewards."""

    rng: np.random.Generator
    means: Floats
    best: float
    noise: float
    bernoulli: bool

    def __init__(self, means: Floats, noise: float | str, rng: np.random.Generator) -> None:
        super().__init__(len(means))
        self.rng, self.means, self.best = rng, means, float(means.max())
        self.bernoulli = isinstance(noise, str)
        self.noise = 0.0 if isinstance(noise, str) else noise

    @inline_kernel
    def draw(self, arm: int) -> float:
        """The arm's reward under the present `means` and `best`."""
        mean = self.means[arm]
        self.score += self.best - mean
        if self.bernoulli:
            return 1.0 if self.rng.random() < mean else 0.0
        return mean + self.noise * self.rng.standard_normal()

    @inline_kernel
    def pull(self, policy: PolicyState, arm: int) -> float:
        return self.draw(arm)


class FunctionWorld(World):
    """Rewards from the user's compiled function of the arm."""

    code: Local
    is_c: bool

    def __init__(self, arms: int, owner: object, code: int, is_c: bool) -> None:
        super().__init__(arms)
        self._owner = owner  # Keeps the code alive.
        self.code, self.is_c = code, is_c

    @inline_kernel
    def pull(self, policy: PolicyState, arm: int) -> float:
        reward = call_c(self.code, arm) if self.is_c else call_float(self, self.code, (arm,))
        if not in_range(reward):
            raise ValueError(BAD_REWARD)
        self.score += reward
        return reward
