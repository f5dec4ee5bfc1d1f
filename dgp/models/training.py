"""From a data set's records to the training set that a method expects."""

from dataclasses import dataclass, replace

import numpy as np

from dgp.relationships.population import Population, Targets
from dgp.solvers.linear.spectral import estimable_folds
from dgp.study.trial import CHECK

from .batch import FitError, Prediction, Predictor, Records, TrainingSet
from .heritability import Replication, typical_noise
from .null import NullFit
from .predictors import widened
from .terms import INDIVIDUAL, LevelTerm, distinct

# The share of the variance between individuals that the markers are assumed not to explain.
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
    records: Records,
    response: np.ndarray,
    held_out: Records,
    seed: int,
    split_seed: int,
    terms: tuple[LevelTerm, ...] = (),
) -> tuple[TrainingSet, np.ndarray]:
    """The set with a design of full rank, and the columns of the design that it kept."""
    columns = independent_columns(records.design)
    records, held_out = (replace(r, design=r.design[:, columns]) for r in (records, held_out))
    return TrainingSet(records, response, held_out, seed, split_seed, terms=terms), columns


def needed_classes(training: TrainingSet) -> np.ndarray:
    """Each record's class. A link needs a record of each. Counts have two: 0, and the rest."""
    y = training.response
    return (y if training.family.classes else y > 0).astype(int)


def stratified_folds(training: TrainingSet, n_folds: int) -> np.ndarray:
    """Inner folds of a class or a count, with -1 for a record that no fit can do without."""
    y, classes = training.response, needed_classes(training)
    folds = np.empty(len(y), int)
    folds[np.lexsort((training.inner_folds(len(y)), y))] = np.arange(len(y)) % n_folds
    folds[np.bincount(classes)[classes] == 1] = -1
    return estimable_folds(training.records.design, folds)


def marker_effects(predictor: Predictor, population: Population) -> np.ndarray | None:
    """The effects per allele copy, for a model that is linear in the markers."""
    return getattr(predictor, "marker_effects", lambda _: None)(population)


@dataclass(frozen=True)
class Averaging:
    """How repeated records were averaged for each individual, and how to predict a record again.

    A record is y = X b + t + e, with var(e) = var_e / weight, and t its individual's whole effect.
    """

    removed: np.ndarray  # b, by generalised least squares with independent individuals
    basis: np.ndarray  # X @ basis is constant within individuals: the method estimates it again
    var_e: float  # 0 where nothing was averaged, and the method's residual is a record's already
    var_e_in_means: float  # what is left of var_e in a mean of weight 1
    covariance: np.ndarray | None = None  # of `removed`, less what the method estimates again

    def records(self, records: Records) -> Records:
        weight = np.ones(len(records)) if self.var_e else records.weight
        return Records(records.individual, records.design @ self.basis, weight)

    def restore(self, of_means: Prediction, records: Records) -> Prediction:
        """Add the covariates' effects, and exchange a mean's residual variance for a record's."""
        added = self.var_e / records.weight
        if self.covariance is not None:
            added = added + np.vecdot(records.design @ self.covariance, records.design)
        found = widened(widened(of_means, -self.var_e_in_means), added)
        return found.moved(records.design @ self.removed)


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


def averaged(training: TrainingSet, null: NullFit) -> tuple[TrainingSet, Averaging | None]:
    """Reduce the set to one record per individual, less the effects of the trial's design.

    One that has neither repeats nor terms comes back as it is. A mean misses the genetic value by
    the individual's own term and by its noise, which for a total weight W is var_e / W and the
    error of the adjustment. So its weight is 1 / (UNMARKED var_t + noise), scaled to average 1.
    """
    if null.covariance is None:
        return training, None
    genotyped = training.records.individual >= 0
    records = training.records[genotyped]
    individuals, total, means = null.residual_means(records, training.response[genotyped])
    # The design is taken from a record, since a weighted mean of ones is not exactly 1.
    first = np.sort(np.unique(records.individual, return_index=True)[1])
    design, basis = records.design[first], _unseen(training.records)
    basis = basis[:, independent_columns(design @ basis)]
    if len(total) < basis.shape[1] + 2:
        raise FitError(f"{len(total)} training individuals are too few")
    variances = null.var_t + null.var_e / total
    between = basis @ np.linalg.inv(np.linalg.qr(design @ basis / np.sqrt(variances)[:, None]).R)
    noise = variances / (1 - null.leverage) - null.var_t
    weight = 1 / (UNMARKED * null.var_t + noise)
    if training.records.are_replicated:
        weight, var_e = weight / weight.mean(), null.var_e
        left = float(np.mean(weight * noise))
        replication = Replication(var_e, *map(typical_noise, (records.weight, var_e / noise)))
    else:  # the means are records still, and keep their weights' units
        weight, var_e, left, replication = weight * total.mean() / weight.mean(), 0.0, 0.0, None
    averaging = Averaging(null.fixed, basis, var_e, left, null.covariance - between @ between.T)
    of_means = replace(
        training,
        records=Records(individuals, design @ basis, weight),
        response=means,
        held_out=averaging.records(training.held_out),
        replication=replication,
        terms=(),
    )
    return of_means, averaging


def _unseen(records: Records) -> np.ndarray:
    """The combinations of the design's columns that are constant within individuals and checks."""
    design, weight = records.design[:, 1:], records.weight
    if not records.are_replicated or not design.size:
        return np.eye(design.shape[1] + 1)
    entry = distinct(records.levels([INDIVIDUAL, CHECK]), [INDIVIDUAL, CHECK])[1]
    means = np.transpose([np.bincount(entry, weight * column) for column in design.T])
    within = design - (means / np.bincount(entry, weight)[:, None])[entry]
    spread = np.sqrt(weight @ (design - np.average(design, axis=0, weights=weight)) ** 2)
    _, sizes, directions = np.linalg.svd(
        np.linalg.qr(within * np.sqrt(weight)[:, None] / spread, "r")
    )
    unseen = directions[np.count_nonzero(sizes > 1e-7) :] / spread
    basis = np.eye(len(spread) + 1, len(unseen) + 1)
    for k, direction in enumerate(unseen, 1):
        basis[1:, k] = direction / direction[np.abs(direction).argmax()]
    return basis
