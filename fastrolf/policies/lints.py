"""Linear Thompson sampling on the observed features."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from fastrolf import checks
from fastrolf.features import as_features
from fastrolf.kernels.glue.compiler import kernel, nogil_kernel
from fastrolf.kernels.glue.fields import Floats
from fastrolf.kernels.linear.fixed_search import FixedSampler
from fastrolf.kernels.linear.varying_search import VaryingSampler
from fastrolf.policies.base import Policy
from fastrolf.policies.linear import LinearState, linear_options

_DRAWS = 10_000


class LinTSState(LinearState):
    @kernel
    def choose(self) -> int:
        drawn = self.rank(1.0) and self.available > 1
        self.chance = np.nan if drawn else 1.0 / self.leaders.count
        return self.leaders.draw(self.rng)

    @nogil_kernel
    def _tally(self, draws: int, wins: Floats) -> None:
        for _ in range(draws):
            self.rank(1.0)
            for i in range(self.leaders.count):
                wins[self.leaders.arms[i]] += 1 / self.leaders.count

    def law(self) -> Floats:
        if not self.rank(1.0):
            return self.leaders.law()
        wins = self.enabled / self.available  # One draw's worth, so that no propensity is 0.
        self._tally(_DRAWS, wins)
        return wins / wins.sum()


class FixedLinTSState(LinTSState):
    model: FixedSampler


class VaryingLinTSState(LinTSState):
    carried = ("model",)
    model: VaryingSampler


class LinTS(Policy):
    """Plays the largest xᵀθ̃, with θ̃ drawn from N(θ, α²σ²V⁻¹) for ridge regression's θ and V.

    `features` may be `varying(arms, dim)`. `sigma` is learned if not given, and `standardize`
    adds an unpenalised intercept and puts the columns on one scale. Ties are broken afresh at
    random. `probabilities` is estimated from 10,000 draws.

    The paper's baseline is `alpha="paper", sigma=0.1, ridge=0.6, standardize=False`, where α is
    √(48·d·log(1/δ)).
    """

    def __init__(
        self,
        features: ArrayLike,
        *,
        alpha: float | Literal["paper"] = 1.0,
        sigma: float | None = None,
        ridge: float = 0.1,
        delta: float = 1e-4,
        standardize: bool = True,
        seed: checks.Seed = None,
    ) -> None:
        options = linear_options(alpha, sigma, ridge, delta, standardize)
        features = as_features(features)
        if alpha == "paper":
            alpha = math.sqrt(-48 * features.shape[1] * math.log(delta))
        kind = VaryingLinTSState if features.varying else FixedLinTSState
        state = kind(features, checks.generator(seed), alpha, options)
        super().__init__(features, state, **options)
