import pandas as pd
import pytest

from fastrolf.cli import main
from fastrolf.paper.lineups import RIVALS
from tests.studies.helpers import contents

FIGURES = {"figure2", "figure3", "figure4", "table1", "theorem1", "varying"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    assert main(["paper", "--out", str(folder)]) == 0
    return folder


def test_every_figure_and_its_numbers_are_written(folder):
    assert {file.stem for file in folder.glob("*.png")} == FIGURES | {"rivals"}
    curves, final = (pd.read_csv(folder / name) for name in ("curves.csv", "final.csv"))
    assert set(final.figure) == FIGURES
    last = curves.groupby(["figure", "panel", "policy"], sort=False).tail(1)
    assert last.values.tolist() == final.values.tolist()
    assert (final.margin > 0).all()


def test_section_6_ranks_the_policies_as_the_docs_say(folder):
    final = pd.read_csv(folder / "final.csv").query("figure.str.startswith('figure')")
    regret = final.pivot(index="panel", columns="policy", values="regret")
    rolf = regret[["RoLF-Lasso", "RoLF-Ridge"]]
    weaker = regret[["LinUCB", "LinTS", "DRLasso", "UCB(δ)", "RoLF, paper's constants"]]
    stronger = regret[list(RIVALS)]
    assert len(regret) == 9
    assert (stronger.max(axis=1) < rolf.min(axis=1)).all()
    assert (2 * rolf.max(axis=1) < weaker.min(axis=1)).all()


def test_a_folder_from_another_seed_is_refused(folder):
    before = contents(folder)
    assert main(["paper", "--out", str(folder), "--seed", "1"]) == 2
    assert contents(folder) == before
