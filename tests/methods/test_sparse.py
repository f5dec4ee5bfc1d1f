from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet as PlainElasticNet

import dgp
from dgp.methods.penalised import lasso as sparse
from dgp.methods.penalised.lasso import ElasticNet, Lasso
from dgp.methods.penalised.ols import OLS
from dgp.solvers.sparse import descent
from dgp.solvers.sparse.predictors import Predictors
from tests.routes import fit_within
from tests.support import random_population, random_set


def fitted(method, population, training):
    [fit] = fit_within(method, population, [training])
    return fit


def weighted_fit(design, weight, values):
    root = np.sqrt(weight)
    return np.linalg.lstsq(design * root[:, None], (values.T * root).T)[0]


def plain_elastic_net(X, records, y, l1, l2):
    """Fixed and marker effects from scikit-learn, after projecting out the design."""
    design, weight = records.design, records.weight
    free_X, free_y = (v - design @ weighted_fit(design, weight, v) for v in (X, y))
    model = PlainElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), fit_intercept=False, tol=1e-12)
    effects = model.set_params(max_iter=10**6).fit(free_X, free_y, sample_weight=weight).coef_
    return weighted_fit(design, weight, y - X @ effects), effects


def residual_sd(training):
    design, weight, y = training.records.design, training.records.weight, training.response
    left = y - design @ weighted_fit(design, weight, y)
    return np.sqrt(np.average(left**2, weights=weight))


@pytest.mark.parametrize(("n", "p"), [(70, 200), (150, 30)])
@pytest.mark.parametrize("ratio", [1.0, 0.5, 0.05])
def test_every_fold_and_penalty_matches_scikit_learn(n, p, ratio, monkeypatch):
    population = random_population(n, n, p)
    training, grid = random_set(population, p), np.array([0.4, 0.1, 0.03])
    records, y = training.records, training.response
    method = ElasticNet(l1_ratio=ratio, grid=list(grid), inner_folds=4)
    fit = fitted(method, population, training)
    X = population.markers.centred(standardized=True).T[records.individual]
    shares = np.array([ratio, (1 - ratio) / residual_sd(training)])

    errors = np.empty((len(grid), len(y)))
    for point, fold in np.ndindex(len(grid), 4):
        kept = training.inner_folds(4) != fold
        fixed, effects = plain_elastic_net(X[kept], records[kept], y[kept], *grid[point] * shares)
        errors[point, ~kept] = (y - records.design @ fixed - X @ effects)[~kept]
    scores = np.average(errors**2, axis=1, weights=records.weight)
    assert_allclose(fit.tuning["score"], scores, rtol=5e-3)
    monkeypatch.setattr(descent, "TOLERANCE", 1e-10)
    assert_allclose(fitted(method, population, training).tuning["score"], scores, rtol=2e-4)

    assert fit.parameters["lambda"] == pytest.approx(grid[scores.argmin()])
    fixed, effects = plain_elastic_net(X, records, y, *grid[scores.argmin()] * shares)
    assert_allclose(fit.predictor.effects * population.markers.sd, effects, atol=1e-5)
    assert_allclose(fit.predictor.fixed, fixed, atol=1e-5)
    assert fit.model_size == np.count_nonzero(effects) == len(fit.effects["marker"])


@pytest.mark.parametrize(("highest", "bits"), [(1, 2), (2, 2), (3, 4), (14, 4), (15, 8), (127, 8)])
@pytest.mark.parametrize("n", [1, 64, 257, 1500])
def test_packed_calls_decode_to_the_standardised_markers(n, highest, bits):
    rng, p = np.random.default_rng(n), 200
    calls = rng.integers(-1, highest + 1, (p, n)).astype(np.int8)
    mean, sd = rng.uniform(0, highest, p), rng.uniform(0.2, 1, p) * highest
    pieces = [(span, calls[span]) for span in (slice(0, 7), slice(7, p))]
    packed = Predictors.of_calls(pieces, n, mean, sd, highest)
    assert packed.values.size == 0 and packed.words.nbytes < p * (n * bits / 8 + 64)
    expected = np.where(calls < 0, 0, (calls - mean[:, None]) / sd[:, None])
    for chosen in None, rng.permutation(p)[:150]:
        found = np.vstack([block.copy() for _, block in packed.blocks(chosen)])
        assert_allclose(found[:, :n], expected if chosen is None else expected[chosen], atol=1e-6)
        assert not found[:, n:].any()


def test_calls_and_the_same_dosages_give_one_fit_with_more_folds_than_lanes():
    population = random_population(8, 90, 120)
    markers, training = population.markers, random_set(population, 8)
    large = markers.centred()[:4, training.records.individual].sum(axis=0)
    training = replace(training, response=training.response + 2 * large)
    dosages = replace(markers, calls=np.where(markers.calls < 0, np.nan, markers.calls))
    packed, plain = (
        fitted(Lasso(inner_folds=20, grid_size=20), replace(population, markers=m), training)
        for m in (markers, dosages)
    )
    assert markers.hard_calls and packed.model_size > 0
    assert_allclose(packed.tuning["score"], plain.tuning["score"], rtol=2e-3)
    assert_allclose(packed.predictor.effects, plain.predictor.effects, atol=1e-5)


def test_an_effect_passes_to_a_twin_that_is_penalised_a_little_less():
    """Markers that are alike in training differ in scale if they differ among the others."""
    rng, n, p, l1 = np.random.default_rng(9), 200, 30, 0.05
    calls = rng.binomial(2, 0.4, (p, n)).astype(np.int8)
    calls[1] = calls[0]
    mean, sd = calls.mean(axis=1), calls.std(axis=1) * (1 - 1e-5 * (np.arange(p) == 1))
    X = Predictors.of_calls([(slice(0, p), calls)], n, mean, sd, 2)
    y = calls[0] + rng.normal(size=n)
    path = descent.DescentPath(
        descent.Problems.of(X, np.ones((n, 1)), np.ones((1, n))), y, fine=True
    )
    path.solve(l1, 0.0, np.eye(1, p))
    plain = PlainElasticNet(l1, l1_ratio=1, tol=1e-12).fit(calls[1:].T / sd[1:], y)
    assert path.converged
    assert_allclose(path.effects[0], [0, *plain.coef_], atol=1e-6)


@pytest.mark.parametrize(("p", "span"), [(200, 0.01), (20, 1e-4)])
def test_glmnets_path_starts_where_the_first_marker_enters(p, span):
    population = random_population(1, 80, p)
    tuning = fitted(ElasticNet(), population, random_set(population, 1)).tuning
    assert len(tuning["lambda"]) == 100
    assert tuning["lambda"][-1] / tuning["lambda"][0] == pytest.approx(span)
    assert tuning["model_size"][0] == 0 < tuning["model_size"][1]
    assert np.isfinite(tuning["score"]).all()


def test_the_heritability_grid_is_that_of_laplace_priors():
    population = random_population(2, 80, 120)
    training = random_set(population, 2)
    grid = fitted(Lasso(grid="heritability"), population, training).tuning["lambda"]
    assert grid[0] == pytest.approx(fitted(Lasso(), population, training).tuning["lambda"][0])
    variance, h = residual_sd(training) ** 2, np.geomspace(1e-6, 0.9999, 10**5)
    rate = np.sqrt(2 / (h * variance / population.markers.n_markers))
    implied = np.interp(-grid, -rate * (1 - h) * variance / len(training.records), h)
    assert_allclose(implied, np.geomspace(implied[0], 0.9999, 100), rtol=1e-5)


def test_ending_a_costly_path_early_keeps_the_model(monkeypatch):
    monkeypatch.setattr(sparse, "COSTLY_MODEL", 10)
    population = random_population(3, 150, 300)
    training = random_set(population, 3)
    short, whole = (fitted(Lasso(whole_path=w), population, training) for w in (False, True))
    assert np.isnan(short.tuning["score"][-1])
    assert np.isfinite(whole.tuning["score"]).all()
    assert_allclose(short.predictor.effects, whole.predictor.effects)


def test_noise_selects_no_marker_and_says_so():
    population = random_population(4, 60, 40)
    fit = fitted(Lasso(grid=[50.0, 100.0]), population, random_set(population, 4))
    assert fit.model_size == 0
    assert [note.kind for note in fit.notes] == ["boundary"]


@pytest.mark.parametrize("p", [15, 35, 150])
def test_least_squares_is_the_pseudo_inverse_and_its_interval_leaves_one_out(p):
    population = random_population(5, 50, p)
    training = random_set(population, 5)
    records, y = training.records, training.response
    Z = population.markers.centred().T[records.individual]

    def solve(rows):
        design, weight = records.design[rows], records.weight[rows]
        free = (Z[rows] - design @ weighted_fit(design, weight, Z[rows])) * np.sqrt(weight)[:, None]
        effects = np.linalg.pinv(free, rcond=1e-9) @ (y[rows] * np.sqrt(weight))
        return weighted_fit(design, weight, y[rows] - Z[rows] @ effects), effects

    fit = fitted(OLS(), population, training)
    assert_allclose(fit.predictor.fixed, solve(slice(None))[0], atol=1e-7)
    assert_allclose(fit.effects["effect"], solve(slice(None))[1], atol=1e-7)
    others = [np.concatenate(solve(row)) for row in ~np.eye(len(y), dtype=bool)]
    errors = (y - np.sum(np.hstack([records.design, Z]) * others, axis=1)) * np.sqrt(records.weight)
    interval = fit.predictor.interval
    expected = np.quantile(errors, [0.05, 0.95], method="weibull")
    assert_allclose([interval.below, interval.above], expected, rtol=1e-4)


def test_a_level_that_one_inner_fold_holds_does_not_upset_the_others():
    population = random_population(6, 60, 80)
    training = random_set(population, 6)
    design = training.records.design.copy()
    design[:, 2] = np.arange(len(design)) == 7
    training = replace(training, records=replace(training.records, design=design))
    fit = fitted(Lasso(), population, training)
    assert np.isfinite(fit.tuning["score"]).all()
    own = fit.predictor.predict(population, training.records).predicted[7]
    assert own == pytest.approx(training.response[7], abs=1e-5)


def test_the_lasso_estimator_is_scikit_learns_on_scaled_markers():
    rng = np.random.default_rng(7)
    X = rng.binomial(2, 0.4, (90, 60))
    y = X[:, :4] @ [1.0, -1, 0.5, 2] + rng.normal(size=90)
    plain = PlainElasticNet(0.1, l1_ratio=1, tol=1e-12).fit(X / X.std(axis=0), y)
    ours = dgp.Lasso(grid=[0.1]).fit(X, y)
    assert_allclose(ours.coef_, plain.coef_ / X.std(axis=0), atol=1e-6)
    assert_allclose(ours.predict(X), plain.predict(X / X.std(axis=0)), atol=1e-5)
