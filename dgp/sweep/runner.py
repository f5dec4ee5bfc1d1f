"""A run from start to end: plan, fit what is missing, write the tables."""

import logging
import platform
import tempfile
import uuid
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from dask.task_spec import DataNode

from dgp.cluster import Executor
from dgp.cluster.executors import ClusterError, each
from dgp.errors import InputError, first_few
from dgp.evaluation import summary
from dgp.genotypes.writing import imports_split_by
from dgp.io.files import as_path, remove, write_text, written_whole
from dgp.io.redaction import without_credentials
from dgp.io.shortages import DiskFull, OutOfMemory, explained
from dgp.io.spreadsheet import write_csv
from dgp.planning.cells import DatasetPlan, Planned, check_cell_count, plan_dataset
from dgp.planning.resources import LIMITS, Limits, Resources
from dgp.runs import repair, tables
from dgp.runs.archive import write_archive
from dgp.runs.folder import DryFolder, RunFolder
from dgp.runs.lease import Lease, repeating
from dgp.runs.monitor import Stopped, heartbeat_seconds, running_units
from dgp.runs.results import REPORT, SUMMARY
from dgp.study.dataset import Dataset

from .config import Sweep
from .dispatch import dispatcher_for
from .estimate import Estimate, estimate
from .graph import SweepGraph
from .rows import failure_rows

log = logging.getLogger(__name__)

Progress = Callable[[str, float, float], None]  # a stage, how much of it is done, and its size
LIBRARIES = ("numpy", "scipy", "numba", "dask", "zarr", "pandas", "pyarrow")
KILLS_WORKERS = "Its task killed every worker that ran it, most often for want of memory."


def fit_sweep(
    sweep: Sweep,
    folder: RunFolder,
    lease: Lease,
    executor: Executor,
    device: str,
    progress: Progress,
    limits: Limits = LIMITS,
) -> None:
    """Fit the cells that the folder lacks."""
    resources = Resources(executor.workers, executor.memory, device, limits)
    with _permitted(folder, lease) as permitted:
        _check_workers_and_cache(permitted, executor, progress)
        planned = _plan(sweep, permitted, executor, resources, progress)
        lease.confirm()
        record_sweep(sweep, planned, permitted)
        plans = [dataset.plan for dataset in planned if dataset.plan]
        with explained(f"fitting {first_few(plan.prepared.name for plan in plans)}"):
            graph = SweepGraph(plans, sweep.seed, resources)
            any_lost = _fit(graph, permitted, lease, executor, progress)
        lease.confirm()
        check_cells(planned, executor, any_lost)
        remove(permitted.running)


def plan_sweep(
    sweep: Sweep, folder: RunFolder, lease: Lease, executor: Executor, resources: Resources
) -> list[Planned]:
    """Plan tasks that will run after the lease has ended. They have no permit to check."""
    with _permitted(folder, lease) as permitted:
        _check_workers_and_cache(permitted, executor, _quiet)
        return _plan(sweep, folder, executor, resources, _quiet)


def _quiet(*progress: Any) -> None:
    pass


@contextmanager
def _permitted(folder: RunFolder, lease: Lease) -> Iterator[RunFolder]:
    """Yield the folder with a permit. Tasks stop when this block ends, or another run starts."""
    permitted = replace(folder, run=uuid.uuid4().hex)
    lease.confirm()
    write_text(permitted.permit, "")
    try:
        yield permitted
    except Stopped:
        lease.confirm()
        raise ClusterError(
            f"{permitted.running} was deleted. The same command continues."
        ) from None
    finally:
        with suppress(Exception):  # the store's failure may be the very reason for stopping
            remove(as_path(permitted.permit, attempts=1))


def _check_workers_and_cache(folder: RunFolder, executor: Executor, progress: Progress) -> None:
    # A worker's own disk may hold an older folder of the same name, but not this file.
    executor.require_visible(folder.permit)
    if not (paths := repair.reusable(folder)):
        return
    count = min(len(paths), 4 * executor.workers)
    calls = (partial(repair.discard_unsound, paths[k::count]) for k in range(count))
    found = each(executor, "check", calls, done=_counter(progress, "Checking the cache", count))
    if damaged := sorted(path for of_task in found for path in of_task):
        log.warning("Rebuilding what was damaged: %s.", first_few(damaged))


def _counter(progress: Progress, stage: str, total: int) -> Callable[[Hashable], None]:
    """Show a stage, and return a function that moves it on by one."""
    finished = iter(range(1, total + 1))
    progress(stage, 0, total)
    return lambda key: progress(stage, next(finished, total), total)


def record_sweep(sweep: Sweep, planned: Sequence[Planned], folder: RunFolder) -> None:
    """Write the sweep's manifest, and remove the results of any earlier sweep."""
    _remove_results(folder)
    folder.write_manifest(
        sweep=sweep.model_dump(mode="json", exclude_none=True),
        versions={"python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
        datasets={dataset.name: _manifest_entry(dataset) for dataset in planned},
    )
    plans = [dataset.plan for dataset in planned if dataset.plan]
    cells = [c.key in plan.done for plan in plans for work in plan.work for c in work.cells]
    if any(cells):
        log.info("%s of %s cells are already done.", f"{sum(cells):,}", f"{len(cells):,}")


def estimate_sweep(
    sweep: Sweep, folder: RunFolder, executor: Executor, resources: Resources, progress: Progress
) -> Estimate:
    """What fitting the sweep with `resources` would take. Nothing is written in `folder`."""
    folder.check_ours()
    with tempfile.TemporaryDirectory(prefix="dgp-") as scratch:
        dry = DryFolder(Path(scratch), folder)
        dry.borrow_stores()
        planned = _plan(sweep, dry, executor, resources, progress)
        plans = [dataset.plan for dataset in planned if dataset.plan]
        return estimate(plans, SweepGraph(plans, sweep.seed, resources))


def _plan(
    sweep: Sweep, folder: RunFolder, executor: Executor, resources: Resources, progress: Progress
) -> list[Planned]:
    """Read every data set. One that cannot be used is a failure, unless none can."""
    validation = sweep.validation
    drawn = sum(not dataset.folds for dataset in sweep.datasets)
    check_cell_count(drawn * len(sweep.methods) * validation.repeats)
    done = _counter(progress, "Reading data", len(sweep.datasets))
    shared = sweep.methods, validation, sweep.seed, resources
    importers = -(-executor.workers // len(sweep.datasets))
    calls = (partial(_plan_or_error, folder, d, importers, *shared) for d in sweep.datasets)
    results = each(executor, "plan", calls, done=done, lost=done)
    planned: list[Planned] = [
        result or Planned(dataset.name, error=f"{dataset.name} cannot be read. {KILLS_WORKERS}")
        for dataset, result in zip(sweep.datasets, results, strict=True)
    ]
    if all(dataset.error for dataset in planned):
        raise InputError(planned[0].error)
    check_cell_count(
        sum(len(w.cells) for dataset in planned if dataset.plan for w in dataset.plan.work)
    )
    for dataset in planned:
        for level, text in dataset.notices:
            log.log(level, "%s: %s", dataset.name, without_credentials(text))
        if dataset.error:
            log.error("%s cannot be used. %s", dataset.name, dataset.error)
    return planned


def _plan_or_error(folder: RunFolder, dataset: Dataset, workers: int, *shared: Any) -> Planned:
    try:
        with explained(f"reading {dataset.name}"), imports_split_by(dispatcher_for(workers).map):
            planned = plan_dataset(folder, dataset, *shared)
    except (DiskFull, ConnectionError):  # no fault of one data set
        raise
    except OutOfMemory as error:
        planned = Planned(dataset.name, error=str(error))
    except Exception as error:
        log.debug("A data set could not be read.", exc_info=True)
        planned = Planned(dataset.name, error=f"{type(error).__name__}: {error}")
    return replace(planned, error=without_credentials(planned.error))


def _manifest_entry(planned: Planned) -> dict[str, Any]:
    entry = planned.plan.entry if planned.plan else {"error": planned.error}
    notices = [{"level": logging.getLevelName(k).lower(), "text": t} for k, t in planned.notices]
    return entry | {"notices": notices}


def _fit(
    graph: SweepGraph, folder: RunFolder, lease: Lease, executor: Executor, progress: Progress
) -> bool:
    """Compute the graph. Returns whether any task was given up for killing its workers."""
    outputs, tiles, lost = graph.outputs, graph.tiles, list[Hashable]()
    total, tiles_done, units_done = sum(map(len, outputs.values())), set(), set()

    def done(key: Hashable) -> None:
        lease.check()
        units_done.update(outputs[key])
        tiles_done.update(tiles & {key})

    def show() -> None:
        if tiles:
            progress("Kernels", len(tiles_done), len(tiles))
        begun = sum(part for unit, part in running_units(folder).items() if unit not in units_done)
        progress("Fitting", len(units_done) + begun, total)

    compute = partial(executor.compute, done=done, on_gpu=graph.on_gpu, lost=lost.append)
    with repeating(show, heartbeat_seconds(folder) / 2):
        if len(tiles) > executor.workers:
            # Tiles go first, in a graph of their own. Otherwise those of a worker that left would
            # be computed again.
            compute(graph.graph, [key for key in outputs if key in tiles])
        written = {key: DataNode(key, None) for key in tiles_done}
        compute(graph.graph | written, [key for key in outputs if key not in written])
    return bool(lost)


def check_cells(planned: Sequence[Planned], executor: Executor, any_lost: bool = False) -> None:
    """Check that every planned cell now has results or a reason for failing."""
    plans = (dataset.plan for dataset in planned if dataset.plan)
    each(
        executor, "account", (partial(_check_cells, *_cells_left(plan), any_lost) for plan in plans)
    )


def _cells_left(plan: DatasetPlan) -> tuple[RunFolder, str, set[str]]:
    cells = {cell.key for work in plan.work for cell in work.cells}
    return plan.prepared.folder, plan.prepared.name, cells - plan.done


def _check_cells(folder: RunFolder, dataset: str, cells: set[str], any_lost: bool) -> None:
    """Record the cells of lost tasks as failures. Any other missing cell is an error."""
    if not (missing := sorted(cells - set(tables.outcomes(folder, dataset, cells)))):
        return
    if not any_lost:
        raise ClusterError(
            f"{len(missing):,} cells of {dataset} were fitted, but are not in {folder.root}. "
            "Check that every worker writes to that very folder, and run the command again."
        )
    write_archive(folder.cells(dataset), dict.fromkeys(missing, failure_rows(KILLS_WORKERS)))


def _remove_results(folder: RunFolder) -> None:
    """Delete the tables and the report. The summary goes first, since it marks a finished run."""
    for name in (SUMMARY, "summary.csv", REPORT, *tables.COLUMNS):
        remove(folder.root / name)


def write_results(
    folder: RunFolder,
    executor: Executor,
    destination: str | Path | None = None,
    confirm: Callable[[], None] = lambda: None,
) -> None:
    """Write the tables and the summary from the cells that the folder holds.

    With a `destination`, which `Results` can open, `folder` is only read, so a run may hold it.
    `confirm` raises if the folder is no longer this run's to write in.
    """
    manifest, target = folder.manifest(), RunFolder(as_path(destination)) if destination else folder
    if target != folder:
        target.check_ours()
        _remove_results(target)
        target.write_manifest(**manifest)
    datasets: Sequence[tuple[str, Any]] = manifest["datasets"].items()
    found = each(executor, "schemas", (partial(tables.schemas_of, folder, *d) for d in datasets))
    schemas = tables.unified(found)
    confirm()
    calls = (partial(tables.write_tables, folder, *d, schemas, target) for d in datasets)
    summaries = [table for table in each(executor, "tables", calls) if len(table)]
    confirm()
    tables.write_empty_tables(target, schemas)
    rows = pd.concat(summaries or [pd.DataFrame(columns=summary.COLUMNS)], ignore_index=True)
    write_csv(target.root / "summary.csv", summary.COLUMNS, rows.itertuples(index=False))
    with written_whole(target.root / SUMMARY) as path, path.open("wb") as file:
        rows.to_parquet(file, index=False)
