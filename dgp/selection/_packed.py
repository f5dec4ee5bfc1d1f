"""Sums over markers, straight from the bytes of a PLINK bed file."""

import numpy as np
from numba import njit

from dgp.solvers.simd.vectors import load, store

GROUP = 4  # markers whose tables fit in the first-level cache together


@njit(nogil=True, cache=True)
def add_scores(packed: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """sums[s, i] += values[s, j, code of sample i at marker j], over the markers j.

    packed : (markers, bytes), four samples a byte; the markers are a multiple of GROUP.
    sums : (scores, 4 × bytes).

    A marker's table holds the four samples' values for each byte, so one addition serves four.
    """
    tables = np.empty((GROUP, 256, 4))
    for top in range(0, len(packed), GROUP):
        a, b, c, d = packed[top], packed[top + 1], packed[top + 2], packed[top + 3]
        for score in range(len(values)):
            for j in range(GROUP):
                by_code = values[score, top + j]
                for byte in range(256):
                    for sample in range(4):
                        tables[j, byte, sample] = by_code[(byte >> 2 * sample) & 3]
            out = sums[score]
            for k in range(len(a)):
                first = load(tables, 4 * a[k], 4) + load(tables, 1024 + 4 * b[k], 4)
                second = load(tables, 2048 + 4 * c[k], 4) + load(tables, 3072 + 4 * d[k], 4)
                store(out, 4 * k, load(out, 4 * k, 4) + (first + second))
