"""Markdown tables of regret, as ratios to that of MOSS on the same seeds."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.regret.cases import Case
from benchmarks.regret.rivals import BASELINE, OURS, PAPER, POLICIES, regrets
from fastrolf.kernels.glue.fields import Floats

Runs = dict[str, Floats]
LIMIT = 1.25


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines) + "\n"


def _ratio(runs: Runs, policy: str, against: str = BASELINE) -> float:
    return float(runs[policy].mean() / runs[against][: len(runs[policy])].mean())


def _tail_ratio(runs: Runs, policy: str) -> float:
    paired = runs[BASELINE][: len(runs[policy])]
    return float(np.percentile(runs[policy], 95) / np.percentile(paired, 95))


def _geometric(values: Iterable[float]) -> str:
    return f"{np.exp(np.mean(np.log(list(values)))):.2f}"


def _summary(heading: str, results: list[tuple[Case, Runs]]) -> str:
    rows = []
    for group in (*dict.fromkeys(case.group for case, _ in results), "All"):
        chosen = [runs for case, runs in results if group in (case.group, "All")]
        ratios = [_ratio(runs, OURS) for runs in chosen]
        to_paper = _geometric(_ratio(runs, OURS, PAPER) for runs in chosen)
        over = sum(ratio > LIMIT for ratio in ratios)
        rows.append((group, len(chosen), _geometric(ratios), to_paper, f"{max(ratios):.2f}", over))
    header = (heading, "Cases", "÷ MOSS", "÷ RoLF-Lasso", "Worst ÷ MOSS", f"Cases over {LIMIT}")
    return table(header, rows)


def _by_policy(results: list[tuple[Case, Runs]]) -> str:
    complete = [runs for _, runs in results if all(map(len, runs.values()))]
    rows = [
        (
            policy,
            _geometric(_ratio(runs, policy) for runs in complete),
            _geometric(_tail_ratio(runs, policy) for runs in complete),
            f"{max(_ratio(runs, policy) for runs in complete):.1f}",
            sum(min(runs, key=lambda name: _ratio(runs, name)) == policy for runs in complete),
        )
        for policy in POLICIES
    ]
    wins = f"Lowest in, of {len(complete)}"
    return table(("Policy", "Mean ÷ MOSS", "95th percentile ÷ MOSS", "Worst mean", wins), rows)


def _by_case(results: list[tuple[Case, Runs]]) -> str:
    def cell(values: Floats, seeds: int) -> str:
        if not len(values):
            return "too slow"
        fewer = f", {len(values)} seeds" if len(values) < seeds else ""
        return f"{values.mean():.4g} ({np.percentile(values, 95):.4g}{fewer})"

    rows = [
        (
            case.title,
            case.seeds,
            f"{_ratio(runs, OURS):.2f}",
            *(cell(values, case.seeds) for values in runs.values()),
        )
        for case, runs in results
    ]
    return table(("Case", "Seeds", "Ours ÷ MOSS", *POLICIES), rows)


def briefly(heading: str, cases: Iterable[Case], folder: Path) -> str:
    """`compare`'s first table, which needs only two of the rivals."""
    names = (OURS, BASELINE, PAPER)
    results = [(case, {name: regrets(case, name, folder) for name in names}) for case in cases]
    misses = [(case.title, _ratio(runs, OURS)) for case, runs in results]
    listed = "".join(f"- {title}: {ratio:.2f}\n" for title, ratio in misses if ratio > LIMIT)
    return f"{_summary(heading, results)}\n{listed}"


def compare(cases: Iterable[Case], folder: Path) -> str:
    """Run whatever `folder` lacks, write every case to its `cases.md`, and return a summary."""
    results = [(case, {name: regrets(case, name, folder) for name in POLICIES}) for case in cases]
    key = "Mean regret, with the 95th percentile in brackets.\n\n"
    (folder / "cases.md").write_text(key + _by_case(results), encoding="utf-8")
    misses = [(case, runs) for case, runs in results if _ratio(runs, OURS) > LIMIT]
    return "\n".join(
        [
            "LatentUCB's mean regret, as geometric means of ratios:\n",
            _summary("Problems", results),
            "Every policy, on the cases that all could run:\n",
            _by_policy(results),
            f"Cases over {LIMIT} times MOSS. {key}{_by_case(misses)}",
        ]
    )
