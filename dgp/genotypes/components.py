"""Principal components of the genotypes, from a few passes over their blocks.

With Z the (individuals, markers) dosages, centred over those individuals and 0 where missing,
the components are the leading eigenvectors of K = Z Z'. Among many individuals K is never formed:
each pass multiplies a block of vectors by it, and the eigenvectors are sought in the span of all
the blocks so far (block Lanczos).

SciPy solves the dense eigenproblems, but its iterative solvers would read the genotypes two to six
times as often: `eigsh` takes one vector a pass, and `lobpcg` forgets all but its last blocks.
"""

from dataclasses import dataclass

import numpy as np

from .markers import Markers

DIRECT = 1200  # up to this many individuals, forming K is quicker than the passes
SPARE_VECTORS = 12
MOST_PASSES = 60
NEGLIGIBLE = 1e-6  # of the largest eigenvalue


@dataclass(frozen=True)
class Components:
    scores: np.ndarray  # (individuals, components), in allele copies
    shares: np.ndarray  # (components,) of the genotypes' variance

    def loadings(self, markers: Markers) -> np.ndarray:
        """(components, markers) unit vectors. Pass them to `Markers.scores` to project anyone."""
        directions = markers.products(self.scores.T)
        return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def principal_components(
    markers: Markers, count: int, seed: int = 0, tolerance: float = 0.02
) -> Components:
    """The first `count` components, or as many as there are.

    Each satisfies ‖K u − λ u‖ ≤ `tolerance` × λ: the default is enough for a picture.
    The score that is farthest from 0 is positive.
    """
    if markers.n_individuals <= max(DIRECT, 10 * (count + SPARE_VECTORS)):
        values, vectors, total = _direct(markers, count)
    else:
        values, vectors, total = _lanczos(markers, count, seed, tolerance)
    real = values > NEGLIGIBLE * max(values[0], 1e-6)
    values, vectors = values[real], vectors[:, real]
    farthest = vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))]
    return Components(vectors * np.sign(farthest) * np.sqrt(values), values / total)


def _direct(markers: Markers, count: int) -> tuple[np.ndarray, np.ndarray, float]:
    kernel = markers.cross_product()
    kernel -= kernel.mean(axis=0)
    kernel -= kernel.mean(axis=1, keepdims=True)
    return *_leading(kernel, count), float(np.trace(kernel))


def _leading(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    from scipy.linalg import eigh

    values, vectors = eigh(matrix, subset_by_index=(max(len(matrix) - count, 0), len(matrix) - 1))
    return values[::-1], vectors[:, ::-1]


def _lanczos(
    markers: Markers, count: int, seed: int, tolerance: float
) -> tuple[np.ndarray, np.ndarray, float]:
    n, width = markers.n_individuals, count + SPARE_VECTORS
    dtype = np.float32 if tolerance >= 1e-4 else np.float64
    # The constant vector leads the basis, so that all the others are centred.
    basis, images = np.full((n, 1), n**-0.5), np.empty((n, 0))
    block, total = np.random.default_rng(seed).normal(size=(n, width)), 0.0
    for step in range(min(MOST_PASSES, (n - 1) // width)):
        for _ in range(2):  # the second round removes what rounding left of the basis
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
        basis = np.hstack([basis, block])
        block, squares = _times_kernel(markers, block.astype(dtype), with_trace=not step)
        images, total = np.hstack([images, block]), total + squares
        values, weights = _leading(basis[:, 1:].T @ images, count)
        vectors = basis[:, 1:] @ weights
        residuals = np.linalg.norm(images @ weights - vectors * values, axis=0)
        if (residuals <= tolerance * values)[values > NEGLIGIBLE * values[0]].all():
            break
    return values, vectors, total


def _times_kernel(
    markers: Markers, vectors: np.ndarray, with_trace: bool
) -> tuple[np.ndarray, float]:
    """K times centred vectors, and on request the trace of K."""
    n, trace = len(vectors), 0.0
    image = np.zeros(vectors.shape[::-1])
    for _, block in markers.centred_blocks(dtype=vectors.dtype.type):
        image += (block @ vectors).T @ block
        if with_trace:
            squares = np.einsum("ji,ji->j", block, block) - block.sum(axis=1) ** 2 / n
            trace += squares.sum(dtype=float)
    return image.T - image.mean(axis=1), trace
