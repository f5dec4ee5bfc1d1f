"""The families of matrices within which Sg and Se are sought. All are positive semi-definite."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from .table import Matrices, System

FLOOR = 1e-8  # on Se's diagonal, for columns of variance 1; it keeps V invertible
MOST_DERIVATIVES = 2**22  # entries; beyond them, only the curvature's diagonal is formed
Inverse = Callable[[np.ndarray], np.ndarray]  # of the curvature, times a vector


@dataclass(frozen=True)
class Part:
    """The matrix (F F')[group, group] ∘ pattern, whose parameters are the entries of F.

    With one group it is a variance times `pattern`. With a group for each column it is a diagonal
    matrix if `pattern` is I, and of a limited rank or unstructured if `pattern` is all ones.
    """

    group: np.ndarray
    pattern: np.ndarray
    start: np.ndarray  # F

    @cached_property
    def members(self) -> np.ndarray:
        return np.eye(len(self.start))[self.group]

    def loadings(self, parameters: np.ndarray) -> np.ndarray:
        return parameters.reshape(self.start.shape)[self.group]

    def matrix(self, parameters: np.ndarray) -> np.ndarray:
        loadings = self.loadings(parameters)
        return loadings @ loadings.T * self.pattern

    def folded(self, slope: np.ndarray) -> np.ndarray:
        """Convert the gradient in the matrix to the gradient in F F'."""
        return self.members.T @ (slope * self.pattern) @ self.members

    def derivatives(self, parameters: np.ndarray) -> np.ndarray:
        half = np.einsum("eg,fr->gref", self.members, self.loadings(parameters))
        return ((half + half.swapaxes(2, 3)) * self.pattern).reshape(-1, *self.pattern.shape)

    def bend(self, slope: np.ndarray) -> np.ndarray:
        """The curvature that comes from squaring F, made positive.

        It dominates near singularity.
        """
        values, vectors = np.linalg.eigh(self.folded(slope))
        return np.kron(2 * (vectors * np.abs(values)) @ vectors.T, np.eye(self.start.shape[1]))


@dataclass(frozen=True)
class Structure:
    """Sg and Se as sums of parts, for REML."""

    genetic: Sequence[Part]
    residual: Sequence[Part]

    @property
    def start(self) -> np.ndarray:
        return np.concatenate([part.start.ravel() for part in (*self.genetic, *self.residual)])

    def _split(self, parameters: np.ndarray) -> list[tuple[int, Part, np.ndarray]]:
        """For each part: 0 for Sg or 1 for Se, the part, and its parameters."""
        parts = [(k, part) for k, side in enumerate((self.genetic, self.residual)) for part in side]
        pieces = np.split(parameters, np.cumsum([part.start.size for _, part in parts])[:-1])
        return [(*part, piece) for part, piece in zip(parts, pieces, strict=True)]

    def matrices(self, parameters: np.ndarray) -> Matrices:
        size = len(self.genetic[0].group)
        sums = np.zeros((size, size)), FLOOR * np.eye(size)
        for side, part, piece in self._split(parameters):
            sums[side][:] += part.matrix(piece)
        return sums

    def penalty(self, parameters: np.ndarray) -> float:
        return 0.0

    def tamed(self, step: np.ndarray, slope: np.ndarray) -> np.ndarray:
        """Shorten the step so that no loading moves by more than a column's standard deviation."""
        return step / max(np.abs(step).max(), 1)

    def slope(self, parameters: np.ndarray, slopes: Matrices) -> np.ndarray:
        return np.concatenate(
            [
                (2 * part.folded(slopes[side]) @ piece.reshape(part.start.shape)).ravel()
                for side, part, piece in self._split(parameters)
            ]
        )

    @property
    def is_small(self) -> bool:
        return len(self.start) * len(self.genetic[0].group) ** 2 <= MOST_DERIVATIVES

    def derivatives(self, parameters: np.ndarray) -> Matrices:
        """The derivatives of Sg and of Se in each parameter."""
        split = self._split(parameters)
        found = np.concatenate([part.derivatives(piece) for _, part, piece in split])
        side = np.concatenate([np.full(len(piece), side) for side, _, piece in split])
        return found * (side == 0)[:, None, None], found * (side == 1)[:, None, None]

    def covariance(self, parameters: np.ndarray, system: System, slopes: Matrices) -> np.ndarray:
        """The parameters' covariance: twice the inverse curvature, damped as F can rotate."""
        bends = [part.bend(slopes[side]) for side, part, _ in self._split(parameters)]
        curvature = system.curvature(*self.derivatives(parameters)) + block_diag(*bends)
        damping = 1e-7 * curvature.diagonal().mean() + 1e-12
        return 2 * np.linalg.inv(curvature + damping * np.eye(len(curvature)))

    def inverse(self, parameters: np.ndarray, system: System, slopes: Matrices) -> Inverse:
        if self.is_small:
            return (self.covariance(parameters, system, slopes) / 2).__matmul__
        diagonal = self._rough_curvature(parameters, system, slopes)
        return lambda vector: vector / diagonal

    def _rough_curvature(
        self, parameters: np.ndarray, system: System, slopes: Matrices
    ) -> np.ndarray:
        """The curvature's diagonal, as if lines were unrelated and equally precise in a column."""
        table, traces, found = system.table, system.traces(), []
        for side, part, piece in self._split(parameters):
            loadings = part.loadings(piece)
            image = traces[side] * part.pattern @ loadings
            of_factors = part.pattern**2 @ np.abs(loadings * image)
            squares = image**2 + traces[side].diagonal()[:, None] * of_factors
            curvature = 2 * squares / table.counts[:, None]
            curvature += 2 * np.abs(slopes[side].diagonal())[:, None] + 1e-9
            found.append((part.members.T @ curvature).ravel())
        return np.concatenate(found)

    def correlation_errors(self, parameters: np.ndarray, system: System) -> np.ndarray:
        """The standard errors of the genetic correlations, by the delta method."""
        genetic = self.matrices(parameters)[0]
        if not self.is_small:
            return np.full(genetic.shape, np.nan)
        sd = np.sqrt(np.maximum(genetic.diagonal(), FLOOR))
        scaled = self.derivatives(parameters)[0] / np.outer(sd, sd)
        own = scaled.diagonal(0, 1, 2)
        changes = scaled - genetic / np.outer(sd, sd) * (own[:, :, None] + own[:, None]) / 2
        covariance = self.covariance(parameters, system, system.slopes())
        return np.sqrt(np.abs(np.sum(changes * np.tensordot(covariance, changes, 1), axis=0)))
