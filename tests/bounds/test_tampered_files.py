"""A file that passes the checksums, but holds any values at all, keeps every kernel in bounds."""

import contextlib

import numpy as np
import pytest

import fastrolf as fr
from fastrolf import archive
from fastrolf.kernels.algebra import vectors
from fastrolf.policies.storage import VERSION
from tests.play import EVERY, build, play, shown, small_problem

FLOATS = [np.nan, np.inf, -np.inf, 0.0, -1.0, 1.0, 2.0, 1e300, -1e300]


def test_bounds_checking_is_on():
    with pytest.raises(IndexError):
        vectors.dot(np.ones(3), np.ones(2))


def tamper(value, arms, rng):
    """Another value of the same type. Most integers are within the range that loading allows."""
    integers = [-1, 0, 1, arms - 1, arms, rng.integers(arms), rng.choice([-2, 2**40, 2**62])]
    if isinstance(value, np.ndarray):
        pool = {"f": FLOATS, "i": integers[: rng.integers(2, 8)], "b": [False, True]}
        junk = rng.choice(pool[value.dtype.kind], value.shape if rng.random() < 0.5 else None)
        return np.where(rng.random(value.shape) < rng.choice([0.3, 1]), junk, value)
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        return float(rng.choice(FLOATS)).hex()
    return int(rng.choice(integers)) if isinstance(value, int) else value


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("arms", [5, 500])
def test_tampered_state(name, arms, tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    features, means, noise = small_problem(arms, rounds=arms + 40)
    policy, path, rng = build(name, features), tmp_path / "policy", np.random.default_rng(arms)
    play(policy, features, means, noise)
    policy.save(path)
    with archive.reading(path, "policy", VERSION) as (header, arrays):
        fields = header["state"] | {key: arrays[key] for key in arrays if key.startswith("state/")}
    loaded = 0
    for first in fields:
        chosen = {first, *rng.choice(list(fields), rng.integers(3))}
        changed = {key: tamper(fields[key], arms, rng) for key in sorted(chosen)}
        values = header["state"] | {key: changed[key] for key in changed if key not in arrays}
        contents = arrays | {key: changed[key] for key in changed if key in arrays}
        archive.write(path, "policy", VERSION, header | {"state": values}, contents)
        with contextlib.suppress(ValueError, fr.ConvergenceError):  # Anything but IndexError.
            tampered = fr.load(path)
            loaded += 1
            if tampered.enabled.any():
                assert set(play(tampered, features, means, noise[:12])) <= set(range(arms)), changed
            tampered.estimates(*shown(tampered, features))
    assert loaded > len(fields) / 2
