"""Compiled loops of quality control."""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True)
def hardy_weinberg(called: np.ndarray, copies: np.ndarray, heterozygotes: np.ndarray) -> np.ndarray:
    """Each marker's exact p-value.

    Given the allele counts, it is the chance of a number of heterozygotes that is no likelier than
    the one seen. The chance of h + 2, over that of h, is 4 a b / ((h + 1) (h + 2)), where a and b
    are the numbers of the two homozygotes beside h heterozygotes.
    """
    p_values = np.ones(len(called))
    for j in range(len(called)):
        n, rare = called[j], min(copies[j], 2 * called[j] - copies[j])
        log_chance = np.zeros(rare // 2 + 1)  # of rare % 2, rare % 2 + 2, … heterozygotes
        for k in range(rare // 2):
            h, a = rare % 2 + 2 * k, rare // 2 - k
            log_chance[k + 1] = log_chance[k] + np.log(4.0 * a * (n - h - a) / ((h + 1) * (h + 2)))
        chance = np.exp(log_chance - log_chance.max())
        no_likelier = log_chance <= log_chance[heterozygotes[j] // 2] + 1e-7
        p_values[j] = chance[no_likelier].sum() / chance.sum()
    return p_values


@njit(nogil=True, cache=True, fastmath={"reassoc"})
def add_distances(
    dosages: np.ndarray, expected: np.ndarray, pairs: np.ndarray, sums: np.ndarray
) -> None:
    """For pairs of rows of (samples, markers) dosages, over the markers that both have, add the
    squared differences to `sums[0]` and the markers' `expected` ones to `sums[1]`."""
    for k in range(len(pairs)):
        left, right = dosages[pairs[k, 0]], dosages[pairs[k, 1]]
        seen = usual = 0.0
        for j in range(len(left)):
            difference = left[j] - right[j]
            if difference == difference:
                seen += difference * difference
                usual += expected[j]
        sums[0, k] += seen
        sums[1, k] += usual
