from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from dgp.relationships.layout import Fields, Independent
from dgp.solvers.linear.mixed import NotConverged
from dgp.solvers.linear.operators import Operator
from dgp.solvers.terms import krylov, search
from dgp.solvers.terms.choice import Solver
from dgp.solvers.terms.cholesky import Pattern
from dgp.solvers.terms.model import Covariance, Effect, Model
from dgp.solvers.terms.search import Point, Search
from tests import textbook

SOLVERS = [Solver("units first"), Solver("effects first"), Solver("krylov", probes=10**6)]
each_solver = pytest.mark.parametrize("solver", SOLVERS, ids=lambda solver: solver.name)
TRUTH = (1.0, 0.3, 0.5, 1.0, 0.4, 0.7, 0.5)


class Trials:
    """Two fields with gaps, in blocks, of related lines and three checks, with a date."""

    def __init__(self, seed, truth=TRUTH, lines=50, shapes=((9, 8), (7, 11)), spread=0.3):
        rng, self.fields = np.random.default_rng(seed), Fields(np.array(shapes))
        places = np.vstack(
            [np.argwhere(np.ones((k + 1, *s)))[-np.prod(s) :] for k, s in enumerate(shapes)]
        )
        plot = np.flatnonzero(rng.random(len(places)) > 0.05)
        self.places, n = places[plot].T, len(plot)
        self.block = np.unique(self.places[0] * 100 + self.places[1] // 2, return_inverse=True)[1]
        entry = rng.permutation(np.arange(n) % (lines + 3))
        self.unit, markers = np.where(entry < lines, entry, -1), rng.normal(size=(lines, 30))
        self.K, self.Z = markers @ markers.T / 30, textbook.indicators(entry)[:, :lines]
        self.weight = np.exp(rng.normal(size=n) * spread)
        design = np.column_stack([np.ones(n), 45_000 + rng.normal(size=n)])
        # One trial's column is implied by the intercept and the other's.
        levels = np.hstack(
            [textbook.indicators(self.places[0]), textbook.indicators(entry)[:, lines:]]
        )
        self.X = np.hstack([design, levels[:, 1:]])
        values, vectors = np.linalg.eigh(self.covariance(*truth))
        self.y = self.X @ rng.normal(size=self.X.shape[1]) + vectors @ (
            np.sqrt(np.abs(values)) * rng.normal(size=n)
        )
        blocks, plots = textbook.indicators(self.block), np.eye(len(places))[plot]
        effects = [
            Effect(sparse.csr_array(blocks), Independent(blocks.shape[1]).precision),
            Effect(sparse.csr_array(plots), self.fields.precision, 2),
        ]
        kernels = [Covariance(self.K, self.K.diagonal().mean()), Covariance(np.ones(lines), 1)]
        self.model = Model(
            self.y, self.weight, design, sparse.csr_array(levels), effects, self.unit, kernels
        )

    def covariance(self, var_g, var_own, var_block, var_field, var_e, *rhos):
        V = self.Z @ (var_g * self.K + var_own * np.eye(len(self.K))) @ self.Z.T
        V += var_block * textbook.same(self.block) + var_field * textbook.field(*self.places, *rhos)
        return V + np.diag(var_e / self.weight)

    def centred(self):
        return self.X - self.X[:, 1].mean() * np.eye(self.X.shape[1])[1]


@cache
def reference(seed):
    trials = Trials(seed)
    return trials, *textbook.reml(trials.y, trials.centred(), trials.covariance, 5, 2)


@pytest.mark.parametrize("seed", range(5))
def test_the_sparse_factorisation_is_the_dense_one(seed):
    rng = np.random.default_rng(seed)
    half = sparse.random_array((90, 60), density=0.04, rng=rng, format="csr")
    matrix = sparse.csr_array(half.T @ half + sparse.eye_array(60))
    factor, dense = Pattern.of(matrix).factorised(matrix), matrix.toarray()
    right = rng.normal(size=(60, 3))
    assert_allclose(factor.solve(right), np.linalg.solve(dense, right))
    assert factor.log_determinant == pytest.approx(np.linalg.slogdet(dense)[1])
    other = matrix.multiply(matrix).tocsr()
    assert_allclose(factor.traces([other]), np.trace(np.linalg.solve(dense, other.toarray())))


def test_implied_columns_are_passed_over():
    rng = np.random.default_rng(0)
    block = rng.integers(30, size=200)
    X = np.hstack([np.ones((200, 1)), textbook.indicators(block), textbook.indicators(block // 5)])
    gram = sparse.csr_array(X.T @ X)
    kept = Pattern.of(gram).factorised(gram, 1e-9).independent
    assert len(kept) == np.linalg.matrix_rank(X[:, kept]) == np.linalg.matrix_rank(X)


@each_solver
def test_likelihood_slope_and_solution_at_given_parameters(solver):
    trials, at = Trials(1), np.array([0.8, 0.2, 0.3, 1.4, 0.6, 0.6, -0.3])
    found = Search(trials.model, solver)
    point = Point(found, at / found.units)

    def solved(parameters):
        return textbook.Solved(trials.y, trials.centred(), trials.covariance(*parameters))

    assert -point.deviance / 2 == pytest.approx(solved(at).log_likelihood, abs=1e-6)
    assert_allclose(point.solved.dual[:, 0], trials.Z.T @ solved(at).dual, atol=1e-6)
    steps = 1e-5 * np.eye(7)
    slope = [(solved(at - d).log_likelihood - solved(at + d).log_likelihood) / 1e-5 for d in steps]
    assert_allclose(point.slope / found.units, slope, atol=1e-4)


@each_solver
@pytest.mark.parametrize("seed", [1, 2])
def test_blocks_and_a_field_match_textbook_reml(solver, seed):
    trials, parameters, expected = reference(seed)
    point = Search(trials.model, solver).optimum().point
    assert -point.deviance / 2 == pytest.approx(expected.log_likelihood, abs=1e-4)
    assert_allclose(point.parameters, parameters, atol=2e-3)
    assert_allclose(
        trials.K @ point.solved.dual[:, 0], trials.K @ trials.Z.T @ expected.dual, atol=2e-3
    )


def test_a_few_probes_come_within_a_fraction_of_the_standard_errors():
    trials = Trials(3, lines=300, shapes=((20, 25), (18, 30)))
    exact = Search(trials.model, Solver("effects first")).optimum()
    kernels = [Covariance(Operator.of(trials.K.astype(np.float32)), 1), trials.model.kernels[1]]
    model = Model(**vars(trials.model) | {"kernels": kernels})
    found = Search(model, Solver("krylov", precise=False, probes=64)).optimum()
    errors = np.sqrt(exact.covariance.diagonal())
    assert (np.abs(found.point.parameters - exact.point.parameters) < 0.5 * errors).all()
    assert found.point.deviance == pytest.approx(exact.point.deviance, abs=10)


@each_solver
@pytest.mark.parametrize(
    ("truth", "spread"),
    [
        ((0, 0, 0, 0, 1, 0, 0), 0.3),  # nothing but noise
        ((1, 0, 0, 0, 0.001, 0, 0), 0.3),
        ((1, 0, 0, 3, 0, 0.95, 0.9), 0.3),  # no nugget
        ((1, 0.3, 1e4, 1, 0.4, 0.7, 0.5), 0.3),
        (TRUTH, 4),  # weights from 1e-4 to 1e4
    ],
)
def test_extremes_end_at_an_optimum(solver, truth, spread):
    trials = Trials(4, truth, spread=spread)
    point = Search(trials.model, solver).optimum().point

    def likelihood(parameters):
        return textbook.Solved(
            trials.y, trials.centred(), trials.covariance(*parameters)
        ).log_likelihood

    best = likelihood(point.parameters)
    assert -point.deviance / 2 == pytest.approx(best, abs=1e-3)
    for factors in 1 + 0.02 * np.vstack([np.eye(7), -np.eye(7)]):
        nearby = point.parameters * factors
        nearby[5:] = np.clip(nearby[5:], -0.995, 0.995)
        assert likelihood(nearby) < best + 2e-3


@pytest.mark.parametrize("name", ["units first", "effects first"])
def test_a_pilot_and_single_precision_change_little(name):
    trials, parameters, _ = reference(1)
    found = Search(trials.model, Solver(name, precise=False, pilots=1)).optimum()
    assert (
        np.abs(found.point.parameters - parameters) < 0.1 * np.sqrt(found.covariance.diagonal())
    ).all()


@pytest.mark.parametrize(("module", "limit"), [(search, "MOST_ITERATIONS"), (krylov, "MOST_STEPS")])
def test_a_search_that_is_cut_short_gives_no_answer(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(NotConverged):
        Search(Trials(1).model, SOLVERS[-1]).optimum()


def test_the_ridge_between_a_rough_trend_and_the_residual_is_climbed():
    for seed in range(25):
        trials = Trials(seed, (1, 0, 0.5, 1, 1, 0.2, 0.1))
        model = replace(trials.model, kernels=[], unit=np.full(len(trials.y), -1))
        point = Search(model, Solver("effects first")).optimum().point
        inside = (point.shares > 1e-3) & (np.abs(point.shares) < 0.99)
        assert np.abs(point.slope * point.shares)[inside].max() < 0.1
