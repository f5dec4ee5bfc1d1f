"""Every method in the registry keeps scikit-learn's contract."""

import pickle
import re

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import dgp
from dgp.estimators import base
from dgp.evaluation.comparison import WITH_RELIABILITIES
from dgp.methods.registry import ESTIMATORS
from tests.methods.quick import METHODS_HERE, quick_parameters, small_data

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
NAMES = [name for name, method in ESTIMATORS.items() if method in METHODS_HERE]
every_estimator = pytest.mark.parametrize("name", NAMES)

EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "A weight divides a record's residual variance. It is not a count of copies, which would "
        "also change the marker means, the inner folds and the degrees of freedom."
    )
}
NOT_DOSAGES = "dominance needs diploid calls|inbred lines have no dominance"


def quick(name):
    return getattr(dgp, name)(**quick_parameters(ESTIMATORS[name]))


@pytest.fixture(scope="module")
def data():
    return small_data()


@pytest.mark.parametrize("name", [name for name in NAMES if name != "GDBLUP"])
@pytest.mark.slow
def test_scikit_learns_checks(name):
    check_estimator(quick(name), expected_failed_checks=EXCEPTIONS, on_skip=None)


def test_scikit_learns_checks_fail_for_dominance_only_because_their_data_are_not_dosages():
    results = check_estimator(
        dgp.GDBLUP(), expected_failed_checks=EXCEPTIONS, on_skip=None, on_fail=None
    )
    assert sum(result["status"] == "passed" for result in results) > 15
    for result in results:
        if result["status"] == "failed":
            cause = result["exception"].__context__ or result["exception"]
            assert re.search(NOT_DOSAGES, str(cause)), result["check_name"]


@every_estimator
def test_numpy_pandas_dask_and_pipelines_give_one_answer(name, data):
    X, y = data
    expected = quick(name).fit(X, y).predict(X[:9])
    frame = pd.DataFrame(X).add_prefix("snp")
    assert_allclose(quick(name).fit(frame, pd.Series(y)).predict(frame[:9]), expected)
    lazy = da.from_array(X, chunks=(25, 15))
    assert_allclose(quick(name).fit(lazy, da.from_array(y, 25)).predict(lazy[:9]), expected)
    pipeline = make_pipeline(VarianceThreshold(), quick(name)).fit(X, y)
    assert_allclose(pickle.loads(pickle.dumps(pipeline)).predict(X[:9]), expected)


@every_estimator
def test_dask_mls_grid_search(name, data):
    from dask_ml.model_selection import GridSearchCV

    X, y = data
    search = GridSearchCV(quick(name), {"random_state": [1, 2]}, cv=2, scheduler="sync")
    search.fit(da.from_array(X, chunks=(40, -1)), da.from_array(y, 40))
    direct = clone(quick(name)).set_params(**search.best_params_).fit(X, y)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert_allclose(search.predict(X), direct.predict(X))


@every_estimator
def test_intervals_hold_the_prediction_and_widen_for_a_lighter_record(name, data):
    X, y = data
    model = quick(name).fit(X[:60], y[:60])
    lower, upper = model.predict_interval(X[60:]).T
    assert np.all((lower < model.predict(X[60:])) & (model.predict(X[60:]) < upper))
    light = model.predict_interval(X[60:], sample_weight=np.full(len(X) - 60, 0.1))
    assert np.all(np.ptp(light, axis=1) > upper - lower)


@pytest.mark.parametrize("name", ["Ridge", "Lasso", "OLS", "GBLUP"])
def test_coefficients_give_the_predictions(name, data):
    X, y = data
    model = quick(name).fit(X, y)
    assert_allclose(model.predict(X), model.intercept_ + X @ model.coef_, atol=1e-6)


def test_a_kernel_method_has_no_coefficients(data):
    assert not hasattr(dgp.KPRR(degree=2).fit(*data), "coef_")


def test_a_record_of_weight_zero_is_left_out(data):
    X, y = data
    weighted = dgp.GBLUP().fit(X, y, sample_weight=np.arange(len(y)) < 50)
    assert_allclose(weighted.predict(X), dgp.GBLUP().fit(X[:50], y[:50]).predict(X))


def test_covariates_must_come_again_to_predict(data):
    X, y = data
    model = dgp.GBLUP().fit(X, y, covariates=np.arange(len(y)) % 2)
    with pytest.raises(dgp.InputError, match="1 covariates"):
        model.predict(X)


def test_a_response_with_nothing_left_to_explain_is_refused(data):
    X, y = data
    with pytest.raises(dgp.InputError, match="y is constant"):
        dgp.GBLUP().fit(X, np.ones(len(y)))
    with pytest.raises(dgp.InputError, match="covariates explain y exactly"):
        dgp.GBLUP().fit(X[:4], y[:4], covariates=np.eye(4))


@every_estimator
def test_breeding_values_are_centred_and_reliabilities_are_shares(name, data):
    X, y = data
    model = quick(name).fit(X[:60], y[:60])
    assert model.breeding_values(X[:60]).mean() == pytest.approx(0, abs=1e-5)
    assert_allclose(model.breeding_values(X[70:]), model.breeding_values(X)[70:], atol=1e-5)
    if name not in ("Auto", "GDBLUP", "GEBLUP", "Ensemble"):
        assert np.ptp(model.predict(X) - model.breeding_values(X)) < 1e-5
    if ESTIMATORS[name] in WITH_RELIABILITIES:
        reliability = model.reliability(X)
        assert 0 < reliability[60:].mean() < reliability[:60].mean() < 1
    else:
        with pytest.raises(dgp.InputError, match=f"{name} gives no reliabilities"):
            model.reliability(X)


@pytest.mark.parametrize(
    "estimator",
    [dgp.GBLUP(), dgp.GBLUP(kernel="gaussian"), dgp.GDBLUP(), dgp.GEBLUP(), dgp.OLS()],
    ids=repr,
)
def test_breeding_values_and_reliabilities_are_those_of_the_ranked_list(
    estimator, data, monkeypatch
):
    monkeypatch.setattr(base, "CANDIDATES_AT_ONCE", 7)
    X = pd.DataFrame(data[0], [f"line{k:02}" for k in range(80)]).add_prefix("snp")
    X.iloc[3, :4] = X.iloc[70, ::2] = X.iloc[75, 5:9] = np.nan
    age = np.arange(80) % 7
    y = data[1] + 0.5 * age + (data[0][:, 6] == 1)
    records = pd.DataFrame({"id": X.index, "height": y, "age": age})[:60]
    saved = dgp.fit(genotypes=X[:60], phenotypes=records, covariates=["age"], method=estimator)
    expected = saved.predict(X).set_index("id").loc[X.index]
    model = clone(estimator).fit(X[:60], y[:60], covariates=age[:60])
    assert_allclose(model.breeding_values(X), expected["gebv"], atol=1e-5)
    if not isinstance(model, dgp.OLS):
        assert_allclose(model.reliability(X), expected["reliability"], atol=1e-5)


def test_reliability_is_the_textbooks(data):
    X, y = data
    model = dgp.GBLUP().fit(X[:60], y[:60])
    p = X[:60].mean(axis=0) / 2
    G = model.var_g_ * (X - 2 * p) @ (X - 2 * p).T / (2 * p @ (1 - p))
    inverse = np.linalg.inv(G[:60, :60] + model.var_e_ * np.eye(60))
    P = inverse - np.outer(inverse.sum(axis=0), inverse.sum(axis=0)) / inverse.sum()
    assert_allclose(model.breeding_values(X), G[:, :60] @ P @ y[:60], atol=1e-5)
    assert_allclose(model.reliability(X), np.diag(G[:, :60] @ P @ G[:60]) / np.diag(G), atol=1e-5)


@pytest.mark.parametrize("asked", ["breeding_values", "reliability"])
def test_breeding_values_need_a_fit_with_the_same_markers(asked, data):
    X, y = data
    with pytest.raises(NotFittedError):
        getattr(dgp.GBLUP(), asked)(X)
    with pytest.raises(ValueError, match="expecting 40 features"):
        getattr(dgp.GBLUP().fit(X, y), asked)(X[:, 1:])
