"""The routes for data that no worker can hold, on small data with the limits lowered."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.devices import Device
from dgp.methods.penalised.paths import mean_eigenvalues
from dgp.models.batch import Batch
from dgp.planning.resources import Limits
from dgp.relationships.genomic.cache import KernelCache
from dgp.relationships.genomic.dispatcher import Dispatcher
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.genomic.marker_space import MarkerSpace
from dgp.relationships.genomic.product import _dense_product
from dgp.relationships.genomic.streamed import Tiles
from dgp.solvers.linear.spectral import Spectrum
from dgp.sweep.dispatch import ThreadDispatcher
from tests.routes import run_within
from tests.support import KEYS, Study, random_population, random_set


@pytest.fixture(params=["cpu", "torch"])
def device(request):
    if request.param == "torch":
        pytest.importorskip("torch")
    return Device(request.param)


@pytest.mark.parametrize("kind", ["additive", "polynomial", "gaussian"])
@pytest.mark.parametrize(("tile", "workers"), [(100, 1), (7, 1), (7, 2), (13, 9)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tiles_multiply_like_the_matrix(tmp_path, device, kind, tile, workers, dtype):
    population, block = random_population(0, 50, 80), np.random.default_rng(0).normal(size=(3, 50))
    cache, matrix = KernelCache(tmp_path, 50, tile, dtype), population.kernel(Kernel())
    cache.write_matrix(matrix)
    tiles = Tiles(cache, ThreadDispatcher(workers), device)
    operator, tolerance = tiles.operator(Kernel(kind)), 1e-12 if dtype == np.float64 else 5e-5
    for _ in range(2):  # the second product finds the tiles on the device
        assert_allclose(operator(block), block @ population.kernel(Kernel(kind)), atol=tolerance)
    assert_allclose(tiles.squared_diagonal, np.diag(matrix @ matrix), atol=tolerance)


@pytest.mark.parametrize("coding", ["additive", "standardized", "dominance"])
@pytest.mark.parametrize("dispatcher", [Dispatcher(), ThreadDispatcher(3)])
@pytest.mark.parametrize("resident", [False, True])
def test_marker_space_multiplies_like_the_matrix(coding, dispatcher, resident):
    population, block = random_population(0, 50, 700), np.random.default_rng(0).normal(size=(3, 50))
    space = MarkerSpace(population.markers, coding, dispatcher, resident)
    matrix = population.matrix(coding)
    assert_allclose(space.operator(Kernel(coding))(block), block @ matrix, atol=1e-5)
    assert_allclose(space.margins.diagonal, matrix.diagonal(), atol=1e-5)


@pytest.mark.parametrize("coding", ["additive", "standardized", "dominance"])
def test_a_devices_cross_product_equals_numpys(study, coding):
    pytest.importorskip("torch")
    markers = dgp.open_genotypes(study.folder / "genotypes.csv").varying_markers()
    sides = markers.select(slice(30)), markers.select(slice(30, 80))
    numpy, torch = (_dense_product(coding, np.float32, Device(d), *sides) for d in ("cpu", "torch"))
    assert_allclose(torch, numpy, atol=1e-4)


METHODS = [
    "gblup",
    {"method": "gblup", "kernel": "gaussian", "label": "gaussian"},
    "ridge",
    {"method": "kprr", "degree": [1, 2], "gamma": [0.5, 1]},
    {"method": "kernel_ridge", "bandwidth": [1, 2]},
    {"method": "ridge", "predictors": "relationship", "label": "squared"},
]


INNER_FOLDS = Limits(most_for_leave_one_out=0)  # as for data that are large enough to be streamed


def test_the_mean_eigenvalue_needs_no_decomposition():
    population, kernel = random_population(0, 50, 80), Kernel("polynomial")
    records = (training := random_set(population, 0)).records
    spectrum = Spectrum.of(
        population.among(kernel, records.individual), records.design, records.weight
    )
    assert_allclose(mean_eigenvalues(Batch(population, [training]), kernel), spectrum.values.mean())


def assert_routes_agree(dense, streamed, routes):
    assert set(streamed.read("metrics")["route"]) == routes
    both = dense.read("predictions").merge(streamed.read("predictions"), on=[*KEYS, "id"])
    assert len(both) == len(dense.read("predictions"))
    for _, own in both.groupby(KEYS):
        assert own["predicted_x"].corr(own["predicted_y"]) > 0.999
    assert streamed.summary()["coverage"].between(0.85, 0.95).all()


@pytest.mark.parametrize(
    ("n_markers", "routes"),
    [(900, {"lanczos on tiles"}), (100, {"lanczos on tiles", "lanczos on markers"})],
)
def test_streamed_sweeps_agree_with_dense_ones(tmp_path, n_markers, routes):
    study = Study(tmp_path, 400, n_markers)
    sweep = study.sweep(METHODS, {"folds": 2})
    dense = run_within(INNER_FOLDS, sweep, tmp_path / "dense")
    streamed = run_within(Limits(most_in_memory=0), sweep, tmp_path / "streamed")
    assert_routes_agree(dense, streamed, routes)


def test_a_sweep_on_a_device_agrees_with_numpy(tmp_path):
    pytest.importorskip("torch")
    study = Study(tmp_path, 400, 100)
    limits = Limits(most_for_leave_one_out=0, fewest_for_device=0)
    sweep = study.sweep(METHODS, {"folds": 2})
    results = [run_within(limits, sweep, tmp_path / d, d) for d in ("cpu", "torch")]
    assert_routes_agree(*results, {"lanczos on tiles"})


@pytest.mark.parametrize(("n_markers", "task"), [(900, "square"), (600, "to_markers")])
def test_a_driver_shares_its_products_with_the_workers(tmp_path, n_markers, task):
    from distributed import Client, get_task_stream

    study = Study(tmp_path, 400, n_markers)
    limits = Limits(most_in_memory=0, tile=150)
    sweep = study.sweep([{"method": "ridge", "grid": [500, 2000]}], {"folds": 2})
    local = {"processes": False, "dashboard_address": "127.0.0.1:0"}
    with (
        Client(n_workers=2, threads_per_worker=1, **local) as client,
        get_task_stream(client) as stream,
    ):
        dispatcher = run_within(limits, sweep, tmp_path / "dispatcher", client=client)
    assert len({own["worker"] for own in stream.data if task in str(own["key"])}) == 2
    alone = run_within(limits, sweep, tmp_path / "alone", workers=1)
    assert_allclose(
        *(own.read("predictions")["predicted"] for own in (dispatcher, alone)), rtol=1e-6
    )
