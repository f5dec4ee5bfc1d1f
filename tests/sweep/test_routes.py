"""The planner's choices, by shape and resources."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from dgp.methods.registry import make_method
from dgp.models.method import Method
from dgp.models.route import Family, Solver
from dgp.planning.memory import BASELINE, WORKING_BYTES
from dgp.planning.resources import Limits, Resources, shortage
from dgp.planning.routes import choose_route
from dgp.planning.shape import Shape
from dgp.planning.solvers import CHOOSERS
from dgp.relationships.genomic.kinds import Kernel
from tests.routes import run_within

SMALL, LARGE = Resources(memory=700_000_000), Resources(memory=10**10)
GAUSSIAN = {"method": "gblup", "kernel": "gaussian"}


def shape(n, p, **keys):
    return replace(Shape(n, p, records=n, training=n, pattern_bytes=n * p // 5), **keys)


def route(method, data, resources=LARGE):
    return choose_route(make_method(method), data, resources)


def test_every_family_has_a_chooser_and_every_solver_a_formula():
    assert set(CHOOSERS) == set(get_args(Family)) and set(WORKING_BYTES) == set(get_args(Solver))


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
        ("gblup", shape(12_000, 10, final=True), LARGE, "memory"),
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
        ("ridge", shape(201, 50, leave_one_out=True), "path_lanczos"),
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
    found = route("gblup", shape(5000, 50, records=60_000, repeats=True, **keys))
    assert (found.solver, found.holding, found.terms.name) == ("reml_terms", "memory", name)


def test_large_sets_get_pilots_and_no_factorisation_to_fall_back_on():
    assert [route("gdblup", shape(n, 50)).terms.pilots for n in (1999, 2000, 6000)] == [0, 1, 2]
    precisions = [route("gdblup", shape(2000, 50, final=f)).terms.precise for f in (False, True)]
    assert precisions == [False, True]
    paths = [route("ridge", shape(n, 50_000)) for n in (6000, 6001)]
    assert [(path.may_factorise, path.steps) for path in paths] == [(True, 250), (False, 1200)]


def test_batches_narrow_to_fit_or_the_shortage_is_named():
    wide = shape(6000, 20_000)
    assert route("ridge", wide, SMALL).bytes <= SMALL.memory
    assert route("ridge", wide, SMALL).width < route("ridge", wide).width
    assert "needs about 2.03 GB" in shortage(route("bayesian_gblup", wide, SMALL), SMALL)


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
    assert found.bytes == BASELINE + 48 * 40_000**2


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
