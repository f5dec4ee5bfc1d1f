"""From one trait's fit to its part of a model."""

from dataclasses import dataclass

import numpy as np

from dgp.methods.candidates import by_effects, for_candidates, training_values
from dgp.methods.registry import name_of
from dgp.models.batch import Fit, FitError, Records
from dgp.models.regions import labelled_regions
from dgp.models.training import marker_effects
from dgp.notices import warn
from dgp.relationships.pedigree.relatives import Relatives
from dgp.relationships.population import Population
from dgp.study.trial import Trial

from . import pedigreed
from .contents import TraitModel
from .final_fits import TraitFit
from .panel import Training
from .phenotyped import phenotyped
from .supplied import Others, reads_matrix, with_base


@dataclass(frozen=True)
class FitData:
    """A data set in memory, as the final fits and the model's own list need it."""

    trial: Trial
    population: Population
    genotypes: Training | None
    loadings: np.ndarray | None  # of the principal components, at the panel's markers
    others: Others | None
    everyone: Relatives | None = None  # in the pedigree, where the population is known by one

    @property
    def size(self) -> int:
        """The number of the model's individuals."""
        return self.population.size + (len(self.others.ids) if self.others else 0)


def trait_model(job: TraitFit, fit: Fit, data: FitData) -> TraitModel:
    trial, population, loadings = data.trial, data.population, data.loadings
    fold, records = job.fold, job.fold.unaveraged.records
    effects = marker_effects(fit.predictor, population)
    predictor = by_effects(fold.predictor(fit), effects)
    if reads_matrix(job.method, population):
        predictor = with_base(predictor, job.method, population, records)
    elif not data.everyone and job.method.requires != "parents":  # these have their own base
        predictor = for_candidates(predictor, population, records, effects, fit.error_draws)
    # Unlike other covariates, the components are genetic, and known for every candidate.
    first_component = len(trial.effects) - (0 if loadings is None else len(loadings))
    design, weight = records.design.mean(axis=0), float(np.median(records.weight))
    # Only the fixed effects are read from these predictions, so any individual serves.
    at_mean = predictor.predict(
        data.everyone or population, Records(np.arange(1), design[None], np.array([weight]))
    )
    if not np.isfinite([at_mean.predicted, at_mean.lower, at_mean.upper]).all():
        raise FitError("the predictions are not finite")
    structure = None
    if loadings is not None:
        steps = np.eye(len(trial.effects))[first_component:, fold.columns]
        moved = Records(np.zeros(len(steps), int), design + steps, np.ones(len(steps)))
        structure = (predictor.predict(population, moved).predicted - at_mean.predicted) @ loadings
        effects = None if effects is None else effects + structure
    baseline, centres = float(at_mean.predicted[0] - at_mean.genetic[0]), None
    if fold.transform and data.everyone:
        centres = (float(fold.transform.undo(np.array([baseline]))[0]),) * 2
    elif fold.transform:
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
        parameters=fold.parameters(trial, fit),
        notes=notes,
        transform=fold.transform,
        outcome=fold.outcome(fit),
        design=design,
        weight=weight,
        baseline=baseline,
        effects=effects,
        structure=structure,
        predictor=predictor,
        centres=centres,
        phenotyped=phenotyped(fold, fit.predictor, data.size, fold.columns >= first_component),
        values=None,
        loci=_loci(fit, is_linear=effects is not None),
        regions=_regions(fit, data),
        tables={name: dict(columns) for name, columns in fit.tables.items()},
        on_pedigree=pedigreed.on_pedigree(job, fit, data.size, at_mean.pev is not None)
        if data.everyone
        else None,
    )


def _loci(fit: Fit, is_linear: bool) -> dict[str, np.ndarray] | None:
    """The fit's table of effects, unless it says no more than a linear model's effects do."""
    if not fit.effects or not len(fit.effects["marker"]) or (is_linear and "sd" not in fit.effects):
        return None
    return {name: np.asarray(column) for name, column in fit.effects.items()}


def _regions(fit: Fit, data: FitData) -> dict[str, np.ndarray] | None:
    if not (fit.regions and len(fit.regions["lead"]) and data.genotypes):
        return None
    panel = data.genotypes.panel
    return labelled_regions(fit.regions, panel.marker_id, panel.chromosome, panel.position)
