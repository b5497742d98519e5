"""Play a study's runs in this process. The compiled loop releases the GIL, so threads scale."""

import collections
import contextlib
import itertools
import os
import queue
import threading
import time

from fastrolf.experiments.running import is_brief
from fastrolf.experiments.runs import Run, StoppedError
from fastrolf.experiments.study import Study
from fastrolf.experiments.tally import Tally
from fastrolf.problems import Problem

_GRACE = 0.7  # Seconds to wait for threads to stop. One that is still compiling stops by itself.
_MOST_FOR_BRIEF = 4  # Building a run holds the GIL, and is a good part of a brief one.


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Repeat:
    """One repeat's problem, drawn by the first thread to need it and freed after the last."""

    def __init__(self, study: Study, number: int) -> None:
        self._study, self._number, self._drawing = study, number, threading.Lock()
        self._problem: Problem | None = None

    def problem(self) -> Problem:
        with self._drawing:
            if self._problem is None:
                self._problem = self._study.problem_of(self._number)
            return self._problem


class _Worker:
    """Takes runs from a queue that threads share, until it is empty or they are stopped."""

    def __init__(self, tally: Tally, numbers: list[int], checkpoint_every: float) -> None:
        self.tally, self.checkpoint_every, self.stopping = tally, checkpoint_every, False
        self.jobs: collections.deque[tuple[int, _Repeat]] = collections.deque()
        policies = len(tally.study.makers)
        for repeat, runs in itertools.groupby(numbers, lambda number: number // policies):
            self.jobs.extend(zip(runs, itertools.repeat(_Repeat(tally.study, repeat))))

    def work(self) -> None:
        while job := self._next_job():
            self._play(self.tally.start(job[0], job[1].problem()))

    def _next_job(self) -> tuple[int, _Repeat] | None:
        with contextlib.suppress(IndexError):
            return self.jobs.popleft()
        return None

    def _play(self, run: Run) -> None:
        tally, due = self.tally, time.monotonic() + self.checkpoint_every

        def on_pause() -> None:
            nonlocal due
            if self.stopping:
                raise StoppedError
            tally.progress.note(run.number, run.world.played)
            if time.monotonic() >= due:
                tally.keep(run.checkpoint())
                due = time.monotonic() + self.checkpoint_every

        try:
            outcome = run.play(on_pause)
        except (StoppedError, KeyboardInterrupt):
            tally.keep(run.checkpoint())
            raise
        tally.finish(outcome)


def play_in_threads(tally: Tally, workers: int | None, checkpoint_every: float) -> None:
    """Play the pending runs on `workers` threads, or on this one if one is enough."""
    pending = tally.pending()
    worker = _Worker(tally, pending, checkpoint_every)
    count = min(len(pending), workers or _useful_threads(tally, len(pending)))
    if count <= 1:
        worker.work()
    else:
        _share(worker, count)


def _useful_threads(tally: Tally, runs: int) -> int:
    policy, horizon = tally.ready[0].policy, tally.study.horizon
    if runs == 1 or is_brief(policy, runs * horizon):  # Over before threads would have started.
        return 1
    return min(cores(), _MOST_FOR_BRIEF) if is_brief(policy, horizon) else cores()


def _share(worker: _Worker, count: int) -> None:
    endings: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def work() -> None:
        try:
            worker.work()
            endings.put(None)
        except BaseException as error:
            endings.put(error)

    threads = [threading.Thread(target=work, daemon=True) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for _ in threads:
            if (error := endings.get()) is not None:
                raise error
    finally:
        worker.stopping = True
        deadline = time.monotonic() + _GRACE
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(deadline - time.monotonic(), 0))
