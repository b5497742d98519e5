"""`Result`: what a study found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastrolf import archive
from fastrolf.experiments import plots, result_files, summaries
from fastrolf.experiments.extras import require
from fastrolf.experiments.spreadsheets import write_csv
from fastrolf.kernels.glue.fields import Counts, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

_COLUMNS = ("policy", "repeat", "round", "regret")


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

    def __iter__(self) -> Iterator[Self]:
        """Each policy's result in turn."""
        return (self[which] for which in range(len(self.policies)))

    def __repr__(self) -> str:
        return self.summary()

    def summary(self) -> str:
        """A table of final regret with its 95% confidence interval, pulls and speed."""
        return summaries.summary(self)

    def to_frame(self) -> "DataFrame":
        """The curves, with the columns policy, repeat, round and regret."""
        pandas = require("pandas", "to_frame")
        axes = [self.policies, range(self.settings["repeats"]), self.rounds]
        index = pandas.MultiIndex.from_product(axes, names=_COLUMNS[:-1])
        return pandas.DataFrame({_COLUMNS[-1]: self.regret.ravel()}, index).reset_index()

    def to_csv(self, path: archive.PathLike) -> None:
        """Write `to_frame`'s table, so that a spreadsheet takes no name for a formula."""
        rounds = self.rounds.tolist()
        rows = (
            (one.policies[0], repeat, *point)
            for one in self
            for repeat, curve in enumerate(one.regret)
            for point in zip(rounds, curve.tolist(), strict=True)
        )
        write_csv(path, _COLUMNS, rows)

    def plot(
        self,
        path: archive.PathLike | None = None,
        *,
        ax: "Axes | None" = None,
        log: bool | None = None,
    ) -> "Axes":
        """Draw mean regret with its 95% confidence band, and save it if given a `path`.

        With neither `path` nor `ax` it makes a pyplot figure. `log` sets both axes, and by
        default they are logarithmic from 100,000 rounds on.
        """
        return plots.plot(self, path, ax, log)

    def save(self, path: archive.PathLike) -> None:
        """Write the result to `path`, atomically and without pickle."""
        result_files.write(path, vars(self))

    @classmethod
    def load(cls, path: archive.PathLike) -> Self:
        """The result that `save` wrote, or a finished study's `result.npz`."""
        result = cls(**result_files.read(path))
        if unfinished := int(np.isnan(result.seconds).sum()):
            raise ValueError(
                f"{path} has {unfinished} of its {result.seconds.size} runs still to finish: "
                "run the same study in the same folder to resume it"
            )
        return result
