from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dgp.methods.penalised import paths
from dgp.methods.penalised.ridge import Ridge
from dgp.models.batch import Batch
from dgp.models.route import Route
from dgp.relationships.genomic.kinds import Kernel
from dgp.solvers.linear.spectral import Spectrum, estimable_folds
from tests.routes import fit_within
from tests.support import random_population, random_set


def predictors_of(population, kind):
    if kind == "relationship":
        values, vectors = np.linalg.eigh(population.kernel(Kernel()))
        return vectors * values
    return population.markers.centred(standardized=kind == "standardized").T


def textbook(predictors, records, response, penalty, new):
    """The normal equations in the space of the predictors."""
    full = np.hstack([records.design, predictors[records.individual]])
    ridge = np.diag([0] * records.design.shape[1] + [penalty] * predictors.shape[1])
    weighted = full.T * records.weight
    effects = np.linalg.solve(weighted @ full + ridge, weighted @ response)
    return np.hstack([new.design, predictors[new.individual]]) @ effects


def inner_score(predictors, training, penalty, folds):
    records, y, errors = training.records, training.response, np.zeros(len(folds))
    for held in (folds == fold for fold in np.unique(folds[folds >= 0])):
        fitted = textbook(predictors, records[~held], y[~held], penalty, records[held])
        errors[held] = y[held] - fitted
    return np.average(errors**2, weights=records.weight * (folds >= 0))


@pytest.fixture(params=["eigen", "lanczos"])
def route(request):
    return Route(f"path_{request.param}", steps=250)


@pytest.mark.parametrize("kind", ["standardized", "centered", "relationship"])
@pytest.mark.parametrize("n_markers", [30, 160])
def test_every_penalty_equals_the_textbook(route, kind, n_markers):
    population = random_population(n_markers, 70, n_markers)
    sets = [random_set(population, seed) for seed in (1, 2)]
    sets.append(replace(sets[0], response=sets[0].response[::-1]))
    predictors = predictors_of(population, kind)
    method = Ridge(predictors=kind, grid_size=8, inner_folds=4)
    for k, fit in method.fit(Batch(population, sets, route=route)):
        training, grid = sets[k], fit.tuning["lambda"]
        scores = [inner_score(predictors, training, at, training.inner_folds(4)) for at in grid]
        assert f"path_{fit.route}" == route.solver
        assert_allclose(fit.tuning["score"], scores, rtol=1e-3)
        assert_allclose(fit.tuning["score"][:-1], scores[:-1], rtol=1e-5)
        best, new = grid[np.argmin(scores)], training.held_out
        assert_allclose(
            fit.predictor.predict(population, new).predicted,
            textbook(predictors, training.records, training.response, best, new),
            atol=1e-5,
        )


def test_a_level_with_one_record_stays_in_the_inner_training_sets(route):
    population = random_population(0, 60, 80)
    training = random_set(population, 0)
    design = training.records.design.copy()
    design[:, 2] = np.arange(len(design)) == 5
    training = replace(training, records=replace(training.records, design=design))
    folds = estimable_folds(design, training.inner_folds(10))
    assert np.flatnonzero(folds < 0).tolist() == [5]
    [(_, fit)] = Ridge(grid=(50.0,)).fit(Batch(population, [training], route=route))
    expected = inner_score(predictors_of(population, "standardized"), training, 50.0, folds)
    assert fit.tuning["score"][0] == pytest.approx(expected, rel=1e-5)


def test_the_named_grids_follow_their_definitions():
    population = random_population(3, 50, 80)
    training = random_set(population, 3)
    n, y = len(training.records), training.response
    plain = replace(training.records, design=np.ones((n, 1)), weight=np.ones(n))
    batch = Batch(population, [replace(training, records=plain)])
    X = predictors_of(population, "standardized")[plain.individual]
    share, largest = np.geomspace(1e-5, 0.9999, 100), 1000 * np.abs(X.T @ (y - y.mean())).max() / n
    for grid, expected in [
        ("heritability", (1 - share) / share * np.sum(X**2) / n),
        ("glmnet", np.geomspace(largest, 0.01 * largest, 100) * n / y.std()),
    ]:
        [(_, fit)] = Ridge(grid=grid).fit(batch)
        assert_allclose(fit.tuning["lambda"], expected, rtol=1e-6)


def test_the_eigen_route_takes_over_where_lanczos_stalls():
    population = random_population(0, 60, 80)
    problem = Ridge(grid=(1.0, 2.0)), population, [random_set(population, 0)]
    [fit] = fit_within(*problem, most_for_path_eigen=0, path_steps=2)
    assert fit.route == "eigen"
    [longer] = fit_within(*problem, most_to_factorise=0, path_steps=2)
    assert longer.route == "lanczos"
    assert_allclose(longer.tuning["score"], fit.tuning["score"], rtol=1e-4)
    [failure] = fit_within(*problem, most_to_factorise=0, long_path_steps=3)
    assert "did not converge" in str(failure)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("hump", [False, True])
def test_a_path_that_ends_early_chooses_as_the_whole_one_does(monkeypatch, seed, hump):
    monkeypatch.setattr(paths, "LOOK_STEPS", 1)
    population = random_population(seed, 200, 170)
    training = random_set(population, seed)
    if hump:  # families that differ in their markers and not in the trait
        family = np.arange(200) % 8
        population.bases["standardized"] = population.matrix("standardized") + 30 * (
            family[:, None] == family
        )
        own, y = family[training.records.individual], training.response
        training = replace(training, response=y - (np.bincount(own, y) / np.bincount(own))[own])
    [whole] = fit_within(Ridge(), population, [training], most_for_path_eigen=0)
    [fit] = fit_within(Ridge(), population, [training], most_to_factorise=0)
    scores, expected = fit.tuning["score"], whole.tuning["score"]
    assert (hump or np.isnan(scores[-1])) and np.isfinite(expected).all()
    assert_allclose(scores[~np.isnan(scores)], expected[~np.isnan(scores)], rtol=1e-3)
    assert fit.parameters == whole.parameters and fit.notes == whole.notes


def test_many_records_are_tuned_on_the_first_inner_folds(monkeypatch):
    monkeypatch.setattr(paths, "ENOUGH_RECORDS", 20)
    population = random_population(0, 100, 80)
    training, kernel = random_set(population, 0), Kernel("standardized")
    batch, folds = Batch(population, [training]), training.inner_folds(10)
    [(_, path)] = paths.fit_paths(batch, kernel, np.array([[2.0]]), 10)
    predictors = predictors_of(population, "standardized")
    expected = inner_score(predictors, training, 160.0, np.where(folds < 3, folds, -1))
    assert path.scores[0] == pytest.approx(expected, rel=1e-5)
    by_products = replace(batch, route=Route("path_lanczos", steps=200, may_factorise=False))
    [(_, alone)] = paths.fit_paths(by_products, kernel, np.array([[2.0]]), 10)
    assert alone.scores[0] == pytest.approx(expected, rel=1e-3)
    assert_allclose(alone.fit.dual, path.fit.dual, atol=1e-4)


def test_leaving_out_folds_of_one_equals_leave_one_out_on_a_long_grid():
    population = random_population(2, 80, 40)
    training, grid = random_set(population, 2), np.geomspace(1e-4, 1e5, 100)
    records, y = training.records, training.response[None]
    spectrum = Spectrum.of(
        population.among(Kernel(), records.individual), records.design, records.weight
    )
    by_fold = spectrum.leave_out(y, grid, np.arange(len(records)))
    assert_allclose(by_fold, spectrum.leave_one_out(y, grid), atol=1e-7)
