"""REML for one kernel and one record per individual, where sets can share most of the work."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from dgp.methods.products import UNSOLVED
from dgp.models.batch import Batch, ErrorDraws, Predictor, TrainingSet
from dgp.models.predictors import NORMAL_95, KernelPredictor, ResidualInterval
from dgp.models.terms import INDIVIDUAL, Term
from dgp.models.wholes import Whole, wholes
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.relations import Genomic
from dgp.solvers.linear.left_out import LeftOut
from dgp.solvers.linear.mixed import NotConverged, Solution
from dgp.solvers.linear.reml_single import (
    Likelihood,
    solution_at,
    solve_exact,
    solve_probed,
)
from dgp.solvers.linear.spectral import Spectrum, fixed_effects
from dgp.solvers.linear.subsets import Subset

from .fitted import Fitted, column_means_of, doubt_of
from .predictors import MixedPredictor
from .probed import ProbedSets

if TYPE_CHECKING:
    from .general import TermsFit


@dataclass(frozen=True)
class Pending:
    """A set whose shared work is done. Its fit holds a matrix, so it is only made on demand."""

    finish: Callable[[], Fitted]
    likelihood: Likelihood | None = None  # which compares kernels without finishing


def genetic_term(kernel: Kernel) -> Term:
    return Term("g", {INDIVIDUAL: Genomic(kernel)})


def pending_fits(batch: Batch, kernel: Kernel) -> Iterator[tuple[int, Pending]]:
    solver = batch.route.solver
    if solver == "reml_streamed":
        yield from _by_products(batch, kernel)
        return
    if solver == "reml_lanczos":
        for k, likelihood in ProbedSets(batch, kernel).likelihoods.items():
            finish = partial(_finish_probed, batch, batch.sets[k], kernel, likelihood)
            yield k, Pending(finish, likelihood if likelihood.holds_optimum() else None)
        return
    shared = [w for w in wholes(batch) if w.is_shared(batch)] if solver == "reml_left_out" else []
    for whole in shared:
        yield from _left_out(batch, kernel, whole)
    done = {layout[0] for whole in shared for layout in whole.layouts}
    for positions in (group for group in batch.by_layout() if group[0] not in done):
        rows, design, weight = batch.sets[positions[0]].records.arrays
        copy = partial(batch.population.among, kernel, rows)
        spectrum = Spectrum.of(copy(), design, weight)
        for k in positions:
            exact = Likelihood.exact(spectrum, batch.sets[k].response)
            solve = partial(solve_exact, exact, copy, batch.sets[k].problem())
            yield k, Pending(partial(_fitted, batch, batch.sets[k], kernel, "eigen", solve), exact)


def _fitted(
    batch: Batch,
    training: TrainingSet,
    kernel: Kernel,
    route: str,
    solve: Callable[[], Solution],
    interval: ResidualInterval | None = None,
) -> Fitted:
    """Solve and assemble a fit. A given `interval` replaces the solution's error model."""
    found, rows = solve(), training.records.individual
    if interval:
        dual = found.variances[0] * found.dual
        predictor: Predictor = KernelPredictor(found.fixed, kernel, rows, dual, interval)
    else:
        predictor = _with_errors(batch, training, kernel, found)
    return _assembled(training, kernel, found, predictor, route)


def _assembled(
    training: TrainingSet, kernel: Kernel, found: Solution, predictor: Predictor, route: str
) -> Fitted:
    rows = training.records.individual
    estimates = found.variances, found.covariance, found.at_bound, found.deviance
    terms, names = [genetic_term(kernel)], ["var_g", "var_e"]
    return Fitted(predictor, route, terms, {INDIVIDUAL: rows}, names, *estimates)


def _with_errors(batch: Batch, training: TrainingSet, kernel: Kernel, found: Solution) -> Predictor:
    term, units = genetic_term(kernel), {INDIVIDUAL: training.records.individual}
    errors, variances, se = (
        found.errors,
        found.error_variances,
        np.sqrt(found.covariance.diagonal()),
    )
    if found.variances[1] < se[1]:
        general = _general(batch, training, kernel)
        if point := general.search.cautious(found.variances, found.covariance):
            errors, variances = general.errors_at(point)
    assert errors is not None and variances is not None
    return MixedPredictor(
        found.fixed,
        (term,),
        found.variances[:1],
        units,
        found.dual,
        errors,
        variances,
        doubt_of(batch.population, term, units, training.response, found.variances[0], se[0]),
        column_means_of(batch, term, units),
    )


def _general(batch: Batch, training: TrainingSet, kernel: Kernel) -> "TermsFit":
    from .general import TermsFit

    precise = replace(batch.route, terms=replace(batch.route.terms, precise=True))
    return TermsFit(replace(batch, route=precise), training, [genetic_term(kernel)])


def _left_out(batch: Batch, kernel: Kernel, shared: Whole) -> Iterator[tuple[int, Pending]]:
    whole = shared.records
    matrix = batch.population.among(kernel, whole.individual)
    spectrum = Spectrum.of(matrix, whole.design, whole.weight)
    absorbed = fixed_effects(whole.design, whole.weight, matrix)
    del matrix
    for k in chain.from_iterable(shared.layouts):
        training = batch.sets[k]
        subset = Subset(spectrum, rows := shared.rows_of(training))
        [record], response = (
            subset.absent,
            subset.padded(training.response, training.response.mean()),
        )
        likelihood = LeftOut.of(spectrum, response, record)
        ratio = likelihood.best_ratio()
        genetic = likelihood.genetic(ratio)
        dual = spectrum.vectors @ (likelihood.rest(ratio) / (spectrum.values + ratio))
        response[record] -= likelihood.effect(ratio)
        fixed = fixed_effects(whole.design, whole.weight, response) - absorbed @ dual
        solve = partial(
            solution_at, likelihood, training.problem(), ratio, genetic, fixed, dual[rows]
        )
        reach = NORMAL_95 * np.sqrt(genetic / likelihood.precision(ratio) * whole.weight[record])
        finish = partial(
            _fitted, batch, training, kernel, "eigen", solve, ResidualInterval(-reach, reach)
        )
        yield k, Pending(finish, likelihood)


def _finish_probed(
    batch: Batch, training: TrainingSet, kernel: Kernel, likelihood: Likelihood
) -> Fitted:
    """Finish a probed fit. If the optimum lies beyond the Lanczos run, that only gives a start."""
    if likelihood.holds_optimum():
        copy = partial(batch.population.among, kernel, training.records.individual)
        precise = batch.route.precision == "double"
        with suppress(NotConverged):
            solve = partial(solve_probed, likelihood, copy, training.problem(), precise)
            return _fitted(batch, training, kernel, "lanczos", solve)
    ratio = likelihood.best_ratio()
    return _general(batch, training, kernel).fitted(
        likelihood.genetic(ratio) * np.array([1, ratio])
    )


def _unsolved() -> Fitted:
    raise NotConverged(UNSOLVED)


def _by_products(batch: Batch, kernel: Kernel) -> Iterator[tuple[int, Pending]]:
    """Fit without a factorisation, and so without exact errors."""
    probed = ProbedSets(batch, kernel)
    known = {k: found for k, found in probed.likelihoods.items() if found.holds_optimum()}
    ratios = {k: found.best_ratio() for k, found in known.items()}
    solved = probed.solved(ratios)
    del probed
    for k, training in enumerate(batch.sets):
        if k not in solved:
            yield k, Pending(_unsolved)
            continue
        fit, interval, spread = solved[k]
        at = training.problem(), ratios[k], known[k].genetic(ratios[k])
        found = solution_at(known[k], *at, fit.fixed, fit.dual)
        predictor, route = fit.predictor(batch, training, kernel, interval), batch.route.place
        fitted = _assembled(training, kernel, found, predictor, f"lanczos{route}")
        finish = partial(_with_draws, batch, training, kernel, replace(fitted, spreads=[spread]))
        yield k, Pending(finish, known[k])


def _with_draws(batch: Batch, training: TrainingSet, kernel: Kernel, fitted: Fitted) -> Fitted:
    at = fitted.parameters, float(np.sqrt(fitted.covariance[0, 0]))
    return replace(fitted, error_draws=draws_of_one_kernel(batch, training, kernel, *at))


def draws_of_one_kernel(
    batch: Batch, training: TrainingSet, kernel: Kernel, variances: np.ndarray, se: float
) -> ErrorDraws | None:
    """Error draws, if the route asks for them. `se` is the first variance's standard error."""
    if not batch.route.error_draws:
        return None
    from .general import TermsFit

    return TermsFit(batch, training, [genetic_term(kernel)]).error_draws(variances, se)
