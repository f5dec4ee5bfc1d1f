"""A mixed model of classes or counts, by expectation propagation (Minka 2001).

Each record's likelihood is replaced by a normal *site*: a working response z with a known
precision w. The Gaussian solvers then give its *cavity*, which is what the other records say of
its linear predictor η. The site is set so that, with the cavity, it gives η the mean and variance
that the true likelihood would. With cavities of no variance this is Laplace's approximation,
which understates the variances where an individual has one binary record.

The variances follow the restricted likelihood of the sites, whose slope is the approximation's own.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dgp.solvers.linear.mixed import NotConverged
from dgp.solvers.links import LEAST_DISPERSION, Link, Log, Probit, Slopes

from .search import Optimum, Point, Search, corrected
from .units_first import UnitsFirst

MOST_ROUNDS, MOST_SWEEPS = 200, 6
MOST_LAG, LAST_LAG = 0.05, 0.005  # for a step; and at the end, or once a step has overshot
LEAST_BEND = 0.05  # the records' information on the variances, as a share of the sites'
SMALL = 0.3  # a latent variance; a larger one changes at most fourfold in a round
LEAST_WEIGHT = 1e-4  # of a site; it bears on the variances alone, and keeps their digits
# A fixed effect has a normal prior this wide, or a herd without a case would run to infinity.
FIXED_SD = 2.5
# The deviance gains this times log(1 + the latent variance that is estimated). Two thirds of it
# undo the flat prior on the intercept, and the rest gives separated classes a finite optimum.
RESTRAINT = 1.5
SETTLED = 3e-3  # the root mean square of the changes in η, in posterior SDs
FLAT = 2e-3  # the deviance that another step promises: it is within 0.05 standard errors


class Normal(NamedTuple):
    """Of each record's η."""

    mean: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True)
class Propagated:
    optimum: Optimum  # of the last sites, with var_e = 1; its covariance is of the noise instead
    link: Link
    posterior: Normal
    cavity: Normal
    deviance: float


def _site_variances(cavity: Normal, slopes: Slopes) -> np.ndarray:
    kept = np.maximum(1 - cavity.variance * slopes.curvature, 1e-9)
    return 1 / np.maximum(slopes.curvature / kept, LEAST_WEIGHT)


def _fixed_leverage(search: Search) -> np.ndarray:
    """Roughly, each record's share in the fixed effects beside the intercept."""
    model = search.model
    basis = np.linalg.qr(model.design).Q[:, 1:]
    by_level = model.levels @ (1 / np.maximum(model.levels.sum(axis=0), 1))
    return np.minimum(np.vecdot(basis, basis) + by_level, 1)


class _Round:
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
        self.site_variance, self.prior_weight = (
            _site_variances(cavity, self.slopes),
            leverage / FIXED_SD**2,
        )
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
            low, high = (
                (middle, high) if np.sum(1 / (1 + weight * cavity)) > trace else (low, middle)
            )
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

    @property
    def deviance(self) -> float:
        """That of the sites, with each one's likelihood exchanged for its record's."""
        total, shrunk = self.site_variance + self.cavity.variance, self.site_variance * self.weight
        of_sites = np.log(2 * np.pi * total) + (self.site_mean - self.cavity.mean) ** 2 / total
        of_prior = np.log(shrunk) + (self.site_mean - self.centre) ** 2 * self.prior_weight / shrunk
        exchange = of_prior - of_sites - 2 * self.slopes.log_likelihood
        return self.point.deviance + float(exchange.sum())


class _Climb:
    """The steps in the variances. No likelihood is at hand to check them, so slopes must do."""

    def __init__(self, search: Search, shares: np.ndarray, is_free: np.ndarray) -> None:
        self.search, self.shares, self.is_free = search, shares, is_free
        self.small = SMALL / search.units / _sizes(search)
        self.reach = np.inf  # of a step, in standard errors; it is finite once one has overshot
        self._last: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    def step(self, slope: np.ndarray, information: np.ndarray) -> tuple[np.ndarray, float]:
        """The next step, and the deviance that it promises to gain."""
        shares, is_free = self.shares, self.is_free
        here = shares, slope, curvature = (
            shares,
            slope * is_free,
            information * np.outer(is_free, is_free),
        )
        if self._last:
            # The sites' information overstates the records', most where the terms explain much.
            taken, curvature = shares - self._last[0], corrected(here, self._last, LEAST_BEND)
            length = np.sqrt(abs(taken @ information @ taken))
            self.reach = length / 2 if slope @ taken > FLAT else 1.5 * self.reach
        self._last = here
        is_noise = np.arange(len(shares)) == len(self.search.typical) - 1
        least = np.where(is_noise | (shares > self.small), shares / 4, 0)
        step = is_free * self.search.step(shares, slope, curvature, least)
        step = np.minimum(step, np.where(self.search.is_variance, 3 * shares + self.small, np.inf))
        step *= min(self.reach / (np.sqrt(abs(step @ information @ step)) or 1), 1)
        return step, float(-slope @ step)


def propagate(
    search: Search,
    y: np.ndarray,
    start: Callable[[float], tuple[Link, float]],
    given: np.ndarray | None = None,
    tick: Callable[[], None] = lambda: None,
) -> Propagated:
    """Fit `search`'s terms to y, at the parameters `given` if they are. May not converge.

    The response of `search` only sets its units, so it should have a variance of about 1.
    `start` gives a link and an intercept for records whose η has some variance.
    """
    count, units, leverage = len(search.typical), search.units, _fixed_leverage(search)
    shares, link, cavity = _started(search, len(y), start, given)
    is_noise, lag, swings = np.arange(len(shares)) == count - 1, np.inf, False
    climb = _Climb(search, shares, ~(is_noise & isinstance(link, Probit)) & (given is None))
    for _ in range(MOST_ROUNDS):
        tick()
        solved, shares = None, climb.shares  # or two factorisations would be in memory
        solved = _Round(search, np.where(is_noise, 1 / units, shares), y, link, cavity, leverage)
        # With very few cases, the cavities swing from side to side unless they move by halves.
        swings, lag, link = swings or solved.lag > 0.7 * lag, solved.lag, solved.link
        cavity = Normal(*np.add(cavity, solved.cavity) / 2) if swings else solved.cavity
        if lag > (MOST_LAG if np.isinf(climb.reach) else LAST_LAG):
            continue  # the slope would be that of other sites
        slope, information = solved.derivatives(search.typical)
        step, promised = climb.step(slope, information)
        if promised >= FLAT:
            climb.shares, lag = shares + step, np.inf
            variances = np.array([shares, climb.shares]) * units * _sizes(search)
            link, cavity = _followed(link, cavity, *variances[:, :count])
        elif solved.unsettled < SETTLED**2 and lag < LAST_LAG:
            covariance = _covariance(search, shares * units, information, link)
            optimum = Optimum(solved.point, covariance, search.at_bound(shares))
            if isinstance(link, Log):  # a record alone in its level has no cavity to speak of
                mean, variance = solved.cavity
                link = link.levelled(y, mean, np.minimum(variance, 2 * np.median(variance)))
            return Propagated(optimum, link, solved.posterior, solved.cavity, solved.deviance)
    raise NotConverged(f"expectation propagation did not converge in {MOST_ROUNDS} rounds")


def _followed(
    link: Link, cavity: Normal, before: np.ndarray, after: np.ndarray
) -> tuple[Link, Normal]:
    """A guess for other variances, the noise last, which keeps each record's expected value."""
    variance = cavity.variance * (after[:-1].sum() + 0.01) / (before[:-1].sum() + 0.01)
    if isinstance(link, Probit):
        stretch = np.sqrt((1 + variance) / (1 + cavity.variance))
        return Probit(link.cuts * np.median(stretch)), Normal(cavity.mean * stretch, variance)
    shift = np.median(variance - cavity.variance) + after[-1] - before[-1]
    return Log(max(float(after[-1]), LEAST_DISPERSION)), Normal(cavity.mean - shift / 2, variance)


def _sizes(search: Search) -> np.ndarray:
    """What a parameter of 1 adds to a record's latent variance."""
    return np.pad(search.typical, (0, len(search.units) - len(search.typical)), constant_values=1)


def _started(
    search: Search, n: int, start: Callable[[float], tuple[Link, float]], given: np.ndarray | None
) -> tuple[np.ndarray, Link, Normal]:
    """The first shares, link and cavities. The terms begin with a quarter of the variance."""
    count, typical = len(search.typical) - 1, search.typical[:-1]
    parameters = np.full(len(search.units), 0.5)
    parameters[:count] = max(start(0)[0].noise, 0.05) / 3 / max(count, 1) / typical
    parameters = parameters if given is None else given.copy()
    link, mean = start(variance := float(parameters[:count] @ typical))
    if given is not None:
        link = replace(link, noise=float(given[count]))
    parameters[count] = link.noise
    shares = np.clip(parameters / search.units, search.floors, search.ceilings)
    return shares, link, Normal(np.full(n, mean), np.full(n, variance))


def _covariance(
    search: Search, parameters: np.ndarray, information: np.ndarray, link: Link
) -> np.ndarray:
    """Of the parameters. Variances of a liability are known only as ratios to its noise."""
    at, covariance = len(search.typical) - 1, search.covariance(information)
    if not isinstance(link, Probit):
        return covariance
    to_ratios = np.eye(len(parameters))
    to_ratios[: at + 1, at] -= parameters[: at + 1]
    return to_ratios @ covariance @ to_ratios.T
