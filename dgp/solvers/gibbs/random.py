"""Random numbers in vector registers: one xoshiro128++ stream (Blackman and Vigna) to a lane.

`streams` is a (4, LANES) uint32 array. A lane that does not need a number does not use one up.
"""

import numpy as np

from dgp.solvers.simd.lanes import Lanes, every, get, inlined, log, polynomial, put
from dgp.solvers.simd.vectors import any_lane, sqrt, to_float32, where

CENTRE = (
    *(2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 0.00021858087),
    *(-0.00125372503, -0.00417768164, 0.246640727, 1.50140941),
)
TAILS = (
    *(-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773),
    *(-0.0076224613, 0.00943887047, 1.00167406, 2.83297682),
)


def stream(*key: int) -> np.ndarray:
    return np.random.SeedSequence(key).generate_state(4)


@inlined
def uniform_where(streams: np.ndarray, wanted: Lanes) -> Lanes:
    """The midpoint of one of 2²³ equal parts of (0, 1), so never 0, ½ or 1."""
    a, b, c, d = get(streams, 0), get(streams, 1), get(streams, 2), get(streams, 3)
    total, ac, bd = a + d, a ^ c, b ^ d
    put(streams, 0, where(wanted, a ^ bd, a))
    put(streams, 1, where(wanted, b ^ ac, b))
    put(streams, 2, where(wanted, ac ^ (b << 9), c))
    put(streams, 3, where(wanted, (bd << 11) | (bd >> 21), d))
    bits = ((total << 7) | (total >> 25)) + a
    return to_float32((bits >> 8) | 1) * 2.0**-24


@inlined
def uniform(streams: np.ndarray) -> Lanes:
    return uniform_where(streams, every(1.0) > 0.0)


@inlined
def normal_quantile(u: Lanes) -> Lanes:
    """√2 erfinv(2u - 1), by the single-precision polynomials of Giles (2012)."""
    w = 0.0 - log(4.0 * u * (1.0 - u))
    p = polynomial(w - 2.5, CENTRE)
    if any_lane(w > 5.0):
        p = where(w > 5.0, polynomial(sqrt(w) - 3.0, TAILS), p)
    return p * ((u - 0.5) * 2.8284271247461903)


@inlined
def normal(streams: np.ndarray) -> Lanes:
    return normal_quantile(uniform(streams))


@inlined
def chi_square(streams: np.ndarray, df: Lanes) -> Lanes:
    """For df ≥ 2, by the rejection method of Marsaglia and Tsang (2000)."""
    d = 0.5 * df - 1 / 3
    c = 1.0 / sqrt(9.0 * d)
    drawn, wanted = d, d > 0.0
    while any_lane(wanted):
        z = normal_quantile(uniform_where(streams, wanted))
        threshold = log(uniform_where(streams, wanted))
        root = 1.0 + c * z
        v = root * root * root
        taken = wanted & (v > 1e-30) & (threshold < 0.5 * z * z + d * (1.0 - v + log(v)))
        drawn, wanted = where(taken, d * v, drawn), wanted ^ taken
    return 2.0 * drawn


@inlined
def reciprocal_inverse_gaussian(streams: np.ndarray, m: Lanes) -> Lanes:
    """1 / x for inverse-Gaussian x of mean 1 / m and shape 2.

    The usual formula subtracts two nearly equal terms when m is small, and can go negative. This is
    the same root with nothing subtracted, and it holds at m = 0.
    """
    z = normal(streams)
    y = 0.25 * z * z
    root = m + y + sqrt(y * (y + 2.0 * m))
    return where(uniform(streams) * (root + m) < root, root, m * m / root)
