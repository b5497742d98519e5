"""Ways to drive a policy that many tests share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import fastrolf as fr
from fastrolf import snapshots
from tests.cases import FIXED, VARYING

ROOT = Path(__file__).parent.parent
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}
EVERY = [*FIXED, *(f"varying-{name}" for name in VARYING)]


def build(name, features, seed=0):
    """The policy of that name in `EVERY`. One whose features vary takes only their shape."""
    if name in FIXED:
        return FIXED[name](features, seed=seed)
    shape = fr.as_features(fr.varying(*np.shape(features)), fr.as_features(features).labels)
    return VARYING[name.removeprefix("varying-")](shape, seed=seed)


def shown(policy, features):
    """The extra arguments that a policy's calls need."""
    return (np.asarray(features),) if policy.features.varying else ()


def play(policy, features, means, noise, between=None):
    """One round for each value of `noise`. Returns the arms."""
    arms, table = [], shown(policy, features)
    for error in noise:
        arms.append(policy.select(*table))
        policy.update(arms[-1], means[arms[-1]] + error, *(rows[arms[-1]] for rows in table))
        if between:
            between()
    return arms


def small_problem(arms=8, seed=0, rounds=300):
    """(features, means, noise for each round)."""
    problem = fr.Problem.gaussian(arms, 3, 6, seed=seed)
    noise = 0.2 * np.random.default_rng(seed).standard_normal(rounds)
    return np.array(problem.features), problem.means, noise


def fingerprint(policy):
    """Every bit of a policy's state."""
    values, arrays = snapshots.capture(policy._state)
    return repr(values), {name: array.tobytes() for name, array in arrays.items()}


def python(*arguments, **options):
    """Run a new interpreter, and return what it printed."""
    options = {"cwd": ROOT, "env": ENVIRONMENT, "timeout": 500} | options
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout
