"""Progress, stopping and checkpoints, through files that every worker and `dgp status` can see."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dgp.errors import Corrupted
from dgp.io.files import (
    files_in,
    is_remote,
    read_arrays,
    read_changing,
    remove,
    write_arrays,
    write_text,
)
from dgp.io.fingerprints import fingerprint
from dgp.models.batch import Arrays, Monitor, TrainingSet

from .folder import RunFolder


def heartbeat_seconds(folder: RunFolder) -> float:
    """The time between heartbeats: longer on an object store, where each costs requests."""
    return 3.0 if is_remote(folder.root) else 0.5


class Stopped(BaseException):
    """The run was interrupted or replaced. Like KeyboardInterrupt, it is no failure of the cell."""


class TaskMonitor(Monitor):
    """Writes a task's heartbeats and checkpoints, and stops it if the run's permit has gone."""

    def __init__(self, folder: RunFolder, units: list[str]) -> None:
        self.checkpoint_seconds = float(os.environ.get("DGP_CHECKPOINT_SECONDS", 60))
        self._folder, self._units = folder, units
        self._path = folder.running / f"{fingerprint(units)}.json"
        self._done, self._last_beat = 0.0, -float("inf")
        self._interval = heartbeat_seconds(folder)

    @contextmanager
    def running(self) -> Iterator[None]:
        self.advance(0)
        try:
            yield
            self.advance(1)  # before the task writes its results
        finally:
            with suppress(Exception):
                remove(self._path)

    def advance(self, done: float) -> None:
        self._done = max(self._done, done)
        if time.monotonic() - self._last_beat < self._interval:
            return
        with suppress(Exception):  # a beat that is missed is no reason to lose a fit
            if self._folder.run and not self._folder.permit.exists():
                raise Stopped
            write_text(self._path, json.dumps({"units": self._units, "done": self._done}))
        self._last_beat = time.monotonic()

    def save(self, training: TrainingSet, state: Arrays) -> None:
        write_arrays(self._folder.checkpoint_file(training.key, training.part), state)

    def load(self, training: TrainingSet) -> Arrays | None:
        path = self._folder.checkpoint_file(training.key, training.part)
        with suppress(FileNotFoundError, Corrupted):
            return read_arrays(path)
        return None


def running_units(folder: RunFolder) -> dict[str, float]:
    """The progress, from 0 to 1, of each unit that is being fitted. A unit is `cell-part`."""
    units: dict[str, float] = {}
    for path in files_in(folder.running, ".json"):
        with suppress(OSError, ValueError):  # the task has just ended, or its machine has
            beat = json.loads(read_changing(path))
            units |= dict.fromkeys(beat["units"], beat["done"])
    return units
