"""The panels of each figure, and running them."""

from functools import partial
from typing import NamedTuple

from fastrolf import scenarios
from fastrolf.experiments.results import Result
from fastrolf.experiments.simulation import simulate
from fastrolf.experiments.study import Problems
from fastrolf.paper import lineups
from fastrolf.paper.lineups import HORIZON, SIGMA, Lineup
from fastrolf.varying_problem import VaryingProblem

_LONGER = 10 * HORIZON  # Enough to tell a line from a square root.
_EVERYONE = lineups.ROLF | lineups.LITERAL | lineups.BASELINES | lineups.RIVALS | lineups.UNDRAWN
_SPANS: dict[scenarios.Span, str] = {"inside": "inside", "around": "around", "apart": "apart from"}


class Panel(NamedTuple):
    """One study."""

    figure: str
    title: str
    problems: Problems
    policies: Lineup = _EVERYONE
    horizon: int = HORIZON


PANELS = (
    *(
        Panel("figure2", f"K = 50, d = {d} of 31", partial(scenarios.scenario_1, d, SIGMA))
        for d in (1, 15, 30)
    ),
    *(
        Panel("figure3", f"K = {k}, d = {k} of 60", partial(scenarios.scenario_2, k, SIGMA))
        for k in (20, 30, 40)
    ),
    *(
        Panel(
            "figure4", f"K = {k}, d = {2 * k} of {2 * k}", partial(scenarios.scenario_3, k, SIGMA)
        )
        for k in (15, 20, 30)
    ),
    *(
        Panel(
            "table1",
            f"Latent span {where} the observed",
            partial(scenarios.table_1, case, noise=SIGMA),
            lineups.SPANS,
        )
        for case, where in _SPANS.items()
    ),
    Panel(
        "theorem1",
        "Theorem 1's three arms",
        scenarios.theorem_1(_LONGER, noise=SIGMA),
        lineups.ROLF | lineups.LINEAR,
        _LONGER,
    ),
    Panel(
        "varying",
        "Varying features: K = 10, d = 5 of 10",
        partial(VaryingProblem.gaussian, 10, 5, 10, SIGMA),
        lineups.VARYING,
        _LONGER,
    ),
)


def run_panels(repeats: int, seed: int, workers: int | None) -> list[tuple[Panel, Result]]:
    """Each panel with its result. Within a panel, all policies meet the same problems."""
    return [
        (
            panel,
            simulate(panel.policies, panel.problems, panel.horizon, repeats, seed, workers=workers),
        )
        for panel in PANELS
    ]
