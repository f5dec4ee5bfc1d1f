"""Text tables as people save them: the separator, the header under any titles, and the rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from dgp.errors import InputError

from .labels import is_dart_header, is_label_heading, is_sample_heading
from .lines import TextFile, chosen_for

Row = tuple[int, list[str]]  # a line's number and its cells
FlatRows = tuple[list[int], list[str]]  # lines' numbers, and all their cells in one list

BLANKS = " "  # as a separator, any run of spaces and tabs
HEAD_LINES, FEWEST_HEAD_LINES = 60, 10  # DArT's header can be the eighth
HEAD_CHARACTERS = 2**21
MISSING_WORDS = frozenset({"", "na", "nan", ".", "#n/a", "n/a", "<na>", "null", "-", "?"})
NUMBER = re.compile(r"[-+−]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
CALL = re.compile(r"[ACGTBHNRYSWKM]|[ACGTBN-]{2,8}|[ACGTBN\d.-]([/|:][ACGTBN\d.-])+")
_UNIT = re.compile(r"-?|%|[a-z]{1,3}|days?|[a-z]+/[a-z]+[²2]?|[(\[]\D.*[)\]]")
_FILLED = re.compile(r'[^\s,;|"]')
_OTHER_COMMA = re.compile(r"(?<!\d),|,(?!\d)")


def is_value(cell: str) -> bool:
    """Whether a cell could be a measurement or a call, rather than a name."""
    return bool(cell.lower() in MISSING_WORDS or NUMBER.fullmatch(cell) or CALL.fullmatch(cell))


def with_point(number: str) -> str:
    """A number as Python reads it, whichever decimal mark and minus sign it had."""
    return number.replace(",", ".").replace("−", "-")


def meaning(cell: str) -> str | float:
    """A cell's value for comparing with a user's missing code: 5 equals 5.0, and NC equals nc."""
    cell = cell.strip()
    is_number = NUMBER.fullmatch(cell) and not re.fullmatch(r"0\d+", cell)  # 00 is two alleles
    return float(with_point(cell)) if is_number else cell.casefold()


def are_calls(cells: list[str]) -> bool:
    """Whether the cells look like calls and not labels: they repeat, or have fractions."""
    if not all(map(is_value, cells)):
        return False
    fractions = any(re.fullmatch(r"-?\d[.,]\d+", cell) for cell in cells)
    return fractions or (len(cells) > 1 and 3 * len(set(cells)) <= 2 * len(cells))


def split(line: str, separator: str) -> list[str]:
    if '"' in line:
        return next(_csv_reader([line], separator), [])
    return line.split(None if separator == BLANKS else separator)


def _csv_reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == BLANKS:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _stripped(cells: Iterable[str]) -> list[str]:
    return [cell.strip() for cell in cells]


def _usual_width(widths: Iterable[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width))


def _used_width(cells: Sequence[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1]), 0)


def _filled(cells: list[str]) -> int:
    """How many cells are filled. The first always counts, since a header may leave it blank."""
    return 1 + sum(map(bool, cells[1:]))


def _find_separator(lines: list[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    lines = [line for line in lines if not line.startswith("#")] or lines
    agreeing: dict[str, list[str]] = {}
    for separator in ("\t", ";", ",", "|", BLANKS):
        widths = [_count_cells(line, separator) for line in lines]
        if several := [width for width in widths if width > 1]:
            usual = _usual_width(several)
            agreeing[separator] = [a for a, n in zip(lines, widths, strict=True) if n == usual]
    most = max(map(len, agreeing.values()), default=0)
    agreeing = {key: found for key, found in agreeing.items() if 2 * len(found) > most}
    # Decimal commas and the bars of phased calls stand between digits.
    if len(agreeing) > 1 and not any(map(_OTHER_COMMA.search, agreeing.get(",", []))):
        agreeing.pop(",", None)
    if len(agreeing) > 1 and len(agreeing.get("|", [])) < len(lines):
        agreeing.pop("|", None)
    marked = [separator for separator in agreeing if separator != BLANKS]
    return max(marked or agreeing or [","], key=lambda key: len(agreeing.get(key, [])))


def _count_cells(line: str, separator: str) -> int:
    bare = re.sub(r'"[^"]*"', "x", line) if '"' in line else line
    return len(bare.split()) if separator == BLANKS else bare.count(separator) + 1


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    above: Sequence[list[str]] = ()  # the filled rows above it, where a format may declare more


def find_header(path: Path, rows: list[Row], line: int | None) -> Header:
    """The column names, from the first filled rows of a text table or a sheet.

    They are on `line` if that is given, and the rows then start there.
    """
    if line and (not rows or rows[0][0] != line):
        raise InputError(f"Line {line} of {path} is empty, so it cannot be the header_line.")
    if not rows:
        raise InputError(f"{path} is empty.")
    start = None if line else _declared_start(rows)
    header = _header_among(rows[start:], is_first=bool(line) or start is not None)
    if line and are_calls(header.names[1:]) and not is_label_heading(header.names[0] or "id"):
        raise InputError(
            f"Line {line} of {path} holds values, so it cannot be the header_line. To set that for "
            "one file alone, name the file, as in --header-line FILE=NUMBER."
        )
    return replace(header, above=[cells for number, cells in rows if number < header.line])


def _declared_start(rows: list[Row]) -> int | None:
    """The header's place among the rows, in formats that have their own rows above it."""
    if rows[0][1][0] == "<Phenotype>" and len(rows) > 2:  # TASSEL lists the columns' roles first
        return 2
    for at, (_, cells) in enumerate(rows):
        below_stars = at and rows[at - 1][1][:2] == ["*", "*"]
        if cells[0] != "*" and (below_stars or is_dart_header(cells)):
            return at
    return None


def _header_among(rows: list[Row], is_first: bool) -> Header:
    uncommented = [cells for _, cells in rows if not cells[0].startswith("#")]
    width = _usual_width([len(cells) for cells in uncommented if len(cells) > 1] or [1])
    used = max((_used_width(cells) for cells in uncommented if len(cells) == width), default=1)
    fitting = [row for row in rows if len(row[1]) >= used - 1 and _used_width(row[1]) <= width]
    fitting = [row for row in fitting if 2 * _filled(row[1]) >= used] or rows
    line, names = rows[0] if is_first else _below_titles(fitting)
    above = [row for row in rows if row[0] < line and not row[1][0].startswith("#")]
    if above and are_calls(names[1:]) and 2 * _filled(above[-1][1]) > max(used, 2):
        return Header(*above[-1])  # a header of the wrong length, which the rows will show
    if names[0].startswith("#") and names[0][1:].strip():
        names = [names[0][1:].strip(), *names[1:]]
    if len(names) == used - 1 and _omits_row_names(names, rows[-1][1]):
        names = ["", *names]
    return Header(line, names[: max(used, _used_width(names))])


def _omits_row_names(names: list[str], cells: list[str]) -> bool:
    """Whether a header is one short because, as in R, the row names have no heading."""
    return not is_sample_heading(names[0]) or cells[0].isdigit() or cells[0] in cells[1:2]


def _below_titles(rows: list[Row]) -> Row:
    """The header, among the rows up to the first that holds a value.

    In doubt the earlier row wins: a title taken for the header causes an error below it, but a
    record taken for the header would be lost.
    """
    first_values = next((at for at, row in enumerate(rows) if at and _holds_values(row[1])), None)
    best = rows[0]
    for at, row in enumerate(rows[1 : (first_values or len(rows)) + 1], 1):
        (line, cells), following = best, row[1]
        if is_label_heading(cells[0]) and any(cells[1:]):
            break
        if is_label_heading(following[0]) or (any(following[1:]) and not any(cells[1:])):
            is_title = True
        elif at == first_values:  # unless some of its names are numbers, this is a record
            is_title = cells[0].startswith("# ") and not are_calls(following[1:])
        elif cells[0].startswith("#"):
            is_title = first_values is not None or " " in cells[0]
        else:
            apart = first_values is not None and row[0] > line + 1
            is_title = _filled(following) + apart > _filled(cells)
        best = row if is_title else best
    return best


def _holds_values(cells: list[str]) -> bool:
    return any(map(is_value, filter(None, cells[1:200])))


def last_heading_line(rows: list[Row], header: Header) -> int:
    """The last line of the heading: the header's own, or a row of units below it."""
    line, cells = next((row for row in rows if row[0] > header.line), (0, ["none"]))
    units = cells[0] in ("", "-") and all(map(_UNIT.fullmatch, cells))
    return line if units else header.line


def fit_row(path: Path, row: Row, header: Header) -> Row:
    """Check that a row has one cell per column."""
    line, cells = row
    width = len(header.names)
    if len(cells) < width or any(cells[width:]):
        raise ragged(path, line, len(cells), header)
    return line, cells[:width]


def flattened(rows: Iterable[Row], header: Header) -> FlatRows:
    """Put all rows' cells in one list. A list per row would keep the garbage collector busy."""
    lines, cells = [], []
    for line, row in rows:
        if row != header.names:  # joined files repeat their header
            lines.append(line)
            cells += row
    assert len(cells) == len(lines) * len(header.names)
    return lines, cells


def _plain_cells(piece: str, separator: str, width: int) -> list[str] | None:
    """Split many lines at once. None if one has a quote, a comment or another width."""
    if any(mark in piece for mark in '"#\0') or (separator == BLANKS and not piece.isascii()):
        return None
    cells = split(piece.replace("\n", f"{separator}\0{separator}") + "end", separator)[:-1]
    count = piece.count("\n")
    if len(cells) != count * (width + 1) or cells[width :: width + 1].count("\0") != count:
        return None
    del cells[width :: width + 1]
    return list(map(str.strip, cells))


def ragged(path: Path, line: int, n_cells: int, header: Header) -> InputError:
    return InputError(
        f"Line {line} of {path} has {n_cells:,} cells, but the table that starts on line "
        f"{header.line} has {len(header.names):,} columns. Write NA for a missing value, quote a "
        f"cell that holds the separator, and check that the file is complete. {layout_advice(path)}"
    )


def layout_advice(path: Path) -> str:
    return (
        "If the layout was misjudged, set separator or header_line, as in "
        f"--header-line {path.name}=3."
    )


class TextTable:
    """A delimited text file, whose layout is worked out from its first lines."""

    def __init__(self, file: TextFile, separator: str = "", header_line: int | None = None) -> None:
        """`separator` and `header_line` are those that the format fixes, if it does."""
        self.file, self.path = file, file.path
        header_line = header_line or chosen_for(file.path, file.options.header_line)
        head = self._head(after=(header_line or 1) - 1)
        separator = separator or chosen_for(file.path, file.options.separator) or ""
        self.separator = separator or _find_separator([line for _, line in head])
        rows = ((number, self.cells(number, line)) for number, line in head)
        self.head = [row for row in rows if any(row[1])]
        self.header = find_header(file.path, self.head, header_line)
        self.last_heading_line = last_heading_line(self.head, self.header)

    def top(self) -> list[list[str]]:
        """The first rows below the header, as far as they have been read."""
        width = len(self.header.names)
        below = (cells for line, cells in self.head if line > self.header.line)
        return [cells[:width] for cells in below if not cells[0].startswith("#")]

    def _head(self, after: int) -> list[tuple[int, str]]:
        head: list[tuple[int, str]] = []
        size = 0
        for number, line in self.lines(after):
            head.append((number, line))
            size += len(line)
            if len(head) == HEAD_LINES or (
                size > HEAD_CHARACTERS and len(head) >= FEWEST_HEAD_LINES
            ):
                break
        return head

    def cells(self, number: int, line: str) -> list[str]:
        try:
            return _stripped(split(line, self.separator))
        except csv.Error as error:
            raise self._bad_quote(number) from error

    def lines(self, after: int) -> Iterator[tuple[int, str]]:
        """The lines below line `after` that are not blank."""
        for number, line in self.file.lines():
            if number > after and _FILLED.search(line):
                yield number, line

    def _raw_rows(self, after: int) -> Iterator[Row]:
        """The filled rows below line `after`. A quoted cell may run over several lines."""
        taken: list[str] = []  # the lines of the row being read

        def lines() -> Iterator[str]:
            for _, line in islice(self.file.lines(), after, None):
                taken.append(line)
                yield line

        number = after + 1
        try:
            for cells in map(_stripped, _csv_reader(lines(), self.separator)):
                if len(taken) > 1 and self._swallowed_rows(taken):
                    raise self._bad_quote(number)
                if any(cells) and not (cells[0].startswith("#") and not any(cells[1:])):
                    yield number, cells
                number += len(taken)
                taken.clear()
        except csv.Error as error:
            raise self._bad_quote(number) from error

    def _swallowed_rows(self, lines: list[str]) -> bool:
        """Whether a cell of several lines is really a stray quote that ran over other rows."""
        whole = (_count_cells(a.replace('"', ""), self.separator) for a in lines)
        n_whole = sum(width >= len(self.header.names) for width in whole)
        return n_whole > 1 or sum(line.count('"') for line in lines) % 2 == 1

    def rows(self) -> Iterator[Row]:
        """The rows below the header, each with one cell per column."""
        for row in self._raw_rows(self.last_heading_line):
            yield fit_row(self.path, row, self.header)

    def flat_rows(self) -> FlatRows:
        """Like `rows`, but flat, and several times faster for a file that has only records."""
        width, cells = len(self.header.names), list[str]()
        for piece in self.file.pieces(self.last_heading_line):
            if (found := _plain_cells(piece, self.separator, width)) is None:
                return flattened(self.rows(), self.header)
            cells += found
        if not {"", self.header.names[0]}.isdisjoint(cells[::width]):
            return flattened(self.rows(), self.header)
        first = self.last_heading_line + 1
        return list(range(first, first + len(cells) // width)), cells

    def _bad_quote(self, number: int) -> InputError:
        return InputError(
            f"Line {number} of {self.path} has a quote that is not closed, or a cell longer "
            f"than {csv.field_size_limit():,} characters."
        )
