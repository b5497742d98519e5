"""Checks on arguments. Each names the argument, and returns it in the form that kernels take."""

import decimal
import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastrolf.kernels.loop.guards import BAD_ARM, BAD_REWARD, LARGEST

MOST_ARMS = 10**8
MOST_COLUMNS = 8192
MOST_CELLS = 2 * 10**9
MOST_ROUNDS = 10**15

Seed = int | np.integer | np.random.SeedSequence | None


def integer(name: str, value: Any, least: int = 0, most: int = MOST_ROUNDS) -> int:
    """A whole number in [least, most]. A float such as 1e8 will do."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number: Any = value
    if not least <= number <= most or number != int(number):
        raise ValueError(f"{name} must be a whole number from {least:,} to {most:,}, not {value}")
    return int(number)


def between(name: str, value: Any, low: float, high: float) -> float:
    """A number strictly between `low` and `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not low < float(value) < high:
        raise ValueError(f"{name} must be above {low:g} and below {high:g}, not {value}")
    return float(value)


def positive(name: str, value: Any) -> float:
    """A finite number above zero."""
    return between(name, value, 0, LARGEST)


def flag(name: str, value: Any) -> bool:
    """True or False, and nothing that merely converts to them."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def generator(seed: Any, *stream: int) -> np.random.Generator:
    """A new generator. One seed gives independent draws for each `stream`."""
    if isinstance(seed, np.random.SeedSequence):
        seed, stream = seed.entropy, (*seed.spawn_key, *stream)
    elif not (seed is None or (isinstance(seed, numbers.Integral) and int(seed) >= 0)):
        raise ValueError(
            f"seed must be a whole number from 0, a SeedSequence or None, not {seed!r}"
        )
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream))


def table_size(arms: Any, columns: Any) -> tuple[int, int]:
    """The shape of a table of features, within the limits."""
    arms = integer("the number of arms", arms, 1, MOST_ARMS)
    columns = integer("the number of features", columns, 0, MOST_COLUMNS)
    if arms * columns > MOST_CELLS:
        raise ValueError(f"features may have {MOST_CELLS:,} cells, not {arms:,} × {columns:,}")
    return arms, columns


def floats(name: str, values: ArrayLike, ndim: int) -> NDArray[np.float64]:
    """A C-contiguous array of finite numbers. It may share memory with `values`."""
    if isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False)):
        raise ValueError(f"{name} has masked values: fill them in or leave them out")
    try:
        array = np.asarray(values)
        is_text = array.dtype.kind == "O" and any(isinstance(x, str | bytes) for x in array.flat)
        if is_text or array.dtype.kind not in "biufO":
            raise TypeError(f"got {'text' if is_text or array.dtype.kind in 'US' else array.dtype}")
        array = np.asarray(array, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be an array of real numbers: {error}") from None
    if array.ndim != ndim:
        raise ValueError(f"{name} must be {ndim}-dimensional, not of shape {array.shape}")
    if array.size and not -LARGEST <= array.min() <= array.max() <= LARGEST:
        place = np.unravel_index(np.argmin(np.abs(array) <= LARGEST), array.shape)
        raise ValueError(
            f"{name} must be finite and at most {LARGEST:g} in size, "
            f"but {name}[{', '.join(map(str, place))}] is {array[place]}"
        )
    return array


def one_arm(arm: Any) -> int:
    """A position that fits a kernel's argument. The kernel checks it against the arms."""
    if isinstance(arm, bool) or not isinstance(arm, int | np.integer):
        raise TypeError(f"{BAD_ARM}, not {arm!r}")
    if not 0 <= arm < MOST_ARMS:
        raise ValueError(f"{BAD_ARM}, not {arm}")
    return int(arm)


def one_reward(reward: Any) -> float:
    """A real number. The kernel checks that it is finite."""
    if not isinstance(reward, int | np.bool_ | numbers.Real | decimal.Decimal):
        raise TypeError(f"{BAD_REWARD}, not {reward!r}")
    if isinstance(reward, int) and abs(reward) > LARGEST:
        raise ValueError(BAD_REWARD)
    return float(reward)


def positions(name: str, values: ArrayLike, arms: int) -> NDArray[np.int64]:
    """One arm or several, as a vector of valid positions."""
    array = np.atleast_1d(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(
            f"{name} must be integer positions in one dimension, "
            f"not {array.dtype} of shape {array.shape}"
        )
    if array.size and not 0 <= array.min() <= array.max() < arms:
        row = np.argmax((array < 0) | (array >= arms))
        raise ValueError(f"{name} must be from 0 to {arms - 1}, but {name}[{row}] is {array[row]}")
    return np.ascontiguousarray(array, np.int64)


def noise_level(noise: Any) -> float | str:
    """A standard deviation, or "bernoulli"."""
    if isinstance(noise, str):
        if noise != "bernoulli":
            raise ValueError(f'noise must be a standard deviation or "bernoulli", not {noise!r}')
        return noise
    return 0.0 if noise == 0 else between("noise", noise, 0, math.sqrt(LARGEST))


def noise_scale(sigma: Any) -> float | None:
    """A policy's `sigma`: a standard deviation, or None to learn it."""
    return None if sigma is None else positive("sigma", sigma)
