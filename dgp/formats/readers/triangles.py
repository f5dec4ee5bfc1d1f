"""The relationship matrices of GCTA and PLINK: numbers alone, beside a file of IDs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dgp.errors import InputError
from dgp.formats.files import DamagedFile, beside, decoding, uncompressed
from dgp.formats.lines import TextFile
from dgp.formats.source import ReadOptions

from . import plink

DISTANCES = (".dist", ".mdist")
KINDS = (".grm", ".rel", ".mibs", *DISTANCES)


def _stem(path: Path) -> Path:
    """`k.grm` for `k.grm.bin`, `k.grm.gz` and `k.grm.id`."""
    return path.with_suffix("") if path.suffix in (".bin", ".id") else uncompressed(path)


def is_triangle(path: Path) -> bool:
    """Whether `path` is a GCTA or PLINK matrix: binary, or text beside a file of IDs."""
    stem = _stem(path)
    return stem.suffix in KINDS and (path.suffix == ".bin" or Path(f"{stem}.id").exists())


def companions(path: Path) -> list[Path]:
    """The file of numbers, and that of the IDs."""
    ids = beside(Path(f"{_stem(path)}.bin") if path.suffix != ".bin" else path, ".id")
    return [beside(ids, ".bin", ".gz", ".zst", "") if path == ids else path, ids]


def read(path: Path, options: ReadOptions) -> tuple[list[str], np.ndarray]:
    path, id_file = companions(path)
    if _stem(path).suffix in DISTANCES:
        raise InputError(f"{path} holds distances. Make relationships with plink --make-rel.")
    rows = list(plink.records(TextFile(id_file, options), (2, 1)))
    ids = plink.sample_ids(id_file, [["0", *row][-2:] for row in rows]).tolist()
    if path.suffix == ".bin":
        lower = list(_binary_rows(path, len(ids)))
    else:
        is_pairs = _stem(path).suffix == ".grm"
        lower = list((_listed_pairs if is_pairs else _text_rows)(TextFile(path, options)))
    if len(lower) != len(ids):
        raise DamagedFile(
            f"{path} has {len(lower):,} whole rows, but {id_file} has {len(ids):,} IDs."
        )
    matrix = np.empty((len(ids), len(ids)))
    with np.errstate(invalid="ignore"):  # the caller names an entry that is not finite
        for at, row in enumerate(lower):
            matrix[at, : at + 1] = matrix[: at + 1, at] = row[: at + 1]
    return ids, matrix


def _binary_rows(path: Path, n: int) -> Iterator[np.ndarray]:
    """The rows up to the diagonal. The file's size tells its shape and its precision."""
    triangle, size = n * (n + 1) // 2, path.stat().st_size
    layouts = {
        count * width: (count, f"<f{width}") for count in (n * n, triangle) for width in (8, 4)
    }
    if size not in layouts:
        raise DamagedFile(
            f"{path} has {size:,} bytes, but the triangle of {n:,} samples takes {4 * triangle:,}. "
            "It is truncated, or its IDs belong to another file."
        )
    count, dtype = layouts[size]
    with decoding(path, "a binary matrix"):
        values = np.memmap(path, dtype, "r")
    for at in range(n):
        start = at * (at + 1) // 2 if count == triangle else at * n
        yield values[start : start + at + 1]


def _numbers(file: TextFile) -> Iterator[tuple[int, list[float]]]:
    for number, line in file.lines():
        try:
            if values := list(map(float, line.split())):
                yield number, values
        except ValueError:
            raise InputError(f"Line {number} of {file.path} holds more than numbers.") from None


def _text_rows(file: TextFile) -> Iterator[np.ndarray]:
    """The rows of a triangle or a square in text, each cut at the diagonal."""
    for at, (number, values) in enumerate(_numbers(file)):
        if len(values) <= at:
            raise DamagedFile(f"Line {number} of {file.path} ends before the diagonal.")
        yield np.array(values[: at + 1])


def _listed_pairs(file: TextFile) -> Iterator[np.ndarray]:
    """The rows of GCTA's text format, whose lines are: row, column, marker count, value."""
    n_rows, row = 0, list[float]()
    for number, values in _numbers(file):
        if len(values) != 4 or values[:2] != [n_rows + 1, len(row) + 1]:
            raise DamagedFile(
                f"Line {number} of {file.path} should have {n_rows + 1} and {len(row) + 1}, a "
                "count of markers and a relationship."
            )
        row.append(values[3])
        if len(row) > n_rows:
            yield np.array(row)
            n_rows, row = n_rows + 1, []
