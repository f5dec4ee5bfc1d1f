"""What runs on the workers. Each task writes its own results, and returns nothing."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from dgp.devices import Device
from dgp.errors import InputError
from dgp.genotypes.markers import Markers
from dgp.io.files import read_arrays, remove, write_arrays
from dgp.io.shortages import OutOfMemory, explained
from dgp.models.batch import Batch, Columns, FitError
from dgp.models.method import BlendedMethod, FannedMethod, Method, succeeded
from dgp.models.route import Route
from dgp.planning.cells import Cell, refits
from dgp.planning.parts import genotyped_records
from dgp.relationships.population import Population
from dgp.runs.archive import Tables, finished_cells, write_archive
from dgp.runs.finished import FinishedCell, read_finished
from dgp.runs.monitor import TaskMonitor
from dgp.runs.prepared import Prepared
from dgp.study.splits import Splits
from dgp.study.trial import Trial

from .dispatch import dispatcher_for, with_streams
from .fold import Fold
from .pedigrees import stability
from .rows import RowMaker, as_tables, failure_rows

log = logging.getLogger(__name__)

Unit = tuple[Cell, int]  # a cell, and one of its parts
SECONDS, FAILURE = "task_seconds", "task_failure"  # kept among a part's arrays


@dataclass(frozen=True)
class Context:
    """A data set, loaded."""

    prepared: Prepared
    trial: Trial
    splits: Splits
    population: Population
    seed: int
    route: Route

    def fold(self, cell: Cell, method: Method) -> Fold:
        return Fold.of(self.trial, self.splits, cell, self.seed, method)

    def row_maker(self, method: Method) -> RowMaker:
        def genotyped_fold(cell: Cell) -> Fold:
            return Fold.of(*genotyped_records(self.trial, self.splits), cell, self.seed, method)

        return RowMaker(self.prepared, self.trial, self.population, genotyped_fold)

    def pending(self, cells: Sequence[Cell]) -> list[Cell]:
        """The cells that are not finished. Dask repeats a finished task if its worker is lost."""
        finished = finished_cells(self.prepared.folder.cells(self.prepared.name))
        return [cell for cell in cells if cell.key not in finished]


def wait(*earlier: None) -> None:
    """Do nothing. As a task it stands for many others, so later ones need only one edge."""


def make_context(
    prepared: Prepared,
    seed: int,
    device: str,
    route: Route,
    markers: Markers | None,
    records: tuple[Trial, Splits],
    *matrices: np.ndarray,
) -> Context:
    population = prepared.individuals(markers, records[0])
    population.device = device
    if not route.is_streamed:
        population.bases = dict(zip(route.bases, matrices, strict=True))
    return Context(prepared, *records, population, seed, route)


def streamed_context(context: Context, workers: int, *earlier: None) -> Context:
    """Give the context streamed kernels. A GPU does all its products itself."""
    population, device = context.population, Device(context.population.device)
    dispatcher = dispatcher_for(workers if device.is_numpy else 1)
    streamed = with_streams(population, context.route, dispatcher, context.prepared.kernel, device)
    return replace(context, population=streamed)


class Outcomes:
    """The rows of a task's cells, or the reasons why they failed."""

    def __init__(self) -> None:
        self.columns: dict[str, dict[str, Columns]] = {}
        self.failures: dict[str, str] = {}
        self.seconds: dict[str, float] = {}  # spent on a cell in earlier tasks
        self._start = time.perf_counter()

    @contextmanager
    def sparing_others(self, name: str) -> Iterator[None]:
        """Record an error in the block as the failure of `name`, so that other cells go on."""
        try:
            with explained("fitting"):
                yield
        except OSError:  # a full disk or a lost store stops the run; it is no fault of one cell
            raise
        except Exception as error:
            log.debug("A cell failed.", exc_info=True)
            ours = isinstance(error, FitError | InputError | OutOfMemory)
            self.failures[name] = str(error) if ours else f"{type(error).__name__}: {error}"

    def share_of_time(self, count: int) -> float:
        """The seconds since the task began, divided among `count` cells."""
        return (time.perf_counter() - self._start) / max(count, 1)

    def write(self, prepared: Prepared) -> None:
        share, cells = self.share_of_time(len(self.columns)), dict[str, Tables]()
        for key, tables in self.columns.items():
            seconds = [share + self.seconds.get(key, 0)]
            cells[key] = as_tables(tables | {"metrics": {**tables["metrics"], "seconds": seconds}})
        cells |= {key: failure_rows(reason) for key, reason in self.failures.items()}
        if cells:
            write_archive(prepared.folder.cells(prepared.name), cells)


def _fit_units(
    context: Context,
    method: Method,
    units: dict[str, Unit],
    fit: Callable[[Batch], Iterator[tuple[int, Any]]],
    keep: Callable[[str, Fold, Any], None],
    outcomes: Outcomes,
) -> None:
    """Fit the named units together. If that raises, fit the rest alone, to find the culprit."""
    folds, fold_of = {}, cache(lambda cell: context.fold(cell, method))
    for name, (cell, _) in units.items():
        with outcomes.sparing_others(name):
            folds[name] = fold_of(cell)
    monitor = TaskMonitor(context.prepared.folder, list(units))

    def attempt(names: list[str]) -> None:
        sets = [
            replace(folds[name].training, key=units[name][0].key, part=units[name][1])
            for name in names
        ]
        batch = Batch(context.population, sets, monitor=monitor, route=context.route)
        for position, outcome in fit(batch):
            fold = folds.pop(names[position])
            with outcomes.sparing_others(names[position]):
                keep(names[position], fold, succeeded(outcome))
            del outcome  # or its matrices would last through the next fit

    with monitor.running():
        if len(folds) > 1:
            with Outcomes().sparing_others("the batch"):
                attempt(list(folds))
        for name in list(folds):
            with outcomes.sparing_others(name):
                attempt([name])


def fit_cells(context: Context, method: Method, cells: Sequence[Cell]) -> None:
    outcomes, rows = Outcomes(), context.row_maker(method)
    units = {cell.key: (cell, 0) for cell in context.pending(cells)}

    def keep(key: str, fold: Fold, fit: Any) -> None:
        cell, further = units[key][0], None
        batch = Batch(context.population, [], route=context.route)
        fit = fold.calibrated(fit, method, batch)
        if refits(context.trial, context.splits) and method.repeated_records:
            whole = context.fold(cell._replace(fold=cell.fold + 1), method)
            further = partial(stability, batch, method, fold, whole)
        outcomes.columns[key] = rows.of_fit(cell, fold, fit, further)

    _fit_units(context, method, units, method.fit, keep, outcomes)
    outcomes.write(context.prepared)


def unit_name(unit: Unit) -> str:
    return f"{unit[0].key}-{unit[1]}"


def fit_parts(context: Context, method: FannedMethod, units: Sequence[Unit]) -> None:
    folder, outcomes, parts = context.prepared.folder, Outcomes(), {}
    pending = set(context.pending([cell for cell, _ in units]))
    named = {
        unit_name((cell, part)): (cell, part)
        for cell, part in units
        if cell in pending and not folder.part_file(cell.key, part).exists()
    }

    def keep(name: str, fold: Fold, arrays: Any) -> None:
        parts[name] = arrays

    _fit_units(context, method, named, method.fit_parts, keep, outcomes)
    parts |= {name: {FAILURE: reason} for name, reason in outcomes.failures.items()}
    seconds = outcomes.share_of_time(len(named))
    for name, (cell, part) in named.items():
        write_arrays(folder.part_file(cell.key, part), {**parts[name], SECONDS: seconds})
        remove(folder.checkpoint_file(cell.key, part))


def combine_parts(
    context: Context, method: FannedMethod, cells: Sequence[Cell], *written: None
) -> None:
    folder, outcomes, rows = context.prepared.folder, Outcomes(), context.row_maker(method)
    files = {c: [folder.part_file(c.key, k) for k in range(method.n_parts)] for c in cells}
    for cell in context.pending(cells):
        with outcomes.sparing_others(cell.key):
            parts = [read_arrays(path) for path in files[cell]]
            outcomes.seconds[cell.key] = sum(float(part.pop(SECONDS)) for part in parts)
            if reasons := [str(part[FAILURE]) for part in parts if FAILURE in part]:
                raise FitError(reasons[0])
            fold = context.fold(cell, method)
            batch = Batch(context.population, [fold.training], route=context.route)
            fit = fold.calibrated(method.combine(batch, parts), method, batch)
            outcomes.columns[cell.key] = rows.of_fit(cell, fold, fit)
    outcomes.write(context.prepared)
    for paths in files.values():
        for path in paths:
            remove(path)


def blend_cells(
    context: Context, method: BlendedMethod, recipes: dict[Cell, list[str]], *written: None
) -> None:
    """Score the blend of each cell's ingredients, whose keys are its recipe."""
    prepared, outcomes, rows = context.prepared, Outcomes(), context.row_maker(method)
    ingredients = {key for keys in recipes.values() for key in keys}
    finished = read_finished(prepared.folder.cells(prepared.name), ingredients)
    for cell in context.pending(list(recipes)):
        with outcomes.sparing_others(cell.key):
            fold = _without_covariates(context.fold(cell, method))
            members = [_member(finished[key]) for key in recipes[cell]]
            outcomes.seconds[cell.key] = sum(member.seconds for member in members)
            blend = method.blend([member.prediction(fold.family) for member in members])
            outcomes.columns[cell.key] = rows.of_prediction(cell, fold, blend, "blend", None)
    outcomes.write(prepared)


def _member(outcome: FinishedCell | FitError) -> FinishedCell:
    if isinstance(outcome, FitError):
        raise FitError(f"a member failed: {outcome}")
    return outcome


def _without_covariates(fold: Fold) -> Fold:
    """The fold on the scale of finished cells. All methods share the covariates' effects."""
    effects = fold.covariate_effects * fold.family.is_continuous
    return replace(fold, observed=fold.observed - effects, covariate_effects=np.zeros_like(effects))
