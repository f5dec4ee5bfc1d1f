"""What a run will take, for `--dry-run`."""

from collections.abc import Sequence
from dataclasses import dataclass

from dgp.models.route import Route
from dgp.notices import warn
from dgp.planning.cells import DatasetPlan, Work, all_routes, all_work
from dgp.planning.memory import base_bytes

from .graph import SweepGraph

PREDICTION_BYTES = 80  # a row, in its task's archive and again in the table
EFFECT_BYTES = 50
OTHER_BYTES = 8000  # a cell's rows of the small tables


@dataclass(frozen=True)
class Estimate:
    """What a run would take, as `dgp.run(..., dry_run=True)` returns it.

    Attributes
    ----------
    cells : int
        The fits in the sweep: one for each data set, trait, method, repeat and fold.
    done : int
        Those that the folder already holds.
    tasks : int
        The Dask tasks left to run.
    memory_bytes : int
        The peak of a worker in the largest task.
    disk_bytes : int
        The store, kernels and results.
    """

    cells: int
    done: int
    tasks: int
    memory_bytes: int
    disk_bytes: int


def estimate(plans: Sequence[DatasetPlan], graph: SweepGraph) -> Estimate:
    """Add up what the plans would take, and warn of the traits that would fail."""
    for plan in plans:
        for trait, reason in plan.entry["refused"].items():
            warn(f"{trait!r} would fail. {reason}")
    done = [cell.key in plan.done for plan in plans for work in plan.work for cell in work.cells]
    memory = max(map(_memory, plans), default=0)
    return Estimate(len(done), sum(done), len(graph.graph), memory, sum(map(_disk, plans)))


def _memory(plan: DatasetPlan) -> int:
    """The largest task's peak, with the matrices that its worker may hold for other tasks."""
    routes = all_routes(plan.work)
    held = {base for route in routes if not route.is_streamed for base in route.bases}

    def with_others(route: Route) -> int:
        others = held.difference(() if route.is_streamed else route.bases)
        return route.bytes + base_bytes(plan.prepared.size, len(others))

    return max(map(with_others, routes), default=0)


def _disk(plan: DatasetPlan) -> int:
    """The store, the kernels and the results."""
    prepared = plan.prepared
    tiled = {
        work.prepared.kernel(base)
        for work in all_work(plan.work)
        for route in work.routes.values()
        for base in route.bases
        if route.holding in ("memory", "tiles") and not work.prepared.has_pedigree
    }
    files = prepared.store.rglob("*") if prepared.store else ()
    store = sum(path.stat().st_size for path in files if path.is_file())
    kernels = sum(kernel.bytes for kernel in tiled)
    return store + kernels + sum(_results(plan, work) for work in all_work(plan.work))


def _results(plan: DatasetPlan, work: Work) -> int:
    effects = plan.entry["markers"] * EFFECT_BYTES * work.method.needs_markers
    predictions = plan.entry["records"] * len({(cell.trait, cell.repeat) for cell in work.cells})
    return len(work.cells) * (OTHER_BYTES + effects) + predictions * PREDICTION_BYTES
