"""A preconditioner that takes the largest eigenvalues, which families make, out of I + MK.

A sketch N spans about K's leading eigenvectors. Scaled so that N'KN = I, and turned so that
F'MF = diag(d) for F = KN, it gives the preconditioner I + N diag((1 + min d) / (1 + d) - 1) F'.
That is symmetric in the inner product of K, and only F depends on the variances.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .choice import AT_ONCE

LOST = 1e-5  # of the largest eigenvalue of N'KN: directions that K does not have
Product = Callable[[np.ndarray], np.ndarray]  # of (units, vectors)


@dataclass(frozen=True)
class Sketch:
    vectors: np.ndarray  # N, (units, rank)
    images: Sequence[np.ndarray]  # each kernel times N

    @classmethod
    def of(cls, vectors: np.ndarray, kernels: Sequence[Product]) -> "Sketch":
        return cls(vectors, [_in_blocks(times, vectors) for times in kernels])


def _in_blocks(times: Product, vectors: np.ndarray) -> np.ndarray:
    out = np.empty_like(vectors)
    for first in range(0, vectors.shape[1], AT_ONCE):
        out[:, first : first + AT_ONCE] = times(vectors[:, first : first + AT_ONCE].astype(float))
    return out


class Deflation:
    def __init__(self, sketch: Sketch, variances: np.ndarray, precision_times: Product) -> None:
        self._vectors, self._images = sketch.vectors, np.zeros_like(sketch.vectors)
        for variance, image in zip(variances.tolist(), sketch.images, strict=True):
            self._images += variance * image
        sizes, axes = np.linalg.eigh((self._vectors.T @ self._images).astype(float))
        real = sizes > LOST * sizes[-1]
        axes = axes[:, real] / np.sqrt(sizes[real])
        information = self._images.T @ _in_blocks(precision_times, self._images)
        values, turn = np.linalg.eigh(axes.T @ information @ axes)
        values, axes = np.maximum(values, 0), axes @ turn
        self._core = axes * ((1 + values.min(initial=np.inf)) / (1 + values) - 1) @ axes.T

    def applied(self, residual: np.ndarray, smoothed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The preconditioned `residual`, and K times that, given `smoothed` = K residual."""
        dtype = self._vectors.dtype
        weights = (self._core @ (self._images.T @ residual.astype(dtype))).astype(dtype)
        return residual + self._vectors @ weights, smoothed + self._images @ weights
