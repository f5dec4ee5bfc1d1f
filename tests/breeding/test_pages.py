"""The commands, their files and their pages, with hostile names."""

import html
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import dgp
from dgp.cli import main
from tests.breeding.support import Nursery
from tests.report.browser import find_chromium, visit
from tests.report.names import FORMULA, SCRIPT, TIMES
from tests.trials.made_up import Factorial, Lines, compound

ARCHIVE = Path(__file__).parents[1] / "format1/models.tar.xz"
NAMES = [SCRIPT, FORMULA, TIMES, "=1+1", 'a,"b"']
TRAIT = "@<b>$y$"
COMMANDS = {
    "cross": "cross model --map map.csv --report",
    "mate": "mate model --matings 5 --max-matings 2 --max-coancestry 1 "
    "--candidates few.csv --report",
    "choose": "choose genotypes.csv --size 5 --candidates few.csv",
    "predict": "predict model new.csv --report",
}


def run(*arguments, status=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


@pytest.fixture(scope="module")
def folder(lines, tmp_path_factory):
    """Where each command has written NAME.csv. The hostile names are the best lines'."""
    folder, ids = tmp_path_factory.mktemp("pages"), list(lines.ids)
    for name, at in zip(NAMES, np.argsort(-lines.phenotypes.y.to_numpy()), strict=False):
        ids[at] = name
    nursery = Nursery(lines.haplotypes, lines.map, ids)
    calls = nursery.genotypes.astype("Int8")
    calls.to_csv(folder / "genotypes.csv")
    calls.loc["=1+1", calls.columns[::3]] = pd.NA
    calls.drop("L39").to_csv(folder / "new.csv")
    lines.map.to_csv(folder / "map.csv", index=False)
    pd.DataFrame({"id": NAMES}).to_csv(folder / "few.csv", index=False)
    dgp.fit(folder / "genotypes.csv", nursery.phenotypes.y.rename(TRAIT), output=folder / "model")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name, line in COMMANDS.items():
            checks = ["--check", "L39", "--check", TIMES] * (name == "predict")
            run(*line.split(), *checks, "-o", f"{name}.csv")
    return folder


def words(page):
    text = re.sub(r"(?s)<(svg|style).*?</\1>|<[^>]*>", " ", page.read_text())
    return " ".join(html.unescape(text).split())


@pytest.mark.skipif(not find_chromium(), reason="chromium is not on the PATH")
@pytest.mark.parametrize("name", ["cross", "mate", "predict"])
def test_in_a_browser_they_are_quiet_offline_and_legible(folder, name, tmp_path):
    seen = visit(page := folder / f"{name}.html", tmp_path)
    assert [url for url in seen.requests if not url.startswith("data:")] == [page.as_uri()]
    assert (seen.complaints, seen.scripts, seen.clashes) == ([], [], [])
    assert len(set(NAMES) & set(seen.cells)) >= 4 and SCRIPT in seen.cells
    assert name == "cross" or any(TRAIT in label for label in seen.labels)
    assert name != "predict" or set(NAMES) <= set(seen.labels)


@pytest.mark.parametrize("name", ["cross", "mate", "mate-contributions", "choose"])
def test_names_stay_text_in_the_files(folder, name):
    cells = set(pd.read_csv(folder / f"{name}.csv").select_dtypes(exclude="number").stack())
    assert {"'=1+1", 'a,"b"', SCRIPT} <= cells
    assert not [cell for cell in cells if cell[0] in "=+-@"]


def test_a_table_of_crosses_reads_back_as_pairs(folder):
    again = dgp.cross(folder / "model", map=folder / "map.csv", pairs=folder / "cross.csv")
    assert again.sd.tolist() == pytest.approx(pd.read_csv(folder / "cross.csv").sd.tolist())


def test_the_candidates_page_has_the_lists_numbers(folder):
    ranked, text = pd.read_csv(folder / "predict.csv"), words(folder / "predict.html")
    best, others = ranked.iloc[0], ranked[ranked.id != TIMES]
    low, high = best.gebv + np.array([-1.6449, 1.6449]) * best.pev**0.5
    assert f"{best.gebv:.2f} {low:.2f} to {high:.2f} {best.reliability:.2f}" in text
    gain = others.gebv.head(4).mean() - others.gebv.mean()
    assert f"best 4 of 38 is expected to change the mean breeding value by {gain:+.2f}" in text
    own = dgp.predict(folder / "model").set_index("id").gebv
    assert f"stand at {others.gebv.head(4).mean() - own[['L39', TIMES]].mean():+.2f}" in text
    assert "L39 check –" in text and "=1+1 low_call_rate 67%" in text


@pytest.mark.parametrize("method", ["ridge", "matrix"])
def test_models_without_genotypes_or_intervals_have_a_page_too(lines, method, tmp_path):
    Z, page = lines.genotypes - lines.genotypes.mean(), tmp_path / "page.html"
    if method == "ridge":
        given = lines.fit(method=method), lines.genotypes[:1].rename({"L00": "only"})
    else:
        given = (dgp.fit(relationship=Z @ Z.T / 60, phenotypes=lines.phenotypes),)
    options = {"index": {"y": 1, "z": -1}, "scores_only": True, "ambiguous": "keep"}
    dgp.predict(*given, report=page, **options)
    text = words(page)
    assert text.count("Expected gain") == 3 and not re.search(r"\bnan\b", text)
    assert ("Where the candidates lie" in text) == (method == "ridge")


def test_nothing_else_is_overwritten(folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "notes.html").write_text("<p>Mine</p>")
    (folder / "kept-contributions.csv").write_text("mine\n")
    for name, output, message in [
        ("cross", "map.csv", "something other than a table of crosses"),
        ("cross", "crosses.xlsx", "ends in .csv"),
        ("mate", "kept.csv", "something other than a table of contributions"),
        ("predict", "notes.csv", "The page would replace"),
    ]:
        assert message in run(*COMMANDS[name].split(), "-o", output, status=2).stderr
    unknown = run(*COMMANDS["predict"].split(), "-o", "p.csv", "--check", "L399", status=2)
    assert "Did you mean 'L39'" in unknown.stderr
    run(*COMMANDS["choose"].split(), "-o", "choose.csv")


def test_a_model_of_format_1_has_a_page(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path, filter="data")
    given = tmp_path / "plain-gblup", tmp_path / "candidates.csv", tmp_path / "ranked2.csv"
    best = dgp.predict(*given, report=True, ambiguous="keep").id[0]
    assert f"{best}, " in words(tmp_path / "ranked2.html")


def test_lists_by_environment_and_of_hybrids_have_pages(tmp_path):
    page, trials = tmp_path / "page.html", Lines(compound(2, 0.7), compound(2, 0) / 2, lines=60)
    model = dgp.fit(**trials.keys(), method={"method": "gxe", "kernel": "additive"})
    check = trials.genotypes.index[0]
    ranked = dgp.predict(
        model, trials.genotypes[30:], report=page, by_environment=True, checks=check
    )
    text = words(page)
    for (trait, trial), rows in ranked.groupby(["trait", "environment"]):
        assert f"{trait} in {trial} {rows.id.iloc[0]}, " in text
    assert text.count(f"{check} check") == ranked.environment.nunique()
    hybrids = dgp.fit(**Factorial().keys(), method="gca_sca")
    assert f"{dgp.predict(hybrids, report=page, crosses='all').id[0]}, " in words(page)
