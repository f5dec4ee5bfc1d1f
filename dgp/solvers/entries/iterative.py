"""Means and errors where replicates tie a large field together, so that its factor would be dense.

The design alone is factorised, and conjugate gradients solve M g = Z'P₀y, in the notation of
`terms.effects_first`. An error is that of the entry's own plots, whose variance is known, plus the
independent error of their adjustment, whose variance is simulated.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from dgp.solvers.linear.mixed import NotConverged
from dgp.solvers.terms.effects_first import Absorbed
from dgp.solvers.terms.model import Equations, Model, Prior

from .model import Means

BATCHES, DRAWS_AT_ONCE = 8, 32  # 256 draws give a variance to 9%
MOST_STEPS = 10_000


def blues(model: Model, parameters: np.ndarray) -> Means:
    """The same means as `direct.blues`, with simulated errors."""
    equations = Equations(model)
    system, total = Absorbed(Prior(equations, parameters)), equations.total_weight
    right = equations.Z.T @ system.without(model.response[:, None] - _mean(model))[1]
    values = _mean(model) + _centred_solution(system, right, 1e-9)[:, 0]
    return Means(values, system.prior.var_e / total + _variance_of_adjustments(system))


def _mean(model: Model) -> float:
    return float(np.average(model.response, weights=model.weight))


def _centred_solution(system: Absorbed, right: np.ndarray, tolerance: float) -> np.ndarray:
    """Solve M g = right, with a weighted mean of 0. All columns are solved as one long vector."""
    diagonal = system.diagonal[:, None]

    def times(flat: np.ndarray) -> np.ndarray:
        vectors = flat.reshape(right.shape)
        centre = system.diagonal @ vectors / diagonal.sum()
        return (system.precision_times(vectors) + diagonal * centre).ravel()

    solution, failed = cg(
        LinearOperator((right.size, right.size), times, dtype=float),
        right.ravel(),
        rtol=tolerance,
        maxiter=MOST_STEPS,
        M=sparse.diags_array(np.repeat(1 / system.diagonal, right.shape[1])),
    )
    if failed:
        raise NotConverged(f"conjugate gradients did not converge in {MOST_STEPS:,} steps")
    return solution.reshape(right.shape)


def _variance_of_adjustments(system: Absorbed) -> np.ndarray:
    equations, rng, root = system.equations, np.random.default_rng(0), _root(system.prior)
    total, weight = equations.total_weight, equations.weight
    squares = np.zeros(len(total))
    for _ in range(BATCHES):
        noise = rng.normal(size=(len(weight), DRAWS_AT_ONCE))
        noise *= np.sqrt(system.prior.var_e / weight)[:, None]
        pull = system.factor.solve(root @ rng.normal(size=(root.shape[1], DRAWS_AT_ONCE)))
        right = equations.Z.T @ system.without(noise)[1] + system.cross.T @ pull
        of_plots = equations.WZ.T @ noise / total[:, None] - weight @ noise / weight.sum()
        squares += np.sum((_centred_solution(system, right, 1e-3) - of_plots) ** 2, axis=1)
    return squares / (BATCHES * DRAWS_AT_ONCE)


def _root(prior: Prior) -> sparse.csr_array:
    """R with R R' = Π, the precision of the effects. It is 0 for the fixed ones."""
    factor = prior.equations.pattern.factorised(prior.precision)
    pattern, size = factor.pattern, len(factor.pivots)
    below = sparse.csc_array((factor.lower, pattern.rows, pattern.columns), (size, size))
    root = (below + sparse.eye_array(size)) @ sparse.diags_array(np.sqrt(factor.pivots))
    return sparse.csr_array(root)[np.argsort(pattern.order)]
