import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Lasso

from fastrolf.kernels import weighted_lasso
from fastrolf.kernels.errors import ConvergenceError
from tests.reference import baselines as reference


def regression(rows, columns, correlation=0.0, seed=0):
    rng = np.random.default_rng(seed)
    x = np.sqrt(1 - correlation) * rng.normal(size=(rows, columns))
    x += np.sqrt(correlation) * rng.normal(size=(rows, 1))
    return x, x @ (rng.normal(size=columns) * (rng.random(columns) < 0.3)) + rng.normal(size=rows)


def assert_optimal(gram, xty, penalties, w):
    gradient, scales = xty - gram @ w, np.sqrt(gram.diagonal())
    excess = np.where(
        w == 0, abs(gradient) - penalties / 2, abs(gradient - np.sign(w) * penalties / 2)
    )
    size = np.max(abs(xty[scales > 0]) / scales[scales > 0], initial=0)
    assert (
        excess <= 2 * np.clip(2**-52 * abs(w) @ scales, 1e-10 * size, 1e-7 * size) * scales
    ).all()


@pytest.mark.parametrize(("rows", "columns"), [(200, 60), (40, 90)])
@pytest.mark.parametrize("correlation", [0, 0.8])
@pytest.mark.parametrize("share", [0.3, 0.02])
def test_it_agrees_with_scikit_learn(rows, columns, correlation, share):
    x, y = regression(rows, columns, correlation)
    weights = np.random.default_rng(1).uniform(0.5, 2, columns)
    penalty = 2 * share * np.abs(x.T @ y).max()
    rival = Lasso(penalty / (2 * rows), fit_intercept=False, tol=1e-13, max_iter=10**6)
    expected = rival.fit(x / weights, y).coef_ / weights
    w = weighted_lasso(x.T @ x, x.T @ y, penalty * weights)
    assert w == pytest.approx(expected, abs=1e-7)
    assert np.array_equal(w == 0, expected == 0)


def test_it_agrees_with_the_reference_where_some_penalties_are_zero():
    x, y = regression(50, 12, 0.5)
    arguments = x.T @ x, x.T @ y, np.arange(12) % 3 * 15.0
    assert weighted_lasso(*arguments) == pytest.approx(
        reference.weighted_lasso(*arguments), abs=1e-8
    )
    assert weighted_lasso(x.T @ x, x.T @ y, 0) == pytest.approx(
        np.linalg.lstsq(x, y, rcond=None)[0]
    )


@settings(max_examples=400)
@given(
    rows=st.integers(1, 60),
    columns=st.integers(0, 60),
    correlation=st.sampled_from([0, 0.9, 0.9999, 1 - 1e-8]),
    share=st.sampled_from([0, 1e-8, 1e-4, 0.01, 0.5, 2]),
    spread=st.sampled_from([0, 6]),
    seed=st.integers(0, 10**6),
    warm=st.booleans(),
)
def test_the_result_is_optimal(rows, columns, correlation, share, spread, seed, warm):
    """Also for duplicate, zero, unpenalised and badly scaled columns, and from a poor start."""
    x, y = regression(rows, columns, correlation, seed)
    rng = np.random.default_rng(seed + 1)
    x = np.where(rng.random(columns) < 0.1, x[:, :1], x) * (rng.random(columns) > 0.1)
    scales = 10.0 ** rng.uniform(-spread, spread, columns)
    penalties = share * np.abs(x.T @ y).max(initial=0) * scales * rng.integers(0, 5, columns)
    x *= scales
    gram, xty, start = x.T @ x, x.T @ y, rng.normal(size=columns) / scales if warm else None
    assert_optimal(gram, xty, penalties, weighted_lasso(gram, xty, penalties, start))


def test_a_solution_is_its_own_warm_start_and_no_input_changes():
    x, y = regression(100, 30, 0.5)
    arguments = x.T @ x, x.T @ y, np.full(30, 10.0), np.ones(30)
    for array in arguments:
        array.flags.writeable = False
    w = weighted_lasso(*arguments)
    assert np.array_equal(arguments[3], np.ones(30))
    assert np.array_equal(weighted_lasso(*arguments[:3], start=w, max_sweeps=1), w)


def test_lists_integers_and_other_layouts_will_do():
    expected = weighted_lasso(np.array([[2.0, 1.0], [1.0, 3.0]]), np.array([4.0, 1.0]), np.ones(2))
    assert np.array_equal(weighted_lasso([[2, 1], [1, 3]], (4, 1), 1), expected)
    strided = np.asfortranarray([[2, 1], [1, 3]], np.float32), np.array([4.0, 0, 1])[::2], [1, 1]
    assert np.array_equal(weighted_lasso(*strided), expected)


def test_failure_is_never_silent():
    x, y = regression(100, 30, 0.9)
    with pytest.raises(ConvergenceError, match="more sweeps"):
        weighted_lasso(x.T @ x, x.T @ y, 1.0, max_sweeps=2)
    with pytest.raises(ConvergenceError, match="no minimum"):
        weighted_lasso(np.ones((2, 2)), [1.0, -1.0], 0.5)
    with pytest.raises(ConvergenceError):
        weighted_lasso([[1, np.nan], [np.nan, 1]], [1, 1], 0, check_gram=False)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gram": np.eye(3)}, "square"),
        ({"gram": np.ones(2)}, "gram must be 2-dimensional"),
        ({"gram": [[1, np.nan], [np.nan, 1]]}, "gram must be finite"),
        ({"gram": [[np.inf, 0], [0, 1]]}, "gram must be finite"),
        ({"gram": [[1, 2], [2, 1]]}, "positive semidefinite"),
        ({"gram": -np.eye(2)}, "positive semidefinite"),
        ({"gram": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"gram": [[0, 0], [0, 1]]}, "no minimum"),
        ({"xty": [np.inf, 0]}, "xty"),
        ({"xty": ["1", "2"]}, "xty"),
        ({"penalties": [1, -1]}, "penalties"),
        ({"penalties": np.nan}, "penalties"),
        ({"penalties": [1, 1, 1]}, "penalties"),
        ({"start": [0]}, "start"),
        ({"start": [0, np.nan]}, "start"),
        ({"tolerance": 0}, "tolerance"),
        ({"max_sweeps": 0}, "max_sweeps"),
        ({"max_sweeps": 2.5}, "max_sweeps"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        weighted_lasso(**{"gram": np.eye(2), "xty": [3, 3], "penalties": [1, 1]} | change)


def test_it_works_in_a_users_compiled_function():
    @numba.njit(fastmath=True)
    def path(gram, xty, penalties):
        return weighted_lasso(gram, xty, penalties, weighted_lasso(gram, xty, penalties))

    x, y = regression(30, 8)
    gram, xty, penalties = x.T @ x, x.T @ y, np.full(8, 5.0)
    assert np.array_equal(path(gram, xty, penalties), weighted_lasso(gram, xty, penalties))
    with pytest.raises(ValueError, match="xty must be finite"):
        path(gram, xty * np.nan, penalties)
