"""The null fit, which uses no markers: y = X b + (the design's terms) + t + e.

t is an individual's whole effect, and individuals are independent. If the markers explain nothing,
the errors of this fit's effects are independent of whatever a method learns from the records. Those
of ordinary least squares are not.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from dgp.solvers.linear.mixed import NotConverged
from dgp.solvers.linear.spectral import fixed_effects
from dgp.solvers.terms.choice import EXACT, Solver

from .batch import FitError, LevelEffects, Records, TrainingSet
from .terms import INDIVIDUAL, count_levels, distinct

TOO_FEW = "{} training records are too few for the covariates' effects"
EXPLAINED = "the covariates explain the trait exactly in the training set"
LEAST_DEGREES = 2


@dataclass(frozen=True)
class NullFit:
    fixed: np.ndarray  # b, at average levels
    levels: LevelEffects = field(default_factory=LevelEffects)
    var_t: float = 0  # without repeated records, t is part of e
    var_e: float = 1
    covariance: np.ndarray | None = None  # of `fixed`, unless it is by least squares
    # What each held-out record's own levels add to the variance of its effects' error.
    level_variance: np.ndarray | float = 0
    # The share of each individual's mean that the design's random effects absorb.
    leverage: np.ndarray | float = 0
    implied: tuple[int, ...] = ()  # columns of the design that the fixed terms account for

    @classmethod
    def of(
        cls, training: TrainingSet, solver: Solver = EXACT, *, adjusts: bool = True
    ) -> "NullFit":
        """Fit by least squares, or by REML if there are repeated records or terms.

        With `adjusts` false, it skips the errors that are only needed to adjust individuals' means.
        """
        records, y = training.records, training.response
        if not (records.are_replicated or training.terms):
            _check_degrees(len(y), len(y) - records.design.shape[1])
            fixed = fixed_effects(records.design, records.weight, y)
            _check_residuals(y - records.design @ fixed, y)
            return cls(fixed)
        try:
            return _by_reml(training, solver, adjusts)
        except (NotConverged, np.linalg.LinAlgError) as error:
            raise FitError(f"the effects of the trial's design were not found: {error}") from None

    def residual_means(self, records: Records, response: np.ndarray) -> tuple[np.ndarray, ...]:
        """The genotyped training individuals, their total weights, and their adjusted means.

        The design's effects are subtracted. Random effects are as the other individuals estimate
        them, or else a plot's spatial trend would take a part of its genetic value.
        """
        units, owner = distinct(records.levels([INDIVIDUAL]), [INDIVIDUAL])
        total = np.bincount(owner, records.weight)
        means = np.bincount(owner, records.weight * (response - self.on(records))) / total
        return units[INDIVIDUAL], total, means / (1 - self.leverage)

    def on(self, records: Records) -> np.ndarray:
        """The sum of each record's effects."""
        return records.design @ self.fixed + self.levels.on(records)


def _check_degrees(n_records: int, degrees: int) -> None:
    if degrees < LEAST_DEGREES:
        raise FitError(TOO_FEW.format(n_records))


def _check_residuals(residuals: np.ndarray, response: np.ndarray) -> None:
    if np.std(residuals) < 1e-10 * np.std(response):
        raise FitError(EXPLAINED)


def _by_reml(training: TrainingSet, solver: Solver, adjusts: bool) -> NullFit:
    from dgp.solvers.terms.model import Covariance
    from dgp.solvers.terms.search import Search

    from .levels import LevelDesign, LevelErrors, units_of

    records, held_out = training.records, training.held_out
    design, owner = LevelDesign(training.terms, records), units_of(records, [INDIVIDUAL])[1]
    unit, kernels = np.full(len(records), -1), []
    if records.are_replicated:
        unit, kernels = owner, [Covariance(np.ones(owner.max() + 1), 1)]
    search = Search(design.model(training.response, unit, kernels), solver, training.split_seed)
    _check_degrees(len(records), search.equations.degrees)
    _check_residuals(search.equations.residuals, training.response)
    point = search.optimum().point
    errors, prior = LevelErrors.of(design, point), point.system.prior
    covariance, var_t = errors.at_average()[0], float(prior.kernel_variances.sum())
    implied = np.setdiff1d(np.arange(1, design.n_slopes), search.equations.kept).tolist()
    fit = NullFit(*design.effects(point), var_t, prior.var_e, covariance, implied=tuple(implied))
    if adjusts and training.terms:
        at_average = np.vecdot(held_out.design @ covariance, held_out.design)
        fit = replace(fit, level_variance=np.nan_to_num(errors.of_records(held_out) - at_average))
    if adjusts and count_levels(training.terms)[1]:
        variances = var_t + prior.var_e / np.bincount(owner + 1, records.weight)[1:]
        fit = replace(fit, leverage=np.minimum(errors.of_means(owner) / variances, 1 - 1e-9))
        if not kernels:  # a method's errors on such means hold the usual error of adjustment
            usual = np.median(variances * fit.leverage / (1 - fit.leverage))
            fit = replace(fit, level_variance=np.maximum(fit.level_variance - usual, 0))
    return fit
