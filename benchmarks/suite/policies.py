"""Each policy through each interface, over K, T and d. The first of each size is the smallest."""

import tempfile
from pathlib import Path

import numpy as np

import fastrolf as fr

from .loops import DIM, njit_loop, problem, python_loop, unfactorised

MAIN = ["RoLFLasso", "RoLFRidge", "LatentUCB"]
FIXED = [*MAIN, "UCB", "MOSS", "Thompson", "LinUCB", "LinTS", "DRLasso"]


class Case:
    """Sets `cls` and `problem`, and warms the compiled code on a small run."""

    timeout = 600

    def setup(self, policy, arms, *others):
        self.cls, self.problem = getattr(fr, policy), self.draw(arms, *others)
        fr.simulate(self.cls, self.draw(5, *others), 10, seed=0)

    def draw(self, arms, *others):
        return problem(arms)

    def simulate(self, horizon):
        return fr.simulate(self.cls, unfactorised(self.problem), horizon, seed=0, workers=1)


class Simulate(Case):
    params = (MAIN, [50, 1000, 100_000, 10**6], [1000, 10**6, 10**8])
    param_names = ("policy", "K", "T")

    def time_simulate(self, policy, arms, horizon):
        self.simulate(horizon)


class Dimension(Case):
    params = (MAIN, [3000], [2, 16, 100])
    param_names = ("policy", "K", "d")

    def draw(self, arms, dim):
        return problem(arms, dim)

    def time_simulate(self, policy, arms, dim):
        self.simulate(10**6)


class Noisy(Case):
    params = (MAIN, [300, 30_000], [1.0, "bernoulli"])
    param_names = ("policy", "K", "noise")

    def draw(self, arms, noise):
        return problem(arms, noise=noise)

    def time_simulate(self, policy, arms, noise):
        self.simulate(10**7)


class Interfaces(Case):
    params = (FIXED, [50, 10_000])
    param_names = ("policy", "K")
    rounds = 20_000

    def setup(self, policy, arms):
        super().setup(policy, arms)
        self.rng = np.random.default_rng(0)
        self.log = self.rng.integers(arms, size=self.rounds), self.rng.random(self.rounds)
        njit_loop(self.build(), self.problem.means, self.rng, 1)
        python_loop(self.build(), self.problem.means, 1)
        self.time_batches(policy, arms)

    def build(self):
        return self.cls(self.problem.features, seed=0)

    def time_run(self, policy, arms):
        fr.run(self.build(), self.problem, self.rounds, seed=0)

    def time_njit_loop(self, policy, arms):
        njit_loop(self.build(), self.problem.means, np.random.default_rng(0), self.rounds)

    def time_python_loop(self, policy, arms):
        python_loop(self.build(), self.problem.means, self.rounds)

    def time_batches(self, policy, arms):
        built = self.build()
        built.update_many(*self.log)
        built.select_many(100)


class Varying(Case):
    params = (["RoLFV", "LinUCB", "LinTS"], [50, 10_000])
    param_names = ("policy", "K")

    def draw(self, arms):
        return fr.VaryingProblem.gaussian(arms, DIM, seed=0)

    def setup(self, policy, arms):
        super().setup(policy, arms)
        self.table = np.random.default_rng(0).standard_normal((arms, DIM))
        self.time_python_loop(policy, arms)

    def time_run(self, policy, arms):
        fr.simulate(self.cls, self.problem, 300, seed=0)

    def time_python_loop(self, policy, arms):
        built = self.cls(self.problem.features, seed=0)
        for _ in range(300):
            arm = built.select(self.table)
            built.update(arm, self.table[arm, 0], self.table[arm])


class Lifecycle(Case):
    params = (MAIN, [50, 1000, 100_000, 10**6])
    param_names = ("policy", "K")

    def setup(self, policy, arms):
        super().setup(policy, arms)
        self.policy, self.folder = self.cls(self.problem.features), tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "policy")
        self.policy.save(self.path)

    def teardown(self, policy, arms):
        self.folder.cleanup()

    def time_construct(self, policy, arms):
        self.cls(np.asarray(self.problem.features), seed=0)

    def time_save(self, policy, arms):
        self.policy.save(self.path)

    def time_load(self, policy, arms):
        fr.load(self.path)

    def track_state_bytes(self, policy, arms):
        """Most of the peak memory of a small run is Numba's own, so track the state as well."""
        return self.path.stat().st_size

    track_state_bytes.unit = "bytes"


class Memory(Case):
    params = (MAIN, [50, 10**6])
    param_names = ("policy", "K")

    def peakmem_simulate(self, policy, arms):
        fr.simulate(self.cls, self.problem, 10**7, seed=0, workers=1)


class Regret(Case):
    """At fixed seeds, so that a loss of quality shows as a regression."""

    params = (FIXED, [50, 1000])
    param_names = ("policy", "K")

    def track_regret(self, policy, arms):
        result = fr.simulate(self.cls, lambda seed: problem(arms, seed=seed), 20 * arms, 20, seed=0)
        return result.regret[:, -1].mean()

    track_regret.unit = "regret"


class Quick(Case):
    """The headline figures at a size that suits every pull request."""

    params = (MAIN, [50, 30_000])
    param_names = ("policy", "K")

    def setup(self, policy, arms):
        super().setup(policy, arms)
        python_loop(self.cls(np.eye(2)), np.zeros(2), 1)

    def time_simulate(self, policy, arms):
        self.simulate(10**7)

    def time_python_loop(self, policy, arms):
        python_loop(self.cls(self.problem.features, seed=0), self.problem.means, 100_000)
