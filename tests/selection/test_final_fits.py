"""Final fits on each route and each executor."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.cluster import open_executor
from dgp.cluster.executors import Threads
from dgp.methods.registry import make_method
from dgp.planning.memory import BASELINE, shared_bytes
from dgp.planning.resources import LIMITS, Limits, Resources
from dgp.planning.routes import choose_route
from dgp.relationships.population import Population
from dgp.selection import final_fits as finals
from dgp.selection.final_fits import TraitFit, final_shape
from dgp.study.families import CONTINUOUS
from dgp.sweep.fold import Fold
from tests.routes import fit_within
from tests.support import random_population, random_set

STREAMED = Limits(most_in_memory=0)


def jobs_of(population, *methods):
    sets = [random_set(population, seed) for seed in range(len(methods))]
    folds = [Fold(training, training, *[None] * 12, CONTINUOUS, None, None) for training in sets]
    return [TraitFit(f"t{k}", make_method(m), folds[k]) for k, m in enumerate(methods)]


def predicted(fit, population, job):
    return fit.predictor.predict(population, job.fold.training.held_out).predicted


def assert_as_alone(fits, population, jobs, tolerance):
    for job in jobs:
        [alone] = fit_within(job.method, population, [job.fold.training], final=True)
        pair = (predicted(fit, population, job) for fit in (fits[job.trait], alone))
        assert_allclose(*pair, atol=tolerance)


def final_fits(jobs, population, executor, limits=LIMITS):
    return finals.final_fits(jobs, population, finals.FitSetting(executor, limits=limits)).fits


def test_processes_fit_in_memory_and_in_marker_space():
    population = random_population(0, 120, 80)
    jobs = jobs_of(population, "ridge", "gblup", "ensemble")
    with open_executor("local", 2, memory="2GB") as executor:
        held = final_fits(jobs, population, executor)
        streamed = final_fits(jobs[:1], population, executor, STREAMED)
    assert_as_alone(held, population, jobs, 1e-8)
    assert streamed["t0"].route == "lanczos on markers"
    assert_as_alone(streamed, population, jobs[:1], 1e-3)


def test_a_supplied_matrix_needs_no_markers_and_stays_in_memory():
    marked = random_population(0, 60, 80)
    population = Population(None, np.arange(60), True, {"supplied": marked.matrix("additive")})
    jobs = jobs_of(marked, "gblup")
    with open_executor(workers=1) as executor:
        assert_as_alone(final_fits(jobs, population, executor, STREAMED), marked, jobs, 1e-8)


def test_threads_run_only_as_many_batches_at_once_as_fit():
    class Counting(Threads):
        def compute(self, graph, keys, **options):
            sizes.append(len(keys))
            return super().compute(graph, keys, **options)

    population = random_population(0, 60, 80)
    jobs = jobs_of(population, "gdblup", "geblup")
    shape = final_shape(jobs[0], jobs, population)
    routes = [choose_route(job.method, shape, Resources()) for job in jobs]
    both = shared_bytes(60, 2) + sum(r.bytes - shared_bytes(60, len(r.bases)) for r in routes)
    for memory, expected in (both + 1, [2]), (both - 1, [1, 1]):
        sizes = []
        with Counting(2, memory // 2) as executor:
            assert set(final_fits(jobs, population, executor)) == {"t0", "t1"}
        assert sizes == expected
    with Threads(1, BASELINE) as executor, pytest.raises(dgp.InputError, match="needs about"):
        final_fits(jobs, population, executor)


def test_the_estimate_has_room_for_every_traits_model():
    population = random_population(0, 60, 80)
    jobs = jobs_of(population, "gblup", "gblup", "gblup", "ridge")
    shape = final_shape(jobs[0], jobs, population)
    assert (shape.cells, shape.final) == (3, True)
    large = replace(shape, individuals=8000, training=8000, records=8000)
    one, three = (
        choose_route(jobs[0].method, replace(large, cells=k, layouts=k), Resources()).bytes
        for k in (1, 3)
    )
    assert three - one == pytest.approx(2 * 8 * 8000**2, rel=0.01)
