"""The saved form of a result. docs/experiments.md describes it."""

import json
from typing import Any

import numpy as np

from fastrolf import archive
from fastrolf.labels import decode_labels, encode_labels

VERSION = 1
_ARRAYS = ("rounds", "regret", "best_share", "seconds", "pulls")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return getattr(value, "__qualname__", None) or repr(value)


def as_json(settings: dict[str, Any]) -> Any:
    """The settings as a file holds them. An option that JSON can't express becomes text."""
    return json.loads(json.dumps(settings, default=_plain))


def write(path: archive.PathLike, fields: dict[str, Any]) -> None:
    """Save a result's fields."""
    header = {
        "policies": fields["policies"],
        "settings": as_json(fields["settings"]),
        "labels": None if fields["labels"] is None else encode_labels(fields["labels"]),
    }
    arrays = {name: fields[name] for name in _ARRAYS if fields[name] is not None}
    archive.write(path, "result", VERSION, header, arrays)


def read(path: archive.PathLike) -> dict[str, Any]:
    """A result's fields, checked against one another. Unfinished runs have NaN `seconds`."""
    with archive.reading(path, "result", VERSION) as (header, arrays):
        names, settings = tuple(header["policies"]), header["settings"]
        if len(settings["policies"]) != len(names) or not isinstance(settings["seed"], int):
            raise ValueError("its settings are inconsistent")
        policies = () if arrays["regret"].ndim == 2 and len(names) == 1 else (len(names),)
        runs, arms = (*policies, settings["repeats"]), settings["problem"]["arms"]
        expected = {
            "rounds": ((arrays["rounds"].size,), np.int64),
            "regret": ((*runs, arrays["rounds"].size), np.float64),
            "best_share": (runs, np.float64),
            "seconds": (runs, np.float64),
        }
        fields = {"policies": names, "settings": settings, "pulls": None, "labels": None}
        if settings["problem"]["shared"]:
            expected["pulls"] = ((*policies, arms), np.int64)
            fields["labels"] = decode_labels(header["labels"], arms)
        for name, (shape, dtype) in expected.items():
            if (arrays[name].shape, arrays[name].dtype) != (shape, dtype):
                raise ValueError(f"{name} has the wrong shape or type")
            fields[name] = arrays[name].copy()
        if fields["rounds"][-1] != settings["horizon"]:
            raise ValueError("its rounds don't end at its horizon")
    return fields
