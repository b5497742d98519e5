"""Regret curves with error bands."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fastrolf import archive
from fastrolf.experiments.extras import require
from fastrolf.experiments.summaries import mean_and_margin

if TYPE_CHECKING:
    from fastrolf.experiments.results import Result

# Okabe and Ito's colours, which stay apart under colour blindness, and a grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#888888")
_DASHES = ("-", "--", ":", "-.")
_LONG = 10**5


def new_figure(width: float, height: float) -> Any:
    """A figure of this size in inches, which needs no display and leaves pyplot alone."""
    return require("matplotlib.figure", "plotting").Figure((width, height), layout="constrained")


def save_figure(figure: Any, path: archive.PathLike) -> None:
    """Write the figure atomically, in the format that the name ends in."""
    with archive.replacing(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:] or "png", dpi=150)


def draw_curve(ax: Any, one: "Result", **style: Any) -> Any:
    """Draw one policy's mean regret and its band, and return the line."""
    mean, margin = mean_and_margin(one.regret)
    (line,) = ax.plot(one.rounds, mean, linewidth=1.5, label=one.policies[0], **style)
    if len(one.regret) > 1:
        low = np.maximum(mean - margin, 0)
        ax.fill_between(one.rounds, low, mean + margin, color=line.get_color(), alpha=0.18, lw=0)
    return line


def dress(ax: Any, horizon: int, log: bool) -> None:
    """Set the scales and the grid."""
    if log:
        ax.set(xscale="log", yscale="log")
        ax.margins(x=0)
    else:
        ax.set(xlim=(0, horizon), ylim=(0, None))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25, linewidth=0.5)


def add_legend(holder: Any, lines: list[Any], **placing: Any) -> None:
    """A legend that shows each name as it is, even with dollars or a leading underscore."""
    legend = holder.legend(lines, ["name"] * len(lines), frameon=False, **placing)
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set(text=line.get_label(), parse_math=False, usetex=False)


def plot(result: "Result", path: archive.PathLike | None, ax: Any, log: bool | None) -> Any:
    """See `Result.plot`."""
    if ax is None and path is None:
        ax = require("matplotlib.pyplot", "plotting").figure(layout="constrained").subplots()
    elif ax is None:
        ax = new_figure(6.4, 4.2).subplots()
    lines = []
    for which, one in enumerate(result):
        lap, colour = divmod(which, len(COLOURS))
        lines.append(draw_curve(ax, one, color=COLOURS[colour], ls=_DASHES[lap % len(_DASHES)]))
    horizon, repeats = result.settings["horizon"], result.settings["repeats"]
    dress(ax, horizon, (horizon >= _LONG and bool(result.regret.any())) if log is None else log)
    spread = f" (mean of {repeats:,}, 95% CI)" if repeats > 1 else ""
    ax.set(xlabel="Round", ylabel=f"Cumulative regret{spread}")
    add_legend(ax, lines, loc="upper left")
    if path is not None:
        save_figure(ax.figure, path)
    return ax
