"""New individuals, for a fitted model to predict."""

from dataclasses import dataclass, field

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.relationships.genomic.kinds import Base, Kernel
from dgp.relationships.genomic.product import cross_kernel, own_products

from .population import Population, derived


@dataclass
class Candidates:
    """New individuals, known by their markers alone."""

    training: Population
    markers: Markers
    _cross: dict[Base, np.ndarray] = field(default_factory=dict)
    _own: dict[Base, np.ndarray] = field(default_factory=dict)

    def _base(self, kernel: Kernel) -> Base:
        base = self.training.base_of(kernel)
        if base not in self._cross:
            assert self.training.markers is not None and base != "supplied"
            self._cross[base] = cross_kernel(self.markers, self.training.markers, base)
            self._own[base] = own_products(self.markers, base)
        return base

    def between(self, kernel: Kernel, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        base = self._base(kernel)
        if kernel.kind == "squared":
            return self._cross[base][rows] @ self.training.matrix(base)[columns].T
        margins = self.training.margins(base)
        return derived(kernel, self._cross[base], self._own[base], margins, rows, columns)

    def times(
        self, kernel: Kernel, rows: np.ndarray, columns: np.ndarray, dual: np.ndarray
    ) -> np.ndarray:
        return self.between(kernel, rows, columns) @ dual

    def diagonal(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        base = self._base(kernel)
        if kernel.kind == "squared":
            return np.sum(self._cross[base][rows] ** 2, axis=1)
        own = self._own[base][rows]
        return kernel.derive(own, own, own, self.training.margins(base))

    def same(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.zeros((len(rows), len(columns)), bool)
