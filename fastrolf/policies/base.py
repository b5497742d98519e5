"""`Policy`: the Python face of every policy."""

import inspect
import threading
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self, cast, overload

import numpy as np
from numba import extending
from numpy.typing import ArrayLike

from fastrolf import archive, checks, snapshots
from fastrolf.checks import MOST_ARMS
from fastrolf.features import Features, as_features, extended
from fastrolf.kernels.glue.cache import is_ours
from fastrolf.kernels.glue.fields import Arms, Counts, Flags, Floats
from fastrolf.kernels.loop import guards
from fastrolf.kernels.loop.guards import PolicyBusyError
from fastrolf.kernels.loop.rounds import PolicyState, settle
from fastrolf.policies import storage
from fastrolf.policies.calls import exclusive, hot
from fastrolf.policies.growth import inherit
from fastrolf.policies.handles import policy_type


class Policy:
    """Chooses among K arms, and learns from rewards that come in any order, late or never.

    Arms are positions from 0 to K − 1. Threads may share a policy, and `select`, `update` and
    `propensity` also work inside `@njit` functions. Where features vary from round to round,
    the methods that take `features` require them.

    A subclass is built as `cls(features, **options, seed=...)`. It checks its options, builds
    its state, and passes all three here.
    """

    def __init__(self, features: Features, state: PolicyState, **options: Any) -> None:
        state.require_complete()
        self._features, self._state, self._options = as_features(features), state, options
        self._lock = threading.RLock()

    def __init_subclass__(cls) -> None:
        storage.CLASSES[storage.stored_name(cls)] = cls

    def select(self, features: ArrayLike | None = None) -> int:
        """Decide which arm to play."""
        state = self._state
        try:
            if features is None:
                return hot.select(state.address)
            return guards.checked_select_with(state, _floats(features, 2))
        except PolicyBusyError:
            with self._lock:
                self._take_turn()
                return self.select(features)

    def update(
        self,
        arm: int | np.integer,
        reward: float | np.number | np.bool_,
        features: ArrayLike | None = None,
    ) -> None:
        """Learn from one reward. Where features vary, `features` is the row it was earned with."""
        if type(arm) is not int or not 0 <= arm < MOST_ARMS:
            arm = checks.one_arm(arm)
        if type(reward) is not float and not isinstance(reward, float):
            reward = checks.one_reward(reward)
        state = self._state
        try:
            if features is None:
                hot.update(state.address, arm, reward)
            else:
                guards.checked_update_with(state, arm, reward, _floats(features, 1))
        except PolicyBusyError:
            with self._lock:
                self._take_turn()
                self.update(arm, reward, features)

    @overload
    def select_many(
        self, n: int, features: ArrayLike | None = None, *, propensities: Literal[False] = False
    ) -> Arms: ...

    @overload
    def select_many(
        self, n: int, features: ArrayLike | None = None, *, propensities: Literal[True]
    ) -> tuple[Arms, Floats]: ...

    @exclusive
    def select_many(
        self, n: int, features: ArrayLike | None = None, *, propensities: bool = False
    ) -> Arms | tuple[Arms, Floats]:
        """The arms of `n` calls of `select`, and on request the probability of each."""
        n = checks.integer("n", n, 0, checks.MOST_CELLS)
        arms, chances = np.empty(n, np.int64), np.empty(n)
        state = self._state
        _require_arms(state)
        _present(state, features)
        guards.select_batch(state, arms, chances)
        if propensities and np.isnan(chances).any():
            chances = np.where(np.isnan(chances), state.copy().law()[arms], chances)
        return (arms, chances) if propensities else arms

    @exclusive
    def update_many(
        self, arms: ArrayLike, rewards: ArrayLike, features: ArrayLike | None = None
    ) -> None:
        """Learn from a batch or a log, as `update` would in turn. One bad row refuses them all."""
        rewards = checks.floats("rewards", rewards, 1)
        state = self._state
        arms = checks.positions("arms", arms, len(state.counts))
        if (features is None) == bool(len(state.context)):
            raise TypeError(guards.VARYING if features is None else guards.FIXED)
        rows = np.empty((len(arms), 0)) if features is None else features
        rows = checks.floats("features", rows, 2)
        if len(arms) != len(rewards):
            raise ValueError(f"there are {len(arms)} arms but {len(rewards)} rewards")
        if rows.shape != (len(arms), len(state.row)):
            raise ValueError(f"features must have shape {(len(arms), len(state.row))}")
        guards.update_batch(state, arms, rewards, rows)

    def estimates(self, features: ArrayLike | None = None) -> Floats:
        """Each arm's estimated mean reward, from all rewards so far. It changes no later choice."""
        state = self._settled()
        _present(state, features)
        return state.estimates()

    def probabilities(self, features: ArrayLike | None = None) -> Floats:
        """The law of the next `select`. It changes no later choice."""
        state = self._copied()
        _require_arms(state)
        _present(state, features)
        return state.law()

    def top(self, k: int, features: ArrayLike | None = None) -> Arms:
        """Up to `k` enabled arms with the highest estimates, best first."""
        k = checks.integer("k", k)
        state = self._settled()
        _present(state, features)
        estimates = state.estimates()
        arms = state.rng.permutation(np.flatnonzero(state.enabled))  # Ties favour no position.
        if k < len(arms):
            arms = arms[np.argpartition(-estimates[arms], k)[:k]]
        return arms[np.argsort(-estimates[arms], kind="stable")]

    @property
    @exclusive
    def propensity(self) -> float:
        """The probability with which the latest `select` took its arm, in O(1).

        For `Thompson` and `LinTS` it has no closed form and comes from `probabilities`, so read
        it before the next `update`.
        """
        state = self._state
        chance = guards.propensity(state)
        if not np.isnan(chance):
            return chance
        if not state.unchanged:
            raise ValueError(f"read a {type(self).__name__}'s propensity before its update")
        return float(state.copy().law()[state.chosen])

    @property
    def counts(self) -> Counts:
        """How many rewards each arm has had."""
        return self._tallies()[0]

    @property
    def sample_means(self) -> Floats:
        """Each arm's mean reward, and 0 where its count is 0."""
        return self._tallies()[1]

    @property
    def decisions(self) -> int:
        """How many decisions have been made."""
        return self._state.decisions

    @property
    def enabled(self) -> Flags:
        """Whether each arm is switched on."""
        return self._state.enabled.copy()

    @property
    def features(self) -> Features:
        """The arms' features, read-only."""
        return self._features

    @property
    def labels(self) -> Sequence[Any]:
        """Each arm's label: a DataFrame's index, or else its position."""
        return self._features.labels

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that the policy was built with, apart from the features and the seed."""
        return dict(self._options)

    def disable(self, arms: ArrayLike) -> None:
        """Stop choosing these arms. They keep their positions, and still take rewards."""
        self._switch(arms, False)

    def enable(self, arms: ArrayLike) -> None:
        """Choose these arms again."""
        self._switch(arms, True)

    @exclusive
    def add_arms(self, features: ArrayLike | int, labels: Iterable[Any] | None = None) -> Arms:
        """Append arms, keeping all that was learned, and return their positions.

        `features` has a row for each new arm. Where features vary, it is the number of new arms.
        """
        state = self._state
        before, old, build = len(state.counts), state.copy(), cast(Any, type(self))
        table, seed = extended(self._features, features, labels), int(old.rng.integers(2**63))
        grown = build(table, **self._arguments(), seed=seed)
        settle(old)
        inherit(grown._state, old)
        self._features, self._state = grown._features, grown._state
        return np.arange(before, len(grown._features))

    @exclusive
    def save(self, path: archive.PathLike) -> None:
        """Write the policy to `path`, atomically. `fastrolf.load` reads it back."""
        storage.write_policy(self, path)

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            snapshot = snapshots.capture(self._copied())
            return _revive, (type(self), self._features, self._arguments(), snapshot)

    def __deepcopy__(self, memo: object) -> Self:
        revive, arguments = self.__reduce__()
        return revive(*arguments)

    def __repr__(self) -> str:
        arms, dim = self._features.shape
        return f"<{type(self).__name__}: {arms} arms, {dim} features, {self.decisions} decisions>"

    @exclusive
    def _take_turn(self) -> None:
        """Wait for the Python thread that has the policy. Raises if compiled code has it."""

    @exclusive
    def _copied(self) -> PolicyState:
        return self._state.copy()

    def _arguments(self) -> dict[str, Any]:
        """The options, once it is sure that they would build this policy again."""
        cls = type(self)
        if not is_ours(cls.__init__):
            _, *parameters = inspect.signature(cls).parameters.values()
            taken = {p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
            passed, takes_any = set(self._options), any(p.kind is p.VAR_KEYWORD for p in parameters)
            if odd := (taken - passed if takes_any else taken ^ passed) - {"seed"}:
                raise TypeError(
                    f"{cls.__name__} must pass Policy.__init__ exactly the options that it takes, "
                    f"because they rebuild it. These differ: {', '.join(sorted(odd))}"
                )
        return self._options

    def _settled(self) -> PolicyState:
        """A copy of the state with its streak closed, so that reading it commits nothing."""
        state = self._copied()
        settle(state)
        return state

    @exclusive
    def _tallies(self) -> tuple[Counts, Floats]:
        state = self._state
        counts, sums = state.counts.copy(), state.sums.copy()
        counts[state.held] += state.streak_count
        sums[state.held] += state.streak_sum
        return counts, np.where(counts > 0, state.origin + sums / np.maximum(counts, 1), 0.0)

    @exclusive
    def _switch(self, arms: ArrayLike, on: bool) -> None:
        state = self._state
        arms = checks.positions("arms", arms, len(state.counts))
        if (state.enabled[arms] != on).any():
            settle(state)
            state.enabled[arms] = on
            state.recount()
            state.stale, state.unchanged = True, False

    def _upgrade(self, version: int, values: dict[str, Any], arrays: archive.Arrays) -> None:
        """Bring a state that was saved in this version of the format up to date, in place."""

    def _restore(self, values: dict[str, Any], arrays: archive.Arrays) -> None:
        snapshots.restore(self._state, values, arrays, len(self._features))
        self._state.recount()


extending.typeof_impl.register(Policy)(lambda policy, context: policy_type())


def _floats(features: Any, ndim: int) -> Any:
    """Like `checks.floats`, but it leaves an array's values for the kernel to check."""
    if type(features) is np.ndarray and features.dtype.kind == "f" and features.ndim == ndim:
        return np.ascontiguousarray(features, np.float64)
    return checks.floats("features", features, ndim)


def _require_arms(state: PolicyState) -> None:
    if state.available == 0:
        raise ValueError(guards.NO_ARMS)


def _present(state: PolicyState, features: ArrayLike | None) -> None:
    """Show the state this round's features, if it is of the kind that takes them."""
    if features is not None:
        table = _floats(features, 2)
        guards.check_context(state, table)
        state.context[...] = table
    elif len(state.context):
        raise TypeError(guards.VARYING)


def _revive(cls: Any, features: Features, options: dict[str, Any], snapshot: Any) -> Policy:
    policy = cls(features, **options)
    policy._restore(*snapshot)
    return policy
