"""`simulate`: policies × repeats, from the arguments to the result."""

import math
from concurrent.futures import Executor

from fastrolf import archive, checks
from fastrolf.experiments.executors import Director
from fastrolf.experiments.folders import FolderTally
from fastrolf.experiments.progress import Progress
from fastrolf.experiments.results import Result
from fastrolf.experiments.study import Policies, Problems, plan
from fastrolf.experiments.tally import Tally
from fastrolf.experiments.threads import play_in_threads

MOST_WORKERS = 4096


def simulate(
    policies: Policies,
    problem: Problems,
    horizon: float,
    repeats: int = 1,
    seed: checks.Seed = None,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    out: archive.PathLike | None = None,
    checkpoint_every: float = 5.0,
    progress: bool | None = None,
) -> Result:
    """Play each policy for `horizon` rounds, `repeats` times over, and record its regret.

    `policies` is a callable (features, *, seed) -> policy, such as a class, a lambda or a
    `functools.partial`, or else a list of those, or a dict of them by name. `problem` is a
    `Problem`, or a callable (*, seed) -> Problem that draws one for each repeat. Within a repeat,
    all policies meet the same problem and the same stream of noise.

    Runs go to `workers` threads, by default one for each core, or else to `executor`, where
    `workers` limits the tasks in flight. Neither changes the result.

    With a folder `out`, progress is saved every `checkpoint_every` seconds and on Ctrl-C, and the
    same call resumes from there. `progress` turns the bar on or off: by default it shows on a
    terminal.
    """
    study = plan(policies, problem, horizon, repeats, seed)
    every = checks.between("checkpoint_every", checkpoint_every, 0, math.inf)
    if workers is not None:
        workers = checks.integer("workers", workers, 1, MOST_WORKERS)
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError(
            "executor must be a concurrent.futures.Executor, such as a Dask client's "
            f"get_executor(), not {type(executor).__name__}"
        )
    shown = None if progress is None else checks.flag("progress", progress)
    bar = Progress(study.runs * study.horizon, shown)
    if out is None:
        tally = Tally(study, bar)
    else:
        tally = FolderTally(study, bar, out, every, seeded=seed is not None)
    try:
        if executor is None:
            play_in_threads(tally, workers, every)
        else:
            Director(tally, executor, workers, every).play()
    finally:
        tally.close()
    return tally.result[0] if callable(policies) else tally.result
