"""The fitted `auto`."""

from dataclasses import dataclass, replace

import numpy as np

from dgp.methods.mixed.predictors import MixedPredictor
from dgp.models.batch import Prediction, Records
from dgp.models.predictors import KernelPredictor, ResidualInterval
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.population import Targets


@dataclass(frozen=True)
class AutoPredictor:
    """Averages the backgrounds for the genetic value. The breeding value is the additive one's."""

    fixed: np.ndarray
    kernels: tuple[Kernel, ...]  # the additive one first
    duals: np.ndarray  # (kernels, individuals), times the backgrounds' weights
    loci: np.ndarray  # markers
    effects: np.ndarray  # per allele copy, averaged over the backgrounds
    interval: ResidualInterval
    additive: MixedPredictor | KernelPredictor  # of what the additive model's loci leave
    additive_effects: np.ndarray
    # Draws of those effects less their means, and the background's response to each draw.
    effect_errors: np.ndarray  # (draws, loci)
    dual_errors: np.ndarray  # (draws, individuals)
    loci_variance: float

    def predict(self, targets: Targets, records: Records) -> Prediction:
        rows, trained = records.individual, self.additive.individuals
        calls = np.empty((0, len(rows)))
        if len(self.loci):
            assert targets.markers
            calls = targets.markers.subset(self.loci).select(rows).centred()
        genetic = self.effects @ calls
        for kernel, dual in zip(self.kernels, self.duals, strict=True):
            genetic += targets.times(kernel, rows, trained, dual)
        background = self.additive.predict(targets, records)
        gebv = background.gebv + self.additive_effects @ calls
        found = replace(self.interval.around(self.fixed, genetic, records), gebv=gebv)
        if background.pev is None or background.variance is None:
            return found
        errors = self.effect_errors @ calls
        errors -= self.dual_errors @ targets.between(self.kernels[0], rows, trained).T
        pev = background.pev + np.mean(errors**2, axis=0)
        return replace(found, pev=pev, variance=background.variance + self.loci_variance)
