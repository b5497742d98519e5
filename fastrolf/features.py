"""A checked table of features, which remembers its labels and its factorisations."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastrolf import checks
from fastrolf.basis import Basis, raw_basis, reflector, standardised_basis
from fastrolf.kernels.glue.fields import Matrix
from fastrolf.labels import as_python

_MOST_DENSE_ARMS = 20_000


class Features(np.ndarray):
    """A read-only K×d array. Policies built on the same one share its factorisation.

    Slices and the results of arithmetic are plain arrays.
    """

    labels: Sequence[Any]
    names: tuple[str, ...] | None  # A DataFrame's columns.
    varying: bool  # The values are placeholders: new ones come with every round.
    bases: dict[bool, Basis]  # By the value of `standardize`.
    _factorising: threading.Lock

    def basis(self, standardize: bool = True) -> Basis:
        """The factorisation, computed once."""
        if self.varying:
            raise ValueError("this policy needs fixed features: for ones that vary, use RoLFV")
        with self._factorising:
            if standardize not in self.bases:
                factorise = standardised_basis if standardize else raw_basis
                self.bases[standardize] = factorise(np.asarray(self))
        basis = self.bases[standardize]
        for array in basis:
            array.flags.writeable = False
        return basis

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not _is_checked(self):
            return np.asarray(self).__reduce_ex__(protocol)
        values = self.shape if self.varying else np.asarray(self)
        return assemble, (values, self.labels, self.names, dict(self.bases))


def _is_checked(features: object) -> bool:
    """Methods such as `copy` and `reshape` keep the class, but not what was checked."""
    return isinstance(features, Features) and hasattr(features, "bases")


def assemble(
    values: Matrix | tuple[int, int],
    labels: Sequence[Any],
    names: tuple[str, ...] | None,
    bases: dict[bool, Basis],
) -> Features:
    """Features from parts that are already checked. A shape stands for features that vary."""
    table = np.broadcast_to(0.0, values) if isinstance(values, tuple) else values
    features = table.view(Features)
    features.flags.writeable = False
    features.labels, features.varying, features.bases = labels, isinstance(values, tuple), bases
    features.names, features._factorising = names, threading.Lock()
    return features


def checked_labels(labels: Iterable[Any] | None, arms: int) -> Sequence[Any]:
    """One label for each arm: by default, its position."""
    if labels is None or (isinstance(labels, range) and labels == range(arms)):
        return range(arms)
    if isinstance(labels, str):
        raise TypeError("labels must be a list, with one label for each arm")
    labels = tuple(as_python(labels))
    if len(labels) != arms:
        raise ValueError(f"there are {len(labels)} labels for {arms} arms")
    return labels


def as_features(features: ArrayLike, labels: Iterable[Any] | None = None) -> Features:
    """Check and copy a table with one row for each arm. A DataFrame's index gives the labels."""
    if isinstance(features, Features) and _is_checked(features):
        if labels is None:
            return features
        values = features.shape if features.varying else np.asarray(features)
        return assemble(
            values, checked_labels(labels, len(features)), features.names, features.bases
        )
    if len(shape := getattr(features, "shape", ())) == 2:
        checks.table_size(*shape)
    table = checks.floats("features", features, 2)
    checks.table_size(*table.shape)
    names = tuple(map(str, features.columns)) if hasattr(features, "columns") else None
    if labels is None and names is not None:
        labels = getattr(features, "index", None)
    return assemble(table.copy(), checked_labels(labels, len(table)), names, {})


def varying(arms: int, dim: int) -> Features:
    """Stands in for the features of a policy that is given new ones every round."""
    shape = checks.table_size(arms, dim)
    return assemble(shape, range(shape[0]), None, {})


def extended(old: Features, new: Any, labels: Iterable[Any] | None) -> Features:
    """`old` with more arms: rows, or their number where features vary.

    A DataFrame's columns are matched by name. Arms without labels go by their positions.
    """
    before, dim = old.shape
    if old.varying:
        new = varying(checks.integer("the number of new arms", new, 1), dim)
    new = as_features(new, labels)
    shape = checks.table_size(before + len(new), dim)
    if new.shape[1] != dim:
        raise ValueError(f"the new arms have {new.shape[1]} features, but the others have {dim}")
    rows = np.asarray(new)
    if old.names and new.names and old.names != new.names:
        if sorted(set(old.names)) != sorted(new.names):
            raise ValueError(f"the new arms have the columns {new.names}, not {old.names}")
        rows = rows[:, [new.names.index(name) for name in old.names]]
    added = range(before, shape[0]) if isinstance(new.labels, range) else new.labels
    numbered = isinstance(old.labels, range) and isinstance(added, range)
    labels = range(shape[0]) if numbered else (*old.labels, *added)
    return assemble(shape if old.varying else np.concatenate([old, rows]), labels, old.names, {})


def augment(features: ArrayLike) -> Matrix:
    """The dense K×K matrix X̃ = [X, B] of Eq. 7 that `standardize=False` implies.

    B is an orthonormal basis of the complement of X's columns. Dependent columns are first
    reduced to UΣ by an SVD. No policy forms this matrix: it is for study, at small K.
    """
    features = as_features(features)
    arms = checks.integer("the number of arms to augment", len(features), 1, _MOST_DENSE_ARMS)
    vectors, scales, rotation = features.basis(standardize=False)
    rank = len(scales)
    observed = np.asarray(features) if rank == features.shape[1] else vectors * scales
    directions = vectors @ rotation
    turn, core = reflector(directions, np.arange(rank))
    directions[:rank] += turn
    complement = np.eye(arms, arms - rank, -rank) - directions @ core @ directions[rank:].T
    return np.hstack([observed, complement])
