import numpy as np
import pytest
from numpy.testing import assert_allclose

from dgp.solvers.linear.lapack import lower_times, whiten


def covariance(n, rank, ridge):
    Z = np.random.default_rng(n).normal(size=(n, rank))
    return Z @ Z.T / rank + ridge * np.eye(n)


@pytest.mark.parametrize("n", [0, 1, 128, 129, 301])
@pytest.mark.parametrize(
    ("dtype", "ridge", "error"), [(float, 1, 1e-13), (float, 1e-7, 1e-6), (np.float32, 0.05, 2e-4)]
)
def test_whitening_by_halves_inverts_the_cholesky_factor(n, dtype, ridge, error):
    V = covariance(n, 40, ridge)
    F = np.tril(V).astype(dtype)
    assert whiten(F) == pytest.approx(np.linalg.slogdet(V)[1], abs=error * (1 + n))
    assert np.array_equal(F, np.tril(F))
    assert_allclose(F @ V @ F.T, np.eye(n), atol=error)


def test_an_indefinite_matrix_is_refused_wherever_its_fault_lies():
    V = covariance(300, 400, 0.1)
    V[290, 3] = V[3, 290] = 5
    with pytest.raises(np.linalg.LinAlgError):
        whiten(V)


@pytest.mark.parametrize("rows", [1, 7, 30])
def test_triangular_products_of_any_shape(rows):
    rng = np.random.default_rng(rows)
    L, M = np.tril(rng.normal(size=(9, 9))), rng.normal(size=(rows, 9))
    assert_allclose(lower_times(L, M.copy(), transposed=True), M @ L.T)
    assert_allclose(lower_times(L, M.T.copy()), L @ M.T)
