"""Cutting the cells that are left into batches, as one Dask graph."""

import uuid
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

import numpy as np
from dask.task_spec import DataNode, Task, TaskRef

from dgp.devices import Device
from dgp.methods.registry import name_of
from dgp.models.method import BlendedMethod, FannedMethod, count_parts
from dgp.models.route import Route
from dgp.planning.cells import Cell, DatasetPlan, Work, all_work
from dgp.planning.resources import Resources
from dgp.relationships.genomic.kinds import Base, is_coding
from dgp.relationships.genomic.product import Graph

from . import tasks
from .tasks import Unit

Item = TypeVar("Item")


def cut(items: Sequence[Item], width: int, multiple: int = 1) -> list[list[Item]]:
    """Cut into even runs of at most `width`.

    If possible, their number is a multiple of `multiple`.
    """
    count = min(-(-len(items) // (width * multiple)) * multiple, len(items))
    runs = np.array_split(np.arange(len(items)), count) if items else []
    return [[items[k] for k in run] for run in runs]


def cut_between_folds(units: Sequence[Unit], width: int, multiple: int) -> list[list[Unit]]:
    """Like `cut`, but keep each fold's units together, since they share factorisations.

    It falls back on `cut` if that would take over 10% more batches.
    """
    folds = [list(run) for _, run in groupby(units, lambda unit: (unit[0].repeat, unit[0].fold))]
    anywhere, widest = cut(units, width, multiple), max(map(len, folds), default=1)
    runs = cut(folds, width // widest, multiple) if widest <= width else []
    if not len(anywhere) <= len(runs) <= len(anywhere) * 1.1:
        return anywhere
    return [[unit for fold in run for unit in fold] for run in runs]


def _batches_left(plan: DatasetPlan, work: Work) -> int:
    groups = work.by_route([cell for cell in work.cells if cell.key not in plan.done])
    parts = count_parts(work.method)
    return sum(-(-len(cells) * parts // route.width) for route, cells in groups.items())


class SweepGraph:
    """The graph of a sweep. `outputs` maps each task that writes to the units that it fits."""

    def __init__(self, plans: Sequence[DatasetPlan], seed: int, resources: Resources) -> None:
        self.graph: Graph = {}
        self.outputs: dict[Hashable, list[str]] = {}
        self.tiles: set[Hashable] = set()
        self.on_gpu: set[Hashable] = set()
        self._seed, self._resources, self._device = seed, resources, Device(resources.device)
        # Tasks have effects, so a scheduler must not answer them from an earlier run's results.
        self._run = uuid.uuid4().hex[:8]
        self._tiles_of: dict[str, list[Hashable]] = {}
        self._last_driver: list[Hashable] = []
        natural = sum(_batches_left(plan, work) for plan in plans for work in all_work(plan.work))
        # Narrower batches share less, so they are cut only where workers would otherwise idle.
        workers = resources.workers
        self._multiple = -(-workers // len(plans)) if natural < 4 * workers else 1
        self._is_busy = natural >= workers
        for plan in plans:
            self._plan, self._producer = plan, dict[str, Hashable]()
            for work in plan.work:
                self._prepared = work.prepared
                self._add_work(work, work.cells)

    def _shared(self, key: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = f"{key}-{self._run}"
        if key not in self.graph:
            self.graph[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def _markers(self) -> TaskRef:
        prepared = self._prepared
        return self._shared(f"markers-{prepared.population}", prepared.markers)

    def _tiles(self, base: Base) -> TaskRef:
        """A task that ends when the base's tiles are on disk."""
        prepared = self._prepared
        name = f"tiles-{base}-{prepared.population}"
        if is_coding(base) and name not in self._tiles_of:
            graph, tiles = prepared.kernel(base).graph(self._markers().key, base, self._device)
            self._tiles_of[name] = tiles
            self.graph |= graph
            self.outputs |= {key: [] for key in tiles}
            self.tiles.update(tiles)
            self.on_gpu.update(tiles if self._device.name == "cuda" else ())
        return self._shared(name, tasks.wait, *map(TaskRef, self._tiles_of.get(name, ())))

    def _matrix(self, base: Base) -> TaskRef:
        prepared = self._prepared
        name = f"matrix-{base}-{prepared.population}"
        if prepared.has_pedigree:
            return self._shared(name, prepared.pedigree_matrix, base, self._markers())
        return self._shared(name, prepared.kernel(base).load, self._tiles(base))

    def _drives(self, route: Route) -> bool:
        """Whether a streamed batch shares its products among all the workers."""
        return not (route.self_contained and self._is_busy)

    def _context(self, route: Route) -> Task:
        """The task that builds a `Context`, to be nested in each fitting task.

        Workers then exchange only plain arrays, whose sizes Dask knows.
        """
        prepared, holding = self._prepared, route.holding
        records = self._shared(f"records-{prepared.trial}", prepared.records)
        inputs = prepared, self._seed, self._device.name, route, self._markers(), records
        if not route.is_streamed:
            return Task(None, tasks.make_context, *inputs, *map(self._matrix, route.bases))
        waits = [self._tiles(base) for base in route.bases if holding == "tiles"]
        waits += map(TaskRef, self._last_driver if self._drives(route) else ())
        context = Task(None, tasks.make_context, *inputs)
        workers = self._resources.workers if self._drives(route) else 1
        return Task(None, tasks.streamed_context, context, workers, *waits)

    def _add_work(self, work: Work, cells: Sequence[Cell]) -> None:
        cells = [c for c in cells if c.key not in self._plan.done and c.key not in self._producer]
        for route, alike in work.by_route(cells).items():
            self._add_cells(work, route, alike)

    def _add_cells(self, work: Work, route: Route, cells: Sequence[Cell]) -> None:
        multiple = 1 if route.is_streamed else self._multiple
        if isinstance(work.method, BlendedMethod):
            self._add_blends(work, route, cells)
        elif isinstance(work.method, FannedMethod):
            self._add_parts(work, route, cells, multiple)
        else:
            for units in cut_between_folds([(c, 0) for c in cells], route.width, multiple):
                batch = [cell for cell, _ in units]
                key = self._add_output(work, route, tasks.fit_cells, batch, batch)
                self.outputs[key] = [cell.key for cell in batch]

    def _add_output(
        self,
        work: Work,
        route: Route,
        function: Callable[..., None],
        cells: Sequence[Cell],
        *arguments: Any,
    ) -> Hashable:
        """A task that writes the results of `cells`."""
        context, streamed = self._context(route), route.is_streamed
        key = f"{function.__name__}-{name_of(work.method)}-{self._run}", len(self.graph)
        # Wrapped, so that Dask does not search lists of cells for references to other tasks.
        wrapped = (a if isinstance(a, TaskRef) else DataNode(None, a) for a in arguments)
        # A streamed task's tiles stay on the device between products, so it holds the device
        # throughout.
        call = partial(self._device.call, function) if streamed else function
        self.graph[key] = Task(key, call, context, work.method, *wrapped)
        self._producer |= {cell.key: key for cell in cells}
        self.outputs[key] = []
        if self._device.name == "cuda" and (streamed or work.method.uses_device):
            self.on_gpu.add(key)
        elif streamed and self._drives(route):
            # Such a task drives all the workers, so they run one after another.
            self._last_driver = [key]
        return key

    def _add_parts(self, work: Work, route: Route, cells: Sequence[Cell], multiple: int) -> None:
        parts, width = count_parts(work.method), route.width
        units = [(cell, part) for cell in cells for part in range(parts)]
        sources: dict[Cell, set[Hashable]] = {}
        for batch in cut_between_folds(units, width, multiple):
            key = self._add_output(work, route, tasks.fit_parts, (), batch)
            self.outputs[key] = [tasks.unit_name(unit) for unit in batch]
            for cell, _ in batch:
                sources.setdefault(cell, set()).add(key)
        for fits in cut(cells, -(-width // parts), multiple):
            waits = map(TaskRef, set().union(*(sources[cell] for cell in fits)))
            self._add_output(work, route, tasks.combine_parts, fits, fits, *waits)

    def _add_blends(self, work: Work, route: Route, cells: Sequence[Cell]) -> None:
        position = {cell: k for k, cell in enumerate(work.cells)}
        for ingredient in work.ingredients:
            self._add_work(ingredient, [ingredient.cells[position[cell]] for cell in cells])
        for batch in cut(cells, route.width):
            recipes = {c: [w.cells[position[c]].key for w in work.ingredients] for c in batch}
            made = {self._producer.get(key) for keys in recipes.values() for key in keys}
            waits = map(TaskRef, made - {None})
            self._add_output(work, route, tasks.blend_cells, batch, recipes, *waits)
