"""Genotypes in a text table. Its first lines tell what kind it is."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from dgp.errors import InputError
from dgp.formats import labels
from dgp.formats.calls import columns
from dgp.formats.calls.columns import Leading
from dgp.formats.calls.grid import Grid
from dgp.formats.calls.gridsource import GridSource
from dgp.formats.calls.rows import cut_lines, spooled
from dgp.formats.lines import TextFile
from dgp.formats.source import ReadOptions
from dgp.formats.text import MISSING_WORDS, TextTable, are_calls

from . import blupf90, reports, rqtl
from .refusals import refuse_by_name, refuse_pedigree

BIMBAM = Leading("BIMBAM", 3, {"name": 0, "counted": 1, "other": 2}, "markers", "counts")


def open_source(path: Path, options: ReadOptions) -> GridSource:
    refuse_by_name(path)
    text = TextTable(TextFile(path, options))
    refuse_pedigree(path, text.header.names)
    if _is_vcf(text):
        raise InputError(f"{path} is a VCF file. Give it a name that ends in .vcf or .vcf.gz.")
    read = special_reader(text) or partial(_read, text, options)
    return GridSource(read(), options)


def is_plain(text: TextTable) -> bool:
    """Whether the table has no sign of a genotype format, in its headings or its layout."""
    return not (_is_vcf(text) or special_reader(text)) and _layout(text)[1].kind == "table"


def _is_vcf(text: TextTable) -> bool:
    return text.head[0][1][0].startswith("##fileformat=VCF")


def special_reader(text: TextTable) -> Callable[[], Grid] | None:
    """A reader for a laboratory's report, BLUPF90 or R/qtl. None for an ordinary table."""
    if (data := reports.data_section(text)) is not text:
        return reports.reader(data) or partial(_read, data, text.file.options)
    return reports.reader(text) or blupf90.reader(text) or rqtl.reader(text)


def _read(text: TextTable, options: ReadOptions) -> Grid:
    has_header, leading = _layout(text)
    after = text.last_heading_line if has_header else text.header.line - 1
    grid, rows = spooled(text, leading.kind, leading.width, cut_lines(text, leading.width, after))
    columns.label(grid, leading, text.header if has_header else None, rows, options)
    return grid


def _layout(text: TextTable) -> tuple[bool, Leading]:
    """Whether the first row is a header, and which columns precede the calls."""
    first, *rest = text.header.names
    below = [cells[0] for cells in text.top()]
    if not labels.is_label_heading(first) and _is_bimbam(text.header.names):
        return False, BIMBAM
    leading = columns.leading_columns(text.header, "table")
    if leading.orientation or labels.is_label_heading(first):
        return True, leading
    if are_calls(rest):
        labelled = not are_calls([first, *below])
        return False, Leading("table", int(labelled), {"name": 0} if labelled else {})
    return True, Leading("table", 0, {}) if first and are_calls(below) else leading


def _is_bimbam(cells: list[str]) -> bool:
    """Whether a row is BIMBAM's: a marker, two alleles and then dosages."""
    alleles, dosages = cells[1:3], [a for a in cells[3:200] if a.lower() not in MISSING_WORDS]
    n_dosages = sum(bool(re.fullmatch(r"-?[0-2]([.,]\d+)?([eE]-\d+)?", cell)) for cell in dosages)
    spelt = all(re.fullmatch(r"[ACGT]+|[A-MO-Z]", allele) for allele in alleles)
    return bool(cells[0]) and spelt and 3 * n_dosages > 2 * len(dosages)
