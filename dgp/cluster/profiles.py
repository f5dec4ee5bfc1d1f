"""Profile files, which describe a SLURM or a Kubernetes cluster."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, field_validator

from dgp.errors import InputError, unknown
from dgp.io.settings import Settings, validated
from dgp.io.yamlfile import read_yaml

from .sizes import as_bytes

Bytes = Annotated[int, BeforeValidator(as_bytes)]
Word = Annotated[str, Field(pattern=r"^[\w.,:+@/-]+$")]
Line = Annotated[str, Field(pattern=r"^[^\n\r]*$")]
WORKER_SETTINGS: dict[str, Any] = {
    # A worker that pauses for memory held by its one task would never resume.
    "distributed.worker.memory.pause": False,
    # Spilling would send to disk the tiles that every product needs, though they fit in memory.
    "distributed.worker.memory.spill": False,
    "distributed.worker.profile.enabled": False,  # its samples take 3% of a task's time
}


class Profile(Settings):
    hosts_run: ClassVar[bool] = False  # whether the client too runs on the cluster

    workers: int = Field(4, ge=1)
    """How many jobs or Pods, at most."""
    cores: int = Field(4, ge=1)
    """The cores of each worker, which runs that many tasks at once."""
    memory: Bytes = 16 * 2**30
    """The memory of each worker, such as 16GiB."""
    gpus: int = Field(0, ge=0)
    """The GPUs of each worker."""

    @property
    def tasks_at_once(self) -> int:
        return self.workers * self.cores

    @property
    def memory_per_task(self) -> int:
        return self.memory // self.cores

    def check_device(self, device: str) -> None:
        if device == "cuda" and not self.gpus:
            raise InputError("The profile asks for no GPU. Add `gpus: 1`, or use --device cpu.")

    def worker_options(self) -> list[str]:
        """Options of `dask worker`. They keep its HTTP server off the public interfaces."""
        resources = ["--resources", f"GPU={self.gpus}"] if self.gpus else []
        return ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", *resources]


class Slurm(Profile):
    walltime: int = 3600
    """The time limit of each job, written "H:MM:SS" or "D-H:MM:SS" and held in seconds."""
    partition: Word | None = None
    """The partition to submit to. The default is SLURM's."""
    account: Word | None = None
    """The account to charge. The default is SLURM's."""
    interface: Word | None = None
    """The network between the scheduler and the nodes, such as ib0."""
    directives: tuple[Line, ...] = ()
    """Further #SBATCH options."""
    setup: tuple[str, ...] = ()
    """Shell lines that run before the worker, such as `module load`."""
    python: Line | None = None
    """The nodes' Python, with the same version of dgp. The default is the one that runs dgp."""
    logs: Annotated[str, Field(pattern=r'^[^\n\r"\\]+$')] = "dgp-logs"
    """The folder of the jobs' logs."""
    keys: Line = "~/.cache/dgp"
    """A shared folder, in which the run's TLS keys get a private one."""

    @field_validator("walltime", mode="before")
    @classmethod
    def _in_seconds(cls, text: Any) -> int:
        # YAML reads a bare 1:30:00 as 5400, which SLURM would take for minutes.
        found = isinstance(text, str) and re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", text)
        days, hours, minutes, seconds = map(int, found.groups("0")) if found else (0, 0, 0, 0)
        if not days + hours + minutes:
            raise ValueError(
                """'walltime' is quoted, and a minute or more: "4:00:00" or "2-0:00:00"."""
            )
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


class Kubernetes(Profile):
    hosts_run: ClassVar[bool] = True

    image: Word
    """An image with dgp, for all Pods."""
    namespace: Word | None = None
    """Where the job runs. The default is the namespace of kubectl's context."""
    secret: Word | None = None
    """A Secret whose keys become variables of all Pods."""
    env: dict[str, str] = Field(default_factory=dict)
    """Further variables of all Pods."""
    claims: dict[str, Word] = Field(default_factory=dict)
    """PersistentVolumeClaims by mount point, such as {/data: dgp-data}."""
    runner_memory: Bytes = 4 * 2**30
    """The memory of the Pod that runs `dgp run`."""
    pending_minutes: float = Field(60, gt=0)
    """How long to wait while the runner, the scheduler or every worker cannot start."""
    pod: dict[str, Any] = Field(default_factory=dict)
    """Further keys of all Pods' specs."""
    worker_pod: dict[str, Any] = Field(default_factory=dict)
    """Further keys of the workers' specs."""


KINDS: dict[str, type[Profile]] = {"slurm": Slurm, "kubernetes": Kubernetes}


def read_profile(path: Path, **changes: Any) -> Profile:
    """Read a profile. `changes` replace the file's values, unless they are None."""
    keys = read_yaml(path) | {key: value for key, value in changes.items() if value is not None}
    if "kind" not in keys:
        raise InputError(
            f"{path} is not a cluster profile: it has no `kind: slurm` or `kubernetes`."
        )
    if (kind := str(keys.pop("kind"))) not in KINDS:
        raise unknown("kind of cluster", kind, KINDS)
    return validated(KINDS[kind], keys, str(path))
