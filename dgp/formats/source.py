"""What every genotype reader gives: sample IDs, then blocks of markers."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

MISSING = -1
MAX_PLOIDY = 30
EVERY_FILE = "*"  # in place of a file's name, an option for all files
OVERSHOOT = 0.5  # an imputed dosage may leave its range by less than this, and is clipped


@dataclass(frozen=True)
class ReadOptions:
    """What settles a file that could be read in more than one way."""

    ploidy: int | None = None
    orientation: Literal["samples", "markers"] | None = None  # what a table's rows are
    known_ids: Collection[str] = ()  # phenotyped IDs, from which the orientation can be told
    by_position: bool = False  # number the samples 1, 2, ... where the file gives no IDs
    matrix: str | None = None  # the R object, HDF5 array or sheet that holds the genotypes
    vcf_field: Literal["GT", "DS"] | None = None  # default: GT, or DS where there is no GT
    coding: Literal["counts", "centred", "dart"] | None = None  # 0/1/2, -1/0/1 or 0/2/1
    missing_code: tuple[str, ...] | None = None  # for a missing call, beyond the usual ones
    # The layout of text files, by their names or under EVERY_FILE.
    separator: Mapping[str, str] | None = None
    header_line: Mapping[str, int] | None = None
    encoding: Mapping[str, str] | None = None


NO_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class MarkerBlock:
    """Consecutive markers, for all samples. Text that a file does not give is empty."""

    marker_id: np.ndarray  # (markers,) text, as written in the file
    chromosome: np.ndarray  # (markers,) text
    position: np.ndarray  # (markers,) int64, 0 when unknown
    counted_allele: np.ndarray  # (markers,) text
    other_allele: np.ndarray  # (markers,) text
    dosage: np.ndarray  # (markers, samples) int8 calls or float32 dosages, MISSING where missing


@dataclass(frozen=True)
class CodingFacts:
    """How a table's numbers were interpreted. A store keeps this, to read other files alike."""

    was_centred: bool = False  # the table held -1/0/1
    ploidy_is_guess: bool = False  # the ploidy is 1 only because the table held no 2


class GenotypeSource(Protocol):
    """An open genotype file. One whose coding had to be worked out also has `coding_facts`."""

    sample_id: np.ndarray  # (samples,) text

    @property
    def ploidy(self) -> int:
        """Copies of each marker. Final only once `blocks` is exhausted."""

    @property
    def reading(self) -> str:
        """What was understood, in a phrase: format, orientation, coding. Final like `ploidy`."""

    def blocks(self, n_markers: int) -> Iterator[MarkerBlock]:
        """Yield `n_markers` at a time, fewer only in the last block, all of one dtype."""


def coding_facts_of(source: GenotypeSource) -> CodingFacts:
    return getattr(source, "coding_facts", CodingFacts())
