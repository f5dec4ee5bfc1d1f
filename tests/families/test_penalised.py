"""Ridge, the lasso and the elastic net on classes and counts."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from dgp.estimators.fitting import _written_tiles
from dgp.methods.penalised import linked
from dgp.methods.penalised.lasso import ElasticNet, Lasso
from dgp.methods.penalised.ridge import Ridge
from dgp.models.batch import Batch, FitError, Records, TrainingSet
from dgp.models.outcomes import Outcome, linked_set
from dgp.models.route import Route
from dgp.models.training import marker_effects, stratified_folds
from dgp.relationships.genomic.dispatcher import Dispatcher
from dgp.solvers.linear import lanczos
from dgp.solvers.links import NegativeBinomial
from dgp.solvers.reweighting import newton
from dgp.solvers.sparse import descent
from dgp.solvers.sparse.predictors import Predictors
from dgp.solvers.sparse.reweighted import ElasticSteps
from dgp.study.families import Family
from dgp.sweep.dispatch import with_streams
from tests.routes import fit_within
from tests.support import random_population, random_set

KINDS = ["binary", "ordinal", "count"]
every_method = pytest.mark.parametrize("method", [Ridge, Lasso], ids=lambda m: m.__name__)


def as_kind(training, kind, y):
    classes = () if kind == "count" else tuple(map(str, np.unique(y)))
    records = replace(training.records, weight=np.ones(len(y)))
    held_out = replace(training.held_out, weight=np.ones(len(training.held_out)))
    plain = replace(training, records=records, held_out=held_out)
    return linked_set(plain, Family(kind, classes), np.asarray(y, float))


def linked_random_set(population, kind, seed=0):
    training = random_set(population, seed)
    latent = stats.zscore(training.response)
    if kind == "count":
        return as_kind(training, kind, np.random.default_rng(seed).poisson(np.exp(1 + latent)))
    return as_kind(training, kind, np.digitize(latent, [0.4] if kind == "binary" else [-1, 0, 0.7]))


def expected(fit, population, training):
    counts = np.bincount(training.response.astype(int)) if training.family.classes else np.empty(0)
    latent = fit.predictor.predict(population, training.held_out)
    return Outcome(training.family, fit.link, counts).expected(latent)


class Twin:
    """The objective written out, for a general optimiser. Each effect is in two signed parts."""

    def __init__(self, population, training):
        self.y, self.design = training.response.astype(int), training.records.design
        self.X = population.markers.centred(standardized=True).T[training.records.individual]
        self.gaps = max(len(training.family.classes) - 2, 0)
        self.pull = newton.PULL * np.diag(self.design @ np.linalg.pinv(self.design))
        self.excess, everyone = None, np.ones(len(self.y), bool)
        if training.family.kind == "count":
            self.excess = NegativeBinomial.of(
                self.y, np.full(len(self.y), np.log(self.y.mean()))
            ).excess
            self.excess = NegativeBinomial.of(self.y, self.fit(everyone, 1e3, 0)[1]).excess

    def losses(self, linear, gaps=()):
        if self.excess:
            size = 1 / self.excess
            at = [size / (size + mean) for mean in (self.y + 1e-12, np.exp(linear))]
            return np.subtract(*(size * np.log(p) + self.y * np.log1p(-p) for p in at))
        edges = np.array([-np.inf, 0, *np.cumsum(gaps), np.inf])
        shares = special.ndtr(edges[self.y + 1] - linear) - special.ndtr(edges[self.y] - linear)
        return -np.log(shares + 1e-300)

    def fit(self, kept, l1, l2):
        (q, p), pull = (self.design.shape[1], self.X.shape[1]), self.pull * kept

        def parts(at):
            fixed, gaps, up, down = np.split(at, np.cumsum([q, self.gaps, p]))
            return fixed, gaps, up - down, self.design @ fixed + self.X @ (up - down)

        def objective(at):
            _, gaps, effects, linear = parts(at)
            prior = pull @ (linear - np.average(linear, weights=pull)) ** 2 / 2
            penalty = l1 * at[-2 * p :].sum() + l2 * effects @ effects / 2
            return self.losses(linear, gaps)[kept].sum() + prior + penalty

        start = np.concatenate([np.zeros(q), np.ones(self.gaps), np.zeros(2 * p)])
        bounds = [(None, None)] * q + [(0.01, None)] * self.gaps + [(0, 3)] * (2 * p)
        options = {"ftol": 1e-13, "maxfun": 10**6}
        found = optimize.minimize(objective, start, bounds=bounds, options=options).x
        fixed, _, effects, linear = parts(found)
        return np.append(fixed[1:], effects), linear


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ratio", [0, 0.3, 1])
def test_the_fit_and_the_inner_scores_are_those_of_a_general_optimiser(kind, ratio):
    population = random_population(1, 90, 12)
    training = linked_random_set(population, kind)
    grid = [0.08, 0.02] if ratio else [30.0, 3.0]
    method = (ElasticNet if ratio else Ridge)(
        grid=grid, inner_folds=2, **{"l1_ratio": ratio} if ratio else {}
    )
    [fit], twin = fit_within(method, population, [training]), Twin(population, training)

    def slowly(kept, penalty):
        penalty *= kept.sum() if ratio else 1
        return twin.fit(kept, penalty * ratio, penalty * (1 - ratio))

    folds = stratified_folds(training, 2)
    effects = marker_effects(fit.predictor, population) * population.markers.sd
    slow, _ = slowly(folds >= 0, fit.parameters["lambda"])
    assert_allclose(np.append(fit.predictor.fixed[1:], effects), slow, atol=3e-4)
    assert np.abs(effects).max() > 0.05
    if kind != "ordinal":  # whose inner folds share their cuts
        losses = [twin.losses(slowly(folds != k, grid[1])[1])[folds == k] for k in (0, 1)]
        score = np.concatenate(losses).mean() * (2 if kind == "count" else 1)
        assert fit.tuning["score"][1] == pytest.approx(score, rel=5e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_with_more_markers_than_records_no_marker_is_wrongly_left_out(kind):
    population = random_population(2, 100, 600)
    training = linked_random_set(population, kind)
    path = linked.LinkedPath(training, stratified_folds(training, 3))
    X = population.markers.centred(standardized=True).T[training.records.individual]
    steps = ElasticSteps(Predictors.of_values([(slice(None), X.T)], 600, len(X)), 1)
    likelihood = newton.Likelihood(
        training.response, training.records.design, np.ones((1, len(X)), bool)
    )
    null, penalty = path.null.point, steps.ceiling(path.null.gradient[0]) / 10
    start = replace(null, effects=null.effects._replace(coefficients=np.zeros((1, 600))))
    fitting = likelihood.minimum(start, penalty, steps.cost, newton.FINE)
    state = newton.alone(fitting, steps.solve)
    [effects], [slopes] = state.point.effects.coefficients, state.gradient @ X / len(X) / penalty
    assert np.count_nonzero(effects) > 20 and np.abs(slopes).max() < 1.001
    assert_allclose(slopes[effects != 0], np.sign(effects[effects != 0]), atol=1e-3)


@every_method
def test_a_batch_may_mix_families(method):
    population = random_population(3, 90, 40)
    sets = [linked_random_set(population, kind) for kind in KINDS]
    sets.insert(1, replace(sets[0], response=random_set(population, 0).response, family=Family()))
    method = method(inner_folds=3, grid_size=15)
    for training, fit in zip(sets, fit_within(method, population, sets), strict=True):
        [alone] = fit_within(method, population, [training])
        assert (fit.link is None) == training.family.is_continuous
        assert_allclose(fit.tuning["score"], alone.tuning["score"], rtol=1e-6)
        assert_allclose(fit.predictor.fixed, alone.predictor.fixed, atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("holding", "side"), [("tiles", "individuals"), ("patterns", "markers"), ("store", "sums")]
)
def test_ridge_is_the_same_beyond_memory(kind, holding, side, tmp_path):
    population = random_population(3, 150, 40)
    training, method = linked_random_set(population, kind), Ridge(inner_folds=3, grid_size=12)
    [exact] = fit_within(method, population, [training])
    route = Route("path_lanczos", holding, bases=("standardized",), may_factorise=False, side=side)
    tiles = partial(_written_tiles, population, tmp_path)
    streamed = with_streams(replace(population, bases={}), route, Dispatcher(), tiles)
    [(_, fit)] = method.fit(Batch(streamed, [training], route=route))
    assert fit.route == f"reweighted lanczos on {'tiles' if holding == 'tiles' else 'markers'}"
    # The last penalty all but separates the classes, where the objective is flat.
    assert_allclose(fit.tuning["score"][:-1], exact.tuning["score"][:-1], rtol=1e-3)
    found = expected(fit, streamed, training).predicted
    assert_allclose(found, expected(exact, population, training).predicted, rtol=2e-3)


def plain_set(n, held_out, kind, y, covariate=None):
    design = np.column_stack([np.ones(n + held_out), *([] if covariate is None else [covariate])])
    records = Records(np.arange(len(design)), design, np.ones(len(design)))
    return as_kind(TrainingSet(records[:n], y[:n], records[n:], 0, 0), kind, y[:n])


@every_method
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("by", ["covariate", "marker"])
def test_perfect_separation_gives_a_finite_and_confident_fit(method, kind, by):
    population = random_population(4, 100, 15)
    cause = population.markers.calls[population.markers.sd.argmax()].astype(float)
    y = {"binary": cause > 0, "ordinal": cause, "count": 50 * (cause > 1)}[kind].astype(float)
    training = plain_set(80, 20, kind, y, y if by == "covariate" else None)
    [fit] = fit_within(method(inner_folds=3, grid_size=20), population, [training])
    assert np.abs(fit.predictor.fixed).max() < 50
    assert np.abs(expected(fit, population, training).predicted - y[80:]).mean() < 0.1 * y.std()


@every_method
@pytest.mark.parametrize("kind", ["binary", "count"])
def test_a_single_case_takes_the_largest_penalty_and_says_so(method, kind):
    population, y = random_population(5, 60, 30), np.eye(60)[7]
    training = plain_set(50, 10, kind, y)
    [fit] = fit_within(method(), population, [training])
    assert fit.notes == [linked.UNTUNED]
    assert_allclose(expected(fit, population, training).predicted, 1 / 50, rtol=0.02)


@every_method
def test_a_class_with_one_record_keeps_its_share(method):
    population, y = random_population(6, 70, 30), np.arange(70) % 2 * 2.0
    y[3] = 1
    training = plain_set(60, 10, "ordinal", y)
    [fit] = fit_within(method(grid_size=15), population, [training])
    assert 0.3 < 60 * expected(fit, population, training).probabilities[1].mean() < 2


@every_method
@pytest.mark.parametrize(("rate", "spread"), [(0.1, 0), (1e6, 0), (1e6, 1), (5, 3)])
def test_tiny_huge_and_wildly_dispersed_counts(method, rate, spread):
    population, rng = random_population(7, 120, 30), np.random.default_rng(0)
    y = rng.poisson(rate * np.exp(spread * rng.normal(size=120))).astype(float)
    training = plain_set(100, 20, "count", y)
    [fit] = fit_within(method(inner_folds=3, grid_size=15), population, [training])
    found = expected(fit, population, training)
    assert 0.3 < found.predicted.mean() / y[:100].mean() < 3
    assert np.mean((found.lower <= y[100:]) & (y[100:] <= found.upper)) >= 0.75


@pytest.fixture(scope="module")
def simulated():
    """A population, and for 1,500 records and as many more, a genetic value and a residual."""
    population, rng = random_population(8, 3000, 40), np.random.default_rng(1)
    genetic = population.markers.scores(rng.normal(size=40))
    return population, genetic / genetic.std(), rng.normal(size=3000)


@every_method
@pytest.mark.parametrize("prevalence", [0.05, 0.3])
@pytest.mark.parametrize("heritability", [0, 0.5])
def test_probabilities_are_calibrated(simulated, method, prevalence, heritability):
    population, genetic, residual = simulated
    liability = np.sqrt(heritability) * genetic + np.sqrt(1 - heritability) * residual
    y = liability > np.quantile(liability[:1500], 1 - prevalence)
    training = plain_set(1500, 1500, "binary", y)
    [fit] = fit_within(method(inner_folds=3, grid_size=20), population, [training])
    found, cut = (
        expected(fit, population, training).predicted,
        np.quantile(liability[:1500], 1 - prevalence),
    )
    true = stats.norm.sf(cut, np.sqrt(heritability) * genetic[1500:], np.sqrt(1 - heritability))
    for fifth in np.array_split(found.argsort(), 5):
        share = true[fifth].mean()  # which as many training records tell only to within `error`
        error = np.sqrt(share * (1 - share) / len(fifth))
        assert found[fifth].mean() == pytest.approx(share, abs=max(2.5 * error, 0.01))


@every_method
def test_intervals_cover_overdispersed_counts(simulated, method):
    population, genetic, residual = simulated
    y = np.random.default_rng(2).poisson(40 * np.exp(0.5 * genetic + 0.4 * residual))
    training = plain_set(1500, 1500, "count", y)
    [fit] = fit_within(method(inner_folds=3, grid_size=20), population, [training])
    found, y = expected(fit, population, training), y[1500:]
    assert np.mean((found.lower <= y) & (y <= found.upper)) == pytest.approx(0.9, abs=0.03)
    assert found.predicted.mean() == pytest.approx(y.mean(), rel=0.05)


@pytest.mark.parametrize(
    ("method", "module", "limit"),
    [(Ridge, lanczos, "MOST_STEPS"), (Lasso, descent, "MAX_SWEEPS"), (Ridge, linked, "MOST_STEPS")],
)
def test_what_did_not_converge_is_no_fit(method, module, limit, monkeypatch):
    population = random_population(9, 80, 40)
    training = linked_random_set(population, "binary")
    monkeypatch.setattr(module, limit, 1)
    [fit] = fit_within(method(grid=[0.01]), population, [training])
    assert isinstance(fit, FitError) and "did not converge" in str(fit)
