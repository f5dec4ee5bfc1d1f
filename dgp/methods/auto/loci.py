"""The loci and one background's variances, each fitted given the other."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.solvers.linear.mixed import Factor
from dgp.solvers.linear.spectral import fixed_effects
from dgp.solvers.loci.chain import Chain, LociPosterior

from .background import Background, Variances

if TYPE_CHECKING:
    from .iterative import ProductFactor

ROUNDS, ROUND_SWEEPS, FINAL_SWEEPS = 4, 12, 200
KEPT_LONGER = 5  # times the final sweeps, for a model that is kept: less chance in its ranking
DRAWS_FOR_VARIANCES = 3
SETTLED = 0.25  # a change in log ratio that is not worth another factorisation
SMALL = 0.1  # of the trait's variance; loci that explain less leave the variances as they are
FAR = 2.5  # root mean squares of the errors
HEAD_START = 4  # times the ratio, in the first round: a weak background lets the loci be found


@dataclass(frozen=True)
class Shortlist:
    """Candidate markers among the training individuals."""

    markers: np.ndarray  # ascending
    calls: np.ndarray  # (individuals, candidates): centred dosages over `unit`
    unit: float  # a typical marker's SD. Each marker's own would give rare alleles large effects

    @classmethod
    def of(cls, markers: Markers, products: np.ndarray, kept: np.ndarray, size: int) -> "Shortlist":
        """The markers to be `kept`, and those whose `products` best explain the residuals."""
        unit = float(np.sqrt(np.mean(markers.sd**2)))
        scores = products**2 / (markers.sd**2 + 0.02 * unit**2)
        # Rounding keeps a marker and its copies in one order.
        scores = np.round(scores / (scores.max() or 1), 6)
        scores[kept] = 2
        chosen = np.sort(np.argsort(-scores, kind="stable")[:size])
        return cls(chosen, markers.subset(chosen).centred().T / unit, unit)


class LociFit:
    """The loci under one background, for a response of variance 1. It starts with no loci."""

    def __init__(self, background: Background, response: np.ndarray) -> None:
        self.background, self.response = background, response
        self.plain = self.variances = background.variances(response[None])
        self.shortlist = Shortlist(np.empty(0, np.int64), np.empty((len(response), 0)), 1.0)
        self.posterior = LociPosterior(np.empty(0), np.empty(0), np.empty((1, 0)))
        self.excess = np.zeros(len(response))  # what was taken off outliers
        self._among = np.empty((0, 0))  # C'PC of the shortlist, as it was last sampled
        self._factor: Factor | ProductFactor | None = None

    @property
    def factor(self) -> "Factor | ProductFactor":
        """The factorisation at `variances`. An earlier one is reused if its ratio is close."""
        if not self._factor or abs(np.log(self._factor.residual / self.variances.ratio)) > SETTLED:
            self._factor = None
            self._factor = self.background.factor(self.variances)
        return self._factor

    @property
    def genetic(self) -> float:
        """The background's variance at the ratio of `factor`."""
        return self.variances.likelihood.genetic(self.factor.residual)

    @property
    def remainder(self) -> np.ndarray:
        return self.response - self.shortlist.calls @ self.posterior.mean

    def search(
        self,
        markers: Markers,
        rng: np.random.Generator,
        sweeps: int = FINAL_SWEEPS,
        *,
        tempers: bool = True,
    ) -> None:
        """Find loci from scratch. The shortlist is renewed once the largest are accounted for."""
        self.chain = Chain.empty(markers.n_markers)
        self._list(markers, self.factor.project(self.response))
        self._sample(ROUND_SWEEPS, rng)
        if self._explained() > SMALL:
            self.variances = Variances(self.plain.likelihood, HEAD_START * self.plain.ratio)
            self._settle(rng, markers)
        if tempers:
            self._temper_outliers()
        self._sample(sweeps, rng)

    def _temper_outliers(self) -> None:
        """Shrink the records that the others predict worst, as Huber's estimator does."""
        errors = np.nan_to_num(self.left_out_errors())
        sizes = np.abs(errors) * np.sqrt(np.abs(self.factor.projected_diagonal()))
        limit = FAR * np.sqrt(np.mean(sizes**2))
        excess = errors * (1 - limit / np.maximum(sizes, limit))
        problem = self.background.problem
        self.excess = excess - problem.design @ fixed_effects(
            problem.design, problem.weight, excess
        )
        if excess.any():
            self.response = self.response - self.excess
            self.variances = self._given_loci()

    def adopt(self, other: "LociFit") -> Variances:
        """Take over the loci of the first background, and return the variances given those."""
        self.shortlist, self.posterior = other.shortlist, other.posterior
        self.response, self.excess = other.response, other.excess
        if self._explained() <= SMALL:
            return self.plain
        found = self._given_loci()
        self.variances = self.variances if self is other else found
        return found

    def follow(self, other: "LociFit", rng: np.random.Generator) -> None:
        """Continue sampling from the adopted loci."""
        self.chain = deepcopy(other.chain)
        if self._explained() > SMALL:
            self._settle(rng)
        elif self.excess.any():
            self.variances = self._given_loci()
        self._sample(FINAL_SWEEPS, rng)

    def _settle(self, rng: np.random.Generator, markers: Markers | None = None) -> None:
        for count in range(ROUNDS):
            self._sample(ROUND_SWEEPS, rng)
            ratio = self.variances.ratio
            self.variances = self._given_loci()
            if markers and count == 0:
                self._list(markers, self.factor.project(self.remainder))
            elif abs(np.log(self.variances.ratio / ratio)) < SETTLED:
                return

    def _given_loci(self) -> Variances:
        """The variances given draws of the loci.

        Their mean alone would overstate what they explain.
        """
        draws = self.posterior.draws[::-2][:DRAWS_FOR_VARIANCES]
        return self.background.variances(self.response - draws @ self.shortlist.calls.T)

    def _explained(self) -> float:
        return float(np.var(self.shortlist.calls @ self.posterior.mean))

    def _list(self, markers: Markers, dual: np.ndarray) -> None:
        old, full = self.shortlist.markers, self.chain.marker >= 0
        held = old[self.chain.marker[full]]
        size = self.background.candidates
        likely = old[np.argsort(-self.posterior.inclusion, kind="stable")[: size // 2]]
        products = self.background.marker_products(markers, dual)
        self.shortlist = Shortlist.of(markers, products, np.concatenate([held, likely]), size)
        self.chain.marker[full] = np.searchsorted(self.shortlist.markers, held)

    def _sample(self, sweeps: int, rng: np.random.Generator) -> None:
        gram = (
            self.factor.gram(np.column_stack([self.shortlist.calls, self.response])) / self.genetic
        )
        self._among = np.ascontiguousarray(gram[:-1, :-1])
        longer = KEPT_LONGER if self.background.batch.final and sweeps == FINAL_SWEEPS else 1
        found = self.chain.run(self._among, gram[-1, :-1].copy(), longer * sweeps, rng)
        self.posterior = replace(found, draws=found.draws[::longer])

    def left_out_errors(self) -> np.ndarray:
        """Each record's leave-one-out error given the loci. NaN if it alone sets a fixed effect."""
        diagonal = self.factor.projected_diagonal()
        diagonal[diagonal < 1e-4 * self.factor.inverse_diagonal()] = np.nan
        return self.factor.project(self.remainder) / diagonal + self.excess

    def error_variance(self) -> float:
        """The error variance of a typical record's genetic value, when the record is left out."""
        around = self.genetic / np.median(self.factor.projected_diagonal())
        used = self.degrees() / self.background.problem.degrees
        return float(around * (1 + used) - self.genetic * self.factor.residual)

    def degrees(self) -> float:
        """The degrees of freedom that the loci use: E (β - mean)' C'PC (β - mean)."""
        spread = self.posterior.draws[::8] - self.posterior.mean
        return float(np.mean(np.vecdot(spread @ self._among, spread)))
