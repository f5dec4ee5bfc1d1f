"""The `Spectrum` without one record, from that of them all, in one matrix product.

With u the record's row of V, the others' eigenvalues μ are the roots of Σ u² / (d - μ), one between
each two values of d, and their eigenvectors are V u / (d - μ). Each root is held as its distance
from the nearer d, and u is then made to suit the roots (Gu and Eisenstat 1994), which keeps the
vectors orthogonal however close the values lie.
"""

import numpy as np
from numba import njit

from .spectral import Spectrum

NEGLIGIBLE = 1e-13  # of u, and of a gap between two values, relative to the largest
MOST_STEPS = 200

compiled = njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc"})


def without_one(spectrum: Spectrum, rows: np.ndarray) -> Spectrum:
    """The spectrum of `rows`, which lack one record and can estimate every fixed effect."""
    [row] = np.delete(spectrum.vectors, rows, axis=0)
    values, row, vectors = spectrum.values, row / np.linalg.norm(row), spectrum.vectors[rows]
    unit = np.abs(values).max() or 1.0
    moved = np.abs(row) > NEGLIGIBLE
    _deflate(values / unit, row, vectors, moved)
    roots, mixture = _roots_and_vectors(values[moved] / unit, row[moved])
    values = np.append(values[~moved], roots * unit)
    order = np.argsort(values, kind="stable")
    vectors = np.hstack([vectors.compress(~moved, 1), vectors.compress(moved, 1) @ mixture.T])
    return Spectrum(values[order], vectors.take(order, axis=1))


def _roots_and_vectors(values: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """μ, and a row of the new vector's coordinates for each."""
    count = len(values)
    roots, out, suited = np.empty(count - 1), np.empty((count - 1, count)), np.ones(count)
    _find_roots(values, row * row, roots, out, suited)
    np.divide(np.copysign(np.sqrt(suited), row), out, out=out)
    out /= np.sqrt(np.vecdot(out, out))[:, None]
    return roots, out


@compiled
def _deflate(values: np.ndarray, row: np.ndarray, vectors: np.ndarray, moved: np.ndarray) -> None:
    """Turn the vectors of equal values until one alone involves the record, and so is `moved`."""
    last = -1
    for j in range(len(values)):
        if not moved[j]:
            continue
        if last >= 0 and values[j] - values[last] <= NEGLIGIBLE:
            length = np.hypot(row[last], row[j])
            sine, cosine, row[j], moved[last] = row[last] / length, row[j] / length, length, False
            for i in range(len(vectors)):
                a, b = vectors[i, last], vectors[i, j]
                vectors[i, last], vectors[i, j] = cosine * a - sine * b, sine * a + cosine * b
        last = j


@compiled
def _others(gaps: np.ndarray, squares: np.ndarray, offset: float) -> tuple[float, float]:
    """Σ u² / (d - μ) and its slope."""
    total = slope = 0.0
    for j in range(len(gaps)):
        inverse = 1 / (gaps[j] - offset)
        total, slope = total + squares[j] * inverse, slope + squares[j] * inverse * inverse
    return total, slope


@compiled
def _offset(gaps: np.ndarray, squares: np.ndarray, own: float, middle: float) -> float:
    """The root of offset × `_others` - own, by Newton's steps between 0 and `middle`."""
    near, far, offset = 0.0, middle, middle
    for _ in range(MOST_STEPS):
        total, slope = _others(gaps, squares, offset)
        if offset * total < own:
            near = offset
        else:
            far = offset
        new = (own + offset * offset * slope) / (total + offset * slope)
        if abs(new - offset) <= 1e-14 * abs(offset) or abs(far - near) <= 1e-15 * abs(far):
            return offset
        offset = new if min(near, far) < new < max(near, far) else (near + far) / 2
    raise ArithmeticError("an eigenvalue's search did not converge")


@compiled
def _find_roots(
    values: np.ndarray, squares: np.ndarray, roots: np.ndarray, out: np.ndarray, suited: np.ndarray
) -> None:
    """Fill in μ and d - μ, and multiply `suited` by the u² of which those are the exact roots."""
    count = len(values)
    for i in range(count - 1):
        half, gaps = (values[i + 1] - values[i]) / 2, out[i]
        for j in range(count):
            gaps[j] = values[j] - values[i]
        nearer = i if _others(gaps, squares, half)[0] > 0 else i + 1
        for j in range(count):
            gaps[j] = values[j] - values[nearer]
        own, squares[nearer] = squares[nearer], 0.0
        offset = _offset(gaps, squares, own, half if nearer == i else -half)
        roots[i], squares[nearer] = values[nearer] + offset, own
        for j in range(count):
            gaps[j] -= offset
            suited[j] *= gaps[j] / (values[j] - (values[i] if j > i else values[i + 1]))
