"""A Lasso that is refitted as its sample grows, from an incrementally updated Gram matrix."""

import math

import numpy as np

from fastrolf.kernels.algebra.lasso_descent import MOST_SWEEPS, TOLERANCE, solve_lasso
from fastrolf.kernels.algebra.vectors import add_scaled, dot
from fastrolf.kernels.glue.compiler import kernel
from fastrolf.kernels.glue.fields import Floats, Matrix
from fastrolf.kernels.glue.state import State

_CONSTANT = 1e-13  # A column that varies by less than this share of its size is only rounding.


@kernel
def _accumulate(sums: Floats, errors: Floats, factor: float, terms: Floats) -> None:
    """sums += factor·terms, by Kahan's method: drift would make a singular Gram indefinite."""
    for j in range(len(terms)):
        term = factor * terms[j] - errors[j]
        total = sums[j] + term
        sums[j], errors[j] = total, (total - sums[j]) - term


class StreamingLasso(State):
    """When centred, it has an intercept and standardised columns."""

    centred: bool
    samples: int
    gram: Matrix  # About `centre`, which stays zero unless centred.
    xty: Floats
    errors: Matrix  # What rounding has added to `gram`, and in a last row to `xty`.
    centre: Floats
    level: float  # The mean response, likewise.
    coefficients: Floats
    penalties: Floats
    gap: Floats

    def __init__(self, dim: int, centred: bool) -> None:
        self.centred, self.gram = centred, np.zeros((dim, dim))
        self.errors = np.zeros((dim + 1, dim))
        self.xty, self.centre, self.coefficients, self.penalties, self.gap = np.zeros((5, dim))

    @kernel
    def predict(self, row: Floats) -> float:
        """The fitted response. It leaves the row's difference from `centre` in `gap`."""
        for j in range(len(self.gap)):
            self.gap[j] = row[j] - self.centre[j]
        return self.level + dot(self.gap, self.coefficients)

    @kernel
    def include(self, row: Floats, response: float) -> None:
        """Add one sample, by Welford's update."""
        self.samples += 1
        self.predict(row)
        share = self.centred / self.samples
        gap = self.gap
        for j in range(len(gap)):
            _accumulate(self.gram[j], self.errors[j], (1 - share) * gap[j], gap)
        _accumulate(self.xty, self.errors[len(gap)], (1 - share) * (response - self.level), gap)
        add_scaled(self.centre, share, self.gap)
        self.level += share * (response - self.level)

    @kernel
    def fit(self, penalty: float) -> None:
        """Minimise the mean squared error plus penalty·‖β‖₁, from the last solution."""
        for j in range(len(self.penalties)):
            scale = math.sqrt(self.gram[j, j] / self.samples) if self.centred else 1.0
            varies = scale > _CONSTANT * abs(self.centre[j])
            self.penalties[j] = self.samples * penalty * scale if varies else np.inf
            self.coefficients[j] *= varies
        solve_lasso(self.gram, self.xty, self.penalties, self.coefficients, TOLERANCE, MOST_SWEEPS)
