"""The saved form of a policy. docs/formats.md describes it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastrolf import archive, checks, snapshots
from fastrolf.basis import Basis
from fastrolf.features import Features, assemble
from fastrolf.kernels.glue.cache import is_ours
from fastrolf.labels import decode_labels, encode_labels

if TYPE_CHECKING:
    from fastrolf.policies.base import Policy

VERSION = 2
_BASES = {"standardised": True, "raw": False}

CLASSES: dict[str, type["Policy"]] = {}
"""Every policy class defined so far. A file can name one of these, and can import nothing."""


def stored_name(cls: type["Policy"]) -> str:
    """Our policies go by their names, so that their modules may move. Others add the module."""
    return cls.__name__ if is_ours(cls) else f"{cls.__module__}.{cls.__qualname__}"


def basis_arrays(features: Features) -> archive.Arrays:
    """The factorisations computed so far, under the names they are saved by."""
    arrays: archive.Arrays = {}
    for name, standardize in _BASES.items():
        if standardize in features.bases:
            parts = features.bases[standardize]._asdict()
            arrays |= {f"{name}/{part}": array for part, array in parts.items()}
    return arrays


def write_policy(policy: "Policy", path: archive.PathLike) -> None:
    """Save a policy that nothing else is using."""
    features = policy.features
    snapshots.require_restorable(policy._state, len(features))
    values, state = snapshots.capture(policy._state)
    arrays: archive.Arrays = {f"state/{name}": array for name, array in state.items()}
    if not features.varying:
        arrays["features"] = np.asarray(features)
    arrays |= basis_arrays(features)
    header = {
        "policy": stored_name(type(policy)),
        "options": policy._arguments(),
        "shape": features.shape,
        "labels": encode_labels(features.labels),
        "columns": features.names,
        "state": values,
    }
    archive.write(path, "policy", VERSION, header, arrays)


def _read_basis(name: str, arrays: archive.Arrays, arms: int) -> Basis:
    vectors, scales, rotation = (
        checks.floats(f"{name}/{part}", arrays[f"{name}/{part}"], ndim)
        for part, ndim in zip(Basis._fields, (2, 1, 2), strict=True)
    )
    rank = len(scales)
    fits = vectors.shape == (arms, rank) and rotation.shape == (rank, rank)
    if not (fits and _BASES[name] <= rank <= arms):
        raise ValueError(f"the {name} basis has the wrong shape")
    return Basis(vectors, scales, rotation)


def read_bases(arrays: archive.Arrays, arms: int) -> dict[bool, Basis]:
    """The inverse of `basis_arrays`."""
    return {
        standardize: _read_basis(name, arrays, arms)
        for name, standardize in _BASES.items()
        if f"{name}/vectors" in arrays
    }


def _read_features(header: dict[str, Any], arrays: archive.Arrays) -> Features:
    shape = checks.table_size(*header["shape"])
    if arrays["state/counts"].shape != shape[:1]:
        raise ValueError("the state and the features differ in their number of arms")
    labels = decode_labels(header["labels"], shape[0])
    if "features" not in arrays:
        return assemble(shape, labels, None, {})
    if arrays["features"].shape != shape:
        raise ValueError("the features have the wrong shape")
    bases = read_bases(arrays, shape[0])
    names = None if header["columns"] is None else tuple(header["columns"])
    return assemble(checks.floats("features", arrays["features"], 2), labels, names, bases)


def load(path: archive.PathLike) -> "Policy":
    """The policy that `Policy.save` wrote. It goes on exactly as the saved one would have."""
    with archive.reading(path, "policy", VERSION) as (header, arrays):
        if header["policy"] not in CLASSES:
            raise archive.FormatError(
                f"{path} holds a {header['policy']}: import or define that class before loading"
            )
        policy = CLASSES[header["policy"]](_read_features(header, arrays), **header["options"])
        state = {name.removeprefix("state/"): array for name, array in arrays.items()}
        policy._upgrade(header["version"], header["state"], state)
        policy._restore(header["state"], state)
    return policy
