"""Markers' weights as sums of a few weights that whole groups of markers share.

Population counts cannot weigh each bit, but can weigh the count of a group of bits. Markers of
like weight form a group, and what their weights differ by is grouped again, until little is left.
"""

from dataclasses import dataclass

import numpy as np

GROUP = 128  # markers
ROUNDING = 1e-7  # of a mean over all markers, as in single precision


@dataclass(frozen=True)
class WeightGroups:
    members: np.ndarray  # (groups, GROUP) markers, with -1 for an empty place
    weight: np.ndarray  # (groups,)

    @classmethod
    def of(cls, weights: np.ndarray) -> "WeightGroups":
        """Group positive weights. What is left over has either sign, so it averages out."""
        allowed, left = ROUNDING * np.sqrt(len(weights)) * weights, weights.copy()
        rounds = []
        while len(markers := np.flatnonzero(np.abs(left) > allowed)):
            markers = markers[np.argsort(left[markers], kind="stable")]
            group, place = _runs(left[markers])
            members = np.full((group[-1] + 1, GROUP), -1)
            members[group, place] = markers
            shared = np.bincount(group, left[markers]) / np.bincount(group)
            left[markers] -= shared[group]
            rounds.append((members, shared))
        return cls(*map(np.concatenate, zip(*rounds, strict=True)))

    def totals(self) -> np.ndarray:
        """Each marker's weight, as the groups give it."""
        return np.bincount(self.members.ravel() + 1, self.weight.repeat(GROUP))[1:]


def _runs(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's group and place in it.

    No group spans a power of 2, so each round halves the rest.
    """
    fraction, exponent = np.frexp(ordered)
    binade = np.ldexp(np.sign(fraction), exponent)
    place = (np.arange(len(ordered)) - np.searchsorted(binade, binade)) % GROUP
    return np.cumsum(place == 0) - 1, place
