"""Genetic maps: a table of them, or the centimorgans that a genotype file carries."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import labels
from dgp.formats.files import require, suffix
from dgp.formats.frames import Frame, Input
from dgp.formats.lines import TextFile
from dgp.formats.readers import plink, rqtl
from dgp.formats.registry import companions, format_of
from dgp.formats.source import NO_OPTIONS, ReadOptions
from dgp.formats.text import NUMBER, TextTable, with_point
from dgp.notices import inform, warn

from .table import Table, read_table

CHROMOSOME = re.compile(r"(chr|chrom|chromosome|contig|scaffold|lg|linkagegroup|group)(name|id)?")
CENTIMORGANS = re.compile(r"(genetic|map)?(pos|position|dist|distance)?(cm|centimorgans?)(pos)?")
POSITION = re.compile(r"(physical|chrom|map)?(pos|position|bp|basepairs?)(bp)?")
MEGABASES = re.compile(r"(pos|position)?mbp?")
UNPLACED = ("", "u", "un", "unk", "unknown", "unplaced", "unmapped", "na", "nan", ".", "-", "?")
# A map's longest chromosome lies between these, if its unit is the centimorgan.
SHORTEST, LONGEST = 10, 10_000
Place = Sequence[str]  # a marker's name, chromosome, centimorgans and base pairs, as written


@dataclass(frozen=True)
class MarkerMap:
    """Each marker's place. An unknown distance is NaN, and an unknown chromosome is empty."""

    marker_id: np.ndarray
    chromosome: np.ndarray  # as `plain_chromosome` spells it
    centimorgans: np.ndarray
    base_pairs: np.ndarray


def chromosome_keys(names: Iterable[str]) -> np.ndarray:
    """Normalise chromosomes' names. Those that mean unknown, such as 0 and Un, become empty."""
    keys = (labels.plain_chromosome(name).removesuffix(".0") for name in names)
    return np.array(["" if key in UNPLACED else key for key in keys], np.dtypes.StringDType())


def read_map(path: Input, options: ReadOptions = NO_OPTIONS) -> MarkerMap:
    """Read a table of marker, chromosome and cM, or PLINK's list of markers."""
    if isinstance(path, Path):
        require(path)
        if format_of(path) in ("bed", "ped", "pgen") and not _has_header(path, options):
            return _of_places(path, _plink_places(path, options))
    table = read_table(path, options=options)
    chromosome, (centimorgans, base_pairs) = _column(table.names, CHROMOSOME), _distances(table)
    others = [name for name in table.names if name != chromosome]
    if not chromosome or np.isnan([centimorgans, base_pairs]).all():
        raise InputError(
            f"A map needs the columns marker, chromosome and cM. In {table.path}, one of them is "
            f"absent or empty: it has {first_few(table.names, 8)}."
        )
    names = table.text(next(filter(labels.is_marker_heading, others), others[0]))
    return _checked(table.path, names, table.text(chromosome), centimorgans, base_pairs)


def _has_header(path: Path, options: ReadOptions) -> bool:
    """Whether a file called .map is a table with headings, and not PLINK's."""
    if suffix(path) != ".map":
        return False
    first = next((line for _, line in TextFile(path, options).lines() if line.strip()), "")
    return bool(_column(re.split(r"[\s,;]+", first), CHROMOSOME))


def _column(names: Sequence[str], heading: re.Pattern[str]) -> str | None:
    return next((name for name in names if heading.fullmatch(labels.plain(name))), None)


def _distances(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Centimorgans and base pairs. A column that names no unit is judged by its size."""
    headings = [_column(table.names, unit) for unit in (CENTIMORGANS, POSITION, MEGABASES)]
    centimorgans, position, megabases = (
        table.numbers(name) if name else np.full(len(table), np.nan) for name in headings
    )
    named, unnamed, _ = headings
    is_bare = unnamed and not named and not re.search("b|phys", unnamed.lower())
    if is_bare and not (position > LONGEST).any():
        inform(f"{table.path}: {unnamed!r} is read as centimorgans.")
        return position, 1e6 * megabases
    return centimorgans, position if unnamed else 1e6 * megabases


def map_in_genotypes(path: Input, options: ReadOptions = NO_OPTIONS) -> MarkerMap | None:
    """The centimorgans of a PLINK file, an R/qtl cross or a table with a cM column, if any."""
    if isinstance(path, Frame):
        headings = labels.texts(path.table.columns[:12])
        has_map = _column(headings, CHROMOSOME) and _column(headings, CENTIMORGANS)
        return read_map(Frame(path.table.iloc[:, :12]), options) if has_map else None
    places: Iterable[Place] = ()
    if (kind := format_of(path)) in ("bed", "ped", "pgen"):
        places = _plink_places(path, options)
    elif kind == "delimited":
        places = _table_places(TextTable(TextFile(path, options)))
    found = _of_places(path, places)
    return None if np.isnan(found.centimorgans).all() else found


def _plink_places(path: Path, options: ReadOptions) -> Iterator[Place]:
    if suffix(path) not in (".bim", ".map", ".pvar", ".tped"):
        path = next(file for file in companions(path) if suffix(file) not in _NOT_MARKERS)
    file = TextFile(path, options)
    if suffix(path) == ".pvar":
        from dgp.formats.readers.pgen import variants

        return ((a["ID"], a["CHROM"], a.get("CM", ""), a["POS"]) for a in variants(file))
    if suffix(path) == ".tped":
        cut = (line.split(maxsplit=4) for _, line in file.lines() if line.strip())
        rows: Iterable[list[str]] = (cells[: 4 - len(cells[4].split()) % 2] for cells in cut)
    else:
        rows = plink.records(file, (6, 5) if suffix(path) == ".bim" else (4, 3))
    return ((a[1], a[0], *(("", a[2]) if len(a) % 2 else a[2:4])) for a in rows)


_NOT_MARKERS = (".bed", ".fam", ".ped", ".tfam", ".pgen", ".psam")


def _table_places(text: TextTable) -> Iterable[Place]:
    from dgp.formats.calls.columns import leading_columns
    from dgp.formats.calls.rows import cut_lines

    if layout := rqtl.layout_of(text):
        if layout.n_headings < 3:
            return ()
        rows = (cells for _, cells in text.rows())
        cross = rows if layout.rotated else zip(text.header.names, *text.top()[:2], strict=False)
        return ((*cells[:3], "") for cells in cross if cells[1])
    leading, names = leading_columns(text.header, "table"), text.header.names
    heading = _column(names[: leading.width], CENTIMORGANS)
    if not heading or not {"name", "chromosome"} <= leading.roles.keys():
        return ()
    columns = leading.roles["name"], leading.roles["chromosome"], names.index(heading)
    cut = cut_lines(text, leading.width, text.last_heading_line)
    starts = (text.cells(number, start) for number, start, _ in cut)
    return ([*(cells[at] for at in columns), ""] for cells in starts)


def _of_places(path: Path, places: Iterable[Place]) -> MarkerMap:
    """Build a map from a genotype file's places.

    There, 0 cM can mean the start of a chromosome or an unknown place. It is taken as the start
    only if it comes before every placed marker in base pairs.
    """
    columns = np.array(list(places), object).reshape(-1, 4).T
    names, chromosomes, *written = (labels.as_array(own.tolist(), path) for own in columns)
    centimorgans, base_pairs = (
        np.array([float(with_point(a)) if NUMBER.fullmatch(a) else np.nan for a in column.tolist()])
        for column in written
    )
    order = np.lexsort((base_pairs, chromosomes))
    for markers in np.split(order, np.unique(chromosomes[order], return_index=True)[1][1:]):
        placed = centimorgans[markers] > 0
        is_late = np.logical_or.accumulate(placed) | ~placed.any()
        centimorgans[markers[is_late & (centimorgans[markers] == 0)]] = np.nan
    kept = names != "."
    return _checked(path, names[kept], chromosomes[kept], centimorgans[kept], base_pairs[kept])


def _checked(
    path: Path,
    names: np.ndarray,
    chromosomes: np.ndarray,
    centimorgans: np.ndarray,
    base_pairs: np.ndarray,
) -> MarkerMap:
    keys = chromosome_keys(chromosomes.tolist())
    centimorgans = np.where(keys == "", np.nan, centimorgans)
    base_pairs = np.where((keys != "") & (base_pairs > 0), base_pairs, np.nan)
    rows = set(zip(names.tolist(), keys.tolist(), map(str, centimorgans.tolist()), strict=True))
    if twice := labels.repeated(name for name, _, _ in rows):
        warn(f"{path} has several places for {first_few(sorted(twice))}, and none is used.")
    kept = ~np.isin(names, twice)
    if len(known := centimorgans[~np.isnan(centimorgans)]):
        _check_unit(path, float(known.max()))
    names = names.astype(np.dtypes.StringDType())
    return MarkerMap(names[kept], keys[kept], centimorgans[kept], base_pairs[kept])


def _check_unit(path: Path, longest: float) -> None:
    if longest > LONGEST:
        raise InputError(
            f"The centimorgans of {path} reach {longest:,.0f}, as base pairs would. Give a map "
            "with centimorgans, or head that column bp and state --cm-per-mb."
        )
    if longest < SHORTEST:
        warn(
            f"No chromosome of {path} is longer than {longest:g} cM. If it is in morgans, "
            "multiply them by 100: crosses would seem to have almost no recombination."
        )
