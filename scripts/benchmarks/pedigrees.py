"""Inbreeding, and single-step evaluations of 20 generations.

The peers' times were taken once, on one core of an AMD EPYC (Zen 5), and leave out reading files.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from .harness import Bench, Row, Timing, fastest, without_peer

PEDIGREE_TOOLS, HIBAYES = 13.7, 164  # seconds
INBREEDING = """
import sys, time
from dgp.study.pedigree import read_pedigree
pedigree = read_pedigree(sys.argv[1])
start = time.perf_counter()
pedigree.numerator.inverse()
print(time.perf_counter() - start)
"""


def herd(bench: Bench, animals: int, genotyped: int, markers: int) -> Path:
    """In each generation 1% are sires, and 20% are dams of five."""
    size = animals // 20
    parents = {"sires": size // 100, "families": size // 5, "selection": "random"}
    options = {"generations": 20, "genotyped": genotyped / animals, "heritability": 0.3}
    return bench.simulated(animals, markers, **options, **parents)


def inbreeding(bench: Bench, animals: int = 1_000_000) -> Iterator[Row]:
    path = herd(bench, animals, animals // 1000, 10) / "pedigree.csv"
    best = fastest(bench.time(sys.executable, "-c", INBREEDING, path) for _ in range(3))
    work, peer = f"Inbreeding and A⁻¹, {animals:,} animals", "pedigreeTools, not rerun"
    yield Row(work, peer, PEDIGREE_TOOLS, float(best.output), 5, "Both without reading")
    yield Row("… the whole process, from the file", peer, PEDIGREE_TOOLS, best.seconds, 5)


def _evaluation(bench: Bench, folder: Path, *options: str, cores: int = 1) -> tuple[Timing, str]:
    """With reliabilities. The last generation has no records, and gives the accuracy."""
    records, model, listed = bench.scratch(".csv"), bench.scratch(), bench.scratch(".csv")
    table = pd.read_csv(folder / "phenotypes.csv")
    if "herd:year" in options:  # of 50 animals each
        table["herd"] = "H" + pd.Series(table.index % (len(table) // 1000)).astype(str)
    table[table["year"] < 20].to_csv(records, index=False)
    files = "--genotypes", folder / "genotypes.bed", "--pedigree", folder / "pedigree.csv"
    arguments = *files, "--phenotypes", records, "-o", model, "--workers", cores, *options
    timing = bench.dgp("fit", *arguments, cores=cores)
    listing = bench.dgp("predict", model, "-o", listed, cores=cores)
    truth = pd.read_csv(folder / "genetic_values.csv", index_col=0)["trait1"]
    youngest = truth[table["id"][table["year"] == 20]]
    accuracy = pd.read_csv(listed, index_col="id", usecols=["id", "gebv"])["gebv"].corr(youngest)
    gigabytes = max(timing.gigabytes, listing.gigabytes)
    note = (
        f"{gigabytes:.2f} GB, accuracy {accuracy:.2f}; the list takes {listing.seconds:.3g} s more"
    )
    return timing, note


def single_step(bench: Bench) -> Iterator[Row]:
    folder = herd(bench, 30_000, 3000, 5000)
    best, note = min((_evaluation(bench, folder) for _ in range(2)), key=lambda run: run[0].seconds)
    work = "Single-step REML, 30,000 animals, 3,000 × 5,000 genotyped"
    yield Row(work, "hibayes, not rerun", HIBAYES, best.seconds, 20, note)


def large_single_step(
    bench: Bench, animals: int = 1_000_000, genotyped: int = 50_000, markers: int = 10_000
) -> Iterator[str]:
    folder = herd(bench, animals, genotyped, markers)
    timing, note = _evaluation(bench, folder, "--memory", "2GB", cores=2)
    work = (
        f"Single-step REML, {animals:,} animals, {genotyped:,} × {markers:,} genotyped, two cores"
    )
    yield without_peer(work, timing.seconds, note, "900 s, 4 GB")


def herd_years(bench: Bench, animals: int = 250_000, markers: int = 10_000) -> Iterator[str]:
    folder = herd(bench, animals, animals // 20, markers)
    timing, note = _evaluation(bench, folder, "--trait", "trait1", "--covariate", "herd:year")
    work = f"Single-step REML, {animals:,} animals in {animals // 50:,} fixed herd-years"
    yield f"| {work} | | | {timing.seconds:.3g} | | | {note} |"


BENCHMARKS = [inbreeding, single_step, herd_years, large_single_step]
