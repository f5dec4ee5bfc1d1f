"""One trait's predictions from a table's posterior."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dgp.models.batch import LevelEffects, Prediction, Records
from dgp.models.predictors import effects_of_dual
from dgp.relationships.population import Population, Targets

from .posterior import Posterior, Queried, Sums

MEAN = -1  # in place of an environment: the mean over those that have records
AT_ONCE = 2**24  # entries of the kernel


@dataclass(frozen=True)
class Environments:
    """One trait's environments. The last entry of each array is for their mean."""

    genetic: np.ndarray  # (environments + 1, slots): the weights of a line's genetic value
    own: np.ndarray  # the same, of the residuals that are the line's own and will recur
    level: np.ndarray  # the mean record, at the environment's own mean covariates
    offset: np.ndarray  # what the fixed effects lack of that
    # A record's variances: genetic, per unit of the kernel; of its cell; of its plot, at weight 1;
    # and of the error in the environment's mean.
    variances: np.ndarray
    quantile: float  # the standard deviations of error within which nine records in ten lie


class Known(NamedTuple):
    """Further records of the lines to predict, which the fit did not have."""

    slots: np.ndarray
    values: np.ndarray  # (lines, slots), less the slots' means; NaN where unknown
    noise: np.ndarray  # of each, beyond its slot's residual variance


class Moments(NamedTuple):
    """The posterior moments of some sums, as (lines, sums)."""

    genetic: np.ndarray
    residual: np.ndarray
    explained: np.ndarray  # of their variance, or as (lines, sums, sums) of their covariances


@dataclass(frozen=True)
class AcrossPredictor:
    """One trait's predictor. A record without an environment is predicted for their mean."""

    posterior: Posterior
    fixed: np.ndarray
    environments: Environments
    factor: str  # that names the environments
    levels: LevelEffects = field(default_factory=LevelEffects, kw_only=True)
    # In a sweep: the error variance of each held-out record's block and plot effects. A record's
    # whole residual is then predicted, not only the part that recurs.
    held_out_variance: np.ndarray | float | None = field(default=None, kw_only=True)
    known: Known | None = field(default=None, kw_only=True)  # by row of the targets

    def predict(self, targets: Targets, records: Records) -> Prediction:
        place = records.levels([self.factor])[self.factor]
        rows, owner = np.unique(records.individual, return_inverse=True)
        places, which = np.unique(place, return_inverse=True)
        step = max(AT_ONCE // len(self.posterior.lines), 1)
        step = len(rows) if self.posterior.takes_products(targets) else step
        bands = [self.table(targets, rows[k : k + step], places) for k in range(0, len(rows), step)]
        found = {name: np.vstack([b[name] for b in bands])[owner, which] for name in bands[0]}
        predicted = records.design @ self.fixed + self.levels.on(records) + found["genetic"]
        predicted += self.environments.offset[place] + found.get("residual", 0)
        if self.held_out_variance is not None:
            found["error"] += self.held_out_variance
        reach = self.reach(found["error"], place, records.weight)
        errors = found.get("pev"), found.get("variance")
        bounds = predicted - reach, predicted + reach
        return Prediction(predicted, *bounds, found["genetic"], found["gebv"], *errors)

    def reach(self, error: np.ndarray, place: np.ndarray, weight: np.ndarray | float) -> np.ndarray:
        """Half the width of a record's interval. `error` is its variance without the plot's."""
        _, _, of_plot, of_mean = self.environments.variances[:, place]
        return self.environments.quantile * np.sqrt(
            np.maximum(error + of_plot / weight, 0) + of_mean
        )

    def table(
        self, targets: Targets, rows: np.ndarray, places: np.ndarray
    ) -> dict[str, np.ndarray]:
        """`gebv`, `genetic`, a record's `error` and any other values, each as (rows, places)."""
        queried, each = Queried(self.posterior, targets, rows), self.environments
        sums = Sums(each.genetic[places], each.own[places])
        moments = self.moments(queried, rows, sums)
        found = {"gebv": moments.genetic, "genetic": moments.genetic + moments.residual}
        explained = moments.explained
        if self.held_out_variance is not None:
            found["residual"], explained = self._of_records(queried, rows, places, moments)
        own = queried.own if self.posterior.has_reliabilities else np.ones(len(rows))
        prior = np.outer(own, each.variances[0, places]) + each.variances[1, places]
        found["error"] = prior - explained
        if self.posterior.has_reliabilities and self.held_out_variance is None:
            alone = Sums(sums.genetic, 0 * sums.residual)
            if sums.residual.any():
                explained = self.moments(queried, rows, alone).explained
            found["variance"] = queried.prior(alone)
            found["pev"] = np.clip(found["variance"] - explained, 0, found["variance"])
        return found

    def _of_records(
        self, queried: Queried, rows: np.ndarray, places: np.ndarray, recurring: Moments
    ) -> tuple[np.ndarray, np.ndarray]:
        """What a line's other cells add to a record's residual, and the variance that is explained.

        A further record in a cell that training has shares only the part that recurs.
        """
        genetic = self.environments.genetic[places]
        moments = self.moments(queried, rows, Sums(genetic, genetic))
        is_new = ~queried.has_cells(genetic)
        added = np.where(is_new, moments.residual - recurring.residual, 0)
        return added, np.where(is_new, moments.explained, recurring.explained)

    def moments(
        self, queried: Queried, rows: np.ndarray, sums: Sums, *, whole: bool = False
    ) -> Moments:
        if self.known is None:
            return Moments(*queried.means(sums), queried.explained(sums, whole=whole))
        slots, values, noise = self.known
        found = _given(queried, sums, Known(slots, values[rows], noise[rows]))
        return found if whole else found._replace(explained=found.explained.diagonal(0, 1, 2))

    def _mean_links(self) -> tuple[np.ndarray, np.ndarray]:
        each = self.environments
        return self.posterior.links(Sums(each.genetic[MEAN], each.own[MEAN]))

    @property
    def individuals(self) -> np.ndarray:
        return self.posterior.lines

    @property
    def dual(self) -> np.ndarray:
        """The mean breeding values are the kernel with `individuals` times this vector."""
        return self.posterior.dual @ self._mean_links()[0] / self.posterior.unit

    @property
    def own_effects(self) -> np.ndarray:
        """The own effect of each of `individuals`, averaged over the environments."""
        return self.posterior.own_dual @ self._mean_links()[1]

    def marker_effects(self, population: Population) -> np.ndarray | None:
        return effects_of_dual(population, self.posterior.kernel, self.individuals, self.dual)


def _given(queried: Queried, sums: Sums, known: Known) -> Moments:
    """The moments given each line's further records, which affect only that line's values."""
    count, cells = len(sums.genetic), np.eye(sums.genetic.shape[1])[known.slots]
    none = np.zeros(sums.genetic.shape)
    parts = Sums(np.vstack([sums.genetic, none, cells]), np.vstack([none, sums.residual, cells]))
    means = np.add(*queried.means(parts))
    explained = queried.explained(parts, whole=True)
    error = queried.prior(parts, whole=True) - explained
    has = ~np.isnan(known.values) & ~queried.has_cells(cells)  # or else it is known already
    wanted, further = slice(2 * count), slice(2 * count, None)
    among = error[:, further, further] * has[:, :, None] * has[:, None]
    np.einsum("lii->li", among)[:] += np.where(has, known.noise, 1)
    links = error[:, further, wanted] * has[:, :, None]
    slopes = np.linalg.pinv(among, rtol=1e-10, hermitian=True) @ links
    surprise = np.where(has, known.values - means[:, further], 0)
    means = means[:, wanted] + np.einsum("lk,lks->ls", surprise, slopes)
    explained = (explained[:, wanted, wanted] + links.mT @ slopes).reshape(-1, 2, count, 2, count)
    return Moments(means[:, :count], means[:, count:], explained.sum(axis=(1, 3)))
