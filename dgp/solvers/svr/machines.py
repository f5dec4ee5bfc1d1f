"""Support vector regression on a kernel K, with unpenalised fixed effects. The dual problem is

    minimise a' K a / 2 - y' a + epsilon |a|_1,  with |a_i| <= bound_i and design' a = 0,

and the fixed effects are the multipliers of the last constraint. Pairwise methods such as LIBSVM's
can keep only one such constraint, the intercept's. Here an augmented Lagrangian keeps any number,
and is minimised by coordinate descent. With Q an orthonormal basis of the design and P = I - Q Q',
its matrix is M = P K P + stiffness Q Q'. A bound of 0 holds a record out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dgp.solvers.sparse.descent import padded_zeros

from ._machines import sweep_duals

# Largest error in a record's optimality condition, for a response of variance 1.
ROUGH_TOLERANCE = 1e-2  # enough to rank grid points
USUAL_TOLERANCE = 1e-3  # LIBSVM's default
FINE_TOLERANCE = 1e-7
MAX_SWEEPS = 20_000
STIFFNESS = 0.1  # what Q Q' adds to the diagonal of M, as a share of it
ROUGH_STRIDE = 1.4  # over-relaxation, which spares a quarter of the sweeps
LONGEST_GUESS = 3  # times the last change of the bounds
PRODUCTS_PER_CALL = 2**30


@dataclass(frozen=True)
class Augmented:
    M: np.ndarray
    basis: np.ndarray  # Q'
    scale: float  # the mean diagonal of P K P, by which K was divided
    stiffness: float

    @classmethod
    def of(cls, K: np.ndarray, design: np.ndarray, *, fine: bool = False) -> "Augmented":
        n, effects = design.shape
        Q = np.linalg.qr(design)[0]
        KQ = K @ Q
        inner = Q.T @ KQ
        scale = max(np.trace(K) - np.trace(inner), 1e-9 * np.trace(K)) / n or 1.0
        stiffness = STIFFNESS * n / effects
        half = KQ - Q @ (inner + scale * stiffness * np.eye(effects)) / 2
        left, right = np.hstack([half, Q]), np.hstack([Q, half])
        M = padded_zeros(n, n, np.float64 if fine else np.float32)
        for top in range(0, n, 64):
            rows = slice(top, top + 64)
            M[rows, :n] = (K[rows] - left[rows] @ right.T) / scale
        return cls(M, np.ascontiguousarray(Q.T), float(scale), stiffness)


class Machines:
    """Problems that share K and y. Each `solve` starts from the solutions before."""

    def __init__(self, system: Augmented, y: np.ndarray, epsilon: float, count: int) -> None:
        self._system, self._epsilon = system, epsilon
        self._dual = np.zeros((count, len(y)))  # for the scaled kernel
        self._target = np.tile(y, (count, 1))
        self._product = padded_zeros(count, len(y), system.M.dtype.type)
        self._path: list[tuple[float, np.ndarray]] = []  # the last two sums of bounds, and duals
        self.converged = True

    @property
    def dual(self) -> np.ndarray:
        return self._dual / self._system.scale

    @property
    def residuals(self) -> np.ndarray:
        """(problems, records): y less the whole prediction, held-out records included."""
        return self._target - self._product[:, : self._target.shape[1]]

    def start_from(self, dual: np.ndarray, residuals: np.ndarray) -> None:
        self._dual[:] = dual * self._system.scale
        self._product[:] = self._dual @ self._system.M
        self._target[:] = residuals + self._product[:, : self._target.shape[1]]

    def solve(self, bound: np.ndarray, pause: Callable[[], None] = lambda: None) -> None:
        """Solve for these bounds.

        `pause` is called now and then, and may raise to stop the work.
        """
        fine = self._system.M.dtype == np.float64
        # A kernel of very low rank can stall short of the fine tolerance, and yet be well solved.
        tolerances = (FINE_TOLERANCE, USUAL_TOLERANCE) if fine else (ROUGH_TOLERANCE,)
        if len(self._path) == 2:
            self._guess(bound)
        self.converged &= any(self._reach(tolerance, bound, pause) for tolerance in tolerances)
        self._path = [*self._path[-1:], (float(bound.sum()), self._dual.copy())]

    def _guess(self, bound: np.ndarray) -> None:
        """Go on along the line through the last two solutions: they are piecewise linear in C."""
        (first, before), (last, dual) = self._path
        if first < last < bound.sum():
            ahead = min((bound.sum() - last) / (last - first), LONGEST_GUESS)
            guess, limit = dual + ahead * (dual - before), bound * self._system.scale
            self._dual[:] = np.clip(guess * (guess * dual > 0), -limit, limit)
            self._product[:] = self._dual.astype(self._product.dtype) @ self._system.M

    def _reach(self, tolerance: float, bound: np.ndarray, pause: Callable[[], None]) -> bool:
        system, state = self._system, 1
        sweeps = min(max(PRODUCTS_PER_CALL // system.M.size, 20), MAX_SWEEPS)
        stride = ROUGH_STRIDE if tolerance == ROUGH_TOLERANCE else 1.0
        given = system.M, system.basis, system.stiffness, stride, self._target, bound * system.scale
        for _ in range(MAX_SWEEPS // sweeps):
            solved, state = sweep_duals(
                *given, self._epsilon, self._dual, self._product, tolerance, sweeps, state
            )
            pause()
            if solved:
                return True
        return False
