"""A compiled state as plain values and back, with every index checked on the way in."""

from typing import Any

import numpy as np

from fastrolf.archive import Arrays
from fastrolf.kernels.glue.fields import ARRAYS, Arm, Arms, Counts, Flags, Local, Size
from fastrolf.kernels.glue.state import State
from fastrolf.kernels.loop.rounds import FOREVER


def capture(state: State) -> tuple[dict[str, Any], Arrays]:
    """(JSON values, arrays) by dotted path. The arrays are the state's own, not copies.

    Read-only arrays are left out: they are inputs, which whoever rebuilds the state supplies.
    """
    values: dict[str, Any] = {}
    arrays: Arrays = {}
    for path, holder, name, kind in state.leaves():
        value = getattr(holder, name)
        if not _is_saved(kind, value):
            continue
        if kind in ARRAYS:
            arrays[path] = value
        elif kind is np.random.Generator:
            values[path] = value.bit_generator.state
        else:
            values[path] = value.hex() if kind is float else value
    return values, arrays


def _require_range(path: str, kind: Any, value: Any, arms: int) -> None:
    ranges = {
        Arm: (-1, arms - 1),
        Arms: (-1, arms - 1),
        Size: (0, arms),
        int: (-1, FOREVER),
        Counts: (-1, FOREVER),
    }
    if kind in ranges and np.size(value):
        least, most = ranges[kind]
        if not least <= np.min(value) <= np.max(value) <= most:
            raise ValueError(f"{path} is out of range: its type holds {least} to {most}")


def _is_saved(kind: Any, value: Any) -> bool:
    return value.flags.writeable if kind in ARRAYS else kind is not Local


def require_restorable(state: State, arms: int) -> None:
    """Refuse a state that `restore` would, before it takes the place of a good file."""
    for path, holder, name, kind in state.leaves():
        if _is_saved(kind, value := getattr(holder, name)):
            _require_range(path, kind, value, arms)


def restore(state: State, values: dict[str, Any], arrays: Arrays, arms: int) -> None:
    """Fill a newly built state with what `capture` took from one of the same shape."""
    for path, holder, name, kind in state.leaves():
        current = getattr(holder, name)
        if not _is_saved(kind, current):
            continue
        value: Any = (arrays if kind in ARRAYS else values)[path]
        _require_range(path, kind, value, arms)
        if kind in ARRAYS:
            if (value.shape, value.dtype) != (current.shape, current.dtype):
                raise ValueError(f"{path} has the wrong shape or type")
            current[...] = value.view(np.uint8) != 0 if kind is Flags else value
        elif kind is np.random.Generator:
            current.bit_generator.state = value
        elif kind is float:
            setattr(holder, name, float.fromhex(value))
        else:
            setattr(holder, name, bool(value) if kind is bool else value)
