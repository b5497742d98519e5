"""One policy's run through one repeat of a study, which can stop and go on elsewhere."""

import copy
import time
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastrolf import snapshots
from fastrolf.archive import Arrays, FormatError
from fastrolf.experiments.running import checkpoints, noise_stream, play
from fastrolf.experiments.study import Study
from fastrolf.features import assemble
from fastrolf.kernels.glue.fields import Counts, Floats
from fastrolf.policies.base import Policy
from fastrolf.policies.storage import basis_arrays, read_bases
from fastrolf.problems import Problem

_used: "weakref.WeakSet[Policy]" = weakref.WeakSet()


class StoppedError(Exception):
    """Unwinds a run that is to play no more for now."""


class Outcome(NamedTuple):
    """What a finished run leaves."""

    number: int
    regret: Floats
    best_share: float
    seconds: float
    pulls: Counts | None  # Only where the repeats share their arms.


class Checkpoint(NamedTuple):
    """An unfinished run, as JSON values and arrays."""

    number: int
    values: dict[str, Any]
    arrays: Arrays

    @property
    def played(self) -> int:
        return int(self.values["world"]["played"])


class Run:
    """A policy and the world it plays in, newly built or as a checkpoint left them."""

    def __init__(
        self,
        study: Study,
        number: int,
        saved: Checkpoint | None = None,
        problem: Problem | None = None,
    ) -> None:
        """`problem` is the repeat's, if the caller has it already."""
        repeat, which = divmod(number, len(study.makers))
        seed = study.seed_of(repeat)
        self.number, self.problem = number, problem or study.problem_of(repeat)
        self._shares_problem = study.shared is not None
        if saved is not None:
            self.problem = with_bases(self.problem, saved.arrays)
        policy = study.makers[which](self.problem.features, seed=seed)
        self.policy = _fresh(policy, study.names[which])
        self.world = self.problem.world(self.policy._state, noise_stream(seed, self.policy))
        kind: Any = type(self.world)
        kind.advance.entry(kind)  # Compiles now, before the clock or any thread starts.
        self._stops = checkpoints(study.horizon)
        self._regret = np.zeros(len(self._stops))
        self._seconds, self._clock = 0.0, time.perf_counter()
        if saved is not None:
            try:
                self._restore(saved)
            except (KeyError, ValueError) as error:
                raise FormatError(
                    f"the checkpoint of run {number} doesn't fit {study.names[which]} ({error}): "
                    "if the policy's code has changed, use another folder"
                ) from error

    def play(self, on_pause: Callable[[], None] | None = None) -> Outcome:
        """Play to the horizon. `on_pause` may take a `checkpoint`, or raise `StoppedError`."""
        self._clock = time.perf_counter()
        play(self.policy, self.world, self._stops, self._regret, on_pause)
        seconds, pulls = self._elapsed(), self.world.pulls
        share = np.nan
        if not self.problem.features.varying:
            means = self.problem.means
            share = int(pulls[means == means.max()].sum()) / self.world.played
        return Outcome(
            self.number, self._regret, share, seconds, pulls if self._shares_problem else None
        )

    def checkpoint(self) -> Checkpoint:
        """The run as it stands. The arrays are its own, so use them before it plays on."""
        values: dict[str, Any] = {"seconds": self._elapsed()}
        arrays: Arrays = {"regret": self._regret}
        for part, state in (("policy", self.policy._state), ("world", self.world)):
            values[part], owned = snapshots.capture(state)
            arrays |= {f"{part}/{name}": array for name, array in owned.items()}
        if not self._shares_problem:
            arrays |= basis_arrays(self.problem.features)
        return Checkpoint(self.number, values, arrays)

    def _elapsed(self) -> float:
        return self._seconds + time.perf_counter() - self._clock

    def _restore(self, saved: Checkpoint) -> None:
        policy, world = (
            {name.removeprefix(f"{part}/"): array for name, array in saved.arrays.items()}
            for part in ("policy", "world")
        )
        self.policy._restore(saved.values["policy"], policy)
        snapshots.restore(self.world, saved.values["world"], world, len(self.world.pulls))
        self._regret[:] = saved.arrays["regret"]
        self._seconds = float(saved.values["seconds"])


def with_bases(problem: Problem, arrays: Arrays) -> Problem:
    """The problem with the factorisations saved in `arrays`, if there are any.

    A saved state only fits the very basis it was learned in, and a new factorisation can differ
    from it with the number of BLAS threads.
    """
    features = problem.features
    if bases := read_bases(arrays, len(features)):
        problem = copy.copy(problem)
        problem.features = assemble(np.asarray(features), features.labels, features.names, bases)
    return problem


def _fresh(policy: Any, name: str) -> Policy:
    if not isinstance(policy, Policy):
        raise TypeError(f"{name}(features, seed=...) must return a Policy, not {policy!r}")
    if policy in _used:
        raise ValueError(f"{name} returned a policy that has run already: build or copy a new one")
    _used.add(policy)
    return policy
