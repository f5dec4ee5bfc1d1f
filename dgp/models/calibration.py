"""Giving a link to a fit that took a class or a count as continuous."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dgp.relationships.population import Targets
from dgp.solvers.linear.mixed import NotConverged

from .batch import Batch, Fit, FitError, Prediction, TrainingSet
from .method import Method, succeeded
from .outcomes import calibrate

CALIBRATION_FOLDS = 3


class InnerFold(NamedTuple):
    rows: np.ndarray  # the training records that it holds out
    training: TrainingSet
    predict: Callable[[Fit, Targets], Prediction]  # of those records


def calibrated(
    fit: Fit,
    method: Method,
    batch: Batch,
    linked: TrainingSet,
    given: np.ndarray,
    folds: Sequence[InnerFold],
) -> Fit:
    """`fit` is the method's of the continuous values `given`. It is fitted again to each fold."""
    held_out = np.full(len(given), given.mean())  # for a record that no fold can leave out
    sets, route = [fold.training for fold in folds], replace(batch.route, error_draws=0)
    for k, found in method.fit(Batch(batch.population, sets, route=route)) if sets else ():
        held_out[folds[k].rows] = folds[k].predict(succeeded(found), batch.population).predicted
    try:
        link, calibration = calibrate(linked, given, held_out)
    except NotConverged as error:
        raise FitError(str(error)) from None
    return replace(fit, link=link, calibration=calibration)
