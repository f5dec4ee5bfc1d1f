"""Trials, blocks, a field's trend and checks, from a table of plots to the results."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.methods.mixed.gblup import GBLUP
from dgp.models.batch import Batch
from dgp.models.route import Route
from dgp.notices import collected_notices
from dgp.planning.cells import Cell
from dgp.planning.resources import Limits
from dgp.relationships.population import Population
from dgp.solvers.terms.choice import Solver
from dgp.study import design
from dgp.study.catalog import make_dataset
from dgp.study.loading import load
from dgp.study.splits import NEVER, Splits
from dgp.sweep.fold import Fold
from tests import textbook
from tests.fields import FieldTrials
from tests.methods.quick import METHODS_HERE, quick_parameters
from tests.routes import run_within

TRIALS = FieldTrials(5, g=2, markers=25)
HELD = TRIALS.plots.id.isin(TRIALS.G.index[::6]) | (TRIALS.plots.index % 23 == 0)
HELD = (HELD & TRIALS.plots.id.isin(TRIALS.G.index)).to_numpy()  # whole lines, and single plots
NAMES = [
    "var_g",
    "var_individual",
    "var_env:block",
    "var_spatial",
    "var_e",
    "rho_row",
    "rho_column",
]


def covariance(*parameters):
    return np.tensordot(parameters[:5], TRIALS.terms(*parameters[5:]), 1)


@cache
def reference(held=True):
    train = ~HELD if held else np.ones(len(HELD), bool)
    y, X = TRIALS.plots.y.to_numpy()[train], TRIALS.design()[train]
    return textbook.reml(y, X, lambda *at: covariance(*at)[np.ix_(train, train)], 5, 2)


def fold_of(method, tmp_path):
    TRIALS.plots.to_csv(tmp_path / "plots.csv", index=False)
    TRIALS.genotypes.to_csv(tmp_path / "calls.csv")
    keys = TRIALS.keys(phenotypes="plots.csv", genotypes="calls.csv")
    loaded = load(make_dataset(keys, tmp_path), tmp_path)
    trial, plots = loaded.trial, TRIALS.plots
    row = plots.index[plots.id.isin(trial.ids)][
        np.argsort(plots.id[plots.id.isin(trial.ids)], kind="stable")
    ]
    fold = Fold.of(
        trial, Splits(np.where(HELD[row], 1, NEVER)[None]), Cell("", 0, 1, 1, "none"), 1, method
    )
    return fold, Population(loaded.markers, np.argsort(trial.ids)), row[fold.rows].to_numpy()


@pytest.mark.parametrize("dense_design", [True, False])
@pytest.mark.parametrize("solver", ["units first", "effects first", "krylov"])
def test_a_joint_fit_is_textbook_reml(tmp_path, monkeypatch, solver, dense_design):
    monkeypatch.setattr(design, "MOST_DENSE", 10**6 * dense_design)
    fold, population, rows = fold_of(GBLUP(), tmp_path)
    route = Route("reml_terms", terms=Solver(solver, probes=len(HELD)))
    [(_, fit)] = GBLUP().fit(Batch(population, [fold.training], route=route))
    parameters, expected = reference()
    assert_allclose([fit.parameters[name] for name in NAMES], parameters, atol=2e-3)
    assert fit.parameters["log_likelihood"] == pytest.approx(expected.log_likelihood, abs=1e-4)
    assert not fit.notes and parameters[0] > fit.standard_errors["var_g"]
    found, V, X = fold.predict(fit, population), covariance(*parameters), TRIALS.design()
    predicted, _ = expected.predict(X[rows], V[rows][:, ~HELD], V.diagonal()[rows])
    assert_allclose(found.predicted, predicted, atol=2e-3)
    G = parameters[0] * TRIALS.terms(0, 0)[0]
    assert_allclose(found.gebv, G[rows][:, ~HELD] @ expected.dual, atol=2e-3)
    if solver != "krylov":
        cautious = fit.predictor.error_variances
        trend = parameters[3] * cautious[0] / parameters[0]  # it pays as the kernel does
        V = covariance(*cautious[:2], parameters[2], trend, cautious[2], *parameters[5:])
        at = replace(expected, V=V[np.ix_(~HELD, ~HELD)])
        _, error = at.predict(X[rows], V[rows][:, ~HELD], V.diagonal()[rows])
        assert_allclose(found.upper - found.predicted, 1.644854 * np.sqrt(error), rtol=2e-3)
        G = cautious[0] * TRIALS.terms(0, 0)[0]
        _, pev = at.predict(0 * X[rows], G[rows][:, ~HELD], G.diagonal()[rows])
        assert_allclose(found.pev, pev, atol=2e-3)


def test_other_methods_get_means_less_the_design_of_the_training_set(tmp_path):
    fold, _, rows = fold_of(dgp.Ridge().as_method(), tmp_path)
    train, y, X = np.ix_(~HELD, ~HELD), TRIALS.plots.y.to_numpy(), TRIALS.design()
    at, null = textbook.reml(y[~HELD], X[~HELD], lambda *at: covariance(0, *at)[train], 4, 2)
    of_design = covariance(0, 0, *at[1:3], 0, *at[4:])
    effects = X @ null.fixed + of_design[:, ~HELD] @ null.dual
    ids, plots = TRIALS.G.index[fold.training.records.individual], TRIALS.plots.id[~HELD]
    for name, mean in zip(ids[:8], fold.training.response, strict=False):
        # A fixed effect of its own takes a line out of the estimates of the design.
        freed = replace(null, X=np.column_stack([null.X, plots == name]))
        assert mean == pytest.approx(freed.fixed[-1], abs=2e-3)
    assert_allclose(fold.covariate_effects + fold.mean, effects[rows], atol=2e-3)
    assert not fold.training.terms and len(ids) == 50


@pytest.mark.parametrize("dense_design", [True, False])
def test_a_saved_model_ranks_lines_at_an_average_place(tmp_path, monkeypatch, dense_design):
    monkeypatch.setattr(design, "MOST_DENSE", 10**6 * dense_design)
    model = dgp.fit(**TRIALS.keys(), output=tmp_path / "model")
    parameters, expected = reference(held=False)
    found = dgp.predict(tmp_path / "model").set_index("id").loc[TRIALS.G.index]
    G = parameters[0] * TRIALS.G.reindex(columns=TRIALS.plots.id).fillna(0).to_numpy()
    own = parameters[1] * (TRIALS.G.index.to_numpy()[:, None] == TRIALS.plots.id.to_numpy())
    average = np.tile([0.5, 0.5, 0, 0], (60, 1))
    assert_allclose(found.gebv, G @ expected.dual, atol=2e-3)
    of_design = covariance(0, 0, *parameters[2:4], 0, *parameters[5:])
    place = of_design[TRIALS.plots.id.isin(TRIALS.G.index)].mean(axis=0)
    assert_allclose(found.predicted, expected.predict(average, G + own + place, 0)[0], atol=2e-3)
    effects = model.traits[0].parameters
    assert_allclose(
        [effects["intercept"], effects["effect:env=E2"]],
        np.diff([-place @ expected.dual, *expected.fixed[:2]]),
        atol=2e-3,
    )
    assert found.adjusted_mean.corr(TRIALS.genetic) > TRIALS.plots.groupby("id").y.mean().corr(
        TRIALS.genetic
    )


LARGER = FieldTrials(2, lines=280, trials=3, shape=(20, 12), markers=60, field=3, block=2)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    lines = LARGER.G.index
    folds = pd.DataFrame({"id": lines, "fold": np.arange(len(lines)) % 2 + 1})
    changed = LARGER.plots.assign(y=LARGER.plots.y + 3 * LARGER.plots.id.isin(lines[::4]))
    sweep = {
        "datasets": [
            LARGER.keys(name="designed", folds=folds),
            LARGER.keys(name="changed", folds=folds, phenotypes=changed),
        ],
        "methods": [{"method": m, "label": m, **quick_parameters(m)} for m in METHODS_HERE],
    }
    return dgp.run(sweep, tmp_path_factory.mktemp("fields"), workers=1, report=False)


@pytest.mark.parametrize("method", METHODS_HERE)
@pytest.mark.slow
def test_every_method_takes_the_design_and_sees_no_held_out_plot(results, method):
    summary = results.summary().query("dataset == 'designed'").set_index("method")
    assert summary.cor["gblup"] > 0.35
    assert summary.cor[method] > (0.1 if method == "deepgs" else 0.75 * summary.cor["gblup"])
    assert 0.85 < summary.coverage[method] < 0.95
    rows = results.read("predictions").query("method == @method and fold == 1")
    plain, changed = (rows[rows.dataset == name].predicted for name in ("designed", "changed"))
    assert_allclose(plain, changed, rtol=1e-9)


def test_the_correlation_is_the_mean_within_trials(results):
    rows = results.read("predictions").query("dataset == 'designed' and method == 'ridge'")
    within = rows.groupby(["fold", "env"])["observed"].corr(rows.predicted).groupby("fold").mean()
    metrics = results.read("metrics").query("dataset == 'designed' and method == 'ridge'")
    assert_allclose(metrics.sort_values("fold").cor, within)
    assert not rows.id.str.startswith("Check").any()


@pytest.mark.slow
def test_products_alone_give_the_dense_fit_within_the_probes_error(tmp_path):
    sweep = {
        "datasets": [LARGER.keys()],
        "methods": ["gblup", "gdblup"],
        "validation": {"folds": 2},
    }
    dense, streamed = (
        run_within(Limits(most_in_memory=most), sweep, tmp_path / str(most)) for most in (999, 0)
    )
    assert set(streamed.read("metrics").route) == {"krylov on markers"}
    predicted = [run.read("predictions").predicted for run in (dense, streamed)]
    assert np.corrcoef(predicted)[0, 1] > 0.9995
    assert streamed.summary().coverage.between(0.86, 0.94).all()
    exact, found = (
        run.read("parameters").query("name.str.match('var|rho')") for run in (dense, streamed)
    )
    assert (abs(exact.value - found.value) < 0.25 * exact.se).all()


def test_checks_connect_the_blocks_of_an_augmented_design():
    trials = FieldTrials(3, lines=140, trials=1, shape=(20, 8), field=0, block=6, e=0.1, own=1)
    keys = trials.keys(
        environment=None, random=[], spatial=None, covariates=["block"], categorical=["block"]
    )
    lines = trials.plots[trials.plots.id.str.startswith("L")]
    for method in "gblup", "ridge":
        with_checks, without = (
            dgp.fit(**keys | {"phenotypes": plots}, method=method).predict().set_index("id")
            for plots in (trials.plots, lines)
        )
        errors = [np.std(own.adjusted_mean - trials.genetic) for own in (with_checks, without)]
        assert errors[0] < 0.85 * errors[1]


def test_the_checks_of_a_later_year_are_not_trained_on(tmp_path):
    def predicted(name, shift):
        plots = LARGER.plots.assign(year=2020 + LARGER.plots.env.str[1].astype(int))
        plots["y"] += shift * (plots.year == 2023) * (plots.id == "CheckA") * (plots.block == 1)
        keys = LARGER.keys(phenotypes=plots, environment=None, spatial=None, random=["block"])
        sweep = {"datasets": [keys | {"ignore": ["env"]}], "methods": ["gblup"]}
        sweep["validation"] = {"scheme": "forward", "by": "year"}
        return dgp.run(sweep, tmp_path / name, report=False).read("predictions").predicted

    assert_allclose(predicted("plain", 0), predicted("shifted", 5), rtol=1e-12)


@pytest.mark.parametrize("method", ["gblup", "ridge"])
@pytest.mark.parametrize("validation", [{"folds": 3}, {"scheme": "group", "by": "env"}], ids=str)
def test_a_sparse_fixed_design_gives_what_the_dense_one_does(
    tmp_path, monkeypatch, method, validation
):
    plots = LARGER.plots[LARGER.plots.id.str.startswith("L")]
    keys = LARGER.keys(phenotypes=plots, environment=None, random=[], spatial=None)
    keys |= {"covariates": ["env:block", "column"]}
    sweep = {"datasets": [keys], "methods": [method], "validation": validation}
    dense = dgp.run(sweep, tmp_path / "dense", report=False)
    monkeypatch.setattr(design, "MOST_DENSE", 0)
    sparse = dgp.run(sweep, tmp_path / "sparse", report=False)
    columns = ["observed", "predicted", "lower", "upper"]
    assert_allclose(*(run.read("predictions")[columns] for run in (dense, sparse)), atol=2e-3)
    found, expected = (
        run.read("parameters").set_index(["fold", "name"]).value for run in (sparse, dense)
    )
    if "by" not in validation:  # else the baselines differ
        assert set(found.index) == set(expected.index)
        assert_allclose(found[expected.index], expected, atol=2e-3)


@pytest.mark.slow
def test_a_trait_without_signal_gains_nothing_from_the_design(tmp_path):
    datasets = [
        FieldTrials(seed, lines=140, g=0, own=0, block=3, field=3).keys(name=f"noise{seed}")
        for seed in range(8)
    ]
    sweep = {"datasets": datasets, "methods": ["gblup", "ridge"], "validation": {"folds": 3}}
    results = dgp.run(sweep, tmp_path, report=False)
    assert results.read("failures").empty
    assert (results.summary().groupby("method").cor.mean().abs() < 0.08).all()


@pytest.mark.slow
def test_a_rough_trend_in_an_unreplicated_trial_leaves_the_lines_their_values():
    covered = []
    for seed in range(12):
        trials = FieldTrials(seed, lines=200, trials=1, shape=(16, 10), own=0, field=0.3, e=1)
        plots = trials.plots[trials.plots.id.str.startswith("L")]
        model = dgp.fit(**trials.keys(phenotypes=plots), method="ridge")
        assert model.predict().adjusted_mean.std() > 0.9 * np.sqrt(1 + trials.gebv.var())
        new = model.predict(trials.genotypes).query("not tested").set_index("id")
        records = (
            plots.y.mean()
            + trials.gebv[new.index]
            + np.random.default_rng(seed).normal(size=len(new))
        )
        covered.append(records.between(new.lower, new.upper).mean())
    assert min(covered) > 0.75 and 0.88 < np.mean(covered) < 0.97


def test_a_random_factor_that_the_trials_imply_changes_nothing():
    plots = LARGER.plots.assign(year=np.where(LARGER.plots.env == "E1", 2020, 2021))
    keys = LARGER.keys(phenotypes=plots, spatial=None)
    plain, with_year = (
        dgp.fit(**keys | {"random": r}).predict() for r in (["env:block"], ["env:block", "year"])
    )
    assert_allclose(plain[["predicted", "lower"]], with_year[["predicted", "lower"]], atol=2e-3)


def test_neither_weights_nor_a_spare_year_tell_a_sparse_design_from_a_dense_one(monkeypatch):
    plots = LARGER.plots[LARGER.plots.id.str.startswith("L")]
    plots = plots.assign(year=2020 + (plots.env > "E1"), w=np.where(plots.env == "E1", 9, 1))
    keys = LARGER.keys(phenotypes=plots, weights="w", random=[], spatial=None)
    dense = dgp.fit(**keys).predict()
    monkeypatch.setattr(design, "MOST_DENSE", 0)
    columns = ["predicted", "upper", "adjusted_mean"]
    assert_allclose(dgp.fit(**keys).predict()[columns], dense[columns], atol=2e-3)


def test_ranks_are_taken_within_trials():
    plain, ranked = (
        dgp.fit(**LARGER.keys(spatial=None, transform=transform)).predict().set_index("id").gebv
        for transform in ("none", "ordered_quantile")
    )
    assert ranked.corr(plain) > 0.97 and ranked.std() == pytest.approx(plain.std(), rel=0.15)


def test_a_few_checks_are_no_cause_for_a_warning():
    with collected_notices() as notices:
        dgp.fit(**TRIALS.keys())
    assert "as checks" in str(notices) and "Left out" not in str(notices)
