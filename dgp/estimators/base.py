"""What the scikit-learn regressors and classifiers share: a fit is a batch of one."""

import warnings
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import (
    check_array,
    check_consistent_length,
    check_random_state,
    check_X_y,
    gen_batches,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from dgp.errors import InputError
from dgp.io.settings import validated
from dgp.models.batch import Fit, Prediction, Predictor, Records, TrainingSet
from dgp.models.method import Method
from dgp.models.outcomes import Outcome, as_continuous, linked_set
from dgp.models.training import marker_effects, training_set
from dgp.relationships.candidates import Candidates
from dgp.relationships.population import Population
from dgp.solvers.linear.spectral import fixed_effects
from dgp.study.families import Family

from . import lazy
from .fitting import Refit, fit_here
from .matrices import Coding

CANDIDATES_AT_ONCE = 4096


class Estimator(BaseEstimator):
    """A method of dgp as a scikit-learn estimator.

    X is samples × markers, as a NumPy, pandas or Dask array, with NaN for a missing call. Among
    dosages, -9 is a missing call too, and so is -1 beside 2. Marker means are learnt in `fit`, so a
    candidate's prediction does not depend on the other candidates.

    A Dask array is never loaded whole. `fit` copies its calls to a compressed temporary store,
    which a pickle of the estimator includes, and predictions for one are lazy Dask arrays.

    In the models, y are the phenotypes, w the `sample_weight` and e the residuals. F b are the
    intercept and the effects of the `covariates`, which are never penalised. Z is X less its column
    means, and G is VanRaden's additive relationship matrix, which is in proportion to Z Z'.

    Attributes
    ----------
    fit_ : Fit
        Its `parameters`, `standard_errors`, `tuning`, `effects`, `diagnostics` and `notes`.
    n_features_in_ : int
        The number of markers that `fit` was given.
    n_covariates_ : int
        The number of covariates that `fit` was given.
    feature_names_in_ : (markers,) array, optional
        The markers' names, if X was a pandas table with text as column names.

    Examples
    --------
    >>> import numpy as np
    >>> import dgp
    >>> rng = np.random.default_rng(0)
    >>> X = rng.binomial(2, 0.4, (100, 30))
    >>> y = 2 * X[:, :3].sum(axis=1) + rng.normal(size=100)

    >>> model = dgp.GBLUP().fit(X[:80], y[:80])
    >>> model.predict(X[80:]).shape, model.predict_interval(X[80:]).shape
    ((20,), (20, 2))
    >>> best_first = np.argsort(-model.breeding_values(X[80:]))
    """

    method: ClassVar[type[Method]]
    ploidy: int | None
    random_state: Any
    fit_: Fit
    n_features_in_: int
    n_covariates_: int
    feature_names_in_: np.ndarray
    _outcome: Outcome | None = None  # of a class or a count

    if TYPE_CHECKING:  # each method has its own estimates, which `fit` sets

        def __getattr__(self, name: str) -> Any: ...

    def as_method(self) -> Method:
        """The method with these parameters, as a sweep runs it. Refuses any that is not valid."""
        parameters = {name: getattr(self, name) for name in self.method.model_fields}
        plain = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in parameters.items()}
        return validated(self.method, plain, type(self).__name__)

    def _learn_markers(self, X: Any, records: Records) -> Records:
        """Take the training samples' X, and return their `records` as the population has them."""
        self._coding = Coding.of(X, self.ploidy)
        markers = self._coding.markers
        self._population = Population(markers, np.arange(markers.n_individuals))
        if obstacle := self.as_method().obstacle(self._population):
            raise InputError(f"{type(self).__name__} cannot be fitted: {obstacle}.")
        self.n_covariates_ = records.design.shape[1] - 1
        return replace(records, individual=self._population.order)

    def _fit_to(self, records: Records, y: np.ndarray, family: Family) -> Self:
        """Fit to the samples of `_learn_markers`. Classes are given as the family's `values`."""
        method, seed = self.as_method(), int(check_random_state(self.random_state).randint(2**31))
        given = as_continuous(family, y)
        training, self._columns = training_set(records, given, records[:0], seed, seed)
        linked = None if family.is_continuous else linked_set(training, family, y)
        if linked and family.kind in method.families:
            training, linked = linked, None
        else:
            _require_variation(training)
        self._local = fit_here(method, self._population, training, calibrate_to=linked)
        fit = self._local.fit
        self._with_errors = Refit(method, self._population, training)
        self._outcome = Outcome.of(family, y, fit.link, fit.calibration) if fit.link else None
        if self._outcome:
            of_link = replace(self._outcome, calibration=None).parameters
            fit = replace(fit, parameters={**fit.parameters, **of_link})
        self._expose(fit)
        return self

    def _checked_with(self, X: Any, y: Any, *, numeric: bool) -> tuple[Any, np.ndarray]:
        rules = {"ensure_all_finite": "allow-nan", "y_numeric": numeric, "ensure_min_samples": 3}
        if not lazy.is_lazy(X):
            return validate_data(self, X, y, **rules)
        X = validate_data(self, lazy.checked(X), skip_check_array=True)
        return X, check_X_y(np.zeros((len(X), 1)), y, estimator=self, **rules)[1]

    def _forget_estimates(self) -> None:
        """Other parameters or data may give other estimates."""
        if fit := self.__dict__.pop("fit_", None):
            for name in fit.parameters:
                delattr(self, f"{name}_")

    def _expose(self, fit: Fit) -> None:
        self._forget_estimates()
        self.fit_ = fit
        for name, value in fit.parameters.items():
            setattr(self, f"{name}_", value)
        for note in fit.notes:
            if note.kind == "not_converged":
                warnings.warn(note.message, ConvergenceWarning, stacklevel=4)

    @property
    def coef_(self) -> np.ndarray:
        """Marker effects per allele copy, for the models that are linear in the markers."""
        effects = marker_effects(self.fit_.predictor, self._population)
        markers = self._population.markers
        if effects is None or markers is None:
            raise AttributeError(f"This {type(self).__name__} is not linear in the markers.")
        coefficients = np.zeros(self.n_features_in_)
        coefficients[markers.kept] = effects
        return coefficients * (self._outcome.scale if self._outcome else 1)

    @property
    def intercept_(self) -> float:
        """The constant in `intercept_ + X @ coef_`, which predicts with every covariate at 0."""
        coefficients, markers = self.coef_, self._population.markers
        assert markers is not None
        [at_mean] = self._at_mean(self.fit_.predictor).predicted
        if line := self.fit_.calibration:
            at_mean = line.intercept + line.slope * at_mean
        return float(at_mean - (markers.mean - self._coding.shift) @ coefficients[markers.kept])

    def breeding_values(self, X: Any) -> np.ndarray:
        """Estimate breeding values, as in the column `gebv` of `dgp.predict`.

        They leave out the covariates, and also dominance and epistasis where the model separates
        those, as GDBLUP and GEBLUP do.

        Parameters
        ----------
        X : (samples, markers) array
            The markers of `fit`, in the same order and coding.

        Returns
        -------
        (samples,) array
            Differences from the mean of the training samples: in the units of y, or else on the
            scale of a class's liability or a count's logarithm.
        """
        X = self._checked(X)
        return self._table(self._local.for_candidates(), X, self._at_zero(len(X)), "gebv")[:, 0]

    def reliability(self, X: Any) -> np.ndarray:
        """Give each breeding value's reliability, as in that column of `dgp.predict`.

        It is the share of a sample's breeding-value variance that the model resolves, and so the
        square of the accuracy to expect. Missing calls lower it. A mixed model of over 8,192
        samples is fitted again at the first call, with the simulation that gives them.

        Parameters
        ----------
        X : (samples, markers) array
            The markers of `fit`, in the same order and coding.

        Returns
        -------
        (samples,) array
            From 0 to 1.

        Raises
        ------
        InputError
            If the method has none. GBLUP, GDBLUP, GEBLUP and the Bayesian models do.
        """
        X, predictor = self._checked(X), self._local.for_candidates()
        if self._at_mean(predictor).reliability is None and self._with_errors.is_possible:
            predictor = self._with_errors.predictor
        if self._at_mean(predictor).reliability is None:
            raise InputError(
                f"{type(self).__name__} gives no reliabilities, because it has no error variance "
                "for a breeding value. Use a mixed or a Bayesian model, such as GBLUP or BayesC."
            )
        return self._table(predictor, X, self._at_zero(len(X)), "reliability")[:, 0]

    def _with_errors_of(self, X: Any) -> Predictor:
        """The predictor whose errors are right for X, which may lack calls."""
        may_lack_calls = lazy.is_lazy(X) or not X.min() >= -self._coding.shift
        return self._local.for_candidates() if may_lack_calls else self.fit_.predictor

    def _inputs(self, X: Any, covariates: Any, weight: Any = None) -> tuple[Any, Records]:
        require_same_order(X, covariates, weight)
        X = self._checked(X)
        records = make_records(len(X), covariates, weight)
        if records.design.shape[1] - 1 != self.n_covariates_:
            raise InputError(
                f"The model was fitted with {self.n_covariates_} covariates, "
                f"and {records.design.shape[1] - 1} were given."
            )
        return X, records

    def _table(self, predictor: Predictor, X: Any, records: Records, *names: str | int) -> Any:
        """Columns of the predictions, as (samples, names): lazy if X is.

        A name is that of a field of `Prediction`, or a class's position, for its probability.
        """
        # A copy, since this estimator may be fitted again before a lazy result is computed.
        of_rows = partial(copy(self)._table_of_rows, predictor, names)
        if lazy.is_lazy(X):
            return lazy.predicted(of_rows, self._coding, X, records, len(names), CANDIDATES_AT_ONCE)
        scale, blocks = self._coding.scale_of(X), gen_batches(len(X), CANDIDATES_AT_ONCE)
        return np.vstack([of_rows(X[rows], scale, records[rows]) for rows in blocks])

    def _table_of_rows(
        self,
        predictor: Predictor,
        names: Sequence[str | int],
        X: np.ndarray,
        scale: float,
        records: Records,
    ) -> np.ndarray:
        found = self._predict(predictor, X, scale, records)
        found = self._outcome.expected(found) if self._outcome else found
        by_class: Any = found.probabilities
        return np.column_stack(
            [getattr(found, name) if isinstance(name, str) else by_class[name] for name in names]
        )

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        if lazy.is_lazy(X):
            return validate_data(self, lazy.checked(X), skip_check_array=True, reset=False)
        return validate_data(self, X, ensure_all_finite="allow-nan", reset=False)

    def _at_mean(self, predictor: Predictor) -> Prediction:
        average = np.full((1, self.n_features_in_), np.nan)  # a missing call is at the mean
        return self._predict(predictor, average, 1, self._at_zero(1))

    def _at_zero(self, n: int) -> Records:
        """`n` records of weight 1, with every covariate at 0."""
        return Records(np.arange(n), np.eye(1, 1 + self.n_covariates_).repeat(n, 0), np.ones(n))

    def _predict(
        self, predictor: Predictor, X: np.ndarray, scale: float, records: Records
    ) -> Prediction:
        markers = self._coding.candidates(X, scale)
        records = Records(markers.samples, records.design[:, self._columns], records.weight)
        return predictor.predict(Candidates(self._population, markers), records)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def make_records(n: int, covariates: Any, weight: Any) -> Records:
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
    if np.std(y - design @ fixed_effects(design, training.records.weight, y)) < 1e-10 * np.std(y):
        raise InputError("The covariates explain y exactly, and leave nothing for the markers.")


def require_same_order(X: Any, *others: Any) -> None:
    """Samples pair by position, so pandas labels that are the same must be in the same order."""
    labelled = [given.index for given in (X, *others) if hasattr(given, "iloc")]
    for index in labelled[1:]:
        if not index.equals(labelled[0]) and set(index) == set(labelled[0]):
            raise InputError(
                "The inputs have the same labels in different orders, and would be paired by "
                "position. Align them first, as in y.loc[X.index]."
            )
