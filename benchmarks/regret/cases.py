"""The problems, their horizons and how many seeds each gets. Every seed draws its own problem."""

import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fastrolf as fr
from fastrolf.kernels.glue.fields import Floats, Matrix

DIM = 8
Shape = Callable[[np.random.Generator, Matrix], Floats]
"""The arms' means, given their features."""


class Case(NamedTuple):
    group: str
    name: str
    draw: Callable[[int], fr.Problem]
    arms: int
    horizon: int
    seeds: int

    @property
    def title(self) -> str:
        return f"{self.name}, K={self.arms}, T={self.horizon}"


def _standard(values: Floats) -> Floats:
    return (values - values.mean()) / values.std()


def _mixed(effects: Callable[[np.random.Generator, int], Floats], explained: float = 0.5) -> Shape:
    """Means of variance about 1, of which the features explain this share."""

    def shape(rng: np.random.Generator, features: Matrix) -> Floats:
        linear = _standard(features @ rng.standard_normal(DIM))
        hidden = _standard(effects(rng, len(features)))
        return np.sqrt(explained) * linear + np.sqrt(1 - explained) * hidden

    return shape


def _gaussian(explained: float) -> Shape:
    return _mixed(lambda rng, arms: rng.standard_normal(arms), explained)


def _sparse(share: float) -> Shape:
    return _mixed(lambda rng, k: rng.standard_normal(k) * (rng.permutation(k) < share * k))


def _mostly_zeros(rng: np.random.Generator, features: Matrix) -> Floats:
    alive = rng.permutation(len(features)) < len(features) / 10
    return _standard(np.exp(1.5 * _gaussian(0.5)(rng, features)) * alive)


def _interactions(rng: np.random.Generator, features: Matrix) -> Floats:
    first, second, third = (_gaussian(1.0)(rng, features) for _ in range(3))
    return _standard(first + second * third)


def _saturating(rng: np.random.Generator, features: Matrix) -> Floats:
    return _standard(np.tanh(_gaussian(0.7)(rng, features) - 1))


def _peak(rng: np.random.Generator, features: Matrix) -> Floats:
    return _standard(np.exp(-np.sum((features - rng.standard_normal(DIM)) ** 2, axis=1) / DIM))


def _failures(rng: np.random.Generator, features: Matrix) -> Floats:
    return _standard((4 + _gaussian(0.8)(rng, features)) * (rng.random(len(features)) < 0.85))


def _uneven_spread(rng: np.random.Generator, features: Matrix) -> Floats:
    spread = np.exp(features[:, 0] / 2)
    return _mixed(lambda rng, arms: rng.normal(0, spread))(rng, features)


def _best_of_three(rng: np.random.Generator, features: Matrix) -> Floats:
    return _standard(np.max([_gaussian(0.9)(rng, features) for _ in range(3)], axis=0))


def _clicks(rate: float, explained: float) -> Shape:
    return lambda rng, x: rate * np.exp(0.4 * _gaussian(explained)(rng, x) - 0.08)


TAILS: dict[str, Shape] = {
    "sparse 10%": _sparse(0.1),
    "sparse 5%": _sparse(0.05),
    "sparse 1%": _sparse(0.01),
    "lognormal": _mixed(lambda rng, arms: rng.lognormal(0, 1, arms)),
    "Student t(3)": _mixed(lambda rng, arms: rng.standard_t(3, arms)),
    "mostly zeros": _mostly_zeros,
    "Laplace": _mixed(lambda rng, arms: rng.laplace(size=arms)),
    "Pareto": _mixed(lambda rng, arms: rng.pareto(2.5, arms)),
}

OTHER_SHAPES: dict[str, Shape] = {
    "left-skewed": _mixed(lambda rng, arms: -rng.exponential(size=arms)),
    "two clusters": _mixed(lambda rng, arms: rng.normal(rng.random(arms) < 0.2, 0.2)),
    "interactions": _interactions,
    "saturating": _saturating,
    "one peak": _peak,
    "chi-square": _mixed(lambda rng, arms: rng.chisquare(1, arms), 0.7),
    "Gumbel": _mixed(lambda rng, arms: rng.gumbel(size=arms), 0.3),
    "uniform": _mixed(lambda rng, arms: rng.random(arms), 0.3),
    "failures": _failures,
    "uneven spread": _uneven_spread,
    "best of three": _best_of_three,
}

# No problem of these kinds had any part in choosing LatentUCB's constants.
HELD_OUT: dict[str, Shape] = {
    "logistic": _mixed(lambda rng, arms: rng.logistic(size=arms), 0.8),
    "Weibull": _mixed(lambda rng, arms: rng.weibull(0.7, arms), 0.2),
    "clipped": lambda rng, x: _standard(np.maximum(_gaussian(0.7)(rng, x), 0)),
    "wave": lambda rng, x: _standard(np.sin(_gaussian(1)(rng, x)) + _gaussian(0.3)(rng, x) / 2),
}

# Noise, and horizons in multiples of K.
TABLES = {
    "arylation.csv": (17.2, (1, 15, 1000)),
    "captions.csv": (0.56, (1, 15, 1000)),
    "buchwald.csv": (5.0, (0.1, 1, 15, 1000)),
    "gb1.csv.gz": (0.1, (0.1, 1, 15)),
}


def draw(shape: Shape, arms: int, noise: float | str, seed: int) -> fr.Problem:
    rng = np.random.default_rng([arms, DIM, seed])
    features = rng.standard_normal((arms, DIM))
    return fr.Problem(features, shape(rng, features), noise)


def at_horizons(
    group: str, name: str, make: Callable[[int], fr.Problem], arms: int, passes: tuple[float, ...]
) -> Iterator[Case]:
    seeds = 200 if arms <= 200 else 100 if arms <= 1000 else 40 if arms <= 4000 else 10
    for horizon in (round(arms * multiple) for multiple in passes):
        if horizon >= 20:
            yield Case(group, name, make, arms, horizon, seeds)


def cases(data: Path | None) -> Iterator[Case]:
    """Every case. Those on real tables need `data`, the folder that holds them."""
    sizes, shares, noises = (20, 200, 2000, 10_000), (0, 0.5, 0.9, 1), (0.1, 1.0)
    for arms, explained, sd in itertools.product(sizes, shares, noises):
        make = functools.partial(draw, _gaussian(explained), arms, sd)
        yield from at_horizons(
            "Gaussian", f"R²={explained}, σ={sd}", make, arms, (0.1, 1, 30, 1000)
        )
    groups = {"Heavy tails": TAILS, "Other shapes": OTHER_SHAPES, "Held out": HELD_OUT}
    for group, shapes in groups.items():
        for (name, shape), (arms, sd) in itertools.product(
            shapes.items(), ((100, 0.5), (1000, 0.2))
        ):
            make = functools.partial(draw, shape, arms, sd)
            yield from at_horizons(group, f"{name}, σ={sd}", make, arms, (1, 15, 300))
    for arms, rate, explained in itertools.product((20, 500), (0.005, 0.05), (0, 0.8)):
        make = functools.partial(draw, _clicks(rate, explained), arms, "bernoulli")
        passes = (1 / rate, 20 / rate)  # 1 and 20 clicks an arm, if they were played evenly.
        yield from at_horizons("Clicks", f"rate {rate:.1%}, R²={explained}", make, arms, passes)
    for file, (sd, multiples) in TABLES.items() if data else ():
        assert data is not None
        table = fr.read_problem(data / file, sd)
        same = functools.partial(lambda problem, seed: problem, table)
        yield from at_horizons("Real tables", file.split(".")[0], same, len(table.means), multiples)
