"""In-place LAPACK routines that release the GIL, which SciPy's own wrappers hold.

Matrices are C-contiguous, so their lower triangle is LAPACK's upper one.
"""

import ctypes

import numpy as np


def _routine(library: str, name: str, dtype: np.dtype, *arguments: object) -> None:
    from numba.extending import get_cython_function_address

    letter = {"float32": "s", "float64": "d"}[dtype.name]
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", letter + name)
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arguments))(address)(*arguments)


def _size(matrix: np.ndarray) -> object:
    assert matrix.flags.c_contiguous
    return ctypes.byref(ctypes.c_int(len(matrix)))


def _call(name: str, matrix: np.ndarray, *flags: bytes) -> None:
    size, status = _size(matrix), ctypes.c_int()
    if len(matrix):
        arguments = (b"U", *flags, size, matrix.ctypes.data, size, ctypes.byref(status))
        _routine("lapack", name, matrix.dtype, *arguments)
    if status.value:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")


def cholesky(matrix: np.ndarray) -> float:
    """Replace V by the lower triangular L with LL' = V, and return log det V."""
    _call("potrf", matrix)
    for row in range(len(matrix) - 1):
        matrix[row, row + 1 :] = 0
    return float(2 * np.log(matrix.diagonal(), dtype=float).sum())


def whiten(matrix: np.ndarray) -> float:
    """Replace V by the lower triangular F with F'F = V⁻¹, and return log det V."""
    log_determinant = cholesky(matrix)
    _call("trtri", matrix, b"N")
    return log_determinant


def lower_times(lower: np.ndarray, matrix: np.ndarray, *, transposed: bool = False) -> np.ndarray:
    """Replace `matrix` by `lower @ matrix`, or if `transposed`, by `matrix @ lower.T`."""
    flags = (b"L", b"U", b"T", b"N") if transposed else (b"R", b"U", b"N", b"N")
    width, one = ctypes.byref(ctypes.c_int(matrix.shape[1])), np.ones(1, matrix.dtype)
    if matrix.size:
        operands = one.ctypes.data, lower.ctypes.data, _size(lower), matrix.ctypes.data, width
        _routine("blas", "trmm", matrix.dtype, *flags, width, _size(matrix), *operands)
    return matrix


def lower_gram(whitener: np.ndarray) -> np.ndarray:
    """The lower triangle of F'F, with zeros above it."""
    gram = whitener.copy()
    _call("lauum", gram)
    return gram
