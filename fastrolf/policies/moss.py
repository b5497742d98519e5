"""MOSS, the minimax-optimal index policy, which ignores the features."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastrolf import checks
from fastrolf.features import as_features
from fastrolf.kernels.featureless.indices import IndexState
from fastrolf.kernels.glue.compiler import inline_kernel
from fastrolf.kernels.loop.rounds import FOREVER
from fastrolf.policies.base import Policy


class MOSSState(IndexState):
    horizon: int  # 0 if unknown.

    def __init__(
        self, arms: int, rng: np.random.Generator, sigma: float | None, horizon: int | None
    ) -> None:
        super().__init__(arms, rng, sigma)
        self.horizon = horizon or 0

    @inline_kernel
    def share(self) -> float:
        """T/K. An unknown T is taken to be the round of the next review."""
        return (self.horizon if self.horizon > 0 else len(self.counts) + self.due) / self.available

    @inline_kernel
    def bonus(self, count: int) -> float:
        share = self.share()
        return 2 * math.sqrt(math.log(share / count) / count) if count < share else 0.0

    @inline_kernel
    def concave_for(self, count: int) -> int:
        return int(self.share() - count) if count < self.share() else FOREVER


class MOSS(Policy):
    """Tries each arm once, then plays the largest ȳ + σ√(4·log⁺(T/(K·n))/n).

    T is `horizon`, or else stays up to a quarter ahead of the rewards so far. K counts the
    enabled arms. `sigma` is the standard deviation of the noise, and is learned if not given.
    """

    def __init__(
        self,
        features: ArrayLike,
        *,
        horizon: float | None = None,
        sigma: float | None = None,
        seed: checks.Seed = None,
    ) -> None:
        horizon = None if horizon is None else checks.integer("horizon", horizon, 1)
        sigma = checks.noise_scale(sigma)
        features = as_features(features)
        state = MOSSState(len(features), checks.generator(seed), sigma, horizon)
        super().__init__(features, state, horizon=horizon, sigma=sigma)
