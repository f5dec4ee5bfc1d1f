"""Stray values, design columns and forgotten trials."""

import logging

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import dgp
from dgp.cli import main
from dgp.formats import read_table
from dgp.study.outliers import stray_values
from tests.methods.quick import small_data
from tests.support import assert_same_results


def strays(values, weight=None, covariates=()):
    weight = np.ones(len(values)) if weight is None else weight
    return np.flatnonzero(stray_values(values, weight, covariates)).tolist()


@pytest.mark.parametrize("n", [60, 600])
@pytest.mark.parametrize(
    ("mean", "sd", "wrong"),
    [
        (54, 3, [5400]),
        (54, 3, [540, 0, 0, 5400]),
        (170, 25, [999, 999, 999]),
        (6000, 900, [9999, 9999, 9999]),
        (7, 0.8, [0] * 15),
        (54, 4, [0]),
        (3, 0.8, [-1, -1, -1]),
        (900, 150, [45123]),
        (0, 1, [-400]),
    ],
)
def test_slips_and_codes_are_found_and_nothing_else(n, mean, sd, wrong):
    values = np.append(wrong, np.random.default_rng(n).normal(mean, sd, n).round(2))
    assert strays(values) == list(range(len(wrong)))


@pytest.mark.parametrize(
    ("mean", "sd", "wrong"),
    [
        (3, 0.8, [99]),
        (3, 0.8, [99] * 40),
        (3, 0.8, [999] * 40),
        (100, 10, [0, -1] * 20),
        (170, 25, [999.9] * 40),
        (100, 10, range(45000, 45035)),
        (20, 4.5, [-1] * 30),
    ],
)
def test_many_codes_are_found_among_whole_numbers(mean, sd, wrong):
    values = np.append(wrong, np.random.default_rng(1).normal(mean, sd, 560).round())
    assert strays(values) == list(range(len(wrong)))


def test_zeros_are_judged_within_their_trials():
    trial = np.arange(600) % 4
    values = np.random.default_rng(0).normal(np.array([3, 6, 9, 12])[trial], 0.7)
    assert strays(np.where(np.arange(600) < 18, 0, values), covariates=[trial]) == list(range(18))
    assert strays(np.where(trial, values + 50, 0), covariates=[trial]) == []


HONEST = {
    "skewed": lambda rng, n: rng.lognormal(0, 1.5, n),
    "heavy-tailed": lambda rng, n: 50 + rng.standard_t(3, n),
    "power law": lambda rng, n: rng.pareto(2, n),
    "zero-inflated": lambda rng, n: (rng.random(n) < 0.4) * rng.gamma(2, 3, n),
    "mostly zero": lambda rng, n: (rng.random(n) < 0.4) * rng.normal(50, 10, n),
    "counts": lambda rng, n: 1.0 * rng.negative_binomial(0.3, 0.05, n),
    "rare": lambda rng, n: 1.0 * (rng.random(n) < 0.03),
    "percentages": lambda rng, n: np.round(100 * rng.beta(8, 0.5, n)),
    "dwarfs": lambda rng, n: rng.normal(120, 3, n) - 70 * (np.arange(n) < n / 5),
}


@pytest.mark.parametrize("n", [60, 600])
@pytest.mark.parametrize("kind", HONEST)
def test_odd_but_honest_traits_pass(kind, n):
    rng = np.random.default_rng(0)
    assert sum(bool(strays(HONEST[kind](rng, n))) for _ in range(200)) <= 2


def test_a_covariate_or_a_low_weight_explains_a_far_value():
    values, small = np.random.default_rng(0).normal(54, 3, 300), np.arange(300) < 6
    assert strays(values + 500 * small) == list(range(6))
    assert strays(values + 500 * small, covariates=[small]) == []
    assert strays(values + 500 * small, np.where(small, 1e-5, 1)) == []


def test_no_public_trait_has_strays(shared_data):
    files = [f for name in ("phenotypes", "records") for f in shared_data.glob(f"*/{name}*.csv*")]
    assert len(files) > 15
    for table in map(read_table, files):
        for name in table.names[1:]:
            if table.kind(name) == "numbers":
                values = table.numbers(name)
                assert strays(values[~np.isnan(values)]) == [], (table.path, name)


@pytest.fixture
def slipped(study):
    """Gives the results without the two values that it then spoils."""
    study.phenotypes.iloc[[3, 5], 0] = np.nan
    study.save()
    clean = study.run("clean", ["gblup"])
    study.phenotypes.iloc[[3, 5], 0] = 0
    study.save()
    return clean


def test_a_stray_value_fails_its_trait_alone(study, slipped):
    results = study.run(methods=["gblup"])
    [failure] = results.read("failures").to_dict("records")
    assert failure["trait"] == "height"
    for part in "0.0 on line 5", "0.0 on line 7", "`outliers`", "`phenotype_missing`":
        assert part in failure["reason"]
    assert results.summary().cor.tolist() == slipped.summary().cor.tolist()[1:]
    assert "0.0 on line 5" in dgp.write_report(results.path).read_text()


@pytest.mark.parametrize("keys", [{"outliers": "drop"}, {"phenotype_missing": 0}])
def test_strays_can_be_left_out(study, slipped, keys):
    assert_same_results(study.run(methods=["gblup"], **keys), slipped)


def test_strays_can_be_kept(study, slipped):
    observed = study.run(methods=["gblup"], outliers="keep").read("predictions").observed
    assert (observed < 5).sum() == 4


def test_a_word_can_mean_missing(study, slipped):
    study.phenotypes["height"] = study.phenotypes.height.astype(object).replace(0, "Dead")
    study.save()
    assert_same_results(study.run(methods=["gblup"], phenotype_missing=["dead", -1]), slipped)


def test_a_model_gets_the_traits_that_can_be_fitted(study, slipped, monkeypatch):
    study.phenotypes = study.phenotypes.assign(
        constant=3.0, by_sex=1.0 * (study.phenotypes.sex == "M")
    )
    study.save()
    monkeypatch.chdir(study.folder)
    files = ["--genotypes=genotypes.csv", "--phenotypes=phenotypes.csv", "--weights=w"]
    result = CliRunner().invoke(main, ["fit", *files, "--covariate=sex", "-o", "model"])
    assert result.exit_code == 1
    for cause in "on line 5", "is constant", "explain the trait exactly":
        assert cause in result.stderr
    assert [trait.name for trait in dgp.load_model("model").traits] == ["yield"]
    fit = ["fit", *files, "--trait=height", "-o", "model"]
    assert CliRunner().invoke(main, fit).exit_code == 2
    assert CliRunner().invoke(main, [*fit, "--phenotype-missing=0"]).exit_code == 0
    assert dgp.load_model("model").traits[0].n_records == 78


def test_estimators_refuse_drop_or_keep():
    X, y = small_data()
    slip = np.append(100 * y[0], y[1:])
    with pytest.raises(dgp.InputError, match=r"positions '0'.*outliers="):
        dgp.GBLUP().fit(X, slip)
    dropped, without = dgp.GBLUP(outliers="drop").fit(X, slip), dgp.GBLUP().fit(X[1:], y[1:])
    assert dropped.predict(X) == pytest.approx(without.predict(X))
    assert dgp.GBLUP(outliers="keep").fit(X, slip).var_e_ > 1000


def test_design_columns_are_no_traits(study, caplog):
    n = np.arange(80)
    design = {"Plot": 101 + n[::-1], "year": 2020 + n % 2, "Rep_No": n % 3, "k": n + 1}
    design |= {"sown": 20240501 + n % 9, "Harvest date": 45000 + n % 20}
    design["calving_year"] = 2015 + n % 4
    traits = {"heading_date": 60 + n % 17, "rows": 12 + n % 5, "range": 1.5 + n % 7}
    study.phenotypes = study.phenotypes.assign(**design, **traits)
    study.save()
    with caplog.at_level(logging.INFO):
        found = study.run(methods=["gblup"]).summary().trait.tolist()
    assert found == ["height", "yield", *traits]
    assert f"Left out {', '.join(map(repr, design))}" in caplog.text
    assert "72 to 80 records" in caplog.text
    assert study.run(methods=["gblup"], traits="Rep_No").summary().trait.tolist() == ["Rep_No"]


@pytest.fixture
def trials(study):
    """Three trials that differ far more than the lines do, and so do the lines' groups."""
    rng, table = np.random.default_rng(0), pd.concat([study.phenotypes[["height", "sex", "w"]]] * 3)
    table["where"] = np.repeat(["north", "south", "west"], 80)
    table["height"] += rng.normal(size=240) + np.repeat([0, 8, 20], 80)
    study.phenotypes = table
    study.save()
    return study


def test_a_forgotten_trial_stops_a_run_and_a_fit(trials):
    message = r"'where' .* explains 9\d% .* --categorical where .* --ignore where"
    with pytest.raises(dgp.InputError, match=message):
        trials.run()
    with pytest.raises(dgp.InputError, match=message):
        dgp.fit(**trials.dataset())
    adjusted = trials.run(covariates=["sex", "where"]).summary()
    assert (adjusted.cor > trials.run("other", ignore="where").summary().cor + 0.2).all()


@pytest.mark.parametrize("traits", [None, "height"])
def test_numbered_trials_are_known_by_their_layout(trials, traits):
    table = trials.phenotypes
    table["where"], table["score"] = np.repeat([7, 8, 9], 80), table.height // 8
    trials.save()
    with pytest.raises(dgp.InputError, match="The column 'where'"):
        trials.run(traits=traits)
    assert "score" in trials.run(methods=["gblup"], ignore="where").summary().trait.tolist()


def test_a_place_and_a_year_are_named_together(study):
    table = pd.concat([study.phenotypes[["height", "sex", "w"]]] * 4)
    table["site"], table["harvest_yr"] = np.repeat(list("abab"), 80), np.repeat([2020, 2021], 160)
    table["height"] += np.random.default_rng(0).normal(size=320) + np.repeat([0, 10, 10, 20], 80)
    study.phenotypes = table
    study.save()
    with pytest.raises(dgp.InputError, match="--categorical site --categorical harvest_yr"):
        study.run()


def test_a_label_of_the_lines_themselves_is_not_taken_for_a_trial(trials):
    table = trials.phenotypes
    table["height"] += 100 * (table.sex == "M")
    trials.save()
    assert len(trials.run(covariates=["where"]).summary()) == 2
