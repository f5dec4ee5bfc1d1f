import itertools
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

import dgp
from dgp.cli import main
from dgp.io.files import as_path, files_under, read_changing, write_text
from dgp.runs.folder import RunFolder
from dgp.runs.lease import Lease, repeating
from tests.cluster.faults import ROOT, GatedRun, until
from tests.support import assert_same_results

METHODS = ["gblup", "lasso", {"method": "bayesc", "chains": 2, "iterations": 60, "burn_in": 20}]


def test_a_store_an_input_and_a_run_on_s3(study, bucket):
    dgp.import_genotypes(study.folder / "genotypes.csv", store := f"{bucket}/lines.zarr")
    phenotypes, output = as_path(f"{bucket}/phenotypes.csv"), f"{bucket}/[run] 1"
    phenotypes.write_bytes((study.folder / "phenotypes.csv").read_bytes())
    sweep = study.sweep(METHODS, {"folds": 2}, genotypes=store, phenotypes=str(phenotypes))
    results = dgp.run(sweep, output, report=False)
    assert_same_results(results, study.run("disk", METHODS, {"folds": 2}))
    assert len(dgp.load_results(output).metrics) == 12
    assert dgp.run(sweep, output, dry_run=True).done == 12

    kept = [path for path in files_under(as_path(output) / "cache") if path.suffix != ".json"]
    for path in kept:
        path.write_bytes(path.read_bytes()[:-30])
    assert {".npy", ".zip"} < {path.suffix for path in kept}
    assert_same_results(
        dgp.run(sweep, output, report=False), study.run("disk", METHODS, {"folds": 2})
    )

    study.phenotypes.iloc[20, 0] += 5
    study.save()
    phenotypes.write_bytes((study.folder / "phenotypes.csv").read_bytes())
    edited = dgp.run(sweep, output, report=False)
    assert_same_results(edited, study.run("disk", METHODS, {"folds": 2}))


def test_a_folder_on_s3_has_one_holder(study, bucket):
    with RunFolder(as_path(bucket)).claimed(), pytest.raises(dgp.InputError, match="Another run"):
        dgp.run(study.sweep(), bucket)
    # Two runs that both found it free are told apart by the server.
    first, second = Lease(as_path(bucket)), Lease(as_path(bucket))
    with first.held(), pytest.raises(dgp.InputError, match="Another run"), second.held():
        pass


def test_a_run_and_its_lease_outlive_an_outage(study, bucket, relay):
    run, way = GatedRun(study, bucket), relay(8333)
    with run.started("--workers", "1", AWS_ENDPOINT_URL=f"http://127.0.0.1:{way.port}"):
        run.waiting()
        with way.down():
            run.open_gate()  # so that results too must be written meanwhile
            time.sleep(0.5)
            run.gate.mkdir()
            time.sleep(4)
        run.waiting()
        last = read_changing(lease := as_path(f"{bucket}/.1.lease"))
        until(lambda: read_changing(lease) != last, 20)
        with pytest.raises(dgp.InputError, match="Another run is using"):
            dgp.run(run.sweep, bucket)
        shutil.rmtree(run.gate)
        run.assert_ends_as_undisturbed()


def test_a_store_that_stays_down_is_one_message(study, bucket, relay):
    run, way = GatedRun(study, bucket), relay(8333)
    (study.folder / "sitecustomize.py").write_text(
        "import dgp.io.files; dgp.io.files.as_path.__defaults__ = (1,)"
    )
    endpoint, path = f"http://127.0.0.1:{way.port}", f"{study.folder}:{ROOT}"
    with run.started("--workers", "1", AWS_ENDPOINT_URL=endpoint, PYTHONPATH=path) as client:
        run.waiting()
        way.close()
        run.open_gate()
        assert client.wait(120) == 2
    assert "Traceback" not in run.log and "The object store failed while fitting" in run.log


def test_a_file_can_be_read_while_it_is_being_replaced(bucket):
    write_text(path := as_path(f"{bucket}/beat"), "1")
    lengths = itertools.cycle(range(1, 10))
    with repeating(lambda: write_text(path, str(n := next(lengths)) * n), 0):
        for _ in range(200):
            text = read_changing(path).decode()
            assert len(text) == int(text[0])


def test_a_wrong_bucket_or_key_gives_one_message(study, bucket, monkeypatch):
    with pytest.raises(dgp.InputError, match="there is no bucket absent"):
        dgp.run(study.sweep(), "s3://absent/run")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    refused = subprocess.run(["dgp", "status", bucket], capture_output=True, text=True)
    assert refused.returncode == 2 and "cannot be reached" in refused.stderr
    assert "hunter2" not in refused.stderr and "Traceback" not in refused.stderr


def test_a_run_continues_wherever_the_disk_filled(study, private_mounts):
    calm, stops = study.run("calm"), 0
    (disk := study.folder / "disk").mkdir()
    for kilobytes in range(4, 600, 44):
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k", "x", disk], check=True)
        try:
            study.run("disk/out")
        except OSError as error:
            assert str(error).startswith(f"The disk is full at {disk}")
            stops += 1
        subprocess.run(["mount", "-o", "remount,size=50m", disk], check=True)
        assert_same_results(study.run("disk/out"), calm, ["metrics", "predictions", "failures"])
        subprocess.run(["umount", "--lazy", disk], check=True)
    assert stops >= 5


@pytest.mark.parametrize(
    "command",
    [
        "import {genotypes} -o {out}.zarr",
        "kernel {genotypes} -o {out}.csv",
        "kernel {genotypes} -o {out}.h5",
        "fit --genotypes {genotypes} --phenotypes {phenotypes} --trait height -o {out}",
        "simulate --samples 300 --markers 3000 -o {out}",
    ],
)
def test_every_command_names_a_full_disk(study, private_mounts, command):
    (disk := study.folder / "disk").mkdir()
    files = {key: study.folder / f"{key}.csv" for key in ("genotypes", "phenotypes")}
    stops = 0
    for kilobytes in 8, 40, 100, 160, 200:
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k", "x", disk], check=True)
        arguments = command.format(out=disk / "out", **files).split()
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        subprocess.run(["umount", "--lazy", disk], check=True)
        if result.exit_code:
            assert result.stderr.splitlines()[-1].startswith(f"Error: The disk is full at {disk}")
            stops += 1
    assert stops


def test_a_sweep_runs_with_a_read_only_installation_and_home(study, private_mounts):
    (home := study.folder / "home").mkdir()
    steps = 'for at in "$0" "$HOME"; do mount --bind -o ro "$at" "$at"; done; exec "$@"'
    inputs = [f"--{key}={study.folder / key}.csv" for key in ("genotypes", "phenotypes")]
    run = [sys.executable, "-m", "dgp", "run", *inputs, "--trait=height", "--method=gblup"]
    subprocess.run(
        ["unshare", "--mount", "sh", "-ec", steps, Path(dgp.__file__).parent, *run],
        env={"HOME": str(home), "PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT)},
        cwd=study.folder,
        check=True,
    )
    assert (study.folder / "dgp-results/report.html").exists()
