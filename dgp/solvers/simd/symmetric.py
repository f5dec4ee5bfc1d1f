"""A symmetric matrix times a handful of vectors, from its lower triangle.

Such a product waits on memory, so each entry is read once and serves for its mirror image too.
"""

import numpy as np
from numba import njit

from .lanes import LANES
from .vectors import fused, load, splat, store

COLUMNS, ROWS = 2048, 32  # of the pieces that stay in the cache while each vector has its turn
compiled = njit(nogil=True, cache=True, fastmath={"reassoc", "contract"})


@compiled
def add_both_ways(
    tile: np.ndarray,
    bounds: tuple[int, int, int, int],
    corner: tuple[int, int],
    mirrored: bool,
    which: np.ndarray,
    vectors: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """For the vectors `which`: at_rows += piece right, and if `mirrored`, at_columns += left piece.

    The piece is tile[top:bottom, start:stop] for those `bounds`, `vectors` are (left, right,
    at_rows, at_columns), and the tile's first row and column have the places `corner` in them.
    """
    (top, bottom, start, stop), (left, right, at_rows, at_columns) = bounds, vectors
    zero, sums, last = tile.dtype.type(0), np.empty((4, LANES), tile.dtype), bottom - 1
    whole = (stop - start) // LANES * LANES
    for i in range(top, bottom, 4):  # rows past the end repeat the last, with no weight
        a, b = tile[i, start:stop], tile[min(i + 1, last), start:stop]
        c, d = tile[min(i + 2, last), start:stop], tile[min(i + 3, last), start:stop]
        for k in which:
            given, out = right[k, corner[1] + start :], at_columns[k, corner[1] + start :]
            own, count = left[k, corner[0] + i :], (bottom - i) * mirrored
            fa, fb = own[0] if count > 0 else zero, own[1] if count > 1 else zero
            fc, fd = own[2] if count > 2 else zero, own[3] if count > 3 else zero
            sa = sb = sc = sd = splat(zero, LANES)
            for j in range(0, whole, LANES):
                x, va, vb = load(given, j, LANES), load(a, j, LANES), load(b, j, LANES)
                vc, vd = load(c, j, LANES), load(d, j, LANES)
                sa, sb = fused(va, x, sa), fused(vb, x, sb)
                sc, sd = fused(vc, x, sc), fused(vd, x, sd)
                half = fused(vb, fb, fused(va, fa, load(out, j, LANES)))
                store(out, j, fused(vd, fd, fused(vc, fc, half)))
            for row, total in enumerate((sa, sb, sc, sd)):
                store(sums, row * LANES, total)
            for j in range(whole, len(a)):
                out[j] += fa * a[j] + fb * b[j] + fc * c[j] + fd * d[j]
                for row, entry in enumerate((a[j], b[j], c[j], d[j])):
                    sums[row, 0] += entry * given[j]
            for row in range(min(4, bottom - i)):
                at_rows[k, corner[0] + i + row] += sums[row].sum()


@compiled
def add_product(matrix: np.ndarray, block: np.ndarray, out: np.ndarray) -> None:
    """out += block @ matrix."""
    which, vectors = np.arange(len(block)), (block, block, out, out)
    for top in range(0, len(matrix), ROWS):
        bottom = min(top + ROWS, len(matrix))
        for start in range(0, top, COLUMNS):
            bounds = top, bottom, start, min(start + COLUMNS, top)
            add_both_ways(matrix, bounds, (0, 0), np.bool_(True), which, vectors)
        add_both_ways(matrix, (top, bottom, top, bottom), (0, 0), np.bool_(False), which, vectors)
