"""Who may write in a run's folder.

Object stores have no locks, and many cluster file systems lock only within a node. So the holder
makes a numbered file, which only one maker can, and rewrites it for as long as it lives. The
highest number counts. A successor takes the next, so two cannot both replace a dead holder.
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
    """Call `action` now and then. It is left to the run itself to report a failing disk."""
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
    """A name for this space of process IDs. A host name is too little: containers share one."""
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
        # Another start means that the ID was reused, or that the clock was set.
        return abs(process.create_time() - holder["started"]) < 2 or None
    except psutil.NoSuchProcess:
        return False


def is_held(root: Path) -> bool:
    """Whether a run is using `root`. One that was killed on another machine counts for a while."""
    _, holder = _latest(root)
    if (alive := _is_alive_here(holder)) is not None:
        return alive
    return time.time() - holder.get("renewed", 0) < EXPIRY_SECONDS


def in_use(root: Path) -> InputError:
    return InputError(f"Another run is using {root}. Wait for it to end.")


def wait_until_free(root: Path) -> int:
    """The last holder's number, once it is known to be dead. A living holder is an error."""
    number, holder = _latest(root)
    alive = _is_alive_here(holder) if number else False
    if alive:
        raise in_use(root)
    if alive is None:
        # Watched, since the clocks of two machines may differ.
        if holder:
            inform(f"Checking that the last run in {root} has stopped.")
        # Counted in looks: while the store is down for this run, it may be for the holder too.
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
            if not self._is_mine(self._root):  # or else a retry met its own first attempt
                raise in_use(self._root) from None

    def check(self) -> None:
        """Raise if a renewal has found the lease lost: the run was suspended or cut off."""
        if self._lost:
            raise InputError(f"Another run has taken over {self._root}, so this one has stopped.")

    def confirm(self) -> None:
        """Like `check`, as of this moment. It comes before any write that is not to the cache."""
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
        # Waiting between attempts would leave the lease stale for long after an outage.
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
