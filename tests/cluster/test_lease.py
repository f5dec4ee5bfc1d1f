"""A lease through outages, among hosts of one name, and when it is lost."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import dgp
from dgp.io.files import remove
from dgp.runs import lease
from dgp.runs.folder import RunFolder
from dgp.sweep import runner, tasks
from tests.cluster.faults import until


@pytest.fixture(autouse=True)
def quick_renewals(monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.02)


def test_renewal_goes_on_after_any_error(tmp_path, monkeypatch):
    class NoOSError(Exception):
        pass

    write, attempts = lease.write_text, []

    def down_at_first(path, text):
        attempts.append(text)
        if len(attempts) < 4:
            raise NoOSError
        write(path, text)

    with RunFolder(tmp_path).claimed() as held:
        monkeypatch.setattr(lease, "write_text", down_at_first)
        until(lambda: (tmp_path / ".1.lease").read_text() in attempts, 30)
        held.confirm()


def test_a_host_of_the_same_name_does_not_take_a_live_lease(tmp_path, monkeypatch):
    (boot := tmp_path / "boot_id").write_text("the first host")
    monkeypatch.setattr(lease, "BOOT_ID", boot)
    held = lease.Lease(root := tmp_path / "run")
    held._holder["pid"] = 2**22 + 1  # which the second host does not have
    root.mkdir()
    with held.held():
        boot.write_text("the second host")
        assert lease.is_held(root)
        with pytest.raises(dgp.InputError, match="Another run is using"):
            lease.wait_until_free(root)


def take_over(root):
    """What a successor does first. Returns what is then in the folder."""
    (root / ".2.lease").write_text(json.dumps({"run": "the successor"}))
    remove(root / "cache/running")
    return contents(root)


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".1.lease" not in path.name)
    return {path: path.read_bytes() for path in files}


def test_a_run_that_loses_its_lease_stops_its_tasks_and_writes_no_more(study, monkeypatch):
    fitting, taken, out = threading.Event(), threading.Event(), study.folder / "out"
    fit = tasks.fit_cells

    def suspended(*arguments):
        fitting.set()
        assert taken.wait(60)
        fit(*arguments)

    monkeypatch.setattr(tasks, "fit_cells", suspended)
    with ThreadPoolExecutor() as pool:
        run = pool.submit(dgp.run, study.sweep(["gblup"]), out, workers=1, report=False)
        assert fitting.wait(60)
        left = take_over(out)
        taken.set()
        with pytest.raises(dgp.InputError, match="Another run has taken over"):
            run.result()
    assert contents(out) == left


@pytest.mark.parametrize("step", ["_plan", "_fit"])
def test_a_run_that_lost_its_lease_leaves_the_manifest_and_tables_alone(study, monkeypatch, step):
    real, left = getattr(runner, step), {}

    def then_replaced(*arguments):
        result = real(*arguments)
        left.update(take_over(study.folder / "out"))
        return result

    monkeypatch.setattr(runner, step, then_replaced)
    with pytest.raises(dgp.InputError, match="Another run has taken over"):
        study.run()
    assert contents(study.folder / "out") == left
