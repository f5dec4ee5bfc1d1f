"""A worker that dies in the middle of a shared product changes nothing."""

import os
import signal
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from distributed import WorkerPlugin

from dgp.cluster.distributed import local_client
from dgp.planning.resources import LIMITS, Limits
from tests.routes import run_within
from tests.support import Study

SHARED = Limits(most_in_memory=0, small_patterns=0, tile=70)
BY_PASSES = replace(SHARED, costs=replace(LIMITS.costs, summed_entry=1))
ON_SUMS = replace(SHARED, costs=replace(LIMITS.costs, pattern_call=1))
# Each with the task of its products.
ROUTES = {
    "passes": ("gblup", BY_PASSES, "there_and_back"),
    "sums": ("ridge", ON_SUMS, "times"),
    "terms": ({"method": "gblup", "variances": {"g": 1, "e": 1}}, BY_PASSES, "to_markers"),
    "tiles": ({"method": "gblup", "kernel": "gaussian"}, SHARED, "square"),
    "auto": ("auto", SHARED, "to_markers"),
    "chains": ("bayesian_gblup", ON_SUMS, "times"),
    "ols": ("ols", BY_PASSES, "there_and_back"),
}
EVERY_ROUTE = bool(os.environ.get("DGP_TEST_EVERY_ROUTE"))


class Killer(WorkerPlugin):
    """At its fifth product, kills the first worker that does, or does not, drive the batch."""

    def __init__(self, task, driver, note):
        self.task, self.driver, self.note, self.count = task, driver, note, 0

    def setup(self, worker):
        self.worker = worker

    def transition(self, key, start, finish, **_):
        drives = bool(self.worker.state.long_running)
        if self.driver:  # it may run no product itself, but it sends out their vectors
            self.count += finish == "released" and start == "memory" and drives
        self.count += finish == "executing" and self.task in str(key)
        if self.count >= 5 and drives == self.driver and not Path(self.note).exists():
            Path(self.note).touch()
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture
def client(forked):
    with local_client(2, 2 * 10**9) as client:
        yield client


@pytest.mark.parametrize("driver", [False, True] if EVERY_ROUTE else [False])
@pytest.mark.parametrize("route", ROUTES if EVERY_ROUTE else ["passes"])
@pytest.mark.slow
def test_a_killed_worker_changes_nothing(tmp_path, client, route, driver):
    method, limits, task = ROUTES[route]
    sweep = Study(tmp_path, 150, 20).sweep([method], {"scheme": "holdout", "repeats": 1})
    client.wait_for_workers(2)
    calm = run_within(limits, sweep, tmp_path / "calm", client=client)
    client.register_plugin(Killer(task, driver, str(tmp_path / "killed")), name="killer")
    disturbed = run_within(limits, sweep, tmp_path / "disturbed", client=client)
    assert (tmp_path / "killed").exists() and disturbed.read("failures").empty
    pd.testing.assert_frame_equal(disturbed.read("predictions"), calm.read("predictions"))
