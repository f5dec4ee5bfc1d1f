"""The terms of a mixed model. Each has a variance, unless it is fixed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from dgp.relationships.layout import Fields, Fixed, Independent
from dgp.relationships.population import Population, Targets
from dgp.relationships.relations import Genomic, Relation, SameIndividual
from dgp.solvers.linear.operators import Operator

# Two built-in factors. The colon keeps them apart from the columns of a user's table.
INDIVIDUAL, PLOT = ":individual", ":plot"
Levels = Mapping[str, np.ndarray]  # by factor, the level of each of some records or units


@dataclass(frozen=True)
class LevelTerm:
    """A part of the trial's design: one effect for each level of a factor. It is not genetic."""

    name: str
    factor: str
    relation: Fixed | Independent | Fields


@dataclass(frozen=True)
class Term:
    """A genetic effect. Its covariance is the product of one relation for each of its factors."""

    name: str
    relations: Mapping[str, Relation]

    def between(self, targets: Targets, rows: Levels, columns: Levels) -> np.ndarray:
        parts = (r.between(targets, rows[f], columns[f]) for f, r in self.relations.items())
        return reduce(np.multiply, parts)

    def diagonal(self, targets: Targets, rows: Levels) -> np.ndarray:
        return np.prod([r.diagonal(targets, rows[f]) for f, r in self.relations.items()], axis=0)

    def variance(self, population: Population, units: Levels) -> float:
        """The expected variance among these units of values that have this term's covariance."""
        match list(self.relations.values()):
            case [Genomic(kernel)]:
                return population.variance(kernel, np.unique(units[INDIVIDUAL]))
        return float(self.diagonal(population, units).mean())

    def times(
        self, targets: Targets, rows: Levels, columns: Levels, dual: np.ndarray
    ) -> np.ndarray:
        """`between(targets, rows, columns) @ dual`, without forming the matrix."""
        (factor, relation), *_ = self.relations.items()
        out, others = np.zeros(len(rows[factor])), self._others()
        cells, cell = distinct(rows, list(others.relations))
        for k in range(cell.max(initial=-1) + 1):
            level = {name: levels[[k]] for name, levels in cells.items()}
            weights = others.between(targets, level, columns)[0] if cells else 1
            members = rows[factor][cell == k]
            out[cell == k] = relation.times(targets, members, columns[factor], weights * dual)
        return out

    def operator(self, population: Population, units: Levels, dtype: type) -> Operator:
        """Products with the covariance among `units`.

        The first factor's relation multiplies a vector for each combination of the others' levels.
        """
        (factor, relation), *_ = self.relations.items()
        inner, size = relation.operator(population, dtype)
        cells, cell = distinct(units, list(self.relations)[1:])
        mixing = self._others().between(population, cells, cells) if cells else None
        count = cell.max() + 1
        place = cell * size + units[factor]

        def times(block: np.ndarray) -> np.ndarray:
            spread = np.array([np.bincount(place, vector, count * size) for vector in block])
            image = inner(spread.reshape(-1, size)).reshape(len(block), count, size)
            image = image if mixing is None else mixing @ image
            return image.reshape(len(block), -1)[:, place].astype(float, copy=False)

        return Operator(times, precision=inner.precision)

    def _others(self) -> "Term":
        return Term(self.name, dict(list(self.relations.items())[1:]))


OWN_EFFECT = Term("individual", {INDIVIDUAL: SameIndividual()})


def factors_of(terms: Sequence[Term]) -> list[str]:
    return list(dict.fromkeys([INDIVIDUAL, *(f for term in terms for f in term.relations)]))


def distinct(levels: Levels, factors: Sequence[str]) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The distinct combinations of these factors' levels, as they appear, and each row's."""
    key = np.zeros(len(next(iter(levels.values()))), np.int64)
    for factor in factors:
        key = key * (levels[factor].max(initial=0) + 2) + levels[factor] + 1
    _, first, owner = np.unique(key, return_index=True, return_inverse=True)
    return {f: levels[f][np.sort(first)] for f in factors}, first.argsort().argsort()[owner]


def count_levels(terms: Sequence[LevelTerm]) -> tuple[int, int]:
    """The number of levels in all the terms, and in the random ones."""
    random = [term for term in terms if not isinstance(term.relation, Fixed)]
    return sum(term.relation.size for term in terms), sum(term.relation.size for term in random)
