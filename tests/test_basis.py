import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastrolf as fr
from tests.rolf.tables import KINDS, table

tables = st.builds(
    table,
    st.sampled_from(KINDS),
    st.integers(1, 30),
    st.integers(0, 35),
    st.integers(0, 999).map(np.random.default_rng),
)


def rank(matrix):
    return np.linalg.matrix_rank(matrix) if matrix.size else 0


@given(tables)
def test_augment_completes_the_features_with_an_orthonormal_complement(features):
    augmented, kept = fr.augment(features), rank(features)
    observed, complement = augmented[:, :kept], augmented[:, kept:]
    size = 1 + np.abs(features).max(initial=0)
    assert augmented.shape == (len(features), len(features))
    np.testing.assert_allclose(observed @ observed.T, features @ features.T, atol=1e-10 * size**2)
    np.testing.assert_allclose(complement.T @ complement, np.eye(len(features) - kept), atol=1e-12)
    np.testing.assert_allclose(complement.T @ features, 0, atol=1e-10 * size)
    if kept == features.shape[1]:
        assert (observed == features).all()


@given(tables)
def test_the_standardised_basis_spans_the_features_and_an_intercept(features):
    vectors = fr.as_features(features).basis().vectors
    design = np.column_stack([np.ones(len(features)), features])
    assert vectors.shape[1] == rank(design)
    np.testing.assert_allclose(vectors[:, 0], len(features) ** -0.5)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(vectors.shape[1]), atol=1e-12)
    np.testing.assert_allclose(
        vectors @ vectors.T @ design, design, atol=1e-9 * np.abs(design).max()
    )


@pytest.mark.parametrize("arms", [40, 20_000])
def test_rounding_in_a_shifted_column_is_not_taken_for_a_feature(arms):
    x, y = np.random.default_rng(0).standard_normal((2, arms))
    columns = [x, 1e6 + 1e-6 * x, 1e-90 * y, 1e90 * (x + y), np.full(arms, 0.1), np.zeros(arms)]
    assert fr.as_features(np.column_stack(columns)).basis().vectors.shape == (arms, 3)


@pytest.mark.parametrize(("name", "expected"), [("obd.csv", 33), ("buchwald.csv", 39)])
def test_ranks_of_real_tables(data, name, expected):
    features = fr.read_problem(data / name, noise=1).features
    assert len(features.basis().scales) == len(features.basis(False).scales) == expected


def test_features_are_copied_frozen_and_carry_their_factors():
    mine = np.eye(5, 2)
    features = fr.as_features(mine)
    mine[0, 0] = 7
    assert features[0, 0] == 1
    with pytest.raises(ValueError, match="read-only"):
        features[0, 0] = 7
    basis = features.basis()
    assert fr.RoLFRidge(features)._state.shortlist.vectors is basis.vectors
    assert (pickle.loads(pickle.dumps(features)).bases[True].vectors == basis.vectors).all()


def test_arrays_derived_from_features_are_factorised_afresh():
    features = fr.as_features(np.random.default_rng(0).random((6, 3)))
    features.basis()
    changed = features.copy()
    changed[:, 0] = 0
    for derived in (changed, features[:, :2], features * [0, 1, 1]):
        assert len(fr.as_features(derived).basis().scales) == 3
