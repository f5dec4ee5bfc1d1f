"""Fitting each trait's method to all its records, on the route that the planner chooses."""

import uuid
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import dask
from dask.task_spec import DataNode, Task, TaskRef

from dgp.cluster import Executor
from dgp.cluster.executors import Threads
from dgp.errors import InputError
from dgp.methods.registry import name_of
from dgp.models.batch import Batch, Fit, FitError
from dgp.models.method import FannedMethod, Method
from dgp.models.route import Route
from dgp.planning.memory import shared_bytes
from dgp.planning.resources import LIMITS, Limits, Resources, shortage
from dgp.planning.routes import choose_route, merged
from dgp.planning.shape import Shape
from dgp.planning.terms import null_solver
from dgp.relationships.genomic.kinds import Base
from dgp.relationships.population import Population
from dgp.sweep.dispatch import dispatcher_for, in_marker_space
from dgp.sweep.fold import Fold

Outcomes = dict[str, Fit | FitError]  # by trait
NO_TILES = "its kernel is too large to keep in a model; gblup and ridge have no such limit"


@dataclass(frozen=True)
class TraitFit:
    trait: str
    method: Method
    fold: Fold  # one that holds nothing out


def refusal(trait: str, method: Method, reason: object) -> InputError:
    return InputError(f"{name_of(method)} cannot be fitted to {trait}: {reason}.")


@dataclass(frozen=True)
class _Group:
    """Traits that are fitted in one batch."""

    method: Method
    route: Route
    jobs: list[TraitFit] = field(default_factory=list)

    def has_room(self) -> bool:
        """A fanned method fills its batches with one trait's parts."""
        return len(self.jobs) < (1 if isinstance(self.method, FannedMethod) else self.route.width)


def final_fits(
    jobs: Sequence[TraitFit], population: Population, executor: Executor, limits: Limits = LIMITS
) -> Outcomes:
    """Traits that have the same method and route share a batch."""
    one_process = isinstance(executor, Threads)
    workers, memory = executor.workers, executor.memory
    if one_process:  # a task may count on the memory of all, if fewer tasks run at once
        workers, memory = 1, memory * workers
    groups = _groups(jobs, population, Resources(workers, memory, population.device, limits))
    held = [group for group in groups if not group.route.is_streamed]
    rounds = list(_rounds(held, population.size, memory)) if one_process else [held]
    # A streamed batch drives all the workers, so it runs alone.
    rounds += [[group] for group in groups if group.route.is_streamed]
    fits: Outcomes = {}
    for together in filter(None, rounds):
        fits |= _compute(together, population, executor)
    return fits


def _groups(jobs: Sequence[TraitFit], population: Population, resources: Resources) -> list[_Group]:
    groups: list[_Group] = []
    routes = merged(
        [_route(job, final_shape(job, jobs, population), population, resources) for job in jobs]
    )
    for job, route in zip(jobs, routes, strict=True):
        alike = (g for g in groups if (g.method, g.route) == (job.method, route) and g.has_room())
        if (group := next(alike, None)) is None:
            groups.append(group := _Group(job.method, route))
        group.jobs.append(job)
    return groups


def final_shape(job: TraitFit, jobs: Sequence[TraitFit], population: Population) -> Shape:
    """With the records before any averaging, and with the jobs whose models are as large."""
    fold, family = job.fold, job.method.needs().family
    whole = fold.unaveraged if fold.averaging else fold.training
    alike = sum(other.method.needs().family == family for other in jobs)
    return replace(
        Shape.of(population, whole),
        effects=fold.training.records.design.shape[1],
        final=True,
        cells=alike,
        layouts=alike,
        traits=len(jobs),
        null=null_solver(whole),
    )


def _route(job: TraitFit, shape: Shape, population: Population, resources: Resources) -> Route:
    if reason := job.method.obstacle(population):
        raise refusal(job.trait, job.method, reason)
    route = choose_route(job.method, shape, resources)
    if reason := NO_TILES if route.holding == "tiles" else shortage(route, resources):
        raise refusal(job.trait, job.method, reason)
    return route


def _bases(groups: Sequence[_Group]) -> list[Base]:
    """Those that are held in memory."""
    routes = [group.route for group in groups if not group.route.is_streamed]
    return sorted({base for route in routes for base in route.bases})


def _rounds(groups: Sequence[_Group], size: int, memory: int) -> Iterator[list[_Group]]:
    """Runs of batches that fit in one process together, beside the matrices that they share."""
    room = memory - shared_bytes(size, len(_bases(groups)))
    together, used = list[_Group](), 0
    for group in groups:
        working = group.route.bytes - shared_bytes(size, len(group.route.bases))
        if together and used + working > room:
            yield together
            together, used = [], 0
        together.append(group)
        used += working
    yield together


def _compute(groups: Sequence[_Group], population: Population, executor: Executor) -> Outcomes:
    # A scheduler must not answer these tasks from an earlier fit's results.
    run = uuid.uuid4().hex[:8]
    shared, keys = f"population-{run}", [(f"fit-{run}", k) for k in range(len(groups))]
    inputs = DataNode(None, population), DataNode(None, _bases(groups))
    graph: dict[Hashable, Task] = {shared: Task(shared, _with_matrices, *inputs)}
    on_gpu = []
    for key, group in zip(keys, groups, strict=True):
        graph[key] = Task(key, _fit, TaskRef(shared), DataNode(None, group), executor.workers)
        if population.device == "cuda" and group.method.uses_device:
            on_gpu.append(key)
    # The genotypes are in memory here, so they have to travel with the graph.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
        found = executor.compute(graph, keys, on_gpu=on_gpu)
    return {trait: fit for fits in found for trait, fit in fits.items()}


def _with_matrices(population: Population, bases: Sequence[Base]) -> Population:
    for base in bases:
        population.margins(base)  # computes the matrix once, before the tasks that share it
    return population


def _fit(population: Population, group: _Group, workers: int) -> Outcomes:
    if group.route.is_streamed:
        population = in_marker_space(population, group.route, dispatcher_for(workers))
    sets = [job.fold.training for job in group.jobs]
    batch = Batch(population, sets, final=True, route=group.route)
    return {group.jobs[k].trait: fit for k, fit in group.method.fit(batch)}
