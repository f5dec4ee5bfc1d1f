"""`gxe`: its structures, designs, new environments, extremes and saved models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.planning.resources import Limits
from tests import textbook
from tests.fields import FieldTrials
from tests.pedigrees.herd import Herd
from tests.routes import run_within
from tests.trials.made_up import Lines, compound, run

GENETIC = np.array(
    [[1, 0.8, 0.7, -0.3], [0.8, 1, 0.8, -0.3], [0.7, 0.8, 1, -0.2], [-0.3, -0.3, -0.2, 1]]
)
LINES = Lines(GENETIC, compound(4, 0.3) / 2, lines=200, filled=0.75)


def gxe(**parameters):
    return {"method": "gxe", "label": f"gxe {parameters}"} | parameters


def fit(keys, **parameters):
    return dgp.fit(**keys, method={"method": "gxe"} | parameters)


def by_cell(model, column, *candidates):
    table = model.predict(*candidates, by_environment=True)
    return table.pivot_table(column, "id", "environment")


def test_every_structure_beats_the_main_effect_and_covers(tmp_path):
    methods = [
        gxe(covariance=name)
        for name in ("shrunk", "unstructured", "compound", "diagonal", "factor")
    ]
    methods += [gxe(residual=name) for name in ("common", "diagonal", "unstructured")]
    summary = run(tmp_path, LINES.keys(), ["gblup", *methods], scheme="cv2", folds=3).summary()
    assert (summary.cor[1:] > summary.cor[0] + 0.1).all()
    assert summary.coverage[1:].between(0.86, 0.94).all()


def test_it_joins_the_default_sweep_only_with_an_environment():
    plain = {"genotypes": LINES.genotypes, "phenotypes": LINES.wide}
    assert "gxe" in dgp.Sweep(datasets=[LINES.keys()]).methods
    assert "gxe" not in dgp.Sweep(datasets=[plain]).methods
    with pytest.raises(dgp.InputError, match="--environment"):
        dgp.fit(**plain, method="gxe")


def test_held_out_records_units_and_order_do_not_matter(tmp_path):
    cells = LINES.long.assign(fold=np.where(np.arange(len(LINES.long)) % 4, np.nan, 1))
    variants = {
        "plain": LINES.long,
        "held_out": LINES.long.assign(
            y=cells.y.mask(cells.fold == 1, cells.y.mean() - cells.y / 2)
        ),
        "units": LINES.long.assign(y=1e4 * cells.y + 1e6)[::-1],
    }
    found = {}
    for name, records in variants.items():
        keys = LINES.keys(phenotypes=records, folds=cells.drop(columns="y"), outliers="keep")
        table = run(tmp_path / name, keys, ["gxe"]).read("predictions").set_index(["id", "env"])
        found[name] = table.sort_index()[["predicted", "lower", "upper"]].to_numpy()
    assert_allclose(found["held_out"], found["plain"], rtol=1e-9)
    assert_allclose((found["units"] - 1e6) / 1e4, found["plain"], atol=1e-3)


def test_blocks_of_lines_and_a_supplied_matrix_predict_as_the_whole_kernel_does(tmp_path):
    sweep = {
        "datasets": [LINES.keys()],
        "methods": [gxe(kernel="relationship")],
        "validation": {"scheme": "cv2", "folds": 2},
    }
    results = dgp.run(sweep, tmp_path / "whole", report=False)
    blocks = run_within(Limits(block_of_lines=100), sweep, tmp_path / "blocks")
    assert set(blocks.read("metrics").route) == {"iterative, in blocks"}
    assert blocks.summary().cor.item() > results.summary().cor.item() - 0.02
    assert 0.86 < blocks.summary().coverage.item() < 0.94
    sweep["datasets"] = [LINES.keys(genotypes=None, relationship=1000 * LINES.G)]
    supplied = dgp.run(sweep, tmp_path / "matrix", report=False).read("predictions")
    assert_allclose(supplied.predicted, results.read("predictions").predicted, atol=1e-3)


@pytest.mark.parametrize("design", ["weights", "repeats"])
def test_compound_symmetry_is_the_textbooks_with_weights_or_repeated_plots(design):
    lines = Lines(compound(3, 0.6), compound(3, 0.0), lines=50, filled=0.8)
    records = lines.long.assign(w=10 ** lines.rng.uniform(-1, 1, len(lines.long)))
    if design == "repeats":
        records = pd.concat([lines.long] * 2, ignore_index=True).assign(w=1.0)
        records["y"] += lines.rng.normal(size=len(records))
    model = fit(
        lines.keys(phenotypes=records, weights="w"), covariance="compound", residual="common"
    )
    G, same = lines.G.loc[records.id, records.id].to_numpy(), textbook.same(records.env)
    terms = [
        G,
        G * same,
        np.diag(1 / records.w),
        *[same * textbook.same(records.id)] * (design == "repeats"),
    ]
    X = textbook.indicators(records.env)
    variances, solved = textbook.reml(
        records.y.to_numpy(), X, lambda *v: np.tensordot(v, terms, 1), len(terms)
    )
    expected = (variances[0] * G + variances[1] * G * same) @ solved.dual
    found = by_cell(model, "gebv").stack()[list(zip(records.id, records.env, strict=True))]
    assert_allclose(found, expected, atol=2e-3 if design == "weights" else 0.05)


def test_it_takes_blocks_a_fields_trend_and_checks(tmp_path):
    trials = FieldTrials(0, lines=60, trials=3, shape=(10, 14), markers=40)
    summary = run(tmp_path, trials.keys(), ["gblup", "gxe"], scheme="cv2", folds=3).summary()
    assert summary.cor[1] > summary.cor[0] - 0.04  # there is no interaction to find
    assert 0.85 < summary.coverage[1] < 0.95


def test_a_record_of_no_weight_has_no_say():
    records = LINES.long.assign(w=1.0)
    spoilt = records.assign(
        y=records.y.mask(records.index < 5, 14), w=records.w.mask(records.index < 5, 1e-9)
    )
    found, expected = (
        by_cell(fit(LINES.keys(phenotypes=r, weights="w")), "gebv") for r in (spoilt, records[5:])
    )
    assert np.abs(found - expected).max().max() < 0.05


@pytest.mark.parametrize("covariance", ["shrunk", "unstructured"])
def test_no_signal_and_no_noise(covariance):
    null = Lines(np.zeros((3, 3)), compound(3, 0.2), lines=150, filled=0.8)
    assert fit(null.keys(), covariance=covariance, kernel="additive").predict().gebv.std() < 0.1
    exact = Lines(compound(3, 0.5), np.eye(3) / 1000, lines=150, filled=0.8)
    found = by_cell(fit(exact.keys(), covariance=covariance), "gebv")
    assert found.corrwith(exact.values).min() > 0.995


@pytest.mark.parametrize("covariance", ["shrunk", "unstructured", "factor"])
def test_a_tiny_environment_and_two_that_share_no_line_are_named(covariance):
    records, first_half = LINES.long, LINES.long.id < "L0100"
    records = records[~((records.env == "E0") & first_half | (records.env == "E1") & ~first_half)]
    records = records.drop(records.index[records.env == "E3"][3:])
    model = fit(LINES.keys(phenotypes=records), covariance=covariance)
    notes = " ".join(model.traits[0].notes)
    assert "records in 'E3'" in notes and "'E0' and 'E1' share no line" in notes
    assert by_cell(model, "gebv").corrwith(LINES.values)[["E0", "E1", "E2"]].min() > 0.75


@pytest.mark.parametrize("covariance", ["shrunk", "unstructured"])
def test_the_correlations_are_within_their_errors(covariance):
    table = fit(LINES.keys(), covariance=covariance).table("covariances").query("first != second")
    truth = LINES.values.corr().stack()[list(zip(table["first"], table["second"], strict=True))]
    assert (np.abs(table.correlation - truth.to_numpy()) < 3 * table.se).all()
    assert table.se.between(0.03, 0.25).all()


def test_a_reaction_norm_reaches_new_environments(tmp_path):
    heat = np.linspace(-1.5, 1.5, 7)
    lines = Lines(0.3 + np.outer(heat, heat), np.eye(7) / 2, lines=80)
    weather = pd.DataFrame({"site": lines.values.columns, "heat": heat, "soil": "loam"})
    keys = lines.keys(environment_covariates=weather)
    main, norm = (
        run(tmp_path / str(len(k)), k, ["gxe"], scheme="cv0") for k in (lines.keys(), keys)
    )
    assert norm.summary().cor.item() > main.summary().cor.item() + 0.3
    model = fit(keys | {"phenotypes": lines.long[lines.long.env != "E6"]})
    assert by_cell(model, "gebv").E6.corr(lines.values.E6) > 0.85
    with pytest.raises(dgp.InputError, match="no row for 'E0'"):
        fit(keys | {"environment_covariates": weather[1:]})


def test_a_saved_model_ranks_by_the_mean_and_in_each_environment(tmp_path):
    tested = LINES.long[LINES.long.id < "L0150"]
    dgp.fit(**LINES.keys(phenotypes=tested), method="gxe", output=tmp_path / "model")
    model, output = dgp.load_model(tmp_path / "model"), tmp_path / "ranked.csv"
    ranked = dgp.predict(tmp_path / "model", LINES.genotypes, output).set_index("id").sort_index()
    dgp.predict(tmp_path / "model", LINES.genotypes, output, by_environment=True)
    each = pd.read_csv(output).set_index(["id", "environment"]).sort_index()
    for column in "predicted", "gebv":
        assert_allclose(each[column].groupby("id").mean(), ranked[column], atol=1e-6)
    assert_allclose(each.genetic.groupby("id").std(), ranked.stability, atol=1e-6)
    assert each.tested.sum() == len(tested)
    assert_allclose(each.predicted.groupby("environment").mean(), [10, 13, 16, 19], atol=0.25)
    errors = each.gebv - LINES.values.stack().to_numpy()
    assert 0.7 < errors.var() / each.pev.mean() < 1.4
    own = model.predict().set_index("id").sort_index()
    assert_allclose(
        own[["predicted", "reliability"]], ranked.loc[own.index, ["predicted", "reliability"]]
    )
    quick = model.predict(LINES.genotypes, scores_only=True).set_index("id").sort_index()
    assert_allclose(quick.predicted, ranked.predicted, atol=1e-6)
    assert len(pd.read_csv(tmp_path / "model/covariances.csv")) == 16


def test_a_model_on_a_matrix_keeps_each_environment_and_others_say_that_they_cannot():
    keys = LINES.keys(phenotypes=LINES.long[LINES.long.id < "L0150"])
    on_matrix = fit(keys | {"genotypes": None, "relationship": LINES.G})
    assert by_cell(on_matrix, "gebv")[150:].corrwith(LINES.values).min() > 0.6
    with pytest.raises(dgp.InputError, match="one value for all environments"):
        dgp.fit(**keys).predict(by_environment=True)


def test_the_report_draws_the_correlations_and_each_environments_accuracy(tmp_path):
    results = run(tmp_path, LINES.keys(), ["gblup", "gxe"], scheme="cv2", folds=2)
    expected = results.read("covariances").groupby(["first", "second"]).correlation.mean()
    drawn = dgp.report.genetic_correlations(results).axes[0].images[0].get_array()
    assert_allclose(np.sort(drawn, axis=None), np.sort(expected))
    scores = results.read("environments").groupby(["method", "environment"]).cor.mean()
    lines = dgp.report.environment_scores(results).axes[0].lines[-2:]
    assert_allclose(np.sort([line.get_xdata() for line in lines], axis=None), np.sort(scores))
    page = dgp.write_report(results.path).read_text()
    assert "genetic correlations" in page and "accuracy in each environment" in page


def test_it_runs_on_a_pedigree(tmp_path):
    keys = Herd().keys(covariates=None, environment="herd")
    assert run(tmp_path, keys, ["gblup", "gxe"], folds=2).summary().cor.diff()[1] > -0.1
    model, plain = dgp.fit(**keys, method="gxe"), dgp.fit(**keys).predict().set_index("id")
    ranked = model.predict().set_index("id")
    assert len(ranked) == len(plain) and ranked.gebv.corr(plain.gebv) > 0.9
    assert_allclose(by_cell(model, "gebv").mean(axis=1), ranked.gebv.sort_index(), atol=1e-6)
