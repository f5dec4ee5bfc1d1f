"""One final fit on the calling thread, by the route that the planner chooses for this machine."""

import tempfile
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from dask.local import get_sync
from dask.task_spec import DataNode

from dgp.cluster.sizes import available_memory
from dgp.methods.candidates import by_effects, for_candidates
from dgp.models.batch import Batch, Fit, Prediction, Predictor, Records, TrainingSet
from dgp.models.calibration import CALIBRATION_FOLDS, InnerFold, calibrated
from dgp.models.method import Method, succeeded
from dgp.models.route import MIXED
from dgp.models.training import marker_effects, stratified_folds, training_set
from dgp.planning.resources import LIMITS, Resources
from dgp.planning.routes import choose_route
from dgp.planning.shape import Shape
from dgp.relationships.genomic.cache import KernelCache
from dgp.relationships.genomic.dispatcher import Dispatcher
from dgp.relationships.genomic.kinds import Base, is_coding
from dgp.relationships.population import Population, Targets
from dgp.study.records import FEWEST_RECORDS
from dgp.sweep.dispatch import with_streams


@dataclass(frozen=True)
class LocalFit:
    """A fit, and what is needed to make its predictor for candidates."""

    fit: Fit
    population: Population
    record: Records  # any one of the training set
    ready: Predictor | None = None  # made with the fit, if the kernel was streamed and is gone

    def for_candidates(self) -> Predictor:
        """The predictor as a saved model has it: centred, and allowing for missing calls."""
        fit, inputs = self.fit, (self.population, self.record)
        return self.ready or for_candidates(fit.predictor, *inputs, draws=fit.error_draws)


def fit_here(
    method: Method,
    population: Population,
    training: TrainingSet,
    *,
    reliabilities: bool = False,
    calibrate_to: TrainingSet | None = None,
) -> LocalFit:
    """Fit the method to one training set.

    Small data always get reliabilities. On large data they are most of the work, and optional.
    `calibrate_to` is the same set as a class or a count, for a method that takes it as continuous.
    """
    population.dtype = LIMITS.tile_dtype(population.size)
    shape = replace(Shape.of_sets(population, [training], final=True), reliabilities=reliabilities)
    route = choose_route(method, shape, Resources(memory=available_memory(), limits=LIMITS))

    def fit_on(held: Population) -> Fit:
        [(_, outcome)] = method.fit(batch := Batch(held, [training], final=True, route=route))
        fit = succeeded(outcome)
        return _calibrated(fit, method, batch, calibrate_to) if calibrate_to else fit

    record = training.records[:1]
    if not route.is_streamed:
        return LocalFit(fit_on(population), population, record)
    with tempfile.TemporaryDirectory(prefix="dgp-") as scratch:
        tiles = partial(_written_tiles, population, Path(scratch))
        fit = fit_on(streamed := with_streams(population, route, Dispatcher(), tiles))
        effects = marker_effects(fit.predictor, streamed)
        fit = replace(fit, predictor=by_effects(fit.predictor, effects))
        ready = for_candidates(fit.predictor, streamed, record, effects, fit.error_draws)
        return LocalFit(fit, population, record, ready)


def _calibrated(fit: Fit, method: Method, batch: Batch, linked: TrainingSet) -> Fit:
    """The fit, with a link calibrated on the method's predictions for inner folds."""
    [whole], folds = batch.sets, stratified_folds(linked, CALIBRATION_FOLDS)
    records, y, seeds = whole.records, whole.response, (whole.seed, whole.split_seed)
    masks = [folds == fold for fold in np.unique(folds[folds >= 0])]
    masks = [held for held in masks if np.sum(~held) >= FEWEST_RECORDS and np.ptp(y[~held])]
    sets = [training_set(records[~held], y[~held], records[held], *seeds)[0] for held in masks]
    inner = [
        InnerFold(held, each, partial(_held_out, each))
        for held, each in zip(masks, sets, strict=True)
    ]
    return calibrated(fit, method, batch, linked, y, inner)


def _held_out(training: TrainingSet, fit: Fit, targets: Targets) -> Prediction:
    return fit.predictor.predict(targets, training.held_out)


@dataclass
class Refit:
    """The same fit with reliabilities, made when they are first asked for."""

    method: Method
    population: Population
    training: TrainingSet

    @property
    def is_possible(self) -> bool:
        return self.method.needs().family in MIXED

    @cached_property
    def predictor(self) -> Predictor:
        again = fit_here(self.method, self.population, self.training, reliabilities=True)
        return again.for_candidates()


def _written_tiles(population: Population, scratch: Path, base: Base) -> KernelCache:
    assert is_coding(base)
    cache = KernelCache(scratch / base, population.size, LIMITS.tile, population.dtype)
    cache.fill(DataNode("markers", population.markers), base, get_sync)
    return cache
