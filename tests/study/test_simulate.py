import numpy as np
import pandas as pd
import pytest
import yaml
from bed_reader import open_bed
from numpy.testing import assert_allclose, assert_array_equal

from dgp import InputError
from dgp.simulation.population import simulate


def dosages(folder):
    with open_bed(folder / "genotypes.bed") as bed:
        return pd.DataFrame(bed.read(dtype=float), index=bed.iid, columns=bed.sid)


def table(folder, name):
    return pd.read_csv(folder / f"{name}.csv", index_col=0)


def coded(term, X):
    x = X[term.marker]
    if term.kind == "dominance":
        p = x.mean() / 2
        return x.map({0: -2 * p**2, 1: 2 * p * (1 - p), 2: -2 * (1 - p) ** 2})
    if term.kind == "epistasis":
        return (x - x.mean()) * (X[term.partner] - X[term.partner].mean())
    return x


def test_listed_effects_give_the_genetic_values_in_the_shares_asked_for(tmp_path):
    shares = {"heritability": 0.7, "dominance": 0.2, "epistasis": 0.3, "major_share": 0.4}
    simulate(tmp_path, samples=2001, markers=60, traits=2, qtl=12, major_loci=2, **shares)
    X, truth = dosages(tmp_path), table(tmp_path, "genetic_values")
    for trait, terms in table(tmp_path, "qtl").groupby("trait"):
        parts = pd.DataFrame(
            {
                kind: sum(term.effect * coded(term, X) for term in rows.itertuples())
                for kind, rows in terms.groupby("kind")
            }
        )
        parts -= parts.mean()
        assert_allclose(parts.sum(axis=1), truth[trait], atol=1e-6)
        assert_allclose(parts.additive + parts.major, truth[f"{trait}_additive"], atol=1e-6)
        assert list(parts) == ["additive", "dominance", "epistasis", "major"]
        assert_allclose(parts.var() / parts.var().sum(), [0.3, 0.2, 0.3, 0.2], atol=1e-6)
        assert truth[trait].var(ddof=0) == pytest.approx(0.7)
        noise = table(tmp_path, "phenotypes")[trait] - truth[trait]
        assert noise.var() == pytest.approx(0.3, rel=0.1)


def test_backcross_recombines_as_haldane_says(tmp_path):
    simulate(tmp_path, samples=20000, markers=6, chromosomes=2, length=30, design="backcross")
    X = dosages(tmp_path).to_numpy()
    assert set(np.unique(X)) == {0, 1}
    near = (1 - np.exp(-0.3)) / 2
    assert_allclose((X[:, 1:] != X[:, :-1]).mean(axis=0), [near, near, 0.5, near, near], atol=0.01)


def test_full_sibs_and_half_sibs_are_related_as_expected(tmp_path):
    simulate(tmp_path, samples=400, markers=1500, families=80, chromosomes=30)
    X = dosages(tmp_path).to_numpy()
    Z, p = X - X.mean(axis=0), X.mean(axis=0) / 2
    G = Z @ Z.T / (2 * p * (1 - p)).sum()
    family = pd.factorize(table(tmp_path, "phenotypes").family)[0]
    apart = np.abs(family[:, None] - family) - np.eye(400)
    assert_allclose([G[apart == k].mean() for k in (-1, 0, 1, 2)], [1, 0.5, 0.25, 0], atol=0.03)


def test_missing_calls_change_nothing_else(tmp_path):
    for name, missing in (("whole", 0), ("holed", 0.1)):
        simulate(tmp_path / name, samples=150, markers=200, missing=missing)
    whole, holed = dosages(tmp_path / "whole"), dosages(tmp_path / "holed")
    assert holed.isna().mean(axis=None) == pytest.approx(0.1, abs=0.01)
    assert_array_equal(holed.fillna(whole), whole)
    assert table(tmp_path / "whole", "phenotypes").equals(table(tmp_path / "holed", "phenotypes"))


def test_the_sweep_file_names_the_files_and_suitable_methods(tmp_path):
    sweep = yaml.safe_load(simulate(tmp_path, samples=30, markers=20, epistasis=0.5).read_text())
    assert all((tmp_path / sweep["datasets"][0][k]).exists() for k in ("genotypes", "phenotypes"))
    assert "geblup" in sweep["methods"]


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    with pytest.raises(InputError, match="already in use"):
        simulate(tmp_path, samples=30, markers=20)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dominance": 0.6, "epistasis": 0.6}, "more than 1"),
        ({"qtl": 21}, "exceed the 20 markers"),
        ({"families": 31}, "cannot fill"),
        ({"design": "backcross", "dominance": 0.1}, "no dominance"),
        ({"heritabilty": 0.2}, "Did you mean 'heritability'"),
    ],
)
def test_impossible_requests_write_nothing(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        simulate(tmp_path / "out", samples=30, markers=20, **options)
    assert not list(tmp_path.iterdir())
