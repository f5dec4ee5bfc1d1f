from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.kernel_ridge import KernelRidge as PlainKernelRidge
from sklearn.svm import SVR

from dgp.methods.kernel.ridge import KPRR, KernelRidge
from dgp.methods.kernel.spvr import SPVR
from dgp.models.batch import Batch
from dgp.relationships.genomic.kinds import Kernel
from tests.routes import fit_within
from tests.support import random_population, random_set


def fitted(method, population, training):
    [fit] = fit_within(method, population, [training])
    return fit


def predicted(fit, population, training):
    return fit.predictor.predict(population, training.held_out).predicted


def without_covariates(training):
    records, held_out = (
        replace(r, design=r.design[:, :1]) for r in (training.records, training.held_out)
    )
    return replace(training, records=records, held_out=held_out)


def plain_ridge(K, records, y, penalty, targets):
    """Predictions from the bordered system of kernel ridge with fixed effects."""
    rows, design = records.individual, records.design
    top = K[np.ix_(rows, rows)] + np.diag(penalty / records.weight)
    system = np.block([[top, design], [design.T, np.zeros((design.shape[1],) * 2)]])
    solution = np.linalg.solve(system, np.concatenate([y, np.zeros(design.shape[1])]))
    return np.hstack([K[np.ix_(targets.individual, rows)], targets.design]) @ solution


def test_every_grid_point_scores_as_refitting_without_each_record():
    population = random_population(1, 30, 50)
    training = random_set(population, 1)
    records, y = training.records, training.response
    for grid in ("relative", [0.5, 20.0]):
        fit = fitted(KPRR(grid=grid, grid_size=3), population, training)
        for degree, gamma, penalty, score, chosen in zip(*fit.tuning.values(), strict=True):
            K = population.kernel(Kernel("polynomial", degree, gamma))
            errors = [
                y[~rest] - plain_ridge(K, records[rest], y[rest], penalty, records[~rest])
                for rest in ~np.eye(len(y), dtype=bool)
            ]
            assert score == pytest.approx(np.average(np.ravel(errors) ** 2, weights=records.weight))
            if chosen:
                assert score == fit.tuning["score"].min()
                expected = plain_ridge(K, records, y, penalty, training.held_out)
                assert_allclose(predicted(fit, population, training), expected)


def test_the_default_grid_has_90_penalties_a_degree_and_seven_factorisations():
    population = random_population(2, 40, 50)
    tuning = fitted(KPRR(), population, random_set(population, 2)).tuning
    assert np.bincount(tuning["degree"]).tolist() == [0, 90, 90, 90]
    assert tuning["chosen"].sum() == 1
    assert KPRR().n_parts == 7


@pytest.mark.parametrize(
    "kind", ["gaussian", "polynomial", "cosine", "epistatic", "dominance", "additive", "squared"]
)
def test_kernel_ridge_matches_scikit_learn(kind):
    population = random_population(3, 60, 90)
    training = without_covariates(random_set(population, 3))
    method = KernelRidge(kernel=kind, degree=2, gamma=1, bandwidth=1, grid=0.7)
    # A large constant in the kernel is an intercept with no penalty to speak of.
    K, rows = population.kernel(Kernel(kind)) + 1e7, training.records.individual
    plain = PlainKernelRidge(0.7, kernel="precomputed")
    plain.fit(K[np.ix_(rows, rows)], training.response, training.records.weight)
    expected = plain.predict(K[np.ix_(training.held_out.individual, rows)])
    ours = predicted(fitted(method, population, training), population, training)
    assert_allclose(ours, expected, atol=1e-5)


def test_the_sigmoid_loses_its_negative_eigenvalues():
    population = random_population(4, 80, 6)
    training = without_covariates(random_set(population, 4))
    records = replace(training.records, weight=np.ones(len(training.records)))
    centring = np.eye(len(records)) - 1 / len(records)
    K = population.between(Kernel("sigmoid", gamma=3.0), records.individual, records.individual)
    values, vectors = np.linalg.eigh(centring @ K @ centring)
    penalty = -values[0]  # where the plain solution is infinite
    assert penalty > 1
    method = KernelRidge(kernel="sigmoid", gamma=3, grid=penalty)
    fit = fitted(method, population, replace(training, records=records))
    kept, y = np.maximum(values, 0), training.response
    expected = y.mean() + vectors @ (kept / (kept + penalty) * (vectors.T @ (y - y.mean())))
    assert_allclose(fit.predictor.predict(population, records).predicted, expected)


def test_the_end_of_a_grid_is_reported():
    population = random_population(5, 100, 20)
    fit = fitted(KernelRidge(grid=[1e3, 1e4, 1e5]), population, random_set(population, 5))
    assert any("smallest λ" in note.message for note in fit.notes)


def test_support_vectors_match_scikit_learn_at_every_grid_point():
    population = random_population(6, 90, 60)
    training = without_covariates(random_set(population, 6))
    rows, weight, y = training.records.individual, training.records.weight, training.response
    sd = np.sqrt(np.cov(y, aweights=weight, ddof=0))
    fit = fitted(SPVR(degree=[1, 2], gamma=[0.5, 2], C=[0.3, 2]), population, training)

    def plain(K, cost, kept, targets):
        model = SVR(kernel="precomputed", C=cost, tol=1e-9)
        model.fit(K[np.ix_(rows[kept], rows[kept])], y[kept] / sd, weight[kept])
        return sd * model.predict(K[np.ix_(targets, rows[kept])])

    for degree, gamma, cost, score, chosen in zip(*fit.tuning.values(), strict=True):
        K, errors = population.kernel(Kernel("polynomial", degree, gamma)), y.copy()
        for held in training.inner_folds(5) == np.arange(5)[:, None]:
            errors[held] -= plain(K, cost, ~held, rows[held])
        assert score == pytest.approx(np.average(errors**2, weights=weight), rel=0.01)
        if chosen:
            expected = plain(K, cost, slice(None), training.held_out.individual)
            assert_allclose(predicted(fit, population, training), expected, atol=1e-4)


def test_support_vectors_with_covariates_solve_the_primal_problem():
    population = random_population(7, 30, 40)
    training = random_set(population, 7)
    records, y, n = training.records, training.response, len(training.records)
    fit = fitted(SPVR(degree=2, gamma=1, C=0.2), population, training)
    K = population.between(Kernel("polynomial"), records.individual, records.individual)
    root = np.sqrt(records.weight)
    sd = np.sqrt(np.linalg.lstsq(records.design * root[:, None], y * root)[1] / root.dot(root))

    def outside_the_tube(unknowns):  # duals, slacks, fixed effects
        errors = y / sd - K @ unknowns[:n] - records.design @ unknowns[2 * n :]
        return np.tile(unknowns[n : 2 * n] + 0.1, 2) + np.concatenate([errors, -errors])

    primal = minimize(
        lambda u: u[:n] @ K @ u[:n] / 2 + 0.2 * records.weight @ u[n : 2 * n],
        np.zeros(2 * n + 3),
        method="SLSQP",
        bounds=[(None, None)] * n + [(0, None)] * n + [(None, None)] * 3,
        constraints={"type": "ineq", "fun": outside_the_tube},
        options={"ftol": 1e-13, "maxiter": 500},
    ).x
    expected = sd * (K @ primal[:n] + records.design @ primal[2 * n :])
    assert_allclose(fit.predictor.predict(population, records).predicted, expected, atol=1e-4)


@pytest.mark.parametrize("method", [KPRR(), SPVR()])
def test_traits_that_share_a_factorisation_fit_as_they_do_alone(method):
    population = random_population(8, 50, 70)
    first = random_set(population, 8)
    traits = [first, replace(first, response=first.response[::-1] ** 2)]
    sets = [replace(training, part=part) for training in traits for part in range(method.n_parts)]
    parts = dict(method.fit_parts(Batch(population, sets)))
    for k, training in enumerate(traits):
        own = [parts[k * method.n_parts + part] for part in range(method.n_parts)]
        together = method.combine(Batch(population, [training]), own)
        alone = fitted(method, population, training)
        assert_allclose(together.tuning["score"], alone.tuning["score"])
        assert_allclose(*(predicted(fit, population, training) for fit in (together, alone)))
