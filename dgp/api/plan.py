"""`dgp.plan`."""

import sys
from contextlib import suppress
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd
from dask.base import DaskMethodsMixin

from dgp.cluster import open_executor
from dgp.cluster.executors import on_threads
from dgp.io.files import as_path
from dgp.io.shortages import explained
from dgp.planning.resources import Resources
from dgp.runs.folder import RunFolder
from dgp.runs.results import Results
from dgp.sweep.config import Source, make_sweep
from dgp.sweep.estimate import Estimate
from dgp.sweep.whole import WholeRun, whole_run


class Plan(DaskMethodsMixin):
    """What is left of a sweep, as the Dask collection that `dgp.plan` returns.

    `compute()` fits it and returns `Results`, `visualize()` draws it, and `dask.compute`,
    `client.compute` and `dask.delayed` take it like any other collection.

    Attributes
    ----------
    cells : pandas.DataFrame
        A row per fit: `dataset`, `trait`, `method`, `repeat` and `fold`, whether it was `done` when
        the plan was made, and its route's `solver`, `holding` and `memory_bytes`.
    estimate : Estimate
        As from a dry run: `cells`, `done`, `tasks`, `memory_bytes` and `disk_bytes`.
    dask : dict
        The task graph.
    path : Path
        The run's folder.
    """

    def __init__(self, run: WholeRun, scheduler: Any, graph: Any = None) -> None:
        self._run, self.__dask_scheduler__ = run, scheduler
        self.dask = run.graph if graph is None else graph
        self.path: Path = run.folder.root
        self.estimate: Estimate = run.estimate

    @property
    def cells(self) -> pd.DataFrame:
        return self._run.cells()

    def __repr__(self) -> str:
        cells, done = self.estimate.cells, self.estimate.done
        return f"<Plan: {cells - done:,} of {cells:,} cells to fit, in {len(self.dask):,} tasks>"

    def __dask_graph__(self) -> Any:
        return self.dask

    def __dask_keys__(self) -> list[str]:
        return [self._run.key]

    def __dask_tokenize__(self) -> str:
        return self._run.key

    @staticmethod
    def __dask_optimize__(graph: Any, keys: Any, **_: Any) -> Any:
        return graph

    def __dask_postcompute__(self) -> tuple[Any, tuple[Any, ...]]:
        return itemgetter(0), ()

    def __dask_postpersist__(self) -> tuple[Any, tuple[Any, ...]]:
        return lambda graph, rename=None: Plan(self._run, self.__dask_scheduler__, graph), ()


def plan(
    sweep: Source,
    output: str | Path = "dgp-results",
    client: Any = None,
    *,
    workers: int | None = None,
    memory: str | int | None = None,
    report: bool = False,
) -> Plan:
    """Give a sweep's task graph as a Dask collection, to inspect, draw or compute.

    The data are read and imported now, into the cache of `output`, because the graph depends on
    their sizes. Nothing is fitted, and no earlier result is replaced, until it is computed.

    Parameters
    ----------
    sweep : str, Path, mapping or Sweep
        A sweep file, or a mapping with its keys, as for `dgp.run`.
    output : str or Path
        The run's folder, or a URL such as s3://bucket/run. Its finished cells are not planned.
    client : distributed.Client, optional
        The client to plan for and compute on; by default the current one, or else threads.
    workers : int, optional
        How many tasks run at once; by default all cores, or all the client's threads.
    memory : str or int, optional
        Each worker's limit, such as "8GB"; by default its share of the machine's.
    report : bool
        Whether the last task also writes report.html.

    Returns
    -------
    Plan
        Computing it gives the `Results` of `dgp.run`.

    Examples
    --------
    >>> import dgp
    >>> plan = dgp.plan(dgp.simulate("population", samples=100, markers=200), "planned")
    >>> plan.cells.groupby("method").size().to_dict()
    {'gblup': 5, 'ridge': 5}
    >>> plan.compute().summary()["method"].tolist()
    ['gblup', 'ridge']
    """
    resolved, folder = make_sweep(sweep), RunFolder(as_path(output))
    client = _current_client() if client is None else client
    with (
        explained(f"planning the sweep in {folder.root}"),
        folder.claimed() as lease,
        open_executor("threads", workers, client, memory) as executor,
    ):
        resources = Resources(executor.workers, executor.memory)
        last = partial(_results, report=report)
        run = whole_run(resolved, folder, lease, executor, resources, last)
    return Plan(run, client.get if client else partial(on_threads, workers=resources.workers))


def _current_client() -> Any:
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):
            return distributed.Client.current()
    return None


def _results(folder: RunFolder, executor: Any, report: bool) -> Results:
    if report:
        from dgp.report import write_report

        write_report(folder.root, executor=executor)
    return Results(folder.root)
