"""The page, as a file, in a browser, and from the command line."""

import html
import re
import shutil
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import dgp
from dgp.cli import main
from dgp.report import compare_methods
from dgp.report import run as reading
from tests.report.browser import find_chromium, visit
from tests.report.names import FORMULA, SCRIPT, TIMES

needs_chromium = pytest.mark.skipif(not find_chromium(), reason="chromium is not on the PATH")


def words(page, section=None):
    text = page.read_text(encoding="utf-8")
    if section:
        text = text.split(f'<h2 id="{section}">')[1].split("<h2")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", text)).split())


def test_it_leads_with_each_traits_best_method(awkward, page):
    answer = words(page, "answer").replace(" !", "")
    for row in compare_methods(awkward).query("verdict == 'best'").itertuples():
        assert f"{row.trait} {row.method} {row.mean:.3f} ± {row.se:.3f}" in answer
    assert "Some fits failed, and some did not converge" in answer


def test_then_come_the_worries_gravest_first(page):
    worries = words(page, "check")
    expected = ["Failed", "absent", "broken", "Did not converge", "bayesc", "Left out 1 of 80 IDs"]
    expected += [f"'{SCRIPT}9'", "The smallest λ of the grid was chosen"]
    places = [worries.index(text) for text in expected]
    assert places == sorted(places)


def test_every_figure_is_exported_as_valid_svg(page):
    files = list((page.parent.parent / "figures").iterdir())
    drawings = {name for name in dgp.report.__all__ if name.islower()}
    drawings -= {"compare_methods", "write_report", "dataset_means"}
    drawings -= {"environment_scores", "genetic_correlations"}  # this run has no environments
    drawings -= {"calibration", "roc_curves"}  # and no classes
    assert {path.stem.partition("-")[0] for path in files} == drawings
    assert len(files) == page.read_text(encoding="utf-8").count("<svg")
    texts = {text for path in files for text in ElementTree.parse(path).getroot().itertext()}
    assert {SCRIPT, FORMULA, TIMES} <= texts


@needs_chromium
def test_in_a_browser_it_is_quiet_offline_and_legible(page, tmp_path):
    seen = visit(page, tmp_path)
    assert [url for url in seen.requests if not url.startswith("data:")] == [page.as_uri()]
    assert (seen.complaints, seen.scripts, seen.clashes) == ([], [], [])
    assert {SCRIPT, FORMULA, TIMES} <= set(seen.cells) & set(seen.labels)


@needs_chromium
def test_the_browser_would_notice(tmp_path):
    (bad := tmp_path / "bad.html").write_text(
        '<img src="absent.png"><svg><text y="20">one</text><text y="20">two</text></svg>'
    )
    seen = visit(bad, tmp_path / "profile")
    assert (tmp_path / "absent.png").as_uri() in seen.requests
    assert seen.complaints
    assert seen.clashes == [["two", "one"]]


@pytest.fixture
def no_figures(monkeypatch):
    """For tests of the text: figures take most of the time."""
    monkeypatch.setattr("dgp.report.page.ILLUSTRATED_DATASETS", 0)


def test_an_unfinished_run_is_reported_and_left_alone(study, no_figures):
    folder = study.run(methods=["gblup"]).path
    done = set((folder / "cache" / "cells").rglob("*.zip"))
    study.run(methods=["gblup", "ridge"])
    for path in set((folder / "cache" / "cells").rglob("*.zip")) - done:
        path.unlink()
    (folder / "summary.parquet").unlink()
    shutil.rmtree(folder / "metrics")
    before = set(folder.rglob("*"))
    page = dgp.write_report(folder)
    assert "has not finished: 12 of 24 fits are done" in words(page)
    assert "gblup has a mean correlation" in words(page, "answer")
    assert set(folder.rglob("*")) - before == {page}
    for path in done:
        path.unlink()
    assert "0 of 24 fits are done" in words(dgp.write_report(folder))


@pytest.mark.parametrize(
    ("validation", "expected"),
    [({"scheme": "holdout"}, "too few folds to test"), ({"folds": 40}, "r is pooled")],
)
def test_folds_that_allow_no_plain_test(study, no_figures, validation, expected):
    results = study.run(methods=["gblup", "ols"], validation=validation, traits=["height"])
    assert expected in words(dgp.write_report(results.path), "answer")


def test_other_data_sets_predictions_are_never_read(study, monkeypatch):
    datasets = [study.dataset(name=f"trial {k}", traits=["height"]) for k in range(3)]
    sweep = study.sweep(["gblup"], {"folds": 3}) | {"datasets": datasets}
    results = dgp.run(sweep, study.folder / "out", report=False)
    whole = compare_methods(results)
    monkeypatch.setattr(reading, "DATASETS_PER_TASK", 2)
    assert compare_methods(results).equals(whole)
    for name in "trial 0", "trial 2":
        dgp.runs.folder.RunFolder(results.path).table_file("predictions", name).write_text("")
    shutil.rmtree(results.path / "cache")  # only the figures of the data need it
    options = "--dataset", "trial 1", "--figures", study.folder / "png", "--format", "png"
    outcome = CliRunner().invoke(main, ["report", *map(str, (results.path, *options))])
    assert outcome.exit_code == 0, outcome.output
    assert "trial 2" in words(results.path / "report.html", "others")
    [residuals] = (study.folder / "png").glob("residuals-trial_1*.png")
    assert residuals.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--trait", "24x37"], f"Did you mean '{TIMES}'"),
        (["--dataset", "barley"], "Unknown data set"),
        (["--format", "png"], "add --figures"),
        (["-o", "summary.csv"], "should end in .html"),
    ],
)
def test_bad_options(awkward, options, message):
    outcome = CliRunner().invoke(main, ["report", str(awkward.path), *options])
    assert outcome.exit_code == 2
    assert message in outcome.output


def test_a_folder_that_is_no_run(tmp_path):
    with pytest.raises(dgp.InputError, match="not the folder of a dgp run"):
        dgp.write_report(tmp_path)
