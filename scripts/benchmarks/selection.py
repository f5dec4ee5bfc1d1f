"""Scoring candidates, and GBLUP on a large trial with repeated records."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .harness import Bench, Row, fastest, without_peer

LIMIT = "The limit"


def candidates(bench: Bench, training: Path, samples: int) -> Path:
    """A bed file whose bytes are drawn from the training file's, marker by marker."""
    prefix = training / f"candidates-{samples}"
    if not prefix.with_suffix(".fam").exists():
        bim, rng = (training / "genotypes.bim").read_text(), np.random.default_rng(1)
        packed = np.fromfile(training / "genotypes.bed", np.uint8, offset=3)
        with prefix.with_suffix(".bed").open("wb") as file:
            file.write(b"\x6c\x1b\x01")
            for row in packed.reshape(bim.count("\n"), -1):
                file.write(rng.choice(row, samples // 4).tobytes())
        prefix.with_suffix(".bim").write_text(bim)
        lines = (f"c{k} c{k} 0 0 0 -9\n" for k in range(samples))
        prefix.with_suffix(".fam").write_text("".join(lines))
    return prefix


def scores(bench: Bench, samples: int = 100_000, markers: int = 50_000) -> Iterator[Row]:
    folder, model = bench.simulated(1000, markers, traits=1), bench.scratch()
    files = "--genotypes", folder / "genotypes.bed", "--phenotypes", folder / "phenotypes.csv"
    bench.dgp("fit", *files, "--trait", "trait1", "--method", "ridge", "-o", model)
    prefix = candidates(bench, folder, samples)
    options = "--scores-only", "--workers", 1, "-o", bench.scratch(".csv")
    ours = fastest(bench.dgp("predict", model, f"{prefix}.bed", *options) for _ in range(3))
    command = "plink2", "--bfile", prefix, "--threads", 1, "--out", bench.scratch()
    score = "--score", model / "plink.score", 1, 2, 3, "header"
    plink = fastest(bench.peer(*command, *score) for _ in range(2))
    work = f"Scoring {samples:,} candidates × {markers:,} markers, `--scores-only`"
    note = f"{ours.gigabytes:.2f} GB; the limit is 2"
    yield Row(work, "PLINK 2 `--score`", plink.seconds, ours.seconds, 1, note)


def reliabilities(bench: Bench, samples: int = 200_000) -> Iterator[str]:
    folder, model = bench.simulated(1000, 5000), bench.scratch()
    files = "--genotypes", folder / "genotypes.bed", "--phenotypes", folder / "phenotypes.csv"
    bench.dgp("fit", *files, "--trait", "trait1", "-o", model)
    bed = candidates(bench, folder, samples).with_suffix(".bed")
    ours = bench.dgp("predict", model, bed, "--workers", 1, "-o", bench.scratch(".csv"))
    work = f"`dgp predict` with reliabilities, {samples:,} × 5,000, from 1,000 individuals"
    yield without_peer(work, ours.seconds, f"{ours.gigabytes:.2f} GB")


def soynam(bench: Bench, records: Path | None = None) -> Iterator[Row]:
    folder = bench.public_data("soynam")
    dataset = {
        "genotypes": str(folder / "genotypes.csv.gz"),
        "phenotypes": str(records or folder / "records.csv.gz"),
        "traits": ["yield"],
        "covariates": ["env"],
    }
    ways = ("families in 5 folds", {"folds": 5}, 1), ("each family in turn, two cores", {}, 2)
    for held_out, keys, workers in ways:
        validation = {"scheme": "group", "by": "family", **keys}
        ours, _ = bench.sweep(
            {"datasets": [dataset], "methods": ["gblup"], "validation": validation}, workers=workers
        )
        work, note = f"GBLUP, soynam yield, {held_out}", f"{ours.gigabytes:.2f} GB; the limit is 3"
        yield Row(work, LIMIT, 120, ours.seconds, 1, note)


BENCHMARKS = [scores, reliabilities, soynam]
