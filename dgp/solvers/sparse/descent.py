"""Elastic net paths by coordinate descent (Friedman, Hastie and Tibshirani 2010).

Each problem minimises, over unpenalised b and the marker effects beta,

    sum_i w_i (y_i - design_i b - x_i beta)² / (2 sum_i w_i) + l1 |beta|_1 + l2 |beta|² / 2.

The problems differ only in w, where 0 holds a record out. They share one copy of the
markers and go down the path in step, so that one matrix product checks all their gradients.
b is projected out and never iterated on.
"""

from dataclasses import dataclass

import numpy as np

from dgp.solvers.simd.few_vectors import multiply_rows
from dgp.solvers.simd.lanes import LANES, lane_array

from ._descent import descend
from .predictors import Predictors, padded_zeros

TOLERANCE = 1e-7  # on curvature × step², for a response of variance 1; glmnet's default
FEW_RECORDS = 500  # below this the tolerance is tightened, since sweeps cost so little
FINE_TOLERANCE = 1e-15
MAX_SWEEPS = 50_000
LONGEST_STEP = 1.3  # the largest ratio between one penalty and the next
LEAST_CURVATURE = 1e-8  # below this share of its square, the design explains all of a marker


def padded(values: np.ndarray, dtype: type) -> np.ndarray:
    out = padded_zeros(len(values), values.shape[1], dtype)
    out[:, : values.shape[1]] = values
    return out


def product_sizes(X: Predictors, rows: np.ndarray) -> np.ndarray:
    """|row · marker| as (rows, markers), in single precision."""
    sizes = np.empty((len(rows), X.n_markers))
    vectors, image = lane_array(rows.shape[1]), lane_array(X.n_markers)
    for top in range(0, len(rows), LANES):
        group = rows[top : top + LANES]
        vectors[:, : len(group)] = group.T
        for span, block in X.blocks():
            multiply_rows(block, vectors, image[span])
        sizes[top : top + LANES] = np.abs(image[:, : len(group)].T)
    return sizes


def rough_tolerance(records: int) -> float:
    return TOLERANCE * min(max(records / FEW_RECORDS, 0.1), 1) ** 2


@dataclass(frozen=True)
class Problems:
    """All that does not depend on the response."""

    X: Predictors
    weight: np.ndarray  # (problems, records); each row sums to 1
    basis: np.ndarray  # (problems, effects, records): the design, orthonormal under each weight
    loadings: np.ndarray  # (problems, markers, effects): each marker in that basis
    curvature: np.ndarray  # (problems, markers): what is left of its square; 0 if nothing is

    @classmethod
    def of(cls, X: Predictors, design: np.ndarray, weight: np.ndarray) -> "Problems":
        weight = weight / weight.sum(axis=1, keepdims=True)
        basis = np.stack([_orthonormal(design, row) for row in weight])
        loadings = np.empty((len(weight), X.n_markers, design.shape[1]))
        squares = np.empty((len(weight), X.n_markers))
        weighted = (basis * weight[:, None]).reshape(-1, len(design))
        for span, values in X.blocks():
            block = values[:, : len(design)].astype(float)
            products = (weighted @ block.T).reshape(len(weight), -1, len(block))
            loadings[:, span] = products.transpose(0, 2, 1)
            squares[:, span] = weight @ (block * block).T
        left = squares - np.sum(loadings**2, axis=2)
        return cls(X, weight, basis, loadings, np.where(left > LEAST_CURVATURE * squares, left, 0))

    def __getitem__(self, rows: slice) -> "Problems":
        each = (self.weight, self.basis, self.loadings, self.curvature)
        return Problems(self.X, *(array[rows] for array in each))


def _orthonormal(design: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """An inner fold may lack a covariate's level: that direction becomes a row of zeros."""
    centred = design[:, 1:] - weight @ design[:, 1:]
    scaled = np.column_stack([design[:, 0], centred / design[:, 1:].std(axis=0)])
    values, vectors = np.linalg.eigh((scaled.T * weight) @ scaled)
    return (scaled @ vectors / np.sqrt(np.where(values > 1e-11, values, np.inf))).T


class DescentPath:
    """The solutions of all problems for one response, at the penalty last solved for."""

    def __init__(self, problems: Problems, y: np.ndarray, *, fine: bool = False) -> None:
        rough = rough_tolerance(len(y))
        dtype, self._tolerance = (np.float64, FINE_TOLERANCE) if fine else (np.float32, rough)
        self._problems, self.converged = problems, True
        self.effects = np.zeros(problems.curvature.shape)
        self._slope = np.zeros_like(self.effects)  # per unit of l1, over the last step
        self._weight = padded(problems.weight, dtype)
        self._residual = padded(np.tile(y, (len(self.effects), 1)), dtype)  # y - X beta
        self._fixed = np.einsum("kqn,kn,n->kq", problems.basis, problems.weight, y)
        [self._scratch] = padded_zeros(1, len(y))
        self._usable = problems.curvature > 0
        self._gradient = self._gradient_sizes()
        # Per problem, the least l1 that leaves every effect at 0, with room for rounding.
        self.ceilings = self._gradient.max(axis=1) * (1 + 1e-5)
        self._l1 = float(self.ceilings.max())

    @property
    def residuals(self) -> np.ndarray:
        """(problems, records): y less the whole prediction, held-out records included."""
        fitted = np.einsum("kq,kqn->kn", self._fixed, self._problems.basis)
        return self._residual[:, : fitted.shape[1]] - fitted

    def _gradient_sizes(self) -> np.ndarray:
        weighted = self.residuals * self._problems.weight
        return product_sizes(self._problems.X, weighted) * self._usable

    def advance(self, l1: float, l2: float) -> None:
        """Solve at a lower penalty, by way of others if it is far: descent is slow from afar."""
        while self._l1 > LONGEST_STEP * l1:
            self.solve(self._l1 / LONGEST_STEP, l2 * self._l1 / (LONGEST_STEP * l1))
        self.solve(l1, l2)

    def solve(self, l1: float, l2: float, start: np.ndarray | None = None) -> None:
        """Solve from `start`, or else from the straight line through the last two solutions."""
        before = self.effects.copy()
        if start is None:
            start = before + self._slope * (l1 - self._l1)
            start *= start * before > 0
        # The strong rule of Tibshirani et al. (2012) guesses which markers can enter.
        strong = (self._gradient > 2 * l1 - self._l1) & self._usable
        candidates = strong | (before != 0) | (start != 0)
        unfinished = candidates.any(axis=1)
        while unfinished.any():
            for k in np.flatnonzero(unfinished).tolist():
                self._descend(k, start[k], np.flatnonzero(candidates[k]), l1, l2)
            self._gradient, start = self._gradient_sizes(), self.effects
            missed = (self._gradient > l1) & ~candidates
            candidates |= missed
            unfinished = missed.any(axis=1)
        if l1 < self._l1 * (1 - 1e-3):
            self._slope = (self.effects - before) / (l1 - self._l1)
        self._l1 = min(l1, self._l1)

    def _descend(
        self, k: int, start: np.ndarray, markers: np.ndarray, l1: float, l2: float
    ) -> None:
        shared = self._problems
        given = (self._weight[k], shared.loadings[k], shared.curvature[k])
        problem = (*given, self.effects[k], self._residual[k], self._fixed[k], self._scratch)
        sweeps = descend(shared.X, problem, start, markers, l1, l2, self._tolerance, MAX_SWEEPS)
        self.converged &= sweeps < MAX_SWEEPS
