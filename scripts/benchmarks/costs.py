"""A model of a whole sweep beyond memory: five folds of gblup and ridge, from a bed file."""

import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

from dgp.methods.registry import make_method
from dgp.planning.costs import COSTS
from dgp.planning.resources import Resources
from dgp.planning.routes import choose_route
from dgp.planning.shape import Shape
from dgp.planning.workload import Workload
from dgp.relationships.genomic.dispatcher import Dispatcher

from .harness import Bench, Unavailable
from .scaling import TWO_SMALL_WORKERS, linear_sweep

# Seconds, from profiles, checked on `tall`, `beyond_memory` and `million`.
START = 4.0
IMPORT_CALL = 1.6e-9
CHECKSUM_CALL = 0.2e-9  # of the raw file, in one task
RECORD, FOLD_RECORD = 25e-6, 2e-6  # to plan and write results; for one fold of one method
ROUND, TASK = 0.02, 0.003  # a round of tasks, and each task in it
PASSES = 4  # over the individuals, beside the steps: margins twice, the start, and the values
BYTES_PER_SECOND = 1.25e9  # 10 Gbit/s
MEMORY = 3 * 10**9
FIRST, SECOND = "10.9.0.1", "10.9.0.2"


def modelled(n: int, p: int, workers: int, memory: int = MEMORY) -> Counter[str]:
    """Seconds by part. Those of the driver and the planner are the ones that no worker shares."""
    shape = Shape(n, p, n, n * 4 // 5, pattern_bytes=n * p // 5, countable=True, held_out=n // 5)
    shape = replace(shape, cells=5, layouts=5, block=max(2**26 // n // 64, 1) * 64)
    parts: Counter[str] = Counter()
    parts["Start, checksums, planning and results"] = START + RECORD * n + CHECKSUM_CALL * n * p
    parts["Import"] = IMPORT_CALL * n * p / workers
    for method in map(make_method, ("gblup", "ridge")):
        resources = Resources(workers, memory)
        work = Workload(choose_route(method, shape, resources), method, shape, resources)
        for _ in range(-(-5 // work.cells)):
            parts.update(_batch(work))
    return parts


def _batch(work: Workload) -> dict[str, float]:
    route, shape, workers = work.route, work.shape, work.resources.workers
    n, p, steps = shape.individuals, shape.markers, COSTS.steps(shape)
    one_pass = COSTS.by_passes(shape, route) / steps / 2
    held = COSTS.reading_call * n * p * (1 + route.both_ways) * (route.holding == "patterns")
    parts = {"Passes over the individuals": (held + PASSES * one_pass) / workers}
    if route.side == "sums":
        tasks = len(Dispatcher(workers).squares(-(-p // 1024)))
        bands = round((2 * tasks) ** 0.5)  # each of which that many tasks read
        summing, layouts = COSTS.summing(shape, work.layouts), work.layouts
        parts["Summing Z′Z"] = (summing + (bands - 1) * COSTS.packing_call * n * p) / workers
        parts["Steps: products"] = (COSTS.on_sums(shape, layouts) - summing) / workers
        parts["Steps: the inner folds, on the driver"] = COSTS.following(shape, work.watched)
        rounds, floats = 1, 2 * (bands + 1) * p
    else:
        parts["Steps: products"] = COSTS.by_passes(shape, route) * work.sweeps / workers
        rounds = 1 if route.side == "markers" else 2
        tasks, floats = workers, 2 * workers * p + 2 * n * (rounds - 1)
    sending = 4 * floats * work.problems / BYTES_PER_SECOND
    alone = route.self_contained or workers == 1
    parts["Steps: scheduling and traffic"] = (
        steps * (rounds * (ROUND + TASK * tasks) + sending) * (not alone)
    )
    parts["The driver's folds"] = FOLD_RECORD * n * work.cells / (workers if alone else 1)
    return parts


def _row(work: str, n: int, p: int, seconds: float) -> str:
    expected = modelled(n, p, 2).total()
    ratio = f"{expected / seconds:.2f}"
    cells = f"{work}, {n:,} × {p:,}", "The model", f"{expected:.0f}", f"{seconds:.0f}", ratio
    return f"| {' | '.join(cells)} | 0.7–1.3 | |"


def costs(bench: Bench) -> Iterator[str]:
    """A run that the model was not fitted to, and its projection."""
    sweep = linear_sweep(bench.simulated(300_000, 7000))
    yield _row(
        "Two processes", 300_000, 7000, bench.sweep(sweep, *TWO_SMALL_WORKERS, workers=2)[0].seconds
    )
    for part, seconds in modelled(1_000_000, 50_000, 100, 8 * 10**9).items():
        yield f"| 1,000,000 × 50,000 on 100 workers: {part} | The model | {seconds:.0f} | | | | |"


def costs_across_hosts(bench: Bench) -> Iterator[str]:
    """Another, with a worker in each of two network namespaces: `.ci/services/with "" …`."""
    if "DGP_TEST_SERVICES" not in os.environ:
        raise Unavailable('it must run under .ci/services/with ""')
    sweep, there = linear_sweep(bench.simulated(60_000, 15_000)), ["ip", "netns", "exec", "second"]
    links = "netns add second\nlink add here type veth peer name there netns second"
    for where, steps in [
        ([], f"{links}\naddress add {FIRST}/24 dev here\nlink set here up"),
        (there, f"address add {SECOND}/24 dev there\nlink set there up\nlink set lo up"),
    ]:
        subprocess.run([*where, "ip", "-batch", "-"], input=steps, text=True, check=True)
    dask, address = [sys.executable, "-m", "dask"], f"tcp://{FIRST}:8786"
    worker = [
        *dask,
        "worker",
        address,
        "--nthreads",
        "1",
        "--memory-limit",
        str(MEMORY),
        "--no-nanny",
    ]
    commands = [[*dask, "scheduler", "--host", FIRST], [*worker, "--host", FIRST]]
    with ExitStack() as stack:
        for command in [*commands, [*there, *worker, "--host", SECOND]]:
            quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(
                [*command, *quiet], env=bench.environment, stderr=subprocess.DEVNULL
            )
            stack.callback(process.kill)
        timing, _ = bench.sweep(sweep, "--cluster", address, workers=2)
    yield _row("Two hosts", 60_000, 15_000, timing.seconds)


BENCHMARKS = [costs, costs_across_hosts]
