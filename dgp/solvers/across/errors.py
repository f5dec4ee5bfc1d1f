"""How much the records explain of the variance of sums of a line's values.

A sum is known by its covariances with the columns' genetic values and with their residuals. Each
function takes these as (sums, columns), and gives (lines, sums, sums), or only the diagonals.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dgp.solvers.linear.mixed import ErrorModel

from .cavity import Cavity
from .exact import ByCells
from .table import CellTable, Matrices

LEAST_SHARE = 1e-9
Spectrum = tuple[np.ndarray, np.ndarray]  # eigenvalues and vectors


class Lines(NamedTuple):
    """The lines to predict."""

    position: np.ndarray  # in the table, or -1
    own: np.ndarray  # K with itself
    between: np.ndarray  # K with the table's lines


def _products(left: np.ndarray, right: np.ndarray, *, whole: bool) -> np.ndarray:
    """The inner products of two (lines, sums, any) arrays: all pairs if `whole`, else diagonals."""
    return left @ right.mT if whole else np.vecdot(left, right)


@dataclass(frozen=True)
class ExactErrors:
    table: CellTable
    errors: ErrorModel

    @classmethod
    def of(cls, table: CellTable, kernel: np.ndarray, matrices: Matrices) -> "ExactErrors":
        return cls(table, ByCells(table, kernel, matrices).factor.errors())

    def explained(self, lines: Lines, sums: Matrices, *, whole: bool) -> np.ndarray:
        table, found = self.table, []
        genetic, residual = sums[0][:, table.column], sums[1][:, table.column] * table.link
        for rows in _bands(len(lines.own), genetic.size):
            covariances = lines.between[rows][:, None, table.line] * genetic
            covariances += (lines.position[rows, None, None] == table.line) * residual
            white, lost = (
                np.tensordot(covariances, factor, 1)
                for factor in (self.errors.whitener.T, self.errors.absorbed)
            )
            found.append(_products(white, white, whole=whole) - _products(lost, lost, whole=whole))
        return np.concatenate(found)


@dataclass(frozen=True)
class CavityErrors:
    """Approximate errors: a line's own cells are exact, and other lines count as complete.

    Without K's eigenvectors, every line has the relatives of an average one.
    """

    table: CellTable
    residual: np.ndarray
    shares: np.ndarray
    basis: np.ndarray
    eigenvalues: np.ndarray
    vectors: np.ndarray | None

    @classmethod
    def of(cls, cavity: Cavity, residual: np.ndarray, spectrum: Spectrum | None) -> "CavityErrors":
        values, vectors = spectrum or (cavity.eigenvalues, None)
        shares = np.maximum(cavity.shares, LEAST_SHARE)
        return cls(cavity.table, residual, shares, cavity.basis, values, vectors)

    @cached_property
    def _precisions(self) -> np.ndarray:
        return 1 / (np.outer(self.eigenvalues, self.shares) + 1 - self.shares)

    @cached_property
    def _left(self) -> np.ndarray:
        """Each line's variance that the other lines leave, along each vector of the basis."""
        both = np.hstack([self.eigenvalues[:, None] * self._precisions, self._precisions])
        if self.vectors is None:
            return np.divide(*np.hsplit(both.sum(axis=0, keepdims=True), 2))
        sums = [self.vectors[rows] ** 2 @ both for rows in _bands(*self.vectors.shape)]
        return np.divide(*np.hsplit(np.vstack(sums), 2))

    @cached_property
    def _inverse_basis(self) -> np.ndarray:
        return np.linalg.inv(self.basis)

    @cached_property
    def _residual_entries(self) -> np.ndarray:
        return self.table.residual_entries(self.residual)

    def explained(self, lines: Lines, sums: Matrices, *, whole: bool) -> np.ndarray:
        turned, tested = sums[0] @ self.basis, lines.position >= 0
        if self.vectors is None:
            resolved = np.tile(self.eigenvalues.mean() - self._left, (len(tested), 1))
        else:
            resolved = lines.own[:, None] - self._left[lines.position]
            rotated = lines.between[~tested].astype(self.vectors.dtype) @ self.vectors
            resolved[~tested] = rotated**2 @ self._precisions * self.shares
        resolved /= self.shares
        found = (resolved[:, None] * turned) @ turned.T if whole else resolved @ (turned**2).T
        sizes = np.where(tested, self.table.sizes[lines.position], 0)
        for size in np.unique(sizes[tested]).tolist():
            alike = np.flatnonzero(sizes == size)
            for band in _bands(len(alike), size * max(size, *turned.shape)):
                rows = alike[band]
                found[rows] += self._by_own_cells(lines.position[rows], turned, sums[1], whole)
        return found

    def _by_own_cells(
        self, lines: np.ndarray, turned: np.ndarray, residual: np.ndarray, whole: bool
    ) -> np.ndarray:
        """What the lines' own cells explain beyond the other lines. All have equally many cells."""
        table, (cells, entries) = self.table, self.table.blocks_of(lines)
        back = self._inverse_basis.T[table.column[cells]]
        left = back * self._left[lines if self.vectors is not None else [0]][:, None]
        covariance = left * self.shares @ back.mT + self._residual_entries[entries]
        links = np.tensordot(left, turned.T, 1)
        links += table.link[cells][..., None] * residual.T[table.column[cells]]
        return _products(links.mT, (np.linalg.inv(covariance) @ links).mT, whole=whole)


def _bands(rows: int, width: int) -> list[slice]:
    step = max(2**22 // width, 1)
    return [slice(top, top + step) for top in range(0, rows, step)]
