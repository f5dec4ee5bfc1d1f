"""The manual's examples run, and its links lead somewhere.

Blocks marked `sh`, `python` and `yaml` are tried. Those marked `bash` or `console` need a cluster,
a network or an installation.
"""

import gzip
import importlib.util
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

import dgp
from dgp.cli import main
from dgp.cluster.profiles import read_profile
from dgp.formats.registry import READERS
from dgp.methods.registry import ESTIMATORS, METHODS
from dgp.planning.resources import Limits
from dgp.study.catalog import catalog
from dgp.sweep.config import make_sweep
from tests import textbook
from tests.fields import FieldTrials
from tests.methods.quick import small_data
from tests.pedigrees.herd import Herd
from tests.routes import run_within
from tests.support import assert_same_results

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, *languages):
    """Of a page, or of some text."""
    text = page if isinstance(page, str) else page.read_text()
    found = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text)
    return [(language, text) for language, text in found if language in languages]


def pages_with(*languages, but=()):
    """Also those of dgp 0.1.0's manual, where they have an example that today's pages lack."""
    pages = {page.name: page for page in PAGES if page.name not in but}
    today = {block for page in PAGES for block in blocks(page, *languages)}
    for section in (ROOT / "tests/format1/examples.md").read_text().split("\n## ")[1:]:
        if not today.issuperset(blocks(section, *languages)):
            pages[f"0.1.0-{section.split()[0]}"] = section
    pages = {name: page for name, page in pages.items() if blocks(page, *languages)}
    return pytest.mark.parametrize("page", pages.values(), ids=list(pages))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Small stand-ins for the files that the pages name."""
    folder = tmp_path_factory.mktemp("docs") / "files"
    dgp.simulate(folder, samples=60, markers=40, traits=2)
    for ending in "bed", "bim", "fam":
        shutil.copy(folder / f"genotypes.{ending}", folder / f"mice.{ending}")
    table = pd.read_csv(folder / "phenotypes.csv").assign(sex=["F", "M"] * 30)
    table.columns = table.columns.str.replace("trait1", "ALP").str.replace("trait2", "BodyWeight")
    table.to_csv(folder / "phenotypes.csv", index=False)
    genotypes = dgp.open_genotypes(folder / "mice.bed")
    write_vcf(folder / "candidates.vcf.gz", genotypes.markers, genotypes.calls[:])
    write_blupf90_files(folder)
    mice = {"genotypes": "mice.bed", "phenotypes": "phenotypes.csv"}
    sweep = {"datasets": ["wheat", mice], "methods": ["gblup", "ols"], "validation": {"folds": 2}}
    (folder / "sweep.yaml").write_text(yaml.safe_dump(sweep))
    dgp.run(folder / "sweep.yaml", folder / "out", report=False)
    return folder


def write_blupf90_files(folder):
    herd, plain = Herd(n=80, p=60), {"sep": " ", "header": False}
    records = herd.phenotypes.rename_axis("animal").rename(columns={"year": "age", "y": "weight"})
    records[["herd", "age", "weight"]].to_csv(folder / "data.txt", sep=" ")
    herd.pedigree.to_csv(folder / "ped.txt", index=False, **plain)
    calls = herd.genotypes.astype(str).agg("".join, axis=1)
    calls[:-8].to_csv(folder / "snp.txt", **plain)
    calls[-8:].to_csv(folder / "young.txt", **plain)


def write_vcf(path, markers, calls):
    fixed = markers[["chromosome", "position", "id", "other_allele", "counted_allele"]]
    fixed = fixed.set_axis(["#CHROM", "POS", "ID", "REF", "ALT"], axis=1)
    samples = pd.DataFrame(np.array(["0|0", "0|1", "1|1"])[calls]).add_prefix("candidate")
    samples[::2] = samples[::2].replace("0|1", "1|0")
    table = fixed.assign(QUAL=".", FILTER=".", INFO=".", FORMAT="GT").join(samples)
    with gzip.open(path, "wt") as file:
        file.write("##fileformat=VCFv4.2\n" + table.to_csv(sep="\t", index=False))


# The tutorial has a test of its own, on the real mice.
@pages_with("sh", "python", but=["tutorial.md"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.slow
def test_the_examples_run(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))
    (X, y), sex = small_data(), np.arange(80) % 2
    names = {"dgp": dgp, "X": X, "y": y, "sex": sex, "X_new": X[:5], "sex_new": sex[:5]}
    for language, text in blocks(page, "sh", "python"):
        if language == "python":
            exec(text, names)
            continue
        for line in text.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert program == "dgp"
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.stderr}"


@pytest.fixture
def recipes(tmp_path, monkeypatch):
    places = "dgp.methods.fixed_ridge", "dgp.methods.by_trial", "dgp.formats.readers.npz"
    codes = blocks(ROOT / "docs/architecture.md", "python")
    for place, (_, code) in zip(places, codes, strict=True):
        (path := tmp_path / f"{place}.py").write_text(code)
        spec = importlib.util.spec_from_file_location(place, path)
        monkeypatch.setitem(sys.modules, place, importlib.util.module_from_spec(spec))
        spec.loader.exec_module(sys.modules[place])
    for name, estimator in ("fixed_ridge", "FixedRidge"), ("by_trial", "ByTrial"):
        monkeypatch.setitem(METHODS, name, f"{name}.{estimator}")
        monkeypatch.setitem(ESTIMATORS, estimator, name)


@pytest.mark.slow
def test_the_recipe_adds_a_term(recipes, tmp_path):
    trials = FieldTrials(0, lines=40, trials=3, shape=(6, 8), markers=30, field=0, block=0)
    plots = trials.plots[trials.plots.id.str.startswith("L")].copy()
    plots["y"] += (
        (plots.env == "E1") * 1.5 * trials.genotypes.iloc[:, :3].sum(axis=1)[plots.id].to_numpy()
    )
    keys = trials.keys(phenotypes=plots, random=[], spatial=None)
    G, X = trials.G.loc[plots.id, plots.id].to_numpy(), textbook.indicators(plots.env)
    terms = [G, textbook.same(plots.id), G * textbook.same(plots.env), np.eye(len(plots))]
    expected, solved = textbook.reml(plots.y.to_numpy(), X, lambda *v: np.tensordot(v, terms, 1), 4)
    found = dgp.fit(**keys, method="by_trial", output=tmp_path / "model").traits[0].parameters
    names = ["var_g", "var_individual", "var_gxe", "var_e"]
    assert expected[2] > 0.1 and [found[n] for n in names] == pytest.approx(expected, abs=2e-3)
    gebv = dgp.predict(tmp_path / "model", trials.genotypes).set_index("id").gebv[plots.id]
    assert np.ptp(gebv - expected[0] * G @ solved.dual) < 5e-3
    sweep = {"datasets": [keys], "methods": ["by_trial"]}
    dense, streamed = (
        run_within(Limits(most_in_memory=most), sweep, tmp_path / str(most)).read("predictions")
        for most in (999, 0)
    )
    assert dense.predicted.to_numpy() == pytest.approx(streamed.predicted.to_numpy(), abs=0.03)


def test_the_recipes_add_a_method_and_a_format(recipes, study, monkeypatch):
    monkeypatch.setitem(READERS, "npz", (".npz",))
    table, archive = study.genotypes.fillna(-1).T, study.folder / "calls.npz"
    labels = {"samples": table.columns.tolist(), "markers": table.index.tolist()}
    np.savez(archive, calls=table.to_numpy(int), **labels)
    results = study.run("new", ["fixed_ridge"], genotypes=str(archive))
    assert_same_results(results, study.run("usual", ["fixed_ridge"]))
    dgp.fit(from_run=results, trait="height", output=study.folder / "model")
    predicted = dgp.predict(study.folder / "model", archive).set_index("id").predicted
    assert predicted.corr(study.phenotypes.height - 3 * (study.phenotypes.sex == "M")) > 0.8


@pages_with("yaml")
def test_the_yaml_examples_are_valid(page, tmp_path):
    for _, text in blocks(page, "yaml"):
        keys, path = yaml.safe_load(text), tmp_path / "example.yaml"
        path.write_text(text)
        if "kind" in keys:
            assert read_profile(path).workers == keys["workers"]
        elif isinstance(keys.get("datasets"), dict):
            assert set(catalog(path)) > set(keys["datasets"])
        else:
            assert make_sweep({"datasets": ["wheat"]} | keys).methods


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]*)", PAGES[0].read_text()))
    assert {page.relative_to(ROOT).as_posix() for page in PAGES[1:]} <= linked


def test_the_reference_is_that_of_the_docstrings():
    for path, text in runpy.run_path(str(ROOT / "scripts/write_reference.py"))["pages"]().items():
        is_current = path.read_text(encoding="utf-8") == text  # a diff of these would take long
        assert is_current, "Run python scripts/write_reference.py"
