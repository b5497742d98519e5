"""A tournament tree: the arm with the largest key, kept up to date in O(log K) a change."""

import numpy as np

from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.fields import Arms, Floats
from fastrolf.kernels.glue.state import State


class Tournament(State):
    """Node i plays nodes 2i and 2i + 1, and arm a is node K + a. Keys start at −∞.

    Equal keys are ranked by a random priority, drawn once, so that ties favour no position.
    """

    keys: Floats
    winners: Arms
    priority: Floats

    def __init__(self, arms: int, rng: np.random.Generator) -> None:
        self.keys = np.full(2 * arms, -np.inf)
        self.winners = np.arange(2 * arms) % arms
        self.priority = rng.random(arms)

    @inline_kernel
    def top(self) -> int:
        """The winning arm."""
        return self.winners[1]

    @inline_kernel
    def key(self, arm: int) -> float:
        """The arm's key."""
        return self.keys[len(self.priority) + arm]

    @inline_kernel
    def put(self, arm: int, key: float) -> None:
        """Set a key without replaying any match. Follow with `rebuild`."""
        self.keys[len(self.priority) + arm] = key

    @inline_kernel
    def _play(self, node: int) -> None:
        keys, winners = self.keys, self.winners
        left, right = 2 * node, 2 * node + 1
        if keys[left] == keys[right]:
            best = left + (self.priority[winners[right]] > self.priority[winners[left]])
        else:
            best = left + (keys[right] > keys[left])
        keys[node], winners[node] = keys[best], winners[best]

    @kernel
    def rebuild(self) -> None:
        """Replay every match, in O(K)."""
        for node in range(len(self.priority) - 1, 0, -1):
            self._play(node)

    @kernel
    def set(self, arm: int, key: float) -> None:
        """Set a key, and replay the matches that it can change."""
        self.put(arm, key)
        node = (len(self.priority) + arm) >> 1
        while node > 0 and (self.winners[node] == arm or key >= self.keys[node]):
            self._play(node)
            node >>= 1

    @kernel
    def runner_up(self) -> float:
        """The largest key but the winner's: the best of those it beat. −∞ for a single arm."""
        node, best = len(self.priority) + self.top(), -np.inf
        while node > 1:
            best = max(best, self.keys[node ^ 1])
            node >>= 1
        return best
