"""Fitting each trait's method to all its records, on the route that the planner chooses."""

import uuid
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import dask
from dask.task_spec import DataNode, Task, TaskRef

from dgp.cluster import Executor
from dgp.cluster.executors import Threads, map_on
from dgp.errors import InputError
from dgp.methods.registry import name_of
from dgp.models.batch import Batch, Fit, FitError
from dgp.models.method import FannedMethod, Method, succeeded
from dgp.models.route import Route
from dgp.planning.memory import shared_bytes
from dgp.planning.resources import LIMITS, Limits, Resources, shortage
from dgp.planning.routes import choose_route, merged
from dgp.planning.shape import Shape
from dgp.planning.terms import null_solver
from dgp.relationships.genomic.cache import KernelCache
from dgp.relationships.genomic.kinds import Base, is_coding
from dgp.relationships.population import Population
from dgp.sweep.dispatch import dispatcher_for, with_streams
from dgp.sweep.fold import Fold

Outcomes = dict[str, Fit | FitError]  # by trait
Caches = dict[Base, KernelCache]
# Genotypes that are in memory have to travel with the graph.
LARGE_GRAPHS = {"distributed.admin.large-graph-warning-threshold": "1PB"}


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
        """Whether another trait fits. A fanned method fills a batch with one trait's parts."""
        return len(self.jobs) < (1 if isinstance(self.method, FannedMethod) else self.route.width)


@dataclass(frozen=True)
class Finals:
    fits: Outcomes
    # For each trait whose kernel was never in memory, the population that streams that kernel.
    streamed: dict[str, Population]

    def streamed_for(self, jobs: Sequence[TraitFit]) -> Population | None:
        """A population with all these jobs' streams, or None if any was fitted in memory."""
        if not all(job.trait in self.streamed for job in jobs):
            return None
        each = [self.streamed[job.trait] for job in jobs]
        return replace(each[0], streams={b: s for one in each for b, s in one.streams.items()})


@dataclass(frozen=True)
class FitSetting:
    """Where and how final fits are made."""

    executor: Executor
    scratch: Path | None = None  # for kernels' tiles; it must outlast the streamed populations
    reliabilities: bool = True
    limits: Limits = LIMITS


def final_fits(jobs: Sequence[TraitFit], population: Population, setting: FitSetting) -> Finals:
    """Fit every job. Traits that have the same method and route share a batch."""
    executor, limits = setting.executor, setting.limits
    one_process = isinstance(executor, Threads)
    workers, memory = executor.workers, executor.memory
    if one_process:  # a task may count on the memory of all, if fewer tasks run at once
        workers, memory = 1, memory * workers
    population.dtype = limits.tile_dtype(population.size)
    resources = Resources(workers, memory, population.device, limits)
    groups = _groups(jobs, population, resources, setting.reliabilities)
    held = [group for group in groups if not group.route.is_streamed]
    rounds = list(_rounds(held, population.size, memory)) if one_process else [held]
    # A streamed batch drives all the workers, so it runs alone.
    rounds += [[group] for group in groups if group.route.is_streamed]
    caches, finals = _tiles(groups, population, setting), Finals({}, {})
    for together in filter(None, rounds):
        finals.fits.update(_compute(together, population, caches, executor))
    dispatcher = dispatcher_for(executor.workers if one_process else 1)
    for group in groups:
        if group.route.is_streamed and not population.kinship:
            streamed = with_streams(population, group.route, dispatcher, caches.__getitem__)
            finals.streamed.update({job.trait: streamed for job in group.jobs})
    return finals


def _tiles(groups: Sequence[_Group], population: Population, setting: FitSetting) -> Caches:
    """Write the base matrices that no process can hold."""
    bases = {base for g in groups if g.route.holding == "tiles" for base in g.route.bases}
    caches: Caches = {}
    key, limits = f"markers-{uuid.uuid4().hex[:8]}", setting.limits
    for base in filter(is_coding, sorted(bases)):
        assert setting.scratch
        _require_shared(setting.executor, setting.scratch)
        folder = setting.scratch / f"{base}-{key}"
        caches[base] = KernelCache(folder, population.size, limits.tile, population.dtype)
        with dask.config.set(LARGE_GRAPHS):
            caches[base].fill(DataNode(key, population.markers), base, setting.executor.compute)
    return caches


def is_shared(executor: Executor, path: Path) -> bool:
    """Whether the workers seem to see this path."""
    return all(map_on(executor, type(path).exists, [(path,)] * executor.workers))


def _require_shared(executor: Executor, scratch: Path) -> None:
    if not is_shared(executor, scratch):
        raise InputError(
            f"The kernel is too large for memory, and the workers cannot see {scratch.parent}, "
            "where it would be kept. Set TMPDIR to a folder that they share."
        )


def _groups(
    jobs: Sequence[TraitFit], population: Population, resources: Resources, reliabilities: bool
) -> list[_Group]:
    groups: list[_Group] = []
    shapes = (replace(final_shape(j, jobs, population), reliabilities=reliabilities) for j in jobs)
    routes = merged(
        [_route(*pair, population, resources) for pair in zip(jobs, shapes, strict=True)]
    )
    for job, route in zip(jobs, routes, strict=True):
        alike = (g for g in groups if (g.method, g.route) == (job.method, route) and g.has_room())
        if (group := next(alike, None)) is None:
            groups.append(group := _Group(job.method, route))
        group.jobs.append(job)
    return groups


def final_shape(job: TraitFit, jobs: Sequence[TraitFit], population: Population) -> Shape:
    """The job's size for the planner, counting records before averaging and similar jobs."""
    fold, family = job.fold, job.method.needs().family
    whole = fold.unaveraged if fold.averaging else fold.training
    alike = sum(other.method.needs().family == family for other in jobs)
    return replace(
        Shape.of(population, whole),
        effects=fold.training.records.design.shape[1],
        linked=not fold.family.is_continuous,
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
    if reason := shortage(route, resources):
        raise refusal(job.trait, job.method, reason)
    return route


def _bases(groups: Sequence[_Group]) -> list[Base]:
    """The base matrices that these groups hold in memory."""
    routes = [group.route for group in groups if not group.route.is_streamed]
    return sorted({base for route in routes for base in route.bases})


def _rounds(groups: Sequence[_Group], size: int, memory: int) -> Iterator[list[_Group]]:
    """Split the groups into rounds that fit in memory together with their shared matrices."""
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


def _compute(
    groups: Sequence[_Group], population: Population, caches: Caches, executor: Executor
) -> Outcomes:
    # A scheduler must not answer these tasks from an earlier fit's results.
    run = uuid.uuid4().hex[:8]
    shared, keys = f"population-{run}", [(f"fit-{run}", k) for k in range(len(groups))]
    inputs = DataNode(None, population), DataNode(None, _bases(groups))
    graph: dict[Hashable, Task] = {shared: Task(shared, _with_matrices, *inputs)}
    on_gpu = []
    for key, group in zip(keys, groups, strict=True):
        # A cluster takes longer to hand out a small product than one worker takes to do it.
        alone = group.route.self_contained and not isinstance(executor, Threads)
        given = DataNode(None, group), DataNode(None, caches), 1 if alone else executor.workers
        graph[key] = Task(key, _fit, TaskRef(shared), *given)
        if population.device == "cuda" and group.method.uses_device:
            on_gpu.append(key)
    with dask.config.set(LARGE_GRAPHS):
        found = executor.compute(graph, keys, on_gpu=on_gpu)
    return {trait: fit for fits in found for trait, fit in fits.items()}


def _with_matrices(population: Population, bases: Sequence[Base]) -> Population:
    for base in bases:
        population.margins(base)  # computes the matrix once, before the tasks that share it
    return population


def _fit(population: Population, group: _Group, caches: Caches, workers: int) -> Outcomes:
    if group.route.is_streamed:
        population = with_streams(
            population, group.route, dispatcher_for(workers), caches.__getitem__
        )
    sets = [job.fold.training for job in group.jobs]
    batch = Batch(population, sets, final=True, route=group.route)
    found: Outcomes = {}
    for k, fit in group.method.fit(batch):
        job = group.jobs[k]
        try:
            found[job.trait] = job.fold.calibrated(succeeded(fit), job.method, batch)
        except FitError as error:
            found[job.trait] = error
    return found
