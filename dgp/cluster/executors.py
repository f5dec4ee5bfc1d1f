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
# Under Dask's own setting for malloc, each temporary above 128 KB is paged in anew.
FOR_WORKERS = ONE_THREAD | {"MALLOC_MMAP_THRESHOLD_": str(2**25)}
# Under its other one, so is whatever was freed at the top of the heap.
FOR_LOCAL_WORKERS = FOR_WORKERS | {"MALLOC_TRIM_THRESHOLD_": str(2**26)}


class ClusterError(OSError):
    """The cluster failed the run. What was finished is kept."""


class Executor(Protocol):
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
        """The results of `keys`. `done` hears of each as it ends.

        Tasks in `on_gpu` go only to workers with the resource GPU. A task that keeps killing its
        worker is an error, unless there is `lost` to hear of it: then its result is None.
        """


def map_on(
    executor: Executor, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]
) -> list[Any]:
    """The results of `function` for each tuple of arguments, a task to each."""
    return each(executor, function.__name__.strip("_"), (partial(function, *c) for c in calls))


def each(
    executor: Executor, name: str, calls: Iterable[Callable[[], Any]], **listeners: Any
) -> list[Any]:
    from dask.task_spec import Task

    name = f"{name}-{uuid.uuid4().hex[:8]}"
    graph: dict[Hashable, Task] = {(name, k): Task((name, k), f) for k, f in enumerate(calls)}
    return executor.compute(graph, list(graph), **listeners)


def run_program(command: Sequence[str], **options: Any) -> subprocess.CompletedProcess[str]:
    """With its output as text, whatever this terminal's encoding is."""
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", errors="replace", **options
    )


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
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

    The limit holds the libraries that are loaded, and the variables those that a task loads.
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
    """After Ctrl-C, threads go on until their task next reports its progress."""
    return any(thread.name.startswith(THREAD_NAME) for thread in threading.enumerate())


class Threads(ExitStack):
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
        """Threads see what their process does."""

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
