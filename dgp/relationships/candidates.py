"""New individuals, for a fitted model to predict."""

from dataclasses import dataclass, field

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.relationships.genomic.kinds import Base, Kernel, is_coding
from dgp.relationships.genomic.product import cross_kernel, kernel_diagonal, linear_times

from .population import Population, derived


@dataclass
class Candidates:
    """Individuals to predict, known by their markers or by their rows of a supplied matrix."""

    training: Population
    markers: Markers | None
    known: np.ndarray | None = None  # who each is in the training population, or -1
    # The supplied matrix between them and the training population, and their part of its diagonal.
    supplied: tuple[np.ndarray, np.ndarray] | None = None
    _cross: dict[Base, np.ndarray] = field(default_factory=dict)
    _diagonals: dict[Base, np.ndarray] = field(default_factory=dict)

    def _base(self, kernel: Kernel) -> Base:
        base = self.training.base_of(kernel)
        if base not in self._cross:
            self._cross[base], self._diagonals[base] = self._products(base)
        return base

    def _products(self, base: Base) -> tuple[np.ndarray, np.ndarray]:
        if base == "supplied":
            assert self.supplied
            return self.supplied
        assert self.markers and self.training.markers and is_coding(base)
        cross = cross_kernel(self.markers, self.training.markers, base)
        return cross, kernel_diagonal(self.markers, base)

    def between(self, kernel: Kernel, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        base = self._base(kernel)
        if kernel.kind == "squared":
            return self._cross[base][rows] @ self.training.matrix(base)[columns].T
        margins = self.training.margins_alone(base)
        return derived(kernel, self._cross[base], self._diagonals[base], margins, rows, columns)

    def times(
        self, kernel: Kernel, rows: np.ndarray, columns: np.ndarray, dual: np.ndarray
    ) -> np.ndarray:
        base, trained = self.training.base_of(kernel), self.training.markers
        by_markers = (kernel.is_linear or kernel.kind == "squared") and base not in self._cross
        if not (by_markers and is_coding(base) and self.markers and trained):
            return self.between(kernel, rows, columns) @ dual
        sources = trained.select(columns)
        if kernel.kind == "squared":
            sources, dual = trained, linear_times(trained, sources, base, dual)
        return linear_times(self.markers.select(rows), sources, base, dual)

    def diagonal(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        base = self._base(kernel)
        if kernel.kind == "squared":
            return np.sum(self._cross[base][rows] ** 2, axis=1)
        diagonal = self._diagonals[base][rows]
        return kernel.derive(diagonal, diagonal, diagonal, self.training.margins_alone(base))

    def identities(self, rows: np.ndarray) -> np.ndarray:
        return np.full(len(rows), -1) if self.known is None else self.known[rows]
