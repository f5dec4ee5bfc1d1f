"""Traits simulated under a fitted mixed model and predicted by it, for its reliabilities."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from dgp.methods.products import UNSOLVED
from dgp.models.batch import Batch, ErrorDraws, TrainingSet
from dgp.models.predictors import effects_per_allele
from dgp.models.terms import INDIVIDUAL, OWN_EFFECT, Term
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.genomic.marker_space import MarkerSpace
from dgp.relationships.population import Population
from dgp.relationships.relations import Genomic
from dgp.solvers.linear.lanczos import solve
from dgp.solvers.linear.mixed import NotConverged
from dgp.solvers.terms.krylov import Krylov

AT_ONCE = 16
TOLERANCE = 0.03  # its square is the share of the estimates' variance that a solution may lack
# Takes simulated genetic values, draws records for them, and estimates the first term's effects.
Estimator = Callable[[MarkerSpace, np.ndarray, np.random.Generator], np.ndarray]


def _kernel(term: Term) -> Kernel | None:
    match list(term.relations.items()):
        case [(factor, Genomic(kernel))] if factor == INDIVIDUAL:
            return kernel
    return None


def by_krylov(system: Krylov, units: np.ndarray) -> Estimator:
    """An estimator that solves with `system`, whose units are the individuals `units`."""

    def estimates(space: MarkerSpace, genetic: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        responses = system.equations.Z @ genetic[:, units].T + system.prior.noise(rng, AT_ONCE)
        duals = np.zeros(genetic.shape, np.float32)
        duals[:, units] = system.roughly(responses, TOLERANCE)[0].T
        return system.prior.kernel_variances[0] * space.to_markers(duals)

    return estimates


def on_sums(batch: Batch, training: TrainingSet, variances: np.ndarray) -> Estimator:
    """An estimator for one kernel whose Z'Z is held, which reads the individuals once a solve."""
    problem, (var_g, var_e) = training.problem(), variances
    sd, penalty = np.sqrt(var_e / problem.weight), np.full(AT_ONCE, var_e / var_g)
    enough = TOLERANCE * np.sqrt(var_g / (var_g + np.mean(sd**2)))

    def estimates(space: MarkerSpace, genetic: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        responses = genetic[:, problem.individual] + sd * rng.standard_normal((AT_ONCE, len(sd)))
        problems = [replace(problem, response=response) for response in responses]
        operator = batch.monitor.watching(space.among_markers())
        effects, solved = solve(operator, batch.population.size, problems, penalty, enough)
        if not solved.all():
            raise NotConverged(UNSOLVED)
        return effects

    return estimates


def error_draws(
    batch: Batch,
    terms: Sequence[Term],
    variances: np.ndarray,
    estimator: Estimator,
    seed: int,
    doubt: float,
) -> ErrorDraws:
    """Simulate and estimate the route's number of traits. `variances` start with the `terms`'."""
    population, rng = batch.population, np.random.default_rng(seed)
    kernel, space_of = _kernel(terms[0]), cache(population.marker_space)
    assert kernel and population.markers
    (variance, *others), space = variances[: len(terms)].tolist(), space_of(kernel)
    shape = batch.route.error_draws, population.markers.n_markers
    estimates, errors = np.empty((2, *shape), np.float32)
    for first in range(0, shape[0], AT_ONCE):
        effects = np.sqrt(variance) * rng.standard_normal((AT_ONCE, shape[1]))
        genetic = space.to_individuals(effects)
        for term, size in zip(terms[1:], others, strict=True):
            genetic += np.sqrt(size) * _values(population, term, space_of, rng)
        found, rows = estimator(space, genetic, rng), slice(first, first + AT_ONCE)
        estimates[rows] = effects_per_allele(population, kernel, found)
        errors[rows] = effects_per_allele(population, kernel, effects - found)
    of_effects = variance * effects_per_allele(population, kernel, np.ones(shape[1])) ** 2
    return ErrorDraws(estimates, errors, of_effects, doubt / variance, estimates[:0].copy())


def _values(
    population: Population,
    term: Term,
    space_of: Callable[[Kernel], MarkerSpace],
    rng: np.random.Generator,
) -> np.ndarray:
    """Draws of a term of variance 1. The product of two additive ones has the covariance G ∘ G."""
    if not (kernel := _kernel(term)):
        assert term == OWN_EFFECT
        return rng.standard_normal((AT_ONCE, population.size))
    space = space_of(kernel if kernel.is_linear else Kernel("additive"))

    def linear() -> np.ndarray:
        return space.to_individuals(rng.standard_normal((AT_ONCE, space.markers.n_markers)))

    if kernel.is_linear:
        return linear()
    return linear() * linear() / np.sqrt(population.margins("additive").mean_square)
