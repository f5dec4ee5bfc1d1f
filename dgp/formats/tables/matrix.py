"""Labelled relationship matrices."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import labels
from dgp.formats.files import HDF5_SUFFIXES, R_SUFFIXES, SHEET_SUFFIXES, require, suffix
from dgp.formats.frames import Frame, Input, Labelled
from dgp.formats.lines import TextFile
from dgp.formats.readers import triangles
from dgp.formats.readers.refusals import refuse_pedigree
from dgp.formats.source import NO_OPTIONS, ReadOptions
from dgp.formats.text import NUMBER, Header, Row, TextTable, with_point

ASYMMETRY = 1e-5  # of the largest entry: what single precision or six digits can leave


def read_matrix(
    file: Input, name: str | None = None, options: ReadOptions = NO_OPTIONS
) -> tuple[np.ndarray, np.ndarray]:
    """The IDs and the symmetric float64 matrix; `name` picks an R object, array or sheet."""
    if isinstance(file, Frame):
        path, (rows, columns, values) = file.path, file.columns().matrix("The data frame")
        values = np.array(values, dtype=np.float64)  # a copy, since it is evened out in place
    else:
        require(path := Path(file))
        rows, columns, values = _read(path, name, options)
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


def _read(path: Path, name: str | None, options: ReadOptions) -> Labelled:
    if triangles.is_triangle(path):
        ids, values = triangles.read(path, options)
        return ids, ids, values
    if suffix(path) in R_SUFFIXES:
        from dgp.formats.readers import rfile

        return rfile.read_matrix(path, name)
    if suffix(path) in HDF5_SUFFIXES:
        from dgp.formats.readers import hdf5

        return hdf5.read_matrix(path, name)
    if path.is_dir() or suffix(path) == ".zip":
        from dgp.formats.readers import vcz

        return vcz.read_matrix(path, name)
    if suffix(path) in SHEET_SUFFIXES:
        from dgp.formats.readers import sheet

        return _from_rows(path, *sheet.read_rows(path, name, options))
    text = TextTable(TextFile(path, options))
    return _from_rows(path, text.header, text.rows())


def _from_rows(path: Path, header: Header, rows: Iterable[Row]) -> Labelled:
    refuse_pedigree(path, header.names)
    if all(NUMBER.fullmatch(name) and not name.isdigit() for name in header.names[:2]):
        raise InputError(f"{path} has no labels. Put the IDs in its first row and first column.")
    at_ids = next((at for at, a in enumerate(header.names) if a.lower() == "id"), 0)
    if at_ids == 1 and not header.names[0]:  # after the row counter of R or pandas
        header = Header(header.line, header.names[1:])
        rows = ((line, cells[1:]) for line, cells in rows)
    elif at_ids:
        raise InputError(f"{path} has its IDs in column {at_ids + 1}. Put them first.")
    (corner, *columns), ids, values = header.names, [], []
    # TASSEL and GAPIT write no header. Numbered samples look alike, until the rows are counted.
    n_numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in columns)
    may_be_row = corner and not labels.is_sample_heading(corner) and 2 * n_numbers > len(columns)
    headings = [str(at + 2) if may_be_row else repr(name) for at, name in enumerate(columns)]
    for line, (label, *cells) in rows:
        ids.append(label)
        values.append(_numbers(path, line, cells, headings))
    if may_be_row and (len(ids) == len(columns) - 1 or not set(ids) & set(columns)):
        values.insert(0, _numbers(path, header.line, columns, headings))
        ids.insert(0, corner)
        return ids, ids, np.array(values)
    return ids, columns, np.array(values).reshape(len(ids), len(columns))


def _numbers(path: Path, line: int, cells: list[str], headings: list[str]) -> np.ndarray:
    try:
        return np.array([with_point(cell) for cell in cells], dtype=np.float64)
    except ValueError:
        at = next(at for at, a in enumerate(cells) if not NUMBER.fullmatch(a))
        raise InputError(
            f"Line {line} of {path}, column {headings[at]}: {cells[at][:60]!r} is not a number. "
            "A relationship matrix needs every entry, in both triangles."
        ) from None


def _column_order(path: Path, rows: Sequence[str], columns: Sequence[str]) -> list[int]:
    rows, columns = ([normalize("NFC", label) for label in axis] for axis in (rows, columns))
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
    """Refuse a matrix that cannot hold relationships, and even out its rounding in place."""
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"{path} is not finite: the entry for {ids[row]!r} and {ids[column]!r} is "
            f"{values[row, column]}."
        )
    tolerance = ASYMMETRY * max(values.max(), -values.min())
    if values.diagonal().max() <= tolerance:
        raise InputError(
            f"The diagonal of {path} is zero or less, so it is not a relationship matrix. If it "
            "holds distances, give the genotypes, or turn them into similarities."
        )
    for start in range(0, len(values), 256):
        band, mirror = values[start : start + 256, start:], values[start:, start : start + 256].T
        if len(uneven := np.argwhere(np.abs(band - mirror) > tolerance)):
            row, column = uneven[0] + start
            raise InputError(
                f"{path} is not symmetric: {ids[row]!r} with {ids[column]!r} is "
                f"{values[row, column]:.6g} one way and {values[column, row]:.6g} the other."
            )
        band[:] = mirror[:] = (band + mirror) / 2
