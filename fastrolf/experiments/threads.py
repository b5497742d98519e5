"""Play a study's runs in this process. The compiled loop releases the GIL, so threads scale."""

import os
import queue
import threading
import time
from collections.abc import Iterator

from fastrolf.experiments.tally import Tally

_GRACE = 0.7  # Seconds to wait for threads to stop. One that is still compiling stops by itself.


class _StoppedError(Exception):
    """Unwinds a thread whose study has failed or been interrupted."""


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _work(tally: Tally, numbers: Iterator[int], stopping: list[bool]) -> None:
    def on_pause() -> None:
        if stopping:
            raise _StoppedError

    for number in numbers:
        tally.finish(tally.start(number).play(on_pause))


def play_in_threads(tally: Tally, workers: int | None) -> None:
    """Play the pending runs on `workers` threads, or on this one if one is enough."""
    pending = tally.pending()
    numbers, stopping = iter(pending), list[bool]()
    workers = min(len(pending), workers or cores())
    if workers <= 1:
        return _work(tally, numbers, stopping)
    endings: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def work() -> None:
        try:
            endings.put(_work(tally, numbers, stopping))  # type: ignore[func-returns-value]
        except BaseException as error:
            endings.put(error)

    threads = [threading.Thread(target=work, daemon=True) for _ in range(workers)]
    try:
        for thread in threads:
            thread.start()
        for _ in threads:
            if (error := endings.get()) is not None:
                raise error
    finally:
        stopping.append(True)
        deadline = time.monotonic() + _GRACE
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(deadline - time.monotonic(), 0))
