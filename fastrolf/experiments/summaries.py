"""A result in words and figures."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastrolf.kernels.glue.fields import Floats

if TYPE_CHECKING:
    from fastrolf.experiments.results import Result

_MOST_PLAYED = 3


def mean_and_margin(regret: Floats) -> tuple[Floats, Floats]:
    """The mean over repeats, and half the width of its 95% Student interval: NaN for one repeat."""
    from scipy.special import stdtrit

    repeats, mean = len(regret), regret.mean(axis=0)
    if repeats == 1:
        return mean, np.full_like(mean, np.nan)
    return mean, stdtrit(repeats - 1, 0.975) * regret.std(axis=0, ddof=1) / np.sqrt(repeats)


def figure(value: float) -> str:
    """A regret, to three digits or to the nearest whole number."""
    return f"{value:,.0f}" if 100 <= value < 1e15 else f"{value:.3g}"


def aligned(columns: Iterable[Sequence[str]]) -> str:
    """A table of text."""
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def _printable(label: Any) -> str:
    return str(label) if str(label).isprintable() else repr(str(label))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _most_played(one: "Result") -> str:
    if one.pulls is None or one.labels is None:
        return ""
    shares = one.pulls / one.pulls.sum()
    arms = np.argsort(-shares, kind="stable")[:_MOST_PLAYED].tolist()
    return ", ".join(f"{_printable(one.labels[a])} ({shares[a]:.1%})" for a in arms if shares[a])


def _row(one: "Result") -> list[str]:
    mean, margin = (curve[-1] for curve in mean_and_margin(one.regret))
    share, seconds = one.best_share.mean(), one.seconds.mean()
    return [
        _printable(one.policies[0]),
        figure(mean) + ("" if np.isnan(margin) else f" ± {figure(margin)}"),
        "" if np.isnan(share) else f"{share:.1%}",
        f"{one.rounds[-1] / max(seconds, 1e-9):.1e}".replace("e+0", "e"),
        _most_played(one),
    ]


def summary(result: "Result") -> str:
    """The settings on one line, and then a line for each policy."""
    settings, problem = result.settings, result.settings["problem"]
    header = ["policy", "regret", "best arm", "rounds/s", "most played"]
    if settings["repeats"] > 1:
        header[1] += " ± 95% CI"
    columns = [column for column in zip(header, *map(_row, result), strict=True) if any(column[1:])]
    title = (
        f"{_count(problem['arms'], 'arm')}, {_count(problem['features'], 'feature')}, "
        f"noise {problem['noise']}{'' if problem['shared'] else ', drawn anew for each repeat'}; "
        f"{_count(settings['repeats'], 'repeat')} of {_count(settings['horizon'], 'round')}; "
        f"seed {settings['seed']}"
    )
    return f"{title}\n{aligned(columns)}"
