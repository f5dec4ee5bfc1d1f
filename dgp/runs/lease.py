"""A lease, which lets only one run write in a folder at a time.

Object stores have no locks, and many cluster file systems lock only within a node. So a run creates
a numbered file, which fails if the file exists, and rewrites it every few seconds. The highest
number holds the lease. To replace a dead holder a run creates the next number, so two runs cannot
both succeed.
"""

import json
import logging
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from dgp.errors import InputError
from dgp.io.files import as_path, files_in, is_remote, read_changing, remove, write_text
from dgp.notices import inform

log = logging.getLogger(__name__)

ENDING = ".lease"
RENEW_SECONDS = 2.0
EXPIRY_SECONDS = 30.0
BOOT_ID, PROCESS_IDS = Path("/proc/sys/kernel/random/boot_id"), Path("/proc/self/ns/pid")


@contextmanager
def repeating(action: Callable[[], None], seconds: float) -> Iterator[None]:
    """Call `action` every few `seconds` in a thread. Its errors are only logged."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            try:
                action()
            except Exception:  # each object store has its own errors
                log.debug("A repeated step failed, and will be tried again.", exc_info=True)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _machine() -> str:
    """Name the space in which process IDs are unique. Containers may share a host name."""
    boot = BOOT_ID.read_text().strip() if BOOT_ID.exists() else psutil.boot_time()
    processes = PROCESS_IDS.readlink() if PROCESS_IDS.is_symlink() else ""
    return f"{socket.gethostname()} {boot} {processes}"


def _leases(root: Path) -> dict[int, Path]:
    return {int(p.stem[1:]): p for p in files_in(root, ENDING) if p.stem[1:].isdecimal()}


def _latest(root: Path) -> tuple[int, dict[str, Any]]:
    """The highest lease number, or 0, and what its holder last wrote."""
    files = _leases(root)
    try:
        return (number := max(files)), json.loads(read_changing(files[number]))
    except (FileNotFoundError, ValueError):  # there is none, or it is being made or removed
        return max(files, default=0), {}


def _is_alive_here(holder: dict[str, Any]) -> bool | None:
    """Whether the holder's process is alive, or None if it is on another machine."""
    if holder.get("machine") != _machine():
        return None
    try:
        process = psutil.Process(holder["pid"])
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        # A different start time means that the ID was reused, or that the clock was changed. So it
        # is unknown.
        return abs(process.create_time() - holder["started"]) < 2 or None
    except psutil.NoSuchProcess:
        return False


def is_held(root: Path) -> bool:
    """Whether a run is using `root`. One killed elsewhere counts until its lease expires."""
    _, holder = _latest(root)
    if (alive := _is_alive_here(holder)) is not None:
        return alive
    return time.time() - holder.get("renewed", 0) < EXPIRY_SECONDS


def in_use(root: Path) -> InputError:
    return InputError(f"Another run is using {root}. Wait for it to end.")


def wait_until_free(root: Path) -> int:
    """Wait until the last holder is known to be dead, and return its number.

    Raises `InputError` if it is alive.
    """
    number, holder = _latest(root)
    alive = _is_alive_here(holder) if number else False
    if alive:
        raise in_use(root)
    if alive is None:
        # Watch for a renewal. Its time stamp is no guide, since two machines' clocks may differ.
        if holder:
            inform(f"Checking that the last run in {root} has stopped.")
        # Count reads and not seconds: while the store is down, the holder cannot renew either.
        pause = RENEW_SECONDS / 4
        for _ in range(round((EXPIRY_SECONDS if holder else 2 * RENEW_SECONDS) / pause)):
            time.sleep(pause)
            if (now := _latest(root)) != (number, holder):
                if now[0]:
                    raise in_use(root)
                break
    return number


class Lease:
    def __init__(self, root: Path) -> None:
        self._root, self._number = root, wait_until_free(root) + 1
        self._path = root / f".{self._number}{ENDING}"
        self._lost, self._renewing = False, threading.Lock()
        process = psutil.Process()
        self._holder = {
            "machine": _machine(),
            "pid": process.pid,
            "started": process.create_time(),
            "run": uuid.uuid4().hex,
        }

    def _text(self) -> str:
        return json.dumps(self._holder | {"renewed": time.time()})

    def _is_mine(self, root: Path) -> bool:
        return _latest(root)[1].get("run") == self._holder["run"]

    def _renew(self, root: Path) -> None:
        with self._renewing:  # on NFS, a file that is being replaced may seem absent
            self._lost = self._lost or not self._is_mine(root)
            if not self._lost:
                write_text(root / self._path.name, self._text())

    def _create(self) -> None:
        path: Any = self._path
        try:
            if is_remote(path):
                path.fs.pipe_file(path.path, self._text().encode(), mode="create")
            else:
                path.touch(exist_ok=False)
        except OSError:  # s3fs does not make it a FileExistsError
            if not path.exists():
                raise
            # If it is ours, a retried request found its own first attempt.
            if not self._is_mine(self._root):
                raise in_use(self._root) from None

    def check(self) -> None:
        """Raise if a renewal has found the lease lost: the run was suspended or cut off."""
        if self._lost:
            raise InputError(f"Another run has taken over {self._root}, so this one has stopped.")

    def confirm(self) -> None:
        """Renew the lease now, and raise if it is lost. Call it before writing results."""
        self._renew(self._root)
        self.check()

    @contextmanager
    def held(self) -> Iterator[None]:
        self._create()
        try:
            write_text(self._path, self._text())
            self.confirm()
        except BaseException:
            remove(self._path)
            raise
        # Renewals are not retried, since the waits would leave the lease stale long after an
        # outage.
        impatient = as_path(self._root, attempts=1)
        try:
            for number, path in _leases(self._root).items():
                if number < self._number:
                    remove(path)
            with repeating(lambda: self._renew(impatient), RENEW_SECONDS):
                yield
        finally:
            with suppress(Exception):  # it then expires
                if self._is_mine(impatient):
                    remove(impatient / self._path.name)
