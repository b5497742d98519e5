"""Section 4.1: an orthonormal basis of the observed features, and of what they leave out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastrolf.kernels.glue.fields import Arms, Floats, Matrix

_EPSILON = float(np.finfo(np.float64).eps)
_BLOCK_CELLS = 2**15

Design = Callable[[Matrix], Matrix]


class Basis(NamedTuple):
    """The features as a policy sees them: `(vectors * scales) @ rotation`.

    `vectors` (K×r) has orthonormal columns and `rotation` (r×r) is orthogonal. Standardised
    features have the intercept first, scales of √K and no rotation.
    """

    vectors: Matrix
    scales: Floats
    rotation: Matrix


def _blocks(table: Matrix) -> list[slice]:
    """Runs of rows that fit the processor's cache. Working in them also avoids large copies."""
    rows, columns = table.shape
    block = max(_BLOCK_CELLS // (columns + 1), 8 * (columns + 1))
    return [slice(start, start + block) for start in range(0, rows, block)]


def _triangle(table: Matrix, design: Design = np.asarray) -> Matrix:
    """R of the QR factorisation of `design(table)`."""
    parts = [np.asarray(np.linalg.qr(design(table[rows]), mode="r")) for rows in _blocks(table)]
    return parts[0] if len(parts) == 1 else _triangle(np.concatenate(parts))


def _span(triangle: Matrix, errors: Floats) -> Matrix:
    """Weights that turn columns with this R into the principal components of their correlations.

    `errors` bounds the norm of each column's rounding error. A direction that rounding could
    have produced is dropped.
    """
    lengths = np.hypot.reduce(triangle, axis=0, initial=0.0)
    lengths[lengths <= 10 * errors + 1e-290] = np.inf  # These vary only in their last digits.
    _, sizes, directions = np.linalg.svd(triangle / lengths, full_matrices=False)
    kept = sizes > np.sqrt(directions**2 @ (errors / lengths) ** 2 + 1e-22 * len(lengths))
    return (directions[kept] / lengths).T / sizes[kept]


def _orthonormal(table: Matrix, weights: Matrix, design: Design = np.asarray) -> Matrix:
    """`design(table) @ weights`, cleared of rounding. The first column keeps its direction."""
    vectors, blocks = np.empty((len(table), weights.shape[1])), _blocks(table)
    for rows in blocks:
        np.matmul(design(table[rows]), weights, out=vectors[rows])
    polish = np.linalg.inv(np.linalg.cholesky(vectors.T @ vectors)).T
    for rows in blocks:
        vectors[rows] = vectors[rows] @ polish
    return vectors


def standardised_basis(features: Matrix) -> Basis:
    """An intercept, then the principal components of the centred and scaled columns."""

    def design(rows: Matrix) -> Matrix:
        shifted = np.ones((len(rows), rows.shape[1] + 1))
        np.subtract(rows, features[0], out=shifted[:, 1:])  # Exact for a constant column.
        return shifted

    root, triangle = len(features) ** 0.5, _triangle(features, design)
    slopes = _span(triangle[1:, 1:], 2 * _EPSILON * root * np.abs(features[0]))
    rank = slopes.shape[1] + 1
    weights = np.zeros((len(slopes) + 1, rank))
    weights[0, 0], weights[1:, 1:] = 1 / root, slopes
    weights[0, 1:] = triangle[0, 1:] @ slopes / -triangle[0, 0]
    return Basis(_orthonormal(features, weights, design), np.full(rank, root), np.eye(rank))


def raw_basis(features: Matrix) -> Basis:
    """The features' SVD. With dependent columns they are reduced to UΣ, as the paper does."""
    span = _orthonormal(features, _span(_triangle(features), np.zeros(features.shape[1])))
    left, scales, right = np.linalg.svd(span.T @ features, full_matrices=False)
    rotation = right if len(scales) == features.shape[1] else np.eye(len(scales))
    return Basis(span @ left, scales, np.ascontiguousarray(rotation))


def reflector(vectors: Matrix, pivots: Arms) -> tuple[Matrix, Matrix]:
    """(O, C), both r×r, which give the rest of an orthonormal basis without forming it.

    Let Q be `vectors`, and Y be Q with O added to the rows of the r pivot arms. Then I − YCYᵀ is
    a block Householder reflection, and its columns for the other K − r arms are the basis B.
    """
    left, cosines, right = np.linalg.svd(vectors[pivots])
    return left @ right, (right.T / (1 + cosines)) @ right
