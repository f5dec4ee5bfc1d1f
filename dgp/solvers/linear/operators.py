"""What the iterative solvers are given: products with a kernel, and regressions on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from dgp.devices import CPU, Device

# From each vector's row of the weights and the (vectors, markers) effects: C'WC effects, and
# C effects for the individuals that are watched.
CrossProducts = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class MarkerProducts(Protocol):
    """Products with the (individuals, markers) matrix C of a kernel K = C C'."""

    def to_markers(self, block: np.ndarray) -> np.ndarray: ...

    def to_individuals(self, effects: np.ndarray) -> np.ndarray: ...

    def cross_products(self, weights: np.ndarray, watched: np.ndarray) -> CrossProducts:
        """For each row of (layouts, individuals) `weights`. `watched` is ascending."""


@dataclass(frozen=True)
class Operator:
    """Products `block @ K`, for (vectors, n) blocks."""

    times: Callable[[Any], Any]  # takes and gives arrays of `device`
    device: Device = CPU
    precision: type = np.float64
    markers: MarkerProducts | None = None  # if given, a Lanczos run works among the markers
    tick: Callable[[], None] = lambda: None  # such a run calls it at each step
    is_steep: bool = False  # whether a few eigenvalues stand far above the rest, as in a square

    @classmethod
    def of(cls, matrix: np.ndarray) -> "Operator":
        """The operator of a symmetric matrix in memory, in the matrix's precision."""
        from dgp.solvers.simd.few_vectors import times

        return cls(partial(times, matrix), precision=matrix.dtype.type)

    def __call__(self, block: np.ndarray) -> np.ndarray:
        return self.device.get(self.times(self.device.put(block)))

    def values(self, coefficients: np.ndarray) -> np.ndarray:
        """The genetic values of all individuals, from the solutions of a Lanczos run."""
        return self.markers.to_individuals(coefficients) if self.markers else self(coefficients)

    def squared(self) -> "Operator":
        return replace(self, times=lambda block: self.times(self.times(block)), is_steep=True)


@dataclass(frozen=True)
class Problem:
    """One weighted regression among the n individuals of a kernel, one record each."""

    individual: np.ndarray
    design: np.ndarray
    weight: np.ndarray  # 0 for a record that is only predicted
    response: np.ndarray

    @property
    def degrees(self) -> int:
        """The residual degrees of freedom, if every record has weight."""
        return len(self.design) - self.design.shape[1]
