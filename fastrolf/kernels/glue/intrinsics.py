"""The few operations that Numba has no words for: calls by address, and an atomic flag."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastrolf.kernels.glue.state import word

_WORD = ir.IntType(64)


def address_of(compiled: Any) -> int:
    """Where a Numba compile result's own code starts, for `call_int` and its kin."""
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def _caller(result: Any) -> Any:
    def call(typingctx: Any, holder: Any, address: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            convention, kinds = context.call_conv, tuple(arguments)
            shape = convention.get_function_type(result, kinds).as_pointer()
            callee = builder.inttoptr(values[1], shape)
            unpacked = cgutils.unpack_tuple(builder, values[2])
            status, value = convention.call_function(builder, callee, result, kinds, unpacked)
            with cgutils.if_unlikely(builder, status.is_error):
                _emit_release(builder, values[0])
                convention.return_status_propagate(builder, status)
            return value

        return result(holder, address, arguments), emit

    return intrinsic(call)


# call_*(holder, address, arguments) calls compiled Numba code. An exception passes through,
# after releasing `holder`, so that a failed call leaves no policy claimed.
call_int = _caller(types.int64)
call_float = _caller(types.float64)
call_void = _caller(types.none)


@intrinsic
def call_c(typingctx: Any, address: Any, arm: Any) -> Any:
    """Call the C function `double f(int64_t)` at `address`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = ir.FunctionType(ir.DoubleType(), [_WORD]).as_pointer()
        return builder.call(builder.inttoptr(values[0], shape), [values[1]])

    return types.float64(types.int64, types.int64), emit


@intrinsic
def swap_flag(typingctx: Any, state: Any, old: Any, new: Any) -> Any:
    """Atomically change a state's first word, its flag, to `new`. False if it wasn't `old`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        outcome = builder.cmpxchg(word(builder, values[0], 0), *values[1:], "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(state, types.int64, types.int64), emit


def _emit_release(builder: Any, state: Any) -> None:
    builder.store_atomic(_WORD(0), word(builder, state, 0), "release", 8)


@intrinsic
def release(typingctx: Any, state: Any) -> Any:
    """Clear the flag, which the caller holds."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _emit_release(builder, values[0])
        return context.get_dummy_value()

    return types.none(state), emit


@intrinsic
def magnitude_bits(typingctx: Any, value: Any) -> Any:
    """The bits of |value|, which order as numbers do, with NaN above infinity.

    A caller's `fastmath=True` can delete a floating-point test for NaN, but not this one.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.and_(builder.bitcast(values[0], _WORD), _WORD(2**63 - 1))

    return types.int64(types.float64), emit


@intrinsic
def larger(typingctx: Any, left: Any, right: Any) -> Any:
    """`left if left > right else right`. Unlike `max`, it vectorises and needs no compiling."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return types.float64(types.float64, types.float64), emit


@intrinsic
def point_context(typingctx: Any, policy: Any, values: Any) -> Any:
    """Make compiled code read `policy.context` from `values`, until Python assigns it again."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(values)(context, builder, args[1]).data
        offset = policy.owner.fields["context"].offset
        builder.store(data, word(builder, args[0], offset, data.type))
        return context.get_dummy_value()

    return types.none(policy, values), emit


@intrinsic
def likely(typingctx: Any, condition: Any) -> Any:
    """`condition`, with a hint that keeps the other branch's spills out of a hot loop."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = ir.FunctionType(cgutils.bool_t, [cgutils.bool_t] * 2)
        expect = cgutils.get_or_insert_function(builder.module, shape, "llvm.expect.i1")
        return builder.call(expect, [values[0], cgutils.true_bit])

    return types.boolean(types.boolean), emit
