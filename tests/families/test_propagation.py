"""The mixed models of classes and counts, against the textbook's algorithm and exact integrals."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from dgp.methods.registry import make_method
from dgp.models.batch import Batch, FitError, Records, TrainingSet
from dgp.models.outcomes import Outcome, linked_set
from dgp.models.route import Route
from dgp.models.terms import LevelTerm
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.layout import Fixed, Independent
from dgp.solvers.terms import propagation
from dgp.solvers.terms.choice import EXACT, Solver
from dgp.solvers.terms.sites import RESTRAINT
from dgp.study.families import Family
from tests.support import random_population

BINARY, ORDINAL = Family("binary", ("0", "1")), Family("ordinal", ("0", "1", "2"))
COUNT = Family("count")
POPULATION = random_population(1, 240, 60)
EVERYONE = np.arange(240)
K = POPULATION.between(Kernel("additive"), EVERYONE, EVERYONE)


def plain(individual):
    return Records(individual, np.ones((len(individual), 1)), np.ones(len(individual)))


def genetic_values(rng, variance):
    values = POPULATION.markers.scores(rng.normal(size=POPULATION.markers.n_markers))
    return values * np.sqrt(variance) / values.std()


def drawn(family, mean, rng):
    latent = mean + rng.normal(size=len(mean))
    if family == COUNT:
        return rng.poisson(np.exp(0.5 + latent / 2)).astype(float)
    return np.searchsorted([0.4, 1.3][: len(family.classes) - 1], latent).astype(float)


def fit(family, y, records=None, method="gblup", solver=EXACT, terms=()):
    records = plain(EVERYONE[: len(y)]) if records is None else records
    training = linked_set(
        TrainingSet(records, y, plain(EVERYONE[200:]), 1, 1, terms=terms), family, y
    )
    batch = Batch(POPULATION, [training], route=Route(terms=solver))
    [(_, found)] = make_method(method).fit(batch)
    return found


def expected(found, family, y, records):
    outcome = Outcome.of(family, y, found.link, found.calibration)
    return outcome.expected(found.predictor.predict(POPULATION, records))


def textbook(link, y, prior):
    """One site at a time, with the whole posterior at hand. The first rows of `prior` have y."""
    n, mean, covariance = len(y), np.zeros(len(prior)), prior.copy()
    precision, shift = np.zeros((2, n))
    for i in np.tile(np.arange(n), 8):
        variance = 1 / (1 / covariance[i, i] - precision[i])
        centre = variance * (mean[i] / covariance[i, i] - shift[i])
        _, [gradient], [curvature] = link.slopes(y[[i]], np.array([centre]), variance)
        new_precision = curvature / (1 - variance * curvature)
        new_shift = new_precision * (centre + gradient / curvature)
        more, column = new_precision - precision[i], covariance[i].copy()
        mean += column * (new_shift - shift[i] - more * mean[i]) / (1 + more * column[i])
        covariance -= np.outer(column, column) * more / (1 + more * column[i])
        precision[i], shift[i] = new_precision, new_shift
    return mean, covariance.diagonal()


@pytest.mark.parametrize("family", [BINARY, ORDINAL, COUNT])
def test_it_is_the_textbooks_expectation_propagation(family):
    rng = np.random.default_rng(2)
    y = drawn(family, genetic_values(rng, 1), rng)[:120]
    found = fit(family, y)
    mean, variance = textbook(found.link, y, found.parameters["var_g"] * K + 100)
    latent = found.predictor.predict(POPULATION, plain(EVERYONE))
    shift = np.mean(latent.predicted - mean) if family == COUNT else 0  # to the counts' total
    assert abs(shift) < 0.05
    assert_allclose(latent.predicted - shift, mean, atol=0.02)
    sd = (latent.upper - latent.predicted) / stats.norm.ppf(0.95)
    assert_allclose(sd**2, variance + found.link.noise, rtol=0.01)


def test_probabilities_are_those_of_the_exact_posterior():
    rng = np.random.default_rng(3)
    y = drawn(BINARY, genetic_values(rng, 1), rng)[:8]
    found = fit(BINARY, y, method={"method": "gblup", "variances": {"g": 4, "e": 2}})
    draws = rng.multivariate_normal(np.zeros(20), 2 * K[:20, :20] + 25, 200_000, method="eigh")
    chances = stats.norm.cdf(draws)
    weights = np.where(y, chances[:, :8], 1 - chances[:, :8]).prod(axis=1)
    predicted = expected(found, BINARY, y, plain(EVERYONE[14:20])).predicted
    assert_allclose(predicted, weights @ chances[:, 14:] / weights.sum(), atol=0.015)


def test_the_variance_maximises_the_restrained_likelihood():
    rng = np.random.default_rng(4)
    y = drawn(BINARY, genetic_values(rng, 1), rng)[:200]
    best = fit(BINARY, y).parameters["var_g"]

    def objective(variance):
        at = fit(BINARY, y, method={"method": "gblup", "variances": {"g": variance, "e": 1}})
        restraint = RESTRAINT / 2 * np.log1p(variance * K.diagonal()[:200].mean())
        return at.parameters["log_likelihood"] - restraint

    assert objective(best) > max(objective(best * 1.15), objective(best / 1.15))


@pytest.mark.parametrize("family", [BINARY, COUNT])
@pytest.mark.parametrize("repeats", [1, 3])
def test_the_three_systems_agree_with_herds_and_blocks(family, repeats):
    rng = np.random.default_rng(5)
    individual = EVERYONE[:200].repeat(repeats)
    level = {"herd": rng.integers(6, size=len(individual)), "block": individual % 15}
    records = replace(plain(individual), level=level)
    mean = genetic_values(rng, 0.6)[individual] + level["herd"] / 6 + np.sin(level["block"]) / 2
    y = drawn(family, mean - 0.4, rng)
    terms = LevelTerm("herd", "herd", Fixed(6)), LevelTerm("block", "block", Independent(15))
    solvers = EXACT, Solver("effects first"), Solver("krylov", probes=200 * repeats)
    exact, *others = (fit(family, y, records, solver=solver, terms=terms) for solver in solvers)
    for other in others:
        assert other.parameters["heritability"] == pytest.approx(
            exact.parameters["heritability"], abs=0.03
        )
        sides = (expected(f, family, y, plain(EVERYONE[200:])).predicted for f in (other, exact))
        assert_allclose(*sides, rtol=0.05, atol=0.015)


@pytest.mark.parametrize("method", ["gblup", "auto"])
@pytest.mark.parametrize("family", [BINARY, ORDINAL, COUNT])
def test_a_trait_without_signal_is_predicted_by_its_mean(family, method):
    rng = np.random.default_rng(6)
    y = drawn(family, np.zeros(200), rng)
    found = fit(family, y, method=method)
    assert found.parameters["var_g"] < 0.1
    assert_allclose(expected(found, family, y, plain(EVERYONE[200:])).predicted, y.mean(), rtol=0.3)


@pytest.mark.parametrize("method", ["gblup", "geblup", "auto"])
def test_classes_that_a_marker_separates_get_sure_and_finite_probabilities(method):
    y = 1.0 * (POPULATION.markers.centred()[3] > 0)
    found = fit(BINARY, y[:200], method=method)
    predicted = expected(found, BINARY, y[:200], plain(EVERYONE[200:])).predicted
    assert found.parameters["heritability"] > 0.8
    assert ((predicted > 0) & (predicted < 1)).all()
    assert np.mean(np.abs(predicted - y[200:])) < 0.25


@pytest.mark.parametrize("method", ["gblup", "auto"])
@pytest.mark.parametrize("family", [BINARY, COUNT])
def test_a_single_case_gives_small_probabilities(family, method):
    y = np.eye(200)[7]
    predicted = expected(fit(family, y, method=method), family, y, plain(EVERYONE[200:])).predicted
    assert 0.001 < predicted.mean() < 0.02


def test_a_herd_without_a_case_has_a_finite_effect():
    rng = np.random.default_rng(7)
    herd = EVERYONE[:200] % 10
    y = drawn(BINARY, np.zeros(200), rng) * (herd > 0)
    records = replace(plain(EVERYONE[:200]), level={"herd": herd})
    found = fit(BINARY, y, records, terms=(LevelTerm("herd", "herd", Fixed(10)),))
    predicted = expected(found, BINARY, y, records).predicted
    assert 0.002 < predicted[herd == 0].mean() < 0.04
    assert predicted[herd > 0].mean() == pytest.approx(y[herd > 0].mean(), abs=0.01)


def test_huge_counts_are_fitted_like_their_logarithms():
    rng = np.random.default_rng(8)
    y = rng.poisson(np.exp(14 + genetic_values(rng, 0.5) + rng.normal(size=240) / 2))[:200] * 1.0
    training = TrainingSet(plain(EVERYONE[:200]), np.log(y), plain(EVERYONE[200:]), 1, 1)
    [(_, of_logs)] = make_method("gblup").fit(Batch(POPULATION, [training]))
    for name in "var_g", "var_e":
        assert fit(COUNT, y).parameters[name] == pytest.approx(of_logs.parameters[name], rel=0.03)


@pytest.mark.parametrize("seed", range(30))
def test_small_and_lopsided_data_converge(seed):
    rng = np.random.default_rng(seed)
    family, n = [BINARY, ORDINAL, COUNT][seed % 3], rng.choice([12, 30, 80])
    mean = genetic_values(rng, rng.choice([0, 1, 20]))[:n] - rng.choice([0, 2])
    y = np.append([0, 1], drawn(family, mean, rng)[2:])
    found = fit(family, y, method=rng.choice(["gblup", "geblup"]))
    assert np.isfinite(expected(found, family, y, plain(EVERYONE[200:])).predicted).all()


def test_a_fit_that_has_not_settled_is_an_error(monkeypatch):
    monkeypatch.setattr(propagation, "MOST_ROUNDS", 2)
    rng = np.random.default_rng(9)
    found = fit(BINARY, drawn(BINARY, genetic_values(rng, 2), rng)[:200])
    assert isinstance(found, FitError)
    assert "did not converge" in str(found)
