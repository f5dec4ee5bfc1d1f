"""Ensembles whose members differ in whether they take repeated records.

A sweep gives each member the records in its own form, and so must the final fit.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from dgp.methods.ensemble import Ensemble, EnsemblePredictor
from dgp.methods.registry import name_of
from dgp.models.batch import Fit, FitError, Note
from dgp.models.method import Method, succeeded
from dgp.sweep.fold import Fold

from .final_fits import TraitFit


def _shares(method: Method) -> list[tuple[Method, float]]:
    """The methods that it averages, at any depth, and their weights."""
    if not isinstance(method, Ensemble):
        return [(method, 1.0)]
    weights = method.weights or [1.0] * len(method.members)
    return [
        (inner, share * weight / sum(weights))
        for member, weight in zip(method.members, weights, strict=True)
        for inner, share in _shares(member)
    ]


def separate_jobs(job: TraitFit, fold_of: Callable[[Method], Fold]) -> list[TraitFit]:
    """A job for each member if they need different folds, and else the job itself."""
    members = [member for member, _ in _shares(job.method)]
    if not job.fold.averaging or not any(member.repeated_records for member in members):
        return [job]
    return [
        TraitFit(f"{job.trait} (member {number})", member, fold_of(member))
        for number, member in enumerate(members, 1)
    ]


def rejoined(
    job: TraitFit, parts: list[TraitFit], fits: Mapping[str, Fit | FitError]
) -> tuple[TraitFit, Fit]:
    """The fit of `job` from those of its `separate_jobs`, and the job with a fold that suits it."""
    if len(parts) == 1:
        return job, succeeded(fits[job.trait])
    predictors, notes = [], []
    for number, part in enumerate(parts, 1):
        fit, member = succeeded(fits[part.trait]), f"member {number} ({name_of(part.method)})"
        predictors.append(part.fold.predictor(fit))
        notes += [Note(note.kind, f"{member}: {note.message}") for note in fit.notes]
    weights = np.array([share for _, share in _shares(job.method)])
    by_record = next(part.fold for part in parts if part.method.repeated_records)
    blend = Fit(EnsemblePredictor(tuple(predictors), weights), "blend", notes=notes)
    return replace(job, fold=by_record), blend
