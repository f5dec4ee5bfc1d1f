"""GBLUP and its extensions: y = X b + g_1 + … + e, with g_k ~ N(0, var_k K_k), by REML."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from dgp.models.batch import Batch, Fit, FitError, Note, Prediction, Predictor, Records
from dgp.models.heritability import typical_noise
from dgp.models.method import Fits, Method
from dgp.models.predictors import NORMAL_95, KernelPredictor, effects_of_dual, grid_end_notes
from dgp.models.route import Needs
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.population import Population, Targets
from dgp.solvers.linear.mixed import ErrorModel, NotConverged, Solution

from .reml import Pending, deviances, error_model, estimates


@dataclass(frozen=True)
class MixedPredictor:
    """The first kernel gives the breeding value, and all of them the genetic value.

    The genetic value of an individual that has records includes its own effect.
    """

    fixed: np.ndarray
    kernels: tuple[Kernel, ...]
    variances: np.ndarray  # by kernel
    var_individual: float
    var_e: float
    individuals: np.ndarray
    dual: np.ndarray
    errors: ErrorModel
    # The kernels', var_individual and var_e as `errors` has them, if it has them otherwise.
    cautious: np.ndarray | None = None
    doubt: float = 0.0  # what the first variance lacks of its standard error
    column_means: np.ndarray | None = None  # of a first kernel that is not centred

    def predict(self, targets: Targets, records: Records) -> Prediction:
        rows, owner = np.unique(records.individual, return_inverse=True)
        between = [targets.between(kernel, rows, self.individuals) for kernel in self.kernels]
        own = [targets.diagonal(kernel, rows) for kernel in self.kernels]
        estimates = np.append(self.variances, [self.var_individual, self.var_e])
        *variances, var_e = estimates if self.cautious is None else self.cautious
        if variances[-1]:
            between.append(targets.same(rows, self.individuals))
            own.append(np.ones(len(rows)))
        values = [v * (matrix @ self.dual) for v, matrix in zip(estimates, between, strict=False)]
        error, overlap = self.errors.of_effect(
            _weighted(variances, own), _weighted(variances, between)
        )
        pev, first, first_between = error, own[0], between[0]
        if (means := self.column_means) is not None:  # as a difference from the training mean
            first = first - 2 * first_between.mean(axis=1) + means.mean()
            first_between = first_between - means
        if len(own) > 1 or means is not None:
            pev, _ = self.errors.of_effect(variances[0] * first, variances[0] * first_between)
        error = error[owner] + self.errors.of_fixed(records.design, overlap[owner])
        reach = NORMAL_95 * np.sqrt(np.maximum(error, 0) + var_e / records.weight)
        predicted = records.design @ self.fixed + np.sum(values, axis=0)[owner]
        return Prediction(
            predicted,
            predicted - reach,
            predicted + reach,
            genetic=np.sum(values, axis=0)[owner],
            gebv=values[0][owner],
            pev=(np.maximum(pev, 0) + self.doubt * first)[owner],
            variance=((variances[0] + self.doubt) * first)[owner],
        )

    def marker_effects(self, population: Population) -> np.ndarray | None:
        if len(self.kernels) > 1:
            return None
        dual = self.variances[0] * self.dual
        return effects_of_dual(population, self.kernels[0], self.individuals, dual)


def _weighted(variances: Sequence[float], terms: Sequence[np.ndarray]) -> np.ndarray:
    total = variances[0] * terms[0]
    for variance, term in zip(variances[1:], terms[1:], strict=False):
        total += variance * term
    return total


def _fit(batch: Batch, k: int, kernels: Sequence[Kernel], estimate: Pending) -> Fit | FitError:
    try:
        solution = estimate.solve()
        predictor = _predictor(batch, kernels, estimate, solution)
    except np.linalg.LinAlgError:
        return FitError("the relationship matrix is not positive semi-definite")
    except NotConverged as error:
        return FitError(str(error))
    means, repeated = estimate.means, estimate.means.n_within > 0
    names = ["var_g", *(f"var_{kernel.kind}" for kernel in kernels[1:])]
    names += ["var_individual"] * repeated + ["var_e"]
    values = dict(zip(names, solution.variances.tolist(), strict=True))
    errors = dict(zip(names, np.sqrt(solution.covariance.diagonal()).tolist(), strict=True))
    among = [batch.population.variance(kernel, means.individual) for kernel in kernels]
    weights = {"heritability": batch.sets[k].records.weight}
    if repeated:
        weights["heritability_of_means"] = means.weight
    for name, weight in weights.items():
        scales = np.array([*among, *[1] * repeated, typical_noise(weight)])
        values[name], errors[name] = _first_share(solution, scales)
    notes = [
        Note("boundary", f"{name} was estimated at zero")
        for name in compress(names, solution.at_bound)
    ]
    return Fit(predictor, estimate.route, values, errors, notes=notes)


def _predictor(
    batch: Batch, kernels: Sequence[Kernel], estimate: Pending, solution: Solution
) -> Predictor:
    population, means, variances = batch.population, estimate.means, solution.variances
    if estimate.interval:
        dual = variances[0] * solution.dual
        return KernelPredictor(
            solution.fixed, kernels[0], means.individual, dual, estimate.interval
        )
    cautious, errors = error_model(population, kernels, means, solution)
    if cautious is not None and not means.n_within:
        cautious = np.insert(cautious, -1, 0)
    diagonal = population.diagonal(kernels[0], means.individual).mean()
    most = np.var(means.response[: len(means.individual)]) / 2 / (diagonal or 1)
    column_means = None
    if batch.final and not kernels[0].is_linear:
        column_means = population.sums(kernels[0], means.individual) / len(means.individual)
    return MixedPredictor(
        solution.fixed,
        tuple(kernels),
        variances[: len(kernels)],
        float(variances[-2]) if means.n_within else 0.0,
        float(variances[-1]),
        means.individual,
        solution.dual,
        errors,
        cautious,
        doubt=max(float(min(np.sqrt(solution.covariance[0, 0]), most) - variances[0]), 0),
        column_means=column_means,
    )


def _first_share(solution: Solution, scales: np.ndarray) -> tuple[float, float]:
    """Of the variances times `scales`, with its standard error by the delta method."""
    total = scales @ solution.variances
    share = scales[0] * solution.variances[0] / total
    gradient = (np.eye(len(scales))[0] - share) * scales / total
    return float(share), float(np.sqrt(abs(gradient @ solution.covariance @ gradient)))


class Mixed(Method):
    repeated_records: ClassVar[bool] = True

    def needs(self) -> Needs:
        return Needs("reml", terms=len(self.kernels()))

    def fit(self, batch: Batch) -> Fits:
        kernels = self.kernels()
        for done, (k, estimate) in enumerate(estimates(batch, kernels), 1):
            yield k, _fit(batch, k, kernels, estimate)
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

    def needs(self) -> Needs:
        return Needs("reml", products_suffice=True)

    def fit(self, batch: Batch) -> Fits:
        kernels = self.kernels()
        if len(kernels) == 1:
            yield from super().fit(batch)
            return
        rivals = [dict(estimates(batch, [kernel])) for kernel in kernels]
        grid = np.array(self.bandwidth)
        for k in range(len(batch.sets)):
            found = deviances(batch, kernels, [rival[k] for rival in rivals])
            best = int(np.nan_to_num(found, nan=np.inf).argmin())
            fit = _fit(batch, k, [kernels[best]], rivals[best][k])
            if isinstance(fit, Fit):
                chosen, score = np.arange(len(grid)) == best, found - found[best]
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
