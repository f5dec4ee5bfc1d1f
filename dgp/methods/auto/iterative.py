"""Stand-ins for a background's `Factor` that form no matrix among the individuals."""

from abc import ABC, abstractmethod

import numpy as np

from dgp.io.fingerprints import fingerprint
from dgp.relationships.genomic.marker_space import MarkerSpace
from dgp.solvers.linear.lapack import whiten
from dgp.solvers.linear.operators import Problem
from dgp.solvers.linear.reml_single import Likelihood
from dgp.solvers.linear.spectral import fixed_effects
from dgp.solvers.terms.effects_first import spans
from dgp.solvers.terms.krylov import Krylov
from dgp.solvers.terms.model import Solved

GRAM_TOLERANCE = 0.01  # the error of `gram` is its square
ROUGH_TOLERANCE = 3e-3
NODES = 3  # of a quadrature, which then holds to about 0.1% at four times δ, or a quarter of it


class ProductFactor(ABC):
    """Solves with K + δ W⁻¹, where δ is `residual` and each individual has one record."""

    def __init__(self, problem: Problem, residual: float, likelihood: Likelihood) -> None:
        self.problem, self.residual, self._likelihood = problem, residual, likelihood

    @abstractmethod
    def project(self, vectors: np.ndarray) -> np.ndarray:
        """P vectors."""

    @abstractmethod
    def project_roughly(self, vectors: np.ndarray) -> np.ndarray:
        """The same for (records, vectors), where K will not multiply the result."""

    @abstractmethod
    def fixed(self, response: np.ndarray) -> np.ndarray:
        """The fixed effects."""

    @abstractmethod
    def gram(self, vectors: np.ndarray) -> np.ndarray:
        """vectors' P vectors."""

    def projected_diagonal(self) -> np.ndarray:
        weight, ratio = self.problem.weight, self.residual
        return 1 / (self._likelihood.left_out_variance(ratio, weight) + ratio / weight)

    inverse_diagonal = projected_diagonal

    def _without_fixed(self, vectors: np.ndarray) -> np.ndarray:
        design = self.problem.design
        return vectors - design @ fixed_effects(design, self.problem.weight, vectors)

    def quadratures(self, responses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the `response_values` and `response_squares` of a `Likelihood` near δ.

        They come from a Lanczos run on P, whose eigenvalues are 1 / (d + δ). That takes a few
        steps, where a run on K takes a hundred.
        """
        root = np.sqrt(self.problem.weight)
        start = following = self._without_fixed(responses.T).T * root
        basis, images = np.zeros((2, len(responses), NODES, len(root)))
        for k in range(NODES):
            following = following - np.einsum("rk,rkn->rn", _along(basis, following), basis)
            basis[:, k] = following / (np.linalg.norm(following, axis=1, keepdims=True) + 1e-300)
            following = images[:, k] = self.project_roughly((basis[:, k] / root).T).T / root
        inverses, vectors = np.linalg.eigh(basis @ images.mT)
        shares = np.clip(inverses * self.residual, 1e-12, 1)
        return self.residual * (1 / shares - 1), _along(vectors.mT, _along(basis, start)) ** 2


def _along(bases: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The coordinates of each of `vectors` in its own basis of rows."""
    return np.vecdot(bases, vectors[:, None])


class IterativeFactor(ProductFactor):
    """Solves by conjugate gradients, for a system whose kernel has variance 1."""

    def __init__(self, problem: Problem, system: Krylov, likelihood: Likelihood) -> None:
        super().__init__(problem, system.prior.var_e, likelihood)
        self.system = system
        # The same vectors come again and again, and each solution takes several products.
        self._solved: dict[str, Solved] = {}
        self._rough: dict[str, np.ndarray] = {}

    def _solve(self, vectors: np.ndarray) -> Solved:
        if (key := fingerprint(vectors)) not in self._solved:
            self._solved = {
                key: self.system.solve(vectors[:, None] if vectors.ndim == 1 else vectors)
            }
        return self._solved[key]

    def project(self, vectors: np.ndarray) -> np.ndarray:
        # Not the system's dual, which is left unsolved wherever a singular K does not see it.
        return self._solve(vectors).projected.reshape(vectors.shape) if vectors.size else vectors

    def fixed(self, response: np.ndarray) -> np.ndarray:
        return self.system.equations.to_coefficients @ self._solve(response).effects[:, 0]

    def project_roughly(self, vectors: np.ndarray) -> np.ndarray:
        return self.system.without(vectors - self.system.roughly(vectors, ROUGH_TOLERANCE)[1])[1]

    def gram(self, vectors: np.ndarray) -> np.ndarray:
        """V'PV. Since v'Pv is the minimum of (v - Ka)'P₀(v - Ka) + a'Ka, a rough a is enough."""
        keys = list(map(fingerprint, vectors.T))
        self._rough = {key: self._rough[key] for key in keys if key in self._rough}
        new = np.flatnonzero([key not in self._rough for key in keys])
        for columns in (new[span] for span in spans(len(new))):
            found = np.array(self.system.roughly(vectors[:, columns], GRAM_TOLERANCE), np.float32)
            self._rough |= {keys[k]: found[..., j] for j, k in enumerate(columns)}
        duals, values = np.stack([self._rough[key] for key in keys], axis=-1)
        left = vectors - values
        gram = left.T @ self.system.without(left)[1] + duals.T @ values
        return (gram + gram.T) / 2


class MarkerFactor(ProductFactor):
    """Solves by a factorisation among the markers, where they are fewer than the records.

    With K = CC', and P₀ the weights with the fixed effects taken out, the markers' effects are
    u = (C'P₀C + δ)⁻¹ C'P₀v, and P v = P₀ (v - Cu) / δ.
    """

    def __init__(
        self, problem: Problem, space: MarkerSpace, ratio: float, like: Likelihood, dtype: type
    ) -> None:
        """The `problem`'s individuals are rows of `space`."""
        super().__init__(problem, ratio, like)
        self._space, root = space, np.sqrt(problem.weight)[:, None]
        matrix = space.summed_matrix(self._spread(problem.weight[:, None], np.float64)[0], dtype)
        basis = np.linalg.qr(problem.design * root).Q * root
        loadings: np.ndarray = self._to_markers(basis).astype(dtype)
        for rows in spans(len(matrix)):
            matrix[rows] -= loadings[rows] @ loadings.T
        np.einsum("ii->i", matrix)[:] += ratio
        whiten(matrix)
        self._whitener = matrix

    def _spread(self, vectors: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        out: np.ndarray = np.zeros((vectors.shape[1], self._space.markers.n_individuals), dtype)
        out[:, self.problem.individual] = vectors.T
        return out

    def _to_markers(self, vectors: np.ndarray) -> np.ndarray:
        return self._space.to_markers(self._spread(vectors)).T

    def _values(self, effects: np.ndarray) -> np.ndarray:
        return self._space.to_individuals(effects.T)[:, self.problem.individual].T

    def _weighted(self, vectors: np.ndarray) -> np.ndarray:
        """P₀ vectors."""
        return self._without_fixed(vectors) * self.problem.weight[:, None]

    def _solved(self, right: np.ndarray) -> np.ndarray:
        whitener = self._whitener
        return (whitener.T @ (whitener @ right.astype(whitener.dtype))).astype(float)

    def _fit(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """u, and v - Cu."""
        effects = self._solved(self._to_markers(self._weighted(vectors)))
        return effects, vectors - self._values(effects)

    def project_roughly(self, vectors: np.ndarray) -> np.ndarray:
        return self._weighted(self._fit(vectors)[1]) / self.residual

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Refined until C'Pv = u, since K's large eigenvalues would magnify the rounding."""
        if not vectors.size:
            return vectors
        effects, left = self._fit(vectors.reshape(len(vectors), -1))
        gap = self._to_markers(self._weighted(left)) - self.residual * effects
        left -= self._values(self._solved(gap))
        return self._weighted(left).reshape(vectors.shape) / self.residual

    def fixed(self, response: np.ndarray) -> np.ndarray:
        left = self._fit(response[:, None])[1][:, 0]
        return fixed_effects(self.problem.design, self.problem.weight, left)

    def gram(self, vectors: np.ndarray) -> np.ndarray:
        """v'Pv is the least (v - Cu)'P₀(v - Cu) / δ + u'u, so the rounding of u is squared."""
        effects = np.empty((len(self._whitener), vectors.shape[1]))
        white, root = np.empty_like(vectors), np.sqrt(self.problem.weight / self.residual)[:, None]
        for columns in spans(vectors.shape[1]):
            effects[:, columns], left = self._fit(vectors[:, columns])
            white[:, columns] = self._without_fixed(left) * root
        return white.T @ white + effects.T @ effects
