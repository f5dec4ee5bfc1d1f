"""`dgp kernel` and `dgp simulate`, and a pedigree that is given as something else."""

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed
from click.testing import CliRunner
from numpy.testing import assert_allclose

import dgp
from dgp.cli import main
from dgp.formats import read_matrix


@pytest.mark.parametrize("kind", ["pedigree", "single_step"])
def test_the_kernel_command_writes_a_and_h(herd, tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dgp.api.pedigree_kernel.BAND", 70)
    herd.pedigree.to_csv("herd.ped", index=False)
    herd.genotypes.to_csv("g.csv")
    further = " g.csv --blending 0.2 --no-tune" * (kind == "single_step")
    outcome = CliRunner().invoke(main, f"kernel --pedigree herd.ped -o k.csv{further}".split())
    assert outcome.exit_code == 0, outcome.output
    ids, found = read_matrix(tmp_path / "k.csv")
    order = herd.ids.get_indexer(ids)
    expected = herd.H(blending=0.2, tune=False) if further else herd.A
    assert_allclose(found, expected[np.ix_(order, order)], atol=1e-8)


@pytest.mark.parametrize(
    "command",
    [
        "import herd.ped -o s",
        "import ped.csv -o s",
        "fit --phenotypes p.csv --relationship ped.csv -o m",
        "fit --phenotypes p.csv --genotypes herd.ped -o m",
        "kernel ped.csv --kind single_step -o k.csv",
    ],
)
def test_a_misplaced_pedigree_names_its_option(herd, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    herd.phenotypes.to_csv("p.csv")
    for name in "herd.ped", "ped.csv":
        herd.pedigree.to_csv(name, index=False)
    outcome = CliRunner().invoke(main, command.split())
    assert outcome.exit_code and "--pedigree" in outcome.output
    assert dgp.fit(phenotypes="p.csv", pedigree="herd.ped", trait="y").pedigree


@pytest.mark.parametrize("selection", ["phenotype", "random"])
def test_simulated_generations_follow_their_pedigree(tmp_path, selection):
    options = {"samples": 603, "markers": 150, "generations": 4, "selection": selection}
    sweep = dgp.simulate(tmp_path / "s", **options, genotyped=0.6, traits=2)
    pedigree, truth, loci, records = (
        pd.read_csv(sweep.parent / f"{name}.csv", index_col=0)
        for name in ("pedigree", "genetic_values", "qtl", "phenotypes")
    )
    with open_bed(sweep.parent / "genotypes.bed") as bed:
        calls = pd.DataFrame(bed.read(dtype="float64"), bed.iid, bed.sid)
    assert list(calls.index) == list(pedigree.index[-362:])
    effects = loci.loc["trait2"].set_index("marker")["effect"]
    assert np.ptp(calls[effects.index] @ effects - truth["trait2"][calls.index]) < 1e-5
    young = pedigree[-150:]
    for parent in "sire", "dam":
        assert np.abs(calls.loc[young.index].values - calls.loc[young[parent]].values).max() == 1
    by_year = truth.groupby(records["year"])["trait1"]
    assert by_year.var(ddof=0)[1] == pytest.approx(0.5)
    assert (by_year.mean()[4] > 1.2) == (selection == "phenotype")
    results = dgp.run(sweep, tmp_path / "run", report=False)
    assert results.read("metrics")["lr_bias"].notna().sum() == 2 * 2 * 3


@pytest.mark.parametrize(
    "options", [{"genotyped": 0.5}, {"generations": 2, "dominance": 0.1}, {"generations": 30}]
)
def test_generations_that_cannot_be_bred_are_refused(tmp_path, options):
    with pytest.raises(dgp.InputError, match="generation"):
        dgp.simulate(tmp_path / "s", samples=60, markers=50, **options)
