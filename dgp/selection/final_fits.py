"""Fitting each trait's method to all its records, on the route that the planner chooses."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from dask.task_spec import Task

from dgp.cluster import Executor
from dgp.errors import InputError
from dgp.methods.mixed.gblup import Mixed
from dgp.methods.registry import name_of
from dgp.models.batch import Batch, Fit, FitError
from dgp.models.method import FannedMethod, Method
from dgp.planning.resources import Resources, place, shortage
from dgp.relationships.genomic.marker_blocks import pattern_bytes
from dgp.relationships.genomic.streamed import MarkerSpace
from dgp.relationships.population import Population
from dgp.sweep.fold import Fold
from dgp.sweep.sharing import OverThreads


@dataclass(frozen=True)
class TraitFit:
    trait: str
    method: Method
    fold: Fold  # one that holds nothing out


def refusal(trait: str, method: Method, reason: object) -> InputError:
    return InputError(f"{name_of(method)} cannot be fitted to {trait}: {reason}.")


def final_fits(
    jobs: Sequence[TraitFit], population: Population, executor: Executor
) -> dict[str, Fit | FitError]:
    """Traits that have the same method share a batch, unless it fits them one by one anyway."""
    batches: list[list[TraitFit]] = []
    for job in jobs:
        if reason := job.method.obstacle(population):
            raise refusal(job.trait, job.method, reason)
        width = 1 if isinstance(job.method, FannedMethod) else job.method.width(population)
        batch = next((b for b in batches if b[0].method == job.method and len(b) < width), [])
        if not batch:
            batches.append(batch)
        batch.append(job)
    # The tasks share one process's kernels, so each may count on the memory of all.
    resources = Resources(executor.workers, executor.memory * executor.workers)
    graph: dict[Hashable, Task] = {
        ("fit", k): Task(
            ("fit", k), partial(_fit_batch, _held(population, batch[0], resources), batch)
        )
        for k, batch in enumerate(batches)
    }
    return {
        trait: fit for own in executor.compute(graph, list(graph)) for trait, fit in own.items()
    }


def _held(population: Population, job: TraitFit, resources: Resources) -> Population:
    """With the job's kernels in memory, or else in marker space, which gives marker effects."""
    bases, mixed = job.method.bases(population), isinstance(job.method, Mixed)
    placement = place(job.method, population, resources, reliabilities=mixed)
    if placement.holding == "memory":
        if reason := shortage(placement, resources):
            raise refusal(job.trait, job.method, reason)
        for base in bases:
            population.margins(base)  # once, before the tasks that share it
        return population
    if not all(kernel.is_linear for kernel in job.method.kernels()):
        reason = "its kernel is too large to keep in a model; gblup and ridge have no such limit"
        raise refusal(job.trait, job.method, reason)
    assert population.markers
    spread, streamed = OverThreads(resources.workers), replace(population, streams={})
    resident = 0 < (pattern_bytes(population.markers) or 0) < resources.memory / 2
    for base in bases:
        if base != "supplied":
            streamed.streams[base] = MarkerSpace(population.markers, base, spread, resident)
    return streamed


def _fit_batch(population: Population, jobs: Sequence[TraitFit]) -> dict[str, Fit | FitError]:
    batch = Batch(population, [job.fold.training for job in jobs], final=True)
    return {jobs[k].trait: fit for k, fit in jobs[0].method.fit(batch)}
