import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.methods.ensemble import Ensemble
from dgp.methods.registry import make_method, method_class
from dgp.models.batch import Fit, FitError, Note
from dgp.sweep.config import make_sweep
from tests.methods.quick import small_data
from tests.routes import fit_within
from tests.support import random_population, random_set


def predicted(method, population, training):
    [fit] = fit_within(method, population, [training])
    return fit.predictor.predict(population, training.held_out)


def test_it_is_the_weighted_mean_of_its_members():
    X, y = small_data()
    members = [dgp.GBLUP(), dgp.Lasso(), dgp.Ridge()]
    ensemble = dgp.Ensemble(members=members, weights=[2, 1, 1]).fit(X, y)
    for member in members:
        member.fit(X, y)
    for result in (lambda m: m.predict(X), lambda m: m.predict_interval(X), lambda m: m.coef_):
        expected = np.average([result(member) for member in members], 0, [2, 1, 1])
        assert_allclose(result(ensemble), expected)


@pytest.mark.parametrize(
    "ensemble",
    [Ensemble(), Ensemble(members=["kprr", {"method": "ensemble", "members": ["ols", "gblup"]}])],
)
def test_blending_the_ingredients_equals_fitting_it_whole(ensemble):
    population = random_population(1, 60, 80)
    training = random_set(population, 1)
    parts = [predicted(m, population, training) for m in ensemble.ingredients(has_matrix=False)]
    blended, whole = ensemble.blend(parts), predicted(ensemble, population, training)
    assert_allclose(blended.predicted, whole.predicted)
    assert_allclose(blended.upper, whole.upper)


def test_plain_gblup_is_among_the_default_ingredients():
    assert make_method("gblup") in Ensemble().ingredients(has_matrix=False)


def test_it_can_be_written_out_and_read_back():
    ensemble = Ensemble(members=[{"method": "lasso", "grid": [0.1]}, "kprr"], weights=[1, 3])
    assert Ensemble(**json.loads(ensemble.model_dump_json())) == ensemble


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"members": ["gblup", "laso"]}, "Did you mean 'lasso'"),
        ({"members": [{"method": "lasso", "gird": [1]}]}, "Did you mean 'grid'"),
        ({"members": []}, "members"),
        ({"weights": [1, 2]}, "2 weights do not suit 5 members"),
    ],
)
def test_bad_entries_are_refused(parameters, message):
    with pytest.raises(dgp.InputError, match=message):
        make_method({"method": "ensemble", **parameters})


def test_a_member_that_cannot_apply_is_named():
    X, y = small_data()
    with pytest.raises(dgp.InputError, match="member gdblup cannot apply: inbred lines"):
        dgp.Ensemble(members=["gblup", "gdblup"]).fit(X > 0, y)


def test_a_sweep_blends_the_fits_that_it_already_has(tmp_path, monkeypatch):
    sweep = make_sweep(dgp.simulate(tmp_path / "data", samples=60, markers=40))
    sweep = {"datasets": sweep.datasets, "methods": ["gblup", "ols"]}
    dgp.run(sweep, tmp_path / "out", workers=1, report=False)
    for name in ("gblup", "ols"):
        monkeypatch.setattr(method_class(name), "fit", None)  # a second fit would fail its cell
    sweep["methods"].append({"method": "ensemble", "members": ["gblup", "ols"], "weights": [3, 1]})
    predictions = dgp.run(sweep, tmp_path / "out", workers=1, report=False).read("predictions")
    table = predictions.pivot_table("predicted", "id", "method")
    assert_allclose(table.ensemble, 0.75 * table.gblup + 0.25 * table.ols)


def test_a_sweep_fails_an_ensemble_with_its_members_reason(tmp_path, monkeypatch):
    def fail(self, batch):
        return ((k, FitError("nothing varies")) for k in range(len(batch.sets)))

    monkeypatch.setattr(method_class("ols"), "fit", fail)
    datasets = make_sweep(dgp.simulate(tmp_path / "data", samples=60, markers=40)).datasets
    methods = ["gblup", {"method": "ensemble", "members": ["gblup", "ols"]}]
    sweep = {"datasets": datasets, "methods": methods}
    failures = dgp.run(sweep, tmp_path / "out", workers=1, report=False).read("failures")
    assert failures.method.tolist() == ["ensemble"] * 5
    assert set(failures.reason) == {"a member failed: nothing varies"}


def test_a_blend_is_scored_without_the_covariates_as_its_members_are(tmp_path):
    X, y = small_data()
    ids, age = [f"L{k}" for k in range(len(y))], np.linspace(0, 9, len(y))
    pd.DataFrame(X.astype(int), pd.Index(ids, name="id")).add_prefix("m").to_csv(tmp_path / "g.csv")
    pd.DataFrame({"id": ids, "y": y + 3 * age, "age": age}).to_csv(tmp_path / "p.csv", index=False)
    files = {"genotypes": str(tmp_path / "g.csv"), "phenotypes": str(tmp_path / "p.csv")}
    blend = {"method": "ensemble", "members": ["gblup", "ols"], "weights": [3, 1]}
    sweep = {
        "datasets": [{"name": "d", **files, "traits": ["y"], "covariates": ["age"]}],
        "methods": ["gblup", "ols", blend],
    }
    rows = dgp.run(sweep, tmp_path / "out", workers=1, report=False).read("predictions")
    for column in ("observed", "predicted", "lower", "upper"):
        table = rows.pivot_table(column, "id", "method")
        assert_allclose(table.ensemble, 0.75 * table.gblup + 0.25 * table.ols, rtol=1e-12)
        assert table.ensemble.std() < 0.5 * np.std(3 * age)


def test_its_fit_names_the_member_that_a_note_is_about():
    nested = Ensemble(members=["ols", {"method": "ensemble", "members": ["gblup", "ridge"]}])
    fits = [Fit(name, "eigen") for name in "ab"] + [Fit("c", "eigen", notes=[Note("design", "x")])]
    blend = nested.combine(fits)
    assert blend.predictor.members == ("a", "b", "c")
    assert_allclose(blend.predictor.weights, [0.5, 0.25, 0.25])
    assert blend.notes == [Note("design", "member 3 (ridge): x")]


def test_it_takes_repeated_records_if_every_member_does():
    assert Ensemble().repeated_records
    assert not Ensemble(members=["gblup", "lasso"]).repeated_records
