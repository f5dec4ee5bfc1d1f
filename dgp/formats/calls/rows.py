"""The rows of a wide text table: a few leading cells, and then calls, which are spooled."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from dgp.errors import InputError
from dgp.formats import labels
from dgp.formats.text import BLANKS, TextTable, is_value, layout_advice, ragged

from .cells import Cells
from .grid import Grid
from .spool import Spool

CutLine = tuple[int, str, str]  # a line's number, its leading cells, and the rest
LeadingCells = Callable[[], Iterator[list[str]]]  # of every row


def cut_lines(text: TextTable, width: int, after: int) -> Iterator[CutLine]:
    """The lines below line `after`, each split in two after its first `width` cells."""
    if text.separator == BLANKS:
        cell = r'[ \t]*+(?:"(?:[^"]|"")*+"|\S++)(?=[ \t])'
    else:
        mark = re.escape(text.separator)
        cell = rf'(?: *"(?:[^"]|"")*+")?+[^{mark}]*+{mark}'
    start = re.compile(f"(?:{cell}){{{width}}}")
    for number, line in text.lines(after):
        if line.startswith("#") and not any(map(is_value, filter(None, text.cells(number, line)))):
            continue
        if not (found := start.match(line)):
            raise ragged(text.path, number, len(text.cells(number, line)), text.header)
        yield number, found[0], line[found.end() :]


def spooled(
    text: TextTable, kind: str, width: int, cut: Iterable[CutLine]
) -> tuple[Grid, LeadingCells]:
    """Encode the calls of `cut` lines into a temporary file.

    Returns their grid, which has no labels yet, and a function that gives each row's leading cells.
    """
    cells, spool = Cells(), Spool(len(text.header.names) - width)
    if spool.width < 1:
        raise InputError(
            f"{text.path} has no columns of genotypes. Separate the cells with commas, "
            f"semicolons, tabs or spaces. {layout_advice(text.path)}"
        )
    lines, starts = array("q"), []
    codes = np.empty(spool.width, dtype=np.float32)
    for number, start, rest in cut:
        n_cells, small = cells.scan(rest, text.separator, codes)
        if n_cells != spool.width:
            raise ragged(text.path, number, width + n_cells, text.header)
        spool.append(codes, small)
        lines.append(number)
        starts.append(start)
    if lines:
        labels.refuse_summary_row(text.path, text.cells(lines[-1], starts[-1]))

    def leading_cells() -> Iterator[list[str]]:
        # A stray quote joins cells that the cut took apart.
        rows = (text.cells(number, start) for number, start in zip(lines, starts, strict=True))
        return (row + [""] * (width - len(row)) for row in rows)

    shape = spool.n_rows, spool.width
    return Grid(text.path, kind, cells, shape, spool.read, lines=lines), leading_cells
