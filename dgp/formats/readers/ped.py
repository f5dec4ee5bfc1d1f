"""PLINK's text files: .ped with its .map, and .tped with its .tfam. A call is two cells."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dgp.errors import InputError
from dgp.formats import labels
from dgp.formats.calls.cells import LOWEST, MAX_WORDS, N_CODES, OVERFLOW
from dgp.formats.calls.coding import StrayCell, is_declared_missing, is_missing
from dgp.formats.calls.rows import cut_lines, spooled
from dgp.formats.files import beside, suffix
from dgp.formats.labels import Marker
from dgp.formats.lines import TextFile
from dgp.formats.source import MISSING, MarkerBlock, ReadOptions
from dgp.formats.text import BLANKS, Header, TextTable

from . import plink

_ALLELE = re.compile(r"[\w.?*+<>:-]+")


def companions(path: Path) -> list[Path]:
    """The file of calls, and the .map or .tfam that goes with it."""
    endings = (".tped", ".tfam") if suffix(path) in (".tped", ".tfam") else (".ped", ".map")
    spellings = ((ending, ending.upper(), f"{ending}.gz") for ending in endings)
    try:
        return [path if suffix(path) == spelt[0] else beside(path, *spelt) for spelt in spellings]
    except InputError as error:
        advice = " If it is a pedigree, give it as `pedigree` (--pedigree)."
        raise InputError(f"{error}{advice * (suffix(path) == '.ped')}") from None


class Source:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        path, companion = companions(path)
        self._by_marker = suffix(path) == ".tped"
        widths = plink.MORE if self._by_marker else (4, 3)
        listed = list(plink.records(TextFile(companion, options), widths))
        text = TextTable(TextFile(path, options), BLANKS)
        text.header = Header(*next((a for a in text.head if a[1][0][:1] != "#"), text.head[0]))
        width = len(text.header.names) - 2 * len(listed)
        # Axiom's ped has the sample's name alone before the calls.
        if not listed or width not in ((4, 3) if self._by_marker else (6, 1)):
            raise InputError(
                f"Line {text.header.line} of {path} has {len(text.header.names):,} fields, where "
                f"PLINK has {4 if self._by_marker else 6} and then two for each of the "
                f"{len(listed):,} lines of {companion}. Check that the files belong together."
            )
        self._grid, rows = spooled(text, "", width, cut_lines(text, width, text.header.line - 1))
        markers, samples = (rows(), listed) if self._by_marker else (listed, list(rows()))
        if width == 1:
            samples = [["0", row[0], "0", "0"] for row in samples]
        self.sample_id = plink.sample_ids(companion if self._by_marker else path, samples)
        self._of_founder = np.repeat([list(row[2:4]) == ["0", "0"] for row in samples], 2)
        self._markers = list(plink.markers(path if self._by_marker else companion, markers, False))
        self.ploidy = labels.check_ploidy(path, 2, options)
        self.reading = f"PLINK {suffix(path)[1:]}, counts of the minor allele"
        self._names = self._allele_names(options)
        self._is_allele = np.isin(np.arange(N_CODES), list(self._names))

    def _allele_names(self, options: ReadOptions) -> dict[int, str]:
        """Each allele's name, by its code less LOWEST. PLINK's - is an allele like any other."""
        cells = self._grid.cells
        odd = [a for a in cells.seen() if a == OVERFLOW or not _ALLELE.fullmatch(cells.written(a))]
        if odd or cells.extreme_fractions():
            problem = f"is no allele. A file with more than {MAX_WORDS:,} must be converted to bed."
            raise self._grid.explain(StrayCell(lambda a: (a % 1 != 0) | np.isin(a, odd), problem))
        names = {code - LOWEST: cells.written(code) for code in cells.seen() if code}
        return {
            place: name
            for place, name in names.items()
            if not is_missing(name, options)
            or (name == "-" and not is_declared_missing(name, options))
        }

    def blocks(self, n_markers: int) -> Iterator[MarkerBlock]:
        for first in range(0, len(self._markers), n_markers):
            batch, everyone = self._markers[first : first + n_markers], slice(None)
            if self._by_marker:
                codes = self._grid.read(slice(first, first + len(batch)), everyone)
            else:
                codes = self._grid.read(everyone, slice(2 * first, 2 * (first + len(batch))))
                codes = codes.reshape(len(codes), -1, 2).swapaxes(0, 1).reshape(len(batch), -1)
            dosage = np.empty((len(batch), len(self.sample_id)), np.int8)
            described = list(map(self._decode, batch, codes, dosage))
            yield labels.marker_block(described, dosage, first)

    def _decode(self, marker: Marker, codes: np.ndarray, dosage: np.ndarray) -> Marker:
        """Count all alleles but the commonest. A call with one allele unknown is missing."""
        alleles = codes.astype(np.intp) - LOWEST
        called = self._is_allele[alleles[::2]] & self._is_allele[alleles[1::2]]
        usable = np.repeat(called, 2)
        tally = np.bincount(alleles[usable])
        in_founders = np.bincount(alleles[usable & self._of_founder], minlength=len(tally))
        # As in PLINK, the founders decide, then everyone, and then which allele came first.
        found = sorted(
            np.flatnonzero(tally).tolist(),
            key=lambda a: (in_founders[a], tally[a], -np.argmax(alleles == a)),
        )
        *minor, major = [self._names[allele] for allele in found] or [""]
        if len(minor) > 1 and "-" in (*minor, major):
            raise InputError(
                f"In {self._grid.path}, {marker[0]!r} has '-' beside two other alleles. If that is "
                "a missing call, name it as missing_code."
            )
        is_minor = (alleles != (found[-1] if found else -1)).view(np.int8)
        dosage[:] = np.where(called, is_minor[::2] + is_minor[1::2], MISSING)
        return *marker[:3], ",".join(sorted(minor)), major


open_source = Source
