"""Base matrices that no process holds, and products with one that is in tiles on disk."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from dgp.devices import CPU, Device
from dgp.solvers.linear.operators import Operator

from .cache import KernelCache
from .dispatcher import Dispatcher
from .kinds import Kernel, Margins
from .product import lower_tiles

BAND = 128  # rows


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
        squares = self.dispatcher.squares(len(self.cache.spans))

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
        """Yield a tile by ranges of rows, small enough on the processor to stay in its cache."""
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
