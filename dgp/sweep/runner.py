"""A run from start to end: plan, fit what is missing, write the tables."""

import errno
import logging
import platform
import tempfile
import uuid
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from dask.task_spec import DataNode, Task

from dgp.cluster import Executor
from dgp.cluster.executors import ClusterError
from dgp.data.dataset import Dataset
from dgp.errors import InputError
from dgp.files import as_path, remove, without_credentials, write_text, written_whole
from dgp.spreadsheet import write_csv

from . import summary, tables
from .archive import write_archive
from .cells import DatasetPlan, Planned, check_cell_count, plan_dataset
from .config import Sweep
from .estimate import Estimate, estimate
from .folder import DryFolder, RunFolder
from .graph import SweepGraph
from .lease import repeating
from .monitor import heartbeat_seconds, running_units
from .resources import Resources
from .results import REPORT, SUMMARY
from .rows import failure_rows

log = logging.getLogger(__name__)

Progress = Callable[[str, float, float], None]  # a stage, how much of it is done, and its size
LIBRARIES = ("numpy", "scipy", "numba", "dask", "zarr", "pandas", "pyarrow")
KILLS_WORKERS = "Its task killed every worker that ran it, most often for want of memory."


def fit_sweep(
    sweep: Sweep, folder: RunFolder, executor: Executor, device: str, progress: Progress
) -> None:
    """Fit the cells that the folder lacks."""
    # A file of this run alone: a worker's own disk may hold an older folder of the same name.
    write_text(token := folder.running / uuid.uuid4().hex, "")
    executor.require_visible(token)
    resources = Resources(executor.workers, executor.memory, device)
    planned = _plan(sweep, folder, executor, resources, progress)
    plans = [own.plan for own in planned if own.plan]
    # From here on, the tables of an earlier sweep would answer another question.
    _remove_results(folder)
    folder.write_manifest(
        sweep=sweep.model_dump(mode="json", exclude_none=True),
        versions={"python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
        datasets={own.name: _manifest_entry(own) for own in planned},
    )
    cells = [c.key in plan.done for plan in plans for work in plan.work for c in work.cells]
    if any(cells):
        log.info("%s of %s cells are already done.", f"{sum(cells):,}", f"{len(cells):,}")
    any_lost = _fit(SweepGraph(plans, sweep.seed, resources), folder, executor, progress)
    _each(executor, "account", (partial(_account, *_left(plan), any_lost) for plan in plans))
    remove(folder.running)


def estimate_sweep(
    sweep: Sweep, folder: RunFolder, executor: Executor, resources: Resources, progress: Progress
) -> Estimate:
    """What fitting the sweep with `resources` would take. Nothing is written in `folder`."""
    folder.check_ours()
    with tempfile.TemporaryDirectory(prefix="dgp-") as scratch:
        dry = DryFolder(Path(scratch), folder)
        dry.borrow_stores()
        plans = [own.plan for own in _plan(sweep, dry, executor, resources, progress) if own.plan]
        return estimate(plans, SweepGraph(plans, sweep.seed, resources))


def _each(
    executor: Executor, name: str, calls: Iterable[Callable[[], Any]], **listeners: Any
) -> list[Any]:
    name = f"{name}-{uuid.uuid4().hex[:8]}"
    graph: dict[Hashable, Task] = {(name, k): Task((name, k), f) for k, f in enumerate(calls)}
    return executor.compute(graph, list(graph), **listeners)


def _plan(
    sweep: Sweep, folder: RunFolder, executor: Executor, resources: Resources, progress: Progress
) -> list[Planned]:
    """Read every data set. One that cannot be used is a failure, unless none can."""
    validation, finished = sweep.validation, []
    drawn = sum(not dataset.folds for dataset in sweep.datasets)
    check_cell_count(drawn * len(sweep.methods) * validation.repeats)

    def done(key: Hashable) -> None:
        finished.append(key)
        progress("Reading data", len(finished), len(sweep.datasets))

    progress("Reading data", 0, len(sweep.datasets))
    shared = sweep.methods, validation, sweep.seed, resources
    calls = (partial(_plan_or_excuse, folder, dataset, *shared) for dataset in sweep.datasets)
    results = _each(executor, "plan", calls, done=done, lost=done)
    planned: list[Planned] = [
        result or Planned(dataset.name, error=f"{dataset.name} cannot be read. {KILLS_WORKERS}")
        for dataset, result in zip(sweep.datasets, results, strict=True)
    ]
    if all(own.error for own in planned):
        raise InputError(planned[0].error)
    check_cell_count(sum(len(w.cells) for own in planned if own.plan for w in own.plan.work))
    for own in planned:
        for level, text in own.notices:
            log.log(level, "%s: %s", own.name, without_credentials(text))
        if own.error:
            log.error("%s cannot be used. %s", own.name, own.error)
    return planned


def _plan_or_excuse(folder: RunFolder, dataset: Dataset, *shared: Any) -> Planned:
    try:
        planned = plan_dataset(folder, dataset, *shared)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise  # a full disk is no fault of one data set
        log.debug("A data set could not be read.", exc_info=True)
        planned = Planned(dataset.name, error=f"{type(error).__name__}: {error}")
    return replace(planned, error=without_credentials(planned.error))


def _manifest_entry(planned: Planned) -> dict[str, Any]:
    entry = planned.plan.entry if planned.plan else {"error": planned.error}
    notices = [{"level": logging.getLevelName(k).lower(), "text": t} for k, t in planned.notices]
    return entry | {"notices": notices}


def _fit(graph: SweepGraph, folder: RunFolder, executor: Executor, progress: Progress) -> bool:
    """Returns whether any task was given up for killing its workers."""
    outputs, tiles, lost = graph.outputs, graph.tiles, list[Hashable]()
    total, tiles_done, units_done = sum(map(len, outputs.values())), set(), set()

    def done(key: Hashable) -> None:
        units_done.update(outputs[key])
        tiles_done.update(tiles & {key})

    def show() -> None:
        if tiles:
            progress("Kernels", len(tiles_done), len(tiles))
        begun = sum(part for unit, part in running_units(folder).items() if unit not in units_done)
        progress("Fitting", len(units_done) + begun, total)

    compute = partial(executor.compute, done=done, on_gpu=graph.on_gpu, lost=lost.append)
    try:
        with repeating(show, heartbeat_seconds(folder) / 2):
            if len(tiles) > executor.workers:
                # Apart, or a worker that left later on would have its tiles computed again.
                compute(graph.graph, [key for key in outputs if key in tiles])
            written = {key: DataNode(key, None) for key in tiles_done}
            compute(graph.graph | written, [key for key in outputs if key not in written])
    except BaseException:
        with suppress(OSError):  # a full disk may be the very reason for stopping
            write_text(folder.stop_file, "")
        raise
    return bool(lost)


def _left(plan: DatasetPlan) -> tuple[RunFolder, str, set[str]]:
    cells = {cell.key for work in plan.work for cell in work.cells}
    return plan.prepared.folder, plan.prepared.name, cells - plan.done


def _account(folder: RunFolder, dataset: str, cells: set[str], any_lost: bool) -> None:
    """See that each cell has rows or a reason, so that none goes missing unnoticed."""
    if not (missing := sorted(cells - set(tables.outcomes(folder, dataset, cells)))):
        return
    if not any_lost:
        raise ClusterError(
            f"{len(missing):,} cells of {dataset} were fitted, but are not in {folder.root}. "
            "Check that every worker writes to that very folder, and run the command again."
        )
    write_archive(folder.cells(dataset), dict.fromkeys(missing, failure_rows(KILLS_WORKERS)))


def _remove_results(folder: RunFolder) -> None:
    """The summary goes first, since it says that the rest is there."""
    for name in (SUMMARY, "summary.csv", REPORT, *tables.COLUMNS):
        remove(folder.root / name)


def write_results(
    folder: RunFolder, executor: Executor, destination: str | Path | None = None
) -> None:
    """Write the tables and the summary from the cells that the folder holds.

    With a `destination`, which `Results` can open, `folder` is only read, so a run may hold it.
    """
    manifest, target = folder.manifest(), RunFolder(as_path(destination)) if destination else folder
    if target != folder:
        target.check_ours()
        _remove_results(target)
        target.write_manifest(**manifest)
    datasets: Sequence[tuple[str, Any]] = manifest["datasets"].items()
    found = _each(executor, "schemas", (partial(tables.schemas_of, folder, *d) for d in datasets))
    schemas = tables.unified(found)
    calls = (partial(tables.write_tables, folder, *d, schemas, target) for d in datasets)
    summaries = [own for own in _each(executor, "tables", calls) if len(own)]
    tables.write_empty_tables(target, schemas)
    rows = pd.concat(summaries or [pd.DataFrame(columns=summary.COLUMNS)], ignore_index=True)
    write_csv(target.root / "summary.csv", summary.COLUMNS, rows.itertuples(index=False))
    with written_whole(target.root / SUMMARY) as path, path.open("wb") as file:
        rows.to_parquet(file, index=False)
