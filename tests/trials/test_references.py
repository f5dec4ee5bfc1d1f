"""Dense REML's answers on wheat, DROPS and Technow's hybrids."""

import json

import numpy as np
import pandas as pd
import pytest

import dgp

STRUCTURES = {
    "us_us": ("unstructured", "unstructured"),
    "us_diag": ("unstructured", "diagonal"),
    "cs": ("compound", "common"),
    "diag": ("diagonal", "diagonal"),
}
TRIALS = [
    *(f"wheat_us_us_{split}" for split in ("all", "cv1", "cv2")),
    *(
        f"{fit}_{split}"
        for fit in ("wheat_us_diag", "drops10_cs", "drops10_diag")
        for split in ("cv1", "cv2")
    ),
    "drops10_us_diag_cv2",
    "drops10_us_us_cv2",
]
HYBRIDS = ["GY_sca_all", "GY_sca_hybrids", "GY_sca_parents", "GY_gca_hybrids", "GM_sca_hybrids"]


@pytest.fixture(scope="module")
def stores(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    wheat = pd.read_csv(shared_data / "wheat/genotypes.csv.gz", index_col=0, dtype={"id": str})
    files = {name: shared_data / name / "genotypes.csv.gz" for name in ("drops", "technow")}
    return {
        name: dgp.import_genotypes(file, folder / f"{name}.zarr")
        for name, file in (files | {"wheat": 2 * wheat}).items()
    }


def answers(reference, name):
    path = reference / "trials/exact" / name
    table = pd.read_csv(f"{path}.csv.gz", dtype={"id": str})
    return json.loads(path.with_suffix(".json").read_text()), table


def held_out(folder, keys, method, folds):
    sweep = {"datasets": [keys | {"folds": folds}], "methods": [method]}
    return dgp.run(sweep, folder, report=False, workers=1)


@pytest.mark.parametrize("name", TRIALS)
def test_environments(name, stores, reference, tmp_path):
    expected, table = answers(reference, name)
    covariance, residual = STRUCTURES[name.partition("_")[2].rpartition("_")[0]]
    method = {"method": "gxe", "covariance": covariance, "residual": residual}
    records, genotypes = table[["id", "env", "y"]], stores[name[:5]]
    keys = {"genotypes": genotypes, "phenotypes": records, "environment": "env", "outliers": "keep"}
    variance = table.groupby("env").y.var().mean()
    if table.test.any():
        results = held_out(
            tmp_path,
            keys,
            method,
            records[["id", "env"]].assign(fold=table.test.where(table.test == 1)),
        )
        parameters = results.read("parameters").set_index("name").value
        found = results.read("predictions").merge(table, on=["id", "env"])
        predicted = found.predicted + found.y - found.observed
        wanted = found.get("record_prediction", found.prediction)
        r = expected["r"].get("record_prediction", expected["r"]["prediction"])
        assert results.read("metrics").cor.item() == pytest.approx(r, abs=0.001)
        covariances = results.read("covariances")
    else:
        model = dgp.fit(**keys, method=method)
        parameters, covariances = model.traits[0].parameters, model.table("covariances")
        found = model.predict(by_environment=True).merge(
            table, left_on=["id", "environment"], right_on=["id", "env"]
        )
        predicted, wanted = found.predicted, found.prediction
        assert found.pev_x.to_numpy() == pytest.approx(found.pev_y.to_numpy(), abs=1e-3)
    assert parameters["log_likelihood"] == pytest.approx(expected["reml_loglik"], abs=0.001)
    assert np.abs(predicted - wanted).max() < 0.005 * variance**0.5
    for column, key in ("genetic", "Sg"), ("residual", "Se"):
        matrix = covariances.pivot_table(column, "first", "second").to_numpy()
        assert np.abs(matrix - expected[key]).max() < 0.002 * variance


@pytest.mark.parametrize("name", HYBRIDS)
def test_hybrids(name, stores, reference):
    expected, table = answers(reference, f"technow{name}")
    records = table[["id", "dent", "flint"]].assign(y=table.y.mask(table.test == 1))
    method = {"method": "gca_sca", "sca": "sca" in name}
    model = dgp.fit(
        stores["technow"], records, method=method, parents="dent,flint", outliers="keep"
    )
    parameters, variance = model.traits[0].parameters, table.y.var()
    assert parameters["log_likelihood"] == pytest.approx(expected["reml_loglik"], abs=0.001)
    variances = [
        parameters[f"var_{name}".replace("residual", "e")] for name in expected["components"]
    ]
    assert variances == pytest.approx(expected["theta"], abs=0.002 * variance)
    found = model.predict().set_index("id").loc[table.id].reset_index()
    assert np.abs(found.predicted - table.prediction).max() < 0.005 * variance**0.5
    assert found.pev.to_numpy() == pytest.approx(table.pev.to_numpy(), rel=0.005)
    abilities = model.table("combining_abilities").set_index("parent").gca
    assert abilities[table.dent].to_numpy() == pytest.approx(
        table.gca_dent.to_numpy(), abs=0.005 * variance**0.5
    )
    if (test := table.test == 1).any():
        assert found.predicted[test].corr(table.y) == pytest.approx(
            expected["r"]["prediction"], abs=0.001
        )
