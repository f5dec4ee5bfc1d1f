"""Transforms of a trait, learnt from training records alone."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class OrderedQuantile:
    """Training ranks as normal scores, Φ⁻¹((rank - ½) / n), and straight lines between them.

    Beyond the training range, the line through the two extremes goes on.
    """

    values: np.ndarray
    scores: np.ndarray

    @classmethod
    def learn(cls, response: np.ndarray) -> "OrderedQuantile":
        from scipy.special import ndtri

        values, counts = np.unique(response, return_counts=True)
        return cls(values, ndtri((counts.cumsum() - counts / 2) / len(response)))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return _along(values, self.values, self.scores)

    def undo(self, scores: np.ndarray) -> np.ndarray:
        return _along(scores, self.scores, self.values)


def _along(at: np.ndarray, knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    beyond = at - np.clip(at, knots[0], knots[-1])
    return np.interp(at, knots, heights) + beyond * np.ptp(heights) / np.ptp(knots)
