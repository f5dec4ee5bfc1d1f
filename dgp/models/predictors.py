"""Fitted models that several families of methods share."""

from dataclasses import dataclass, replace

import numpy as np

from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.population import Population, Targets

from .batch import Note, Prediction, Records

TAILS = (0.05, 0.95)
NORMAL_95 = 1.6448536269514722


@dataclass(frozen=True)
class ResidualInterval:
    """A 90% interval from the errors of predictions made inside the training set."""

    below: float  # for a record of weight 1
    above: float

    @classmethod
    def of(cls, residuals: np.ndarray, weight: np.ndarray) -> "ResidualInterval":
        # Weibull's positions give a new residual exactly the nominal chance to fall inside.
        return cls(*np.quantile(residuals * np.sqrt(weight), TAILS, method="weibull").tolist())

    def around(self, fixed: np.ndarray, genetic: np.ndarray, records: Records) -> Prediction:
        predicted, spread = records.design @ fixed + genetic, 1 / np.sqrt(records.weight)
        lower, upper = predicted + self.below * spread, predicted + self.above * spread
        return Prediction(predicted, lower, upper, genetic, gebv=genetic)


def widened(prediction: Prediction, variance: np.ndarray | float) -> Prediction:
    """Add a normal error of this variance to the interval. A negative variance narrows it."""
    centre, added = prediction.predicted, NORMAL_95**2 * variance
    below, above = (
        np.sqrt(np.maximum((bound - centre) ** 2 + added, 0))
        for bound in (prediction.lower, prediction.upper)
    )
    return replace(prediction, lower=centre - below, upper=centre + above)


@dataclass(frozen=True)
class MarkerPredictor:
    """y = design fixed + Z effects, with Z the centred dosages."""

    fixed: np.ndarray
    effects: np.ndarray  # per allele copy
    interval: ResidualInterval

    def predict(self, targets: Targets, records: Records) -> Prediction:
        assert targets.markers is not None
        genetic = targets.markers.select(records.individual).scores(self.effects)
        return self.interval.around(self.fixed, genetic, records)

    def marker_effects(self, population: Population) -> np.ndarray | None:
        return self.effects


@dataclass(frozen=True)
class KernelPredictor:
    """y = design fixed + K[:, individuals] dual."""

    fixed: np.ndarray
    kernel: Kernel
    individuals: np.ndarray
    dual: np.ndarray
    interval: ResidualInterval

    def predict(self, targets: Targets, records: Records) -> Prediction:
        genetic = targets.times(self.kernel, records.individual, self.individuals, self.dual)
        return self.interval.around(self.fixed, genetic, records)

    def marker_effects(self, population: Population) -> np.ndarray | None:
        return effects_of_dual(population, self.kernel, self.individuals, self.dual)


@dataclass(frozen=True)
class PopulationPredictor:
    """Genetic values that are known for the training population, and for no one else."""

    fixed: np.ndarray
    genetic: np.ndarray
    interval: ResidualInterval

    def predict(self, targets: Targets, records: Records) -> Prediction:
        return self.interval.around(self.fixed, self.genetic[records.individual], records)


def effects_per_allele(population: Population, kernel: Kernel, coded: np.ndarray) -> np.ndarray:
    """Effects per allele copy, from those of the columns of C in a linear kernel C C'."""
    assert population.markers
    sd = population.markers.sd if population.base_of(kernel) == "standardized" else 1
    return coded / sd / np.sqrt(population.divisor(kernel))


def effects_of_dual(
    population: Population, kernel: Kernel, individuals: np.ndarray, dual: np.ndarray
) -> np.ndarray | None:
    """The effects per allele copy that predict as K[:, individuals] dual does, if there are any."""
    base, markers = population.base_of(kernel), population.markers
    if markers is None or base not in ("additive", "standardized"):
        return None
    if kernel.kind == "squared":
        everyone = np.arange(population.size)
        dual = population.times(Kernel("relationship"), everyone, individuals, dual)
        individuals = everyone
    elif not kernel.is_linear:
        return None
    effects = markers.select(individuals).products(dual) / population.divisor(kernel)
    return effects / markers.sd**2 if base == "standardized" else effects


def grid_end_notes(name: str, grid: np.ndarray, chosen: float) -> list[Note]:
    """A note if the chosen value is at an end of a grid of more than two."""
    name = "λ" if name == "lambda" else name
    for end, value in (("smallest", grid.min()), ("largest", grid.max())):
        if chosen == value and len(np.unique(grid)) > 2:
            message = f"the {end} {name} of the grid was chosen; a better one may lie beyond it"
            return [Note("grid_end", message)]
    return []
