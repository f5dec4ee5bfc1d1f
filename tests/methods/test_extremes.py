"""Every solver route against the dense textbook fit, where data are hardest."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

from dgp.devices import CPU
from dgp.genotypes.markers import Markers, MarkerStatistics
from dgp.methods.kernel.spvr import SPVR
from dgp.methods.mixed.gblup import GBLUP, GEBLUP
from dgp.methods.penalised.lasso import Lasso
from dgp.methods.penalised.ridge import Ridge
from dgp.models.batch import Batch, FitError, Records, TrainingSet
from dgp.models.route import Route
from dgp.relationships.genomic.cache import KernelCache
from dgp.relationships.genomic.dispatcher import Dispatcher
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.genomic.marker_space import MarkerSpace
from dgp.relationships.genomic.streamed import Tiles
from dgp.relationships.population import Population
from dgp.solvers.linear import lanczos
from dgp.solvers.sparse import descent
from dgp.solvers.svr import machines as support
from dgp.solvers.terms import search
from dgp.solvers.terms.choice import Solver

N, HELD_OUT = 140, 20
CASES = list(product([0, 0.5, 0.98, 0.999], [60, 400], [0, 4]))


def relatives(rng, p):
    """Families of ten, whose parents are shared, and five pairs of clones."""
    parents = rng.random((8, 2, p)) < rng.uniform(0.1, 0.9, p)
    pairs = rng.integers(8, size=(N // 10, 2)).repeat(10, axis=0)
    strands = rng.integers(2, size=(N, 2, p // 20)).repeat(20, axis=2)
    calls = parents[pairs[:, :, None], strands, np.arange(p)].sum(axis=1).astype(np.int8)
    calls[1:10:2] = calls[0:10:2]
    calls = np.ascontiguousarray(rng.permutation(calls).T)
    return Population(Markers.varying(calls, MarkerStatistics.of(calls), 2), np.arange(N))


@cache
def case(heritability, p, decades):
    rng = np.random.default_rng([int(1000 * heritability), p, decades])
    population = relatives(rng, p)
    genetic = population.markers.scores(rng.normal(size=population.markers.n_markers))
    weight = 10 ** rng.uniform(-decades / 2, decades / 2, N)
    design = np.column_stack([np.ones(N), rng.normal(size=N)])
    y = design @ [10, 1] + genetic / genetic.std() * np.sqrt(heritability)
    y += rng.normal(size=N) * np.sqrt((1 - heritability) / weight)
    records = Records(np.arange(N), design, weight)
    return population, TrainingSet(records[HELD_OUT:], y[HELD_OUT:], records[:HELD_OUT], 1, 1)


def textbook(population, training, ratio, kernel="additive"):
    """The REML deviance at δ = var_e / var_g, and the held-out predictions."""
    records, new, y = training.records, training.held_out, training.response
    K, X = population.kernel(Kernel(kernel))[:, records.individual], records.design
    inverse = np.linalg.inv(K[records.individual] + np.diag(ratio / records.weight))
    information = X.T @ inverse @ X
    b = np.linalg.solve(information, X.T @ inverse @ y)
    dual = inverse @ (y - X @ b)
    deviance = (len(y) - 2) * np.log(dual @ (y - X @ b))
    deviance += np.linalg.slogdet(information)[1] - np.linalg.slogdet(inverse)[1]
    return deviance, new.design @ b + K[new.individual] @ dual


def best_ratio(population, training):
    def deviance(log_ratio):
        return textbook(population, training, np.exp(log_ratio))[0]

    start = min(np.linspace(-12, 16, 29), key=deviance)
    return np.exp(minimize_scalar(deviance, bounds=(start - 1, start + 1)).x)


def streamed(population, route, folder, base="additive"):
    if route == "tiles":
        tiles = KernelCache(folder, N, 50)
        tiles.write_matrix(population.matrix(base))
        return replace(population, streams={base: Tiles(tiles, Dispatcher(), CPU)})
    space = MarkerSpace(population.markers, base, Dispatcher(), resident=route == "patterns")
    return replace(population, streams={base: space})


def only_fit(method, population, training, route, final=False):
    [(_, fit)] = method.fit(Batch(population, [training], final, route=route))
    return fit


def by_products(method, holding):
    solver, steps = ("reml_streamed", 5000) if isinstance(method, GBLUP) else ("path_lanczos", 1200)
    return Route(solver, holding, steps=steps, may_factorise=False)


IN_MEMORY = {
    "eigen": Route("reml_eigen"),
    "left out": Route("reml_left_out"),
    "lanczos": Route("reml_lanczos", precision="single", steps=200),
    "final": Route("reml_lanczos", steps=200),
    "stalled": Route("reml_lanczos", precision="single", steps=3),
    "rough": Route("reml_terms", terms=Solver(precise=False, pilots=1)),
    "effects first": Route("reml_terms", terms=Solver("effects first")),
    "krylov": Route("reml_terms", terms=Solver("krylov", probes=N)),
}


@pytest.mark.parametrize("route", [*IN_MEMORY, "tiles", "patterns", "store"])
@pytest.mark.parametrize(("heritability", "p", "decades"), CASES)
@pytest.mark.slow
def test_gblup_equals_the_textbook(tmp_path, route, heritability, p, decades):
    population, training = case(heritability, p, decades)
    held = population if route in IN_MEMORY else streamed(population, route, tmp_path)
    if route == "left out":
        training = replace(training, held_out=training.held_out[:1])
    chosen = IN_MEMORY.get(route) or by_products(GBLUP(), route)
    fit = only_fit(GBLUP(), held, training, chosen, final=route == "final")
    found = fit.predictor.predict(held, training.held_out).predicted
    ratio = fit.parameters["var_e"] / fit.parameters["var_g"]
    least, expected = textbook(population, training, best_ratio(population, training))
    deviance, at_own_ratio = textbook(population, training, ratio)
    assert_allclose(found, at_own_ratio, atol=2e-3)
    # With products alone, the probes' error stays: about a third of a standard error here.
    assert deviance - least < (0.02 if route in IN_MEMORY else 1)
    if route in IN_MEMORY:
        assert_allclose(found, expected, atol=5e-3)


@pytest.mark.parametrize("route", ["lanczos", "tiles", "patterns"])
@pytest.mark.parametrize(("heritability", "p", "decades"), CASES)
def test_ridge_equals_the_textbook(tmp_path, route, heritability, p, decades):
    population, training = case(heritability, p, decades)
    method = Ridge(predictors="centered", grid_size=20, inner_folds=3)
    exact = only_fit(method, population, training, Route("path_eigen"))
    chosen = Route("path_lanczos", steps=250) if route == "lanczos" else by_products(method, route)
    held = population if route == "lanczos" else streamed(population, route, tmp_path)
    fit = only_fit(method, held, training, chosen)
    ratio = fit.parameters["lambda"] / population.divisor(Kernel())
    found = fit.predictor.predict(held, training.held_out).predicted
    assert_allclose(found, textbook(population, training, ratio)[1], atol=2e-3)
    scores = exact.tuning["score"]
    assert scores[fit.tuning["chosen"]] < 1.01 * scores.min()


@pytest.mark.parametrize(("heritability", "p", "decades"), CASES)
def test_a_second_kernel_never_fits_worse_than_none(heritability, p, decades):
    population, training = case(heritability, p, decades)
    one, two = (only_fit(m, population, training, Route("reml_terms")) for m in (GBLUP(), GEBLUP()))
    assert two.parameters["log_likelihood"] > one.parameters["log_likelihood"] - 0.025


@pytest.mark.parametrize(
    ("method", "route", "module", "limit"),
    [
        (GEBLUP(), "memory", search, "MOST_ITERATIONS"),
        (GBLUP(), "patterns", lanczos, "MOST_STEPS"),
        (Ridge(predictors="centered"), "patterns", lanczos, "MOST_STEPS"),
        (Lasso(grid=(1e-3,)), "memory", descent, "MAX_SWEEPS"),
        (SPVR(degree=1, gamma=1, C=10), "memory", support, "MAX_SWEEPS"),
    ],
)
def test_a_solver_that_gives_up_fails_the_fit(monkeypatch, method, route, module, limit):
    population, training = case(0.98, 400, 0)
    monkeypatch.setattr(module, limit, 2)
    monkeypatch.setattr(lanczos, "KEPT_ENTRIES", 0)  # so that a solution takes a run of its own
    held = population if route == "memory" else streamed(population, route, None)
    outcome = only_fit(
        method, held, training, Route() if route == "memory" else by_products(method, route)
    )
    assert isinstance(outcome, FitError) and "did not converge" in str(outcome)


def test_streamed_reml_that_runs_out_of_steps_fails_the_fit():
    population, training = case(0.98, 400, 0)
    route = replace(by_products(GBLUP(), "patterns"), steps=2)
    outcome = only_fit(GBLUP(), streamed(population, "patterns", None), training, route)
    assert isinstance(outcome, FitError) and "did not converge" in str(outcome)
