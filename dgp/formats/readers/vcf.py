"""Text VCF. Only GT or DS is parsed, in one pass over each line."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numba import njit

from dgp.errors import InputError
from dgp.formats.calls.cells import parse_number
from dgp.formats.files import DamagedFile, decoding
from dgp.formats.labels import Marker
from dgp.formats.lines import TextFile
from dgp.formats.source import MISSING, OVERSHOOT, ReadOptions

from .variants import VariantSource, check_complete

UNDECODED = "\ufffd"
_TAB, _NEWLINE, _COLON, _COMMA, _DOT, _SLASH, _BAR, _ZERO, _NINE = b"\t\n:,./|09"


@njit(cache=True, nogil=True, inline="always")
def _ends_field(byte: int) -> bool:
    return byte in (_TAB, _COLON, _NEWLINE)


@njit(cache=True, nogil=True, inline="always")
def _seek_field(line: np.ndarray, at: int, field: int) -> int:
    """Move to a sample's `field`-th value, or to the sample's end if it has fewer."""
    while field and line[at] != _TAB and line[at] != _NEWLINE:
        field -= line[at] == _COLON
        at += 1
    return at


@njit(cache=True, nogil=True)
def _read_calls(line: np.ndarray, field: int, counts: np.ndarray, ploidies: np.ndarray) -> int:
    """Fill `counts` from the sample columns. Returns how many are well formed."""
    at = 0
    for sample in range(len(counts)):
        if at >= len(line):
            return sample
        if field == 0 and at + 4 < len(line) and line[at + 3] == _TAB:  # the usual 0/1 and no more
            first, mark, second = line[at], line[at + 1], line[at + 2]
            if _ZERO <= first <= _NINE and _ZERO <= second <= _NINE and mark in (_SLASH, _BAR):
                counts[sample] = (first > _ZERO) + (second > _ZERO)
                ploidies[2] = True
                at += 4
                continue
        at = _seek_field(line, at, field)
        at += line[at] == _SLASH or line[at] == _BAR  # VCF 4.4 may state the first allele's phase
        count, copies, unknown = 0, 0, _ends_field(line[at])
        while not _ends_field(line[at]):
            if copies:
                if line[at] != _SLASH and line[at] != _BAR:
                    return sample
                at += 1
            start, alternate = at, False
            while _ZERO <= line[at] <= _NINE:
                alternate |= line[at] != _ZERO
                at += 1
            if at == start:
                if line[at] != _DOT:
                    return sample
                unknown, at = True, at + 1
            count, copies = count + alternate, copies + 1
        if copies >= len(ploidies):
            return sample
        counts[sample] = MISSING if unknown else count
        ploidies[copies] |= not unknown
        at = _seek_field(line, at, len(line)) + 1
    return len(counts) + (at < len(line))


@njit(cache=True, nogil=True)
def _read_dosages(line: np.ndarray, field: int, dosages: np.ndarray) -> int:
    """Like `_read_calls`, for the field DS, which has a number for each ALT allele."""
    at = 0
    for sample in range(len(dosages)):
        if at >= len(line):
            return sample
        at = _seek_field(line, at, field)
        total = np.nan if _ends_field(line[at]) else 0.0
        while not _ends_field(line[at]):
            start = at
            while not _ends_field(line[at]) and line[at] != _COMMA:
                at += 1
            value = parse_number(line, start, at)
            if not value > -OVERSHOOT and not (at == start + 1 and line[start] == _DOT):
                return sample
            total += value
            at += line[at] == _COMMA
        dosages[sample] = total
        at = _seek_field(line, at, len(line)) + 1
    return len(dosages) + (at < len(line))


class Source(VariantSource):
    kind = "VCF"

    def __init__(self, path: Path, options: ReadOptions) -> None:
        with decoding(path, "VCF"):
            check_complete(path)
        # Descriptions, which are not needed, may be in any encoding.
        self._file = TextFile(path, options, errors="replace")
        lines = (line for _, line in self._file.lines() if line.strip())
        header = next((line for line in lines if not line.lstrip('"').startswith("##")), "")
        if not header.startswith("#CHROM\t"):
            raise InputError(f"{path} is not a VCF file: it has no #CHROM line separated by tabs.")
        if UNDECODED in header:
            raise self._file.undecodable()
        ids = [name.strip() for name in header.rstrip().split("\t")[9:]]
        formats = (set("".join(line.split("\t", 9)[8:9]).split(":")) for line in lines if ids)
        fields = next((keys for keys in formats if keys & {"GT", "DS"}), set())
        super().__init__(path, ids, fields, options)

    def records(self) -> Iterator[tuple[Marker, np.ndarray | None]]:
        counts = np.empty(len(self.sample_id), dtype=np.int8)
        values = counts if self.field == "GT" else np.empty(len(counts), dtype=np.float32)
        lines = self._file.lines()
        header = next(line for _, line in lines if line.startswith("#CHROM\t"))
        for number, line in lines:
            if line.isspace():
                continue
            *site, samples = line.split("\t", 9)
            if line == header or len(site) < 9 or not site[1].isdecimal() or len(site[1]) > 18:
                raise self._malformed(number, "is not a whole VCF record")
            chromosome, position, name, ref, alt = site[:5]
            marker, keys = (name, chromosome, int(position), alt, ref), site[8].split(":")
            if UNDECODED in name or UNDECODED in chromosome:
                raise self._file.undecodable()
            if self.field == "DS" and "GT" in keys:
                self._parse(number, samples, keys.index("GT"), counts)
            if self.field in keys:
                self._parse(number, samples, keys.index(self.field), values)
            yield marker, values if self.field in keys else None

    def _parse(self, number: int, samples: str, field: int, values: np.ndarray) -> None:
        text = samples.rstrip()
        line = np.frombuffer(f"{text}\n".encode(), dtype=np.uint8)
        if values.dtype == np.int8:
            n_read = _read_calls(line, field, values, self.ploidies)
        else:
            n_read = _read_dosages(line, field, values)
        if n_read == len(values) and samples.endswith("\n"):
            return
        cells = text.split("\t")
        if len(cells) != len(values):
            raise self._malformed(number, f"has {len(cells):,} samples, not {len(values):,}")
        if n_read < len(values):
            sample = str(self.sample_id[n_read])
            raise self._malformed(number, f"has {cells[n_read][:60]!r} for sample {sample!r}")
        # Without its line end, a last call of 0/1 cut down to 0 would pass for haploid.
        if len(cells) > 1 and cells[-1].isdigit() and not cells[-2].isdigit():
            raise self._malformed(number, "ends within a call")

    def _malformed(self, number: int, problem: str) -> DamagedFile:
        return DamagedFile(
            f"Line {number} of {self.path} {problem}. The file may be truncated or corrupted."
        )


open_source = Source
