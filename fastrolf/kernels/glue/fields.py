"""The types that a state's fields and a kernel's arguments may have.

An integer that is ever used as an index must be an `Arm`, `Arms` or `Size`. Loading a saved
policy checks those against the number of arms, so that no file can send a kernel out of bounds.
"""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numba import types
from numpy.typing import NDArray

Floats = Annotated[NDArray[np.float64], "vector"]
Matrix = Annotated[NDArray[np.float64], "matrix"]
Flags = Annotated[NDArray[np.bool_], "flags"]
Counts = Annotated[NDArray[np.int64], "never an index"]
Arms = Annotated[NDArray[np.int64], "positions, or -1 for none"]
Arm = Annotated[int, "a position, or -1 for none"]
Size = Annotated[int, "from 0 to the number of arms"]
Bits = Annotated[Any, "64 bits, unsigned in compiled code"]
Local = Annotated[int, "meaningful in this process only, and never saved"]

SCALARS: dict[Any, Any] = {
    float: types.float64,
    bool: types.boolean,
    int: types.int64,
    Arm: types.int64,
    Size: types.int64,
    Bits: types.uint64,
    Local: types.int64,
}

ARRAYS: dict[Any, Any] = {
    Floats: types.float64[::1],
    Matrix: types.float64[:, ::1],
    Flags: types.boolean[::1],
    Counts: types.int64[::1],
    Arms: types.int64[::1],
}


def array_check(name: str, kind: Any) -> Callable[[Any], None]:
    """A function that refuses anything that compiled code would misread as this kind of array."""
    dtype, ndim = np.dtype(str(ARRAYS[kind].dtype)), ARRAYS[kind].ndim

    def check(value: Any) -> None:
        is_array = isinstance(value, np.ndarray) and value.dtype == dtype
        if not (is_array and value.ndim == ndim and value.flags.c_contiguous):
            raise TypeError(f"{name} must be a C-contiguous {ndim}-dimensional array of {dtype}")

    return check
