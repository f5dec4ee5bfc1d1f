"""What VCF, BCF and VCF Zarr share: calls as allele numbers, one record at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from dgp.errors import InputError
from dgp.formats import labels
from dgp.formats.files import DamagedFile
from dgp.formats.labels import Marker
from dgp.formats.source import MISSING, OVERSHOOT, MarkerBlock, ReadOptions

NO_ALLELE = -1  # as htslib and VCF Zarr write it; they pad a short call with -2
BGZF_START = b"\x1f\x8b\x08\x04"
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def check_complete(path: Path) -> None:
    """Refuse a truncated bgzip file. Cut between two blocks, it is still valid gzip."""
    with path.open("rb") as stream:
        start = stream.read(14)
        stream.seek(max(0, path.stat().st_size - len(BGZF_END)))
        if start[:4] == BGZF_START and start[12:] == b"BC" and stream.read() != BGZF_END:
            raise DamagedFile(f"{path} is truncated: it lacks bgzip's end marker. Copy it again.")


class VariantSource:
    """Counts the alleles that are not REF. A subclass supplies the records."""

    kind: str

    def __init__(self, path: Path, ids: Sequence[str], fields: set[str], options: ReadOptions):
        """`fields` are those of the first record that has GT or DS."""
        if not len(ids):
            raise InputError(f"{path} lists sites but no samples, so it holds no genotypes.")
        if not fields & {"GT", "DS"}:
            raise InputError(f"{path} has no record with genotypes (GT) or dosages (DS).")
        self.path, self._options = path, options
        self.sample_id = labels.sample_ids(path, ids)
        self.field = options.vcf_field or ("GT" if "GT" in fields else "DS")
        self.ploidies = np.zeros(128, dtype=np.bool_)  # which occur among the complete calls

    @property
    def ploidy(self) -> int:
        # A polyploid's dosages may stand beside calls that were written as diploid.
        if self.field == "DS" and self._options.ploidy:
            return self._options.ploidy
        return int(max(np.flatnonzero(self.ploidies), default=self._options.ploidy or 2))

    @property
    def reading(self) -> str:
        mixed = "; calls of lower ploidy are counted as written" if self.ploidies.sum() > 1 else ""
        return f"{self.kind}, field {self.field}, counts of non-REF alleles{mixed}"

    def records(self) -> Iterator[tuple[Marker, np.ndarray | None]]:
        """Yield each marker with its counts or dosages, or with None if it lacks the field.

        Where dosages are read, any calls beside them are counted too, to learn the ploidy.
        """
        raise NotImplementedError

    def blocks(self, n_markers: int) -> Iterator[MarkerBlock]:
        dtype = np.int8 if self.field == "GT" else np.float32
        records, done, found = self.records(), 0, False
        while True:
            markers, dosage = [], np.empty((n_markers, len(self.sample_id)), dtype=dtype)
            for row, (marker, values) in zip(dosage, records, strict=False):
                markers.append(marker)
                row[:] = MISSING if values is None else values
                found |= values is not None
            if not markers:
                break
            block = labels.marker_block(markers, dosage[: len(markers)], done)
            yield self._checked(block) if self.field == "DS" else block
            done += len(markers)
        if not found:
            raise InputError(f"No record of {self.path} has {self.field}. Leave vcf_field unset.")
        labels.check_ploidy(self.path, self.ploidy, self._options)

    def count(self, alleles: np.ndarray) -> np.ndarray:
        """Non-REF alleles along the last axis. A call with any allele unknown is missing."""
        counts, copies = np.zeros((2, *alleles.shape[:-1]), dtype=np.int8)
        unknown = np.zeros(counts.shape, dtype=np.bool_)
        for allele in np.moveaxis(alleles, -1, 0):
            counts += allele > 0
            copies += allele >= 0
            unknown |= allele == NO_ALLELE
        unknown |= copies == 0
        counts[unknown], copies[unknown] = MISSING, 0
        for ploidy in range(1, alleles.shape[-1] + 1):
            self.ploidies[ploidy] |= (copies == ploidy).any()
        return counts

    def _checked(self, block: MarkerBlock) -> MarkerBlock:
        """Turn NaN into MISSING, clip the dosages that overshoot, and refuse any further out."""
        dosage = block.dosage
        outside = (dosage >= self.ploidy + OVERSHOOT) | (
            (dosage <= -OVERSHOOT) & (dosage != MISSING)
        )
        if outside.any():
            marker, sample = np.argwhere(outside)[0]
            raise InputError(
                f"{self.path}: the dosage of {str(self.sample_id[sample])!r} at "
                f"{block.marker_id[marker]!r} is {dosage[marker, sample]:g}, outside 0 to "
                f"{self.ploidy}. Set the ploidy for a polyploid."
            )
        dosage[:] = np.where(dosage > MISSING, dosage.clip(0, self.ploidy), MISSING)
        return block


def total_dosage(per_allele: np.ndarray) -> np.ndarray:
    """Add up the ALT alleles along the last axis, where NaN pads or is missing."""
    return np.where(np.isnan(per_allele[..., 0]), np.nan, np.nansum(per_allele, axis=-1))
