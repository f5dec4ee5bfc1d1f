"""What dgp makes of the columns and files that a user gives no role."""

import numpy as np
import pandas as pd
import pytest
import rdata
from click.testing import CliRunner

import dgp
from dgp.api.info import describe
from dgp.cli import main
from dgp.cli.display import measurement
from tests.support import assert_same_results


@pytest.fixture
def plots(study):
    table = pd.concat([study.phenotypes[["height"]]] * 2).reset_index()
    table["env"] = np.repeat(["north", "south"], 80)
    table["height"] += np.random.default_rng(0).normal(size=160) + 9 * (table.env == "south")
    return table


def run(study, output, **keys):
    data = {"name": "study", "genotypes": study.genotypes} | keys
    sweep = {"datasets": [data], "methods": ["gblup"]}
    return dgp.run(sweep, study.folder / output, report=False)


def test_ids_are_found_after_a_first_column_of_trials(study, plots):
    turned = plots[["env", "id", "height"]]
    usual, found = (
        run(study, name, phenotypes=table, environment="env")
        for name, table in (("usual", plots), ("turned", turned))
    )
    assert_same_results(usual, found)
    model = dgp.fit(from_run=found, output=study.folder / "model")
    assert set(model.predict().id) == set(plots.id)
    twice = pd.concat([turned, turned.assign(height=turned.height[::-1].to_numpy())])
    assert set(dgp.means(twice, environment="env").id) == set(plots.id)


def test_two_columns_headed_like_ids_are_not_guessed_between(study, plots):
    plots = plots.assign(entry=1)[["env", "entry", "id", "height"]]
    with pytest.raises(dgp.InputError, match="Name the column of IDs"):
        run(study, "out", phenotypes=plots, environment="env")


def test_a_forgotten_trial_is_offered_as_the_environment(study, plots):
    with pytest.raises(dgp.InputError, match="--environment env if it tells the trials apart"):
        run(study, "out", phenotypes=plots)


@pytest.mark.parametrize(
    ("heading", "cells", "labels"),
    [
        ("Remarks", ["", "resown", "hail", ""], [1, 2, 3, 4]),
        ("notes", [""] * 4, list("abcd")),
        ("comment", ["", "2023", "", "2024"], [1, 2, 3, 4]),
        ("family", list("xxyy"), [1, 2, 3, 4]),
    ],
)
def test_remarks_beside_folds_are_no_repeat(study, heading, cells, labels):
    folds = pd.DataFrame({"fold": labels * 20}, study.phenotypes.index)
    plain, annotated = (
        study.run(name, ["gblup"], folds=table)
        for name, table in (("plain", folds), ("annotated", folds.assign(**{heading: cells * 20})))
    )
    assert_same_results(plain, annotated)


def test_folds_in_letters_count_beside_numbered_ones(study):
    folds = pd.DataFrame({"fold1": [1, 2] * 40, "fold2": list("aabb") * 20}, study.phenotypes.index)
    assert set(study.run("out", ["gblup"], folds=folds).read("metrics").repeat) == {1, 2}


@pytest.mark.parametrize(
    ("keys", "methods"),
    [
        ({}, ["gblup"]),
        ({"environment": "env"}, ["gblup", "gxe"]),
        ({"genotypes": "snp.txt"}, ["auto", "gblup", "ridge"]),
    ],
)
def test_the_default_methods_are_those_that_a_pedigree_serves(keys, methods):
    data = {"pedigree": "pedigree.csv", "phenotypes": "records.csv", **keys}
    assert list(dgp.Sweep(datasets=[data]).methods) == methods


def test_a_dry_run_names_the_trait_that_would_fail(study, caplog):
    study.phenotypes.loc["L9", "height"] = 5400
    study.save()
    estimate = dgp.run(study.sweep(["gblup"]), study.folder / "out", dry_run=True)
    assert estimate.cells == 6 and "'height' would fail" in caplog.text and "5400" in caplog.text


def test_large_values_are_printed_without_an_exponent():
    values = [0.02023, -12.664, 999.96, 3912.4, 31511.7, 2.5e12]
    expected = ["0.02023", "-12.66", "1,000", "3,912", "31,512", "2.500e+12"]
    assert list(map(measurement, values)) == expected


@pytest.fixture
def workspace(study):
    """Genotypes, phenotypes, a map and a pedigree in one R file."""
    ids = study.phenotypes.index.tolist()
    pedigree = pd.DataFrame({"id": ids, "sire": ["0"] * 2 + ["L0"] * 78})
    objects = {
        "calls": study.genotypes.astype(float).copy().reset_index(),
        "places": pd.DataFrame({"Locus": study.genotypes.columns, "Chrom": 1, "Position": 2.5}),
        "parents": pedigree.assign(dam=["0"] * 2 + ["L1"] * 78),
        "records": study.phenotypes[["height"]].reset_index(),
    }
    for table in objects.values():  # rdata cannot write pandas' own type for text
        text = table.select_dtypes(exclude="number").columns
        table[text] = table[text].astype("category")
    rdata.write_rda(path := study.folder / "all.rda", objects)
    return path


def test_a_workspace_gives_each_role_its_object(study, workspace):
    model = dgp.fit(workspace, workspace, pedigree=workspace)
    assert "pedigree of 80" in model.describe()
    assert model.predict().set_index("id").predicted.corr(study.phenotypes.height) > 0.5


def test_info_checks_a_pedigree(tmp_path):
    (path := tmp_path / "pedigree.csv").write_text("id,sire,dam\n3,1,2\n4,1,3\n5,4,S9\n")
    said = list(describe(str(path)))
    assert said[-1] == "A pedigree of 6, with 3 founders and a mean inbreeding of 4.17%."
    assert "text, 3 values" in said[-2]
    path.write_text("id,sire,dam\n13,15,12\n14,11,13\n15,14,S9\n")
    assert "is its own ancestor" in list(describe(str(path)))[-1]


def test_info_finds_the_ids_that_a_run_would(study, plots):
    plots[["env", "id", "height"]].to_csv(path := study.folder / "plots.csv", index=False)
    said = list(describe(str(study.folder / "genotypes.csv"), str(path)))
    assert said[-1] == "80 individuals are in both files."


def test_next_year_is_predicted_without_a_sweep_file(study, monkeypatch):
    study.phenotypes["year"] = np.repeat([2021, 2022, 2023, 2024], 20)
    study.save()
    monkeypatch.chdir(study.folder)
    line = "run --genotypes genotypes.csv --phenotypes phenotypes.csv --trait height --no-report"
    line += " --method gblup --scheme forward"
    assert "needs a column" in CliRunner().invoke(main, line).stderr
    assert CliRunner().invoke(main, line + " --by year").exit_code == 0
    assert dgp.load_results("dgp-results").read("metrics").fold.tolist() == [2022, 2023, 2024]
