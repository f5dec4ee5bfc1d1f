"""REML as the textbooks have it: one dense V among the records, and a general optimiser."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr
from scipy.optimize import minimize


def full_rank(X):
    _, triangle, order = qr(X, mode="economic", pivoting=True)
    return X[:, np.sort(order[: np.sum(np.abs(triangle.diagonal()) > 1e-8)])]


def indicators(labels):
    return (np.asarray(labels)[:, None] == np.unique(labels)).astype(float)


def same(labels):
    return np.equal.outer(*[np.asarray(labels)] * 2).astype(float)


def field(trial, row, column, rho_row, rho_column):
    apart = [np.abs(np.subtract.outer(*[np.asarray(axis)] * 2)) for axis in (row, column)]
    return same(trial) * rho_row ** apart[0] * rho_column ** apart[1]


@dataclass
class Solved:
    y: np.ndarray
    X: np.ndarray
    V: np.ndarray

    def __post_init__(self):
        inverse = np.linalg.inv(self.V)
        self.C = np.linalg.inv(self.X.T @ inverse @ self.X)
        self.estimator = self.C @ self.X.T @ inverse
        self.P = inverse - inverse @ self.X @ self.estimator
        self.fixed = self.estimator @ self.y
        residuals = self.y - self.X @ self.fixed
        self.dual = inverse @ residuals
        determinants = np.linalg.slogdet(self.V)[1] - np.linalg.slogdet(self.C)[1]
        constant = np.subtract(*self.X.shape) * np.log(2 * np.pi)
        self.log_likelihood = -(determinants + residuals @ self.dual + constant) / 2

    def predict(self, design, between, variance):
        """Of design b + u, where u has this variance, and this covariance with the records."""
        error = variance - np.vecdot(between @ self.P, between)
        error += np.vecdot(design @ self.C - 2 * between @ self.estimator.T, design)
        return design @ self.fixed + between @ self.dual, error


def reml(y, X, covariance, n_variances, n_correlations=0):
    """The parameters of `covariance`, variances and then correlations, and the model there."""
    total = np.var(y - X @ np.linalg.lstsq(X, y)[0])
    units = np.repeat([total, 1], [n_variances, n_correlations])
    found = minimize(
        lambda shares: -Solved(y, X, covariance(*shares * units)).log_likelihood,
        np.repeat([1 / n_variances, 0.5], [n_variances, n_correlations]),
        method="L-BFGS-B",
        jac="3-point",
        bounds=[(1e-6, None)] * n_variances + [(-0.995, 0.995)] * n_correlations,
        options={"ftol": 1e-13, "gtol": 1e-6},
    )
    return found.x * units, Solved(y, X, covariance(*found.x * units))
