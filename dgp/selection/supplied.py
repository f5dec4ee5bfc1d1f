"""Fits on a supplied relationship matrix, which also covers individuals without records."""

from dataclasses import dataclass, replace

import numpy as np

from dgp.formats import read_matrix
from dgp.genotypes.markers import Markers
from dgp.methods.candidates import training_values
from dgp.models.batch import Prediction, Predictor, Records
from dgp.models.method import BlendedMethod, Method
from dgp.relationships.candidates import Candidates
from dgp.relationships.population import Population, Targets
from dgp.study.dataset import Dataset
from dgp.study.loading import Loaded
from dgp.study.locations import located
from dgp.study.matching import positions

from .panel import calls_of


def reads_matrix(method: Method, population: Population) -> bool:
    return "supplied" in map(population.base_of, method.kernels())


def reads_markers(method: Method, population: Population) -> bool:
    if isinstance(method, BlendedMethod):
        members = method.ingredients(population.has_matrix)
        return any(reads_markers(member, population) for member in members)
    return method.needs_markers or set(map(population.base_of, method.kernels())) != {"supplied"}


@dataclass(frozen=True)
class Others:
    """The matrix's individuals outside the training population, the genotyped ones first."""

    ids: np.ndarray
    between: np.ndarray  # (others, training individuals)
    diagonal: np.ndarray
    markers: Markers | None  # of the genotyped ones

    @property
    def n_genotyped(self) -> int:
        return self.markers.n_individuals if self.markers else 0

    def targets(self, training: Population) -> Candidates:
        return Candidates(training, self.markers, supplied=(self.between, self.diagonal))


def others_in_matrix(dataset: Dataset, loaded: Loaded, markers: Markers | None) -> Others | None:
    """The matrix's other individuals, if any. `markers` are those that the model reads."""
    if dataset.by_position or dataset.parents:  # its rows all have records, or are parents
        return None
    # A file given as the genotypes may have turned out to hold a matrix.
    file = (dataset.inputs("relationship") or dataset.inputs("genotypes"))[0]
    ids, matrix = read_matrix(located(file), dataset.relationship_matrix, dataset.read_options())
    trained = positions(loaded.trial.ids, ids)
    if not len(rows := np.delete(np.arange(len(ids)), trained)):
        return None
    genotyped = None
    if loaded.genotypes and markers:
        samples = positions(ids[rows], loaded.genotypes.sample_id)
        rows = np.concatenate([rows[samples >= 0], rows[samples < 0]])
        if len(samples := samples[samples >= 0]):
            calls = calls_of(replace(markers, samples=samples))
            kept, samples = map(np.arange, calls.shape)
            genotyped = replace(markers, calls=calls, kept=kept, samples=samples)
    return Others(ids[rows], matrix[np.ix_(rows, trained)], matrix[rows, rows], genotyped)


@dataclass(frozen=True)
class _Centred:
    predictor: Predictor
    gebv_mean: float
    genetic_mean: float

    def predict(self, targets: Targets, records: Records) -> Prediction:
        found = self.predictor.predict(targets, records)
        return replace(
            found, gebv=found.gebv - self.gebv_mean, genetic=found.genetic - self.genetic_mean
        )


def with_base(
    predictor: Predictor, method: Method, population: Population, training: Records
) -> Predictor:
    """Centre values on the training mean, except on the matrix itself, which has its own base."""
    if all(kernel.is_linear for kernel in method.kernels()):
        return predictor
    values = training_values(predictor, population, training, population.order)
    return _Centred(predictor, *values[:2].mean(axis=1).tolist())
