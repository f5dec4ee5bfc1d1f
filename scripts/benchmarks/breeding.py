"""Crosses, matings and training sets."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from .harness import Bench, Row, fastest
from .selection import LIMIT

POPVAR = "PopVar, scaled from 0.56 s per 1,000 on another day"


def _fitted(bench: Bench, folder: Path) -> Path:
    files = "--genotypes", folder / "genotypes.bed", "--phenotypes", folder / "phenotypes.csv"
    bench.dgp("fit", *files, "--trait", "trait1", "-o", model := bench.scratch())
    return model


def _inbred(bench: Bench, folder: Path) -> Path:
    """The simulated individuals, with each heterozygous call made homozygous at random."""
    from bed_reader import open_bed, to_bed

    with open_bed(folder / "genotypes.bed") as bed:
        calls, rng = bed.read(dtype="int8"), np.random.default_rng(1)
        calls[calls == 1] = 2 * rng.integers(2, size=np.sum(calls == 1))
        to_bed(path := bench.scratch(".bed"), calls, bed.properties)
    return path


def barley_crosses(bench: Bench, parents: int = 2000) -> Iterator[Row]:
    folder, model = bench.public_data("barley"), bench.scratch()
    lines, records, places = (folder / f"{a}.csv.gz" for a in ("genotypes", "phenotypes", "map"))
    bench.dgp("fit", "--genotypes", lines, "--phenotypes", records, "--trait", "Yield", "-o", model)
    table = pd.read_csv(lines, index_col="id")
    drawn = table.sample(parents, replace=True, random_state=1).reset_index(drop=True)
    drawn.add_prefix("P", axis=0).to_csv(many := bench.scratch(".csv"), index_label="id")
    for path, count, who in (lines, len(table), "barley lines"), (many, parents, "drawn from them"):
        options = "--map", places, "--workers", 1, "-o", bench.scratch(".csv")
        ours = fastest(bench.dgp("cross", model, path, *options) for _ in range(3))
        pairs = count * (count - 1) // 2
        yield Row(
            f"All {pairs:,} crosses of {count:,} {who}", POPVAR, 0.56e-3 * pairs, ours.seconds, 100
        )


def crosses(bench: Bench, parents: int = 2000, markers: int = 10_000) -> Iterator[Row]:
    folder = bench.simulated(parents, markers, traits=1)
    given = _fitted(bench, folder), _inbred(bench, folder), "--workers", 1
    for kind in "dh", "ril":
        options = "--progeny", kind, "-o", bench.scratch(".csv")
        ours = fastest(bench.dgp("cross", *given, *options) for _ in range(2))
        work = f"All crosses of {parents:,} parents × {markers:,} markers, `{kind}`"
        yield Row(work, LIMIT, 30, ours.seconds, 1, f"{ours.gigabytes:.2f} GB")


def matings(bench: Bench, samples: int = 5000, markers: int = 10_000) -> Iterator[Row]:
    folder = bench.simulated(samples, markers, traits=1)
    given = _fitted(bench, folder), folder / "genotypes.bed", "--matings", samples // 50
    for rate in 0.05, 0.01:
        options = "--inbreeding-rate", rate, "-o", bench.scratch(".csv")
        ours = fastest(bench.dgp("mate", *given, *options) for _ in range(2))
        work = f"{samples // 50:,} matings among {samples:,} × {markers:,}, at a rate of {rate}"
        yield Row(work, LIMIT, 10, ours.seconds, 1, f"{ours.gigabytes:.2f} GB")


def training_set(bench: Bench, samples: int = 10_000, markers: int = 10_000) -> Iterator[Row]:
    genotypes, size = bench.simulated(samples, markers, traits=1) / "genotypes.bed", samples // 20
    options = "--size", size, "-o", bench.scratch(".csv")
    ours = fastest(bench.dgp("choose", genotypes, *options) for _ in range(2))
    work = f"Choosing {size:,} of {samples:,} × {markers:,} to phenotype"
    yield Row(work, LIMIT, 30, ours.seconds, 1, f"{ours.gigabytes:.2f} GB")


BENCHMARKS = [barley_crosses, crosses, matings, training_set]
