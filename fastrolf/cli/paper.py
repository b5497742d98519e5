"""Rerun the paper's experiments, beside stronger rivals, and write the figures and numbers."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fastrolf import archive, checks
from fastrolf.cli import values
from fastrolf.experiments.extras import require
from fastrolf.experiments.plots import save_figure
from fastrolf.experiments.spreadsheets import write_csv
from fastrolf.experiments.summaries import aligned, figure, mean_and_margin
from fastrolf.paper.figures import Results, draw_all
from fastrolf.paper.studies import PANELS, run_panels

_STAMP, _CURVES, _FINAL = "paper.json", "curves.csv", "final.csv"
_COLUMNS = ("figure", "panel", "policy", "round", "regret", "margin")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    add("--repeats", type=values.whole, default=20, help="problems in each panel (default: 20)")
    add("--seed", type=values.whole, default=0, help="(default: 0)")
    add("--format", choices=("png", "pdf", "svg"), default="png", help="(default: png)")
    add("--workers", type=values.whole, help="threads (default: one for each core)")


def _check_folder(folder: Path, stamp: bytes, suffix: str) -> None:
    """Refuse to overwrite anything but the same experiments' files."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file, not a folder")
    if (folder / _STAMP).is_file() and (folder / _STAMP).read_bytes() == stamp:
        return
    figures = (f"{name}.{suffix}" for name in ("rivals", *(panel.figure for panel in PANELS)))
    for name in (_STAMP, _CURVES, _FINAL, *figures):
        if (folder / name).exists():
            raise FileExistsError(
                f"{folder / name} is not from a run with these repeats and this seed: "
                "use another folder"
            )


def _rows(results: Results, first: int) -> Iterator[tuple[Any, ...]]:
    """Mean regret and the half-width of its 95% interval, from checkpoint `first` on."""
    for panel, result in results:
        for one in result:
            columns = (
                column[first:].tolist() for column in (one.rounds, *mean_and_margin(one.regret))
            )
            for t, mean, margin in zip(*columns, strict=True):
                yield panel.figure, panel.title, one.policies[0], t, f"{mean:.6g}", f"{margin:.3g}"


def _overview(results: Results) -> str:
    """Section 6's final regrets, with a row for each policy and a column for each panel."""
    chosen = [(panel, result) for panel, result in results if panel.figure.startswith("figure")]
    names = chosen[0][1].policies
    columns = [
        [f"{panel.figure[-1]}{'abc'[i % 3]}", *map(figure, result.regret[:, :, -1].mean(axis=1))]
        for i, (panel, result) in enumerate(chosen)
    ]
    return aligned([["Mean regret in Figure", *names], *columns])


def run(options: argparse.Namespace) -> None:
    """Run every panel, print Section 6's final regrets and write the files."""
    require("matplotlib", "fastrolf paper")
    folder, repeats = options.out, checks.integer("--repeats", options.repeats, 2)
    stamp = json.dumps({"repeats": repeats, "seed": options.seed}).encode()
    _check_folder(folder, stamp, options.format)
    folder.mkdir(parents=True, exist_ok=True)
    results = run_panels(repeats, options.seed, options.workers)
    print(_overview(results))
    with archive.replacing(folder / _STAMP) as file:
        file.write(stamp)
    write_csv(folder / _CURVES, _COLUMNS, _rows(results, 0))
    write_csv(folder / _FINAL, _COLUMNS, _rows(results, -1))
    for name, drawing in draw_all(results):
        save_figure(drawing, folder / f"{name}.{options.format}")
    print(f"Wrote the figures, {_CURVES} and {_FINAL} in {folder}")
