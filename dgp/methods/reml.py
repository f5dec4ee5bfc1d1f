"""The choice of a REML solver for each training set, by its shape."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from dgp.fingerprints import fingerprint
from dgp.kernels.kinds import Kernel
from dgp.kernels.population import Population
from dgp.solvers.left_out import LeftOut
from dgp.solvers.mixed import Means, Solution
from dgp.solvers.reml_multi import solve_multi
from dgp.solvers.reml_single import (
    Likelihood,
    probe_likelihoods,
    solution_at,
    solve_exact,
    solve_probed,
)
from dgp.solvers.spectral import Spectrum, fixed_effects

from .batch import Batch, Records, TrainingSet
from .paths import fit_paths
from .predictors import NORMAL_95, ResidualInterval

INTERVAL_RECORDS = 4000  # left-out errors that are enough for two percentiles
USUAL_HERITABILITY = 0.8  # at most; a higher one takes Lanczos more steps
MOST_FOR_EIGEN = 1000  # individuals; beyond this a Lanczos run and one factorisation are faster


@dataclass(frozen=True)
class Estimate:
    """A set whose shared work is done. A solution holds a matrix, so it is made on demand."""

    route: str
    means: Means
    solve: Callable[[], Solution]
    likelihood: Likelihood | None = None
    interval: ResidualInterval | None = None  # where the solution has no error model

    def deviance(self) -> float:
        if self.likelihood is None:
            return self.solve().deviance
        return self.likelihood.deviance(self.likelihood.best_ratio())


def estimates(batch: Batch, kernels: Sequence[Kernel]) -> Iterator[tuple[int, Estimate]]:
    population, large = batch.population, []
    if population.streams:
        yield from _streamed(batch, *kernels)
        return
    alone = _wholes(batch) if len(kernels) == 1 else []
    for whole, positions in alone:
        yield from _left_out(batch, kernels[0], whole, positions)
    done = {k for _, positions in alone for k in positions}
    for positions in (own for own in batch.by_layout() if own[0] not in done):
        means = {k: _means(batch.sets[k]) for k in positions}
        shared = means[positions[0]]
        if len(kernels) > 1 or shared.n_within:
            for k, own in means.items():
                solve = partial(_solve_multi, population, kernels, own, batch.final)
                yield k, Estimate("average information", own, solve)
        elif len(shared.individual) <= MOST_FOR_EIGEN:
            copy = partial(population.among, kernels[0], shared.individual)
            spectrum = Spectrum.of(copy(), shared.design, shared.weight)
            for k, own in means.items():
                exact = Likelihood.exact(spectrum, own.response)
                yield k, Estimate("eigen", own, partial(solve_exact, exact, copy, own), exact)
        else:
            large.append(positions)
    if large:
        yield from _probed(batch, kernels[0], large)


def _means(training: TrainingSet) -> Means:
    records = training.records
    return Means.of(records.individual, records.design, records.weight, training.response)


def _wholes(batch: Batch) -> list[tuple[Records, list[int]]]:
    """Under leave-one-out, the sets that lack one each of the same records."""
    groups: dict[str, tuple[Records, list[int]]] = {}
    if batch.population.one_by_one and not batch.population.repeats:
        for k, own in enumerate(batch.sets):
            sides = zip(vars(own.records).values(), vars(own.held_out).values(), strict=True)
            whole = Records(*map(np.concatenate, sides))
            whole = whole[np.argsort(whole.individual)]
            if len(own.held_out) == 1:
                groups.setdefault(fingerprint(*vars(whole).values()), (whole, []))[1].append(k)
    return list(groups.values())


def _left_out(
    batch: Batch, kernel: Kernel, whole: Records, positions: list[int]
) -> Iterator[tuple[int, Estimate]]:
    matrix = batch.population.among(kernel, whole.individual)
    spectrum = Spectrum.of(matrix, whole.design, whole.weight)
    absorbed = fixed_effects(whole.design, whole.weight, matrix)
    del matrix
    for k in positions:
        training = batch.sets[k]
        rows = np.searchsorted(whole.individual, training.records.individual)
        [record] = np.searchsorted(whole.individual, training.held_out.individual)
        response = np.full(len(whole), training.response.mean())
        response[rows] = training.response
        likelihood = LeftOut.of(spectrum, response, record)
        ratio = likelihood.best_ratio()
        genetic = likelihood.quadratic(ratio) / likelihood.counts.sum()
        dual = spectrum.vectors @ (likelihood.rest(ratio) / (spectrum.values + ratio))
        response[record] -= likelihood.effect(ratio)
        fixed = fixed_effects(whole.design, whole.weight, response) - absorbed @ dual
        solve = partial(solution_at, likelihood, ratio, genetic, fixed, dual[rows])
        reach = NORMAL_95 * np.sqrt(genetic / likelihood.precision(ratio) * whole.weight[record])
        interval = ResidualInterval(-reach, reach)
        yield k, Estimate("eigen", _means(training), solve, likelihood, interval)


def _solve_multi(
    population: Population, kernels: Sequence[Kernel], means: Means, precise: bool = True
) -> Solution:
    terms = [population.among(kernel, means.individual) for kernel in kernels]
    if means.n_within:
        terms.append(np.ones(len(means.individual)))
    return solve_multi(terms, means, precise)


def _likelihoods(
    batch: Batch, kernel: Kernel, layouts: Sequence[list[int]], highest_heritability: float
) -> dict[int, Likelihood]:
    """Each set's likelihood, close where the heritability is at most the one given."""
    population, groups = batch.population, []
    for positions in layouts:
        first, problems = batch.sets[positions[0]], [batch.sets[k].problem() for k in positions]
        least = first.mean_diagonal(population, kernel) * (1 / highest_heritability - 1)
        groups.append((problems, first.split_seed, least))
    operator = batch.monitor.watching(population.operator(kernel, np.float32))
    rough = not population.streams  # in memory, factorisations correct it
    found = chain.from_iterable(probe_likelihoods(operator, population.size, groups, rough=rough))
    return dict(zip(chain.from_iterable(layouts), found, strict=True))


def _probed(
    batch: Batch, kernel: Kernel, layouts: Sequence[list[int]]
) -> Iterator[tuple[int, Estimate]]:
    for k, likelihood in _likelihoods(batch, kernel, layouts, USUAL_HERITABILITY).items():
        means = _means(batch.sets[k])
        copy = partial(batch.population.among, kernel, means.individual)
        solve = partial(solve_probed, likelihood, copy, means, precise=batch.final)
        yield k, Estimate("lanczos", means, solve, likelihood)


def _streamed(batch: Batch, kernel: Kernel) -> Iterator[tuple[int, Estimate]]:
    """With products alone. The intervals come from inner folds."""
    likelihoods = _likelihoods(batch, kernel, batch.by_layout(), USUAL_HERITABILITY)
    high = [[k] for k, own in likelihoods.items() if own.heritability() > USUAL_HERITABILITY]
    if high:
        likelihoods |= _likelihoods(batch, kernel, high, 0.98)
    ratios = np.array([[likelihoods[k].best_ratio()] for k in range(len(batch.sets))])
    for k, path in fit_paths(batch, kernel, ratios, 10, enough=INTERVAL_RECORDS):
        training, likelihood = batch.sets[k], likelihoods[k]
        ratio = float(ratios[k, 0])
        genetic = likelihood.quadratic(ratio) / likelihood.counts.sum()
        solution = solution_at(likelihood, ratio, genetic, path.fixed, path.dual)
        solve = partial(replace, solution, converged=path.settled)
        yield k, Estimate(path.route, _means(training), solve, likelihood, path.interval)
