import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner
from numpy.testing import assert_allclose

import dgp
from dgp.cli import main
from dgp.formats import read_matrix
from dgp.methods.registry import METHODS
from dgp.runs.folder import RunFolder
from tests.support import assert_same_results

FILES = ["--genotypes", "genotypes.csv", "--phenotypes", "phenotypes.csv"]


@pytest.fixture
def cli(study, monkeypatch):
    monkeypatch.chdir(study.folder)
    return lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_help_imports_nothing_heavy():
    code = (
        "import sys, dgp.cli; dgp.cli.main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "Compare methods" in loaded.stdout
    assert not {"numpy", "pydantic", "dask"} & set(loaded.stdout.split())


@pytest.mark.parametrize("name", ["run", "fit", "predict", "cross", "mate"])
def test_help_fits_on_a_screen_and_names_every_option(cli, name):
    brief, whole = (cli(name, flag).stdout for flag in ("--help", "--help-all"))
    assert len(brief.splitlines()) <= 40 and "--help-all" in brief
    command = main.get_command(None, name)
    options = {o.opts[-1]: o.help for o in command.params if getattr(o, "help", None)}
    assert set(command.usual) <= set(options) <= set(brief.split()) & set(whole.split())
    assert all("".join(text.split()) in "".join(whole.split()) for text in options.values())


def test_a_run_loads_no_library_that_it_can_do_without(study):
    code = """
import sys, dgp.cli
dgp.cli.main(sys.argv[1:], standalone_mode=False)
print(*sys.modules)
import numpy
numpy.testing.assert_equal(1, 1)
"""
    for output in "compiling", "loading":
        command = sys.executable, "-c", code, "run", *FILES, "--method=gblup", "--no-report"
        loaded = subprocess.check_output([*command, "-o", output], cwd=study.folder, text=True)
    needless = {"numba.np.polynomial", "numpy.f2py", "scipy.optimize", "sparse", "dask.array"}
    assert not needless & set(loaded.split())


def test_a_misspelt_command_gets_the_nearest(cli):
    result = cli("predit")
    assert result.exit_code == 2 and "Did you mean 'predict'" in result.stderr


def test_wheat_needs_only_its_name(cli):
    result = cli("run", "--dataset", "wheat", "--method", "gblup", "--trait", "W1", "-o", "out")
    assert result.exit_code == 0
    assert "599 samples × 1,279 markers, ploidy 1" in result.stderr
    [row] = dgp.load_results("out").summary().to_dict("records")
    assert row["cor"] == pytest.approx(0.5, abs=0.05)
    assert f"{row['cor']:.3f}" in result.stdout


def test_a_sweep_files_paths_are_relative_to_it(cli, study):
    (study.folder / "sweeps").mkdir()
    sweep = study.sweep(genotypes="../genotypes.csv", phenotypes="../phenotypes.csv")
    (study.folder / "sweeps/a.yaml").write_text(yaml.safe_dump(sweep))
    assert (
        cli("run", "sweeps/a.yaml", "-o", "cli", "--cluster", "local", "--workers", "2").exit_code
        == 0
    )
    assert_same_results(dgp.load_results("cli"), study.run())


def test_a_run_names_its_report_and_other_commands_find_it(cli):
    said = cli("run", *FILES, "--trait", "height", "--method", "ols").stderr
    assert "The report is dgp-results/report.html" in said
    assert "The report is dgp-results/report.html" in cli("report").stderr
    assert "a run on 'genotypes'" in cli("info", "dgp-results").stdout


def test_run_and_fit_take_the_same_data_options(cli, study):
    study.phenotypes["year"] = 2020 + np.arange(80) % 3
    study.save()
    study.genotypes.iloc[:, :60].to_csv("chr1.csv", na_rep="NA")
    study.genotypes.iloc[:, 60:].to_csv("chr2.csv", na_rep="NA")
    data = "--genotypes chr1.csv --genotypes chr2.csv --phenotypes phenotypes.csv --trait height"
    data += " --categorical year --standard-errors w --transform ordered_quantile --maf 0.31"
    assert cli("run", *data.split(), "--method", "gblup", "--no-report").exit_code == 0
    assert cli("fit", *data.split(), "--device", "cpu", "-o", "model").exit_code == 0
    model, refit = dgp.load_model("model"), dgp.fit(from_run="dgp-results")
    assert len(model.panel) == (study.genotypes.astype(float).mean() / 2).between(0.31, 0.69).sum()
    assert "effect:year=2022" in model.traits[0].parameters and model.traits[0].transform
    assert model.traits[0].parameters == pytest.approx(refit.traits[0].parameters)


@pytest.mark.parametrize(
    "arguments",
    [
        ["fit", *FILES, "--method", "gblup", "--method", "ridge"],
        ["run", *FILES, "--phenotypes", "other.csv"],
    ],
)
def test_a_repeated_option_is_never_dropped(cli, arguments):
    result = cli(*arguments, "-o", "out")
    assert result.exit_code == 2 and f"Give {arguments[-2]} only once" in result.stderr


def test_the_best_candidates_are_shown_without_empty_columns(cli):
    cli("fit", *FILES, "--trait", "height", "--method", "ridge", "-o", "model")
    result = cli("predict", "model", "genotypes.csv", "-o", "ranked.csv")
    assert result.stdout.split()[:4] == ["trait", "best", "predicted", "gebv"]
    assert "reliability" not in result.stdout and "reliability of 'height'" in result.stderr


def test_failed_cells_give_status_1(cli, study):
    study.phenotypes["rare"] = np.arange(80) == 0
    study.phenotypes = study.phenotypes.astype({"rare": int})
    study.save()
    result = cli("run", *FILES, "--trait", "rare", "--method", "gblup", "-o", "out")
    assert result.exit_code == 1
    assert "training records are all of one class" in result.stderr


def truncated_bed(study):
    dgp.simulate(study.folder / "sim", samples=30, markers=50)
    bed = study.folder / "sim/genotypes.bed"
    bed.write_bytes(bed.read_bytes()[:-9])
    return ["--genotypes", "sim/genotypes.bed", "--phenotypes", "sim/phenotypes.csv"]


def other_ids(study):
    study.phenotypes.index = study.phenotypes.index.str.lower()
    study.save()
    return FILES


def constant_trait(study):
    study.phenotypes["height"] = 3
    study.save()
    return [*FILES, "--trait", "height"]


def sweep_file(text):
    def write(study):
        (study.folder / "sweep.yaml").write_text(text)
        return ["sweep.yaml"]

    return write


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{k}: &a{k} [*a{k - 1}, *a{k - 1}]\n" for k in range(1, 60))
BAD_INPUT = {
    "nowhere.bed": ["--genotypes", "nowhere.bed", "--phenotypes", "phenotypes.csv"],
    "nowhere.csv": ["--genotypes", "genotypes.csv", "--phenotypes", "nowhere.csv"],
    "no file nowhere.yaml": ["nowhere.yaml"],
    "genotypes.bed": truncated_bed,
    "Did you mean 'gblup'": [*FILES, "--method", "gblupp"],
    "Did you mean 'height'": [*FILES, "--trait", "hieght"],
    "Did you mean 'wheat'": ["--dataset", "weat"],
    "Did you mean 'local'": [*FILES, "--cluster", "lokal"],
    "'L0' and 'l0'": other_ids,
    "'height' is constant": constant_trait,
    "more folds (81) than individuals (80)": [*FILES, "--folds", "81"],
    "'folds' should be greater than or equal to 2": [*FILES, "--folds", "1"],
    "Say what to run": [],
    "--genotypes with --phenotypes": FILES[:2],
    "genotypes.csv is not a sweep file": ["genotypes.csv"],
    "repeat an option before each": [*FILES, "--trait", "height", "yield"],
    "For several, repeat the option": [*FILES, "--trait", "height,yield"],
    "line 2: indent with spaces": sweep_file("datasets:\n\t- wheat"),
    "'seed' should be a valid integer, not 'one'": sweep_file("datasets: [wheat]\nseed: one"),
    "Did you mean 'methods'": sweep_file("datasets: [wheat]\nmethod: [gblup]"),
    "Did you mean 'traits'": sweep_file("datasets: [{name: wheat, trait: W1}]"),
    "Did you mean 'grid'": sweep_file("datasets: [wheat]\nmethods: [{method: ridge, grd: 1}]"),
    "Did you mean 'repeats'": sweep_file("datasets: [wheat]\nvalidation: {repeat: 2}"),
    "its own `label`": sweep_file("datasets: [wheat]\nmethods: [ridge, ridge]"),
    "'seed' appears twice": sweep_file("datasets: [wheat]\nseed: 1\nseed: 2"),
    "not valid YAML": sweep_file("datasets: [wheat"),
    "limit of 500,000 values": sweep_file(BOMB),
    "limit is 2,000,000": sweep_file("datasets: [wheat]\nvalidation: {folds: 599, repeats: 9999}"),
}


@pytest.mark.parametrize("cause", BAD_INPUT)
def test_bad_input_gets_one_message_and_leaves_nothing(cli, study, cause):
    case = BAD_INPUT[cause]
    result = cli("run", *(case(study) if callable(case) else case), "-o", "new/out")
    assert result.exit_code == 2
    [message] = result.stderr.splitlines()
    assert cause in message
    assert not (study.folder / "new").exists()


def test_bad_input_leaves_earlier_results_alone(cli, study):
    summary = study.run().summary()
    assert cli("run", *FILES, "--trait", "nothing", "-o", "out").exit_code == 2
    assert dgp.load_results("out").summary().equals(summary)


@pytest.mark.parametrize(
    "command", [["run", *FILES], ["import", "genotypes.csv"], ["kernel", "genotypes.csv"]]
)
def test_a_folder_that_holds_something_else_is_never_overwritten(cli, study, command):
    (study.folder / "mine.zarr").mkdir()
    (study.folder / "mine.zarr/thesis.txt").write_text("precious")
    result = cli(*command, "-o", "mine.zarr")
    assert result.exit_code == 2 and "already" in result.stderr
    assert [path.name for path in (study.folder / "mine.zarr").iterdir()] == ["thesis.txt"]


def test_a_folder_serves_one_run_at_a_time(cli, study):
    with RunFolder(study.folder / "out").claimed():
        assert "Another run is using" in cli("run", *FILES, "-o", "out").stderr


def test_import_then_info_then_run(cli, study):
    assert cli("import", "genotypes.csv", "-o", "store.zarr").exit_code == 0
    assert "80 samples × 120 markers, ploidy 2" in cli("info", "store.zarr").stdout
    assert "'L0', 'L1'" in cli("info", "genotypes.csv").stdout
    assert_same_results(study.run("a", genotypes="store.zarr"), study.run("b"))


@pytest.mark.parametrize("name", ["G.zarr", "G.h5", "G.csv", "G.csv.gz"])
def test_kernel_is_labelled_in_every_format(cli, study, name):
    assert cli("kernel", "genotypes.csv", "-o", name).exit_code == 0
    X = study.genotypes.astype(float)
    Z, p = (X - X.mean()).fillna(0).to_numpy(), X.mean() / 2
    ids, matrix = read_matrix(study.folder / name)
    assert ids.tolist() == list(X.index)
    assert_allclose(matrix, Z @ Z.T / (2 * np.sum(p * (1 - p))), atol=1e-6)
    assert not list(study.folder.glob(".*"))


def test_a_derived_kernel_takes_its_parameters(cli, study):
    cli("kernel", "genotypes.csv", "-o", "K.csv", "--kind", "gaussian", "--bandwidth", "2")
    X = study.genotypes.astype(float)
    Z = (X - X.mean()).fillna(0).to_numpy()
    D = np.sum((Z[:, None] - Z) ** 2, axis=2)
    assert_allclose(pd.read_csv("K.csv", index_col=0), np.exp(-2 * D / D.mean()), atol=1e-6)


def test_a_simulation_runs_as_it_is(cli):
    assert cli("simulate", "--samples", "200", "--markers", "300", "-o", "sim").exit_code == 0
    assert cli("run", "sim/sweep.yaml", "-o", "out").exit_code == 0
    assert dgp.load_results("out").summary()["cor"].min() > 0.2


def test_listings(cli):
    assert "CIMMYT" in cli("datasets").stdout
    methods = json.loads(cli("methods", "--json").stdout)
    assert set(methods) >= set(METHODS)
    assert methods["ridge"]["parameters"]["grid"]["default"] == "heritability"
    assert "grid_size, inner_folds" in cli("methods").stdout
    explained = cli("methods", "Ridge").stdout
    assert "inner_folds = 10" in explained and "bayesb" not in explained
    assert "Did you mean 'ridge'" in cli("methods", "rigde").stderr
