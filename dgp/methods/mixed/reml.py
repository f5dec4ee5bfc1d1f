"""REML for each training set of a batch, by the solver that its route names."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from dgp.io.fingerprints import fingerprint
from dgp.methods.penalised.paths import UNSOLVED, fit_at
from dgp.models.batch import Batch, FitError, Records, TrainingSet
from dgp.models.predictors import NORMAL_95, ResidualInterval
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.population import Population
from dgp.solvers.linear.left_out import LeftOut
from dgp.solvers.linear.mixed import ErrorModel, Means, NotConverged, Solution
from dgp.solvers.linear.reml_multi import cautious_errors, solve_multi
from dgp.solvers.linear.reml_single import (
    Likelihood,
    probe_likelihoods,
    solution_at,
    solve_exact,
    solve_probed,
)
from dgp.solvers.linear.spectral import Spectrum, fixed_effects

INTERVAL_RECORDS = 4000  # left-out errors that are enough for two percentiles


@dataclass(frozen=True)
class Pending:
    """A set whose shared work is done. A solution holds a matrix, so it is made on demand."""

    route: str
    means: Means
    solve: Callable[[], Solution]
    likelihood: Likelihood | None = None
    interval: ResidualInterval | None = None  # where the solution has no error model


def deviances(batch: Batch, kernels: Sequence[Kernel], rivals: Sequence[Pending]) -> np.ndarray:
    """Of one set under each of several kernels, on one scale. NaN where it is not known."""
    found = [own.likelihood for own in rivals]
    if not batch.route.may_factorise or all(found):
        return np.array([own.deviance(own.best_ratio()) if own else np.nan for own in found])
    pairs = zip(kernels, rivals, strict=True)
    solve = partial(_solve_multi, batch.population, pilots=batch.route.pilots)
    return np.array([solve([k], rival.means).deviance for k, rival in pairs])


def estimates(batch: Batch, kernels: Sequence[Kernel]) -> Iterator[tuple[int, Pending]]:
    population, route, large = batch.population, batch.route, []
    if route.solver == "reml_streamed":
        yield from _streamed(batch, *kernels)
        return
    alone = _wholes(batch) if route.solver == "reml_left_out" else []
    for whole, positions in alone:
        yield from _left_out(batch, kernels[0], whole, positions)
    done = {k for _, positions in alone for k in positions}
    for positions in (own for own in batch.by_layout() if own[0] not in done):
        means = {k: _means(batch.sets[k]) for k in positions}
        shared = means[positions[0]]
        if route.solver == "reml_information" or len(kernels) > 1 or shared.n_within:
            precise = route.precision == "double"
            for k, own in means.items():
                solve = partial(
                    _solve_multi, population, kernels, own, precise, pilots=route.pilots
                )
                yield k, Pending("average information", own, solve)
        elif route.solver != "reml_lanczos":
            copy = partial(population.among, kernels[0], shared.individual)
            spectrum = Spectrum.of(copy(), shared.design, shared.weight)
            for k, own in means.items():
                exact = Likelihood.exact(spectrum, own.response)
                yield k, Pending("eigen", own, partial(solve_exact, exact, copy, own), exact)
        else:
            large.append(positions)
    if large:
        yield from _probed(batch, kernels[0], large)


def _means(training: TrainingSet) -> Means:
    records = training.records
    return Means.of(records.individual, records.design, records.weight, training.response)


def _wholes(batch: Batch) -> list[tuple[Records, list[int]]]:
    """Group leave-one-out sets by the records that they were cut from, to share a decomposition."""
    groups: dict[str, tuple[Records, list[int]]] = {}
    for k, own in enumerate(batch.sets):
        sides = zip(vars(own.records).values(), vars(own.held_out).values(), strict=True)
        whole = Records(*map(np.concatenate, sides))
        whole = whole[np.argsort(whole.individual)]
        if len(own.held_out) == 1:
            groups.setdefault(fingerprint(*vars(whole).values()), (whole, []))[1].append(k)
    return list(groups.values())


def _left_out(
    batch: Batch, kernel: Kernel, whole: Records, positions: list[int]
) -> Iterator[tuple[int, Pending]]:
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
        genetic = likelihood.genetic(ratio)
        dual = spectrum.vectors @ (likelihood.rest(ratio) / (spectrum.values + ratio))
        response[record] -= likelihood.effect(ratio)
        fixed = fixed_effects(whole.design, whole.weight, response) - absorbed @ dual
        solve = partial(solution_at, likelihood, ratio, genetic, fixed, dual[rows])
        reach = NORMAL_95 * np.sqrt(genetic / likelihood.precision(ratio) * whole.weight[record])
        interval = ResidualInterval(-reach, reach)
        yield k, Pending("eigen", _means(training), solve, likelihood, interval)


def _terms(population: Population, kernels: Sequence[Kernel], means: Means) -> list[np.ndarray]:
    terms = [population.among(kernel, means.individual) for kernel in kernels]
    return terms + [np.ones(len(means.individual))] * bool(means.n_within)


def _solve_multi(
    population: Population,
    kernels: Sequence[Kernel],
    means: Means,
    precise: bool = True,
    start: np.ndarray | None = None,
    pilots: int = 0,
) -> Solution:
    return solve_multi(_terms(population, kernels, means), means, precise, start, pilots)


def error_model(
    population: Population, kernels: Sequence[Kernel], means: Means, solution: Solution
) -> tuple[np.ndarray | None, ErrorModel]:
    """With the variances that it rests on, where caution made those differ from the estimates."""
    assert solution.errors is not None
    doubtful = solution.variances**2 < solution.covariance.diagonal()
    if not doubtful[len(kernels) :].any():
        return None, solution.errors
    return cautious_errors(_terms(population, kernels, means), means, solution)


def _likelihoods(
    batch: Batch, kernel: Kernel, layouts: Sequence[list[int]]
) -> dict[int, Likelihood]:
    population, groups = batch.population, []
    for positions in layouts:
        first, problems = batch.sets[positions[0]], [batch.sets[k].problem() for k in positions]
        groups.append((problems, first.split_seed, first.mean_diagonal(population, kernel)))
    operator = batch.monitor.watching(population.operator(kernel, np.float32))
    rough = batch.route.may_factorise  # which corrects it
    found = probe_likelihoods(operator, population.size, groups, batch.route.steps, rough=rough)
    return dict(zip(chain.from_iterable(layouts), found, strict=True))


def _probed(
    batch: Batch, kernel: Kernel, layouts: Sequence[list[int]]
) -> Iterator[tuple[int, Pending]]:
    for k, likelihood in _likelihoods(batch, kernel, layouts).items():
        means, holds = _means(batch.sets[k]), likelihood.holds_optimum()
        solve = partial(_solve_probed, batch, kernel, likelihood, means)
        route = "lanczos" if holds else "average information"
        yield k, Pending(route, means, solve, likelihood if holds else None)


def _solve_probed(batch: Batch, kernel: Kernel, likelihood: Likelihood, means: Means) -> Solution:
    """A high heritability may lie beyond the Lanczos run, which then only gives a start."""
    if likelihood.holds_optimum():
        with suppress(NotConverged):
            copy = partial(batch.population.among, kernel, means.individual)
            return solve_probed(likelihood, copy, means, precise=batch.route.precision == "double")
    ratio = likelihood.best_ratio()
    start = likelihood.genetic(ratio) * np.array([1, ratio])
    return _solve_multi(batch.population, [kernel], means, start=start)


def _unsolved() -> Solution:
    raise NotConverged(UNSOLVED)


def _streamed(batch: Batch, kernel: Kernel) -> Iterator[tuple[int, Pending]]:
    """With products alone. The intervals come from inner folds."""
    likelihoods = _likelihoods(batch, kernel, batch.by_layout())
    ratios = {k: own.best_ratio() for k, own in likelihoods.items() if own.holds_optimum()}
    known, paths = replace(batch, sets=[batch.sets[k] for k in ratios]), {}
    if ratios:
        found = fit_at(known, kernel, np.array(list(ratios.values())), 10, INTERVAL_RECORDS)
        paths = {k: path for k, (_, path) in zip(ratios, found, strict=True)}
    for k, likelihood in likelihoods.items():
        means, path = _means(batch.sets[k]), paths.get(k)
        if path is None or isinstance(path, FitError):
            yield k, Pending("lanczos", means, _unsolved)
            continue
        genetic = likelihood.genetic(ratios[k])
        solve = partial(solution_at, likelihood, ratios[k], genetic, path.fixed, path.dual)
        yield k, Pending(path.route, means, solve, likelihood, path.interval)
