"""R/qtl's crosses: phenotypes, which have no chromosome, and then markers, which have one.

In `csv` each of them is a column, and in `csvr` a row.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile, groupby, islice, takewhile
from typing import TYPE_CHECKING

from dgp.formats import labels
from dgp.formats.text import NUMBER, Header, Row, TextTable

if TYPE_CHECKING:
    from dgp.formats.calls.grid import Grid

KIND = "R/qtl cross"
MOST_CODES = 10  # three genotypes, two partial ones, missing calls and a few slips
_CHROMOSOME = re.compile(r"[\w.]*\d[\w.]*|(chr|lg)?_?([ivx]+|[yzw]|un?|mt)", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    rotated: bool
    n_headings: int  # 3 with positions, and 2 with names and chromosomes alone


def layout_of(text: TextTable) -> Layout | None:
    """How an R/qtl cross is laid out, or None if the table is of another kind."""
    names, top = text.header.names, text.top()
    if not names[0] or len(names) < 3 or len(top) < 2 or min(map(len, top)) < len(names):
        return None
    if not names[1] and any(names[2:]):
        n_headings = 2 if names[2] else 3
        markers = list(islice((cells for _, cells in text.rows() if cells[1]), 10))
        calls = [cell for cells in markers for cell in cells[n_headings:]]
        return Layout(True, n_headings) if _are_markers([a[1] for a in markers], calls) else None
    if not (first := _n_blank(top[0])):
        return None
    has_positions = _n_blank(top[1]) == first and all(map(NUMBER.fullmatch, top[1][first:]))
    calls = [cell for cells in top[1 + has_positions :] for cell in cells[first:]]
    return Layout(False, 2 + has_positions) if _are_markers(top[0][first:], calls) else None


def _n_blank(cells: list[str]) -> int:
    return next((at for at, cell in enumerate(cells) if cell), len(cells))


def _are_markers(chromosomes: list[str], calls: list[str]) -> bool:
    """Whether these are chromosomes and calls, and not units or a record that lacks its ID."""
    if len(chromosomes) < 2 or not all(map(_CHROMOSOME.fullmatch, chromosomes)):
        return False
    in_runs = len(set(chromosomes)) == len(list(groupby(chromosomes))) and "0" not in chromosomes
    like_calls = set(chromosomes) <= {*calls, "0", "1", "2"}
    return 0 < len(set(calls)) <= MOST_CODES and (in_runs or not like_calls)


def phenotypes(text: TextTable, layout: Layout) -> tuple[Header, list[Row]]:
    """The cross's phenotypes, with the IDs first. Individuals without IDs are numbered."""
    if layout.rotated:
        traits = list(_rotated_phenotypes(text))
        names = [cells[0] for cells in traits]
        by_sample = zip(*(cells[layout.n_headings :] for cells in traits), strict=True)
        rows = [(text.header.line, list(cells)) for cells in by_sample]
    else:
        names = text.header.names[: _n_blank(text.top()[0])]
        rows = [(line, cells[: len(names)]) for line, cells in text.rows()][layout.n_headings - 1 :]
    at = _place_of_ids(names)
    rows = [
        (line, [str(number) if at is None else cells.pop(at), *cells])
        for number, (line, cells) in enumerate(rows, 1)
    ]
    return Header(text.header.line, ["id" if at is None else names.pop(at), *names]), rows


def _rotated_phenotypes(text: TextTable) -> Iterator[list[str]]:
    """A rotated cross's phenotype rows, including any that were taken for a header or a title."""
    width = len(text.header.names)
    above = (cells[:width] for cells in text.header.above if len(cells) >= width and any(cells[2:]))
    yield from (*above, text.header.names)
    yield from takewhile(lambda cells: not cells[1], (cells for _, cells in text.rows()))


def _place_of_ids(names: list[str]) -> int | None:
    headings = [at for at, name in enumerate(names) if labels.is_sample_heading(name)]
    return min(headings, key=lambda at: labels.plain(names[at]) != "id", default=None)


def reader(text: TextTable) -> Callable[[], Grid] | None:
    layout = layout_of(text)
    return partial(_read, text, layout) if layout else None


def _read(text: TextTable, layout: Layout) -> Grid:
    from dgp.formats.calls.rows import (  # loads numba, which phenotypes do not need
        cut_lines,
        spooled,
    )

    names, top = text.header.names, text.top()
    if layout.rotated:
        cut = cut_lines(text, layout.n_headings, text.header.line)
        markers = dropwhile(lambda line: not text.cells(*line[:2])[1], cut)
        grid, rows = spooled(text, KIND, layout.n_headings, markers)
        traits = list(_rotated_phenotypes(text))
        if (at := _place_of_ids([cells[0] for cells in traits])) is not None:
            grid.columns = traits[at][layout.n_headings :]
        # Its positions are centimorgans, not base pairs.
        grid.markers = lambda: ((cells[0], cells[1], 0, "", "") for cells in rows())
        grid.rows = [cells[0] for cells in rows()]
    else:
        first = _n_blank(top[0])
        cut = islice(cut_lines(text, first, text.header.line), layout.n_headings - 1, None)
        grid, rows = spooled(text, KIND, first, cut)
        if (at := _place_of_ids(names[:first])) is not None:
            grid.rows = [cells[at] for cells in rows()]
        grid.columns = names[first:]
        places = list(zip(names[first:], top[0][first:], strict=True))
        grid.markers = lambda: ((name, chromosome, 0, "", "") for name, chromosome in places)
    grid.orientation, grid.coding = "markers" if layout.rotated else "samples", "cross"
    return grid
