"""Moving matings from one parent to another of the same sex.

`counts` are each candidate's matings, and `related` is kinship @ counts, kept up to date. The
candidates are sorted by sex, and those of candidate i's are `starts[i]` to `stops[i]`.
"""

import numpy as np
from numba import njit

ROUNDING = 1e-10


@njit(cache=True, nogil=True)
def _move(
    kinship: np.ndarray, counts: np.ndarray, related: np.ndarray, source: int, to: int, number: int
) -> None:
    counts[source] -= number
    counts[to] += number
    for other in range(len(counts)):
        related[other] += number * (kinship[to, other] - kinship[source, other])


@njit(cache=True, nogil=True)
def descend(
    kinship: np.ndarray,
    reward: np.ndarray,
    caps: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    counts: np.ndarray,
    related: np.ndarray,
    sweeps: int,
) -> None:
    """Lower counts' K counts - reward' counts until no move does, or for `sweeps`."""
    own = np.diag(kinship).copy()
    for _ in range(sweeps):
        moved = False
        for i in range(len(counts)):
            while counts[i]:
                to, lowest, leaving = -1, -ROUNDING, reward[i] - 2 * related[i] + own[i]
                for j in range(starts[i], stops[i]):
                    change = leaving + 2 * (related[j] - kinship[i, j]) + own[j] - reward[j]
                    if change < lowest and counts[j] < caps[j] and j != i:
                        to, lowest = j, change
                if to < 0:
                    break
                # Each further mating that is moved gains less, by twice this.
                bend = max(own[i] + own[to] - 2 * kinship[i, to], ROUNDING)
                number = int(min(1 - lowest / (2 * bend), counts[i], caps[to] - counts[to]))
                _move(kinship, counts, related, i, to, number)
                moved = True
                if number > 1:  # it has made up its difference, and others should have their turn
                    break
        if not moved:
            break


@njit(cache=True, nogil=True)
def climb(
    kinship: np.ndarray,
    merit: np.ndarray,
    caps: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    counts: np.ndarray,
    related: np.ndarray,
    room: float,
) -> None:
    """Make the moves that gain the most merit, while counts' K counts rises by at most `room`."""
    own = np.diag(kinship).copy()
    while True:
        source, to, most, cost = -1, -1, 0.0, 0.0
        for i in np.flatnonzero(counts):
            for j in range(starts[i], stops[i]):
                if merit[j] - merit[i] > most and counts[j] < caps[j]:
                    rise = 2 * (related[j] - related[i] - kinship[i, j]) + own[i] + own[j]
                    if rise <= room:
                        source, to, most, cost = int(i), j, merit[j] - merit[i], rise
        if source < 0:
            return
        _move(kinship, counts, related, source, to, 1)
        room -= cost
