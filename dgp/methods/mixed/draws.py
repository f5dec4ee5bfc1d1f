"""Traits simulated under a fitted mixed model and predicted by it, for its reliabilities."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from dgp.models.batch import Batch, ErrorDraws
from dgp.models.predictors import effects_per_allele
from dgp.models.terms import INDIVIDUAL, OWN_EFFECT, Term
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.genomic.marker_space import MarkerSpace
from dgp.relationships.population import Population
from dgp.relationships.relations import Genomic
from dgp.solvers.terms.krylov import Krylov

AT_ONCE = 16
TOLERANCE = 0.03  # its square is the share of the estimates' variance that a solution may lack


def can_be_drawn(population: Population, terms: Sequence[Term]) -> bool:
    """Whether the breeding value is linear in the markers, and the other terms can be simulated."""
    kernels = [_kernel(term) for term in terms if term != OWN_EFFECT]
    if not population.markers or None in kernels:
        return False
    first, *_ = known = list(filter(None, kernels))
    by_markers = all(population.base_of(kernel) != "supplied" for kernel in known)
    return (
        by_markers and first.is_linear and all(k.is_linear or k.kind == "epistatic" for k in known)
    )


def _kernel(term: Term) -> Kernel | None:
    match list(term.relations.items()):
        case [(factor, Genomic(kernel))] if factor == INDIVIDUAL:
            return kernel
    return None


def error_draws(
    batch: Batch, system: Krylov, terms: Sequence[Term], units: np.ndarray, seed: int, doubt: float
) -> ErrorDraws:
    """`units` are the individuals of the system's units."""
    population, prior, rng = batch.population, system.prior, np.random.default_rng(seed)
    kernel, space_of = _kernel(terms[0]), cache(population.marker_space)
    assert kernel and population.markers
    (variance, *others), space = prior.kernel_variances.tolist(), space_of(kernel)
    shape = batch.route.error_draws, population.markers.n_markers
    estimates, errors = np.empty((2, *shape), np.float32)
    for first in range(0, shape[0], AT_ONCE):
        effects = np.sqrt(variance) * rng.standard_normal((AT_ONCE, shape[1]))
        genetic = space.to_individuals(effects)
        for term, size in zip(terms[1:], others, strict=True):
            genetic += np.sqrt(size) * _values(population, term, space_of, rng)
        responses = system.equations.Z @ genetic[:, units].T + prior.noise(rng, AT_ONCE)
        duals = np.zeros((AT_ONCE, population.size), np.float32)
        duals[:, units] = system.roughly(responses, TOLERANCE)[0].T
        found, rows = variance * space.to_markers(duals), slice(first, first + AT_ONCE)
        estimates[rows] = effects_per_allele(population, kernel, found)
        errors[rows] = effects_per_allele(population, kernel, effects - found)
    variances = variance * effects_per_allele(population, kernel, np.ones(shape[1])) ** 2
    return ErrorDraws(estimates, errors, variances, doubt / variance, estimates[:0].copy())


def _values(
    population: Population,
    term: Term,
    space_of: Callable[[Kernel], MarkerSpace],
    rng: np.random.Generator,
) -> np.ndarray:
    """Draws of a term of variance 1. The product of two additive ones has the covariance G ∘ G."""
    if not (kernel := _kernel(term)):
        return rng.standard_normal((AT_ONCE, population.size))
    space = space_of(kernel if kernel.is_linear else Kernel("additive"))

    def linear() -> np.ndarray:
        return space.to_individuals(rng.standard_normal((AT_ONCE, space.markers.n_markers)))

    if kernel.is_linear:
        return linear()
    return linear() * linear() / np.sqrt(population.margins("additive").mean_square)
