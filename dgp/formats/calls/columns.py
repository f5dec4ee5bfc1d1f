"""The columns that stand before the calls of a genotype table: IDs, and the marker map."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from dgp.errors import InputError
from dgp.formats import labels
from dgp.formats.labels import Marker
from dgp.formats.source import ReadOptions
from dgp.formats.text import Header

from . import dartreport
from .grid import FormatCoding, Grid

MAP_ROLES = {
    "chromosome": re.compile(r"chr|chrom|chromosome|contig|scaffold|lg|linkagegroup"),
    "position": re.compile(r"(physical|chrom)?(pos|position|bp|start)(bp)?"),
    "alleles": re.compile(r"alleles?"),
    "other": re.compile(r"ref|refallele|reference|allelea"),
    "counted": re.compile(r"alt|altallele|alternate|alleleb"),
    "name": re.compile(labels.MARKER_HEADING.pattern + "|id|name"),
    "unused": re.compile(
        r"cm|mb|(pos|position)(cm|mb)|stop|end|size|strand|assembly|center|(prot|assay|panel)lsid"
        r"|panel|qccode|qual|filter|info|format|maf|freq|callrate|a[12]|allele[12]"
    ),
}
_WELL = re.compile(r"(master|daughter|dna)?(plate|well)(id|name|number|position)?")
_OF_SAMPLE = re.compile(r"batch|status|(agriplex|lab|long)id")
RAW = ["fid", "iid", "pat", "mat", "sex", "phenotype"]
TRAW = ["chr", "snp", "cm", "pos", "counted", "alt"]


@dataclass(frozen=True)
class Leading:
    """The columns before the calls: how many there are, their roles, and what format they imply."""

    kind: str
    width: int
    roles: dict[str, int]  # the place of the "name" column, and of each map column
    orientation: str | None = None
    coding: FormatCoding | None = None
    ploidy: int | None = None

    def marker(self, cells: Sequence[str]) -> Marker:
        cell = {role: cells[at] for role, at in self.roles.items()}.get
        other, *counted = re.split(r"[/|>]", cell("alleles", "").strip("[]"))
        if not counted:
            other = ""
        return (
            cell("name", ""),
            cell("chromosome", "").removesuffix(".0"),
            labels.base_pairs(cell("position", "")) or 0,
            labels.plink_allele(cell("counted", ",".join(counted))),
            labels.plink_allele(cell("other", other)),
        )


def leading_columns(header: Header, kind: str) -> Leading:
    """Read the roles from a table's headings."""
    plain = [labels.plain(name) for name in header.names[:40]]
    if header.names[0].lower() == "<marker>":
        return Leading("TASSEL numeric", 1, {"name": 0}, "samples", "fractions")
    if dartreport.is_report(header):
        return Leading(dartreport.KIND, *dartreport.columns(header), "markers")
    if plain[:6] == RAW:
        return Leading("PLINK raw", 6, {"family": 0, "name": 1}, "samples", "counts", 2)
    if plain[:2] == RAW[:2]:
        return Leading(kind, 2, {"family": 0, "name": 1}, "samples")
    if plain[:6] == TRAW:
        roles = {"chromosome": 0, "name": 1, "position": 3, "counted": 4, "other": 5}
        return Leading("PLINK traw", 6, roles, "markers", "counts", 2)
    if len(plain) > 11 and plain[1] == "alleles" and plain[4] == "strand" and plain[10] == "qccode":
        roles = {"name": 0, "alleles": 1, "chromosome": 2, "position": 3}
        return Leading("HapMap", 11, roles, "markers")
    if plate := _plate_columns(plain, kind):
        return plate
    roles, width = _map_columns(plain)
    if roles.keys() - {"name", "unused"}:
        return Leading(kind, width, roles, "markers")
    # R and pandas may write their row counter, under no heading, before the IDs.
    counter = len(plain) > 2 and not plain[0] and labels.is_label_heading(plain[1])
    return Leading(kind, 1 + counter, {"name": int(counter)})


def _plate_columns(plain: list[str], kind: str) -> Leading | None:
    """The leading columns of a laboratory's grid: a sample's plate, well and names."""
    patterns = _WELL, _OF_SAMPLE, labels.SAMPLE_HEADING
    known = list(takewhile(lambda heading: any(a.fullmatch(heading) for a in patterns), plain))
    names = [at for at, heading in enumerate(known) if labels.is_sample_heading(heading)]
    if names and any(map(_WELL.fullmatch, known)):
        return Leading(kind, len(known), {"name": names[0]}, "samples")
    return None


def _map_columns(plain: list[str]) -> tuple[dict[str, int], int]:
    """The roles of the marker map's columns at the start of a header, and how many there are."""
    roles: dict[str, int] = {}
    for at, heading in enumerate(plain):
        role = next((role for role, names in MAP_ROLES.items() if names.fullmatch(heading)), None)
        if re.fullmatch(r"a[12]", heading) and not {"a1", "a2"} <= set(plain) - _wells(plain):
            role = None
        if role is None and at:
            break
        if role == "name" and not plain[0]:
            roles[role] = at
        roles.setdefault(role or "name", at)
    else:
        at = len(plain)
    return roles, at


def _wells(plain: list[str]) -> set[str]:
    """The headings A1 and A2, if an A3 or B1 shows that they name wells and not alleles."""
    return {"a1", "a2"} if {"a3", "b1"} & set(plain) else set()


def label(
    grid: Grid,
    leading: Leading,
    header: Header | None,
    rows: Callable[[], Iterable[Sequence[str]]],
    options: ReadOptions,
) -> None:
    """Give a grid its labels, from its header and the leading cells of its `rows`."""
    grid.orientation, roles = leading.orientation, leading.roles
    grid.coding, grid.ploidy = leading.coding, leading.ploidy
    if header is not None:
        grid.columns = headings = header.names[leading.width :]
        grid.corner = header.names[roles["name"]] if "name" in roles else ""
    if leading.orientation == "markers":
        at = roles.get("position")
        if at is not None and any(labels.base_pairs(cells[at]) is None for cells in rows()):
            # Centimorgans or megabases, which must not pass for base pairs.
            leading = replace(leading, roles={a: b for a, b in roles.items() if a != "position"})
        grid.markers = lambda: map(leading.marker, rows())
    elif "name" in roles:
        grid.rows = [cells[roles["name"]] for cells in rows()]
        if "family" in roles:
            grid.rows = labels.plink_ids([cells[0] for cells in rows()], grid.rows)
    if header and leading.kind == dartreport.KIND:
        dartreport.describe(grid, header, leading.roles, rows, options)
    if leading.kind == "PLINK raw":
        if headings[-1].endswith("_HET"):
            raise InputError(f"{grid.path} has dominance columns. Export it with A, not AD.")
        grid.markers = lambda: map(_raw_marker, headings)
    if leading.kind == "PLINK traw":
        grid.columns = _traw_ids(headings, set(options.known_ids))


def grid_of(
    path: Path, kind: str, header: Header, columns: list[np.ndarray], options: ReadOptions
) -> Grid:
    """The grid of a table that is already in memory."""
    leading = leading_columns(header, kind)
    if leading.width >= len(header.names):
        raise InputError(f"{path} has no columns of genotypes.")
    calls = columns[leading.width :]
    if any(column.dtype.kind == "O" for column in calls):
        calls = [column.astype(object) for column in calls]
    grid = Grid.of_array(path, leading.kind, np.array(calls).T)
    rows = list(zip(*map(labels.texts, columns[: leading.width]), strict=True))
    labels.refuse_summary_row(path, rows[-1] if rows else ())
    label(grid, leading, header, lambda: rows, options)
    return grid


def _raw_marker(heading: str) -> Marker:
    """A .raw heading is the marker and its counted allele: `rs1_A`, or `rs1_A(/G)`."""
    found = re.fullmatch(r"(.*)_([^_(]+)(?:\(/(.*)\))?", heading)
    name, counted, other = found.groups("") if found else (heading, "", "")
    return name, "", 0, labels.plink_allele(counted), labels.plink_allele(other)


def _traw_ids(headings: Sequence[str], known: set[str]) -> list[str]:
    """The sample IDs in a .traw file's FID_IID headings, with `known` IDs as a guide."""
    if known.intersection(headings) or not all("_" in heading for heading in headings):
        return list(headings)
    families, individuals = [], []
    for heading in headings:
        half = len(heading) // 2
        cuts = [at for at, letter in enumerate(heading) if letter == "_"]
        doubled = half if heading[:half] == heading[half + 1 :] and half in cuts else cuts[0]
        cut = next((at for at in cuts if heading[at + 1 :] in known), doubled)
        families.append(heading[:cut])
        individuals.append(heading[cut + 1 :])
    return labels.plink_ids(families, individuals)
