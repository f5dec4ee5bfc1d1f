"""Any scikit-learn regressor as a method.

It is given centred dosages and the response less its fixed effects, scaled to variance 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_serializer, model_validator

from dgp.models.batch import Arrays, Batch, Fit, FitError, Note, Prediction, Records, TrainingSet
from dgp.models.method import FannedMethod, Parts
from dgp.models.predictors import ResidualInterval, grid_end_notes
from dgp.models.response import Standardized, mean_square
from dgp.models.route import Needs
from dgp.relationships.population import Population, Targets

from .regressors import EXAMPLE, configured, described

Values = Annotated[
    tuple[Any, ...],
    BeforeValidator(lambda values: values.tolist() if isinstance(values, np.ndarray) else values),
    Field(min_length=1),
]


@dataclass(frozen=True)
class RegressorPredictor:
    regressor: Any
    signs: np.ndarray
    fixed: np.ndarray
    sd: float
    interval: ResidualInterval

    def predict(self, targets: Targets, records: Records) -> Prediction:
        genetic = np.ravel(self.regressor.predict(_centred(targets, records) * self.signs))
        return self.interval.around(self.fixed, self.sd * genetic.astype(float), records)


class Sklearn(FannedMethod):
    """Any scikit-learn regressor, with an optional grid tuned by inner cross-validation.

        y = F b + s f(Z) + e

    b is fitted by least squares, and s is the standard deviation of y about F b. So the regressor f
    sees a response of variance 1: set its penalties for that scale. The grid point with the least
    weighted squared error on the inner folds is chosen.

    Attributes
    ----------
    param_NAME_ : float, optional
        The chosen value, for each parameter NAME of `grid` whose values are numbers.

    Examples
    --------
    >>> grid = {"alpha": [0.1, 10, 10_000]}
    >>> model = dgp.Sklearn(estimator="sklearn.linear_model.Ridge", grid=grid).fit(X[:80], y[:80])
    >>> model.param_alpha_ < 10_000
    True
    """

    needs_markers: ClassVar[bool] = True

    estimator: Any = EXAMPLE
    """The import path of a regressor class, or in Python a regressor or pipeline."""
    parameters: dict[str, Any] | None = None
    """The regressor's parameters."""
    grid: dict[str, Values] | None = None
    """A list of values for each parameter to tune. Every combination is tried."""
    inner_folds: int | None = Field(default=None, ge=2)
    """Folds inside each training set: 5 with a grid, and 3 where they only give the interval."""

    @model_validator(mode="after")
    def _is_a_regressor(self) -> Self:
        self._regressor(0, seed=0)
        return self

    @field_serializer("estimator", "parameters", "grid", when_used="json")
    def _describe(self, value: Any) -> Any:
        return described(value)

    @property
    def default_label(self) -> str:
        return type(self._regressor(0, seed=0)).__name__

    def _points(self) -> list[dict[str, Any]]:
        grid = dict(sorted((self.grid or {}).items()))
        return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]

    @property
    def n_parts(self) -> int:
        return len(self._points())

    @property
    def _n_folds(self) -> int:
        return self.inner_folds or (5 if self.n_parts > 1 else 3)

    def needs(self) -> Needs:
        return Needs("external")

    def _regressor(self, part: int, seed: int) -> Any:
        regressor = configured(self.estimator, (self.parameters or {}) | self._points()[part])
        unseeded = [
            name
            for name, value in regressor.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return regressor.set_params(**dict.fromkeys(unseeded, seed % 2**32))

    def fit_parts(self, batch: Batch) -> Parts:
        for position, training in enumerate(batch.sets):
            try:
                yield position, {"errors": self._inner_errors(batch, training)}
            except FitError as error:
                yield position, error
            batch.monitor.advance((position + 1) / len(batch.sets))

    def _inner_errors(self, batch: Batch, training: TrainingSet) -> np.ndarray:
        X, _ = _features(batch.population, training.records)
        response, folds = Standardized.of(training), training.inner_folds(self._n_folds)
        errors, weight = response.values.copy(), training.records.weight
        for fold in np.unique(folds):
            regressor, kept = self._regressor(training.part, training.seed), folds != fold
            _fit(regressor, X[kept], response.values[kept], weight[kept])
            errors[~kept] -= np.ravel(regressor.predict(X[~kept]))
            batch.monitor.advance(0)
        return errors * response.sd

    def combine(self, batch: Batch, parts: Sequence[Arrays]) -> Fit:
        [training], records = batch.sets, batch.sets[0].records
        scores = mean_square(np.array([part["errors"] for part in parts]), records)
        if not np.isfinite(scores).any():
            raise FitError(f"{self.default_label} predicted values that are not finite")
        best = int(np.nanargmin(scores))
        X, signs = _features(batch.population, records)
        response, regressor = Standardized.of(training), self._regressor(best, training.seed)
        notes = _fit(regressor, X, response.values, records.weight)
        interval = ResidualInterval.of(parts[best]["errors"], records.weight)
        # The prefix, which is scikit-learn's, keeps a parameter from hiding a result column.
        axes = {f"param_{k}": _column([p[k] for p in self._points()]) for k in self.grid or ()}
        numbers = {name: values for name, values in axes.items() if values.dtype == float}
        for name, values in numbers.items():
            notes += grid_end_notes(name.removeprefix("param_"), values, values[best])
        chosen = np.arange(len(scores)) == best
        return Fit(
            RegressorPredictor(regressor, signs, response.fixed, response.sd, interval),
            route="scikit-learn",
            parameters={name: float(values[best]) for name, values in numbers.items()},
            tuning={**axes, "score": scores, "chosen": chosen} if axes else None,
            notes=notes,
        )


def _centred(targets: Targets, records: Records) -> np.ndarray:
    assert targets.markers is not None
    return targets.markers.select(records.individual).centred().T


def _features(population: Population, records: Records) -> tuple[np.ndarray, np.ndarray]:
    """Centred dosages, and the signs that make them the same whichever allele was counted."""
    X = _centred(population, records)
    signs = np.where(X[(X != 0).argmax(axis=0), np.arange(X.shape[1])] < 0, -1.0, 1.0)
    X *= signs
    return X, signs


def _fit(regressor: Any, X: np.ndarray, y: np.ndarray, weight: np.ndarray) -> list[Note]:
    from sklearn.utils.validation import has_fit_parameter

    name, unequal = type(regressor).__name__, np.ptp(weight) > 0
    weighted = unequal and has_fit_parameter(regressor, "sample_weight")
    try:
        # Trees break ties by the last bits, which would let the trait's units change them.
        y = y.astype(np.float32).astype(float)
        regressor.fit(X, y, **({"sample_weight": weight / weight.mean()} if weighted else {}))
    except (ValueError, TypeError, ArithmeticError) as error:
        raise FitError(f"{name} failed: {error}") from error
    if unequal and not weighted:
        return [Note("design", f"{name} takes no weights, so it treats all records alike")]
    return []


def _column(values: Sequence[Any]) -> np.ndarray:
    if all(isinstance(v, int | float) and not isinstance(v, bool) for v in values):
        return np.array(values, float)
    return np.array([str(value) for value in values])
