"""In-place LAPACK routines that release the GIL, which SciPy's own wrappers hold.

Matrices have contiguous rows, so their lower triangle is LAPACK's upper one.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np

LEAF = 128  # rows, up to which `whiten` leaves a block to LAPACK


@cache
def _function(library: str, name: str, dtype: np.dtype, count: int) -> Any:
    from numba.extending import get_cython_function_address

    letter = {"float32": "s", "float64": "d"}[dtype.name]
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", letter + name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * count)(address)


def _routine(library: str, name: str, dtype: np.dtype, *given: Any) -> None:
    """Numbers go by reference, and a matrix as its address and the length of its rows."""
    arguments: list[Any] = []
    for value in given:
        if isinstance(value, np.ndarray):
            assert value.dtype == dtype and value[0].flags.c_contiguous
            length = value.strides[0] // dtype.itemsize if len(value) > 1 else value.shape[1]
            arguments += [value.ctypes.data, ctypes.byref(ctypes.c_int(length))]
        elif isinstance(value, float):
            real = ctypes.c_float if dtype == np.float32 else ctypes.c_double
            arguments.append(ctypes.byref(real(value)))
        else:
            arguments.append(ctypes.byref(ctypes.c_int(value)) if isinstance(value, int) else value)
    _function(library, name, dtype, len(arguments))(*arguments)


def _call(name: str, matrix: np.ndarray, *flags: bytes) -> None:
    status = ctypes.c_int()
    if len(matrix):
        arguments = b"U", *flags, len(matrix), matrix, ctypes.byref(status)
        _routine("lapack", name, matrix.dtype, *arguments)
    if status.value:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")


def _triangular(lower: np.ndarray, matrix: np.ndarray, how: str, factor: float = 1.0) -> None:
    """Replace M by `factor` times the product that `how` names."""
    side, turn = {"LM": (b"R", b"N"), "ML": (b"L", b"N"), "ML'": (b"L", b"T")}[how]
    if matrix.size:
        arguments = side, b"U", turn, b"N", *matrix.shape[::-1], factor, lower, matrix
        _routine("blas", "trmm", matrix.dtype, *arguments)


def _clear_upper(matrix: np.ndarray) -> None:
    for row in range(len(matrix) - 1):
        matrix[row, row + 1 :] = 0


def _log_determinant(lower: np.ndarray) -> float:
    """Of LL'."""
    return float(2 * np.log(lower.diagonal(), dtype=float).sum())


def cholesky(matrix: np.ndarray) -> float:
    """Replace V by the lower triangular L with LL' = V, and return log det V."""
    _call("potrf", matrix)
    _clear_upper(matrix)
    return _log_determinant(matrix)


def whiten(matrix: np.ndarray) -> float:
    """Replace V by the lower triangular F with F'F = V⁻¹, and return log det V."""
    _whiten_by_halves(matrix)
    _clear_upper(matrix)
    return -_log_determinant(matrix)


def _whiten_by_halves(matrix: np.ndarray) -> None:
    """All but the leaves is then products, which BLAS takes faster than LAPACK's solutions."""
    if len(matrix) <= LEAF:
        _call("potrf", matrix)
        _call("trtri", matrix, b"N")
        return
    half = len(matrix) // 32 * 16
    first, between, last = matrix[:half, :half], matrix[half:, :half], matrix[half:, half:]
    _whiten_by_halves(first)
    _triangular(first, between, "ML'")  # now that block of the Cholesky factor
    _routine("blas", "syrk", matrix.dtype, b"U", b"T", *between.shape, -1.0, between, 1.0, last)
    _whiten_by_halves(last)
    _triangular(first, between, "ML", -1.0)
    _triangular(last, between, "LM")


def lower_times(lower: np.ndarray, matrix: np.ndarray, *, transposed: bool = False) -> np.ndarray:
    """Replace `matrix` by `lower @ matrix`, or if `transposed`, by `matrix @ lower.T`."""
    _triangular(lower, matrix, "ML'" if transposed else "LM")
    return matrix


def lower_gram(whitener: np.ndarray) -> np.ndarray:
    """The lower triangle of F'F, with zeros above it."""
    gram = whitener.copy()
    _call("lauum", gram)
    return gram
