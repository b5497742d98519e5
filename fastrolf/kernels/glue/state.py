"""`State`: a struct that Python and compiled code both read and write in place.

A subclass declares its fields as annotations (see `fields`) and its methods with `@kernel`.
Python owns the memory. Compiled code sees a bare pointer, so it counts no references, which
would otherwise cost more than a whole round. It may change scalars and the contents of arrays,
but can't replace an array.
"""

import copy
import ctypes
import functools
import inspect
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typeconv import Conversion

from fastrolf.kernels.glue.cache import digest
from fastrolf.kernels.glue.fields import ARRAYS, SCALARS, array_check

_WORD = ir.IntType(64)
_GENERATOR = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
_BIT_GENERATOR = types.NumPyRandomBitGeneratorType("bit_generator")
_BITGEN_T = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_CLASSES: dict[str, type["State"]] = {}


class StateType(types.Type):
    """A pointer to a state. It holds only a name, so a stale cache entry simply fails to match."""

    @property
    def owner(self) -> type["State"]:
        return _CLASSES[self.name]

    def can_convert_to(self, typingctx: Any, other: Any) -> Any:
        """A subclass's fields follow its base's, so its pointer serves as the base's."""
        is_base = isinstance(other, StateType) and issubclass(self.owner, other.owner)
        return Conversion.safe if is_base else None


@functools.cache
def numba_type(kind: Any) -> Any:
    """The Numba type of a field's or an argument's annotation."""
    if kind in SCALARS or kind in ARRAYS:
        return SCALARS.get(kind) or ARRAYS[kind]
    if kind is np.random.Generator:
        return _GENERATOR
    if not (isinstance(kind, type) and issubclass(kind, State)):
        raise TypeError(
            f"compiled code can't hold a {kind!r}: use float, int, bool, a State, "
            "or an array type from fastrolf.kernels, such as Floats or Matrix"
        )
    name = f"{kind.__name__}_{digest(kind.__module__)}"
    while name in _CLASSES:  # The class was defined again, as in a notebook.
        name += "_"
    _CLASSES[name] = kind
    return StateType(name)


class _Scalar:
    """A number, held in one word."""

    width = 1

    def __init__(self, name: str, kind: Any, offset: int) -> None:
        self.name, self.kind, self.offset = name, kind, offset

    def __get__(self, state: "State", owner: type) -> Any:
        value = (state._floats if self.kind is float else state._ints)[self.offset]
        return bool(value) if self.kind is bool else value

    def __set__(self, state: "State", value: Any) -> None:
        words: Any = state._floats if self.kind is float else state._ints
        try:
            words[self.offset] = value
        except TypeError:
            kind = self.kind.__name__
            raise TypeError(f"{self.name} is annotated {kind}, so can't be {value!r}") from None


class _Reference:
    """An array (address, then shape), a generator (NumPy's `bitgen_t`) or another state."""

    def __init__(self, name: str, kind: Any, offset: int) -> None:
        self.name, self.kind, self.offset = name, kind, offset
        self.ndim = ARRAYS[kind].ndim if kind in ARRAYS else 0
        self.width = 1 + self.ndim
        if self.ndim:
            self._check = array_check(name, kind)

    def __set__(self, state: "State", value: Any) -> None:
        if self.ndim:
            self._check(value)
            address, words = value.ctypes.data, state._ints
            words[self.offset + 1], words[self.offset + self.ndim] = len(value), value.shape[-1]
        elif not isinstance(value, self.kind):
            raise TypeError(f"{self.name} must be a {self.kind.__name__}")
        elif isinstance(value, State):
            address = value.address
        else:
            address = _capsule_pointer(value.bit_generator.capsule, b"BitGenerator")
        state._ints[self.offset] = address
        state.__dict__[self.name] = value  # Keeps it alive, and is where Python reads it.


class State:
    """Base of all compiled state. Scalars start at zero; `__init__` must set the other fields."""

    fields: ClassVar[dict[str, _Scalar | _Reference]] = {}
    _width: ClassVar[int] = 1
    _ints: "memoryview[int]"
    _floats: "memoryview[float]"
    address: int

    def __init_subclass__(cls) -> None:
        cls.fields = dict(cls.fields)
        for name, kind in inspect.get_annotations(cls, eval_str=True).items():
            if getattr(kind, "__origin__", None) is ClassVar:
                continue
            if name in cls.fields or name == "address":
                raise TypeError(f"{cls.__name__}.{name} is already a field of a base class")
            if hasattr(cls, name):
                raise TypeError(
                    f"the field {cls.__name__}.{name} can't have a default or a method's name: "
                    "give it a name of its own, and set it in __init__"
                )
            field = (_Scalar if kind in SCALARS else _Reference)(name, kind, cls._width)
            cls.fields[name] = field
            cls._width += field.width
            setattr(cls, name, field)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        state = super().__new__(cls)
        words = (ctypes.c_int64 * cls._width)()
        raw = memoryview(words).cast("B")
        state._ints, state._floats = raw.cast("q"), raw.cast("d")
        state.address = ctypes.addressof(words)
        return state

    def copy(self) -> Self:
        """An independent twin, which shares only the read-only arrays."""
        twin = self.__new__(type(self))
        twin._ints[1:] = self._ints[1:]  # Word 0 says that the original is in use.
        for name, value in self.__dict__.items():
            if name in self.fields:
                shared = isinstance(value, np.ndarray) and not value.flags.writeable
                setattr(twin, name, value if shared else copy.deepcopy(value))
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def leaves(self, prefix: str = "") -> Iterator[tuple[str, "State", str, Any]]:
        """(dotted path, holder, name, annotation) of every field, through nested states."""
        for name, field in self.fields.items():
            value = getattr(self, name)
            if isinstance(value, State):
                yield from value.leaves(f"{prefix}{name}.")
            else:
                yield prefix + name, self, name, field.kind

    def require_complete(self) -> None:
        """Refuse a state with a field unset, which compiled code would read as a null pointer."""
        for name, field in self.fields.items():
            if isinstance(field, _Reference) and name not in self.__dict__:
                inherited = any(name in getattr(b, "fields", ()) for b in type(self).__bases__)
                how = ", by calling super().__init__," if inherited else ""
                raise TypeError(f"{type(self).__name__}.__init__ must set {name}{how} before use")
            if isinstance(nested := self.__dict__.get(name), State):
                nested.require_complete()


extending.register_model(StateType)(extending.models.OpaqueModel)
extending.lower_cast(StateType, StateType)(lambda context, builder, source, target, value: value)


@extending.unbox(StateType)
def _unbox(typ: Any, address: Any, c: Any) -> Any:
    """An entry takes a state as its `address`, which is quicker than looking that up."""
    return extending.NativeValue(c.pyapi.long_as_voidptr(address))


def word(builder: Any, pointer: Any, offset: int, holding: Any = _WORD) -> Any:
    """Emit the address of the word `offset` words past `pointer`."""
    words = builder.bitcast(pointer, _WORD.as_pointer())
    return builder.bitcast(builder.gep(words, [_WORD(offset)]), holding.as_pointer())


@extending.lower_getattr_generic(StateType)
def _load_field(context: Any, builder: Any, typ: StateType, pointer: Any, name: str) -> Any:
    field = typ.owner.fields[name]
    value_type = numba_type(field.kind)
    if field.kind in ARRAYS:
        array = context.make_array(value_type)(context, builder)
        item = context.get_abi_sizeof(context.get_data_type(value_type.dtype))
        shape = [
            builder.load(word(builder, pointer, field.offset + i))
            for i in (1, 2)[: value_type.ndim]
        ]
        context.populate_array(
            array,
            data=builder.load(word(builder, pointer, field.offset, array.data.type)),
            shape=shape,
            strides=[*(builder.mul(length, _WORD(item)) for length in shape[1:]), _WORD(item)],
            itemsize=item,
            meminfo=None,
        )
        return array._getvalue()
    if value_type is _GENERATOR:
        bitgen = builder.load(word(builder, pointer, field.offset, cgutils.voidptr_t))
        bits = cgutils.create_struct_proxy(_BIT_GENERATOR)(context, builder)
        for offset, member in enumerate(_BITGEN_T):
            setattr(bits, member, builder.load(word(builder, bitgen, offset)))
        generator = cgutils.create_struct_proxy(_GENERATOR)(context, builder)
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()
    slot = word(builder, pointer, field.offset, context.get_data_type(value_type))
    return context.unpack_value(builder, value_type, slot)


@extending.lower_setattr_generic(StateType)
def _store_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    field = signature.args[0].owner.fields[name]
    if field.kind not in SCALARS:
        raise TypeError(f"compiled code can fill {name} but not replace it: assign to {name}[:]")
    value_type = SCALARS[field.kind]
    value = context.cast(builder, args[1], signature.args[1], value_type)
    slot = word(builder, args[0], field.offset, context.get_data_type(value_type))
    context.pack_value(builder, value_type, value, slot)
