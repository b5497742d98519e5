"""Draw the panels. A policy looks the same in every figure."""

from collections.abc import Collection, Iterator
from typing import Any

from fastrolf.experiments import plots
from fastrolf.experiments.results import Result
from fastrolf.paper import lineups
from fastrolf.paper.studies import Panel

_BLUE, _RED, _GREEN, _ORANGE, _PINK, _SKY, _BLACK, _GREY = plots.COLOURS
_STYLES = {
    "RoLF-Lasso": (_BLUE, "-"),
    "RoLF-V": (_BLUE, "-"),
    "RoLF-Ridge": (_RED, "--"),
    "RoLF, paper's constants": (_BLACK, ":"),
    "LinUCB": (_GREEN, "-"),
    "LinTS": (_ORANGE, "--"),
    "DRLasso": (_PINK, "-"),
    "UCB(δ)": (_SKY, "-"),
    "UCB, true σ": (_SKY, "-."),
    "Thompson, true σ": (_PINK, "--"),
    "MOSS, true σ and T": (_ORANGE, "-."),
    "LinUCB, our defaults": (_GREEN, "-"),
    "LinUCB with arm ids": (_GREY, "-."),
    "LatentUCB": (_BLACK, "-"),
}
_COLUMNS = 3

Results = list[tuple[Panel, Result]]


def _draw(results: Results, hidden: Collection[str] = ()) -> Any:
    """The panels in rows of three, over one legend, without the `hidden` policies."""
    columns = min(len(results), _COLUMNS)
    rows = len(results) // columns
    figure = plots.new_figure(1.8 + 2.8 * columns, 0.9 + 2.4 * rows)
    grid = figure.subplots(rows, columns, sharey="row", squeeze=False, gridspec_kw={"wspace": 0.05})
    for ax, (panel, result) in zip(grid.flat, results, strict=True):
        lines = []
        for one in result:
            if one.policies[0] not in hidden:
                colour, dashes = _STYLES[one.policies[0]]
                lines.append(plots.draw_curve(ax, one, color=colour, linestyle=dashes))
        if panel.figure == "theorem1":
            ends = [0, panel.horizon], [0, panel.horizon / 3]
            lines += ax.plot(*ends, ":", color=_BLACK, label="t/3")
        ax.set_title(panel.title, fontsize="medium", y=1)
    for ax, (panel, _) in zip(grid.flat, results, strict=True):
        plots.dress(ax, panel.horizon, log=False)
    for ax in grid[:, 0]:
        ax.set_ylabel("Cumulative regret")
    for ax in grid[-1]:
        ax.set_xlabel("Round")
    across = len(lines) if columns > 1 else 3
    plots.add_legend(
        figure, lines, loc="outside lower center", ncols=across, fontsize="small", columnspacing=1.2
    )
    return figure


def draw_all(results: Results) -> Iterator[tuple[str, Any]]:
    """(name, figure) for each of the panels' figures, and then for Section 6 against the rivals."""
    for name in dict.fromkeys(panel.figure for panel, _ in results):
        own = [pair for pair in results if pair[0].figure == name]
        yield (
            name,
            _draw(own, lineups.RIVALS | lineups.UNDRAWN if name.startswith("figure") else ()),
        )
    section_6 = [pair for pair in results if pair[0].figure.startswith("figure")]
    yield "rivals", _draw(section_6, lineups.BASELINES | lineups.LITERAL | lineups.UNDRAWN)
