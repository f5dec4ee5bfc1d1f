"""From a data set's records to the training set that a method expects."""

from dataclasses import dataclass, replace

import numpy as np

from dgp.relationships.population import Population, Targets
from dgp.solvers.linear.mixed import Means

from .batch import FitError, Prediction, Predictor, Records, TrainingSet
from .heritability import Replication, typical_noise
from .predictors import widened

# Of the variance between individuals, the share that is taken to be beyond the markers' reach.
UNMARKED = 0.5


def independent_columns(design: np.ndarray) -> np.ndarray:
    """The columns that are not combinations of earlier ones."""
    # Centring first keeps a covariate such as a date from looking like the intercept.
    centred = design[:, 1:] - design[:, 1:].mean(axis=0)
    constant = np.ptp(design[:, 1:], axis=0) == 0
    scaled = centred / np.where(constant, np.inf, np.linalg.norm(centred, axis=0))
    gram, kept = scaled.T @ scaled, [0]
    for j in range(len(gram)):
        if gram[j, j] > 1e-10:
            kept.append(j + 1)
            gram -= np.outer(gram[j], gram[j] / gram[j, j])
    return np.array(kept)


def training_set(
    records: Records, response: np.ndarray, held_out: Records, seed: int, split_seed: int
) -> tuple[TrainingSet, np.ndarray]:
    """The set with a design of full rank, and the columns of the design that it kept."""
    columns = independent_columns(records.design)
    records, held_out = (replace(r, design=r.design[:, columns]) for r in (records, held_out))
    return TrainingSet(records, response, held_out, seed, split_seed), columns


def marker_effects(predictor: Predictor, population: Population) -> np.ndarray | None:
    """The effects per allele copy, for a model that is linear in the markers."""
    return getattr(predictor, "marker_effects", lambda _: None)(population)


@dataclass(frozen=True)
class Averaging:
    """How repeated records became one mean per individual, and the way back to a record.

    A record is y = X b + t + e, with var(e) = var_e / weight, and t its individual's whole effect.
    """

    removed: np.ndarray  # b, by generalised least squares with independent individuals
    basis: np.ndarray  # X @ basis is constant within individuals: the method estimates it again
    var_e: float
    var_e_in_means: float  # what is left of var_e in a mean of weight 1
    covariance: np.ndarray | None = None  # of `removed`, less what the method estimates again

    def records(self, records: Records) -> Records:
        return Records(records.individual, records.design @ self.basis, np.ones(len(records)))

    def restore(self, of_means: Prediction, records: Records) -> Prediction:
        """Add the covariates' effects, and exchange a mean's residual variance for a record's."""
        added = self.var_e / records.weight
        if self.covariance is not None:
            added = added + np.vecdot(records.design @ self.covariance, records.design)
        found = widened(widened(of_means, -self.var_e_in_means), added)
        effects = records.design @ self.removed
        levels = {name: vars(found)[name] + effects for name in ("predicted", "lower", "upper")}
        return replace(found, **levels)


@dataclass(frozen=True)
class AveragedPredictor:
    """A model that was fitted to individuals' means, predicting single records."""

    of_means: Predictor
    averaging: Averaging

    @property
    def fixed(self) -> np.ndarray:
        if (own := getattr(self.of_means, "fixed", None)) is None:
            return np.empty(0)
        return self.averaging.removed + self.averaging.basis @ own

    def predict(self, targets: Targets, records: Records) -> Prediction:
        prediction = self.of_means.predict(targets, self.averaging.records(records))
        return self.averaging.restore(prediction, records)

    def marker_effects(self, population: Population) -> np.ndarray | None:
        return marker_effects(self.of_means, population)


@dataclass(frozen=True)
class NullFit:
    """The fit that knows nothing of markers: y = X b + t + e, with independent individuals.

    Where the markers explain nothing, the error of this b is independent of every contrast of
    the records, and so of whatever any method learns from them. That of least squares is not.
    """

    means: Means
    basis: np.ndarray  # X @ basis is constant within individuals
    var_t: float
    var_e: float
    fixed: np.ndarray

    @classmethod
    def of(cls, training: TrainingSet) -> "NullFit":
        records = training.records
        means = Means.of(records.individual, records.design, records.weight, training.response)
        if not means.n_within:
            return cls(means, np.eye(records.design.shape[1]), 0, 1, means.fixed())
        basis = _constant_within(means.design[len(means.individual) :], records)
        var_t, var_e = means.variances(varying=len(basis) - basis.shape[1])
        return cls(means, basis, var_t, var_e, means.fixed(var_t, var_e))

    def covariance_within(self) -> np.ndarray:
        """Of the part of b that contrasts within individuals bear on."""
        white = self.means.design * np.sqrt(self.means.precision(self.var_t, self.var_e))[:, None]
        whole, between = (np.linalg.inv(np.linalg.qr(own).R) for own in (white, white @ self.basis))
        between = self.basis @ between
        return whole @ whole.T - between @ between.T


def averaged(training: TrainingSet, null: NullFit) -> tuple[TrainingSet, Averaging | None]:
    """The set with one record per individual. One that has no repeats comes back as it is.

    A mean of total weight W misses the genetic value by the individual's own term and by its
    residuals, so its weight is 1 / (UNMARKED var_t + var_e / W), scaled to average 1.
    """
    records, means, basis, var_e = training.records, null.means, null.basis, null.var_e
    if not means.n_within:
        return training, None
    n = len(means.individual)
    if n < basis.shape[1] + 2:
        raise FitError(f"{n} training individuals are too few")
    weight = 1 / (UNMARKED * null.var_t + var_e / means.weight)
    weight /= weight.mean()
    left = var_e * float(np.mean(weight / means.weight))
    averaging = Averaging(null.fixed, basis, var_e, left, null.covariance_within())
    first = np.sort(np.unique(records.individual, return_index=True)[1])
    of_means = replace(
        training,
        # The design is taken from a record, since a weighted mean of ones is not exactly 1.
        records=Records(means.individual, records.design[first] @ basis, weight),
        response=(means.response - means.design @ null.fixed)[:n],
        held_out=averaging.records(training.held_out),
        replication=Replication(var_e, *map(typical_noise, (records.weight, means.weight))),
    )
    return of_means, averaging


def _constant_within(within: np.ndarray, records: Records) -> np.ndarray:
    """Combinations of the design's columns that no contrast within an individual can see."""
    design, weight = records.design[:, 1:], records.weight
    spread = np.sqrt(weight @ (design - np.average(design, axis=0, weights=weight)) ** 2)
    _, sizes, directions = np.linalg.svd(within[:, 1:] / spread)
    unseen = directions[np.count_nonzero(sizes > 1e-7) :] / spread
    basis = np.eye(len(spread) + 1, len(unseen) + 1)
    for k, direction in enumerate(unseen, 1):
        basis[1:, k] = direction / direction[np.abs(direction).argmax()]
    return basis
