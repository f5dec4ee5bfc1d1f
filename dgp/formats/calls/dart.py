"""DArT's scores, and the marker names that mark a file as DArT's.

In a report of one row a marker, 0 is the reference homozygote, 1 the other one and 2 the
heterozygote. In one of two rows, each row says whether one allele is present.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dgp.errors import InputError
from dgp.formats.labels import Marker
from dgp.formats.source import MISSING

from .cells import Cells
from .coding import Called, Decoded, StrayCell

NAME = re.compile(r"\d+\|[FR]\|\d+(--?\d+:[A-Z-]+>[A-Z-]+)*")
_VARIANT = re.compile(r":([A-Z-]+)>([A-Z-]+)$")
_REFERENCE_ROW = re.compile(r"\|\d+--")


def with_alleles(marker: Marker, variant: str = "") -> Marker:
    """Add the alleles from a name such as `123|F|0-5:A>G`, or else from `variant`.

    The reference allele's row of a two-row report gets none.
    """
    found = _VARIANT.search(marker[0]) or _VARIANT.search(variant)
    if not found or _REFERENCE_ROW.search(marker[0]):
        return marker
    return *marker[:3], found[2], found[1]


def is_pair(reference: Marker, variant: Marker) -> bool:
    """Whether two rows are the alleles of one marker."""
    same_tag = reference[0].partition("|")[0] == variant[0].partition("|")[0]
    return same_tag and not with_alleles(reference)[3] and bool(with_alleles(variant)[3])


def ambiguity(path: Path, clue: str) -> InputError:
    return InputError(
        f"{path} {clue}. In DArT's coding 1 is a homozygote and 2 the heterozygote. Set coding to "
        "dart (--coding dart) if the calls are as DArT wrote them, or to counts if recoded."
    )


class Scores:
    """Decodes DArT's scores. It counts the allele that is not the reference."""

    ploidy = 2

    def __init__(self, path: Path, cells: Cells, called: Called, two_rows: bool) -> None:
        self._path, self.two_rows = path, two_rows
        scores = (0, 1) if two_rows else (0, 1, 2)
        if called.keys() - set(scores) or cells.extreme_fractions():
            usable = [*scores, *(cells.seen().keys() - called.keys())]
            raise StrayCell(
                lambda codes: ~np.isin(codes, usable),
                f"is not one of DArT's scores, 0 to {scores[-1]}. Give the report of calls, not of "
                "read counts. If the calls were recoded, set coding to counts.",
            )
        self._scores = [score for score in scores if score in called]
        self.phrase = "two rows a marker" if two_rows else "DArT's 2 as the heterozygote"

    def decode(self, codes: np.ndarray, markers: Sequence[Marker]) -> Decoded:
        dosage = np.full(codes.shape, MISSING, dtype=np.int8)
        for score in self._scores:
            dosage[codes == score] = score if self.two_rows else (0, 2, 1)[score]
        if self.two_rows:
            self._check_pairs(markers)
            reference, variant, markers = dosage[::2], dosage[1::2], markers[1::2]
            unknown = (reference < 0) | (variant < 0) | (reference + variant == 0)
            dosage = np.where(unknown, np.int8(MISSING), 1 + variant - reference)
        elif lone := next((a[0] for a in markers if _REFERENCE_ROW.search(a[0])), None):
            raise self._unpaired(lone)
        return dosage, list(map(with_alleles, markers))

    def _check_pairs(self, markers: Sequence[Marker]) -> None:
        for at in range(0, len(markers), 2):
            if at + 1 == len(markers) or not is_pair(*markers[at : at + 2]):
                raise self._unpaired(markers[at][0])

    def _unpaired(self, name: str) -> InputError:
        return InputError(
            f"In {self._path}, {name!r} is not beside its other allele. A DArT report of two rows "
            "a marker needs both, in the order in which they came."
        )
