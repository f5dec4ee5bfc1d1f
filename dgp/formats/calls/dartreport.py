"""The columns of DArT's reports, and which kind of report they show."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, takewhile

import numpy as np

from dgp.formats import labels
from dgp.formats.source import ReadOptions
from dgp.formats.text import NUMBER, Header, with_point

from . import dart
from .grid import Grid

KIND = "DArT report"
ROLES = {
    "name": re.compile(r"alleleid|marker(id|name)|cloneid"),
    "chromosome": re.compile(r"chrom(?!pos).*"),
    "position": re.compile(r"chrompos(?!tag).*"),
    "variant": re.compile(r"snp|variant"),
    "heterozygotes": re.compile(r"freqhets"),
}
_DESCRIBES_MARKER = re.compile(
    "|".join(pattern.pattern for pattern in ROLES.values())
    + r"|.*sequence(ref|snp|alt)?|(chrompos|alncnt|alnevalue|strand).*|snpposition|callrate|qpmr"
    r"|(oneratio|freqhom|pic|avgcount|ratioavgcountrefavgcount)(ref|snp)?|avgpic|repavg"
    r"|(avg|stdev)readdepth|reproducibility|clustertempindex|numofsnps|readcount.*"
)

Rows = Callable[[], Iterable[Sequence[str]]]


def _stars(header: Header) -> list[list[str]]:
    """The rows above the header, which have * over every column that is no sample."""
    return [cells for cells in header.above if cells[0] == "*" and len(cells) >= len(header.names)]


def is_report(header: Header) -> bool:
    return bool(_stars(header)) or labels.is_dart_header(header.names)


def columns(header: Header) -> tuple[int, dict[str, int]]:
    """How many columns precede the calls, and the place of each that has a role."""
    headings = [labels.plain(name) for name in header.names[:200]]
    width = max(
        (at + 1 for at, a in enumerate(headings) if _DESCRIBES_MARKER.fullmatch(a)), default=1
    )
    for cells in _stars(header)[:1]:
        width = len(list(takewhile(lambda cell: cell in ("*", ""), cells)))
    roles = {"name": 0}
    for role, pattern in ROLES.items():
        if found := [at for at, a in enumerate(headings[:width]) if pattern.fullmatch(a)]:
            roles[role] = min(found, key=lambda at: headings[at] != "alleleid")
    return width, roles


def describe(
    grid: Grid, header: Header, roles: dict[str, int], rows: Rows, options: ReadOptions
) -> None:
    """Work out which kind of report a grid is, and set its coding, alleles and sample names."""
    assert grid.markers and grid.columns is not None
    markers, at = grid.markers, roles.get("variant")
    width = len(header.names) - len(grid.columns)
    headings = {labels.plain(name) for name in header.names[:width]}
    named = any(dart.with_alleles(marker)[3] for marker in islice(markers(), 2))
    if (stars := _stars(header)) and all(map(str.isdigit, grid.columns)):
        names = stars[-1][width : len(header.names)]  # the header has the laboratory's numbers
        is_dartag = bool(headings & {"markerid", "markername"}) and "alleleid" not in headings
        if is_dartag and set(options.known_ids).isdisjoint(grid.columns):
            grid.columns = names
    if at is not None or "oneratioref" in headings or (named and _is_whole(headings, header)):
        grid.coding = "dart"
        if at is not None and options.coding != "counts":
            grid.markers = lambda: map(dart.with_alleles, markers(), (a[at] for a in rows()))
        if "heterozygotes" in roles and options.coding in (None, "centred"):
            _check_heterozygotes(grid, (cells[roles["heterozygotes"]] for cells in rows()))
    elif "avgcountref" in headings and "markerid" in headings:
        grid.kind, grid.coding = "DArTag report of reference doses", "counts"
    elif not named and headings & {"oneratio", "reproducibility", "cloneid"}:
        grid.kind, grid.coding = "SilicoDArT report", "counts"
    elif not named and not options.coding:
        raise dart.ambiguity(grid.path, "is part of a DArT report")


def _is_whole(headings: set[str], header: Header) -> bool:
    """Whether the file has a report's stars or statistics, which a derived table would lack."""
    return bool(_stars(header) or headings & {"callrate", "repavg"})


def _check_heterozygotes(grid: Grid, frequencies: Iterable[str]) -> None:
    """Refuse calls that dartR has recoded, which no longer agree with the column FreqHets."""
    written = list(islice(frequencies, 200))
    if not written or not all(map(NUMBER.fullmatch, written)):
        return
    stated = np.array([float(with_point(cell)) for cell in written])
    codes = grid.read(slice(len(stated)), slice(None))
    called = np.maximum(np.sum(codes <= 2, axis=1), 1)
    ones, twos = (np.abs(np.sum(codes == a, axis=1) / called - stated).sum() for a in (1, 2))
    if (codes == 2).any() and 2 * ones < twos:
        raise dart.ambiguity(grid.path, "has the heterozygotes of its column FreqHets coded as 1")
