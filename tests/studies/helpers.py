"""What the tests of studies share."""

import subprocess
import sys
import time

import numpy as np

import fastrolf as fr
from fastrolf.kernels.loop.worlds import World
from tests.play import ENVIRONMENT

PROBLEM = fr.Problem.gaussian(12, 3, 6, seed=0)
PAIR = [fr.RoLFRidge, fr.UCB]


def assert_same(one, other):
    """Equal to the bit in all but the timings."""
    assert one.policies == other.policies
    for name in ("rounds", "regret", "best_share", "pulls"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name), strict=True)


def pause_once(monkeypatch):
    """Make every run pause partway, however quick it is and however threads are scheduled."""

    def play(world, policy, stops, scores, play=World.play):
        end = len(stops) // 2 if world.played == 0 else len(stops)
        play(world, policy, stops[:end], scores[:end])

    monkeypatch.setattr(World, "play", play)


def start_python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=ENVIRONMENT, **pipes | options)


def wait_until(condition):
    deadline = time.monotonic() + 300  # Only so that a failure isn't a hang.
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
