"""The encoded cells of a genotype table, in either orientation, with their labels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dgp.errors import InputError
from dgp.formats import labels
from dgp.formats.labels import Marker

from .cells import Cells
from .coding import StrayCell

FormatCoding = Literal["counts", "fractions", "dart", "cross"]

BAND_CELLS = 2**20  # how many cells are searched or encoded at a time


@dataclass
class Grid:
    """Encoded cells with whatever labels the file gives them."""

    path: Path
    kind: str  # the format, as the user is told
    cells: Cells  # already tallied
    shape: tuple[int, int]
    read: Callable[[slice, slice], np.ndarray]  # the codes of some rows and columns
    rows: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    corner: str = ""  # the heading of the row labels
    lines: Sequence[int] | None = None  # each row's line number, in a text file
    orientation: str | None = None  # where the format or its map columns settle it
    # Set where the file gives more than names.
    markers: Callable[[], Iterable[Marker]] | None = None
    first_lines: dict[float, int] | None = None  # in a long table, where each code first occurs
    # What the format says of its calls. The user's `ploidy`, and `coding: counts`, overrule it.
    coding: FormatCoding | None = None
    ploidy: int | None = None
    usual_orientation: str | None = None  # the default, if nothing in the file settles it

    @classmethod
    def of_array(cls, path: Path, kind: str, values: Any, **known: Any) -> "Grid":
        """Encode anything that slices like a two-dimensional array."""
        cells = Cells()

        def read(rows: slice, columns: slice) -> np.ndarray:
            return cells.encode(np.asarray(values[rows, columns]))

        grid = cls(path, kind, cells, values.shape, read, **known)
        for band in grid.bands():
            read(band, slice(None))
        return grid

    def bands(self) -> Iterator[slice]:
        step = max(1, BAND_CELLS // max(1, self.shape[1]))
        return (slice(start, start + step) for start in range(0, self.shape[0], step))

    def explain(self, stray: StrayCell) -> InputError:
        """An error that names the line and the column of the first stray cell."""
        if self.first_lines:
            codes = np.array(list(self.first_lines), np.float32)
            code = codes[stray.is_stray(codes)][0]
            place = f"Line {self.first_lines[code.item()]} of {self.path}"
            return InputError(f"{place}: {self.cells.written(code)[:60]!r} {stray.problem}")
        if label := next(filter(labels.is_label_heading, self.columns or ()), None):
            return InputError(
                f"{self.path} has a column {label!r} among the calls. Put it first if it holds "
                "the IDs, or remove it."
            )
        for band in self.bands():
            codes = self.read(band, slice(None))
            if len(found := np.argwhere(stray.is_stray(codes))):
                break
        at, column = found[0]
        row = band.start + at
        place = f"Row {row + 1}" if self.lines is None else f"Line {self.lines[row]}"
        heading = str(column + 1) if self.columns is None else repr(str(self.columns[column]))
        written = self.cells.written(codes[at, column])[:60]
        return InputError(f"{place} of {self.path}, column {heading}: {written!r} {stray.problem}")
