"""The loop of `chain`."""

from math import factorial

import numpy as np
from numba import njit

SERIES = tuple(1 / factorial(k) for k in range(11, -1, -1))
LOG_2 = np.log(2)


@njit(inline="always")
def exponential(x: float) -> float:
    """exp(x) for x ≤ 0, held above exp(-600). Unlike NumPy's, it lets a loop use vectors."""
    x = max(x, -600.0)
    power = np.floor(x * (1 / LOG_2) + 0.5)
    rest, total = x - power * LOG_2, 0.0
    for coefficient in SERIES:
        total = total * rest + coefficient
    return total * np.int64((np.int32(power) + 1023) << 52).view(np.float64)


@njit(nogil=True, cache=True, fastmath={"contract", "reassoc"})
def sweep(
    rng: np.random.Generator,
    gram: np.ndarray,
    score: np.ndarray,
    variance: np.ndarray,
    prior: np.ndarray,
    marker: np.ndarray,
    slab: np.ndarray,
    effect: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Draw each slot given the others: whether it holds a locus, where, and of what size.

    `score` is C'P(y - C effects), and is kept so. `variance` and `prior` are (slabs, markers): an
    effect's variance given the data, and its odds given a score of 0. `sums` gains the slots'
    conditional probabilities and means, by marker.
    """
    n_slabs, n = variance.shape
    odds, by_marker, means = np.empty((n_slabs, n)), np.empty(n), np.empty(n)
    stale, total, empty = True, 0.0, 1.0
    for slot in range(len(marker)):
        if marker[slot] >= 0:
            score += gram[marker[slot]] * effect[slot]
            stale = True
        if stale:  # empty slots in a row all see the same scores
            largest = (score * score * variance[-1]).max() / 2
            by_marker[:], means[:] = 0.0, 0.0
            for k in range(n_slabs):
                for j in range(n):
                    power = score[j] * score[j] * variance[k, j] / 2 - largest
                    odds[k, j] = prior[k, j] * exponential(power)
                for j in range(n):
                    by_marker[j] += odds[k, j]
                    means[j] += odds[k, j] * score[j] * variance[k, j]
            stale, total, empty = False, by_marker.sum(), np.exp(-largest)
        share = 1 / (total + empty)
        for j in range(n):
            sums[0, j] += by_marker[j] * share
            sums[1, j] += means[j] * share
        marker[slot], left = -1, rng.random() * (total + empty)
        if left >= total:
            continue
        j, k = 0, 0
        while j < n - 1 and left >= by_marker[j]:
            left, j = left - by_marker[j], j + 1
        while k < n_slabs - 1 and left >= odds[k, j]:
            left, k = left - odds[k, j], k + 1
        marker[slot], slab[slot], stale = j, k, True
        # With the score's sign, so that the draw does not depend on which allele is counted.
        noise = np.copysign(np.sqrt(variance[k, j]), score[j]) * rng.standard_normal()
        effect[slot] = score[j] * variance[k, j] + noise
        score -= gram[j] * effect[slot]
