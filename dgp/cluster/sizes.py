"""The cores and memory that this process may use."""

import os
from contextlib import suppress
from pathlib import Path

from dgp.errors import InputError

LEAST_MEMORY = 50 * 10**6
CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_cores() -> int:
    from dask.system import cpu_count

    return min(cpu_count(), int(os.environ.get("SLURM_CPUS_ON_NODE", 2**20)))


def available_memory() -> int:
    """The memory limit in bytes: the least of the machine's, the container's and the SLURM job's.

    `distributed.system` knows the first two, but importing it would slow every threaded run.
    """
    import psutil

    per_job, per_core = (int(os.environ.get(f"SLURM_MEM_PER_{s}", 0)) for s in ("NODE", "CPU"))
    limits = [psutil.virtual_memory().total, (per_job or per_core * available_cores()) * 2**20]
    for path in CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # no such cgroup, or "max"
            limits.append(int(Path(path).read_text()))
    return min(filter(None, limits))


def as_bytes(size: str | int) -> int:
    from dask.utils import parse_bytes

    with suppress(ValueError, OverflowError, AttributeError):
        if (count := parse_bytes(size)) >= LEAST_MEMORY:
            return count
    raise InputError(f"Memory is a size of at least 50MB, such as 4GB or 16GiB, not {size!r}.")
