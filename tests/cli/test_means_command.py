"""`dgp means`, and its table as the phenotypes of a second stage."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import dgp
from dgp.cli import main
from dgp.study.catalog import make_dataset
from dgp.study.loading import load
from tests.fields import FieldTrials

TRIALS = FieldTrials(5, g=2, markers=25)
PLOTS = TRIALS.plots.rename(columns={"id": "line", "env": "site"})
PLOTS = PLOTS.assign(**{"N=0 height": 2 * PLOTS.y + np.random.default_rng(0).normal(size=160)})
MEANS = "means --phenotypes plots.csv --environment site --random block --spatial row,column"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PLOTS.to_csv("plots.csv", index=False)
    TRIALS.genotypes.to_csv("calls.csv")


def command(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def second_stage(**keys):
    files = {"genotypes": "calls.csv", "phenotypes": "means.csv"}
    return load(make_dataset(files | keys, Path.cwd()), Path.cwd()).trial


def test_the_last_line_is_a_command_that_weights_every_trait():
    result = command(f"{MEANS} -o means.csv")
    table = pd.read_csv("means.csv")
    assert list(table)[:5] == ["line", "site", "y", "SE_y", "H2_y"]
    assert ["E1", "y", f"{table.H2_y[0]:.2f}", "62", "80"] in map(
        str.split, result.stdout.split("\n")
    )
    following = result.stderr.splitlines()[-1].removeprefix("Next: dgp ")
    command(following.replace("GENOTYPES", "calls.csv") + " --method gblup --no-report -o run")
    results = dgp.load_results("run")
    assert set(results.summary().trait) == {"y", "N=0 height"}
    assert (results.summary().cor > 0.4).all()
    errors = results.manifest["sweep"]["datasets"][0]["standard_errors"]
    assert errors == {"y": "SE_y", "N=0 height": "SE_N=0 height"}


def test_errors_and_heritabilities_are_no_traits_and_no_forgotten_trials():
    command(f"{MEANS} -o means.csv")
    table = pd.read_csv("means.csv")
    assert second_stage(environment="site").traits.tolist() == ["y", "N=0 height"]
    trial = second_stage(environment="site", traits="y", standard_errors="SE_y")
    lines = table[table.line.isin(trial.ids)].sort_values("line", kind="stable")
    assert_allclose(trial.weights[0], lines.SE_y**-2)
    table.assign(H2_y=1 * (table.site == "E1")).to_csv("means.csv", index=False)
    assert second_stage(traits="y", ignore=["site", "SE_y"]).traits.tolist() == ["y"]


def test_a_model_is_fitted_to_the_table_in_memory():
    table = dgp.means(PLOTS, traits="y", environment="site", random="block")
    model = dgp.fit(TRIALS.genotypes, table, environment="site", standard_errors="SE_y")
    assert isinstance(model, dgp.Model)
    assert model.predict().set_index("id").gebv.corr(TRIALS.gebv) > 0.75


@pytest.mark.parametrize(("heading", "given"), [("w", "w"), ("w", "y=w"), ("w=1/v", "w=1/v")])
def test_weights_are_one_column_or_one_for_each_trait(heading, given):
    plots = PLOTS.assign(**{heading: 1.0 + PLOTS.index % 3})
    plots.to_csv("plots.csv", index=False)
    command(f"means --phenotypes plots.csv --environment site --trait y --weights {given} -o m.csv")
    sums = plots.assign(y=plots.y * plots[heading]).groupby(["site", "line"]).sum()
    assert_allclose(pd.read_csv("m.csv").y, sums.y / sums[heading])


@pytest.mark.parametrize("given", ["a --weights b", "y=a --weights b", "y=a --weights y=b", "y="])
def test_weights_that_conflict_are_refused(given):
    assert "once for each trait" in command(f"{MEANS} -o m.csv --weights {given}", 2).stderr


def test_only_an_earlier_table_of_means_is_replaced():
    Path("notes.csv").write_text("line,y,SE_y\nA,1,2\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "is the table of plots" in command(f"{MEANS} -o ./plots.csv", 2).stderr
    assert "not a table of means" in command(f"{MEANS} -o notes.csv", 2).stderr
    assert ".csv" in command(f"{MEANS} -o means.xlsx", 2).stderr
    assert before == {path: path.read_bytes() for path in Path().iterdir()}
    command(f"{MEANS} -o means.csv")
    command(f"{MEANS} -o means.csv --trait y")
    assert pd.read_csv("means.csv").shape == (124, 5)
    command("means --phenotypes means.csv --environment site -o means.csv", 2)


def test_a_failed_trial_gives_status_1_and_a_table_that_the_second_stage_takes():
    PLOTS.assign(y=PLOTS.y.where(PLOTS.site == "E1", 60)).to_csv("plots.csv", index=False)
    assert "No means for y in trial 'E2'" in command(f"{MEANS} -o means.csv", 1).stderr
    trial = second_stage(environment="site", traits="y", standard_errors="SE_y")
    assert np.isfinite(trial.responses).sum() == 60


def test_crossed_trials_keep_both_columns_and_text_stays_text():
    plots = PLOTS.assign(year=2020 + PLOTS.row % 2).replace({"line": {"CheckA": "=1+1"}})
    table = dgp.means(plots, "means.csv", environment="site:year", traits="y")
    assert list(table) == ["line", "site", "year", "y", "SE_y", "H2_y"]
    assert len(table.attrs["trials"]) == 4
    assert "\n'=1+1,E1,2021," in Path("means.csv").read_text()


def test_a_continental_file_with_a_title_and_a_missing_code_gives_the_same_means():
    plots = PLOTS.assign(y=PLOTS.y.mask(PLOTS.index % 17 == 0)).replace({"site": {"E1": "Köln"}})
    text = plots.to_csv(sep=";", decimal=",", na_rep="0", index=False, lineterminator="\r\n")
    Path("plots.csv").write_bytes(f"Ernte\r\n\r\n{text}".encode("cp1252"))
    command(f"{MEANS} -o means.csv --phenotype-missing 0 --encoding cp1252 --header-line 3")
    expected = dgp.means(plots, environment="site", random="block", spatial="row,column")
    pd.testing.assert_frame_equal(pd.read_csv("means.csv"), expected)


@pytest.mark.parametrize(
    ("plots", "keys", "message"),
    [
        (PLOTS.reset_index(names="plot"), {"environment": "site"}, "may not hold the entries"),
        (PLOTS, {"environment": "line"}, "cannot be the IDs"),
        (PLOTS, {}, "'site'.*--environment"),
        (PLOTS, {"environment": "site", "random": "blok"}, "Did you mean 'block'"),
        (PLOTS.assign(SE_y=PLOTS.y), {"environment": "site", "traits": ["y", "SE_y"]}, "two col"),
    ],
)
def test_a_slip_in_the_roles_is_explained(plots, keys, message):
    with pytest.raises(dgp.InputError, match=message):
        dgp.means(plots, **keys)
