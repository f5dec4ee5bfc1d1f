"""Minimising the deviance by Newton's steps, corrected by the earlier gradients (L-BFGS)."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from dgp.solvers.linear.mixed import NotConverged

from .shrunk import Shrunk
from .structure import Inverse, Structure
from .table import Matrices, System

MOST_ITERATIONS = 400
MEMORY = 8  # steps
Solve = Callable[[Matrices], System]


@dataclass(frozen=True)
class Optimum:
    parameters: np.ndarray
    matrices: Matrices
    system: System


def minimise(
    family: Structure | Shrunk, solve: Solve, negligible: float, start: np.ndarray | None = None
) -> Optimum:
    """Step until the expected gain in deviance is `negligible`. May raise `NotConverged`."""
    parameters = family.start if start is None else start
    history = deque[tuple[np.ndarray, np.ndarray]](maxlen=MEMORY)
    system = solve(family.matrices(parameters))
    slope = family.slope(parameters, slopes := system.slopes())
    for _ in range(MOST_ITERATIONS):
        step = -_corrected(family.inverse(parameters, system, slopes), history, slope)
        promised, here = -slope @ step, system.deviance + family.penalty(parameters)
        if promised < negligible:
            return Optimum(parameters, family.matrices(parameters), system)
        step = family.tamed(step, slope)
        for length in 0.4 ** np.arange(20):
            with suppress(np.linalg.LinAlgError, NotConverged):
                trial = solve(family.matrices(moved := parameters + length * step))
                if trial.deviance + family.penalty(moved) < here + negligible / 2:
                    break
        else:
            break
        moved_slope = family.slope(moved, slopes := trial.slopes())
        if length < 0.3:
            history.clear()
        if step @ (moved_slope - slope) > 0:
            history.append((moved - parameters, moved_slope - slope))
        parameters, system, slope = moved, trial, moved_slope
    raise NotConverged("the covariances did not converge; try a simpler `covariance` or `residual`")


def _corrected(
    inverse: Inverse, history: Sequence[tuple[np.ndarray, np.ndarray]], vector: np.ndarray
) -> np.ndarray:
    """The inverse curvature times `vector`, made to agree with each step's change of slope."""
    shares = []
    for step, change in reversed(history):
        shares.append(step @ vector / (step @ change))
        vector = vector - shares[-1] * change
    vector = inverse(vector)
    for (step, change), share in zip(history, reversed(shares), strict=True):
        vector = vector + (share - change @ vector / (step @ change)) * step
    return vector
