"""Workers as SLURM jobs, which are submitted as the work needs them and replaced as they end."""

import asyncio
import logging
import os
import re
import shlex
import shutil
import sys
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import dask
from dask_jobqueue.slurm import SLURMCluster, SLURMJob
from distributed import Adaptive, Client, SchedulerPlugin, Security

from dgp.errors import InputError

from .distributed import OnClient
from .executors import FOR_WORKERS, ClusterError, run_program
from .keys import as_environment, new_keys, tls_settings
from .profiles import WORKER_SETTINGS, Slurm

log = logging.getLogger(__name__)

QUEUE_SECONDS = 5  # between questions to squeue
IDLE_ROUNDS = 12  # of QUEUE_SECONDS, before an idle job is given back
# Dgp gives up once the profile's `workers` and this many more jobs in a row have failed to start.
BARREN_JOBS = 3
# A long task outlives several jobs, and Dask counts the end of each against it.
ALLOWED_FAILURES = 10


class WorkerJob(SLURMJob):
    """A SLURM job, tracked by its ID and its cluster.

    Its name would not do, since the user's directives and variables can rename it or send it
    elsewhere.
    """

    submit_command = "sbatch --parsable"
    slurm_cluster = ""  # empty for the local cluster

    def __init__(self, *arguments: Any, **options: Any) -> None:
        # It finds its keys through its environment: dask-jobqueue would leave their paths unquoted.
        super().__init__(*arguments, **options | {"security": None})

    def _job_id_from_submit_output(self, out: str) -> str:
        found = re.search(r"(?m)^(\d+)(?:;(\S+))?$", out)  # a site's wrapper may print more
        if not found:
            return str(super()._job_id_from_submit_output(out))
        self.slurm_cluster = found[2] or ""
        return found[1]

    async def close(self) -> None:
        await asyncio.to_thread(cancel, [self])


def _by_cluster(jobs: Iterable[WorkerJob]) -> dict[str, set[str]]:
    ids = defaultdict(set)
    for job in jobs:
        if job.job_id:
            ids[job.slurm_cluster].add(job.job_id)
    return ids


def _ask(cluster: str, *command: str) -> str | None:
    """Run squeue or scancel without the user's defaults, which may hide jobs. None if it fails."""
    defaults = "SQUEUE_", "SCANCEL_", "SLURM_CLUSTERS"
    variables = {name: text for name, text in os.environ.items() if not name.startswith(defaults)}
    answer = run_program([*command, *[f"--clusters={cluster}"] * bool(cluster)], env=variables)
    return None if answer.returncode or "error:" in answer.stderr else answer.stdout


def cancel(jobs: Iterable[WorkerJob]) -> None:
    for cluster, ids in _by_cluster(jobs).items():
        _ask(cluster, "scancel", *ids)


def ended(jobs: Iterable[WorkerJob]) -> set[tuple[str, str]]:
    """The (cluster, ID) of each job that has left the queue. If squeue fails, none has."""
    gone = set()
    for cluster, ids in _by_cluster(jobs).items():
        # Not --jobs, which fails for a job that SLURM has forgotten.
        scope = ["--all", f"--user={os.getuid()}", *["--federation"] * (not cluster)]
        if (listed := _ask(cluster, "squeue", "--noheader", "--format=%F", *scope)) is not None:
            gone |= {(cluster, job) for job in ids.difference(listed.split())}
    return gone


class WorkerJobs(SLURMCluster):
    job_cls = WorkerJob


class Arrivals(SchedulerPlugin):
    """Records the name of every worker that has ever connected."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def add_worker(self, scheduler: Any, worker: str) -> None:
        self.names.add(scheduler.workers[worker].name)


class FollowTheWork(Adaptive):
    """Asks for as many jobs as the ready tasks can fill, and replaces those that end.

    Dask's own rule goes by how long tasks took, so it asks for too few jobs until one has ended. It
    also waits for ever for a job that was cancelled before its worker connected.
    """

    def __init__(self, cluster: Any, profile: Slurm, **options: Any) -> None:
        super().__init__(cluster, **options)
        self.profile, self.barren, self._arrivals = profile, 0, Arrivals()
        cluster.scheduler.add_plugin(self._arrivals)

    async def target(self) -> int:
        await self._forget_ended_jobs()
        scheduler = self.cluster.scheduler
        assigned = sum(len(worker.processing) for worker in scheduler.workers.values())
        ready = assigned + len(scheduler.queued) + len(scheduler.unrunnable)
        if any(worker.long_running for worker in scheduler.workers.values()):
            return self.profile.workers  # a batch on tiles spreads over as many as there are
        return -(-ready // self.profile.cores)

    async def _forget_ended_jobs(self) -> None:
        jobs = dict(self.cluster.workers)
        gone = await asyncio.to_thread(ended, jobs.values())
        if names := [name for name, job in jobs.items() if (job.slurm_cluster, job.job_id) in gone]:
            for name in names:
                self.barren = 0 if name in self._arrivals.names else self.barren + 1
            await self.cluster.scale_down(names)

    def check(self) -> None:
        if self.barren >= self.profile.workers + BARREN_JOBS and not self.cluster.observed:
            raise ClusterError(
                f"{self.barren} SLURM jobs in a row ended before their worker connected. Their "
                f"logs are in {self.profile.logs}; check the profile's `setup` and `interface`."
            )


def job_options(profile: Slurm, keys: str) -> dict[str, Any]:
    """dask-jobqueue's options for a job with one worker, whose threads share their kernels."""
    # Workers retire before their walltime, and at different times, so that each can hand over its
    # data.
    margin = min(max(profile.walltime // 10, 15), 300)
    lifetime = ["--lifetime", profile.walltime - 2 * margin, "--lifetime-stagger", margin]
    variables = FOR_WORKERS | as_environment(WORKER_SETTINGS | tls_settings(keys))
    logs = str(Path(profile.logs).expanduser().absolute()).replace("%", "%%")
    gpus = [f"--gres=gpu:{profile.gpus}"] if profile.gpus else []
    return {
        "job_name": f"dgp-{uuid.uuid4().hex[:8]}",
        "cores": profile.cores,
        "processes": 1,
        "memory": profile.memory,
        "job_mem": f"{-(-profile.memory // 2**20)}M",
        "walltime": f"{profile.walltime // 60}:{profile.walltime % 60:02}",
        "queue": profile.partition,
        "account": profile.account,
        "interface": profile.interface,
        "python": shlex.quote(profile.python or sys.executable),
        "job_extra_directives": [f'--output="{logs}/%x-%j.log"', *gpus, *profile.directives],
        "job_script_prologue": [
            *profile.setup,
            *(f"export {name}={shlex.quote(value)}" for name, value in variables.items()),
        ],
        "worker_extra_args": [*profile.worker_options(), *map(str, lifetime)],
    }


@contextmanager
def _private_keys(profile: Slurm) -> Iterator[str]:
    """Write new TLS keys in a folder that only the user can enter, and delete it afterwards."""
    (parent := Path(profile.keys).expanduser().absolute()).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="keys-", dir=parent) as folder:
        for name, text in new_keys("slurm").items():
            Path(folder, name).touch(0o600)
            Path(folder, name).write_text(text)
        yield folder


def _security(keys: str) -> Security:
    with dask.config.set(tls_settings(keys)):
        return Security(require_encryption=True)


def _check_job(script: str) -> None:
    answer = run_program(["sbatch", "--test-only"], input=script)
    if answer.returncode:
        raise InputError(f"SLURM refuses the profile's jobs: {' '.join(answer.stderr.split())}")


@contextmanager
def on_slurm(profile: Slurm) -> Iterator[OnClient]:
    if not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Start a SLURM run on the cluster's login node.")
    with _private_keys(profile) as keys, ExitStack() as stack:
        options = job_options(profile, keys)
        _check_job(
            WorkerJob("tls://scheduler", name="test", **options | {"interface": None}).job_script()
        )
        Path(profile.logs).expanduser().mkdir(parents=True, exist_ok=True)
        scheduler = {"dashboard_address": "127.0.0.1:0", "allowed_failures": ALLOWED_FAILURES}
        try:
            cluster = WorkerJobs(
                security=_security(keys),
                scheduler_options=scheduler,
                silence_logs=logging.CRITICAL,
                **options,
            )
        except RuntimeError as error:
            raise InputError(f"The scheduler cannot start. {error}") from None
        stack.callback(_close, cluster)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        adaptive = cluster.adapt(
            Adaptive=FollowTheWork,
            profile=profile,
            minimum=1,
            maximum=profile.workers,
            interval=QUEUE_SECONDS,
            wait_count=IDLE_ROUNDS,
        )
        stack.callback(adaptive.stop)
        cluster.scale(1)
        log.info("Up to %d SLURM jobs will run the sweep.", profile.workers)
        yield stack.enter_context(OnClient(client, profile=profile, watch=adaptive.check))


def _close(cluster: SLURMCluster) -> None:
    # All at once first: Dask would retire the workers one by one, and wait for their tasks.
    cancel(list(cluster.workers.values()))
    with suppress(AssertionError):  # Dask expects each job to say that it has closed
        cluster.close()
