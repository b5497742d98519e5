"""A positive semidefinite matrix held as RᵀDR, with R unit upper triangular and D diagonal.

`factor` holds R above its diagonal. A zero in D takes that variable out of every solution.
"""

from fastrolf.kernels.compiler import kernel, vector_kernel
from fastrolf.kernels.fields import Floats, Matrix
from fastrolf.kernels.vectors import add_scaled, dot, set_scaled


@kernel
def factorise(factor: Matrix, diagonal: Floats) -> bool:
    """Factorise the upper triangle of `factor` in place. False if it isn't positive definite."""
    for i in range(len(diagonal)):
        row = factor[i, i:]
        for k in range(i):
            add_scaled(row, -diagonal[k] * factor[k, i], factor[k, i:])
        diagonal[i] = row[0]
        if not row[0] > 0:
            return False
        set_scaled(row, 1 / row[0], row)
    return True


@vector_kernel
def _rotate(stored: Floats, new: Floats, pivot: float, keep: float, take: float) -> None:
    for k in range(len(new)):
        value = new[k]
        new[k] = value - pivot * stored[k]
        stored[k] = keep * stored[k] + take * value


@kernel
def add_row(factor: Matrix, diagonal: Floats, new: Floats, weight: float) -> float:
    """Add weight·new·newᵀ by square-root-free Givens rotations, which are backward stable.

    Further columns of `factor` and entries of `new` are right-hand sides. They leave their
    residuals in `new`, and the result is the weight of those.
    """
    for i in range(len(diagonal)):
        pivot = new[i]
        grown = diagonal[i] + weight * pivot * pivot
        if pivot != 0 and grown > 0:
            keep, take = diagonal[i] / grown, weight * pivot / grown
            diagonal[i] = grown
            weight *= keep
            _rotate(factor[i, i + 1 :], new[i + 1 :], pivot, keep, take)
    return weight


@kernel
def remove_variable(factor: Matrix, diagonal: Floats, variable: int, work: Floats) -> None:
    """Strike out one row and column of the matrix."""
    for i in range(len(diagonal)):
        work[i] = factor[variable, i] if i > variable else 0.0
        factor[min(i, variable), max(i, variable)] = 0.0
    weight, diagonal[variable] = diagonal[variable], 0.0
    add_row(factor, diagonal, work, weight)


@kernel
def back_substitute(factor: Matrix, values: Floats) -> None:
    """values = R⁻¹·values."""
    for i in range(len(values) - 2, -1, -1):
        values[i] -= dot(values[i + 1 :], factor[i, i + 1 :])


@kernel
def divide(factor: Matrix, diagonal: Floats, values: Floats) -> None:
    """values = (RᵀDR)⁻¹·values."""
    for i in range(len(values)):
        add_scaled(values[i + 1 :], -values[i], factor[i, i + 1 : len(values)])
        values[i] = values[i] / diagonal[i] if diagonal[i] > 0 else 0.0
    back_substitute(factor, values)
