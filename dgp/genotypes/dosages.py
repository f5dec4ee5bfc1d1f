"""Checking that candidates' dosages, if their file states no ploidy, are coded as in training."""

from math import ceil, comb, floor

import numpy as np

from dgp.errors import InputError

from .markers import Markers

EXPECTED = 20  # a dosage that is expected this often would not be absent by chance
# Lines that keep less than this share of the Hardy-Weinberg heterozygosity count as inbred.
INBRED = 0.1


def genotype_shares(markers: Markers) -> np.ndarray:
    """(ploidy + 1, markers) frequencies of the dosages. Polyploids are taken to mate at random."""
    assert markers.ploidy
    ploidy, mean = markers.ploidy, markers.mean
    if ploidy == 2:  # the mean and the variance settle all three
        twos = (markers.sd**2 / (1 - markers.missing_share) + mean**2 - mean) / 2
        return np.array([1 - mean + twos, mean - 2 * twos, twos])
    p = mean / ploidy
    return np.array([comb(ploidy, k) * p**k * (1 - p) ** (ploidy - k) for k in range(ploidy + 1)])


def is_inbred(diploids: Markers) -> bool:
    expected = diploids.mean * (1 - diploids.mean / 2)
    return bool(genotype_shares(diploids)[1].sum() < INBRED * expected.sum())


def implied_ploidy(
    lowest: float, highest: float, called: np.ndarray, trained: Markers, way_out: str
) -> int:
    """Infer the ploidy of dosages from their range, and from `called`, each marker's count.

    It is normally that of `trained`. If a dosage that is common there never occurs, they are either
    inbred lines coded 0/1, which is ploidy 1, or they are refused, with `way_out` as the advice.
    """
    assert trained.ploidy
    low, high = floor(lowest), ceil(highest)
    may_be_lines = (trained.ploidy, low, high) == (2, 0, 1) and is_inbred(trained)
    if called.max() <= 2 and not may_be_lines:  # such as a parent, or the F1 of a cross
        return trained.ploidy
    expected = genotype_shares(trained) @ called
    if max(expected[:low].sum(), expected[high + 1 :].sum()) < EXPECTED:
        return trained.ploidy
    # A backcross also has only 0 and 1, if the recurrent parent has allele 0 at every marker. That
    # is ruled out where the counted allele is often the common one.
    mostly_counted = np.mean(trained.mean > 1.3) > 0.05
    if may_be_lines and mostly_counted:
        return 1
    raise InputError(
        f"The candidates' dosages run only from {low} to {high}, and the training set's from 0 to "
        f"{trained.ploidy}, so they seem to be coded in another way. {way_out}"
    )
