"""Every method on every family, through sweeps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as reference

import dgp
from dgp.planning.resources import Limits
from tests.families.flock import CLASSES, TYPES, Flock
from tests.methods.quick import METHODS_HERE, quick_parameters
from tests.routes import run_within

METHODS = [*METHODS_HERE, "multitrait"]
CLASS_COLUMNS = [f"p_{name}" for name in CLASSES]
SIDES = ["predicted", "lower", "upper", *CLASS_COLUMNS]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """One fold of 300 is held out. In `changed`, its phenotypes are in another order."""
    flock, changed = Flock(390), Flock(390)
    changed.phenotypes.loc[:299, list(TYPES)] = flock.phenotypes.loc[
        299::-1, list(TYPES)
    ].to_numpy()
    folds = pd.DataFrame({"id": flock.genotypes.index, "fold": ["1"] * 300 + [""] * 90})
    datasets = [
        {"name": name, **each.keys(folds=folds)}
        for name, each in {"plain": flock, "changed": changed}.items()
    ]
    methods = [{"method": name, **quick_parameters(name)} for name in METHODS]
    methods[METHODS.index("lasso")] = {"method": "lasso"}  # a dozen penalties pass over its best
    sweep = {"datasets": datasets, "methods": methods}
    found = dgp.run(sweep, tmp_path_factory.mktemp("families"), report=False)
    assert found.read("failures")["reason"].tolist() == []
    return found


@pytest.fixture(scope="module")
def predictions(results):
    return results.read("predictions").set_index(["dataset", "method", "trait"]).sort_index()


def test_held_out_phenotypes_do_not_reach_their_predictions(predictions):
    plain, changed = (predictions.loc[name] for name in ("plain", "changed"))
    assert len(plain.index.unique()) == 3 * len(METHODS)
    assert (plain["observed"].to_numpy() != changed["observed"].to_numpy()).mean() > 0.4
    pd.testing.assert_frame_equal(plain[SIDES], changed[SIDES], rtol=1e-7)


def test_predictions_stay_on_their_scales(predictions):
    assert (predictions["lower"] <= predictions["predicted"]).all()
    assert (predictions["predicted"] <= predictions["upper"]).all()
    sick, score, lice = (predictions.xs(trait, level="trait") for trait in TYPES)
    assert sick["predicted"].between(0, 1, "neither").all()
    assert_allclose(score[CLASS_COLUMNS].sum(axis=1), 1)
    assert_allclose(score[CLASS_COLUMNS] @ [1, 2, 3], score["predicted"])
    assert score["lower"].min() >= 1 and score["upper"].max() <= 3
    assert lice["lower"].min() >= 0 and lice["predicted"].min() > 0


def test_every_method_beats_the_classes_shares_and_the_mean_count(results, predictions):
    summary = results.summary().set_index(["dataset", "trait", "method"]).sort_index().loc["plain"]
    for trait, loss in ("sick", "log_loss"), ("score", "log_loss"), ("lice", "deviance"):
        observed = predictions.loc["plain", "gblup", trait]["observed"].to_numpy()
        shares = np.unique(observed, return_counts=True)[1] / len(observed)
        null = -shares @ np.log(shares)
        if trait == "lice":
            null = reference.mean_poisson_deviance(observed, np.full(300, observed.mean()))
        losses = summary.loc[trait, loss]
        assert losses[~(losses < null)].to_dict() == {}
    assert summary.loc["lice", "coverage"].between(0.8, 1).all()


def test_scores_are_those_of_scikit_learn(results, predictions):
    scores = results.read("metrics").set_index(["dataset", "method", "trait"]).sort_index()
    sick, score, lice = (predictions.loc["plain", "gblup", trait] for trait in TYPES)
    found = scores.loc["plain", "gblup"]
    pair = sick["observed"], sick["predicted"]
    assert_allclose(
        found.loc["sick", ["log_loss", "brier", "auc"]].astype(float),
        [
            f(*pair)
            for f in (reference.log_loss, reference.brier_score_loss, reference.roc_auc_score)
        ],
    )
    by_class = score[CLASS_COLUMNS].to_numpy()
    areas = [reference.roc_auc_score(score["observed"] > k, by_class[:, k:].sum(1)) for k in (1, 2)]
    assert_allclose(found.loc["score", "auc"], np.mean(areas))
    assert_allclose(found.loc["score", "log_loss"], reference.log_loss(score["observed"], by_class))
    deviance = reference.mean_poisson_deviance(lice["observed"], lice["predicted"])
    assert_allclose(found.loc["lice", "deviance"], deviance)


def test_methods_are_ranked_by_their_loss(results):
    table = dgp.report.compare_methods(results).query("dataset == 'plain'").groupby("trait")
    assert table["metric"].first().to_dict() == {
        "lice": "deviance",
        "score": "log_loss",
        "sick": "log_loss",
    }
    assert table["mean"].is_monotonic_increasing.all()


def test_only_a_latent_heritability_has_that_name(results):
    names = results.read("parameters").groupby("method")["name"].agg(set)
    assert {"heritability", "threshold_2", "dispersion"} <= names["gblup"]
    assert "heritability" not in names["multitrait"]
    assert {"observed_heritability", "calibration_slope"} <= names["multitrait"]


def test_a_class_that_training_lacks_is_rare_but_possible(tmp_path):
    flock = Flock(60)
    flock.phenotypes["score"] = ["mild", *np.resize(["none", "severe"], 59)]
    results = flock.run(tmp_path, ["gblup", "auto", "ridge", "kernel_ridge"], traits=["score"])
    lone = results.read("predictions").query("id == 'A000'")
    assert_allclose(lone["p_mild"], 0.5 / 40.5)
    assert np.isfinite(results.summary()["log_loss"]).all()


def test_a_single_case_fails_only_the_fold_that_holds_it_out(tmp_path):
    flock = Flock(60)
    flock.phenotypes["sick"] = ["yes", *["no"] * 59]
    results = flock.run(tmp_path, ["gblup", "auto", "lasso", "kernel_ridge"], traits=["sick"])
    failures = results.read("failures")
    assert len(failures) == 4 and failures["reason"].str.contains("all of one class").all()
    assert (
        results.read("predictions").groupby("method")["predicted"].mean().between(0.003, 0.07).all()
    )


@pytest.mark.parametrize(("scheme", "least"), [("cv1", 0.6), ("cv2", 0.72)])
def test_repeated_records_in_trials(tmp_path, scheme, least):
    methods, validation = ["gblup", "auto", "gxe"], {"scheme": scheme, "folds": 2}
    results = Flock(80, records=3).run(tmp_path, methods, validation, environment="herd")
    assert results.read("failures")["reason"].tolist() == []
    means = (
        results.read("predictions").groupby(["trait", "method"])[["observed", "predicted"]].mean()
    )
    assert_allclose(means["predicted"], means["observed"], rtol=0.15)
    assert (results.summary()["auc"].dropna() > least).all()


def test_small_herds_do_not_stretch_the_liability(tmp_path):
    flock = Flock(300)
    flock.phenotypes["herd"] = [f"H{k % 50}" for k in range(300)]
    plain, with_herds = (
        flock.run(tmp_path / name, ["gblup", "ridge"], traits=["sick"], covariates=covariates)
        for name, covariates in [("plain", ["sex"]), ("herds", ["sex", "herd"])]
    )
    assert_allclose(with_herds.summary()["log_loss"], plain.summary()["log_loss"], atol=0.02)
    variances = (
        r.read("parameters").query("name == 'var_g'")["value"] for r in (with_herds, plain)
    )
    assert_allclose(*variances, rtol=0.2)
    [note] = with_herds.read("notes").query("kind == 'design'")["message"].unique()
    assert note.startswith("herd has too few cases")
    assert flock.fit(covariates=["herd"]).predict()["predicted"].notna().all()


@pytest.mark.slow
def test_beyond_memory_gives_nearly_the_same(tmp_path):
    sweep = Flock(150).sweep(["gblup"], {"folds": 2})
    exact, streamed = (
        run_within(limits, sweep, tmp_path / str(k))
        for k, limits in enumerate([Limits(), Limits(most_in_memory=0)])
    )
    assert streamed.read("metrics")["route"].str.startswith("propagation on").all()
    sides = (
        r.read("predictions").sort_values(["trait", "id"])["predicted"] for r in (streamed, exact)
    )
    assert_allclose(*sides, rtol=0.12, atol=0.04)
