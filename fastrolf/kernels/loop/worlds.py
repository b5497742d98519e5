"""The round loop, and the sources of rewards that it can run against."""

import numpy as np

from fastrolf.kernels.glue.compiler import inline_kernel, nogil_kernel
from fastrolf.kernels.glue.fields import Bits, Counts, Floats, Local
from fastrolf.kernels.glue.intrinsics import call_c, call_float
from fastrolf.kernels.glue.state import State
from fastrolf.kernels.loop.guards import BAD_REWARD, in_range
from fastrolf.kernels.loop.noise import WIDEST, Drawn, Noise
from fastrolf.kernels.loop.rounds import PolicyState, extend_streak, select, settle, update

_BLOCK = 512  # The most rounds that one `replay` plays.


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

    @inline_kernel
    def replay(self, policy: PolicyState, stop: int) -> None:
        """Optionally play some of the open streak, faster than `advance` but to the same bits."""

    def play(self, policy: PolicyState, stops: Counts, scores: Floats) -> None:
        """`advance`, with anything that Python must do around it."""
        self.advance(policy, stops, scores)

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
                if policy.decisions < policy.until:
                    self.replay(policy, stops[i])
            if self.played == stops[i]:
                scores[i] = self.score


class NoisyWorld(World):
    """Known means, seen through Gaussian noise or as 0/1 rewards."""

    means: Floats
    best: float
    noise: float
    bernoulli: bool
    source: Noise

    def __init__(self, means: Floats, noise: float | str, rng: np.random.Generator) -> None:
        super().__init__(len(means))
        self.means, self.best = means, float(means.max())
        self.bernoulli = isinstance(noise, str)
        self.noise = 0.0 if isinstance(noise, str) else noise
        self.source = Noise(rng)

    @inline_kernel
    def draw(self, arm: int) -> float:
        """The arm's reward under the present `means` and `best`."""
        mean, source = self.means[arm], self.source
        self.score += self.best - mean
        a, b, c, n, reward = self._reward(mean, source.a, source.b, source.c, source.n)
        source.a, source.b, source.c, source.n = a, b, c, n
        return reward

    @inline_kernel
    def _reward(self, mean: float, a: Bits, b: Bits, c: Bits, n: Bits) -> Drawn:
        if self.bernoulli:
            a, b, c, n, draw = self.source.next_uniform(a, b, c, n)
            return a, b, c, n, 1.0 * (draw < mean)
        a, b, c, n, draw = self.source.next_normal(a, b, c, n)
        return a, b, c, n, mean + self.noise * draw

    @inline_kernel
    def pull(self, policy: PolicyState, arm: int) -> float:
        return self.draw(arm)

    @inline_kernel
    def _cannot_end(self, policy: PolicyState, mean: float, rounds: int) -> bool:
        """Whether the streak would outlast so many rounds of the least reward, or the greatest."""
        reach = self.bernoulli + WIDEST * self.noise + 1e-6 * (abs(mean) + abs(policy.origin))
        count, over = policy.streak_count + rounds - 1, False
        for reward in (mean - reach, mean + reach):
            total = policy.streak_sum + (rounds - 1) * (reward - policy.origin)
            over |= extend_streak(policy, count, total, 0.0, reward)[3]
        return policy.streak_count > 0 and not over

    @inline_kernel
    def replay(self, policy: PolicyState, stop: int) -> None:
        """Play a block of rounds with every running value in a register."""
        arm, source, before = policy.held, self.source, policy.streak_count
        most = min(stop - self.played, policy.until - policy.decisions, _BLOCK)
        mean, score, over = self.means[arm], self.score, False
        count, total, squares = before, policy.streak_sum, policy.streak_squares
        a, b, c, n, gap = source.a, source.b, source.c, source.n, self.best - mean
        if self._cannot_end(policy, mean, most):
            for _ in range(most):
                score += gap
                a, b, c, n, reward = self._reward(mean, a, b, c, n)
                count, total, squares = extend_streak(policy, count, total, squares, reward)[:3]
        else:
            for _ in range(most):
                score += gap
                a, b, c, n, reward = self._reward(mean, a, b, c, n)
                count, total, squares, over = extend_streak(policy, count, total, squares, reward)
                if over:
                    break
        source.a, source.b, source.c, source.n = a, b, c, n
        policy.streak_count, policy.streak_sum, policy.streak_squares = count, total, squares
        rounds, self.score = count - before, score
        policy.decisions += rounds
        self.pulls[arm] += rounds
        self.played += rounds
        if over:
            settle(policy)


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
