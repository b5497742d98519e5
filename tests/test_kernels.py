"""The small shared kernels, each against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastrolf.kernels import Floats, State, Tournament, kernel
from fastrolf.kernels.algebra import vectors
from fastrolf.kernels.algebra.inverse import Inverse
from fastrolf.kernels.loop.ledger import Ledger
from fastrolf.kernels.loop.noise import _EDGES, Noise
from fastrolf.kernels.rolf.shortlist import Shortlist

generators = st.integers(0, 10**6).map(np.random.default_rng)


@given(st.integers(0, 11), st.integers(0, 40), generators)
def test_products(rows, columns, rng):
    matrix = rng.random((rows, columns))
    (u, v), (a, b) = rng.random((2, columns)), rng.random((2, rows))
    tall, wide = np.full((3, rows), np.nan), np.full((3, columns), np.nan)
    vectors.multiply(matrix, u, tall[0])
    vectors.multiply_both(matrix, u, v, tall[1], tall[2])
    np.testing.assert_allclose(tall, [matrix @ u, matrix @ u, matrix @ v])
    vectors.combine(a, matrix, wide[0])
    vectors.combine_both(a, b, matrix, wide[1], wide[2])
    np.testing.assert_allclose(wide, [a @ matrix, a @ matrix, b @ matrix])
    assert vectors.dot(u, v) == pytest.approx(u @ v)
    assert vectors.distance(u, v) == pytest.approx(np.linalg.norm(u - v))
    expected = matrix + 3 * np.outer(a, u)
    vectors.add_outer(matrix, 3.0, a, u)
    np.testing.assert_allclose(matrix, expected)


@given(st.integers(1, 12), generators)
def test_the_inverse_follows_rank_one_changes(size, rng):
    matrix = rng.permutation(rng.standard_normal((size, size)) + 9 * np.eye(size))
    inverse = Inverse(size)
    inverse.invert(matrix.copy())
    for column, row in rng.random((5, 2, size)):
        matrix += 0.1 * np.outer(column, row)
        inverse.update(0.1, column, row)
    assert inverse.valid
    np.testing.assert_allclose(inverse.matrix @ matrix, np.eye(size), atol=1e-10)
    inverse.update(-1.0, matrix[:, 0].copy(), np.eye(size)[0])  # This zeroes a column.
    assert not inverse.valid


@given(st.integers(1, 20), generators)
def test_the_tournament_tracks_the_two_largest_keys(arms, rng):
    tree, keys = Tournament(arms, rng), np.full(arms, -np.inf)
    tree.rebuild()
    for arm, key in zip(rng.integers(arms, size=40), rng.integers(4, size=40), strict=True):
        keys[arm] = key
        tree.set(arm, key)
        assert tree.top() == np.lexsort((tree.priority, keys))[-1]
        assert tree.runner_up() == np.sort([-np.inf, *keys])[-2]


@given(st.integers(1, 60), st.integers(1, 20), generators)
def test_the_cutoff_is_an_order_statistic(length, count, rng):
    values = rng.integers(30, size=length).astype(float)
    expected = np.sort([*[-np.inf] * count, *values])[-count]
    assert Shortlist(np.zeros((5, 1)), False).cutoff(values, count) == expected


@given(generators)
def test_the_ledger_merges_lumps_exactly(rng):
    ledger, seen = Ledger(3, rng), [[], [], []]
    for arm in [0, 1, 2, *rng.integers(3, size=12)]:
        lump = rng.standard_normal(rng.integers(1, 6))
        ledger.enter(arm, len(lump), lump.sum(), len(lump) * lump.var())
        seen[arm] += list(lump)
    np.testing.assert_allclose(ledger.sums, [np.sum(part) for part in seen])
    np.testing.assert_allclose(ledger.scatter, [len(part) * np.var(part) for part in seen])
    assert ledger.spread() == pytest.approx(np.concatenate(seen).std())


def test_uniform_noise_is_numpy_s_sfc64_stream():
    noise, bits = Noise(np.random.default_rng(0)), np.random.SFC64()
    words = np.array([noise.a, noise.b, noise.c, noise.n]).view(np.uint64)
    bits.state = bits.state | {"state": {"state": words}}
    assert [noise.uniform() for _ in range(1000)] == np.random.Generator(bits).random(1000).tolist()


def test_normal_noise_is_normal_far_into_the_tails():
    noise, draws = Noise(np.random.default_rng(0)), np.empty(10**6)
    edges = np.linspace(-4.6, 4.6, 185)
    counts = np.zeros(len(edges) + 1)
    for _ in range(20):
        noise.fill_normal(draws)
        counts += np.bincount(((draws + 4.65) * 20).clip(0, 185).astype(int), minlength=186)
    expected = counts.sum() * np.diff(stats.norm.cdf([-np.inf, *edges, np.inf]))
    assert stats.chisquare(counts, expected).pvalue > 0.01
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 0.004


def test_the_ziggurat_s_top_layer_has_the_same_area_as_the_others():
    areas = _EDGES[1:-1] * np.diff(np.exp(-(_EDGES[1:] ** 2) / 2))
    np.testing.assert_allclose(areas, areas[0], rtol=1e-9)


class Tally(State):
    total: float
    values: Floats

    def __init__(self):
        self.values = np.zeros(2)

    @kernel
    def add(self, values: Floats) -> float:
        self.total += values[0]
        self.values[1] += 1
        return self.total


def test_a_state_is_shared_with_its_kernels_but_not_with_its_copies():
    tally = Tally()
    tally.total = 1.0
    twin = tally.copy()
    assert tally.add(np.array([2.0])) == tally.total == 3
    assert (tally.values[1], twin.total, twin.values[1]) == (1, 1, 0)


@pytest.mark.parametrize("values", [[1.0], np.ones(2, int), np.ones((1, 1)), np.ones(4)[::2]])
def test_an_array_that_compiled_code_would_misread_is_refused(values):
    with pytest.raises(TypeError, match="values must be a C-contiguous"):
        Tally().add(values)
    with pytest.raises(TypeError, match="values must be a C-contiguous"):
        Tally().values = values
