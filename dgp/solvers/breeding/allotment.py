"""Contributions as whole numbers of matings.

Rounding the optimum shares would break the limit on coancestry, most of all where matings are few.
A local search moves matings between parents instead, at a price of coancestry that is bisected.
"""

from functools import cached_property

import numpy as np

from .contributions import Candidates, optimum_shares

SWEEPS, BISECTIONS = 100, 14
MOST_SHAKES, SHAKEN_ENTRIES = 300, 10**7
CHEAPEST, DEAREST = -14.0, 8.0  # log₂ of the coancestry that an SD of merit is worth


class Allotment:
    """Each candidate's number of matings. A mating counts once for each of its parents."""

    def __init__(self, candidates: Candidates, matings: int) -> None:
        self.candidates, self.total, sex = candidates, 2 * matings, candidates.sex
        self.caps = np.floor(candidates.caps * self.total + 1e-9).astype(np.int64)
        self.truncated = candidates.truncated(self.caps, self.total)
        self._bounds = self.caps, np.searchsorted(sex, sex), np.searchsorted(sex, sex, "right")

    def _related(self, counts: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(counts)
        return counts[used] @ self.candidates.kinship[used]

    def _descended(self, start: np.ndarray, reward: np.ndarray, sweeps: int = SWEEPS) -> np.ndarray:
        from ._exchange import descend

        counts, related = start.copy(), self._related(start)
        descend(self.candidates.kinship, reward, *self._bounds, counts, related, sweeps)
        return counts

    def traded(self, start: np.ndarray, price: float, sweeps: int = SWEEPS) -> np.ndarray:
        """A local maximum of price × merit - coancestry."""
        return self._descended(start, price * self.total * self.candidates.standard_merit, sweeps)

    @cached_property
    def most_diverse(self) -> np.ndarray:
        """The allotment of least coancestry that the search finds, whatever the limit.

        Random rewards shake it out of local minima, as often as the size allows.
        """
        of, rng, size = self.candidates, np.random.default_rng(0), len(self.caps)
        best, scale = (
            self.traded(self.truncated, 0),
            of.kinship.diagonal().mean() - of.kinship.mean(),
        )
        for _ in range(np.clip(SHAKEN_ENTRIES // (size * min(size, self.total)), 2, MOST_SHAKES)):
            shaken = self._descended(best, rng.normal(size=size) * scale * rng.random())
            best = min(best, self.traded(shaken, 0), key=of.coancestry)
        return best

    def frontier(self) -> list[np.ndarray]:
        """Allotments from the least coancestry to the most merit."""
        found = [self.most_diverse]
        for power in np.arange(CHEAPEST, DEAREST, 0.5):
            found.append(self.traded(found[-1], 2.0**power))
        return [*found, self.truncated]

    def approaches(self, limit: float, sweeps: int = SWEEPS) -> list[tuple[float, np.ndarray]]:
        """Prices and their allotments, whose coancestry closes in on the limit."""
        counts, low, high, found = self.truncated, CHEAPEST, DEAREST, []
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            found.append((2.0**middle, counts := self.traded(counts, 2.0**middle, sweeps)))
            is_within = self.candidates.coancestry(counts) <= limit
            low, high = (middle, high) if is_within else (low, middle)
        return found

    def best_within(self, limit: float) -> np.ndarray | None:
        """The allotment of most merit found within the limit, or None if there is none."""
        coancestry = self.candidates.coancestry
        if coancestry(self.truncated) <= limit:
            return self.truncated
        if coancestry(self.most_diverse) > limit:
            return None
        near = [counts for _, counts in self.approaches(limit) if coancestry(counts) <= limit]
        starts = [self.most_diverse, *near][-4:]
        return max((self._climbed(start, limit) for start in starts), key=self.candidates.gain)

    def _climbed(self, start: np.ndarray, limit: float) -> np.ndarray:
        from ._exchange import climb

        of, counts = self.candidates, start.copy()
        room = (limit - of.coancestry(counts)) * self.total**2
        climb(of.kinship, of.merit, *self._bounds, counts, self._related(counts), room)
        return counts


def exact_shares(candidates: Candidates, limit: float, counts: np.ndarray) -> np.ndarray:
    """The optimum contributions, given an allotment that is within the limit."""
    # With more matings, a short search comes close to their price and their contributors.
    finer = Allotment(candidates, 10 * int(counts.sum()))
    price, likely = finer.approaches(limit, sweeps=4)[-1]
    return optimum_shares(candidates, limit, counts / counts.sum(), price, np.flatnonzero(likely))


def least_coancestry(candidates: Candidates, counts: np.ndarray) -> float:
    """About the least coancestry that shares can reach, found with very many matings."""
    times = 1 + 100 * len(counts) // int(counts.sum())
    finer = Allotment(candidates, times * int(counts.sum()) // 2)
    return candidates.coancestry(finer.traded(times * counts, 0, sweeps=30))
