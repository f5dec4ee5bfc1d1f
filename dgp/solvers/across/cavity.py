"""The determinant and traces of V, from K's eigenvalues alone.

Two simpler tables stand in for the real one (the expectation-consistent approximation). In one, the
lines are unrelated, and their genetic values have the covariance A that is left once all other
lines' records are known. In the other, no cell is missing, and all have the noise N. A and N are
those at which the two have the same mean precision. That is exact for a complete table, and close
where the gaps have little to do with the eigenvectors.
"""

from functools import cached_property

import numpy as np

from .table import CellTable, Matrices, canonical

MOST_PASSES = 200


class Cavity:
    def __init__(
        self,
        table: CellTable,
        eigenvalues: np.ndarray,
        matrices: Matrices,
        noise: np.ndarray | None = None,
        tolerance: float = 1e-3,
    ) -> None:
        """`eigenvalues` are those of the centred K, less its zero. `noise` is a guess at N."""
        self.table, self.eigenvalues, self.genetic = table, eigenvalues, matrices[0]
        self.residual_entries = table.residual_entries(matrices[1])
        if noise is None:
            noise = matrices[1] + np.diag(table.sums(table.noise) / table.counts)
            noise = noise + np.diag((self.genetic + noise).diagonal() * _gaps_per_cell(table))
        self._set_noise(noise)
        for _ in range(MOST_PASSES):
            root = self.inverse_basis.T * np.sqrt(self.left)
            self.covariance = root @ root.T  # A
            self.precision_entries = table.entries(self.covariance) + self.residual_entries
            of_lines = table.invert(self.precision_entries)
            self.total_precision = table.total(self.precision_entries)
            mean_precision = self.total_precision / table.n_lines
            self._set_noise(np.linalg.inv(mean_precision) - self.covariance)
            # In this basis, the two mean precisions should be the same diagonal matrix.
            scaled = self.inverse_basis / np.sqrt(self.precisions.mean(axis=0))[:, None]
            if np.abs(scaled @ mean_precision @ scaled.T - np.eye(len(scaled))).max() < tolerance:
                break
        of_rows = -np.log(self.precisions).sum(axis=1).mean() - 2 * np.linalg.slogdet(self.basis)[1]
        of_rows += np.linalg.slogdet(mean_precision)[1]
        self._share = 1 - table.n_columns / len(table)  # that the means leave
        self.log_determinant = float(self._share * (of_lines + table.n_lines * of_rows))

    def _set_noise(self, noise: np.ndarray) -> None:
        self.noise = noise
        self.shares, self.basis = canonical(self.genetic, noise)
        self.inverse_basis = self.basis.T @ (self.genetic + noise)
        # Of each rotated row of the complete table, in that basis.
        self.precisions = 1 / (np.outer(self.eigenvalues, self.shares) + 1 - self.shares)
        # A in that basis, written so that nothing cancels.
        self.left = self.shares * (self.eigenvalues @ self.precisions) / self.precisions.sum(axis=0)

    def traces(self) -> Matrices:
        means = self.eigenvalues @ self.precisions / len(self.eigenvalues)
        genetic = self.table.n_lines * (self.basis * means) @ self.basis.T
        residual = self.table.total(self.precision_entries, as_residual=True)
        return self._share * genetic, self._share * residual

    def information(self, genetic: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """The deviance's expected curvature in each entry of two symmetric matrices X and Y.

        They change Sg by `genetic` X `genetic`', and Se likewise. The curvature between different
        entries is taken as zero. Returns that in X, between the two, and in Y.
        """
        left, right = self.basis.T @ genetic, self.basis.T @ residual
        weighted = self.eigenvalues[:, None] * self.precisions
        rows = weighted @ left**2, np.sqrt(weighted * self.precisions) @ (left * right)
        return np.array([part.T @ part for part in (*rows, self.precisions @ right**2)])

    @cached_property
    def canonical_information(self) -> np.ndarray:
        return self.information(self.inverse_basis.T, self.inverse_basis.T)

    def curvature(self, genetic: np.ndarray, residual: np.ndarray) -> np.ndarray:
        x, y = ((self.basis.T @ d @ self.basis).reshape(len(d), -1) for d in (genetic, residual))
        xx, xy, yy = self.canonical_information.reshape(3, -1)
        # The complete table's rows miss that a line's own records count once, and not in pairs.
        own = self.table.sums(self.precision_entries[np.equal(*self.table.pairs)] ** 2)
        own = own - self.total_precision.diagonal() ** 2 / self.table.n_lines
        share = self.left.sum() / max(self.shares.sum(), 1e-300)
        diagonals = (share * genetic + residual).diagonal(0, 1, 2)
        curvature = (x * xx + y * xy) @ x.T + (x * xy + y * yy) @ y.T
        return curvature + (diagonals * np.maximum(own, 0)) @ diagonals.T


def _gaps_per_cell(table: CellTable) -> np.ndarray:
    return table.n_lines / table.counts - 1
