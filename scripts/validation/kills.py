"""Kill a run with SIGKILL at random moments, run it again, and compare it with a calm one.

python scripts/validation/kills.py [KILLS] [further options of `dgp run`]
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import dgp
from dgp.runs.tables import KEYS

SWEEP = {
    "datasets": [{"name": "made", "simulated": {"samples": 150, "markers": 300}}],
    "methods": [
        *("gblup", "ridge", "lasso"),
        {"method": "bayesc", "chains": 2, "iterations": 400, "burn_in": 100},
    ],
    "validation": {"folds": 3, "repeats": 2},
}
TABLES = ("metrics", "predictions", "tuning", "parameters", "diagnostics", "failures")


def started(sweep, output, options):
    """Returns once the run holds its folder: a kill before that would prove nothing."""
    command = [sys.executable, "-m", "dgp", "run", sweep, "-o", output, "--no-report", *options]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not output.exists() and process.poll() is None:
        time.sleep(0.005)
    return process


def tables(folder):
    results = dgp.load_results(folder)
    frames = (results.read(name).drop(columns="seconds", errors="ignore") for name in TABLES)
    return [frame.sort_values(list(KEYS), kind="stable", ignore_index=True) for frame in frames]


def main(folder, kills, options):
    (sweep := folder / "sweep.yaml").write_text(json.dumps(SWEEP))
    dgp.run(sweep, folder / "calm", report=False)  # which also compiles
    expected, output = tables(folder / "calm"), folder / "killed"
    process, begun = started(sweep, output, options), time.monotonic()
    process.wait()
    seconds, killed = time.monotonic() - begun, 0
    while killed < kills:
        shutil.rmtree(output)
        process = started(sweep, output, options)
        time.sleep(moment := random.uniform(0, seconds))
        process.kill()
        if process.wait() == 0:
            continue
        archives, killed = len(list(output.glob("cache/cells/*/*.zip"))), killed + 1
        dgp.run(sweep, output, report=False)
        for ours, calm in zip(tables(output), expected, strict=True):
            pd.testing.assert_frame_equal(ours, calm, rtol=1e-5, atol=1e-5)
        print(f"Kill {killed} at {moment:.2f} s, with {archives} archives: equal.", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 20, sys.argv[2:])
