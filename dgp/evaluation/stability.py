"""Legarra and Reverter's comparison of breeding values before and after their records arrive."""

import numpy as np

from .scoring import FEWEST_IN_TRIAL, varies

NAMES = ("lr_bias", "lr_slope", "lr_correlation")


def legarra_reverter(partial: np.ndarray, whole: np.ndarray) -> dict[str, float]:
    """Compare the same individuals' values from partial and from whole data.

    A correct model has a bias of 0 and a slope of 1.

    The correlation estimates the accuracy on the partial data over that on the whole.
    """
    found = dict.fromkeys(NAMES, np.nan)
    if len(partial):
        found["lr_bias"] = float(np.mean(partial - whole))
    if len(partial) >= FEWEST_IN_TRIAL and varies(partial) and varies(whole):
        (pp, pw), (_, ww) = np.cov(partial, whole)
        found |= {"lr_slope": pw / pp, "lr_correlation": pw / np.sqrt(pp * ww)}
    return found
