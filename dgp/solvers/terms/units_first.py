"""The dense system for few effects.

The units' weighted means have covariance U = K + var_e D⁻¹, for their total weights D, and what is
left of the records involves only s and e. With T̄ the units' means of T and J = U⁻¹ T̄,

    C = var(errors of s) = (within / var_e + T̄' J + Π)⁻¹,   Z'PZ = U⁻¹ - J C J'.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from dgp.solvers.linear.lapack import lower_gram, whiten
from dgp.solvers.linear.mixed import ErrorModel, inverse_diagonal

from .model import Prior, Solved

SINGLE_NOISE = 0.05  # of the kernels' variance; with less, single precision loses too much
ENTRIES_AT_ONCE = 2**20


class UnitsFirst:
    def __init__(self, prior: Prior, *, precise: bool = True) -> None:
        self.prior, self.equations = prior, prior.equations
        equations, total = self.equations, self.equations.total_weight
        self.whitener, of_units = self._whitener(precise)
        self.means = equations.cross.T.toarray() / total[:, None]
        white = self._whitened(self.means).astype(float, copy=False)
        self.root = equations.within / prior.var_e + white.T @ white + prior.precision
        of_effects = whiten(self.root)  # so that C = root' root
        of_means = np.log(total / prior.var_e).sum()
        self.log_determinant = prior.log_determinant + of_units + of_means + of_effects
        # Its outer product is J C J'.
        self.absorbed = self._whitened(white @ self.root.T, back=True).astype(float, copy=False)

    def _whitener(self, precise: bool) -> tuple[np.ndarray, float]:
        """F with F'F = U⁻¹, as a vector if it is diagonal, and log |U|."""
        prior, kernels = self.prior, self.equations.model.kernels
        noise = prior.var_e / self.equations.total_weight
        if all(kernel.is_diagonal for kernel in kernels):
            variances = noise + prior.kernel_times(np.ones((len(noise), 1)))[:, 0]
            return variances**-0.5, float(np.log(variances).sum())
        sizes = prior.kernel_variances * [kernel.mean_diagonal for kernel in kernels]
        is_noise = np.array([kernel.is_diagonal for kernel in kernels])
        noisy = np.median(noise) + sizes[is_noise].sum() > SINGLE_NOISE * sizes[~is_noise].sum()
        matrix = prior.kernel(np.float32 if noisy and not precise else np.float64, lower=True)
        np.einsum("ii->i", matrix)[:] += noise
        return matrix, whiten(matrix)

    def _whitened(self, vectors: np.ndarray, *, back: bool = False) -> np.ndarray:
        if self.whitener.ndim == 1:
            return self.whitener[:, None] * vectors
        vectors = vectors.astype(self.whitener.dtype, copy=False)
        return (self.whitener.T if back else self.whitener) @ vectors

    def _apart(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The units' means, and V⁻¹ times what they leave."""
        equations = self.equations
        means = equations.WZ.T @ vectors / equations.total_weight[:, None]
        if len(means) == len(vectors):
            return means, np.zeros(vectors.shape)
        precision = equations.weight[:, None] / self.prior.var_e
        return means, (vectors - equations.Z @ means) * precision

    def solve(self, vectors: np.ndarray) -> Solved:
        equations, (means, within) = self.equations, self._apart(vectors)
        effects = self.root.T @ (self.root @ (equations.T.T @ within) + self.absorbed.T @ means)
        means, within = self._apart(vectors - equations.T @ effects)
        dual = self._whitened(self._whitened(means), back=True).astype(float, copy=False)
        return Solved(
            effects, dual, within + equations.WZ @ (dual / equations.total_weight[:, None])
        )

    @cached_property
    def _inverse_diagonal(self) -> np.ndarray:
        """Of U⁻¹."""
        return self.whitener**2 if self.whitener.ndim == 1 else inverse_diagonal(self.whitener)

    def projected_diagonal(self) -> np.ndarray:
        """Of P, by record."""
        equations, var_e = self.equations, self.prior.var_e
        precision = equations.weight / var_e
        shares = sparse.csr_array(equations.WZ.multiply(1 / equations.total_weight))
        share = shares.sum(axis=1)
        found = precision * (1 - share) + share * (shares @ self._inverse_diagonal)
        white_means, step = self.means @ self.root.T, max(ENTRIES_AT_ONCE // len(self.root), 1)
        for rows in (slice(top, top + step) for top in range(0, len(found), step)):
            within = equations.T[rows] @ self.root.T - equations.Z[rows] @ white_means
            white = precision[rows, None] * within + shares[rows] @ self.absorbed
            found[rows] -= np.vecdot(white, white)
        return found

    @cached_property
    def _covariance(self) -> np.ndarray:
        return self.root.T @ self.root

    def traces(self) -> np.ndarray:
        prior, equations, kernels = self.prior, self.equations, self.equations.model.kernels
        of_errors = [change.precision.multiply(self._covariance).sum() for change in prior.changes]
        traces, whitener = prior.effect_traces(np.array(of_errors)), self.whitener
        diagonal = self._inverse_diagonal
        projected = diagonal - np.vecdot(self.absorbed, self.absorbed)
        within = (
            np.subtract(*equations.Z.shape)
            - np.vdot(self._covariance, equations.within) / prior.var_e
        )
        traces[equations.n_variances - 1] = (
            projected @ (1 / equations.total_weight) + within / prior.var_e
        )
        dense = [k for k, kernel in enumerate(kernels) if not kernel.is_diagonal]
        for k in set(range(len(kernels))) - set(dense):
            traces[k] = projected @ kernels[k].values
        if len(dense) == 1 and self._share(dense[0]) > 0.01:
            return prior.completed(traces, dense[0])  # which spares the inverse
        lower = lower_gram(whitener) if dense else None
        for k in dense:
            matrix = kernels[k].values
            assert isinstance(matrix, np.ndarray) and lower is not None
            traces[k] = 2 * np.einsum("ij,ij->", lower, matrix) - diagonal @ matrix.diagonal()
            traces[k] -= np.vdot(self.absorbed, matrix @ self.absorbed)
        return traces

    def _share(self, k: int) -> float:
        """Kernel k's share of the variance of a typical unit's mean."""
        prior, equations = self.prior, self.equations
        sizes = prior.kernel_variances * [
            kernel.mean_diagonal for kernel in equations.model.kernels
        ]
        return float(sizes[k] / (sizes.sum() + prior.var_e / np.median(equations.total_weight)))

    def of_kernel(self) -> ErrorModel:
        return ErrorModel.without_fixed(self.whitener, self.absorbed)

    def of_effects(self, rows: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        white = rows @ self.root.T
        return rows @ self._covariance, white @ self.absorbed.T
