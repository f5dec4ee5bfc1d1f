"""Scoring a PLINK bed file in place, without importing or decoding it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dgp.formats.readers import bed

from .alignment import Alignment
from .panel import Panel

BYTES_AT_ONCE = 2**21
COUNT_OF_A1 = np.array([2, np.nan, 1, 0])  # by two-bit code


@dataclass(frozen=True)
class BedRows:
    """A bed file, as rows of bytes with one row for each marker."""

    path: Path
    width: int  # bytes

    def sums(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Sum `values`, as (scores, markers, 4 codes), over `rows`. Returns (scores, 4 × width)."""
        from ._packed import GROUP, add_scores

        step = max(BYTES_AT_ONCE // self.width // GROUP, 1) * GROUP
        packed = np.zeros((step, self.width), np.uint8)
        sums = np.zeros((len(values), 4 * self.width))
        values = np.pad(values, [(0, 0), (0, -len(rows) % GROUP), (0, 0)])
        with self.path.open("rb") as file:
            for top in range(0, len(rows), step):
                for row, into in zip(rows[top : top + step].tolist(), packed, strict=False):
                    file.seek(len(bed.MARKER_MAJOR) + row * self.width)
                    file.readinto(into.data)
                part = np.ascontiguousarray(values[:, top : top + step])
                add_scores(packed[: part.shape[1]], part, sums)
        return sums


def frequencies(file: bed.Source, rows: np.ndarray) -> np.ndarray:
    """The frequencies of allele A1 at some markers, and NaN where nothing is called."""
    found = np.full(len(rows), np.nan)
    for k, row in enumerate(rows.tolist()):
        calls = file.calls(row, 1)
        if called := np.count_nonzero(calls >= 0):
            found[k] = (np.count_nonzero(calls > 0) + np.count_nonzero(calls > 1)) / called / 2
    return found


def code_values(panel: Panel, found: Alignment, effects: np.ndarray) -> np.ndarray:
    """What each code adds to the number of calls, to their squares, and to each trait's score."""
    counts = np.where(found.swapped[:, None], 2 - COUNT_OF_A1, COUNT_OF_A1) * panel.ploidy / 2
    centred = np.nan_to_num(counts - panel.mean[found.markers, None])
    squares = panel.emphasis[found.markers, None] * centred**2
    return np.array([~np.isnan(counts), squares, *(effects[:, found.markers, None] * centred)])
