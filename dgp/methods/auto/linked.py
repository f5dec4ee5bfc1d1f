"""`auto` on a class or a count: Fisher scoring around each record's left-out prediction.

The working response is z = η + gradient / (the mean curvature), where η is the calibrated
prediction from the other records. Its weights are even, so all rounds share the backgrounds.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.models.batch import TrainingSet
from dgp.models.outcomes import calibrate
from dgp.models.predictors import NORMAL_95, ResidualInterval
from dgp.models.response import Standardized
from dgp.solvers.links import LEAST_DISPERSION, Link, Probit

from .background import Background
from .loci import LociFit

ROUNDS, SWEEPS = 5, 40  # at most, before the last fit
SETTLED = 0.02  # a change in the working response, in its SDs, that is not worth another round
LEAST_NOISE = 0.05  # of the variance of a liability around its prediction


class Latent(NamedTuple):
    """How a fit to a working response is moved to the latent scale."""

    response: Standardized  # the working response's values, with the latent scale's units
    link: Link
    interval: ResidualInterval
    # A prediction is about proportional to the genetic variance, so the calibration's slope scales
    # variances once and not twice. This is the factor that they have beside the square of the SD.
    variance_factor: float


def _working(training: TrainingSet, link: Link, mean: np.ndarray) -> TrainingSet:
    _, gradient, curvature = link.slopes(training.response, mean)
    return replace(training, response=mean + gradient / curvature.mean())


def working_set(
    training: TrainingSet, background: Background, markers: Markers | None, rng: np.random.Generator
) -> TrainingSet:
    """With the working response at which the additive background and its loci have settled."""
    link, intercept = training.start_link()
    working = _working(training, link, np.full(len(training.response), intercept))
    for _ in range(ROUNDS):
        response = Standardized.of(working)
        if not response.values.any():
            break
        fit = LociFit(background, response.values)
        if markers:
            fit.search(markers, rng, SWEEPS, tempers=False)
        left_out = _left_out(working, response, [fit], np.ones(1))
        link, line = calibrate(training, working.response, left_out)
        last, working = working, _working(training, link, line.intercept + line.slope * left_out)
        if np.std(working.response - last.response) < SETTLED * np.std(working.response):
            break
    return working


def _left_out(
    working: TrainingSet, response: Standardized, fits: list[LociFit], weights: np.ndarray
) -> np.ndarray:
    """Each record's prediction without it. The loci have seen it, which their degrees allow for."""
    errors = weights @ [fit.left_out_errors() for fit in fits]
    used = min(weights @ [fit.degrees() for fit in fits] / working.problem().degrees, 0.5)
    predicted = working.response - response.sd * errors / (1 - used)
    return np.where(np.isnan(errors), working.response.mean(), predicted)


def latent(
    training: TrainingSet,
    working: TrainingSet,
    response: Standardized,
    fits: list[LociFit],
    weights: np.ndarray,
) -> Latent:
    """The calibration gives the variance around a prediction: the noise and the fits' errors."""
    link, line = calibrate(training, working.response, _left_out(working, response, fits, weights))
    error = line.slope * response.sd**2 * weights @ [fit.error_variance() for fit in fits]
    unit = 1.0
    if isinstance(link, Probit):
        unit = np.sqrt(max(1 - error, LEAST_NOISE))
        link = Probit(link.cuts / unit)
    else:
        link = replace(link, noise=max(link.noise - error, LEAST_DISPERSION))
    fixed = line.slope * response.fixed + line.intercept * np.eye(len(response.fixed))[0]
    scaled = replace(response, fixed=fixed / unit, sd=line.slope * response.sd / unit)
    reach = NORMAL_95 * np.sqrt(line.variance) / unit
    return Latent(scaled, link, ResidualInterval(-reach, reach), 1 / line.slope)
