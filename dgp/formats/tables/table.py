"""Phenotype and folds tables: every cell stays text until its column is asked for."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cached_property, partial
from itertools import chain, compress
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dgp.errors import InputError, first_few, unknown
from dgp.formats import labels
from dgp.formats.files import R_SUFFIXES, SHEET_SUFFIXES, require, suffix
from dgp.formats.frames import Frame, Input
from dgp.formats.lines import TextFile
from dgp.formats.readers import rqtl
from dgp.formats.registry import format_of
from dgp.formats.source import NO_OPTIONS, ReadOptions
from dgp.formats.text import (
    MISSING_WORDS,
    NUMBER,
    FlatRows,
    Header,
    Row,
    TextTable,
    flattened,
    layout_advice,
    meaning,
    with_point,
)
from dgp.notices import inform, warn

from . import observations
from .observations import readings

LOW_CODES = (-999999, -99999, -9999, -999.99, -999.9, -999, -99.99, -99.9, -99, -9)
HIGH_CODES = (999, 9999, 99999, 999999)
# A number with units, a bound or grouped digits: meant as a measurement, though not readable.
_NEARLY_NUMBER = re.compile(r"[<>~(]?\s*[-+−]?[$€£]?\d[\d.,'’\s]*(\s?[%*€)]|\s[a-zA-Z/]{1,6})?-?")
_DOTTED_DATE = re.compile(r"\d{1,4}\.\d\d?\.\d{1,4}")
_NOT_IN_PLAIN_NUMBER = re.compile(r"[^0-9.eE+-]")  # without these, `float` takes what NUMBER does
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


class Table:
    """Named columns of text, and the line of the file that each row came from."""

    def __init__(
        self,
        path: Path,
        names: Sequence[str],
        columns: Sequence[Sequence[str]],
        lines: Iterable[int],
        separator: str = "",
    ) -> None:
        self.path = path
        self.lines = np.fromiter(lines, dtype=np.int64)
        self._separator = separator
        if not len(self.lines):
            raise InputError(f"{path} has no rows below its header.")
        if twice := labels.repeated(filter(None, names)):
            raise InputError(f"{path} has more than one column called {first_few(twice)}.")
        kept = [pair for pair in zip(names, columns, strict=True) if pair[0] or any(pair[1])]
        if _starts_with_row_numbers(kept):
            del kept[0]
        if [name for name, _ in kept[:2]] == ["FID", "IID"]:
            kept[:2] = [("IID", labels.plink_ids(kept[0][1], kept[1][1]))]
        self._columns = {
            name or ("id" if not at and "id" not in names else f"column {at + 1}"): cells
            for at, (name, cells) in enumerate(kept)
        }
        self._plain_columns: dict[str, np.ndarray | None] = {}
        self.traits: list[str] | None = None  # set if the file declares its traits
        self._lines_by_trait: dict[str, np.ndarray] = {}
        if long := observations.long_columns(self._columns):
            wide = observations.widened(path, self._columns, self.lines, *long)
            self._columns, self.lines, self._lines_by_trait = wide
            self.traits = list(self._lines_by_trait)
        self.names = list(self._columns)

    @classmethod
    def from_rows(
        cls, path: Path, header: Header, rows: Iterable[Row], separator: str = ""
    ) -> "Table":
        return cls.from_flat(path, header, partial(flattened, rows, header), separator)

    @classmethod
    def from_flat(
        cls, path: Path, header: Header, read: Callable[[], FlatRows], separator: str = ""
    ) -> "Table":
        _check_header(path, header)  # first, since a bad header makes good rows look ragged
        (lines, cells), width = read(), len(header.names)
        if lines and labels.SUMMARY_LABEL.fullmatch(cells[-width]):
            warn(f"{path}: line {lines.pop()} sums up the others, and is left out.")
            del cells[-width:]
        table = cls(path, header.names, [cells[at::width] for at in range(width)], lines, separator)
        table.traits = table.traits or observations.declared_traits(header)
        return table

    @classmethod
    def from_frame(cls, frame: Any, path: Path = Frame.path) -> "Table":
        """Read a pandas table. Its index becomes the first column if it is named or holds text.

        An index of whole numbers does so too if the first column cannot be the IDs, because it is
        the only one or has fractions.
        """
        names = [labels.as_text(name) for name in frame.columns]
        columns = [_frame_text(frame.iloc[:, at]) for at in range(frame.shape[1])]
        index = frame.index.to_frame()
        no_ids = len(columns) < 2 or (
            frame.dtypes.iloc[0].kind == "f" and "." in "".join(columns[0])
        )
        for level, name in reversed(list(enumerate(frame.index.names))):
            cells = _frame_text(index.iloc[:, level])
            is_label = no_ids or name is not None or index.dtypes.iloc[level].kind not in "iu"
            if is_label and name not in names and cells not in columns[:1]:
                names, columns = [labels.as_text(name), *names], [cells, *columns]
        return cls(path, names, columns, range(1, len(frame) + 1))

    def __len__(self) -> int:
        return len(self.lines)

    def spelt_as(self, names: Iterable[str]) -> "Table":
        """A copy in which headings that differ from `names` only in letter case are respelt."""
        names = list(names)
        wanted = {name.casefold(): name for name in names if name not in self.names}
        table = copy(self)
        table.names = [n if n in names else wanted.pop(n.casefold(), n) for n in self.names]
        renamed = dict(zip(self.names, table.names, strict=True))
        table._columns = {renamed[name]: cells for name, cells in self._columns.items()}
        table._lines_by_trait = {renamed[name]: at for name, at in self._lines_by_trait.items()}
        table.traits = self.traits and [renamed.get(name, name) for name in self.traits]
        return table

    def blanked(self, columns: Iterable[str], codes: Sequence[str]) -> "Table":
        """A copy in which the cells of `columns` that hold one of `codes` are empty."""
        table, meanings = copy(self), set(map(meaning, codes))

        def without_codes(cell: str) -> str:
            parts = readings(cell) or [cell]
            kept = [part for part in parts if meaning(part) not in meanings]
            return cell if kept == parts else "|".join(kept)

        table._columns = dict(self._columns)
        table._plain_columns = {} if codes else self._plain_columns
        for name in columns if codes else ():
            left = {cell: without_codes(cell) for cell in set(self.cells(name))}
            table._columns[name] = [left[cell] for cell in self.cells(name)]
        return table

    def to_csv(self) -> str:
        text = io.StringIO()
        rows = zip(*map(self.cells, self.names), strict=True)
        csv.writer(text, lineterminator="\n").writerows([self.names, *rows])
        return text.getvalue()

    def lines_of(self, column: str) -> np.ndarray:
        """The line of the file that each of a column's cells came from."""
        return self._lines_by_trait.get(column, self.lines)

    def cells(self, column: str) -> Sequence[str]:
        if column not in self._columns:
            raise InputError(f"{self.path}: {unknown('column', column, self.names)}")
        return self._columns[column]

    def text(self, column: str) -> np.ndarray:
        """The cells as written, without surrounding blanks."""
        return labels.as_array(self.cells(column), f"the column {column!r} of {self.path}")

    def glance(self, column: str) -> np.ndarray:
        """As `text`, for a column that may be free text: a very long cell is cut, not refused."""
        cells = self.cells(column)
        return np.array(cells, f"U{labels.ANY_LABEL}" if labels.are_too_uneven(cells) else str)

    def missing(self, column: str) -> np.ndarray:
        """Where a cell is blank, a word such as NA, or a code such as -999."""
        is_plain = self._plain(column) is not None
        written = set() if is_plain else self._written(column)
        if is_plain or (written and all(map(readings, written))):
            values, rows = self._parsed(column)
            return np.bincount(rows[~np.isin(values, _codes_in(values))], minlength=len(self)) == 0
        return np.array([cell not in written for cell in self.cells(column)])

    def kind(self, column: str) -> Literal["numbers", "text", "empty"]:
        """A column is numbers if most of its cells are, so that a typo cannot hide a trait."""
        if self._plain(column) is not None:
            return "numbers"
        written = self._written(column)
        if not written:
            return "empty"
        numeric = set(filter(_is_meant_as_number, written))
        cells = [cell in numeric for cell in self.cells(column) if cell in written]
        return "numbers" if 2 * sum(cells) > len(cells) else "text"

    def numbers(self, column: str) -> np.ndarray:
        """The column as float64, NaN where missing. A cell of several numbers gives their mean."""
        written = self._written(column)
        parts = self._numbers_in(column, written) if self._plain(column) is None else written
        self._check_decimal_marks(column, parts)
        values, rows = self._parsed(column)
        if np.isinf(values).any():
            huge = {self.cells(column)[row] for row in rows[np.isinf(values)]}
            raise self._bad_cell(column, huge, "is too large a number.")
        for code in _codes_in(values):
            coded = values == code
            inform(f"{self.path}: {code} in {column!r} is read as missing ({sum(coded)} rows).")
            values, rows = values[~coded], rows[~coded]
        if joined := written - parts:
            example = max(sorted(joined), key=lambda cell: "|" in cell)
            how = "as the mean of their values" if "|" in example else "without the time"
            inform(f"{self.path}: cells of {column!r} such as {example!r} are read {how}.")
        counts = np.bincount(rows, minlength=len(self))
        return np.bincount(rows, values, len(self)) / np.where(counts, counts, np.nan)

    def _numbers_in(self, column: str, written: set[str]) -> set[str]:
        if words := {cell for cell in written if not readings(cell)}:
            advice = "Write it without units or thousands separators, or write NA."
            if self.kind(column) == "text":
                advice = "The column holds text: it can be a covariate, or be coded as numbers."
            raise self._bad_cell(column, words, f"is not a number. {advice}")
        return {part for cell in written for part in readings(cell)}

    def _plain(self, column: str) -> np.ndarray | None:
        """The column's values if all are plain numbers, and otherwise None. It is the fast path."""
        if column not in self._plain_columns:
            self._plain_columns[column] = _plain_numbers(self.cells(column))
        return self._plain_columns[column]

    def _written(self, column: str) -> set[str]:
        return {cell for cell in set(self.cells(column)) if cell.lower() not in MISSING_WORDS}

    def _parsed(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """Every number in a column, and its row."""
        if (plain := self._plain(column)) is not None:
            rows = np.flatnonzero(~np.isnan(plain))
            return plain[rows], rows
        known = {a: [float(with_point(b)) for b in readings(a)] for a in self._written(column)}
        found = [known.get(cell, ()) for cell in self.cells(column)]
        values = np.fromiter(chain.from_iterable(found), np.float64)
        return values, np.repeat(np.arange(len(found)), list(map(len, found)))

    def _check_decimal_marks(self, column: str, written: set[str]) -> None:
        """Refuse 1,234 or 1.234 where the mark may group thousands."""
        commas = {cell for cell in written if "," in cell}
        points = {cell for cell in written if "." in cell}
        advice = "Save the numbers with one decimal mark and no thousands separator."
        if commas and points:
            rarer = min(commas, points, key=len)
            raise self._bad_cell(column, rarer, f"has another mark than the rest. {advice}")
        marked = commas or points
        if marked and all(map(_GROUPED.fullmatch, marked)):
            # Between semicolons, 1.234 beside 987 is how a German spreadsheet groups digits.
            continental = self._separator == ";" and (commas or marked != written)
            proven = self._decimal_marks or {"," if continental else "."}
            if ("," if commas else ".") not in proven:
                raise self._bad_cell(column, marked, f"may be decimal or thousands. {advice}")

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that are clearly decimal somewhere in the table, outside its IDs."""
        cells = set().union(*list(self._columns.values())[1:])
        clear = "".join(a for a in cells if NUMBER.fullmatch(a) and not _GROUPED.fullmatch(a))
        return {mark for mark in ".," if mark in clear}

    def _bad_cell(self, column: str, offenders: set[str], problem: str) -> InputError:
        cells = self.cells(column)
        row = next(row for row, a in enumerate(cells) if offenders & {a, *readings(a)})
        return InputError(
            f"Line {self.lines_of(column)[row]} of {self.path}, column {column!r}: "
            f"{cells[row][:60]!r} {problem}"
        )


def _plain_numbers(cells: Sequence[str]) -> np.ndarray | None:
    """Parse cells, with NaN for missing. None if all are, or if one is not a plain number."""
    present = [cell.lower() not in MISSING_WORDS for cell in cells]
    written, values = list(compress(cells, present)), np.full(len(cells), np.nan)
    if not written or _NOT_IN_PLAIN_NUMBER.search("".join(written)):
        return None
    try:
        values[present] = list(map(float, written))
    except ValueError:
        return None
    return values


def _is_meant_as_number(cell: str) -> bool:
    nearly = readings(cell) or _NEARLY_NUMBER.fullmatch(cell)
    return bool(nearly) and not _DOTTED_DATE.fullmatch(cell)


def _codes_in(values: np.ndarray) -> list[float]:
    """The missing-value codes, such as -9 or 9999, that cannot be measurements in this column."""
    low = _low_codes_in(values)
    others = np.abs(values[np.isfinite(values) & ~np.isin(values, [*low, *HIGH_CODES])])
    ceiling = 10 * others.max() if others.any() else np.inf
    return [*low, *(code for code in HIGH_CODES if code > ceiling and code in values)]


def _low_codes_in(values: np.ndarray) -> list[float]:
    present = [code for code in LOW_CODES if code in values]
    others = values[np.isfinite(values) & ~np.isin(values, present)]
    if not present or not len(others) or others.min() >= 0:
        return present

    def stands_out(code: float) -> bool:
        far_below = others.min() - code > 2 * others.std()
        # Among measurements that do not repeat, one whole number that does is a code.
        ties = np.unique(others, return_counts=True)[1].max()
        piled_up = np.mean(others % 1 != 0) > 0.5 and np.sum(values == code) > 2 * ties
        return bool(far_below or piled_up)

    return [code for code in present if stands_out(code)]


def _starts_with_row_numbers(columns: list[tuple[str, Sequence[str]]]) -> bool:
    """Whether R or pandas wrote its row counter, under no heading, before the IDs."""
    if len(columns) < 3 or columns[0][0] or not all(map(str.isdigit, columns[0][1])):
        return False
    name, cells = columns[1]
    distinct_words = len(set(cells)) == len(cells) and not any(map(NUMBER.fullmatch, cells))
    return distinct_words or labels.is_sample_heading(name)


def _check_header(path: Path, header: Header) -> None:
    first, *rest = header.names
    numbers = [a for a in rest if NUMBER.fullmatch(a) and not re.fullmatch(r"(19|20)\d\d", a)]
    only_missing = any(rest) and all(name.lower() in MISSING_WORDS for name in rest)
    if not rest and (NUMBER.fullmatch(first) or first.lower() in MISSING_WORDS):
        raise InputError(
            f"{path} has no header and no IDs: line {header.line} holds the value {first!r}. Add a "
            "column of IDs, and a header with one name per column, starting with id."
        )
    if first and not labels.is_sample_heading(first) and (numbers or only_missing):
        raise InputError(
            f"Line {header.line} of {path} holds values ({first_few(header.names)}) where the "
            "column names should be. Add a header with one name per column, starting with id. "
            + layout_advice(path)
        )
    if twice := labels.repeated(filter(None, header.names)):
        raise InputError(
            f"Line {header.line} of {path} has more than one column called {first_few(twice)}."
        )


def _frame_text(series: Any) -> list[str]:
    cells = zip(series.tolist(), series.isna().tolist(), strict=True)
    return ["" if absent else labels.as_text(value) for value, absent in cells]


def read_table(path: Input, name: str | None = None, options: ReadOptions = NO_OPTIONS) -> Table:
    """Read a text table, a spreadsheet's sheet or an R object; `name` picks one of several."""
    if isinstance(path, Frame):
        return Table.from_frame(path.table)
    path = Path(path)
    require(path)
    if suffix(path) in R_SUFFIXES:
        from dgp.formats.readers import rfile

        names, cells = rfile.read_columns(path, name)
        return Table(path, names, cells, range(1, len(cells[0]) + 1))
    if suffix(path) in SHEET_SUFFIXES:
        from dgp.formats.readers import sheet

        return Table.from_rows(path, *sheet.read_rows(path, name, options))
    if format_of(path) != "delimited" and suffix(path) not in (
        ".fam",
        ".psam",
        ".zip",
        ".ped",
        ".map",
    ):
        raise InputError(
            f"By its name, {path} holds genotypes, where a table is needed. Check that the files "
            "are not swapped, and save the table as CSV."
        )
    text = TextTable(TextFile(path, options))
    if cross := rqtl.layout_of(text):
        inform(f"{path} is an R/qtl cross. What has a chromosome is a marker, and no phenotype.")
        return Table.from_rows(path, *rqtl.phenotypes(text, cross), text.separator)
    return Table.from_flat(path, text.header, text.flat_rows, text.separator)
