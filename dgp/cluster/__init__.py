"""Where a graph runs: threads, local processes, or a Dask cluster."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dgp.errors import InputError, import_extra, unknown

from .executors import Executor, Threads
from .sizes import as_bytes, available_cores, available_memory

if TYPE_CHECKING:
    from .profiles import Profile

__all__ = ["Executor", "available_cores", "open_executor", "planned_size", "profile_of"]


def profile_of(
    cluster: str | Path, workers: int | None = None, memory: str | int | None = None
) -> Profile | None:
    """Read the profile, if `cluster` is the path of a YAML file. Otherwise None."""
    if not str(cluster).endswith((".yaml", ".yml")):
        return None
    from .profiles import read_profile

    return read_profile(Path(cluster).expanduser(), workers=workers, memory=memory)


@contextmanager
def open_executor(
    cluster: str | Path = "threads",
    workers: int | None = None,
    client: Any = None,
    memory: str | int | None = None,
    device: str = "cpu",
) -> Iterator[Executor]:
    """Start what `cluster` names, with `memory` for each worker. A `client` is left open."""
    limit = _checked(workers, memory)
    if client is None and cluster == "threads":
        with Threads(workers or available_cores(), limit) as threads:
            yield threads
        return
    from .distributed import OnClient, connect, local_client

    if client is not None:
        with OnClient(client, workers, limit) as executor:
            yield executor
    elif cluster == "local":
        count, limit = planned_size(cluster, workers, None, limit)
        with local_client(count, limit, device) as client, OnClient(client, count) as executor:
            yield executor
    elif profile := profile_of(cluster, workers, memory):
        with _on_profile(profile, device) as started:
            yield started
    elif ":" in str(cluster):
        with connect(str(cluster)) as client, OnClient(client, workers, limit) as executor:
            yield executor
    else:
        raise unknown("cluster", cluster, ["threads", "local", "tls://HOST:PORT", "PROFILE.yaml"])


def planned_size(
    cluster: str | Path, workers: int | None, client: Any, memory: str | int | None
) -> tuple[int, int]:
    """How many tasks would run at once, and the bytes for each, without starting anything."""
    limit = _checked(workers, memory)
    if client is None and cluster in ("threads", "local"):
        count = workers or available_cores()
        return count, limit or available_memory() // count
    if client is None and (profile := profile_of(cluster, workers, memory)):
        return profile.tasks_at_once, profile.memory_per_task
    with open_executor(cluster, workers, client, memory) as executor:
        return executor.workers, executor.memory


def _checked(workers: int | None, memory: str | int | None) -> int | None:
    """Check the number of workers, and return `memory` in bytes."""
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers must be at least 1, not {workers}.")
    return None if memory is None else as_bytes(memory)


def _on_profile(profile: Profile, device: str) -> Any:
    from .profiles import Slurm

    if not isinstance(profile, Slurm):
        raise InputError("A Kubernetes profile serves only `dgp run` and `dgp manifest`.")
    profile.check_device(device)
    # Importing it makes Ctrl-C end the program silently, and with status 0.
    on_interrupt = signal.getsignal(signal.SIGINT)
    import_extra("dask_jobqueue", "slurm", "Running on SLURM")
    if signal.getsignal(signal.SIGINT) is not on_interrupt:
        signal.signal(signal.SIGINT, on_interrupt)
    from .slurm import on_slurm

    return on_slurm(profile)
