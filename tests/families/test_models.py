"""Saved models of classes and counts, and their lists."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from tests.families.flock import CLASSES, TYPES, Flock
from tests.methods.quick import quick_parameters

FLOCK = Flock(150)
CANDIDATES = FLOCK.genotypes[:40].rename(lambda name: f"new {name}")
MIXED_BLEND = {"method": "ensemble", "members": ["gblup", "kernel_ridge"]}


def in_order(ranked):
    return ranked.set_index(["trait", "id"]).sort_index()


@pytest.mark.parametrize(
    "method",
    ["gblup", "auto", "lasso", "bayesc", "bayesian_gblup", "ols", "ensemble", MIXED_BLEND],
    ids=str,
)
def test_a_saved_model_lists_probabilities_and_latent_values(tmp_path, method):
    entry = {"method": method, **quick_parameters(method)} if isinstance(method, str) else method
    model = FLOCK.fit(entry)
    model.save(tmp_path / "model")
    ranked = in_order(dgp.predict(tmp_path / "model", CANDIDATES, tmp_path / "list.csv"))
    pd.testing.assert_frame_equal(ranked, in_order(model.predict(CANDIDATES)))
    quickly = in_order(dgp.predict(model, CANDIDATES, tmp_path / "list.csv", scores_only=True))
    assert_allclose(quickly["predicted"], ranked["predicted"])
    assert ranked.loc["sick", "predicted"].between(0, 1, "neither").all()
    assert_allclose(ranked.loc["score", [f"p_{name}" for name in CLASSES]].sum(axis=1), 1)
    assert (ranked.loc["lice", "lower"] >= 0).all()
    for trait, unit in zip(TYPES, (1, 1, 0.5), strict=True):
        slope = np.polyfit(ranked.loc[trait, "gebv"], unit * FLOCK.genetic[:40], 1)[0]
        # A calibrated liability's unit also holds the genetic variance that was not predicted.
        assert 0.55 < slope < (2.2 if model.traits[0].outcome.calibration else 1.7)
    own = in_order(model.predict())
    assert own.loc["sick", "predicted"].mean() == pytest.approx(
        FLOCK.phenotypes["sick"].eq("yes").mean(), abs=0.05
    )
    assert own.loc["sick", "adjusted_mean"].between(0, 1).all()


@pytest.mark.parametrize("method", ["gblup", "ols"])
def test_marker_effects_sum_to_the_latent_breeding_values(method):
    model = FLOCK.fit(method, traits=["sick"])
    effects = model.effects().set_index("marker")
    sums = (CANDIDATES - effects["mean"]) @ effects["effect"]
    assert_allclose(in_order(model.predict(CANDIDATES))["gebv"], sums, atol=1e-6)


def test_each_trial_has_its_own_probabilities():
    flock = Flock(80, records=3)
    ranked = flock.fit("gxe", environment="herd").predict(CANDIDATES, by_environment=True)
    by_herd = ranked.query("trait == 'sick'").groupby("environment")["predicted"]
    assert by_herd.mean()["H3"] > by_herd.mean()["H0"]
    assert by_herd.min().min() > 0 and by_herd.max().max() < 1


def test_the_best_method_of_a_run_is_the_one_with_the_least_loss(tmp_path):
    FLOCK.genotypes.to_csv(tmp_path / "g.csv")
    FLOCK.phenotypes.to_csv(tmp_path / "p.csv", index=False)
    files = {"genotypes": str(tmp_path / "g.csv"), "phenotypes": str(tmp_path / "p.csv")}
    results = FLOCK.run(tmp_path / "run", ["ols", "gblup", "lasso"], traits=["score"], **files)
    [trait] = dgp.fit(from_run=tmp_path / "run").traits
    assert trait.method["method"] == results.summary().set_index("method")["log_loss"].idxmin()
    assert trait.outcome.family.classes == tuple(CLASSES)
