"""A study that keeps its progress in a folder, and resumes from it.

Every file is replaced atomically, and a run's checkpoint is deleted only after the result file
holds its outcome. So the folder is consistent whenever the process dies.
"""

import contextlib
import dataclasses
import errno
import re
import sys
import time
from pathlib import Path

import numpy as np

from fastrolf import archive
from fastrolf.experiments import identity, result_files
from fastrolf.experiments.progress import Progress
from fastrolf.experiments.results import Result
from fastrolf.experiments.runs import Checkpoint, Outcome, with_bases
from fastrolf.experiments.study import Study
from fastrolf.experiments.tally import Tally
from fastrolf.policies.storage import basis_arrays

RESULT = "result.npz"
_CHECKPOINTS = "checkpoints"
_VERSION = 1
_WORKING_FILE = re.compile(r"lock|\.?(bases|run-\d+)\.npz(\.\w+\.tmp)?")


class FolderTally(Tally):
    """A tally that outlives its process."""

    def __init__(
        self, study: Study, progress: Progress, folder: archive.PathLike, every: float, seeded: bool
    ) -> None:
        """Unless `seeded`, the study takes the seed of the one in the folder."""
        self.folder, self.every = Path(folder), every
        self.working = self.folder / _CHECKPOINTS
        stored = self._stored()
        if stored is not None:
            study = self._adapted(study, study.seed if seeded else stored.settings["seed"])
        super().__init__(study, progress)
        self.result.settings["fingerprints"] = identity.fingerprints(list(self.ready.values()))
        self._require_same(stored)
        self.due, self.torn, self.closed = time.monotonic() + every, False, False
        self.unsaved: list[int] = []
        self.claim = contextlib.ExitStack()
        try:
            self._open()
        except BaseException:
            self.claim.close()
            raise

    def saved(self, number: int) -> Checkpoint | None:
        if number not in self.resumable:
            return None
        with archive.reading(self._path(number), "checkpoint", _VERSION) as (header, arrays):
            return Checkpoint(number, header["run"], arrays)

    def keep(self, checkpoint: Checkpoint) -> None:
        with self.lock:
            if not self.closed:
                path, header = self._path(checkpoint.number), {"run": checkpoint.values}
                archive.write(path, "checkpoint", _VERSION, header, checkpoint.arrays)
                self._flush()

    def finish(self, outcome: Outcome) -> None:
        with self.lock:
            self.torn = True  # Ctrl-C can cut an entry short, and then nothing more is written.
            super().finish(outcome)
            self.unsaved.append(outcome.number)
            self.torn = False
            if time.monotonic() >= self.due:
                self._flush()

    def close(self) -> None:
        super().close()
        with self.lock, self.claim:
            self._flush()
            self.closed = True
        if not self.torn and not self.pending():
            for file in self.working.glob("*"):
                if _WORKING_FILE.fullmatch(file.name):
                    file.unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # Somebody has put files of their own there.
                self.working.rmdir()

    def _path(self, number: int) -> Path:
        return self.working / f"run-{number}.npz"

    def _stored(self) -> Result | None:
        if self.folder.exists() and not self.folder.is_dir():
            raise NotADirectoryError(f"{self.folder} is a file, not a folder")
        if (self.folder / RESULT).exists():
            return Result(**result_files.read(self.folder / RESULT))
        if self.working.is_file() or any(file.name != "lock" for file in self.working.glob("*")):
            raise FileExistsError(f"{self.working} belongs to no study here: use another folder")
        return None

    def _adapted(self, study: Study, seed: int) -> Study:
        """The study with this seed, and with the factorisations that its checkpoints rest on."""
        study = dataclasses.replace(study, seed=seed)
        if study.shared is not None and (self.working / "bases.npz").exists():
            with archive.reading(self.working / "bases.npz", "bases", _VERSION) as (header, arrays):
                if header["features"] == identity.features_digest(study.shared.features):
                    study.problems = with_bases(study.shared, arrays)
        return study

    def _require_same(self, stored: Result | None) -> None:
        wanted = result_files.as_json(self.result.settings)
        if stored is not None and (difference := identity.difference(stored.settings, wanted)):
            raise FileExistsError(
                f"{self.folder} holds a different study ({difference}): use another folder"
            )

    def _open(self) -> None:
        """Claim the folder, and take up what it holds."""
        self.working.mkdir(parents=True, exist_ok=True)
        self._lock_folder()
        stored = self._stored()  # Again: another process may have got here first.
        self._require_same(stored)
        if stored is None:
            self.result.save(self.folder / RESULT)
        else:
            settings = self.result.settings | {"fastrolf": stored.settings["fastrolf"]}
            self.result = dataclasses.replace(stored, settings=settings)
        for draft in [*self.folder.glob(f".{RESULT}.*.tmp"), *self.working.glob(".*.npz.*.tmp")]:
            draft.unlink()
        pending, shared = self.pending(), self.study.shared
        if pending and shared is not None and not (self.working / "bases.npz").exists():
            header = {"features": self.result.settings["fingerprints"]["features"]}
            arrays = basis_arrays(shared.features)
            archive.write(self.working / "bases.npz", "bases", _VERSION, header, arrays)
        present = set(self.working.glob("run-*.npz"))
        self.resumable = {n for n in pending if self._path(n) in present} if present else set()
        for number in np.flatnonzero(~np.isnan(self.result.seconds.T)).tolist():
            self.progress.credit(number, self.study.horizon)
        for checkpoint in filter(None, map(self.saved, self.resumable)):
            self.progress.credit(checkpoint.number, checkpoint.played)

    def _lock_folder(self) -> None:
        """Keep other processes out. The system releases the lock however this one ends."""
        if sys.platform == "win32":
            return
        import fcntl

        file = self.claim.enter_context((self.working / "lock").open("a"))
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # Any other error is from a file system that has no locks.
            if error.errno in (errno.EACCES, errno.EAGAIN):
                raise FileExistsError(f"another process is running in {self.folder}") from None

    def _flush(self) -> None:
        if self.unsaved and not (self.torn or self.closed):
            self.result.save(self.folder / RESULT)
            for number in self.unsaved:
                self._path(number).unlink(missing_ok=True)
            self.unsaved.clear()
            self.due = time.monotonic() + self.every
