"""Bayesian GBLUP from products with the kernel alone.

With so many records the posterior of δ is narrow, so one fit at its centre replaces the average
over it. The first chain carries that fit.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dgp.methods.mixed.probed import ProbedSets
from dgp.methods.mixed.single import draws_of_one_kernel
from dgp.methods.products import UNSOLVED, RidgeFit
from dgp.models.batch import Arrays, Batch, Fit, FitError
from dgp.models.predictors import ResidualInterval
from dgp.relationships.genomic.kinds import Kernel
from dgp.solvers.linear.reml_single import Likelihood

from .base import SamplerSet

Outcomes = dict[int, Arrays | FitError]


class ProbedCells:
    """One Lanczos run for a whole batch. The chains of a cell share its likelihood."""

    def __init__(self, batch: Batch, kernel: Kernel, scaled: Mapping[int, SamplerSet]) -> None:
        self._batch, self._scaled = batch, scaled
        names = {k: (batch.sets[k].layout, batch.sets[k].seed) for k in scaled}
        cells = {name: batch.sets[k] for k, name in names.items()}
        self._cell = {k: list(cells).index(name) for k, name in names.items()}
        self._probed = ProbedSets(replace(batch, sets=list(cells.values())), kernel)

    def likelihood(self, k: int) -> Likelihood:
        """The likelihood of set `k`, on the scale of its `SamplerSet`."""
        found, scaled = self._probed.likelihoods[self._cell[k]], self._scaled[k]
        return replace(
            found,
            values=found.values / scaled.mean_weight,
            response_values=found.response_values / scaled.mean_weight,
            response_squares=found.response_squares / (scaled.mean_weight * scaled.sd**2),
            least=found.least / scaled.mean_weight,
        )

    def with_fits(self, chains: Outcomes) -> Outcomes:
        firsts = {
            k: chain
            for k, chain in chains.items()
            if not (self._batch.sets[k].part or isinstance(chain, FitError))
        }
        ratios = {
            self._cell[k]: self._scaled[k].mean_weight / np.mean(1 / chain["ratio"])
            for k, chain in firsts.items()
        }
        solved, outcomes = self._probed.solved(ratios), dict(chains)
        for k, chain in firsts.items():
            if self._cell[k] not in solved:
                outcomes[k] = FitError(UNSOLVED)
                continue
            fit, interval, spread = solved[self._cell[k]]
            arrays = vars(fit) | vars(interval) | {"spread": spread}
            outcomes[k] = {
                **chain,
                **{n: np.asarray(a) for n, a in arrays.items() if a is not None},
            }
        return outcomes


def fit_of_part(
    batch: Batch, kernel: Kernel, part: Arrays, var_g: np.ndarray, var_e: np.ndarray
) -> Fit:
    """Build the fit from the first chain's arrays and all the draws of the variances."""
    fit = RidgeFit(part["fixed"], part["dual"], part.get("genetic"), part.get("effects"))
    training, interval = batch.sets[0], ResidualInterval(float(part["below"]), float(part["above"]))
    variances = np.array([var_g.mean(), var_e.mean()])
    return Fit(
        fit.predictor(batch, training, kernel, interval),
        f"lanczos{batch.route.place}",
        error_draws=draws_of_one_kernel(batch, training, kernel, variances, float(var_g.std())),
    )
