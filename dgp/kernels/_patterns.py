"""Compiled products with markers held as patterns, for one vector in each lane.

A byte of `codes` is one individual's pattern in a group of markers: a number whose digits are the
levels of its calls. `values` is (groups, digits, levels), and a marker's row of `effects` or `dots`
is its place in the first two axes.
"""

import numpy as np

from dgp.solvers.gibbs.lanes import add, entry, every, fill, get, inlined, put

PATTERNS = 256
AT_ONCE = 4  # groups, whose tables stay near the first-level cache
STRIP = 8192  # individuals, whose vectors stay in the second


@entry
def encode(calls: np.ndarray, first: int, lowest: int, powers: np.ndarray, out: np.ndarray) -> None:
    """Add the digits of a (markers, individuals) block that starts at marker `first`."""
    for j in range(len(calls)):
        group, digit = divmod(first + j, len(powers))
        marker, code, power = calls[j], out[group], np.uint8(powers[digit])
        for i in range(len(marker)):
            code[i] += np.uint8(marker[i] - lowest) * power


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
                own = get(table, level * size + k)
                total += own
                if level:
                    add(table, k, own)
            add(dots, digit, total * values[digit, level])


@inlined
def _strip_length(n: int) -> int:
    return -(-n // -(-n // STRIP))


@entry
def to_individuals(
    codes: np.ndarray, values: np.ndarray, effects: np.ndarray, out: np.ndarray, tables: np.ndarray
) -> None:
    """out += C effects."""
    n = codes.shape[1]
    length, digits = _strip_length(n), values.shape[1]
    t0, t1, t2, t3 = tables[0], tables[1], tables[2], tables[3]
    for start in range(0, n, length):
        strip = out[start : min(start + length, n)]
        for g in range(0, len(codes), AT_ONCE):
            for k in range(AT_ONCE):
                _tabulate(values[g + k], effects[(g + k) * digits :], tables[k])
            c0, c1 = codes[g, start:], codes[g + 1, start:]
            c2, c3 = codes[g + 2, start:], codes[g + 3, start:]
            for i in range(len(strip)):
                add(strip, i, get(t0, c0[i]) + get(t1, c1[i]) + (get(t2, c2[i]) + get(t3, c3[i])))


@entry
def to_markers(
    codes: np.ndarray, values: np.ndarray, vectors: np.ndarray, dots: np.ndarray, tables: np.ndarray
) -> None:
    """dots += C' vectors, from the vectors' sums by pattern."""
    n = codes.shape[1]
    length, digits = _strip_length(n), values.shape[1]
    t0, t1, t2, t3 = tables[0], tables[1], tables[2], tables[3]
    for start in range(0, n, length):
        strip = vectors[start : min(start + length, n)]
        for g in range(0, len(codes), AT_ONCE):
            for k in range(AT_ONCE):
                fill(tables[k], 0.0)
            c0, c1 = codes[g, start:], codes[g + 1, start:]
            c2, c3 = codes[g + 2, start:], codes[g + 3, start:]
            for i in range(len(strip)):
                own = get(strip, i)
                add(t0, c0[i], own)
                add(t1, c1[i], own)
                add(t2, c2[i], own)
                add(t3, c3[i], own)
            for k in range(AT_ONCE):
                _reduce(values[g + k], tables[k], dots[(g + k) * digits :])
