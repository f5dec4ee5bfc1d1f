"""From a latent value to the probabilities of classes, or to an expected count.

Some methods fit a family through its link. The others fit `as_continuous` values, and a
`Calibration` from their held-out predictions turns those into latent values.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from dgp.study.families import Family

from .batch import Calibration, Prediction, TrainingSet
from .predictors import NORMAL_95, TAILS

if TYPE_CHECKING:
    from dgp.solvers.links import Link

UNSEEN_CLASS = 0.5  # the records that it is taken to have had
RAREST = 1e-9  # a probability; no model is surer than that


def as_continuous(family: Family, values: np.ndarray) -> np.ndarray:
    """The response for a method that lacks the link. Counts are put on a log scale."""
    return np.log1p(values) if family.kind == "count" else values


def linked_set(training: TrainingSet, family: Family, values: np.ndarray) -> TrainingSet:
    """The training set with `values` coded for a link. Classes without records drop out."""
    response = np.unique(values, return_inverse=True)[1] if family.classes else values
    return replace(training, response=response.astype(float), family=family)


def calibrate(
    linked: TrainingSet, given: np.ndarray, held_out: np.ndarray
) -> "tuple[Link, Calibration]":
    """Regress the classes or counts on `held_out`, the inner predictions of the values `given`."""
    from dgp.solvers.links import regress

    y, (link, mean) = linked.response, linked.start_link()
    # The slope that a small difference in η would have, if the predictions were unbiased.
    gradient = link.slopes(y, np.full(len(y), mean)).gradient
    usual = 1 / float(np.cov(given, gradient, ddof=0)[0, 1])
    link, intercept, slope = regress(link, y, held_out, usual)
    return link, Calibration(intercept, slope, link.noise)


@dataclass(frozen=True)
class Outcome:
    """What a fit's latent values mean for its trait."""

    family: Family
    link: "Link"
    counts: np.ndarray  # the training records of each of the family's classes
    calibration: Calibration | None = None  # where the predictor's own values are not latent

    @classmethod
    def of(
        cls, family: Family, values: np.ndarray, link: "Link", calibration: Calibration | None
    ) -> "Outcome":
        """The outcome of a fit whose training records have these `values`."""
        counts = np.count_nonzero(values == family.values[:, None], axis=1)
        return cls(family, link, counts, calibration)

    @property
    def scale(self) -> float:
        """The factor from the predictor's genetic values to the latent scale."""
        return self.calibration.slope if self.calibration else 1.0

    @property
    def parameters(self) -> dict[str, float]:
        """The thresholds between the classes that had records, or the log rate's own variance."""
        from dgp.solvers.links import Log

        if isinstance(self.link, Log):
            found = {"dispersion": float(self.link.noise)}
        else:
            found = {f"threshold_{k}": cut for k, cut in enumerate(self.link.cuts.tolist(), 1)}
        if line := self.calibration:
            found |= {"calibration_intercept": line.intercept, "calibration_slope": line.slope}
        return found

    def expected(self, latent: Prediction) -> Prediction:
        """Convert a latent prediction to the trait's own values, with the classes' probabilities.

        `predicted` is a mean, and the interval is stretched to hold it.
        """
        from dgp.solvers.links import Log

        mean, probabilities = latent.predicted, None
        total: np.ndarray | float = ((latent.upper - latent.lower) / 2 / NORMAL_95) ** 2
        if line := self.calibration:
            mean, total = line.intercept + line.slope * mean, line.variance
        if isinstance(self.link, Log):
            predicted = self.link.expected(mean, total)
            lower, upper = (self.link.quantile(mean, total, tail) for tail in TAILS)
        else:
            probabilities = self._with_unseen(self.link.probabilities(mean, total))
            values, below = self.family.values, probabilities.cumsum(axis=0)[:-1]
            predicted = np.tensordot(values, probabilities, 1)
            lower, upper = (values[np.sum(below < tail, axis=0)] for tail in TAILS)
        scale = self.scale
        return replace(
            latent,
            predicted=predicted,
            lower=np.minimum(lower, predicted),
            upper=np.maximum(upper, predicted),
            genetic=scale * latent.genetic,
            gebv=scale * latent.gebv,
            pev=None if latent.pev is None else scale**2 * latent.pev,
            variance=None if latent.variance is None else scale**2 * latent.variance,
            probabilities=probabilities,
        )

    def _with_unseen(self, of_seen: np.ndarray) -> np.ndarray:
        """Add the classes that training lacked, as rare but not impossible."""
        found = np.full((len(self.counts), *of_seen.shape[1:]), UNSEEN_CLASS / self.counts.sum())
        found[self.counts > 0] = np.maximum(of_seen, RAREST)
        return found / found.sum(axis=0)
