"""Small dense products. At these sizes a loop beats a BLAS call, and its bits don't depend on
the number of BLAS threads. Matrices are taken four rows at a time, to spread the loop overhead.
"""

from fastrolf.kernels.glue.compiler import vector_kernel
from fastrolf.kernels.glue.fields import Floats, Matrix


@vector_kernel
def dot(left: Floats, right: Floats) -> float:
    """The inner product, over `left`'s length."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@vector_kernel
def add_scaled(target: Floats, factor: float, source: Floats) -> None:
    """target += factor·source, over `source`'s length."""
    for i in range(len(source)):
        target[i] += factor * source[i]


@vector_kernel
def set_scaled(target: Floats, factor: float, source: Floats) -> None:
    """target = factor·source, over `source`'s length. Numba takes seconds to compile `a[:] = b`."""
    for i in range(len(source)):
        target[i] = factor * source[i]


@vector_kernel
def multiply(matrix: Matrix, vector: Floats, out: Floats) -> None:
    """out = matrix @ vector."""
    rows, columns = matrix.shape
    for i in range(0, rows, 4):
        j, k, m = i + (i + 1 < rows), i + 2 * (i + 2 < rows), i + 3 * (i + 3 < rows)  # Else row i.
        first = second = third = fourth = 0.0
        for column in range(columns):
            value = vector[column]
            first += matrix[i, column] * value
            second += matrix[j, column] * value
            third += matrix[k, column] * value
            fourth += matrix[m, column] * value
        out[i], out[j], out[k], out[m] = first, second, third, fourth


@vector_kernel
def combine(weights: Floats, matrix: Matrix, out: Floats) -> None:
    """out = weights @ matrix, over as many columns as `out` has."""
    rows = len(matrix)
    for column in range(len(out)):
        out[column] = 0.0
    for i in range(0, rows - 3, 4):
        a, b, c, d = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for column in range(len(out)):
            out[column] += (a * matrix[i, column] + b * matrix[i + 1, column]) + (
                c * matrix[i + 2, column] + d * matrix[i + 3, column]
            )
    for i in range(rows - rows % 4, rows):
        a = weights[i]
        for column in range(len(out)):
            out[column] += a * matrix[i, column]


@vector_kernel
def add_outer(matrix: Matrix, factor: float, left: Floats, right: Floats) -> None:
    """matrix += factor·left·rightᵀ: the incremental Gram update."""
    for i in range(len(matrix)):
        scale = factor * left[i]
        for column in range(matrix.shape[1]):
            matrix[i, column] += scale * right[column]


@vector_kernel
def distance(left: Floats, right: Floats) -> float:
    """‖left − right‖, over `left`'s length."""
    total = 0.0
    for i in range(len(left)):
        total += (left[i] - right[i]) ** 2
    return total**0.5


@vector_kernel
def multiply_both(matrix: Matrix, u: Floats, v: Floats, out_u: Floats, out_v: Floats) -> None:
    """`multiply` for two vectors, in one pass over the matrix."""
    rows, columns = matrix.shape
    for i in range(0, rows, 2):
        j = i + (i + 1 < rows)
        first_u = first_v = second_u = second_v = 0.0
        for column in range(columns):
            first_u += matrix[i, column] * u[column]
            first_v += matrix[i, column] * v[column]
            second_u += matrix[j, column] * u[column]
            second_v += matrix[j, column] * v[column]
        out_u[i], out_v[i], out_u[j], out_v[j] = first_u, first_v, second_u, second_v


@vector_kernel
def combine_both(u: Floats, v: Floats, matrix: Matrix, out_u: Floats, out_v: Floats) -> None:
    """`combine` for two sets of weights, in one pass over the matrix."""
    last = len(matrix) - 1
    for column in range(len(out_u)):
        out_u[column] = out_v[column] = 0.0
    for i in range(0, last + 1, 3):
        j, k = i + (i < last), i + 2 * (i + 1 < last)  # Past the end, row i again at no weight.
        a, b, c = u[i], u[j] * (j > i), u[k] * (k > i)
        d, e, f = v[i], v[j] * (j > i), v[k] * (k > i)
        for column in range(len(out_u)):
            x, y, z = matrix[i, column], matrix[j, column], matrix[k, column]
            out_u[column] += a * x + b * y + c * z
            out_v[column] += d * x + e * y + f * z
