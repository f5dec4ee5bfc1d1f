"""The system that needs only products with K: conjugate gradients, and traces from probes.

The notation is that of `effects_first`. I + MK is symmetric in the inner product of K, so nothing
is inverted and K may be singular. For random signs z, tr(P dV) is the mean of
(P W^-½ z)' dV (W^½ z). The signs stay the same throughout a search, which can then converge.
Unit vectors in their place give exact traces, for a solution each.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import starmap

import numpy as np
from scipy import sparse
from scipy.linalg import eigh_tridiagonal

from dgp.solvers.linear.mixed import NotConverged
from dgp.solvers.linear.operators import Operator

from .choice import AT_ONCE, Solver
from .deflation import Deflation, Product
from .effects_first import Absorbed
from .model import Equations, Prior

MOST_STEPS = 10_000
PROBE_TOLERANCE = 1e-3  # far below the probes' own error
UNIT_TOLERANCE = 1e-5  # of the solutions for unit vectors
Step = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # active, K r, r'K r and the length


@dataclass
class Probes:
    """What the systems of one search share."""

    signs: np.ndarray | None  # (records, probes); None for all unit vectors, whose traces are exact
    tolerance: float = PROBE_TOLERANCE  # of their solutions; 0 for the system's own
    # The last system's solutions by their purpose, from which the next one starts.
    starts: dict[tuple[str, int], np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, equations: Equations, solver: Solver, seed: int) -> "Probes":
        records = len(equations.weight)
        if solver.probes >= records:
            return cls(None, 0 if solver.precise else UNIT_TOLERANCE)
        return cls(np.random.default_rng(seed).choice([-1.0, 1.0], (records, solver.probes)))

    def blocks(self, records: int) -> Iterator[np.ndarray]:
        """Blocks of probes whose outer products sum to I, exactly or on average."""
        if self.signs is None:
            return unit_blocks(records)
        return iter([self.signs / np.sqrt(self.signs.shape[1])])


def unit_blocks(size: int) -> Iterator[np.ndarray]:
    """The columns of the identity matrix, a few at a time."""
    return (np.eye(size, min(AT_ONCE, size - top), -top) for top in range(0, size, AT_ONCE))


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

    def _solution(
        self, right: np.ndarray, tolerance: float = 0, purpose: str = ""
    ) -> tuple[np.ndarray, np.ndarray]:
        """The dual and K times it, starting from the last solution that had this `purpose`."""
        dual, values = np.zeros((2, *right.shape))
        if (key := (purpose, right.shape[1])) in self.probes.starts:
            dual = self.probes.starts[key].copy()
            values = self.prior.kernel_times(dual)
        for _ in self._steps(right, dual, values, tolerance or self.tolerance, self._deflation):
            pass
        if purpose:
            self.probes.starts[key] = dual
        return dual, values

    def dual(self, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._solution(right, purpose="response")

    def roughly(
        self, vectors: np.ndarray, tolerance: float, purpose: str = ""
    ) -> tuple[np.ndarray, np.ndarray]:
        """The dual and the genetic values of (records, vectors) responses."""
        return self._solution(self.equations.Z.T @ self.without(vectors)[1], tolerance, purpose)

    def projected(self, vectors: np.ndarray, purpose: str = "") -> np.ndarray:
        """P vectors, as closely as the probes' are solved."""
        values = self.roughly(vectors, self.probes.tolerance, purpose)[1]
        return self.without(vectors - self.equations.Z @ values)[1]

    def _sides(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """W^-½ z, and W^½ z without the fixed effects, which would only add noise."""
        root = np.sqrt(self.equations.weight)[:, None]
        for signs in self.probes.blocks(len(root)):
            left = self.equations.without_fixed(signs / root)
            yield left, left * root**2

    def traces(self) -> np.ndarray:
        prior, traces, total = self.prior, np.zeros(len(self.prior.parameters)), 0.0
        for left, right in self._sides():
            projected = self.projected(left, "" if self.probes.signs is None else "probes")
            traces += [np.vdot(right, prior.slope_times(k, projected)) for k in range(len(traces))]
            total += np.vdot(left, right)
        return traces * self.equations.degrees / total

    def explained(self, covariance_times: Product) -> np.ndarray:
        """What the records explain of the variance of some values: the diagonal of C Z'PZ C'.

        C is their covariance with the units' g. This takes a solution for each unit.
        """
        total = np.zeros(1)
        for units in unit_blocks(len(self.diagonal)):
            dual = self._solution(self.precision_times(units), self.probes.tolerance)[0]
            total = total + np.vecdot(covariance_times(dual), covariance_times(units))
        return total

    def of_kernel(self) -> None:
        return None

    def of_effects(self, rows: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """The errors as if g were known, which understates them where few units share a level."""
        links = np.zeros((rows.shape[0], len(self.diagonal)))
        return self.factor.solve(rows.toarray().T).T, links

    @cached_property
    def log_determinant(self) -> float:
        """log |I + MK| = tr(K h(MK) M) for h(x) = log(1 + x) / x, by Lanczos quadrature."""
        return self.log_determinant_without + sum(starmap(self._log_determinant, self._sides()))

    def _log_determinant(self, left: np.ndarray, right: np.ndarray) -> float:
        """One block of probes' contribution to log |I + MK|."""
        Z = self.equations.Z
        start, other = Z.T @ self.without(left)[1], Z.T @ right
        history: list[list[tuple[float, ...]]] = [[] for _ in start.T]
        dual, values = np.zeros((2, *start.shape))
        # A quadrature's error is the square of its run's, and deflation would spoil its nodes.
        tolerance = 10 * (PROBE_TOLERANCE if self.probes.tolerance else self.tolerance)
        steps = self._steps(start, dual, values, tolerance, None)
        for active, smoothed, squares, lengths in steps:
            products = _dots(other[:, active], smoothed)
            for k, *step in zip(active, products, squares, lengths, strict=True):
                history[k].append(tuple(step))
        return sum(_quadrature(*np.transpose(steps)) for steps in history if steps)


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
