"""More workers, more individuals, more markers, and data beyond memory."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dgp

from .harness import Bench, Row, fastest, without_peer
from .linear import dataset

TWO_SMALL_WORKERS = "--cluster", "local", "--memory", "3GB"


def linear_sweep(
    folder: Path, methods: Any = ("gblup", "ridge"), traits: int = 1
) -> dict[str, Any]:
    return {"datasets": [dataset(folder, traits)], "methods": list(methods)}


def by_method(output: Path) -> str:
    metrics = dgp.load_results(output).read("metrics")
    return "; ".join(
        f"`{method}` {own.seconds.sum():.3g} s ({', '.join(own.route.unique())}), "
        f"r {own.cor.mean():.3f}, coverage {own.coverage.mean():.1%}"
        for method, own in metrics.groupby("method")
    )


def start_up(bench: Bench) -> Iterator[Row]:
    ours = fastest(bench.dgp("--help") for _ in range(5))
    yield Row("`dgp --help`", "The limit", 0.3, ours.seconds, 1)
    os.environ["NUMBA_CACHE_DIR"] = str(bench.scratch())
    ours = bench.dgp("run", "--dataset", "wheat", "--workers", 1, "-o", bench.scratch())
    del os.environ["NUMBA_CACHE_DIR"]
    yield Row("The first run on wheat, with compilation", "The limit", 60, ours.seconds, 1)


def two_workers(bench: Bench) -> Iterator[Row]:
    sweep = linear_sweep(bench.simulated(5024, 42551, traits=3, missing=0), traits=3)
    sweep["validation"] = {"folds": 5, "repeats": 2}
    one = bench.sweep(sweep)[0].seconds
    for cluster in "threads", "local":
        two = bench.sweep(sweep, "--cluster", cluster, workers=2)[0]
        work = f"Two workers (`{cluster}`): GBLUP and ridge, 5,024 × 42,551, 3 traits, 2 × 5 folds"
        yield Row(work, "One worker", one, two.seconds, 1.7, f"{two.gigabytes:.2f} GB")


def routes(bench: Bench) -> Iterator[str]:
    """The streamed routes beside the dense one, and the memory of REML with several kernels."""
    for folder in bench.simulated(5000, 5000), bench.simulated(5024, 42551, traits=3, missing=0):
        sweep = linear_sweep(folder, ["gblup", "ridge", {"method": "kernel_ridge", "bandwidth": 1}])
        runs = [bench.sweep(sweep, *options) for options in ([], ["--memory", "650MB"])]
        dense, streamed = (dgp.load_results(output).read("predictions") for _, output in runs)
        both = dense.merge(streamed, on=["method", "fold", "id"]).groupby(["method", "fold"])
        least = min(own.predicted_x.corr(own.predicted_y) for _, own in both)
        for timing, output in runs:
            note = f"{timing.gigabytes:.2f} GB. {by_method(output)}. Least r {least:.6f}"
            yield without_peer(f"Dense, then streamed, {folder.name}", timing.seconds, note)
    timing, output = bench.sweep(linear_sweep(folder, ["gdblup", "geblup"]))
    note = f"{timing.gigabytes:.2f} GB. {by_method(output)}"
    yield without_peer("Several kernels, 5,024 × 42,551, 5 folds", timing.seconds, note)


def on_small_workers(
    bench: Bench, n: int, p: int, methods: Any = ("gblup", "ridge"), limit: int = 1200
) -> Row:
    sweep = linear_sweep(bench.simulated(n, p), methods)
    timing, output = bench.sweep(sweep, *TWO_SMALL_WORKERS, workers=2)
    work = f"{n:,} × {p:,}, 5 folds, two workers of 3 GB"
    note = f"Largest process {timing.gigabytes:.2f} GB. {by_method(output)}"
    return Row(work, "The limit", limit, timing.seconds, 1, note)


def growth(bench: Bench) -> Iterator[Row]:
    for n, p in (5000, 5000), (5000, 50_000), (50_000, 5000):
        yield on_small_workers(bench, n, p)


def on_tiles(bench: Bench) -> Iterator[Row]:
    """A kernel that is not linear, and so has no marker space."""
    yield on_small_workers(bench, 50_000, 50_000, [{"method": "gblup", "kernel": "gaussian"}])


BENCHMARKS = [start_up, two_workers, routes, growth, on_tiles]
