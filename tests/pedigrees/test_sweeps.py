import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.evaluation.stability import legarra_reverter
from dgp.planning.resources import Limits
from tests.routes import run_within
from tests.support import assert_same_results

GIVEN = {"method": "gblup", "variances": {"g": 1.0, "e": 1.5}}
THROUGH_PEDIGREE = Limits(most_in_pedigree=0)


def sweep(keys, methods=("gblup",), **validation):
    datasets = [{"name": "herd", **keys}]
    return {
        "datasets": datasets,
        "methods": list(methods),
        "validation": validation or {"folds": 3},
    }


def run(folder, *arguments, **validation):
    return dgp.run(sweep(*arguments, **validation), folder, report=False)


@pytest.mark.parametrize("limits", [Limits(), THROUGH_PEDIGREE])
@pytest.mark.parametrize("kernel", ["pedigree", "single_step"])
def test_forward_gives_the_textbooks_lr_statistics(herd, tmp_path, kernel, limits):
    entry = sweep(herd.keys(), [GIVEN | {"kernel": kernel}], scheme="forward", by="year")
    metrics = run_within(limits, entry, tmp_path).read("metrics").set_index("fold")
    assert metrics["route"].str.endswith("on the pedigree").all() == (limits != Limits())
    K, year = herd.A if kernel == "pedigree" else herd.H(), herd.phenotypes["year"].to_numpy()
    for fold in 2021, 2022, 2023:
        partial, whole = (
            herd.blup(K, 1, 1.5, herd.recorded[year < last])[0][herd.recorded[year == fold]]
            for last in (fold, fold + 1)
        )
        expected = np.mean(partial - whole), np.polyfit(partial, whole, 1)[0]
        found = metrics.loc[fold, ["lr_bias", "lr_slope", "lr_correlation"]].astype(float)
        assert_allclose(found, [*expected, np.corrcoef(partial, whole)[0, 1]], atol=1e-5)


def test_lr_statistics_of_constant_values_are_empty():
    assert np.isnan(legarra_reverter(np.zeros(5), np.arange(5.0))["lr_slope"])


def test_shuffling_the_files_changes_nothing(herd, tmp_path):
    keys = herd.keys()
    shuffled = {k: keys[k].sample(frac=1, random_state=1) for k in ("pedigree", "genotypes")}
    assert_same_results(run(tmp_path / "a", keys), run(tmp_path / "b", keys | shuffled))


@pytest.mark.parametrize("tune", [True, False])
def test_everyone_genotyped_and_no_blending_is_gblup(herd, tmp_path, tune):
    keys = herd.keys(genotypes=herd.calls, pedigree=None)
    joined = keys | {"pedigree": herd.pedigree, "blending": 0, "tune": tune}
    left, right = (
        run(tmp_path / name, entry).read("predictions").sort_values("id")["predicted"]
        for name, entry in (("markers", keys), ("both", joined))
    )
    assert_allclose(left, right, atol=1e-6)


def test_methods_are_compared_on_the_records_that_all_predict(herd, tmp_path, caplog):
    caplog.set_level("INFO")
    results = run(tmp_path, herd.keys(), ["gblup", "ridge", "ensemble"])
    assert "'ridge', 'ensemble' cannot use the records" in caplog.text
    metrics, rows = results.read("metrics"), results.read("predictions")
    assert (metrics.groupby("fold")["n_test"].nunique() == 1).all()
    assert set(rows[rows["method"] == "gblup"]["id"]) == set(herd.phenotypes.index)
    seen = herd.phenotypes.index.intersection(herd.genotypes.index)
    assert (
        set(rows[rows["method"] == "ridge"]["id"]) == set(rows[rows["genotyped"]]["id"]) == {*seen}
    )
    moments = metrics[metrics["method"] == "gblup"].set_index("fold")
    for (fold, genotyped), part in rows[rows["method"] == "gblup"].groupby(["fold", "genotyped"]):
        score = moments.loc[fold, "cor_genotyped" if genotyped else "cor_ungenotyped"]
        assert score == pytest.approx(part["observed"].corr(part["predicted"]))
    alone = run(tmp_path, herd.keys()).read("metrics")
    assert alone["n_test"].sum() == len(herd.phenotypes)


def test_a_marker_method_gives_what_it_would_without_the_pedigree(herd, tmp_path):
    folds = pd.DataFrame({"fold": np.arange(len(herd.ids)) % 3}, herd.ids)
    left, right = (
        run(tmp_path / str(k), herd.keys(folds=folds, **keys), ["ridge"])
        for k, keys in enumerate([{}, {"pedigree": None}])
    )
    assert_allclose(left.read("predictions")["predicted"], right.read("predictions")["predicted"])


@pytest.mark.parametrize(
    "validation",
    [{"scheme": "relatives", "folds": 3}, {"scheme": "group", "by": "year"}, {"scheme": "holdout"}],
)
def test_a_pedigree_alone_serves_every_scheme(herd, tmp_path, validation, caplog):
    keys = herd.keys(genotypes=None, covariates=None, random=["herd"])
    results = run(tmp_path, keys, ["auto", "gblup", "ridge"], **validation)
    assert "Skipping ridge: it needs markers, and the data set has only a pedigree" in caplog.text
    assert results.summary()["method"].tolist() == ["gblup"] and results.read("failures").empty
    assert "var_herd" in set(results.read("parameters")["name"])


@pytest.mark.parametrize("random", [None, ["year"]])
def test_reml_through_the_pedigree_is_close_to_the_dense(herd, tmp_path, random):
    entry = sweep(herd.keys(random=random), scheme="holdout")
    dense, krylov = (
        run_within(limits, entry, tmp_path / str(k)).read("predictions")["predicted"]
        for k, limits in enumerate([Limits(), THROUGH_PEDIGREE])
    )
    assert_allclose(krylov, dense, atol=1e-2 if random else 0.1)


def test_wrong_parents_are_listed(herd, tmp_path):
    assert "parent-conflict" not in set(run(tmp_path / "a", herd.keys()).read("exclusions")["kind"])
    pedigree = herd.pedigree.copy()
    pedigree.loc[159, "sire"] = "A0"
    listed = run(tmp_path / "b", herd.keys(pedigree=pedigree)).read("exclusions")
    [(name, reason)] = listed.loc[listed["kind"] == "parent-conflict", ["id", "reason"]].values
    assert name == "A159" and reason.endswith("contradict the parent A0")


def test_inbred_lines_are_tested_against_both_parents(tmp_path):
    rng = np.random.default_rng(0)
    parents = 2 * rng.integers(2, size=(3, 200))
    lines = np.where(rng.random((12, 200)) < 0.5, parents[0], parents[1])
    ids = pd.Index([*"PQR", *(f"L{k}" for k in range(12))], name="id")
    pedigree = pd.DataFrame({"sire": "P", "dam": ["R", *"Q" * 11]}, ids[3:])
    genotypes = pd.DataFrame(np.vstack([parents, lines]), ids).add_prefix("m")
    keys = {"genotypes": genotypes, "phenotypes": pd.DataFrame({"y": rng.random(15)}, ids)}
    listed = run(tmp_path, keys | {"pedigree": pedigree.rename(columns=str.title)})
    assert listed.read("exclusions").query("kind == 'parent-conflict'")["id"].tolist() == ["L0"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"components": 2}, "cannot be used with 'components'"),
        ({"pedigree": pd.DataFrame({"id": ["x"], "sire": "y", "dam": "z"})}, "No ID of the phen"),
        ({"pedigree": None}, "needs a `pedigree`"),
    ],
)
def test_what_cannot_work_is_refused(herd, tmp_path, change, message):
    with pytest.raises(dgp.InputError, match=message):
        run(tmp_path, herd.keys(**change), [{"method": "gblup", "kernel": "pedigree"}])
