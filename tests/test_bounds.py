import os

from tests.play import python


def test_the_tests_that_need_bounds_checking():
    """Numba reads that setting once, so they get a process of their own."""
    env = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    assert " passed" in python("-m", "pytest", "-q", "-n0", "tests/bounds", env=env)
