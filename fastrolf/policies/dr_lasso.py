"""The doubly robust Lasso bandit of Kim and Paik (2019)."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastrolf import checks
from fastrolf.features import Features, as_features
from fastrolf.kernels.algebra.streaming_lasso import StreamingLasso
from fastrolf.kernels.algebra.vectors import combine, multiply
from fastrolf.kernels.glue.compiler import inline_kernel, kernel
from fastrolf.kernels.glue.fields import Counts, Floats, Matrix
from fastrolf.kernels.linear.ties import Leaders
from fastrolf.kernels.loop.rounds import PolicyState
from fastrolf.policies.base import Policy


class DRLassoState(PolicyState):
    carried = ("lasso", "pending", "odds", "averages")

    uniform_rounds: int
    exploration: float
    penalty: float
    clip: float
    table: Matrix  # The fixed features.
    lasso: StreamingLasso
    leaders: Leaders
    direction: Floats  # That of the coefficients, when the leaders were found.
    shares: Floats  # Each arm's weight in `average`.
    average: Floats  # x̄
    pending: Counts  # Each arm's decisions that await a reward,
    odds: Floats  # K·π at the latest of them,
    averages: Matrix  # and x̄ then, where features vary.

    def __init__(self, features: Features, rng: np.random.Generator, options: Any) -> None:
        arms, dim = features.shape
        super().__init__(arms, rng, dim if features.varying else None)
        self.uniform_rounds, self.exploration = options["uniform_rounds"], options["exploration"]
        self.penalty, self.clip = options["penalty"], options["clip"]
        self.table = np.zeros((0, dim)) if features.varying else np.asarray(features)
        self.lasso, self.leaders = StreamingLasso(dim, options["standardize"]), Leaders(arms)
        self.direction, self.average = np.zeros((2, dim))
        self.shares, self.odds = np.ones((2, arms))
        self.pending = np.zeros(arms, np.int64)
        self.averages = np.zeros((len(self.context), dim))

    @inline_kernel
    def _rate(self, t: int) -> float:
        return math.sqrt(math.log(float(t) * max(len(self.average), 1)) / t)

    @kernel
    def uniform_chance(self) -> float:
        """The probability that this decision is uniform."""
        if self.decisions <= self.uniform_rounds:
            return 1.0
        return min(1.0, self.exploration * self._rate(self.decisions))

    @kernel
    def _follow_catalogue(self) -> None:
        if self.stale:
            for arm in range(len(self.shares)):
                self.shares[arm] = self.enabled[arm] / max(self.available, 1)
            combine(self.shares, self.table, self.average)
            self.leaders.count, self.stale = 0, False

    @kernel
    def rank(self) -> None:
        """Find the greedy arms. With fixed features they change only with β's direction."""
        self._follow_catalogue()
        coefficients, size = self.lasso.coefficients, 0.0
        for j in range(len(coefficients)):
            size = max(size, abs(coefficients[j]))
        current = self.leaders.count > 0 and len(self.context) == 0
        for j in range(len(coefficients)):
            value = coefficients[j] / size if size > 0 else 0.0
            current &= value == self.direction[j]
            self.direction[j] = value
        if not current:
            features = self.context if len(self.context) else self.table
            multiply(features, coefficients, self.leaders.scores)
            self.leaders.clear(self)
            self.leaders.offer_all(self)

    @kernel
    def choose(self) -> int:
        self.rank()
        epsilon = self.uniform_chance()
        arm = self.uniform_arm() if self.rng.random() < epsilon else self.leaders.draw(self.rng)
        self.chance = epsilon / self.available + (1 - epsilon) * self.leaders.chance(arm)
        self.pending[arm] += 1
        self.odds[arm] = self.available * self.chance
        if len(self.context):
            combine(self.shares, self.context, self.averages[arm])
        return arm

    @kernel
    def learn(self, arm: int, count: int, total: float) -> None:
        self._follow_catalogue()
        lasso, decided = self.lasso, self.pending[arm] > 0
        self.pending[arm] -= decided
        if len(self.context):
            row, average = self.row, self.averages[arm] if decided else self.row
        else:
            row, average = self.table[arm], self.average
        if lasso.centred:
            reward, middle, unit = total, self.grand_sum / self.received, self.spread()
        else:
            reward, middle, unit = total + self.origin, 0.0, 1.0
        surprise = (reward - lasso.predict(row)) / (self.odds[arm] if decided else 1.0)
        pseudo, reach = lasso.predict(average) + surprise, self.clip * unit
        lasso.include(average, min(max(pseudo, middle - reach), middle + reach))
        if unit > 0:
            lasso.fit(self.penalty * unit * self._rate(self.received))

    def estimates(self) -> Floats:
        lasso, features = self.lasso, self.context if len(self.context) else self.table
        level = lasso.level + self.origin * lasso.centred
        return level + (features - lasso.centre) @ lasso.coefficients

    def law(self) -> Floats:
        self.decisions += 1
        self.rank()
        epsilon = self.uniform_chance()
        return epsilon * self.enabled / self.available + (1 - epsilon) * self.leaders.law()


class DRLasso(Policy):
    """ε-greedy on a Lasso of doubly robust pseudo-rewards against the mean feature row x̄.

    With ρ = √((log t + log d)/t), a round is uniform during the first `uniform_rounds`, and then
    with probability `exploration`·ρ. The pseudo-reward x̄ᵀβ + (y − xᵀβ)/(Kπ) is clipped to
    ±`clip`, and the Lasso has mean squared loss and the penalty `penalty`·ρ. A late reward takes
    π and x̄ from its arm's latest decision, and one with no decision counts as uniform.

    **It can't learn on fixed features**, because x̄ never changes: give it `varying(arms, dim)`.
    `standardize` adds an intercept and measures x̄ and rewards in standard deviations from their
    means, which on fixed features makes it play uniformly. The paper has `standardize=False`.
    """

    def __init__(
        self,
        features: ArrayLike,
        *,
        uniform_rounds: int = 10,
        exploration: float = 1.0,
        penalty: float = 0.5,
        clip: float = 3.0,
        standardize: bool = True,
        seed: checks.Seed = None,
    ) -> None:
        options = {
            "uniform_rounds": checks.integer("uniform_rounds", uniform_rounds),
            "exploration": checks.positive("exploration", exploration),
            "penalty": checks.positive("penalty", penalty),
            "clip": checks.positive("clip", clip),
            "standardize": checks.flag("standardize", standardize),
        }
        features = as_features(features)
        state = DRLassoState(features, checks.generator(seed), options)
        super().__init__(features, state, **options)
