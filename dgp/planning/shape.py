"""All that the planner knows of the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dgp.models.batch import TrainingSet
from dgp.models.terms import LevelTerm, count_levels
from dgp.relationships.genomic.kinds import Base, Kernel
from dgp.relationships.genomic.marker_blocks import pattern_bytes
from dgp.relationships.population import Population


@dataclass(frozen=True)
class Shape:
    individuals: int
    markers: int  # 0 where there is only a relationship matrix
    records: int
    training: int  # individuals in the largest training set that takes the route
    effects: int = 1  # fixed columns
    repeats: bool = False  # whether an individual may have several records
    leave_one_out: bool = False  # whether each fold holds out a single record
    final: bool = False  # whether the fits are kept, to predict candidates
    has_matrix: bool = False
    levels: int = 0  # of the design's terms
    random_levels: int = 0  # of those that are random
    pattern_bytes: int = 0  # of the markers as patterns; 0 if they cannot be held so

    @classmethod
    def of(
        cls,
        population: Population,
        records: int,
        training: int,
        effects: int,
        *,
        repeats: bool = False,
        leave_one_out: bool = False,
        final: bool = False,
        terms: Sequence[LevelTerm] = (),
    ) -> Self:
        markers = population.markers
        return cls(
            population.size,
            markers.n_markers if markers else 0,
            records,
            training,
            effects,
            repeats,
            leave_one_out,
            final,
            population.has_matrix,
            *count_levels(terms),
            (pattern_bytes(markers) or 0) if markers else 0,
        )

    @classmethod
    def of_sets(cls, population: Population, sets: Sequence[TrainingSet], *, final: bool) -> Self:
        records = [training.records for training in sets]
        counts = [len(np.unique(each.individual)) for each in records]
        return cls.of(
            population,
            records=max(map(len, records)),
            training=max(counts),
            effects=max(each.design.shape[1] for each in records),
            repeats=counts != list(map(len, records)),
            final=final,
            terms=max((training.terms for training in sets), key=count_levels),
        )

    def bases(self, kernels: Sequence[Kernel]) -> tuple[Base, ...]:
        """The matrices behind `kernels`."""
        bases = (k.base(has_markers=self.markers > 0, has_matrix=self.has_matrix) for k in kernels)
        return tuple(dict.fromkeys(bases))
