import contextlib
import itertools
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import fastrolf as fr
from fastrolf import archive, features
from fastrolf.cli import main
from fastrolf.experiments import tally
from fastrolf.experiments.progress import Progress
from fastrolf.experiments.runs import Run
from tests.studies.helpers import (
    PAIR,
    PROBLEM,
    assert_same,
    contents,
    pause_once,
    start_python,
    wait_until,
)

HORIZON = 3 * 10**6


@pytest.fixture
def interrupted(monkeypatch):
    """Within this context, Ctrl-C is pressed in the middle of the second run."""

    def note(self, number, played):
        if number >= 1 and 0 < played < HORIZON:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def context():
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            pause_once(patch)
            patch.setattr(Progress, "note", note)
            yield

    return context


@pytest.fixture
def starts(monkeypatch):
    """The round from which each run is played."""
    rounds, play = [], Run.play
    monkeypatch.setattr(
        Run, "play", lambda run, *a: rounds.append(run.world.played) or play(run, *a)
    )
    return rounds


def started(folder, horizon):
    """The command, and its process once that has a checkpoint in the middle of a repeat."""
    command = ["simulate", "--policy=rolf-ridge", f"--horizon={horizon}", "--repeats=2"]
    command += [f"--out={folder}", "--checkpoint-every=0.01"]
    process = start_python("-m", "fastrolf", *command)
    wait_until(lambda: any(folder.glob("checkpoints/run-*")) or process.poll() is not None)
    return command, process


def test_sigkill_in_the_middle_of_a_repeat_resumes_to_the_same_result(tmp_path, starts):
    command, process = started(tmp_path, 2e8)
    process.kill()
    process.communicate()
    with pytest.raises(ValueError, match="still to finish"):
        fr.Result.load(tmp_path / "result.npz")
    assert main(command) == 0
    assert any(0 < start < 2e8 for start in starts)
    expected = fr.simulate({"rolf-ridge": fr.RoLFRidge}, fr.Problem.gaussian(seed=0), 2e8, 2, 0)
    assert_same(fr.Result.load(tmp_path / "result.npz"), expected)
    names = {file.name for file in tmp_path.iterdir()}
    assert names == {"result.npz", "regret.csv", "regret.png", "pulls.csv"}


def test_a_running_study_keeps_others_out_and_answers_ctrl_c(tmp_path, capsys):
    command, process = started(tmp_path, 1e15)
    try:
        assert main(command) == 2
        assert "another process is running" in capsys.readouterr().err
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    finally:
        process.kill()
    assert process.returncode == 130
    assert errors == "fastrolf: interrupted: run the same command to resume\n"


@pytest.mark.parametrize("problem", [PROBLEM, fr.Problem.gaussian])
@pytest.mark.parametrize("on_executor", [False, True])
def test_ctrl_c_loses_nothing(tmp_path, interrupted, starts, problem, on_executor):
    study = partial(fr.simulate, PAIR, problem, HORIZON, 2, out=tmp_path, workers=1)
    with interrupted():
        study()
    starts.clear()
    with ThreadPoolExecutor(1) as pool:
        result = study(executor=pool if on_executor else None)
    assert starts[0] > 0
    assert starts.count(0) <= 2
    assert_same(result, study(out=None, seed=result.settings["seed"]))
    starts.clear()
    assert_same(result, study())
    assert starts == []


@pytest.mark.parametrize("shared", [True, False])
def test_a_checkpoint_keeps_the_basis_it_was_learned_in(tmp_path, interrupted, monkeypatch, shared):
    def study(**options):
        problem = fr.Problem.gaussian(seed=0) if shared else fr.Problem.gaussian
        return fr.simulate(fr.RoLFRidge, problem, HORIZON, 2, seed=0, workers=1, **options)

    def mirrored(table, factorise=features.standardised_basis):
        basis = factorise(table)
        return basis._replace(vectors=-basis.vectors)

    expected = study()
    with interrupted():
        study(out=tmp_path)
    monkeypatch.setattr(features, "standardised_basis", mirrored)
    assert_same(study(out=tmp_path), expected)


def test_a_failure_at_any_write_leaves_a_folder_that_resumes(tmp_path, monkeypatch):
    study = partial(fr.simulate, PAIR, PROBLEM, 100, 2, seed=0, workers=1, checkpoint_every=1e-9)
    expected, write = study(), archive.write
    for allowed in itertools.count():
        writes = iter(range(allowed))

        def failing(*arguments, writes=writes):
            if next(writes, None) is None:
                raise OSError("the disk is full")
            write(*arguments)

        with monkeypatch.context() as patch, contextlib.suppress(OSError):
            patch.setattr(archive, "write", failing)
            study(out=tmp_path / str(allowed))
            break
        assert_same(study(out=tmp_path / str(allowed)), expected)
    assert allowed > 5


def warmed(features, seed):
    policy = fr.RoLFRidge(features, seed=seed)
    policy.update(0, 1.0)
    return policy


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"horizon": 2 * HORIZON}, "horizon 3000000, not 6000000"),
        ({"repeats": 3}, "repeats 2, not 3"),
        ({"seed": 1}, "seed 0, not 1"),
        ({"policies": {"mine": fr.UCB}}, "policies"),
        ({"policies": {"mine": lambda x, seed: fr.RoLFRidge(x, p=0.7, seed=seed)}}, '"p": 0.7'),
        ({"policies": {"mine": warmed}}, "starting state"),
        ({"problem": fr.Problem(PROBLEM.features, PROBLEM.means, 0.2)}, '"noise": 0.2'),
        ({"problem": fr.Problem(PROBLEM.features, PROBLEM.means[::-1])}, "means"),
        ({"problem": fr.Problem(PROBLEM.features + 1, PROBLEM.means)}, "features"),
        ({"problem": fr.Problem(PROBLEM.features, PROBLEM.means, labels=range(1, 13))}, "labels"),
        ({"problem": lambda seed: PROBLEM}, "problem"),
    ],
)
def test_a_different_study_is_refused(tmp_path, interrupted, change, message):
    study = {"policies": {"mine": fr.RoLFRidge}, "problem": PROBLEM, "horizon": HORIZON}
    study |= {"repeats": 2, "seed": 0, "out": tmp_path, "workers": 1}
    with interrupted():
        fr.simulate(**study)
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match=f"different study.*{message}"):
        fr.simulate(**study | change)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("version", "policy", "resumes"),
    [("0.1.0", fr.RoLFRidge, True), ("0.1.0", fr.LatentUCB, False), ("99.0", fr.RoLFRidge, False)],
)
def test_another_releases_study_goes_on_if_it_played_alike(
    tmp_path, monkeypatch, interrupted, version, policy, resumes
):
    study = partial(fr.simulate, policy, PROBLEM, HORIZON, 2, seed=0, workers=1)
    with monkeypatch.context() as patch, interrupted():
        patch.setattr(tally, "__version__", version)
        study(out=tmp_path)
    if resumes:
        result = study(out=tmp_path)
        assert_same(result, study())
        assert result.settings["fastrolf"] == version
    else:
        before = contents(tmp_path)
        with pytest.raises(FileExistsError, match=f'fastrolf "{version}"'):
            study(out=tmp_path)
        assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["result.npz", "checkpoints", "checkpoints/model.pt"])
def test_other_peoples_files_are_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises((FileExistsError, fr.FormatError), match=name.split("/")[0]):
        fr.simulate(fr.UCB, PROBLEM, 10, out=tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


def test_a_bad_study_makes_no_folder(tmp_path):
    with pytest.raises(ValueError, match="sigma"):
        fr.simulate(partial(fr.UCB, sigma=-1), PROBLEM, 10, out=tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_a_damaged_checkpoint_is_named_and_may_be_deleted(tmp_path, interrupted):
    study = partial(fr.simulate, PAIR, PROBLEM, HORIZON, seed=0, workers=1)
    with interrupted():
        study(out=tmp_path)
    file = tmp_path / "checkpoints" / "run-1.npz"
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(fr.FormatError, match=r"run-1\.npz is damaged"):
        study(out=tmp_path)
    file.unlink()
    np.testing.assert_array_equal(study(out=tmp_path).regret, study().regret)
