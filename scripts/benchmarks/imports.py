"""Importing genotypes: beside bio2zarr, from a wide CSV and a final report, and its memory."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from .harness import Bench, Row, Timing, fastest, without_peer

PANEL = 5024, 42551
WIDE = 1400, 78000
WIDE_SECONDS = 10
GROWING = 2000, 20000
REPORT = 2000, 50000
REPORT_SECONDS = 60


def imported(bench: Bench, path: Path, runs: int = 3) -> Timing:
    return fastest(bench.dgp("import", path, "-o", bench.scratch(".zarr")) for _ in range(runs))


def bed(bench: Bench, size: tuple[int, int]) -> Path:
    """One chromosome, since bio2zarr needs an index for a VCF of several."""
    return bench.simulated(*size, chromosomes=1, length=2000, missing=0.02) / "genotypes.bed"


def vcf(bench: Bench, size: tuple[int, int]) -> Path:
    source = bed(bench, size)
    if not (path := source.with_suffix(".vcf.gz")).exists():
        prefix, export = bench.scratch(), ("--export", "vcf-4.2", "bgz", "id-paste=iid")
        bench.time(
            bench.program("plink2"), "--bfile", source.with_suffix(""), *export, "--out", prefix
        )
        shutil.move(f"{prefix}.vcf.gz", path)
    return path


def csv(bench: Bench, size: tuple[int, int]) -> Path:
    """With the samples in rows, which is the harder way round."""
    import numpy as np

    from dgp import open_genotypes

    source = bed(bench, size)
    if not (path := source.with_suffix(".csv")).exists():
        genotypes, words = open_genotypes(source), np.array(["0", "1", "2", "NA"], object)
        with (partial := bench.scratch()).open("w") as file:
            print("id", *genotypes.read("marker_id"), sep=",", file=file)
            for name, calls in zip(genotypes.sample_id, genotypes.calls[:].T, strict=True):
                print(name, ",".join(words[calls]), sep=",", file=file)
        shutil.move(partial, path)
    return path


def final_report(bench: Bench, size: tuple[int, int]) -> Path:
    """As GenomeStudio writes it: a sample at a time, with Windows line ends."""
    import numpy as np

    from dgp import open_genotypes

    source = bed(bench, size)
    if not (path := source.with_name("FinalReport.txt")).exists():
        genotypes = open_genotypes(source)
        names = np.array([f"ARS-BFGL-NGS-{j}\t" for j in range(size[1])], object)
        alleles = ("A\tA\tA\tA", "A\tG\tA\tB", "G\tG\tB\tB", "-\t-\t-\t-")
        with (partial := bench.scratch()).open("w", newline="\r\n") as file:
            file.write("[Header]\nGSGT Version\t2.0.4\n[Data]\nSNP Name\tSample ID\t")
            file.write("Allele1 - Top\tAllele2 - Top\tAllele1 - AB\tAllele2 - AB\tGC Score\n")
            for at, calls in enumerate(genotypes.calls[:].T):
                ends = np.array([f"HOL{at:08}\t{own}\t0.9140\n" for own in alleles], object)
                file.write("".join(names + ends[calls]))
        shutil.move(partial, path)
    return path


def import_final_report(bench: Bench) -> Iterator[Row]:
    """At a quarter, a half and the whole size, to show how the time grows."""
    n, p = REPORT
    for size in (n // 2, p // 2), (n // 2, p), (n, p):
        ours = imported(bench, final_report(bench, size), 2)
        lines = size[0] * size[1]
        work = f"Import of a final report, {size[0]:,} × {size[1]:,}"
        note = f"{ours.gigabytes:.2f} GB; {ours.seconds / lines * 1e9:.0f} ns a line"
        yield Row(work, "Time allowed", REPORT_SECONDS * lines / (n * p), ours.seconds, 1, note)


def import_formats(bench: Bench) -> Iterator[Row]:
    for kind, make, program in ("bed", bed, "plink2zarr"), ("VCF", vcf, "vcf2zarr"):
        path = make(bench, PANEL)
        ours, given = imported(bench, path), path.with_suffix("") if kind == "bed" else path
        peer = bench.peer(program, "convert", "-Q", given, bench.scratch(".vcz"))
        work = f"Import of {kind}, {PANEL[0]:,} × {PANEL[1]:,}"
        note = f"{ours.gigabytes:.2f} GB; the peer {peer.gigabytes:.2f} GB"
        yield Row(work, "bio2zarr", peer.seconds, ours.seconds, 2, note)


def import_csv(bench: Bench) -> Iterator[Row]:
    ours, work = imported(bench, csv(bench, WIDE)), f"Import of CSV, {WIDE[0]:,} × {WIDE[1]:,}"
    yield Row(work, "Time allowed", WIDE_SECONDS, ours.seconds, 1, f"{ours.gigabytes:.2f} GB")


def import_memory(bench: Bench) -> Iterator[str]:
    """Rows of the same table, without a peer."""
    n, p = GROWING
    for kind, make in ("bed", bed), ("VCF", vcf), ("CSV", csv):
        few, many = (imported(bench, make(bench, (n, size)), 2) for size in (p, 10 * p))
        work = f"Import of {kind}, {n:,} × {p:,} and {10 * p:,}"
        seconds = f"{few.seconds:.3g} and {many.seconds:.3g}"
        note = f"{few.gigabytes:.2f} and {many.gigabytes:.2f} GB"
        yield without_peer(work, seconds, note, "Flat memory")


BENCHMARKS = [import_formats, import_csv, import_final_report, import_memory]
