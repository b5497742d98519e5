"""A new interpreter's first run."""

import os
import subprocess
import sys
import tempfile

FIRST_RUN = """
import fastrolf as fr
fr.simulate(fr.RoLFLasso, fr.Problem.gaussian(seed=0), 1000, seed=0)
"""


def start(program, cold=False):
    """Run a program in a new interpreter, on request with an empty disk cache."""
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | ({"NUMBA_CACHE_DIR": folder} if cold else {})
        subprocess.run([sys.executable, "-c", program], env=env, check=True)


class Startup:
    params = ("warm", "cold")
    param_names = ("cache",)
    number, repeat, rounds, warmup_time, timeout = 1, 3, 1, 0, 600

    def setup(self, cache):
        start(FIRST_RUN)

    def time_first_run(self, cache):
        start(FIRST_RUN, cold=cache == "cold")
