"""One data set's cells: which there are, which cannot apply, and which are already done."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dgp.errors import InputError, first_few
from dgp.evaluation.scoring import is_centred
from dgp.io.fingerprints import fingerprint
from dgp.methods.registry import name_of
from dgp.models.batch import TrainingSet
from dgp.models.design import design_terms, records_of
from dgp.models.method import BlendedMethod, Method
from dgp.models.route import Route
from dgp.notices import Notice, collected_notices, inform, warn
from dgp.relationships.population import Population
from dgp.runs.archive import finished_cells
from dgp.runs.folder import RunFolder
from dgp.runs.prepared import Prepared
from dgp.study.dataset import Dataset, Transform
from dgp.study.loading import Loaded, load
from dgp.study.records import FEWEST_RECORDS
from dgp.study.splits import Splits, Validation, read_splits
from dgp.study.trial import Trial

from .parts import genotyped_part, needing_markers, obstacle
from .resources import Resources, shortage
from .routes import choose_route, merged, narrowed
from .shape import Shape
from .terms import null_solver

CELLS_PER_BLEND = 32
MOST_CELLS = 2_000_000  # in a sweep


class TrainingSize(NamedTuple):
    individuals: int
    repeats: bool  # whether one has several records, or there are checks
    held_out: int = 0  # individuals
    linked: bool = False  # whether the trait is a class or a count


class Cell(NamedTuple):
    key: str  # a fingerprint of everything that the result depends on
    trait: int
    repeat: int
    fold: int
    transform: Transform
    training: TrainingSize = TrainingSize(0, False)
    scores_genotyped: bool = False  # whether it is compared on its genotyped records alone


@dataclass(frozen=True)
class Work:
    """One method on one data set. Its cells are ordered by repeat, fold and trait."""

    method: Method
    cells: list[Cell]
    # Each size of training set has its own route, so that a cell's solver does not depend on the
    # other cells.
    routes: dict[TrainingSize, Route]
    ingredients: list["Work"]
    prepared: Prepared  # the data set, or its genotyped part

    def by_route(self, cells: Sequence[Cell]) -> dict[Route, list[Cell]]:
        groups: dict[Route, list[Cell]] = {}
        for cell in cells:
            groups.setdefault(self.routes[cell.training], []).append(cell)
        return groups


class _Part(NamedTuple):
    """The data that a method is given: the whole data set, or its genotyped part."""

    prepared: Prepared
    population: Population
    shape: Shape
    grid: list[Cell]


@dataclass(frozen=True)
class DatasetPlan:
    prepared: Prepared
    work: list[Work]
    done: set[str]
    entry: dict[str, Any]  # in the run's manifest


@dataclass(frozen=True)
class Planned:
    """What planning a data set gave: a plan, or the reason why it cannot be used."""

    name: str
    notices: list[Notice] = field(default_factory=list)
    plan: DatasetPlan | None = None
    error: str = ""


def plan_dataset(
    folder: RunFolder,
    dataset: Dataset,
    methods: Mapping[str, Method],
    validation: Validation,
    seed: int,
    resources: Resources,
) -> Planned:
    with collected_notices() as notices:
        try:
            plan = _plan(folder, dataset, methods, validation, seed, resources)
        except InputError as error:
            return Planned(dataset.name, error=str(error))
    return Planned(dataset.name, notices, plan)


def _plan(
    folder: RunFolder,
    dataset: Dataset,
    methods: Mapping[str, Method],
    validation: Validation,
    seed: int,
    resources: Resources,
) -> DatasetPlan:
    loaded = load(dataset, folder.stores, () if dataset.folds else validation.columns)
    trial = loaded.trial
    splits = read_splits(loaded.folds, trial) if loaded.folds else validation.draw(loaded, seed)
    check_cell_count(len(splits.pairs()) * len(trial.traits) * len(methods))
    make_part = partial(_part, folder, dataset, seed, resources)
    whole, parts = make_part(loaded, splits), dict[str, _Part]()
    if labels := needing_markers(methods, loaded):
        whole, part = _compared(whole, make_part(*genotyped_part(loaded, splits, labels)))
        parts = dict.fromkeys(labels, part)
    if loaded.herd:
        methods = {label: method.on_pedigree() or method for label, method in methods.items()}
    _explain_empty_nrmse(dataset, trial)
    parts = dict.fromkeys(methods, whole) | parts
    work, skipped = _applicable(methods, dataset, parts, resources)
    prepared, markers = whole.prepared, loaded.herd.markers if loaded.herd else loaded.markers
    entry = {
        "inputs": loaded.fingerprints,
        "individuals": prepared.size,
        "records": int(trial.measured.sum()),
        "has_matrix": prepared.has_matrix,
        "tile": prepared.tile,
        "markers": markers.n_markers if markers else 0,
        "population": prepared.population,
        "trial": prepared.trial,
        "plan": _save_cell_list(folder, trial, work),
        "skipped": skipped,
        "refused": loaded.refused,
        "transforms": {name: transform_of(dataset, trial, name) for name in trial.traits.tolist()},
        "types": {name: asdict(family) for name, family in trial.families.items()},
        "store": prepared.store_name,
        "exclusions": folder.write_plan({k: v.tolist() for k, v in loaded.exclusions.items()}),
    }
    if pedigree := whole.shape.pedigree:
        entry |= {"pedigree": pedigree.size, "genotyped": pedigree.genotyped}
    done = finished_cells(folder.cells(dataset.name))
    return DatasetPlan(prepared, list(work.values()), done, entry)


def _part(
    folder: RunFolder,
    dataset: Dataset,
    seed: int,
    resources: Resources,
    loaded: Loaded,
    splits: Splits,
) -> _Part:
    trial = loaded.trial
    tiles = resources.limits.tile, resources.limits.tile_dtype(len(trial.ids))
    prepared = Prepared.save(folder, dataset.name, loaded, splits, *tiles)
    population = prepared.individuals(loaded.herd.markers if loaded.herd else loaded.markers, trial)
    grid = list(_grid(prepared, dataset, trial, splits, seed))
    return _Part(prepared, population, _shape(population, trial, splits), grid)


def _compared(whole: _Part, part: _Part) -> tuple[_Part, _Part]:
    """Keep the folds that both the whole pedigree and its genotyped part can predict.

    The whole's cells are then scored on the genotyped records alone, so that methods compare.
    """
    if part.prepared.size == whole.prepared.size:
        return whole, part
    kept = [cell for cell in part.grid if cell.training.individuals >= FEWEST_RECORDS]
    shared = {(cell.trait, cell.repeat, cell.fold) for cell in kept}
    cells = [
        cell._replace(key=f"{cell.key} on the genotyped", scores_genotyped=True)
        for cell in whole.grid
        if (cell.trait, cell.repeat, cell.fold) in shared
    ]
    if not cells:
        raise InputError(
            "No fold has genotyped records both to train on and to predict. Leave out the methods "
            "that need markers."
        )
    if dropped := len(whole.grid) - len(cells):
        warn(
            f"Left out {dropped:,} of each method's {len(whole.grid):,} fits, which lack genotyped "
            "records to train on or to predict. Without the methods that need markers, all are run."
        )
    return whole._replace(grid=cells), part._replace(grid=kept)


def check_cell_count(count: int) -> None:
    if count > MOST_CELLS:
        raise InputError(
            f"The sweep has at least {count:,} cells (data sets × traits × methods × repeats × "
            f"folds), and the limit is {MOST_CELLS:,}. Split it into several."
        )


def _shape(population: Population, trial: Trial, splits: Splits) -> Shape:
    held_out = splits.folds[0][splits.folds[0] >= 0]
    records, terms = records_of(trial.with_checks, 0), design_terms(trial.with_checks)
    whole = TrainingSet(records, trial.with_checks.responses[0], records[:0], 0, 0, terms=terms)
    return replace(
        Shape.of(population, whole),
        leave_one_out=len(np.unique(held_out)) == len(held_out) and not splits.forward,
        gap_patterns=len(
            {np.packbits(np.isnan(response)).tobytes() for response in trial.responses}
        ),
        refits=refits(trial, splits),
        traits=len(trial.traits) + (0 if trial.secondary is None else len(trial.secondary)),
        factors=len(records.level) + len(trial.groups),
        null=null_solver(whole),
    )


def _grid(
    prepared: Prepared, dataset: Dataset, trial: Trial, splits: Splits, seed: int
) -> Iterator[Cell]:
    """The cells that have records to predict. Their keys do not yet include a method."""
    by_trait = ("traits", "responses", "weights", "types")
    common = [a for name, a in trial.arrays().items() if name.rpartition(".")[2] not in by_trait]
    families = trial.families
    shared, whole, traits = fingerprint(prepared.population, seed, *common), trial.with_checks, []
    for name, response, weight in zip(trial.traits, whole.responses, whole.weights, strict=True):
        transform = transform_of(dataset, trial, name)
        family = [asdict(families[name])] if name in families else []
        traits.append((fingerprint(shared, name, response, weight, transform, *family), transform))
    observed = ~np.isnan(trial.responses)
    firsts = np.flatnonzero(np.diff(trial.individual, prepend=-1))  # of each individual's records
    for repeat, fold in splits.pairs():
        training, held_out = splits.masks(repeat, fold)
        split = fingerprint(repeat, fold, training, held_out)
        counts = np.add.reduceat(observed & training, firsts, axis=1, dtype=int)
        to_predict = int(np.logical_or.reduceat(held_out, firsts).sum())
        for trait in np.flatnonzero(observed[:, held_out].any(axis=1)).tolist():
            repeats = bool(counts[trait].max() > 1 or trial.checks)
            linked = trial.traits[trait] in families
            size = TrainingSize(int(np.count_nonzero(counts[trait])), repeats, to_predict, linked)
            yield Cell(traits[trait][0] + split, trait, repeat, fold, traits[trait][1], size)


def transform_of(dataset: Dataset, trial: Trial, trait: str) -> Transform:
    return "none" if trait in trial.families else dataset.transform_of(trait)


def refits(trial: Trial, splits: Splits) -> bool:
    """Whether mixed models are fitted again for Legarra and Reverter's statistics."""
    return bool(splits.forward and len(trial.genotyped))


def _explain_empty_nrmse(dataset: Dataset, trial: Trial) -> None:
    traits = zip(trial.traits, trial.responses, strict=True)
    if names := [name for name, y in traits if is_centred(y, transform_of(dataset, trial, name))]:
        inform(f"NRMSE is left empty for {first_few(names, 8)}: it divides by a mean near 0.")


def _applicable(
    methods: Mapping[str, Method],
    dataset: Dataset,
    parts: Mapping[str, _Part],
    resources: Resources,
) -> tuple[dict[str, Work], dict[str, str]]:
    """The work of each method that can run, and the reason of each that cannot."""
    work, skipped = {}, {}
    for label, method in methods.items():
        if not (reason := method.lacks(dataset) or obstacle(method, parts[label].population)):
            planned = _work(method, parts[label], resources)
            hungriest = max(all_routes([planned]), key=lambda route: route.bytes, default=Route())
            if not (reason := shortage(hungriest, resources)):
                work[label] = planned
                continue
        skipped[label] = reason
        warn(f"Skipping {label}: {reason}.")
    if not work:
        raise InputError(" ".join(f"{k} cannot be used: {why}." for k, why in skipped.items()))
    return work, skipped


def _work(method: Method, part: _Part, resources: Resources) -> Work:
    prepared, _, shape, grid = part
    identity = fingerprint(name_of(method), method.identity())
    identity += prepared.trial * method.reads_traits  # which covers every trait's records
    cells = [cell._replace(key=fingerprint(identity + cell.key)) for cell in grid]
    shapes = _shapes(shape, grid)
    if isinstance(method, BlendedMethod):  # a sweep only blends its ingredients' predictions
        members = [_work(m, part, resources) for m in method.ingredients(shape.has_matrix)]
        blend = Route(width=CELLS_PER_BLEND)
        routes = [narrowed(blend, method, sized, resources) for sized in shapes.values()]
    else:
        members, routes = [], [choose_route(method, sized, resources) for sized in shapes.values()]
    return Work(method, cells, dict(zip(shapes, merged(routes), strict=True)), members, prepared)


def _shapes(shape: Shape, grid: list[Cell]) -> dict[TrainingSize, Shape]:
    """A shape for each size of training set that occurs."""
    layouts = {(cell.repeat, cell.fold, cell.training) for cell in grid}
    counted = replace(shape, cells=len(grid), layouts=len(layouts))
    return {
        size: replace(
            counted,
            training=min(size.individuals + size.held_out * shape.refits, shape.individuals),
            repeats=size.repeats,
            held_out=size.held_out,
            linked=size.linked,
        )
        for size in {size for _, _, size in layouts}
    }


def all_work(works: Sequence[Work]) -> Iterator[Work]:
    """The works, each preceded by the ingredients of its blend."""
    for work in works:
        yield from all_work(work.ingredients)
        yield work


def all_routes(works: Sequence[Work]) -> set[Route]:
    return {route for work in all_work(works) for route in work.routes.values()}


def _save_cell_list(folder: RunFolder, trial: Trial, work: Mapping[str, Work]) -> str:
    """List the cells that the result tables show, in the tables' order."""
    rows = [
        [cell.key, name, label, cell.repeat, cell.fold]
        for trait, name in enumerate(trial.traits.tolist())
        for label, of_method in work.items()
        for cell in of_method.cells
        if cell.trait == trait
    ]
    return folder.write_plan(rows)
