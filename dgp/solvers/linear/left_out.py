"""REML without one record, for each record in turn, from the `Spectrum` of them all.

Leaving a record out is the same as giving it a fixed effect of its own. With u its row of V, y the
rotated response and s(a, b) = sum(a b / (d + δ)), that effect is c = s(u, y) / s(u, u), whatever
the record's response was taken to be. The rest see y - c u, and log s(u, u) joins the determinant.
"""

from dataclasses import dataclass, field

import numpy as np

from .reml_single import Likelihood
from .spectral import Spectrum


@dataclass(frozen=True)
class LeftOut(Likelihood):
    row: np.ndarray = field(kw_only=True)  # u
    rotated: np.ndarray = field(kw_only=True)  # y

    @classmethod
    def of(cls, spectrum: Spectrum, response: np.ndarray, record: int) -> "LeftOut":
        values, rotated = spectrum.values, response @ spectrum.vectors
        counts = np.full(len(values), 1 - 1 / len(values))
        row = spectrum.vectors[record]
        return cls(values, counts, values, rotated**2, row=row, rotated=rotated)

    def precision(self, ratio: float) -> float:
        """s(u, u): var_g over the error variance of the record's prediction."""
        return float(self.row**2 @ (1 / (self.values + ratio)))

    def effect(self, ratio: float) -> float:
        """c: the record's response less its prediction."""
        scaled = self.row / (self.values + ratio)
        return float(scaled @ self.rotated / (scaled @ self.row))

    def rest(self, ratio: float) -> np.ndarray:
        return self.rotated - self.effect(ratio) * self.row

    def quadratic(self, ratio: float, power: int = 1) -> float:
        return float(self.rest(ratio) ** 2 @ (self.values + ratio) ** -power)

    def log_determinant(self, ratio: float) -> float:
        added = self.precision(ratio) / (self.row @ self.row)
        return float(np.log(self.values + ratio).sum() + np.log(added))

    def residual_share(self, ratio: float) -> float:
        inverse = 1 / (self.values + ratio)
        scaled = self.row**2 * inverse
        return float(ratio * (inverse.sum() - scaled @ inverse / scaled.sum()) / (len(inverse) - 1))
