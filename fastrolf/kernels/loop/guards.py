"""`select` and `update` as callers outside the package get them: checked, and one at a time."""

import numpy as np

from fastrolf.kernels.algebra.vectors import set_scaled
from fastrolf.kernels.glue.compiler import inline_kernel, kernel, nogil_kernel
from fastrolf.kernels.glue.fields import Arms, Floats, Matrix
from fastrolf.kernels.glue.intrinsics import magnitude_bits, release, swap_flag
from fastrolf.kernels.loop.rounds import PolicyState, select, update

LARGEST = 1e100  # Of a reward or a feature, so that sums of squares can't overflow.
COMPILED = 1  # The mark of a claim by compiled code. Each claim by Python has a larger one.
BAD_ARM = "arm must be an integer from 0 to the number of arms less one"
BAD_REWARD = "reward must be a finite number, at most 1e100 in size"
BAD_FEATURES = "features must be finite numbers, at most 1e100 in size"
NO_ARMS = "every arm is switched off: enable one before selecting"
VARYING = "this policy's features vary: pass them to select, update, estimates and probabilities"
FIXED = "this policy's features are fixed: don't pass them again"


class PolicyBusyError(RuntimeError):
    """Compiled code called a policy that another thread, or `run`, was using."""


@inline_kernel
def in_range(value: float) -> bool:
    """False for NaN, for infinities and for anything past `LARGEST`."""
    return magnitude_bits(value) <= magnitude_bits(LARGEST)


@inline_kernel
def claim(policy: PolicyState, mark: int) -> None:
    """Take the policy for this thread alone, and leave `mark` on it."""
    if not swap_flag(policy, 0, mark):
        raise PolicyBusyError("the policy is in use by another thread, or by run")


@kernel
def unclaim(policy: PolicyState, mark: int) -> None:
    """Give it back, if it was taken with `mark`."""
    swap_flag(policy, mark, 0)


@inline_kernel
def _select_and_release(policy: PolicyState) -> int:
    if policy.available == 0:
        release(policy)
        raise ValueError(NO_ARMS)
    arm = select(policy)
    release(policy)
    return arm


@inline_kernel
def _check_feedback(policy: PolicyState, arm: int, reward: float) -> None:
    if arm < 0 or arm >= len(policy.counts):
        raise ValueError(BAD_ARM)
    if not in_range(reward):
        raise ValueError(BAD_REWARD)


@kernel
def _check_features(values: Floats) -> None:
    fine = True
    for i in range(len(values)):
        fine &= in_range(values[i])
    if not fine:
        raise ValueError(BAD_FEATURES)


@inline_kernel
def checked_select(policy: PolicyState) -> int:
    """`select` for fixed features."""
    if len(policy.context):
        raise TypeError(VARYING)
    claim(policy, COMPILED)
    return _select_and_release(policy)


@inline_kernel
def checked_update(policy: PolicyState, arm: int, reward: float) -> None:
    """`update` for fixed features."""
    if len(policy.context):
        raise TypeError(VARYING)
    _check_feedback(policy, arm, reward)
    claim(policy, COMPILED)
    update(policy, arm, reward)
    release(policy)


@kernel
def check_context(policy: PolicyState, features: Matrix) -> None:
    """Refuse a round's features that don't suit the policy."""
    if len(policy.context) == 0:
        raise TypeError(FIXED)
    if features.shape != policy.context.shape:
        raise ValueError("features must have one row for each arm and one column for each feature")
    _check_features(features.ravel())


@kernel
def checked_select_with(policy: PolicyState, features: Matrix) -> int:
    """`select` for features that vary."""
    check_context(policy, features)
    claim(policy, COMPILED)
    set_scaled(policy.context.ravel(), 1.0, features.ravel())
    return _select_and_release(policy)


@kernel
def checked_update_with(policy: PolicyState, arm: int, reward: float, row: Floats) -> None:
    """`update` for features that vary."""
    if len(policy.context) == 0:
        raise TypeError(FIXED)
    if len(row) != len(policy.row):
        raise ValueError("features must be the played arm's row, with one value for each feature")
    _check_features(row)
    _check_feedback(policy, arm, reward)
    claim(policy, COMPILED)
    set_scaled(policy.row, 1.0, row)
    update(policy, arm, reward)
    release(policy)


@inline_kernel
def propensity(policy: PolicyState) -> float:
    """The probability with which the latest decision took its arm."""
    if policy.chosen < 0:
        raise ValueError("there is no propensity before the first select")
    return 1.0 - 1.0 / np.sqrt(policy.decisions) if policy.dithered else policy.chance


@nogil_kernel
def select_batch(policy: PolicyState, arms: Arms, propensities: Floats) -> None:
    """Fill `arms` with decisions. The caller has checked and claimed."""
    for i in range(len(arms)):
        arms[i] = select(policy)
        propensities[i] = propensity(policy)


@nogil_kernel
def update_batch(policy: PolicyState, arms: Arms, rewards: Floats, rows: Matrix) -> None:
    """Take rewards in order. The caller has checked and claimed."""
    for i in range(len(arms)):
        set_scaled(policy.row, 1.0, rows[i])
        update(policy, arms[i], rewards[i])
