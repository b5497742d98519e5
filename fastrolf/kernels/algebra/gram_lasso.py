"""`weighted_lasso`: the Lasso in Gram form, with a penalty for each coefficient."""

import math
import numbers
from typing import Any

import numpy as np
from numba import extending, types
from numpy.typing import ArrayLike

from fastrolf.kernels.algebra.lasso_descent import MOST_SWEEPS, TOLERANCE, solve_lasso
from fastrolf.kernels.algebra.vectors import dot
from fastrolf.kernels.glue.compiler import kernel, nogil_kernel, vector_kernel
from fastrolf.kernels.glue.fields import Floats, Matrix

_ROUNDING = 1e-6  # Enough for a Gram matrix that was computed in single precision.


@vector_kernel
def _scan_row(row: Floats, root: float, roots: Floats, weight: float, sums: Floats) -> int:
    """sums += weight·row. Returns how many entries aren't within root·roots."""
    faults = 0
    for j in range(len(row)):
        sums[j] += weight * row[j]
        faults += not abs(row[j]) <= root * roots[j]
    return faults


@kernel
def _check_gram(gram: Matrix) -> None:
    """One pass, in memory order. Symmetry is tested as G·v = Gᵀ·v, for an irregular v."""
    work = np.zeros((4, len(gram)))
    roots, probe, by_rows, by_columns = work[0], work[1], work[2], work[3]
    for j in range(len(gram)):
        roots[j] = math.sqrt(gram[j, j])
        probe[j] = (1 + (j * j * 0.6180339887498949) % 1) / roots[j] if roots[j] > 0 else 0.0
    for j in range(len(gram)):
        if _scan_row(gram[j], roots[j] * (1 + _ROUNDING), roots, probe[j], by_columns):
            raise ValueError("gram must be finite and positive semidefinite")
        by_rows[j] = dot(gram[j], probe)
    for j in range(len(gram)):
        if abs(by_rows[j] - by_columns[j]) > _ROUNDING * roots[j] * math.sqrt(len(gram)):
            raise ValueError("gram must be symmetric")


@nogil_kernel
def _check_and_solve(
    gram: Matrix,
    xty: Floats,
    penalties: Floats,
    w: Floats,
    tolerance: float,
    max_sweeps: int,
    check_gram: bool,
) -> None:
    size = len(xty)
    if gram.shape != (size, size):
        raise ValueError("gram must be square, with one row for each entry of xty")
    if len(penalties) != size:
        raise ValueError("penalties must have one entry for each entry of xty")
    if len(w) != size:
        raise ValueError("start must have one entry for each entry of xty")
    if not 0 < tolerance < 1:
        raise ValueError("tolerance must be above 0 and below 1")
    if max_sweeps < 1:
        raise ValueError("max_sweeps must be at least 1")
    for j in range(size):
        if not abs(xty[j]) < np.inf:
            raise ValueError("xty must be finite")
        if not 0 <= penalties[j] < np.inf:
            raise ValueError("penalties must be finite and not negative")
        if not abs(w[j]) < np.inf:
            raise ValueError("start must be finite")
        if not 0 <= gram[j, j] < np.inf:
            raise ValueError("gram must be finite and positive semidefinite")
        if gram[j, j] == 0 and 2 * abs(xty[j]) > penalties[j]:
            raise ValueError("there is no minimum: xty outweighs the penalty where gram is zero")
    if check_gram:
        _check_gram(gram)
    solve_lasso(gram, xty, penalties, w, tolerance, max_sweeps)


def _real(name: str, values: ArrayLike, ndim: int) -> Any:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be an array of real numbers, not of {array.dtype}")
    if array.ndim != ndim:
        raise ValueError(f"{name} must be {ndim}-dimensional, not of shape {array.shape}")
    return np.ascontiguousarray(array.T if array.flags.f_contiguous else array, np.float64)


def weighted_lasso(
    gram: ArrayLike,
    xty: ArrayLike,
    penalties: ArrayLike,
    start: ArrayLike | None = None,
    tolerance: float = TOLERANCE,
    max_sweeps: int = MOST_SWEEPS,
    check_gram: bool = True,
) -> Floats:
    """argmin wᵀGw − 2·xtyᵀw + Σ penalties_j·|w_j|, by coordinate descent from `start`.

    G is `gram`: p×p, symmetric and positive semidefinite, such as XᵀX. It may be singular, and
    penalties may be zero. One number stands for p equal penalties.

    The result meets every optimality condition to within tolerance·√G_jj·max_k(|xty_k|/√G_kk),
    checked on a fresh gradient, or to within that gradient's rounding error if this is at most
    1000 times more. Otherwise `ConvergenceError` is raised. `check_gram=False` skips the one pass
    over all of G, which can take longer than a sparse solve.

    It releases the GIL, and also works inside `@njit` functions, on float64 arrays.
    """
    gram, xty = _real("gram", gram, 2), _real("xty", xty, 1)
    penalties = np.asarray(penalties)
    penalties = _real("penalties", penalties if penalties.ndim else penalties.repeat(len(xty)), 1)
    w = np.zeros(len(xty)) if start is None else _real("start", start, 1).copy()
    if not isinstance(tolerance, float | numbers.Real):
        raise TypeError(f"tolerance must be a number, not {tolerance!r}")
    if not isinstance(max_sweeps, int | np.integer):
        raise TypeError(f"max_sweeps must be an integer, not {max_sweeps!r}")
    _check_and_solve(gram, xty, penalties, w, tolerance, max_sweeps, check_gram)
    return w


@extending.overload(weighted_lasso, jit_options={"fastmath": False}, strict=False)
def _compiled_weighted_lasso(
    gram: Any,
    xty: Any,
    penalties: Any,
    start: Any = None,
    tolerance: Any = TOLERANCE,
    max_sweeps: Any = MOST_SWEEPS,
    check_gram: Any = True,
) -> Any:
    warm = isinstance(start, types.Array)

    def solve(
        gram: Any,
        xty: Any,
        penalties: Any,
        start: Any = None,
        tolerance: Any = TOLERANCE,
        max_sweeps: Any = MOST_SWEEPS,
        check_gram: Any = True,
    ) -> Any:
        w = start.copy() if warm else np.zeros(len(xty))
        gram, xty = np.ascontiguousarray(gram), np.ascontiguousarray(xty)
        penalties = np.ascontiguousarray(penalties)
        _check_and_solve(gram, xty, penalties, w, tolerance, max_sweeps, check_gram)
        return w

    return solve
