"""Play a study's runs on any `concurrent.futures.Executor`, Dask's included."""

import collections
import functools
import operator
import secrets
import time
import warnings
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait

from fastrolf.experiments import tasks
from fastrolf.experiments.runs import Checkpoint
from fastrolf.experiments.shipping import pack
from fastrolf.experiments.tally import Tally
from fastrolf.experiments.tasks import Reply, Task

_SHORTEST_TASK = 0.25  # Seconds. Shorter runs are batched up to this.


class Director:
    """Keeps an executor busy with a study's tasks.

    An executor doesn't say how many workers it has, so unless `workers` does, the number of tasks
    in flight follows the number of threads that have replied.
    """

    def __init__(
        self, tally: Tally, executor: Executor, workers: int | None, checkpoint_every: float
    ) -> None:
        self.tally, self.executor, self.workers = tally, executor, workers
        self.checkpoint_every = checkpoint_every
        self.token, self.serial, self.started = secrets.token_hex(16), 0, time.monotonic()
        self.waiting = collections.deque(tally.pending())
        self.unfinished: dict[int, Checkpoint] = {}
        self.flying: dict[Future[Reply], Task] = {}
        self.threads: set[tuple[str, int]] = set()
        self.sent: dict[str, int] = {}  # By process: the last task to carry the study for its sake.
        self.batch = 1

    def play(self) -> None:
        """Return when every run has finished."""
        self.tally.ready.clear()
        tasks.hosted[self.token] = self.tally.study
        try:
            while self.waiting or self.flying:
                while self.waiting and len(self.flying) < self._window():
                    self._submit()
                wait(self.flying, 0.2, FIRST_COMPLETED)
                for future in [future for future in self.flying if future.done()]:
                    if future.cancelled():
                        raise BrokenExecutor("the executor dropped a task: was it shut down?")
                    self._hear(self.flying.pop(future), future.result())
        finally:
            del tasks.hosted[self.token]
            for future in self.flying:
                future.cancel()

    def _window(self) -> int:
        return self.workers or 2 * len(self.threads) + 1

    @functools.cached_property
    def _packed(self) -> bytes:
        return pack(self.tally.study)

    def _submit(self, packed: bytes | None = None) -> None:
        count = max(1, min(self.batch, len(self.waiting) // self._window()))
        numbers = [self.waiting.popleft() for _ in range(count)]
        saved = {
            number: checkpoint
            for number in numbers
            if (checkpoint := self.unfinished.get(number) or self.tally.saved(number))
        }
        age = time.monotonic() - self.started
        seconds = min(max(_SHORTEST_TASK, age / 2), self.checkpoint_every)
        self.serial += 1
        task = Task(self.token, self.serial, numbers, saved, seconds, packed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # Dask's, of a large study.
            self.flying[self.executor.submit(operator.call, task)] = task

    def _hear(self, task: Task, reply: Reply) -> None:
        self.threads.add((reply.process, reply.thread))
        self.waiting.extendleft(reversed(task.numbers[len(reply.outcomes) :]))
        for outcome in reply.outcomes:
            self.unfinished.pop(outcome.number, None)
            self.tally.finish(outcome)
        if (checkpoint := reply.unfinished) is not None:
            self.unfinished[checkpoint.number] = checkpoint
            self.tally.progress.note(checkpoint.number, checkpoint.played)
            self.tally.keep(checkpoint)
        if reply.outcomes and not task.saved:
            self.batch = int(len(reply.outcomes) * _SHORTEST_TASK / max(reply.seconds, 1e-3))
        # A task that was queued before the last copy set out says nothing about where that went.
        if not reply.has_study and task.serial > self.sent.get(reply.process, 0):
            self._submit(self._packed)
            self.sent[reply.process] = self.serial
