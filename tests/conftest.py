import gc
import os
import sys
from pathlib import Path

import pytest

START_METHOD = "distributed.worker.multiprocessing-method"


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not os.environ.get("DGP_TEST_SLOW"):
        pytest.skip("it is slow, and DGP_TEST_SLOW is not set")


def pytest_collection_finish():
    """All that the imports made lives on, so the garbage collector need not visit it again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def fork_server():
    import dask

    from dgp.cluster.forking import forked_workers

    with forked_workers("dgp.cli._preload"), dask.config.set({START_METHOD: "spawn"}):
        yield


@pytest.fixture
def forked(fork_server):
    """Local workers are forked, as on the command line, so they start and restart at once."""
    import dask

    with dask.config.set({START_METHOD: "forkserver" if sys.platform == "linux" else "spawn"}):
        yield


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which is not part of the repository."""
    if not os.environ.get("DGP_TEST_DATA"):
        pytest.skip("DGP_TEST_DATA does not name the folder of public test data")
    return Path(os.environ["DGP_TEST_DATA"])


@pytest.fixture(scope="session")
def reference(shared_data):
    """What rrBLUP, glmnet, BGLR and GEMMA answer on those data sets."""
    return shared_data.parent / "reference"


@pytest.fixture
def study(tmp_path):
    """A small data set on disk, whose tables a test may edit and save again."""
    from tests.support import Study

    return Study(tmp_path)
