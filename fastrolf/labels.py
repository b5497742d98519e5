"""Arms' labels as JSON and back, keeping their types."""

import datetime
import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np

_AS_TEXT: dict[str, tuple[type, Any]] = {
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.fromisoformat),
    "uuid": (uuid.UUID, uuid.UUID),
}


def as_python(labels: Any) -> Any:
    """NumPy's labels as Python's. Left alone, it would turn times in nanoseconds into integers."""
    if not isinstance(labels, np.ndarray | np.generic):
        return labels
    return (labels.astype("M8[us]") if labels.dtype == "M8[ns]" else labels).tolist()


def _encode(label: Any) -> Any:
    label = as_python(label)
    if label is None or isinstance(label, str | int | float):
        return label
    if isinstance(label, tuple):
        return [_encode(part) for part in label]
    for name, (kind, _) in _AS_TEXT.items():
        if isinstance(label, kind):
            return {name: str(label)}
    raise TypeError(
        f"can't save the label {label!r}: use text, numbers, dates, UUIDs or tuples of those"
    )


def _decode(label: Any) -> Any:
    if isinstance(label, dict):
        ((name, text),) = label.items()
        return _AS_TEXT[name][1](text)
    return tuple(map(_decode, label)) if isinstance(label, list) else label


def encode_labels(labels: Sequence[Any]) -> list[Any] | None:
    """None where the labels are just the positions."""
    return None if isinstance(labels, range) else [_encode(label) for label in labels]


def decode_labels(stored: list[Any] | None, arms: int) -> Sequence[Any]:
    """The inverse of `encode_labels`."""
    if stored is not None and len(stored) != arms:
        raise ValueError(f"there are {len(stored)} labels for {arms} arms")
    return range(arms) if stored is None else _decode(stored)
