"""The planner's choices, by shape and resources."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

import dgp
from dgp.formats import with_frames
from dgp.methods.registry import make_method
from dgp.models.batch import TrainingSet
from dgp.models.design import design_terms, records_of
from dgp.models.method import Method
from dgp.models.route import Route, Solver, SolverFamily
from dgp.planning.memory import BASELINE
from dgp.planning.resources import Limits, Resources, shortage
from dgp.planning.routes import choose_route, merged
from dgp.planning.shape import Shape
from dgp.planning.solvers import CHOOSERS
from dgp.planning.working import WORKING_BYTES
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.population import Population
from dgp.solvers.terms import choice
from dgp.study.catalog import make_dataset
from dgp.study.loading import load
from tests.fields import FieldTrials
from tests.routes import run_within

SMALL, LARGE = Resources(memory=700_000_000), Resources(memory=10**10)
PROBED = choice.Solver("krylov", probes=12)
GAUSSIAN = {"method": "gblup", "kernel": "gaussian"}


def shape(n, p, **keys):
    return replace(Shape(n, p, records=n, training=n, pattern_bytes=n * p // 5), **keys)


def route(method, data, resources=LARGE):
    return choose_route(make_method(method), data, resources)


def test_every_family_has_a_chooser_and_every_solver_a_formula():
    assert set(CHOOSERS) == set(get_args(SolverFamily)) and set(WORKING_BYTES) == set(
        get_args(Solver)
    )


@pytest.mark.parametrize(
    ("method", "data", "resources", "holding"),
    [
        ("gblup", shape(6000, 20_000), LARGE, "memory"),
        ("gblup", shape(6000, 20_000), SMALL, "tiles"),
        ("gblup", shape(6000, 20_000), replace(SMALL, may_stream=False), "memory"),
        ("gblup", shape(6000, 20_000), replace(LARGE, device="torch"), "tiles"),
        ("gblup", shape(6000, 20_000, final=True), replace(LARGE, device="torch"), "memory"),
        ("gblup", shape(6000, 20_000, final=True), SMALL, "patterns"),
        ("gblup", shape(6000, 20_000, final=True, pattern_bytes=0), SMALL, "store"),
        ("gblup", shape(6000, 0, has_matrix=True), SMALL, "tiles"),
        ("gblup", shape(6000, 0, has_matrix=True, final=True), SMALL, "memory"),
        ("gblup", shape(6000, 6000), SMALL, "patterns"),
        ("gblup", shape(6000, 6000, repeats=True), SMALL, "patterns"),
        ("ridge", shape(6000, 6000, repeats=True), SMALL, "patterns"),
        (GAUSSIAN, shape(6000, 10), SMALL, "tiles"),
        ("ridge", shape(6000, 10, pattern_bytes=0), SMALL, "store"),
        ("gblup", shape(12_000, 10), LARGE, "patterns"),
        ("gblup", shape(12_000, 10, final=True), LARGE, "patterns"),
        ("gblup", shape(12_000, 10, leave_one_out=True), LARGE, "memory"),
    ],
)
def test_the_holding_follows_shape_and_memory(method, data, resources, holding):
    assert route(method, data, resources).holding == holding


@pytest.mark.parametrize(
    ("method", "data", "solver"),
    [
        ("gblup", shape(2000, 50, training=1000), "reml_eigen"),
        ("gblup", shape(2000, 50, training=1001), "reml_lanczos"),
        ("gblup", shape(2000, 50, leave_one_out=True), "reml_left_out"),
        ("gblup", shape(40_000, 50), "reml_streamed"),
        ("gdblup", shape(100, 50), "reml_terms"),
        ("ridge", shape(2000, 50, training=700), "path_eigen"),
        ("ridge", shape(2000, 50, training=701), "path_lanczos"),
        ("ridge", shape(201, 50, leave_one_out=True), "path_left_out"),
        ("ridge", shape(201, 50, leave_one_out=True, repeats=True), "path_lanczos"),
        ("ridge", shape(201, 50, gap_patterns=9), "path_eigen"),
        ("ridge", shape(201, 50, gap_patterns=10), "path_lanczos"),
        ("gblup", shape(301, 50, gap_patterns=10), "reml_lanczos"),
        ("kprr", shape(2501, 50, leave_one_out=True), "direct"),
        ("ols", shape(1000, 300, leave_one_out=True), "least_squares_by_kernel"),
        ("ols", shape(1000, 100, leave_one_out=True), "least_squares_by_markers"),
        ("kprr", shape(2500, 50), "direct"),
        ("kprr", shape(2501, 50, training=2000), "path_lanczos"),
        ({"method": "kernel_ridge", "kernel": "sigmoid"}, shape(3000, 50), "direct"),
        ("ols", shape(101, 79), "least_squares_by_markers"),
        ("ols", shape(101, 80), "least_squares_by_kernel"),
    ],
)
def test_the_solver_follows_the_shape(method, data, solver):
    assert route(method, data).solver == solver


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"training": 4000, "levels": 200, "random_levels": 200}, "units first"),
        ({"training": 800, "levels": 1500}, "effects first"),
        ({"training": 4000, "levels": 60_000, "random_levels": 60_000}, "krylov"),
        ({"training": 4000, "levels": 60_000, "final": True}, "effects first"),
    ],
)
def test_the_order_of_elimination_follows_the_design(keys, name):
    found = route("gblup", shape(5000, 50, records=60_000, repeats=True, null=PROBED, **keys))
    assert (found.solver, found.holding, found.terms.name) == ("reml_terms", "memory", name)


def test_large_sets_get_pilots_and_no_factorisation_to_fall_back_on():
    assert [route("gdblup", shape(n, 50)).terms.pilots for n in (1999, 2000, 6000)] == [0, 1, 2]
    precisions = [route("gdblup", shape(2000, 50, final=f)).terms.precise for f in (False, True)]
    assert precisions == [False, True]
    paths = [route("ridge", shape(n, 50_000)) for n in (6000, 6001)]
    assert [(path.may_factorise, path.steps) for path in paths] == [(True, 250), (False, 1200)]


def test_batches_narrow_to_fit_or_the_shortage_is_named():
    wide = shape(6000, 20_000, cells=100, layouts=100)
    narrow = route("ridge", wide, SMALL)
    assert narrow.bytes <= SMALL.memory and 1 < narrow.width < route("ridge", wide).width
    assert route("ridge", wide, replace(SMALL, memory=narrow.bytes)).width == narrow.width
    assert route("ridge", wide, replace(SMALL, memory=narrow.bytes - 1)).width == narrow.width - 1
    assert "GB of memory per worker" in shortage(route("spvr", wide, SMALL), SMALL)


def test_a_batch_counts_only_the_cells_that_there_are():
    few, full, many = (
        route("ridge", shape(50_000, 5000, cells=k, layouts=k)) for k in (2, 8, 1000)
    )
    assert few.width == many.width == 8 and few.bytes < full.bytes == many.bytes


def test_many_records_narrow_a_batch_and_stay_in_memory():
    keys = {"repeats": True, "levels": 1500, "factors": 1, "held_out": 200, "training": 800}
    keys |= {"cells": 100, "layouts": 100, "null": choice.Solver("effects first")}
    few, many = (
        route("gblup", shape(1000, 2000, records=records, **keys), Resources(memory=memory))
        for records, memory in [(20_000, 10**9), (200_000, 15 * 10**8)]
    )
    assert (few.holding, few.width, many.holding, many.width) == ("memory", 32, "memory", 10)
    assert few.bytes < 10**9 and many.bytes < 15 * 10**8


@pytest.mark.parametrize(
    ("keys", "stalls"),
    [
        ({}, False),
        ({"grid": [1e-6, 1]}, False),
        ({"grid": [10.0**-k for k in range(7)]}, True),
        ({"grid": "glmnet"}, True),
        ({"grid_size": 1000}, True),
    ],
)
def test_only_a_grid_that_may_stall_has_room_for_an_eigendecomposition(keys, stalls):
    found = route({"method": "ridge", **keys}, shape(5000, 50))
    assert (found.bytes > BASELINE + 56 * 5000**2) == stalls


def test_routes_that_differ_only_in_size_become_one():
    routes = [Route(width=8, bytes=5), Route("reml_eigen", bytes=1), Route(width=4, bytes=3)]
    assert merged(routes) == [Route(width=4, bytes=5), routes[1], Route(width=4, bytes=5)]


def test_folds_of_unequal_sizes_share_a_batch(study):
    sweep = study.sweep(["gblup"], {"folds": 7})
    tasks = [
        dgp.run(s, study.folder / "a", workers=1, dry_run=True).tasks
        for s in (sweep, study.sweep(["gblup"], {"folds": 2}))
    ]
    assert tasks[0] == tasks[1]


def test_a_sweeps_estimate_counts_the_matrices_that_other_methods_wait_for(study):
    def memory(*methods):
        return dgp.run(study.sweep(methods), study.folder / "a", dry_run=True).memory_bytes

    assert memory("gblup", "ridge") == max(memory("gblup"), memory("ridge")) + 8 * 80**2


def test_only_crossed_factors_fill_the_sparse_factor(tmp_path):
    def shape_of(*random):
        dataset = make_dataset(with_frames(trials.keys(random=random)), tmp_path)
        trial = load(dataset, tmp_path).trial.with_checks
        records, terms = records_of(trial, 0), design_terms(trial)
        whole = TrainingSet(records, trial.responses[0], records[:0], 0, 0, terms=terms)
        return Shape.of(Population(None, np.arange(60)), whole)

    trials = FieldTrials(0)
    nested, crossed = shape_of("env:block", "env:row"), shape_of("env:column", "env:row")
    assert (nested.places, crossed.places) == (160, 160)
    assert crossed.crossed_levels - nested.crossed_levels == 16


def test_each_member_of_an_ensemble_has_its_route():
    blend = {"method": "ensemble", "members": ["gblup", "ridge", "gdblup"]}
    members = route(blend, shape(800, 50, final=True)).members
    assert [m.solver for m in members] == ["reml_eigen", "path_lanczos", "reml_terms"]


def test_a_method_that_declares_nothing_has_room_for_an_eigendecomposition():
    class Plain(Method):
        def kernels(self):
            return [Kernel("additive")]

    found = choose_route(Plain(), shape(40_000, 50), SMALL)
    assert (found.solver, found.holding, found.bases) == ("direct", "memory", ("additive",))
    assert found.bytes == pytest.approx(BASELINE + 52 * 40_000**2, rel=0.001)


@pytest.mark.parametrize(
    ("method", "linked", "first_peak"),
    [("bayesb", False, 0.60e9), ("bayesb", True, 0.67e9), ("bayesian_gblup", True, 0.70e9)],
)
def test_a_sampler_has_room_to_be_compiled(method, linked, first_peak):
    assert route(method, shape(300, 1000, linked=linked)).bytes > first_peak


def test_a_trait_with_few_records_keeps_its_own_route(study):
    study.phenotypes.iloc[:45, 1] = np.nan
    study.save()
    results = run_within(Limits(most_for_path_eigen=40), study.sweep(["ridge"]), study.folder / "a")
    routes = results.read("metrics").groupby("trait")["route"].agg(set)
    assert routes.to_dict() == {"height": {"lanczos"}, "yield": {"eigen"}}


def test_tiles_are_cut_and_rounded_as_the_limits_say(study):
    run_within(Limits(tile=40, most_in_double=0), study.sweep(["gblup"]), study.folder / "a")
    tiles = [np.load(path) for path in study.folder.glob("a/cache/kernels/*/*.npy")]
    assert [(tile.shape, tile.dtype) for tile in tiles] == [((40, 40), np.float32)] * 3
