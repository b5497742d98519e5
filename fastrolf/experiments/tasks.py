"""What an executor's worker does: play some runs for a short while, and report.

A task names its study by a token. A process that doesn't hold the study says so, is sent it once,
and keeps it. An unfinished run returns as a checkpoint, so workers need no shared disk.
"""

import os
import pickle
import socket
import threading
import time
from dataclasses import dataclass, field

from fastrolf.experiments.runs import Checkpoint, Outcome, Run, StoppedError
from fastrolf.experiments.study import Study
from fastrolf.version import __version__

_MOST_KEPT = 2

hosted: dict[str, Study] = {}
"""The studies that this process is directing. Its own threads need no copy."""

_received: dict[str, Study] = {}
_receiving = threading.Lock()


@dataclass
class Reply:
    """What came of a task. Runs that it doesn't mention are as they were."""

    process: str
    thread: int
    has_study: bool
    outcomes: list[Outcome] = field(default_factory=list)
    unfinished: Checkpoint | None = None
    seconds: float = 0.0


class Task:
    """A callable that plays the runs `numbers` in turn, for about `seconds`."""

    def __init__(
        self,
        token: str,
        serial: int,
        numbers: list[int],
        saved: dict[int, Checkpoint],
        seconds: float,
        packed: bytes | None,
    ) -> None:
        self.token, self.serial, self.numbers, self.saved = token, serial, numbers, saved
        self.seconds, self.packed, self.version = seconds, packed, __version__

    def __call__(self) -> Reply:
        if self.version != __version__:
            raise RuntimeError(f"a worker has fastrolf {__version__}, not {self.version}")
        study = self._study()
        process = f"{socket.gethostname()}:{os.getpid()}"
        reply = Reply(process, threading.get_ident(), study is not None)
        if study is not None:
            started = time.monotonic()
            self._play(study, reply)
            reply.seconds = time.monotonic() - started
        return reply

    def _study(self) -> Study | None:
        if study := hosted.get(self.token):
            return study
        with _receiving:
            if self.packed is not None and self.token not in _received:
                _received[self.token] = pickle.loads(self.packed)
                for token in list(_received)[:-_MOST_KEPT]:
                    del _received[token]
            return _received.get(self.token)

    def _play(self, study: Study, reply: Reply) -> None:
        was_hosted, deadline = self.token in hosted, None

        def is_over() -> bool:
            nonlocal deadline  # Counted from the first pause, so that every task gets somewhere.
            deadline = deadline or time.monotonic() + self.seconds
            return time.monotonic() >= deadline or (was_hosted and self.token not in hosted)

        def on_pause() -> None:
            if run.world.played < study.horizon and is_over():
                raise StoppedError

        for number in self.numbers:
            run = Run(study, number, self.saved.get(number))
            try:
                reply.outcomes.append(run.play(on_pause))
            except StoppedError:
                reply.unfinished = run.checkpoint()
                return
            if is_over():
                return
