"""A progress bar that costs nothing until a study has taken long enough to want one."""

import importlib.util
import sys
import threading
import time
from typing import Any

from fastrolf.experiments.extras import require

_DELAY = 0.5  # Seconds before an unrequested bar appears.


class Progress:
    """Counts the rounds played. `shown` is True, False, or None for on a terminal only."""

    def __init__(self, total: int, shown: bool | None) -> None:
        if shown:
            require("tqdm", "a progress bar")
        self._total, self._shown = total, shown
        self._due = time.monotonic() + (0 if shown else _DELAY)
        self._played: dict[int, int] = {}
        self._sum = 0
        self._bar: Any = None
        self._lock = threading.Lock()

    def credit(self, number: int, played: int) -> None:
        """Count rounds that a run played earlier, which say nothing about the present rate."""
        self._sum += played - self._played.get(number, 0)
        self._played[number] = played

    def note(self, number: int, played: int) -> None:
        """Hear how far a run has got."""
        if self._shown is False:
            return
        with self._lock:
            self.credit(number, played)
            if self._bar is not None:
                self._bar.update(self._sum - self._bar.n)
            elif self._shown is not False and time.monotonic() >= self._due:
                self._open()

    def close(self) -> None:
        """Take the bar off the screen."""
        with self._lock:
            self._shown = False
            if self._bar is not None:
                self._bar.close()

    def _open(self) -> None:
        terminal = sys.stderr is not None and sys.stderr.isatty()
        self._shown = bool(self._shown or (terminal and importlib.util.find_spec("tqdm")))
        if self._shown:
            self._bar = require("tqdm", "a progress bar").tqdm(
                total=self._total,
                initial=self._sum,
                unit=" rounds",
                unit_scale=True,
                smoothing=0,
                miniters=1,
                dynamic_ncols=True,
                leave=False,
            )
