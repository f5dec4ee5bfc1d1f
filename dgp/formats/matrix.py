"""Labelled relationship matrices."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import labels
from dgp.formats.files import HDF5_SUFFIXES, R_SUFFIXES, SHEET_SUFFIXES, require, suffix
from dgp.formats.text import NUMBER, Header, Row, TextTable, with_point

Labelled = tuple[Sequence[str], Sequence[str], np.ndarray]  # row labels, column labels, values

ASYMMETRY = 1e-5  # of the largest entry: what single precision or six digits can leave


def read_matrix(path: Path, name: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The IDs and the symmetric float64 matrix; `name` picks an R object, array or sheet."""
    path = Path(path)
    require(path)
    rows, columns, values = _read(path, name)
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        shape = " × ".join(f"{size:,}" for size in values.shape)
        raise InputError(f"A relationship matrix must be square, but {path} is {shape}.")
    ids = labels.sample_ids(path, rows)
    if len(ids) != len(values):
        raise InputError(f"{path} has {len(ids):,} IDs for a matrix of {len(values):,} rows.")
    if list(columns) != list(rows):
        values = values[:, _column_order(path, rows, columns)]
    values = np.ascontiguousarray(values, dtype=np.float64)
    _check_values(path, rows, values)
    return ids, values


def _read(path: Path, name: str | None) -> Labelled:
    if suffix(path) in R_SUFFIXES:
        from dgp.formats import rfile

        return rfile.read_matrix(path, name)
    if suffix(path) in HDF5_SUFFIXES:
        from dgp.formats import hdf5

        return hdf5.read_matrix(path, name)
    if path.is_dir() or suffix(path) == ".zip":
        from dgp.formats import vcz

        return vcz.read_matrix(path, name)
    if suffix(path) in SHEET_SUFFIXES:
        from dgp.formats import sheet

        return _from_rows(path, *sheet.read_rows(path, name))
    text = TextTable(path)
    return _from_rows(path, text.header, text.rows())


def from_arrays(path: Path, group: Any, name: str | None) -> Labelled:
    """From an HDF5 or Zarr group."""
    name = name or "kernel"
    if absent := [array for array in (name, "sample_id") if array not in group]:
        raise InputError(f"{path} has no array {absent[0]!r}. It holds {first_few(group, 12)}.")
    ids = labels.texts(group["sample_id"][:])
    return ids, ids, np.asarray(group[name][:], dtype=np.float64)


def _from_rows(path: Path, header: Header, rows: Iterable[Row]) -> Labelled:
    if all(NUMBER.fullmatch(name) and not name.isdigit() for name in header.names[:2]):
        raise InputError(f"{path} has no labels. Put the IDs in its first row and first column.")
    at_ids = next((at for at, a in enumerate(header.names) if a.lower() == "id"), 0)
    if at_ids == 1 and not header.names[0]:  # after the row counter of R or pandas
        header = Header(header.line, header.names[1:])
        rows = ((line, cells[1:]) for line, cells in rows)
    elif at_ids:
        raise InputError(f"{path} has its IDs in column {at_ids + 1}. Put them first.")
    ids, values = [], []
    for line, (label, *cells) in rows:
        ids.append(label)
        try:
            values.append(np.array([with_point(cell) for cell in cells], dtype=np.float64))
        except ValueError:
            at = next(at for at, a in enumerate(cells) if not NUMBER.fullmatch(a))
            raise InputError(
                f"Line {line} of {path}, column {header.names[at + 1]!r}: {cells[at][:60]!r} is "
                "not a number. A relationship matrix needs every entry, in both triangles."
            ) from None
    return ids, header.names[1:], np.array(values).reshape(len(ids), len(header.names) - 1)


def _column_order(path: Path, rows: Sequence[str], columns: Sequence[str]) -> list[int]:
    rows, columns = ([normalize("NFC", label) for label in own] for own in (rows, columns))
    place = {label: at for at, label in enumerate(columns)}
    if all(label in place for label in rows):
        return [place[label] for label in rows]
    # R's read.csv turns the column name 33-16 into X33.16, and leaves the row name alone.
    if all(
        labels.plain(column) in (labels.plain(row), "x" + labels.plain(row))
        for row, column in zip(rows, columns, strict=True)
    ):
        return list(range(len(rows)))
    absent = [label for label in rows if label not in place]
    raise InputError(
        f"{path} has rows but no columns for {first_few(absent)}. Label both with the same IDs."
    )


def _check_values(path: Path, ids: Sequence[str], values: np.ndarray) -> None:
    """Refuse a matrix that is not finite or symmetric, and even out its rounding in place."""
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"{path} is not finite: the entry for {ids[row]!r} and {ids[column]!r} is "
            f"{values[row, column]}."
        )
    tolerance = ASYMMETRY * max(values.max(), -values.min())
    for start in range(0, len(values), 256):
        band, mirror = values[start : start + 256, start:], values[start:, start : start + 256].T
        if len(uneven := np.argwhere(np.abs(band - mirror) > tolerance)):
            row, column = uneven[0] + start
            raise InputError(
                f"{path} is not symmetric: {ids[row]!r} with {ids[column]!r} is "
                f"{values[row, column]:.6g} one way and {values[column, row]:.6g} the other."
            )
        band[:] = mirror[:] = (band + mirror) / 2
