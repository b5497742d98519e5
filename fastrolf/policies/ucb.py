"""UCB(δ), which ignores the features."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastrolf import checks
from fastrolf.features import as_features
from fastrolf.kernels.featureless.indices import IndexState
from fastrolf.kernels.glue.compiler import inline_kernel
from fastrolf.policies.base import Policy


class UCBState(IndexState):
    width: float

    def __init__(
        self, arms: int, rng: np.random.Generator, sigma: float | None, delta: float
    ) -> None:
        super().__init__(arms, rng, sigma)
        self.width = math.sqrt(-2 * math.log(delta))

    @inline_kernel
    def bonus(self, count: int) -> float:
        return self.width / math.sqrt(count)


class UCB(Policy):
    """Tries each arm once, then plays the largest ȳ + σ√(2·log(1/δ)/n).

    `sigma` is the standard deviation of the noise, and is learned if not given. The paper's
    baseline is `sigma=1`.
    """

    def __init__(
        self,
        features: ArrayLike,
        *,
        sigma: float | None = None,
        delta: float = 1e-4,
        seed: checks.Seed = None,
    ) -> None:
        sigma, delta = checks.noise_scale(sigma), checks.between("delta", delta, 0, 1)
        features = as_features(features)
        state = UCBState(len(features), checks.generator(seed), sigma, delta)
        super().__init__(features, state, sigma=sigma, delta=delta)
