"""Files in which any block of markers can be read without those before it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from . import labels
from .source import MarkerBlock


class CallFile(Protocol):
    """A file's calls without their labels: small enough to send to a worker."""

    @property
    def path(self) -> Path: ...

    @property
    def n_markers(self) -> int: ...

    @property
    def dtype(self) -> type: ...

    def blocks(self, starts: range) -> Iterator[np.ndarray]:
        """From each of `starts`, the (markers, samples) calls of the next `starts.step` markers."""


class SeekableSource(ABC):
    """A `GenotypeSource` whose import can be split, because its `calls` are read on their own."""

    calls: CallFile

    @abstractmethod
    def _markers(self) -> Iterator[labels.Marker]: ...

    def labels(self, n_markers: int) -> Iterator[MarkerBlock]:
        """Like `blocks`, but with no samples in them, so the calls are not read."""
        for number, batch in enumerate(labels.batches(self._markers(), n_markers)):
            yield labels.marker_block(batch, np.empty((len(batch), 0), np.int8), number * n_markers)

    def blocks(self, n_markers: int) -> Iterator[MarkerBlock]:
        calls = self.calls.blocks(range(0, self.calls.n_markers, n_markers))
        for block, dosage in zip(self.labels(n_markers), calls, strict=True):
            yield replace(block, dosage=dosage)
