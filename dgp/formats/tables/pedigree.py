"""A pedigree's rows, with or without a header: an individual and its two parents."""

import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from dgp.errors import InputError, first_few
from dgp.formats import labels
from dgp.formats.files import R_SUFFIXES, SHEET_SUFFIXES, require, suffix
from dgp.formats.frames import Frame, Input
from dgp.formats.labels import DAM_HEADING, OFFSPRING_HEADING, SIRE_HEADING, headed
from dgp.formats.lines import TextFile
from dgp.formats.source import NO_OPTIONS, ReadOptions
from dgp.formats.text import MISSING_WORDS, NUMBER, Header, TextTable, flattened
from dgp.notices import inform, warn

from .table import Table, read_table

_WORDS = "|".join(map(re.escape, sorted(MISSING_WORDS)))
_UNKNOWN = re.compile(rf"\n(0+(?:[.,]0+)?|unk|unknown|none|missing|\*|-9+|{_WORDS})(?=\n)", re.I)
_GROUP = re.compile(r"[-−]\d+([.,]0+)?")
LAYOUT = "It needs an ID, a sire and a dam: as its first three columns, or under those headings."


class PedigreeRows(NamedTuple):
    """A pedigree's rows as text. An unknown parent is empty."""

    path: Path
    ids: list[str]
    sires: list[str]
    dams: list[str]


def read_parents(given: Input, options: ReadOptions = NO_OPTIONS) -> PedigreeRows:
    table = _table(given, options)
    names = _columns(table)
    ids, *parents = (list(table.cells(name)) for name in names)
    if unknown := _unknown_among(ids):
        at = next(at for at, name in enumerate(ids) if name in unknown)
        raise InputError(
            f"Line {table.lines[at]} of {table.path} has no ID: {ids[at]!r} means an unknown "
            "parent, which needs no row."
        )
    meant = _meanings(table.path, set(chain(*parents)).difference(ids))
    sires, *dams = (list(map(meant.get, side, side)) for side in parents)
    return PedigreeRows(table.path, ids, sires, dams[0] if dams else [""] * len(ids))


def _unknown_among(cells: Iterable[str]) -> set[str]:
    return set(_UNKNOWN.findall("\n".join(["", *cells, ""])))


def _meanings(path: Path, without_row: set[str]) -> dict[str, str]:
    """Respell parents that have no row: codes for unknown become empty, and 12.0 becomes 12.

    A column of numbered IDs that has gaps is often saved as floats.
    """
    unknown = _unknown_among(without_row)
    if groups := sorted(filter(_GROUP.fullmatch, without_row - unknown)):
        warn(f"{path}: the genetic groups {first_few(groups)} are read as unknown parents.")
    whole = {a: a[:-2] for a in without_row if a[-2:] in (".0", ",0") and a[:-2].isdecimal()}
    return whole | dict.fromkeys([*unknown, *groups], "")


def _table(given: Input, options: ReadOptions) -> Table:
    if isinstance(given, Frame):
        return read_table(given)
    require(path := Path(given))
    if suffix(path) in R_SUFFIXES:
        from dgp.formats.readers import rfile

        names, columns = rfile.read_columns(path, None, labels.names_parents)
        return Table(path, names, columns, range(1, len(columns[0]) + 1))
    if suffix(path) in SHEET_SUFFIXES:
        from dgp.formats.readers import sheet

        header, rows = sheet.read_rows(path, None, options)
        lines, cells = flattened(rows, header)
    else:
        text = TextTable(TextFile(path, options))
        header, (lines, cells) = text.header, text.flat_rows()
    if _is_record(header.names, cells):
        if above := [row for row in header.above if all(row[:3]) and len(row) > 2]:
            raise InputError(
                f"{path} has no header, and {first_few(above[0])} may be a title or an individual. "
                "Add the header id, sire, dam."
            )
        lines, cells = [header.line, *lines], header.names + cells
        first = ["FID", "IID"] if suffix(path) == ".fam" else ["id"]
        further = (f"column {k + 1}" for k in range(len(first) + 2, len(header.names)))
        header = Header(0, [*first, "sire", "dam", *further][: len(header.names)])
    return Table.from_flat(path, header, lambda: (lines, cells))


def _is_record(cells: list[str], below: list[str]) -> bool:
    """Whether the first row names individuals, and so is no header."""
    if headed(cells, SIRE_HEADING) or headed(cells, DAM_HEADING) or not cells[0]:
        return False
    first = set(cells[:3])
    if _unknown_among(first) or any(map(NUMBER.fullmatch, first)):
        return True
    return any(not first.isdisjoint(below[k :: len(cells)]) for k in range(3))


def _columns(table: Table) -> list[str]:
    """The heading of the IDs, and then those of one or two parents."""
    sires, dams = (headed(table.names, role) for role in (SIRE_HEADING, DAM_HEADING))
    others = [name for name in table.names if name not in sires + dams]
    if len(sires) > 1 or len(dams) > 1:
        raise InputError(
            f"{table.path} has {first_few(sires + dams, 6)}. Keep one for each parent."
        )
    if others and (len(sires + dams) == 2 or len(table.names) == len(sires + dams) + 1 == 2):
        named = (a for a in others if labels.is_sample_heading(a) or headed([a], OFFSPRING_HEADING))
        if own := next(named, table.names[0] if table.names[0] in others else None):
            return [own, *sires, *dams]
    if not (sires or dams) and len(first := table.names[:3]) == 3:
        ids, *parents = (set(table.cells(name)) for name in first)
        if not any(map(ids.isdisjoint, parents)):
            inform(f"{table.path}: {first_few(first)} are read as the ID and its two parents.")
            return first
    raise InputError(f"{table.path} has the columns {first_few(table.names, 6)}. {LAYOUT}")
