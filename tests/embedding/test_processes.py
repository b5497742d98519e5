"""The disk cache, as a deployment meets it. Each test works on a copy of the package."""

import multiprocessing
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import fastrolf as fr
from tests.play import ROOT, python

PROGRAM = """
import numba, numpy as np, fastrolf as fr

@numba.njit(cache=CACHE)
def loop(policy):
    for t in range(100):
        arm = policy.select()
        policy.update(arm, arm + t % 3)

policy = fr.UCB(np.eye(3), sigma=1, seed=0)
loop(policy)
print(policy.decisions, policy.counts.tolist(), sum(loop.stats.cache_hits.values()))
"""


@pytest.fixture
def start(tmp_path):
    """Runs the program against a copy of the package that has never been compiled."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "fastrolf", tmp_path / "fastrolf", ignore=ignore)
    (tmp_path / "cached.py").write_text(PROGRAM.replace("CACHE", "True"))
    (tmp_path / "plain.py").write_text(PROGRAM.replace("CACHE", "False"))
    base = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return lambda program, **env: python(program, cwd=tmp_path, env=base | env).strip()


def test_many_cold_starts_at_once_and_no_stale_code_after_an_upgrade(start, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        (answer,) = {line[:-2] for line in pool.map(start, ["cached.py"] * 3)}
    assert answer.startswith("100 ")
    assert start("cached.py") == f"{answer} 1"
    source = tmp_path / "fastrolf" / "kernels" / "loop" / "rounds.py"
    source.write_text(source.read_text().replace("decisions += 1", "decisions += 2"))
    upgraded = start("cached.py")
    assert upgraded.startswith("200 ")
    assert upgraded.endswith(" 0")


def test_an_install_with_nowhere_to_write(start, tmp_path):
    # A file where each cache folder would go stops even the superuser.
    for marker in list((tmp_path / "fastrolf").rglob("__init__.py")):
        (marker.parent / "__pycache__").touch()
    blocked = str(tmp_path / "plain.py")
    assert start("plain.py", HOME=blocked, XDG_CACHE_HOME=blocked).startswith("100 ")
    assert not list(tmp_path.rglob("*.nbc"))


def finish(policy, problem, answers):
    answers.put(fr.run(policy, problem, 10**6, seed=0).regret[-1])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system can't fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_carries_on_from_its_parent():
    problem, context = fr.Problem.gaussian(seed=0), multiprocessing.get_context("fork")
    policy, answers = fr.RoLFRidge(problem.features, seed=0), context.Queue()
    fr.simulate(fr.RoLFRidge, problem, 10**6, repeats=2, workers=2)
    fr.run(policy, problem, 10**6, seed=0)
    child = context.Process(target=finish, args=(policy, problem, answers))
    child.start()
    assert answers.get(timeout=120) == fr.run(policy, problem, 10**6, seed=0).regret[-1]
    child.join()


def test_importing_loads_no_optional_or_heavy_module():
    heavy = {"pandas", "matplotlib", "tqdm", "dask", "scipy.linalg", "scipy.stats", "scipy.special"}
    assert not heavy & set(python("-c", "import sys, fastrolf; print(*sys.modules)").split())
