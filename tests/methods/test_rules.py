"""The rules that every method keeps: one sweep of the registry over variants of a data set."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.methods.registry import method_class
from tests.methods.quick import METHODS_HERE, quick_parameters, small_data

every_method = pytest.mark.parametrize("method", METHODS_HERE)
N = 240
IDS = pd.Index([f"line{k:03}" for k in range(N)], name="id")
FOLD = np.arange(N) % 3 + 1
SEX = np.arange(N) // 3 % 2


def variants():
    """Genotypes and phenotypes, by the name of what was done to them."""
    X, y = small_data(N)
    X[1] = X[0]  # a clone makes every kernel singular
    y = y + 2 * SEX
    holed = np.where(np.random.default_rng(1).random(X.shape) < 0.03, np.nan, X)
    return {
        "plain": (X, y),
        "held_out_changed": (X, np.where(FOLD == 1, 100 - 7 * y[::-1], y)),
        "other_units": (X, 1000 * y + 1e5),
        "other_allele": (np.where(np.arange(X.shape[1]) % 2, X, 2 - X), y),
        "larger_sex_effect": (X, y + 500 * SEX),
        "redundant_covariate": (X, y),
        "constant_markers": (np.column_stack([X, np.zeros(N), np.ones(N)]), y),
        "missing": (holed, y),
        "imputed": (np.where(np.isnan(holed), np.nanmean(holed, axis=0), holed), y),
        "inbred": (2.0 * (X > 0), y),
        "matrix": (X, y),
    }


def write_dataset(folder, name, X, y):
    files = {key: folder / f"{name}_{key}.csv" for key in ("phenotypes", "genotypes")}
    sex = np.array(["F", "M"])[SEX]
    pd.DataFrame({"y": y, "sex": sex, "male": SEX}, IDS).to_csv(files["phenotypes"])
    pd.DataFrame(X, IDS).add_prefix("snp").to_csv(files["genotypes"], float_format="%.10g")
    if name == "matrix":
        files["relationship"] = files.pop("genotypes")
        Z = X - X.mean(axis=0)
        pd.DataFrame(Z @ Z.T / X.var(axis=0).sum(), IDS, IDS).to_csv(files["relationship"])
    covariates = ["sex", "male"] if name == "redundant_covariate" else ["sex"]
    folds = folder / "folds.csv"
    return {"name": name, "traits": ["y"], "covariates": covariates, "folds": folds, **files}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    pd.DataFrame({"fold": FOLD}, IDS).to_csv(folder / "folds.csv")
    sweep = {
        "datasets": [write_dataset(folder, name, *data) for name, data in variants().items()],
        "methods": [
            {"method": name, "label": name, **quick_parameters(name)} for name in METHODS_HERE
        ],
    }
    return dgp.run(sweep, folder / "out", workers=1)


@pytest.fixture(scope="module")
def predictions(results):
    """Predictions and their bounds, by data set, method and ID."""
    table = results.read("predictions").set_index(["dataset", "method", "id"]).sort_index()
    return table[["predicted", "lower", "upper"]]


def assert_same(method, predictions, first, second, restore=lambda values: values):
    expected = predictions.loc[first, method].to_numpy()
    found = restore(predictions.loc[second, method].to_numpy())
    if "chains" in method_class(method).model_fields:
        # Rounding parts two chains, which then agree only in distribution.
        assert np.sqrt(np.mean((found - expected) ** 2)) < 0.15 * expected[:, 0].std()
    else:
        assert_allclose(found, expected, atol=2e-3 * expected[:, 0].std())


def test_no_cell_fails(results):
    assert results.read("failures").to_dict("records") == []


@every_method
def test_held_out_phenotypes_do_not_reach_their_predictions(method, predictions):
    plain, changed = (predictions.loc[name, method] for name in ("plain", "held_out_changed"))
    assert_allclose(changed[FOLD == 1], plain[FOLD == 1], rtol=1e-9)
    assert not np.allclose(changed[FOLD == 2], plain[FOLD == 2])


@every_method
def test_units_do_not_matter(method, predictions):
    assert_same(method, predictions, "plain", "other_units", lambda y: (y - 1e5) / 1000)


@every_method
@pytest.mark.parametrize("variant", ["other_allele", "constant_markers", "redundant_covariate"])
def test_what_carries_no_information_does_not_matter(method, variant, predictions):
    assert_same(method, predictions, "plain", variant)


@every_method
def test_covariates_are_not_penalised(method, predictions):
    assert_same(method, predictions, "plain", "larger_sex_effect", lambda y: y - 500 * SEX.mean())


@pytest.mark.parametrize("method", [name for name in METHODS_HERE if name != "gdblup"])
def test_a_missing_call_takes_the_markers_mean(method, predictions):
    assert_same(method, predictions, "imputed", "missing")


@every_method
def test_it_predicts_and_its_interval_covers_about_nine_in_ten(method, results):
    row = results.summary().set_index(["dataset", "method"]).loc["plain", method]
    assert row["cor"] > 0.7
    assert 0.84 < row["coverage"] < 0.96


@pytest.mark.parametrize(
    ("dataset", "methods", "reason"),
    [
        ("inbred", {"gdblup"}, "inbred lines have no dominance"),
        ("matrix", {"gdblup", "lasso", "elastic_net", "ols", "sklearn", "bayesb"}, "needs markers"),
    ],
)
def test_a_method_that_cannot_apply_is_skipped_with_its_reason(results, dataset, methods, reason):
    skipped = results.manifest["datasets"][dataset]["skipped"]
    assert all(reason in skipped[method] for method in methods)
    fitted = set(results.summary().query("dataset == @dataset").method)
    assert (
        fitted
        == set(METHODS_HERE) - set(skipped)
        >= {"gblup", "geblup", "kprr", "spvr", "ensemble"}
    )


def test_a_tuned_method_lists_its_grid_and_one_choice_per_fit(results):
    tuning = results.read("tuning").query("dataset == 'plain'")
    assert {"ridge", "lasso", "kprr", "kernel_ridge", "spvr", "sklearn"} <= set(tuning.method)
    for _, grid in tuning.groupby(["method", "fold"]):
        assert grid.score[grid.chosen].tolist() == [grid.score.min()]


def test_the_end_of_a_grid_is_reported(tmp_path):
    pd.DataFrame({"fold": FOLD}, IDS).to_csv(tmp_path / "folds.csv")
    too_strong = {"ridge": 1e4, "lasso": 0.2, "elastic_net": 0.4, "kprr": 1e5, "kernel_ridge": 1e3}
    methods = [{"method": name, "grid": [x, 1.5 * x, 2 * x]} for name, x in too_strong.items()]
    methods.append({"method": "spvr", "degree": 1, "gamma": 1, "C": [0.01, 0.02, 0.03]})
    sweep = {
        "datasets": [write_dataset(tmp_path, "plain", *variants()["plain"])],
        "methods": methods,
    }
    notes = dgp.run(sweep, tmp_path / "out", workers=1, report=False).read("notes")
    assert set(notes.method[notes.kind == "grid_end"]) == {*too_strong, "spvr"}
