"""The system that needs only products with K: conjugate gradients, and traces from probes.

The notation is that of `effects_first`. I + MK is symmetric in the inner product of K, so nothing
is inverted and K may be singular. For random signs z, tr(P dV) is the mean of
(P W^-½ z)' dV (W^½ z). The signs stay the same throughout a search, which can then converge.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import eigh_tridiagonal

from dgp.solvers.linear.mixed import NotConverged
from dgp.solvers.linear.operators import Operator

from .deflation import Deflation
from .effects_first import Absorbed
from .model import Equations, Prior

MOST_STEPS = 10_000
PROBE_TOLERANCE = 1e-3  # far below the probes' own error
Step = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # active, K r, r'K r and the length


@dataclass
class Probes:
    signs: np.ndarray  # (records, probes), with a mean outer product of I
    dual: np.ndarray  # the last system's solutions, from which the next one starts

    @classmethod
    def of(cls, equations: Equations, count: int, seed: int) -> "Probes":
        """As many probes as records make the traces exact."""
        records, units = equations.Z.shape
        if count >= records:
            return cls(np.sqrt(records) * np.eye(records), np.zeros((units, records)))
        signs = np.random.default_rng(seed).choice([-1.0, 1.0], (records, count))
        return cls(signs, np.zeros((units, count)))

    @property
    def are_exact(self) -> bool:
        return self.signs.shape[0] == self.signs.shape[1]


class Krylov(Absorbed):
    def __init__(self, prior: Prior, probes: Probes) -> None:
        super().__init__(prior)
        self.probes = probes
        operators = [
            k.values for k in self.equations.model.kernels if isinstance(k.values, Operator)
        ]
        single = any(operator.precision != np.float64 for operator in operators)
        self.tolerance = 5e-5 if single else 1e-8
        # What rounding makes of r'Kr / r'r, for the part of r that a singular K does not see.
        size = prior.kernel_variances @ [k.mean_diagonal for k in self.equations.model.kernels]
        self._rounding = size * (1e-6 if single else 1e-14)

    @cached_property
    def _deflation(self) -> Deflation | None:
        if not (sketch := self.equations.model.sketch):
            return None
        return Deflation(sketch, self.prior.kernel_variances, self.precision_times)

    def _steps(
        self,
        right: np.ndarray,
        dual: np.ndarray,
        values: np.ndarray,
        tolerance: float,
        deflation: Deflation | None,
    ) -> Iterator[Step]:
        """Bring `dual` and `values` = K dual to the solution, in place."""
        residual = right - dual - self.precision_times(values)
        active = np.arange(right.shape[1])
        direction, image, last = np.zeros(right.shape), np.zeros(right.shape), np.ones(len(active))
        for _ in range(MOST_STEPS):
            onward, smoothed = residual, self.prior.kernel_times(residual)
            if deflation:
                onward, smoothed = deflation.applied(residual, smoothed)
            square = _dots(residual, smoothed)  # at least the error's energy
            energy = np.abs(_dots(right[:, active], values[:, active]))
            enough = tolerance**2 * energy + self._rounding * _dots(residual, residual)
            if not (going := square > enough).all():
                residual, onward, smoothed, direction, image = (
                    a[:, going] for a in (residual, onward, smoothed, direction, image)
                )
                active, square, last = active[going], square[going], last[going]
            if not len(active):
                return
            direction = onward + direction * (square / last)
            image = smoothed + image * (square / last)
            change = direction + self.precision_times(image)
            length, last = square / _dots(image, change), square
            yield active, smoothed, square, length
            dual[:, active] += length * direction
            values[:, active] += length * image
            residual = residual - length * change
        raise NotConverged(f"conjugate gradients did not converge in {MOST_STEPS:,} steps")

    def dual(self, right: np.ndarray, tolerance: float = 0) -> tuple[np.ndarray, np.ndarray]:
        dual, values = np.zeros((2, *right.shape))
        for _ in self._steps(right, dual, values, tolerance or self.tolerance, self._deflation):
            pass
        return dual, values

    def roughly(self, vectors: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
        """The dual and the genetic values of (records, vectors) responses."""
        return self.dual(self.equations.Z.T @ self.without(vectors)[1], tolerance)

    @property
    def _probe_tolerance(self) -> float:
        return self.tolerance if self.probes.are_exact else PROBE_TOLERANCE

    def _sides(self) -> tuple[np.ndarray, np.ndarray]:
        """W^-½ z, and W^½ z without the fixed effects, which would only add noise."""
        root = np.sqrt(self.equations.weight)[:, None]
        left = self.equations.without_fixed(self.probes.signs / root)
        return left, left * root**2

    def traces(self) -> np.ndarray:
        prior, Z, (left, right) = self.prior, self.equations.Z, self._sides()
        dual = self.probes.dual
        values = prior.kernel_times(dual)
        start = Z.T @ self.without(left)[1]
        for _ in self._steps(start, dual, values, self._probe_tolerance, self._deflation):
            pass
        projected = self.without(left - Z @ values)[1]
        traces = [
            np.vdot(right, prior.slope_times(k, projected)) for k in range(len(prior.parameters))
        ]
        return np.array(traces) * self.equations.degrees / np.vdot(left, right)

    def of_kernel(self) -> None:
        return None

    def of_effects(self, rows: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """As if g were known, which understates the errors where few units share a level."""
        links = np.zeros((rows.shape[0], len(self.diagonal)))
        return self.factor.solve(rows.toarray().T).T, links

    @cached_property
    def log_determinant(self) -> float:
        """log |I + MK| = tr(K h(MK) M) for h(x) = log(1 + x) / x, by Lanczos quadrature."""
        Z, (left, right) = self.equations.Z, self._sides()
        start, other = Z.T @ self.without(left)[1], Z.T @ right
        history: list[list[tuple[float, ...]]] = [[] for _ in start.T]
        dual, values = np.zeros((2, *start.shape))
        # A quadrature's error is the square of its run's, and deflation would spoil its nodes.
        steps = self._steps(start, dual, values, 10 * self._probe_tolerance, None)
        for active, smoothed, squares, lengths in steps:
            products = _dots(other[:, active], smoothed)
            for k, *step in zip(active, products, squares, lengths, strict=True):
                history[k].append(tuple(step))
        total = sum(_quadrature(*np.transpose(steps)) for steps in history if steps)
        return self.log_determinant_without + total / len(history)


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)


def _quadrature(products: np.ndarray, squares: np.ndarray, lengths: np.ndarray) -> float:
    """The residuals of conjugate gradients are Lanczos vectors, with alternating signs."""
    ratios = squares[1:] / squares[:-1]
    diagonal = 1 / lengths + np.append(0, ratios / lengths[:-1])
    nodes, vectors = eigh_tridiagonal(diagonal, -np.sqrt(ratios) / lengths[:-1])
    above = np.maximum(nodes - 1, 1e-12)
    weights = vectors @ (np.log1p(above) / above * vectors[0])
    return float(np.sqrt(squares[0] / squares) * products @ weights)
