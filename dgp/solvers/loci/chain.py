"""A sum of single effects among a few hundred candidate markers, sampled from C'PC and C'Py.

Each of SLOTS slots is empty, or holds one normal effect at one marker. The share of full slots and
the shares of the effects' sizes are learnt. A slot moves to any candidate in one step, so the chain
mixes well among markers in strong disequilibrium. Fitting the slots variationally, as Wang et al.
(2020) do, lost 0.03 of correlation with 30 loci.
"""

from dataclasses import dataclass

import numpy as np

SLOTS = 60
SLABS = np.array([0.01, 0.03, 0.1])  # a typical marker's share of the trait's variance
PRIOR_FULL, PRIOR_EMPTY = 1.0, 1.0  # of the beta prior on the share of full slots
UNNEEDED, CERTAIN = 4, 25  # squares of an effect over its standard error
LINKED = 0.5  # the least correlation with its lead marker in a credible set
COVERAGE = 0.95
MOST_BY_CHANCE = 0.3  # loci that as many markers hold elsewhere


@dataclass(frozen=True)
class LociPosterior:
    """The posterior of each candidate. `inclusion` and `mean` average conditional distributions."""

    inclusion: np.ndarray
    mean: np.ndarray
    draws: np.ndarray  # (sweeps, candidates)


@dataclass
class Chain:
    n_markers: int  # in the genome, over which a slot's prior is even
    marker: np.ndarray  # by slot: a candidate, or -1
    slab: np.ndarray
    effect: np.ndarray

    @classmethod
    def empty(cls, n_markers: int) -> "Chain":
        return cls(n_markers, np.full(SLOTS, -1), np.zeros(SLOTS, np.int64), np.zeros(SLOTS))

    def run(
        self, gram: np.ndarray, right: np.ndarray, sweeps: int, rng: np.random.Generator
    ) -> LociPosterior:
        from ._sweeps import sweep

        self._untangle(gram, right)
        variance = 1 / (np.maximum(gram.diagonal(), 0) + 1 / SLABS[:, None])
        at_zero = np.sqrt(variance / SLABS[:, None]) / self.n_markers
        sums, draws = np.zeros((2, len(right))), np.empty((sweeps, len(right)))
        score, slots = (
            right - gram @ self._effects(len(right)),
            (self.marker, self.slab, self.effect),
        )
        for draw in draws:
            counts = np.bincount(self.slab[self.marker >= 0], minlength=len(SLABS))
            full, empty = rng.gamma([PRIOR_FULL + counts.sum(), PRIOR_EMPTY + SLOTS - counts.sum()])
            prior = at_zero * (full / empty * rng.dirichlet(1 + counts))[:, None]
            sweep(rng, gram, score, variance, prior, *slots, sums)
            draw[:] = self._effects(len(right))
        return LociPosterior(sums[0] / sweeps, sums[1] / sweeps, draws)

    def _untangle(self, gram: np.ndarray, right: np.ndarray) -> None:
        """Empty the slots that only cancel each other, as two can after the noise has shrunk.

        Each then looks certain given the other, so no step of the chain would remove them.
        """
        while len(full := np.flatnonzero(self.marker >= 0)):
            at = self.marker[full]
            covariance = np.linalg.inv(gram[np.ix_(at, at)] + np.diag(1 / SLABS[self.slab[full]]))
            mean = covariance @ right[at]
            jointly, given_others = (
                mean**2 / covariance.diagonal(),
                self.effect[full] ** 2 * gram[at, at],
            )
            if not len(idle := np.flatnonzero((jointly < UNNEEDED) & (given_others > CERTAIN))):
                return
            k = idle[jointly[idle].round(6).argmin()]  # slots at one marker tie
            self.effect[full] = mean - covariance[k] * mean[k] / covariance[k, k]
            self.marker[full[k]] = -1

    def _effects(self, size: int) -> np.ndarray:
        full = self.marker >= 0
        return np.bincount(self.marker[full], self.effect[full], size)


def credible_sets(inclusion: np.ndarray, calls: np.ndarray, n_markers: int) -> list[np.ndarray]:
    """Sets of linked markers that hold a locus with probability COVERAGE, the likeliest first.

    `calls` are (individuals, candidates). Where linked markers hold several loci, one set has
    that share of them.
    """
    centred = calls - calls.mean(axis=0)
    scaled = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    order, found = np.argsort(-inclusion, kind="stable"), []
    while inclusion[order].sum() >= COVERAGE:
        linked = np.abs(scaled[:, order[0]] @ scaled)[order] >= LINKED
        linked[0] = True
        totals = inclusion[order[linked]].cumsum()
        size = int(np.searchsorted(totals, COVERAGE * max(totals[-1], 1))) + 1
        # Among very few individuals, enough markers correlate to hold a locus by the prior alone.
        by_chance = size * (inclusion.sum() - totals[-1]) / max(n_markers - len(totals), 1)
        if totals[-1] >= COVERAGE and by_chance < MOST_BY_CHANCE:
            found.append(order[linked][:size])
        order = order[~linked]
    return found
