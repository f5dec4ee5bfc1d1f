"""One kernel's likelihoods for a whole batch, from one Lanczos run with random probes."""

from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np

from dgp.methods.products import RidgeFit, operator_of, ridge_fits
from dgp.models.batch import Batch
from dgp.models.predictors import ResidualInterval
from dgp.relationships.genomic.kinds import Kernel
from dgp.solvers.linear.reml_single import Probed


class ProbedFit(NamedTuple):
    fit: RidgeFit
    interval: ResidualInterval
    spread: float  # `Population.variance` of the training individuals


class ProbedSets:
    """A batch's probed likelihoods. If the route cannot factorise, the run gives solutions too."""

    def __init__(self, batch: Batch, kernel: Kernel) -> None:
        self._batch, self._kernel, population = batch, kernel, batch.population
        layouts, groups, rough = batch.by_layout(), [], batch.route.may_factorise
        for positions in layouts:
            first, problems = batch.sets[positions[0]], [batch.sets[k].problem() for k in positions]
            groups.append((problems, first.split_seed, first.mean_diagonal(population, kernel)))
        self._operator = operator_of(batch, kernel)
        size, steps = population.size, batch.route.steps
        self._run = Probed(self._operator, size, groups, steps, rough=rough, solving=not rough)
        self.likelihoods = dict(zip(chain(*layouts), self._run.likelihoods, strict=True))

    def solved(self, ratios: Mapping[int, float]) -> dict[int, ProbedFit]:
        """Solve the sets at these values of δ. Returns those that converge, by position."""
        batch, order, at = self._batch, list(self.likelihoods), np.array(list(ratios.values()))
        coefficients, converged = self._run.coefficients(list(map(order.index, ratios)), at)
        sets = [batch.sets[k] for k in ratios]
        fits = ridge_fits(batch, self._kernel, self._operator, sets, coefficients, at)
        groups = [training.records.individual for training in sets]
        spreads = batch.population.variances(self._kernel, groups, self._operator)
        return {
            k: ProbedFit(fit, self._interval(k, ratios[k], fit.dual), spread)
            for k, fit, spread, usable in zip(ratios, fits, spreads, converged, strict=True)
            if usable
        }

    def _interval(self, k: int, ratio: float, dual: np.ndarray) -> ResidualInterval:
        """The interval from leave-one-out errors, each a record's dual over its entry of P."""
        weight = self._batch.sets[k].records.weight
        variances = self.likelihoods[k].left_out_variance(ratio, weight) + ratio / weight
        return ResidualInterval.of(dual * variances, weight)
