"""How a study scales with cores and with the horizon: `python -m benchmarks.scaling`.

RoLF-Lasso plays a Gaussian problem with 100,000 arms and 16 observed features. Use an idle
machine with two cores or more, running Linux or macOS.
"""

import contextlib
import os
import resource
import signal
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import fastrolf as fr


def problem() -> fr.Problem:
    return fr.Problem.gaussian(10**5, 16, 32, noise=0.1, seed=0)


def own_peak(horizon: float) -> float:
    """This process's peak resident memory in MiB, after one repeat."""
    fr.simulate(fr.RoLFLasso, problem(), horizon, seed=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 2 ** (20 if sys.platform == "darwin" else 10)


def peak_memory(horizon: float) -> float:
    """The same for a new process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(own_peak, horizon).result()


def throughput(shared: fr.Problem, workers: int) -> float:
    """Rounds a second by the wall clock, over 4 repeats of 1e8 rounds."""
    started = time.perf_counter()
    fr.simulate(fr.RoLFLasso, shared, 1e8, repeats=4, seed=0, workers=workers, progress=False)
    return 4e8 / (time.perf_counter() - started)


def interrupt_delay(shared: fr.Problem) -> float:
    """Seconds from Ctrl-C until `simulate` has stopped its threads."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    pressed = time.perf_counter() + 0.3
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with contextlib.suppress(KeyboardInterrupt):
        fr.simulate(fr.RoLFLasso, shared, 1e15, repeats=2, seed=0, workers=2, progress=False)
    return time.perf_counter() - pressed


def main() -> None:
    peak_memory(1)  # Fills the disk cache, so that the compiler's memory isn't counted.
    short, long = peak_memory(1e6), peak_memory(1e9)
    print(f"Peak memory: {short:.1f} MiB at T = 1e6, {long:.1f} MiB at T = 1e9")
    shared = problem()
    fr.simulate(fr.RoLFLasso, shared, 1)  # Loads the kernels and factorises the features.
    one, two = throughput(shared, 1), throughput(shared, 2)
    print(f"Rounds a second: {one:.3g} on one core, {two:.3g} on two, a ratio of {two / one:.2f}")
    print(f"Ctrl-C is answered in {1000 * interrupt_delay(shared):.0f} ms")


if __name__ == "__main__":
    main()
