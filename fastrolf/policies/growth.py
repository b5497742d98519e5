"""Carrying what a policy has learned over to a state with more arms."""

from collections.abc import Iterable

from fastrolf.kernels.glue.fields import ARRAYS, Local
from fastrolf.kernels.glue.state import State
from fastrolf.kernels.loop.rounds import PolicyState


def _carry(new: State, old: State, names: Iterable[str]) -> None:
    for name in names:
        value, kind = getattr(old, name), old.fields[name].kind
        if isinstance(value, State):
            _carry(getattr(new, name), value, value.fields)
        elif kind in ARRAYS:
            getattr(new, name)[: len(value)] = value
        elif kind is not Local:
            setattr(new, name, value)


def inherit(new: PolicyState, old: PolicyState) -> None:
    """Give a newly built state, which has more arms, the ledger and the clocks of `old`."""
    _carry(new, old, (*PolicyState.fields, *new.carried))
    new.recount()
    new.stale, new.unchanged = True, False
