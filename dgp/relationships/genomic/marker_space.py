"""A linear kernel as C C', with no kernel built."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.io.fingerprints import fingerprint
from dgp.solvers.linear.operators import CrossProducts, Operator

from .coding import Coding, divisor
from .cross_products import Summed
from .dispatcher import Dispatcher
from .kinds import Kernel, Margins
from .marker_blocks import CodedMarkers, Patterns, Stored, in_memory
from .product import tile_spans


@dataclass(frozen=True)
class MarkerSpace:
    """Products with C and C', where each worker has some individuals' rows of C."""

    markers: Markers
    coding: Coding
    dispatcher: Dispatcher
    resident: bool = False  # as patterns in the workers' memory
    summed: bool = False  # whether C'WC is formed, so that its products read no individual
    both_ways: bool = False  # whether the patterns may take twice the memory, for speed
    # Only the latest, under a hash of its weights.
    _sums: dict[str, Summed] = field(default_factory=dict)

    @cached_property
    def _spans(self) -> list[slice]:
        n = self.markers.n_individuals
        return tile_spans(n, ceil(n / self.dispatcher.workers))

    @cached_property
    def _coded(self) -> list[Any]:
        """The `CodedMarkers` of each span, or references to them on the workers."""
        calls = [(self.markers.select(span), self.coding) for span in self._spans]
        if not self.resident:
            return self.dispatcher.keep(Stored, calls)
        return self.dispatcher.keep(Patterns.of, [(*call, self.both_ways) for call in calls])

    @property
    def _kind(self) -> type[CodedMarkers]:
        return Patterns if self.resident else Stored

    @cached_property
    def _scale(self) -> float:
        return divisor(self.markers, self.coding) ** -0.5

    @cached_property
    def margins(self) -> Margins:
        n = self.markers.n_individuals
        mean = np.sum(self.to_markers(np.ones((1, n))) ** 2) / n**2
        squares = self.dispatcher.map(self._kind.squares, [(part,) for part in self._coded])
        return Margins(np.concatenate(squares) * self._scale**2, float(mean))

    def to_markers(self, block: np.ndarray) -> np.ndarray:
        pieces = [block[:, span].astype(np.float32, copy=False) for span in self._spans]
        calls = list(zip(self._coded, pieces, strict=True))
        return self._scale * np.sum(self.dispatcher.map(self._kind.to_markers, calls), 0, float)

    def to_individuals(self, effects: np.ndarray) -> np.ndarray:
        scaled = (effects * self._scale).astype(np.float32)
        calls = [(part, scaled) for part in self._coded]
        return np.hstack(self.dispatcher.map(self._kind.to_individuals, calls), dtype=float)

    def operator(self, kernel: Kernel) -> Operator:
        assert kernel.is_linear
        return Operator(lambda v: self.to_individuals(self.to_markers(v)), precision=np.float32)

    def among_markers(self) -> Operator:
        return replace(self.operator(Kernel()), markers=self)

    def cross_products(self, weights: np.ndarray, watched: np.ndarray) -> CrossProducts:
        """A function that multiplies effects by C'WC, and also gives C effects at `watched`."""
        product = (self._by_sums if self.summed else self._by_passes)(weights, watched)

        def times(layout: np.ndarray, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            image, values = product(layout, (effects * self._scale).astype(np.float32))
            return self._scale * image, values

        return times

    def summed_matrix(self, weight: np.ndarray, dtype: type) -> np.ndarray:
        """A new matrix whose lower triangle is C'WC, from the latest sums if they have it."""
        known = [sums for sums in self._sums.values() if sums.has(weight)]
        matrix = (known[0] if known else self._summed(weight[None])).matrix(weight, dtype)
        matrix *= self._scale**2
        return matrix

    def _summed(self, weights: np.ndarray) -> Summed:
        if (key := fingerprint(weights)) not in self._sums:
            self._sums.clear()
            self._sums[key] = Summed(self.markers, self.coding, weights, self.dispatcher)
        return self._sums[key]

    def _by_sums(self, weights: np.ndarray, watched: np.ndarray) -> CrossProducts:
        """Multiply by stored sums. Sets that differ only among `watched` share one."""
        others = [fingerprint(np.delete(row, watched)) for row in weights]
        group = np.unique(others, return_inverse=True)[1]
        largest = np.array([weights[group == k].max(axis=0) for k in range(group.max() + 1)])
        sums = self._summed(largest)
        if not len(watched):
            return lambda layout, effects: (sums.times(group[layout], effects), effects[:, :0])
        coded = in_memory(self.markers.select(watched), self.coding)
        lacking = (largest[:, watched][group] - weights[:, watched]).astype(np.float32)

        def times(layout: np.ndarray, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values = coded.to_individuals(effects)
            image = sums.times(group[layout], effects) - coded.to_markers(values * lacking[layout])
            return image, values

        return times

    def _by_passes(self, weights: np.ndarray, watched: np.ndarray) -> CrossProducts:
        """Multiply by passing over all the individuals each time."""
        is_watched = np.isin(np.arange(weights.shape[1]), watched)
        calls = [(weights[:, span].astype(np.float32), is_watched[span]) for span in self._spans]
        kept = list(zip(self._coded, self.dispatcher.keep(_together, calls), strict=True))

        def times(layout: np.ndarray, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            found = self.dispatcher.map(_there_and_back, [(*k, layout, effects) for k in kept])
            images, values = zip(*found, strict=True)
            return np.sum(images, 0, float), np.hstack(values)

        return times


def _together(*arrays: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the arguments, so that `Dispatcher.keep` leaves them on a worker."""
    return arrays


def _there_and_back(
    coded: CodedMarkers, kept: tuple[np.ndarray, ...], layout: np.ndarray, effects: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    weights, is_watched = kept
    values = coded.to_individuals(effects)
    return coded.to_markers(values * weights[layout]), values[:, is_watched]
