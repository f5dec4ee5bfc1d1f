"""The standardised markers of a path. Calls take a few bits each, and are decoded row by row."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from dgp.solvers.simd.lanes import LANES, entry, inlined
from dgp.solvers.simd.vectors import fused, load, store, to_float32, where

ROW_MULTIPLE = 64  # leaves the vector loops no remainder
WORD_BITS = 32
BLOCK_VALUES = 2**17  # that are decoded at once, and stay in the second-level cache

Blocks = Iterable[tuple[slice, np.ndarray]]  # (markers, records), for consecutive spans of markers


def padded_zeros(rows: int, records: int, dtype: type = np.float32) -> np.ndarray:
    """Zeros with room for `records` in each row, and every row at the start of a cache line."""
    width = -(-records // ROW_MULTIPLE) * ROW_MULTIPLE
    flat: np.ndarray = np.zeros(rows * width + ROW_MULTIPLE, dtype)
    first = -flat.ctypes.data % 64 // flat.itemsize
    return flat[first : first + rows * width].reshape(rows, width)


def call_bits(ploidy: int | None) -> int:
    """Enough for the calls up to `ploidy`, and for all ones, which is a missing call."""
    return next((bits for bits in (2, 4) if ploidy and ploidy < 2**bits - 1), 8)


class Predictors(NamedTuple):
    """Either `values`, or `words` from which a marker's values are call × scale + shift."""

    values: np.ndarray  # (markers, padded records); no rows if packed
    words: np.ndarray  # (markers, runs, LANES): call s LANES + k of a run is slot s of word k
    bits: int
    scale: np.ndarray
    shift: np.ndarray

    @classmethod
    def of_values(cls, blocks: Blocks, n_markers: int, n: int) -> "Predictors":
        values, none = padded_zeros(n_markers, n), np.empty(0, np.float32)
        for span, block in blocks:
            values[span, :n] = block
        return cls(values, np.empty((0, 0, LANES), np.uint32), 0, none, none)

    @classmethod
    def of_calls(
        cls, blocks: Blocks, n: int, mean: np.ndarray, sd: np.ndarray, ploidy: int | None
    ) -> "Predictors":
        """From calls of 0 to `ploidy`, or to 127. A missing one is -1, and takes the mean."""
        bits = call_bits(ploidy)
        words = np.full((len(mean), -(-n * bits // (WORD_BITS * LANES)), LANES), ~np.uint32(0))
        for span, calls in blocks:
            _pack(calls, bits, words[span])
        scale, shift = np.array([1 / sd, -mean / sd], np.float32)
        return cls(padded_zeros(0, n), words, bits, scale, shift)

    @property
    def n_markers(self) -> int:
        return len(self.values) + len(self.words)

    def blocks(self, markers: np.ndarray | None = None) -> Iterator[tuple[slice, np.ndarray]]:
        """Spans of `markers`, or of all, with their padded values. Each overwrites the last."""
        chosen = np.arange(self.n_markers) if markers is None else markers
        step = (
            max(BLOCK_VALUES // self.values.shape[1] // 6, 2) * 6
        )  # as `multiply_rows` takes them
        scratch = padded_zeros(step, self.values.shape[1]) if self.bits else self.values
        for top in range(0, len(chosen), step):
            span = slice(top, top + step)
            if self.bits:
                _decode_rows(self, chosen[span], scratch)
                yield span, scratch[: len(chosen[span])]
            else:
                yield span, self.values[span if markers is None else chosen[span]]


@entry
def _pack(calls: np.ndarray, bits: int, words: np.ndarray) -> None:
    """Clear the bits of `words` that each call lacks. The rest stay missing."""
    n, slots, missing = calls.shape[1], WORD_BITS // bits, (1 << bits) - 1
    for j in range(len(calls)):
        for vector in range(-(-n // LANES)):
            run, slot = divmod(vector, slots)
            some, word = calls[j, vector * LANES : (vector + 1) * LANES], words[j, run]
            for k in range(len(some)):
                word[k] ^= (~some[k] & missing) << slot * bits


@inlined
def decode(X: Predictors, j: int, out: np.ndarray) -> None:
    """Packed marker j's values, into a padded row."""
    words, scale, shift = X.words[j], X.scale[j], X.shift[j]
    slots, missing, vectors = WORD_BITS // X.bits, (1 << X.bits) - 1, len(out) // LANES
    for run in range(len(words)):
        word = load(words, run * LANES, LANES)
        for vector in range(run * slots, min((run + 1) * slots, vectors)):
            call, word = to_float32(word & missing), word >> X.bits
            store(out, vector * LANES, where(call < missing, fused(call, scale, shift), 0.0))


@entry
def _decode_rows(X: Predictors, markers: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(markers)):
        decode(X, markers[row], out[row])
