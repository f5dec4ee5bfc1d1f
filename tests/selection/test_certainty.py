"""Errors, reliabilities and centres of candidates' values, against a known truth."""

import numpy as np
import pandas as pd
import pytest

import dgp
from tests.methods.quick import METHODS_HERE, quick_parameters, small_data

SHORT = {"iterations": 1000, "burn_in": 300}


def written(X, path, first=0):
    table = pd.DataFrame(X, np.arange(len(X)) + first).add_prefix("m").rename_axis("id")
    table.to_csv(path, float_format="%g")
    return path


def traits(values):
    return pd.DataFrame(values).add_prefix("y").rename_axis("id")


def truth_of(rows, values):
    return values[rows.id.astype(int), rows.trait.str[1:].astype(int)]


@pytest.fixture(scope="module", params=[1, 6], ids=["unlinked", "linked"])
def population(request):
    """700 lines, eight traits of h² = 0.5, and their genetic values."""
    rng = np.random.default_rng(0)
    X = small_data(700, 300 // request.param)[0].repeat(request.param, axis=1)
    genetic = (X - X[:400].mean(axis=0)) @ rng.normal(size=(300, 8))
    genetic /= genetic.std(axis=0)
    return X, genetic, genetic + rng.normal(size=genetic.shape)


@pytest.mark.parametrize(
    "method",
    ["gblup", "geblup", "ridge", {"method": "bayesc", **SHORT}],
    ids=str,
)
@pytest.mark.slow
def test_errors_follow_the_missing_calls(tmp_path, population, method):
    X, genetic, y = population
    model = dgp.fit(written(X[:400], tmp_path / "old.csv"), traits(y[:400]), method=method)
    draws, pevs = np.random.default_rng(1).random(X[400:].shape), []
    for gaps in draws < 0, draws < 0.3, draws < 0.7, np.arange(300) < 140:
        rows = model.predict(written(np.where(gaps, np.nan, X[400:]), tmp_path / "new.csv", 400))
        error = np.mean((rows.gebv - truth_of(rows, genetic)) ** 2)
        assert 0.87 < pd.Series(truth_of(rows, y)).between(rows.lower, rows.upper).mean() < 0.93
        if method != "ridge":
            assert rows.pev.mean() == pytest.approx(error, rel=0.2)
            pevs.append((rows.pev.mean(), -rows.reliability.mean()))
    assert not pevs or (np.diff(pevs[:3], axis=0) > 0).all()


@pytest.mark.parametrize("estimator", [dgp.GBLUP(), dgp.Ridge(), dgp.Ensemble()], ids=str)
def test_an_estimators_interval_for_no_calls_is_that_of_the_trait(population, estimator):
    X, _, y = population
    estimator.fit(X[:400], y[:400, 0])
    [whole, empty] = np.diff(estimator.predict_interval([X[500], X[500] * np.nan])).ravel()
    assert empty == pytest.approx(2 * 1.645 * y[:400, 0].std(), rel=0.1) and empty > whole


@pytest.mark.parametrize("method", ["bayesian_gblup", "bayesb", "bslmm"])
def test_noise_gets_little_reliability(tmp_path, method):
    path = written(small_data(200, 200)[0], tmp_path / "lines.csv")
    noise = traits(np.random.default_rng(3).normal(size=(200, 5)))
    assert (
        dgp.fit(path, noise, method={"method": method, **SHORT}).predict(path).reliability.mean()
        < 0.12
    )


def test_a_variance_at_zero_is_not_taken_for_certain(tmp_path):
    rng, X = np.random.default_rng(0), small_data(70, 400)[0]
    genetic = (X - X.mean(axis=0)) @ rng.normal(size=(400, 120))
    genetic *= np.sqrt(0.5) / genetic.std(axis=0)
    first, second = genetic + rng.normal(0, np.sqrt(0.5), (2, 70, 120))
    model = dgp.fit(path := written(X, tmp_path / "lines.csv"), traits(first))
    rows = model.predict(path)
    rows["covered"] = pd.Series(truth_of(rows, second)).between(rows.lower, rows.upper)
    exact, flat = (
        rows[
            rows.trait.isin(
                [t.name for t in model.traits if f"{name} was estimated at zero" in t.notes]
            )
        ]
        for name in ("var_e", "var_g")
    )
    assert exact.trait.nunique() > 3 and exact.reliability.max() < 0.9
    assert exact.covered.mean() > 0.75
    assert flat.trait.nunique() > 1 and flat.pev.mean() > 0.15 and flat.reliability.max() < 0.01


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("method", METHODS_HERE)
def test_the_training_set_has_a_mean_value_of_zero(tmp_path, method):
    X, y = small_data()
    y += 3 * (X[:, 0] == 1) + X[:, 1] * X[:, 2]
    path, entry = written(X, tmp_path / "lines.csv"), {"method": method, **quick_parameters(method)}
    rows = dgp.fit(path, traits(y[:, None]), method=entry).predict(path)
    assert abs(rows.gebv.mean()) < 1e-6 and abs(rows.genetic.mean()) < 1e-6
    assert np.ptp(rows.predicted - rows.genetic) < 1e-5


@pytest.mark.parametrize("method", ["gblup", "kernel_ridge"])
def test_values_are_centred_in_the_traits_units_under_a_transform(tmp_path, method):
    X, y = small_data()
    path, keys = (
        written(X, tmp_path / "lines.csv"),
        {"transform": "ordered_quantile", "components": 1},
    )
    dgp.fit(path, traits(np.exp(y / 2)[:, None]), method=method, output=tmp_path / "model", **keys)
    rows = dgp.predict(tmp_path / "model", path)
    assert abs(rows.gebv.mean()) < 1e-6 * rows.gebv.std()
    assert np.ptp(rows.predicted - rows.genetic) < 1e-6 * rows.gebv.std()


def test_a_gaussian_kernels_constant_is_no_part_of_the_error(tmp_path):
    rng, X = np.random.default_rng(0), small_data(200, 20)[0]
    distances = np.sum((X[:, None] - X) ** 2, axis=2)
    K = np.exp(-0.3 * distances / distances.mean())
    genetic = 2 * np.linalg.cholesky(K + 1e-9 * np.eye(200)) @ rng.normal(size=(200, 20))
    genetic -= genetic.mean(axis=0)
    y, method = genetic + rng.normal(size=genetic.shape), {"method": "gblup", "kernel": "gaussian"}
    path = written(X, tmp_path / "lines.csv")
    rows = dgp.fit(path, traits(y), method=method | {"bandwidth": 0.3}).predict(path)
    error = np.mean((rows.gebv - truth_of(rows, genetic)) ** 2)
    assert rows.pev.mean() == pytest.approx(error, rel=0.15)
    assert rows.reliability.mean() == pytest.approx(1 - error / genetic.var(), abs=0.05)
