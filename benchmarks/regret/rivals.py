"""Each policy's final regret on a case, kept on disk so that a stopped run resumes."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

import fastrolf as fr
from benchmarks.regret.cases import Case
from fastrolf.kernels.glue.fields import Floats

OURS, BASELINE, PAPER = "LatentUCB", "MOSS", "RoLF-Lasso"

# From (features, the true noise, the horizon, the seed). All but two are told the noise.
POLICIES: dict[str, Callable[..., fr.Policy]] = {
    OURS: lambda x, sd, horizon, seed: fr.LatentUCB(x, seed=seed),
    BASELINE: lambda x, sd, horizon, seed: fr.MOSS(x, sigma=sd, horizon=horizon, seed=seed),
    PAPER: lambda x, sd, horizon, seed: fr.RoLFLasso(x, seed=seed),
    "Thompson": lambda x, sd, horizon, seed: fr.Thompson(x, sigma=sd, seed=seed),
    "LinUCB": lambda x, sd, horizon, seed: fr.LinUCB(x, sigma=sd, seed=seed),
    "LinTS": lambda x, sd, horizon, seed: fr.LinTS(x, sigma=sd, seed=seed),
    "LinUCB+ids": lambda x, sd, horizon, seed: fr.LinUCB(x, sigma=sd, arm_ids=True, seed=seed),
}

# The linear rivals score every arm in every round, so they get the seeds that this much work buys.
LINEAR_WORK = 1.5e10
LEAST_SEEDS = 5


def true_noise(problem: fr.Problem) -> float:
    """The noise's standard deviation. For clicks, the root of the arms' average variance."""
    if isinstance(problem.noise, str):
        return float(np.sqrt(np.mean(problem.means * (1 - problem.means))))
    return problem.noise


def _seeds(case: Case, policy: str) -> int:
    if not policy.startswith("Lin"):
        return case.seeds
    work = case.horizon * (case.arms + 400) * case.draw(0).features.shape[1]
    affordable = min(int(LINEAR_WORK / work), case.seeds)
    return affordable if affordable >= LEAST_SEEDS else 0


def regrets(case: Case, policy: str, folder: Path) -> Floats:
    """The final regret for seeds 0, 1, and so on. Empty where a linear rival is too slow."""
    path = folder / policy / (re.sub(r"[^\w.=]+", "_", case.title, flags=re.ASCII) + ".json")
    found = json.loads(path.read_text()) if path.exists() else []
    wanted = _seeds(case, policy)
    for seed in range(len(found), wanted):
        problem = case.draw(seed)
        player = POLICIES[policy](problem.features, true_noise(problem), case.horizon, seed)
        curve = fr.run(player, problem, case.horizon, seed).regret
        assert curve is not None
        found.append(curve[-1])
        if case.horizon >= 10**5 or len(found) == wanted:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".part").write_text(json.dumps(found))
            path.with_suffix(".part").replace(path)
    return np.array(found[:wanted])
