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
    "distributed.worker.profile.enabled": False,  # its samples take 3% of a task's time
}


class Profile(Settings):
    hosts_run: ClassVar[bool] = False  # whether the client too runs on the cluster

    workers: int = Field(4, ge=1)
    """How many jobs or Pods, at most."""
    cores: int = Field(4, ge=1)
    """Of each worker, which runs that many tasks at once."""
    memory: Bytes = 16 * 2**30
    """Of each worker."""
    gpus: int = Field(0, ge=0)
    """Of each worker."""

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
        """For `dask worker`. Without an address, its HTTP server listens on every interface."""
        resources = ["--resources", f"GPU={self.gpus}"] if self.gpus else []
        return ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", *resources]


class Slurm(Profile):
    walltime: int = 3600
    partition: Word | None = None
    account: Word | None = None
    interface: Word | None = None
    directives: tuple[Line, ...] = ()
    setup: tuple[str, ...] = ()
    python: Line | None = None
    logs: Annotated[str, Field(pattern=r'^[^\n\r"\\]+$')] = "dgp-logs"
    keys: Line = "~/.cache/dgp"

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
    namespace: Word | None = None
    secret: Word | None = None
    env: dict[str, str] = Field(default_factory=dict)
    claims: dict[str, Word] = Field(default_factory=dict)
    runner_memory: Bytes = 4 * 2**30
    pending_minutes: float = Field(60, gt=0)
    pod: dict[str, Any] = Field(default_factory=dict)
    worker_pod: dict[str, Any] = Field(default_factory=dict)


KINDS: dict[str, type[Profile]] = {"slurm": Slurm, "kubernetes": Kubernetes}


def read_profile(path: Path, **changes: Any) -> Profile:
    """`changes` that are not None replace the file's values."""
    keys = read_yaml(path) | {key: value for key, value in changes.items() if value is not None}
    if "kind" not in keys:
        raise InputError(
            f"{path} is not a cluster profile: it has no `kind: slurm` or `kubernetes`."
        )
    if (kind := str(keys.pop("kind"))) not in KINDS:
        raise unknown("kind of cluster", kind, KINDS)
    return validated(KINDS[kind], keys, str(path))
