"""Covariances among the levels of one factor. A model's terms are products of them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dgp.solvers.linear.operators import Operator

from .genomic.kinds import Kernel
from .population import Population, Targets


class Relation(Protocol):
    """A covariance among levels.

    `rows` and `columns` are levels, and -1 is an unrelated new one.
    """

    def between(self, targets: Targets, rows: np.ndarray, columns: np.ndarray) -> np.ndarray: ...

    def diagonal(self, targets: Targets, rows: np.ndarray) -> np.ndarray: ...

    def times(
        self, targets: Targets, rows: np.ndarray, columns: np.ndarray, dual: np.ndarray
    ) -> np.ndarray:
        """`between(targets, rows, columns) @ dual`."""

    def operator(self, population: Population, dtype: type) -> tuple[Operator, int]:
        """Products with the whole covariance, in `dtype` or better, and the number of levels."""


@dataclass(frozen=True)
class Genomic:
    """The relation among individuals by a kernel of their markers, or by the supplied matrix."""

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
    """The relation under which each individual has an independent effect of its own."""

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
    """For each row, the sum of `dual` over the columns that have its level."""
    return np.append(np.bincount(columns, dual, rows.max(initial=0) + 1), 0)[rows]
