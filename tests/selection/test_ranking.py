"""The ranked list, and the commands that make it."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import dgp
from dgp.cli import main
from dgp.study.catalog import catalog
from tests.selection.support import Chip, assert_same_list


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_the_best_come_first(model, candidates):
    found = model.predict(candidates, lower_is_better="z")
    assert " ".join(found).startswith("id trait predicted gebv reliability lower upper rank")
    assert found["rank"].tolist() == [*range(1, 32)] * 2
    assert found.predicted[:31].is_monotonic_decreasing
    assert found.predicted[31:].is_monotonic_increasing


def test_an_index_is_a_weighted_sum(model, candidates):
    found = model.predict(candidates, index={"y": 2, "z": -0.5}, lower_is_better=["z"])
    wide = found.pivot(index="id", columns="trait", values="gebv")
    assert_allclose(wide["index"], 2 * wide.y - 0.5 * wide.z)
    assert found.id[0] == wide["index"].idxmax()
    with pytest.raises(dgp.InputError, match="negative weight"):
        model.predict(candidates, index={"z": 1}, lower_is_better="z")
    with pytest.raises(dgp.InputError, match="Unknown trait 'yield'"):
        model.predict(candidates, index={"yield": 1})


@pytest.mark.parametrize("scores_only", [False, True])
def test_sparse_and_distant_candidates_are_flagged(model, chip, tmp_path, scores_only, caplog):
    calls = chip.calls.copy()
    calls.iloc[0, ::2], calls.iloc[1], calls.iloc[2] = np.nan, 2 - calls.iloc[1], np.nan
    path = Chip(calls, chip.markers).write(tmp_path / "new.bed")
    found = model.predict(path, scores_only=scores_only).query("trait == 'y'").set_index("id")
    flags = found["flags"][found["flags"] != ""].to_dict()
    assert flags == {"L100": "low_call_rate", "L101": "distant", "L102": "low_call_rate"}
    assert "%: 'L100', 'L102'." in caplog.text and "training set: 'L101'." in caplog.text
    assert_allclose(found.call_rate[calls.index], calls.notna().mean(axis=1))


def test_the_commands_write_what_python_returns_and_formulas_stay_text(training, chip, tmp_path):
    training[1].to_csv(tmp_path / "traits.csv")
    files = "--genotypes", training[0].path, "--phenotypes", tmp_path / "traits.csv"
    options = "--trait", "y", "--covariate", "sex", "--method", "ridge", "--set", "grid=[50, 90]"
    assert invoke("fit", *files, *options, "-o", tmp_path / "model").exit_code == 0
    calls = chip.calls.rename(index={"L100": "=1+1", "L101": "007"})
    path = Chip(calls, chip.markers).write(tmp_path / "new.vcf")
    assert invoke("predict", tmp_path / "model", path, "-o", tmp_path / "r.csv").exit_code == 0
    model = dgp.fit(*training, "y", {"method": "ridge", "grid": [50, 90]}, covariates="sex")
    expected = model.predict(path).replace({"id": {"=1+1": "'=1+1"}}).drop(columns="flags")
    assert_same_list(pd.read_csv(tmp_path / "r.csv", dtype={"id": str}), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit -o new", "Say what to fit"),
        ("fit --dataset wheat --method sklearn -o new", "would take a pickle"),
        ("fit --dataset wheat --set kernal=additive -o new", "Did you mean 'kernel'"),
        ("fit --dataset wheat --set kernel -o new", "KEY=VALUE"),
        ("fit --dataset wheat --memory much -o new", "much"),
        ("fit --dataset wheat --cluster elsewhere -o new", "Unknown cluster"),
        ("fit --dataset wheat -o c.csv", "not a model"),
        ("fit --from-run model -o new", "not the folder of a dgp run"),
        ("fit --from-run model --covariate sex -o new", "names its own data"),
        ("predict absent c.csv -o new", "does not exist"),
        ("predict model absent.vcf -o new", "does not exist"),
        ("predict model c.csv -o c.csv", "other than a ranked list"),
        ("predict model c.csv -o new.xlsx", "should end in .csv"),
        ("predict model c.csv -o model", "is a folder"),
        ("predict model c.csv --index y=much -o new", "'index'"),
        ("predict model c.csv --min-overlap 50 -o new", "less than or equal to 1"),
    ],
)
def test_bad_input_gets_one_message(model, chip, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    model.save("model")
    chip.write(tmp_path / "c.csv")
    result = invoke(*arguments.split())
    assert result.exit_code == 2 and message in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["c.csv", "model"]


def test_only_an_untouched_list_is_replaced(model, training, candidates, tmp_path):
    path = tmp_path / "ranked.csv"
    path.touch()
    for scores_only in False, True, False:
        found = model.predict(candidates, output=path, scores_only=scores_only)
        assert list(pd.read_csv(path)) == list(found)
    for precious in training[1], found.set_index("id").assign(keep="yes"):
        precious.to_csv(path)
        with pytest.raises(dgp.InputError, match="other than a ranked list"):
            model.predict(candidates, output=path)
        assert path.read_text() == precious.to_csv()


def test_a_list_can_be_written_into_a_pipe(model, candidates, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        model.predict(candidates, output=pipe)
        assert len(reader.readlines()) == 63


def test_the_tutorial_runs(shared_data, tmp_path, monkeypatch):
    for path in (shared_data / "mice").iterdir():
        (tmp_path / path.name).symlink_to(path)
    page = (Path(__file__).parents[2] / "docs/guides/tutorial.md").read_text()
    monkeypatch.chdir(tmp_path)
    for line in "".join(re.findall(r"(?s)```sh\n(.*?)```", page)).replace("\\\n", "").splitlines():
        if line.startswith("dgp "):
            result = invoke(*line.split()[1:])
            assert result.exit_code == 0, result.stderr
        else:
            subprocess.run(line, shell=True, check=True, capture_output=True)
    found = pd.read_csv(tmp_path / "ranked.csv").set_index(["trait", "id"]).predicted
    truth = pd.read_csv(tmp_path / "phenotypes.csv", index_col="id")
    trained = pd.read_csv(tmp_path / "training.csv", index_col="id")
    new = truth.drop(trained.index)
    assert len(new) == 314 and found["ALP"].corr(new.ALP) > 0.4


def test_the_other_subpopulation_of_wheat_is_distant_and_a_random_part_is_not():
    genotypes = dgp.open_genotypes(catalog()["wheat"].genotypes)
    X = genotypes.calls[:].T.astype(float)
    axis = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[0][:, 0]
    trait, shares = pd.Series(X[:, 0] + np.arange(599) % 7, genotypes.samples, name="y"), []
    for trained in axis > 0, np.arange(599) % 2 == 0:
        found = dgp.fit(genotypes, trait[trained]).predict(genotypes).set_index("id")["flags"]
        shares.append(np.mean(found[trait.index[~trained]] == "distant"))
    assert shares[0] > 0.9 and shares[1] < 0.02
