"""Tables that are already in memory: those of pandas, and R's data frames and matrices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from dgp.errors import InputError, first_few
from dgp.io.fingerprints import fingerprint

from . import labels
from .text import CALL

Labelled = tuple[Sequence[str], Sequence[str], np.ndarray]  # row labels, column labels, values


@dataclass(frozen=True)
class Columns:
    """A table in memory, by column. A missing number is NaN, and missing text is None."""

    rows: list[str] | None
    names: list[str] | None
    columns: list[np.ndarray] | np.ndarray  # a matrix stays one array, transposed
    corner: str = ""  # the heading of the row labels

    @property
    def starts_with_labels(self) -> bool:
        """Whether the IDs, or the marker names, are in the first column."""
        if not self.names:
            return False
        first = self.columns[0]
        spelt = (CALL.fullmatch(cell) or cell[:1] in "?." for cell in map(labels.as_text, first))
        words = first.dtype.kind == "O" and not all(spelt)
        return labels.is_label_heading(self.names[0]) or (words and not self.corner)

    def matrix(self, name: str) -> Labelled:
        """The table as a labelled matrix of numbers. `name` is what an error message calls it."""
        skip = self.starts_with_labels
        rows = labels.texts(self.columns[0]) if skip else self.rows
        names = self.names and self.names[skip:]
        if not (ids := rows or names):
            raise InputError(f"{name} has no labels. Name its rows and columns by the sample IDs.")
        values = np.asarray(self.columns[skip:]).T
        if values.dtype.kind == "O":
            raise InputError(f"{name} holds text, where a matrix of numbers is needed.")
        return ids, names or ids, values


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """A pandas table that stands for a file."""

    table: Any
    path: ClassVar[Path] = Path("the data frame")  # as messages call it

    def __repr__(self) -> str:
        return str(self.path)

    def columns(self) -> Columns:
        table = self.table
        if table.empty:
            raise InputError("The data frame is empty.")
        if table.index.nlevels > 1:
            table = table.reset_index(allow_duplicates=True)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in table.dtypes):
            values = table.to_numpy(dtype=np.result_type(*set(table.dtypes))).T
        else:
            values = [_array(column) for _, column in table.items()]
        corner = labels.as_text(table.index.name)
        return Columns(_labels(table.index), _labels(table.columns), values, corner)

    def fingerprint(self) -> str:
        table = self.columns()
        values = (labels.texts(a) if a.dtype.kind == "O" else a for a in table.columns)
        return fingerprint(table.rows, table.names, table.corner, *values)


Input = Path | Frame


def matrix_in_group(path: Path, group: Any, name: str | None) -> Labelled:
    """The array `name` of an HDF5 or Zarr group, labelled by the group's `sample_id`."""
    name = name or "kernel"
    if absent := [array for array in (name, "sample_id") if array not in group]:
        raise InputError(f"{path} has no array {absent[0]!r}. It holds {first_few(group, 12)}.")
    ids = labels.texts(group["sample_id"][:])
    return ids, ids, np.asarray(group[name][:], dtype=np.float64)


def _labels(index: Any) -> list[str] | None:
    """A pandas index as text, or None if it is just the default 0, 1, 2, …"""
    counts = (
        index.name is None and index.dtype.kind == "i" and index.tolist() == list(range(len(index)))
    )
    return None if counts else labels.texts(_array(index))


def _array(column: Any) -> np.ndarray:
    if column.dtype.kind not in "biuf":
        return np.array(column.astype(object).where(~column.isna(), None), dtype=object)
    if isinstance(column.dtype, np.dtype) or not column.isna().any():
        return np.asarray(column.to_numpy())
    return column.to_numpy(dtype=float, na_value=np.nan)


def with_frames(value: Any) -> Any:
    """`value`, with each pandas table or series in it, at any depth, wrapped as a `Frame`."""
    if hasattr(value, "iloc") and hasattr(value, "index"):
        unnamed = value.ndim == 1 and value.name is None
        return Frame(value.to_frame(*["value"] * unnamed) if value.ndim == 1 else value)
    if isinstance(value, Mapping):
        return {key: with_frames(item) for key, item in value.items()}
    return list(map(with_frames, value)) if isinstance(value, list | tuple) else value
