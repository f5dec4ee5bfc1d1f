"""The additive kernel, ridge and GBLUP."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .harness import HERE, Bench, Row, fastest


def dataset(folder: Path, traits: int) -> dict[str, Any]:
    return {
        "genotypes": str(folder / "genotypes.bed"),
        "phenotypes": str(folder / "phenotypes.csv"),
        "traits": [f"trait{k + 1}" for k in range(traits)],
    }


def reported_seconds(output: str) -> float:
    """What a peer's script timed by itself, leaving out its reading of the files."""
    return float(re.findall(r"seconds ([\d.]+)", output)[-1])


def kernel(bench: Bench) -> Iterator[Row]:
    for missing, target in (0, 6), (0.02, 4):
        prefix = bench.simulated(5024, 42551, traits=3, missing=missing) / "genotypes"
        ours = fastest(
            bench.dgp("kernel", f"{prefix}.bed", "-o", bench.scratch(".zarr"), "--workers", 1)
            for _ in range(3)
        )
        work = "Additive kernel, 5,024 × 42,551" + ", 2% missing" * bool(missing)
        note = f"{ours.gigabytes:.2f} GB"
        options = "--make-rel", "cov", "square", "bin", "--threads", 1, "--out", bench.scratch()
        plink = bench.time(bench.program("plink2"), "--bfile", prefix, *options)
        yield Row(work, "PLINK 2", plink.seconds, ours.seconds, target, note)
        if not missing:
            options = "-maf", 0, "-t", 1, "-o", bench.scratch()
            janusx = bench.time(bench.program("jx"), "grm", "-bfile", prefix, *options)
            yield Row(work, "JanusX", janusx.seconds, ours.seconds, 3, note)


def ridge(bench: Bench) -> Iterator[Row]:
    folder = bench.simulated(1403, 78606, traits=3)
    sweep = {"datasets": [dataset(folder, 3)], "methods": ["ridge"], "validation": {"folds": 10}}
    ours = fastest(bench.sweep(sweep)[0] for _ in range(3))
    work = "Ridge, 10 × 10 folds × 100 λ, 1,403 × 78,606, 3 traits"
    fold = reported_seconds(bench.time(sys.executable, HERE / "peers/ridgecv.py", folder).output)
    yield Row(work, "`RidgeCV`", 10 * fold, ours.seconds, 30, "Peer: one fold × 10")
    fit = reported_seconds(bench.rscript("peers/ridge_glmnet.R", folder).output)
    yield Row(work, "`cv.glmnet`", 30 * fit, ours.seconds, 300, "Peer: one fold and trait × 30")


def janusx_folds(bench: Bench, folder: Path) -> float:
    import pandas as pd

    table = bench.scratch(".tsv")
    pd.read_csv(folder / "phenotypes.csv")[["id", "trait1"]].to_csv(table, sep="\t", index=False)
    options = "-p", table, "-BLUP", "-cv", 5, "-maf", 0, "-t", 1, "-o", bench.scratch()
    return bench.time(bench.program("jx"), "gs", "-bfile", folder / "genotypes", *options).seconds


def gblup(bench: Bench) -> Iterator[Row]:
    janusx = janusx_folds(bench, folder := bench.simulated(5024, 42551, traits=3, missing=0))
    for traits, target in (1, 5), (3, 10):
        sweep = {"datasets": [dataset(folder, traits)], "methods": ["gblup"]}
        ours = fastest(bench.sweep(sweep)[0] for _ in range(2))
        work = f"GBLUP, 5 folds, 5,024 × 42,551, {traits} trait{'s' * (traits > 1)}"
        note = f"{ours.gigabytes:.2f} GB" + ". Peer: one trait × 3" * (traits > 1)
        yield Row(work, "JanusX", janusx * traits, ours.seconds, target, note)


def larger_gblup(bench: Bench) -> Iterator[Row]:
    janusx = janusx_folds(bench, folder := bench.simulated(5500, 40_000))
    sweep = {"datasets": [dataset(folder, 1)], "methods": ["gblup"]}
    ours = fastest(bench.sweep(sweep)[0] for _ in range(2))
    note = f"{ours.gigabytes:.2f} GB"
    yield Row("GBLUP, 5 folds, 5,500 × 40,000", "JanusX", janusx, ours.seconds, 12, note)


def auto(bench: Bench) -> Iterator[Row]:
    """The peer is dgp's own `gblup`, of which `auto` may take eight times as long."""
    datasets: dict[str, Any] = {"wheat": "wheat"}
    for samples, markers, loci in (2000, 10_000, 30), (5024, 42551, 100):
        folder = bench.simulated(samples, markers, qtl=loci)
        datasets[f"{samples:,} × {markers:,}, {loci} loci"] = dataset(folder, 1)
    for name, entry in datasets.items():
        plain, ours = (
            fastest(bench.sweep({"datasets": [entry], "methods": [method]})[0] for _ in range(2))
            for method in ("gblup", "auto")
        )
        note = f"{ours.gigabytes:.2f} GB"
        yield Row(f"`auto`, 5 folds, {name}", "`gblup`", plain.seconds, ours.seconds, 1 / 8, note)


BENCHMARKS = [kernel, ridge, gblup, larger_gblup, auto]
