"""Check that a GPU agrees with the processor, and time a large sweep on it.

    python scripts/validation/gpu.py [--device torch --samples 5200 --markers 2000]

It needs no network and 8 GB in TMPDIR, and stops after 450 seconds. The options shown rehearse it
on PyTorch's CPU device.
"""

import argparse
import faulthandler
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import dgp
from dgp.api.run import run_on
from dgp.cluster import open_executor
from dgp.devices import CPU, Device
from dgp.planning.resources import LIMITS
from dgp.relationships.genomic.product import marker_kernel
from dgp.runs.folder import RunFolder
from dgp.runs.tables import KEYS
from dgp.sweep.config import make_sweep

MOST_SECONDS, TARGET_SECONDS = 450, 10
ON_DEVICE = "lanczos on tiles", "gradient descent"  # routes


def simulated(folder, samples, markers, **options):
    """A data set whose genotypes are in a store."""
    dgp.simulate(folder, samples=samples, markers=markers, **options)
    dgp.import_genotypes(folder / "genotypes.bed", folder / "store.zarr")
    files = {"genotypes": "store.zarr", "phenotypes": "phenotypes.csv"}
    return {key: str(folder / name) for key, name in files.items()} | {"traits": ["trait1"]}


def kernel_checks(dataset, device):
    """Each is a name, a difference, and the most that it may be."""
    markers = dgp.open_genotypes(dataset["genotypes"]).varying_markers().select(slice(600))
    for coding, limit in ("additive", 0), ("standardized", 1e-5), ("dominance", 1e-5):
        there, here = (marker_kernel(markers, coding, 250, own) for own in (device, CPU))
        yield f"{coding} kernel, largest difference", np.abs(there - here).max(), limit


def sweep_checks(dataset, device, folder, limits):
    methods = ["gblup", "ridge", {"method": "deepgs", "epochs": 2, "networks": 1}]
    sweep = {"datasets": [dataset], "methods": methods, "validation": {"folds": 2}}
    there, here = (
        run_on(
            open_executor(), make_sweep(sweep), RunFolder(folder / name), device=name, limits=limits
        )
        for name in (device.name, "cpu")
    )
    yield "failed cells", len(there.read("failures")) + len(here.read("failures")), 0
    yield "cells fitted off the device", (~there.read("metrics").route.isin(ON_DEVICE)).sum(), 0
    both = there.read("predictions").merge(here.read("predictions"), on=[*KEYS, "id"])
    for (method, fold), own in both.groupby(["method", "fold"]):
        name = f"{method}, fold {fold}, 1 - correlation of the predictions"
        yield name, 1 - own.predicted_x.corr(own.predicted_y), 1e-2 if method == "deepgs" else 1e-3


def agrees(dataset, device, folder, limits=LIMITS):
    checks = [*kernel_checks(dataset, device), *sweep_checks(dataset, device, folder, limits)]
    for name, value, limit in checks:
        print(f"{'ok' if value <= limit else 'FAILED':6} {name}: {value:.2g} (at most {limit:g})")
    return all(value <= limit for _, value, limit in checks)


def seconds_for_ridge(dataset, device, folder):
    """Of a new process, from the store to the result tables."""
    sweep = {"datasets": [dataset], "methods": ["ridge"], "validation": {"folds": 5}}
    call = f"dgp.run({sweep!r}, {str(folder)!r}, device={device.name!r}, report=False)"
    begun = time.perf_counter()
    subprocess.run([sys.executable, "-c", f"import dgp; {call}"], check=True, timeout=150)
    seconds = time.perf_counter() - begun
    assert dgp.load_results(folder).read("failures").empty
    return seconds


def main(folder, device, samples, markers):
    device.check()
    print(torch.cuda.get_device_name() if device.name == "cuda" else "No GPU", torch.__version__)
    torch.set_float32_matmul_precision("high")  # TF32, which must make no difference
    small = simulated(folder / "small", LIMITS.fewest_for_device + 200, 2000, missing=0.02)
    verdict = agrees(small, device, folder)
    large = simulated(folder / "large", samples, markers)
    times = [seconds_for_ridge(large, device, folder / f"timed-{k}") for k in range(2)]
    print(
        f"Kernel and nested ridge, {samples:,} x {markers:,}, five folds: {times[1]:.1f} s "
        f"(first run {times[0]:.1f} s). The target is {TARGET_SECONDS} s, at 20,000 x 50,000."
    )
    return verdict


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=Device, default=Device("cuda"))
    parser.add_argument("--samples", type=int, default=20_000)
    parser.add_argument("--markers", type=int, default=50_000)
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch), **vars(arguments)))
