"""The cells of a genotype table as numeric codes, before their coding is known.

A number that could be a dosage is its own code. Anything else is a word, whose code is
FIRST_WORD plus its place in the list of words seen so far.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from dgp.formats.labels import as_text, texts
from dgp.formats.source import OVERSHOOT

LOWEST, FIRST_WORD = -8, 32
MAX_WORDS = 2000
OVERFLOW = FIRST_WORD + MAX_WORDS  # stands for every word after the first MAX_WORDS
N_CODES = OVERFLOW + 1 - LOWEST
BLANK_HASH = -3750763034362895579

_SLOTS = 8192
_TAB, _NEWLINE, _SPACE, _QUOTE, _PLUS, _COMMA, _MINUS, _POINT, _ZERO, _NINE = b'\t\n "+,-.09'


@njit(cache=True, nogil=True)
def parse_number(line: np.ndarray, start: int, stop: int) -> float:
    """The value of a cell, with either decimal mark; NaN if it is not a number."""
    at = start + (start < stop and (line[start] == _MINUS or line[start] == _PLUS))
    digits, value, scale, marked = 0, 0.0, 1.0, False
    while at < stop and line[at] | 32 != ord("e"):
        if _ZERO <= line[at] <= _NINE:
            digits += 1
            value = 10 * value + (line[at] - _ZERO)
            scale *= 10 if marked else 1
        elif (line[at] == _POINT or line[at] == _COMMA) and not marked:
            marked = True
        else:
            return np.nan
        at += 1
    if not digits or (digits > 1 and at == stop and not marked and line[start] == _ZERO):
        return np.nan  # 00 and 01 are pairs of alleles
    if at < stop:
        sign = -1.0 if at + 1 < stop and line[at + 1] == _MINUS else 1.0
        first = at + 1 + (at + 1 < stop and (sign < 0 or line[at + 1] == _PLUS))
        power = 0.0 if first < stop else np.nan
        for byte in line[first:stop]:
            power = 10 * power + (byte - _ZERO) if _ZERO <= byte <= _NINE else np.nan
        value *= 10.0 ** (sign * power)
    return -value / scale if line[start] == _MINUS else value / scale


@njit(cache=True, nogil=True)
def _scan(
    line: np.ndarray,
    separator: int,
    codes: np.ndarray,
    counts: np.ndarray,
    fractions: np.ndarray,
    slots: np.ndarray,
    spans: np.ndarray,
    n_words: int,
) -> tuple[int, int, int, bool]:
    """Encode a line that ends in a newline, and tally its codes.

    Returns the number of cells, that number without blank ones beyond `codes`, the number of
    words now known (`spans` locates the new ones), and whether all codes fit in a byte.
    """
    n_cells, n_used, at, small = 0, 0, 0, True
    while at < len(line):
        digit = np.int64(line[at]) - _ZERO
        if 0 <= digit <= 9 and line[at + 1] == separator and n_cells < len(codes):
            codes[n_cells] = digit
            counts[digit - LOWEST] += 1
            n_cells, n_used, at = n_cells + 1, n_cells + 1, at + 2
            continue
        start, stop, at = next_cell(line, at, separator)
        if separator == _SPACE and start == stop and line[start] == _NEWLINE:
            break
        n_cells += 1
        if n_cells > len(codes):
            n_used = n_cells if start < stop else n_used
            continue
        n_used = n_cells
        value = float(np.float32(parse_number(line, start, stop)))  # as `codes` will hold it
        if not LOWEST <= value < FIRST_WORD - 1:
            word = number_of(hashed(line, start, stop), slots, n_words, MAX_WORDS)
            if word == n_words and n_words < MAX_WORDS:
                spans[word, 0], spans[word, 1] = start, stop
                n_words += 1
            value = FIRST_WORD + word
        codes[n_cells - 1] = value
        if value == np.floor(value):
            counts[int(value) - LOWEST] += 1
            small &= value < 128
        else:
            fractions[0], fractions[1] = min(fractions[0], value), max(fractions[1], value)
            fractions[2] += value >= 1 + OVERSHOOT
            small = False
    return n_cells, n_used, n_words, small


@njit(cache=True, nogil=True, inline="always")
def next_cell(line: np.ndarray, at: int, separator: int) -> tuple[int, int, int]:
    """Where a cell starts and stops, without padding and quotes, and where the next begins."""
    while line[at] == _SPACE or (line[at] == _TAB and separator != _TAB):
        at += 1
    start, quoted = at, False
    while line[at] != _NEWLINE:
        if not quoted and (line[at] == separator or (line[at] == _TAB and separator == _SPACE)):
            break
        quoted ^= line[at] == _QUOTE
        at += 1
    stop = at
    while start < stop and (line[stop - 1] == _SPACE or line[stop - 1] == _TAB):
        stop -= 1
    if stop - start > 1 and line[start] == _QUOTE and line[stop - 1] == _QUOTE:
        start, stop = start + 1, stop - 1
        while start < stop and line[start] == _SPACE:
            start += 1
        while start < stop and line[stop - 1] == _SPACE:
            stop -= 1
    return start, stop, at + 1


@njit(cache=True, nogil=True, inline="always")
def hashed(line: np.ndarray, start: int, stop: int) -> int:
    """A cell's 64-bit FNV hash."""
    key = BLANK_HASH
    for at in range(start, stop):
        key = (key ^ line[np.uintp(at)]) * 1099511628211
    return key


@njit(cache=True, nogil=True, inline="always")
def number_of(key: int, slots: np.ndarray, n_known: int, most: int) -> int:
    """A hash's number in a table of (hash, number). A new one gets `n_known`, if below `most`."""
    last = len(slots) - 1
    slot = (key ^ key >> 32) & last
    while slots[slot, 1] >= 0:
        if slots[slot, 0] == key:
            return slots[slot, 1]
        slot = (slot + 1) & last
    if n_known < most:
        slots[slot, 0], slots[slot, 1] = key, n_known
    return n_known


class Cells:
    """Encodes cells, and keeps the tally from which their coding is told."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.counts = np.zeros(N_CODES, dtype=np.int64)  # of each whole code, from LOWEST
        # Of the codes that are not whole: the least, the greatest, and how many round to over 1.
        self.fractions = np.array([np.inf, -np.inf, 0])
        self._slots = np.full((_SLOTS, 2), -1, dtype=np.int64)
        self._spans = np.zeros((MAX_WORDS, 2), dtype=np.int64)

    def scan(self, text: str, separator: str, codes: np.ndarray) -> tuple[int, bool]:
        """Fill float32 `codes` from a line. Returns its cell count, and if the codes fit int8."""
        line = (text if text.endswith("\n") else text + "\n").encode()
        known = len(self.words)
        n_cells, n_used, n_words, small = _scan(
            np.frombuffer(line, dtype=np.uint8),
            ord(separator),
            codes,
            self.counts,
            self.fractions,
            self._slots,
            self._spans,
            known,
        )
        if n_words > known:
            self.words += [line[a:b].decode().strip() for a, b in self._spans[known:n_words]]
        return (n_used if n_used == len(codes) else n_cells), small

    def encode(self, values: np.ndarray) -> np.ndarray:
        """The float32 codes of an array of numbers or of text."""
        if values.dtype.kind not in "biuf":
            return self._encode_as_text(values)
        codes = values.astype(np.float32)
        unusual = ~((codes >= LOWEST) & (codes < FIRST_WORD - 1))
        usual = codes[~unusual]
        whole = usual == np.floor(usual)
        self.counts += np.bincount(usual[whole].astype(np.intp) - LOWEST, minlength=N_CODES)
        self.fractions[0] = usual[~whole].min(initial=self.fractions[0])
        self.fractions[1] = usual[~whole].max(initial=self.fractions[1])
        self.fractions[2] += np.sum(usual[~whole] >= 1 + OVERSHOOT)
        codes[unusual] = self._encode_as_text(values[unusual])
        return codes

    def _encode_as_text(self, values: np.ndarray) -> np.ndarray:
        distinct, inverse = _distinct(values.ravel())
        counts = np.bincount(inverse, minlength=len(distinct))
        return self.encode_words(distinct, counts)[inverse].reshape(values.shape)

    def encode_words(self, words: Sequence[str], counts: np.ndarray) -> np.ndarray:
        """The float32 codes of distinct cells, each of which occurs so many times."""
        codes = np.empty(len(words), dtype=np.float32)
        for at, word in enumerate(words):
            self.scan(word.replace("\n", " "), "\0", codes[at : at + 1])
        whole = codes == np.floor(codes)
        np.add.at(self.counts, codes[whole].astype(np.intp) - LOWEST, counts[whole] - 1)
        self.fractions[2] += np.sum(counts[~whole & (codes >= 1 + OVERSHOOT)] - 1)
        return codes

    def extreme_fractions(self) -> list[float]:
        """The least and the greatest code that is not whole, if there is any."""
        return [float(value) for value in self.fractions[:2] if np.isfinite(value)]

    def seen(self) -> dict[int, int]:
        """How often each whole code occurs."""
        return {int(at) + LOWEST: int(self.counts[at]) for at in np.flatnonzero(self.counts)}

    def written(self, code: float) -> str:
        if code == OVERFLOW:
            return "one of too many different words"
        return self.words[int(code) - FIRST_WORD] if code >= FIRST_WORD else f"{code:g}"


def _distinct(values: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The different cells as text, in order, and each cell's place among them."""
    if values.dtype.kind != "O":
        distinct, inverse = np.unique(values, return_inverse=True)
        return texts(distinct), inverse
    cells = values.tolist()
    if not set(map(type, cells)) <= {str, type(None)}:  # as keys, True and 1 would be the same
        cells = texts(cells)
    text_of = {cell: as_text(cell) for cell in set(cells)}
    place = {word: k for k, word in enumerate(sorted(set(text_of.values())))}
    number = {cell: place[word] for cell, word in text_of.items()}
    return list(place), np.fromiter(map(number.get, cells), np.intp, len(cells))
