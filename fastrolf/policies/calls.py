"""How Python reaches a policy's compiled state: quickly, and one thread at a time."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from fastrolf.kernels.loop import guards

_Method = TypeVar("_Method", bound=Callable[..., Any])
_marks = itertools.count(guards.COMPILED + 1)


@functools.cache
def _entry_point(guard: str) -> Any:
    return getattr(guards, guard).entry().entry_point


def exclusive(method: _Method) -> _Method:
    """Run a function of a policy with Python threads made to wait, and compiled callers refused.

    Ctrl-C can strike on entry to any Python function, a context manager's `__exit__` included.
    So that it never leaves the policy claimed, nothing but a compiled call follows `finally`.
    """

    @functools.wraps(method)
    def guarded(policy: Any, /, *args: Any, **keywords: Any) -> Any:
        claim, unclaim = _entry_point("claim"), _entry_point("unclaim")
        with policy._lock:
            state, mark = policy._state, next(_marks)
            try:
                claim(state.address, mark)
                return method(policy, *args, **keywords)
            finally:
                if state is policy._state:  # One that `add_arms` replaced must never be used again.
                    unclaim(state.address, mark)

    return cast(_Method, guarded)


class _HotPath:
    """The two calls of every round. Each replaces itself by its compiled entry on first use."""

    def __init__(self) -> None:
        self.select: Any = functools.partial(self._load, "select")
        self.update: Any = functools.partial(self._load, "update")

    def _load(self, name: str, *args: Any) -> Any:
        setattr(self, name, _entry_point(f"checked_{name}"))
        return getattr(self, name)(*args)


hot = _HotPath()
