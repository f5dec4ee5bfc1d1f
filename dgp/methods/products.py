"""Kernel ridge fits from a Lanczos run, on the side that the batch's route names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dgp.models.batch import Batch, Predictor, TrainingSet
from dgp.models.predictors import (
    KernelPredictor,
    MarkerPredictor,
    PopulationPredictor,
    ResidualInterval,
    effects_per_allele,
)
from dgp.relationships.genomic.kinds import Kernel
from dgp.solvers.linear.operators import Operator
from dgp.solvers.linear.spectral import fixed_effects

UNSOLVED = "the iterative solver did not converge; with more memory, dgp solves directly"


def operator_of(batch: Batch, kernel: Kernel, dtype: type = np.float32) -> Operator:
    """The operator for the batch's Lanczos runs, among individuals or among markers."""
    population = batch.population
    if batch.route.side == "individuals":
        return batch.monitor.watching(population.operator(kernel, dtype))
    return batch.monitor.watching(population.marker_space(kernel).among_markers())


@dataclass(frozen=True)
class RidgeFit:
    """The solution for one training set at one penalty."""

    fixed: np.ndarray
    dual: np.ndarray  # by record
    genetic: np.ndarray | None = None  # of the whole population, if that came at no cost
    effects: np.ndarray | None = None  # per allele copy, from a run among the markers

    def predictor(
        self, batch: Batch, training: TrainingSet, kernel: Kernel, interval: ResidualInterval
    ) -> Predictor:
        if self.genetic is not None and not batch.final:
            return PopulationPredictor(self.fixed, self.genetic, interval)
        if self.effects is not None:
            return MarkerPredictor(self.fixed, self.effects, interval)
        return KernelPredictor(self.fixed, kernel, training.records.individual, self.dual, interval)


def ridge_fits(
    batch: Batch,
    kernel: Kernel,
    operator: Operator,
    sets: Sequence[TrainingSet],
    coefficients: np.ndarray,
    penalties: np.ndarray,
) -> list[RidgeFit]:
    """Turn the solutions of a run with `operator` into fits, with one more product for all."""
    if not sets:
        return []
    fits, values = [], operator.values(coefficients)
    for training, found, genetic, penalty in zip(
        sets, coefficients, values, penalties, strict=True
    ):
        (rows, design, weight), y = training.records.arrays, training.response
        fixed = fixed_effects(design, weight, y - genetic[rows])
        if operator.markers:
            dual = weight * (y - genetic[rows] - design @ fixed) / penalty
            effects = effects_per_allele(batch.population, kernel, found)
            fits.append(RidgeFit(fixed, dual, genetic, effects))
        else:
            fits.append(
                RidgeFit(fixed, found[rows], None if batch.route.may_factorise else genetic)
            )
    return fits
