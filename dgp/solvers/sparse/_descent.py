"""The inner loops of `descent`. A problem is a tuple of rows of a `DescentPath`'s arrays."""

import numpy as np
from numba import njit

from .predictors import Predictors, decode

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
# Without numba's runtime, no references to a marker's arrays are counted.
innermost = njit(nogil=True, fastmath=True, error_model="numpy", _nrt=False)
# Stepping past each coordinate's minimum damps the slow modes that linked markers make.
RELAXATION = 1.4
FIRST_LEAP = 32  # sweeps


@njit(inline="always")
def _values(X: Predictors, j: int, scratch: np.ndarray) -> np.ndarray:
    if not X.bits:
        return X.values[j]
    decode(X, j, scratch)
    return scratch


@innermost
def _weighted_dot(x: np.ndarray, weight: np.ndarray, residual: np.ndarray) -> float:
    total = residual.dtype.type(0)
    for i in range(len(x)):
        total += x[i] * weight[i] * residual[i]
    return total


@innermost
def _double_dot(x: np.ndarray, weight: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for i in range(len(other)):
        total += np.float64(x[i]) * weight[i] * other[i]
    return total


@innermost
def _move(
    step: float, x: np.ndarray, loadings: np.ndarray, residual: np.ndarray, fixed: np.ndarray
) -> None:
    short = residual.dtype.type(step)
    for i in range(len(x)):
        residual[i] -= short * x[i]
    for k in range(len(fixed)):
        fixed[k] -= step * loadings[k]


@innermost
def _sweep(
    X: Predictors, problem: tuple, markers: np.ndarray, l1: float, l2: float, relaxation: float
) -> float:
    """Update each of `markers` once, and return the largest curvature × step²."""
    weight, loadings, curvature, effects, residual, fixed, scratch = problem
    largest = 0.0
    for j in markers:
        old, x = effects[j], _values(X, j, scratch)
        pull = _weighted_dot(x, weight, residual) + curvature[j] * old
        for k in range(len(fixed)):
            pull -= loadings[j, k] * fixed[k]
        new = np.copysign(max(abs(pull) - l1, 0.0), pull) / (curvature[j] + l2)
        if new != old:
            largest = max(largest, curvature[j] * (new - old) ** 2)
            beyond = old + relaxation * (new - old)
            effects[j] = beyond if beyond * new > 0 and old * new > 0 else new
            _move(effects[j] - old, x, loadings[j], residual, fixed)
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
def _leap(
    X: Predictors, problem: tuple, markers: np.ndarray, earlier: np.ndarray, l1: float, l2: float
) -> None:
    """Go on along the way from the `earlier` effects, to the minimum or until an effect is 0.

    Among markers that are all but dependent, sweeps alone creep that way for tens of thousands.
    """
    weight, loadings, _, effects, residual, fixed, scratch = problem
    turn, turn_of_fixed = np.zeros_like(residual), np.zeros_like(fixed)
    slope, bend, farthest = 0.0, 0.0, np.inf
    for j in markers:
        step = effects[j] - earlier[j]
        if effects[j] != 0:
            _move(step, _values(X, j, scratch), loadings[j], turn, turn_of_fixed)
            slope += step * (np.copysign(l1, effects[j]) + l2 * effects[j])
            bend += l2 * step * step
            if step * effects[j] < 0:
                farthest = min(farthest, -effects[j] / step)
    for i in range(len(turn)):
        slope += np.float64(weight[i]) * turn[i] * residual[i]
        bend += np.float64(weight[i]) * turn[i] * turn[i]
    for k in range(len(fixed)):
        slope, bend = slope - turn_of_fixed[k] * fixed[k], bend - turn_of_fixed[k] ** 2
    if slope < 0 < bend:
        length = min(-slope / bend, farthest)
        for j in markers:
            step = length * (effects[j] - earlier[j])
            if effects[j] != 0:
                effects[j] += step
                _move(step, _values(X, j, scratch), loadings[j], residual, fixed)


@compiled
def measure(X: Predictors, problem: tuple, markers: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Fill in the loadings and curvatures of `markers`, and return their weighted squares."""
    weight, loadings, curvature, _, _, _, scratch = problem
    squares = np.empty(len(markers))
    for place, j in enumerate(markers):
        x = _values(X, j, scratch)
        squares[place] = curvature[j] = _double_dot(x, weight, x)
        for k in range(len(basis)):
            loadings[j, k] = _double_dot(x, weight, basis[k])
            curvature[j] -= loadings[j, k] ** 2
    return squares


@compiled
def descend(
    X: Predictors,
    problem: tuple,
    start: np.ndarray,
    candidates: np.ndarray,
    l1: float,
    l2: float,
    tolerance: float,
    max_sweeps: int,
) -> int:
    """Move the effects to `start`, minimise over `candidates`, and return the sweeps taken."""
    _, loadings, _, effects, residual, fixed, scratch = problem
    for j in candidates:
        if start[j] != effects[j]:
            _move(start[j] - effects[j], _values(X, j, scratch), loadings[j], residual, fixed)
            effects[j] = start[j]
    sweeps, state, due, earlier = 1, 1, FIRST_LEAP, np.empty(0)
    while _sweep(X, problem, candidates, l1, l2, 1.0) >= tolerance and sweeps < max_sweeps:
        active, change = _chosen(candidates, effects), np.inf
        while change >= tolerance and sweeps < max_sweeps:
            if sweeps >= due:  # a stretch shows the way, and the next settles the leap
                if len(earlier):
                    _leap(X, problem, active, earlier, l1, l2)
                earlier, due = effects[: 0 if len(earlier) else len(effects)].copy(), due + due // 4
            # A fresh order each time takes a sixth of the sweeps on related lines.
            state = shuffle(active, state)
            change = _sweep(X, problem, active, l1, l2, RELAXATION)
            sweeps += 1
        sweeps += 1
    return sweeps
