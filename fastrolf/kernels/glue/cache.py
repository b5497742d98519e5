"""Compile a function for one signature, through a disk cache that can't serve stale code.

Numba's cache notices an edit only in the function's own file, and two processes that save
different signatures of one function can claim the same file. So each compiled function gets a
name of its own, which holds its signature and a digest of every source it may call into.
We can't know what a user's kernel calls into, so those are not kept on disk.
"""

import contextlib
import gc
import hashlib
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

_PACKAGE = Path(__file__).parents[2]


# Read on import, so that it describes the code that is running even if an upgrade follows.
_SOURCES = hashlib.sha256(
    b"".join(
        file.read_bytes()
        for folder in ("kernels", "policies")
        for file in sorted((_PACKAGE / folder).rglob("*.py"))
    )
).hexdigest()


def digest(text: str) -> str:
    """A short name for `text`, given the sources of the package's kernels."""
    return hashlib.sha256(f"{_SOURCES} {numba.config.BOUNDSCHECK} {text}".encode()).hexdigest()[:16]


def is_ours(*things: Any) -> bool:
    """Whether these functions and classes all come from the package."""
    return all(thing.__module__.startswith("fastrolf.") for thing in things)


class _Unfinished(JITCodeLibrary):
    """Code that is only ever linked into an entry, and is optimised there.

    Numba would also optimise it and generate machine code here, and again inside each caller on
    the way up, which doubles the time to compile a policy.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _compile_inner(function: Callable[..., Any], signature: Any, options: dict[str, Any]) -> Any:
    flags = Flags()
    cpu_target.options.parse_as_flags(flags, options | {"nopython": True})
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _Unfinished(cpu_target.target_context.codegen(), function.__qualname__)
    return compile_extra(
        *contexts, function, signature.args, signature.return_type, flags, {}, library
    )


def _compile_entry(
    function: Callable[..., Any], signature: Any, options: dict[str, Any], cached: bool
) -> Any:
    dispatcher = numba.njit(function, no_cfunc_wrapper=True, **options)
    if cached:
        with contextlib.suppress(RuntimeError):  # Raised when no folder is writable.
            dispatcher.enable_caching()
    dispatcher.compile(signature)
    return dispatcher.overloads[signature.args]


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes so many objects that looking for cycles takes a tenth of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def compile_function(
    function: Callable[..., Any], signature: Any, options: dict[str, Any], *, entry: bool
) -> Any:
    """Numba's compile result. An entry can be called from Python, and ours are kept on disk."""
    if numba.config.DISABLE_JIT:
        raise RuntimeError("fastrolf's kernels can't run as Python: unset NUMBA_DISABLE_JIT")
    twin = types.FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    twin.__qualname__ = f"{function.__qualname__}_{digest(f'{signature} {entry}')}"
    owners = [kind.owner for kind in signature.args if hasattr(kind, "owner")]
    with global_compiler_lock, _collector_paused():
        if entry:
            return _compile_entry(twin, signature, options, is_ours(function, *owners))
        return _compile_inner(twin, signature, options)
