"""What the chains tally by window: whether it holds an effect, and the variance of its Zβ."""

from typing import NamedTuple

import numpy as np

from dgp.solvers.simd.lanes import entry, every, routine
from dgp.solvers.simd.vectors import where

from .design import Design, Rows, add_group
from .widths import add, fill, get, put


class Windows(NamedTuple):
    """Window w is `markers[edges[w] : edges[w + 1]]`, which ascend."""

    markers: np.ndarray
    edges: np.ndarray

    @classmethod
    def of(cls, window: np.ndarray) -> "Windows":
        """From each marker's window, numbered from 0."""
        return cls(np.argsort(window, kind="stable"), np.append(0, np.bincount(window).cumsum()))


NO_WINDOWS = Windows.of(np.zeros(0, int))


@routine
def count_occupied(windows: Windows, included: np.ndarray, counts: np.ndarray) -> None:
    for w in range(len(counts)):
        inside = every(0.0)
        for place in range(windows.edges[w], windows.edges[w + 1]):
            inside += get(included, windows.markers[place])
        add(counts, w, where(inside > 0.0, 1.0, 0.0))


@routine
def _genetic_values(
    design: Design, rows: Rows, markers: np.ndarray, value: np.ndarray, out: np.ndarray
) -> None:
    """Zβ of these markers alone, in one pass over the individuals for each of their groups."""
    fill(out, 0.0)
    place = 0
    while place < len(markers):
        group = np.searchsorted(design.starts, markers[place], side="right") - 1
        fill(rows.steps, 0.0)
        while place < len(markers) and markers[place] < design.starts[group + 1]:
            put(rows.steps, markers[place] - design.starts[group & ~1], get(value, markers[place]))
            place += 1
        add_group(design, rows, group, out)


@entry
def window_moments(
    design: Design,
    rows: Rows,
    windows: Windows,
    value: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` (2, windows, chains) with the training individuals' sums of Zβ and its square."""
    for w in range(len(windows.edges) - 1):
        markers = windows.markers[windows.edges[w] : windows.edges[w + 1]]
        _genetic_values(design, rows, markers, value, scratch)
        total = squares = every(0.0)
        for i in range(len(scratch)):
            genetic = where(get(rows.weights, rows.kind[i]) > 0.0, get(scratch, i), 0.0)
            total, squares = total + genetic, squares + genetic * genetic
        put(out[0], w, total)
        put(out[1], w, squares)
