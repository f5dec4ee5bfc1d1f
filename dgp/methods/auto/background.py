"""The background of `auto`: one kernel among a layout's records, under which loci are fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.methods.mixed.single import genetic_term
from dgp.methods.products import operator_of
from dgp.models.batch import Batch, TrainingSet
from dgp.models.response import Standardized
from dgp.relationships.genomic.kinds import Kernel
from dgp.solvers.linear.mixed import Factor
from dgp.solvers.linear.operators import Operator
from dgp.solvers.linear.reml_single import Likelihood, probe_likelihoods
from dgp.solvers.linear.spectral import Spectrum

if TYPE_CHECKING:
    from dgp.methods.mixed.general import TermsFit

    from .iterative import ProductFactor

LEAST_RATIO = 1e-3  # of the kernel's mean eigenvalue
SINGLE_RATIO = 0.05  # below this, single precision loses too much
SAME_RATIO = 0.1  # a change in log ratio for which a factor by products is kept
REACH = 4  # times its ratio, or that fraction of it, up to which such a factor's quadratures hold


@dataclass(frozen=True)
class Variances:
    """V = genetic × (K + ratio W⁻¹)."""

    likelihood: Likelihood
    ratio: float

    @property
    def deviance(self) -> float:
        return self.likelihood.deviance(self.ratio)

    @property
    def suit_single(self) -> bool:
        """Whether a factorisation may be in single precision."""
        return self.ratio > SINGLE_RATIO * self.likelihood.typical


def _mean(parts: Sequence[Likelihood]) -> Likelihood:
    """The mean of likelihoods that differ only in their responses."""
    return replace(
        parts[0],
        response_values=np.concatenate([part.response_values for part in parts]),
        response_squares=np.concatenate([part.response_squares for part in parts]) / len(parts),
        least=max(LEAST_RATIO * parts[0].typical, *(part.least for part in parts)),
    )


class Background:
    """A background whose kernel is held as a matrix."""

    candidates = 500  # markers on the loci's shortlist

    def __init__(self, batch: Batch, training: TrainingSet, kernel: Kernel) -> None:
        self.kernel, self.batch, self._training = kernel, batch, training
        self.problem = replace(training.problem(), individual=np.arange(len(training.records)))

    @cached_property
    def _matrix(self) -> np.ndarray:
        dtype = np.float32 if self.batch.route.precision == "single" else np.float64
        return self.batch.population.among(self.kernel, self._training.records.individual, dtype)

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum.of(self._matrix, self.problem.design, self.problem.weight)

    def sample(self) -> np.ndarray:
        """The kernel among a sample of the records, which is enough to compare two kernels."""
        step = -(-len(self._matrix) // 500)
        return self._matrix[::step, ::step].astype(float)

    def variances(self, responses: np.ndarray) -> Variances:
        """REML on the mean likelihood of several draws of the response less the loci's effects."""
        likelihood = _mean(self._likelihoods(responses))
        return Variances(likelihood, likelihood.best_ratio())

    def _likelihoods(self, responses: np.ndarray) -> list[Likelihood]:
        route, problem = self.batch.route, self.problem
        if route.solver in ("loci_eigen", "direct"):
            return [Likelihood.exact(self._spectrum, response) for response in responses]
        problems = [replace(problem, response=response) for response in responses]
        unit = self._training.mean_diagonal(self.batch.population, self.kernel)
        groups, n = [(problems, self._training.split_seed, unit)], len(problem.weight)
        operator = self.batch.monitor.watching(Operator.of(self._matrix))
        return probe_likelihoods(operator, n, groups, route.steps, rough=True)

    def factor(self, variances: Variances) -> "Factor | ProductFactor":
        """The factorisation of K + ratio W⁻¹."""
        matrix = self._matrix.astype(self._matrix.dtype if variances.suit_single else np.float64)
        return Factor(matrix, variances.ratio, self.problem)

    def marker_products(self, markers: Markers, dual: np.ndarray) -> np.ndarray:
        """A multiple of Z' dual, for the records' `markers`."""
        return markers.products(dual)


class StreamedBackground(Background):
    """A background known by products, for one set whose likelihood without loci is `plain`.

    Each candidate marker then costs a solution, so there are fewer.
    """

    candidates = 159

    def __init__(
        self, batch: Batch, training: TrainingSet, kernel: Kernel, plain: Likelihood
    ) -> None:
        super().__init__(batch, training, kernel)
        self._plain = plain
        self._latest: ProductFactor | None = None

    @cached_property
    def terms(self) -> "TermsFit":
        from dgp.methods.mixed.general import TermsFit

        return TermsFit(self.batch, self._training, [genetic_term(self.kernel)])

    def variances(self, responses: np.ndarray) -> Variances:
        """A factor gives the responses' part of the likelihood, but only near its own ratio."""
        plain = self._plain
        factor = self._latest or self.factor(Variances(plain, plain.best_ratio()))
        last = factor.residual
        while True:  # in one direction, and the ratio has bounds
            self.batch.monitor.advance(0)
            rules, at = zip(*factor.quadratures(responses), strict=True), factor.residual
            mean = _mean([replace(plain, response_values=v, response_squares=s) for v, s in rules])
            ratio = float(np.clip(mean.best_ratio(at), at / (2 * REACH), at * 2 * REACH))
            if abs(np.log(ratio / at)) < np.log(REACH):
                return Variances(mean, ratio)
            if (ratio - at) * (last - at) > 0:  # the slopes at the two have opposite signs
                return Variances(mean, float(np.sqrt(last * at)))
            last, factor = at, self.factor(Variances(mean, ratio))

    def factor(self, variances: Variances) -> "ProductFactor":
        if not self._latest or abs(np.log(self._latest.residual / variances.ratio)) > SAME_RATIO:
            self._latest = None
            self._latest = self._new_factor(variances)
        return self._latest

    def _new_factor(self, variances: Variances) -> "ProductFactor":
        from .iterative import IterativeFactor, MarkerFactor

        problem, ratio = self._training.problem(), variances.ratio
        if self.batch.route.side != "sums":
            return IterativeFactor(problem, self.terms.krylov_at(np.array([1, ratio])), self._plain)
        space = self.batch.population.marker_space(self.kernel)
        dtype = np.float32 if variances.suit_single else np.float64
        return MarkerFactor(problem, space, ratio, self._plain, dtype)

    def marker_products(self, markers: Markers, dual: np.ndarray) -> np.ndarray:
        population, rows = self.batch.population, self._training.records.individual
        if not self.batch.route.is_in_marker_space:
            return super().marker_products(markers, dual)
        spread = np.bincount(rows, dual, population.size)
        return population.marker_space(self.kernel).to_markers(spread[None])[0]


def backgrounds_by_set(
    batch: Batch, kernels: Sequence[Kernel]
) -> Iterator[tuple[int, list[Background]]]:
    """Sets with the same records share theirs. By products, each has the first kernel alone.

    A set that nothing is left of has none.
    """
    if batch.route.may_factorise:
        for group in batch.by_layout():
            shared = [Background(batch, batch.sets[group[0]], kernel) for kernel in kernels]
            yield from ((k, shared) for k in group)
            shared.clear()
        return
    plain = _plain_likelihoods(batch, kernels[0])
    for k, training in enumerate(batch.sets):
        own: list[Background] = []
        if k in plain:
            own.append(StreamedBackground(batch, training, kernels[0], plain[k]))
        yield k, own
        own.clear()


def _plain_likelihoods(batch: Batch, kernel: Kernel) -> dict[int, Likelihood]:
    """Each set's likelihood without loci, by position, from one Lanczos run for all."""
    values = [Standardized.of(training).values for training in batch.sets]
    layouts = [
        kept for group in batch.by_layout() if (kept := [k for k in group if values[k].any()])
    ]
    groups = []
    for positions in layouts:
        first = batch.sets[positions[0]]
        problems = [replace(first.problem(), response=values[k]) for k in positions]
        groups.append((problems, first.split_seed, first.mean_diagonal(batch.population, kernel)))
    if not groups:
        return {}
    size, steps = batch.population.size, batch.route.steps
    found = probe_likelihoods(operator_of(batch, kernel), size, groups, steps)
    return dict(zip(chain(*layouts), found, strict=True))
