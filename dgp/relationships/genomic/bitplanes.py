"""Z W Z' of hard calls by population counts, for the markers' weights W.

Write t = call - 1, m for the marker means of t, and A for the matrix that is m at a missing call
and 0 elsewhere. With t = 0 at missing calls, Z = T + A - 1 m', and so

    Z W Z' = T W T' + A W (T + A/2)' + (T + A/2) W A' - r 1' - 1 r' + m'W m,   r = (T + A) W m.

The counts in T W T' are exact, and the terms in A cost one row operation per missing call.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dgp.devices import CPU, Device
from dgp.genotypes.markers import Markers

from .coding import Coding
from .counts import WORDS_AT_ONCE, device_counts
from .weights import WeightGroups

# Past this share of missing calls, the sparse correction costs more than a dense product.
MOST_MISSING = 0.15
MOST_BITS = 3.5  # per marker; past this, so do the groups of weights
MOST_MISSING_WEIGHT = 2.0  # per call; the correction's rounding grows with it


@dataclass(frozen=True)
class Packed:
    """Some individuals' calls at two bits each."""

    planes: np.ndarray
    moments: np.ndarray  # m and W m, by marker
    margin: np.ndarray  # r - m'W m / 2, by individual
    missing_starts: np.ndarray
    missing_markers: np.ndarray
    groups: WeightGroups | None  # None where W is the identity

    def __sizeof__(self) -> int:
        return self.planes.nbytes + self.moments.nbytes + self.missing_markers.nbytes


def has_planes(markers: Markers, coding: Coding) -> bool:
    """Whether the coded markers are a linear function of calls that two bits can hold."""
    diploid_at_most = markers.hard_calls and markers.ploidy is not None and markers.ploidy <= 2
    return diploid_at_most and coding != "dominance"


def pack(markers: Markers, coding: Coding) -> Packed | None:
    """The calls as bit planes, or None where a dense product is the better way."""
    if not has_planes(markers, coding) or markers.missing_share >= MOST_MISSING:
        return None
    if coding == "additive":
        return _pack(markers, None)
    groups = WeightGroups.of(weights := markers.sd**-2.0)
    compact = groups.members.size <= MOST_BITS * markers.n_markers
    precise = markers.missing_share * weights.mean() <= MOST_MISSING_WEIGHT
    return _pack(markers, groups) if compact and precise else None


def cross_product(rows: Markers, columns: Markers, coding: Coding) -> tuple[np.ndarray, np.ndarray]:
    """Which of the `rows` suit bit planes, and for those Z_rows Z_columns'."""
    suited = np.zeros(rows.n_individuals, bool)
    if coding == "additive" and has_planes(rows, coding) and has_planes(columns, coding):
        missing, highest = np.zeros((2, rows.n_individuals), np.int32)
        for _, calls in rows.blocks():
            missing += (calls < 0).sum(axis=0, dtype=np.int32)
            np.maximum(highest, calls.max(axis=0), out=highest)
        suited = (missing < MOST_MISSING * rows.n_markers) & (highest <= 2)
    if not suited.any() or columns.missing_share >= MOST_MISSING:
        return np.zeros_like(suited), np.empty((0, columns.n_individuals))
    return suited, product(_pack(rows.select(suited), None), _pack(columns, None))


def _in_whole_words(markers: Markers, word: int) -> Iterator[tuple[int, np.ndarray]]:
    """Blocks of calls with their first markers, which lie alike however the store is cut."""
    rest = np.empty((0, markers.n_individuals), np.int8)
    for span, block in markers.blocks():
        calls = np.concatenate([rest, block]) if len(rest) else block
        whole = len(calls) if span.stop == markers.n_markers else len(calls) // word * word
        yield span.start - len(rest), calls[:whole]
        rest = calls[whole:]


def _pack(markers: Markers, groups: WeightGroups | None) -> Packed:
    from . import _bitplanes as loops

    n, p, words = markers.n_individuals, markers.n_markers, -(-markers.n_markers // loops.WORD)
    planes = aligned_zeros((-(-n // loops.STRIP), words, 2, loops.STRIP))
    moments, margin = np.zeros((words * loops.WORD, 2)), np.zeros(n)
    moments[:p] = markers.mean[:, None] - 1
    if groups:
        moments[:p, 1] *= groups.totals()
    for first, calls in _in_whole_words(markers, loops.WORD):
        loops.pack(calls, moments[first:], planes, first // loops.WORD, margin)
    margin -= np.vecdot(*moments.T) / 2
    n_missing = int(np.bitwise_count(planes[:, :, 1] & ~planes[:, :, 0]).sum())
    starts, missing = loops.list_missing(planes, n_missing)
    return Packed(planes, moments, margin, starts, missing, groups)


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    size = int(np.prod(shape))
    spare = np.zeros(size + 8, np.uint64)
    return spare[-spare.ctypes.data % 64 // 8 :][:size].reshape(shape)


def product(rows: Packed, columns: Packed | None = None, device: Device = CPU) -> np.ndarray:
    """Z_rows W Z_columns', or Z_rows W Z_rows'."""
    from . import _bitplanes as loops

    other = columns or rows
    n, m = len(rows.margin), len(other.margin)
    out = _counts(rows, columns, device)[:n, :m] - rows.margin[:, None]
    out -= other.margin
    if len(rows.missing_markers):
        correction = _correction(rows, other)[:n, :m]
        out += correction
        if columns is None:
            out += correction.T
    if columns is None:
        loops.mirror(out)
    elif len(columns.missing_markers):
        out += _correction(columns, rows)[:m, :n].T
    return out


def _counts(rows: Packed, columns: Packed | None, device: Device) -> np.ndarray:
    """T_rows W T_columns'. Planes regrouped by weight are larger, so they are not kept."""
    from . import _bitplanes as loops
    from ._lookups import fastest_multiply

    sides = [side.planes for side in (rows, columns) if side]
    if not rows.groups:
        if device.is_numpy:
            return fastest_multiply()(sides[0], sides[-1], columns is None)
        run = min(words := rows.planes.shape[1], WORDS_AT_ONCE)
        return device_counts(sides[0], sides[-1], run, np.ones(-(-words // run)), device)
    bits = rows.groups.members.reshape(-1, loops.WORD)
    grouped = [aligned_zeros((len(planes), len(bits), *planes.shape[2:])) for planes in sides]
    for planes, out in zip(sides, grouped, strict=True):
        loops.regroup(planes, bits, out)
    if device.is_numpy:
        return loops.multiply_groups(grouped[0], grouped[-1], rows.groups.weight, columns is None)
    return device_counts(grouped[0], grouped[-1], loops.GROUP_WORDS, rows.groups.weight, device)


def _correction(rows: Packed, columns: Packed) -> np.ndarray:
    from . import _bitplanes as loops

    n_rows = len(rows.planes) * loops.STRIP
    return loops.correct_missing(
        rows.missing_starts, rows.missing_markers, columns.planes, rows.moments, n_rows
    )
