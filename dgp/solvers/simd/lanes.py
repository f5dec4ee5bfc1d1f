"""Float32 vectors with one chain or problem in each lane, and functions of them.

No operation mixes lanes, so a chain's numbers do not depend on its neighbours.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

from .vectors import fused, load, prefetch, reinterpret, splat, store, to_float32, where

LANES = 16
Lanes = Any  # a vector, which exists only inside compiled code

# Without numba's runtime nothing is allocated, and no array's references are counted.
inlined = register_jitable(forceinline=True, error_model="numpy", _nrt=False)
routine = register_jitable(error_model="numpy", _nrt=False)
entry = njit(nogil=True, cache=True, error_model="numpy", _nrt=False)


def lane_array(*shape: int, dtype: type = np.float32, width: int = LANES) -> np.ndarray:
    """Zeros of shape (*shape, width), aligned so that no row straddles two cache lines."""
    size = int(np.prod(shape)) * width * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(*shape, width)


@inlined
def get(array: np.ndarray, row: int) -> Lanes:
    return load(array, np.intp(row) * LANES, LANES)


@inlined
def put(array: np.ndarray, row: int, value: Lanes) -> None:
    store(array, np.intp(row) * LANES, value)


@inlined
def add(array: np.ndarray, row: int, value: Lanes) -> None:
    put(array, row, get(array, row) + value)


@inlined
def every(value: float) -> Lanes:
    return splat(np.float32(value), LANES)


@inlined
def fill(array: np.ndarray, value: float) -> None:
    for row in range(len(array)):
        put(array, row, every(value))


@inlined
def expect(array: np.ndarray) -> None:
    """Have a float32 array brought into the cache, while other work goes on."""
    for start in range(0, array.size, LANES):
        prefetch(array, start)


@inlined
def polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """From the highest power down."""
    total = every(coefficients[0])
    for k in range(1, len(coefficients)):
        total = fused(total, x, coefficients[k])
    return total


@inlined
def log(x: Lanes) -> Lanes:
    """For positive x = 2^k m, with m between √½ and √2: k log 2 + 2 atanh((m - 1) / (m + 1))."""
    root_half = 0x3F3504F3
    bits = reinterpret(x, np.uint32) + (0x3F800000 - root_half)
    power = to_float32((bits >> 23) - 127)
    m = reinterpret((bits & 0x7FFFFF) + root_half, np.float32)
    s = (m - 1.0) / (m + 1.0)
    return fused(power, 0.6931471805599453, s * polynomial(s * s, (2 / 7, 2 / 5, 2 / 3, 2.0)))


@inlined
def decay(x: Lanes) -> Lanes:
    """exp(-x) for x ≥ 0, held above exp(-60) so that no product with it is subnormal."""
    rounder = 1.5 * 2**23  # adding it leaves the nearest integer in the low bits
    y = where(x > 60.0, 60.0, x) * -1.4426950408889634
    shifted = y + rounder
    r = (y - (shifted - rounder)) * 0.6931471805599453
    series = polynomial(r, (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0))
    return series * reinterpret((reinterpret(shifted, np.uint32) + 127) << 23, np.float32)
