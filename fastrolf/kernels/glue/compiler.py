"""`@kernel`: a function or a state's method, compiled on first use for its annotated types.

A kernel is compiled once (a method once for each class), however many kernels call it. Calls
from compiled code are positional. Calls from Python load ours from the disk cache.
"""

import functools
import inspect
import typing
from collections.abc import Callable
from types import MethodType
from typing import Any, Protocol, TypeVar

from numba import extending, types
from numba.core.errors import TypingError
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate

from fastrolf.kernels.glue.cache import compile_function, is_ours
from fastrolf.kernels.glue.fields import ARRAYS, array_check
from fastrolf.kernels.glue.state import State, StateType, numba_type

Function = TypeVar("Function", bound=Callable[..., Any])


def _result_type(kind: Any) -> Any:
    if typing.get_origin(kind) is tuple:
        return types.BaseTuple.from_types([numba_type(part) for part in typing.get_args(kind)])
    return types.none if kind is None else numba_type(kind)


class Kernel:
    """One function, and what it has been compiled to."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self.function, self.options = function, options
        self._compiled: dict[tuple[type[State] | None, bool], Any] = {}
        self._is_method = False
        self._key = object()  # What Numba knows this kernel by.
        extending.lower_builtin(self._key, types.VarArg(types.Any))(self._emit_call)

    def __set_name__(self, owner: type[State], name: str) -> None:
        self._is_method = True
        overridden = getattr(super(owner, owner), name, None)
        if isinstance(overridden, Kernel):  # An override has its base's types.
            self._annotations = overridden._annotations

    def __get__(self, state: State | None, owner: type[State]) -> Any:
        return self if state is None else MethodType(self, state)

    def __call__(self, *args: Any) -> Any:
        for position, check in self._checks:
            check(args[position])
        entry = self.entry(type(args[0]) if self._is_method else None).entry_point
        return entry(*[arg.address if isinstance(arg, State) else arg for arg in args])

    def entry(self, owner: type[State] | None = None) -> Any:
        """The compiled form that Python can call. Its `entry_point` checks no types."""
        return self._compile(owner, entry=True)

    @functools.cached_property
    def _annotations(self) -> tuple[dict[str, Any], Any]:
        known = inspect.get_annotations(self.function, eval_str=True)
        names = list(inspect.signature(self.function).parameters)[self._is_method :]
        if missing := [name for name in (*names, "return") if name not in known]:
            raise TypeError(f"{self.function.__qualname__} must annotate {', '.join(missing)}")
        return {name: known[name] for name in names}, known["return"]

    @functools.cached_property
    def _checks(self) -> list[tuple[int, Callable[[Any], None]]]:
        parameters = ({"self": State} if self._is_method else {}) | self._annotations[0]
        checks = []
        for position, (name, kind) in enumerate(parameters.items()):
            if kind in ARRAYS:
                checks.append((position, array_check(name, kind)))
            elif not is_ours(self.function) and isinstance(numba_type(kind), StateType):
                checks.append((position, State.require_complete))
        return checks

    @property
    def _usage(self) -> str:
        return f"({', '.join(self._annotations[0])}), by position"

    def _compile(self, owner: type[State] | None, *, entry: bool) -> Any:
        if (owner, entry) not in self._compiled:
            parameters, result = self._annotations
            kinds: Any = [owner, *parameters.values()] if owner else parameters.values()
            if len(kinds) != self.function.__code__.co_argcount:
                raise TypeError(f"{self.function.__qualname__} must take {self._usage}")
            signature = _result_type(result)(*map(numba_type, kinds))
            try:
                compiled = compile_function(self.function, signature, self.options, entry=entry)
            except TypingError as error:
                if "Untyped global name" in str(error):
                    error.add_note("A function that a kernel calls needs @kernel or @numba.njit.")
                raise
            self._compiled.setdefault((owner, entry), compiled)
        return self._compiled[owner, entry]

    def _emit_call(self, context: Any, builder: Any, signature: Any, args: Any) -> Any:
        callee = self._compile(signature.args[0].owner if self._is_method else None, entry=False)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, callee.signature, args)

    def template(self, owner: type[State] | None) -> type:
        """What tells Numba the types of a call."""

        def generic(template: Any, args: Any, keywords: Any) -> Any:
            signature = self._compile(owner, entry=False).signature
            if owner:
                receiver, *others = signature.args
                signature = signature.replace(args=tuple(others), recvr=receiver)
            fits = not keywords and len(args) == len(signature.args)
            if fits and all(map(template.context.can_convert, args, signature.args)):
                return signature
            raise TypingError(
                f"{self.function.__qualname__} takes {self._usage}, of types {signature.args}"
            )

        members = {"key": self._key, "generic": generic}
        return type(self.function.__name__, (AbstractTemplate,), members)

    @functools.cached_property
    def _numba_type_(self) -> Any:
        return types.Function(self.template(None))


@extending.infer_getattr
class _Members(AttributeTemplate):
    key = StateType

    def generic_resolve(self, typ: StateType, name: str) -> Any:
        if name in typ.owner.fields:
            return numba_type(typ.owner.fields[name].kind)
        method = getattr(typ.owner, name, None)
        if isinstance(method, Kernel):
            return types.BoundFunction(method.template(typ.owner), typ)
        if method is None:
            raise TypingError(f"{typ.owner.__name__} has no field {name}: annotate it in the class")
        raise TypingError(f"{typ.owner.__name__}.{name} must be a field or a @kernel to use here")


class _Decorator(Protocol):
    def __call__(self, function: Function, /) -> Function: ...


def _decorator(**options: Any) -> _Decorator:
    # Set every option, because Numba hands a caller's `fastmath` down to what it calls.
    options = {"error_model": "numpy", "fastmath": False, "forceinline": False} | options
    return typing.cast(_Decorator, functools.partial(Kernel, options=options))


kernel = _decorator()
"""The ordinary kernel: strict floating point, and division by zero as in NumPy."""

inline_kernel = _decorator(forceinline=True)
"""For the few lines that run every round."""

vector_kernel = _decorator(fastmath={"reassoc", "contract"})
"""For a short loop whose sum may be reordered to use vector units. NaN checks still work."""

scan_kernel = _decorator(fastmath={"nnan", "nsz"})
"""For a loop that takes a maximum, by `larger`, on vector units. It must meet no NaN."""

nogil_kernel = _decorator(nogil=True)
"""For a long loop, which lets other Python threads run."""
