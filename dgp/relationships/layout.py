"""Relations that are known by a sparse precision: those of a trial's layout."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

if TYPE_CHECKING:
    from scipy import sparse


@dataclass(frozen=True)
class Fixed:
    """Each of `size` levels has a fixed effect."""

    size: int


@dataclass(frozen=True)
class Independent:
    """Each of `size` levels has an independent random effect."""

    size: int
    correlations: ClassVar[tuple[str, ...]] = ()

    def precision(self) -> "sparse.csr_array":
        from scipy import sparse

        return sparse.eye_array(self.size, format="csr")


@dataclass(frozen=True)
class Fields:
    """AR1 × AR1: plots i rows and j columns apart correlate by rho_row^i × rho_column^j.

    The levels are the places of each field in turn, row by row. Fields are independent.
    """

    shapes: np.ndarray  # (fields, 2): rows and columns
    correlations: ClassVar[tuple[str, ...]] = ("rho_row", "rho_column")

    @property
    def size(self) -> int:
        return int(self.shapes.prod(axis=1).sum())

    @cached_property
    def _neighbours(self) -> list["sparse.csr_array"]:
        """Two adjacency matrices of the places: neighbours across rows, and across columns."""
        from scipy import sparse

        ends = self.shapes.prod(axis=1).cumsum()
        grids = np.split(np.arange(self.size), ends[:-1])
        grids = [grid.reshape(shape) for grid, shape in zip(grids, self.shapes, strict=True)]
        found = []
        for along in grids, [grid.T for grid in grids]:
            pairs = np.hstack([[grid[:-1].ravel(), grid[1:].ravel()] for grid in along])
            half = sparse.csr_array((np.ones(pairs.shape[1]), tuple(pairs)), (self.size,) * 2)
            found.append(half + half.T)
        return found

    def precision(self, *correlations: float) -> "sparse.csr_array":
        """The product of an AR1's tridiagonal precision along each axis."""
        from scipy import sparse

        rows, columns = (
            (sparse.diags_array(1 + (links.sum(axis=1) - 1) * rho**2) - rho * links) / (1 - rho**2)
            for links, rho in zip(self._neighbours, correlations, strict=True)
        )
        return sparse.csr_array(rows @ columns)
