"""GBLUP and its extensions: y = X b + g_1 + … + e, with g_k ~ N(0, var_k K_k), by REML."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from dgp.kernels.kinds import Kernel
from dgp.kernels.population import Population, Targets
from dgp.solvers.mixed import ErrorModel, Solution
from dgp.solvers.reml_single import probe_count

from .base import Fits, Method
from .batch import Batch, Fit, FitError, Note, Prediction, Predictor, Records
from .paths import lanczos_bytes
from .predictors import NORMAL_95, KernelPredictor, effects_of_dual, grid_end_notes
from .reml import Estimate, estimates


@dataclass(frozen=True)
class MixedPredictor:
    """The first kernel gives the breeding value, and all of them the genetic value."""

    fixed: np.ndarray
    kernels: tuple[Kernel, ...]
    variances: np.ndarray  # by kernel
    var_individual: float
    var_e: float
    individuals: np.ndarray
    dual: np.ndarray
    errors: ErrorModel

    def predict(self, targets: Targets, records: Records) -> Prediction:
        rows, owner = np.unique(records.individual, return_inverse=True)
        terms = list(zip(self.variances, self.kernels, strict=True))
        between = [v * targets.between(kernel, rows, self.individuals) for v, kernel in terms]
        own = [v * targets.diagonal(kernel, rows) for v, kernel in terms]
        values = [covariance @ self.dual for covariance in between]
        pev, overlap = self.errors.of_effect(own[0], between[0])
        total = genetic = np.sum(values, axis=0)
        error = pev
        if len(terms) > 1 or self.var_individual:
            same = self.var_individual * targets.same(rows, self.individuals)
            error, overlap = self.errors.of_effect(
                np.sum(own, axis=0) + self.var_individual, sum(between, same)
            )
            total = total + same @ self.dual
        error = error[owner] + self.errors.of_fixed(records.design, overlap[owner])
        reach = NORMAL_95 * np.sqrt(np.maximum(error, 0) + self.var_e / records.weight)
        predicted = records.design @ self.fixed + total[owner]
        reliability = np.clip(1 - pev / np.maximum(own[0], np.finfo(float).tiny), 0, 1)
        return Prediction(
            predicted,
            predicted - reach,
            predicted + reach,
            genetic=genetic[owner],
            gebv=values[0][owner],
            pev=pev[owner],
            reliability=reliability[owner],
        )

    def marker_effects(self, population: Population) -> np.ndarray | None:
        if len(self.kernels) > 1:
            return None
        dual = self.variances[0] * self.dual
        return effects_of_dual(population, self.kernels[0], self.individuals, dual)


def _fit(population: Population, kernels: Sequence[Kernel], estimate: Estimate) -> Fit | FitError:
    try:
        solution = estimate.solve()
    except np.linalg.LinAlgError:
        return FitError("the relationship matrix is not positive semi-definite")
    individuals, variances = estimate.means.individual, solution.variances
    repeated = estimate.means.n_within > 0
    names = ["var_g", *(f"var_{kernel.kind}" for kernel in kernels[1:])]
    names += ["var_individual"] * repeated + ["var_e"]
    notes = [
        Note("boundary", f"{name} was estimated at zero")
        for name in compress(names, solution.at_bound)
    ]
    if not solution.converged:
        notes.append(Note("not_converged", "REML did not converge; distrust its variances"))
    diagonals = [population.diagonal(kernel, individuals).mean() for kernel in kernels]
    heritability, heritability_se = _heritability(solution, diagonals)
    errors = dict(zip(names, np.sqrt(solution.covariance.diagonal()).tolist(), strict=True))
    return Fit(
        _predictor(kernels, estimate, solution),
        estimate.route,
        parameters=dict(zip(names, variances.tolist(), strict=True), heritability=heritability),
        standard_errors=errors | {"heritability": heritability_se},
        notes=notes,
    )


def _predictor(kernels: Sequence[Kernel], estimate: Estimate, solution: Solution) -> Predictor:
    individuals, variances = estimate.means.individual, solution.variances
    if estimate.interval:
        dual = variances[0] * solution.dual
        return KernelPredictor(solution.fixed, kernels[0], individuals, dual, estimate.interval)
    assert solution.errors is not None
    return MixedPredictor(
        solution.fixed,
        tuple(kernels),
        variances[: len(kernels)],
        float(variances[-2]) if estimate.means.n_within else 0.0,
        float(variances[-1]),
        individuals,
        solution.dual,
        solution.errors,
    )


def _heritability(solution: Solution, mean_diagonals: Sequence[float]) -> tuple[float, float]:
    """The first term's share of a record's variance, and its standard error (delta method)."""
    scales = np.ones(len(solution.variances))
    scales[: len(mean_diagonals)] = mean_diagonals
    total = scales @ solution.variances
    share = scales[0] * solution.variances[0] / total
    gradient = (np.eye(len(scales))[0] - share) * scales / total
    return float(share), float(np.sqrt(abs(gradient @ solution.covariance @ gradient)))


class Mixed(Method):
    repeated_records: ClassVar[bool] = True

    def width(self, population: Population) -> int:
        return 64

    def memory(self, population: Population) -> int:
        # A copy of each kernel, V and its inverse, and the rows of the held-out records.
        return 8 * population.size**2 * (len(self.kernels()) + 2)

    def fit(self, batch: Batch) -> Fits:
        kernels = self.kernels()
        for done, (k, estimate) in enumerate(estimates(batch, kernels), 1):
            yield k, _fit(batch.population, kernels, estimate)
            batch.monitor.advance(done / len(batch.sets))


class GBLUP(Mixed):
    """Genomic BLUP, with variances by REML: rrBLUP's model."""

    kernel: Literal[
        "relationship", "additive", "standardized", "squared", "epistatic", "gaussian", "cosine"
    ] = "relationship"
    """The covariance of the genetic values. The default is the supplied matrix, else additive."""
    bandwidth: PositiveFloat | Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = 1.0
    """Of the gaussian kernel: a number, or a list to choose from by REML."""

    def kernels(self) -> Sequence[Kernel]:
        if self.kernel != "gaussian":
            return [Kernel(self.kernel)]
        return [Kernel("gaussian", bandwidth=h) for h in np.atleast_1d(self.bandwidth).tolist()]

    def width(self, population: Population) -> int:
        return 512 if population.one_by_one else super().width(population)

    def memory(self, population: Population) -> int:
        if population.one_by_one:
            return population.size * (40 * population.size + 100 * self.width(population))
        derived = not self.kernels()[0].is_linear
        return 8 * population.size**2 * (3 if population.repeats or derived else 1)

    def streamed_memory(self, population: Population) -> int:
        return (
            0
            if population.repeats
            else lanczos_bytes(population.size, probe_count(population.size) + 1)
        )

    def fit(self, batch: Batch) -> Fits:
        kernels = self.kernels()
        if len(kernels) == 1:
            yield from super().fit(batch)
            return
        rivals = [dict(estimates(batch, [kernel])) for kernel in kernels]
        grid = np.array(self.bandwidth)
        for k in range(len(batch.sets)):
            deviances = np.array([rival[k].deviance() for rival in rivals])
            best = int(deviances.argmin())
            fit = _fit(batch.population, [kernels[best]], rivals[best][k])
            if isinstance(fit, Fit):
                chosen, score = np.arange(len(grid)) == best, deviances - deviances[best]
                fit = replace(
                    fit,
                    parameters={**fit.parameters, "bandwidth": float(grid[best])},
                    tuning={"bandwidth": grid, "score": score, "chosen": chosen},
                    notes=[*fit.notes, *grid_end_notes("bandwidth", grid, grid[best])],
                )
            yield k, fit
            batch.monitor.advance((k + 1) / len(batch.sets))


class GDBLUP(Mixed):
    """GBLUP with a dominance term."""

    def kernels(self) -> Sequence[Kernel]:
        return [Kernel("additive"), Kernel("dominance")]


class GEBLUP(Mixed):
    """GBLUP with an additive × additive epistatic term."""

    def kernels(self) -> Sequence[Kernel]:
        return [Kernel("additive"), Kernel("epistatic")]
