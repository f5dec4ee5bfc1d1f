"""Rows of codes kept in a temporary file, so that memory does not grow with the table."""

import tempfile
import weakref

import numpy as np

from dgp.errors import InputError


class Scratch:
    """A temporary file that is written to its end, and then read."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as this does
        weakref.finalize(self, self._file.close)

    def write(self, values: np.ndarray) -> None:
        try:
            self._file.write(values.data)
        except OSError as error:
            raise InputError(
                f"The table cannot be held in {tempfile.gettempdir()} while it is read: "
                f"{error.strerror}. Set TMPDIR to a folder with more room."
            ) from error

    def read(self, offset: int, target: np.ndarray) -> None:
        self._file.seek(offset)
        self._file.readinto(target.data)


class Spool:
    """Rows of codes on disk: as int8 until one needs float32, and as float32 from there on."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.n_rows = self._n_small = 0
        self._file = Scratch()

    def append(self, codes: np.ndarray, small: bool) -> None:
        """Add one row or several. `small` says that their codes fit in int8."""
        count = codes.size // self.width
        if small and self._n_small == self.n_rows:
            self._n_small += count
            codes = codes.astype(np.int8)
        self._file.write(codes)
        self.n_rows += count

    def read(self, rows: slice, columns: slice) -> np.ndarray:
        first, last, _ = rows.indices(self.n_rows)
        start, stop, _ = columns.indices(self.width)
        boundary = min(max(first, self._n_small), last)
        small = self._part(range(first, boundary), start, stop, np.dtype(np.int8), 0)
        if self._n_small == self.n_rows:
            return small
        rest = range(boundary - self._n_small, last - self._n_small)
        large = self._part(rest, start, stop, np.dtype(np.float32), self._n_small * self.width)
        return np.concatenate([small, large])

    def _part(self, rows: range, start: int, stop: int, dtype: np.dtype, base: int) -> np.ndarray:
        part = np.empty((len(rows), stop - start), dtype=dtype)
        contiguous = stop - start == self.width and len(rows)
        for row, target in [(rows[0], part)] if contiguous else zip(rows, part, strict=True):
            self._file.read(base + (row * self.width + start) * dtype.itemsize, target)
        return part
