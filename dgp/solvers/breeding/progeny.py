"""The variance of the breeding values among the progeny of a cross.

Let r = exp(-cM / 50) = 1 - 2c between two markers, with c Haldane's recombination fraction. For a
parent, let u = effect × dosage / 2, and h = effect × (first haplotype - second). Then

    variance = (u₁ - u₂)' D (u₁ - u₂) + h₁' W h₁ + h₂' W h₂,    W = r (1 + D) / 4,

where D, the correlation between the parental origins of two markers in one offspring, is

    r                               for doubled haploids of the F1,
    r / (2 - r) = Σ (r / 2)^k       for inbred lines by selfing,
    0                               for the F1 itself.

Each power of r is a Markov covariance, so no matrix of markers is formed. With Q = U D U' among the
parents, the first term is Q₁₁ + Q₂₂ - 2 Q₁₂: all pairs take one matrix product.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.polynomial import polynomial

Progeny = Literal["dh", "ril", "f1"]
POWERS = 32  # of r, which leave out 2⁻³² of the series
MARKERS_AT_ONCE = 2048


@dataclass(frozen=True)
class Meiosis:
    """Markers in map order. `gaps` are cM from the previous marker, and infinite if unlinked."""

    progeny: Progeny
    gaps: np.ndarray

    @property
    def between(self) -> np.ndarray:
        """D, as coefficients of r⁰, r¹, r², …"""
        if self.progeny == "ril":
            return np.array([0, *0.5 ** np.arange(1, POWERS), 0.5 ** (POWERS - 1)])
        return np.array([0.0, self.progeny == "dh"])

    @property
    def within(self) -> np.ndarray:
        """W, in the same form."""
        return polynomial.polymulx(polynomial.polyadd([1.0], self.between)) / 4

    def spans(self) -> Iterator[slice]:
        """Ranges of whole chromosomes, which add up independently."""
        starts = np.flatnonzero(np.isinf(self.gaps))
        cuts = starts[np.unique(starts // MARKERS_AT_ONCE, return_index=True)[1]]
        return (slice(*ends) for ends in pairwise([*cuts.tolist(), len(self.gaps)]))

    def times(self, values: np.ndarray, span: slice, series: np.ndarray) -> np.ndarray:
        """(parents, markers of `span`) values times D or W."""
        from ._linkage import markov_product

        if not (values.any() and series.any()):
            return np.zeros_like(values)
        decay = np.exp(-self.gaps[span, None] / 50 * np.arange(1, len(series)))
        return markov_product(values, decay, series[1:])

    def own_variance(
        self, u: np.ndarray, h: np.ndarray, unphased: np.ndarray, span: slice
    ) -> np.ndarray:
        """What each parent adds to all its crosses: Q₁₁ + h' W h.

        `unphased` is h² at the heterozygous calls of unknown phase, where h is 0. Averaged over
        their phases, they add to the diagonal alone.
        """
        return (
            np.vecdot(u, self.times(u, span, self.between))
            + np.vecdot(h, self.times(h, span, self.within))
            + unphased * self.within.sum()
        )

    def shared_variance(self, rows: np.ndarray, columns: np.ndarray, span: slice) -> np.ndarray:
        """2 Q between two sets of parents, from their u: what their crosses do not segregate."""
        if not self.between.any():
            return np.zeros((len(rows), len(columns)))
        return 2 * (self.times(rows, span, self.between) @ columns.T)
