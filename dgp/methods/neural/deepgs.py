"""DeepGS: convolutional networks that read the markers in the order of the file.

The networks see the response less its fixed effects, scaled to variance 1. Each leaves out one
inner fold, which stops its training and gives the errors behind the interval.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from dgp.devices import Device
from dgp.errors import import_extra
from dgp.genotypes.markers import BLOCK_CALLS, Markers
from dgp.models.batch import Batch, Fit, FitError, Note, Prediction, Records, TrainingSet
from dgp.models.method import Fits, Method
from dgp.models.predictors import ResidualInterval
from dgp.models.response import Standardized
from dgp.models.route import Needs
from dgp.relationships.population import Population, Targets
from dgp.solvers.neural.layers import mean_output

if TYPE_CHECKING:
    from dgp.solvers.neural.network import Learner, Lesson, Recipe

# The dense layer's curvature grows with its inputs, so past this many markers its rate must fall.
MARKERS_AT_FULL_RATE = 2000
COLLAPSED = 0.01  # the predictions' standard deviation, over the response's
RECORDS_TO_SPOT_COLLAPSE = 64


@dataclass(frozen=True)
class Coding:
    """A network's input is `scale` × the centred dosage + `offset`."""

    scale: np.ndarray
    offset: np.ndarray

    @classmethod
    def of(cls, markers: Markers, *, scaled: bool) -> "Coding":
        """The coding that counts the rarer allele among the individuals of `markers`."""
        signs = np.empty(markers.n_markers)
        for span, block in markers.centred_blocks():
            # Where neither allele is the rarer, the first individual to differ decides.
            first = block[np.arange(len(block)), np.argmax(np.abs(block) > 1e-8, axis=1)]
            signs[span] = np.where(first < 0, -1, 1)
            if markers.ploidy:
                lead = markers.ploidy / 2 - markers.mean[span] - block.mean(axis=1)
                signs[span] = np.where(np.abs(lead) > 1e-8, np.sign(lead), signs[span])
        mean = np.zeros(len(signs))  # predictors that are not dosages stay centred
        if markers.ploidy:
            mean = np.where(signs > 0, markers.mean, markers.ploidy - markers.mean)
        unit = np.sqrt(np.mean(markers.sd**2)) if scaled else 1
        return cls(signs / unit, mean / unit)

    def inputs(self, markers: Markers) -> np.ndarray:
        """The network's inputs, as (markers, individuals)."""
        inputs = markers.centred()
        inputs *= self.scale[:, None]
        inputs += self.offset[:, None]
        return inputs


@dataclass(frozen=True)
class NetworkPredictor:
    """y = design fixed + sd × the networks' mean output. It predicts without torch."""

    fixed: np.ndarray
    sd: float
    coding: Coding
    weights: np.ndarray  # a row for each network
    interval: ResidualInterval

    def predict(self, targets: Targets, records: Records) -> Prediction:
        assert targets.markers is not None
        genetic, step = np.empty(len(records)), max(BLOCK_CALLS // targets.markers.n_markers, 1)
        for first in range(0, len(records), step):
            rows = slice(first, first + step)
            inputs = self.coding.inputs(targets.markers.select(records.individual[rows]))
            genetic[rows] = self.sd * mean_output(self.weights, inputs)
        return self.interval.around(self.fixed, genetic, records)


class DeepGS(Method):
    """DeepGS: the mean of a few convolutional networks. Needs PyTorch.

        y = F b + f(X) + e

    b is fitted by least squares, and each network f then minimises Σ w e² by gradient descent. Its
    layers are a convolution (8 filters of width 18), ReLU, max-pooling by 4, dropout, 32 sigmoid
    units, dropout and a linear output. The convolution reads neighbours, so sort the columns of X
    by position. A fitted model predicts without PyTorch.

    Attributes
    ----------
    best_epoch_ : float
        The epoch whose weights were kept, averaged over the networks.

    References
    ----------
    Ma et al. (2018) describe the network.

    Examples
    --------
    >>> model = dgp.DeepGS(networks=2, epochs=200).fit(X[:80], y[:80])
    >>> model.predict(X[80:]).shape
    (20,)
    """

    needs_markers: ClassVar[bool] = True
    uses_device: ClassVar[bool] = True

    inner_folds: int = Field(default=5, ge=2, le=100)
    """Each network leaves out one of these folds of the training set, to know when to stop."""
    networks: int | None = Field(default=None, ge=1)
    """Networks to average: by default, and at most, one for each inner fold."""
    epochs: int = Field(default=500, ge=1)
    """The most passes through the training records."""
    patience: int = Field(default=15, ge=1)
    """Stop after this many epochs without a lower validation error, and keep the best epoch."""
    validation_error: Literal["squared", "absolute"] = "squared"
    """The mean error that stopping watches."""
    batch_size: int = Field(default=32, ge=1, le=4096)
    """Records in each step of gradient descent."""
    learning_rate: PositiveFloat = 0.01
    """The step size."""
    dense_learning_rate: PositiveFloat | None = None
    """The dense layer's step size. By default `learning_rate` × min(1, 2000 / markers)."""
    momentum: float = Field(default=0.9, ge=0, lt=1)
    """The share of each step that carries over to the next."""
    weight_decay: float = Field(default=1e-5, ge=0)
    """The L2 penalty on the weights."""
    initial_range: PositiveFloat | None = None
    """Weights start uniform within ± this. By default 1 / sqrt(the inputs of a unit)."""
    scale_markers: bool = True
    """Divide all dosages by one number, so that the markers' mean variance is 1."""

    def obstacle(self, population: Population) -> str | None:
        reason = super().obstacle(population)
        if reason is None:
            _torch_device(population)
        return reason

    @property
    def _n_networks(self) -> int:
        return min(self.networks or self.inner_folds, self.inner_folds)

    def needs(self) -> Needs:
        return Needs("network", inner_folds=self._n_networks, batch_size=self.batch_size)

    def fit(self, batch: Batch) -> Fits:
        width = batch.route.width
        for first in range(0, len(batch.sets), width):
            sets = batch.sets[first : first + width]
            report = partial(_within, batch.monitor.advance, first, len(sets), len(batch.sets))
            yield from enumerate(self._fit_together(batch, sets, report), first)

    def _fit_together(
        self, batch: Batch, sets: Sequence[TrainingSet], report: Callable[[float], None]
    ) -> Iterator[Fit | FitError]:
        population = batch.population
        device, markers = _torch_device(population), population.markers
        assert markers is not None
        individuals = np.unique(np.concatenate([s.records.individual for s in sets]))
        lessons = []
        for training in sets:
            lessons.append(self._lessons(markers, individuals, training))
            report(0)
        every_lesson = [lesson for of_set in lessons for lesson in of_set]
        with device.claimed():
            genotypes = _genotypes(markers.select(individuals), device, report)
            trained = self._train(genotypes, every_lesson, batch.route.team, report)
            del genotypes  # before the next task has the device
        learners = iter(trained)
        for training, of_set in zip(sets, lessons, strict=True):
            yield _outcome(population, training, [next(learners) for _ in of_set])

    def _lessons(
        self, markers: Markers, individuals: np.ndarray, training: TrainingSet
    ) -> "list[Lesson]":
        from dgp.solvers.neural.network import Lesson

        records, folds = training.records, training.inner_folds(self.inner_folds)
        coding = Coding.of(markers.select(records.individual), scaled=self.scale_markers)
        rows = np.searchsorted(individuals, records.individual)
        response, weight = Standardized.of(training).values, records.weight / records.weight.mean()
        return [
            Lesson(rows, response, weight, folds == k, **vars(coding), seed=(training.seed, k))
            for k in range(min(self._n_networks, len(records)))
        ]

    def _recipe(self, n_markers: int) -> "Recipe":
        from dgp.solvers.neural.network import Recipe

        settings = {field.name: getattr(self, field.name) for field in fields(Recipe)}
        slowed = self.learning_rate * min(MARKERS_AT_FULL_RATE / n_markers, 1)
        settings["dense_learning_rate"] = self.dense_learning_rate or slowed
        return Recipe(**settings)

    def _train(
        self, genotypes: Any, lessons: "list[Lesson]", size: int, report: Callable[[float], None]
    ) -> "list[Learner]":
        """Train the networks in teams of at most `size`, grouped by the length of their epochs."""
        from dgp.solvers.neural.network import train

        recipe, learners = self._recipe(genotypes.shape[1]), dict[int, "Learner"]()
        steps = [lesson.steps_per_epoch(self.batch_size) for lesson in lessons]
        for _, group in groupby(np.argsort(steps, kind="stable").tolist(), steps.__getitem__):
            alike = list(group)
            for first in range(0, len(alike), size):
                team = alike[first : first + size]
                report_team = partial(_within, report, len(learners), len(team), len(lessons))
                trained = train(genotypes, [lessons[k] for k in team], recipe, report_team)
                learners.update(zip(team, trained, strict=True))
        return [learners[k] for k in range(len(lessons))]


def _within(
    report: Callable[[float], None], done: int, busy: int, total: int, share: float
) -> None:
    report((done + busy * share) / total)


def _torch_device(population: Population) -> Device:
    import_extra("torch", "torch", "The method deepgs")
    return Device("cuda" if population.device == "cuda" else "torch")


def _genotypes(markers: Markers, device: Device, report: Callable[[float], None]) -> Any:
    """Centred dosages on the device, (individuals, markers)."""
    genotypes = np.empty((markers.n_individuals, markers.n_markers), np.float32)
    for span, block in markers.centred_blocks(dtype=np.float32):
        genotypes[:, span] = block.T
        report(0)
    return device.put(genotypes)


def _outcome(
    population: Population, training: TrainingSet, learners: "Sequence[Learner]"
) -> Fit | FitError:
    if any(learner.diverged for learner in learners):
        return FitError("a network's training diverged; lower learning_rate")
    records, response, lesson = training.records, Standardized.of(training), learners[0].lesson
    sd = response.sd if response.values.any() else 0.0
    interval = ResidualInterval.of(
        sd * np.concatenate([learner.residuals for learner in learners]),
        np.concatenate([records.weight[learner.lesson.validates] for learner in learners]),
    )
    weights = np.stack([learner.weights for learner in learners])
    coding = Coding(lesson.scale, lesson.offset)
    predictor = NetworkPredictor(response.fixed, sd, coding, weights, interval)
    notes, some = [], records[:: -(-len(records) // RECORDS_TO_SPOT_COLLAPSE)]
    if predictor.predict(population, some).genetic.std() < COLLAPSED * response.sd:
        message = (
            "the network collapsed to a constant: the markers may predict nothing, "
            "or it needs more patience, a wider initial_range or another learning_rate"
        )
        notes.append(Note("boundary", message))
    if not all(learner.stalled for learner in learners):
        notes.append(Note("not_converged", "a network may still have been improving; raise epochs"))
    best_epoch = float(np.mean([learner.best_epoch for learner in learners]))
    return Fit(predictor, "gradient descent", {"best_epoch": best_epoch}, notes=notes)
