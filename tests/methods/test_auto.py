from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import beta, multivariate_normal

import dgp
from dgp.methods.auto.method import Auto
from dgp.planning.resources import Limits
from dgp.solvers.loci import chain
from dgp.solvers.loci._sweeps import exponential
from dgp.solvers.loci.chain import Chain, credible_sets
from tests.routes import fit_within, run_within
from tests.support import random_population, random_set


def linked(n, p, seed):
    """Inbred lines whose neighbouring markers agree nine times in ten."""
    rng = np.random.default_rng(seed)
    return 2.0 * (np.cumsum(rng.random((n, p)) < 0.1, axis=1) + rng.integers(2, size=(n, 1))) % 4


def scaled(values, variance):
    return (values - values.mean()) / values.std() * np.sqrt(variance)


def trait(X, seed, loci=(), large=0.0, polygenic=0.0, epistatic=0.0):
    """The breeding values, the genetic values and the records, of variance about 1."""
    rng, Z = np.random.default_rng(seed), X - X.mean(axis=0)
    additive = scaled(Z @ rng.normal(size=X.shape[1]), polygenic)
    additive += sum(scaled(Z[:, locus], large / len(loci)) for locus in loci)
    pairs = rng.integers(X.shape[1], size=(2, 300))
    genetic = additive + scaled(Z[:, pairs[0]] * Z[:, pairs[1]] @ rng.normal(size=300), epistatic)
    noise = np.sqrt(1 - large - polygenic - epistatic) * rng.normal(size=len(X))
    return additive, genetic, 10 + genetic + noise


def test_the_chain_has_the_posterior_that_enumeration_gives(monkeypatch):
    monkeypatch.setattr(chain, "SLOTS", 2)
    monkeypatch.setattr(chain, "SLABS", np.array([0.05, 0.3]))
    rng = np.random.default_rng(0)
    C = rng.normal(size=(25, 3)) + rng.normal(size=(25, 1))
    y, total, inclusion, mean = 0.4 * C[:, 0] + rng.normal(size=25), 0, np.zeros(3), np.zeros(3)
    full = beta(chain.PRIOR_FULL, chain.PRIOR_EMPTY).pdf
    for slots in product([None, *product(range(3), range(2))], repeat=2):
        held = [slot for slot in slots if slot]
        variances, counts, k = np.zeros(3), np.zeros(3), len(held)
        for marker, slab in held:
            variances[marker] += chain.SLABS[slab]
            counts[marker] += 1
        V, sizes = np.eye(25) + C * variances @ C.T, len({slab for _, slab in held})
        weight = quad(lambda p, k=k: full(p) * p**k * (1 - p) ** (2 - k), 0, 1)[0] / 3**k
        weight *= [1, 1 / 2, 1 / 3 / max(sizes, 1)][k] * multivariate_normal(cov=V).pdf(y)
        total, inclusion = total + weight, inclusion + weight * counts
        mean += weight * variances * (C.T @ np.linalg.solve(V, y))
    found = Chain.empty(3).run(C.T @ C, C.T @ y, 20_000, rng)
    assert_allclose(found.inclusion, inclusion / total, atol=0.015)
    assert_allclose([found.mean, found.draws.mean(axis=0)], [mean / total] * 2, atol=0.006)


def test_a_credible_set_gathers_linked_markers_only():
    rng = np.random.default_rng(0)
    calls = np.repeat(rng.normal(size=(200, 3)), 3, axis=1) + 0.2 * rng.normal(size=(200, 9))
    inclusion = np.array([0.3, 0.02, 0.68, 0.3, 0.3, 0.2, 0, 0.99, 0.01])
    assert [found.tolist() for found in credible_sets(inclusion, calls, 1000)] == [[7], [2, 0]]


X = linked(900, 700, 0)
TRAIN, TEST = slice(400), slice(400, None)


def accuracy(model, genetic, y):
    return np.corrcoef(model.fit(X[TRAIN], y[TRAIN]).predict(X[TEST]), genetic[TEST])[0, 1]


def test_large_loci_are_found_sized_and_used():
    loci = [50, 300, 620]
    additive, genetic, y = trait(X, 1, loci, large=0.45, polygenic=0.1)
    model = dgp.Auto()
    assert accuracy(model, genetic, y) > accuracy(dgp.GBLUP(), genetic, y) + 0.1
    regions = model.fit_.regions
    assert model.large_loci_ == 3 and model.non_additive_ < 0.15
    assert np.isin(loci, np.concatenate(regions["members"])).all()
    Z = X[TRAIN][:, regions["lead"]] - X[TRAIN][:, regions["lead"]].mean(axis=0)
    explained = (Z * np.linalg.lstsq(Z, y[TRAIN])[0]).var(axis=0) / y[TRAIN].var()
    assert_allclose(regions["share"], explained / model.heritability_, atol=0.06)
    assert model.heritability_ == pytest.approx(0.55, abs=0.1)
    realised = np.corrcoef(model.breeding_values(X[TEST]), additive[TEST])[0, 1] ** 2
    assert model.reliability(X[TEST]).mean() == pytest.approx(realised, abs=0.08)


def test_epistasis_is_predicted_and_kept_out_of_the_breeding_values():
    few = X[:, ::28]
    additive, _, y = trait(few, 2, polygenic=0.3, epistatic=0.55)
    model, plain = (new.fit(few[TRAIN], y[TRAIN]) for new in (dgp.Auto(), dgp.GBLUP()))
    assert model.score(few[TEST], y[TEST]) > plain.score(few[TEST], y[TEST]) + 0.05
    assert model.non_additive_ > 0.3
    values = model.breeding_values(few[TEST])
    design = np.column_stack([np.ones(len(values)), few[TEST]])
    assert_allclose(design @ np.linalg.lstsq(design, values)[0], values, atol=1e-6)
    assert np.corrcoef(values, additive[TEST])[0, 1] > 0.85


@pytest.mark.slow
def test_a_polygenic_trait_loses_little_and_noise_gives_no_locus():
    gains, found, covered = [], [], []
    for seed in range(10):
        _, genetic, y = trait(X, seed, polygenic=0.5)
        gains.append(accuracy(model := dgp.Auto(), genetic, y) - accuracy(dgp.GBLUP(), genetic, y))
        lower, upper = model.predict_interval(X[TEST]).T
        covered.append(np.mean((lower < y[TEST]) & (y[TEST] < upper)))
        found.append(dgp.Auto().fit(X[TRAIN], trait(X, seed)[2][TRAIN]).large_loci_)
    assert np.mean(gains) > -0.01 and 0.88 < np.mean(covered) < 0.92 and not any(found)


@pytest.mark.parametrize("limits", [{}, {"most_for_reml_eigen": 0}], ids=["eigen", "lanczos"])
def test_a_trait_of_one_locus_and_next_to_no_noise_is_predicted_closely(limits):
    population = random_population(3, 300, 400)
    training, calls = random_set(population, 3), population.markers.centred()[7]
    noise = 0.02 * np.random.default_rng(0).normal(size=len(training.records))
    training.response[:] = calls[training.records.individual] + noise / np.sqrt(
        training.records.weight
    )
    [fit] = fit_within(Auto(), population, [training], **limits)
    found = fit.predictor.predict(population, training.held_out)
    assert_allclose(found.predicted, calls[training.held_out.individual], atol=0.02)
    assert [members.tolist() for members in fit.regions["members"]] == [[7]]


def test_lanczos_gives_what_the_eigendecomposition_does():
    population = random_population(4, 500, 300)
    training = random_set(population, 4)
    fits = [fit_within(Auto(), population, [training], most_for_reml_eigen=m)[0] for m in (999, 0)]
    assert [fit.route for fit in fits] == ["eigen", "lanczos"]
    predicted = [fit.predictor.predict(population, training.held_out).genetic for fit in fits]
    assert np.corrcoef(predicted)[0, 1] > 0.997
    assert fits[0].parameters["heritability"] == pytest.approx(
        fits[1].parameters["heritability"], abs=0.03
    )


def test_on_markers_it_says_that_it_has_one_background(study):
    results = run_within(Limits(most_in_memory=0), study.sweep(["auto"]), study.folder / "out")
    assert results.read("failures").reason.tolist() == []
    assert set(results.read("metrics").route) == {"lanczos on markers"}
    assert results.read("notes").message.str.contains("additive background alone").any()


def test_a_saved_model_has_its_loci_and_predicts_as_it_did(tmp_path):
    calls = pd.DataFrame(X[:300].astype(int), [f"L{k}" for k in range(300)]).add_prefix("m")
    y = pd.Series(trait(X[:300], 5, [100], large=0.4, polygenic=0.2)[2], calls.index, name="y")
    model = dgp.fit(calls, y[:250], method="auto", output=tmp_path / "model")
    found, expected = dgp.predict(tmp_path / "model", calls), model.predict(calls)
    pd.testing.assert_frame_equal(found, expected)
    assert found.reliability.between(0.3, 1).all()
    assert "m100" in pd.read_csv(tmp_path / "model/regions.csv").members[0].split(",")
    effects = pd.read_csv(tmp_path / "model/effects.csv", index_col="marker")
    assert effects.inclusion.idxmax() == "m100" and effects.sd["m100"] < effects.effect["m100"] / 4


@pytest.mark.parametrize("n", [3, 6, 12, 25])
def test_a_handful_of_individuals_gives_no_credible_set(n):
    rng = np.random.default_rng(n)
    model = dgp.Auto(outliers="keep").fit(rng.binomial(2, 0.4, (n, 300)), rng.normal(size=n))
    assert model.large_loci_ == 0


def test_the_exponential_for_vectors_is_numpys():
    powers = np.append(-np.geomspace(1e-12, 600, 500), [0, 1e-15])
    assert_allclose(list(map(exponential, powers)), np.exp(powers), rtol=1e-12)
    assert 0 < exponential(-1e300) < 1e-250
