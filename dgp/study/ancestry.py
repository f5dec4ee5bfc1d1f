"""A data set with a pedigree: who in it has records, and who has genotypes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dgp.errors import InputError, first_few
from dgp.genotypes.markers import Markers
from dgp.notices import inform, warn
from dgp.solvers.pedigree.numerator import Numerator

from .dataset import BLENDING
from .matching import near_matches, positions
from .pedigree import Pedigree


@dataclass(frozen=True)
class Ancestry:
    """All that A and H need, apart from the genotypes."""

    numerator: Numerator
    members: np.ndarray  # the places in it of the individuals that have records
    genotyped: np.ndarray  # the places of those that have genotypes
    blending: float = BLENDING
    tune: bool = True  # whether G is still to be tuned to the pedigree
    constant: float = 0.0  # if not, it is used as constant + slope × G
    slope: float = 1.0

    @property
    def genotyped_first(self) -> np.ndarray:
        """Everyone's place in the pedigree, with the genotyped first."""
        return np.append(self.genotyped, np.delete(np.arange(self.numerator.size), self.genotyped))

    def arrays(self) -> dict[str, Any]:
        of_pedigree = ("sire", "dam", "inbreeding", "ploidy")
        others = {name: value for name, value in vars(self).items() if name != "numerator"}
        return {name: getattr(self.numerator, name) for name in of_pedigree} | others

    @classmethod
    def from_arrays(
        cls, sire: np.ndarray, dam: np.ndarray, inbreeding: np.ndarray, ploidy: int, **others: Any
    ) -> "Ancestry":
        return cls(Numerator(sire, dam, inbreeding, ploidy), **others)


class Herd(NamedTuple):
    """Everyone in a data set with a pedigree."""

    pedigree: Pedigree
    ancestry: Ancestry
    markers: Markers | None  # of `ancestry.genotyped`, with or without records

    @property
    def recorded(self) -> np.ndarray:
        return self.pedigree.ids[self.ancestry.members]

    @property
    def genotyped(self) -> np.ndarray:
        return self.pedigree.ids[self.ancestry.genotyped]

    @property
    def samples(self) -> np.ndarray:
        """Each recorded individual's position in `markers`, or -1."""
        sample = np.full(self.ancestry.numerator.size, -1)
        sample[self.ancestry.genotyped] = np.arange(len(self.ancestry.genotyped))
        return sample[self.ancestry.members]


def herd_of(
    pedigree: Pedigree,
    recorded: np.ndarray,
    genotyped: np.ndarray,
    markers: Markers | None,
    blending: float = BLENDING,
    tune: bool = True,
) -> Herd:
    """Place the recorded and the genotyped in the pedigree. Any that it lacks join as founders."""
    sources = {"phenotypes": recorded, "genotypes": genotyped}
    places = {source: positions(ids, pedigree.ids) for source, ids in sources.items()}
    absent = [_absent(pedigree, name, ids, places[name] < 0) for name, ids in sources.items()]
    if founders := sorted(set().union(*absent)):
        pedigree = pedigree.with_founders(founders)
        places = {source: positions(ids, pedigree.ids) for source, ids in sources.items()}
    members = np.unique(places["phenotypes"])
    ancestry = Ancestry(pedigree.numerator, members, places["genotypes"], blending, tune)
    _tell_of(pedigree, ancestry)
    return Herd(pedigree, ancestry, markers)


def _absent(pedigree: Pedigree, source: str, ids: np.ndarray, lacking: np.ndarray) -> list[str]:
    if not (absent := list(dict.fromkeys(ids[lacking].tolist()))):
        return []
    unmatched = np.setdiff1d(pedigree.ids, ids).tolist()
    hint = near_matches({"pedigree": unmatched, source: absent})
    if lacking.all():
        raise InputError(
            f"No ID of the {source} is in the pedigree: they have {first_few(absent)}, and it has "
            f"{first_few(pedigree.ids)}.{hint} Check that the files spell their IDs alike."
        )
    warn(
        f"The pedigree lacks {len(absent):,} IDs of the {source}, whose parents count as unknown: "
        f"{first_few(absent)}.{hint}"
    )
    return absent


def _tell_of(pedigree: Pedigree, ancestry: Ancestry) -> None:
    seen = len(ancestry.genotyped)
    both = np.isin(ancestry.genotyped, ancestry.members).sum()
    recorded = f", and {both:,} of those have records" * bool(len(ancestry.members))
    inform(pedigree.describe() + f" {seen:,} have genotypes{recorded}." * bool(seen))
