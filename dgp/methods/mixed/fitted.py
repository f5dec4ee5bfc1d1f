"""A mixed model at its REML estimates, whichever solver found them, and its rows of the results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from dgp.models.batch import Batch, ErrorDraws, Fit, Note, Predictor, TrainingSet
from dgp.models.heritability import typical_noise
from dgp.models.terms import INDIVIDUAL, OWN_EFFECT, Levels, Term, distinct
from dgp.relationships.population import Population
from dgp.relationships.relations import Genomic

if TYPE_CHECKING:
    from dgp.solvers.links import Link


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    route: str
    terms: Sequence[Term]
    units: Levels
    # The parameters' names: the terms' variances first, and `var_e` among the rest.
    names: Sequence[str]
    parameters: np.ndarray
    covariance: np.ndarray
    at_bound: np.ndarray
    deviance: float
    additive: int = 1  # how many of the first terms count towards the heritability
    spreads: Sequence[float] = ()  # each term's `variance`, if it is at hand
    error_draws: ErrorDraws | None = None
    link: "Link | None" = None
    further: Mapping[str, float] = field(default_factory=dict)  # to list among the parameters

    def as_fit(self, population: Population, training: TrainingSet) -> Fit:
        values = dict(zip(self.names, self.parameters.tolist(), strict=True))
        errors = dict(zip(self.names, np.sqrt(self.covariance.diagonal()).tolist(), strict=True))
        records = training.records[training.records.individual >= 0]
        weights = {"heritability": records.weight}
        if OWN_EFFECT in self.terms:
            owner = distinct(records.levels([INDIVIDUAL]), [INDIVIDUAL])[1]
            weights["heritability_of_means"] = np.bincount(owner, records.weight)
        scales = np.zeros(len(self.names))  # the design's terms are adjusted for, and do not count
        scales[: len(self.terms)] = self.spreads or [
            term.variance(population, self.units) for term in self.terms
        ]
        for name, weight in weights.items():
            scales[self.names.index("var_e")] = typical_noise(weight)
            values[name], errors[name] = self._first_share(scales)
        values["log_likelihood"] = -self.deviance / 2
        notes = [
            Note(
                "boundary",
                f"{name} was estimated at {'its limit' if name[:3] == 'rho' else 'zero'}",
            )
            for name in compress(self.names, self.at_bound)
        ]
        return Fit(
            self.predictor,
            self.route,
            {**values, **self.further},
            errors,
            notes=notes,
            error_draws=self.error_draws,
            link=self.link,
        )

    def _first_share(self, scales: np.ndarray) -> tuple[float, float]:
        """The additive share of the variances times `scales`, and its error by the delta method."""
        total = scales @ self.parameters
        counted = np.arange(len(scales)) < self.additive
        share = (scales * counted) @ self.parameters / total
        gradient = (counted - share) * scales / total
        return float(share), float(np.sqrt(abs(gradient @ self.covariance @ gradient)))


def doubt_of(
    population: Population, term: Term, units: Levels, means: np.ndarray, variance: float, se: float
) -> float:
    """How far a variance is below its standard error, capped at half the variance of `means`.

    Reliabilities add this, so that an estimate near 0 does not claim to know every value exactly.
    """
    most = np.var(means) / 2 / (term.diagonal(population, units).mean() or 1)
    return max(float(min(se, most) - variance), 0)


def column_means_of(batch: Batch, term: Term, units: Levels) -> np.ndarray | None:
    """The column means of a final model's first kernel, or None if that is centred already."""
    match list(term.relations.values()):
        case [Genomic(kernel)] if batch.final and not kernel.is_linear:
            return batch.population.sums(kernel, units[INDIVIDUAL]) / len(units[INDIVIDUAL])
    return None
