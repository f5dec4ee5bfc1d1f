"""A linear mixed model at given variances: y = X b + (random terms) + e, with var(y) = V.

C = (X' V⁻¹ X)⁻¹ is the covariance of b, P = V⁻¹ - V⁻¹ X C X' V⁻¹, and F'F = V⁻¹.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .lapack import whiten
from .spectral import fixed_effects


class NotConverged(ArithmeticError):
    """A solver gave up. The message says which, and what might help."""


@dataclass(frozen=True)
class Means:
    """Records reduced, without loss, to one weighted mean per individual and what is left.

    Contrasts within individuals involve only b and the residual, so a triangular factor of their
    [X y] and their number say all that the likelihood needs of them. `design` and `response` have
    the individuals' rows first, then that factor's.
    """

    individual: np.ndarray
    weight: np.ndarray
    design: np.ndarray
    response: np.ndarray
    n_within: int

    @classmethod
    def of(
        cls, individual: np.ndarray, design: np.ndarray, weight: np.ndarray, response: np.ndarray
    ) -> "Means":
        """The individuals keep the order of their first records."""
        _, first, owner = np.unique(individual, return_index=True, return_inverse=True)
        if len(first) == len(individual):
            return cls(individual, weight, design, response, 0)
        distinct, owner = individual[np.sort(first)], first.argsort().argsort()[owner]
        table, total = np.column_stack([design, response]), np.bincount(owner, weight)
        means = np.column_stack([np.bincount(owner, weight * c) / total for c in table.T])
        within = np.linalg.qr((table - means[owner]) * np.sqrt(weight)[:, None], mode="r")
        rows = np.vstack([means, within])
        return cls(distinct, total, rows[:, :-1], rows[:, -1], len(individual) - len(distinct))

    @property
    def degrees(self) -> int:
        """The residual degrees of freedom of the records."""
        return len(self.individual) + self.n_within - self.design.shape[1]

    def precision(self, var_t: float, var_e: float) -> np.ndarray:
        """Of each row, where individuals are independent with variance `var_t`."""
        within = np.full(len(self.response) - len(self.weight), 1 / var_e)
        return np.concatenate([1 / (var_t + var_e / self.weight), within])

    def fixed(self, var_t: float = 0, var_e: float = 1) -> np.ndarray:
        """b, where individuals are independent with variance `var_t`."""
        return fixed_effects(self.design, self.precision(var_t, var_e), self.response)

    def mean_square(self, residuals: np.ndarray) -> float:
        """Of the records, weighted."""
        return float(self.precision(0, 1) @ residuals**2) / self.degrees

    def variances(self, varying: int) -> tuple[float, float]:
        """var_t and var_e by moments, where `varying` fixed effects differ within individuals.

        var_e comes from contrasts within individuals, and var_t makes the weighted squares of the
        residuals sum to their degrees of freedom (Paule and Mandel 1982).
        """
        from scipy.optimize import brentq

        n, residuals = len(self.individual), self.response - self.design @ self.fixed()
        total = self.mean_square(residuals)
        var_e = total / 2  # for when the covariates use up every contrast
        if self.n_within > varying:
            scaled = self.design[n:] / np.sqrt(self.precision(0, 1) @ self.design**2)
            directions = np.linalg.svd(scaled, full_matrices=False)[0][:, :varying]
            fitted = directions @ (residuals[n:] @ directions)
            var_e = float(np.sum((residuals[n:] - fitted) ** 2)) / (self.n_within - varying)
        var_e = max(var_e, 1e-8 * total)

        def shortfall(var_t: float) -> float:  # nearly straight, so a few steps find its root
            left = self.response - self.design @ self.fixed(var_t, var_e)
            return self.degrees / (self.precision(var_t, var_e) @ left**2) - 1

        most = 10 * float(residuals[:n] @ residuals[:n])
        if not total or shortfall(0) >= 0 or shortfall(most) <= 0:
            return 0.0, var_e
        return brentq(shortfall, 0, most, xtol=1e-12 * most), var_e


class Factor:
    """V, factorised. It takes over the random terms' covariance and adds the residual's."""

    def __init__(self, covariance: np.ndarray, residual: float, means: Means) -> None:
        self.means, self.residual = means, residual
        np.einsum("ii->i", covariance)[:] += residual / means.weight
        self.whitener = covariance
        self.log_determinant = whiten(covariance) + means.n_within * np.log(residual)
        # Through an orthonormal basis: single precision would lose a covariate such as a date.
        basis, triangle = np.linalg.qr(means.design)
        solved, back = self.solve(basis), np.linalg.inv(triangle)
        self.solved_design = solved @ triangle
        self.fixed_covariance = back @ np.linalg.inv(basis.T @ solved) @ back.T

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        """V⁻¹ vectors."""
        n, whitener = len(self.whitener), self.whitener
        between = whitener.T @ (whitener @ vectors[:n].astype(whitener.dtype))
        return np.concatenate([between, vectors[n:] / self.residual])

    def fixed(self, response: np.ndarray) -> np.ndarray:
        return self.fixed_covariance @ (self.solved_design.T @ response)

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """P vectors."""
        return self.solve(vectors - self.means.design @ self.fixed(vectors))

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
        """Of V⁻¹, among the individuals. Bands skip the zeros, and keep each sum short."""
        out = np.zeros(len(self.whitener))
        for top in range(0, len(out), 64):
            band = self.whitener[top : top + 64, : top + 64]
            out[: top + 64] += np.einsum("ij,ij->j", band, band)
        return out

    def design_trace(self, image: np.ndarray) -> float:
        """tr(V⁻¹ M) - tr(P M), from `image` = M V⁻¹ X."""
        return float(np.vdot(self.fixed_covariance, self.solved_design.T @ image))

    def errors(self, scale: float = 1.0) -> "ErrorModel":
        """For a covariance of `scale` × V."""
        estimator = self.solved_design[: len(self.whitener)] @ self.fixed_covariance
        return ErrorModel(self.whitener, estimator, self.fixed_covariance, scale)


@dataclass(frozen=True)
class ErrorModel:
    """What the variance of a prediction's error needs from the training data."""

    whitener: np.ndarray
    estimator: np.ndarray  # V⁻¹ X C
    fixed_covariance: np.ndarray
    scale: float

    def of_effect(self, own: np.ndarray, between: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A random effect's error variance, and its covariance with b.

        The effect has variance `own`, and covariance `between` with the training individuals.
        """
        cast = (between / self.scale).astype(self.whitener.dtype, copy=False)
        explained = np.zeros(len(between))
        for top in range(0, len(self.whitener), 256):  # blocks skip the triangle of zeros
            white = cast[:, : top + 256] @ self.whitener[top : top + 256, : top + 256].T
            explained += np.vecdot(white, white)
        overlap = between @ self.estimator
        lost = np.vecdot(overlap, np.linalg.solve(self.fixed_covariance, overlap.T).T)
        return own - explained * self.scale + lost / self.scale, overlap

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
    deviance: float  # -2 log likelihood, less terms that only the records decide
