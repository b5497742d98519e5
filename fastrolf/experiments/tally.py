"""`Tally`: a study's result while it fills up."""

import threading
from typing import Any

import numpy as np

from fastrolf.experiments.progress import Progress
from fastrolf.experiments.results import Result
from fastrolf.experiments.running import checkpoints
from fastrolf.experiments.runs import Checkpoint, Outcome, Run
from fastrolf.experiments.study import Study
from fastrolf.policies.storage import stored_name
from fastrolf.problems import Problem
from fastrolf.version import __version__


class Tally:
    """Hands out a study's runs and gathers their outcomes, in memory. Threads may share it."""

    def __init__(self, study: Study, progress: Progress) -> None:
        """Builds each policy once, so that bad options show before any time is spent."""
        self.study, self.progress = study, progress
        self.lock = threading.RLock()
        self.ready = {number: Run(study, number) for number in range(len(study.makers))}
        self.result = _blank(study, list(self.ready.values()))

    def pending(self) -> list[int]:
        """The runs that have yet to finish."""
        return np.isnan(self.result.seconds.T).ravel().nonzero()[0].tolist()

    def start(self, number: int, problem: Problem) -> Run:
        """A run on its repeat's problem, for this process to play."""
        ready, saved = self.ready.pop(number, None), self.saved(number)
        if ready is not None and saved is None:
            return ready
        return Run(self.study, number, saved, problem)

    def finish(self, outcome: Outcome) -> None:
        """Enter a finished run. The order of entries doesn't affect the result."""
        repeat, which = divmod(outcome.number, len(self.study.makers))
        result = self.result
        with self.lock:
            result.regret[which, repeat] = outcome.regret
            result.best_share[which, repeat] = outcome.best_share
            result.seconds[which, repeat] = outcome.seconds
            if result.pulls is not None:
                result.pulls[which] += outcome.pulls
        self.progress.note(outcome.number, self.study.horizon)

    def saved(self, number: int) -> Checkpoint | None:
        """Where an earlier attempt at the study left this run."""
        return None

    def keep(self, checkpoint: Checkpoint) -> None:
        """Store an unfinished run for a later attempt, if there is somewhere to store it."""

    def close(self) -> None:
        """End the attempt, finished or not."""
        self.progress.close()


def _blank(study: Study, first: list[Run]) -> Result:
    problem, shared = first[0].problem, study.shared is not None
    arms, dim = problem.features.shape
    settings: dict[str, Any] = {
        "horizon": study.horizon,
        "repeats": study.repeats,
        "seed": study.seed,
        "problem": {"arms": arms, "features": dim, "noise": problem.noise, "shared": shared},
        "policies": [
            {"name": name, "class": stored_name(type(run.policy)), "options": run.policy.options}
            for name, run in zip(study.names, first, strict=True)
        ],
        "fastrolf": __version__,
    }
    rounds, shape = checkpoints(study.horizon), (len(first), study.repeats)
    return Result(
        study.names,
        rounds,
        regret=np.zeros((*shape, len(rounds))),
        best_share=np.zeros(shape),
        seconds=np.full(shape, np.nan),
        pulls=np.zeros((len(first), arms), np.int64) if shared else None,
        labels=problem.labels if shared else None,
        settings=settings,
    )
