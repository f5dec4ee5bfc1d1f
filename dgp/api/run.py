"""`dgp.run`."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal, overload

from dgp.cluster import Executor, available_cores, open_executor, planned_size, profile_of
from dgp.devices import Device
from dgp.io.files import as_path
from dgp.io.shortages import explained
from dgp.planning.resources import LIMITS, Limits, Resources
from dgp.runs.folder import RunFolder
from dgp.runs.results import Results
from dgp.sweep.config import Source, Sweep, make_sweep
from dgp.sweep.estimate import Estimate
from dgp.sweep.runner import Progress, estimate_sweep, fit_sweep, write_results


@overload
def run(
    sweep: Source, output: str | Path = ..., client: Any = ..., *, dry_run: Literal[True], **_: Any
) -> Estimate: ...
@overload
def run(
    sweep: Source,
    output: str | Path = ...,
    client: Any = ...,
    *,
    dry_run: Literal[False] = ...,
    **_: Any,
) -> Results: ...
@overload
def run(
    sweep: Source, output: str | Path = ..., client: Any = ..., *, dry_run: bool, **_: Any
) -> Results | Estimate: ...
def run(  # type: ignore[misc]
    sweep: Source,
    output: str | Path = "dgp-results",
    client: Any = None,
    *,
    cluster: str | Path = "threads",
    workers: int | None = None,
    memory: str | int | None = None,
    device: str = "cpu",
    report: bool = True,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Results | Estimate:
    """Compare methods by cross-validation. A second run in `output` fits only what is new.

    Parameters
    ----------
    sweep : str, Path, mapping or Sweep
        A sweep file, or a mapping with its keys. `help(dgp.Sweep)` describes them.
    output : str or Path
        The run's folder, or a URL such as s3://bucket/run.
    client : distributed.Client, optional
        A Dask client to run on. Without one, `cluster` says where.
    cluster : str or Path
        "threads", "local" for processes, a scheduler's address, or a profile file.
    workers : int, optional
        How many threads, processes, jobs or Pods; by default all cores, or the profile's.
    memory : str or int, optional
        Each worker's limit, such as "8GB"; by default its share of the machine's.
    device : str
        "cuda" computes large kernels and networks on a GPU.
    report : bool
        Whether to write report.html in `output`.
    dry_run : bool
        Only estimate what the run would take, and write nothing.
    progress : callable, optional
        Called now and then with a stage's name, how much of it is done, and its size.

    Returns
    -------
    Results
        The run's tables. Cells that could not be fitted are listed in its `failures`.
    Estimate
        Instead, for a dry run: the number of `cells` (one method, trait and fold each), how many
        are `done` already, the number of `tasks`, the largest task's `memory_bytes`, and the
        run's `disk_bytes`.

    Raises
    ------
    InputError
        If the sweep is not valid, none of its data sets can be used, or `output` holds something
        other than a run.

    Examples
    --------
    >>> import dgp
    >>> sweep = dgp.simulate("population", samples=100, markers=200)
    >>> estimate = dgp.run(sweep, "first", dry_run=True)
    >>> estimate.cells, estimate.done
    (10, 0)
    >>> results = dgp.run(sweep, "first", report=False)
    >>> results.summary()["method"].tolist()
    ['gblup', 'ridge']
    >>> dgp.run(sweep, "first", dry_run=True).done
    10
    """
    resolved, folder = make_sweep(sweep), RunFolder(as_path(output))
    progress = progress or (lambda *_: None)
    chosen = Device(device)
    if client is None and cluster in ("threads", "local") and not dry_run:
        chosen.check()
    if dry_run:
        resources = Resources(*planned_size(cluster, workers, client, memory), device)
        with open_executor(workers=min(resources.workers, available_cores())) as here:
            return estimate_sweep(resolved, folder, here, resources, progress)
    if client is None and (profile := profile_of(cluster, workers, memory)) and profile.hosts_run:
        from .kubernetes import run_as_job

        return run_as_job(sweep, folder, profile, device, report, progress)
    opening = open_executor(cluster, workers, client, memory, device)
    return run_on(opening, resolved, folder, device=device, report=report, progress=progress)


def run_on(
    opening: AbstractContextManager[Executor],
    sweep: Sweep,
    folder: RunFolder,
    *,
    device: str = "cpu",
    report: bool = False,
    progress: Progress = lambda *_: None,
    limits: Limits = LIMITS,
) -> Results:
    """Claim the folder, and only then open the executor and run. `limits` steer the planner."""
    with (
        explained(f"running the sweep in {folder.root}"),
        folder.claimed() as lease,
        opening as executor,
    ):
        fit_sweep(sweep, folder, lease, executor, device, progress, limits)
        write_results(folder, executor, confirm=lease.confirm)
        if report:
            from dgp.report import write_report

            lease.confirm()
            write_report(folder.root, executor=executor)
        return Results(folder.root)
