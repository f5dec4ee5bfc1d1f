"""The additive kernel, ridge and GBLUP."""

import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dgp.cluster.executors import environment

from .harness import HERE, NOT_RUN, Bench, Row, fastest, without_peer


def dataset(folder: Path, traits: int) -> dict[str, Any]:
    return {
        "genotypes": str(folder / "genotypes.bed"),
        "phenotypes": str(folder / "phenotypes.csv"),
        "traits": [f"trait{k + 1}" for k in range(traits)],
    }


def reported_seconds(output: str) -> float:
    """What a peer's script timed by itself, leaving out its reading of the files."""
    return float(re.findall(r"seconds ([\d.]+)", output)[-1]) if output else NOT_RUN.seconds


def _copied(bench: Bench, prefix: Path) -> Path:
    """The PLINK files under a new name. JanusX keeps its kernel beside them, and would reuse it."""
    copy = bench.scratch()
    for ending in ".bed", ".bim", ".fam":
        shutil.copy(prefix.with_suffix(ending), copy.with_suffix(ending))
    return copy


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
        plink = bench.peer("plink2", "--bfile", prefix, *options)
        yield Row(work, "PLINK 2", plink.seconds, ours.seconds, target, note)
        if not missing:
            options = "-maf", 0, "-t", 1, "-o", bench.scratch()
            janusx = bench.peer("jx", "grm", "-bfile", _copied(bench, prefix), *options)
            yield Row(work, "JanusX", janusx.seconds, ours.seconds, 3, note)


def ridge(bench: Bench) -> Iterator[Row]:
    folder = bench.simulated(1403, 78606, traits=3)
    sweep = {"datasets": [dataset(folder, 3)], "methods": ["ridge"], "validation": {"folds": 10}}
    ours = fastest(bench.sweep(sweep)[0] for _ in range(3))
    work = "Ridge, 10 × 10 folds × 100 λ, 1,403 × 78,606, 3 traits"
    fold = reported_seconds(bench.peer(sys.executable, HERE / "peers/ridgecv.py", folder).output)
    yield Row(work, "`RidgeCV`", 10 * fold, ours.seconds, 30, "Peer: one fold × 10")
    fit = reported_seconds(bench.rscript("peers/ridge_glmnet.R", folder).output)
    yield Row(work, "`cv.glmnet`", 30 * fit, ours.seconds, 300, "Peer: one fold and trait × 30")


def janusx_folds(bench: Bench, folder: Path) -> float:
    import pandas as pd

    table = bench.scratch(".tsv")
    pd.read_csv(folder / "phenotypes.csv")[["id", "trait1"]].to_csv(table, sep="\t", index=False)
    options = "-p", table, "-BLUP", "-cv", 5, "-maf", 0, "-t", 1, "-o", bench.scratch()
    return bench.peer("jx", "gs", "-bfile", _copied(bench, folder / "genotypes"), *options).seconds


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


def kernel_on_avx2(bench: Bench) -> Iterator[str]:
    """numba is told of a processor without AVX-512."""
    bed = bench.simulated(5024, 42551, traits=3, missing=0) / "genotypes.bed"
    with environment(
        {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2,+popcnt"}
    ):
        ours = bench.dgp("kernel", bed, "-o", bench.scratch(".zarr"), "--workers", 1)
    yield without_peer("Additive kernel, 5,024 × 42,551, with AVX2 alone", ours.seconds)


def repeated_ridge(bench: Bench) -> Iterator[str]:
    sweep = {"datasets": ["wheat"], "methods": ["ridge"], "validation": {"repeats": 100}}
    yield without_peer("Ridge, wheat, 100 × 5 folds, 4 traits", bench.sweep(sweep)[0].seconds)


def _auto_beside_gblup(bench: Bench, name: str, entry: Any, runs: int) -> Row:
    """The peer is dgp's own `gblup`, of which `auto` may take eight times as long."""
    plain, ours = (
        fastest(bench.sweep({"datasets": [entry], "methods": [method]})[0] for _ in range(runs))
        for method in ("gblup", "auto")
    )
    note = f"{ours.seconds / plain.seconds:.1f} times as long; {ours.gigabytes:.2f} GB"
    return Row(f"`auto`, 5 folds, {name}", "`gblup`", plain.seconds, ours.seconds, 1 / 8, note)


def auto(bench: Bench) -> Iterator[Row]:
    yield _auto_beside_gblup(bench, "wheat", "wheat", 2)
    for n, p, loci, runs in (2000, 10_000, 30, 2), (5024, 42551, 100, 1):
        entry = dataset(bench.simulated(n, p, qtl=loci), 1)
        yield _auto_beside_gblup(bench, f"{n:,} × {p:,}, {loci} loci", entry, runs)


def large_auto(bench: Bench) -> Iterator[Row]:
    """By factorisations in memory, on Z'Z, and by products with the markers."""
    for n, p in (10_000, 10_000), (50_000, 5000), (22_000, 20_000):
        yield _auto_beside_gblup(bench, f"{n:,} × {p:,}", dataset(bench.simulated(n, p), 1), 1)


BENCHMARKS = [kernel, kernel_on_avx2, ridge, repeated_ridge, gblup, larger_gblup, auto, large_auto]
