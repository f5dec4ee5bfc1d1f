"""One worker's rows of the coded markers C, for products in marker space.

Blocks are (vectors, individuals), effects are (vectors, markers), and both are float32.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import log
from typing import Protocol

import numpy as np

from dgp.genotypes.markers import Markers

from .coding import Coding, coded_blocks

MOST_LEVELS = 16  # so that a byte holds at least two markers
WINDOW_BYTES = 2**26


class CodedMarkers(Protocol):
    """Products with C: `to_markers` gives block C, and `to_individuals` gives effects C'."""

    def to_markers(self, block: np.ndarray) -> np.ndarray: ...

    def to_individuals(self, effects: np.ndarray) -> np.ndarray: ...

    def squares(self) -> np.ndarray:
        """The diagonal of C C'."""


@dataclass(frozen=True)
class Stored:
    """C as read from the store for each product. It takes no memory, and suits any dosages."""

    markers: Markers
    coding: Coding

    def _windows(self) -> Iterator[tuple[slice, CodedMarkers]]:
        """Yield ranges of markers in memory. Hard calls become patterns, which is faster."""
        markers, spans = self.markers, self.markers.spans()
        if not (size := pattern_bytes(markers)):
            blocks = coded_blocks(markers, self.coding, np.float32)
            yield from zip(spans, map(Floats, blocks), strict=True)
            return
        step = max(len(spans) * WINDOW_BYTES // size, 1)
        for first in range(0, len(spans), step):
            window = slice(spans[first].start, spans[first:][:step][-1].stop)
            yield window, Patterns.of(markers.subset(window), self.coding)

    def to_markers(self, block: np.ndarray) -> np.ndarray:
        return np.hstack([coded.to_markers(block) for _, coded in self._windows()])

    def to_individuals(self, effects: np.ndarray) -> np.ndarray:
        out = np.zeros((len(effects), self.markers.n_individuals), np.float32)
        for span, coded in self._windows():
            out += coded.to_individuals(effects[:, span])
        return out

    def squares(self) -> np.ndarray:
        zeros = np.zeros(self.markers.n_individuals)
        return sum((coded.squares() for _, coded in self._windows()), zeros)


@dataclass(frozen=True)
class Floats:
    values: np.ndarray  # C', for dosages that have no patterns

    @classmethod
    def of(cls, markers: Markers, coding: Coding) -> "Floats":
        return cls(np.concatenate(list(coded_blocks(markers, coding, np.float32))))

    def to_markers(self, block: np.ndarray) -> np.ndarray:
        return block @ self.values.T

    def to_individuals(self, effects: np.ndarray) -> np.ndarray:
        return effects @ self.values

    def squares(self) -> np.ndarray:
        return np.einsum("ji,ji->i", self.values, self.values, dtype=float)


def in_memory(markers: Markers, coding: Coding) -> CodedMarkers:
    if pattern_bytes(markers):
        return Patterns.of(markers, coding, both_ways=True)
    return Floats.of(markers, coding)


def _levels(markers: Markers) -> np.ndarray:
    """The calls that can occur."""
    return np.arange(-1 if markers.missing_share else 0, (markers.ploidy or 0) + 1, dtype=np.int8)


def _digits(markers: Markers) -> int:
    return int(log(256.5, len(_levels(markers))))


def _groups(count: int, digits: int) -> int:
    from ._patterns import AT_ONCE

    return -(-count // (digits * AT_ONCE)) * AT_ONCE


def pattern_bytes(markers: Markers) -> int | None:
    """The memory that `Patterns` of these markers take, or None if they cannot be held so."""
    if not (markers.hard_calls and markers.ploidy and len(_levels(markers)) <= MOST_LEVELS):
        return None
    return markers.n_individuals * -(-markers.n_markers // _digits(markers))


@dataclass(frozen=True)
class Patterns:
    """Hard calls in memory, as many to a byte as fit. A product costs one addition per byte."""

    codes: np.ndarray  # (groups, individuals)
    values: np.ndarray  # (groups, digits, levels): C at each call that a marker can have
    n_markers: int
    # A second copy with the roles exchanged, since reading a table is faster than adding to one.
    across: "Patterns | None" = None

    @classmethod
    def of(cls, markers: Markers, coding: Coding, both_ways: bool = False) -> "Patterns":
        """Encode the calls. `both_ways` is ignored if any is missing, or for dominance."""
        from ._patterns import encode, encode_across

        levels, digits, count = _levels(markers), _digits(markers), markers.n_markers
        n, powers = markers.n_individuals, len(levels) ** np.arange(digits)
        groups, across = _groups(count, digits), None
        codes = np.zeros((groups, n), np.uint8)
        if both_ways and not markers.missing_share and coding != "dominance":
            centred = np.tile(levels - levels.mean(), (_groups(n, digits), digits, 1))
            across = cls(np.zeros((len(centred), count), np.uint8), centred.astype(np.float32), n)
        for span, calls in markers.blocks():
            assert levels[0] <= calls.min() and calls.max() <= levels[-1]
            encode(calls, span.start, levels[0], powers, codes)
            if across:
                encode_across(calls, span.start, len(levels), digits, across.codes)
        calls, samples = np.tile(levels, (count, 1)), np.arange(len(levels))
        each_level = replace(markers, calls=calls, kept=np.arange(count), samples=samples)
        values = np.zeros((groups * digits, len(levels)), np.float32)
        values[:count] = np.concatenate(list(coded_blocks(each_level, coding, np.float64)))
        return cls(codes, values.reshape(groups, digits, -1), count, across)

    def __sizeof__(self) -> int:
        return (
            self.codes.nbytes
            + self.values.nbytes
            + (self.across.__sizeof__() if self.across else 0)
        )

    def to_markers(self, block: np.ndarray) -> np.ndarray:
        from ._patterns import to_markers

        if not self.across:
            return self._by_lanes(to_markers, block, self.n_markers)
        values = self.values.reshape(-1, self.values.shape[2])[: self.n_markers]
        sums = block.sum(axis=1, keepdims=True, dtype=float).astype(np.float32)
        slope, middle = values[:, 1] - values[:, 0], values.mean(axis=1)
        return self.across.to_individuals(block) * slope + sums * middle

    def to_individuals(self, effects: np.ndarray) -> np.ndarray:
        from ._patterns import to_individuals

        return self._by_lanes(to_individuals, effects, self.codes.shape[1])

    def squares(self) -> np.ndarray:
        squared = replace(self, values=self.values**2)
        return squared.to_individuals(np.ones((1, self.n_markers), np.float32))[0].astype(float)

    def _by_lanes(self, product: Callable[..., None], block: np.ndarray, size: int) -> np.ndarray:
        from dgp.solvers.simd.lanes import LANES, lane_array

        from ._patterns import AT_ONCE, TABLE

        out, tables = np.empty((len(block), size), np.float32), lane_array(AT_ONCE * TABLE)
        spare = AT_ONCE * self.values.shape[1]  # for the markers that fill up the last groups
        for top in range(0, len(block), LANES):
            vectors = block[top : top + LANES]
            given, image = lane_array(vectors.shape[1] + spare), lane_array(size + spare)
            given[:-spare, : len(vectors)] = vectors.T
            product(self.codes, self.values, given, image, tables)
            out[top : top + LANES] = image[:size, : len(vectors)].T
        return out
