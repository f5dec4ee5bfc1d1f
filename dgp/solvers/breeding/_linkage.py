"""Products with covariances that fade along a chromosome."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, fastmath=True)
def markov_product(values: np.ndarray, decay: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(rows, markers) `values` times a weighted sum of Markov covariances, in one pass each way.

    `decay` is (markers, terms): a term's correlation between a marker and the one before it.
    """
    out, carried = np.empty_like(values), np.empty(len(weights))
    for row in range(len(values)):
        carried[:] = 0
        for marker in range(values.shape[1]):
            value, total = values[row, marker], 0.0
            for term in range(len(weights)):
                carried[term] = carried[term] * decay[marker, term] + value
                total += weights[term] * carried[term]
            out[row, marker] = total
        carried[:] = 0
        for marker in range(values.shape[1] - 1, -1, -1):
            value, total = values[row, marker], 0.0
            for term in range(len(weights)):
                total += weights[term] * carried[term]
                carried[term] = (carried[term] + value) * decay[marker, term]
            out[row, marker] += total
    return out
