"""One round of expectation propagation: the Gaussian model that stands for classes or counts.

Each record's likelihood is replaced by a normal *site*: a working response z with a known
precision w. The Gaussian solvers then give its *cavity*, which is what the other records say of
its linear predictor η. The site is set so that, with the cavity, it gives η the mean and variance
that the true likelihood would. With cavities of no variance this is Laplace's approximation,
which understates the variances where an individual has one binary record.
"""

from typing import NamedTuple

import numpy as np

from dgp.solvers.links import Link, Log, Probit, Slopes

from .search import Point, Search
from .units_first import UnitsFirst

MOST_SWEEPS = 6
LEAST_WEIGHT = 1e-4  # of a site; it bears on the variances alone, and keeps their digits
# A fixed effect has a normal prior this wide, or a herd without a case would run to infinity.
FIXED_SD = 2.5
# The deviance gains this times log(1 + the latent variance that is estimated). Two thirds of it
# undo the flat prior on the intercept, and the rest gives separated classes a finite optimum.
RESTRAINT = 1.5
SETTLED = 3e-3  # the root mean square of the changes in η, in posterior SDs


class Normal(NamedTuple):
    """The mean and variance of each record's η."""

    mean: np.ndarray
    variance: np.ndarray


def _site_variances(cavity: Normal, slopes: Slopes) -> np.ndarray:
    kept = np.maximum(1 - cavity.variance * slopes.curvature, 1e-9)
    return 1 / np.maximum(slopes.curvature / kept, LEAST_WEIGHT)


def fixed_leverage(search: Search) -> np.ndarray:
    """Roughly, each record's share in the fixed effects beside the intercept."""
    model = search.model
    basis = np.linalg.qr(model.design).Q[:, 1:]
    by_level = model.levels @ (1 / np.maximum(model.levels.sum(axis=0), 1))
    return np.minimum(np.vecdot(basis, basis) + by_level, 1)


class Sites:
    """The Gaussian model at some parameters, with the sites that some cavities call for."""

    def __init__(
        self,
        search: Search,
        shares: np.ndarray,
        y: np.ndarray,
        link: Link,
        cavity: Normal,
        leverage: np.ndarray,
    ) -> None:
        self.y, self.link, self.cavity, self.leverage = y, link, cavity, leverage
        self.slopes = link.slopes(y, *cavity)
        self.site_variance = _site_variances(cavity, self.slopes)
        self.prior_weight = leverage / FIXED_SD**2
        self.weight = 1 / self.site_variance + self.prior_weight
        self.point = Point(search.reweighted(self._response(), self.weight), shares)
        self.variance = self._variance()
        # New site means need no new factorisation, and the variances' slope needs them settled.
        for _ in range(MOST_SWEEPS):
            if self._sweep() < SETTLED**2:
                break
            self.point = self.point.with_response(self._response())
        else:
            self._sweep()

    def _response(self) -> np.ndarray:
        """Set the sites' means, and join them with the fixed effects' prior."""
        mean, variance = self.cavity
        self.site_mean = mean + self.slopes.gradient * (variance + self.site_variance)
        self.centre = float(np.mean(mean))
        return (self.site_mean / self.site_variance + self.prior_weight * self.centre) / self.weight

    def _sweep(self) -> float:
        """Take the cavities from the solution. Returns the mean square that η has yet to move."""
        point = self.point
        mean = point.equations.model.response - point.solved.projected[:, 0] / self.weight
        # The prior alone leaves a cavity that much precision.
        precision = np.maximum(1 / self.variance - 1 / self.site_variance, self.prior_weight + 1e-3)
        pull = (self.site_mean - mean) / self.site_variance
        self.posterior = Normal(mean, self.variance)
        self.cavity = Normal(mean - pull / precision, 1 / precision)
        if isinstance(self.link, Probit):
            self.link = self.link.refitted(self.y, *self.cavity)
        self.slopes = self.link.slopes(self.y, *self.cavity)
        excess = self.slopes.gradient - pull
        of_intercept = excess.sum() ** 2 / self.weight.sum() / 100  # it may move ten times as far
        self.unsettled = float(np.mean(excess**2 * self.variance) + of_intercept)
        return self.unsettled

    def _variance(self) -> np.ndarray:
        system, weight = self.point.system, self.weight
        if isinstance(system, UnitsFirst):
            return np.maximum(1 - system.projected_diagonal() / weight, 1e-12) / weight
        # The other systems have only tr(P W⁻¹). So all cavities share a variance, which that
        # settles, and to which a record's fixed levels add.
        lone = self.leverage / np.maximum(1 - self.leverage, 1e-6)
        trace = self.point.traces[self.point.equations.n_variances - 1]
        low, high = np.log([1e-9, 1e4])
        for _ in range(20):
            shared = np.exp(middle := (low + high) / 2)
            cavity = shared + lone * (shared + 1 / weight.mean())
            is_short = np.sum(1 / (1 + weight * cavity)) > trace
            low, high = (middle, high) if is_short else (low, middle)
        return cavity / (1 + weight * cavity)

    @property
    def lag(self) -> float:
        """The mean share by which the sites' precisions have yet to change."""
        wanted = 1 / _site_variances(self.cavity, self.slopes)
        return float(
            np.abs(wanted - 1 / self.site_variance) @ self.variance / (wanted @ self.variance)
        )

    def derivatives(self, typical: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The deviance's slope and curvature in the shares, with the noise in place of var_e."""
        point, (_, gradient, curvature) = self.point, self.slopes
        slope, working, at = point.slope.copy(), point.working.copy(), len(typical) - 1
        slope[at] = np.sum(curvature - gradient**2) * point.units[at]
        working[:, at] = gradient * point.units[at]
        sizes = typical * point.units[: at + 1]
        variance = sizes[:at] @ point.shares[:at] + self.link.noise * isinstance(self.link, Log)
        slope[: at + 1] += RESTRAINT * sizes / (1 + variance)
        return slope, point.information(working)

    def levelled(self) -> Point:
        """The solution, with a count's intercept moved by its `Log.shortfall`."""
        if not isinstance(self.link, Log):
            return self.point
        mean, variance = self.cavity  # a record that is alone in its level has a vast variance
        shift = self.link.shortfall(self.y, mean, np.minimum(variance, 2 * np.median(variance)))
        return self.point.with_response(self.point.equations.model.response + shift)

    @property
    def deviance(self) -> float:
        """The deviance of the sites, with each one's likelihood replaced by its record's."""
        total, shrunk = self.site_variance + self.cavity.variance, self.site_variance * self.weight
        of_sites = np.log(2 * np.pi * total) + (self.site_mean - self.cavity.mean) ** 2 / total
        of_prior = np.log(shrunk) + (self.site_mean - self.centre) ** 2 * self.prior_weight / shrunk
        exchange = of_prior - of_sites - 2 * self.slopes.log_likelihood
        return self.point.deviance + float(exchange.sum())
