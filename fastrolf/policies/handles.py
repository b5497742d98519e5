"""A policy as the user's own `@njit` code sees it.

All policies have one Numba type, whose name holds a digest of the package's sources. So the
user's function compiles once for all of them, and its cache entry lapses with an upgrade.
"""

import functools
from typing import Any

import numpy as np
from numba import extending, types
from numba.core import cgutils
from numba.core.errors import TypingError

from fastrolf.kernels.glue.state import numba_type
from fastrolf.kernels.loop import guards
from fastrolf.kernels.loop.rounds import PolicyState

_OPTIONS = {"fastmath": False, "forceinline": True}


class PolicyType(types.Type):
    """A pointer to the policy's state, and a reference that keeps the state alive."""


@functools.cache
def policy_type() -> PolicyType:
    """The Numba type of every policy."""
    return PolicyType(f"Policy({numba_type(PolicyState)})")


@extending.register_model(PolicyType)
class _Model(extending.models.StructModel):
    def __init__(self, manager: Any, typ: PolicyType) -> None:
        owner = types.MemInfoPointer(types.voidptr)
        super().__init__(manager, typ, [("meminfo", owner), ("state", numba_type(PolicyState))])


extending.make_attribute_wrapper(PolicyType, "state", "_state")


@extending.unbox(PolicyType)
def _unbox(typ: PolicyType, policy: Any, c: Any) -> Any:
    state = c.pyapi.object_getattr_string(policy, "_state")
    handle = cgutils.create_struct_proxy(typ)(c.context, c.builder)
    address = c.pyapi.object_getattr_string(state, "address")
    handle.state = c.pyapi.long_as_voidptr(address)
    handle.meminfo = c.pyapi.nrt_meminfo_new_from_pyobject(handle.state, state)
    c.pyapi.decref(address)
    c.pyapi.decref(state)
    return extending.NativeValue(handle._getvalue())


def _absent(features: Any) -> bool:
    return features is None or isinstance(features, types.Omitted | types.NoneType)


def _require_array(features: Any, ndim: int) -> None:
    is_array = isinstance(features, types.Array) and features.ndim == ndim
    if not is_array or not isinstance(features.dtype, types.Integer | types.Float | types.Boolean):
        raise TypingError(f"features must be a {ndim}-dimensional array of real numbers")


@extending.overload_method(PolicyType, "select", jit_options=_OPTIONS, strict=False)
def _select(policy: Any, features: Any = None) -> Any:
    if _absent(features):
        return lambda policy, features=None: guards.checked_select(policy._state)
    _require_array(features, 2)
    return lambda policy, features=None: guards.checked_select_with(
        policy._state, np.ascontiguousarray(features).astype(np.float64)
    )


@extending.overload_method(PolicyType, "update", jit_options=_OPTIONS, strict=False)
def _update(policy: Any, arm: Any, reward: Any, features: Any = None) -> Any:
    if not isinstance(arm, types.Integer):
        raise TypingError(f"{guards.BAD_ARM}, not {arm}")
    if not isinstance(reward, types.Integer | types.Float | types.Boolean):
        raise TypingError(f"{guards.BAD_REWARD}, not {reward}")
    if _absent(features):
        return lambda policy, arm, reward, features=None: guards.checked_update(
            policy._state, arm, reward
        )
    _require_array(features, 1)
    return lambda policy, arm, reward, features=None: guards.checked_update_with(
        policy._state, arm, reward, np.ascontiguousarray(features).astype(np.float64)
    )


@extending.overload_attribute(PolicyType, "propensity", jit_options=_OPTIONS, strict=False)
def _propensity(policy: Any) -> Any:
    def read(policy: Any) -> float:
        chance = guards.propensity(policy._state)
        if not guards.in_range(chance):
            raise ValueError("this policy's propensity has no closed form: read it from Python")
        return chance

    return read
