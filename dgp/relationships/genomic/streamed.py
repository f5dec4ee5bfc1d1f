"""Base matrices that no process holds: products with them read tiles, or the markers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, sqrt
from typing import Any, Protocol

import numpy as np

from dgp.devices import CPU, Device
from dgp.genotypes.markers import Markers
from dgp.solvers.linear.lanczos import Operator

from .cache import KernelCache
from .coding import Coding, divisor
from .kinds import Kernel, Margins
from .marker_blocks import CodedMarkers, Patterns, Stored
from .product import lower_tiles, tile_spans

BAND = 128  # rows


@dataclass(frozen=True)
class Dispatcher:
    """Makes calls at the same time, on that many workers. This one makes them in turn."""

    workers: int = 1

    def map(self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        return [function(*arguments) for arguments in calls]

    def keep(self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Like `map`, but the results stay with the workers, to be given to later calls."""
        return self.map(function, calls)


class Streamed(Protocol):
    @property
    def margins(self) -> Margins: ...

    def operator(self, kernel: Kernel) -> Operator: ...


@dataclass(frozen=True)
class Tiles:
    """The cached lower tiles. Each serves twice in a product: as it is, and transposed."""

    cache: KernelCache
    dispatcher: Dispatcher
    device: Device = CPU

    @cached_property
    def margins(self) -> Margins:
        return self.cache.margins()

    @cached_property
    def squared_diagonal(self) -> np.ndarray:
        """The diagonal of the matrix's square."""
        out, spans = np.zeros(self.cache.size), self.cache.spans
        for i, j in lower_tiles(spans):
            squares = np.square(self.cache.read(i, j), dtype=float)
            out[spans[i]] += squares.sum(axis=1)
            out[spans[j]] += squares.sum(axis=0) * (i != j)
        return out

    def operator(self, kernel: Kernel) -> Operator:
        source = _TileSource(self.cache, kernel, self.margins, self.device, {})
        # Squares of tiles, so that a task needs and returns only two ranges of the vectors.
        count = min(ceil((sqrt(8 * self.dispatcher.workers + 1) - 1) / 2), len(self.cache.spans))
        bands = [band.tolist() for band in np.array_split(range(len(self.cache.spans)), count)]
        squares = [(bands[i], bands[j]) for i in range(count) for j in range(i + 1)]
        squares.sort(key=lambda square: square[0] == square[1])  # the halves go last

        def times(block: Any) -> Any:
            cast = self.device.cast(block, self.cache.dtype)
            calls = [(source, *s, *(cast[:, source.span(band)] for band in s)) for s in squares]
            out = self.device.namespace.zeros_like(block)
            for square, images in zip(squares, self.dispatcher.map(_square, calls), strict=True):
                for band, image in zip(square, images, strict=True):
                    out[:, source.span(band)] += image
            return out

        return Operator(times, self.device, precision=self.cache.dtype)


@dataclass(frozen=True)
class _TileSource:
    cache: KernelCache
    kernel: Kernel
    margins: Margins
    device: Device
    resident: dict[tuple[int, int], Any]  # tiles that stay on the device between products

    def span(self, band: list[int], origin: int = 0) -> slice:
        spans = self.cache.spans
        return slice(
            spans[band[0]].start - spans[origin].start, spans[band[-1]].stop - spans[origin].start
        )

    def bands(self, i: int, j: int) -> Iterator[tuple[slice, Any]]:
        """A tile by ranges of its rows. On the processor each is derived and used in the cache."""
        if self.device.is_numpy:
            yield from self.cache.bands(self.kernel, self.margins, i, j, BAND)
            return
        if (values := self.resident.get((i, j))) is None:
            values = self.device.put(self.cache.derived(self.kernel, self.margins, i, j))
            if self.device.has_room():
                self.resident[i, j] = values
        yield slice(None), values


def _square(
    source: _TileSource, rows: list[int], columns: list[int], left: Any, right: Any
) -> tuple[Any, Any]:
    """What the lower tiles of a square add to the product, at its rows and at its columns."""
    at_rows, at_columns = map(source.device.namespace.zeros_like, (left, right))
    for i in rows:
        for j in (j for j in columns if j <= i):
            down, across = source.span([i], rows[0]), source.span([j], columns[0])
            for band, values in source.bands(i, j):
                at_columns[:, across] += left[:, down][:, band] @ values
                if i != j:
                    at_rows[:, down][:, band] += right[:, across] @ values.T
    return at_rows, at_columns


@dataclass(frozen=True)
class MarkerSpace:
    """A linear kernel as C (C' v), with no kernel built.

    C is split by individuals, so a vector crosses the network once, however many workers there are.
    """

    markers: Markers
    coding: Coding
    dispatcher: Dispatcher
    resident: bool = False  # as patterns in the workers' memory

    @cached_property
    def _spans(self) -> list[slice]:
        n = self.markers.n_individuals
        return tile_spans(n, ceil(n / self.dispatcher.workers))

    @cached_property
    def _coded(self) -> list[Any]:
        """The `CodedMarkers` of each span, or references to them on the workers."""
        calls = [(self.markers.select(span), self.coding) for span in self._spans]
        return self.dispatcher.keep(Patterns.of if self.resident else Stored, calls)

    @property
    def _kind(self) -> type[CodedMarkers]:
        return Patterns if self.resident else Stored

    @cached_property
    def margins(self) -> Margins:
        n = self.markers.n_individuals
        mean = self.operator(Kernel())(np.ones((1, n))).mean() / n
        squares = self.dispatcher.map(self._kind.squares, [(part,) for part in self._coded])
        return Margins(np.concatenate(squares) / divisor(self.markers, self.coding), float(mean))

    def operator(self, kernel: Kernel) -> Operator:
        assert kernel.is_linear
        scale, parts, kind = divisor(self.markers, self.coding), self._coded, self._kind

        def times(block: np.ndarray) -> np.ndarray:
            pieces = [block[:, span].astype(np.float32) for span in self._spans]
            sums = self.dispatcher.map(kind.to_markers, list(zip(parts, pieces, strict=True)))
            effects = (np.sum(sums, axis=0, dtype=float) / scale).astype(np.float32)
            calls = [(part, effects) for part in parts]
            return np.hstack(self.dispatcher.map(kind.to_individuals, calls), dtype=float)

        return Operator(times, precision=np.float32)
