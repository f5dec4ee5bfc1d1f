"""The elastic net's steps in `reweighting`, where the weights are new at every step.

The penalty is λ (a |beta|_1 + (1 - a) |beta|² / 2) for each record that a problem includes. Only
the markers that may enter are measured under the new weights, and one product checks the rest.
"""

import numpy as np

from dgp.solvers.reweighting.newton import FINE, Effects, LeastSquares

from . import descent
from ._descent import descend, measure
from .predictors import Predictors, padded_zeros


class ElasticSteps:
    """The steps of one path. Its last gradients tell which markers may enter next."""

    def __init__(self, X: Predictors, l1_share: float) -> None:
        self._X, self._share = X, l1_share
        self._gradient, self._l1 = np.zeros((1, X.n_markers)), 0.0

    def ceiling(self, gradient: np.ndarray) -> float:
        """The least λ a that leaves every effect at 0, given the records' gradients there."""
        sizes = descent.product_sizes(self._X, gradient[None] / len(gradient))
        return float(sizes.max() * (1 + 1e-3))

    def cost(self, effects: Effects, counts: np.ndarray) -> float:
        beta, share = effects.coefficients, self._share
        each = share * np.abs(beta).sum(axis=1) + (1 - share) / 2 * np.vecdot(beta, beta)
        return float(counts @ each)

    def solve(self, problem: LeastSquares) -> Effects | None:
        (count, n), l1 = problem.weight.shape, problem.penalty * self._share
        fine, start = problem.tolerance <= FINE, problem.start.coefficients
        tolerance = descent.FINE_TOLERANCE if fine else descent.rough_tolerance(n)
        limits = l1, problem.penalty - l1, tolerance, descent.MAX_SWEEPS
        records = np.count_nonzero(problem.weight, axis=1)[:, None]
        weight, basis = problem.weight / records, problem.basis * np.sqrt(records)[:, None]
        dtype = np.float64 if fine else np.float32
        weights, residual = (descent.padded(rows, dtype) for rows in (weight, problem.response))
        fixed = np.vecdot(basis, (weight * problem.response)[:, None])
        effects, [scratch] = np.zeros(start.shape), padded_zeros(1, n)
        measures = np.empty((self._X.n_markers, basis.shape[1])), np.empty(self._X.n_markers)

        # The strong rule, as in `descent`.
        candidates = (start != 0) | (self._gradient[:count] > min(2 * l1 - self._l1, l1))
        unfinished = np.ones(count, bool)
        while unfinished.any():
            for k in np.flatnonzero(unfinished).tolist():
                rows = (weights[k], *measures, effects[k], residual[k], fixed[k], scratch)
                markers = self._measured(rows, np.flatnonzero(candidates[k]), basis[k])
                if descend(self._X, rows, start[k], markers, *limits) >= descent.MAX_SWEEPS:
                    return None
            left = residual[:, :n] - np.einsum("kq,kqn->kn", fixed, basis)
            self._gradient, start = descent.product_sizes(self._X, weight * left), effects
            missed = (self._gradient > l1) & ~candidates
            candidates |= missed
            unfinished = missed.any(axis=1)
        self._l1 = l1
        return Effects(effects, problem.response - residual[:, :n])

    def _measured(self, rows: tuple, markers: np.ndarray, basis: np.ndarray) -> np.ndarray:
        """Those of `markers` that the design does not explain, after filling in their measures."""
        squares, curvature = measure(self._X, rows, markers, basis), rows[2]
        return markers[curvature[markers] > descent.LEAST_CURVATURE * squares]
