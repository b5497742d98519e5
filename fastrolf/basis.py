"""Section 4.1: an orthonormal basis of the observed features, and of what they leave out."""

from typing import NamedTuple

import numpy as np

from fastrolf.kernels.fields import Arms, Floats, Matrix

_EPSILON = float(np.finfo(np.float64).eps)
_BLOCK_CELLS = 2**15


class Basis(NamedTuple):
    """The features as a policy sees them: `(vectors * scales) @ rotation`.

    `vectors` (K×r) has orthonormal columns and `rotation` (r×r) is orthogonal. Standardised
    features have the intercept first, scales of √K and no rotation.
    """

    vectors: Matrix
    scales: Floats
    rotation: Matrix


def _triangle(table: Matrix) -> Matrix:
    """R of the QR factorisation, taken in blocks of rows that fit the processor's cache."""
    rows, columns = table.shape
    block = max(_BLOCK_CELLS // columns, 8 * columns)
    if rows > 2 * block:
        parts = [np.linalg.qr(table[i : i + block], mode="r") for i in range(0, rows, block)]
        return _triangle(np.concatenate(parts))
    return np.asarray(np.linalg.qr(table, mode="r"))


def _span(table: Matrix, rounding: Floats) -> Matrix:
    """Weights that turn the columns into a nearly orthonormal basis of their span.

    `rounding` bounds the norm of each column's rounding error. A direction that rounding could
    have produced is dropped.
    """
    if table.shape[1] == 0:
        return np.zeros((0, 0))
    _, sizes, directions = np.linalg.svd(_triangle(table), full_matrices=False)
    kept = sizes > np.maximum(1e-11 * sizes[0], np.linalg.norm(directions * rounding, axis=1))
    return directions[kept].T / sizes[kept]


def _polish(vectors: Matrix) -> Matrix:
    """Make nearly orthonormal columns orthonormal. The first keeps its direction."""
    return vectors @ np.linalg.inv(np.linalg.cholesky(vectors.T @ vectors)).T


def _normalise(table: Matrix) -> Floats:
    """Scale each nonzero column to length 1 in place, and return the divisors."""
    peaks = np.maximum(table.max(axis=0), -table.min(axis=0))
    peaks[peaks == 0] = 1
    table /= peaks  # First, so that squaring neither overflows nor underflows.
    lengths = np.maximum(np.sqrt(np.einsum("ij,ij->j", table, table)), 1)
    table /= lengths
    return peaks * lengths


def standardised_basis(features: Matrix) -> Basis:
    """An intercept, then the principal components of the centred and scaled columns."""
    arms, table = len(features), features - features[0]  # Exact for a constant column.
    table -= np.full(arms, 1 / arms) @ table
    lengths = _normalise(table)
    rounding = 2 * _EPSILON * np.sqrt(arms) * np.abs(features[0]) / lengths
    table[:, rounding > 0.1] = 0  # Such a column varies only in its last digits.
    weights = _span(table, np.where(rounding > 0.1, 0, rounding))[:, : arms - 1]
    vectors = table @ np.column_stack([np.zeros(len(weights)), weights])
    del table
    vectors[:, 0] = arms**-0.5
    rank = vectors.shape[1]
    return Basis(_polish(vectors), np.full(rank, np.sqrt(arms)), np.eye(rank))


def raw_basis(features: Matrix) -> Basis:
    """The features' SVD. With dependent columns they are reduced to UΣ, as the paper does."""
    table = np.array(features)
    _normalise(table)
    span = _polish(table @ _span(table, np.zeros(table.shape[1])))
    del table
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
