"""The lines of a long table, read in one pass and kept on disk as numbers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from dgp.errors import InputError
from dgp.formats.calls.cells import hashed
from dgp.formats.calls.coding import is_missing
from dgp.formats.calls.spool import Scratch
from dgp.formats.labels import Marker
from dgp.formats.text import Row, TextTable, fit_row, ragged

from . import _records
from ._records import CALL, MARKER, SAMPLE

BAND = 512  # markers that are put together at a time
MOST_WORDS = 2**16 - 2  # distinct calls; two more numbers stand for no line, and for a clash
RECORD = np.dtype([("sample", np.int32), ("row", np.uint16), ("word", np.uint16)])


@dataclass(frozen=True)
class LongColumns:
    """Which columns of a long table hold the sample, the marker and the call."""

    sample: int
    marker: int
    call: tuple[int, ...]  # one, or one for each allele
    describe: Callable[[Sequence[str]], Marker]  # from the cells of a marker's first line
    is_complete: bool  # whether the format lists every sample at every marker


class Names:
    """Numbers the distinct cells of a column in order of appearance, by their hashes."""

    def __init__(self, name_in: Callable[[Row], str]) -> None:
        self.numbers: dict[str, int] = {}
        self._name_in = name_in
        self._slots = np.full((64, 2), -1, dtype=np.int64)
        self._by_hash = np.empty(0, np.int32)  # two hashes may be one name, apart from its padding

    def number(self, keys: np.ndarray, row: Callable[[int], Row]) -> np.ndarray:
        numbers = np.empty(len(keys), np.int32)
        while True:
            if len(new := _records.number(keys, self._slots, len(self._by_hash), numbers)):
                names = (self._name_in(row(at)) for at in new.tolist())
                found = [self.numbers.setdefault(name, len(self.numbers)) for name in names]
                self._by_hash = np.append(self._by_hash, np.array(found, np.int32))
            if 2 * len(self._by_hash) <= len(self._slots):
                return self._by_hash.take(numbers)
            self._slots = _records.grown(self._slots)


class LongTable:
    """A long table's calls in a temporary file. `of_band` reads a band of markers."""

    def __init__(self, text: TextTable, columns: LongColumns) -> None:
        self._text, self._columns = text, columns
        self.described: dict[str, Marker] = {}
        self.first_lines: dict[str, int] = {}  # of each word
        self.unnamed_line = 0  # the first line that names no sample
        self.samples, self.markers, self.words = map(
            Names, (self._sample, self._marker, self._word)
        )
        self.count, self._file = 0, Scratch()
        self.tally = np.zeros(MOST_WORDS, np.int64)  # of each word
        runs = [self._keep(*numbers) for numbers in self._numbered()]
        if not self.count:
            raise InputError(f"{text.path} holds no genotypes.")
        self._runs = np.concatenate(runs)  # each a band, a first record and a length
        self._runs = self._runs[np.argsort(self._runs[:, 0], kind="stable")]

    def _sample(self, row: Row) -> str:
        if not (name := row[1][self._columns.sample]):
            self.unnamed_line = self.unnamed_line or row[0]
        return name

    def _marker(self, row: Row) -> str:
        if not (marker := self._columns.describe(row[1]))[0]:
            raise InputError(f"Line {row[0]} of {self._text.path} names no marker.")
        return self.described.setdefault(marker[0], marker)[0]

    def _word(self, row: Row) -> str:
        alleles = [row[1][at] for at in self._columns.call]
        word = "/".join(alleles)
        if len(alleles) > 1:  # on an array, - is no call and not a deletion
            unknown = (a in ("", "0") or is_missing(a, self._text.file.options) for a in alleles)
            word = "" if any(unknown) else word
        self.first_lines.setdefault(word, row[0])
        if len(self.first_lines) > MOST_WORDS:
            raise InputError(
                f"{self._text.path} has more different calls than the limit of {MOST_WORDS:,}. "
                "Round its dosages to four decimals."
            )
        return word

    def _numbered(self) -> Iterator[list[np.ndarray]]:
        """The samples, markers and words of the lines, a piece of the file at a time."""
        text, columns = self._text, self._columns
        roles = np.full(len(text.header.names), -1)
        roles[columns.sample], roles[columns.marker], roles[[*columns.call]] = SAMPLE, MARKER, CALL
        heading = np.frombuffer(text.header.names[columns.marker].encode(), np.uint8)
        layout = ord(text.separator), roles, hashed(heading, 0, len(heading))
        first_line = text.last_heading_line + 1
        for piece in map(str.encode, text.file.pieces(after=text.last_heading_line)):
            if b"\0" in piece:
                raise text.file.undecodable()
            keys, places = np.split(np.empty((5, len(piece) // len(roles) + 1), np.int64), [3])
            n, n_lines, bad = _records.scan(np.frombuffer(piece, np.uint8), *layout, keys, places)
            if bad >= 0:
                line, cells = _row_at(text, piece, first_line + n_lines, bad)
                raise ragged(text.path, line, len(cells), text.header)
            places[0, :n] += first_line
            row = partial(_record, text, piece, places)
            names = self.samples, self.markers, self.words
            yield [
                column.number(hashes[:n], row) for column, hashes in zip(names, keys, strict=True)
            ]
            first_line += n_lines

    def _keep(self, samples: np.ndarray, markers: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Append records sorted by band, and return each band's (number, first record, length)."""
        bands = markers // BAND
        order, lengths = np.argsort(bands, kind="stable"), np.bincount(bands)
        records = np.empty(len(order), RECORD)
        records["sample"], records["row"], records["word"] = samples, markers % BAND, words
        self._file.write(records.view(np.uint64)[order])
        starts = self.count + np.cumsum(lengths) - lengths
        self.count += len(order)
        self.tally += np.bincount(words, minlength=MOST_WORDS)
        return np.column_stack([np.arange(len(lengths)), starts, lengths])[lengths > 0]

    def of_band(self, band: int) -> Iterator[np.ndarray]:
        first, last = np.searchsorted(self._runs[:, 0], [band, band + 1])
        for _, start, length in self._runs[first:last].tolist():
            self._file.read(start * RECORD.itemsize, records := np.empty(length, np.uint64))
            yield records.view(RECORD)


def _row_at(text: TextTable, piece: bytes, line: int, offset: int) -> Row:
    return line, text.cells(line, piece[offset : piece.index(b"\n", offset)].decode())


def _record(text: TextTable, piece: bytes, places: np.ndarray, at: int) -> Row:
    return fit_row(text.path, _row_at(text, piece, *places[:, at].tolist()), text.header)
