"""Compiled loops for the cross-product of 0/1/2 calls held as bits.

With t = call - 1, plane 0 holds t != 0 and plane 1 holds t > 0. A missing call sets plane 1 alone,
which makes it t = 0 in the product. For both = plane0_i & plane0_j,

    t_i . t_j = popcount(both) - 2 popcount(both & (plane1_i ^ plane1_j)).

Planes are (strips, words, 2, STRIP): a vector holds one word of STRIP individuals, so a row of
the product accumulates in registers with no horizontal sums.
"""

from typing import Any

import numpy as np
from numba import njit

from dgp.solvers.simd.vectors import load, popcount, reinterpret, splat, store

from .weights import GROUP

STRIP = 16
BOTH_PLANES = 2 * STRIP
WORD = 64
GROUP_WORDS = GROUP // WORD
CACHED_WORDS = 1024  # a strip of this many words stays in the second-level cache
PANEL_WORDS = 16  # and so does a panel of this many words, decoded to float32
PANEL = 128
# A small integer added to this number's bits is added to its value: AVX2 has no conversion.
OFFSET, OFFSET_BITS = 1.5 * 2**52, 0x4338000000000000


@njit(nogil=True, cache=True)
def pack(
    calls: np.ndarray, moments: np.ndarray, planes: np.ndarray, first_word: int, margin: np.ndarray
) -> None:
    """Set the bits of a (markers, individuals) block, and add t . w m to each `margin`.

    `moments` has each marker's mean m, and w m for its weight w.
    """
    n = calls.shape[1]
    outer, upper = np.empty(n, np.uint64), np.empty(n, np.uint64)
    for word in range((len(calls) + WORD - 1) // WORD):
        outer[:] = upper[:] = 0
        for j in range(word * WORD, min((word + 1) * WORD, len(calls))):
            marker, bit = calls[j], np.uint64(1) << np.uint64(j % WORD)
            centre, weighted = moments[j]
            for i in range(n):
                call = marker[i]
                outer[i] |= bit if (call & 1) == 0 else np.uint64(0)
                upper[i] |= bit if (call & 2) != 0 else np.uint64(0)
                margin[i] += weighted * (centre if call < 0 else call - 1.0)
        for i in range(n):
            planes[i // STRIP, first_word + word, 0, i % STRIP] = outer[i]
            planes[i // STRIP, first_word + word, 1, i % STRIP] = upper[i]


@njit(nogil=True, cache=True)
def pack_across(
    calls: np.ndarray,
    members: np.ndarray,
    mean: np.ndarray,
    first: int,
    planes: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Like `pack`, with the roles exchanged: the bits are `members`, for markers from `first` on.

    `planes[1]`, if there is one, has t = 1 at missing calls. `sums` gains t, or else the `mean`.
    """
    words, lowest = planes.shape[2], np.uint64(0x0101010101010101)
    chosen = np.ones(words * WORD, np.int8)
    eights = chosen.view(np.uint64)
    for j in range(len(calls)):
        marker, (strip, lane) = calls[j], divmod(first + j, STRIP)
        for i in range(len(members)):
            chosen[i] = marker[np.uintp(members[i])]
        total = gaps = 0
        for call in chosen:
            total, gaps = total + (call - 1), gaps + (call < 0)
        sums[first + j] += total + gaps * (2 + mean[j])
        for word in range(words):
            outer = upper = absent = np.uint64(0)
            for k in range(8):  # any order of the bits serves, if it is every marker's
                eight, shift = eights[np.uintp(8 * word + k)], np.uint64(k)
                outer |= (~eight & lowest) << shift
                upper |= (eight >> np.uint64(1) & lowest) << shift
                absent |= (eight >> np.uint64(7) & lowest) << shift
            planes[0, strip, word, 0, lane], planes[0, strip, word, 1, lane] = outer, upper
            if len(planes) > 1:
                planes[1, strip, word, 0, lane] = planes[1, strip, word, 1, lane] = absent


@njit(inline="always")
def _count(planes: np.ndarray, at: int, outer: Any, upper: Any, shared: Any, opposed: Any) -> Any:
    both = outer & splat(planes[at], STRIP)
    differ = both & (upper ^ splat(planes[at + STRIP], STRIP))
    return shared + popcount(both), opposed + popcount(differ)


@njit(inline="always")
def _as_float(shared: Any, opposed: Any) -> Any:
    return reinterpret(shared - opposed - opposed, np.float64) - OFFSET


@njit(inline="always")
def _add(out: np.ndarray, at: int, total: Any) -> None:
    store(out, at, load(out, at, STRIP) + total)


@njit(nogil=True, cache=True)
def multiply(rows: np.ndarray, columns: np.ndarray, lower_only: bool) -> np.ndarray:
    """T_rows T_columns', padded to whole strips."""
    weight = np.ones(-(-rows.shape[1] // CACHED_WORDS))
    return _by_runs(rows, columns, CACHED_WORDS, weight, lower_only)


@njit(nogil=True, cache=True)
def multiply_groups(
    rows: np.ndarray, columns: np.ndarray, weight: np.ndarray, lower_only: bool
) -> np.ndarray:
    """The same with a `weight` for each group of words. Their known number unrolls the loop."""
    return _by_runs(rows, columns, GROUP_WORDS, weight, lower_only)


@njit(inline="always")
def _by_runs(
    rows: np.ndarray, columns: np.ndarray, run: int, weight: np.ndarray, lower_only: bool
) -> np.ndarray:
    """Four rows at a time, with one `weight` for each `run` of words."""
    words, width, step = rows.shape[1], len(columns) * STRIP, 2 * STRIP
    out = np.zeros((len(rows) * STRIP, width))
    flat, cached = rows.reshape(-1), CACHED_WORDS // run
    for first in range(0, len(weight), cached):
        for strip in range(len(columns)):
            for i in range(strip * STRIP if lower_only else 0, len(out), 4):
                t0 = t1 = t2 = t3 = splat(0.0, STRIP)
                for k in range(first, min(first + cached, len(weight))):
                    s0 = s1 = s2 = s3 = splat(np.uint64(OFFSET_BITS), STRIP)
                    o0 = o1 = o2 = o3 = splat(np.uint64(0), STRIP)
                    for place in range(run if run == GROUP_WORDS else min(run, words - k * run)):
                        word = k * run + place
                        at = (strip * words + word) * step
                        outer, upper = load(columns, at, STRIP), load(columns, at + STRIP, STRIP)
                        four = flat[np.uintp(((i // STRIP) * words + word) * step + i % STRIP) :]
                        s0, o0 = _count(four, 0, outer, upper, s0, o0)
                        s1, o1 = _count(four, 1, outer, upper, s1, o1)
                        s2, o2 = _count(four, 2, outer, upper, s2, o2)
                        s3, o3 = _count(four, 3, outer, upper, s3, o3)
                    t0, t1 = t0 + _as_float(s0, o0) * weight[k], t1 + _as_float(s1, o1) * weight[k]
                    t2, t3 = t2 + _as_float(s2, o2) * weight[k], t3 + _as_float(s3, o3) * weight[k]
                at = i * width + strip * STRIP
                _add(out, at, t0)
                _add(out, at + width, t1)
                _add(out, at + 2 * width, t2)
                _add(out, at + 3 * width, t3)
    return out


@njit(nogil=True, cache=True)
def regroup(planes: np.ndarray, bits: np.ndarray, out: np.ndarray) -> None:
    """Fill each word of `out` from the bits that a row of `bits` names; -1 names none."""
    for strip in range(len(planes)):
        source, target = planes[strip], out[strip]
        for word in range(len(bits)):
            both = splat(np.uint64(0), BOTH_PLANES)
            for bit in bits[word]:
                if bit >= 0:
                    loaded = load(source, (bit >> 6) * BOTH_PLANES, BOTH_PLANES)
                    both = (both << 1) | ((loaded >> (bit & 63)) & 1)
            store(target, word * BOTH_PLANES, both)


@njit(nogil=True, cache=True)
def list_missing(planes: np.ndarray, n_missing: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each (panel of words, individual) starts in the list, and its missing markers."""
    n, words = len(planes) * STRIP, planes.shape[1]
    starts = np.zeros((words + PANEL_WORDS - 1) // PANEL_WORDS * n + 1, np.int64)
    markers, count = np.empty(n_missing, np.uint16), 0
    for first in range(0, words, PANEL_WORDS):
        for i in range(n):
            for word in range(first, min(first + PANEL_WORDS, words)):
                bits = planes[i // STRIP, word, 1, i % STRIP]
                bits &= ~planes[i // STRIP, word, 0, i % STRIP]
                while bits:
                    lowest = bits & -bits
                    exponent = (np.float64(lowest).view(np.int64) >> 52) - 1023
                    markers[count] = (word - first) * WORD + exponent
                    bits ^= lowest
                    count += 1
            starts[first // PANEL_WORDS * n + i + 1] = count
    return starts, markers


@njit(inline="always")
def _decode(
    planes: np.ndarray, moments: np.ndarray, left: int, first: int, panel: np.ndarray
) -> None:
    """panel[j, i] = w_j m_j (t_ij + m_j / 2 where missing), for PANEL individuals."""
    halves = np.zeros((2, 2, PANEL), np.uint32)
    for word in range(first, min(first + PANEL_WORDS, planes.shape[1])):
        for i in range(min(PANEL, len(planes) * STRIP - left)):
            for plane in range(2):
                bits = planes[(left + i) // STRIP, word, plane, i % STRIP]
                halves[0, plane, i], halves[1, plane, i] = bits, bits >> np.uint64(32)
        for j in range(WORD):
            mean, weighted = moments[word * WORD + j]
            centre, absent = np.float32(weighted), np.float32(weighted * mean / 2)
            bit, row = np.uint32(1 << j % 32), (word - first) * WORD + j
            for i in range(len(panel[0])):
                upper = np.uint32(halves[j // 32, 1, i] & bit) != 0
                if np.uint32(halves[j // 32, 0, i] & bit):
                    panel[row, i] = centre if upper else -centre
                else:
                    panel[row, i] = absent if upper else np.float32(0)


@njit(nogil=True, cache=True)
def correct_missing(
    starts: np.ndarray, markers: np.ndarray, columns: np.ndarray, moments: np.ndarray, n_rows: int
) -> np.ndarray:
    """A_rows W (T + A / 2)_columns', where A is the marker's mean at a missing call and else 0."""
    width = len(columns) * STRIP
    out, sums = np.empty((n_rows, width), np.float32), np.empty((n_rows, PANEL), np.float32)
    spare = np.empty(PANEL_WORDS * WORD * PANEL + 16, np.float32)
    skip = (64 - spare.ctypes.data % 64) // 4  # so that no vector straddles two cache lines
    panel = spare[np.intp(skip) :][: len(spare) - 16].reshape(-1, PANEL)
    for left in range(0, width, PANEL):
        sums[:] = 0
        for first in range(0, columns.shape[1], PANEL_WORDS):
            _decode(columns, moments, left, first, panel)
            panel_starts = starts[first // PANEL_WORDS * n_rows :]
            for i in range(n_rows):
                total = splat(np.float32(0), PANEL)
                for k in range(panel_starts[i], panel_starts[i + 1]):
                    total += load(panel, markers[np.uintp(k)] * PANEL, PANEL)
                store(sums, i * PANEL, load(sums, i * PANEL, PANEL) + total)
        for i in range(n_rows):
            for k in range(min(PANEL, width - left)):
                out[i, left + k] = sums[i, k]
    return out


@njit(nogil=True, cache=True)
def mirror(square: np.ndarray) -> None:
    """Copy the lower triangle onto the upper, in blocks that stay in cache."""
    for top in range(0, len(square), 32):
        for j in range(min(top + 32, len(square))):
            for i in range(max(top, j + 1), min(top + 32, len(square))):
                square[j, i] = square[i, j]
