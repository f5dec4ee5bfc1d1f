"""`device="cuda"`, on make-believe GPUs."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dgp.devices import CPU, Device
from dgp.planning.resources import Limits
from dgp.relationships.genomic import bitplanes
from dgp.relationships.genomic.product import marker_kernel
from tests.relationships.test_product import markers_of, random_calls
from tests.routes import run_within
from tests.support import Study, assert_same_results

torch = pytest.importorskip("torch", reason="needs the extra `torch`")
CUDA = Device("cuda")


@pytest.fixture
def gpus(monkeypatch):
    """Two, for a caller who has allowed TF32."""
    from tests.relationships.gpus import Gpus

    torch.set_float32_matmul_precision("high")
    yield Gpus(2, monkeypatch)
    assert torch.get_float32_matmul_precision() == "high"
    torch.set_float32_matmul_precision("highest")


def test_the_make_believe_refuses_what_a_gpu_would(gpus):
    with CUDA.claimed():
        there = CUDA.put(here := np.ones((2, 2), np.float32))
        assert_array_equal(CUDA.get(there[[1, 0]] @ there.T), 2)
    with torch.cuda.device(1):
        elsewhere = CUDA.put(here)
    for other in here, torch.ones(2), elsewhere:
        with pytest.raises((RuntimeError, TypeError)):
            there + other
    with pytest.raises(TypeError, match="to numpy"):
        np.asarray(there)
    with pytest.raises(AssertionError, match="TF32"):
        there @ there


@pytest.mark.parametrize(
    ("coding", "n_markers", "missing"),
    [("additive", 70, 0), ("additive", 20_000, 0.05), ("standardized", 40_000, 0.02)],
)
def test_whole_calls_give_the_processors_tiles_exactly(gpus, coding, n_markers, missing):
    markers = markers_of(random_calls(0, 31, n_markers, missing=missing))
    assert bitplanes.pack(markers, coding)
    there, here = (marker_kernel(markers, coding, 16, device) for device in (CUDA, CPU))
    assert_allclose(there, here, rtol=0, atol=0 if coding == "additive" else 1e-13)
    assert gpus.tasks.total() == 3


@pytest.mark.parametrize(("coding", "ploidy"), [("dominance", 2), ("standardized", 4)])
def test_other_tiles_are_taken_in_full_precision(gpus, coding, ploidy):
    markers = markers_of(random_calls(0, 60, 300, ploidy, missing=0.2), ploidy)
    there, here = (marker_kernel(markers, coding, 16, device) for device in (CUDA, CPU))
    assert_allclose(there, here, atol=2e-6)


def test_a_setting_for_one_backend_is_overruled_and_comes_back(request):
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    (backend := torch.backends.cuda.matmul).fp32_precision = "tf32"
    with Device("torch").claimed():
        with ThreadPoolExecutor() as pool:
            pool.submit(Device("torch").call, int).result()
        assert backend.fp32_precision == "ieee"
    assert backend.fp32_precision == "tf32"


def test_each_task_has_a_gpu_to_itself(gpus):
    both_busy = threading.Barrier(2, timeout=60)

    def task(_):
        both_busy.wait()
        return CUDA.call(CUDA.put, np.ones(1)).device.index

    with ThreadPoolExecutor(6) as pool:
        places = list(pool.map(lambda k: CUDA.call(task, k), range(12)))
    assert sorted(places) == [0] * 6 + [1] * 6 and gpus.most_at_once == 1


def test_a_full_gpu_is_named_and_given_back(gpus):
    for _ in range(3):
        with pytest.raises(MemoryError, match=r"on GPU 0.*nvidia-smi"), CUDA.claimed():
            raise torch.cuda.OutOfMemoryError


def test_a_sweep_gives_the_results_of_torch_on_the_processor(gpus, tmp_path):
    methods = [
        *("gblup", "ridge", {"method": "kprr", "degree": [2], "gamma": [1]}),
        {"method": "ridge", "predictors": "relationship", "label": "squared"},
        {"method": "deepgs", "epochs": 2, "networks": 2},
    ]
    sweep = Study(tmp_path).sweep(methods, {"folds": 2}, traits="height")
    there, here = (
        run_within(Limits(fewest_for_device=0), sweep, tmp_path / name, name, workers=4)
        for name in ("cuda", "torch")
    )
    assert there.read("failures").empty
    assert set(there.read("metrics")["route"]) == {"lanczos on tiles", "gradient descent"}
    assert_same_results(there, here)
    assert gpus.most_at_once == 1 and gpus.tasks.total() >= 7


def test_local_processes_get_one_gpu_each(gpus, monkeypatch):
    from dgp.cluster.distributed import local_client

    def seen(dask_worker):
        return dict(dask_worker.state.total_resources), os.environ["CUDA_VISIBLE_DEVICES"]

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5, 7")
    with local_client(3, 10**9, "cuda") as client:
        workers = list(client.run(seen).values())
    assert sorted(gpu for declared, gpu in workers if declared == {"GPU": 1}) == ["5", "7"]
    assert [declared for declared, _ in workers].count({}) == 1


def test_the_script_for_a_real_gpu_finds_agreement(gpus, tmp_path):
    from scripts.validation import gpu

    dataset = gpu.simulated(tmp_path / "data", 600, 100, missing=0.02)
    assert gpu.agrees(dataset, CUDA, tmp_path, Limits(fewest_for_device=0))
