"""Disks, memory, terminals and file systems that differ from a developer's."""

import errno
import io
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import dgp
from dgp.cli import main
from dgp.io import files, shortages
from dgp.runs import lease
from dgp.runs.folder import RunFolder
from dgp.runs.monitor import TaskMonitor, running_units
from dgp.study import opening
from tests.support import assert_same_results


def command(study, *more):
    inputs = [f"--{key}={study.folder / key}.csv" for key in ("genotypes", "phenotypes")]
    return [*more, *inputs, "--trait=height", "-o", str(study.folder / "out")]


def failing(monkeypatch, name, code, times):
    """Let every file's method `name` fail that often before each success."""
    real, tries = getattr(Path, name), {}

    def flaky(path, *arguments, **options):
        tries[path] = tries.get(path, 0) + 1
        if tries[path] % (times + 1) and ".zarr." not in str(path):  # no one else has that open
            raise OSError(code, os.strerror(code), str(path))
        return real(path, *arguments, **options)

    monkeypatch.setattr(Path, name, flaky)
    monkeypatch.setattr(files, "BUSY_SECONDS", (0, 0, 0))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_named_even_where_numpy_writes(tmp_path, monkeypatch):
    real = Path.open
    monkeypatch.setattr(Path, "open", lambda _, *mode: real(Path("/dev/full"), *mode))
    with pytest.raises(OSError) as caught:
        files.write_array(tmp_path / "tile.npy", np.ones(10**5))
    error = pickle.loads(pickle.dumps(caught.value))  # as from a worker
    assert str(error).startswith(f"The disk is full at {tmp_path / 'tile.npy'}. Make room there")
    assert error.errno == errno.ENOSPC


def test_the_fuller_of_the_output_and_the_temporary_folder_is_blamed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    monkeypatch.setattr(shortages, "_free_bytes", lambda path: path != scratch)
    for code, message in (errno.ENOSPC, "scratch.*set TMPDIR"), (errno.EDQUOT, "quota.*out\\. "):
        with pytest.raises(OSError, match=message), files.written_whole(tmp_path / "out"):
            raise OSError(code, "")


@pytest.mark.parametrize(
    ("name", "step", "place"),
    [
        ("run", "dgp.relationships.genomic.cache.assemble", "fitting 'genotypes'"),
        ("run", "dgp.planning.cells.load", "reading genotypes"),
        ("fit", "dgp.selection.fitting.load", "running `dgp fit`"),
    ],
)
def test_too_little_memory_is_one_message(study, monkeypatch, name, step, place):
    monkeypatch.setattr(step, lambda *_, **__: np.empty(2**60, np.int8))
    result = CliRunner().invoke(main, command(study, name), catch_exceptions=False)
    last = result.stderr.splitlines()[-1]
    assert last.startswith(f"Error: Memory ran out while {place} (Unable to allocate 1.00 EiB")
    assert result.exit_code == 2 and "Use fewer --workers" in last


def test_a_cell_without_memory_fails_with_the_remedy(study, monkeypatch):
    monkeypatch.setattr("dgp.sweep.rows.RowMaker.of_fit", lambda *_: np.empty(2**60, np.int8))
    [reason] = study.run(methods=["gblup"]).read("failures")["reason"].unique()
    assert reason.startswith("Memory ran out while fitting") and "--memory" in reason


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_any_terminal_gets_the_summary(study, monkeypatch, encoding):
    study.phenotypes = study.phenotypes.rename(columns={"yield": "収量"})
    study.save()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(screen := io.BytesIO(), encoding))
    main(command(study, "run", "--no-report", "--trait=収量"), standalone_mode=False)
    sys.stdout.flush()
    assert b"pooled r" in screen.getvalue() and rb"\u53ce\u91cf" in screen.getvalue()


def test_a_whole_run_in_an_ascii_locale(study):
    study.phenotypes = study.phenotypes.rename(columns={"yield": "größe"})
    study.save()
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = [a for a in command(study, "run", "--method=gblup") if a != "--trait=height"]
    ended = subprocess.run(
        [sys.executable, "-m", "dgp", *arguments], env=os.environ | plain, capture_output=True
    )
    assert ended.returncode == 0 and b"pooled r" in ended.stdout, ended.stderr
    assert "größe" in (study.folder / "out/report.html").read_text(encoding="utf-8")


def test_nfss_stale_handles_are_waited_out(tmp_path, monkeypatch):
    with RunFolder(tmp_path).claimed() as held:
        for name in "read_bytes", "iterdir":
            failing(monkeypatch, name, errno.ESTALE, 2)
        held.confirm()
        with pytest.raises(dgp.InputError, match="Another run is using"):
            lease.wait_until_free(tmp_path)


def test_a_run_waits_for_files_that_windows_holds_open(study, monkeypatch):
    calm = study.run("calm")
    monkeypatch.setattr(files, "BUSY", {errno.EACCES})
    for name in "replace", "unlink":
        failing(monkeypatch, name, errno.EACCES, 1)
    assert_same_results(study.run(), calm)


def test_a_heartbeat_that_cannot_be_written_or_read_stops_nothing(tmp_path, monkeypatch):
    folder = RunFolder(tmp_path)
    with TaskMonitor(folder, ["first"]).running():
        failing(monkeypatch, "replace", errno.EACCES, 100)
        with TaskMonitor(folder, ["second"]).running():
            (folder.running / "cut.json").write_text("{")
            assert running_units(folder) == {"first": 0}


def test_a_dry_run_borrows_the_store_without_a_symbolic_link(study, monkeypatch):
    study.run(methods=["gblup"])
    monkeypatch.delattr(os, "symlink")
    monkeypatch.setattr(opening, "import_files", None)
    assert dgp.run(study.sweep(), study.folder / "out", dry_run=True).done == 12
