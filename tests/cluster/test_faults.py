"""Whatever stops a run, the same command ends with the results of an undisturbed one."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import dgp
from dgp.planning.resources import Limits
from dgp.sweep import runner
from tests.cluster.faults import GatedRun, listening, until
from tests.routes import run_within
from tests.support import assert_same_results


@pytest.mark.slow
def test_a_killed_worker_is_replaced_and_all_listen_on_loopback(study):
    def tiles():
        return {path: path.stat().st_ino for path in study.folder.glob("out/cache/kernels/*/*")}

    run = GatedRun(study)
    run.sweep["methods"].append("ridge")
    run.write("sweep.yaml", run.sweep)
    with run.started("--cluster", "local", "--workers", "1") as client:
        [worker], before = run.waiting(), tiles()
        assert {address.ip for address in listening(client.pid)} == {"127.0.0.1"}
        os.kill(worker, signal.SIGKILL)
        run.open_gate()
        run.assert_ends_as_undisturbed()
    assert len(before) == 2 and tiles() == before


@pytest.mark.slow
@pytest.mark.parametrize(("n_markers", "route"), [(4400, "tiles"), (300, "markers")])
def test_workers_killed_during_a_streamed_batch_change_nothing(tmp_path, n_markers, route):
    from dgp.cluster.distributed import local_client

    dgp.simulate(tmp_path / "data", samples=2100, markers=n_markers)
    files = {"genotypes": "genotypes.bed", "phenotypes": "phenotypes.csv"}
    dataset = {key: str(tmp_path / "data" / name) for key, name in files.items()}
    sweep = {
        "datasets": [dataset | {"traits": "trait1"}],
        "methods": [{"method": "ridge", "predictors": "centered", "grid": [3 * n_markers]}],
        "validation": {"folds": 2},
    }
    run = partial(run_within, Limits(most_in_memory=0), sweep)

    def state(dask_worker):
        busy = dask_worker.state
        return os.getpid(), busy.executed_count, "fit_cells" in str(busy.all_running_tasks)

    def victim(driver, count):
        assert not disturbed.done()
        states = client.run(state, on_error="ignore").values()
        begun = any(drives for _, _, drives in states)
        return [pid for pid, done, drives in states if begun and drives == driver and done > count]

    with local_client(2, 10**9) as client, ThreadPoolExecutor() as pool:
        disturbed = pool.submit(run, tmp_path / "out", client=client)
        for driver, count in (False, 12), (True, 30):
            os.kill(until(partial(victim, driver, count))[0], signal.SIGKILL)
        results = disturbed.result()
    assert set(results.read("metrics")["route"]) == {f"lanczos on {route}"}
    assert_same_results(results, run(tmp_path / "calm", workers=2))


def test_a_second_run_is_refused_until_the_first_is_killed(study):
    run = GatedRun(study)
    with run.started("--workers", "1") as client:
        run.waiting()
        with pytest.raises(dgp.InputError, match="Another run is using"):
            dgp.run(run.sweep, run.output)
        assert (run.status().state, run.status().total["running"]) == ("running", 1)
        client.kill()
        client.wait()
    assert (run.status().state, run.status().total["running"]) == ("stopped", 0)
    run.open_gate()
    dgp.run(run.sweep, run.output, report=False)
    assert (run.status().state, run.status().total) == ("finished", {"done": 12})
    run.assert_as_undisturbed()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_ctrl_c_does_not_wait_for_a_fit(study, stop):
    run = GatedRun(study)
    with run.started("--workers", "1") as client:
        run.waiting()
        client.send_signal(stop)
        until(lambda: client.poll() is not None)
        assert client.returncode == 130 and "The same command continues" in run.log
    assert not list(study.folder.glob("out/.*.lease"))


@pytest.mark.usefixtures("forked")
@pytest.mark.slow
def test_a_task_that_kills_its_workers_fails_only_its_own_cells(study, monkeypatch):
    import dask

    deadly = {"method": "sklearn", "estimator": "tests.cluster.faults.Deadly"}
    holdout = {"scheme": "holdout", "share": 0.25}
    sweep = study.sweep([deadly, "gblup", "ridge"], holdout, traits="height")
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}):
        results = dgp.run(sweep, study.folder / "out", cluster="local", workers=1, report=False)
    assert results.read("failures")[["method", "reason"]].to_numpy().tolist() == [
        ["Deadly", runner.KILLS_WORKERS]
    ]
    assert_same_results(results, study.run("calm", validation=holdout, traits="height"))


def test_an_archive_emptied_by_a_power_cut_is_fitted_again(study):
    from dgp.runs.archive import _opened

    study.run()
    next(study.folder.glob("out/cache/cells/*/*.zip")).write_bytes(b"")
    _opened.cache_clear()
    assert_same_results(study.run(), study.run("calm"))


def test_a_data_set_that_raises_anything_does_not_stop_the_rest(study, monkeypatch):
    plan = runner.plan_dataset

    def forbidden(folder, dataset, *others):
        if dataset.name == "private":
            raise PermissionError("https://me:hunter2@host/file?signature=abc is forbidden")
        return plan(folder, dataset, *others)

    monkeypatch.setattr(runner, "plan_dataset", forbidden)
    sweep = study.sweep(["gblup"])
    sweep["datasets"].append(study.dataset(name="private"))
    results = dgp.run(sweep, study.folder / "out", report=False)
    [reason] = results.read("failures")["reason"]
    assert reason == "PermissionError: https://host/file is forbidden"
    assert set(results.summary()["dataset"]) == {"study"}
