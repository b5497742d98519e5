"""RoLF-V (Appendix B): features that vary, and a hidden offset for each arm."""

from typing import Any, Literal

import numpy as np

from fastrolf import checks
from fastrolf.features import Features, varying
from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.glue.fields import Floats
from fastrolf.kernels.linear.ties import Leaders
from fastrolf.kernels.linear.varying_search import VaryingSampler
from fastrolf.kernels.rolf.coupling import CoupledState, ridge_phase_factor
from fastrolf.policies.base import Policy
from fastrolf.policies.rolf_options import rolf_options


class RoLFVState(CoupledState):
    carried = (*CoupledState.carried, "model")

    model: VaryingSampler  # Eq. 15 on x̃ = (x, one-hot id), which Eq. 14 equals exactly.
    leaders: Leaders
    priority: Floats  # Ranks arms that tie, so that the greedy arm is known before it is played.

    def __init__(
        self, arms: int, dim: int, rng: np.random.Generator, options: dict[str, Any]
    ) -> None:
        p = options["p"]
        factor = ridge_phase_factor(arms + dim, p)
        super().__init__(arms, rng, p, options["delta"], options["exploration"], factor, dim)
        self.model = VaryingSampler(arms, dim, p, options["standardize"], offsets=True)
        self.leaders, self.priority = Leaders(arms), rng.random(arms)

    @kernel
    def greedy(self, may_hold: bool) -> int:
        leaders = self.leaders
        leaders.clear(self)
        self.model.search(self, 0.0, leaders)
        best = leaders.arms[0]
        for i in range(1, leaders.count):
            if self.priority[leaders.arms[i]] > self.priority[best]:
                best = leaders.arms[i]
        return best

    @kernel
    def learn(self, arm: int, count: int, total: float) -> None:
        self.model.absorb(self, arm, total)

    def estimates(self) -> Floats:
        return self.model.estimates(self)


class RoLFV(Policy):
    """RoLF-Ridge for features that change every round, at O(Kd + d²) a round.

    An arm's mean is xᵀθ for this round's features x, plus a fixed offset of its own. Pass the
    K×d features to `select` and `estimates`, and the played arm's row to `update`. In place of
    `arms` and `dim`, it takes a `VaryingProblem`'s `features`.

    `exploration` is None to try each arm once, a number of uniform rounds, or "paper" for
    Theorem 6's phase. `standardize` adds an unpenalised intercept and scales each column's
    penalty to its range, so that units don't matter. The paper has `exploration="paper"` and
    `standardize=False`.
    """

    def __init__(
        self,
        arms: int | Features,
        dim: int | None = None,
        *,
        p: float = 0.6,
        delta: float = 1e-4,
        exploration: int | Literal["paper"] | None = None,
        standardize: bool = True,
        seed: checks.Seed = None,
    ) -> None:
        options = rolf_options(p, delta, exploration, standardize)
        if dim is None and isinstance(arms, Features) and getattr(arms, "varying", False):
            features = arms
        elif dim is None or np.ndim(arms):
            raise TypeError(
                "RoLFV takes the numbers of arms and of features, or a VaryingProblem's features: "
                "for a fixed table, use RoLFRidge"
            )
        else:
            features = varying(*checks.table_size(arms, dim))
        state = RoLFVState(len(features), features.shape[1], checks.generator(seed), options)
        super().__init__(features, state, **options)
