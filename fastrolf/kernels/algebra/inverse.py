"""The inverse of a small matrix, kept current through rank-one changes."""

import numpy as np

from fastrolf.kernels.algebra.vectors import add_outer, combine, dot, multiply, set_scaled
from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.glue.fields import Floats, Matrix
from fastrolf.kernels.glue.intrinsics import larger
from fastrolf.kernels.glue.state import State

_WORST_PIVOT = 1e-8


class Inverse(State):
    """Sherman–Morrison updates lose digits, so the owner keeps the matrix itself, corrects its
    solutions against that, and calls `invert` again whenever `valid` is off.
    """

    matrix: Matrix
    valid: bool
    left: Floats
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
                largest = larger(largest, abs(source[i, j]))
                inverse[i, j] = 0.0
            inverse[i, i] = 1.0 / largest
            set_scaled(source[i], 1.0 / largest, source[i])
        for i in range(size):
            best = i
            for j in range(i + 1, size):
                if abs(source[j, i]) > abs(source[best, i]):
                    best = j
            scale = 1.0 / source[best, i]
            for j in range(size):
                source[best, j], source[i, j] = source[i, j], source[best, j] * scale
                inverse[best, j], inverse[i, j] = inverse[i, j], inverse[best, j] * scale
            for j in range(size):
                self.left[j] = source[j, i] * (j != i)
            set_scaled(self.right, 1.0, source[i])
            add_outer(source, -1.0, self.left, self.right)
            set_scaled(self.right, 1.0, inverse[i])
            add_outer(inverse, -1.0, self.left, self.right)
        self.valid = True

    @kernel
    def update(self, factor: float, column: Floats, row: Floats) -> None:
        """Follow the change matrix += factor·column·rowᵀ, or give up if it is nearly singular."""
        if self.valid:
            multiply(self.matrix, column, self.left)
            combine(row, self.matrix, self.right)
            pivot = 1.0 + factor * dot(row, self.left)
            self.valid = _WORST_PIVOT < abs(pivot) < 1 / _WORST_PIVOT
            add_outer(self.matrix, -factor / pivot, self.left, self.right)
