"""Which haplotype carries the ALT allele of a heterozygous call, in a VCF or BCF file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dgp.formats.files import decoding
from dgp.formats.lines import TextFile
from dgp.formats.source import ReadOptions

# A record's chromosome, its samples' phases, and their phase sets where it states any.
Record = tuple[str, np.ndarray, np.ndarray | None]
_ZERO, _BAR = b"0|"


def read_phases(
    path: Path, kind: str, rows: np.ndarray, samples: np.ndarray, options: ReadOptions
) -> np.ndarray:
    """(rows, samples): 1 for ALT|REF, -1 for REF|ALT, and otherwise 0. `rows` ascend.

    A sample whose chromosome is phased in several separate sets has no phase on it.
    """
    wanted = set(rows.tolist())
    records = _bcf_records(path, wanted) if kind == "bcf" else _vcf_records(path, wanted, options)
    phases, chromosomes = np.zeros((len(rows), len(samples)), np.int8), []
    sets: dict[str, set[tuple[int, str]]] = {}
    for row, (chromosome, signs, labels) in zip(phases, records, strict=True):
        row[:] = signs[samples]
        chromosomes.append(chromosome)
        if labels is not None:
            phased = np.flatnonzero(row)
            found = zip(phased.tolist(), labels[samples[phased]].tolist(), strict=True)
            sets.setdefault(chromosome, set()).update(found)
    for chromosome, members in sets.items():
        in_pieces = np.bincount([sample for sample, _ in members], minlength=len(samples)) > 1
        phases[np.ix_(np.array(chromosomes) == chromosome, in_pieces)] = 0
    return phases


def _signs(first: np.ndarray, second: np.ndarray, is_phased: np.ndarray) -> np.ndarray:
    known = is_phased & (first >= 0) & (second >= 0)
    return known * ((first > 0).astype(np.int8) - (second > 0))


def _vcf_records(path: Path, wanted: set[int], options: ReadOptions) -> Iterator[Record]:
    """Parse the `wanted` records. The file has already been imported, so it is well formed."""
    lines = (line for _, line in TextFile(path, options, errors="replace").lines() if line.strip())
    next(line for line in lines if line.startswith("#CHROM\t"))
    for row, line in enumerate(lines):
        if row in wanted:
            chromosome, *_, keys, rest = line.rstrip().split("\t", 9)
            cells, fields = rest.split("\t"), keys.split(":")
            calls = cells if fields[0] == "GT" else _field(cells, fields, "GT")
            first, mark, second = np.array(calls, "U3").view(np.int32).reshape(-1, 3).T
            signs = _signs(first - _ZERO, second - _ZERO, mark == _BAR)
            sets = np.array(_field(cells, fields, "PS")) if "PS" in fields else None
            yield chromosome, signs, sets


def _field(cells: list[str], fields: list[str], name: str) -> list[str]:
    values = (dict(zip(fields, cell.split(":"), strict=False)) for cell in cells)
    return [found.get(name, ".") for found in values]


def _bcf_records(path: Path, wanted: set[int]) -> Iterator[Record]:
    from .bcf import open_variants

    with decoding(path, "BCF"), open_variants(path) as file:
        for row, record in enumerate(file):
            if row in wanted:
                signs = np.zeros(len(file.samples), np.int8)
                if "GT" in record.FORMAT and (calls := record.genotype.array()).shape[1] == 3:
                    signs = _signs(calls[:, 0], calls[:, 1], calls[:, 2] > 0)
                sets = record.format("PS").ravel() if "PS" in record.FORMAT else None
                yield record.CHROM, signs, sets
