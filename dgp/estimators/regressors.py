"""The base of the scikit-learn regressors."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from dgp.errors import InputError, first_few, unknown
from dgp.methods.errorless import without_errors
from dgp.models.batch import Records
from dgp.study.families import CONTINUOUS, Family
from dgp.study.outliers import stray_values
from dgp.study.types import LARGEST_COUNT

from .base import Estimator, make_records, require_same_order

FAMILIES = {"continuous": CONTINUOUS, "count": Family("count")}


class Regressor(RegressorMixin, Estimator):
    """A method of dgp as a scikit-learn regressor.

    y is continuous, even if it has two values: for classes there is a classifier. With
    `family="count"`, y is a Poisson count, and the model is that of its log rate, as are the
    estimates and the breeding values. Predictions are then expected counts. A method that cannot
    fit counts fits log(1 + y), and three inner folds then calibrate it.

    Attributes
    ----------
    dispersion_ : float, optional
        For counts, the variance of a record's log rate around the model's.
    """

    family: str
    outliers: str

    def fit(self, X: Any, y: Any, sample_weight: Any = None, covariates: Any = None) -> Self:
        """Fit the model, and return the estimator.

        Parameters
        ----------
        X : (samples, markers) array
            Dosages such as 0/1/2, 0/1 or -1/0/1, or other numeric predictors.
        y : (samples,) array
            One phenotype for each row of X, paired by position. None may be missing.
        sample_weight : (samples,) array, optional
            A record's residual variance is σ² / weight. A weight of 0 leaves it out. For counts,
            every other weight must be 1.
        covariates : (samples,) or (samples, covariates) array, optional
            Numeric columns, whose effects are not penalised. An intercept is always added.

        Raises
        ------
        InputError
            If a parameter is not valid, or the data do not suit the method.
        """
        self.as_method()
        if self.family not in FAMILIES:
            raise unknown("family", self.family, FAMILIES)
        require_same_order(X, y, sample_weight, covariates)
        X, y = self._checked_with(X, y, numeric=True)
        records, y = make_records(len(X), covariates, sample_weight), y.astype(float)
        judged = used = records.weight > 0
        if self.family == "count":
            _require_counts(y[used])
            _require_equal_weights(records[used])
            judged = used & (y > 0)  # zeros are no code for a missing value
        used = used & ~_strays(y, records, judged, self.outliers)
        if used.sum() < 3:
            raise InputError("Fewer than 3 samples have a weight above zero.")
        records = self._learn_markers(X if used.all() else X[used], records[used])
        if np.ptp(y[used]) == 0:
            raise InputError("y is constant, so there is nothing to predict.")
        return self._fit_to(records, y[used], FAMILIES[self.family])

    def predict(self, X: Any, covariates: Any = None) -> np.ndarray:
        """Predict phenotypes.

        Parameters
        ----------
        X : (samples, markers) array
            The markers of `fit`, in the same order and coding.
        covariates : (samples,) or (samples, covariates) array, optional
            Needed if `fit` had them.

        Returns
        -------
        (samples,) array
            The intercept, the covariates' effects and the genetic value, in the units of y. For
            counts, the expected count.
        """
        X, records = self._inputs(X, covariates)
        predictor = (
            self._with_errors_of(X) if self._outcome else without_errors(self.fit_.predictor)
        )
        return self._table(predictor, X, records, "predicted")[:, 0]

    def predict_interval(
        self, X: Any, covariates: Any = None, sample_weight: Any = None
    ) -> np.ndarray:
        """Give a 90% interval for a new record of each sample.

        Parameters
        ----------
        X : (samples, markers) array
            The markers of `fit`, in the same order and coding.
        covariates : (samples,) or (samples, covariates) array, optional
            Needed if `fit` had them.
        sample_weight : (samples,) array, optional
            The weights of the new records; 1 by default. A lighter record has a wider interval.

        Returns
        -------
        (samples, 2) array
            The lower and the upper bound.
        """
        X, records = self._inputs(X, covariates, sample_weight)
        if self._outcome:
            _require_equal_weights(records)
        return self._table(self._with_errors_of(X), X, records, "lower", "upper")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family == "count"
        return tags


def _require_counts(y: np.ndarray) -> None:
    if len(bad := y[(y < 0) | (y % 1 > 0) | (y > LARGEST_COUNT)]):
        raise InputError(
            f"A count is a whole number from 0 to {LARGEST_COUNT:,}, and y holds "
            f"{first_few(f'{value:g}' for value in bad)}."
        )


def _require_equal_weights(records: Records) -> None:
    if (records.weight != 1).any():
        raise InputError(
            "A count's variance follows from its mean, so its sample_weight must be 1."
        )


def _strays(y: np.ndarray, records: Records, used: np.ndarray, outliers: str) -> np.ndarray:
    """The outliers of y to leave out. Raises if there are any and `outliers` is "refuse"."""
    if outliers not in ("refuse", "drop", "keep"):
        raise unknown("choice of outliers", outliers, ("refuse", "drop", "keep"))
    stray = np.zeros(len(y), bool)
    if outliers != "keep" and used.any():
        stray[used] = stray_values(y[used], records.weight[used], records.design[used].T)
    if stray.any() and outliers == "refuse":
        raise InputError(
            f"y has values far from the rest: {first_few(f'{v:g}' for v in y[stray])}, at "
            f"positions {first_few(np.flatnonzero(stray))}. Correct them, leave out those that "
            'mean missing, or set outliers="drop" or "keep".'
        )
    return stray
