"""Models on a supplied relationship matrix."""

import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import dgp
from dgp.cli import main
from tests.methods.quick import quick_parameters
from tests.selection.support import Chip, assert_same_list

LINES = Chip.random(missing=0)
IDS, PHENOTYPES = LINES.calls.index, LINES.phenotypes()
RIDGE = {"method": "ridge", "grid": [50.0]}  # one penalty, as the inner folds differ from a sweep's
SQUARED = RIDGE | {"predictors": "relationship"}
GAUSSIAN = {"method": "gblup", "kernel": "gaussian"}


@pytest.fixture(scope="module")
def matrix():
    """Not centred, and from only a part of the markers, so that it differs from their kernel."""
    X = LINES.calls.iloc[:, :60]
    return X @ X.T / 60 + 0.05 * np.eye(131)


@pytest.fixture
def file(matrix, tmp_path):
    matrix.sample(frac=1, random_state=0).to_csv(tmp_path / "K.csv")
    return tmp_path / "K.csv"


def test_everyone_in_the_matrix_gets_the_textbooks_values(matrix, file, tmp_path):
    PHENOTYPES[:100].to_csv(tmp_path / "traits.csv")
    fit = f"fit --relationship {file} --phenotypes {tmp_path}/traits.csv --trait y --covariate sex"
    for command in f"{fit} -o {tmp_path}/m", f"predict {tmp_path}/m -o {tmp_path}/ranked.csv":
        assert CliRunner().invoke(main, command, catch_exceptions=False).exit_code == 0
    found = pd.read_csv(tmp_path / "ranked.csv", index_col="id").loc[IDS]
    model = dgp.load_model(tmp_path / "m")
    estimates, X = model.traits[0].parameters, np.c_[np.ones(100), PHENOTYPES.sex[:100] == "M"]
    G = estimates["var_g"] * matrix.to_numpy()
    inverse = np.linalg.inv(G[:100, :100] + estimates["var_e"] * np.eye(100))
    P = inverse - inverse @ X @ np.linalg.solve(X.T @ inverse @ X, X.T @ inverse)
    explained = np.vecdot(G[:, :100] @ P, G[:, :100])
    assert_allclose(found.gebv, G[:, :100] @ P @ PHENOTYPES.y[:100], atol=1e-4)
    assert_allclose(found.pev, G.diagonal() - explained, atol=1e-4)
    assert_allclose(found.reliability, explained / G.diagonal(), atol=1e-4)
    assert found.tested.tolist() == [True] * 100 + [False] * 31 and found.call_rate.isna().all()
    assert "A model on a relationship matrix" in model.describe()
    assert "IDs of 131 individuals" in model.describe()
    with pytest.raises(dgp.InputError, match="'y' rests on a relationship matrix"):
        model.predict(LINES.calls)


def swept(folder, method, later, **keys):
    """What a sweep that trains on the first 100 lines predicts of the `later` ones."""
    table = pd.concat([PHENOTYPES[:100].assign(year=1), PHENOTYPES[later].assign(year=2)])
    sweep = {
        "datasets": [{"phenotypes": table[["z", "year"]], "traits": "z", **keys}],
        "methods": [method],
        "validation": {"scheme": "forward", "by": "year"},
    }
    return dgp.run(sweep, folder, report=False).read("predictions").set_index("id").predicted


def test_the_unphenotyped_get_what_a_sweep_predicts_of_them(file, tmp_path):
    expected = swept(tmp_path / "run", "gblup", slice(100, None), relationship=file)
    found = dgp.fit(phenotypes=PHENOTYPES.z[:100], relationship=file).predict().set_index("id")
    assert_allclose(found.predicted[IDS[100:]], expected[IDS[100:]], atol=1e-4)


@pytest.mark.parametrize("with_markers", [False, True])
@pytest.mark.parametrize("method", ["gblup", RIDGE, SQUARED, GAUSSIAN, "ensemble"], ids=str)
def test_a_method_reads_what_it_read_in_the_sweep(file, tmp_path, method, with_markers):
    keys = {"relationship": file} | ({"genotypes": LINES.calls[:100]} if with_markers else {})
    expected = swept(tmp_path / "run", method, slice(100), **keys)
    found = dgp.fit(phenotypes=PHENOTYPES.z[:100], method=method, **keys).predict().set_index("id")
    assert_allclose(found.predicted[IDS[:100]], expected[IDS[:100]], atol=1e-3)
    assert len(found) == (100 if with_markers and method not in ("gblup", SQUARED) else 131)
    assert np.ptp(found.predicted - found.genetic) < 1e-4


@pytest.mark.parametrize("method", ["gblup", "bayesian_gblup", "kernel_ridge", "ensemble"])
def test_the_markers_own_kernel_as_a_matrix_gives_the_same_list(method):
    mean = LINES.calls[:100].mean()
    G = (LINES.calls - mean) @ (LINES.calls - mean).T / np.sum(mean * (1 - mean / 2))
    y = pd.concat([PHENOTYPES.z[:100], PHENOTYPES.z[:60] + np.cos(np.arange(60))])
    entry = {"method": method, **quick_parameters(method)}
    if method == "ensemble":
        entry["members"] = ["gblup", GAUSSIAN, {"method": "gblup", "kernel": "squared"}]
    expected = dgp.fit(LINES.calls, y, method=entry).predict(LINES.calls)
    found = dgp.fit(phenotypes=y, method=entry, relationship=G).predict()
    assert_same_list(found.drop(columns=["call_rate", "distance", "flags"]), expected, atol=2e-3)


def test_a_run_is_refitted_on_its_matrix(file, matrix, tmp_path, caplog):
    keys = {"genotypes": LINES.calls, "phenotypes": PHENOTYPES.z[:100].to_frame()}
    sweep = {"datasets": [keys | {"relationship": str(file)}], "methods": ["gblup"]}
    results = dgp.run(sweep, tmp_path / "run", report=False)
    expected = dgp.fit(phenotypes=keys["phenotypes"], relationship=matrix).predict()
    found = dgp.fit(from_run=results).predict()
    assert_same_list(found.drop(columns=["call_rate", "distance", "flags"]), expected, atol=1e-5)
    assert (found.call_rate == 1).all() and "changed" not in caplog.text
    (matrix + np.eye(131)).to_csv(file)
    dgp.fit(from_run=results)
    assert "relationships have changed since the run" in caplog.text
    sweep["datasets"][0]["relationship"] = matrix
    results = dgp.run(sweep, tmp_path / "other", report=False)
    found = dgp.fit(from_run=results).predict().drop(columns=["rank", "call_rate", "distance"])
    assert_same_list(found, expected[expected.tested], atol=1e-4)
    shutil.rmtree(tmp_path / "other/cache/kernels")
    with pytest.raises(dgp.InputError, match="matrix was a pandas table, and its cache has no"):
        dgp.fit(from_run=results)


def test_each_trait_ranks_those_that_its_method_can_reach(file, tmp_path, caplog):
    from dgp.cluster import open_executor
    from dgp.methods.registry import make_method
    from dgp.selection.fitting import fit_model
    from dgp.study.catalog import make_dataset

    calls = LINES.calls.drop(IDS[100:110])
    calls.to_csv(tmp_path / "calls.csv")
    PHENOTYPES[["y", "z"]][:100].to_csv(tmp_path / "traits.csv")
    files = {"genotypes": "calls.csv", "phenotypes": "traits.csv", "relationship": file.name}
    methods = {"y": make_method("gblup"), "z": make_method("geblup")}
    with open_executor(workers=1) as executor:
        fit_model(make_dataset(files, tmp_path), methods, 1, executor).save(tmp_path / "model")
    found = dgp.predict(tmp_path / "model", index={"y": 1, "z": 1})
    assert found.groupby("trait")["rank"].max().to_dict() == {"index": 121, "y": 131, "z": 121}
    by_markers = dgp.predict(tmp_path / "model", calls)
    assert "'y' rests on a relationship matrix" in caplog.text
    assert_same_list(found[found.trait == "z"], by_markers, atol=1e-4)


def test_a_method_that_needs_markers_is_refused_without_them(matrix):
    with pytest.raises(dgp.InputError, match="lasso cannot be fitted to z: it needs markers"):
        dgp.fit(phenotypes=PHENOTYPES.z, relationship=matrix, method="lasso")


def test_a_transform_and_components_reach_the_genotyped(file):
    keys = {"relationship": file, "transform": "ordered_quantile", "components": 2}
    found = dgp.fit(LINES.calls[:120], np.exp(PHENOTYPES.z[:100] / 10), **keys).predict()
    assert set(found.id) == set(IDS[:120]) and abs(found.gebv[found.tested].mean()) < 1e-6
    assert_allclose(found.predicted - found.genetic, found.predicted[found.tested].mean())
