"""The kernels under pytest-benchmark: `pytest -n0 benchmarks/test_kernels.py`."""

import pytest

from benchmarks.suite.cases import KERNELS, SIZES, prepare


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("kernel", KERNELS)
def test_kernel(benchmark, kernel, size):
    benchmark.group = kernel
    benchmark(prepare(kernel, size))
