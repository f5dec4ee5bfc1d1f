"""A run as one graph that any Dask scheduler can compute, from the kernels to the result tables."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from dask.task_spec import Task, TaskRef

from dgp.cluster import Executor
from dgp.cluster.executors import Threads
from dgp.planning.cells import DatasetPlan, Planned
from dgp.planning.resources import Resources
from dgp.relationships.genomic.product import Graph
from dgp.runs.folder import RunFolder
from dgp.runs.lease import Lease, in_use, is_held

from . import runner
from .config import Sweep
from .estimate import Estimate, estimate
from .graph import SweepGraph

Finish = Callable[[RunFolder, Executor], Any]
COLUMNS = [
    *("dataset", "trait", "method", "repeat", "fold"),
    *("done", "solver", "holding", "memory_bytes"),
]


@dataclass(frozen=True)
class WholeRun:
    folder: RunFolder
    plans: list[DatasetPlan]
    graph: Graph
    key: str  # of the last task
    estimate: Estimate

    def cells(self) -> pd.DataFrame:
        return pd.DataFrame([row for plan in self.plans for row in _rows(plan)], columns=COLUMNS)


def _rows(plan: DatasetPlan) -> Iterator[list[Any]]:
    routes = {cell.key: work.routes[cell.training] for work in plan.work for cell in work.cells}
    for key, *labels in plan.prepared.folder.read_plan(plan.entry["plan"]):
        route, is_done = routes[key], key in plan.done
        yield [plan.prepared.name, *labels, is_done, route.solver, route.holding, route.bytes]


def whole_run(
    sweep: Sweep,
    folder: RunFolder,
    lease: Lease,
    executor: Executor,
    resources: Resources,
    finish: Finish,
) -> WholeRun:
    """Plan a sweep on `executor`, as a graph whose last task writes the tables and calls `finish`.

    No process outlasts a graph to hold the folder for it. So its first task looks for another run,
    the fits write only to the cache, and the last task takes the lease for the tables.
    """
    planned = runner.plan_sweep(sweep, folder, lease, executor, resources)
    plans = [dataset.plan for dataset in planned if dataset.plan]
    fits, token = SweepGraph(plans, sweep.seed, resources), uuid.uuid4().hex[:8]
    first, last = f"start-{token}", f"results-{token}"
    graph: Graph = {first: Task(first, partial(_require_free, folder))}
    for key, task in fits.graph.items():
        graph[key] = task if task.dependencies else Task(key, _after, TaskRef(first), task)
    conclude = partial(_conclude, sweep, planned, folder, finish)
    graph[last] = Task(last, conclude, *map(TaskRef, [first, *fits.outputs]))
    return WholeRun(folder, plans, graph, last, estimate(plans, fits))


def _require_free(folder: RunFolder) -> None:
    if is_held(folder.root):
        raise in_use(folder.root)


def _after(earlier: None, result: Any) -> Any:
    return result


def _conclude(
    sweep: Sweep, planned: Sequence[Planned], folder: RunFolder, finish: Finish, *written: None
) -> Any:
    with folder.claimed() as lease, Threads(1) as here:
        runner.record_sweep(sweep, planned, folder)
        runner.check_cells(planned, here)
        runner.write_results(folder, here, confirm=lease.confirm)
        return finish(folder, here)
