"""A symmetric matrix times a few vectors.

BLAS first copies the matrix into panels, which for so few takes longer than the arithmetic.
"""

import numpy as np

from .lanes import LANES, entry, get, lane_array, put
from .vectors import fused, splat

MOST_VECTORS = 2 * LANES
CACHED_BYTES = 2**25  # a product with a larger matrix waits on memory


@entry
def multiply_rows(matrix: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    """out = matrix @ vectors, for a matrix of any shape and a vector in each lane."""
    last = len(matrix) - 1
    for top in range(0, len(matrix), 6):  # rows past the end repeat the last
        r0, r1, r2 = matrix[top], matrix[min(top + 1, last)], matrix[min(top + 2, last)]
        r3, r4 = matrix[min(top + 3, last)], matrix[min(top + 4, last)]
        r5 = matrix[min(top + 5, last)]
        s0 = s1 = s2 = s3 = s4 = s5 = splat(matrix.dtype.type(0), LANES)
        for j in range(len(vectors)):
            x = get(vectors, j)
            s0, s1, s2 = fused(x, r0[j], s0), fused(x, r1[j], s1), fused(x, r2[j], s2)
            s3, s4, s5 = fused(x, r3[j], s3), fused(x, r4[j], s4), fused(x, r5[j], s5)
        for k, total in enumerate((s0, s1, s2, s3, s4, s5)):
            put(out, min(top + k, last), total)


def times(matrix: np.ndarray, block: np.ndarray) -> np.ndarray:
    """`block @ matrix`, in the matrix's precision."""
    if matrix.nbytes > CACHED_BYTES and len(block) <= LANES // 2 and matrix.flags.c_contiguous:
        from .symmetric import add_product

        out = np.zeros(block.shape, matrix.dtype)
        add_product(matrix, np.ascontiguousarray(block, matrix.dtype), out)
        return out
    if not 1 < len(block) <= MOST_VECTORS or not matrix.flags.c_contiguous:
        return block.astype(matrix.dtype, copy=False) @ matrix
    vectors, image = lane_array(2, len(matrix), dtype=matrix.dtype.type)
    out = np.empty(block.shape, matrix.dtype)
    for top in range(0, len(block), LANES):
        group = block[top : top + LANES]
        vectors[:, : len(group)] = group.T
        multiply_rows(matrix, vectors, image)
        out[top : top + LANES] = image[:, : len(group)].T
    return out
