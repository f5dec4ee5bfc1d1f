"""What the loci ask of a background's `Factor`, answered by conjugate gradients."""

import numpy as np

from dgp.io.fingerprints import fingerprint
from dgp.solvers.linear.reml_single import Likelihood
from dgp.solvers.terms.effects_first import spans
from dgp.solvers.terms.krylov import Krylov
from dgp.solvers.terms.model import Solved

GRAM_TOLERANCE = 0.01  # the error of `gram` is its square


class IterativeFactor:
    """For a system whose kernel has variance 1, and whose records are one to a unit."""

    def __init__(self, system: Krylov, likelihood: Likelihood) -> None:
        self.system, self._likelihood, self.residual = system, likelihood, system.prior.var_e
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
        return self._solve(vectors).dual.reshape(vectors.shape) if vectors.size else vectors

    def fixed(self, response: np.ndarray) -> np.ndarray:
        return self.system.equations.to_coefficients @ self._solve(response).effects[:, 0]

    def projected_diagonal(self) -> np.ndarray:
        weight, ratio = self.system.equations.weight, self.residual
        return 1 / (self._likelihood.left_out_variance(ratio, weight) + ratio / weight)

    inverse_diagonal = projected_diagonal

    def gram(self, vectors: np.ndarray) -> np.ndarray:
        """v'Pv is the least (v - Ka)'P₀(v - Ka) + a'Ka, so a rough a gives it closely."""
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
