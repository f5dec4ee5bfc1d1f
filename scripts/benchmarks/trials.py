"""Plot records: many fixed levels, and blocks on a field's trend."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from .harness import Bench, fastest, without_peer

SIDE = 25  # columns of a field, whose blocks are its rows


def plots(folder: Path, records: int, levels: int, trials: int = 20) -> Path:
    """Plots of the simulated lines in `folder`, in fields, with a factor `group` of many levels."""
    if (path := folder / f"plots-{records}-{levels}-{trials}.csv").exists():
        return path
    rng, lines = np.random.default_rng(0), pd.read_csv(folder / "phenotypes.csv")
    line, place = rng.permutation(np.arange(records) % len(lines)), np.arange(records)
    env, place = np.divmod(place, records // trials)
    group, block = rng.integers(levels, size=records), np.arange(records) // SIDE
    trend = rng.normal(size=(trials, records // trials // SIDE, SIDE))
    for axis, rho in (1, 0.7), (2, 0.5):
        trend = lfilter([np.sqrt(1 - rho**2)], [1, -rho], trend, axis)
    value = lines["trait1"].to_numpy()
    y = ((value - value.mean()) / value.std())[line] + rng.normal(size=records)
    table = {"id": lines["id"].to_numpy()[line], "env": env, "group": group}
    table |= {"row": place // SIDE, "column": place % SIDE}
    table["by_group"] = y + rng.normal(size=levels)[group]
    table["in_field"] = y + env + trend.ravel() + rng.normal(size=block[-1] + 1)[block] / 2
    pd.DataFrame(table).round(4).to_csv(path, index=False)
    return path


def _row(bench: Bench, work: str, folder: Path, table: Path, method: str, **keys: Any) -> str:
    dataset = {"genotypes": str(folder / "genotypes.bed"), "phenotypes": str(table), **keys}
    sweep, start = {"datasets": [dataset], "methods": [method]}, time.perf_counter()
    timings = [bench.sweep(sweep)[0]]
    timings += [bench.sweep(sweep)[0]] if time.perf_counter() - start < 20 else []
    best = fastest(timings)
    return without_peer(f"`{method}`, 5 folds, {work}", best.seconds, f"{best.gigabytes:.2f} GB")


def many_levels(bench: Bench) -> Iterator[str]:
    keys = {"traits": ["by_group"], "covariates": ["group"], "categorical": ["group"]}
    for lines, records, levels in (
        (1000, 20_000, 1500),
        (1000, 200_000, 1500),
        (10_000, 200_000, 15_000),
    ):
        folder, work = (
            bench.simulated(lines, 5000),
            f"{lines:,} lines, {records:,} records, {levels:,} levels",
        )
        for method in "gblup", "ridge":
            yield _row(bench, work, folder, plots(folder, records, levels), method, **keys)


def fields(bench: Bench) -> Iterator[str]:
    keys = {"traits": ["in_field"], "environment": "env", "random": ["env:row"]}
    for lines, records, trials in (500, 2000, 4), (1000, 20_000, 20):
        folder = bench.simulated(lines, 5000)
        table, work = (
            plots(folder, records, 10, trials),
            f"{lines:,} lines, {records:,} plots in blocks",
        )
        yield _row(bench, work, folder, table, "gblup", **keys)
        yield _row(
            bench, f"{work}, spatial", folder, table, "gblup", **keys, spatial=["row", "column"]
        )


def means(bench: Bench) -> Iterator[str]:
    for lines, records, trials in (10_000, 20_000, 1), (2500, 200_000, 40):
        table = plots(bench.simulated(lines, 10), records, 10, trials)
        given = "--phenotypes", table, "--trait", "in_field", "--environment", "env"
        for words, options in ("", ()), (", spatial", ("--spatial", "row,column")):
            output = "-o", bench.scratch(".csv")
            ours = bench.dgp("means", *given, "--random", "row", *options, *output)
            work = f"`dgp means`, {lines:,} lines, {records:,} plots in blocks{words}"
            yield without_peer(work, ours.seconds, f"{ours.gigabytes:.2f} GB")


BENCHMARKS = [many_levels, fields, means]
