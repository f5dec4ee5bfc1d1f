"""Individuals for a model with a pedigree to predict: its own, or new ones.

A new one leaves the fitted H as it is. Its value has the two parts of H: the share w that follows
the pedigree, and the rest, which its genotypes give, or else the mean of its parents'.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.relationships.genomic.kinds import Base, Kernel
from dgp.solvers.pedigree.numerator import Numerator

from .kinship import Kinship

if TYPE_CHECKING:
    from dgp.solvers.pedigree.single_step import SingleStep


@dataclass
class Relatives:
    """`Targets` that are places in a pedigree.

    The last `newly_genotyped` of the kinship's genotyped individuals were not in the fit.
    """

    kinship: Kinship  # whose members are the training population
    places: np.ndarray  # of the targets in its pedigree
    newly_genotyped: int = 0
    is_new: np.ndarray | None = None  # by place: whether the fit's pedigree lacked it
    usually_missing: float = 0  # of the fit's calls
    markers: Markers | None = None  # always None, since only some of them are genotyped
    _entries: dict[Base, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    def between(self, kernel: Kernel, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._found(kernel)[0][np.ix_(rows, columns)]

    def diagonal(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        return self._found(kernel)[1][rows]

    def times(
        self, kernel: Kernel, rows: np.ndarray, columns: np.ndarray, dual: np.ndarray
    ) -> np.ndarray:
        out = np.zeros(len(rows))
        for share, whole, at, members in self._parts(self.kinship.base_of(kernel)):
            vector = np.bincount(members[columns], dual, whole.size)
            out += share * whole.times(vector[None])[0, at[rows]]
        return out

    def identities(self, rows: np.ndarray) -> np.ndarray:
        ancestry = self.kinship.ancestry
        member = np.full(ancestry.numerator.size, -1)
        member[ancestry.members] = np.arange(len(ancestry.members))
        return member[self.places[rows]]

    def as_fitted(self) -> tuple[np.ndarray, np.ndarray]:
        """The targets of whom nothing is new, and their places in the fit's pedigree."""
        if self.is_new is None:
            return np.arange(len(self.places)), self.places
        genotyped = self.kinship.ancestry.genotyped
        newly = np.isin(self.places, genotyped[len(genotyped) - self.newly_genotyped :])
        known = np.flatnonzero(~(self.is_new[self.places] | newly))
        return known, np.cumsum(~self.is_new)[self.places[known]] - 1

    def reliabilities(self, kernel: Kernel, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Approximate reliabilities, and the kernel's diagonal. `precision` is by member."""
        from dgp.solvers.pedigree import reliability

        from .errors import errors_by_kernel, errors_by_markers

        kinship, ancestry = self.kinship, self.kinship.ancestry
        pedigree = ancestry.numerator
        own, places = np.bincount(ancestry.members, precision, pedigree.size), self.places
        if kinship.base_of(kernel) == "pedigree":
            return reliability.of_pedigree(pedigree, own)[places], pedigree.diagonal(places)
        assert kinship.markers
        genomic = partial(errors_by_markers, kinship.markers)
        if isinstance(kinship.genomic, np.ndarray):
            genomic = partial(errors_by_kernel, kinship.genomic)
        genotyped, trained = kinship.genotyped, len(ancestry.genotyped) - self.newly_genotyped
        found = reliability.of_single_step(
            pedigree, genotyped, ancestry.blending, own, trained, genomic
        )
        seen = genotyped.rough_diagonal(pedigree, ancestry.blending)[places]
        return found[places] * seen / (seen + self._uncalled), seen + self._uncalled

    @cached_property
    def _uncalled(self) -> np.ndarray | float:
        """The variance that new genotypes lose by lacking more calls than those in training."""
        ancestry, markers, count = self.kinship.ancestry, self.kinship.markers, self.newly_genotyped
        if not (count and markers):
            return 0
        called = np.mean(markers.calls[:, -count:] >= 0, axis=0) / (1 - self.usually_missing)
        share = np.zeros(ancestry.numerator.size)
        share[ancestry.genotyped[-count:]] = (1 - ancestry.blending) * np.maximum(1 - called, 0)
        return share[self.places] * ancestry.numerator.diagonal(self.places)

    def _found(self, kernel: Kernel) -> tuple[np.ndarray, np.ndarray]:
        """The kernel with the members, and its diagonal. All targets cost no more than one."""
        if (base := self.kinship.base_of(kernel)) not in self._entries:
            between = np.zeros(1)
            diagonal = np.zeros(len(self.places)) + self._uncalled * (base == "single_step")
            for share, whole, at, members in self._parts(base):
                part = whole.between(at, members)
                part *= share
                part += between
                between, diagonal = part, diagonal + share * whole.diagonal(at)
            self._entries[base] = between, diagonal
        return self._entries[base]

    def _parts(
        self, base: Base
    ) -> Iterator[tuple[float, "Numerator | SingleStep", np.ndarray, np.ndarray]]:
        """The matrices that sum to the kernel, each with its share and its two sets of places."""
        ancestry = self.kinship.ancestry
        if base == "pedigree" or not self.newly_genotyped:
            yield 1, self.kinship.whole(base), self.places, ancestry.members
            return
        yield ancestry.blending, ancestry.numerator, self.places, ancestry.members
        yield 1 - ancestry.blending, *self._by_markers, ancestry.members + self.newly_genotyped

    @cached_property
    def _by_markers(self) -> tuple["SingleStep", np.ndarray]:
        """H without blending, with each newly genotyped individual put first as a founder."""
        from dgp.solvers.pedigree.single_step import SingleStep

        pedigree, genotyped = self.kinship.ancestry.numerator, self.kinship.genotyped
        count = self.newly_genotyped
        trained, new = np.split(genotyped.rows, [-count])
        shifted = np.append(np.arange(pedigree.size) + count, -1)
        moved, founders = shifted.copy(), np.full(count, -1)
        moved[new] = np.arange(count)
        assert self.is_new is not None
        sire, dam = (
            np.append(founders, np.where(self.is_new, moved[side], shifted[side])).astype(np.int32)
            for side in (pedigree.sire, pedigree.dam)
        )
        inbreeding = np.append(pedigree.inbreeding[new], pedigree.inbreeding)
        cut = Numerator(sire, dam, inbreeding, pedigree.ploidy)
        genotyped = replace(genotyped, rows=np.append(shifted[trained], moved[new]))
        return SingleStep(cut, genotyped, 0, self.kinship.most_to_factorise), moved[self.places]


def new_relatives(
    fitted: Kinship,
    pedigree: Numerator,
    old: np.ndarray,
    places: np.ndarray,
    genotyped: np.ndarray,
    markers: Markers | None,
) -> Relatives:
    """The targets at `places` of a larger `pedigree`, which has the fitted one at `old`.

    `markers` are those of the individuals at `genotyped`. Only the genotypes of the targets and
    their ancestors are read.
    """
    kept = pedigree.ancestors(np.append(old, places))
    needed = np.flatnonzero(np.isin(genotyped, pedigree.ancestors(places)))
    old, places, genotyped = (np.searchsorted(kept, at) for at in (old, places, genotyped[needed]))
    was, both = fitted.ancestry, fitted.markers
    if markers and both and len(needed):
        both = _side_by_side(both, markers.select(needed))
    rows = np.append(old[was.genotyped], genotyped)
    ancestry = replace(
        was, numerator=pedigree.among(kept), members=old[was.members], genotyped=rows
    )
    is_new = np.ones(len(kept), bool)
    is_new[old] = False
    usual = fitted.markers.missing_share if fitted.markers else 0
    kinship = replace(fitted, ancestry=ancestry, markers=both)
    return Relatives(kinship, places, len(needed), is_new, usual)


def _side_by_side(training: Markers, new: Markers) -> Markers:
    """Join two sets of individuals. Each must use every row of its calls."""
    calls, added = training.calls, new.calls[:, new.samples]
    if calls.dtype != added.dtype:
        calls, added = (np.where(side >= 0, side, np.float32("nan")) for side in (calls, added))
    missing = max(training.missing_share, 1 - np.mean(added >= 0))
    calls = np.hstack([calls, added])
    return replace(training, calls=calls, samples=np.arange(calls.shape[1]), missing_share=missing)
