"""Support vector regression on a polynomial kernel."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from dgp.models.batch import Arrays, Batch, Fit, FitError
from dgp.models.method import Parts
from dgp.models.predictors import KernelPredictor, ResidualInterval
from dgp.models.response import NOTHING_LEFT, Standardized, inner_weights, mean_square
from dgp.solvers.linear.spectral import fixed_effects

from .grid import KernelFamily, KernelGrid, Numbers

RELATIVE_COSTS = (0.1, 10.0)
UNSOLVED = "the support vector solver did not converge; try a smaller C"


class SPVR(KernelGrid):
    """Support vector regression on a polynomial kernel, tuned by inner cross-validation.

        minimise  C Σ w max(|y − F b − K a| − epsilon, 0) + a' K a / 2

    y is scaled to variance 1 about F b, and a has a coefficient for each training sample.
    K = (gamma G + offset) ** degree, entry by entry, with G scaled to mean diagonal 1.

    Attributes
    ----------
    C_ : float
        The chosen cost, on the scale of scikit-learn's `SVR`. `fit_.tuning` scores the whole grid.
    degree_ : float
        The chosen degree.
    gamma_ : float
        The chosen gamma.
    support_vectors_ : float
        The number of training samples whose coefficient is not 0.

    Examples
    --------
    >>> model = dgp.SPVR(degree=[1, 2], gamma=1).fit(X[:80], y[:80])
    >>> print(np.corrcoef(model.predict(X[80:]), y[80:])[0, 1] > 0.5)
    True
    """

    C: Literal["relative"] | Numbers = "relative"
    """Costs from 0.1 to 10 over the centred kernel's mean diagonal, or a list."""
    grid_size: int = Field(default=7, ge=2, le=10_000)
    """The number of costs in the relative grid."""
    epsilon: float = Field(default=0.1, ge=0)
    """Errors below this many standard deviations of the response cost nothing."""
    inner_folds: int = Field(default=5, ge=2)
    """Folds inside each training set."""

    def fit_parts(self, batch: Batch) -> Parts:
        families, done = self.kernel_families(), 0
        for group in batch.by_layout():
            records = batch.sets[group[0]].records
            rows = records.individual
            if len(records) <= records.design.shape[1]:
                yield from ((position, FitError(NOTHING_LEFT)) for position in group)
                continue
            for part in sorted({batch.sets[k].part for k in group}):
                positions = [k for k in group if batch.sets[k].part == part]
                shared = replace(batch, sets=[batch.sets[k] for k in positions])
                matrix = batch.population.between(families[part].kernels[0], rows, rows)
                outcomes = self._fit_family(shared, families[part], matrix)
                yield from zip(positions, outcomes, strict=True)
                done += len(positions)
                batch.monitor.advance(done / len(batch.sets))

    def _fit_family(
        self, batch: Batch, family: KernelFamily, matrix: np.ndarray
    ) -> Iterator[Arrays]:
        """Yield each set's part.

        The sets share their records, among which the kernel is `matrix`.
        """
        from dgp.solvers.svr.machines import Augmented, Machines

        records = batch.sets[0].records
        system = Augmented.of(matrix, records.design)
        weights, held_out_row = inner_weights(batch.sets[0], self.inner_folds)
        unit = system.scale * records.weight.mean()
        relative = np.geomspace(*RELATIVE_COSTS, self.grid_size) / unit
        costs, effective = family.penalties(self.C, relative, power=-1)
        distinct, place = np.unique(effective, return_inverse=True)
        for training in batch.sets:
            response = Standardized.of(training)
            machines = Machines(system, response.values, self.epsilon, len(weights))
            solutions = []
            for cost in distinct:
                machines.solve(cost * weights, partial(batch.monitor.advance, 0))
                residuals = machines.residuals
                held_out = residuals[held_out_row, np.arange(len(records))] * response.sd
                if not machines.converged:  # larger costs are harder still
                    held_out[:] = np.nan
                solutions.append((held_out, machines.dual[0], residuals[0]))
            errors, duals, fitted_residuals = map(np.array, zip(*solutions, strict=True))
            scores = mean_square(errors, records)[place]
            best = place.flat[np.nan_to_num(scores, nan=np.inf).argmin()]
            yield {
                "penalty": costs,
                "score": scores,
                "cost": distinct[best],
                "dual": duals[best],
                "residuals": fitted_residuals[best],
                "errors": errors[best],
            }

    def combine(self, batch: Batch, parts: Sequence[Arrays]) -> Fit:
        """Finish the chosen model in double precision, and return to the trait's units."""
        from dgp.solvers.svr.machines import Augmented, Machines

        if all(np.isnan(part["score"]).all() for part in parts):
            raise FitError(UNSOLVED)
        [training], choice = batch.sets, self.choose(parts, "C")
        records, response = training.records, Standardized.of(training)
        rows = records.individual
        matrix = batch.population.between(choice.kernel, rows, rows)
        system = Augmented.of(matrix, records.design, fine=True)
        machine = Machines(system, response.values, self.epsilon, 1)
        machine.start_from(choice.part["dual"], choice.part["residuals"])
        machine.solve(choice.part["cost"] * records.weight[None], partial(batch.monitor.advance, 0))
        if not machine.converged:
            raise FitError(UNSOLVED)
        dual = machine.dual[0] * response.sd
        fitted = training.response - machine.residuals[0] * response.sd
        fixed = fixed_effects(records.design, records.weight, fitted - matrix @ dual)
        interval = ResidualInterval.of(choice.part["errors"], records.weight)
        return Fit(
            KernelPredictor(fixed, choice.kernel, rows, dual, interval),
            route="dual coordinate descent",
            parameters=choice.parameters | {"support_vectors": float(np.count_nonzero(dual))},
            tuning=choice.tuning,
            notes=choice.notes,
        )
