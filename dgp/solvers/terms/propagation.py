"""A mixed model of classes or counts, by expectation propagation (Minka 2001).

Rounds of `Sites` alternate with steps in the variances. Those follow the sites' restricted
likelihood, whose slope is the approximation's own once the sites have settled.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dgp.solvers.linear.mixed import NotConverged
from dgp.solvers.links import LEAST_DISPERSION, Link, Log, Probit

from .search import Optimum, Search, corrected
from .sites import SETTLED, Normal, Sites, fixed_leverage

MOST_ROUNDS = 200
# The most `Sites.lag` before a step; and at the end, or once a step has overshot.
MOST_LAG, LAST_LAG = 0.05, 0.005
LEAST_BEND = 0.05  # the records' information on the variances, as a share of the sites'
SMALL = 0.3  # a latent variance; a larger one changes at most fourfold in a round
FLAT = 2e-3  # the deviance that another step promises: it is within 0.05 standard errors


@dataclass(frozen=True)
class Propagated:
    optimum: Optimum  # of the last sites, with var_e = 1; its covariance is of the noise instead
    link: Link
    posterior: Normal
    cavity: Normal
    deviance: float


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
        slope, curvature = slope * is_free, information * np.outer(is_free, is_free)
        here = shares, slope, curvature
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
    count, units, leverage = len(search.typical), search.units, fixed_leverage(search)
    shares, link, cavity = _started(search, len(y), start, given)
    is_noise, lag, swings = np.arange(len(shares)) == count - 1, np.inf, False
    climb = _Climb(search, shares, ~(is_noise & isinstance(link, Probit)) & (given is None))
    for _ in range(MOST_ROUNDS):
        tick()
        solved, shares = None, climb.shares  # or two factorisations would be in memory
        solved = Sites(search, np.where(is_noise, 1 / units, shares), y, link, cavity, leverage)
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
            optimum = Optimum(solved.levelled(), covariance, search.at_bound(shares))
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
