"""The compiled loops over a long table's lines."""

import numpy as np
from numba import njit

from dgp.formats.calls.cells import BLANK_HASH, hashed, next_cell, number_of

SAMPLE, MARKER, CALL = range(3)
_NEWLINE, _SPACE, _QUOTE, _HASH = b'\n "#'


@njit(cache=True, nogil=True)
def scan(
    text: np.ndarray,
    separator: int,
    roles: np.ndarray,
    heading: int,
    keys: np.ndarray,
    places: np.ndarray,
) -> tuple[int, int, int]:
    """Hash the sample, marker and call of each line into `keys`, by the columns' `roles`.

    `places` gets each record's line and offset. Empty rows, comments and repeats of the marker
    column's `heading` give no record. Returns the numbers of records and of lines, and the offset
    of a line that has the wrong number of cells, or -1.
    """
    at, n_records, n_lines = 0, 0, 0
    while at < len(text):
        first, n_cells, n_used = at, 0, 0
        sample, marker, call, is_blank = BLANK_HASH, BLANK_HASH, BLANK_HASH, True
        while True:
            # Most cells have no quotes or padding, and need only their end found.
            start = stop = at
            while text[np.uintp(stop)] != separator and text[np.uintp(stop)] > _QUOTE:
                stop += 1
            ending = text[np.uintp(stop)]
            if separator != _SPACE and (ending == separator or ending == _NEWLINE):  # noqa: SIM109
                at = stop + 1
            else:
                start, stop, at = next_cell(text, at, separator)
            is_last = text[np.uintp(at - 1)] == _NEWLINE
            role = roles[n_cells] if n_cells < len(roles) else -1
            if role >= 0:
                key = hashed(text, start, stop)
                sample = key if role == SAMPLE else sample
                marker = key if role == MARKER else marker
                call = call * 31 + key if role == CALL else call
                is_blank &= start == stop or role == MARKER
            n_cells += not (separator == _SPACE and is_last and start == stop)
            n_used = n_cells if start < stop else n_used
            if is_last:
                break
        fits = n_cells >= len(roles) >= n_used
        is_comment = text[first] == _HASH and (not fits or text[first + 1] == _SPACE)
        if n_used and not fits and not is_comment:
            return n_records, n_lines, first
        if not (is_blank or is_comment or marker == heading):
            keys[SAMPLE, n_records], keys[MARKER, n_records] = sample, marker
            keys[CALL, n_records] = call
            places[0, n_records], places[1, n_records] = n_lines, first
            n_records += 1
        n_lines += 1
    return n_records, n_lines, -1


@njit(cache=True, nogil=True)
def number(keys: np.ndarray, slots: np.ndarray, n_known: int, numbers: np.ndarray) -> np.ndarray:
    """Number the keys by their first appearance, and return the places of the new ones.

    It stops early once the table of hashes is half full, and `numbers` is then unfinished.
    """
    new, n_new = np.empty(len(keys), np.int64), 0
    for at in range(len(keys)):
        if at and keys[at] == keys[at - 1]:
            numbers[at] = numbers[at - 1]
            continue
        numbers[at] = number_of(keys[at], slots, n_known + n_new, len(slots))
        if numbers[at] == n_known + n_new:
            new[n_new] = at
            n_new += 1
            if 2 * (n_known + n_new) > len(slots):
                break
    return new[:n_new]


@njit(cache=True, nogil=True)
def grown(old: np.ndarray) -> np.ndarray:
    slots = np.full((4 * len(old), 2), -1, dtype=np.int64)
    for slot in np.flatnonzero(old[:, 1] >= 0):
        number_of(old[slot, 0], slots, old[slot, 1], len(slots))
    return slots


@njit(cache=True, nogil=True)
def place(
    rows: np.ndarray,
    samples: np.ndarray,
    words: np.ndarray,
    meanings: np.ndarray,
    table: np.ndarray,
    clash: int,
) -> None:
    """Put words in a table, in which a word with the meaning -1 gives way to any other.

    Where two other meanings meet, the cell becomes `clash`.
    """
    for at in range(len(words)):
        word, earlier = words[at], table[rows[at], samples[at]]
        if meanings[earlier] < 0:
            table[rows[at], samples[at]] = word
        elif meanings[word] >= 0 and meanings[word] != meanings[earlier]:
            table[rows[at], samples[at]] = clash
