"""`Result`: what a study found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from fastrolf.kernels.fields import Counts, Floats


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The regret of each policy in each repeat.

    The shapes below are those of one policy. A study of a list or a dict of policies adds a
    leading axis to all but `rounds`, and `result[name]` is one policy's result.
    """

    policies: tuple[str, ...]
    """The policies' names."""
    rounds: Counts
    """(C,): the rounds at which regret was recorded. The last is the horizon."""
    regret: Floats
    """(repeats, C): cumulative pseudo-regret."""
    best_share: Floats
    """(repeats,): the share of pulls on a best arm. NaN where the best arm varies by round."""
    seconds: Floats
    """(repeats,): the time spent playing."""
    pulls: Counts | None
    """(K,): each arm's pulls over all repeats. None if each repeat drew its own problem."""
    labels: Sequence[Any] | None
    """Each arm's label, where there are `pulls`."""
    settings: dict[str, Any]
    """The horizon, repeats, seed, problem, each policy's options and fastrolf's version."""

    def __getitem__(self, policy: str | int) -> Self:
        """One policy's result, by name or position."""
        if isinstance(policy, str) and policy not in self.policies:
            raise KeyError(f"there is no policy {policy!r}, only {list(self.policies)}")
        which = self.policies.index(policy if isinstance(policy, str) else self.policies[policy])
        if self.regret.ndim == 2:
            return self
        return replace(
            self,
            policies=(self.policies[which],),
            regret=self.regret[which],
            best_share=self.best_share[which],
            seconds=self.seconds[which],
            pulls=None if self.pulls is None else self.pulls[which],
            settings=self.settings | {"policies": [self.settings["policies"][which]]},
        )
