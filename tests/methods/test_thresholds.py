"""The Bayesian methods on binary and ordinal traits."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from scipy.special import ndtr

import dgp
from dgp.methods.bayesian.base import KERNEL
from dgp.methods.registry import make_method
from dgp.models.batch import Batch, FitError
from dgp.models.outcomes import Outcome, linked_set
from dgp.study.families import Family
from tests.methods.test_bayesian import (
    MODELS,
    POPULATION,
    TRAINING,
    Recorder,
    assert_same_part,
    fit,
    method,
    with_calls,
)
from tests.routes import fit_within
from tests.support import random_population, random_set


def family_of(values):
    return Family("ordinal", tuple(map(str, range(int(values.max()) + 1))))


def with_classes(training, values):
    records = replace(training.records, weight=np.ones(len(values)))
    held_out = replace(training.held_out, weight=np.ones(len(training.held_out)))
    plain = replace(training, records=records, held_out=held_out)
    return linked_set(plain, family_of(values), values)


def cut(training, *shares):
    response = training.response
    return with_classes(training, np.searchsorted(np.quantile(response, shares), response))


def expected(found, training, records=None, population=POPULATION):
    outcome = Outcome.of(training.family, training.response, found.link, None)
    latent = found.predictor.predict(population, training.held_out if records is None else records)
    return outcome.expected(latent)


@pytest.mark.parametrize("name", ["bayesb", "blmm"])
def test_a_chain_does_not_depend_on_the_families_in_its_batch(name):
    sets = [random_set(POPULATION, seed) for seed in range(6)]
    sets[1], sets[2], sets[4] = cut(sets[1], 0.7), cut(sets[2], 0.2, 0.5, 0.9), cut(sets[4], 0.5)
    sets[4] = replace(sets[4], held_out=sets[4].held_out[:5])
    monitor = Recorder()
    together = dict(method(name).fit_parts(Batch(POPULATION, sets, monitor=monitor)))
    assert monitor.progress[-1] == 1
    for k, training in enumerate(sets):
        [(_, alone)] = method(name).fit_parts(Batch(POPULATION, [training]))
        assert_same_part(alone, together[k])


@pytest.mark.parametrize("name", ["bslmm", "blmm"])
def test_chains_resume_with_the_same_draws_and_a_damaged_one_fails_alone(name):
    sets = [cut(random_set(POPULATION, k), *np.linspace(0.3, 0.8, k + 1)) for k in range(3)]
    model, first = method(name), Recorder()
    whole = dict(model.fit_parts(Batch(POPULATION, sets, True, first)))
    first.saved[1][0]["value"][0] = np.nan
    again = Recorder({0: first.saved[0][3], 1: first.saved[1][0], 2: first.saved[2][1]})
    parts = dict(model.fit_parts(Batch(POPULATION, sets, True, again)))
    assert isinstance(parts[1], FitError) and "not finite" in str(parts[1])
    for k in 0, 2:
        assert_same_part(parts[k], whole[k])


def test_bayesian_gblup_matches_importance_sampling_from_its_prior():
    rng, size = np.random.default_rng(0), 500_000
    few = replace(TRAINING, records=TRAINING.records[:12], response=TRAINING.response[:12])
    training = cut(replace(few, held_out=TRAINING.held_out[:6]), 0.6)
    rows = np.concatenate([training.records.individual, training.held_out.individual])
    K, X = POPULATION.among(KERNEL, rows), np.vstack([few.records.design, few.held_out.design[:6]])
    total = stats.invgamma(2.5, scale=1.75).rvs(size, random_state=rng)
    total = total[total < 19, None]
    sd, size = np.sqrt(1 + total), len(total)
    genetic = rng.multivariate_normal(np.zeros(18), K, size)
    genetic *= np.sqrt(total / (K[:12, :12].diagonal().mean() - K[:12, :12].mean()))
    slopes = rng.normal(size=(size, 2)) * sd * 1.5 / [2 * X[:12, 1].std(), 1]
    fitted = genetic - genetic.mean(axis=1, keepdims=True) + slopes @ (X - X[:12].mean(0))[:, 1:].T
    below = ndtr(rng.normal(size=(1, size, 1)) * sd - fitted)
    chances = np.diff(below, axis=0, prepend=0, append=1)
    weight = chances[training.response.astype(int), :, np.arange(12)].prod(axis=0)
    assert weight.sum() ** 2 / (weight @ weight) > 2000
    found = fit(method("blmm", 10_000, draws=2500, explained=0.5), training)
    heritability = np.average(total / (1 + total), weights=weight, axis=0)
    assert found.parameters["heritability"] == pytest.approx(heritability[0], abs=0.015)
    wanted = np.average(chances[..., 12:], weights=weight, axis=1)
    assert_allclose(expected(found, training).probabilities, wanted, atol=0.02)


def extreme(kind):
    records = TRAINING.records
    values = {
        "a single case": np.arange(len(records)) == 5,
        "a covariate separates": records.design[:, 2],
        "a marker separates": POPULATION.markers.calls[3, records.individual] > 0,
    }[kind]
    return with_classes(TRAINING, values.astype(int))


@pytest.mark.parametrize("kind", ["a single case", "a covariate separates", "a marker separates"])
@pytest.mark.parametrize("name", MODELS)
def test_extreme_classes_give_finite_and_sensible_fits(name, kind):
    training = extreme(kind)
    found = fit(method(name, 1000), training, final=True)
    assert np.isfinite(list(found.parameters.values())).all() and found.parameters["var_e"] == 1
    chance = expected(found, training, training.records).predicted
    assert chance.mean() == pytest.approx(training.response.mean(), abs=0.04)
    assert kind == "a single case" or (np.round(chance) == training.response).mean() > 0.95


@pytest.mark.parametrize("name", ["bayesc", "blmm"])
def test_the_liability_heritability_and_the_thresholds_are_recovered(name):
    population, rng = random_population(3, 1000, 60), np.random.default_rng(3)
    training = random_set(population, 0)
    genetic = population.markers.scores(rng.normal(size=60))[training.records.individual]
    liability = (genetic - genetic.mean()) / genetic.std() + rng.normal(size=len(genetic))
    training = with_classes(training, np.searchsorted([-1, 0.5, 2], liability))
    found = fit(method(name, 800), training, population)
    assert found.parameters["heritability"] == pytest.approx(0.5, abs=0.07)
    assert_allclose(found.link.cuts, [-1, 0.5, 2], atol=0.2)
    assert {"threshold_1", "threshold_3"} <= set(found.diagnostics["quantity"])
    noise = with_classes(training, rng.permutation(training.response))
    assert fit(method(name, 800), noise, population).parameters["heritability"] < 0.05


@pytest.mark.parametrize("name", ["bayesb", "blmm"])
def test_the_units_of_a_covariate_and_the_direction_of_the_classes_do_not_matter(name):
    training, model = cut(TRAINING, 0.3, 0.6), method(name, 3000, draws=1000)
    records, held_out = (
        replace(r, design=r.design * [1, 1e6, -1] + [0, 1e7, 1])
        for r in (training.records, training.held_out)
    )
    other = replace(training, records=records, held_out=held_out, response=2 - training.response)
    ours, theirs = (expected(fit(model, each), each).probabilities for each in (training, other))
    assert_allclose(ours, theirs[::-1], atol=0.04)


@pytest.mark.parametrize("name", ["bayesb", "blmm"])
def test_a_training_set_of_clones_fails_with_its_reason(name):
    calls = POPULATION.markers.calls.copy()
    calls[:, TRAINING.records.individual] = calls[:, :1]
    assert "do not differ" in str(fit(method(name), cut(TRAINING, 0.5), with_calls(calls)))


def test_beyond_memory_bayesian_gblup_is_gblup_and_says_so():
    sets, limits = [cut(TRAINING, 0.6)], {"most_for_exact_errors": 10}
    [large] = fit_within(method("blmm"), POPULATION, sets, **limits)
    [plain] = fit_within(make_method("gblup"), POPULATION, sets, **limits)
    assert "that of gblup" in large.notes[-1].message
    assert_allclose(expected(large, *sets).predicted, expected(plain, *sets).predicted)


@pytest.mark.parametrize("name", ["bayesb", "bayesian_gblup"])
def test_a_saved_model_gives_the_same_probabilities(study, name):
    study.phenotypes["height"] = np.where(study.phenotypes["height"] > 22, "tall", "short")
    study.save()
    files = study.folder / "genotypes.csv", study.folder / "phenotypes.csv"
    settings = {"method": name, "iterations": 300, "burn_in": 100}
    model = dgp.fit(*files, traits=["height"], covariates=["sex"], method=settings)
    model.save(study.folder / "model")
    ranked = model.predict(files[0])
    assert ranked["predicted"].between(0, 1).all() and ranked["reliability"].between(0, 1).all()
    assert ranked["predicted"].corr(ranked["gebv"]) > 0.95
    assert_frame_equal(dgp.load_model(study.folder / "model").predict(files[0]), ranked)
