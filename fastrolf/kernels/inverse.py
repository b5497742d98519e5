"""The inverse of a small matrix, kept current through rank-one changes."""

import numpy as np

from fastrolf.kernels.compiler import kernel
from fastrolf.kernels.fields import Floats, Matrix
from fastrolf.kernels.state import State
from fastrolf.kernels.vectors import add_outer, add_scaled, combine, dot, multiply, set_scaled

_WORST_PIVOT = 1e-4


class Inverse(State):
    """Sherman–Morrison updates lose digits, so the owner keeps the matrix itself, corrects its
    solutions against that, and calls `invert` again whenever `valid` is off.
    """

    matrix: Matrix
    valid: bool
    left: Floats  # After `update`: the old inverse times its `column`.
    right: Floats

    def __init__(self, size: int) -> None:
        self.matrix = np.zeros((size, size))
        self.left, self.right = np.zeros(size), np.zeros(size)

    @kernel
    def invert(self, source: Matrix) -> None:
        """Gauss–Jordan elimination with scaled partial pivoting. It overwrites `source`."""
        inverse, size = self.matrix, len(source)
        for i in range(size):
            largest = 0.0
            for j in range(size):
                largest = max(largest, abs(source[i, j]))
                inverse[i, j] = 0.0
            inverse[i, i] = 1.0 / largest
            set_scaled(source[i], 1.0 / largest, source[i])
        for i in range(size):
            best = i
            for j in range(i + 1, size):
                if abs(source[j, i]) > abs(source[best, i]):
                    best = j
            scale = 1.0 / source[best, i]
            for matrix in (source, inverse):
                for j in range(size):
                    matrix[best, j], matrix[i, j] = matrix[i, j], matrix[best, j] * scale
            for j in range(size):
                if j != i:
                    factor = -source[j, i]
                    add_scaled(source[j], factor, source[i])
                    add_scaled(inverse[j], factor, inverse[i])
        self.valid = True

    @kernel
    def update(self, factor: float, column: Floats, row: Floats) -> None:
        """Follow the change matrix += factor·column·rowᵀ, or give up if it is nearly singular."""
        if self.valid:
            multiply(self.matrix, column, self.left)
            combine(row, self.matrix, self.right)
            pivot = 1.0 + factor * dot(row, self.left)
            self.valid = _WORST_PIVOT < abs(pivot) < 1 / _WORST_PIVOT**2
            add_outer(self.matrix, -factor / pivot, self.left, self.right)
