"""Cutting the genome into windows, and a fit's rows of the `regions` table."""

import numpy as np

from dgp.models.batch import Columns
from dgp.models.regions import WINDOW
from dgp.solvers.gibbs.windows import Windows


def cut_windows(
    chromosome: np.ndarray, position: np.ndarray, n_markers: int, span: int | None
) -> Windows:
    """Windows of `span` base pairs, or else of `n_markers` neighbours, within chromosomes.

    Markers without a position, which is then 0, go by their number and in their given order.
    """
    _, first_seen, name = np.unique(chromosome, return_index=True, return_inverse=True)
    part = 2 * first_seen[name] + (position <= 0)  # a chromosome's placed markers, then the others
    order = np.lexsort((position, part))
    part, position = part[order], position[order]
    step = (np.arange(len(order)) - np.searchsorted(part, part)) // min(n_markers, len(order))
    if span:
        step = np.where(position > 0, (position - 1) // min(span, int(position.max()) + 1), step)
    window = np.empty(len(order), int)
    window[order] = np.append(0, np.cumsum((np.diff(part) != 0) | (np.diff(step) != 0)))
    return Windows.of(window)


def window_regions(
    windows: Windows, evidence: np.ndarray, inclusion: np.ndarray, share: np.ndarray
) -> Columns:
    """The windows as `Fit.regions`. A window's lead is its marker with the most `evidence`."""
    members = np.split(windows.markers, windows.edges[1:-1])
    return {
        "kind": [WINDOW] * len(members),
        "first": windows.markers[windows.edges[:-1]],
        "last": windows.markers[windows.edges[1:] - 1],
        "lead": np.array([markers[evidence[markers].argmax()] for markers in members]),
        "members": members,
        "inclusion": inclusion,
        "share": share,
    }
