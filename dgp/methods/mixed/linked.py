"""A mixed model of a class or a count. Its predictor is that of a record's latent value."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dgp.models.batch import Batch, TrainingSet
from dgp.models.predictors import NORMAL_95, ResidualInterval
from dgp.models.terms import LevelTerm, Term
from dgp.solvers.linear.mixed import ErrorModel
from dgp.solvers.terms.propagation import propagate
from dgp.solvers.terms.search import Optimum, Point

from .fitted import Fitted
from .general import TermsFit


class LinkedFit(TermsFit):
    def __init__(
        self, batch: Batch, training: TrainingSet, terms: Sequence[Term | LevelTerm]
    ) -> None:
        self.y = y = training.response
        super().__init__(batch, replace(training, response=(y - y.mean()) / y.std()), terms)
        self._start = training.start_link

    def fitted(self, start: np.ndarray | None = None) -> Fitted:
        return self._propagated(None)

    def at_given(self, variances: Mapping[str, float]) -> Fitted:
        given = self._in_order(variances)
        if self.training.family.classes:  # a liability's unit is the SD of its noise
            count = self.search.equations.n_variances
            given[:count] /= given[count - 1]
        found = self._propagated(given)
        return replace(found, covariance=found.covariance * np.nan)

    def _propagated(self, given: np.ndarray | None) -> Fitted:
        tick = partial(self.batch.monitor.advance, 0)
        self.found = found = propagate(self.search, self.y, self._start, given, tick)
        sites = found.optimum.point.equations.model
        self.search = self.search.reweighted(sites.response, sites.weight)
        fitted = self._fitted(found.optimum)
        parameters = fitted.parameters.copy()
        parameters[self._names.index("var_e")] = found.link.noise
        return replace(
            fitted,
            route="propagation" + self.batch.route.place,
            parameters=parameters,
            deviance=found.deviance,
            link=found.link,
            further={"information": float(sites.weight.mean())},
        )

    def _for_errors(self, optimum: Optimum) -> Point:
        return optimum.point

    def errors_at(self, point: Point) -> tuple[ErrorModel, np.ndarray]:
        errors, variances = super().errors_at(point)
        return errors, np.append(variances[:-1], self.found.link.noise)

    def _interval(self, point: Point) -> ResidualInterval:
        """A record's cavity is its own error, unless its individual's other records go with it.

        Then that error is the posterior's, plus the change that leaving them out makes.
        """
        found, variance = self.found, np.median(self.found.cavity.variance)
        if self.training.records.are_replicated:
            left_out = self.search.model.response - self._left_out_errors(point)
            change = np.nanmean((found.posterior.mean - left_out) ** 2)
            variance = np.median(found.posterior.variance) + change
        reach = NORMAL_95 * float(np.sqrt(variance + found.link.noise))
        return ResidualInterval(-reach, reach)
