"""dgp against rrBLUP, glmnet and the ridge paper's published table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.study.locations import local_path

HERE = Path(__file__).parent


def read(path):
    return pd.read_csv(path, dtype={"id": str})


def breeding_values(model, X, covariates=None):
    return model._table(model.fit_.predictor, *model._inputs(X, covariates), "gebv", "pev").T


@pytest.mark.parametrize("trait", ["W1", "W2", "W3", "W4"])
def test_gblup_on_all_wheat_lines_matches_rrblup(trait):
    X = read(local_path("bundled:wheat/genotypes.csv.gz")).set_index("id")
    y = read(local_path("bundled:wheat/phenotypes.csv"))[trait]
    variances = read(HERE / "wheat_gblup_variances.csv").set_index("trait").loc[trait]
    expected = read(HERE / "wheat_gblup_full.csv").query("trait == @trait")
    model = dgp.GBLUP().fit(X, y)
    assert_allclose([model.var_g_, model.var_e_], variances[["var_g", "var_e"]], rtol=1e-3)
    gebv, pev = breeding_values(model, X)
    assert_allclose(gebv, expected["gebv"], atol=1e-3)
    assert_allclose(pev, expected["pev"], rtol=1e-3)


def test_wheat_folds_match_rrblup_and_glmnet(tmp_path):
    sweep = {
        "datasets": [{"name": "wheat", "folds": "bundled:wheat/folds10.csv"}],
        "methods": [
            "gblup",
            {"method": "ridge", "label": "ridge_h2_grid"},
            {"method": "ridge", "grid": "glmnet", "label": "ridge_glmnet_grid"},
        ],
    }
    results = dgp.run(sweep, tmp_path, report=False)
    expected = read(HERE / "wheat_fold10_predictions.csv")
    ours = results.read("predictions").query("method == 'gblup'")
    both = ours.merge(expected, on=["id", "trait", "fold"])
    assert len(both) == 4 * 599
    assert_allclose(both["predicted"], both["gblup"], atol=1e-3)
    means = results.summary().groupby("method")[["cor", "coverage"]].mean()
    for label in "ridge_h2_grid", "ridge_glmnet_grid":
        by_fold = [
            own["observed"].corr(own[label]) for _, own in expected.groupby(["trait", "fold"])
        ]
        assert means.loc[label, "cor"] == pytest.approx(np.mean(by_fold), abs=0.015)
    assert means["coverage"].between(0.87, 0.93).all()


def test_gblup_with_sex_matches_rrblup_on_mice(shared_data, reference):
    X = dgp.open_genotypes(shared_data / "mice/mice.bed").dosage.compute()
    table = read(shared_data / "mice/phenotypes.csv")
    male = table[["sex"]] == "M"
    model = dgp.GBLUP().fit(X, table["BodyWeight"], covariates=male)
    estimates = [model.var_g_, model.var_e_, model.fit_.predictor.fixed[1]]
    assert_allclose(estimates, [3.18642, 5.204914, 5.936138], rtol=1e-3)
    expected = read(reference / "mice_gblup_bodyweight_sex.csv")
    gebv, pev = breeding_values(model, X, male)
    assert_allclose(gebv, expected["gebv"], atol=1e-3 * expected["gebv"].std())
    assert_allclose(pev, expected["pev"], rtol=1e-3)


def test_a_fold_of_mice_matches_rrblup_on_the_lanczos_route(shared_data, reference, tmp_path):
    mice = shared_data / "mice"
    files = {"genotypes": "mice.bed", "phenotypes": "phenotypes.csv", "folds": "folds5.csv"}
    dataset = {key: mice / name for key, name in files.items()} | {"traits": "ALP"}
    results = dgp.run({"datasets": [dataset], "methods": ["gblup"]}, tmp_path, report=False)
    assert set(results.read("metrics")["route"]) == {"lanczos"}
    expected = read(reference / "mice_alp_fold1_predictions.csv").dropna(subset="observed")
    both = expected.merge(results.read("predictions"), on="id")
    assert len(both) == len(expected)
    assert_allclose(both["predicted"], both["gblup"], atol=1e-3 * expected["observed"].std())


@pytest.mark.parametrize(
    ("trait", "method"),
    [(t, m) for t in ("Yield", "Tiller", "Grain", "KGW") for m in ("GBLUP", "GDBLUP", "GEBLUP")],
)
def test_rice_variances_match_dense_reml(shared_data, reference, trait, method):
    X = read(shared_data / "rice_imf2/genotypes.csv.gz").set_index("id")
    y = read(shared_data / "rice_imf2/phenotypes.csv")[trait]
    row = read(reference / "rice_imf2_variances.csv").set_index(["trait", "method"])
    expected = row.loc[trait, method.lower()][["var_additive", "var_second", "var_e"]].dropna()
    parameters = getattr(dgp, method)().fit(X, y).fit_.parameters
    variances = [value for name, value in parameters.items() if name.startswith("var_")]
    assert_allclose(variances, expected, atol=1e-3 * expected.sum())


@pytest.mark.parametrize("name", ["indica", "groundnut"])
def test_the_ridge_papers_table(shared_data, tmp_path, name):
    folder = shared_data / name
    files = {key: folder / f"{key}.csv" for key in ("phenotypes", "folds")}
    files["relationship"] = folder / "relationship.csv.gz"
    G = pd.read_csv(files["relationship"], index_col=0).to_numpy()
    share = np.geomspace(1e-5, 0.9999, 100)
    ridge, summaries = {"method": "ridge", "predictors": "relationship"}, []
    for trait, y in read(files["phenotypes"]).set_index("id").items():
        # glmnet divides the grid that it is handed by sd(y).
        grid = (1 - share) / share * np.mean(np.sum(G**2, axis=1)) / y.std()
        methods = [
            {"method": "gblup", "label": "rrBLUP"},
            ridge | {"grid": "glmnet", "label": "glmnet"},
            ridge | {"grid": grid.tolist(), "label": "glmnet-M"},
        ]
        sweep = {"datasets": [files | {"name": name, "traits": trait}], "methods": methods}
        summaries.append(dgp.run(sweep, tmp_path, report=False).summary())
    keys = ["dataset", "trait", "method"]
    both = pd.concat(summaries).merge(read(HERE / "ridge_paper_table1.csv"), on=keys)
    gaps = (both["cor_x"] - both["cor_y"]).groupby(both["method"])
    assert len(both) == 12
    for method, most in {"rrBLUP": 0.0003, "glmnet": 0.001, "glmnet-M": 0.03}.items():
        assert gaps.get_group(method).abs().max() <= most
    assert abs(gaps.get_group("glmnet-M").mean()) <= 0.01


def test_random_families_and_sets_of_soynam_match_lme4(shared_data):
    calls = shared_data / "soynam/genotypes.csv.gz"
    plots = read(shared_data / "soynam/records.csv.gz").dropna(subset="yield")
    plots = plots[(plots.family <= 8) & plots.id.isin(pd.read_csv(calls, usecols=["id"]).id)]
    plots = plots[plots.id.isin(np.unique(plots.id)[1::2])]
    model = dgp.fit(calls, plots, "yield", environment="env", random=["family", "set"])
    expected = pd.read_csv(HERE / "soynam_lme4.csv", index_col="name").value
    found = pd.Series(model.traits[0].parameters)
    assert found["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=1e-3)
    variances = expected.index[:5]
    assert_allclose(found[variances], expected[variances], rtol=1e-4, atol=0.5)
    gebv = model.predict().set_index("id").gebv
    assert_allclose(gebv[expected.index[6:]], expected[6:], atol=1e-3 * gebv.std())
