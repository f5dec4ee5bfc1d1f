"""The system for large tables: conjugate gradients, preconditioned by each line's own block."""

from collections.abc import Callable

import numpy as np

from dgp.solvers.linear.mixed import NotConverged

from .cavity import Cavity
from .table import Matrices

Product = Callable[[np.ndarray], np.ndarray]  # K times a (lines, columns) table
MOST_STEPS = 5000


class Iterative:
    def __init__(
        self, cavity: Cavity, times: Product, slack: float, start: np.ndarray | None = None
    ) -> None:
        """`slack` roughly bounds the deviance's error. `start` is the dual of an earlier system."""
        self.cavity, self.table, self.times = cavity, cavity.table, times
        self.traces, self.curvature, table = cavity.traces, cavity.curvature, cavity.table
        self._residual = table.matrix(cavity.residual_entries)
        self._precision = table.matrix(cavity.precision_entries)
        self._mean_covariance = np.linalg.inv(cavity.total_precision)
        self.dual = np.zeros(len(table)) if start is None else start.copy()
        self._image, fitted = self._covary(self.dual)
        left = table.response - fitted
        self._solve(left, slack)
        self.means = self._guided(left)[1]
        constant = (len(table) - table.n_columns) * np.log(2 * np.pi) + np.log(table.counts).sum()
        square = self.dual @ (table.response + left)  # whose error is of second order
        self.deviance = float(cavity.log_determinant + square + constant)

    def _covary(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """K times the vector as a table, and V times the vector."""
        image = self.times(self.table.spread(vector))
        genetic = image @ self.cavity.genetic.astype(image.dtype)
        return image, self.table.gathered(genetic) + self._residual @ vector

    def _guided(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """P times the vector, and its means, if the lines were unrelated."""
        means = self._mean_covariance @ self.table.sums(self._precision @ vector)
        return self._precision @ (vector - means[self.table.column]), means

    def _solve(self, left: np.ndarray, slack: float) -> None:
        direction, before = np.zeros(len(left)), np.inf
        for _ in range(MOST_STEPS):
            guided, means = self._guided(left)
            if (size := (left - means[self.table.column]) @ guided) <= slack:
                return
            direction, before = guided + size / before * direction, size
            image, covaried = self._covary(direction)
            if not (curvature := direction @ covaried) > 0:
                raise np.linalg.LinAlgError("The covariance is not positive definite.")
            self.dual += size / curvature * direction
            self._image += image.dtype.type(size / curvature) * image
            left -= size / curvature * covaried
        raise NotConverged(f"conjugate gradients did not converge in {MOST_STEPS:,} steps")

    def slopes(self) -> Matrices:
        genetic, residual = self.traces()
        squares = self.table.spread(self.dual).T @ self._image
        return genetic - (squares + squares.T) / 2, residual - self.table.residual_squares(
            self.dual
        )
