"""BLUPF90's marker file: an ID, and then calls that run together. It has no header."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from dgp.errors import InputError
from dgp.formats.calls.grid import Grid
from dgp.formats.calls.rows import CutLine, cut_lines, spooled
from dgp.formats.text import BLANKS, Header, TextTable

_CALLS = re.compile(r"[0-59]{5,}|(\d\.\d\d){2,}")  # whole, or imputed with two decimals


def reader(text: TextTable) -> Callable[[], Grid] | None:
    rows = [row for row in text.head if not row[1][0].startswith("#")]
    fitting = [len(cells) == 2 and bool(_CALLS.fullmatch(cells[1])) for _, cells in rows]
    if text.separator in (BLANKS, "\t") and rows and fitting[0] and 2 * sum(fitting) > len(rows):
        return partial(_read, TextTable(text.file, BLANKS), rows[0][0], rows[0][1][1])
    return None


def _read(text: TextTable, first_line: int, first_calls: str) -> Grid:
    step, missing = (4, "5.00") if "." in first_calls else (1, "5")

    def spread() -> Iterator[CutLine]:
        for number, start, rest in cut_lines(text, 1, first_line - 1):
            if len(calls := rest.strip()) != len(first_calls):
                raise InputError(
                    f"Line {number} of {text.path} has {len(calls) // step:,} calls, but line "
                    f"{first_line} has {len(first_calls) // step:,}. Check that it is complete."
                )
            cells = calls if step == 1 else re.findall("....", calls)
            yield number, start, " ".join(cells).replace(missing, "NA")

    text.header = Header(first_line, [""] * (1 + len(first_calls) // step))
    grid, rows = spooled(text, "BLUPF90", 1, spread())
    grid.rows = [cells[0] for cells in rows()]
    grid.orientation, grid.coding, grid.ploidy = "samples", "counts", 2
    return grid
