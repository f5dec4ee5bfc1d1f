"""The systems that factorise the effects sparsely, and the dense one among them.

Without g, the errors of s would have covariance C₀ = (T'WT / var_e + Π)⁻¹, and P would be P₀. What
the records then say of g has precision M = Z'P₀Z. With B = C₀ T'WZ / var_e,

    Z'PZ = S = (I + MK)⁻¹ M,   H = var(errors of g) = K - K S K,   var(errors of s) = C₀ + B H B'.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from dgp.solvers.linear.lapack import cholesky, lower_gram, lower_times, whiten
from dgp.solvers.linear.mixed import ErrorModel

from .choice import AT_ONCE
from .model import Prior, Solved


def spans(count: int) -> Iterator[slice]:
    return (slice(first, first + AT_ONCE) for first in range(0, count, AT_ONCE))


class Absorbed:
    """The model without g. A subclass adds g by solving (I + MK) dual = Z'P₀v."""

    def __init__(self, prior: Prior) -> None:
        self.prior, self.equations = prior, prior.equations
        equations = self.equations
        self.factor = equations.pattern.factorised(equations.gram / prior.var_e + prior.precision)
        self.cross = equations.cross / prior.var_e
        self.diagonal = equations.total_weight / prior.var_e
        self.log_determinant_without = prior.log_determinant + self.factor.log_determinant

    def without(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The effects and P₀ vectors."""
        equations, var_e = self.equations, self.prior.var_e
        effects = self.factor.solve(equations.WT.T @ vectors / var_e)
        return effects, (vectors - equations.T @ effects) * (equations.weight[:, None] / var_e)

    def precision_times(self, vectors: np.ndarray) -> np.ndarray:
        """M vectors."""
        absorbed = self.cross.T @ self.factor.solve(self.cross @ vectors)
        return self.diagonal[:, None] * vectors - absorbed

    def dual(self, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(I + MK)⁻¹ right, and K times that."""
        raise NotImplementedError

    def solve(self, vectors: np.ndarray) -> Solved:
        dual, values = self.dual(self.equations.Z.T @ self.without(vectors)[1])
        effects, projected = self.without(vectors - self.equations.Z @ values)
        return Solved(effects, dual, projected)


class EffectsFirst(Absorbed):
    """With M = R'R for a lower triangular R, S = R'(I + R K R')⁻¹ R."""

    def __init__(self, prior: Prior) -> None:
        super().__init__(prior)
        self.root, self.kernel = self._root(), prior.kernel()
        white = lower_times(self.root, lower_times(self.root, self.kernel.copy()), transposed=True)
        np.einsum("ii->i", white)[:] += 1
        self.log_determinant = self.log_determinant_without + whiten(white)
        self.whitener = lower_times(white, self.root.copy())

    def _root(self) -> np.ndarray:
        n = len(self.diagonal)
        flipped, columns = np.empty((n, n)), sparse.csr_array(self.cross.T)
        precision = flipped[::-1, ::-1]
        for span in spans(n):
            precision[span] = -(columns @ self.factor.solve(columns[span].toarray().T)).T
        # The fixed effects leave M singular. This much more changes no digit that matters.
        diagonal = np.einsum("ii->i", precision)
        diagonal[:] = (diagonal + self.diagonal) * (1 + 1e-10) + 1e-14 * self.diagonal
        cholesky(flipped)
        return np.ascontiguousarray(precision.T)

    def dual(self, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        half = solve_triangular(self.root, right, "T", lower=True, check_finite=False)
        means = solve_triangular(self.root, half, lower=True, check_finite=False)
        dual = self.whitener.T @ (self.whitener @ means)
        return dual, self.kernel @ dual

    @cached_property
    def _projection(self) -> np.ndarray:
        """S."""
        matrix = lower_gram(self.whitener)
        for span in spans(len(matrix)):
            matrix[span, span.stop :] = matrix[span.stop :, span].T
            matrix[span, span] += np.tril(matrix[span, span], -1).T
        return matrix

    def _unexplained(self, rows: np.ndarray) -> np.ndarray:
        """rows (I - KS)."""
        return rows - rows @ self.kernel @ self._projection

    def traces(self) -> np.ndarray:
        prior, slopes = self.prior, [change.precision for change in self.prior.changes]
        of_errors = self.factor.traces(slopes)
        columns = sparse.csr_array(self.cross.T)
        for span in spans(len(self.kernel)) if slopes else ():
            errors = self.kernel[span] - self.kernel[span] @ self._projection @ self.kernel
            left = self.factor.solve(self.cross @ errors.T)
            right = self.factor.solve(columns[span].toarray().T)
            of_errors += [np.vdot(left, slope @ right) for slope in slopes]
        traces = prior.effect_traces(of_errors)
        for k, kernel in enumerate(self.equations.model.kernels):
            matching = self._projection.diagonal() if kernel.is_diagonal else self._projection
            traces[k] = np.vdot(matching, kernel.values)
        return prior.completed(traces, self.equations.n_variances - 1)

    def of_kernel(self) -> ErrorModel:
        return ErrorModel.without_fixed(self.whitener, np.empty((len(self.whitener), 0)))

    def of_effects(self, rows: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        without = self.factor.solve(rows.toarray().T)
        links = self._unexplained((self.cross.T @ without).T)
        return (without + self.factor.solve(self.cross @ (links @ self.kernel).T)).T, links
