"""Fitted marker models. Means come from every draw, and spreads from the thinned ones."""

from dataclasses import dataclass, replace

import numpy as np

from dgp.models.batch import Prediction, Records
from dgp.relationships.population import Population, Targets

from .summary import predictive_interval


@dataclass(frozen=True)
class MarkerPosterior:
    fixed: np.ndarray
    effects: np.ndarray  # per allele copy
    fixed_draws: np.ndarray  # (draws, fixed effects)
    var_e: np.ndarray  # (draws,)

    def around(
        self, genetic: np.ndarray, draws: np.ndarray, records: Records, more: np.ndarray | float = 0
    ) -> Prediction:
        """`more` is any variance of the genetic values that their `draws` lack."""
        predicted = records.design @ self.fixed + genetic
        means = self.fixed_draws @ records.design.T + draws
        means += predicted - means.mean(axis=0)
        lower, upper = predictive_interval(means, self.var_e[:, None] / records.weight + more)
        return Prediction(predicted, lower, upper, genetic, gebv=genetic)

    def marker_effects(self, population: Population) -> np.ndarray | None:
        return self.effects


@dataclass(frozen=True)
class HeldOutPredictor(MarkerPosterior):
    """Predicts only the individuals whose genetic values the chains kept."""

    individuals: np.ndarray  # ascending
    genetic_draws: np.ndarray  # (draws, individuals)

    def predict(self, targets: Targets, records: Records) -> Prediction:
        assert targets.markers is not None and np.isin(records.individual, self.individuals).all()
        genetic = targets.markers.select(records.individual).scores(self.effects)
        draws = self.genetic_draws[:, np.searchsorted(self.individuals, records.individual)]
        return self.around(genetic, draws, records)


@dataclass(frozen=True)
class EffectsPredictor(MarkerPosterior):
    """Predicts any candidate, from draws of the marker effects.

    A candidate's genetic variance is taken to be Σ z_j² E(β_j²), as if the effects were
    independent.
    """

    mean_squares: np.ndarray  # E(β²)
    effect_draws: np.ndarray  # (draws, markers)
    certainty: float = 1.0

    def predict(self, targets: Targets, records: Records) -> Prediction:
        assert targets.markers is not None
        genetic, variance = np.zeros((2, len(records)))
        draws = np.zeros((len(self.effect_draws), len(records)))
        for span, block in targets.markers.select(records.individual).centred_blocks():
            genetic += self.effects[span] @ block
            draws += self.effect_draws[:, span].astype(float) @ block
            variance += self.mean_squares[span] @ np.square(block, out=block)
        pev = np.mean((draws - genetic) ** 2, axis=0)
        prediction = self.around(genetic, draws, records)
        return replace(prediction, pev=pev, variance=variance, certainty=self.certainty)
