"""Spreadsheets: xlsx and the other kinds that calamine reads."""

from functools import partial
from pathlib import Path

import numpy as np
from python_calamine import CalamineWorkbook

from dgp.errors import InputError
from dgp.formats.files import choose, decoding
from dgp.formats.labels import as_text
from dgp.formats.lines import TextFile, chosen_for
from dgp.formats.source import GenotypeSource, ReadOptions
from dgp.formats.text import (
    HEAD_LINES,
    Header,
    Row,
    TextTable,
    find_header,
    is_value,
    last_heading_line,
)


def read_rows(path: Path, name: str | None, options: ReadOptions) -> tuple[Header, list[Row]]:
    """The header and the rows of the named sheet, or of the only one with several columns."""
    return _table(path, _filled_rows(path, name), options)


def as_text_file(path: Path, options: ReadOptions) -> TextFile:
    return TextFile.of_rows(path, options, _filled_rows(path, options.matrix))


def _filled_rows(path: Path, name: str | None) -> list[Row]:
    with decoding(path, "a spreadsheet"), CalamineWorkbook.from_path(path) as book:
        names, load = book.sheet_names, partial(book.get_sheet_by_name, load_merged_cells=False)
        tables = [sheet.name for sheet in map(load, [] if name else names) if sheet.width > 1]
        sheet = load(choose(path, "sheet", name, names, tables or names))
        numbered = enumerate(sheet.to_python(), sheet.start[0] + 1 if sheet.start else 1)
        rows = [(line, list(map(as_text, cells))) for line, cells in numbered]
    rows = [row for row in rows if any(row[1])]
    if not rows:
        raise InputError(f"Sheet {sheet.name!r} of {path} is empty.")
    return rows


def _table(path: Path, rows: list[Row], options: ReadOptions) -> tuple[Header, list[Row]]:
    header_line = chosen_for(path, options.header_line)
    rows = [row for row in rows if row[0] >= (header_line or 0)]
    header = find_header(path, rows[:HEAD_LINES], header_line)
    after = last_heading_line(rows, header)
    body = [row for row in rows if row[0] > after]
    while body and _is_note(body[-1][1]):
        body.pop()
    # A title may stand further left than the table, and the first rows may leave a column unused.
    names = header.names + [""] * (len(rows[0][1]) - len(header.names))
    used = [at for at, name in enumerate(names) if name or any(cells[at] for _, cells in body)]
    above = [[cells[at] for at in used] for cells in header.above]
    header = Header(header.line, [names[at] for at in used], above)
    return header, [(line, [cells[at] for at in used]) for line, cells in body]


def _is_note(cells: list[str]) -> bool:
    return not cells[0] and not any(map(is_value, filter(None, cells)))


def open_source(path: Path, options: ReadOptions) -> GenotypeSource:
    # These load numba, which phenotypes do not need.
    from dgp.formats.calls import columns
    from dgp.formats.calls.gridsource import GridSource

    from . import delimited

    rows = _filled_rows(path, options.matrix)
    text = TextTable(TextFile.of_rows(path, options, rows))
    if read := delimited.special_reader(text):
        return GridSource(read(), options)
    header, rows = _table(path, rows, options)
    cells = np.array([cells for _, cells in rows], dtype=object).reshape(-1, len(header.names))
    table = columns.grid_of(path, "sheet", header, list(cells.T), options)
    table.lines = [line for line, _ in rows]
    return GridSource(table, options)
