"""A linear mixed model at given variances: y = X b + (random terms) + e, with var(y) = V.

C = (X' V⁻¹ X)⁻¹ is the covariance of b, P = V⁻¹ - V⁻¹ X C X' V⁻¹, and F'F = V⁻¹.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .lapack import lower_times, whiten
from .operators import Problem

INDEFINITE = "the relationship matrix is not positive semi-definite"


class NotConverged(ArithmeticError):
    """A solver gave up. The message says which, and what might help."""


class Factor:
    """V, factorised. It adds the residual's covariance to that of the random terms, in place."""

    def __init__(self, covariance: np.ndarray, residual: float, problem: Problem) -> None:
        self.problem, self.residual = problem, residual
        np.einsum("ii->i", covariance)[:] += residual / problem.weight
        self.whitener = covariance
        self.log_determinant = whiten(covariance)
        # Through an orthonormal basis: single precision would lose a covariate such as a date.
        basis, triangle = np.linalg.qr(problem.design)
        solved, back = self.solve(basis), np.linalg.inv(triangle)
        self.solved_design = solved @ triangle
        root = np.linalg.inv(np.linalg.cholesky(basis.T @ solved)).T
        self.fixed_covariance, self._absorbed = (back @ root) @ (back @ root).T, solved @ root

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        """V⁻¹ vectors."""
        whitener = self.whitener
        return (whitener.T @ (whitener @ vectors.astype(whitener.dtype))).astype(float)

    @property
    def restricted_determinant(self) -> float:
        """log |V| + log |X'V⁻¹X|."""
        return self.log_determinant - float(np.linalg.slogdet(self.fixed_covariance)[1])

    def fixed(self, response: np.ndarray) -> np.ndarray:
        return self.fixed_covariance @ (self.solved_design.T @ response)

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """P vectors."""
        return self.solve(vectors - self.problem.design @ self.fixed(vectors))

    def leave_out(self, responses: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Each record's errors when its fold B is left out: P_BB⁻¹ (P y)_B. `folds` is sorted."""
        duals, errors = self.project(responses), np.empty(responses.shape)
        for start, stop in pairwise([*np.unique(folds, return_index=True)[1], len(folds)]):
            white, design = self.whitener[start:, start:stop], self.solved_design[start:stop]
            block = white.T @ white - design @ self.fixed_covariance @ design.T
            errors[start:stop] = (
                np.linalg.solve(block, duals[start:stop]) if folds[start] >= 0 else 0
            )
        return errors

    def inverse_diagonal(self) -> np.ndarray:
        return inverse_diagonal(self.whitener)

    def projected_diagonal(self) -> np.ndarray:
        """The diagonal of P."""
        return self.inverse_diagonal() - np.vecdot(self._absorbed, self._absorbed)

    def gram(self, vectors: np.ndarray) -> np.ndarray:
        """vectors' P vectors."""
        vectors = vectors - self.problem.design @ self.fixed(vectors)
        white = (self.whitener @ vectors.astype(self.whitener.dtype)).astype(float, copy=False)
        return white.T @ white

    def design_trace(self, image: np.ndarray) -> float:
        """tr(V⁻¹ M) - tr(P M), from `image` = M V⁻¹ X."""
        return float(np.vdot(self.fixed_covariance, self.solved_design.T @ image))

    def errors(self, scale: float = 1.0) -> "ErrorModel":
        """The error model for a covariance of `scale` × V."""
        estimator = self.solved_design @ self.fixed_covariance
        return ErrorModel(self.whitener, self._absorbed, estimator, self.fixed_covariance, scale)


def inverse_diagonal(whitener: np.ndarray) -> np.ndarray:
    """The diagonal of F'F. Working in bands skips the zeros and keeps each sum short."""
    out = np.zeros(len(whitener))
    for top in range(0, len(out), 64):
        band = whitener[top : top + 64, : top + 64]
        out[: top + 64] += np.einsum("ij,ij->j", band, band)
    return out


@dataclass(frozen=True)
class ErrorModel:
    """What the variance of a prediction's error needs from the training data."""

    whitener: np.ndarray  # F, lower triangular
    absorbed: np.ndarray  # A, such that P = F'F - AA' among the training individuals
    estimator: np.ndarray  # V⁻¹ X C
    fixed_covariance: np.ndarray
    scale: float

    @classmethod
    def without_fixed(cls, whitener: np.ndarray, absorbed: np.ndarray) -> "ErrorModel":
        return cls(whitener, absorbed, np.empty((len(whitener), 0)), np.empty((0, 0)), 1.0)

    def of_effect(self, own: np.ndarray, between: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A random effect's error variance, and its covariance with b.

        The effect has variance `own`, and covariance `between` with the training individuals.
        """
        whitener = np.ascontiguousarray(self.whitener)
        white = np.empty(between.shape, whitener.dtype)
        np.divide(between, self.scale, out=white)
        lower_times(whitener, white, transposed=True)
        explained = np.vecdot(white, white).astype(float)
        lost = np.sum((between @ self.absorbed) ** 2, axis=1)
        return own - explained * self.scale + lost / self.scale, between @ self.estimator

    def of_fixed(self, design: np.ndarray, overlap: np.ndarray) -> np.ndarray:
        """What adding `design` b to such an effect adds to its error variance."""
        return np.vecdot(self.scale * design @ self.fixed_covariance - 2 * overlap, design)


@dataclass(frozen=True)
class Solution:
    """A mixed model at its REML estimates. `variances` ends with the residual's."""

    variances: np.ndarray
    covariance: np.ndarray  # of `variances`
    at_bound: np.ndarray
    fixed: np.ndarray
    dual: np.ndarray  # P y, by individual
    errors: ErrorModel | None  # None where V was never factorised
    deviance: float  # -2 times the restricted log-likelihood
    error_variances: np.ndarray | None = None  # with the genetic one as `errors` has it
