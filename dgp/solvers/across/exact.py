"""The exact systems. Their curvature is the average information, y'P dV P dV P y."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dgp.solvers.linear.lapack import lower_gram, whiten
from dgp.solvers.linear.mixed import Factor
from dgp.solvers.linear.operators import Problem

from .table import CellTable, Matrices, canonical


class _Exact:
    def __init__(self, table: CellTable, kernel: np.ndarray, log_determinant: float) -> None:
        self.table, self.kernel = table, kernel
        self.dual = self.project(table.response[None])[0]
        constant = (len(table) - table.n_columns) * np.log(2 * np.pi)
        self.deviance = float(log_determinant + table.response @ self.dual + constant)

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """P times (vectors, cells)."""
        raise NotImplementedError

    def traces(self) -> Matrices:
        raise NotImplementedError

    @cached_property
    def _image(self) -> np.ndarray:
        return self.kernel @ self.table.spread(self.dual)

    def slopes(self) -> Matrices:
        (genetic, residual), table = self.traces(), self.table
        genetic = genetic - table.spread(self.dual).T @ self._image
        return genetic, residual - table.residual_squares(self.dual)

    def curvature(self, genetic: np.ndarray, residual: np.ndarray) -> np.ndarray:
        working = self.table.gathered(self._image @ genetic)
        working += self.table.residual_times(residual, self.dual)
        return working @ self.project(working).T


class ByCells(_Exact):
    def __init__(self, table: CellTable, kernel: np.ndarray, matrices: Matrices) -> None:
        covariance = kernel[table.line].take(table.line, axis=1)
        covariance *= matrices[0][table.column].take(table.column, axis=1)
        covariance[table.pairs] += table.residual_entries(matrices[1])
        self.design = np.eye(table.n_columns)[table.column]
        problem = Problem(table.line, self.design, np.ones(len(table)), table.response)
        self.factor = Factor(covariance, 0, problem)
        self.means = self.factor.fixed(table.response)
        super().__init__(table, kernel, self.factor.restricted_determinant)

    def project(self, vectors: np.ndarray) -> np.ndarray:
        return self.factor.project(vectors.T).T

    def traces(self) -> Matrices:
        table, absorbed = self.table, self.factor.errors().absorbed
        half = lower_gram(self.factor.whitener)  # P = half + half'
        np.einsum("ii->i", half)[:] /= 2
        half -= absorbed @ (absorbed.T / 2)
        residual = table.total(half[table.pairs], as_residual=True)
        half *= self.kernel[table.line].take(table.line, axis=1)
        genetic = self.design.T @ half @ self.design
        return genetic + genetic.T, residual + residual.T


@dataclass(frozen=True)
class Rotation:
    """A table in K's eigenbasis, with a fixed effect for each column's mean and each gap."""

    table: CellTable
    kernel: np.ndarray
    values: np.ndarray
    vectors: np.ndarray
    effects: np.ndarray  # (effects, lines), rotated. Each lies in one column, and its mean is first
    column: np.ndarray  # of each effect, ascending

    @classmethod
    def of(cls, table: CellTable, kernel: np.ndarray) -> "Rotation":
        # The means absorb a constant. It keeps V regular where K is centred and Se is singular.
        values, vectors = np.linalg.eigh(kernel + kernel.trace() / len(kernel) ** 2)
        gaps = ~table.filled.T
        column, row = np.nonzero(np.column_stack([np.ones(len(gaps), bool), gaps]))
        effects = np.vstack([vectors.sum(axis=0), vectors])[row]
        return cls(table, kernel, values, vectors, effects, column)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.searchsorted(self.column, np.arange(self.table.n_columns))

    @cached_property
    def spans(self) -> list[slice]:
        return list(map(slice, self.starts, [*self.starts[1:], len(self.column)]))


class ByGaps(_Exact):
    """Solves the complete table, in which each missing cell has a fixed effect that removes it."""

    def __init__(self, rotation: Rotation, matrices: Matrices) -> None:
        self.rotation, table, effects = rotation, rotation.table, rotation.effects
        assert table.common_noise is not None
        shares, basis = canonical(matrices[0], matrices[1] + np.diag(table.common_noise))
        variances = np.outer(np.maximum(rotation.values, 0), shares) + (1 - shares)
        # (lines, columns, columns): the precision of each rotated row of the complete table.
        self.precisions = (basis / variances[:, None]) @ basis.T
        self.whitener = np.zeros((len(effects),) * 2)
        for e, span in enumerate(rotation.spans):  # only the lower triangle is read
            later = slice(span.start, None)
            weighted = effects[later] * self.precisions[:, e].T[rotation.column[later]]
            self.whitener[later, span] = weighted @ effects[span].T
        log_determinant = np.log(variances).sum() - 2 * len(variances) * np.linalg.slogdet(basis)[1]
        log_determinant += whiten(self.whitener)
        self.means = self._fit(self._rotated(table.response[None]))[rotation.starts, 0]
        super().__init__(table, rotation.kernel, log_determinant)

    def _rotated(self, vectors: np.ndarray) -> np.ndarray:
        """From (vectors, cells) to (lines, columns, vectors)."""
        tables = self.rotation.table.spread(vectors).transpose(1, 2, 0)
        return np.tensordot(self.rotation.vectors.T, tables, 1)

    def _fit(self, rotated: np.ndarray) -> np.ndarray:
        """The effects, by generalised least squares."""
        weighted, effects = self.precisions @ rotated, self.rotation.effects
        sums = [effects[span] @ weighted[:, e] for e, span in enumerate(self.rotation.spans)]
        return self.whitener.T @ (self.whitener @ np.vstack(sums))

    def project(self, vectors: np.ndarray) -> np.ndarray:
        rotation, rotated = self.rotation, self._rotated(vectors)
        fitted = self._fit(rotated)
        for e, span in enumerate(rotation.spans):
            rotated[:, e] -= rotation.effects[span].T @ fitted[span]
        back = np.tensordot(rotation.vectors, self.precisions @ rotated, 1)
        return back.reshape(-1, len(vectors))[rotation.table.place].T

    def traces(self) -> Matrices:
        rotation, effects = self.rotation, self.rotation.effects
        half = lower_gram(self.whitener)
        np.einsum("ii->i", half)[:] /= 2
        errors = np.zeros(self.precisions.shape)  # of the effects' fit to each rotated row
        for e, span in enumerate(rotation.spans):
            products = half[span.start :, span] @ effects[span] * effects[span.start :]
            errors[:, e, e:] = np.add.reduceat(products, rotation.starts[e:] - span.start).T
        errors += errors.swapaxes(1, 2)
        projected = self.precisions - self.precisions @ errors @ self.precisions
        return np.tensordot(rotation.values, projected, 1), projected.sum(axis=0)
