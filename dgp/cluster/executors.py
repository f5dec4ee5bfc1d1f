"""What runs a graph, and the default way: Dask's threaded scheduler."""

import os
import subprocess
import threading
import uuid
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Protocol, Self

OnResult = Callable[[Hashable], None]
THREAD_NAME = "dgp-task"
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
# With Dask's own threshold, malloc maps fresh pages for every temporary above 128 KB.
FOR_WORKERS = ONE_THREAD | {"MALLOC_MMAP_THRESHOLD_": str(2**25)}
# With Dask's trim threshold, memory freed at the top of the heap has to be paged in again.
FOR_LOCAL_WORKERS = FOR_WORKERS | {"MALLOC_TRIM_THRESHOLD_": str(2**26)}


class ClusterError(OSError):
    """The cluster failed the run. What was finished is kept."""


class Executor(Protocol):
    """Runs task graphs. `Threads` and `OnClient` are the two kinds."""

    @property
    def workers(self) -> int:
        """How many tasks run at once; for a cluster that grows, at its planned size."""

    @property
    def memory(self) -> int:
        """The bytes that one task may use."""

    def require_visible(self, file: Path) -> None:
        """Refuse workers, present and future, that cannot see `file`."""

    def compute(
        self,
        graph: Mapping[Hashable, Any],
        keys: Sequence[Any],
        done: OnResult | None = None,
        on_gpu: Collection[Hashable] = (),
        lost: OnResult | None = None,
    ) -> list[Any]:
        """Compute `keys` and return their results. `done` is called with each key as it ends.

        Tasks in `on_gpu` go only to workers with the resource GPU. A task that keeps killing its
        worker is an error, unless `lost` is given: it is then called with the key, and the result
        is None.
        """


def map_on(
    executor: Executor, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]
) -> list[Any]:
    """Call `function` with each tuple of arguments, one task per call, and list the results."""
    return each(executor, function.__name__.strip("_"), (partial(function, *c) for c in calls))


def each(
    executor: Executor, name: str, calls: Iterable[Callable[[], Any]], **listeners: Any
) -> list[Any]:
    """Run each call as a task, and list the results. `listeners` go to `Executor.compute`."""
    from dask.task_spec import Task

    name = f"{name}-{uuid.uuid4().hex[:8]}"
    graph: dict[Hashable, Task] = {(name, k): Task((name, k), f) for k, f in enumerate(calls)}
    return executor.compute(graph, list(graph), **listeners)


def run_program(command: Sequence[str], **options: Any) -> subprocess.CompletedProcess[str]:
    """Run a program and capture its output as UTF-8, whatever the terminal's encoding is."""
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", errors="replace", **options
    )


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables within the block."""
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def one_core_per_task() -> Iterator[None]:
    """Keep BLAS and OpenMP from starting threads: Dask's tasks already fill the cores.

    threadpoolctl limits the libraries that are already loaded, and the environment variables limit
    those that a task loads later.
    """
    import scipy.linalg  # noqa: F401  (loaded first, so that it gets its threads back afterwards)
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), environment(ONE_THREAD):
        yield


def limit_this_thread() -> None:
    """Hold the calling thread to one core, since OpenMP keeps a limit for each thread."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, user_api="openmp")


def tasks_still_run() -> bool:
    """Whether a task's thread is alive. After Ctrl-C, one runs on until it reports progress."""
    return any(thread.name.startswith(THREAD_NAME) for thread in threading.enumerate())


class Threads(ExitStack):
    """An `Executor` on Dask's threaded scheduler."""

    def __init__(self, workers: int, memory: int | None = None) -> None:
        from .sizes import available_memory

        super().__init__()
        self.workers, self.memory = workers, memory or available_memory() // workers

    def __enter__(self) -> Self:
        import zarr

        self.enter_context(one_core_per_task())
        self.enter_context(zarr.config.set({"async.concurrency": 1}))
        self.pool = ThreadPoolExecutor(self.workers, THREAD_NAME, limit_this_thread)
        # A long factorisation cannot be interrupted, and Ctrl-C should not wait for it.
        self.push(lambda kind, *_: self.pool.shutdown(wait=kind is not KeyboardInterrupt))
        return self

    def require_visible(self, file: Path) -> None:
        """Do nothing, since threads see every file that their process does."""

    def compute(
        self,
        graph: Mapping[Hashable, Any],
        keys: Sequence[Any],
        done: OnResult | None = None,
        on_gpu: Collection[Hashable] = (),
        lost: OnResult | None = None,
    ) -> list[Any]:
        from dask.threaded import get

        wanted = set(keys)

        def after(key: Hashable, *_: Any) -> None:
            if done and key in wanted:
                done(key)

        callbacks = [(None, None, None, after, None)]
        return list(get(graph, list(keys), pool=self.pool, callbacks=callbacks))


def on_threads(graph: Any, keys: Any, *, workers: int, **options: Any) -> Any:
    """Dask's threaded scheduler, with each task held to one core."""
    from dask.threaded import get

    with Threads(options.pop("num_workers", None) or workers) as threads:
        return get(graph, keys, **{"pool": threads.pool} | options)
