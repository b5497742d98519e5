import pandas as pd
import pytest

import fastrolf as fr
from fastrolf.cli import main, values
from fastrolf.policies.storage import CLASSES
from tests.studies.helpers import contents


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "arms.csv").write_text("name;base;yield\n=1+1;a;0,9\n$x_$;b;0,2\nc;a;0,4\n")


def test_a_table_gives_a_summary_and_files(capsys):
    command = "simulate arms.csv --label name --mean yield --categorical base --decimal , "
    command += "--noise Bernoulli --horizon 1e3 --repeats 2 --out out "
    command += "--policy rolf-ridge --policy ucb:sigma=0.5,name=$y_$"
    assert main(command.split()) == 0
    assert "=1+1 (" in capsys.readouterr().out
    result, curves = fr.Result.load("out/result.npz"), pd.read_csv("out/regret.csv")
    assert result.policies == ("rolf-ridge", "$y_$")
    assert result.settings["policies"][1]["options"]["sigma"] == 0.5
    assert list(curves) == ["policy", "repeat", "round", "regret"]
    assert curves.regret.tolist() == pytest.approx(result.regret.ravel().tolist())
    pulls = pd.read_csv("out/pulls.csv").values[0].tolist()
    assert pulls == ["rolf-ridge", "'=1+1", result.pulls[0, 0]]


def test_without_a_table_the_problem_is_gaussian(capsys, tmp_path):
    assert main(["simulate", "--horizon=100", "--arms=7", "--redraw"]) == 0
    assert "7 arms, 15 features, noise 0.1, drawn anew" in capsys.readouterr().out
    assert [file.name for file in tmp_path.iterdir()] == ["arms.csv"]


def test_policies_are_found_by_any_spelling():
    for name, cls in list(CLASSES.items()):
        assert "." in name or values.policy(name.lower())[1].func is cls
    assert values.policy("latent-ucb")[1].func is fr.LatentUCB
    assert values.policy("fastrolf.UCB")[1].func is fr.UCB
    _, maker = values.policy("rolf_lasso:penalties=(0.3, 3), exploration=paper,standardize=false")
    assert maker.keywords == {"penalties": (0.3, 3), "exploration": "paper", "standardize": False}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("arms.csv", "needs --noise"),
        ("arms.csv --noise 1", "no column 'mean'"),
        ("arms.csv --noise loud", "noise must be"),
        ("arms.csv --noise 1 --arms 3", "--arms applies only without a table"),
        ("absent.csv --noise 1", "absent.csv"),
        ("--mean y", "--mean applies only to a table"),
        ("--policy best", "no policy 'best': choose"),
        ("--policy absent.Mine", "can't import"),
        ("--policy ucb:width=1", "from sigma, delta"),
        ("--policy ucb:sigma", "option=value"),
        ("--policy ucb:sigma=wide", "sigma must be"),
        ("--policy ucb --policy ucb", "same name"),
        ("--horizon 1e18", "horizon must be"),
        ("--arms 1e12", "number of arms"),
        ("--out arms.csv", "is a file"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(capsys, tmp_path, arguments, message):
    assert main(["simulate", "--out", "out", *arguments.split()]) == 2
    errors = capsys.readouterr().err
    assert message in errors and errors.count("\n") == 1
    assert [file.name for file in tmp_path.iterdir()] == ["arms.csv"]


@pytest.mark.parametrize(
    ("command", "name"), [("simulate", "regret.csv"), ("paper", "figure2.png")]
)
def test_a_users_file_is_never_overwritten(capsys, tmp_path, command, name):
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    assert main([command, "--out", "."]) == 2
    assert "use another folder" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_rolf_lasso_on_buchwald_loses_under_5_percent_of_uniform_play(data):
    command = "--noise 5 --policy rolf-lasso --horizon 1e7 --repeats 4 --seed 0 --out out"
    assert main(["simulate", str(data / "buchwald.csv"), *command.split()]) == 0
    means, curves = pd.read_csv(data / "buchwald.csv")["mean"], pd.read_csv("out/regret.csv")
    finals = curves.regret[curves["round"] == 10**7]
    assert len(finals) == 4
    assert finals.max() < 0.05 * 1e7 * (means.max() - means.mean())


def test_gb1_runs(data, capsys):
    assert main(["simulate", str(data / "gb1.csv.gz"), "--noise=0.1", "--horizon=1e6"]) == 0
    assert "149,361 arms, 80 features" in (output := capsys.readouterr().out)
    assert "FWAA (" in output
