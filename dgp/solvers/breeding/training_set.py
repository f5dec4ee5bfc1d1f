"""Choosing records for the targets' mean reliability: the CDmean of Rincent et al. (2012).

    y = mean + u + e,   var(u) = G,   var(e) = noise × I,   reliability_t = 1 - C_tt / G_tt,

with C the covariance of u given the records. G is centred, so u is a contrast with the population's
mean. A record of i lowers C by l l', where l is the covariance with that record over its SD. So it
raises the targets' mean reliability by Σ_t w_t l_t², with w_t = 1 / (targets × G_tt).

The individual that raises it most is added, one at a time. Those sums are kept for everyone, and
each record updates them with one product with the matrix.
"""

from collections.abc import Iterator

import numpy as np

from dgp.solvers.linear.lapack import cholesky

VAGUE = 1e4  # the mean's prior variance, in that of a record
ROWS_AT_ONCE = 512


class TrainingDesign:
    """The posterior covariance of u and the mean. The matrix that it is given is overwritten."""

    def __init__(
        self, kernel: np.ndarray, noise: float, targets: np.ndarray, phenotyped: np.ndarray
    ) -> None:
        prior, self.noise = kernel.diagonal().copy(), noise
        self.weights = np.zeros(len(kernel))
        targets = targets[prior[targets] > 1e-9]  # one at the very mean has nothing to predict
        self.weights[targets] = 1 / (len(targets) * prior[targets])
        self.covariance, self.with_mean = kernel, np.zeros(len(kernel))
        self.of_mean = VAGUE * (prior.mean() + noise)
        if len(phenotyped):
            self._condition_on(phenotyped)
        self.reliability = float(self.weights @ (prior - kernel.diagonal()))

    def _condition_on(self, records: np.ndarray) -> None:
        from scipy.linalg import solve_triangular

        lower = self.covariance[np.ix_(records, records)] + self.of_mean
        lower[np.diag_indices_from(lower)] += self.noise
        cholesky(lower)
        explained = solve_triangular(lower, self.covariance[records], lower=True)
        of_mean = solve_triangular(lower, np.full(len(records), self.of_mean), lower=True)
        for top in range(0, len(self.covariance), ROWS_AT_ONCE):
            rows = slice(top, top + ROWS_AT_ONCE)
            self.covariance[rows] -= explained[:, rows].T @ explained
        self.with_mean, self.of_mean = -of_mean @ explained, self.of_mean - of_mean @ of_mean

    def additions(self, eligible: np.ndarray, size: int) -> Iterator[tuple[int, float]]:
        """Each chosen individual, with the targets' mean reliability once it has a record."""
        from scipy.linalg.blas import dsymv

        matrix, weights, b = self.covariance, self.weights, self.with_mean
        # By individual: its record's variance, and the sum of its weighted squared covariances.
        variances = matrix.diagonal() + 2 * b + self.of_mean + self.noise
        sums = np.einsum("it,it,t->i", matrix, matrix, weights)
        sums += 2 * matrix @ (weights * b) + weights @ b**2
        # Each chosen record's l, with u and with the records.
        of_u, of_records = np.empty((2, size, len(matrix)))
        is_open, reliability = np.isin(np.arange(len(matrix)), eligible), self.reliability
        for k in range(size):
            i = int(np.argmax(np.where(is_open, sums / variances, -np.inf)))
            earlier, sd = of_records[:k, i], np.sqrt(variances[i])
            of_u[k] = (matrix[i] + b - earlier @ of_u[:k]) / sd
            of_records[k] = (matrix[i] + b + b[i] + self.of_mean - earlier @ of_records[:k]) / sd
            weighted = weights * of_u[k]
            product = dsymv(1.0, matrix.T, weighted) + b @ weighted
            product -= (of_u[:k] @ weighted) @ of_records[:k]
            gain = float(weighted @ of_u[k])
            sums += of_records[k] * (gain * of_records[k] - 2 * product)
            variances -= of_records[k] ** 2
            is_open[i], reliability = False, reliability + gain
            yield i, reliability
