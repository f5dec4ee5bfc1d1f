"""In-place LAPACK routines that release the GIL, which SciPy's own wrappers hold.

Matrices are C-contiguous, so their lower triangle is LAPACK's upper one.
"""

import ctypes

import numpy as np


def _call(routine: str, matrix: np.ndarray, *flags: bytes) -> None:
    from numba.extending import get_cython_function_address

    assert matrix.flags.c_contiguous
    name = {"float32": "s", "float64": "d"}[matrix.dtype.name] + routine
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    size, status = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    arguments = (b"U", *flags, size, matrix.ctypes.data, size, ctypes.byref(status))
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arguments))(address)(*arguments)
    if status.value:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")


def whiten(matrix: np.ndarray) -> float:
    """Replace V by the lower triangular F with F'F = V⁻¹, and return log det V."""
    _call("potrf", matrix)
    log_determinant = 2 * np.log(matrix.diagonal(), dtype=float).sum()
    _call("trtri", matrix, b"N")
    for row in range(len(matrix) - 1):
        matrix[row, row + 1 :] = 0
    return float(log_determinant)


def lower_gram(whitener: np.ndarray) -> np.ndarray:
    """The lower triangle of F'F, with zeros above it."""
    gram = whitener.copy()
    _call("lauum", gram)
    return gram
