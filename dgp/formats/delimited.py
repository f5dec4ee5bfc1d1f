"""Genotypes in a text table: dosages or letters, HapMap, and PLINK's .raw and .traw."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from dgp.errors import InputError
from dgp.formats import columns, labels, rqtl
from dgp.formats.cells import Cells
from dgp.formats.grid import Grid, GridSource
from dgp.formats.refusals import refuse_by_content, refuse_by_name
from dgp.formats.source import ReadOptions
from dgp.formats.spool import Spool
from dgp.formats.text import BLANKS, TextTable, are_calls, is_value, ragged


def open_source(path: Path, options: ReadOptions) -> GridSource:
    refuse_by_name(path)
    text = TextTable(path)
    refuse_by_content(text)
    grid = rqtl.read(text) or _read(text, options)
    if grid.kind.startswith("PLINK"):  # diploid counts, even where no 2 occurs
        options = replace(options, ploidy=options.ploidy or 2)
    return GridSource(grid, options)


def _read(text: TextTable, options: ReadOptions) -> Grid:
    names = text.header.names
    has_header, leading = _layout(text)
    cells, spool = Cells(), Spool(len(names) - leading.width)
    if not spool.width:
        raise InputError(
            f"{text.path} has no columns of genotypes. Separate the cells with commas, "
            "semicolons, tabs or spaces."
        )
    lines, starts = array("q"), []
    codes = np.empty(spool.width, dtype=np.float32)
    for number, start, rest in _cut_lines(text, leading.width, has_header):
        n_cells, small = cells.scan(rest, text.separator, codes)
        if n_cells != spool.width:
            raise ragged(text.path, number, leading.width + n_cells, text.header)
        spool.append(codes, small)
        lines.append(number)
        starts.append(start)
    if lines:
        labels.refuse_summary_row(text.path, text.cells(lines[-1], starts[-1]))

    def leading_cells() -> Iterator[list[str]]:
        return (text.cells(number, start) for number, start in zip(lines, starts, strict=True))

    shape = spool.n_rows, spool.width
    grid = Grid(text.path, leading.kind, cells, shape, spool.read, lines=lines)
    columns.label(grid, leading, names if has_header else None, leading_cells, options)
    return grid


def _layout(text: TextTable) -> tuple[bool, columns.Leading]:
    """Whether the first row is a header, and which columns precede the calls."""
    first, *rest = text.header.names
    below = [cells[0] for line, cells in text.head if line > text.header.line]
    if are_calls(rest) and not labels.is_label_heading(first):
        labelled = not are_calls([first, *below])
        return False, columns.Leading("table", int(labelled), {"name": 0} if labelled else {})
    leading = columns.leading_columns(text.header.names, "table")
    if (
        first
        and not labels.is_label_heading(first)
        and not leading.orientation
        and are_calls(below)
    ):
        return True, columns.Leading("table", 0, {})
    return True, leading


def _cut_lines(text: TextTable, width: int, has_header: bool) -> Iterator[tuple[int, str, str]]:
    """Each line's number, its first `width` cells, and the rest."""
    if text.separator == BLANKS:
        cell = r'[ \t]*+(?:"(?:[^"]|"")*+"|\S++)(?=[ \t])'
    else:
        mark = re.escape(text.separator)
        cell = rf'(?: *"(?:[^"]|"")*+")?+[^{mark}]*+{mark}'
    start = re.compile(f"(?:{cell}){{{width}}}")
    after = text.last_heading_line if has_header else text.header.line - 1
    for number, line in text.lines(after):
        if line.startswith("#") and not any(map(is_value, filter(None, text.cells(number, line)))):
            continue
        if not (found := start.match(line)):
            raise ragged(text.path, number, len(text.cells(number, line)), text.header)
        yield number, found[0], line[found.end() :]
