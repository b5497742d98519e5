import itertools
import sys
import threading
import tracemalloc
from functools import partial

import numpy as np
import pytest

import fastrolf as fr
from fastrolf import features
from fastrolf.experiments import progress, threads
from tests.play import python
from tests.studies.helpers import PAIR, PROBLEM, assert_same


def test_one_policy_has_a_curve_for_each_repeat():
    result = fr.simulate(fr.RoLFRidge, PROBLEM, 1e4, repeats=3, seed=0)
    assert result.rounds[-1] == 10_000
    assert result.regret.shape == (3, len(result.rounds))
    assert (np.diff(result.regret) >= 0).all()
    assert len(set(result.regret[:, -1])) == 3
    gaps = PROBLEM.means.max() - PROBLEM.means
    assert result.pulls @ gaps == pytest.approx(result.regret[:, -1].sum())
    assert result.best_share.mean() == pytest.approx(result.pulls[gaps.argmin()] / 30_000)
    assert fr.simulate(fr.UCB, PROBLEM, 1).regret.shape == (1, 1)


@pytest.mark.parametrize("seed", [0, 7])
def test_a_repeat_is_a_run_with_the_documented_seed(seed):
    result = fr.simulate(fr.RoLFRidge, fr.Problem.gaussian, 500, repeats=3, seed=seed)
    own = seed * 2**32 + 2
    problem = fr.Problem.gaussian(seed=own)
    trace = fr.run(fr.RoLFRidge(problem.features, seed=own), problem, 500, seed=own)
    np.testing.assert_array_equal(result.regret[2], trace.regret)
    assert result.pulls is None


@pytest.mark.parametrize("problem", [PROBLEM, fr.Problem.gaussian])
def test_results_depend_on_neither_workers_nor_company(problem):
    together = fr.simulate(PAIR, problem, 20_000, 5, seed=1, workers=1)
    assert together.regret.shape[:2] == (2, 5)
    for workers in (None, 3):
        assert_same(together, fr.simulate(PAIR, problem, 20_000, 5, seed=1, workers=workers))
    assert_same(together["UCB"], fr.simulate(fr.UCB, problem, 20_000, 5, seed=1))


def test_an_unseeded_study_records_the_seed_that_repeats_it():
    result = fr.simulate(fr.UCB, PROBLEM, 100)
    assert_same(result, fr.simulate(fr.UCB, PROBLEM, 100, seed=result.settings["seed"]))
    first, second = (fr.simulate(fr.UCB, PROBLEM, 99, seed=np.random.SeedSequence(3)) for _ in "ab")
    assert_same(first, second)


def test_subclasses_lambdas_and_partials_are_named_and_run():
    class Wide(fr.UCB):
        def __init__(self, features, *, seed):
            super().__init__(features, sigma=1, seed=seed)

    makers = [Wide, lambda x, seed: fr.UCB(x, sigma=1, seed=seed), partial(fr.UCB, sigma=1), Wide]
    result = fr.simulate(makers, PROBLEM, 300, 2, seed=0)
    assert result.policies == ("Wide", "policy", "UCB(sigma=1)", "Wide #4")
    assert (result.regret == result.regret[0]).all()
    assert fr.simulate({"mine": Wide}, PROBLEM, 10).regret.ndim == 3


@pytest.mark.parametrize("shared", [True, False])
def test_each_problem_is_factorised_once(monkeypatch, shared):
    calls, factorise = [], features.standardised_basis
    monkeypatch.setattr(features, "standardised_basis", lambda x: calls.append(1) or factorise(x))
    problem = fr.Problem.gaussian(seed=0) if shared else fr.Problem.gaussian
    fr.simulate([fr.RoLFRidge, fr.RoLFLasso], problem, 20_000, repeats=4, workers=3)
    assert len(calls) == (1 if shared else 4)


def test_long_repeats_use_every_core_by_default(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 3)
    meeting, built = threading.Barrier(3, timeout=60), itertools.count()

    def maker(features, seed):
        if 1 <= next(built) <= 3:
            meeting.wait()
        return fr.UCB(features, seed=seed)

    fr.simulate(maker, PROBLEM, 1e6, repeats=4)


def test_memory_does_not_grow_with_the_horizon():
    def peak(horizon):
        tracemalloc.start()
        fr.simulate(fr.RoLFRidge, PROBLEM, horizon, seed=0)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(1e6)
    assert peak(5e7) < peak(1e6) + 20_000


LIVE = fr.UCB(PROBLEM.features)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"policies": LIVE}, "use run"),
        ({"policies": lambda features, seed: LIVE, "repeats": 2}, "has run already"),
        ({"policies": lambda features, seed: 3}, "must return a Policy"),
        ({"policies": lambda features, seed: fr.UCB(features[:2])}, "has 2 arms"),
        ({"policies": []}, "empty"),
        ({"policies": {1: fr.UCB}}, "names must be text"),
        ({"policies": [fr.UCB, partial(fr.RoLFRidge, p=2)], "horizon": 1e15}, "p must be"),
        ({"problem": PROBLEM.means}, "problem must be"),
        ({"problem": lambda seed: None}, "must return a Problem"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": 10.5}, "horizon"),
        ({"horizon": 1e16}, "horizon"),
        ({"repeats": 0}, "repeats"),
        ({"repeats": 10**9}, "repeats"),
        ({"seed": -1}, "seed"),
        ({"workers": 0}, "workers"),
        ({"executor": "dask"}, "executor"),
        ({"checkpoint_every": 0}, "checkpoint_every"),
        ({"progress": "yes"}, "progress"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fr.simulate(**{"policies": fr.UCB, "problem": PROBLEM, "horizon": 10} | change)


def test_an_error_in_one_thread_stops_the_others():
    def maker(features, seed):
        return fr.UCB(features, sigma=1 - seed, seed=seed)

    before = set(threading.enumerate())
    with pytest.raises(ValueError, match="sigma"):
        fr.simulate(maker, PROBLEM, 1e15, repeats=2, seed=0, workers=2)
    for thread in set(threading.enumerate()) - before:
        thread.join()


@pytest.mark.parametrize(
    ("terminal", "option", "shown"),
    [(True, None, True), (False, None, False), (False, True, True), (True, False, False)],
)
def test_the_bar_shows_on_a_terminal_or_on_request(monkeypatch, capsys, terminal, option, shown):
    monkeypatch.setattr(progress, "_DELAY", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    fr.simulate(fr.UCB, PROBLEM, 1000, repeats=4, progress=option)
    text = capsys.readouterr().err
    assert "/4.00k [00:00<" in text and "rounds/s" in text if shown else text == ""


def test_the_core_dependencies_suffice_and_extras_say_what_to_install(tmp_path):
    program = """
import sys
import fastrolf as fr
extras = ["pandas", "matplotlib", "tqdm", "dask", "distributed", "cloudpickle"]
assert not {*extras, "scipy.special", "scipy.linalg"} & set(sys.modules)
sys.modules.update(dict.fromkeys(extras))
problem = fr.Problem.gaussian(seed=0)
result = fr.simulate(fr.UCB, problem, 100, 2, out="study")
result.summary(), result.to_csv("regret.csv"), fr.Result.load("study/result.npz")
bar = lambda: fr.simulate(fr.UCB, problem, 1, progress=True)
for use in result.to_frame, result.plot, lambda: fr.read_problem("x.csv", 1), bar:
    try:
        use()
    except ImportError as error:
        print(error)
"""
    assert python("-c", program, cwd=tmp_path).count('pip install ".[cli]"') == 4
