"""Running a graph on a `distributed` client."""

import asyncio
import logging
import os
import time
import uuid
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

import dask
from dask.task_spec import DataNode
from distributed import Client, Future, KilledWorker, LocalCluster, Nanny, as_completed

from dgp.devices import Device
from dgp.errors import InputError
from dgp.io.redaction import without_credentials

from .admission import OneCorePerTask, check_scheduler, check_workers
from .executors import FOR_LOCAL_WORKERS, ClusterError, OnResult, environment
from .profiles import WORKER_SETTINGS, Profile
from .sizes import available_memory

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.5  # between checks for new workers
NOTICE_SECONDS = 20  # without workers, before the user is told
VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"
# The scheduler and the nannies share the workers' cores. At Dask's default intervals, their
# monitoring takes 10% of a core.
LOCAL_SETTINGS = WORKER_SETTINGS | {
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.cycle": "10s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.disk": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.client.scheduler-info-interval": "30s",
    "distributed.worker.memory.monitor-interval": "250ms",
    # With Dask's defaults, copying a matrix seems to cost more than fitting a batch, so the worker
    # that has the matrix would get all of its batches.
    "distributed.scheduler.bandwidth": "2GB",
    "distributed.scheduler.unknown-task-duration": "5s",
}


class OnClient(ExitStack):
    """An `Executor` on a Dask client.

    `workers` and `memory` overrule what the workers report. `watch` is called at every check for
    new workers, and may raise to end the run.
    """

    def __init__(
        self,
        client: Client,
        workers: int | None = None,
        memory: int | None = None,
        profile: Profile | None = None,
        watch: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__()
        self.client, self._profile, self._watch = client, profile, watch
        self._planned, self._limit = workers, memory
        self._file: Path | None = None
        self._present: dict[str, Any] = {}
        self._last_look, self._last_seen = -float("inf"), time.monotonic()

    def __enter__(self) -> Self:
        check_scheduler(self.client)
        self._admit_workers()
        if self._profile:
            self.workers, self.memory = self._profile.tasks_at_once, self._profile.memory_per_task
        else:
            self._measure()
        name = f"dgp-one-core-{uuid.uuid4().hex[:8]}"
        self.client.register_plugin(OneCorePerTask(), name=name)
        self.callback(self._unregister, name)
        return self

    def _unregister(self, name: str) -> None:
        if self.client.status == "running":
            with suppress(OSError, ValueError):  # workers may be leaving as they are asked
                self.client.unregister_worker_plugin(name)

    def _measure(self) -> None:
        """Wait for a worker, and then set `workers` and `memory` from those that are present."""
        cluster = self.client.cluster
        adaptive = getattr(cluster, "_adaptive", None)
        if adaptive and adaptive.state != "stopped" and not cluster.plan:
            # An adaptive cluster starts workers only for tasks, and dgp needs a worker's size to
            # plan its tasks. So it submits a dummy.
            self.callback(self.client.submit(int, pure=False).release)
        while not self._present:
            time.sleep(LOOK_SECONDS)
            self._admit_workers()
        present = self._present.values()
        threads = [worker["nthreads"] for worker in present]
        most = adaptive.maximum if adaptive and adaptive.maximum < float("inf") else 0
        self.workers = self._planned or max(sum(threads), int(most) * min(threads))
        self.memory = min(
            (self._limit or w["memory_limit"] or available_memory()) // w["nthreads"]
            for w in present
        )

    def require_visible(self, file: Path) -> None:
        self._file, self._present = file, {}
        self._admit_workers()

    def _admit_workers(self) -> None:
        """Check that the scheduler is there, and the workers that have joined since last time."""
        now = time.monotonic()
        self._watch()
        if self.client.status != "running":
            raise _lost_scheduler()
        present = self.client.scheduler_info(n_workers=-1)["workers"]
        if joined := [address for address in present if address not in self._present]:
            check_workers(self.client, joined, self._file)
        if present:
            self._last_seen = now
        elif now - self._last_seen > NOTICE_SECONDS:
            log.info("Waiting for workers.")
            self._last_seen = float("inf")
        self._present, self._last_look = present, time.monotonic()

    def _check_gpu(self) -> None:
        declared = (worker["resources"].get("GPU") for worker in self._present.values())
        if not (self._profile.gpus if self._profile else any(declared)):
            raise InputError(
                "No worker has a GPU. Start some with `dask worker --resources GPU=1`, put "
                "`gpus: 1` in the profile, or use --device cpu."
            )

    def compute(
        self,
        graph: Mapping[Hashable, Any],
        keys: Sequence[Any],
        done: OnResult | None = None,
        on_gpu: Collection[Hashable] = (),
        lost: OnResult | None = None,
    ) -> list[Any]:
        if not keys:
            return []
        self._admit_workers()
        if on_gpu:
            self._check_gpu()
        results: dict[Hashable, Any] = {}

        def keep(key: Hashable, result: Any) -> None:
            results[key] = result
            if done:
                done(key)

        attempt = partial(self._attempt, keep=keep, on_gpu=set(on_gpu))
        culprits: set[Hashable] = set()
        # Dask blames every task that was queued on a dying worker, so each is tried again alone.
        suspects = attempt(graph, keys)
        for key in (key for key in keys if key in suspects):
            subgraph = _needed(graph, key, results)
            if culprits.isdisjoint(subgraph):
                culprits.update(attempt(subgraph, [key]).values())
            if key in results:
                continue
            if not lost:
                raise ClusterError(f"The task {key} keeps killing its worker.")
            lost(key)
        return [results.get(key) for key in keys]

    def _attempt(
        self,
        graph: Mapping[Hashable, Any],
        keys: Sequence[Any],
        keep: Callable[..., None],
        on_gpu: set[Hashable],
    ) -> dict[Hashable, Hashable]:
        """Run `keys` once. Returns those whose workers kept dying, each with the task to blame."""
        resources = partial(_resources, on_gpu) if on_gpu else None
        futures = self.client.get(graph, list(keys), sync=False, resources=resources)
        try:
            return {future.key: future.exception().task for future in self._collect(futures, keep)}
        except CancelledError:
            raise _lost_scheduler() from None
        finally:
            # Not `cancel`, which crashes the scheduler where one key depends on another.
            for future in futures:
                future.release()
            # Releases wait in the client's loop, and must go out before a key is used again.
            self.client.sync(asyncio.sleep, 0)

    def _collect(self, futures: list[Future], keep: Callable[..., None]) -> list[Future]:
        """Hand over results as they come, and return the futures whose workers kept dying."""
        waiting, suspects = as_completed(futures, loop=self.client.loop), []
        while not waiting.is_empty():
            if time.monotonic() - self._last_look > LOOK_SECONDS:
                self._admit_workers()
            with waiting.thread_condition:
                waiting.thread_condition.wait_for(waiting.has_ready, LOOK_SECONDS)
            ended = waiting.next_batch(block=False)
            # A future that is pending again has lost its result with its worker.
            states = [(future, future.status) for future in ended]
            waiting.update([future for future, state in states if state in ("pending", "lost")])
            for future, state in states:
                if state in ("error", "cancelled"):
                    with suppress(KilledWorker):
                        future.result()
                    suspects.append(future)
            finished = [future for future, state in states if state == "finished"]
            for future, result in zip(finished, self.client.gather(finished), strict=True):
                keep(future.key, result)
                future.release()  # or it would be computed again if its worker left
        self._admit_workers()
        return suspects


def _needed(
    graph: Mapping[Hashable, Any], key: Hashable, known: Mapping[Hashable, Any]
) -> dict[Hashable, Any]:
    """The part of `graph` that `key` depends on, with `known` results in place of their tasks."""
    needed, wanted = dict[Hashable, Any](), [key]
    while wanted:
        if (key := wanted.pop()) not in needed:
            needed[key] = DataNode(key, known[key]) if key in known else graph[key]
            wanted += needed[key].dependencies
    return needed


def _resources(on_gpu: set[Hashable], key: Hashable) -> dict[str, int]:
    return {"GPU": 1} if key in on_gpu else {}


def _lost_scheduler() -> ClusterError:
    return ClusterError("The scheduler is gone. The same command continues the run.")


class _Process(Nanny):
    """A local worker. The first ones get one of the `gpus` each, and the rest get no GPU tasks."""

    def __init__(self, *arguments: Any, name: int, gpus: list[str], **options: Any) -> None:
        if name < len(gpus):
            options |= {"resources": {"GPU": 1}, "env": {VISIBLE_GPUS: gpus[name]}}
        super().__init__(*arguments, name=name, **options)


def _gpu_names() -> list[str]:
    """The visible GPUs by their names on the machine, which differ if a job has only some."""
    count, given = Device("cuda").namespace.cuda.device_count(), os.environ.get(VISIBLE_GPUS)
    return given.replace(" ", "").split(",")[:count] if given else list(map(str, range(count)))


@contextmanager
def local_client(workers: int, memory: int, device: str = "cpu") -> Iterator[Client]:
    # Dask sets these variables for its workers, and would leave them set in this process.
    for_workers = dask.config.get("distributed.nanny.pre-spawn-environ")
    kept = {name: os.environ.get(name, str(value)) for name, value in for_workers.items()}
    with (
        environment(kept | FOR_LOCAL_WORKERS),
        dask.config.set(LOCAL_SETTINGS),
        LocalCluster(
            worker_class=_Process,
            gpus=_gpu_names() if device == "cuda" else [],
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=memory,
            host="127.0.0.1",
            # Without this the HTTP server listens on every interface.
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def connect(address: str) -> Client:
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        message = f"No Dask scheduler answers at {address}: {error}"
        raise InputError(without_credentials(message)) from None
