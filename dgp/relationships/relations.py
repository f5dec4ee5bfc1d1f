"""Covariances among the levels of one factor. A model's terms are products of them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dgp.solvers.linear.operators import Operator

from .genomic.kinds import Kernel
from .population import Population, Targets


class Relation(Protocol):
    """`rows` and `columns` are levels. A row of -1 is an unknown level, which is like no other."""

    def between(self, targets: Targets, rows: np.ndarray, columns: np.ndarray) -> np.ndarray: ...

    def diagonal(self, targets: Targets, rows: np.ndarray) -> np.ndarray: ...

    def times(
        self, targets: Targets, rows: np.ndarray, columns: np.ndarray, dual: np.ndarray
    ) -> np.ndarray:
        """`between(targets, rows, columns) @ dual`."""

    def operator(self, population: Population, dtype: type) -> tuple[Operator, int]:
        """Products with the covariance of all levels, in `dtype` or better, and their number."""


@dataclass(frozen=True)
class Genomic:
    """Among individuals: a kernel of their markers, or the supplied matrix."""

    kernel: Kernel

    def between(self, targets: Targets, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return targets.between(self.kernel, rows, columns)

    def diagonal(self, targets: Targets, rows: np.ndarray) -> np.ndarray:
        return targets.diagonal(self.kernel, rows)

    def times(
        self, targets: Targets, rows: np.ndarray, columns: np.ndarray, dual: np.ndarray
    ) -> np.ndarray:
        return targets.times(self.kernel, rows, columns, dual)

    def operator(self, population: Population, dtype: type) -> tuple[Operator, int]:
        return population.operator(self.kernel, dtype), population.size


@dataclass(frozen=True)
class SameIndividual:
    """Among individuals: each has an independent effect of its own."""

    def between(self, targets: Targets, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return targets.identities(rows)[:, None] == columns

    def diagonal(self, targets: Targets, rows: np.ndarray) -> np.ndarray:
        return np.ones(len(rows))

    def times(
        self, targets: Targets, rows: np.ndarray, columns: np.ndarray, dual: np.ndarray
    ) -> np.ndarray:
        return _sums(targets.identities(rows), columns, dual)

    def operator(self, population: Population, dtype: type) -> tuple[Operator, int]:
        return Operator(np.copy), population.size


@dataclass(frozen=True)
class Identity:
    """Each of `size` levels has an independent effect."""

    size: int

    def between(self, targets: Targets, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return rows[:, None] == columns

    def diagonal(self, targets: Targets, rows: np.ndarray) -> np.ndarray:
        return np.ones(len(rows))

    def times(
        self, targets: Targets, rows: np.ndarray, columns: np.ndarray, dual: np.ndarray
    ) -> np.ndarray:
        return _sums(rows, columns, dual)

    def operator(self, population: Population, dtype: type) -> tuple[Operator, int]:
        return Operator(np.copy), self.size


def _sums(rows: np.ndarray, columns: np.ndarray, dual: np.ndarray) -> np.ndarray:
    """Of `dual`, over the columns that have each row's level."""
    return np.append(np.bincount(columns, dual, rows.max(initial=0) + 1), 0)[rows]
