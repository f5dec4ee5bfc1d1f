"""All that the planner knows of the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.models.batch import TrainingSet
from dgp.models.terms import count_levels
from dgp.relationships.genomic.bitplanes import has_planes
from dgp.relationships.genomic.kinds import Base, Kernel
from dgp.relationships.genomic.marker_blocks import pattern_bytes
from dgp.relationships.layout import Fields
from dgp.relationships.pedigree.kinship import Kinship
from dgp.relationships.population import Population
from dgp.solvers.terms.choice import EXACT, Solver


class PedigreeShape(NamedTuple):
    size: int
    genotyped: int
    markers: int
    default: Base

    @classmethod
    def of(cls, kinship: Kinship) -> "PedigreeShape":
        ancestry, markers = kinship.ancestry, kinship.markers.n_markers if kinship.markers else 0
        return cls(ancestry.numerator.size, len(ancestry.genotyped), markers, kinship.default)


@dataclass(frozen=True)
class Shape:
    """The sizes of a data set and of its fits, from which routes and memory are worked out."""

    individuals: int
    markers: int  # 0 where there is only a relationship matrix
    records: int
    training: int  # individuals in the largest training set that takes the route
    effects: int = 1  # fixed columns
    repeats: bool = False  # whether an individual may have several records
    linked: bool = False  # whether the trait is a class or a count
    leave_one_out: bool = False  # whether each fold holds out a single record
    gap_patterns: int = 1  # distinct sets of records that the traits lack
    refits: bool = False  # whether a fold is fitted again with its held-out records
    final: bool = False  # whether the fits are kept, to predict candidates
    reliabilities: bool = True  # whether those should have them
    has_matrix: bool = False
    pedigree: PedigreeShape | None = None  # where the individuals are known by one
    levels: int = 0  # of the design's terms
    random_levels: int = 0  # of those that are random
    pattern_bytes: int = 0  # of the markers as patterns; 0 if they cannot be held so
    countable: bool = False  # whether Z'Z can be had by counting bits

    # The rest bear on memory alone.
    cells: int = 1  # that a method has to fit
    layouts: int = 1  # distinct training sets among those, apart from their responses
    held_out: int = 0  # individuals
    traits: int = 1
    factors: int = 0  # of each record
    places: int = 0  # in the fields; they count among `levels`
    crossed_levels: int = 0  # of the factors that cross the largest one
    null: Solver = EXACT  # of the fit without markers
    block: int = 2048  # markers that are read at once
    call_bytes: int = 1
    holds_calls: bool = True  # or else a final fit reads them from the store
    missing_share: float = 0
    ploidy: int | None = 2

    @classmethod
    def of(cls, population: Population, whole: TrainingSet) -> Self:
        """The shape of one fit to the records of `whole`."""
        records, markers = whole.records, population.markers
        levels, random_levels = count_levels(whole.terms)
        shape = cls(
            population.size,
            markers.n_markers if markers else 0,
            len(records),
            len(np.unique(records.individual)),
            records.design.shape[1],
            records.are_replicated,
            linked=not whole.family.is_continuous,
            has_matrix=population.has_matrix,
            pedigree=PedigreeShape.of(population.kinship) if population.kinship else None,
            levels=levels,
            random_levels=random_levels,
            factors=len(records.level),
            places=sum(t.relation.size for t in whole.terms if isinstance(t.relation, Fields)),
            crossed_levels=_crossed_levels(whole),
        )
        even = not (records.are_replicated or whole.terms or np.ptp(records.weight))
        return shape._with_calls(markers, even) if markers else shape

    @classmethod
    def of_sets(cls, population: Population, sets: Sequence[TrainingSet], *, final: bool) -> Self:
        """A shape that covers all these training sets, with the largest of each size."""
        records = [training.records for training in sets]
        counts = [len(np.unique(each.individual)) for each in records]
        return replace(
            cls.of(population, max(sets, key=lambda training: count_levels(training.terms))),
            records=max(map(len, records)),
            training=max(counts),
            effects=max(each.design.shape[1] for each in records),
            repeats=counts != list(map(len, records)),
            linked=not all(training.family.is_continuous for training in sets),
            final=final,
            cells=len(sets),
            layouts=len(sets),
        )

    def _with_calls(self, markers: Markers, even_weights: bool) -> Self:
        return replace(
            self,
            countable=even_weights and has_planes(markers, "additive"),
            pattern_bytes=pattern_bytes(markers) or 0,
            block=max((span.stop - span.start for span in markers.spans()), default=0),
            holds_calls=isinstance(markers.calls, np.ndarray),
            call_bytes=markers.calls.dtype.itemsize,
            missing_share=markers.missing_share,
            ploidy=markers.ploidy,
        )

    @property
    def held_out_records(self) -> int:
        """An upper bound, since only some of an individual's records may be held out."""
        return self.records * self.held_out // self.individuals

    @property
    def resident_bytes(self) -> int:
        """The size of the patterns that products read. A pedigree's are those of its genotyped."""
        pedigree = self.pedigree
        return pedigree.genotyped * pedigree.markers // 4 if pedigree else self.pattern_bytes

    def bases(self, kernels: Sequence[Kernel]) -> tuple[Base, ...]:
        """The matrices behind `kernels`."""
        default = self.pedigree.default if self.pedigree else None
        bases = (
            k.base(has_markers=self.markers > 0, has_matrix=self.has_matrix, of_pedigree=default)
            for k in kernels
        )
        return tuple(dict.fromkeys(bases))


def _crossed_levels(whole: TrainingSet) -> int:
    """The levels of the factors that cross the largest one. They fill in the sparse factor."""
    terms = [term for term in whole.terms if not isinstance(term.relation, Fields)]
    if len(terms) < 2:
        return 0
    level = whole.records.levels([term.factor for term in terms])
    largest = level[max(terms, key=lambda term: term.relation.size).factor]

    def count_pairs(other: np.ndarray) -> int:
        return len(np.unique(largest * (other.max() + 2) + other))

    nested = count_pairs(largest)
    return sum(term.relation.size for term in terms if count_pairs(level[term.factor]) > nested)
