"""BGLR's and glmnet's out-of-fold answers on public data, by the mixed models."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dgp
from dgp.evaluation.likelihoods import class_scores


def run(folder, output, trait, kind, methods):
    files = {path.name.split(".")[0]: str(path) for path in folder.glob("*.csv.gz")}
    given = {key: files[key] for key in ("genotypes", "phenotypes", "folds")}
    dataset = {**given, "traits": [trait], "types": {trait: kind}}
    results = dgp.run({"datasets": [dataset], "methods": methods}, output, report=False)
    assert results.read("failures").empty
    return results


def peer(reference, data, trait, method):
    scores = pd.read_csv(reference / "pedigrees/categorical_scores.csv", keep_default_na=False)
    rows = pd.read_csv(reference / f"pedigrees/{data}_categorical.csv.gz")
    chosen = f"trait == '{trait}' and method == '{method}'"
    return scores.query(chosen).iloc[0], rows.query(chosen).set_index("id").dropna(axis=1)


@pytest.mark.parametrize(
    ("data", "trait", "kind", "methods"),
    [
        ("rice_zhao", "awn", "binary", ["gblup", "auto"]),
        ("rice_zhao", "blast_class", "ordinal", ["gblup", "auto"]),
        ("salmon", "gill_class", "ordinal", ["gblup"]),
    ],
)
def test_classes_are_predicted_as_by_bglr(
    shared_data, reference, tmp_path, data, trait, kind, methods
):
    scores, theirs = peer(reference, data, trait, "bglr")
    results = run(shared_data / data, tmp_path, trait, kind, methods)
    for _, rows in results.read("predictions").groupby("method"):
        rows = rows.set_index("id").loc[theirs.index]
        ours = rows.filter(regex="^p_").to_numpy()
        if kind == "binary":
            ours = np.column_stack([1 - rows["predicted"], rows["predicted"]])
        position = np.unique(rows["observed"], return_inverse=True)[1]
        found = class_scores(position, ours)
        assert found["log_loss"] < scores["log_loss"] + 0.01
        assert found["auc"] > float(scores["auc"]) - 0.01
        assert np.abs(ours.mean(axis=0) - np.bincount(position) / len(position)).max() < 0.02


def test_at_bglrs_variance_the_probabilities_are_bglrs(shared_data, reference, tmp_path):
    """Its prior holds the variance at about half of what the likelihood alone would choose."""
    scores, theirs = peer(reference, "rice_zhao", "awn", "bglr")
    method = {"method": "gblup", "variances": {"g": float(scores["parameter"]), "e": 1}}
    rows = run(shared_data / "rice_zhao", tmp_path, "awn", "binary", [method]).read("predictions")
    ours = rows.set_index("id")["predicted"][theirs.index]
    assert (ours - theirs["p2"]).abs().mean() < 0.02
    assert ours.corr(theirs["p2"]) > 0.99


def test_counts_are_predicted_better_than_by_glmnets_lasso(shared_data, reference, tmp_path):
    scores, _ = peer(reference, "mice_do", "transitions", "glmnet_lasso")
    results = run(shared_data / "mice_do", tmp_path, "transitions", "count", ["gblup"])
    rows = results.read("predictions")
    assert -stats.poisson.logpmf(rows["observed"], rows["predicted"]).mean() < scores["log_loss"]
    assert 0.86 < results.summary()["coverage"][0] < 0.96


def test_mastitis_with_its_pedigree_and_herds(shared_data, reference):
    folder = shared_data / "mastitis"
    model = dgp.fit(
        phenotypes=folder / "phenotypes.csv.gz",
        pedigree=folder / "pedigree.csv.gz",
        traits=["mastitis"],
        random=["herd"],
        method="gblup",
    )
    theirs = pd.read_csv(reference / "pedigrees/mastitis_variances.csv").set_index("link")
    found = model.traits[0].parameters
    # The peer's sire model has three quarters of the genetic variance in its residual.
    herds = found["var_herd"] / (1 + 0.75 * found["var_g"])
    assert herds == pytest.approx(theirs.loc["probit", "v_herd"], rel=0.15)
    assert found["heritability"] < 0.1
    ranked = model.predict()
    assert len(ranked) == 2027 and ranked["predicted"].between(0.05, 0.2).all()
