"""Tens of thousands of individuals to a million, beside SLEMM or against a limit."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .harness import Bench, Row, Timing
from .scaling import by_method, linear_sweep, on_small_workers


def slemm(bench: Bench, folder: Path, share: float = 1) -> Timing:
    """REML and marker effects with its defaults, on every record or on an even `share` of them."""
    import pandas as pd

    records, markers = bench.scratch(".csv"), bench.scratch(".csv")
    table = pd.read_csv(folder / "phenotypes.csv")[["id", "trait1"]]
    table.sample(frac=share, random_state=1).sort_index().to_csv(records, index=False)
    names = pd.read_csv(folder / "genotypes.bim", sep=r"\s+", header=None)[1]
    names.rename("SNP").to_csv(markers, index=False)
    files = "--phenotype_file", records, "--snp_info_file", markers, "--bfile", folder / "genotypes"
    options = "--trait", "trait1", "--num_threads", 1, "--output_file", bench.scratch()
    return bench.peer("slemm", "--reml", *files, *options)


def fit(bench: Bench, folder: Path, *options: Any) -> Timing:
    files = "--genotypes", folder / "genotypes.bed", "--phenotypes", folder / "phenotypes.csv"
    return bench.dgp(
        "fit", *files, "--trait", "trait1", "-o", bench.scratch(), "--workers", 1, *options
    )


def large_fit(bench: Bench) -> Iterator[Row]:
    peer = slemm(bench, folder := bench.simulated(22_000, 20_000))
    for words, options, target in ("without", ["--no-reliabilities"], 4), ("with", [], 2):
        ours = fit(bench, folder, "--memory", "1.5GB", *options)
        work = f"`dgp fit`, GBLUP, 22,000 × 20,000, {words} reliabilities"
        note = f"{ours.gigabytes:.2f} GB; SLEMM {peer.gigabytes:.2f} GB"
        yield Row(work, "SLEMM", peer.seconds, ours.seconds, target, note)


def large_folds(bench: Bench) -> Iterator[Row]:
    peer = slemm(bench, folder := bench.simulated(30_000, 30_000), 0.8)
    ours, output = bench.sweep(linear_sweep(folder, ["gblup"]))
    note = f"Peer: one fold × 5. {ours.gigabytes:.2f} GB. {by_method(output)}"
    yield Row("GBLUP, 5 folds, 30,000 × 30,000", "SLEMM", 5 * peer.seconds, ours.seconds, 20, note)


def several_kernels(bench: Bench) -> Iterator[Row]:
    for method in "geblup", "ensemble", "bayesian_gblup":
        ours = fit(bench, bench.simulated(10_000, 10_000), "--method", method, "--memory", "2GB")
        work = f"`dgp fit`, `{method}`, 10,000 × 10,000"
        yield Row(work, "The limit", 30, ours.seconds, 1, f"{ours.gigabytes:.2f} GB")


def tall(bench: Bench) -> Iterator[Row]:
    ours, output = bench.sweep(linear_sweep(bench.simulated(200_000, 4000)))
    note = f"{ours.gigabytes:.2f} GB. {by_method(output)}"
    yield Row("GBLUP and ridge, 5 folds, 200,000 × 4,000", "The limit", 30, ours.seconds, 1, note)


def beyond_memory(bench: Bench) -> Iterator[Row]:
    yield on_small_workers(bench, 50_000, 50_000, limit=100)


def million(bench: Bench) -> Iterator[Row]:
    yield on_small_workers(bench, 1_000_000, 10_000, limit=300)


BENCHMARKS = [large_fit, large_folds, several_kernels, tall, beyond_memory, million]
