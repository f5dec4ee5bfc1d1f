"""Checks and set-up for the workers that join a run."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from distributed import Client, WorkerPlugin

from dgp.errors import InputError, first_few
from dgp.io.files import as_path
from dgp.version import __version__

from .executors import one_core_per_task


class OneCorePerTask(WorkerPlugin):
    def setup(self, worker: Any) -> None:
        self._limits = ExitStack()
        self._limits.enter_context(one_core_per_task())

    def teardown(self, worker: Any) -> None:
        self._limits.close()


def _version_reader() -> Callable[[], str]:
    # A nested function is pickled by value, so it also runs where dgp is not installed.
    def installed() -> str:
        try:
            from dgp.version import __version__
        except ImportError:
            return "no dgp"
        return f"dgp {__version__}"

    return installed


def check_scheduler(client: Client) -> None:
    """Refuse a scheduler without the same dgp, which it needs in order to unpack the graph."""
    _refuse_other_versions({client.scheduler.address: client.run_on_scheduler(_version_reader())})


def check_workers(client: Client, workers: list[str], file: Path | None) -> None:
    # A worker that has just left cannot answer, and needs no check.
    _refuse_other_versions(client.run(_version_reader(), workers=workers, on_error="ignore"))
    if file is None:
        return
    answers = client.run(_sees, str(file), workers=workers, on_error="ignore")
    if blind := [worker for worker, sees in answers.items() if not sees]:
        raise InputError(
            f"{first_few(blind)} cannot see the run's folder {file.parent}. Put it on a file "
            "system that all workers share, or on S3 with keys that they hold too."
        )


def _sees(file: str) -> bool:
    try:
        return as_path(file).exists()
    except Exception:  # each object store has its own errors for absent keys and libraries
        return False


def _refuse_other_versions(found: dict[str, str]) -> None:
    if others := {at: version for at, version in found.items() if version != f"dgp {__version__}"}:
        raise InputError(
            f"This is dgp {__version__}, and there is {min(others.values())} at "
            f"{first_few(others)}. Install the same version on the scheduler and every worker."
        )
