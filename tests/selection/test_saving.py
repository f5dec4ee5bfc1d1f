"""A model's folder."""

import dataclasses
import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.selection import describe_model, schema
from tests.methods.quick import METHODS_HERE, quick_parameters
from tests.selection.support import assert_same_list

NEED_NO_GENOTYPES = {"ridge", "lasso", "elastic_net", "ols", "bayesb", "bslmm", "deepgs"}


@pytest.mark.parametrize("method", [name for name in METHODS_HERE if name != "sklearn"])
def test_a_reloaded_model_predicts_the_same_of_any_file(
    method, training, chip, candidates, tmp_path
):
    genotypes, table = training
    records = pd.concat([table, table[:30].assign(y=table.y[:30] + np.cos(np.arange(30)))])
    entry = {"method": method, **quick_parameters(method)}
    model = dgp.fit(genotypes, records, "y", entry, covariates="sex", output=tmp_path / "model")
    expected, reloaded = model.predict(candidates), dgp.load_model(tmp_path / "model")
    assert expected.predicted.std() > 0 and (expected.lower < expected.upper).all()
    pd.testing.assert_frame_equal(reloaded.predict(candidates), expected, check_exact=True)
    assert_same_list(reloaded.predict(candidates, scores_only=True), expected, atol=1e-5)
    few = chip.samples([7, 2]).swapped(np.arange(150) % 2 == 0).flipped(~chip.palindromic)
    found = reloaded.predict(few.subset(np.arange(150)[::-1]).write(tmp_path / "few.vcf"))
    assert_same_list(found.drop(columns="rank"), expected[expected.id.isin(found.id)], atol=1e-5)
    if method in NEED_NO_GENOTYPES:
        assert "no individual's genotypes" in describe_model(tmp_path / "model")


@pytest.mark.parametrize("kind", schema.KINDS.values(), ids=schema.KINDS)
def test_a_kind_stores_every_field_of_its_class(kind):
    fields = [field.name for field in dataclasses.fields(kind.load_builder()) if field.init]
    fields = set(fields) - {"levels", "level_errors"}  # candidates are at average levels
    fields -= {"held_out_variance", "known"}  # of one sweep's cell, and of one list's candidates
    fields -= {"pedigree_errors"}  # stored in the trait's `on_pedigree`
    assert sorted(kind.fields.values()) == sorted(fields)


@dataclasses.dataclass
class Renamed:
    low: float
    high: float


def test_a_class_and_its_fields_can_be_renamed(monkeypatch):
    monkeypatch.setattr("dgp.models.predictors.Renamed", Renamed, raising=False)
    kind = schema.Kind("models.predictors.Renamed", "below=low above=high")
    monkeypatch.setitem(schema.KINDS, "interval", kind)
    assert schema.build({"kind": "interval", "below": -1.0, "above": 2.0}) == Renamed(-1, 2)


def test_a_reloaded_models_arrays_are_memory_mapped(model, tmp_path):
    model.save(tmp_path / "model")
    assert isinstance(dgp.load_model(tmp_path / "model").training_calls.base, np.memmap)


def test_an_estimator_predicts_but_is_not_saved(training, candidates, tmp_path):
    from sklearn.linear_model import Ridge

    model = dgp.fit(*training, "y", Ridge())
    assert len(model.predict(candidates)) == 31
    with pytest.raises(dgp.InputError, match="would take a pickle"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_model_says_what_it_holds_and_names_no_folder(model, training, tmp_path):
    model.save(tmp_path / "model")
    assert "holds the genotypes of its 100 training" in describe_model(tmp_path / "model")
    assert str(training[0].path.parent) not in (tmp_path / "model/model.json").read_text()
    assert describe_model(tmp_path) is describe_model(tmp_path / "absent") is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 2', '"format_version": 3', "newer dgp, in format 3"),
        ('"kind": "kernel"', '"kind": "Popen"', "does not know"),
        ('"array": 2\n', '"array": "../2"', "does not know"),
        ('"ploidy"', '"ploid"', "cannot be read as a dgp model"),
        ("dgp-model", "dgp-run", "not the folder of a dgp model"),
    ],
)
def test_a_newer_or_altered_model_is_refused(model, tmp_path, old, new, message):
    model.save(tmp_path / "model")
    manifest = tmp_path / "model/model.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(dgp.InputError, match=message):
        dgp.load_model(tmp_path / "model")


@pytest.mark.parametrize("array", [np.array([{}], object), np.ones(3)])
def test_a_pickled_or_short_array_is_refused(model, tmp_path, array):
    model.save(tmp_path / "model")
    tree = json.loads((tmp_path / "model/model.json").read_text())
    number = tree["model"]["panel"]["mean"]["array"]
    np.save(tmp_path / f"model/arrays/{number}.npy", array)
    with pytest.raises(dgp.InputError, match="cannot be read as a dgp model"):
        dgp.load_model(tmp_path / "model")


def test_each_damaged_file_of_a_model_is_named(model, tmp_path):
    model.save(tmp_path / "model")
    for path in [tmp_path / "model/model.json", *(tmp_path / "model/arrays").iterdir()]:
        whole = path.read_bytes()
        path.write_bytes(whole[:-20] + b"\1" + whole[-19:])
        with pytest.raises(dgp.InputError, match=f"{path.name} cannot be read"):
            dgp.load_model(tmp_path / "model")
        path.write_bytes(whole)


def test_saving_replaces_a_model_and_nothing_else(model, ranked, candidates, tmp_path):
    model.save(tmp_path / "model")
    dgp.load_model(tmp_path / "model").save(tmp_path / "model")
    assert_same_list(dgp.predict(tmp_path / "model", candidates, tmp_path / "model/r.csv"), ranked)
    with pytest.raises(dgp.InputError, match=r"would delete 'r\.csv'"):
        model.save(tmp_path / "model")
    with pytest.raises(dgp.InputError, match="not a model"):
        model.save(tmp_path)


def test_the_effects_give_the_breeding_values(model, ranked, chip, tmp_path):
    model.save(tmp_path / "model")
    effects = pd.read_csv(tmp_path / "model/effects.csv").query("trait == 'z'").set_index("marker")
    expected = ranked.query("trait == 'z'").set_index("id").gebv[chip.calls.index]
    assert_allclose((chip.calls - effects["mean"]).fillna(0) @ effects.effect, expected, atol=1e-5)


@pytest.mark.skipif(not shutil.which("plink2"), reason="PLINK 2 is not on the PATH")
def test_plink_scores_as_dgp_does(model, chip, tmp_path):
    model.save(tmp_path / "model")
    complete = type(chip)(chip.calls.fillna(1), chip.markers).swapped(np.arange(150) % 3 == 0)
    found = (
        model.predict(complete.write(tmp_path / "new.bed")).query("trait == 'y'").set_index("id")
    )
    command = "plink2 --bfile new --score model/plink.score 1 2 3 header no-mean-imputation"
    options = "cols=scoresums", "--threads", "1", "--memory", "1000"
    subprocess.run([*command.split(), *options], cwd=tmp_path, check=True, capture_output=True)
    sums = pd.read_csv(tmp_path / "plink2.sscore", sep="\t", index_col=0).SCORE1_SUM
    assert np.ptp(sums - found.gebv) < 1e-3
