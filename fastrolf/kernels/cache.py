"""Compile a function for one signature, through a disk cache that can't serve stale code.

Numba's cache notices an edit only in the function's own file, and two processes that save
different signatures of one function can claim the same file. So each compiled function gets a
name of its own, which holds its signature and a digest of every source it may call into.
"""

import contextlib
import functools
import hashlib
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

_PACKAGE = Path(__file__).parent.parent


@functools.cache
def _read(file: str | Path) -> bytes:
    """A source as this process first saw it. Code typed at a prompt has none."""
    return Path(file).read_bytes() if Path(file).is_file() else b""


@functools.cache
def _package_digest() -> bytes:
    files = sorted([*_PACKAGE.glob("kernels/*.py"), *_PACKAGE.glob("policies/*.py")])
    sources = b"".join(map(_read, files))
    return hashlib.sha256(sources + f"{numba.config.BOUNDSCHECK}".encode()).digest()


def digest(text: str, *files: str) -> str:
    """A short name for `text`, given the contents of `files` and of the package's kernels."""
    content = _package_digest() + text.encode() + b"".join(map(_read, files))
    return hashlib.sha256(content).hexdigest()[:16]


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


def _compile_entry(function: Callable[..., Any], signature: Any, options: dict[str, Any]) -> Any:
    dispatcher = numba.njit(function, no_cfunc_wrapper=True, **options)
    with contextlib.suppress(RuntimeError):  # Raised when no folder is writable.
        dispatcher.enable_caching()
    dispatcher.compile(signature)
    return dispatcher.overloads[signature.args]


def compile_function(
    function: Callable[..., Any], signature: Any, options: dict[str, Any], *, entry: bool
) -> Any:
    """Numba's compile result. An entry can be called from Python, and is kept on disk."""
    code = function.__code__
    twin = types.FunctionType(code, function.__globals__, closure=function.__closure__)
    name = digest(f"{signature} {entry}", code.co_filename)
    twin.__qualname__ = f"{function.__qualname__}_{name}"
    with global_compiler_lock:
        return (_compile_entry if entry else _compile_inner)(twin, signature, options)
