"""From a trait's plots to one value for each line in each environment.

The effects of covariates, blocks and fields are those of the fit without markers, in which each
line in each environment has an independent effect.
"""

from dataclasses import dataclass, replace

import numpy as np

from dgp.models.batch import Records, TrainingSet
from dgp.models.levels import units_of
from dgp.models.null import NullFit
from dgp.models.terms import INDIVIDUAL
from dgp.solvers.terms.choice import Solver

POOLING = 10  # degrees of freedom that all environments together add to one's variance
MOST_NOISE = 0.9  # of the variance of an environment's cells


@dataclass(frozen=True)
class Cells:
    """One trait's cells. Arrays "by environment" also cover the environments that have no cell."""

    individual: np.ndarray
    environment: np.ndarray
    value: np.ndarray  # less the effects of `null`
    weight: np.ndarray  # of the residual: 1 where plots repeat, and `noise` tells cells apart
    noise: np.ndarray  # the variance that the plots' errors leave in it
    plot_variance: np.ndarray  # by environment, for a plot of weight 1; 0 unless plots repeat
    level: np.ndarray  # by environment: the mean of `null`'s effects, or NaN
    null: NullFit

    @classmethod
    def of(
        cls, training: TrainingSet, environment: str, count: int, solver: Solver, *, alike: bool
    ) -> "Cells":
        """Reduce the plots to cells.

        If `alike`, plots have the same variance in all environments.
        """
        records = training.records
        units, cell = units_of(records, [INDIVIDUAL, *filter(None, [environment])])
        by_cell = replace(training, records=replace(records, individual=cell))
        null = NullFit.of(by_cell, solver)
        plots, response = by_cell.records[cell >= 0], training.response[cell >= 0]
        _, total, value = null.residual_means(plots, response)
        place = units.get(environment, np.zeros(len(value), int))
        effects = null.on(plots)
        level = _means(effects, place[plots.individual], count)
        plot_variance, weight = np.zeros(count), total * (1 - null.leverage)
        noise = np.zeros(len(value))
        if plots.are_replicated:
            plot_variance += null.var_e
            if not alike:
                errors = response - effects - (value * (1 - null.leverage))[plots.individual]
                plot_variance = _by_environment(
                    plot_variance, plots, errors, place, total * value**2
                )
            variance = null.var_t + plot_variance[place] / total
            noise, weight = variance / (1 - null.leverage) - null.var_t, np.ones(len(value))
        return cls(units[INDIVIDUAL], place, value, weight, noise, plot_variance, level, null)

    @property
    def counts(self) -> np.ndarray:
        """The number of cells in each environment."""
        return np.bincount(self.environment, minlength=len(self.level))

    def units(self, *, apart: bool) -> tuple[np.ndarray, np.ndarray]:
        """For each environment, a typical cell's weight and its standard deviation.

        Unless they are taken `apart`, all environments get the same.
        """
        count, place = len(self.level), self.environment
        usual = np.full(count, np.median(self.weight))
        if apart and np.ptp(self.weight):
            for k in np.unique(place):
                usual[k] = np.median(self.weight[place == k])
        trust = np.minimum(self.weight / usual[place], 1)
        if self.noise.any():
            trust = np.minimum(3 * np.median(self.noise) / np.maximum(self.noise, 1e-300), 1)
        squares, degrees = np.bincount(place, trust * self.value**2, count), self.counts - 1
        degrees = np.maximum(degrees, 0)
        overall = np.full(count, squares.sum() / max(degrees.sum(), 1))
        return usual, np.sqrt(pooled(squares, degrees, POOLING / 5) if apart else overall)


def pooled(squares: np.ndarray, degrees: np.ndarray, share: float = POOLING) -> np.ndarray:
    """Variances, each shrunk towards the common one as if by `share` more degrees of freedom."""
    return (squares + share * squares.sum() / max(degrees.sum(), 1)) / (degrees + share)


def _means(values: np.ndarray, place: np.ndarray, count: int) -> np.ndarray:
    sizes = np.bincount(place, minlength=count)
    return np.bincount(place, values, count) / np.where(sizes, sizes, np.nan)


def _by_environment(
    common: np.ndarray, plots: Records, errors: np.ndarray, place: np.ndarray, squares: np.ndarray
) -> np.ndarray:
    """The plot variance of each environment, from the `errors` within its cells.

    `squares` are the cells' own weighted squares, which put a limit on it.
    """
    count = len(common)
    within = np.bincount(place[plots.individual], plots.weight * errors**2, count)
    degrees = np.bincount(place, np.bincount(plots.individual) - 1, count)
    variance = common * pooled(within / (within.sum() or 1), degrees) * degrees.sum()
    # An environment with few repeats borrows a variance, which may exceed its whole.
    most = MOST_NOISE * _means(squares, place, count)
    borrows = (degrees < POOLING) & (most > 0) & (np.bincount(place, None, count) > POOLING)
    return np.where(borrows, np.minimum(variance, most), variance)
