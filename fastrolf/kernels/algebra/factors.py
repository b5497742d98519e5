"""A positive semidefinite matrix held as RᵀDR, with R unit upper triangular and D diagonal.

`factor` holds R above its diagonal. A zero in D takes that variable out of every solution.
"""

from fastrolf.kernels.algebra.vectors import add_scaled, dot, set_scaled
from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.glue.fields import Floats, Matrix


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


@kernel
def add_row(factor: Matrix, lost: Matrix, diagonal: Floats, new: Floats, weight: float) -> float:
    """Add weight·new·newᵀ by square-root-free Givens rotations, which are backward stable.

    Further columns of `factor` and entries of `new` are right-hand sides. They leave their
    residuals in `new`, and the result is the weight of those. `lost` keeps what rounding took
    from each entry of `factor`, so that the tiny steps of a long run still add up.
    """
    for i in range(len(diagonal)):
        pivot = new[i]
        grown = diagonal[i] + weight * pivot * pivot
        if pivot != 0 and grown > 0:
            keep, take = diagonal[i] / grown, weight * pivot / grown
            diagonal[i] = grown
            weight *= keep
            stored, owed, rest = factor[i, i + 1 :], lost[i, i + 1 :], new[i + 1 :]
            for k in range(len(rest)):
                value, old = rest[k], stored[k]
                rest[k] = residual = value - pivot * old
                step = take * residual + owed[k]
                # Equal forms. The second survives a step that outweighs all before it.
                stored[k] = updated = old + step if keep > 0.5 else keep * old + take * value
                owed[k] = step - (updated - old) if keep > 0.5 else 0.0
    return weight


@kernel
def remove_variable(
    factor: Matrix, lost: Matrix, diagonal: Floats, variable: int, work: Floats
) -> None:
    """Strike out one row and column of the matrix."""
    for i in range(len(diagonal)):
        work[i] = factor[variable, i] if i > variable else 0.0
        row, column = min(i, variable), max(i, variable)
        factor[row, column] = lost[row, column] = 0.0
    weight, diagonal[variable] = diagonal[variable], 0.0
    add_row(factor, lost, diagonal, work, weight)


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
