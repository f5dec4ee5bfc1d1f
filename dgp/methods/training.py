"""From a data set's records to the training set that a method expects."""

from dataclasses import dataclass, replace

import numpy as np

from dgp.kernels.population import Population, Targets
from dgp.solvers.mixed import Means

from .batch import FitError, Prediction, Predictor, Records, TrainingSet
from .predictors import NORMAL_95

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

    def records(self, records: Records) -> Records:
        return Records(records.individual, records.design @ self.basis, np.ones(len(records)))

    def restore(self, of_means: Prediction, records: Records) -> Prediction:
        """Add the covariates' effects, and exchange a mean's residual variance for a record's."""
        predicted = of_means.predicted + records.design @ self.removed
        below, above = (
            np.sqrt(
                np.maximum(
                    (bound - of_means.predicted) ** 2 / NORMAL_95**2 - self.var_e_in_means, 0
                )
                + self.var_e / records.weight
            )
            * NORMAL_95
            for bound in (of_means.lower, of_means.upper)
        )
        return replace(
            of_means, predicted=predicted, lower=predicted - below, upper=predicted + above
        )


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


def averaged(training: TrainingSet) -> tuple[TrainingSet, Averaging | None]:
    """The set with one record per individual. One that has no repeats comes back as it is.

    A mean of total weight W misses the genetic value by the individual's own term and by its
    residuals, so its weight is 1 / (UNMARKED var_t + var_e / W), scaled to average 1.
    """
    records = training.records
    means = Means.of(records.individual, records.design, records.weight, training.response)
    if not means.n_within:
        return training, None
    n = len(means.individual)
    basis = _constant_within(means.design[n:], records)
    if n < basis.shape[1] + 2:
        raise FitError(f"{n} training individuals are too few")
    var_t, var_e = means.variances(varying=len(basis) - basis.shape[1])
    removed = means.fixed(var_t, var_e)
    weight = 1 / (UNMARKED * var_t + var_e / means.weight)
    weight /= weight.mean()
    averaging = Averaging(removed, basis, var_e, var_e * float(np.mean(weight / means.weight)))
    first = np.sort(np.unique(records.individual, return_index=True)[1])
    # Taken from a record, since a weighted mean of ones is not exactly 1.
    own = Records(means.individual, records.design[first] @ basis, weight)
    response = (means.response - means.design @ removed)[:n]
    held_out = averaging.records(training.held_out)
    return replace(training, records=own, response=response, held_out=held_out), averaging


def _constant_within(within: np.ndarray, records: Records) -> np.ndarray:
    """Combinations of the design's columns that no contrast within an individual can see."""
    design, weight = records.design, records.weight
    spread = np.sqrt(weight @ (design - np.average(design, axis=0, weights=weight)) ** 2)
    varying: list[int] = []
    constant = [np.eye(len(spread))[0]]
    for j in range(1, len(spread)):
        combination = np.zeros(len(spread))
        combination[j] = 1
        combination[varying] = -np.linalg.lstsq(within[:, varying], within[:, j])[0]
        if np.linalg.norm(within @ combination) > 1e-7 * spread[j]:
            varying.append(j)
        else:
            constant.append(combination)
    return np.column_stack(constant)
