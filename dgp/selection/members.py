"""Ensembles whose members differ in whether they take repeated records.

A sweep gives each member single records or individuals' means, and so must the final fit.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from dgp.models.batch import Fit, FitError
from dgp.models.method import BlendedMethod, Method, succeeded
from dgp.sweep.fold import Fold

from .final_fits import TraitFit


def separate_jobs(
    job: TraitFit, fold_of: Callable[[Method], Fold], has_matrix: bool
) -> list[TraitFit]:
    """A job for each member if they need different folds, and else the job itself."""
    members = job.method.ingredients(has_matrix) if isinstance(job.method, BlendedMethod) else ()
    differ = job.fold.averaging and any(member.repeated_records for member in members)
    if not differ or job.fold.inner:  # a blend is calibrated as a whole
        return [job]
    return [
        TraitFit(f"{job.trait} (member {number})", member, fold_of(member))
        for number, member in enumerate(members, 1)
    ]


def rejoined(
    job: TraitFit, parts: list[TraitFit], fits: Mapping[str, Fit | FitError]
) -> tuple[TraitFit, Fit]:
    """Combine the fits of a job's `separate_jobs`. Also returns the job, with the right fold."""
    if len(parts) == 1:
        return job, succeeded(fits[job.trait])
    assert isinstance(job.method, BlendedMethod)
    members = []
    for part in parts:
        fit = succeeded(fits[part.trait])
        members.append(replace(fit, predictor=part.fold.predictor(fit)))
    by_record = next(part.fold for part in parts if part.method.repeated_records)
    return replace(job, fold=by_record), job.method.combine(members)
