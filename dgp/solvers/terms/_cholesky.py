"""The loops of `cholesky`. L is kept by columns, without its unit diagonal, and its rows ascend."""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True)
def walk_pattern(starts: np.ndarray, index: np.ndarray, ends: np.ndarray, rows: np.ndarray) -> None:
    """Advance `ends` by each column's entries of L, and note their rows if there is room.

    Row i of L has the columns on the paths from the matrix's entries up the elimination tree.
    """
    n = len(ends)
    parent, seen = np.full(n, -1), np.full(n, -1)
    for i in range(n):
        for j in index[starts[i] : starts[i + 1]]:
            while j < i and seen[j] != i:
                if parent[j] < 0:
                    parent[j] = i
                if len(rows):
                    rows[ends[j]] = i
                seen[j] = i
                ends[j] += 1
                j = parent[j]


@njit(nogil=True, cache=True)
def factorise(
    starts: np.ndarray,
    index: np.ndarray,
    entries: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    least: float,
) -> tuple[np.ndarray, np.ndarray]:
    """L and D. A column whose pivot keeps less than `least` of its diagonal is left at 0."""
    n = len(starts) - 1
    lower, pivots, work = np.zeros(len(rows)), np.zeros(n), np.zeros(n)
    # Each finished column waits in the list of the next row that it has an entry in.
    waiting, behind, place = np.full(n, -1), np.full(n, -1), columns[:-1].copy()
    for j in range(n):
        for p in range(starts[j], starts[j + 1]):
            if index[p] >= j:
                work[index[p]] = entries[p]
        floor, k = least * work[j], waiting[j]
        while k >= 0:
            following, factor = behind[k], lower[place[k]] * pivots[k]
            for p in range(place[k], columns[k + 1]):
                work[rows[p]] -= factor * lower[p]
            place[k] += 1
            if place[k] < columns[k + 1]:
                behind[k], waiting[rows[place[k]]] = waiting[rows[place[k]]], k
            k = following
        pivots[j] = work[j] if work[j] > floor else 0.0
        for p in range(columns[j], columns[j + 1]):
            lower[p] = work[rows[p]] / pivots[j] if pivots[j] else 0.0
            work[rows[p]] = 0.0
        if columns[j] < columns[j + 1]:
            behind[j], waiting[rows[columns[j]]] = waiting[rows[columns[j]]], j
    return lower, pivots


@njit(nogil=True, cache=True, fastmath={"contract"})
def solve(
    columns: np.ndarray, rows: np.ndarray, lower: np.ndarray, inverse: np.ndarray, x: np.ndarray
) -> None:
    """In place, for (n, vectors). `inverse` is that of the pivots."""
    total = np.empty(x.shape[1])
    for j in range(len(x)):
        for k in range(len(total)):
            total[k] = x[j, k]
        if total.any():
            for p in range(columns[j], columns[j + 1]):
                row, entry = rows[p], lower[p]
                for k in range(len(total)):
                    x[row, k] -= entry * total[k]
    for j in range(len(x) - 1, -1, -1):
        for k in range(len(total)):
            total[k] = x[j, k] * inverse[j]
        for p in range(columns[j], columns[j + 1]):
            row, entry = rows[p], lower[p]
            for k in range(len(total)):
                total[k] -= entry * x[row, k]
        for k in range(len(total)):
            x[j, k] = total[k]


@njit(nogil=True, cache=True)
def invert(
    columns: np.ndarray, rows: np.ndarray, lower: np.ndarray, inverse: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The inverse's entries on the pattern of L, and its diagonal, by Takahashi's recurrence."""
    n = len(inverse)
    below, diagonal = np.zeros(len(rows)), inverse.copy()
    column, image = np.zeros(n), np.zeros(n)
    for j in range(n - 1, -1, -1):
        for p in range(columns[j], columns[j + 1]):
            column[rows[p]], image[rows[p]] = lower[p], 0.0
        for p in range(columns[j], columns[j + 1]):
            k = rows[p]
            total = diagonal[k] * lower[p]
            for r in range(columns[k], columns[k + 1]):
                total += below[r] * column[rows[r]]
                image[rows[r]] += below[r] * lower[p]
            image[k] += total
        for p in range(columns[j], columns[j + 1]):
            below[p], column[rows[p]] = -image[rows[p]], 0.0
            diagonal[j] -= lower[p] * below[p]
    return below, diagonal
