"""What LinUCB and LinTS share: a ridge model of the observed features, and its noise scale."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from fastrolf import checks
from fastrolf.features import Features
from fastrolf.kernels.compiler import kernel
from fastrolf.kernels.fields import Floats
from fastrolf.kernels.fixed_model import FixedModel
from fastrolf.kernels.rounds import PolicyState
from fastrolf.kernels.ties import Leaders
from fastrolf.kernels.varying_model import VaryingModel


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
    """A subclass supplies `score`, and declares the field `model` as one of the two kinds."""

    if TYPE_CHECKING:
        model: FixedModel | VaryingModel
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
        if features.varying:
            self.model = VaryingModel(arms, dim, *settings)
        else:
            vectors, scales, _ = features.basis(options["standardize"])
            self.model = FixedModel(vectors, scales, *settings)

    @kernel
    def score(self, scale: float, out: Floats) -> None:
        """Score every arm for this decision. `scale` is α·σ."""
        raise NotImplementedError

    @kernel
    def noise(self) -> float:
        """σ. A learned one comes from the ridge objective and one observation's worth of the
        rewards' own variance. While all rewards are equal, any positive value serves.
        """
        if self.sigma > 0:
            return self.sigma
        variance = (self.model.residual + self.spread() ** 2) / max(self.received, 1)
        return math.sqrt(variance) if variance > 0 else 1.0

    @kernel
    def rank(self) -> bool:
        """Find the leaders. False if they are arms that the model knows nothing about yet."""
        self.model.prepare(self)
        known = not self.model.flag_unknown(self, self.leaders.scores)
        if known:
            self.score(self.alpha * self.noise(), self.leaders.scores)
        self.leaders.find(self)
        return known

    @kernel
    def learn(self, arm: int, count: int, total: float) -> None:
        self.model.absorb(self, arm, total)

    def estimates(self) -> Floats:
        self.model.prepare(self)
        return self.model.estimates(self)
