"""The cells that have a value, and matrices among them that are zero between lines."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse

Matrices = tuple[np.ndarray, np.ndarray]  # a genetic and a residual one, among the columns


@dataclass(frozen=True)
class CellTable:
    """Cells in the order of their lines. Every line has one.

    A cell's residual has variance Se[e, e] / weight + noise. A heavy cell's covariances shrink with
    its standard deviation, and a light cell's further variance is its own, so that it fades away.
    """

    line: np.ndarray
    column: np.ndarray
    response: np.ndarray
    weight: np.ndarray  # 1 for a typical cell
    noise: np.ndarray  # a known variance, as of the mean of several plots
    n_columns: int

    def __len__(self) -> int:
        return len(self.line)

    def __getitem__(self, cells: np.ndarray) -> "CellTable":
        line = np.unique(self.line[cells], return_inverse=True)[1]
        rest = self.column, self.response, self.weight, self.noise
        column, response, weight, noise = (values[cells] for values in rest)
        return CellTable(line, column, response, weight, noise, self.n_columns)

    @property
    def n_lines(self) -> int:
        return int(self.line[-1]) + 1

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of cells in each column."""
        return np.bincount(self.column, minlength=self.n_columns)

    @cached_property
    def link(self) -> np.ndarray:
        """The factor on each cell's residual covariances with its line's other cells."""
        return np.minimum(self.weight**-0.5, 1)

    @cached_property
    def common_noise(self) -> np.ndarray | None:
        """Each column's `noise`, if all lines have the same residual covariance."""
        noise = self.sums(self.noise) / self.counts
        alike = np.allclose(self.weight, 1) and np.allclose(self.noise, noise[self.column])
        return noise if alike else None

    @cached_property
    def place(self) -> np.ndarray:
        """Each cell's position in the flattened table."""
        return self.line * self.n_columns + self.column

    @cached_property
    def filled(self) -> np.ndarray:
        """Which cells have a value, as (lines, columns)."""
        return self.spread(np.ones(len(self)), np.bool_)

    def spread(self, values: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        """From (..., cells) to (..., lines, columns), with zeros in the gaps."""
        out: np.ndarray = np.zeros((*values.shape[:-1], self.n_lines * self.n_columns), dtype)
        out[..., self.place] = values
        return out.reshape(*values.shape[:-1], self.n_lines, self.n_columns)

    def gathered(self, table: np.ndarray) -> np.ndarray:
        """The inverse of `spread`."""
        return table.reshape(*table.shape[:-2], -1).take(self.place, axis=-1)

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.column, values, self.n_columns)

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each line's number of cells."""
        return np.bincount(self.line)

    def blocks_of(self, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For lines of one size: their cells as (lines, size), and their blocks of entries."""
        within = np.arange(self.sizes[lines[0]])
        cells = np.searchsorted(self.line, lines)[:, None] + within
        return cells, self._pattern.indptr[cells][..., None] + within

    @cached_property
    def _pattern(self) -> sparse.csr_array:
        members = sparse.csr_array((np.ones(len(self)), (np.arange(len(self)), self.line)))
        return sparse.csr_array(members @ members.T).sorted_indices()

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The two cells of each entry. Entries are the lines' blocks, one after another."""
        return np.repeat(np.arange(len(self)), self.sizes[self.line]), self._pattern.indices

    @cached_property
    def _columns(self) -> np.ndarray:
        first, second = self.pairs
        return self.column[first] * self.n_columns + self.column[second]

    @cached_property
    def _factors(self) -> np.ndarray | None:
        """The factor on Se in each entry, or None if all are 1."""
        if np.allclose(self.weight, 1):
            return None
        first, second = self.pairs
        links = self.link[first] * self.link[second]
        return np.where(first == second, 1 / self.weight[first], links)

    @cached_property
    def _on_diagonal(self) -> np.ndarray:
        return np.flatnonzero(np.equal(*self.pairs))

    def entries(self, matrix: np.ndarray) -> np.ndarray:
        """The entries of the block-diagonal matrix that has `matrix` among each line's cells."""
        return matrix.take(self._columns)

    def residual_entries(self, residual: np.ndarray) -> np.ndarray:
        entries = self.entries(residual)
        if self._factors is not None:
            entries *= self._factors
        entries[self._on_diagonal] += self.noise
        return entries

    def residual_times(self, residual: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """The residual covariance times `vector`, without noise, for one or more matrices as Se."""
        shared = self.link * self.gathered(self.spread(self.link * vector) @ residual)
        own = residual.diagonal(0, -2, -1)[..., self.column] * (1 / self.weight - self.link**2)
        return shared + own * vector

    def residual_squares(self, vector: np.ndarray) -> np.ndarray:
        """The derivative of vector' V vector in Se."""
        linked = self.spread(self.link * vector)
        return linked.T @ linked + np.diag(self.sums(vector**2 * (1 / self.weight - self.link**2)))

    def total(self, entries: np.ndarray, *, as_residual: bool = False) -> np.ndarray:
        """The transpose of `entries`, or of `residual_entries`: a sum over the lines."""
        if as_residual and self._factors is not None:
            entries = entries * self._factors
        return np.bincount(self._columns, entries, self.n_columns**2).reshape(self.n_columns, -1)

    def matrix(self, entries: np.ndarray) -> sparse.csr_array:
        pattern = self._pattern
        return sparse.csr_array((entries, pattern.indices, pattern.indptr), pattern.shape)

    def invert(self, entries: np.ndarray) -> float:
        """Invert each line's block in place, and return the log determinant of the original."""
        from ._blocks import invert_blocks

        if not np.isfinite(log_determinant := invert_blocks(entries, self.sizes)):
            raise np.linalg.LinAlgError("A line's covariance is not positive definite.")
        return log_determinant


class System(Protocol):
    """A table, solved at given matrices."""

    table: CellTable
    deviance: float  # -2 times the restricted log-likelihood
    means: np.ndarray
    dual: np.ndarray  # P y

    def traces(self) -> Matrices:
        """The derivatives of the log determinant, in Sg and in Se."""

    def slopes(self) -> Matrices:
        """The derivatives of the deviance, in Sg and in Se."""

    def curvature(self, genetic: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """The deviance's curvature among directions that change Sg and Se by these matrices."""


def canonical(genetic: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shares h and a basis T, with T' genetic T = diag(h) and T' noise T = diag(1 - h)."""
    whitener = np.linalg.inv(np.linalg.cholesky(genetic + noise))
    shares, vectors = np.linalg.eigh(whitener @ genetic @ whitener.T)
    return np.clip(shares, 0, 1 - 1e-12), whitener.T @ vectors
