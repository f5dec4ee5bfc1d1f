"""The inner loops of `descent`. A problem is a tuple of one row from each array of a `Path`."""

import numpy as np
from numba import njit

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
# Stepping past each coordinate's minimum damps the slow modes that linked markers make.
RELAXATION = 1.4


@compiled
def _weighted_dot(x: np.ndarray, weight: np.ndarray, residual: np.ndarray) -> float:
    total = residual.dtype.type(0)
    for i in range(len(x)):
        total += x[i] * weight[i] * residual[i]
    return total


@compiled
def _move(
    step: float, x: np.ndarray, loadings: np.ndarray, residual: np.ndarray, fixed: np.ndarray
) -> None:
    short = residual.dtype.type(step)
    for i in range(len(x)):
        residual[i] -= short * x[i]
    for k in range(len(fixed)):
        fixed[k] -= step * loadings[k]


@compiled
def _sweep(
    X: np.ndarray, problem: tuple, markers: np.ndarray, l1: float, l2: float, relaxation: float
) -> float:
    """Update each of `markers` once, and return the largest curvature × step²."""
    weight, loadings, curvature, effects, residual, fixed = problem
    largest = 0.0
    for j in markers:
        old = effects[j]
        pull = _weighted_dot(X[j], weight, residual) + curvature[j] * old
        for k in range(len(fixed)):
            pull -= loadings[j, k] * fixed[k]
        new = np.copysign(max(abs(pull) - l1, 0.0), pull) / (curvature[j] + l2)
        if new != old:
            largest = max(largest, curvature[j] * (new - old) ** 2)
            beyond = old + relaxation * (new - old)
            effects[j] = beyond if beyond * new > 0 and old * new > 0 else new
            _move(effects[j] - old, X[j], loadings[j], residual, fixed)
    return largest


@compiled
def shuffle(values: np.ndarray, state: int) -> int:
    """Shuffle in place by a small generator of its own, so that every run takes the same steps."""
    for i in range(len(values) - 1, 0, -1):
        state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
        j = (state * (i + 1)) >> 32
        values[i], values[j] = values[j], values[i]
    return state


@compiled
def _chosen(markers: np.ndarray, keep: np.ndarray) -> np.ndarray:
    out, count = np.empty(len(markers), np.int64), 0
    for j in markers:
        out[count] = j
        count += keep[j] != 0
    return out[:count]


@compiled
def descend(
    X: np.ndarray,
    problem: tuple,
    start: np.ndarray,
    candidates: np.ndarray,
    l1: float,
    l2: float,
    tolerance: float,
    max_sweeps: int,
) -> int:
    """Move the effects to `start`, minimise over `candidates`, and return the sweeps taken."""
    _, loadings, _, effects, residual, fixed = problem
    for j in candidates:
        if start[j] != effects[j]:
            _move(start[j] - effects[j], X[j], loadings[j], residual, fixed)
            effects[j] = start[j]
    sweeps, state = 1, 1
    while _sweep(X, problem, candidates, l1, l2, 1.0) >= tolerance and sweeps < max_sweeps:
        active, change = _chosen(candidates, effects), np.inf
        while change >= tolerance and sweeps < max_sweeps:
            # A fresh order each time takes a sixth of the sweeps on related lines.
            state = shuffle(active, state)
            change = _sweep(X, problem, active, l1, l2, RELAXATION)
            sweeps += 1
        sweeps += 1
    return sweeps
