"""Genotypes laid out so that one pass over the individuals serves a whole block of markers.

Adjacent markers form a group while the individuals show few distinct patterns of calls across
them, and two groups form a block. A marker's product with the residuals then needs only their sums
by pattern, and a change of effects is one looked-up value per individual. With continuous dosages
every individual is a pattern of its own.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from dgp.solvers.simd.lanes import LANES, every, expect, inlined, routine
from dgp.solvers.simd.vectors import fused, load, store

from .widths import FEW, add, fill, get, put

TILE = 8  # markers whose products are summed in registers together
WIDEST_GROUP = 2 * TILE
WIDEST_BLOCK = 2 * WIDEST_GROUP
WORD = 8  # individuals whose patterns are read at once
PIECE = 1024  # markers that are grouped at a time
MOST_PATTERNS = 128  # a block's four tables then stay in the first-level cache


class Design(NamedTuple):
    starts: np.ndarray  # (groups + 1,) each group's first marker
    sizes: np.ndarray  # (groups,) patterns
    offsets: np.ndarray  # (groups,) each group's first row of `values`
    values: np.ndarray  # (group × tile × pattern, TILE) centred dosages
    codes: np.ndarray  # (groups, words) a byte for each one's pattern; no words for dosages


def pattern_design(blocks: Iterable[np.ndarray], mean: np.ndarray, rows: np.ndarray) -> Design:
    """The design for (markers, individuals) calls below 16, with -1 for missing.

    Only `rows` are kept, but all individuals decide the groups: the order of every sum, and so
    its rounding, is then the same whichever rows a batch needs.
    """
    pieces: list[tuple[np.ndarray, ...]] = []
    whole_words = np.pad(rows, (0, -len(rows) % WORD))
    for calls in _recut(blocks):
        limit = int(np.clip(calls.shape[1] // 16, 32, MOST_PATTERNS))
        widths, sizes = np.zeros((2, len(calls)), np.int64)
        codes = np.empty(calls.shape, np.uint8)
        examples = np.zeros((len(calls), MOST_PATTERNS), np.int64)
        count = _group(calls, limit, widths, sizes, codes, examples)
        values = np.zeros((int(-(-widths // TILE) @ sizes), TILE), np.float32)
        _tabulate(calls, mean[len(pieces) * PIECE :], widths[:count], sizes, examples, values)
        words = codes[:count].take(whole_words, axis=1).view("<u8")
        pieces.append((widths[:count], sizes[:count], values, words))
    return _assemble(*map(np.concatenate, zip(*pieces, strict=True)))


def _recut(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The same markers in pieces of one size, so that a store's chunks do not decide the groups."""
    markers = chain.from_iterable(blocks)
    while piece := list(islice(markers, PIECE)):
        yield np.array(piece)


def dense_design(blocks: Iterable[np.ndarray], n_markers: int, n_rows: int) -> Design:
    """The design for (markers, rows) centred values."""
    values = np.zeros((-(-n_markers // TILE), n_rows, TILE), np.float32)
    for j, marker in enumerate(chain.from_iterable(blocks)):
        values[j // TILE, :, j % TILE] = marker
    widths = np.minimum(n_markers - TILE * np.arange(len(values)), TILE)
    codes = np.empty((len(values), 0), np.uint64)
    return _assemble(widths, np.full(len(values), n_rows), values.reshape(-1, TILE), codes)


def _assemble(
    widths: np.ndarray, sizes: np.ndarray, values: np.ndarray, codes: np.ndarray
) -> Design:
    if len(widths) % 2:  # an empty group completes the last block
        widths, sizes = np.append(widths, 0), np.append(sizes, 1)
        codes = np.pad(codes, ((0, 1), (0, 0)))
    lengths = -(-widths // TILE) * sizes
    return Design(np.append(0, widths.cumsum()), sizes, lengths.cumsum() - lengths, values, codes)


@njit(nogil=True, cache=True)
def _group(
    calls: np.ndarray,
    limit: int,
    widths: np.ndarray,
    sizes: np.ndarray,
    codes: np.ndarray,
    examples: np.ndarray,
) -> int:
    """Fill in the groups' widths, sizes, codes and an individual of each pattern; count them."""
    n, group, j = calls.shape[1], 0, 0
    wider, known = np.empty(n, np.uint8), np.empty(MOST_PATTERNS * 32, np.int16)
    while j < len(calls):
        for key in range(32 * max(sizes[group], 1)):
            known[key] = -1
        size, marker, code, begun = 0, calls[j], codes[group], widths[group] > 0
        for i in range(n):
            key = (32 * code[i] if begun else 0) + (marker[i] & 31)
            if known[key] < 0:
                known[key], size = size, size + 1
            wider[i] = known[key]
        if size > limit or widths[group] == WIDEST_GROUP:
            group += 1
            continue
        for i in range(n):
            code[i] = wider[i]
        widths[group], sizes[group], j = widths[group] + 1, size, j + 1
    for each in range(group + 1):
        for i in range(n):
            examples[each, codes[each, i]] = i
    return group + 1


@njit(nogil=True, cache=True)
def _tabulate(
    calls: np.ndarray,
    mean: np.ndarray,
    widths: np.ndarray,
    sizes: np.ndarray,
    examples: np.ndarray,
    values: np.ndarray,
) -> None:
    j, top = 0, 0
    for group in range(len(widths)):
        for place in range(widths[group]):
            for pattern in range(sizes[group]):
                call = calls[j, examples[group, pattern]]
                row = top + place // TILE * sizes[group] + pattern
                values[row, place % TILE] = call - mean[j] if call >= 0 else 0.0
            j += 1
        top += (widths[group] + TILE - 1) // TILE * sizes[group]


class Rows(NamedTuple):
    """The individuals' side of the products. Those outside a lane's training set have weight 0."""

    residual: np.ndarray  # (individuals, chains)
    weights: np.ndarray  # (kinds, chains): the distinct rows, which for folds are few
    kind: np.ndarray  # (individuals,) rows of `weights`
    tables: np.ndarray  # scratch: (max(4 MOST_PATTERNS, individuals), chains)
    steps: np.ndarray  # scratch: (WIDEST_BLOCK + TILE, chains)
    dots: np.ndarray  # scratch, likewise


@routine
def _spread(values: np.ndarray, steps: np.ndarray, out: np.ndarray) -> None:
    """out += values steps, for one tile."""
    s0, s1, s2, s3 = get(steps, 0), get(steps, 1), get(steps, 2), get(steps, 3)
    s4, s5, s6, s7 = get(steps, 4), get(steps, 5), get(steps, 6), get(steps, 7)
    for k in range(len(values)):
        x = values[k]
        low = fused(s3, x[3], fused(s2, x[2], fused(s1, x[1], fused(s0, x[0], get(out, k)))))
        put(out, k, fused(s7, x[7], fused(s6, x[6], fused(s5, x[5], fused(s4, x[4], low)))))


@routine
def _gather(values: np.ndarray, sums: np.ndarray, dots: np.ndarray) -> None:
    """dots = values' sums, for one tile."""
    d0 = d1 = d2 = d3 = d4 = d5 = d6 = d7 = every(0.0)
    for k in range(len(values)):
        x, s = values[k], get(sums, k)
        d0, d1, d2 = fused(s, x[0], d0), fused(s, x[1], d1), fused(s, x[2], d2)
        d3, d4, d5 = fused(s, x[3], d3), fused(s, x[4], d4), fused(s, x[5], d5)
        d6, d7 = fused(s, x[6], d6), fused(s, x[7], d7)
    for place, dot in enumerate((d0, d1, d2, d3, d4, d5, d6, d7)):
        put(dots, place, dot)


@inlined
def _count_rows(design: Design, group: int) -> int:
    """The number of rows of `values` that a group takes."""
    return -(-(design.starts[group + 1] - design.starts[group]) // TILE) * design.sizes[group]


@inlined
def _by_tiles(design: Design, rows: Rows, group: int, table: np.ndarray, spread: bool) -> None:
    """Spread a group's steps over `table`, or gather its dots from `table`."""
    first, top, size = design.starts[group & ~1], design.offsets[group], design.sizes[group]
    for place in range(design.starts[group] - first, design.starts[group + 1] - first, TILE):
        if spread:
            _spread(design.values[top : top + size], rows.steps[place:], table)
        else:
            _gather(design.values[top : top + size], table, rows.dots[place:])
        top += size


@inlined
def _byte(word: np.uint64, place: int) -> np.intp:
    return np.intp(word) >> 8 * place & 255


@inlined
def _pattern(codes: np.ndarray, i: int) -> np.intp:
    return _byte(codes[np.uintp(i // WORD)], i % WORD)


def _pass_at(width: int) -> Any:
    """The pass over the individuals, compiled for one width, which it has no time to test."""

    @inlined
    def pass_word(rows: Rows, words: tuple, first: int, count: int) -> None:
        """Add the first two tables to these individuals' residuals, and those to the last two."""
        tables, residual = rows.tables, rows.residual
        for place in range(count):
            i = first + place
            a = width * _byte(words[0], place)
            b = width * (_byte(words[1], place) + MOST_PATTERNS)
            e = load(residual, width * i, width) + (load(tables, a, width) + load(tables, b, width))
            store(residual, width * i, e)
            weighted = e * load(rows.weights, width * np.intp(rows.kind[np.uintp(i)]), width)
            c = width * (_byte(words[2], place) + 2 * MOST_PATTERNS)
            d = width * (_byte(words[3], place) + 3 * MOST_PATTERNS)
            store(tables, c, load(tables, c, width) + weighted)
            store(tables, d, load(tables, d, width) + weighted)

    @routine
    def pass_by_pattern(codes: np.ndarray, rows: Rows, done: int, due: int) -> None:
        a, b, c, d = codes[2 * done], codes[2 * done + 1], codes[2 * due], codes[2 * due + 1]
        last = len(a) - 1
        for k in range(last):
            pass_word(rows, (a[k], b[k], c[k], d[k]), WORD * k, WORD)
        words = a[last], b[last], c[last], d[last]
        pass_word(rows, words, WORD * last, len(rows.residual) - WORD * last)

    return pass_by_pattern


_narrow_pass, _wide_pass = _pass_at(FEW), _pass_at(LANES)


@routine
def exchange(design: Design, rows: Rows, done: int, due: int) -> None:
    """residual += Z_done steps, then dots = Z_due' W residual, for two blocks of markers."""
    dense = design.codes.shape[1] == 0
    if not dense:
        count = _count_rows(design, 2 * due) + _count_rows(design, 2 * due + 1)
        expect(design.values[design.offsets[2 * due] :][:count])
    for half in range(2):
        table = rows.residual if dense else rows.tables[half * MOST_PATTERNS :]
        for k in range(0 if dense else design.sizes[2 * done + half]):
            put(table, k, every(0.0))
        for k in range(0 if dense else design.sizes[2 * due + half]):
            put(table, 2 * MOST_PATTERNS + k, every(0.0))
        _by_tiles(design, rows, 2 * done + half, table, np.bool_(True))
    if dense:
        for i in range(len(rows.residual)):
            put(rows.tables, i, get(rows.residual, i) * get(rows.weights, rows.kind[i]))
    elif rows.residual.shape[1] == FEW:
        _narrow_pass(design.codes, rows, done, due)
    else:
        _wide_pass(design.codes, rows, done, due)
    for half in range(2):
        table = rows.tables[0 if dense else (2 + half) * MOST_PATTERNS :]
        _by_tiles(design, rows, 2 * due + half, table, np.bool_(False))


@routine
def add_group(design: Design, rows: Rows, group: int, out: np.ndarray) -> None:
    """out += Z_group steps."""
    if design.codes.shape[1] == 0:
        _by_tiles(design, rows, group, out, np.bool_(True))
        return
    fill(rows.tables[: design.sizes[group]], 0.0)
    _by_tiles(design, rows, group, rows.tables, np.bool_(True))
    for i in range(len(out)):
        add(out, i, get(rows.tables, _pattern(design.codes[group], i)))


@routine
def write_marker(design: Design, j: int, out: np.ndarray, lane: int) -> None:
    """Marker j's centred dosages, into one lane."""
    group = np.searchsorted(design.starts, j, side="right") - 1
    tile, place = divmod(j - design.starts[group], TILE)
    values, codes = (
        design.values[design.offsets[group] + tile * design.sizes[group] :],
        design.codes[group],
    )
    for i in range(len(out)):
        out[i, np.uintp(lane)] = values[
            np.uintp(_pattern(codes, i) if len(codes) else i), np.uintp(place)
        ]
