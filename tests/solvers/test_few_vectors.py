import numpy as np
import pytest
from numpy.testing import assert_allclose

from dgp.solvers.simd.few_vectors import times


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_few_vectors_multiply_as_in_numpy(seed, dtype):
    rng = np.random.default_rng(seed)
    half = rng.normal(size=(seed * 7 + 1,) * 2).astype(dtype)
    matrix, block = half + half.T, rng.normal(size=(rng.integers(1, 40), len(half)))
    assert_allclose(times(matrix, block), block @ matrix, atol=500 * np.finfo(dtype).eps)
