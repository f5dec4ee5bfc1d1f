"""The compiled loop of `CellTable.invert`."""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def invert_blocks(entries: np.ndarray, sizes: np.ndarray) -> float:
    """Invert consecutive symmetric blocks in place, by sweeps. Returns their log determinant.

    It is NaN if one is not positive definite.
    """
    total, start = 0.0, 0
    pivot_row = np.empty(sizes.max())
    for size in sizes:
        block = entries[start : start + size * size].reshape(size, size)
        start += size * size
        for k in range(size):
            total += np.log(block[k, k])
            inverse = 1 / block[k, k]
            block[k, k] = 1
            for j in range(size):
                pivot_row[j] = block[k, j] * inverse
            for i in range(size):
                row = block[i]
                factor = row[k]
                row[k] = 0
                for j in range(size):
                    row[j] -= factor * pivot_row[j]
            for j in range(size):
                block[k, j] = pivot_row[j]
    return total
