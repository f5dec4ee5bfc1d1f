from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from dgp.methods.mixed.gblup import GBLUP, GDBLUP, GEBLUP
from dgp.models.batch import Batch, FitError
from dgp.models.route import Route
from dgp.relationships.genomic.kinds import Kernel
from dgp.solvers.linear.reml_single import Likelihood
from dgp.solvers.terms.search import FLOOR
from tests.routes import fit_within
from tests.support import random_population, random_set


def covariances(population, kernels, left, right, repeated):
    """Each random term's covariance between two lists of records."""
    terms = [population.kernel(k)[np.ix_(left.individual, right.individual)] for k in kernels]
    return terms + [left.individual[:, None] == right.individual] * repeated


def textbook(population, kernels, training, repeated=False, predictor=None):
    """Dense REML on the records by a general optimiser, then BLUP by its definition.

    The errors are those at the variances that `predictor` takes for them, if it is cautious.
    """
    records, new, y = training.records, training.held_out, training.response
    X = records.design
    terms = covariances(population, kernels, records, records, repeated)
    terms.append(np.diag(1 / records.weight))

    def parts(variances):
        V = np.tensordot(variances, terms, 1)
        inverse = np.linalg.inv(V)
        C = np.linalg.inv(X.T @ inverse @ X)
        return V, inverse, C, inverse - inverse @ X @ C @ X.T @ inverse

    def deviance(variances):
        V, _, C, P = parts(variances)
        slope = [np.vdot(P, M) - y @ P @ M @ P @ y for M in terms]
        return np.linalg.slogdet(V)[1] - np.linalg.slogdet(C)[1] + y @ P @ y, np.array(slope)

    floor = FLOOR * np.var(y - X @ np.linalg.lstsq(X, y)[0])
    bounds = [(floor / M.diagonal().mean(), None) for M in terms]
    options = {"ftol": 1e-15, "gtol": 1e-8}
    variances = minimize(deviance, np.ones(len(terms)), jac=True, bounds=bounds, options=options).x
    between = covariances(population, kernels, new, records, repeated)
    own = [M.diagonal() for M in covariances(population, kernels, new, new, repeated)]

    def blup(variances):
        _, inverse, C, P = parts(variances)
        k, first = np.tensordot(variances[:-1], between, 1), variances[0] * between[0]
        gap = new.design - k @ inverse @ X
        error = variances @ [*own, 1 / new.weight] - np.diag(k @ inverse @ k.T - gap @ C @ gap.T)
        values = {
            "predicted": new.design @ C @ X.T @ inverse @ y + k @ P @ y,
            "gebv": first @ P @ y,
        }
        pev = (variances[0] + getattr(predictor, "doubt", 0)) * own[0] - np.diag(
            first @ P @ first.T
        )
        return values, {"reach": 1.6448536 * np.sqrt(error), "pev": pev}

    values, errors = blup(variances)
    if predictor and is_cautious(predictor):
        errors = blup(predictor.error_variances)[1]
    constant = np.subtract(*X.shape) * np.log(2 * np.pi)
    found = {"variances": variances, "log_likelihood": -(deviance(variances)[0] + constant) / 2}
    return found | values | errors


def is_cautious(predictor):
    return predictor.error_variances[0] != predictor.variances[0]


def fitted(method, population, training, final=False, **limits):
    [fit] = fit_within(method, population, [training], final, **limits)
    return fit, fit.predictor.predict(population, training.held_out)


def by(solver, method, population, training):
    [(_, fit)] = method.fit(Batch(population, [training], route=Route(solver)))
    return fit


def assert_textbook(fit, prediction, expected, tolerance, interval_tolerance=None):
    variances = [value for name, value in fit.parameters.items() if name.startswith("var_")]
    assert_allclose(variances, expected["variances"], atol=tolerance * sum(variances))
    assert_allclose(prediction.predicted, expected["predicted"], atol=tolerance)
    assert_allclose(fit.parameters["log_likelihood"], expected["log_likelihood"], atol=tolerance)
    assert_allclose(prediction.gebv, expected["gebv"], atol=tolerance)
    loose = interval_tolerance or tolerance
    assert_allclose(prediction.upper - prediction.predicted, expected["reach"], rtol=loose)
    assert_allclose(prediction.pev, expected["pev"], atol=4 * loose)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", [GBLUP(), GDBLUP(), GEBLUP()], ids=lambda m: type(m).__name__)
@pytest.mark.parametrize("repeated", [False, True])
def test_weighted_fits_with_covariates_equal_the_textbook(seed, method, repeated):
    population = random_population(seed, 90, 150)
    training = random_set(population, seed, repeated=repeated)
    fit, prediction = fitted(method, population, training)
    expected = textbook(population, method.kernels(), training, repeated, fit.predictor)
    assert_textbook(fit, prediction, expected, 1e-3)
    # Caution is only for a variance that lies within its standard error of zero.
    doubtful = {name for name, se in fit.standard_errors.items() if fit.parameters[name] < se}
    assert is_cautious(fit.predictor) == bool(doubtful & {"var_individual", "var_e"})
    assert (fit.predictor.doubt > 0) == ("var_g" in doubtful)


@pytest.mark.parametrize("final", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_lanczos_route_equals_the_textbook(seed, final):
    population = random_population(seed, 400, 300)
    training = random_set(population, seed)
    fit, prediction = fitted(GBLUP(), population, training, final, most_for_reml_eigen=0)
    assert fit.route == "lanczos"
    expected = textbook(population, GBLUP().kernels(), training)
    assert_textbook(fit, prediction, expected, *((1e-4,) if final else (4e-3, 1e-2)))


@pytest.mark.parametrize("repeated", [False, True])
def test_a_pilot_fit_and_single_precision_reach_the_textbook(repeated):
    population = random_population(8, 250, 150)
    training, method = random_set(population, 8, repeated), GBLUP() if repeated else GDBLUP()
    expected = textbook(population, method.kernels(), training, repeated)
    fit, prediction = fitted(method, population, training, fewest_for_pilot=100)
    assert fit.predictor.errors.whitener.dtype == np.float32
    assert_textbook(fit, prediction, expected, 5e-3)


@pytest.mark.parametrize("method", [GBLUP(), GBLUP(kernel="gaussian", bandwidth=(0.5, 2, 8))])
def test_leaving_one_out_equals_fitting_each_set_alone(method):
    population = random_population(3, 80, 100)
    whole = random_set(population, 3)
    sets = [
        replace(whole, records=whole.records[~one], response=y[~one], held_out=whole.records[one])
        for one in np.eye(len(whole.records), dtype=bool)[::9]
        for y in (whole.response, 1e4 + whole.response**2)
    ]
    together = dict(method.fit(Batch(population, sets, route=Route("reml_left_out"))))
    for k, training in enumerate(sets):
        fit, expected = fitted(method, population, training)
        found = together[k].predictor.predict(population, training.held_out)
        assert not hasattr(together[k].predictor, "errors")
        assert together[k].parameters == pytest.approx(fit.parameters, rel=1e-6)
        assert together[k].standard_errors == pytest.approx(fit.standard_errors, rel=0.05)
        assert_allclose(together[k].predictor.fixed, fit.predictor.fixed, rtol=1e-6)
        assert_allclose([found.lower, found.upper], [expected.lower, expected.upper], rtol=1e-7)


def test_a_node_that_rounding_made_negative_does_not_move_the_optimum():
    values, squares = np.array([0, 1, 5.0]), np.array([1, 2, 6.0])
    exact = Likelihood(values, np.ones(3), values, squares)
    rounded = replace(exact, response_values=values - [1e-3, 0, 0])
    assert rounded.best_ratio() == pytest.approx(1, rel=0.02)


def test_a_date_as_covariate_loses_no_precision():
    population = random_population(2, 200, 150)
    training, shift = random_set(population, 2), np.array([0, 45_000, 0])
    records, held_out = (
        replace(r, design=r.design + shift) for r in (training.records, training.held_out)
    )
    dated = replace(training, records=records, held_out=held_out)
    plain, shifted = (
        fitted(GBLUP(), population, own, most_for_reml_eigen=0)[1] for own in (training, dated)
    )
    assert_allclose([shifted.predicted, shifted.upper], [plain.predicted, plain.upper], atol=1e-3)


@pytest.mark.parametrize("most_for_eigen", [0, 1000])
@pytest.mark.parametrize(("heritability", "name"), [(0, "var_g"), (1, "var_e")])
def test_a_boundary_is_reported(most_for_eigen, heritability, name):
    population = random_population(1, 120, 60)
    training = random_set(population, 1)
    Z = population.markers.centred()[:, training.records.individual].T
    noise = np.random.default_rng(0).normal(size=len(Z))
    inside = Z @ np.linalg.lstsq(Z, noise)[0]
    response = inside if heritability else (noise - inside) / training.records.weight
    fit, _ = fitted(
        GBLUP(),
        population,
        replace(training, response=response),
        most_for_reml_eigen=most_for_eigen,
    )
    assert [note.message for note in fit.notes] == [f"{name} was estimated at zero"]


def test_standard_errors_agree_between_solvers():
    population = random_population(4, 400, 200)
    training = random_set(population, 4)
    single, general = (
        by(solver, GBLUP(), population, training) for solver in ("direct", "reml_terms")
    )
    assert (single.route, general.route) == ("eigen", "average information")
    assert single.standard_errors == pytest.approx(general.standard_errors, rel=0.1)


def test_the_bandwidth_with_the_highest_likelihood_is_chosen():
    population, grid = random_population(5, 90, 40), (0.1, 1.0, 3.0)
    training = random_set(population, 5)
    fit, prediction = fitted(GBLUP(kernel="gaussian", bandwidth=grid), population, training)
    rivals = (GBLUP(kernel="gaussian", bandwidth=h) for h in grid)
    fits = [by("reml_terms", rival, population, training) for rival in rivals]
    deviances = -2 * np.array([rival.parameters["log_likelihood"] for rival in fits])
    assert_allclose(fit.tuning["score"], deviances - deviances.min(), atol=1e-3)
    best = GBLUP(kernel="gaussian", bandwidth=grid[deviances.argmin()])
    assert_allclose(prediction.predicted, fitted(best, population, training)[1].predicted)


def test_a_matrix_that_is_no_covariance_fails_the_fit_with_a_reason():
    population = random_population(6, 60, 80)
    training = random_set(population, 6)
    population.bases["additive"] = population.kernel(Kernel()) - 1e9
    [(_, outcome)] = GBLUP().fit(Batch(population, [training]))
    assert isinstance(outcome, FitError)
    assert "positive semi-definite" in str(outcome)


@pytest.mark.parametrize("seed", range(4))
def test_a_factorisation_near_the_optimum_gives_errors_of_the_right_size(seed):
    """Where little is left to learn, variances that differ from the factor's would swamp that."""
    population = random_population(seed, 500, 60)
    training = random_set(population, seed)
    rng, rows = np.random.default_rng(seed), training.records.individual
    genetic = population.markers.scores(rng.normal(size=population.markers.n_markers))[rows]
    training = replace(training, response=genetic / genetic.std() + rng.normal(size=400) / 5)
    exact, probed = (
        fit_within(GBLUP(), population, [training], most_for_reml_eigen=most)[0]
        for most in (1000, 0)
    )
    assert (exact.route, probed.route) == ("eigen", "lanczos")
    pair = (fit.predictor.predict(population, training.held_out).pev for fit in (probed, exact))
    assert_allclose(*pair, rtol=0.03)
