"""`run`: advance one live policy in the compiled loop."""

import contextlib
import ctypes
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np

from fastrolf import checks
from fastrolf.kernels.glue.fields import Counts, Floats
from fastrolf.kernels.glue.intrinsics import address_of
from fastrolf.kernels.loop.guards import NO_ARMS
from fastrolf.kernels.loop.rounds import PolicyState
from fastrolf.kernels.loop.worlds import FunctionWorld, World
from fastrolf.policies.base import Policy
from fastrolf.policies.calls import exclusive
from fastrolf.problems import Problem

_NOISE = 2  # The stream of rewards, apart from a policy's or a problem's with the same seed.
_PAUSE_EVERY = 0.05  # Seconds.
_BRIEF = 2**22  # Rounds × cells of features.


class Trace(NamedTuple):
    """What one `run` did. The curves are cumulative, and have a value for each of `rounds`."""

    rounds: Counts
    regret: Floats | Any  # Pseudo-regret against a problem, or else None.
    reward: Floats | Any  # Against a reward function, or else None.
    pulls: Counts


def checkpoints(rounds: int) -> Counts:
    """At most 200 round numbers that end at `rounds`, spaced to suit linear and log axes alike."""
    return _spaced(rounds).copy()


@functools.lru_cache
def _spaced(rounds: int) -> Counts:
    steps = np.arange(1, 101)
    spaced = np.concatenate([steps * rounds // 100, rounds ** (steps[:-1] / 100 - 0.01)])
    return np.unique(spaced.astype(np.int64).clip(min(rounds, 1), rounds))


def noise_stream(seed: checks.Seed, policy: Policy) -> np.random.Generator:
    """The generator of a problem's rewards, for a policy at its present decision."""
    return checks.generator(seed, _NOISE, policy.decisions)


def is_brief(policy: Policy, rounds: int) -> bool:
    """Whether any policy of this size plays so many rounds before a pause would fall due."""
    return rounds * (policy.features.size + len(policy.features)) < _BRIEF


@contextlib.contextmanager
def _pausing(world: World) -> Iterator[None]:
    """Interrupt the compiled loop at intervals, however long its rounds take."""
    finished = threading.Event()

    def tick() -> None:
        while not finished.wait(_PAUSE_EVERY):
            world.paused = True

    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        finished.set()
        ticker.join()


@exclusive
def _play_until_paused(policy: Policy, world: World, stops: Counts, scores: Floats) -> None:
    state = policy._state
    if len(state.counts) != len(world.pulls):
        raise ValueError(
            f"the policy has {len(state.counts)} arms, but the problem has {len(world.pulls)}"
        )
    if state.available == 0:
        raise ValueError(NO_ARMS)
    world.play(state, stops, scores)


def play(
    policy: Policy,
    world: World,
    stops: Counts,
    scores: Floats,
    on_pause: Callable[[], None] | None = None,
) -> None:
    """Play on from `world.played` to the last of `stops`, and fill in `scores` on the way.

    Python gets control every 50 ms, to answer Ctrl-C and to call `on_pause`, which may save the
    policy. Pauses never change the result.
    """
    last = int(stops[-1])
    brief = is_brief(policy, last - world.played) and not isinstance(world, FunctionWorld)
    with policy._lock, contextlib.nullcontext() if brief else _pausing(world):
        while world.played < last:
            world.paused = False
            _play_until_paused(policy, world, stops, scores)
            if on_pause is not None:
                on_pause()


def _function_world(function: Any, policy: PolicyState) -> FunctionWorld:
    if len(policy.context):
        raise ValueError("a reward function can't drive a policy whose features vary")
    if numba.extending.is_jitted(function):
        compiled = function.overloads.get((numba.int64,))
        if compiled is None or compiled.signature.return_type != numba.float64:
            compiled = numba.njit("float64(int64)")(lambda arm: function(arm)).overloads[
                numba.int64,
            ]
        return FunctionWorld(len(policy.counts), compiled, address_of(compiled), is_c=False)
    pointer = getattr(function, "ctypes", function)  # A cfunc has one.
    if not hasattr(pointer, "argtypes"):
        raise TypeError(
            "run needs a Problem, or a reward function that is compiled: "
            f"@njit, numba.cfunc or a ctypes pointer, not {type(function).__name__}"
        )
    arguments = tuple(pointer.argtypes or ())
    if pointer.restype is not ctypes.c_double or arguments not in _C_ARGUMENTS:
        raise TypeError("a reward function must be declared as double f(int64_t arm)")
    address = ctypes.cast(pointer, ctypes.c_void_p).value
    if address is None:
        raise ValueError("the reward function is a null pointer")
    return FunctionWorld(len(policy.counts), function, address, is_c=True)


_C_ARGUMENTS = [(ctypes.c_int64,), (ctypes.c_int32,), (ctypes.c_size_t,)]


def run(
    policy: Policy,
    problem: Problem | Callable[[int], float],
    rounds: float,
    seed: checks.Seed = None,
) -> Trace:
    """Play `rounds` rounds, exactly as a loop of `select` and `update` would.

    `problem` may also be a compiled function from an arm to its reward: `@njit`, `numba.cfunc`
    or a ctypes pointer to `double f(int64_t)`. `seed` fixes a problem's noise. A later call with
    the same seed draws new noise, because the policy has moved on.
    """
    if not isinstance(policy, Policy):
        raise TypeError(f"policy must be a policy such as RoLFLasso(features), not {policy!r}")
    stops = checkpoints(checks.integer("rounds", rounds))
    scores = np.zeros(len(stops))
    rng = noise_stream(seed, policy)
    known = isinstance(problem, Problem)
    state = policy._state
    world = (
        problem.world(state, rng)
        if isinstance(problem, Problem)
        else _function_world(problem, state)
    )
    play(policy, world, stops, scores)
    return Trace(stops, scores if known else None, None if known else scores, world.pulls)
