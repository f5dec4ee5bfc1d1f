"""Kernel ridge for every penalty and response at once, from one eigendecomposition.

The model is y = X b + K a + e. It minimises e' W e + λ a' K a, and b is not penalised. Let P
project out the columns of W^½ X, and write P W^½ K W^½ P = U diag(d) U' without that null space.
With V = W^½ U and H = V diag(1 / (d + λ)) V',

    a = H y,   and the errors on records B of the fit that leaves them out are H_BB⁻¹ a_B.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

NO_ROOM = 1e-12  # of the most that a record has


def fixed_effects(design: np.ndarray, weight: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Weighted least squares, for a design of full rank."""
    root = np.sqrt(weight)
    basis, triangle = np.linalg.qr(design * root[:, None])
    return np.linalg.solve(triangle, basis.T @ (response.T * root).T)


@dataclass(frozen=True)
class Spectrum:
    values: np.ndarray  # d, ascending; negative only if the kernel is indefinite, or by rounding
    vectors: np.ndarray  # V, (records, records - fixed effects)

    @classmethod
    def of(cls, kernel: np.ndarray, design: np.ndarray, weight: np.ndarray) -> "Spectrum":
        root = np.sqrt(weight)[:, None]
        basis = np.linalg.qr(design * root)[0]
        matrix = kernel * root
        matrix *= root.T
        image = matrix @ basis
        # The design's directions go below every eigenvalue, so that they sort first even when
        # the kernel has a null space of its own.
        below = 2 * np.linalg.norm(matrix) + np.finfo(float).tiny
        image -= basis @ (basis.T @ image - below * np.eye(basis.shape[1])) / 2
        matrix -= np.hstack([image, basis]) @ np.hstack([basis, image]).T
        values, vectors = np.linalg.eigh(matrix)
        return cls(values[basis.shape[1] :], vectors[:, basis.shape[1] :] * root)

    @cached_property
    def _squares(self) -> np.ndarray:
        return self.vectors**2

    @cached_property
    def room(self) -> np.ndarray:
        """Each record's weight, less the part that the fixed effects take."""
        return self._squares.sum(axis=1)

    def dual(self, response: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """a, as (..., penalties, records) for (..., records) responses."""
        rotated = (response @ self.vectors)[..., None, :]
        return (rotated / (self.values + penalties[:, None])) @ self.vectors.T

    def diagonal(self, penalties: np.ndarray) -> np.ndarray:
        """H's diagonal, as (penalties, records).

        NaN for a record that alone determines an effect.
        """
        diagonal = (1 / (self.values + penalties[:, None])) @ self._squares.T
        diagonal[:, self.room < NO_ROOM * self.room.max()] = np.nan
        return diagonal

    def leave_one_out(self, response: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """Each record's error when it is left out, shaped like `dual`."""
        return self.dual(response, penalties) / self.diagonal(penalties)

    def leave_out(
        self, response: np.ndarray, penalties: np.ndarray, folds: np.ndarray
    ) -> np.ndarray:
        """Each record's error when its fold is left out; 0 in fold -1, which never is.

        `response` is (responses, records), and the result (responses, penalties, records).
        """
        dual = self.dual(response, penalties)
        errors = np.zeros(dual.shape)
        # 1 / (d + λ) has a low numerical rank over λ, so a few blocks of H span them all.
        # Rows and columns are scaled first, or the rounding of large terms would swamp the small.
        filters = 1 / (self.values + penalties[:, None])
        columns = np.sqrt(np.abs(filters).min(axis=0) * np.abs(filters).max(axis=0))
        rows = np.abs(filters / columns).max(axis=1, keepdims=True)
        left, singular, right = np.linalg.svd(filters / columns / rows, full_matrices=False)
        rank = np.count_nonzero(singular > 1e-14 * singular[0])
        mixture, shapes = (rows * left * singular)[:, :rank], right[:rank] * columns
        for fold in np.unique(folds[folds >= 0]):
            held = np.flatnonzero(folds == fold)
            of_fold = self.vectors[held]
            blocks = np.tensordot(
                mixture, [(of_fold * shape) @ of_fold.T for shape in shapes], axes=1
            )
            solved = np.linalg.solve(blocks, dual[:, :, held].transpose(1, 2, 0))
            errors[:, :, held] = solved.transpose(2, 0, 1)
        return errors


def estimable_folds(design: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """`folds`, with -1 for a record whose fixed effects the other folds cannot estimate."""
    basis, folds = np.linalg.qr(design)[0], folds.copy()
    for fold in range(folds.max() + 1):
        held = np.flatnonzero(folds == fold)
        directions, share, _ = np.linalg.svd(basis[held], full_matrices=False)
        folds[held[(np.abs(directions[:, share > 1 - 1e-9]) > 1e-6).any(axis=1)]] = -1
    return folds
