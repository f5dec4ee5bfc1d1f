"""Training on every record."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from dgp.cluster import Executor
from dgp.errors import InputError
from dgp.methods.candidates import for_candidates, training_values
from dgp.methods.registry import name_of
from dgp.models.batch import Fit, FitError, Predictor, Records
from dgp.models.method import Method, succeeded
from dgp.models.predictors import KernelPredictor, MarkerPredictor
from dgp.models.training import AveragedPredictor, marker_effects
from dgp.notices import warn
from dgp.planning.cells import Cell
from dgp.relationships.population import Population
from dgp.study.dataset import FILE_KEYS, Dataset
from dgp.study.loading import load
from dgp.study.locations import file_name
from dgp.study.splits import NEVER, Splits
from dgp.study.trial import Trial
from dgp.sweep.fold import Fold
from dgp.version import __version__

from .contents import TraitModel
from .final_fits import TraitFit, final_fits, refusal
from .model import Model
from .panel import training_panel
from .schema import reads_kernel


def fit_model(
    dataset: Dataset,
    methods: Method | Mapping[str, Method],
    seed: int,
    executor: Executor,
    device: str = "cpu",
) -> Model:
    """`methods` is one for all traits, or one by trait."""
    dataset = _without_matrix(dataset)
    with tempfile.TemporaryDirectory(prefix="dgp-") as cache:
        loaded = load(dataset, Path(cache))
        assert loaded.genotypes and loaded.markers
        panel, calls, kept = training_panel(loaded.genotypes, loaded.markers)
    trial, loadings = loaded.trial, None if loaded.loadings is None else loaded.loadings[:, kept]
    order = np.argsort(trial.ids)
    population = Population(panel.markers(calls), order, device=device)
    refused, jobs, traits = dict(loaded.refused), [], []
    for k, name in enumerate(trial.traits.tolist()):
        method = methods if isinstance(methods, Method) else methods[name]
        with _sparing_others(name, method, refused):
            jobs.append(_job(dataset, trial, k, method, seed))
    fits = final_fits(jobs, population, executor)
    for job in jobs:
        with _sparing_others(job.trait, job.method, refused):
            fit = succeeded(fits[job.trait])
            traits.append(_trait_model(job, fit, trial, population, loadings))
    if not traits:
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
    needs_calls = any(reads_kernel(trait.predictor) for trait in traits)
    return Model(provenance, tuple(traits), panel, calls if needs_calls else None)


def _without_matrix(dataset: Dataset) -> Dataset:
    if not (dataset.genotypes or dataset.simulated):
        raise InputError(
            f"{dataset.name} has a relationship matrix and no markers. Candidates are known by "
            "their markers alone, so a model for them needs genotypes."
        )
    if dataset.relationship:
        warn("The supplied relationship matrix has no candidates, so the markers are used instead.")
    return dataset.model_copy(update={"relationship": None, "folds": None})


def _described(dataset: Dataset) -> dict[str, Any]:
    """With the files' names only: a model is shared, and the folders are no one else's concern."""
    keys = dataset.model_dump(mode="json", exclude_defaults=True)
    for key in {*FILE_KEYS, "published_folds"} & set(keys):
        keys[key] = ", ".join(file_name(location) for location in np.ravel(keys[key]))
    return keys


def _job(dataset: Dataset, trial: Trial, trait: int, method: Method, seed: int) -> TraitFit:
    name, everything = str(trial.traits[trait]), Splits(np.full((1, len(trial.individual)), NEVER))
    cell = Cell("", trait, 1, 0, dataset.transform_of(name))
    return TraitFit(name, method, Fold.of(trial, everything, cell, seed, method))


@contextmanager
def _sparing_others(trait: str, method: Method, refused: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except FitError as error:
        refused[trait] = str(refusal(trait, method, error))


def _trait_model(
    job: TraitFit, fit: Fit, trial: Trial, population: Population, loadings: np.ndarray | None
) -> TraitModel:
    fold, records = job.fold, job.fold.unaveraged.records
    effects = marker_effects(fit.predictor, population)
    predictor = for_candidates(
        _by_effects(fold.predictor(fit), effects), population, fold.training.records, effects
    )
    design, weight = records.design.mean(axis=0), float(np.median(records.weight))
    # Only the fixed effects are read from these predictions, so any individual serves.
    at_mean = predictor.predict(population, Records(np.arange(1), design[None], np.array([weight])))
    if not np.isfinite([at_mean.predicted, at_mean.lower, at_mean.upper]).all():
        raise FitError("the predictions are not finite")
    structure = None
    if loadings is not None:
        # Unlike other covariates, the components are genetic, and known for every candidate.
        steps = np.eye(len(trial.effects))[-len(loadings) :, fold.columns]
        moved = Records(np.zeros(len(steps), int), design + steps, np.ones(len(steps)))
        structure = (predictor.predict(population, moved).predicted - at_mean.predicted) @ loadings
        effects = None if effects is None else effects + structure
    baseline, centres = float(at_mean.predicted[0] - at_mean.genetic[0]), None
    if fold.transform:
        values = training_values(predictor, population, records, population.order)[:2]
        if structure is not None and population.markers:
            values += population.markers.scores(structure)[population.order]
        centres = tuple(fold.transform.undo(baseline + values).mean(axis=1).tolist())
    notes = tuple(note.message for note in [*fit.notes, *fold.notes])
    for note in notes:
        warn(f"{job.trait}: {note}.")
    return TraitModel(
        job.trait,
        {"method": name_of(job.method), **job.method.identity()},
        n_individuals=len(np.unique(records.individual)),
        n_records=len(records),
        parameters=fold.fixed_effects(trial, fit) | dict(fit.parameters),
        notes=notes,
        transform=fold.transform,
        design=design,
        weight=weight,
        baseline=baseline,
        effects=effects,
        structure=structure,
        predictor=predictor,
        centres=centres,
    )


def _by_effects(predictor: Predictor, effects: np.ndarray | None) -> Predictor:
    """A linear kernel's model as marker effects, which need no training genotypes."""
    if isinstance(predictor, AveragedPredictor):
        return AveragedPredictor(_by_effects(predictor.of_means, effects), predictor.averaging)
    if isinstance(predictor, KernelPredictor) and effects is not None:
        return MarkerPredictor(predictor.fixed, effects, predictor.interval)
    return predictor
