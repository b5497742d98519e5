"""What a study asks for: which policies, on what problem, for how long, from which seed."""

import functools
import numbers
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastrolf import checks
from fastrolf.policies.base import Policy
from fastrolf.problems import Problem

PolicyMaker = Callable[..., Policy]
Policies = PolicyMaker | Sequence[PolicyMaker] | Mapping[str, PolicyMaker]
Problems = Problem | Callable[..., Problem]

MOST_RUNS = 10**6


@dataclass
class Study:
    """Each policy plays each repeat. Those runs are numbered by repeat, and then by policy."""

    names: tuple[str, ...]
    makers: tuple[PolicyMaker, ...]
    problems: Problems
    horizon: int
    repeats: int
    seed: int
    _drawn: tuple[int, Problem] | None = field(default=None, repr=False)

    @property
    def runs(self) -> int:
        return self.repeats * len(self.makers)

    @property
    def shared(self) -> Problem | None:
        """The problem, unless each repeat draws its own."""
        return self.problems if isinstance(self.problems, Problem) else None

    def seed_of(self, repeat: int) -> int:
        """The seed of a repeat's problem, policies and noise, which use separate streams of it."""
        return (self.seed << 32) + repeat

    def problem_of(self, repeat: int) -> Problem:
        """A repeat's problem. The latest is kept, so that the policies share its factorisation."""
        if isinstance(self.problems, Problem):
            return self.problems
        drawn = self._drawn
        if drawn is None or drawn[0] != repeat:
            problem = self.problems(seed=self.seed_of(repeat))
            if not isinstance(problem, Problem):
                raise TypeError(f"problem(seed=...) must return a Problem, not {problem!r}")
            drawn = self._drawn = (repeat, problem)
        return drawn[1]


def _name(maker: Any) -> str:
    if isinstance(maker, functools.partial):
        options = ", ".join(f"{key}={value!r}" for key, value in maker.keywords.items())
        return f"{_name(maker.func)}({options})" if options else _name(maker.func)
    return getattr(maker, "__name__", type(maker).__name__).replace("<lambda>", "policy")


def _named(policies: Any) -> dict[str, PolicyMaker]:
    if isinstance(policies, Mapping):
        if not all(isinstance(name, str) and name for name in policies):
            raise TypeError(f"the policies' names must be text, not {list(policies)}")
        return dict(policies)
    named: dict[str, PolicyMaker] = {}
    for maker in policies if isinstance(policies, list | tuple) else [policies]:
        name = _name(maker)
        named[f"{name} #{len(named) + 1}" if name in named else name] = maker
    return named


def _whole_seed(seed: Any) -> int:
    if seed is None:
        return secrets.randbits(31)
    if isinstance(seed, numbers.Integral) and int(seed) >= 0:
        return int(seed)
    return int(checks.generator(seed).integers(2**63, dtype=np.uint64))


def plan(policies: Policies, problem: Problems, horizon: Any, repeats: Any, seed: Any) -> Study:
    """Check `simulate`'s arguments."""
    named = _named(policies)
    if not named:
        raise ValueError("policies is empty")
    for maker in named.values():
        if not callable(maker):
            raise TypeError(
                "each repeat builds its own policy, so pass a class such as RoLFLasso or another "
                f"callable (features, *, seed), not {maker!r}. To advance a live policy, use run"
            )
    if not (isinstance(problem, Problem) or callable(problem)):
        raise TypeError(
            "problem must be a Problem, or a callable (*, seed) that draws one, "
            f"not {type(problem).__name__}"
        )
    horizon = checks.integer("horizon", horizon, 1)
    repeats = checks.integer("repeats", repeats, 1, MOST_RUNS // len(named))
    return Study(tuple(named), tuple(named.values()), problem, horizon, repeats, _whole_seed(seed))
