import subprocess
import sys

import pytest

import dgp
from dgp.io.yamlfile import read_yaml
from dgp.study.catalog import catalog
from dgp.study.loading import load
from dgp.sweep.config import make_sweep
from tests.support import assert_same_results


def names(*entries):
    return [dataset.name for dataset in make_sweep({"datasets": entries}).datasets]


def test_the_catalog_has_the_three_papers_data():
    assert [len(names(f"tag:{paper}-paper")) for paper in ("ridge", "kprr", "bayesian")] == [
        14,
        6,
        1,
    ]
    for dataset in catalog().values():
        assert dataset.credit
        assert ("untried" in dataset.tags) == ("untried" in dataset.description)


def test_patterns_take_keys_and_give_way_to_named_entries():
    entries = [{"name": "eyt_*", "traits": "GY"}, "eyt_2", "eyt_[13]"]
    datasets = make_sweep({"datasets": entries}).datasets
    assert [(a.name, len(a.traits)) for a in datasets] == [("eyt_1", 1), ("eyt_3", 1), ("eyt_2", 4)]


@pytest.mark.parametrize(
    "entry, message",
    [
        ("tag:ridge", "Did you mean 'ridge-paper'"),
        ("oat*", "No data set matches"),
        ({"name": "wheet", "traits": ["W1"]}, "Did you mean 'wheat'"),
        ({"name": "backcross", "folds": "published"}, "No folds were published"),
        ({"name": "maize", "phenotypes": "mine.csv", "folds": "published"}, "No folds were"),
        ({"name": "maize", "components": 2}, "need 'genotypes'"),
    ],
)
def test_bad_entries_are_refused(entry, message):
    with pytest.raises(dgp.InputError, match=message):
        names(entry)


def test_users_catalogs_are_named_in_the_sweep_or_the_environment(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    (own := tmp_path / "data/ours.yaml").write_text(
        "datasets:\n  2024: {genotypes: [1.vcf, 2.vcf], phenotypes: p.csv, tags: oats}"
    )
    (tmp_path / "sweep.yaml").write_text("datasets: ['tag:oats', wheat]\ncatalogs: data/ours.yaml")
    sweep = make_sweep(tmp_path / "sweep.yaml")
    assert sweep.datasets[0].genotypes == (str(own.parent / "1.vcf"), str(own.parent / "2.vcf"))
    assert make_sweep(sweep.model_dump(mode="json", exclude_none=True)).datasets == sweep.datasets
    assert "2024" not in catalog()
    monkeypatch.setenv("DGP_CATALOG", str(own))
    assert names("20*", 2024) == ["2024"]


def test_the_backcross_has_the_papers_design(tmp_path):
    markers = load(catalog()["backcross"], tmp_path).markers
    assert (markers.n_individuals, markers.n_markers) == (600, 121)


@pytest.mark.parametrize(
    "genotypes, phenotypes, keys, size",
    [
        ("maize_mdp/mdp_genotype.hmp.txt.gz", "maize_mdp/mdp_traits.txt", {}, 279),
        ("potato/TableS1.csv.gz", "potato/TableS2.csv", {"traits": "tuber_shape"}, 187),
        ("sorghum/example_genotypes.vcf.gz", "sorghum/example_phenotypes.csv", {}, 737),
        ("maize/Maize_AL.RData", "maize/Maize_AL.RData", {}, 722),
    ],
)
def test_public_files_run_as_they_are(shared_data, tmp_path, genotypes, phenotypes, keys, size):
    entry = {"genotypes": shared_data / genotypes, "phenotypes": shared_data / phenotypes, **keys}
    results = dgp.run({"datasets": [entry], "methods": ["gblup"]}, tmp_path, report=False)
    assert results.read("predictions").id.nunique() == size
    assert results.summary().cor.min() > 0.35


def test_an_r_workspace_gives_the_result_of_its_csv_copy(shared_data, tmp_path):
    def run(genotypes, phenotypes):
        folder = shared_data / "groundnut"
        entry = {"name": "a", "genotypes": folder / genotypes, "phenotypes": folder / phenotypes}
        return dgp.run({"datasets": [entry]}, tmp_path / genotypes, report=False)

    workspace = run("Groundnut_AL.RData", "Groundnut_AL.RData")
    assert_same_results(workspace, run("genotypes.csv.gz", "phenotypes.csv"))


def test_codes_and_names_in_yaml_stay_as_written(tmp_path):
    (path := tmp_path / "a.yaml").write_text("a: [007, 00, 2019_1, 1:30, 2024-13-01, 20_000, -9]")
    assert read_yaml(path)["a"] == ["007", "00", "2019_1", "1:30", "2024-13-01", 20_000, -9]


OVERSIZED = {
    "bytes": "#" * 3_000_000,
    "aliases": "a0: &a0 [x]\n"
    + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 9}]\n" for k in range(12)),
    "long aliases": f"datasets: [[&a {'x' * 500_000}{', *a' * 300_000}]]",
    "depth": "datasets: " + "[" * 500,
    "entries": f"datasets: [wheat]\nmethods: [{'ols, ' * 300_000}]",
    "cells": "datasets: [wheat]\nvalidation: {folds: 599, repeats: 10000}",
}
UNDER_A_CAP = """
import resource, sys, dgp, dgp.sweep.config
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28,) * 2)
for path in sys.argv[1:]:
    try:
        dgp.sweep.config.make_sweep(path)
    except dgp.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux does")
def test_oversized_sweeps_are_refused_under_a_memory_cap(tmp_path):
    for name, text in OVERSIZED.items():
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-c", UNDER_A_CAP, *(tmp_path / name for name in OVERSIZED)]
    messages = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert ["limit" in line for line in messages.splitlines()] == [True] * len(OVERSIZED)
