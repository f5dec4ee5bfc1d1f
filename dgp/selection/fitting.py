"""Training on every record."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dgp.cluster import Executor
from dgp.cluster.executors import map_on
from dgp.errors import InputError
from dgp.formats.tables.maps import read_map
from dgp.genotypes.writing import imports_split_by
from dgp.io.files import file_name
from dgp.models.batch import FitError
from dgp.models.method import Method
from dgp.notices import inform, warn
from dgp.planning.cells import Cell, transform_of
from dgp.planning.resources import LIMITS, Limits
from dgp.relationships.pedigree.kinship import Kinship
from dgp.relationships.pedigree.relatives import Relatives
from dgp.relationships.population import Population, Targets
from dgp.study.dataset import FILE_KEYS, Dataset
from dgp.study.loading import Loaded, load
from dgp.study.locations import located
from dgp.study.splits import NEVER, Splits
from dgp.study.trial import Trial
from dgp.sweep.fold import Fold
from dgp.version import __version__

from . import pedigreed
from .contents import HybridParents, Individuals, TraitModel, Values
from .final_fits import FitSetting, TraitFit, final_fits, is_shared, refusal
from .members import rejoined, separate_jobs
from .model import Model
from .panel import Panel, training_panel
from .schema import reads_kernel
from .supplied import others_in_matrix, reads_markers, reads_matrix
from .trait_models import FitData, trait_model
from .values import first_values, joined


def fit_model(
    dataset: Dataset,
    methods: Method | Mapping[str, Method],
    seed: int,
    executor: Executor,
    device: str = "cpu",
    *,
    reliabilities: bool = True,
    limits: Limits = LIMITS,
) -> Model:
    """Fit a model to all records. `methods` is one method for all traits, or one by trait."""
    dataset = dataset.model_copy(update={"folds": None})
    marker_map = read_map(located(dataset.map), dataset.read_options()) if dataset.map else None
    with tempfile.TemporaryDirectory(prefix="dgp-") as cache:
        with imports_split_by(partial(map_on, executor)):
            loaded = load(dataset, Path(cache))
        setting = FitSetting(executor, Path(cache), reliabilities, limits)
        model = _fitted(dataset, methods, seed, loaded, setting, device)
    return replace(model, marker_map=marker_map)


def _fitted(
    dataset: Dataset,
    methods: Method | Mapping[str, Method],
    seed: int,
    loaded: Loaded,
    setting: FitSetting,
    device: str,
) -> Model:
    by_trait = {
        name: methods if isinstance(methods, Method) else methods[name]
        for name in loaded.trial.traits.tolist()
    }
    refused, part, on_pedigree = dict(loaded.refused), loaded, dict[str, Method]()
    if loaded.herd:
        by_trait, part, on_pedigree = pedigreed.divided(by_trait, loaded, refused)
    data = _in_memory(dataset, part, list(by_trait.values()), device, setting)
    whole = _on_pedigree(loaded, data) if on_pedigree else data
    traits, of_pedigree = (
        _trait_models(chosen, partial(_fold, dataset, given.trial, seed), given, setting, refused)
        for chosen, given in ((by_trait, data), (on_pedigree, whole))
    )
    if not traits and not of_pedigree:
        raise InputError(" ".join(list(refused.values())[:3]))
    for trait, reason in refused.items():
        warn(f"The model lacks {trait}. {reason}")
    provenance = {
        "dgp_version": __version__,
        "date": datetime.now(UTC).date().isoformat(),
        "seed": seed,
        "dataset": _described(dataset),
        "inputs": loaded.fingerprints,
        "refused": tuple(refused),
    }
    model = _assembled(provenance, traits, by_trait, data)
    if loaded.herd and whole.everyone:
        calls = data.genotypes.calls if data.genotypes else None
        model = pedigreed.with_everyone(model, of_pedigree, loaded.herd, whole.everyone, calls)
        order = loaded.trial.traits.tolist()
        model = replace(
            model, traits=tuple(sorted(model.traits, key=lambda t: order.index(t.name)))
        )
    pedigree = loaded.herd.pedigree if loaded.herd else None
    return replace(model, pedigree=pedigree, parents=_parentage(loaded, data))


def _on_pedigree(loaded: Loaded, of_markers: FitData) -> FitData:
    assert loaded.herd
    kinship = Kinship(loaded.herd.ancestry, of_markers.population.markers)
    population = Population(None, np.argsort(loaded.trial.ids), kinship=kinship)
    everyone = Relatives(kinship, kinship.ancestry.genotyped_first)
    return replace(of_markers, trial=loaded.trial, population=population, everyone=everyone)


def _parentage(loaded: Loaded, data: FitData) -> HybridParents | None:
    trial, calls = loaded.trial, loaded.parent_calls
    if trial.parents is None:
        return None
    assert trial.pools is not None and trial.pairs is not None and trial.kinship is not None
    calls = calls[data.genotypes.kept] if calls is not None and data.genotypes else None
    return HybridParents(trial.parents, trial.pools, trial.pairs, trial.kinship, calls)


def _trait_models(
    methods: Mapping[str, Method],
    fold_of: Callable[[str, Method], Fold],
    data: FitData,
    setting: FitSetting,
    refused: dict[str, str],
) -> list[TraitModel]:
    """Fit each trait. Those that cannot be fitted are added to `refused`, with the reason."""
    jobs, traits = [], []
    for name, method in methods.items():
        with _sparing_others(name, method, refused):
            job = TraitFit(name, method, fold_of(name, method))
            parts = separate_jobs(job, partial(fold_of, name), data.population.has_matrix)
            jobs.append((job, parts))
    finals = final_fits([part for _, parts in jobs for part in parts], data.population, setting)
    is_large = data.population.size > setting.limits.most_for_exact_errors
    for job, parts in jobs:
        with _sparing_others(job.trait, job.method, refused):
            streamed = finals.streamed_for(parts)
            given = replace(data, population=streamed or data.population)
            trait = trait_model(*rejoined(job, parts, finals.fits), given)
            if trait.on_pedigree and not setting.reliabilities:
                trait = replace(trait, on_pedigree=replace(trait.on_pedigree, precision=None))
            if (streamed or is_large) and not (data.others or data.everyone):
                # Now, while the kernel is at hand.
                trait = replace(trait, values=_values(trait, job.method, given, None))
            traits.append(trait)
    return traits


def _in_memory(
    dataset: Dataset, loaded: Loaded, methods: Sequence[Method], device: str, setting: FitSetting
) -> FitData:
    trial, genotypes, markers, in_store, loadings = loaded.trial, None, None, None, None
    if loaded.genotypes and loaded.markers:
        chosen, store = loaded.markers, loaded.genotypes.path
        size = chosen.n_markers * chosen.n_individuals * chosen.calls.dtype.itemsize
        held = size <= setting.limits.most_calls_held or not is_shared(setting.executor, store)
        genotypes = training_panel(loaded.genotypes, chosen, in_memory=held)
        markers, rows = genotypes.markers, chosen.kept
        in_store = replace(markers, calls=chosen.calls, kept=rows[genotypes.kept])
        loadings = None if loaded.loadings is None else loaded.loadings[:, genotypes.kept]
    population = Population(
        markers,
        np.argsort(trial.ids),
        has_matrix=loaded.relationship is not None,
        bases={} if loaded.relationship is None else {"supplied": loaded.relationship},
        device=device,
        read_places=genotypes.panel.places if genotypes else None,
    )
    others = None
    if any(reads_matrix(method, population) for method in methods):
        others = others_in_matrix(dataset, loaded, in_store)
    elif population.has_matrix and markers:
        inform("No method here reads the relationship matrix, so the model rests on the markers.")
    return FitData(trial, population, genotypes, loadings, others)


def _assembled(
    provenance: dict[str, Any], traits: list[TraitModel], methods: dict[str, Method], data: FitData
) -> Model:
    """Build the model. It keeps the genotypes if a predictor reads them, but no supplied matrix.

    Values of its own individuals that it could not compute later are computed now.
    """
    on_matrix = {t.name for t in traits if reads_matrix(methods[t.name], data.population)}
    needs_calls = any(reads_kernel(t.predictor) for t in traits if t.name not in on_matrix)
    if on_matrix or data.others or not needs_calls:
        targets = data.others.targets(data.population) if data.others else None
        traits = [
            replace(t, values=t.values or _values(t, methods[t.name], data, targets))
            for t in traits
        ]
    traits = [replace(t, predictor=None) if t.name in on_matrix else t for t in traits]
    panel = data.genotypes.panel if data.genotypes else Panel.empty()
    calls = data.genotypes.calls if data.genotypes and needs_calls else None
    return Model(provenance, tuple(traits), panel, calls, _individuals(data))


def _values(trait: TraitModel, method: Method, data: FitData, others: Targets | None) -> Values:
    """Values of the model's individuals; NaN for the ungenotyped if the method reads markers."""
    blocks = [first_values(trait, data.population, data.population.size)]
    if data.others and others:
        by_markers = reads_markers(method, data.population) or trait.structure is not None
        count = data.others.n_genotyped if by_markers else len(data.others.ids)
        blocks += [first_values(trait, others, count)] if count else []
    return {name: _padded(column, data.size) for name, column in joined(blocks).items()}


def _padded(column: np.ndarray, size: int) -> np.ndarray:
    return np.concatenate([column, np.full((size - len(column), *column.shape[1:]), np.nan)])


def _individuals(data: FitData) -> Individuals:
    ids, sums = data.trial.ids, data.genotypes.call_sums if data.genotypes else np.empty((2, 0))
    if data.others:
        ids = np.concatenate([ids, data.others.ids])
        if data.genotypes and data.others.markers:
            sums = np.hstack([sums, data.genotypes.panel.call_sums(data.others.markers)])
    return Individuals(ids.astype(np.dtypes.StringDType()), *(_padded(s, len(ids)) for s in sums))


def _described(dataset: Dataset) -> dict[str, Any]:
    """The data set's keys, with file names in place of paths, since a model may be shared."""
    keys = dataset.model_dump(mode="json", exclude_defaults=True)
    for key in {*FILE_KEYS, "published_folds"} & set(keys):
        keys[key] = ", ".join(file_name(location) for location in np.ravel(keys[key]))
    return keys


def _fold(dataset: Dataset, trial: Trial, seed: int, trait: str, method: Method) -> Fold:
    """A fold that trains on every record of the trait."""
    if reason := method.lacks(dataset):
        raise FitError(reason)
    everything = Splits(np.full((1, len(trial.individual)), NEVER))
    cell = Cell("", trial.traits.tolist().index(trait), 1, 0, transform_of(dataset, trial, trait))
    return Fold.of(trial, everything, cell, seed, method)


@contextmanager
def _sparing_others(trait: str, method: Method, refused: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except FitError as error:
        refused[trait] = str(refusal(trait, method, error))
