import multiprocessing
import os
import pickle
import signal
import threading
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)

import pytest
from distributed import Client, LocalCluster

import fastrolf as fr
from fastrolf.cli import main
from fastrolf.experiments import running
from fastrolf.experiments.runs import Run
from fastrolf.experiments.study import plan
from tests import cases
from tests.play import python
from tests.studies.helpers import PAIR, PROBLEM, assert_same, pause_once, wait_until


class Recording(Executor):
    """Passes tasks on, and keeps them with their futures."""

    def __init__(self, inner):
        self.inner, self.tasks, self.futures = inner, [], []

    def submit(self, function, task):
        self.tasks.append(task)
        self.futures.append(self.inner.submit(function, task))
        return self.futures[-1]

    @property
    def copies(self):
        return sum(task.packed is not None for task in self.tasks)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options["local_directory"] = tmp_path_factory.mktemp("dask")
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("name", [*cases.FIXED, *cases.VARYING])
def test_every_policy_goes_on_from_a_checkpoint_to_the_same_bits(name):
    problem = fr.Problem.gaussian if name in cases.FIXED else fr.VaryingProblem.gaussian
    maker = (cases.FIXED | cases.VARYING)[name]
    study = plan(maker, lambda seed: problem(9, 2, 5, seed=seed), 3000, 1, seed=4)
    whole, run = Run(study, 0).play(), Run(study, 0)
    for stops in (3, 40, 120):
        running.play(run.policy, run.world, run._stops[:stops], run._regret[:stops])
        run = Run(study, 0, pickle.loads(pickle.dumps(run.checkpoint())))
    assert (run.play().regret == whole.regret).all()


def test_a_checkpoint_of_other_code_is_refused():
    ridge, ucb = (plan(maker, PROBLEM, 10, 1, seed=0) for maker in PAIR)
    with pytest.raises(fr.FormatError, match="doesn't fit RoLFRidge"):
        Run(ridge, 0, Run(ucb, 0).checkpoint())


@pytest.mark.parametrize("problem", [PROBLEM, fr.Problem.gaussian])
def test_slicing_runs_into_tasks_changes_nothing(monkeypatch, problem):
    expected = fr.simulate(PAIR, problem, 3e6, 2, seed=0)
    pause_once(monkeypatch)
    with ThreadPoolExecutor(2) as pool:
        executor = Recording(pool)
        result = fr.simulate(PAIR, problem, 3e6, 2, 0, executor=executor, checkpoint_every=1e-9)
    assert_same(result, expected)
    assert any(task.saved for task in executor.tasks)
    assert executor.copies == 0


def test_an_executor_that_drops_its_tasks_is_an_error_not_a_hang():
    class Dropping(Executor):
        def submit(self, *arguments):
            future = Future()
            future.cancel()
            return future

    with pytest.raises(BrokenExecutor, match="dropped a task"):
        fr.simulate(fr.UCB, PROBLEM, 10, executor=Dropping())


def test_short_runs_are_batched():
    with ThreadPoolExecutor(2) as pool:
        executor = Recording(pool)
        result = fr.simulate(PAIR, PROBLEM, 50, 200, seed=0, executor=executor)
    assert_same(result, fr.simulate(PAIR, PROBLEM, 50, 200, seed=0))
    assert len(executor.tasks) < 200


def test_a_process_gets_the_study_once_lambdas_and_all():
    makers = [fr.RoLFRidge, lambda features, seed: fr.UCB(features, sigma=1, seed=seed)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        executor = Recording(pool)
        result = fr.simulate(makers, PROBLEM, 1000, 20, seed=0, executor=executor, workers=8)
        lock = threading.Lock()
        with pytest.raises(TypeError, match="can't be sent to another process"):
            fr.simulate(lambda x, seed: lock and fr.UCB(x), PROBLEM, 10, executor=pool)
    assert_same(result, fr.simulate(makers, PROBLEM, 1000, 20, seed=0))
    assert len(executor.tasks) > 8
    assert executor.copies == 1


def test_dask_gives_the_same_bits_without_resending_the_problem(client):
    executor = Recording(client.get_executor())
    options = {"executor": executor, "checkpoint_every": 1e-9}
    result = fr.simulate(PAIR, PROBLEM, 1000, 30, seed=2, **options)
    assert_same(result, fr.simulate(PAIR, PROBLEM, 1000, 30, seed=2))
    assert executor.copies <= 10 < len(executor.tasks) / 3


def test_a_workers_error_reaches_the_caller(client):
    def maker(features, seed):
        return fr.UCB(features, sigma=2 - seed, seed=seed)

    with pytest.raises(ValueError, match="sigma"):
        fr.simulate(maker, PROBLEM, 100, 3, seed=0, executor=client.get_executor())


def test_the_command_runs_on_dask(client, tmp_path):
    command = ["simulate", "--policy", "ucb", "--horizon", "1e4", "--repeats", "3", "--out"]
    assert main([*command, str(tmp_path / "here")]) == 0
    assert main([*command, str(tmp_path / "there"), "--dask", client.scheduler.address]) == 0
    here, there = ((tmp_path / name / "regret.csv").read_text() for name in ("here", "there"))
    assert here == there


def test_a_policy_defined_in_a_notebook_runs_on_dask(client):
    program = f"""
import distributed, fastrolf as fr, numpy as np
from fastrolf.kernels import PolicyState, kernel

@kernel
def following(arm: int, arms: int) -> int:
    return (arm + 1) % arms

class CycleState(PolicyState):
    turn: fr.kernels.Arm

    @kernel
    def choose(self):
        self.turn = following(self.turn, len(self.counts))
        return self.turn

class Cycle(fr.Policy):
    def __init__(self, features, *, seed):
        super().__init__(features, CycleState(len(features), np.random.default_rng(seed)))

with distributed.Client({client.scheduler.address!r}) as client:
    problem = fr.Problem.gaussian(3, seed=0)
    print(fr.simulate(Cycle, problem, 30, executor=client.get_executor()).pulls)
"""
    assert python("-c", program) == "[10 10 10]\n"


def test_dask_survives_the_loss_of_a_worker(client):
    victim = min(client.run(os.getpid).values())
    executor = Recording(client.get_executor())

    def is_mid_repeat(future):
        reply = future.done() and not future.cancelled() and future.result()
        return reply and reply.unfinished and reply.process.endswith(f":{victim}")

    def kill():
        wait_until(lambda: any(map(is_mid_repeat, executor.futures)))
        os.kill(victim, signal.SIGKILL)

    killer = threading.Thread(target=kill, daemon=True)
    killer.start()
    options = {"executor": executor, "checkpoint_every": 0.01}
    result = fr.simulate(fr.RoLFRidge, PROBLEM, 1e8, 4, seed=0, **options)
    killer.join()
    assert victim not in client.run(os.getpid, on_error="ignore").values()
    assert_same(result, fr.simulate(fr.RoLFRidge, PROBLEM, 1e8, 4, seed=0))
