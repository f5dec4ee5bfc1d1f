"""The inner loop of `support`."""

import numpy as np

from dgp.solvers.sparse._descent import compiled, shuffle

# The fixed effects wait until the duals' error is within this multiple of their own step.
PATIENCE = 10.0


@compiled
def _add_row(step: float, row: np.ndarray, total: np.ndarray) -> None:
    short = total.dtype.type(step)
    for i in range(len(row)):
        total[i] += short * row[i]


@compiled
def sweep_duals(
    M: np.ndarray,
    basis: np.ndarray,
    stiffness: float,
    stride: float,
    target: np.ndarray,
    bound: np.ndarray,
    epsilon: float,
    dual: np.ndarray,
    product: np.ndarray,
    tolerance: float,
    sweeps: int,
    state: int,
) -> tuple[bool, int]:
    """Sweep until every problem is solved or `sweeps` are spent. Return whether, and `state`.

    A problem is a row of `target` (y less the fixed effects), `bound`, `dual` and `product`
    (M dual). They take each record in turn together, so that its row of M is fetched once.
    Each step is `stride` times as long as the one to the minimum.
    """
    order, unsolved = np.arange(len(M)), np.ones(len(dual), np.bool_)
    for _ in range(sweeps):
        state = shuffle(order, state)
        violation = np.zeros(len(dual))
        for i in order:
            curvature = M[i, i] / stride
            for k in range(len(dual)):
                if unsolved[k]:
                    pull = target[k, i] - product[k, i] + curvature * dual[k, i]
                    size = min(max(abs(pull) - epsilon, 0.0) / curvature, bound[k, i])
                    step = np.copysign(size, pull) - dual[k, i]
                    if step != 0:
                        violation[k] = max(violation[k], abs(step) * curvature)
                        dual[k, i] = np.copysign(size, pull)
                        _add_row(step, M[i], product[k])
        for k in range(len(dual)):
            if unsolved[k]:
                shift = _move_fixed(basis, stiffness, dual[k], target[k], violation[k])
                unsolved[k] = max(violation[k], shift) >= tolerance
        if not unsolved.any():
            return True, state
    return False, state


@compiled
def _move_fixed(
    basis: np.ndarray, stiffness: float, dual: np.ndarray, target: np.ndarray, violation: float
) -> float:
    """The multipliers' step towards basis dual = 0. Return how far it would move a prediction."""
    shift = np.zeros(len(dual))
    for direction in basis:
        imbalance = 0.0
        for i in range(len(dual)):
            imbalance += direction[i] * dual[i]
        _add_row(stiffness * imbalance, direction, shift)
    largest = 0.0
    for value in shift:
        largest = max(largest, abs(value))
    if violation <= PATIENCE * largest:
        _add_row(-1.0, shift, target)
    return largest
