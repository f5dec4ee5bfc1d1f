"""The error variances of plain GBLUP among the genotyped, which single-step's start from.

Each has records of precision `weights`, and G is scaled by `variance`. Single precision suffices.
"""

import numpy as np
from scipy.linalg import blas, solve_triangular

from dgp.genotypes.markers import Markers
from dgp.relationships.genomic.coding import divisor
from dgp.solvers.linear.lapack import cholesky, whiten

MOST_MARKERS = 10_000  # evenly spaced ones stand for a denser panel
AT_ONCE = 2048  # individuals


def errors_by_kernel(G: np.ndarray, weights: np.ndarray, variance: float) -> np.ndarray:
    errors = variance * G.diagonal()
    if not len(tested := np.flatnonzero(weights > 0)):
        return errors
    root = np.sqrt(variance * weights[tested, None]).astype(np.float32)
    between = G.astype(np.float32)[tested] * root
    factor = between.take(tested, axis=1) * root.T
    cholesky(_plus_identity(factor))
    white = solve_triangular(factor, between, lower=True, overwrite_b=True, check_finite=False)
    return np.maximum(errors - variance * np.einsum("ij,ij->j", white, white), 0)


def errors_by_markers(markers: Markers, weights: np.ndarray, variance: float) -> np.ndarray:
    """The same by way of the markers' effects, whose precision is I + Z'WZ."""
    count = min(markers.n_markers, MOST_MARKERS)
    markers = markers.subset(np.arange(count) * markers.n_markers // count)
    scale = variance / divisor(markers, "additive")
    spans = [slice(top, top + AT_ONCE) for top in range(0, len(weights), AT_ONCE)]
    precision = np.zeros((count, count), np.float32)
    for span in (span for span in spans if weights[span].any()):
        weighted = markers.select(span).centred(dtype=np.float32)
        weighted *= np.sqrt(weights[span], dtype=np.float32)
        blas.ssyrk(scale, weighted.T, 1, precision.T, trans=True, overwrite_c=True)
    whiten(_plus_identity(precision))
    errors = np.empty(len(weights))
    for span in spans:
        centred = markers.select(span).centred(dtype=np.float32)
        white = blas.strmm(1, precision.T, centred.T, side=True, overwrite_b=True)
        errors[span] = scale * np.einsum("ij,ij->i", white, white)
    return errors


def _plus_identity(matrix: np.ndarray) -> np.ndarray:
    """Add I in place, or more where a huge diagonal would lose it to rounding."""
    diagonal = np.einsum("ii->i", matrix)
    diagonal += np.maximum(1, 1e-4 * diagonal)
    return matrix
