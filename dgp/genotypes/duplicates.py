"""Samples that may be one line genotyped twice.

The similarity of two samples is 1 − Σ (x − y)² / Σ 2 σ², over the markers that both have, where σ²
is a marker's variance. It is 1 for equal samples and 0 for the average pair, however rare the
alleles are. All pairs are compared on a panel of markers, and the close ones on all markers.
"""

import numpy as np

from ._quality_loops import add_distances
from .markers import Markers

PANEL = 1024
TILE = 2048
FEWEST_MARKERS = 20  # that a pair must share, counted in markers of average variance


def near_duplicates(markers: Markers, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The (pairs, 2) individuals whose similarity is `least` or more, and their similarities."""
    expected = _expected_squares(markers)
    pairs = _close_on_panel(markers, expected, 1.5 * (1 - least) + 0.05)
    if not len(pairs):
        return pairs, np.empty(0)
    involved, index = np.unique(pairs, return_inverse=True)
    sums = np.zeros((2, len(pairs)))
    for span, calls in markers.select(involved).blocks():
        add_distances(_by_sample(calls), expected[span], index.reshape(pairs.shape), sums)
    similarity = 1 - sums[0] / sums[1]
    enough = sums[1] >= min(FEWEST_MARKERS * expected.mean(), expected.sum() / 2)
    close = enough & (similarity >= least)
    return pairs[close], similarity[close]


def _expected_squares(markers: Markers) -> np.ndarray:
    """Each marker's expected squared difference between two samples that have a call: 2 σ²."""
    called = np.concatenate([np.sum(calls >= 0, axis=1) for _, calls in markers.blocks()])
    return 2 * markers.sd**2 * markers.n_individuals / called


def _by_sample(calls: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.where(calls >= 0, calls, np.float32(np.nan)).T)


def _close_on_panel(markers: Markers, expected: np.ndarray, farthest: float) -> np.ndarray:
    """The pairs whose 1 − similarity is below `farthest`, on a panel of the markers."""
    chosen = np.arange(markers.n_markers)
    if len(chosen) > PANEL:
        # Evenly spaced in variance, since rare alleles tell few samples apart.
        steps = np.linspace(0, expected.sum(), PANEL, endpoint=False)
        chosen = np.unique(np.searchsorted(np.cumsum(expected), steps))
    panel = markers.subset(chosen)
    dosages = np.hstack([_by_sample(calls) for _, calls in panel.blocks()])
    called, x = (~np.isnan(dosages)).astype(np.float32), np.nan_to_num(dosages, copy=False)
    # With c for "called", a pair is close if Σ (x² − farthest σ²) c′, plus the same for the
    # other sample, is below 2 x·x′.
    excess = x**2 - called * (farthest * expected[chosen] / 2).astype(np.float32)
    found = []
    for top in range(0, len(x), TILE):
        for left in range(0, top + 1, TILE):
            rows, columns = slice(top, top + TILE), slice(left, left + TILE)
            apart = excess[rows] @ called[columns].T + called[rows] @ excess[columns].T
            pairs = np.argwhere(apart < 2 * (x[rows] @ x[columns].T)) + np.array([top, left])
            found.append(pairs[pairs[:, 0] > pairs[:, 1]])
    return np.vstack(found)
