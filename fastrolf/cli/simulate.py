"""Compare policies on a table of arms, or on the paper's Gaussian problem."""

import argparse
import contextlib
import functools
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from pathlib import Path
from typing import Any

import numpy as np

from fastrolf.cli import values
from fastrolf.experiments.extras import require
from fastrolf.experiments.folders import RESULT
from fastrolf.experiments.results import Result
from fastrolf.experiments.simulation import simulate
from fastrolf.experiments.spreadsheets import write_csv
from fastrolf.experiments.study import PolicyMaker, Problems
from fastrolf.experiments.summaries import figure
from fastrolf.experiments.tables import read_problem
from fastrolf.problems import Problem

_CURVES, _PLOT, _PULLS = "regret.csv", "regret.png", "pulls.csv"
_COLUMN_LISTS = {
    "categorical": "a column of categories, to become indicators",
    "numeric": "a feature, although it looks like row numbers",
    "ignore": "a column to leave out",
}
_TABLE_OPTIONS = ("mean", "label", *_COLUMN_LISTS, "separator", "decimal", "encoding")
_GAUSSIAN_OPTIONS = ("arms", "observed", "total", "redraw")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("table", nargs="?", type=Path, help="a CSV file with arm, feature and mean columns")
    add("--noise", type=values.noise, help="a standard deviation, or bernoulli; a table needs it")
    add(
        "--policy",
        action="append",
        metavar="NAME[:OPTION=VALUE,...]",
        help=f"repeat it to compare: {values.known_policies()} or module.Class. Case and hyphens "
        "don't matter (default: rolf-lasso)",
    )
    add("--horizon", type=values.whole, default=10**6, help="rounds in a repeat (default: 1e6)")
    add("--repeats", type=values.whole, default=1, help="(default: 1)")
    add("--seed", type=values.whole, default=0, help="(default: 0)")
    add("--out", type=Path, metavar="DIR", help="write the results here, and resume from here")
    add("--workers", type=values.whole, help="threads (default: one for each core)")
    add("--dask", metavar="ADDRESS", help="run on the Dask scheduler at this address")
    add("--checkpoint-every", type=float, default=5.0, metavar="SECONDS", help="(default: 5)")

    add = parser.add_argument_group("reading a table").add_argument
    add("--mean", metavar="COLUMN", help="the mean rewards (default: mean)")
    add("--label", metavar="COLUMN", help="the arms' labels (default: arm, if it is there)")
    for name, meaning in _COLUMN_LISTS.items():
        add(f"--{name}", action="append", metavar="COLUMN", help=f"{meaning}; may be repeated")
    add("--separator", type=_separator, help="a character, or tab (default: detected, slower)")
    add("--decimal", metavar="MARK", help="a comma, for numbers such as 0,5")
    add("--encoding", help="such as cp1252 or utf-16 (default: UTF-8)")

    add = parser.add_argument_group("without a table").add_argument
    add("--arms", type=values.whole, help="(default: 50)")
    add("--observed", type=values.whole, help="features that policies see (default: 15)")
    add("--total", type=values.whole, help="features in all (default: 31)")
    add("--redraw", action="store_true", default=None, help="a new problem for each repeat")


def _separator(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


def _given(options: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _problem(options: argparse.Namespace) -> Problems:
    if stray := _given(options, _GAUSSIAN_OPTIONS if options.table else _TABLE_OPTIONS):
        raise ValueError(
            f"--{min(stray)} applies only {'without' if options.table else 'to'} a table"
        )
    if options.table is None:
        given = _given(options, (*_GAUSSIAN_OPTIONS, "noise"))
        if given.pop("redraw", False):
            return functools.partial(Problem.gaussian, **given)
        return Problem.gaussian(**given, seed=options.seed)
    if options.noise is None:
        raise ValueError("a table needs --noise: a reward's standard deviation, or bernoulli")
    return read_problem(options.table, options.noise, **_given(options, _TABLE_OPTIONS))


def _policies(texts: list[str]) -> dict[str, PolicyMaker]:
    policies = dict(map(values.policy, texts))
    if len(policies) < len(texts):
        raise ValueError("two policies have the same name: add the option name=... to one")
    return policies


@contextlib.contextmanager
def _executor(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    distributed = require("distributed", "--dask")
    with distributed.Client(address, set_as_default=False) as client:
        try:
            yield client.get_executor()
        except distributed.KilledWorker as error:
            raise BrokenExecutor(f"workers keep dying, perhaps short of memory: {error}") from None


def _check_folder(folder: Path) -> None:
    """Fail now, and not after the study, if its files couldn't be written."""
    require("matplotlib", "the plot in --out")
    for name in (_CURVES, _PLOT, _PULLS):
        if (folder / name).exists() and not (folder / RESULT).exists():
            raise FileExistsError(f"{folder / name} is not from this study: use another folder")


def _write(result: Result, folder: Path) -> list[str]:
    result.to_csv(folder / _CURVES)
    result.plot(folder / _PLOT)
    if result.pulls is None or result.labels is None:
        return [_CURVES, _PLOT, RESULT]
    rows = (
        (name, result.labels[arm], int(pulls[arm]))
        for name, pulls in zip(result.policies, result.pulls, strict=True)
        for arm in np.argsort(-pulls, kind="stable")[: np.count_nonzero(pulls)].tolist()
    )
    write_csv(folder / _PULLS, ("policy", "arm", "pulls"), rows)
    return [_CURVES, _PLOT, _PULLS, RESULT]


def run(options: argparse.Namespace) -> None:
    """Run the study, print its summary and write its files."""
    policies = _policies(options.policy or ["rolf-lasso"])
    if options.out is not None:
        _check_folder(options.out)
    problem = _problem(options)
    with _executor(options.dask) as executor:
        result = simulate(
            policies,
            problem,
            executor=executor,
            **_given(options, ("horizon", "repeats", "seed", "workers", "out", "checkpoint_every")),
        )
    print(result.summary())
    if isinstance(problem, Problem):
        uniform = (problem.means.max() - problem.means.mean()) * options.horizon
        print(f"Uniform play would have regret {figure(uniform)}.")
    if options.out is not None:
        print(f"Wrote {', '.join(_write(result, options.out))} in {options.out}")
