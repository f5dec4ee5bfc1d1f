"""Arrays with a chain in each column: LANES of them, or FEW, which leaves lanes for other work.

A row of FEW is read as a whole vector that repeats it, so one piece of code serves both widths and
rounds alike in both. A loop whose rows do not depend on one another goes by `count_vectors`
instead, and then FOLD rows of FEW fill one vector.
"""

import numpy as np

from dgp.solvers.simd import lanes
from dgp.solvers.simd.lanes import LANES, Lanes, inlined
from dgp.solvers.simd.vectors import fused, load, resize, store

FEW = 4
FOLD = LANES // FEW


def width_for(chains: int) -> int:
    return FEW if chains <= FEW else LANES


def chain_array(rows: int, width: int) -> np.ndarray:
    """Zeros, followed by the spare rows into which `count_vectors` reaches."""
    return lanes.lane_array(rows + -rows % FOLD, width=width)[:rows]


@inlined
def count_vectors(array: np.ndarray) -> int:
    """The number of vectors in a `chain_array`, whose rows round up alike at both widths."""
    return (len(array) + FOLD - 1) // FOLD * (array.shape[-1] // FEW)


@inlined
def turn_of(streams: np.ndarray, vector: int) -> int:
    """Which of `streams` a vector uses. At both widths a chain's rows take its FOLD in turn."""
    return vector & (len(streams) - 1)


@inlined
def get(array: np.ndarray, row: int) -> Lanes:
    if array.shape[-1] == FEW:
        return resize(load(array, np.intp(row) * FEW, FEW), LANES)
    return lanes.get(array, row)


@inlined
def put(array: np.ndarray, row: int, value: Lanes) -> None:
    if array.shape[-1] == FEW:
        store(array, np.intp(row) * FEW, resize(value, FEW))
    else:
        lanes.put(array, row, value)


@inlined
def add(array: np.ndarray, row: int, value: Lanes) -> None:
    put(array, row, get(array, row) + value)


@inlined
def fill(array: np.ndarray, value: float) -> None:
    for row in range(len(array)):
        put(array, row, lanes.every(value))


@inlined
def add_product(total: Lanes, left: np.ndarray, i: int, right: np.ndarray, k: int) -> Lanes:
    """total + left[i] right[k], with one test of the width, which a loop can then hoist."""
    if left.shape[-1] == FEW:
        a, b = load(left, i * FEW, FEW), load(right, k * FEW, FEW)
        return fused(resize(a, LANES), resize(b, LANES), total)
    return fused(lanes.get(left, i), lanes.get(right, k), total)
