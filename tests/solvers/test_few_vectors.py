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


@pytest.mark.parametrize("n", [1, 7, 33, 2100])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_lower_triangle_gives_the_whole_product(n, dtype):
    from dgp.solvers.simd.symmetric import add_product

    rng = np.random.default_rng(n)
    lower, block = np.tril(rng.normal(size=(n, n))), rng.normal(size=(3, n)).astype(dtype)
    matrix, out = (lower + lower.T).astype(dtype), np.zeros((3, n), dtype)
    add_product(matrix, block, out)
    assert_allclose(out, block.astype(float) @ matrix, atol=2 * n * np.finfo(dtype).eps)
