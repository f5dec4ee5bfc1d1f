"""Standardising the response, for learners that have no fixed effects of their own."""

from dataclasses import dataclass

import numpy as np

from dgp.solvers.linear.spectral import fixed_effects

from .batch import Records, TrainingSet

NOTHING_LEFT = "there are no more records than fixed effects"


@dataclass(frozen=True)
class Standardized:
    """response = design fixed + sd values, and the values have a weighted variance of 1."""

    fixed: np.ndarray
    sd: float
    values: np.ndarray

    @classmethod
    def of(cls, training: TrainingSet) -> "Standardized":
        records, y = training.records, training.response
        fixed = fixed_effects(records.design, records.weight, y)
        left = y - records.design @ fixed
        sd = float(np.sqrt(mean_square(left, records)))
        if sd <= 1e-13 * np.abs(y).max():  # nothing but rounding is left to explain
            return cls(fixed, 1.0, np.zeros(len(y)))
        return cls(fixed, sd, left / sd)


def mean_square(residuals: np.ndarray, records: Records) -> np.ndarray:
    """The weighted mean of (..., records) squares."""
    return residuals**2 @ records.weight / records.weight.sum()


def inner_weights(training: TrainingSet, n_folds: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights as (1 + folds, records), and the row in which each record is held out.

    Row 0 is the whole set. Row k gives the records of the k-th inner fold weight 0.
    """
    row = training.inner_folds(n_folds) + 1
    return training.records.weight * (row != np.arange(row.max() + 1)[:, None]), row
