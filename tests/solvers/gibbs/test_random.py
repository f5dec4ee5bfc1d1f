import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from dgp.solvers.gibbs.random import (
    chi_square,
    normal_quantile,
    reciprocal_inverse_gaussian,
    stream,
    uniform,
)
from dgp.solvers.simd.lanes import LANES, decay, get, lane_array, log, put

LOG, DECAY, QUANTILE, UNIFORM, CHI_SQUARE, INVERSE_GAUSSIAN = range(6)


@njit(error_model="numpy")
def _apply(function, streams, values):
    for row in range(len(values)):
        x = get(values, row)
        if function == LOG:
            put(values, row, log(x))
        elif function == DECAY:
            put(values, row, decay(x))
        elif function == QUANTILE:
            put(values, row, normal_quantile(x))
        elif function == UNIFORM:
            put(values, row, uniform(streams))
        elif function == CHI_SQUARE:
            put(values, row, chi_square(streams, x))
        else:
            put(values, row, reciprocal_inverse_gaussian(streams, x))


def apply(function, values):
    streams, out = lane_array(4, dtype=np.uint32), np.array(values, np.float32)
    streams[:] = np.transpose([stream(1, lane) for lane in range(LANES)])
    _apply(function, streams, out.reshape(-1, LANES))
    return out


def test_elementary_functions_reach_single_precision():
    x = np.geomspace(1e-30, 1e30, 16_000, dtype=np.float32)
    assert_allclose(apply(LOG, x), np.log(x, dtype=float), rtol=4e-7)
    x = np.linspace(0, 60, 16_000, dtype=np.float32)
    assert_allclose(apply(DECAY, x), np.exp(-x.astype(float)), rtol=5e-6)
    tail = np.geomspace(2.0**-24, 0.49, 8000)
    u = np.append(tail, 1 - tail).astype(np.float32)
    assert_allclose(apply(QUANTILE, u), stats.norm.ppf(u.astype(float)), rtol=2e-6)


def test_a_lane_is_xoshiro128_plus_plus():
    def rotate(x, k):
        return (x << k | x >> 32 - k) % 2**32

    s, expected = stream(1, 5).tolist(), []
    for _ in range(100):
        expected.append((((rotate((s[0] + s[3]) % 2**32, 7) + s[0]) % 2**32 >> 9) + 0.5) / 2**23)
        shifted = (s[1] << 9) % 2**32
        for target, source in (2, 0), (3, 1), (1, 2), (0, 3):
            s[target] ^= s[source]
        s[2], s[3] = s[2] ^ shifted, rotate(s[3], 11)
    assert_array_equal(apply(UNIFORM, np.zeros((100, LANES)))[:, 5], expected)


@pytest.mark.parametrize("df", [2, 5, 6.5, 50_000])
def test_chi_square(df):
    drawn = apply(CHI_SQUARE, np.full(160_000, df))
    assert stats.kstest(drawn, stats.chi2(df).cdf).pvalue > 0.001


def test_rejections_in_other_lanes_use_none_of_a_lanes_numbers():
    df = np.full((2000, LANES), 5.0)
    alike = apply(CHI_SQUARE, df)
    df[:, 1:] = 2
    assert_array_equal(apply(CHI_SQUARE, df)[:, 0], alike[:, 0])


@pytest.mark.parametrize("m", [0, 1e-12, 1e-3, 1, 300])
def test_inverse_gaussian_is_stable_for_any_mean(m):
    drawn = apply(INVERSE_GAUSSIAN, np.full(160_000, m)).astype(float)
    law = stats.invgauss(1 / (2 * m), scale=2) if m > 1e-6 else stats.levy(scale=2)
    assert drawn.min() > 0
    assert stats.kstest(1 / drawn, law.cdf).pvalue > 0.001
