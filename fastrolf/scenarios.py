"""The problems of the paper. To draw one for each repeat, give `simulate` a `functools.partial`."""

import math
from typing import Literal, get_args

import numpy as np

from fastrolf import checks
from fastrolf.problems import Problem, draws

Span = Literal["inside", "around", "apart"]


def scenario_1(observed: int, noise: float | str = 0.1, seed: checks.Seed = None) -> Problem:
    """Section 6 (i): 50 arms with 31 features, of which 1, 15 or 30 are `observed` in Figure 2."""
    return Problem.gaussian(50, observed, 31, noise, seed)


def scenario_2(arms: int, noise: float | str = 0.1, seed: checks.Seed = None) -> Problem:
    """Section 6 (ii): K of 60 features are observed. Figure 3 has 20, 30 and 40 `arms`."""
    return Problem.gaussian(checks.integer("arms", arms, 1, 60), arms, 60, noise, seed)


def scenario_3(arms: int, noise: float | str = 0.1, seed: checks.Seed = None) -> Problem:
    """Section 6 (iii): 2K features, all observed. Figure 4 has 15, 20 and 30 `arms`."""
    arms = checks.integer("arms", arms, 1)
    return Problem.gaussian(arms, 2 * arms, 2 * arms, noise, seed)


def table_1(
    case: Span,
    arms: int = 50,
    observed: int = 15,
    latent: int | None = None,
    noise: float | str = 0.1,
    seed: checks.Seed = None,
) -> Problem:
    """Table 1: the span of the `latent` features lies inside, around or apart from the observed.

    By default there are `observed` latent features, or K for "around", which makes d + d_h equal
    to d, K and min(2d, K) in the three cases. All features have unit variance.
    """
    if case not in get_args(Span):
        raise ValueError(f'case must be "inside", "around" or "apart", not {case!r}')
    arms, observed = checks.table_size(arms, checks.integer("observed", observed, 1))
    if latent is None:
        latent = max(arms, observed) if case == "around" else observed
    latent = checks.integer("latent", latent, observed if case == "around" else 1)
    checks.table_size(arms, latent)
    rng = draws(seed)
    seen, hidden = rng.standard_normal((arms, observed)), rng.standard_normal((arms, latent))
    if case == "inside":
        hidden = seen @ rng.standard_normal((observed, latent)) / math.sqrt(observed)
    elif case == "around":
        seen = hidden @ rng.standard_normal((latent, observed)) / math.sqrt(latent)
    return Problem._linear(seen, hidden, noise, rng)


def theorem_1(horizon: float, observed: int = 2, latent: int = 2, noise: float = 0.1) -> Problem:
    """Appendix C.1's three arms, on which the observed features alone lose T/3.

    The best arm a* looks exactly like a′, which is 2/3 worse. a′ has half its latent features +1
    and half −1, as the proof's text says, so `latent` must be even. The horizon is at least 4d².
    """
    _, observed = checks.table_size(3, checks.integer("observed", observed, 1))
    horizon = checks.integer("horizon", horizon, 4 * observed**2)
    latent = checks.integer("latent", latent, 2, checks.MOST_COLUMNS)
    if latent % 2:
        raise ValueError(f"latent must be even, not {latent}")
    seen = np.outer([-1, -1, 1], np.full(observed, observed / math.sqrt(horizon)))
    hidden = np.array([np.ones(latent), np.resize([1.0, -1.0], latent), -np.ones(latent)])
    means = seen.mean(axis=1) / 3 + 2 * hidden.mean(axis=1) / 3
    problem = Problem(seen, means, noise, labels=["a*", "a'", "a_o"])
    problem.latent = hidden
    return problem
