from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import dgp
from dgp.errors import InputError
from dgp.genotypes.markers import Markers, MarkerStatistics
from dgp.methods.bayesian.gblup import KERNEL
from dgp.methods.bayesian.summary import predictive_interval
from dgp.methods.registry import make_method
from dgp.models.batch import Batch, FitError, Monitor, Records
from dgp.relationships.population import Population
from tests.support import random_population, random_set

MARKER_MODELS = ["bayesa", "bayesb", "bayesc", "bayesr", "bayesian_lasso", "spike_slab", "bslmm"]
MODELS = [*MARKER_MODELS, "bayesian_gblup"]
POPULATION = random_population(0, 90, 70)
TRAINING = random_set(POPULATION, 0)


def method(name, iterations=300, **parameters):
    return make_method({"method": name, "iterations": iterations, "burn_in": 100} | parameters)


def fit(method, training=TRAINING, population=POPULATION, final=False):
    return dict(method.fit(Batch(population, [training], final)))[0]


def predict(method, training=TRAINING, population=POPULATION, final=False):
    return fit(method, training, population, final).predictor.predict(population, training.held_out)


def with_calls(calls, ploidy=2, order=POPULATION.order):
    return Population(Markers.varying(calls, MarkerStatistics.of(calls), ploidy), order)


def assert_same_part(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name in ours:
        assert_array_equal(ours[name], theirs[name], err_msg=name)


def small_set():
    """Fewer individuals and fixed effects than TRAINING, so its batches differ in shape."""
    records = replace(TRAINING.records, design=TRAINING.records.design[:, :1])
    return replace(
        TRAINING, records=records[:41], response=TRAINING.response[:41], held_out=records[50:55]
    )


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_a_chain_does_not_depend_on_its_batch_or_lane(name, dense):
    population = with_calls(POPULATION.markers.calls.astype(float)) if dense else POPULATION
    sets = [replace(random_set(population, seed), part=seed % 3) for seed in range(1, 18)]
    sets[11] = small_set()
    together = dict(method(name).fit_parts(Batch(population, sets)))
    for k in 11, 16:
        [(_, alone)] = method(name).fit_parts(Batch(population, [sets[k]]))
        assert_same_part(alone, together[k])


def test_a_chain_does_not_depend_on_the_order_of_the_genotypes():
    shuffle = np.random.default_rng(0).permutation(POPULATION.size)
    place = np.argsort(shuffle)
    population = with_calls(POPULATION.markers.calls[:, shuffle], order=place)
    records, held_out = (
        replace(r, individual=place[r.individual]) for r in (TRAINING.records, TRAINING.held_out)
    )
    moved = replace(TRAINING, records=records, held_out=held_out)
    [(_, ours)] = method("bayesb").fit_parts(Batch(population, [moved]))
    [(_, theirs)] = method("bayesb").fit_parts(Batch(POPULATION, [TRAINING]))
    assert_same_part(ours, theirs)


class Recorder(Monitor):
    checkpoint_seconds = 0

    def __init__(self, resume=None):
        self.saved, self.progress, self.resume = {}, [], resume or {}

    def advance(self, done):
        self.progress.append(done)

    def save(self, training, state):
        self.saved.setdefault(training.seed, []).append(state)

    def load(self, training):
        return self.resume.get(training.seed)


@pytest.mark.parametrize(
    ("name", "iterations"), [("bayesb", 300), ("bayesr", 300), ("bslmm", 300), ("blmm", 17_000)]
)
def test_chains_resume_from_different_checkpoints_with_the_same_draws(name, iterations):
    sets, model, first = (
        [small_set(), *(random_set(POPULATION, k) for k in (1, 2))],
        method(name, iterations),
        Recorder(),
    )
    expected = dict(model.fit_parts(Batch(POPULATION, sets, True, first)))
    assert first.progress == sorted(first.progress) and first.progress[-1] == 1
    for points in {0: 0, 2: 3}, {0: 2, 1: 1, 2: 2}:
        again = Recorder({seed: first.saved[seed][point] for seed, point in points.items()})
        for k, part in model.fit_parts(Batch(POPULATION, sets[::-1], True, again)):
            assert_same_part(part, expected[2 - k])
    assert len(again.progress) < len(first.progress)


@pytest.mark.parametrize(
    ("name", "iterations", "array"), [("bayesb", 300, "value"), ("blmm", 5000, "latest")]
)
def test_a_chain_that_is_not_finite_fails_alone(name, iterations, array):
    sets, model, first = (
        [random_set(POPULATION, k) for k in range(3)],
        method(name, iterations),
        Recorder(),
    )
    expected = dict(model.fit_parts(Batch(POPULATION, sets, monitor=first)))
    first.saved[1][0][array][0] = np.nan
    parts = dict(model.fit_parts(Batch(POPULATION, sets, monitor=Recorder({1: first.saved[1][0]}))))
    assert isinstance(parts[1], FitError) and "not finite" in str(parts[1])
    for k in 0, 2:
        assert_same_part(parts[k], expected[k])


@pytest.mark.parametrize("name", ["bayesb", "blmm"])
def test_a_constant_trait_fails_alone(name):
    constant = replace(TRAINING, response=np.full(len(TRAINING.records), 3.0))
    parts = dict(method(name).fit_parts(Batch(POPULATION, [constant, TRAINING])))
    assert "do not vary" in str(parts[0]) and not isinstance(parts[1], FitError)


@pytest.mark.parametrize("name", ["bayesb", "blmm"])
def test_a_training_set_of_clones_fails_with_its_reason(name):
    calls = POPULATION.markers.calls.copy()
    calls[:, TRAINING.records.individual] = calls[:, :1]
    assert "do not differ" in str(fit(method(name), population=with_calls(calls)))


def test_a_longer_chain_keeps_no_more():
    short, long = (
        next(method("bayesb", n, draws=50).fit_parts(Batch(POPULATION, [TRAINING], True)))[1]
        for n in (200, 2000)
    )
    assert {k: a.shape for k, a in short.items()} == {k: a.shape for k, a in long.items()}


@pytest.mark.parametrize("name", MODELS)
def test_units_and_the_counted_allele_do_not_matter(name):
    model = method(name, 3000, draws=1500)  # the bounds' chance errors come from the kept draws
    base, sd = predict(model), TRAINING.response.std()
    records, held_out = (
        replace(r, weight=1000 * r.weight) for r in (TRAINING.records, TRAINING.held_out)
    )
    rescaled = replace(
        TRAINING, response=1e9 * TRAINING.response + 1e12, records=records, held_out=held_out
    )
    other = predict(model, rescaled, with_calls(2 - POPULATION.markers.calls))
    for field in "predicted", "lower", "upper":
        assert_allclose((getattr(other, field) - 1e12) / 1e9, getattr(base, field), atol=0.08 * sd)


def test_dense_and_pattern_routes_agree_on_tetraploids_with_missing_calls():
    rng = np.random.default_rng(1)
    calls = np.where(rng.random((70, 90)) < 0.1, -1, rng.binomial(4, 0.4, (70, 90))).astype(np.int8)
    populations = with_calls(calls, 4), with_calls(np.where(calls < 0, np.nan, calls * 1e-12), None)
    training = random_set(populations[0], 1)
    patterns, dense = (fit(method("bayesc", 4000), training, p) for p in populations)
    assert (patterns.route, dense.route) == ("gibbs_patterns", "gibbs_dense")
    assert_allclose(dense.effects["effect"] * 1e-12, patterns.effects["effect"], atol=0.01)
    assert dense.parameters["var_slab"] * 1e-24 == pytest.approx(
        patterns.parameters["var_slab"], rel=0.1
    )


def test_a_final_fit_predicts_as_a_fold_does():
    model = method("bayesb", 2000, explained=0.5)
    fold, final = predict(model), predict(model, final=True)
    assert_allclose(final.predicted, fold.predicted)
    assert_allclose(final.upper - final.lower, fold.upper - fold.lower, rtol=0.06)
    assert len(fit(model, final=True).predictor.effect_draws) == 201
    kernel = predict(method("blmm", 2000, explained=0.5))
    assert final.pev.mean() == pytest.approx(kernel.pev.mean(), rel=0.15)
    assert final.reliability.mean() == pytest.approx(kernel.reliability.mean(), abs=0.08)


@pytest.mark.parametrize("explained", [0.5, None])
def test_bayesian_gblup_matches_quadrature_with_plain_matrices(explained):
    records, new, y = TRAINING.records, TRAINING.held_out, TRAINING.response
    K, cross = (
        POPULATION.between(KERNEL, r.individual, records.individual) for r in (records, new)
    )
    X, w, root = records.design, records.weight, np.sqrt(records.weight)[:, None]
    null = np.linalg.svd(X * root)[0][:, X.shape[1] :] * root
    V, d = np.mean((y @ null) ** 2), np.linalg.eigvalsh(null.T @ K @ null)
    priors = (
        stats.invgamma(2.5, scale=1.75 * V / d[d > 1e-9].mean()),
        stats.invgamma(2.5, scale=1.75 * V),
    )

    def prior(v, e):
        """The density of their logarithms."""
        if explained:
            return priors[0].pdf(v) * priors[1].pdf(e) * v * e
        share = 1 / (1 + e / v / d[d > 1e-9].mean())
        return share**0.2 * (1 - share) * np.exp(-0.01 * V / e)

    masses, variances, means, errors = [], [], [], []
    for v in np.geomspace(0.003, 8, 40):
        for e in np.geomspace(0.1, 8, 25):
            inverse = np.linalg.inv(v * K + np.diag(e / w))
            information = X.T @ inverse @ X
            b = np.linalg.solve(information, X.T @ inverse @ y)
            r, gain = y - X @ b, v * cross @ inverse
            fitness = (
                np.linalg.slogdet(inverse)[1] - np.linalg.slogdet(information)[1] - r @ inverse @ r
            )
            masses.append(np.exp(fitness / 2) * prior(v, e))
            left = new.design - gain @ X
            error = v * (POPULATION.diagonal(KERNEL, new.individual) - np.sum(gain * cross, axis=1))
            errors.append(
                error + np.sum(left @ np.linalg.inv(information) * left, 1) + e / new.weight
            )
            variances.append([v, e])
            means.append(new.design @ b + gain @ r)
    masses, model = (
        np.array(masses) / np.sum(masses),
        method("blmm", 20_000, draws=2000, explained=explained),
    )
    found, prediction = fit(model).parameters, predict(model)
    assert_allclose([found["var_g"], found["var_e"]], masses @ variances, rtol=0.015)
    assert_allclose(prediction.predicted, masses @ means, atol=0.004)
    for bound, tail in (prediction.lower, 0.05), (prediction.upper, 0.95):
        assert_allclose(masses @ stats.norm.cdf(bound, means, np.sqrt(errors)), tail, atol=0.001)


def test_intervals_are_percentiles_even_of_a_lumpy_mixture():
    rng = np.random.default_rng(0)
    means, sds = rng.standard_t(2, (60, 50)), np.geomspace(0.01, 5, 50) * rng.uniform(1, 2, (60, 1))
    for bound, tail in zip(predictive_interval(means, sds**2), (0.05, 0.95), strict=True):
        assert_allclose(stats.norm.cdf(bound, means, sds).mean(axis=0), tail, atol=1e-4)


@pytest.mark.parametrize("name", ["bayesb", "spike_slab", "bslmm"])
def test_a_large_effect_is_found_and_shared_between_its_copies(name):
    calls = random_population(2, 200, 300).markers.calls.copy()
    calls[110] = 2 - calls[100]
    population, everyone = (
        with_calls(calls, order=np.arange(200)),
        Records(np.arange(200), np.ones((200, 1)), np.ones(200)),
    )
    response = 3.0 * calls[100] + np.random.default_rng(0).normal(size=200)
    training = replace(TRAINING, records=everyone, response=response, held_out=everyone[:0])
    found = fit(method(name, 4000, burn_in=1000), training, population, final=True)
    effects, inclusion = found.effects["effect"], found.effects["inclusion"]
    assert_allclose([effects[100], -effects[110]], 1.5, atol=0.4)
    assert inclusion[100] + inclusion[110] >= 1
    assert min(inclusion[[100, 110]]) > np.quantile(inclusion, 0.9)
    assert found.model_size == pytest.approx(found.parameters["n_included"], rel=0.1)
    assert found.traces["effect:100"].shape == found.traces["var_e"].shape == (3, 500)
    assert found.traces["effect:100"].mean() == pytest.approx(effects[100], abs=0.1)


def test_bayesr_recovers_its_classes_shares_and_scale():
    population, rng = random_population(4, 1500, 100), np.random.default_rng(4)
    markers, everyone = (
        population.markers,
        Records(np.arange(1500), np.ones((1500, 1)), np.ones(1500)),
    )
    effects = np.zeros(100)
    effects[rng.permutation(100)[:30]] = rng.normal(size=30)
    response = markers.scores(effects) + rng.normal(size=1500) / 4
    training = replace(TRAINING, records=everyone, response=response, held_out=everyone[:0])
    found = fit(method("bayesr", 600, pi_prior=(1, 0.1, 0.1, 1)), training, population).parameters
    assert found["pi_small"] + found["pi_medium"] + found["pi_large"] == pytest.approx(found["pi"])
    assert found["pi_large"] == pytest.approx(0.3, abs=0.08)
    explained_by_one = np.mean(effects[effects != 0] ** 2) * np.mean(markers.sd**2)
    assert 0.01 * found["var_scale"] == pytest.approx(explained_by_one, rel=0.35)


@pytest.mark.parametrize("name", MODELS)
def test_short_chains_are_flagged_and_default_ones_converge(name):
    for iterations in 101, 130:
        [note] = fit(method(name, iterations), final=True).notes
        assert note.kind == "not_converged" and "raise iterations" in note.message
    found = fit(make_method(name))
    assert not found.notes
    assert {"var_g", "var_e", "predictions_max"} <= set(found.diagnostics["quantity"])


@pytest.mark.parametrize(
    ("name", "parameters", "complaint"),
    [
        ("bayesb", {"iterations": 3000}, r"burn_in \(3000\) must be below iterations"),
        ("blmm", {"chains": 0}, "chains"),
        ("bayesa", {"df": 1}, "df"),
        ("bayesian_lasso", {"shape": 1}, "shape"),
        ("bayesc", {"pi_prior": [1, 0]}, "pi_prior"),
        ("bayesr", {"pi_prior": [1, 1]}, "pi_prior"),
        ("bayesr", {"window_markers": 0}, "window_markers"),
        ("spike_slab", {"spike": 1}, "spike"),
        ("bslmm", {"pi_min": 0.5, "pi_max": 0.1}, "pi_min"),
        ("bayesb", {"explained": float("nan")}, "explained"),
    ],
)
def test_bad_parameters_are_refused(name, parameters, complaint):
    with pytest.raises(InputError, match=complaint):
        make_method({"method": name} | parameters)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("estimator", "peer"),
    [
        ("BayesA", "BayesA"),
        ("BayesB", "BayesB"),
        ("BayesC", "BayesC"),
        ("BayesianLasso", "BL"),
        ("BayesianGBLUP", "RKHS"),
    ],
)
def test_wheat_agrees_with_bglr(shared_data, reference, estimator, peer):
    X = pd.read_csv(shared_data / "wheat/genotypes.csv.gz", index_col=0)
    theirs = pd.read_csv(reference / "wheat_fold5_bglr_predictions.csv", index_col=0)
    variances = pd.read_csv(reference / "wheat_fold5_bglr_posterior.csv", index_col=[1, 2]).var_e
    training, held_out = theirs[theirs.fold != 1], theirs[theirs.fold == 1]
    model = getattr(dgp, estimator)(iterations=1200, burn_in=300, chains=6)
    model.fit(X.loc[training.index], training.observed)
    assert np.corrcoef(model.predict(X.loc[held_out.index]), held_out[peer])[0, 1] > 0.995
    assert model.var_e_ == pytest.approx(variances[peer, 1], rel=0.03)
