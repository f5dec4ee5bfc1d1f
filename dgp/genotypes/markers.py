"""Marker statistics, and a view of the genotypes that methods read block by block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any

import numpy as np

# A (markers, samples) NumPy or Zarr array: int8 with -1 for a missing call, or float with NaN.
Calls = Any
Individuals = np.ndarray | slice
BLOCK_CALLS = 2**24


@dataclass(frozen=True)
class MarkerStatistics:
    """Each marker's count, mean and sum of squares, over the samples that have a call."""

    called: np.ndarray
    mean: np.ndarray  # 0 where no sample has a call
    squares: np.ndarray  # sum of squared deviations; exactly 0 for a constant marker

    @classmethod
    def of(cls, calls: np.ndarray) -> "MarkerStatistics":
        from ._loops import count_calls, sum_dosages

        summarise = count_calls if calls.dtype == np.int8 else sum_dosages
        return cls(*summarise(np.ascontiguousarray(calls)))

    @classmethod
    def concatenate(cls, blocks: Sequence["MarkerStatistics"]) -> "MarkerStatistics":
        return cls(*(np.concatenate([vars(b)[f.name] for b in blocks]) for f in fields(cls)))


@dataclass(frozen=True)
class Markers:
    """The markers in use, for chosen samples, with the means and scales that centre them.

    An individual is a position in `samples`, and a marker is a position in `kept`.
    """

    calls: Calls
    kept: np.ndarray  # rows of `calls`, ascending
    samples: np.ndarray  # columns of `calls`
    mean: np.ndarray
    sd: np.ndarray  # divisor n, with missing calls at the mean
    ploidy: int | None  # None for predictors that are not dosages
    missing_share: float

    @classmethod
    def from_statistics(
        cls,
        calls: Calls,
        statistics: MarkerStatistics,
        kept: np.ndarray,
        samples: np.ndarray,
        ploidy: int | None,
    ) -> "Markers":
        """The `kept` markers of some `samples`. `statistics` are of every marker, over those."""
        n = len(samples)
        sd = np.sqrt(statistics.squares[kept] / n)
        missing = 1 - statistics.called[kept].sum() / max(n * len(kept), 1)
        return cls(calls, kept, samples, statistics.mean[kept], sd, ploidy, float(missing))

    @classmethod
    def varying(cls, calls: Calls, statistics: MarkerStatistics, ploidy: int | None) -> "Markers":
        """All samples, and every marker that is not constant."""
        kept = np.flatnonzero(statistics.squares > 0)
        return cls.from_statistics(calls, statistics, kept, np.arange(calls.shape[1]), ploidy)

    @property
    def n_markers(self) -> int:
        return len(self.kept)

    @property
    def n_individuals(self) -> int:
        return len(self.samples)

    @property
    def hard_calls(self) -> bool:
        return bool(self.calls.dtype == np.int8)

    def select(self, individuals: Individuals) -> "Markers":
        return replace(self, samples=self.samples[individuals])

    def subset(self, markers: np.ndarray | slice) -> "Markers":
        """Keep some of the markers. They must be in ascending order."""
        return replace(self, kept=self.kept[markers], mean=self.mean[markers], sd=self.sd[markers])

    @property
    def _step(self) -> int:
        chunks = getattr(self.calls, "chunks", None)
        return chunks[0] if chunks else max(BLOCK_CALLS // self.calls.shape[1] // 64, 1) * 64

    def spans(self) -> list[slice]:
        """Split the markers into ranges, each of which lies in one row of the store's chunks."""
        starts = np.unique(self.kept // self._step, return_index=True)[1].tolist()
        return [slice(*ends) for ends in pairwise([*starts, self.n_markers])]

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield each of `spans` with its C-contiguous (markers, individuals) calls."""
        first, last = self.samples.min(), self.samples.max() + 1
        columns = self.samples - first
        in_order = np.array_equal(columns, np.arange(last - first))
        for span in self.spans():
            top, bottom = self.kept[span.start], self.kept[span.stop - 1] + 1
            block = self.calls[top:bottom, first:last]
            if span.stop - span.start < len(block):
                block = block[self.kept[span] - top]
            yield span, np.ascontiguousarray(block) if in_order else block.take(columns, axis=1)

    def centred_blocks(
        self, *, standardized: bool = False, dtype: type = np.float64
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Like `blocks`, less the marker means, and 0 where a call is missing."""
        from ._loops import centre

        for span, calls in self.blocks():
            scale = 1 / self.sd[span] if standardized else np.ones(len(calls))
            out: np.ndarray = np.empty(calls.shape, dtype)
            centre(calls, -1 if self.hard_calls else np.nan, self.mean[span], scale, out)
            yield span, out

    def centred(self, *, standardized: bool = False, dtype: type = np.float64) -> np.ndarray:
        """The whole (markers, individuals) matrix, for methods that need it in memory."""
        out: np.ndarray = np.empty((self.n_markers, self.n_individuals), dtype)
        for span, block in self.centred_blocks(standardized=standardized, dtype=dtype):
            out[span] = block
        return out

    def deviations(self, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each individual's number of calls, and its weighted squared deviations from the means."""
        from ._loops import add_deviations

        called, squares = np.zeros((2, self.n_individuals))
        for span, calls in self.blocks():
            add_deviations(calls, self.mean[span], weight[span], called, squares)
        return called, squares

    def scores(self, effects: np.ndarray) -> np.ndarray:
        """Z times (..., markers) effects per allele copy, with Z centred: (..., individuals)."""
        out = np.zeros((*effects.shape[:-1], self.n_individuals))
        for span, block in self.centred_blocks():
            out += effects[..., span] @ block
        return out

    def cross_product(
        self, rows: slice = slice(None), columns: slice = slice(None), dtype: type = np.float64
    ) -> np.ndarray:
        """Z[rows] Z[columns]', for two ranges of individuals. Blocks are multiplied in `dtype`."""
        everyone = range(self.n_individuals)
        total = np.zeros((len(everyone[rows]), len(everyone[columns])))
        for _, block in self.centred_blocks(dtype=dtype):
            total += block[:, rows].T @ block[:, columns]
        return total

    def products(self, vectors: np.ndarray) -> np.ndarray:
        """Z' times (..., individuals) vectors, where Z is centred: (..., markers)."""
        out = np.empty((*vectors.shape[:-1], self.n_markers))
        for span, block in self.centred_blocks():
            out[..., span] = vectors @ block.T
        return out
