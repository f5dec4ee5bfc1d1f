"""Laboratories' reports: Illumina's, KASP's and others that have a line for each call."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

from dgp.errors import InputError, unknown
from dgp.formats import labels
from dgp.formats.calls.columns import MAP_ROLES, Leading
from dgp.formats.calls.grid import Grid
from dgp.formats.text import TextTable

from .pivot import pivot
from .records import LongColumns

MOST_PREAMBLE = 1_000_000  # lines: KASP's has one for each marker on each plate
MOST_COLUMNS = 100  # of a long table
STRANDS = ("ab", "top", "plus", "forward", "design", "")  # A and B are the same in every report

_SECTION = re.compile(r"\[(header|data)\]|statistics|kbiosciences .*report", re.IGNORECASE)
_DATA = re.compile(r"\W*data\W*", re.IGNORECASE)
_GRID_CORNER = re.compile(r"\W*dna\W*assay\b", re.IGNORECASE)
_MARKER = re.compile(rf"(facility)?({labels.MARKER_HEADING.pattern}|assay(id|name)?)")
_SAMPLE = re.compile(rf"(facility)?({labels.SAMPLE_HEADING.pattern})")
_CALL = re.compile(r"(snp|genotype|allele)?call|genotype|gtype|gt|dosage|result")
_FIRST_ALLELE = re.compile(rf"allele1({'|'.join(STRANDS)})")


def data_section(text: TextTable) -> TextTable:
    """The table of calls in a report of several sections, and otherwise `text` itself."""
    alone = (cells[0].lower() for _, cells in text.head if not any(cells[1:]))
    if not (titles := list(filter(_SECTION.fullmatch, alone))):
        return text
    lines = islice(text.lines(after=0), MOST_PREAMBLE)
    for number, line in lines:
        if is_title := _DATA.fullmatch(line):
            number, line = next(lines, (0, ""))
        if number and (is_title or _GRID_CORNER.match(line)):
            return TextTable(text.file, header_line=number)
    if set(titles) == {"statistics"}:  # any table may have this title
        return text
    raise InputError(f"{text.path} has no calls under Data. Check that the report is complete.")


def reader(text: TextTable) -> Callable[[], Grid] | None:
    """A function that reads the table, if it has a line for each call. Otherwise None."""
    if not may_be_long(text.header.names):
        return None
    headings, top = [labels.plain(name) for name in text.header.names], text.top()
    call = _call_columns(text, headings)
    others = {at: heading for at, heading in enumerate(headings) if at not in call}
    marker, sample = (_labels_column(others, top, pattern) for pattern in (_MARKER, _SAMPLE))
    if not call or marker is None or sample is None:
        return None
    # A marker map may have the columns snp, name, allele1 and allele2, but no repeats in them.
    repeats = any(labels.repeated(_cells(top, at)) for at in (marker, sample))
    if headings[sample] in ("id", "name") and not repeats and len(headings) > 2 + len(call):
        return None
    roles = {"name": marker}
    for role in ("chromosome", "position"):
        if found := [at for at in others if MAP_ROLES[role].fullmatch(others[at])]:
            roles[role] = found[0]
    strand = headings[call[0]].removeprefix("allele1") if len(call) == 2 else ""
    kind = f"Illumina final report, {text.header.names[call[0]][7:].strip(' -')} alleles"
    describe = Leading("", 0, roles).marker
    columns = LongColumns(sample, marker, call, describe, is_complete=bool(strand))
    return partial(pivot, text, kind if strand else "long table", columns)


def may_be_long(names: Sequence[str]) -> bool:
    headings = map(labels.plain, names)
    return len(names) <= MOST_COLUMNS and any(
        _CALL.fullmatch(heading) or _FIRST_ALLELE.fullmatch(heading) for heading in headings
    )


def _call_columns(text: TextTable, headings: list[str]) -> tuple[int, ...]:
    """The places of the two allele columns, or of the one that holds whole calls, if any."""
    pairs = {
        found[1]: (at, headings.index(f"allele2{found[1]}"))
        for at, found in enumerate(map(_FIRST_ALLELE.fullmatch, headings))
        if found and f"allele2{found[1]}" in headings
    }
    if pairs.keys() - {""} and text.file.content is None and (name := text.file.options.matrix):
        if name.lower() not in pairs:
            raise InputError(f"{text.path}: {unknown('set of alleles', name, pairs)}")
        return pairs[name.lower()]
    if pairs:
        return pairs[min(pairs, key=STRANDS.index)]
    # `genotype` also heads the samples of a trial, so any other heading comes first.
    found = [at for at, heading in enumerate(headings) if _CALL.fullmatch(heading)]
    return tuple(sorted(found, key=lambda at: headings[at] == "genotype")[:1])


def _labels_column(
    headings: dict[int, str], top: list[list[str]], pattern: re.Pattern[str]
) -> int | None:
    """The column that best matches `pattern`: a filled one, and `SNP Name` before `SNP`."""

    def rank(at: int) -> tuple[bool, bool, bool]:
        heading = headings[at]
        is_bare = heading in ("id", "name") or not heading.endswith(("id", "name"))
        return not any(_cells(top, at)), is_bare, heading != "sampleid"

    return min((at for at in headings if pattern.fullmatch(headings[at])), key=rank, default=None)


def _cells(rows: list[list[str]], at: int) -> list[str]:
    return [cells[at] for cells in rows if at < len(cells)]
