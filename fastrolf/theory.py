"""The paper's quantities as functions: d_h, the exploration phase, and Theorems 2 to 6.

`arms` is K, `observed` is d, `hidden` is d_h, and `sigma` is the noise's sub-Gaussian scale. All
bounds assume mean rewards within [−1, 1], and the policies that use the paper's constants.
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from fastrolf import checks
from fastrolf.features import as_features
from fastrolf.kernels.rolf.coupling import confidence, lasso_phase_factor, ridge_phase_factor

_PHASE_FACTORS = {"lasso": lasso_phase_factor, "ridge": ridge_phase_factor}


def hidden_dimension(features: ArrayLike, latent: ArrayLike) -> int:
    """d_h of Eq. 6: the rank of what the observed features leave of the latent ones, (I − P_X)U.

    Both tables have a row for each arm. The columns' units don't matter.
    """
    span = as_features(features).basis(standardize=False).vectors
    hidden = checks.floats("latent", latent, 2)
    if len(hidden) != len(span):
        raise ValueError(f"latent has {len(hidden)} rows, but features has {len(span)}")
    hidden = as_features(hidden).basis(standardize=False).vectors
    sines = np.linalg.svd(hidden - span @ (span.T @ hidden), compute_uv=False)
    return int((sines > 1e-8).sum())


def _checked(arms: int, rounds: float, p: float, delta: float, least: int = 1) -> tuple[int, int]:
    checks.between("p", p, 0.5, 1)
    checks.between("delta", delta, 0, 1)
    arms = checks.integer("arms", arms, least, checks.MOST_ARMS + checks.MOST_COLUMNS)
    return arms, checks.integer("the number of rounds", rounds, 1, 10**100)


def _log_factor(size: int, t: float, delta: float) -> float:
    """log(2·size·t²/δ), without the compiler."""
    return confidence.function(size, float(t), delta)  # type: ignore[attr-defined]


def phase_length(
    arms: int,
    horizon: float | None = None,
    estimator: Literal["lasso", "ridge"] = "lasso",
    *,
    p: float = 0.6,
    delta: float = 1e-4,
) -> int:
    """How many of the first `horizon` rounds Algorithm 1 spends on uniform exploration.

    The phase reopens as log t grows. Without a horizon, this is the length of its first unbroken
    stretch. For Appendix B's policy, use "ridge" with K + d arms.
    """
    if estimator not in _PHASE_FACTORS:
        raise ValueError(f'estimator must be "lasso" or "ridge", not {estimator!r}')
    arms, t = _checked(arms, 1 if horizon is None else horizon, p, delta)
    factor = _PHASE_FACTORS[estimator](arms, p)

    def allowed(t: int) -> int:
        return math.floor(factor * _log_factor(arms, t, delta)) + 1

    if horizon is not None:
        return min(t, allowed(t))
    while t <= allowed(t):
        t = allowed(t) + 1
    return t - 1


def lasso_error_bound(
    t: float,
    arms: int,
    observed: int,
    hidden: int,
    sigma: float,
    *,
    p: float = 0.6,
    delta: float = 1e-4,
) -> float:
    """Theorem 2 (Eq. 12): RoLF-Lasso's largest error after the phase, but for a chance 2δ/t².

    In our runs it holds soon after the phase and fails much later: see docs/paper.md.
    """
    arms, t = _checked(arms, t, p, delta)
    size = checks.integer("observed", observed) + checks.integer("hidden", hidden)
    scale = 20 * checks.positive("sigma", sigma) / p
    return scale * math.sqrt(2 * size * _log_factor(arms, t, delta) / t)


def ridge_error_bound(
    t: float, arms: int, sigma: float, *, p: float = 0.6, delta: float = 1e-4
) -> float:
    """Theorem 4: RoLF-Ridge's largest error after the phase, but for a chance 3δ.

    It needs features of unit scale, and like Theorem 2 it fails long after the phase.
    """
    arms, t = _checked(arms, t, p, delta)
    noise = checks.positive("sigma", sigma) / p * math.sqrt(math.log((t + 1) / delta))
    return 2 * math.sqrt(arms / t) * (noise + 1)


def _resampling_regret(horizon: int, arms: int, p: float, delta: float) -> float:
    """The term that Theorems 3, 5 and 6 share: ε-greedy's rounds, each resampled ρ_T times."""
    tries = math.log((horizon + 1) ** 2 / delta) / -math.log(p)
    return 2 * p * math.sqrt(horizon) / (arms - 1) * tries


def lasso_regret_bound(
    horizon: float,
    arms: int,
    observed: int,
    hidden: int,
    sigma: float,
    *,
    p: float = 0.6,
    delta: float = 1e-4,
) -> float:
    """Theorem 3 (Eq. 13): RoLF-Lasso's expected regret.

    The exploration term here is twice Theorem 2's phase. As printed, it lacks the phase's factors
    p² and log(2KT²/δ), and so is less than the phase can cost.
    """
    arms, horizon = _checked(arms, horizon, p, delta, least=2)
    error = lasso_error_bound(horizon, arms, observed, hidden, sigma, p=p, delta=delta)
    return (
        10 * delta * math.log(horizon)
        + 2 * lasso_phase_factor(arms, p) * _log_factor(arms, horizon, delta)
        + _resampling_regret(horizon, arms, p, delta)
        + 4 * horizon * error
    )


def ridge_regret_bound(
    horizon: float, arms: int, observed: int, sigma: float, *, p: float = 0.6, delta: float = 1e-4
) -> float:
    """Theorem 5: RoLF-Ridge's expected regret."""
    arms, horizon = _checked(arms, horizon, p, delta, least=2)
    observed = checks.integer("observed", observed, 1)
    noise = checks.positive("sigma", sigma) / p * math.sqrt(math.log(horizon**2 / delta))
    return (
        6 * delta * math.log(horizon)
        + _resampling_regret(horizon, arms, p, delta)
        + ridge_phase_factor(arms, p) * _log_factor(observed, horizon, delta)
        + 8 * math.sqrt(arms * horizon) * (noise + 1)
    )


def varying_regret_bound(
    horizon: float, arms: int, observed: int, sigma: float, *, p: float = 0.6, delta: float = 1e-4
) -> float:
    """Theorem 6: RoLF-V's expected regret, which is Theorem 5's with K + d for both K and d."""
    size = checks.integer("arms", arms, 1) + checks.integer("observed", observed)
    return ridge_regret_bound(horizon, size, size, sigma, p=p, delta=delta)
