"""Individuals that have records: their own effects, their means, and the list without a file."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import dgp
from dgp.cli import main
from dgp.study.transforms import OrderedQuantile
from tests.methods.quick import METHODS_HERE, quick_parameters
from tests.selection.support import Chip, assert_same_list

LINES = Chip.random(missing=0)
RIDGE = {"method": "ridge", "grid": [50.0]}  # one penalty, as the inner folds differ from a sweep's
MIXED = {"method": "ensemble", "members": ["gblup", RIDGE], "weights": [3, 1]}
TESTED = LINES.calls.index[:100]


@pytest.fixture(scope="module")
def bed(tmp_path_factory):
    return LINES.write(tmp_path_factory.mktemp("lines") / "lines.bed")


@pytest.fixture(scope="module")
def records():
    """One to seven weighted records of 100 lines, whose markers explain half of their values."""
    rng = np.random.default_rng(5)
    value = LINES.phenotypes().z + 2 * rng.normal(size=131)
    table = value.iloc[np.r_[:100, rng.integers(100, size=200)]].to_frame("y")
    table["site"], table["w"] = rng.choice(["A", "B"], 300), rng.uniform(0.5, 2, 300)
    table["y"] += 5 * (table.site == "B") + rng.normal(size=300) / np.sqrt(table.w)
    return table


@pytest.fixture(scope="module")
def fitted(bed, records):
    return dgp.fit(bed, records, "y", covariates="site", weights="w")


def by_id(ranked):
    return ranked.set_index("id").loc[lambda t: LINES.calls.index.intersection(t.index)]


@pytest.mark.parametrize("method", ["gblup", "gdblup", RIDGE, "ensemble", MIXED], ids=str)
def test_the_values_are_those_of_the_validated_predictor(bed, records, tmp_path, method):
    later = pd.DataFrame({"y": np.cos(np.arange(100)) + 55, "site": "A", "w": 1.0}, TESTED)
    both = pd.concat([records.assign(year=1), later.assign(year=2)])
    keys = {"covariates": ["site"], "weights": "w"}
    tested = LINES.samples(slice(100)).write(tmp_path / "tested.bed")
    dataset = {"genotypes": str(tested), "phenotypes": both, "traits": "y", **keys}
    validation = {"scheme": "forward", "by": "year"}
    sweep = {"datasets": [dataset], "methods": [method], "validation": validation}
    validated = by_id(dgp.run(sweep, tmp_path / "run", report=False).read("predictions")).predicted
    found = by_id(dgp.fit(tested, records, "y", method, **keys).predict(bed))
    assert np.ptp(found.predicted[TESTED] - validated) < 1e-3  # the covariates add a constant
    assert np.ptp(found.predicted - found.genetic) < 1e-5


def test_an_ensemble_of_records_and_means_is_saved_with_its_own_effects(bed, records, tmp_path):
    def genetic(method, **options):
        dgp.fit(bed, records, "y", method, covariates="site", output=tmp_path / "model")
        return by_id(dgp.predict(tmp_path / "model", bed, **options)).genetic

    expected = 0.75 * genetic("gblup") + 0.25 * genetic(RIDGE)
    assert_allclose(genetic(MIXED), expected, atol=1e-4)
    assert_allclose(genetic(MIXED, scores_only=True), expected, atol=1e-4)


def test_an_own_effect_is_the_textbooks_and_no_part_of_the_breeding_value(fitted, bed, records):
    estimates, line = fitted.traits[0].parameters, LINES.calls.index.get_indexer(records.index)
    Z = (LINES.calls - LINES.calls[:100].mean()).to_numpy()
    p = LINES.calls[:100].mean().to_numpy() / 2
    G = estimates["var_g"] * Z @ Z.T / np.sum(2 * p * (1 - p))
    total = G + estimates["var_individual"] * np.eye(131)
    V = total[np.ix_(line, line)] + np.diag(estimates["var_e"] / records.w)
    fixed = estimates["intercept"] + estimates["effect:site=B"] * (records.site == "B")
    dual = np.linalg.solve(V, records.y - fixed)
    for scores_only in False, True:
        for source in bed, LINES.calls:
            found = by_id(fitted.predict(source, scores_only=scores_only))
            assert_allclose(found.gebv, G[:, line] @ dual, atol=1e-4)
            assert_allclose(found.genetic, total[:, line] @ dual, atol=1e-4)
            assert_allclose(found.predicted, fixed.mean() + found.genetic, atol=1e-4)
    assert (found.genetic - found.gebv)[TESTED].std() > 0.5


def test_a_known_id_narrows_the_interval_and_keeps_its_effect_despite_gaps(fitted):
    calls = LINES.calls[:100]
    sparse = calls.mask(np.random.default_rng(0).random(calls.shape) < 0.4)
    whole, gappy = by_id(fitted.predict(calls)), by_id(fitted.predict(sparse))
    twins = fitted.predict(calls.rename("x{}".format)).set_index("id").loc["x" + TESTED]
    assert_allclose(twins[["gebv", "pev"]], whole[["gebv", "pev"]], atol=1e-9)
    assert_allclose(twins.genetic, twins.gebv)
    assert ((twins.upper - twins.lower).to_numpy() > whole.upper - whole.lower).all()
    assert_allclose(gappy.genetic - gappy.gebv, whole.genetic - whole.gebv, atol=1e-9)


def test_a_tested_lines_errors_allow_for_its_missing_calls():
    rng, calls = np.random.default_rng(0), Chip.random(n=300, p=300, missing=0).calls
    breeding = (calls - calls.mean()) @ rng.normal(size=(300, 6))
    breeding = (breeding / breeding.std()).add_prefix("y")
    whole = breeding + 0.7 * rng.normal(size=(300, 6))
    *plots, later = (whole + rng.normal(size=(300, 6)) for _ in range(4))
    model = dgp.fit(calls, pd.concat(plots))
    for share in 0, 0.4, 0.7:
        found = model.predict(calls.mask(rng.random(calls.shape) < share))
        gebv, lower, upper = (
            found.pivot(index="id", columns="trait", values=name).loc[calls.index]
            for name in ("gebv", "lower", "upper")
        )
        assert found.pev.mean() == pytest.approx(np.mean((gebv - breeding) ** 2), rel=0.15)
        assert 0.87 < np.mean((lower < later) & (later < upper)) < 0.94


def test_the_list_has_each_lines_records(fitted, bed, records):
    found, by_line = by_id(fitted.predict(bed)), records.groupby("id")
    assert found.tested.tolist() == [True] * 100 + [False] * 31
    assert found.n_records.tolist() == [*by_line.size()[TESTED], *[0] * 31]
    assert found.adjusted_mean[100:].isna().all()
    at_b = (records.site == "B") - (records.site == "B").mean()
    y, x = ((c * records.w).groupby("id").sum() / by_line.w.sum() for c in (records.y, at_b))
    [effect], [residual] = np.linalg.lstsq(x.to_frame(), (y - found.adjusted_mean)[y.index])[:2]
    assert residual < 1e-12 and effect == pytest.approx(5, abs=0.3)


def test_an_adjusted_mean_is_in_the_traits_units_and_keeps_the_components(bed, records):
    y = np.exp(records.y / 10)
    model = dgp.fit(bed, y, transform="ordered_quantile", components=2)
    transform = OrderedQuantile.learn(y.to_numpy())
    scores = pd.Series(transform.apply(y.to_numpy()), y.index).groupby("id").mean()[TESTED]
    found = by_id(model.predict())
    assert_allclose(found.adjusted_mean, transform.undo(scores.to_numpy()))
    assert abs(found.genetic.mean()) < 1e-6 and np.ptp(found.predicted - found.genetic) < 1e-4


def test_an_index_is_tested_where_all_its_traits_are(training):
    table = training[1].assign(z=training[1].z.mask(np.arange(100) < 15))
    found = dgp.fit(training[0], table, ["y", "z"]).predict(index={"y": 2, "z": -1})
    index, y, z = (by_id(found[found.trait == name]) for name in ("index", "y", "z"))
    assert y.tested.all() and index.tested.tolist() == z.tested.tolist() == [0] * 15 + [1] * 85
    assert_allclose(index.adjusted_mean, 2 * table.y - table.z)


@pytest.mark.parametrize("method", METHODS_HERE)
def test_without_candidates_a_model_ranks_its_individuals(method, training, records, tmp_path):
    entry = {"method": method, **quick_parameters(method)}
    model = dgp.fit(training[0], records, "y", entry, covariates="site", weights="w")
    if method != "sklearn":
        model.save(tmp_path / "model")
        model = dgp.load_model(tmp_path / "model")
    expected = model.predict(training[0])
    assert expected.tested.sum() == 100 and expected.predicted.std() > 0
    for scores_only in False, True:
        found = dgp.predict(model, scores_only=scores_only)
        assert list(found) == list(model.predict(training[0], scores_only=scores_only))
        assert_same_list(found.drop(columns="rank"), expected, atol=1e-4)
        assert found.predicted.is_monotonic_decreasing


def test_the_command_needs_no_candidates_and_replaces_an_older_list(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    (path := tmp_path / "ranked.csv").write_text(
        "id,trait,predicted,gebv,reliability,lower,upper,rank,genetic,pev,call_rate,distance,flags\n"
    )
    result = CliRunner().invoke(main, ["predict", str(tmp_path / "model"), "-o", str(path)])
    assert "100 individuals are ranked" in result.stderr and "records" in result.stdout
    assert_same_list(pd.read_csv(path).drop(columns="flags"), fitted.predict())
    info = CliRunner().invoke(main, ["info", str(tmp_path / "model")])
    assert "holds the IDs of 100 individuals, and the adjusted means" in info.output


def test_ids_that_look_the_same_are_the_same(records):
    calls, records = LINES.calls.rename({"L0": "é 1"}), records.rename({"L0": "é 1"})
    found = dgp.fit(calls, records, "y", covariates="site").predict(
        calls.rename({"é 1": "e\u0301\xa01"})
    )
    assert found.tested.sum() == 100


def test_other_individuals_under_the_same_ids_get_a_warning(fitted, caplog):
    fitted.predict(LINES.calls.iloc[:, :100])
    assert "rename them" not in caplog.text
    fitted.predict(LINES.calls[::-1].set_axis(LINES.calls.index))
    assert "100 candidates have the IDs of the model's individuals" in caplog.text


def test_an_array_that_does_not_suit_the_individuals_is_refused(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    manifest = json.loads((tmp_path / "model/model.json").read_text())
    number = manifest["model"]["traits"][0]["phenotyped"]["n_records"]["array"]
    np.save(tmp_path / f"model/arrays/{number}.npy", np.ones(8, int))
    with pytest.raises(dgp.InputError, match="do not suit its individuals"):
        dgp.load_model(tmp_path / "model")
