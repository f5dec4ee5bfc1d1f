"""Unstructured matrices, shrunk towards simpler ones.

Each is R exp(X) R', where R R' is its centre. The deviance gains ν (tr exp(-X) + tr X), as under an
inverse-Wishart prior whose mode is the centre, and which is worth ν lines of known values.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from .cavity import Cavity
from .structure import Inverse
from .table import Matrices, System

FIXED = 1e12  # a strength that keeps a matrix at its centre
LONGEST = 3  # of a step in X
MOST_WITH_ERRORS = 200  # columns; the work grows with their fourth power


@dataclass(frozen=True)
class Shrunk:
    roots: np.ndarray  # of the two centres, in a basis where both are nearly diagonal
    information: np.ndarray  # as `Cavity.information` gives it
    strengths: np.ndarray  # ν, of each matrix

    @classmethod
    def around(
        cls, centres: Matrices, cavity: Cavity, slopes: Matrices, pairs: Iterable[Sequence[float]]
    ) -> "Shrunk":
        """Shrink with the likeliest of the `pairs` of strengths.

        `slopes` are those at the centres.
        """
        roots = _roots(centres[1], cavity)
        information, slope = cavity.information(*roots), roots.mT @ np.array(slopes) @ roots
        rivals = (cls(roots, information, np.array(pair)) for pair in pairs)
        return min(rivals, key=lambda rival: rival._marginal_deviance(slope))

    def _marginal_deviance(self, slope: np.ndarray) -> float:
        """The marginal deviance less a constant, for a deviance quadratic in X with this slope."""
        (xx, xy, yy), (genetic, residual) = self.information, self.strengths
        cost = np.log(((xx + genetic) * (yy + residual) - xy**2) / (genetic * residual))
        return float(cost.sum() + cost.trace() - np.vdot(slope, self._solve(slope))) / 2

    @property
    def start(self) -> np.ndarray:
        return np.zeros(self.roots.size)

    def _spectra(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.linalg.eigh(parameters.reshape(self.roots.shape))

    def tamed(self, step: np.ndarray, slope: np.ndarray) -> np.ndarray:
        """Shorten a long step x, so that it multiplies a variance by about x and not by exp(x)."""
        values, vectors = self._spectra(step)
        shorter = np.clip(values, -1, 1) * np.minimum(1 + np.log(np.abs(values).clip(1)), LONGEST)
        found = (vectors * shorter[:, None] @ vectors.mT).ravel()
        return found if found @ slope < 0 else step / max(np.abs(values).max(), 1)

    def matrices(self, parameters: np.ndarray) -> Matrices:
        values, vectors = self._spectra(parameters)
        genetic, residual = self.roots @ vectors * np.exp(values / 2)[:, None]
        return genetic @ genetic.T, residual @ residual.T

    def penalty(self, parameters: np.ndarray) -> float:
        values = np.linalg.eigvalsh(parameters.reshape(self.roots.shape))
        return float(self.strengths @ (np.expm1(-values) + values).sum(axis=1))

    def slope(self, parameters: np.ndarray, slopes: Matrices) -> np.ndarray:
        values, vectors = self._spectra(parameters)
        turned = self.roots @ vectors
        inner = turned.mT @ np.array(slopes) @ turned
        # The divided differences of exp, written so that equal eigenvalues are no special case.
        gaps = np.maximum(np.abs(values[:, :, None] - values[:, None]), 1e-30)
        inner *= np.exp(np.minimum(values[:, :, None], values[:, None])) * np.expm1(gaps) / gaps
        np.einsum("kii->ki", inner)[:] -= self.strengths[:, None] * np.expm1(-values)
        return (vectors @ inner @ vectors.mT).ravel()

    def _solve(self, pair: np.ndarray) -> np.ndarray:
        (xx, xy, yy), (x, y) = self.information, pair
        xx, yy = xx + self.strengths[0], yy + self.strengths[1]
        return np.array([yy * x - xy * y, xx * y - xy * x]) / (xx * yy - xy**2)

    def inverse(self, parameters: np.ndarray, system: System, slopes: Matrices) -> Inverse:
        return lambda vector: self._solve(vector.reshape(self.roots.shape)).ravel()

    def correlation_errors(self, matrices: Matrices, cavity: Cavity) -> np.ndarray:
        """The standard errors of the genetic correlations, from the records and not the prior."""
        if len(genetic := matrices[0]) > MOST_WITH_ERRORS:
            return np.full(genetic.shape, np.nan)
        roots = _roots(matrices[1], cavity)
        weak = np.where(self.strengths < FIXED, 1e-3, FIXED)
        here = Shrunk(roots, cavity.information(*roots), weak)
        variances = 2 * here._solve(np.array([np.ones(genetic.shape), np.zeros(genetic.shape)]))[0]
        rows, errors = roots[0] / np.sqrt(genetic.diagonal())[:, None], np.empty(genetic.shape)
        for e, row in enumerate(rows):
            # A correlation changes by tr(M X), where M = a b' + b a' + c d' + d c' for each f.
            half = (rows @ row)[:, None] / 2
            a, b, c, d = row, (rows - half * row) / 2, rows, -half * rows / 2
            terms = (a * a, b * b), (a * b, a * b), (c * c, d * d), (c * d, c * d)
            crossed = (a * c, b * d), (a * d, b * c)
            errors[e] = sum(2 * np.vecdot(u @ variances, v) for u, v in (*terms, *crossed * 2))
        return np.sqrt(np.abs(errors))


def _roots(residual: np.ndarray, cavity: Cavity) -> np.ndarray:
    """Square roots of Sg and Se, in the cavity's basis, which breaks ties among eigenvectors."""
    values, vectors = np.linalg.eigh(cavity.basis.T @ residual @ cavity.basis)
    of_residual = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    return cavity.inverse_basis.T @ np.array([np.diag(np.sqrt(cavity.shares)), of_residual])
