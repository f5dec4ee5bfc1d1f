"""The base of the scikit-learn classifiers."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from dgp.errors import InputError, first_few
from dgp.models.batch import Records
from dgp.study.families import MOST_CLASSES, Family

from . import lazy
from .base import Estimator, make_records, require_same_order


class Classifier(ClassifierMixin, Estimator):
    """A method of dgp as a scikit-learn classifier.

    Here y is a class, with labels of any type, and the model is that of its liability: a normal
    value that thresholds cut into the classes. Estimates and breeding values are on that scale. A
    method that cannot fit liabilities fits the classes as numbers, and three inner folds then
    calibrate its probabilities.

    Of two classes, the one that sorts last has the higher liability. More classes share one
    liability if `order` lists them or is "sorted", or if y is an ordered pandas categorical.
    Otherwise each is fitted against the rest, and `breeding_values`, `reliability`, `coef_` and
    `intercept_` gain an axis for the classes. The other estimates are then in `estimators_`.

    Attributes
    ----------
    classes_ : (classes,) array
        The labels in `fit`, sorted. These are the columns of `predict_proba`, whatever the `order`.
    order_ : (classes,) array, optional
        The same from the lowest liability to the highest, if they share one.
    threshold_K_ : float, optional
        The liability between the K-th class of `order_` and the next, for K from 1.
    estimators_ : list, optional
        If the classes have no order, a binary classifier for each of `classes_`.

    Examples
    --------
    >>> y = np.where(y > np.median(y), "tall", "short")
    >>> model = dgp.GBLUPClassifier().fit(X[:80], y[:80])
    >>> model.classes_.tolist(), model.predict_proba(X[80:]).shape
    (['short', 'tall'], (20, 2))
    """

    order: Sequence[Any] | np.ndarray | str | None
    classes_: np.ndarray
    order_: np.ndarray
    estimators_: list[Self]

    def fit(self, X: Any, y: Any, *, covariates: Any = None) -> Self:
        """Fit the model, and return the estimator.

        Parameters
        ----------
        X : (samples, markers) array
            Dosages such as 0/1/2, 0/1 or -1/0/1, or other numeric predictors.
        y : (samples,) array
            One class for each row of X, paired by position. None may be missing.
        covariates : (samples,) or (samples, covariates) array, optional
            Numeric columns, whose effects are not penalised. An intercept is always added.

        Raises
        ------
        InputError
            If a parameter is not valid, or the data do not suit the method.
        """
        self.as_method()
        require_same_order(X, y, covariates)
        order, dtype = self.order, getattr(y, "dtype", None)
        if order is None and getattr(dtype, "ordered", False):
            order = y.dtype.categories.tolist()
        _require_labels(y)
        X, y = self._checked_with(X, y, numeric=False)
        if order is None:
            check_classification_targets(y)
        classes, positions = _classes(y)
        ranks = _ranks(classes, order)
        records = self._learn_markers(X, make_records(len(X), covariates, None))
        self._forget_estimates()
        for name in "order_", "estimators_":
            self.__dict__.pop(name, None)
        if ranks is not None:
            return self._fit_ranked(records, classes, positions, ranks)
        self.classes_, self.estimators_ = (
            classes,
            [
                copy(self)._fit_ranked(
                    records, np.array([False, True]), 1 * (positions == k), np.arange(2)
                )
                for k in range(len(classes))
            ],
        )
        return self

    def _fit_ranked(
        self, records: Records, classes: np.ndarray, positions: np.ndarray, ranks: np.ndarray
    ) -> Self:
        """The records are at `positions` among the `classes`, which have `ranks` in the order."""
        self.classes_, self.order_, self._ranks = classes, classes[ranks.argsort()], ranks.tolist()
        family = Family("binary" if len(classes) == 2 else "ordinal", tuple(map(str, self.order_)))
        return self._fit_to(records, family.values[ranks[positions]], family)

    def predict_proba(self, X: Any, covariates: Any = None) -> np.ndarray:
        """Give the probability of each class.

        Parameters
        ----------
        X : (samples, markers) array
            The markers of `fit`, in the same order and coding.
        covariates : (samples,) or (samples, covariates) array, optional
            Needed if `fit` had them.

        Returns
        -------
        (samples, classes) array
            In the order of `classes_`. Each row sums to 1, and none of its values is 0.
        """
        if hasattr(self, "estimators_"):
            each = self._of_liabilities(lambda model: model.predict_proba(X, covariates)[:, 1])
            return each / each.sum(axis=1, keepdims=True)
        X, records = self._inputs(X, covariates)
        return self._table(self._with_errors_of(X), X, records, *self._ranks)

    def predict(self, X: Any, covariates: Any = None) -> np.ndarray:
        """Predict the likeliest class. For a rare class, `predict_proba` says far more.

        Parameters
        ----------
        X : (samples, markers) array
            The markers of `fit`, in the same order and coding.
        covariates : (samples,) or (samples, covariates) array, optional
            Needed if `fit` had them.

        Returns
        -------
        (samples,) array
            Labels from `classes_`.
        """
        likeliest: Any = self.predict_proba(X, covariates).argmax(axis=1)
        if lazy.is_lazy(likeliest):
            return likeliest.map_blocks(self.classes_.take, meta=self.classes_[:0])
        return self.classes_[likeliest]

    def decision_function(self, X: Any, covariates: Any = None) -> np.ndarray:
        """Give the probits of `predict_proba`.

        For two classes that is the liability's distance from the threshold, in units of its error.

        Parameters
        ----------
        X : (samples, markers) array
            The markers of `fit`, in the same order and coding.
        covariates : (samples,) or (samples, covariates) array, optional
            Needed if `fit` had them.

        Returns
        -------
        (samples,) or (samples, classes) array
            For two classes, above 0 where `classes_[1]` is the likelier.
        """
        probits = ndtri(self.predict_proba(X, covariates))
        return probits[:, 1] if len(self.classes_) == 2 else probits

    # These take the docstrings of `Estimator`.

    def breeding_values(self, X: Any) -> np.ndarray:
        return self._of_liabilities(lambda model: Estimator.breeding_values(model, X))

    def reliability(self, X: Any) -> np.ndarray:
        return self._of_liabilities(lambda model: Estimator.reliability(model, X))

    @property
    def coef_(self) -> np.ndarray:
        return self._of_liabilities(lambda model: super().coef_).T

    @property
    def intercept_(self) -> Any:
        return self._of_liabilities(lambda model: super().intercept_)

    def _of_liabilities(self, values: Callable[[Self], Any]) -> Any:
        """The `values` of the one liability, or those of each class along a last axis."""
        if not hasattr(self, "estimators_"):
            return values(self)
        return np.stack([values(model) for model in self.estimators_], axis=-1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_") or hasattr(self, "estimators_")


def _require_labels(y: Any) -> None:
    """Refuse missing labels, which scikit-learn would fail to sort or take for "nan"."""
    if y is not None and len(missing := np.flatnonzero(pd.isna(np.asarray(y, object)))):
        raise InputError(
            f"y is missing (NaN or None) at positions {first_few(missing)}. Leave them out."
        )


def _classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted labels, and each record's position among them."""
    classes, positions = np.unique(y, return_inverse=True)
    if len(classes) == 1:
        raise InputError(f"y has one class, {classes[0]}, so there is nothing to predict.")
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"y has {len(classes):,} different values, and a classifier takes at most "
            f"{MOST_CLASSES}. For a measurement or a count, use the regressor."
        )
    return classes, positions


def _ranks(classes: np.ndarray, order: Any) -> np.ndarray | None:
    """Each class's place in the order, from 0. None if there are several, and they have none."""
    if order is None or (isinstance(order, str) and order == "sorted"):
        return None if order is None and len(classes) > 2 else np.arange(len(classes))
    listed = list(order) if np.ndim(order) == 1 else []
    if not listed or len(set(listed)) < len(listed):
        raise InputError(f'order must be "sorted", or list each class once, and is {order!r}.')
    if strange := [label for label in classes.tolist() if label not in listed]:
        raise InputError(f"y holds {first_few(strange)}, which order does not list.")
    return np.argsort([listed.index(label) for label in classes.tolist()]).argsort()
