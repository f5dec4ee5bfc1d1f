"""The two sides on which a Lanczos run can solve weighted ridge regressions.

In the notation of `spectral`, with K = C C' and B = P W^½ C, the operator among the individuals is
BB', and among the markers B'B. They have the same eigenvalues apart from zeros. The first starts
from the response y and gives dual coefficients. The second starts from B'y and gives the markers'
effects, and none of its vectors grows with the individuals.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from dgp.io.fingerprints import fingerprint

from .operators import Operator, Problem

ROUNDING = 1e-7  # of the largest eigenvalue, in single precision


class Regressions:
    """Problems as rows over all n individuals, with root weights that are zero outside each."""

    def __init__(self, problems: Sequence[Problem], n: int) -> None:
        width = max(problem.design.shape[1] for problem in problems)
        # `remainder` is what least squares leaves, also of the records that are only predicted.
        self.root, self.remainder = np.zeros((2, len(problems), n))
        # The design, transformed so that root * basis is orthonormal.
        self.basis = np.zeros((len(problems), width, n))
        self.norm = np.empty(len(problems))
        for k, problem in enumerate(problems):
            root, rows = np.sqrt(problem.weight), problem.individual
            triangle = np.linalg.qr(problem.design * root[:, None], mode="r")
            basis = np.linalg.inv(triangle).T @ problem.design.T
            left = problem.response - (basis @ (problem.weight * problem.response)) @ basis
            self.root[k, rows], self.remainder[k, rows] = root, left
            self.basis[k, : len(basis), rows] = basis.T
            self.norm[k] = np.linalg.norm(root * left)


class AmongIndividuals:
    """The side of the individuals. Its arrays have a row for each problem that still runs."""

    def __init__(self, regressions: Regressions, operator: Operator) -> None:
        self._operator, self.norm, put = operator, regressions.norm, operator.device.put
        self._root = put(regressions.root)
        self._basis = put(regressions.basis * regressions.root[:, None])
        self.start = self._root * put(regressions.remainder)

    def narrow(self, going: np.ndarray) -> None:
        self._root, self._basis = self._root[going], self._basis[going]

    def times(self, vector: Any) -> tuple[Any, Any, Any]:
        """The coefficients that `vector` stands for, their genetic values, and its image."""
        direction = self._root * vector
        values = self._operator.times(direction)
        return direction, values, self._root * values

    def project(self, vector: Any, following: Any) -> Any:
        """Take the design out of `following`, in place, and return its coordinates.

        Doing so last also removes the drift towards the design that rounding brings.
        """
        xp = self._operator.device.namespace
        coordinates = xp.linalg.vecdot(self._basis, following[:, None])
        following -= xp.einsum("se,sen->sn", coordinates, self._basis)
        return coordinates

    def places(self, individuals: np.ndarray) -> np.ndarray:
        """The columns of these individuals in the genetic values that `times` gives."""
        return individuals

    def magnification(self, problems: Any, shifts: np.ndarray) -> np.ndarray | float:
        """The factor from a relative residual on this side to one among the individuals."""
        return 1.0

    def measure(self, problem: int, nodes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The nodes and weights of the response in the spectrum of BB'."""
        return np.array([nodes, weights])


class AmongMarkers:
    """The side of the markers. It gives the genetic values of the `watched` individuals only."""

    def __init__(self, regressions: Regressions, operator: Operator, watched: np.ndarray) -> None:
        assert operator.markers
        root, basis = regressions.root, regressions.basis
        names = [fingerprint(*arrays) for arrays in zip(root, basis, strict=True)]
        _, first, self._layout = np.unique(names, return_index=True, return_inverse=True)
        weights = root[first] ** 2
        block = np.empty((len(root) + basis.shape[1] * len(first), root.shape[1]), np.float32)
        for k, remainder in enumerate(regressions.remainder):
            block[k] = weights[self._layout[k]] * remainder
        block[len(root) :] = (basis[first] * weights[:, None]).reshape(-1, root.shape[1])
        self.start, loadings = np.split(operator.markers.to_markers(block), [len(root)])
        del block
        self._loadings = loadings.reshape(len(first), basis.shape[1], -1)[self._layout]
        self.norm, self._sizes = np.linalg.norm(self.start, axis=1), regressions.norm
        self._tick, self._watched = operator.tick, watched
        # Made at the first step, by when the `regressions` have given their memory back.
        self._cross_products = cache(partial(operator.markers.cross_products, weights, watched))

    def narrow(self, going: np.ndarray) -> None:
        self._layout, self._loadings = self._layout[going], self._loadings[going]

    def times(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        self._tick()
        image, values = self._cross_products()(self._layout, vector)
        image -= np.einsum("se,sen->sn", self.project(vector, image), self._loadings)
        return vector, values, image

    def project(self, vector: np.ndarray, following: np.ndarray) -> np.ndarray:
        return np.vecdot(self._loadings, vector[:, None])

    def places(self, individuals: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._watched, individuals)

    def magnification(self, problems: Any, shifts: np.ndarray) -> np.ndarray | float:
        """The factor at which both sides' residuals bound the error of y'(BB' + shift)⁻¹y alike."""
        sizes = self._sizes[problems]
        return self.norm[problems] / np.where(sizes > 0, sizes, 1) / np.sqrt(shifts)

    def measure(self, problem: int, nodes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """B' multiplies each weight by its node. What the markers cannot fit lies at 0."""
        real = nodes > ROUNDING * nodes.max(initial=0)
        fitted, total = weights[real] / nodes[real], self._sizes[problem] ** 2
        rest = max(total - fitted.sum(), ROUNDING**2 * total)
        return np.array([np.append(0, nodes[real]), np.append(rest, fitted)])
