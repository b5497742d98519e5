"""RoLF-Lasso: Algorithm 1."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastrolf import checks
from fastrolf.basis import reflector
from fastrolf.features import as_features
from fastrolf.kernels.rolf.coupling import lasso_phase_factor
from fastrolf.kernels.rolf.doubly_robust import DoublyRobustState
from fastrolf.kernels.rolf.lasso_bounds import LassoState
from fastrolf.policies.base import Policy
from fastrolf.policies.rolf_options import rolf_options


class RoLFLasso(Policy):
    """RoLF with the doubly robust Lasso estimator (Eqs. 8 to 11).

    With `exploration="paper"`, `penalties="paper"` and `standardize=False` it is Algorithm 1,
    the subject of Theorem 3. The defaults depart from that, and carry no such guarantee.
    `select` is greedy in `estimates` to within 0.6% of the rewards' standard deviation.

    Args:
        features: One row for each arm. A DataFrame's index becomes `labels`.
        p: The coupling probability of Eq. 9, between 1/2 and 1.
        delta: The confidence parameter.
        exploration: By default each arm without a reward is tried once, in random order. A number
            gives that many uniform rounds, and "paper" the phase of Theorem 2.
        penalties: By default λ₁ is a quarter of the rewards' standard deviation, measured whenever
            their number doubles, and λ₂ = λ₁/p. Or give constants (λ₁, λ₂), or "paper".
        sigma: The noise's standard deviation, which only `penalties="paper"` uses.
        standardize: Whiten the features and add an unpenalised intercept, so that the units and
            zeros of features and rewards don't matter.
        seed: Fixes every random choice.
    """

    def __init__(
        self,
        features: ArrayLike,
        *,
        p: float = 0.6,
        delta: float = 1e-4,
        exploration: int | str | None = None,
        penalties: tuple[float, float] | str | None = None,
        sigma: float | None = None,
        standardize: bool = True,
        seed: checks.Seed = None,
    ) -> None:
        options = rolf_options(p, delta, exploration, standardize)
        penalties, sigma = _checked_penalties(penalties, sigma)
        rng, features = checks.generator(seed), as_features(features)
        vectors, _, rotation = features.basis(options["standardize"])
        (arms, rank), p = vectors.shape, options["p"]
        if options["standardize"]:
            # The basis shrinks its pivot arms hardest, so they must not depend on the row order.
            pivots = np.asarray(rng.choice(arms, rank, replace=False))
        else:
            vectors, pivots = vectors @ rotation, np.arange(rank)
        basis = vectors, pivots, reflector(vectors, pivots)
        phase = options["exploration"], lasso_phase_factor(arms, p)
        rest = rng, options["standardize"], p, options["delta"], *phase
        first, second = penalties if isinstance(penalties, tuple) else (0.0, 0.0)
        if sigma is None and math.isclose(second, first / p, rel_tol=1e-14):
            state = LassoState(*basis, first, *rest)
        else:
            state = DoublyRobustState(*basis, (first, second), sigma or 0.0, *rest)
        super().__init__(features, state, **options, penalties=penalties, sigma=sigma)


def _checked_penalties(penalties: Any, sigma: Any) -> tuple[Any, float | None]:
    if isinstance(penalties, str) and penalties == "paper":
        if sigma is None:
            raise ValueError('penalties="paper" needs sigma, the noise\'s standard deviation')
        return penalties, checks.positive("sigma", sigma)
    if sigma is not None:
        raise ValueError('sigma is used only with penalties="paper"')
    if penalties is None:
        return None, None
    if np.shape(penalties) != (2,):
        raise ValueError(f'penalties must be None, "paper" or a pair (λ₁, λ₂), not {penalties!r}')
    return tuple(checks.positive("penalties", penalty) for penalty in penalties), None
