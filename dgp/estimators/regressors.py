"""Every method as a scikit-learn regressor: a fit is a batch of one.

The classes are made from the registry, so a method's parameters are written once, and a sweep
never pays for importing scikit-learn.
"""

import inspect
import warnings
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from dgp.errors import InputError, first_few, unknown
from dgp.genotypes.markers import Markers
from dgp.io.settings import validated
from dgp.methods.candidates import for_candidates
from dgp.methods.registry import ESTIMATORS, method_class
from dgp.models.batch import Fit, Prediction, Predictor, Records, TrainingSet
from dgp.models.method import Method, succeeded
from dgp.models.training import marker_effects, training_set
from dgp.planning.routes import batch_in_memory
from dgp.relationships.candidates import Candidates
from dgp.relationships.population import Population
from dgp.solvers.linear.spectral import fixed_effects
from dgp.study.outliers import stray_values

from .matrices import Coding

SHARED_PARAMETERS = {
    "ploidy": (None, "Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data."),
    "outliers": ("refuse", 'Or "drop" or "keep": for values of y that stand far from the rest.'),
    "random_state": (0, "Seeds inner folds and random draws."),
}
CANDIDATES_AT_ONCE = 4096


class Estimator(RegressorMixin, BaseEstimator):
    """X is samples × markers, with NaN for a missing call. Marker means are learnt in `fit`.

    Among dosages, -9 is a missing call too, and so is -1 beside 2.

    After `fit`, each of the method's estimates is an attribute, such as `heritability_`, and
    `fit_` holds its tuning table, diagnostics and notes.
    """

    method: ClassVar[type[Method]]
    ploidy: int | None
    outliers: str
    random_state: Any

    def as_method(self) -> Method:
        parameters = {name: getattr(self, name) for name in self.method.model_fields}
        plain = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in parameters.items()}
        return validated(self.method, plain, type(self).__name__)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, covariates: Any = None) -> "Estimator":
        """Weights divide the residual variance. Covariates are numeric and not penalised."""
        method = self.as_method()
        _require_same_order(X, y, sample_weight, covariates)
        X, y = validate_data(
            self, X, y, ensure_all_finite="allow-nan", y_numeric=True, ensure_min_samples=3
        )
        records = _records(len(X), covariates, sample_weight)
        y = y.astype(float)
        used = (records.weight > 0) & ~_strays(y, records, self.outliers)
        if used.sum() < 3:
            raise InputError("Fewer than 3 samples have a weight above zero.")
        self._coding = Coding.of(X if used.all() else X[used], self.ploidy)
        markers = self._coding.markers
        self._population = Population(markers, np.arange(markers.n_individuals))
        if obstacle := method.obstacle(self._population):
            raise InputError(f"{type(self).__name__} cannot be fitted: {obstacle}.")
        records = replace(records[used], individual=self._population.order)
        seed = int(check_random_state(self.random_state).randint(2**31))
        training, self._columns = training_set(records, y[used], records[:0], seed, seed)
        _require_variation(training)
        self._record = training.records[:1]
        self.n_covariates_ = records.design.shape[1] - 1
        [(_, outcome)] = method.fit(
            batch_in_memory(method, self._population, [training], final=True)
        )
        self._expose(succeeded(outcome))
        return self

    def _expose(self, fit: Fit) -> None:
        self.fit_ = fit
        for name, value in fit.parameters.items():
            setattr(self, f"{name}_", value)
        for note in fit.notes:
            if note.kind == "not_converged":
                warnings.warn(note.message, ConvergenceWarning, stacklevel=3)

    @property
    def coef_(self) -> np.ndarray:
        """Marker effects per allele copy, for the models that are linear in the markers."""
        effects = marker_effects(self.fit_.predictor, self._population)
        markers = self._population.markers
        if effects is None or markers is None:
            raise AttributeError(f"This {type(self).__name__} is not linear in the markers.")
        coefficients = np.zeros(self.n_features_in_)
        coefficients[markers.kept] = effects
        return coefficients

    @property
    def intercept_(self) -> float:
        """What `X @ coef_` lacks of the prediction, with every covariate at 0."""
        coefficients, markers = self.coef_, self._population.markers
        assert markers is not None
        average = np.full((1, self.n_features_in_), np.nan)  # a missing call is at the mean
        record = Records(np.arange(1), np.eye(1, 1 + self.n_covariates_), np.ones(1))
        at_mean = self._predict(self.fit_.predictor, self._coding.candidates(average), record)
        return float(
            at_mean.predicted[0] - (markers.mean - self._coding.shift) @ coefficients[markers.kept]
        )

    def predict(self, X: Any, covariates: Any = None) -> np.ndarray:
        return np.concatenate([p.predicted for p in self._predictions(X, covariates)])

    def predict_interval(
        self, X: Any, covariates: Any = None, sample_weight: Any = None
    ) -> np.ndarray:
        """(samples, 2): the bounds of a 90% interval for each phenotype."""
        predictions = self._predictions(X, covariates, sample_weight, intervals=True)
        return np.concatenate([np.column_stack([p.lower, p.upper]) for p in predictions])

    def _predictions(
        self, X: Any, covariates: Any, weight: Any = None, *, intervals: bool = False
    ) -> list[Prediction]:
        check_is_fitted(self, "fit_")
        _require_same_order(X, covariates, weight)
        X = validate_data(self, X, ensure_all_finite="allow-nan", reset=False)
        records = _records(len(X), covariates, weight)
        if records.design.shape[1] - 1 != self.n_covariates_:
            raise InputError(
                f"The model was fitted with {self.n_covariates_} covariates, "
                f"and {records.design.shape[1] - 1} were given."
            )
        predictor, scale, found = self.fit_.predictor, self._coding.scale_of(X), []
        for top in range(0, len(X), CANDIDATES_AT_ONCE):
            rows = slice(top, top + CANDIDATES_AT_ONCE)
            markers = self._coding.candidates(X[rows], scale)
            if intervals and predictor is self.fit_.predictor and np.isnan(markers.calls).any():
                predictor = for_candidates(predictor, self._population, self._record)
            found.append(self._predict(predictor, markers, records[rows]))
        return found

    def _predict(self, predictor: Predictor, markers: Markers, records: Records) -> Prediction:
        records = Records(markers.samples, records.design[:, self._columns], records.weight)
        return predictor.predict(Candidates(self._population, markers), records)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _records(n: int, covariates: Any, weight: Any) -> Records:
    design, weights = np.ones((n, 1)), np.ones(n)
    if covariates is not None:
        given = check_array(covariates, ensure_2d=False, dtype=float, input_name="covariates")
        check_consistent_length(design, given)
        design = np.column_stack([design, given])
    if weight is not None:
        weights = check_array(weight, ensure_2d=False, dtype=float, input_name="sample_weight")
        if weights.shape != (n,) or (weights < 0).any():
            raise InputError(f"sample_weight must be {n} numbers, none of them negative.")
    return Records(np.arange(n), design, weights)


def _require_variation(training: TrainingSet) -> None:
    design, y = training.records.design, training.response
    if np.ptp(y) == 0:
        raise InputError("y is constant, so there is nothing to predict.")
    if np.std(y - design @ fixed_effects(design, training.records.weight, y)) < 1e-10 * np.std(y):
        raise InputError("The covariates explain y exactly, and leave nothing for the markers.")


def _strays(y: np.ndarray, records: Records, outliers: str) -> np.ndarray:
    """The samples to leave out for standing far apart from the rest."""
    if outliers not in ("refuse", "drop", "keep"):
        raise unknown("choice of outliers", outliers, ("refuse", "drop", "keep"))
    stray, used = np.zeros(len(y), bool), records.weight > 0
    if outliers != "keep":
        stray[used] = stray_values(y[used], records.weight[used], records.design[used].T)
    if stray.any() and outliers == "refuse":
        raise InputError(
            f"y has values far from the rest: {first_few(f'{v:g}' for v in y[stray])}, at "
            f"positions {first_few(np.flatnonzero(stray))}. Correct them, leave out those that "
            'mean missing, or set outliers="drop" or "keep".'
        )
    return stray


def _require_same_order(X: Any, *others: Any) -> None:
    """Samples pair by position, so pandas labels that are the same must be in the same order."""
    labelled = [own.index for own in (X, *others) if hasattr(own, "iloc")]
    for index in labelled[1:]:
        if not index.equals(labelled[0]) and set(index) == set(labelled[0]):
            raise InputError(
                "The inputs have the same labels in different orders, and would be paired by "
                "position. Align them first, as in y.loc[X.index]."
            )


def _estimator_class(method: type[Method]) -> type[Estimator]:
    described = {
        name: (field.get_default(call_default_factory=True), field.description)
        for name, field in method.model_fields.items()
    } | SHARED_PARAMETERS
    signature = inspect.Signature(
        [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
        + [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, (default, _) in described.items()
        ]
    )

    def __init__(self: Estimator, **parameters: Any) -> None:
        bound = signature.bind(self, **parameters)
        bound.apply_defaults()
        for name, value in bound.kwargs.items():
            setattr(self, name, value)

    __init__.__signature__ = signature  # type: ignore[attr-defined]
    listed = "\n".join(f"{k} : default={d!r}\n    {text}" for k, (d, text) in described.items())
    doc = f"{inspect.getdoc(method)}\n\n{inspect.getdoc(Estimator)}\n\nParameters\n----------\n"
    members = {"method": method, "__init__": __init__, "__module__": __name__}
    return type(method.__name__, (Estimator,), members | {"__doc__": doc + listed})


def __getattr__(name: str) -> type[Estimator]:
    if name not in ESTIMATORS:
        raise AttributeError(name)
    return globals().setdefault(name, _estimator_class(method_class(ESTIMATORS[name])))
