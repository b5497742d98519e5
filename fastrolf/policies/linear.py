"""What LinUCB and LinTS share: a ridge model of the observed features, and its noise scale."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from fastrolf import checks
from fastrolf.features import Features
from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.glue.fields import Floats
from fastrolf.kernels.linear.regression import Regression
from fastrolf.kernels.linear.ties import Leaders
from fastrolf.kernels.loop.rounds import PolicyState


def linear_options(alpha: Any, sigma: Any, ridge: Any, delta: Any, standardize: Any) -> Any:
    """The five, checked."""
    if isinstance(alpha, str) and alpha != "paper":
        raise ValueError(f'alpha must be a number or "paper", not {alpha!r}')
    return {
        "alpha": alpha if isinstance(alpha, str) else checks.positive("alpha", alpha),
        "sigma": checks.noise_scale(sigma),
        "ridge": checks.between("ridge", ridge, 1e-50, 1e50),
        "delta": checks.between("delta", delta, 0, 1),
        "standardize": checks.flag("standardize", standardize),
    }


class LinearState(PolicyState):
    """A subclass declares the field `model`, whose kind says how it searches for the best arm."""

    if TYPE_CHECKING:
        model: Regression
    alpha: float
    sigma: float  # 0 if it is learned.
    leaders: Leaders

    def __init__(
        self, features: Features, rng: np.random.Generator, alpha: float, options: dict[str, Any]
    ) -> None:
        arms, dim = features.shape
        super().__init__(arms, rng, dim if features.varying else None)
        self.alpha, self.sigma, self.leaders = alpha, options["sigma"] or 0.0, Leaders(arms)
        settings = options["ridge"], options["standardize"], options.get("arm_ids", False)
        kind = self.fields["model"].kind
        if features.varying:
            self.model = kind(arms, dim, *settings)
        else:
            vectors, scales, _ = features.basis(options["standardize"])
            self.model = kind(vectors, scales, *settings)

    @kernel
    def noise(self) -> float:
        """σ. A learned one comes from the ridge objective and one observation's worth of the
        rewards' own variance. While all rewards are equal, any positive value serves.

        σ/√λ is also the prior spread of the arms' offsets. Were it to fall below their real
        spread, as it would in low noise, untried arms would be shut out.
        """
        if self.sigma > 0:
            return self.sigma
        variance = (self.model.residual + self.spread() ** 2) / max(self.received, 1)
        if self.model.offsets:
            freedom = max(self.tried - len(self.model.diagonal), 1)
            variance = max(variance, self.model.between_arms(self) / freedom)
        return math.sqrt(variance) if variance > 0 else 1.0

    @kernel
    def rank(self, boost: float) -> bool:
        """Find the leaders at the scale boost·α·σ. False if nothing is known of them yet."""
        model, leaders = self.model, self.leaders
        model.prepare(self)
        leaders.clear(self)
        if model.centred and self.received == 0:
            leaders.scores.fill(0.0)
            leaders.offer_all(self)
            return False
        if model.offer_unknown(self, leaders):
            return False
        model.search(self, boost * self.alpha * self.noise(), leaders)
        return True

    @kernel
    def learn(self, arm: int, count: int, total: float) -> None:
        self.model.absorb(self, arm, total)

    def estimates(self) -> Floats:
        return self.model.estimates(self)
