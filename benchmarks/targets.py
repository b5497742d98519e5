"""Each speed target, as a ratio measured in this run.

    OPENBLAS_NUM_THREADS=1 python -m benchmarks.targets [WORD ...]

Words select the rows whose names contain one. Times include set-up, with a warm disk cache.
"""

import compileall
import functools
import resource
import sys
from functools import partial

import numpy as np

import fastrolf as fr
from benchmarks import tight
from benchmarks.baselines import best_time
from benchmarks.suite import loops, startup
from benchmarks.suite.loops import problem, unfactorised

ROLF = (fr.RoLFLasso, fr.RoLFRidge)
MAIN = (*ROLF, fr.LatentUCB)


@functools.cache
def floor():
    """Seconds to draw and sum one normal."""
    rng = np.random.default_rng(0)
    loops.floor(rng, 1)
    return best_time(lambda: loops.floor(rng, 10**7), 0.3) / 10**7


def over_floor(policy, draw, horizon=10**8):
    fr.simulate(policy, problem(5), 10, seed=0)
    arena = draw()
    seconds = best_time(lambda: fr.simulate(policy, unfactorised(arena), horizon, seed=0), 1)
    return seconds / horizon / floor()


def level(arms):
    return fr.Problem(problem(arms).features, np.zeros(arms), loops.NOISE)


def njit_over_floor(cls):
    arena, rng = problem(50), np.random.default_rng(0)

    def work(rounds):
        loops.njit_loop(cls(np.asarray(arena.features), seed=0), arena.means, rng, rounds)

    work(1)
    return best_time(lambda: work(10**7), 0.5) / 10**7 / floor()


def numpy_round(arena, rounds):
    features = np.asarray(arena.features)
    work = lambda: loops.python_loop(tight.LinUCB(features, 0.3, 0.6), arena.means, rounds)  # noqa: E731
    return best_time(work, 0.3) / rounds


def python_speedup(cls, arms):
    arena = problem(arms)

    def work(rounds):
        loops.python_loop(cls(np.asarray(arena.features), seed=0), arena.means, rounds)

    work(1)
    return numpy_round(arena, 2000) / (best_time(lambda: work(10**6), 1) / 10**6)


def repeat_speedup(cls):
    arenas = [problem(50, seed=seed) for seed in range(20)]

    def work():
        for arena in arenas:
            fr.run(cls(np.asarray(arena.features), seed=0), arena, 1000, seed=0)

    work()
    return numpy_round(arenas[0], 1000) * 1000 / (best_time(work, 0.3) / 20)


def peak_gibibytes():
    """Of a process that draws the problem too."""
    startup.start(
        "import fastrolf as fr\n"
        "fr.simulate(fr.RoLFLasso, fr.Problem.gaussian(10**6, 16, 31, seed=0), 10**9, seed=0)"
    )
    kibibytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return kibibytes / (2**30 if sys.platform == "darwin" else 2**20)


def over_import(cold):
    compileall.compile_dir(fr.__path__[0], quiet=1)  # As installing does.
    startup.start(startup.FIRST_RUN)
    baseline = best_time(lambda: startup.start("import numba"), 1)
    return best_time(lambda: startup.start(startup.FIRST_RUN, cold), 15 if cold else 1.5) / baseline


def rows():
    """(name, how to measure it, "≤" or "≥", target)."""
    for cls in MAIN:
        for arms in (50, 1000, 100_000):
            measure = partial(over_floor, cls, partial(problem, arms))
            yield f"simulate {cls.__name__} K={arms}", measure, "≤", 2 if cls in ROLF else 5
    hard = {
        "sigma=1 K=30000": (partial(problem, 30_000, noise=1.0), {}),
        "bernoulli K=30000": (partial(problem, 30_000, noise="bernoulli"), {}),
        "d=100 K=3000": (partial(problem, 3000, 100), {}),
        "equal means K=1000": (partial(level, 1000), {}),
        "equal means K=30000": (partial(level, 30_000), {}),
        "exploration=1000 K=30000": (partial(problem, 30_000), {"exploration": 1000}),
    }
    for name, (draw, options) in hard.items():
        for cls in ROLF:
            measure = partial(over_floor, partial(cls, **options), draw)
            yield f"hard {cls.__name__} {name}", measure, "≤", 10
    paper = partial(fr.RoLFLasso, penalties="paper", sigma=loops.NOISE)
    for arms in (1000, 30_000):
        measure = partial(over_floor, paper, partial(problem, arms))
        yield f"hard RoLFLasso paper penalties K={arms}", measure, "≤", 10
    measure = partial(over_floor, fr.RoLFLasso, partial(problem, 10**6), 10**9)
    yield "huge RoLFLasso K=1e6 T=1e9", measure, "≤", 4
    yield "huge RoLFLasso K=1e6 T=1e9, GiB", peak_gibibytes, "≤", 1
    for cls in MAIN:
        yield f"python {cls.__name__} K=50", partial(python_speedup, cls, 50), "≥", 8
        yield f"python {cls.__name__} K=100000", partial(python_speedup, cls, 10**5), "≥", 200
        yield f"njit {cls.__name__} K=50", partial(njit_over_floor, cls), "≤", 10
        yield f"repeat {cls.__name__} K=50 T=1000", partial(repeat_speedup, cls), "≥", 10
    yield "start-up warm", partial(over_import, False), "≤", 3
    yield "start-up cold", partial(over_import, True), "≤", 30


def main(words):
    print(f"floor: {floor() * 1e9:.2f} ns")
    for name, measure, sense, target in rows():
        if not words or any(word in name for word in words):
            value = measure()
            met = value <= target if sense == "≤" else value >= target
            print(
                f"{name:48}{value:8.2f}   {sense} {target:<4}{'' if met else 'MISSED'}", flush=True
            )


if __name__ == "__main__":
    main(sys.argv[1:])
