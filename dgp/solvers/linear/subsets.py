"""Kernel ridge on some of the records, from the `Spectrum` of them all.

Leaving the records A out is the same as giving each a fixed effect of its own. In the terms of
`spectral`, those effects are c = H_AA⁻¹ (H y)_A, whatever y_A was taken to be. The other records
then see y - c, and their own H is H - H_·A H_AA⁻¹ H_A·. For k of n records left out, a penalty
costs n²k, where a decomposition of the rest would cost many times n³.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .spectral import NO_ROOM, Spectrum

MOST_ROWS = 256  # of H that are formed at once


@dataclass(frozen=True)
class Subset:
    """Some of a spectrum's records. It takes and gives arrays as their own `Spectrum` would."""

    whole: Spectrum
    rows: np.ndarray  # of the whole

    @cached_property
    def absent(self) -> np.ndarray:
        return np.delete(np.arange(len(self.whole.vectors)), self.rows)

    @cached_property
    def _absent_vectors(self) -> np.ndarray:
        return self.whole.vectors[self.absent]

    def padded(self, values: np.ndarray, fill: np.ndarray | float = 0.0) -> np.ndarray:
        """Spread (..., records) values over the whole's records, with `fill` for the absent."""
        out = np.full((*values.shape[:-1], len(self.whole.vectors)), fill)
        out[..., self.rows] = values
        return out

    @cached_property
    def _lost(self) -> np.ndarray:
        """The directions that go with the absent records, orthonormal among the whole's."""
        return np.linalg.qr(self._absent_vectors.T).Q

    def mean_value(self) -> float:
        """The mean eigenvalue."""
        values = self.whole.values
        return float(
            (values.sum() - np.sum(values @ self._lost**2)) / (len(values) - len(self.absent))
        )

    def _scaled(self, penalties: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """V_A diag(1 / (d + λ)), for a few penalties at a time."""
        step = max(MOST_ROWS // max(len(self.absent), 1), 1)
        for top in range(0, len(penalties), step):
            span = slice(top, top + step)
            yield span, self._absent_vectors / (self.whole.values + penalties[span, None, None])

    def rotated(self, response: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """V'(y - c), as (responses, penalties, values) for (responses, records)."""
        filled = self.padded(response, response.mean(axis=1, keepdims=True))
        rotated, lacking = filled @ self.whole.vectors, self._absent_vectors
        out = np.repeat(rotated[:, None], len(penalties), axis=1)
        for span, scaled in self._scaled(penalties):
            effects = np.linalg.solve(scaled @ lacking.T, scaled @ rotated.T)
            out[:, span] -= effects.transpose(2, 0, 1) @ lacking
        return out

    def _by_record(self, coordinates: np.ndarray) -> np.ndarray:
        """V coordinates, in one product."""
        flat = coordinates.reshape(-1, coordinates.shape[-1]) @ self.whole.vectors.T
        return flat.reshape(*coordinates.shape[:-1], len(self.whole.vectors))

    def dual(self, response: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        filtered = self.rotated(response, penalties) / (self.whole.values + penalties[:, None])
        return self._by_record(filtered)[..., self.rows]

    def leave_one_out(self, response: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """Each record's error when it is left out too, shaped like `dual`.

        It is NaN for a record that alone determines a fixed effect.
        """
        diagonal, room = self.whole.diagonal(penalties), self.whole.room
        for span, scaled in self._scaled(penalties):
            cross = self._by_record(scaled)
            diagonal[span] -= np.sum(cross * (np.linalg.inv(cross[:, :, self.absent]) @ cross), 1)
        lost = self.whole.vectors @ self._lost
        diagonal[:, room - np.vecdot(lost, lost) < NO_ROOM * room.max()] = np.nan
        return self.dual(response, penalties) / diagonal[:, self.rows]
