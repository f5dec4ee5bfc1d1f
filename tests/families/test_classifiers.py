"""The scikit-learn classifiers, and counts in the regressors."""

import doctest
import inspect
import pickle
import re

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

import dgp
from dgp.methods.registry import ESTIMATORS
from tests.methods.quick import METHODS_HERE, quick_parameters, small_data
from tests.methods.test_estimator_help import entries, fitted_attributes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
NAMES = [name for name, method in ESTIMATORS.items() if method in METHODS_HERE]
every_method = pytest.mark.parametrize("name", NAMES)
SIZES = np.array(["small", "medium", "large"])


def quick(name, kind="Classifier", **parameters):
    return getattr(dgp, name + kind)(**quick_parameters(ESTIMATORS[name]) | parameters)


@pytest.fixture(scope="module")
def data():
    """Markers, and a liability of variance 1."""
    X, y = small_data(n=400, p=20)
    return X, stats.zscore(y)


@pytest.mark.parametrize("name", ["OLS", "Lasso", "BayesA", "GDBLUP"])
@pytest.mark.slow
def test_scikit_learns_checks(name):
    """All of them take minutes, and are in scripts/validation/classifiers.py."""
    for result in check_estimator(quick(name), on_skip=None, on_fail=None):
        if error := result["status"] == "failed" and result["exception"]:
            cause = str(error.__context__ or error)
            assert name == "GDBLUP" and re.search("diploid calls|no dominance", cause), result


@every_method
def test_probabilities_beat_the_shares_and_help_lists_the_attributes(name, data):
    X, liability = data
    y = np.where(liability > 0.5, "sick", "healthy")
    model = quick(name).fit(X[:150], y[:150])
    found, share = model.predict_proba(X[150:]), np.mean(y[150:] == "sick")
    assert log_loss(y[150:], found) < 0.9 * stats.entropy([share, 1 - share])
    assert found[:, 1].mean() == pytest.approx(share, abs=0.08)
    assert_array_equal(model.predict(X) == "sick", model.decision_function(X) > 0)
    assert np.corrcoef(model.breeding_values(X), liability)[0, 1] > 0.5
    present = {re.sub(r"_\d+_$", "_K_", attribute) for attribute in fitted_attributes(model)}
    documented = entries(type(model), "Attributes")
    assert {a for a, kind in documented.items() if "optional" not in kind} <= present
    assert present <= set(documented)


@every_method
def test_expected_counts_beat_the_mean_and_their_intervals_cover(name, data):
    X, liability = data
    y = np.random.default_rng(0).poisson(np.exp(2 + 0.7 * liability))
    model = quick(name, "", family="count").fit(X[:150], y[:150])
    (lower, upper), found, y = model.predict_interval(X[150:]).T, model.predict(X[150:]), y[150:]
    assert lower.min() >= 0 and 0.8 < np.mean((lower <= y) & (y <= upper)) < 0.99
    assert np.mean((found - y) ** 2) < 0.8 * y.var()
    assert fitted_attributes(model) <= set(entries(type(model), "Attributes"))


@pytest.mark.parametrize("name", ["GBLUP", "GDBLUP", "Ensemble", "Sklearn"])
def test_the_example_runs(name):
    text = inspect.getdoc(getattr(dgp, f"{name}Classifier"))
    assert f">>> model = dgp.{name}Classifier(" in text
    failed, attempted = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    )
    assert attempted and not failed


@pytest.mark.parametrize("name", ["GBLUP", "Lasso", "OLS"])
def test_every_way_to_give_an_order_is_one_model_whose_columns_are_sorted(name, data):
    X, liability = data
    score = np.digitize(liability, [-0.5, 0.8])
    expected = quick(name, order="sorted").fit(X, score + 0.5).predict_proba(X)
    listed = quick(name, order=["tiny", *SIZES]).fit(X, SIZES[score])
    typed = quick(name).fit(X, pd.Series(pd.Categorical(SIZES[score], SIZES, ordered=True)))
    for model in listed, typed:
        assert model.classes_.tolist() == sorted(SIZES) and model.order_.tolist() == list(SIZES)
        assert_allclose(model.predict_proba(X), expected[:, ::-1], atol=1e-8)
        assert model.threshold_1_ < model.threshold_2_


@pytest.mark.parametrize("name", ["Ridge", "OLS"])
def test_coefficients_give_the_liability(name, data):
    X, liability = data
    model = quick(name).fit(X, liability > 0)
    above = model.intercept_ + X @ model.coef_ - model.threshold_1_
    assert_allclose(model.predict_proba(X)[:, 1], special.ndtr(above), atol=1e-6)
    assert np.ptp(above - model.breeding_values(X)) < 1e-5
    reverse = quick(name, order=[True, False]).fit(X, liability > 0)
    assert np.corrcoef(reverse.coef_, model.coef_)[0, 1] < -0.95


def test_classes_without_an_order_are_each_fitted_against_the_rest(data):
    X, liability = data
    y = SIZES[X[:, :3].argmax(axis=1)]
    model = dgp.GBLUPClassifier().fit(X, liability > 0).fit(X, y)
    alone = [dgp.GBLUPClassifier().fit(X, y == label) for label in model.classes_]
    each = np.column_stack([one.predict_proba(X)[:, 1] for one in alone])
    assert_allclose(model.predict_proba(X), each / each.sum(axis=1, keepdims=True))
    assert_allclose(model.coef_, [one.coef_ for one in alone])
    assert model.breeding_values(X).shape == model.reliability(X).shape == (len(X), 3)
    assert model.intercept_.shape == (3,)
    assert not any(hasattr(model, name) for name in ("order_", "heritability_"))
    assert not hasattr(model.fit(X, liability > 0), "estimators_")


@pytest.mark.parametrize("order", [None, SIZES])
def test_dask_arrays_pickles_and_covariates(order, data):
    X, liability = data
    sex = np.arange(len(X)) % 2
    y = SIZES[np.digitize(liability + sex, [0, 1])]
    model = quick("Ridge", order=order).fit(X, y, covariates=sex)
    lazy = da.from_array(X, chunks=(150, 8))
    other = pickle.loads(pickle.dumps(quick("Ridge", order=order).fit(lazy, y, covariates=sex)))
    labels, found = other.predict(lazy, sex), other.predict_proba(lazy, sex)
    assert_array_equal(labels.compute(), model.predict(X, sex))
    assert_allclose(found.compute(), model.predict_proba(X, sex), atol=1e-6)
    assert np.all(model.predict_proba(X, 1 + 0 * sex)[:, 0] > model.predict_proba(X, 0 * sex)[:, 0])


def test_missing_calls_make_a_candidate_less_certain(data):
    X, liability = data
    model = dgp.RidgeClassifier().fit(X, liability > 1)
    unknown, average = np.full((1, 20), np.nan), X.mean(axis=0, keepdims=True)
    assert model.predict_proba(average)[0, 1] < 0.05
    assert model.predict_proba(unknown)[0, 1] == pytest.approx(np.mean(liability > 1), abs=0.04)


@pytest.mark.parametrize("name", ["GBLUP", "Lasso", "KPRR", "BayesC"])
def test_a_single_case_gives_small_probabilities(name, data):
    found = quick(name).fit(data[0][:60], np.eye(60)[5]).predict_proba(data[0][60:])[:, 1]
    assert found.min() > 0 and found.mean() < 0.1


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({}, ["a"] * 40, "one class, a"),
        ({"order": "sorted"}, np.arange(40.0), "40 different values"),
        ({"order": ["a", "b"]}, list("abcd") * 10, "y holds 'c', 'd', which order"),
        ({"order": "a,b"}, list("ab") * 20, "order must be"),
        ({"order": ["a", "b", "a"]}, list("ab") * 20, "each class once"),
        ({}, ["a", "b", None, "a"] * 10, "missing"),
        ({}, pd.Series(["a", "b", None, "a"] * 10, dtype="string"), "missing"),
    ],
)
def test_labels_that_cannot_be_used(parameters, y, message, data):
    with pytest.raises(dgp.InputError, match=message):
        dgp.RidgeClassifier(**parameters).fit(data[0][:40], y)


def test_counts_that_cannot_be_used(data):
    X, counts, model = data[0][:40], np.arange(40) % 7, dgp.Ridge(family="count")
    for y in counts - 1, counts / 2:
        with pytest.raises(dgp.InputError, match="whole number"):
            model.fit(X, y)
    with pytest.raises(dgp.InputError, match="sample_weight must be 1"):
        model.fit(X, counts, sample_weight=counts)
    with pytest.raises(dgp.InputError, match="family"):
        dgp.Ridge(family="binary").fit(X, counts)
    kept = model.fit(X, counts, sample_weight=np.arange(40) < 30).predict(X)
    assert_allclose(kept, model.fit(X[:30], counts[:30]).predict(X))


def test_a_regressor_takes_two_values_as_continuous(data):
    X, y = data[0], 1.0 * (data[1] > 0)
    found = dgp.GBLUP().fit(X, y).predict(X)
    assert found.min() < 0 and found.max() > 1
    assert_allclose(dgp.GBLUP().fit(X, 3 + 2 * y).predict(X), 3 + 2 * found, atol=1e-6)
