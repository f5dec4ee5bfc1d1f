"""What a model keeps of each individual's records of a trait."""

import numpy as np

from dgp.methods.across.predictor import AcrossPredictor
from dgp.methods.ensemble import EnsemblePredictor
from dgp.methods.mixed.predictors import Blups
from dgp.models.batch import Predictor
from dgp.sweep.fold import Fold

from .contents import Phenotyped


def phenotyped(fold: Fold, predictor: Predictor, size: int, genetic: np.ndarray) -> Phenotyped:
    """Summarise `size` individuals' records. `genetic` marks design columns not to adjust for."""
    return Phenotyped(
        n_records=np.bincount(fold.unaveraged.records.individual, minlength=size),
        adjusted_mean=adjusted_means(fold, size, genetic),
        individual_effect=individual_effects(predictor, size),
    )


def adjusted_means(fold: Fold, size: int, genetic: np.ndarray) -> np.ndarray:
    """Each individual's weighted mean record, moved to the mean covariates; NaN if it has none."""
    training, null, records = fold.unaveraged, fold.null, fold.unaveraged.records
    individuals, total, residuals = null.residual_means(records, training.response)
    centre, means = records.design.mean(axis=0), np.full(size, np.nan)
    kept = (records.design - centre) @ np.where(genetic, null.fixed, 0)
    kept = np.bincount(records.individual, records.weight * kept)[individuals] / total
    means[individuals] = centre @ null.fixed + kept + residuals
    if fold.family.kind == "count":
        return np.maximum(np.expm1(means), 0)
    if fold.family.classes:
        return np.clip(means, *fold.family.values[[0, -1]])
    return fold.transform.undo(means) if fold.transform else means


def individual_effects(predictor: Predictor, size: int) -> np.ndarray:
    """What the predictor adds to an individual's genetic value where it knows its ID."""
    if isinstance(predictor, EnsemblePredictor):
        return predictor.weights @ [individual_effects(m, size) for m in predictor.members]
    if isinstance(predictor, Blups | AcrossPredictor):
        return np.bincount(predictor.individuals, predictor.own_effects, size)
    return np.zeros(size)
