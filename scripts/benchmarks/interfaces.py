"""The same work through each way of asking for it, and the commands that fit nothing."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

import dgp
from dgp.methods.registry import ESTIMATORS

from .harness import Bench, without_peer
from .untuned import SHORT

# `deepgs` has a benchmark of its own, and `sklearn` takes the time of its regressor.
NAMES = {name: kind for kind, name in ESTIMATORS.items() if name not in ("deepgs", "sklearn")}


def parameters(name: str) -> dict[str, int]:
    return SHORT if hasattr(getattr(dgp, NAMES[name])(), "iterations") else {}


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    with threadpool_limits(1):
        work()
    return time.perf_counter() - start


def lone_fits(bench: Bench) -> Iterator[str]:
    """One fit to all the mice, and a prediction of them."""
    folder = bench.public_data("mice")
    bed, table = folder / "mice.bed", folder / "phenotypes.csv"
    genotypes = dgp.open_genotypes(bed)
    X = genotypes.dosage.compute()
    y = pd.read_csv(table, index_col=0)["BodyWeight"].reindex(genotypes.samples)
    for name, kind in NAMES.items():
        model, estimator = bench.scratch(), getattr(dgp, kind)(**parameters(name))
        given = ["--genotypes", bed, "--phenotypes", table, "--trait", y.name, "--method", name]
        given += [f"--set={key}={value}" for key, value in parameters(name).items()]
        fit = bench.dgp("fit", *given, "--workers", 1, "-o", model).seconds
        ranked = bench.dgp("predict", model, bed, "-o", bench.scratch(".csv")).seconds
        own = seconds(partial(estimator.fit, X, y)), seconds(partial(estimator.predict, X))
        note = f"`dgp predict` {ranked:.2g}; `{kind}.fit` {own[0]:.2g}, `predict` {own[1]:.2g}"
        yield without_peer(f"`dgp fit`, `{name}` on the mice", fit, note)


def interfaces(bench: Bench) -> Iterator[str]:
    methods = [{"method": name, **parameters(name)} for name in NAMES if name != "gdblup"]
    sweep = {"datasets": ["wheat"], "methods": methods}
    ways = {
        "`dgp run`, one thread": lambda: bench.sweep(sweep),
        "`dgp run`, two threads": lambda: bench.sweep(sweep, workers=2),
        "`dgp run`, two processes": lambda: bench.sweep(sweep, "--cluster", "local", workers=2),
        "`dgp.run`, one thread": lambda: dgp.run(sweep, bench.scratch(), workers=1, report=False),
    }
    for way, work in ways.items():
        yield without_peer(f"{len(methods)} methods on wheat, {way}", seconds(work))


def commands(bench: Bench) -> Iterator[str]:
    data, store, run = bench.scratch(), bench.scratch(".zarr"), bench.scratch()
    files = "--genotypes", store, "--phenotypes", data / "phenotypes.csv"
    for command in (
        ("simulate", "--samples", 3000, "--markers", 20_000, "-o", data),
        ("import", data / "genotypes.bed", "-o", store),
        ("info", store),
        ("kernel", store, "-o", bench.scratch(".csv")),
        ("run", *files, "-o", run, "--dry-run"),
        ("run", *files, "-o", run),
        ("status", run),
        ("report", run),
        ("datasets",),
        ("methods",),
    ):
        name, timing = command[0] + " --dry-run" * ("--dry-run" in command), bench.dgp(*command)
        yield without_peer(f"`dgp {name}`, 3,000 × 20,000", timing.seconds)


BENCHMARKS = [lone_fits, interfaces, commands]
