"""Compiled products with markers held as patterns, for one vector in each lane.

A byte of `codes` is one individual's pattern in a group of markers: a number whose digits are the
levels of its calls. `values` is (groups, digits, levels), and a marker's row of `effects` or `dots`
is its place in the first two axes.
"""

import numpy as np
from numba import njit

from dgp.solvers.simd.lanes import add, entry, every, fill, get, inlined, put

TABLE = 256 + 7  # rows: one for each pattern, and some so that like rows differ in their cache sets
AT_ONCE = 16  # groups; with fewer, each sum waits for the last individual's of the same pattern
STRIP = 8192  # individuals, whose vectors stay in the second


@entry
def encode(calls: np.ndarray, first: int, lowest: int, powers: np.ndarray, out: np.ndarray) -> None:
    """Add the digits of a (markers, individuals) block that starts at marker `first`."""
    for j in range(len(calls)):
        group, digit = divmod(first + j, len(powers))
        marker, code, power = calls[j], out[group], np.uint8(powers[digit])
        for i in range(len(marker)):
            code[i] += np.uint8(marker[i] - lowest) * power


@njit(nogil=True, cache=True)
def encode_across(calls: np.ndarray, first: int, levels: int, digits: int, out: np.ndarray) -> None:
    """The same for groups of individuals, whose patterns are the rows of `out`."""
    n, length = calls.shape[1], 512 * digits  # so that the rows being written stay in the cache
    running = np.empty(length, np.uint8)
    for start in range(0, n, length):
        for j in range(len(calls)):
            marker = calls[j, start : start + length]
            running[:] = 0
            for digit in range(digits):  # a pattern at every position, since that vectorises
                later, power = marker[digit:], np.uint8(levels**digit)
                for i in range(len(later)):
                    running[i] += np.uint8(later[i]) * power
            for group in range(-(-len(marker) // digits)):
                out[np.uintp(start // digits + group), first + j] = running[
                    np.uintp(group * digits)
                ]


@inlined
def _tabulate(values: np.ndarray, effects: np.ndarray, table: np.ndarray) -> None:
    """Every pattern's score, built up digit by digit."""
    put(table, 0, every(0.0))
    size, levels = 1, values.shape[1]
    for digit in range(len(values)):
        for level in range(levels - 1, -1, -1):
            term = get(effects, digit) * values[digit, level]
            for k in range(size):
                put(table, level * size + k, get(table, k) + term)
        size *= levels


@inlined
def _reduce(values: np.ndarray, table: np.ndarray, dots: np.ndarray) -> None:
    """The transpose of `_tabulate`, added to `dots`."""
    levels = values.shape[1]
    size = levels ** len(values)
    for digit in range(len(values) - 1, -1, -1):
        size //= levels
        for level in range(levels):
            total = every(0.0)
            for k in range(size):
                entry_sum = get(table, level * size + k)
                total += entry_sum
                if level:
                    add(table, k, entry_sum)
            add(dots, digit, total * values[digit, level])


@inlined
def _strip_length(n: int) -> int:
    return -(-n // -(-n // STRIP))


@entry
def to_individuals(
    codes: np.ndarray, values: np.ndarray, effects: np.ndarray, out: np.ndarray, tables: np.ndarray
) -> None:
    """out += C effects."""
    n, digits = codes.shape[1], values.shape[1]
    length = _strip_length(n)
    for start in range(0, n, length):
        for g in range(0, len(codes), AT_ONCE):
            for k in range(AT_ONCE):
                _tabulate(values[g + k], effects[(g + k) * digits :], tables[k * TABLE :])
            group_codes = codes[g:]
            for i in range(np.uintp(start), np.uintp(min(start + length, n))):
                total = get(out, i)
                for k in range(AT_ONCE):
                    total += get(tables, k * TABLE + group_codes[k, i])
                put(out, i, total)


@entry
def to_markers(
    codes: np.ndarray, values: np.ndarray, vectors: np.ndarray, dots: np.ndarray, tables: np.ndarray
) -> None:
    """dots += C' vectors, from the vectors' sums by pattern."""
    n, digits = codes.shape[1], values.shape[1]
    length = _strip_length(n)
    for start in range(0, n, length):
        for g in range(0, len(codes), AT_ONCE):
            fill(tables, 0.0)
            group_codes = codes[g:]
            for i in range(np.uintp(start), np.uintp(min(start + length, n))):
                vector = get(vectors, i)
                for k in range(AT_ONCE):
                    add(tables, k * TABLE + group_codes[k, i], vector)
            for k in range(AT_ONCE):
                _reduce(values[g + k], tables[k * TABLE :], dots[(g + k) * digits :])
