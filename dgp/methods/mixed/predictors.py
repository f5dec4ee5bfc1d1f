"""Fitted mixed models. The first term gives the breeding value, and all of them the genetic value.

The genetic value of an individual that has records thus includes its own effect.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from dgp.models.batch import LevelEffects, Prediction, Records
from dgp.models.predictors import NORMAL_95, MarkerPredictor, ResidualInterval, effects_of_dual
from dgp.models.terms import INDIVIDUAL, OWN_EFFECT, Levels, Term, distinct
from dgp.relationships.population import Population, Targets
from dgp.relationships.relations import Genomic, SameIndividual
from dgp.solvers.linear.mixed import ErrorModel

if TYPE_CHECKING:
    from dgp.models.levels import LevelErrors


@dataclass(frozen=True)
class Blups:
    """Each term's values are its variance × its covariance with the training units × `dual`."""

    fixed: np.ndarray
    terms: tuple[Term, ...]
    variances: np.ndarray  # by term
    units: Levels
    dual: np.ndarray
    # A saved model predicts for average levels, and keeps nothing of the training set's.
    levels: LevelEffects = field(default_factory=LevelEffects, kw_only=True)

    @property
    def individuals(self) -> np.ndarray:
        return self.units[INDIVIDUAL]

    @property
    def own_effects(self) -> np.ndarray:
        """Each unit's contribution to its individual's own effect."""
        return self.dual * self.variances[[term == OWN_EFFECT for term in self.terms]].sum()

    @property
    def further_variance(self) -> float:
        """The summed variance of the genetic terms after the first, such as dominance."""
        return float(self.variances[1:][[term != OWN_EFFECT for term in self.terms[1:]]].sum())

    def marker_effects(self, population: Population) -> np.ndarray | None:
        match [list(term.relations.values()) for term in self.terms if term != OWN_EFFECT]:
            case [[Genomic(kernel)]]:
                dual = self.variances[0] * self.dual
                return effects_of_dual(population, kernel, self.individuals, dual)
        return None

    def _distinct(self, records: Records) -> tuple[Levels, np.ndarray]:
        return distinct(records.levels(list(self.units)), list(self.units))


@dataclass(frozen=True)
class MixedPredictor(Blups):
    """A mixed model with exact errors, from a factorisation."""

    errors: ErrorModel
    # The variances and var_e that `errors` uses, which `Search.cautious` may have moved.
    error_variances: np.ndarray
    doubt: float  # what the first variance lacks of its standard error
    column_means: np.ndarray | None  # of a first term that is not centred
    level_errors: "LevelErrors | None" = field(default=None, kw_only=True)

    def predict(self, targets: Targets, records: Records) -> Prediction:
        rows, owner = self._distinct(records)
        between = [term.between(targets, rows, self.units) for term in self.terms]
        diagonals = [term.diagonal(targets, rows) for term in self.terms]
        values = [v * (b @ self.dual) for v, b in zip(self.variances, between, strict=True)]
        *variances, var_e = self.error_variances
        total = _weighted(variances, between)
        error, overlap = self.errors.of_effect(_weighted(variances, diagonals), total)
        added = self.errors.of_fixed(records.design, overlap[owner])
        if self.level_errors:
            exact = self.level_errors.of_records(records, total, owner)
            added = np.where(np.isnan(exact), added, exact)
        del total
        pev, first, first_between = error, diagonals[0], between[0]
        if (means := self.column_means) is not None:  # as a difference from the training mean
            first = first - 2 * first_between.mean(axis=1) + means.mean()
            first_between = first_between - means
        if len(self.terms) > 1 or means is not None:
            pev, _ = self.errors.of_effect(variances[0] * first, variances[0] * first_between)
        reach = NORMAL_95 * np.sqrt(np.maximum(error[owner] + added, 0) + var_e / records.weight)
        genetic = np.sum(values, axis=0)[owner]
        predicted = records.design @ self.fixed + self.levels.on(records) + genetic
        return Prediction(
            predicted,
            predicted - reach,
            predicted + reach,
            genetic,
            gebv=values[0][owner],
            pev=(np.maximum(pev, 0) + self.doubt * first)[owner],
            variance=((variances[0] + self.doubt) * first)[owner],
        )


def _weighted(variances: Sequence[float], terms: Sequence[np.ndarray]) -> np.ndarray:
    total = variances[0] * terms[0]
    for variance, term in zip(variances[1:], terms[1:], strict=True):
        total += variance * term
    return total


@dataclass(frozen=True)
class ProductPredictor(Blups):
    """A mixed model solved by products alone. Its interval comes from inner folds."""

    interval: ResidualInterval
    # A saved model keeps these in `OnPedigree.errors`.
    pedigree_errors: np.ndarray | None = field(default=None, kw_only=True)

    def predict(self, targets: Targets, records: Records) -> Prediction:
        rows, owner = self._distinct(records)
        values = [
            variance * term.times(targets, rows, self.units, self.dual)[owner]
            for variance, term in zip(self.variances, self.terms, strict=True)
        ]
        genetic = np.sum(values, axis=0)
        found = self.interval.around(self.fixed, genetic + self.levels.on(records), records)
        return replace(found, genetic=genetic, gebv=values[0])

    def by_effects(self, effects: np.ndarray) -> "OwnEffectPredictor":
        """The same model in terms of marker effects, which need no training genotypes."""
        of_markers = MarkerPredictor(self.fixed, effects, self.interval)
        return OwnEffectPredictor(of_markers, self.individuals, self.own_effects)


@dataclass(frozen=True)
class OwnEffectPredictor:
    """Marker effects, and the own effects of the individuals that had records."""

    of_markers: MarkerPredictor
    individuals: np.ndarray
    own_effects: np.ndarray

    def predict(self, targets: Targets, records: Records) -> Prediction:
        found = self.of_markers.predict(targets, records)
        shift = SameIndividual().times(
            targets, records.individual, self.individuals, self.own_effects
        )
        return replace(found.moved(shift), genetic=found.genetic + shift)

    def marker_effects(self, population: Population) -> np.ndarray:
        return self.of_markers.effects
