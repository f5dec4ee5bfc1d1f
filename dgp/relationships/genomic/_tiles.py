"""A tile of a symmetric matrix times two or three vectors, which BLAS would copy first."""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True, fastmath=True)
def add_both_ways(
    tile: np.ndarray,
    top: int,
    start: int,
    mirrored: bool,
    which: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    at_rows: np.ndarray,
    at_columns: np.ndarray,
) -> None:
    """For the vectors `which`: at_rows += tile right, and if `mirrored`, at_columns += left tile.

    The tile's corner is at (`top`, `start`), and it is read once.
    """
    for i in range(len(tile)):
        row = tile[i]
        for k in which:
            given, out = right[k, start:], at_columns[k, start:]
            total, factor = np.float32(0), left[k, top + i] * np.float32(mirrored)
            for j in range(len(row)):
                total += row[j] * given[j]
                out[j] += factor * row[j]
            at_rows[k, top + i] += total
