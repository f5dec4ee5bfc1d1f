"""How a class or a count depends on a normal latent value l = η + e, with e ~ N(0, noise).

η is the linear predictor. A record is in class k if cuts[k - 1] < l ≤ cuts[k], or it is a Poisson
count with rate exp(l). Responses are floats: a count, or a class's position from 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from dgp.solvers.linear.mixed import NotConverged

Variance = np.ndarray | float
LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)
LEAST_DISPERSION = 1e-6
LEAST_EXCESS = 1e-9
MOST_LOG_RATE = 35.0  # whole numbers are still exact
LEAST_SLOPE = 1e-3  # of the usual one; it keeps the order of predictions that have no skill
MOST_STEPS = 500
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(16)


class Slopes(NamedTuple):
    """Each record's log-likelihood, and its derivatives in the mean of η."""

    log_likelihood: np.ndarray
    gradient: np.ndarray
    curvature: np.ndarray  # minus the second derivative, so it is positive


@dataclass(frozen=True)
class Probit:
    """Ordered classes. The latent value is their liability."""

    cuts: np.ndarray  # ascending, and one fewer than the classes
    noise: float = 1.0

    @classmethod
    def start(cls, y: np.ndarray, variance: float = 0) -> tuple[Self, float]:
        """The link and the mean of η, for records that differ only by this `variance` of η."""
        shares = np.bincount(y.astype(int)).cumsum()[:-1] / len(y)
        cuts = special.ndtri(shares) * np.sqrt(1 + variance)
        return cls(cuts - cuts[0]), float(-cuts[0])

    def slopes(self, y: np.ndarray, mean: np.ndarray, variance: Variance = 0) -> Slopes:
        """The slopes when η is normal with this mean and variance."""
        sd = np.sqrt(variance + self.noise)
        log_likelihood, (low, high), (at_low, at_high) = self._bounds(y, mean, sd)
        shift = at_low - at_high
        curvature = np.clip(shift**2 + high * at_high - low * at_low, 0, 1)
        return Slopes(log_likelihood, shift / sd, curvature / sd**2)

    def _bounds(self, y: np.ndarray, mean: np.ndarray, sd: Variance) -> tuple[np.ndarray, ...]:
        """The log-likelihoods, each record's standardised cuts, and their densities over it."""
        edges, position = np.concatenate([[-np.inf], self.cuts, [np.inf]]), y.astype(int)
        bounds = (np.array([edges[position], edges[position + 1]]) - mean) / sd
        # In the lower tail the two probabilities keep their digits.
        below, above = special.log_ndtr(np.where(bounds.sum(axis=0) > 0, -bounds[::-1], bounds))
        log_likelihood = above + np.log(-np.expm1(below - above))
        densities = np.exp(-(bounds**2) / 2 - LOG_ROOT_TWO_PI - log_likelihood)
        return log_likelihood, np.nan_to_num(bounds, posinf=0, neginf=0), densities

    def refitted(self, y: np.ndarray, mean: np.ndarray, variance: Variance = 0) -> Self:
        """The link after a Newton step in all cuts but the first.

        Every class must have a record.
        """
        if (count := len(self.cuts)) == 1:
            return self
        sd, position = np.sqrt(variance + self.noise), y.astype(int)
        _, (low, high), (at_low, at_high) = self._bounds(y, mean, sd)

        def by_class(values: np.ndarray) -> np.ndarray:
            return np.bincount(position, values, count + 1)

        gradient = by_class(at_high / sd)[:-1] - by_class(at_low / sd)[1:]
        diagonal = by_class(at_high * (at_high + high) / sd**2)[:-1]
        diagonal += by_class(at_low * (at_low - low) / sd**2)[1:]
        beside = np.diag(by_class(at_low * at_high / sd**2)[1:-1], 1)
        curvature = np.diag(diagonal + 1e-6) - beside - beside.T
        # The first cut moves too, and the intercept will follow it: apart, the two would creep.
        steps, gaps = np.diff(np.linalg.solve(curvature, gradient)), np.diff(self.cuts)
        gaps = gaps + np.clip(steps, -gaps / 2, np.mean(sd))
        return replace(self, cuts=self.cuts[0] + np.append(0, gaps.cumsum()))

    def probabilities(self, mean: np.ndarray, total: Variance) -> np.ndarray:
        """Each class's probability, as (classes, ...).

        `total` is the latent variance with noise.
        """
        below = special.ndtr(np.subtract.outer(self.cuts, mean) / np.sqrt(total))
        return np.diff(below, axis=0, prepend=0, append=1)


@dataclass(frozen=True)
class Log:
    """Counts. The latent value is the log rate, whose noise makes them overdispersed."""

    noise: float = LEAST_DISPERSION

    @classmethod
    def start(cls, y: np.ndarray, variance: float = 0) -> tuple[Self, float]:
        """The link and the mean of η. The noise is the counts' overdispersion beyond `variance`."""
        total = np.log1p(max(y.var() - y.mean(), 0) / y.mean() ** 2)
        noise = float(max(total - variance, total / 2, LEAST_DISPERSION))
        return cls(noise), float(np.log(y.mean()) - (noise + variance) / 2)

    def slopes(self, y: np.ndarray, mean: np.ndarray, variance: Variance = 0) -> Slopes:
        """The slopes when η is normal with this mean and variance, by quadrature at l's mode."""
        total = variance + self.noise
        rate = special.wrightomega(np.log(total) + mean + total * y) / total + 1e-300
        pull = np.where(total * rate > 1, (np.log(rate) - mean) / total, y - rate)
        width = 1 / np.sqrt(rate + 1 / total)
        mass, first, second = np.zeros((3, *rate.shape))
        for node, weight in zip(_NODES, _NODE_WEIGHTS, strict=True):
            step = node * width
            part = weight * np.exp(-rate * (np.expm1(step) - step - step**2 / 2))
            mass, first, second = mass + part, first + part * step, second + part * step**2
        first, second = first / mass, second / mass
        at_mode = special.xlogy(y, rate) - rate - special.gammaln(y + 1) - total * pull**2 / 2
        log_likelihood = at_mode + np.log(mass * width / np.sqrt(total)) - LOG_ROOT_TWO_PI
        curvature = np.maximum(1 - (second - first**2) / total, 0) / total
        return Slopes(log_likelihood, pull + first / total, curvature)

    def refitted(self, y: np.ndarray, mean: np.ndarray, variance: Variance = 0) -> Self:
        """The link after one step of Fisher scoring in the noise."""
        _, gradient, curvature = self.slopes(y, mean, variance)
        unblurred = 1 - curvature * (variance + self.noise)  # near 1 for a small Poisson count
        step = np.sum(gradient**2 - curvature) / np.sum(curvature**2 + curvature * unblurred**3 / 2)
        noise = self.noise + np.clip(step, -0.9 * self.noise, self.noise + 0.1)
        return replace(self, noise=max(float(noise), LEAST_DISPERSION))

    @staticmethod
    def expected(mean: np.ndarray, total: Variance) -> np.ndarray:
        """The mean count, for a latent value whose variance is `total`, noise included."""
        return np.exp(np.minimum(mean + total / 2, MOST_LOG_RATE))

    def shortfall(self, y: np.ndarray, mean: np.ndarray, variance: Variance = 0) -> float:
        """What to add to left-out means so that they expect the counts' own total.

        It is about 0 if the noise is normal.
        """
        return float(np.log(y.sum() / self.expected(mean, variance + self.noise).sum()))

    @staticmethod
    def quantile(mean: np.ndarray, total: Variance, share: float) -> np.ndarray:
        """The least count that is not exceeded with at least this probability.

        A count is at most k if the time of event k + 1, a gamma variate, is beyond the rate. The
        log of their ratio is nearly normal, and Cornish and Fisher's term allows for its skew.
        """
        normal = -special.ndtri(share)

        def suffices(count: np.ndarray) -> np.ndarray:
            events = count + 1
            of_time = (1 + (1 / 2 + 1 / 7 / events) / events) / events  # nearly trigamma
            skew = -(of_time**2) / (total + of_time) * (normal**2 - 1) / 6
            return special.digamma(events) + np.sqrt(total + of_time) * normal + skew >= mean

        low = np.full(np.shape(mean), -1.0)
        high = np.ceil(10 + 2 * Log.expected(mean + abs(normal) * np.sqrt(total), 0))
        while (high - low > 1).any():
            enough = suffices(middle := np.ceil((low + high) / 2))
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return high


@dataclass(frozen=True)
class NegativeBinomial:
    """Counts with the mean exp(η) and the variance of a `Log`: mean + excess × mean².

    A penalised fit takes this likelihood. It needs no quadrature, and its means are right even
    where the log rate is far from normal.
    """

    excess: float

    @classmethod
    def of(cls, y: np.ndarray, linear: np.ndarray) -> Self:
        """Estimate the excess from the moments of the counts around exp(`linear`)."""
        mean = np.exp(linear)
        return cls(max(float(np.sum((y - mean) ** 2 - y) / np.sum(mean**2)), LEAST_EXCESS))

    def slopes(self, y: np.ndarray, linear: np.ndarray) -> Slopes:
        """The log-likelihood is less that of a mean equal to y, and so minus half the deviance."""
        linear = np.minimum(linear, MOST_LOG_RATE)
        mean, own = np.exp(linear), 1 + self.excess * y
        spread = 1 + self.excess * mean
        log_likelihood = y * (linear - np.log(np.maximum(y, 1)))
        log_likelihood -= own / self.excess * np.log1p(self.excess * (mean - y) / own)
        return Slopes(log_likelihood, (y - mean) / spread, mean * own / spread**2)


Link = Probit | Log


def averaged_link(links: Sequence[Link], weights: np.ndarray) -> Link:
    """The link of a weighted mean of latent values."""
    parts = {name: weights @ [vars(link)[name] for link in links] for name in vars(links[0])}
    return replace(links[0], **parts)


def regress(link: Link, y: np.ndarray, x: np.ndarray, usual: float) -> tuple[Link, float, float]:
    """The link, intercept and slope for which η = intercept + slope x best explains y.

    The slope is positive, and has a normal prior around `usual` with half that SD. This decides
    it where x hardly varies, and keeps it finite where x separates the classes.
    """
    link, intercept = link.start(y)
    design = np.array([np.ones(len(x)), x - x.mean()])
    centre, precision = np.array([0, usual]), np.array([0, 4 / usual**2])

    def objective(at: np.ndarray) -> float:
        return link.slopes(y, at @ design).log_likelihood.sum() - precision @ (at - centre) ** 2 / 2

    point, last = np.array([intercept, LEAST_SLOPE * usual]), -np.inf
    for _ in range(MOST_STEPS):
        _, gradient, curvature = link.slopes(y, point @ design)
        slope = design @ gradient - precision * (point - centre)
        bend = design * curvature @ design.T + np.diag(precision + 1e-12)
        step, here = np.linalg.solve(bend, slope), objective(point)
        if (short := LEAST_SLOPE * usual - point[1]) > step[1]:
            step = np.array([(slope[0] - bend[0, 1] * short) / bend[0, 0], short])
        if abs(here - last) < 1e-4:
            point[0] += link.shortfall(y, point @ design) if isinstance(link, Log) else 0
            return link, float(point[0] - point[1] * x.mean()), float(point[1])
        point = next((at for k in range(20) if objective(at := point + step / 2**k) >= here), point)
        link, last = link.refitted(y, point @ design), here
    raise NotConverged(f"the calibration did not converge in {MOST_STEPS} steps")
