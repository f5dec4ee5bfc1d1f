"""Passes over a pedigree. `sire` and `dam` are positions, and -1 is an unknown parent."""

import numpy as np
from numba import njit

LANES = 32  # sires whose relationships one pass finds


@njit(nogil=True, cache=True)
def generations(sire: np.ndarray, dam: np.ndarray) -> np.ndarray:
    """The length of the longest line to a founder, in any order; -1 on and above a cycle."""
    n = len(sire)
    children, depth = np.zeros(n + 1, np.int64), np.zeros(n + 1, np.int64)
    for i in range(n):
        children[sire[i]] += 1
        children[dam[i]] += 1
    order, count = np.empty(n, np.int64), 0  # each before its parents
    for i in range(n):
        if not children[i]:
            order[count], count = i, count + 1
    done = 0
    while done < count:
        for parent in (sire[order[done]], dam[order[done]]):
            children[parent] -= 1
            if parent >= 0 and not children[parent]:
                order[count], count = parent, count + 1
        done += 1
    if count < n:
        return np.where(children[:n] > 0, -1, 0)
    depth[n] = -1
    for i in order[::-1]:
        depth[i] = 1 + max(depth[sire[i]], depth[dam[i]])
    return depth[:n]


@njit(nogil=True, cache=True)
def mark_ancestors(sire: np.ndarray, dam: np.ndarray, marked: np.ndarray) -> None:
    for i in range(len(sire) - 1, -1, -1):
        if marked[i]:
            for parent in (sire[i], dam[i]):
                if parent >= 0:
                    marked[parent] = True


@njit(nogil=True, cache=True)
def to_ancestors(sire: np.ndarray, dam: np.ndarray, block: np.ndarray) -> None:
    """From the youngest up, each parent gains half of what its offspring hold."""
    for x in block:
        for i in range(len(sire) - 1, -1, -1):
            half = x[i] / 2
            if sire[i] >= 0:
                x[sire[i]] += half
            if dam[i] >= 0:
                x[dam[i]] += half


@njit(nogil=True, cache=True)
def to_descendants(sire: np.ndarray, dam: np.ndarray, scale: np.ndarray, block: np.ndarray) -> None:
    """From the oldest down, each is scaled and gains the mean of its parents."""
    for x in block:
        for i in range(len(sire)):
            first = x[sire[i]] if sire[i] >= 0 else 0.0
            second = x[dam[i]] if dam[i] >= 0 else 0.0
            x[i] = scale[i] * x[i] + (first + second) / 2


@njit(nogil=True, cache=True)
def pair_relationships(
    sire: np.ndarray, dam: np.ndarray, variance: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """A between each `first` and its `second`. Equal values of `first` must be neighbours.

    Each pass takes columns of A for several of `first`, and visits only the pairs' ancestors.
    """
    size, out = max(first.max(), second.max()) + 1, np.empty(len(first))
    lane, x = np.empty(len(first), np.int64), np.empty((size + 1, LANES))
    # The last entries stand for the unknown parent, and row 0 of x holds its zeros.
    marks, row = np.zeros(size + 1, np.uint8), np.zeros(size + 1, np.int32)
    visited, start = np.empty(size + 1, np.int32), 0
    while start < len(first):
        stop, lanes = start, 0
        while stop < len(first):
            lanes += stop == start or first[stop] != first[stop - 1]
            if lanes > LANES:
                break
            marks[first[stop]] |= 1
            marks[second[stop]] |= 2
            lane[stop], stop = lanes - 1, stop + 1
        count = 0
        for i in range(size - 1, -1, -1):
            if marks[i]:
                count += 1
                marks[sire[i]] |= marks[i]
                marks[dam[i]] |= marks[i]
                visited[count], row[i] = i, count
        x[: count + 1] = 0
        for k in range(start, stop):
            x[row[first[k]], lane[k]] = 1
        _columns(sire, dam, variance, visited[: count + 1], marks, row, x)
        for k in range(start, stop):
            out[k] = x[row[second[k]], lane[k]]
        marks[:], start = 0, stop
    return out


@njit(nogil=True, cache=True)
def _columns(
    sire: np.ndarray,
    dam: np.ndarray,
    variance: np.ndarray,
    visited: np.ndarray,
    marks: np.ndarray,
    row: np.ndarray,
    x: np.ndarray,
) -> None:
    """Up through the ancestors marked 1, and down through those marked 2."""
    for k in range(1, len(visited)):
        i = visited[k]
        if marks[i] & 1:
            for parent in (row[sire[i]], row[dam[i]]):
                for j in range(LANES):
                    x[parent, j] += x[k, j] / 2
    x[0] = 0
    for k in range(len(visited) - 1, 0, -1):
        i = visited[k]
        if marks[i] & 2:
            s, d, own = row[sire[i]], row[dam[i]], variance[i]
            for j in range(LANES):
                x[k, j] = own * x[k, j] + (x[s, j] + x[d, j]) / 2


@njit(nogil=True, cache=True)
def eliminate(
    sire: np.ndarray, dam: np.ndarray, variance: np.ndarray, hidden: np.ndarray
) -> np.ndarray:
    """The precision of each `hidden` value, given its parents' and the known ones below it."""
    below = np.zeros(len(sire) + 1)
    for i in range(len(sire) - 1, -1, -1):
        told = below[i] / (1 + variance[i] * below[i]) if hidden[i] else 1 / variance[i]
        share = 1 / 2 if sire[i] == dam[i] else 1 / 4
        below[sire[i]] += share * told
        below[dam[i]] += share * told
    return below[:-1] + 1 / variance


@njit(nogil=True, cache=True)
def solve_eliminated(
    sire: np.ndarray, dam: np.ndarray, shares: np.ndarray, pivots: np.ndarray, right: np.ndarray
) -> np.ndarray:
    x = np.append(right, 0.0)
    for i in range(len(sire) - 1, -1, -1):
        x[sire[i]] += shares[i] * x[i]
        x[dam[i]] += shares[i] * x[i]
    x[-1] = 0
    for i in range(len(sire)):
        x[i] = x[i] / pivots[i] + shares[i] * (x[sire[i]] + x[dam[i]])
    return x[:-1]


@njit(nogil=True, cache=True)
def propagate(
    parents: np.ndarray,
    family: np.ndarray,
    variance: np.ndarray,
    share: np.ndarray,
    own: np.ndarray,
    silent: np.ndarray,
    rounds: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each value's variance given all but its descendants, and its precision from them and `own`.

    A value is √`share` × the sum of its `parents`', plus a deviation of `variance`. A full-sib
    family speaks to its parents as one. Those that are `silent` tell their family nothing.
    """
    n = len(own)
    prior, below = np.ones(n + 1), np.append(own, 0.0)
    prior[n] = 0  # of an unknown parent
    told, heard = np.zeros(n), np.zeros(family.max() + 1)
    passed = np.zeros((len(heard), 2))  # from each family to its sire and its dam
    for step in range(2 * rounds + 1):
        upward = step % 2 == 1
        for k in range(n):
            i = n - 1 - k if upward else k
            f, s, d = family[i], parents[i, 0], parents[i, 1]
            of_sire = share[i] * prior[s] / (1 + prior[s] * (below[s] - passed[f, 0]))
            of_dam = share[i] * prior[d] / (1 + prior[d] * (below[d] - passed[f, 1]))
            if not upward:
                both = of_sire + of_dam
                prior[i] = variance[i] + both / (1 + both * (heard[f] - told[i]))
            elif not silent[i]:
                news = below[i] / (1 + variance[i] * below[i]) - told[i]
                told[i], heard[f] = told[i] + news, heard[f] + news
                for side, parent, of_mate in ((0, s, of_dam), (1, d, of_sire)):
                    message = share[i] * heard[f] / (1 + heard[f] * of_mate)
                    below[parent] += message - passed[f, side]
                    passed[f, side] = message
    return prior[:n], below[:n]
