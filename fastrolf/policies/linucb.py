"""LinUCB on the observed features, with or without an id for each arm."""

import math
from typing import Literal

from numpy.typing import ArrayLike

from fastrolf import checks
from fastrolf.features import as_features
from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.glue.fields import Floats
from fastrolf.kernels.linear.fixed_search import FixedOptimist
from fastrolf.kernels.linear.varying_search import VaryingOptimist
from fastrolf.policies.base import Policy
from fastrolf.policies.linear import LinearState, linear_options


class LinUCBState(LinearState):
    @kernel
    def _rank(self) -> None:
        self.rank(math.sqrt(math.log(self.decisions)))

    @kernel
    def choose(self) -> int:
        self._rank()
        self.chance = 1.0 / self.leaders.count
        return self.leaders.draw(self.rng)

    def law(self) -> Floats:
        self.decisions += 1
        self._rank()
        return self.leaders.law()


class FixedLinUCBState(LinUCBState):
    model: FixedOptimist


class VaryingLinUCBState(LinUCBState):
    carried = ("model",)
    model: VaryingOptimist


class LinUCB(Policy):
    """Plays the largest xᵀθ + α·σ·√(log t · xᵀV⁻¹x), for ridge regression's θ and V.

    `features` may be `varying(arms, dim)`. `arm_ids` appends each arm's one-hot id to its
    features, without forming it. `sigma` is learned if not given, and `standardize` adds an
    unpenalised intercept and puts the columns on one scale. Ties are broken afresh at random.

    The paper's baseline is `alpha="paper", sigma=1, ridge=0.6, standardize=False`, where α is
    1 + √(log(2/δ)/2).
    """

    def __init__(
        self,
        features: ArrayLike,
        *,
        alpha: float | Literal["paper"] = 1.5,
        sigma: float | None = None,
        ridge: float = 0.1,
        delta: float = 1e-4,
        arm_ids: bool = False,
        standardize: bool = True,
        seed: checks.Seed = None,
    ) -> None:
        options = linear_options(alpha, sigma, ridge, delta, standardize)
        options["arm_ids"] = checks.flag("arm_ids", arm_ids)
        features = as_features(features)
        if alpha == "paper":
            alpha = 1 + math.sqrt(math.log(2 / delta) / 2)
        kind = VaryingLinUCBState if features.varying else FixedLinUCBState
        state = kind(features, checks.generator(seed), alpha, options)
        super().__init__(features, state, **options)
