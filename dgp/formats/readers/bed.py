"""PLINK 1 binary files: .bed with its .bim and .fam."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dgp.errors import InputError
from dgp.formats import labels
from dgp.formats.files import DamagedFile, beside, decoding
from dgp.formats.lines import TextFile
from dgp.formats.seekable import SeekableSource
from dgp.formats.source import MISSING, MarkerBlock, ReadOptions

from . import plink

MARKER_MAJOR, SAMPLE_MAJOR = b"\x6c\x1b\x01", b"\x6c\x1b\x00"

# A byte holds four calls, lowest bits first. Its four counts of A1 are looked up as one word.
_COUNT_OF_A1 = np.array([2, MISSING, 1, 0], dtype=np.int8)
_FOUR_CALLS = _COUNT_OF_A1[np.arange(256)[:, None] >> [0, 2, 4, 6] & 3].view(np.uint32).ravel()


def companions(path: Path) -> list[Path]:
    return [beside(path, ending, ending.upper()) for ending in (".bed", ".bim", ".fam")]


def _unpack(packed: np.ndarray) -> np.ndarray:
    calls = np.empty(packed.shape, dtype=np.uint32)
    step = max(1, 2**15 // packed.shape[1])  # take widens its indices: keep them in the cache
    for start in range(0, len(packed), step):
        rows = slice(start, start + step)
        np.take(_FOUR_CALLS, packed[rows], out=calls[rows], mode="wrap")
    return calls.view(np.int8)


@dataclass(frozen=True)
class Calls:
    path: Path
    n_markers: int
    n_samples: int
    is_marker_major: bool
    dtype: type = np.int8

    @property
    def row_bytes(self) -> int:
        return -(-(self.n_samples if self.is_marker_major else self.n_markers) // 4)

    def __call__(self, start: int, count: int) -> np.ndarray:
        """The (count, samples) calls from marker `start` on."""
        n_samples, width = self.n_samples, self.row_bytes
        if self.is_marker_major:
            packed = np.fromfile(self.path, np.uint8, count * width, offset=3 + start * width)
            calls = _unpack(packed.reshape(count, width))[:, :n_samples]
        else:
            packed = np.memmap(self.path, np.uint8, "r", offset=3, shape=(n_samples, width))
            calls = _unpack(packed[:, start // 4 : -(-(start + count) // 4)])
            calls = calls[:, start % 4 : start % 4 + count].T
        return np.ascontiguousarray(calls)

    def blocks(self, starts: range) -> Iterator[np.ndarray]:
        return (self(start, min(starts.step, self.n_markers - start)) for start in starts)


class Source(SeekableSource):
    calls: Calls
    reading = "PLINK bed, counts of allele A1"

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, bim, fam = companions(path)
        self._bim = TextFile(bim, options)
        self.sample_id = plink.sample_ids(fam, plink.records(TextFile(fam, options), plink.MORE))
        self.ploidy = labels.check_ploidy(self.path, 2, options)
        lines = (line for _, line in self._bim.lines())
        self._n_markers = sum(not (line.isspace() or line.startswith("#")) for line in lines)
        if not self._n_markers:
            raise labels.no_markers(bim)
        with decoding(self.path, "PLINK bed"), self.path.open("rb") as stream:
            layout = stream.read(3)
        if layout not in (MARKER_MAJOR, SAMPLE_MAJOR):
            raise InputError(f"{self.path} is not a PLINK bed file: its first bytes are wrong.")
        self.is_marker_major = layout == MARKER_MAJOR
        shape = self._n_markers, len(self.sample_id)
        self.calls = Calls(self.path.absolute(), *shape, self.is_marker_major)
        rows, self.row_bytes = shape[0 if self.is_marker_major else 1], self.calls.row_bytes
        self._check_size(3 + rows * self.row_bytes)

    def _check_size(self, expected: int) -> None:
        if (size := self.path.stat().st_size) != expected:
            raise DamagedFile(
                f"{self.path} has {size:,} bytes, but {len(self.sample_id):,} samples and "
                f"{self._n_markers:,} markers take {expected:,}. It is truncated, or its .bim or "
                ".fam belongs to another file."
            )

    def _markers(self) -> Iterator[labels.Marker]:
        return plink.markers(self._bim.path, plink.records(self._bim, (6, 5)), has_alleles=True)

    def markers(self) -> MarkerBlock:
        """Every marker's labels, for no samples: the calls are not read."""
        return next(self.labels(self._n_markers))


open_source = Source
