"""The routes for data that no worker can hold, on small data with the limits lowered."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp.devices import Device
from dgp.methods.kernel import ridge as kernel_ridge
from dgp.methods.mixed.gblup import GBLUP, GDBLUP
from dgp.methods.penalised.paths import mean_eigenvalues
from dgp.methods.penalised.ridge import Ridge
from dgp.models.batch import Batch
from dgp.planning import resources
from dgp.planning.resources import Resources, place
from dgp.relationships.genomic import cache as kernel_cache
from dgp.relationships.genomic.cache import KernelCache
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.genomic.product import _dense_product
from dgp.relationships.genomic.streamed import MarkerSpace, Spread, Tiles
from dgp.solvers.linear.spectral import Spectrum
from dgp.sweep.sharing import OverThreads
from tests.support import KEYS, Study, random_population, random_set


@pytest.fixture(params=["cpu", "torch"])
def device(request):
    if request.param == "torch":
        pytest.importorskip("torch")
    return Device(request.param)


@pytest.mark.parametrize("kind", ["additive", "polynomial", "gaussian"])
@pytest.mark.parametrize(("tile", "workers"), [(100, 1), (7, 1), (7, 2), (13, 9)])
@pytest.mark.parametrize("most_in_double", [0, 100])
def test_tiles_multiply_like_the_matrix(
    tmp_path, monkeypatch, device, kind, tile, workers, most_in_double
):
    monkeypatch.setattr(kernel_cache, "MOST_IN_DOUBLE", most_in_double)
    population, block = random_population(0, 50, 80), np.random.default_rng(0).normal(size=(3, 50))
    cache, matrix = KernelCache(tmp_path, 50, tile), population.kernel(Kernel())
    cache.write_matrix(matrix)
    tiles = Tiles(cache, OverThreads(workers), device)
    operator, tolerance = tiles.operator(Kernel(kind)), 1e-12 if most_in_double else 5e-5
    for _ in range(2):  # the second product finds the tiles on the device
        assert_allclose(operator(block), block @ population.kernel(Kernel(kind)), atol=tolerance)
    assert_allclose(tiles.squared_diagonal, np.diag(matrix @ matrix), atol=tolerance)


@pytest.mark.parametrize("coding", ["additive", "standardized", "dominance"])
@pytest.mark.parametrize("spread", [Spread(), OverThreads(3)])
@pytest.mark.parametrize("resident", [False, True])
def test_marker_space_multiplies_like_the_matrix(coding, spread, resident):
    population, block = random_population(0, 50, 700), np.random.default_rng(0).normal(size=(3, 50))
    space = MarkerSpace(population.markers, coding, spread, resident)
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


def test_the_planner_chooses_by_shape_and_memory():
    wide, square, tall = (random_population(0, 6000, 10) for _ in range(3))
    object.__setattr__(wide.markers, "kept", np.arange(20_000))
    object.__setattr__(square.markers, "kept", np.arange(6000))
    small, large = Resources(memory=700_000_000), Resources(memory=10**10)
    assert place(GBLUP(), wide, large).holding == "memory"
    assert place(GBLUP(), wide, small).holding == "tiles"
    assert place(GBLUP(), square, small).holding == "patterns"
    assert place(GBLUP(kernel="gaussian"), tall, small).holding == "tiles"
    object.__setattr__(tall.markers, "calls", tall.markers.calls / 1)
    assert place(Ridge(), tall, small).holding == "store"
    assert place(Ridge(), wide, small).memory <= small.memory
    many = random_population(0, 12_000, 10)
    holdings = [place(GBLUP(), many, large, reliabilities=r).holding for r in (False, True)]
    assert holdings == ["patterns", "memory"]
    many.one_by_one = True
    assert place(GBLUP(), many, large).holding == "memory"
    assert "needs about 2.03 GB" in resources.shortage(place(GDBLUP(), wide, small), small)


METHODS = [
    "gblup",
    {"method": "gblup", "kernel": "gaussian", "label": "gaussian"},
    "ridge",
    {"method": "kprr", "degree": [1, 2], "gamma": [0.5, 1]},
    {"method": "kernel_ridge", "bandwidth": [1, 2]},
    {"method": "ridge", "predictors": "relationship", "label": "squared"},
]


@pytest.fixture
def inner_folds_everywhere(monkeypatch):
    """As for any data set that is large enough to be streamed."""
    monkeypatch.setattr(kernel_ridge, "MOST_FOR_EIGEN", 0)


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
@pytest.mark.usefixtures("inner_folds_everywhere")
def test_streamed_sweeps_agree_with_dense_ones(tmp_path, monkeypatch, n_markers, routes):
    study = Study(tmp_path, 400, n_markers)
    dense = study.run("dense", METHODS, {"folds": 2})
    monkeypatch.setattr(resources, "MOST_IN_MEMORY", 0)
    assert_routes_agree(dense, study.run("streamed", METHODS, {"folds": 2}), routes)


@pytest.mark.usefixtures("inner_folds_everywhere")
def test_a_sweep_on_a_device_agrees_with_numpy(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    study = Study(tmp_path, 400, 100)
    monkeypatch.setattr(resources, "FEWEST_FOR_DEVICE", 0)
    sweep = study.sweep(METHODS, {"folds": 2})
    results = [dgp.run(sweep, tmp_path / d, device=d, report=False) for d in ("cpu", "torch")]
    assert_routes_agree(*results, {"lanczos on tiles"})


@pytest.mark.parametrize(("n_markers", "task"), [(900, "square"), (600, "to_markers")])
def test_a_driver_shares_its_products_with_the_workers(tmp_path, monkeypatch, n_markers, task):
    from distributed import Client, get_task_stream

    study = Study(tmp_path, 400, n_markers)
    monkeypatch.setattr(resources, "MOST_IN_MEMORY", 0)
    monkeypatch.setattr(KernelCache.__init__, "__defaults__", (150,))
    sweep = study.sweep([{"method": "ridge", "grid": [500, 2000]}], {"folds": 2})
    local = {"processes": False, "dashboard_address": "127.0.0.1:0"}
    with (
        Client(n_workers=2, threads_per_worker=1, **local) as client,
        get_task_stream(client) as stream,
    ):
        spread = dgp.run(sweep, tmp_path / "spread", client, report=False)
    assert len({own["worker"] for own in stream.data if task in str(own["key"])}) == 2
    alone = dgp.run(sweep, tmp_path / "alone", workers=1, report=False)
    assert_allclose(*(own.read("predictions")["predicted"] for own in (spread, alone)), rtol=1e-6)


def test_a_model_too_large_for_its_kernel_is_fitted_in_marker_space(tmp_path, monkeypatch):
    Study(tmp_path, 400, 300)
    files = tmp_path / "genotypes.csv", tmp_path / "phenotypes.csv"
    dense = dgp.fit(*files, "height").predict(files[0])
    monkeypatch.setattr(resources, "MOST_IN_MEMORY", 0)
    both = dense.merge(dgp.fit(*files, "height").predict(files[0]), on="id")
    assert both["gebv_x"].corr(both["gebv_y"]) > 0.999 and both["reliability_y"].isna().all()
    with pytest.raises(dgp.InputError, match="too large to keep"):
        dgp.fit(*files, "height", "kprr")
