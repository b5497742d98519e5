import csv
import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fastrolf as fr
from fastrolf.experiments import result_files
from fastrolf.experiments.summaries import mean_and_margin
from tests.studies.helpers import PROBLEM, assert_same

NAMES = ["=1+1", "$x_$", "_hidden"]


@pytest.fixture(scope="module")
def result():
    problem = fr.Problem(np.eye(3), [0.0, 1.0, 0.5], labels=["a", "=B\x1b", ("c", 2)])
    return fr.simulate(dict.fromkeys(NAMES, fr.RoLFRidge), problem, 2000, repeats=4, seed=5)


def test_the_margin_is_a_95_percent_student_interval(result):
    mean, margin = mean_and_margin(result.regret[0])
    finals = result.regret[0, :, -1]
    low, high = stats.t.interval(0.95, 3, finals.mean(), stats.sem(finals))
    assert (mean[-1] - margin[-1], mean[-1] + margin[-1]) == pytest.approx((low, high))


def test_the_summary_gives_regret_share_speed_and_labels(result):
    title, header, first, *others = result.summary().splitlines()
    assert title == "3 arms, 3 features, noise 0.1; 4 repeats of 2,000 rounds; seed 5"
    assert "95% CI" in header and "rounds/s" in header and len(others) == 2
    assert first.startswith(f"=1+1     {result.regret[0, :, -1].mean():.3g} ± ")
    assert f"'=B\\x1b' ({result.best_share[0].mean():.1%})" in first
    alone = fr.simulate(fr.UCB, fr.Problem.gaussian, 10, seed=0).summary()
    assert "±" not in alone and "nan" not in alone and "most played" not in alone


def test_a_policy_is_picked_by_name_or_position(result):
    assert_same(result["$x_$"], result[1])
    assert [one.policies[0] for one in result] == NAMES
    with pytest.raises(KeyError, match="no policy 'other'"):
        result["other"]


def test_the_frame_and_the_csv_hold_every_point_and_no_formula(result, tmp_path):
    frame = result.to_frame()
    assert list(frame) == ["policy", "repeat", "round", "regret"]
    curve = frame[(frame.policy == "$x_$") & (frame.repeat == 2)]
    assert curve["round"].tolist() == result.rounds.tolist()
    assert curve.regret.tolist() == result.regret[1, 2].tolist()
    result.to_csv(tmp_path / "regret.csv")
    written = pd.read_csv(tmp_path / "regret.csv", converters={"regret": float})
    assert written.values.tolist() == frame.replace("=1+1", "'=1+1").values.tolist()


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("+x", "'+x"),
        ("-1+1", "'-1+1"),
        ("@A1", "'@A1"),
        (" =1", "' =1"),
        ("-1", "-1"),
        ('é,"', 'é,"'),
    ],
)
def test_names_stay_text_in_csv(result, tmp_path, name, cell):
    dataclasses.replace(result[0], policies=(name,)).to_csv(tmp_path / "regret.csv")
    with open(tmp_path / "regret.csv", encoding="utf-8", newline="") as file:
        assert list(csv.reader(file))[1][0] == cell


def test_the_plot_has_bands_and_literal_names(result, tmp_path):
    ax = result.plot(tmp_path / "regret.png")
    assert (tmp_path / "regret.png").read_bytes().startswith(b"\x89PNG")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == NAMES
    assert len(ax.collections) == 3 and ax.get_xscale() == "linear"
    assert fr.simulate(fr.UCB, PROBLEM, 1e5).plot(ax=ax).get_xscale() == "log"


@pytest.mark.filterwarnings("error")
def test_a_study_without_regret_can_be_plotted(tmp_path):
    fr.simulate(fr.UCB, fr.Problem([[1.0]], [1.0]), 1e5, 2).plot(tmp_path / "flat.svg")


def test_saving_and_pickling_keep_everything(result, tmp_path):
    for original in (result, result[1], fr.simulate([fr.UCB], fr.Problem.gaussian, 10)):
        original.save(tmp_path / "result.npz")
        for twin in fr.Result.load(tmp_path / "result.npz"), pickle.loads(pickle.dumps(original)):
            assert_same(twin, original)
            assert (twin.settings, twin.labels) == (original.settings, original.labels)
            assert twin.summary() == original.summary()
    assert result.settings["fastrolf"] == fr.__version__
    assert result.settings["policies"][0]["options"]["p"] == 0.6


def test_a_version_1_file_still_loads():
    result = fr.Result.load(Path(__file__).parent / "files" / "result-v1.npz")
    assert (result.policies, result.labels) == (("RoLFRidge", "UCB"), ("a", "b", "c"))
    assert (result.settings["seed"], result.rounds[-1]) == (7, 20)
    assert result.pulls.sum(axis=1).tolist() == [40, 40]
    assert (result.pulls @ [1, 0, 0.5] == result.regret[:, :, -1].sum(axis=1)).all()
    assert "UCB" in result.summary()


def test_damaged_foreign_and_newer_files_are_refused(result, tmp_path, monkeypatch):
    path = tmp_path / "result.npz"

    def refused(message):
        with pytest.raises(fr.FormatError, match=message):
            fr.Result.load(path)

    dataclasses.replace(result, seconds=result.seconds[:1]).save(path)
    refused("seconds has the wrong shape")
    path.write_bytes(path.read_bytes()[:500])
    refused("damaged")
    fr.UCB(PROBLEM.features).save(path)
    refused(r"holds a fastrolf\.policy")
    with monkeypatch.context() as patch:
        patch.setattr(result_files, "VERSION", 2)
        result.save(path)
    refused("upgrade fastrolf")
