"""A run's folder, on a disk and behind a URL."""

import json
import threading
import time
import uuid
import zipfile

import numpy as np
import pytest
from click.testing import CliRunner

import dgp
from dgp.cli import main
from dgp.cluster import open_executor
from dgp.io.files import as_path, read_array, remove, written_whole
from dgp.io.redaction import without_credentials
from dgp.runs import lease
from dgp.runs.folder import RunFolder
from dgp.sweep.runner import write_results
from tests.support import assert_same_results


@pytest.fixture(params=["disk", "url"])
def root(request, tmp_path):
    root = as_path(tmp_path / "run" if request.param == "disk" else f"memory://{uuid.uuid4()}/run")
    yield root
    remove(root)


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_a_failed_write_leaves_the_old_file(root):
    with written_whole(root / "a.npy") as partial, partial.open("wb") as file:
        np.save(file, np.arange(3))
    with pytest.raises(ZeroDivisionError), written_whole(root / "a.npy") as partial:
        partial.write_text("half")
        raise ZeroDivisionError
    assert read_array(root / "a.npy").tolist() == [0, 1, 2]
    assert [path.name for path in root.iterdir()] == ["a.npy"]


def test_a_folder_is_replaced_whole(root):
    for name in "old", "new":
        with written_whole(root / "store") as partial:
            (partial / "deep" / "er").mkdir(parents=True)
            for path in partial / name, partial / "deep" / "er" / name:
                path.write_text(name)
    assert [p.name for p in (root / "store").rglob("*") if p.is_file()] == ["new", "new"]


def test_a_run_behind_a_url_gives_the_results_of_one_on_disk(study):
    results = dgp.run(study.sweep(), url := f"memory://{uuid.uuid4()}/[run]", report=False)
    assert_same_results(dgp.load_results(url), study.run())
    assert len(results.metrics) == 24


def test_only_one_of_many_simultaneous_runs_gets_the_folder(root):
    start, tried, holders = threading.Barrier(6), threading.Barrier(6), []

    def claim():
        start.wait()
        try:
            with RunFolder(root).claimed():
                holders.append(1)
                tried.wait()
        except dgp.InputError:
            tried.wait()

    threads = [threading.Thread(target=claim) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert holders == [1] and not lease.is_held(root)


def test_a_holder_on_another_machine_counts_while_it_renews(root, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.02)
    machines = iter(range(10**6))
    monkeypatch.setattr(lease, "_machine", lambda: next(machines))
    with RunFolder(root).claimed(), pytest.raises(dgp.InputError, match="Another run is using"):
        lease.wait_until_free(root)
    (root / ".7.lease").write_text(json.dumps({"machine": "gone", "renewed": time.time()}))
    assert lease.is_held(root)
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0.1)
    with RunFolder(root).claimed() as held:
        assert [path.name for path in root.glob(".*.lease")] == [".8.lease"]
        (root / ".9.lease").write_text(json.dumps({"run": "a successor"}))
        with pytest.raises(dgp.InputError, match="taken over"):
            held.confirm()
    assert (root / ".9.lease").exists()


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("at https://me:p/w@host/a.bed?sig=1&b=2 now", "at https://host/a.bed now"),
        ("'s3://KEY:secret@bucket/run'", "'s3://bucket/run'"),
        ("https://token@host/a", "https://host/a"),
        ("Is me@home ok? s3://bucket/a@b", "Is me@home ok? s3://bucket/a@b"),
    ],
)
def test_credentials_are_left_out(text, clean):
    assert without_credentials(text) == clean


def test_a_folder_with_keys_in_its_url_is_refused_without_repeating_them(study):
    with pytest.raises(dgp.InputError, match="URL s3://bucket/run") as refusal:
        dgp.run(study.sweep(), "s3://KEY:hunter2@bucket/run")
    assert "hunter2" not in str(refusal.value)


def test_a_dry_run_counts_what_is_left_and_writes_nothing(study):
    before, output = snapshot(study.folder), study.folder / "out"
    fresh = dgp.run(study.sweep(), output, dry_run=True)
    assert (fresh.cells, fresh.done) == (24, 0) and snapshot(study.folder) == before
    study.run(methods=["gblup"])
    before = snapshot(study.folder)
    later = dgp.run(study.sweep(), output, dry_run=True)
    assert (later.cells, later.done) == (24, 12) and snapshot(study.folder) == before
    assert 0 < later.tasks < fresh.tasks


def test_the_commands_print_an_estimate_and_a_status(study):
    files = [f"--{key}={study.folder / key}.csv" for key in ("genotypes", "phenotypes")]
    run = ["run", *files, "--trait=height", "-o", output := str(study.folder / "out")]
    assert (
        "Cells:   15, of which 0 are done" in CliRunner().invoke(main, [*run, "--dry-run"]).stdout
    )
    assert CliRunner().invoke(main, ["status", output]).exit_code == 2
    CliRunner().invoke(main, [*run, "--no-report"])
    assert "15 cells: 15 done, 0 running" in CliRunner().invoke(main, ["status", output]).stdout
    status = json.loads(CliRunner().invoke(main, ["status", output, "--json"]).stdout)
    assert (status["state"], status["done"]) == ("finished", 15)


def test_tables_can_be_written_elsewhere_while_a_run_holds_the_folder(study):
    results = study.run()
    with (folder := RunFolder(results.path)).claimed(), open_executor() as executor:
        write_results(folder, executor, study.folder / "copy")
    assert_same_results(results, dgp.load_results(study.folder / "copy"))


def test_an_index_is_not_read_again_for_each_task(study, monkeypatch):
    reads, read = [], zipfile.ZipFile.read

    def counted(archive, name):
        reads.append(name)
        return read(archive, name)

    monkeypatch.setattr(zipfile.ZipFile, "read", counted)
    nearest = {"method": "sklearn", "estimator": "sklearn.dummy.DummyRegressor"}
    dgp.run(study.sweep([nearest]), study.folder / "out", workers=1, report=False)
    assert (
        reads.count("cells.json") == len(list(study.folder.glob("out/cache/cells/*/*.zip"))) == 12
    )
