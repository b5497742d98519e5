"""RoLF-Ridge: Algorithm 2."""

from numpy.typing import ArrayLike

from fastrolf import checks
from fastrolf.features import as_features
from fastrolf.kernels.rolf.coupling import ridge_phase_factor
from fastrolf.kernels.rolf.ridge import RidgeState
from fastrolf.policies.base import Policy
from fastrolf.policies.rolf_options import rolf_options


class RoLFRidge(Policy):
    """RoLF with the doubly robust ridge estimator (Eqs. 14 and 15).

    With `exploration="paper"` and `standardize=False` it is Algorithm 2, whose regret is
    O(√(KT·log T)) (Theorem 5). The defaults depart from that, and carry no such guarantee. The
    arguments are those of `RoLFLasso`.
    """

    def __init__(
        self,
        features: ArrayLike,
        *,
        p: float = 0.6,
        delta: float = 1e-4,
        exploration: int | str | None = None,
        standardize: bool = True,
        seed: checks.Seed = None,
    ) -> None:
        options = rolf_options(p, delta, exploration, standardize)
        rng, features = checks.generator(seed), as_features(features)
        vectors, scales, _ = features.basis(options["standardize"])
        phase = options["exploration"], ridge_phase_factor(len(features), options["p"])
        coupling = options["p"], options["delta"], *phase
        state = RidgeState(vectors, scales, rng, options["standardize"], *coupling)
        super().__init__(features, state, **options)
