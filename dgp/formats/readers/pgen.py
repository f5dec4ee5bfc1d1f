"""PLINK 2 binary files: .pgen with its .pvar and .psam."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dgp.errors import InputError, import_extra
from dgp.formats import labels
from dgp.formats.files import beside, decoding
from dgp.formats.labels import Marker
from dgp.formats.lines import TextFile
from dgp.formats.seekable import SeekableSource
from dgp.formats.source import MISSING, ReadOptions

FAM = ["FID", "IID", "PAT", "MAT", "SEX", "PHENO1"]
BIM = ["CHROM", "ID", "CM", "POS", "ALT", "REF"]
BIM_WITHOUT_CM = [name for name in BIM if name != "CM"]


def companions(path: Path) -> list[Path]:
    return [
        beside(path, ".pgen"),
        beside(path, ".pvar", ".pvar.zst", ".bim"),
        beside(path, ".psam", ".fam"),
    ]


def _records(file: TextFile, names: list[str], needed: set[str]) -> Iterator[dict[str, str]]:
    """Rows by column name; `names` are those of the PLINK 1 file, which has no header."""
    for number, line in file.lines():
        if line.startswith(("#CHROM", "#FID", "#IID")):
            names = line[1:].split()
        elif line.strip() and not line.startswith("#"):
            fields = line.split()
            headings = BIM_WITHOUT_CM if names is BIM and len(fields) == 5 else names
            record = dict(zip(headings, fields, strict=False))
            if absent := needed - record.keys():
                raise InputError(f"Line {number} of {file.path} has no {min(absent)} column.")
            yield record


def variants(pvar: TextFile) -> Iterator[dict[str, str]]:
    """The rows of a .pvar or .bim file, by column name."""
    return _records(pvar, BIM, set(BIM_WITHOUT_CM))


@dataclass(frozen=True)
class Calls:
    path: Path
    n_samples: int
    allele_offsets: np.ndarray  # (markers + 1,)
    dtype: type = np.float32

    @property
    def n_markers(self) -> int:
        return len(self.allele_offsets) - 1

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import pgenlib

        with (
            decoding(self.path, "the pgen of its .pvar and .psam"),
            pgenlib.PgenReader(
                bytes(self.path),
                raw_sample_ct=self.n_samples,
                variant_ct=self.n_markers,
                # An array that was sent to a worker is read-only.
                allele_idx_offsets=self.allele_offsets.copy(),
            ) as reader,
        ):
            yield reader

    def are_whole(self) -> bool:
        """Whether the file holds only hard calls, with no fractional dosage."""
        with self._open() as reader, self.path.open("rb") as stream:
            header = stream.read(12)
            # The fixed-width mode, and record types of four bits, have no room for dosages.
            if header[2] == 0x02 or (header[2] == 0x10 and header[11] & 15 < 4):
                return True
            dosages = np.empty(self.n_samples, dtype=np.float32)
            for marker in range(self.n_markers):
                reader.read_dosages(marker, dosages, allele_idx=0)
                if (dosages != np.floor(dosages)).any():
                    return False
        return True

    def blocks(self, starts: range) -> Iterator[np.ndarray]:
        with self._open() as reader:
            for start in starts:
                yield self._read(reader, start, min(starts.step, self.n_markers - start))

    def _read(self, reader: Any, start: int, count: int) -> np.ndarray:
        """Counts REF and subtracts, since pgenlib's own count is of the first ALT alone."""
        ref = np.empty((count, self.n_samples), dtype=np.float32)
        for marker, row in enumerate(ref, start):
            reader.read_dosages(marker, row, allele_idx=0)
        ref = ref.astype(self.dtype, copy=False)
        return np.where(ref < 0, MISSING, 2 - ref)


class Source(SeekableSource):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        pgen, pvar, psam = companions(path)
        self._pvar = TextFile(pvar, options)
        import_extra("pgenlib", "pgen", f"Reading {path}")
        samples = list(_records(TextFile(psam, options), FAM, {"IID"}))
        ids = labels.plink_ids([a.get("FID", "0") for a in samples], [a["IID"] for a in samples])
        self.sample_id = labels.sample_ids(psam, ids)
        self.ploidy = labels.check_ploidy(pgen, 2, options)
        n_alleles = np.fromiter((marker[3].count(",") + 2 for marker in self._markers()), np.uintp)
        if not len(n_alleles):
            raise labels.no_markers(pvar)
        calls = Calls(pgen.absolute(), len(ids), np.insert(np.cumsum(n_alleles), 0, 0))
        whole = calls.are_whole()
        self.calls = replace(calls, dtype=np.int8) if whole else calls
        self.reading = f"PLINK pgen, {'counts' if whole else 'dosages'} of non-REF alleles"

    def _markers(self) -> Iterator[Marker]:
        for a in variants(self._pvar):
            alt, ref = labels.plink_allele(a["ALT"]), labels.plink_allele(a["REF"])
            yield a["ID"], a["CHROM"], labels.base_pairs(a["POS"]) or 0, alt, ref


open_source = Source
