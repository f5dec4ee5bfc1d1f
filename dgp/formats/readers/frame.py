"""Genotypes in a table that is already in memory: one of pandas, or an R object."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from dgp.formats import labels
from dgp.formats.calls import columns
from dgp.formats.calls.grid import Grid
from dgp.formats.calls.gridsource import GridSource
from dgp.formats.frames import Columns, Frame
from dgp.formats.lines import TextFile
from dgp.formats.source import ReadOptions
from dgp.formats.text import Header, TextTable

from . import reports


def open_source(frame: Frame, options: ReadOptions) -> GridSource:
    return source_of(frame.columns(), frame.path, "pandas table", options, "samples")


def source_of(
    table: Columns,
    path: Path,
    kind: str,
    options: ReadOptions,
    usual_orientation: str | None = None,
) -> GridSource:
    """Read genotypes from a table in memory. `path` and `kind` name it in messages."""
    names, labelled = table.names or [], table.starts_with_labels
    unnamed = table.rows is not None and not labelled
    header = Header(0, [table.corner] * unnamed + names)
    if reports.may_be_long(names):
        text = TextTable(TextFile.of_rows(path, options, _as_rows(table)), header_line=1)
        if read := reports.reader(text):
            return GridSource(read(), options)
    if labelled or (names and columns.leading_columns(header, kind).orientation):
        start = [np.array(table.rows, dtype=object)] * unnamed
        grid = columns.grid_of(path, kind, header, [*start, *table.columns], options)
    else:
        known = {"rows": table.rows, "columns": table.names, "corner": table.corner}
        grid = Grid.of_array(path, kind, np.asarray(table.columns).T, **known)
    grid.usual_orientation = usual_orientation
    return GridSource(grid, options)


def _as_rows(table: Columns) -> Iterator[tuple[int, Sequence[str]]]:
    labelled = [table.rows] if table.rows and table.corner else []
    yield 1, [table.corner] * len(labelled) + (table.names or [])
    yield from enumerate(map(labels.texts, zip(*labelled, *table.columns, strict=True)), 2)
