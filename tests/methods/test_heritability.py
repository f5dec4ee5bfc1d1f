"""Heritability against a known truth, and what it must not depend on."""

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed

import dgp
from tests.methods.quick import small_data

SHORT = {"iterations": 1200, "burn_in": 400}
METHODS = ["gblup", "geblup", {"method": "bayesian_gblup"}, {"method": "bayesc", **SHORT}]
every_method = pytest.mark.parametrize("method", METHODS, ids=str)
BAYESIAN = [
    "BayesianGBLUP",
    "BayesA",
    "BayesB",
    "BayesC",
    "BayesR",
    "BayesianLasso",
    "SpikeSlab",
    "BSLMM",
]


def polygenic(X, rng):
    values = X @ rng.normal(size=X.shape[1])
    return (values - values.mean()) / values.std()


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    """A genotype file, its dosages, and genetic values of variance 1."""
    X, path = small_data(400, 100)[0], tmp_path_factory.mktemp("lines") / "genotypes.csv"
    pd.DataFrame(X.astype(int)).add_prefix("m").rename_axis("id").to_csv(path)
    return path, X, polygenic(X, np.random.default_rng(0))


def estimates(path, table, method, **keys):
    return dgp.fit(path, table.rename_axis("id"), "y", method, **keys).traits[0].parameters


def test_a_high_heritability_is_found_beyond_the_eigen_route(tmp_path):
    sweep = dgp.simulate(tmp_path / "population", samples=1500, markers=2000, heritability=0.98)
    bed, phenotypes = (sweep.with_name(name) for name in ("genotypes.bed", "phenotypes.csv"))
    found = [dgp.fit(bed, phenotypes).traits[0].parameters["heritability"]]
    found += [dgp.GBLUP().fit(open_bed(bed).read(), pd.read_csv(phenotypes).trait1).heritability_]
    dataset = {"genotypes": bed, "phenotypes": phenotypes}
    results = dgp.run({"datasets": [dataset], "methods": "gblup"}, tmp_path / "out", report=False)
    found += results.read("parameters").query("name == 'heritability'").value.tolist()
    assert found == pytest.approx([0.98] * 7, abs=0.015)


@every_method
def test_the_units_of_standard_errors_do_not_matter(lines, method):
    path, _, genetic = lines
    rng = np.random.default_rng(1)
    se = rng.uniform(0.5, 1.5, 400)
    table = pd.DataFrame({"y": genetic + se * rng.normal(size=400), "se": se})
    tonnes, kilograms = (
        estimates(path, table * unit, method, standard_errors="se")["heritability"]
        for unit in (0.1, 100)
    )
    assert tonnes == pytest.approx(kilograms, abs=0.02)
    assert tonnes == pytest.approx(1 / (1 + np.mean(se**2)), abs=0.08)


@pytest.mark.parametrize("estimator", [dgp.GBLUP(), dgp.BayesianGBLUP()], ids=str)
def test_a_record_of_next_to_no_weight_does_not_matter(lines, estimator):
    _, X, genetic = lines
    y, weight = genetic + np.random.default_rng(1).normal(size=400), np.full(400, 1e6)
    plain = estimator.fit(X, y).heritability_
    weight[0] = 1e-6
    assert estimator.fit(X, y, weight).heritability_ == pytest.approx(plain, abs=0.02)


def test_a_matrix_need_not_be_centred_or_scaled(lines, tmp_path):
    path, X, genetic = lines
    table = pd.DataFrame({"y": genetic + np.random.default_rng(1).normal(size=400)})
    table.rename_axis("id").to_csv(tmp_path / "y.csv")
    pd.DataFrame(X @ X.T / 7).rename_axis("id").to_csv(tmp_path / "K.csv")
    files = [{"name": "markers", "genotypes": path}, {"relationship": tmp_path / "K.csv"}]
    datasets = [own | {"phenotypes": tmp_path / "y.csv"} for own in files]
    sweep = {"datasets": datasets, "methods": ["gblup", "bayesian_gblup"]}
    found = dgp.run(sweep, tmp_path / "out", report=False).read("parameters")
    by_markers, by_matrix = (
        own.value.to_numpy() for _, own in found.query("name == 'heritability'").groupby("dataset")
    )
    assert by_matrix == pytest.approx(by_markers, abs=0.01)


@every_method
def test_a_records_heritability_and_a_means_have_their_own_names(lines, method):
    path, _, genetic = lines
    rng, line = np.random.default_rng(2), np.arange(400).repeat(6)
    y = (genetic + rng.normal(0, 0.5, 400))[line] + rng.normal(0, 2, 2400)
    found = estimates(path, pd.DataFrame({"y": y}, line), method)
    assert found["heritability"] == pytest.approx(1 / 5.25, abs=0.04)
    assert found["heritability_of_means"] == pytest.approx(1 / (1.25 + 4 / 6), abs=0.1)
    assert found["var_e"] == pytest.approx(4, rel=0.07)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", BAYESIAN)
@pytest.mark.slow
def test_the_priors_claim_no_heritability_for_noise_unless_bglrs_are_asked_for(name):
    X, noises = small_data(200, 200)[0], np.random.default_rng(3).normal(size=(4, 200))
    weak, bglr = (
        np.mean([getattr(dgp, name)(explained=r, **SHORT).fit(X, y).heritability_ for y in noises])
        for r in (None, 0.5)
    )
    assert weak < 0.06 and bglr > 0.08


def test_a_parameter_of_bglrs_priors_selects_them():
    X, y = small_data()
    tuned, named = (dgp.BayesianGBLUP(df=8, explained=r).fit(X, y) for r in (None, 0.5))
    assert tuned.var_g_ == named.var_g_ != dgp.BayesianGBLUP().fit(X, y).var_g_
