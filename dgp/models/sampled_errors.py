"""Reliabilities without a factorisation, from traits that were simulated and predicted.

Each draw has marker effects from the model's prior, and their estimates from the records that they
would give. A breeding value's estimate and its error are independent, so the reliability is
R / (R + E), for their mean squares R and E over the draws (García-Cortés et al. 1995). With S
draws, a reliability r has the standard error 2 r (1 - r) / √S, whatever the population.
"""

from dataclasses import dataclass, replace

import numpy as np

from dgp.relationships.population import Targets

from .batch import ErrorDraws, Prediction, Predictor, Records


@dataclass(frozen=True)
class SampledErrors:
    """A predictor that also estimates the errors of its breeding values, from draws."""

    plain: Predictor
    draws: ErrorDraws

    def predict(self, targets: Targets, records: Records) -> Prediction:
        assert targets.markers
        draws, markers = self.draws, targets.markers.select(records.individual)
        effects = draws.estimates, draws.errors, draws.further_errors
        scores = [np.zeros((len(rows), len(records)), np.float32) for rows in effects]
        prior = np.zeros(len(records))
        for span, block in markers.centred_blocks(dtype=np.float32):
            for total, rows in zip(scores, effects, strict=True):
                total += rows[:, span] @ block
            prior += draws.variances[span].astype(np.float32) @ np.square(block, out=block)
        resolved, lost, further = (np.square(s, dtype=float).sum(axis=0) for s in scores)
        share = lost / np.maximum(resolved + lost, np.finfo(float).tiny)
        return replace(
            self.plain.predict(targets, records),
            pev=prior * (share + draws.doubt) + further / max(len(draws.further_errors), 1),
            variance=prior * (1 + draws.doubt) + draws.further_variance,
        )
