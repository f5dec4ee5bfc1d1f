"""A path of penalties for a class or a count, scored by the likelihood of inner folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from dgp.models.batch import FitError, Note, TrainingSet
from dgp.models.predictors import NORMAL_95, ResidualInterval
from dgp.models.training import needed_classes
from dgp.solvers.linear.spectral import fixed_effects
from dgp.solvers.links import Link, Log, NegativeBinomial, Probit
from dgp.solvers.reweighting import newton
from dgp.solvers.reweighting.newton import (
    FINE,
    Cost,
    Effects,
    Fitting,
    Likelihood,
    Point,
    State,
    Walk,
)

AnyLink = TypeVar("AnyLink", Probit, Log)

UNSOLVED = "the penalised likelihood did not converge; try a grid of larger penalties"
UNTUNED = Note(
    "design", "too few records differ from the rest to choose λ by, so the largest is used"
)
FAR_BELOW = 30  # a penalty this far below the last is solved only if the last is the best
CLEARLY_WORSE = 1.02  # as a ratio of two scores
CHANCE = 5.0  # what two log-likelihoods may differ by besides
MOST_STEPS = 200  # of a calibration


@dataclass(frozen=True)
class LinkedFit:
    """The inner folds' scores, and the fit to the whole training set at the chosen penalty."""

    scores: np.ndarray  # by penalty: the mean log-loss or deviance, or NaN where the path ended
    sizes: np.ndarray  # by penalty: the coefficients that are not 0
    chosen: int
    stalled: bool  # the path ended at a penalty that could not be solved
    coefficients: np.ndarray
    fixed: np.ndarray
    link: Link

    @property
    def interval(self) -> ResidualInterval:
        """The interval of a record's latent value."""
        half = NORMAL_95 * float(np.sqrt(self.link.noise))
        return ResidualInterval(-half, half)


class LinkedPath:
    """A path fitted to the whole training set, as problem 0, and to it less each inner fold.

    Raises `FitError` if the set cannot be fitted even without markers.
    """

    def __init__(self, training: TrainingSet, folds: np.ndarray) -> None:
        y, design = training.response, training.records.design
        self.can_tune = len(np.unique(y[folds >= 0])) > 1
        folds = np.where(self.can_tune, folds, -1)
        self._training, self._scored = training, folds >= 0
        left_out = np.unique(folds[self._scored])
        # Each record in the problem that leaves it out, or else in problem 0.
        self._held = np.searchsorted(left_out, folds) + self._scored, np.arange(len(y))
        included = np.vstack([np.ones(len(y), bool), folds != left_out[:, None]])
        self._all, self._whole = (Likelihood(y, design, rows) for rows in (included, included[:1]))
        if training.family.classes:
            self.null = self._without_markers(*Probit.start(y))
        else:  # the overdispersion around this fit serves the whole path
            linear = np.full(len(y), np.log(y.mean()))
            [linear] = self._without_markers(NegativeBinomial.of(y, linear), linear).point.linear
            self.null = self._without_markers(NegativeBinomial.of(y, linear), linear)

    def _without_markers(self, link: newton.Link, start: np.ndarray | float) -> State:
        zeros = np.zeros((1, len(self._scored)))
        point = Point(Effects(zeros, zeros), zeros + start, link)
        fitting = self._whole.minimum(point, 0, lambda *_: 0, FINE)
        if (state := newton.alone(fitting, lambda problem: problem.start)) is None:
            raise FitError("the covariates' effects did not converge")
        return state

    def working_set(self) -> TrainingSet:
        """The weighted least squares problem that approximates the likelihood without markers."""
        [gradient], [weight] = self.null.gradient, self.null.weight
        records = replace(self._training.records, weight=weight)
        return replace(self._training, records=records, response=gradient / weight)

    def fit(
        self,
        penalties: np.ndarray,
        ceiling: float,
        size: int,
        cost: Cost,
        advance: Callable[[float], None] = lambda share: None,
        whole: bool = False,
    ) -> Fitting[LinkedFit | FitError]:
        """Fit each of the descending `penalties`. The `size` coefficients are about 0 at `ceiling`.

        Unless `whole` is set, the path ends once it is past its best.
        """
        null, (count, n) = self.null.point, self._all.included.shape
        zeros = Effects(np.zeros((count, size)), np.zeros((count, n)))
        walk = Walk(self._all, cost, Point(zeros, null.linear.repeat(count, 0), null.link), ceiling)
        losses, sizes = np.full((2, len(penalties)), np.nan)  # summed over the held-out records
        chosen, best, stalled = 0, None, False
        for k, penalty in enumerate(penalties if self.can_tune else penalties[:1]):
            if k and not whole and _is_past_its_best(penalties, losses, chosen, k - 1):
                break
            if (state := (yield from walk.to(penalty))) is None:
                stalled = True
                break
            losses[k] = -state.log_likelihood[self._held][self._scored].sum()
            sizes[k] = np.count_nonzero(state.point.effects.coefficients[0])
            if best is None or losses[k] < losses[chosen]:
                chosen, best = k, state.point
            advance((k + 1) / len(penalties))
        final = best and (
            yield from self._whole.minimum(best.first(), penalties[chosen], cost, FINE)
        )
        if not (best and final and (calibration := self._calibration(best))):
            return FitError(UNSOLVED)
        ([coefficients], [genetic]), [linear] = final.point.effects, final.point.linear
        (link, shift), sizes[chosen] = calibration, np.count_nonzero(coefficients)
        fixed = fixed_effects(self._training.records.design, np.ones(n), linear + shift - genetic)
        scores = losses / (self._scored.sum() or np.nan)
        scores *= 1 if self._training.family.classes else 2  # a deviance
        return LinkedFit(scores, sizes, chosen, stalled, coefficients, fixed, link)

    def _calibration(self, best: Point) -> tuple[Link, float] | None:
        """The link, and a shift of the intercept, that suit the held-out records.

        Among the records that were fitted, a rare class looks rarer, and the noise smaller.
        """
        classes = needed_classes(self._training)
        used = self._scored | ~np.isin(classes, classes[self._scored])
        y, linear = self._training.response[used], best.linear[self._held][used]
        if isinstance(best.link, Probit):
            return _likeliest(best.link, y, linear)
        if not (found := _likeliest(Log.start(y)[0], y, linear)):
            return None
        link = found[0]  # the means are to be right, even if the log rate is not normal
        return link, link.shortfall(y, linear)


def _likeliest(link: AnyLink, y: np.ndarray, linear: np.ndarray) -> tuple[AnyLink, float] | None:
    """Fit the link's cuts or noise, and a shift of `linear`, by alternating Newton steps."""
    shift, last = 0.0, -np.inf
    for _ in range(MOST_STEPS):
        log_likelihood, gradient, curvature = map(np.sum, link.slopes(y, linear + shift))
        if abs(log_likelihood - last) < 1e-4:
            return link, shift
        shift, last = shift + float(np.clip(gradient / curvature, -1, 1)), log_likelihood
        link = link.refitted(y, linear + shift)
    return None


def _is_past_its_best(penalties: np.ndarray, losses: np.ndarray, best: int, last: int) -> bool:
    is_worse = losses[last] > losses[best] * CLEARLY_WORSE + CHANCE
    next_is_far = last != best and penalties[last] > FAR_BELOW * penalties[last + 1]
    return bool(next_is_far or (is_worse and penalties[last] < penalties[best] / 2))
