"""One kernel among one layout's records, as the covariance that the loci are fitted under."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from dgp.methods.mixed.single import genetic_term
from dgp.models.batch import Batch, TrainingSet
from dgp.relationships.genomic.kinds import Kernel
from dgp.solvers.linear.mixed import Factor
from dgp.solvers.linear.operators import Operator
from dgp.solvers.linear.reml_single import Likelihood, probe_likelihoods
from dgp.solvers.linear.spectral import Spectrum

if TYPE_CHECKING:
    from dgp.methods.mixed.general import TermsFit

    from .iterative import IterativeFactor

LEAST_RATIO = 1e-3  # of the kernel's mean eigenvalue
SINGLE_RATIO = 0.05  # below this, single precision loses too much


@dataclass(frozen=True)
class Variances:
    """V = genetic × (K + ratio W⁻¹)."""

    likelihood: Likelihood
    ratio: float

    @property
    def deviance(self) -> float:
        return self.likelihood.deviance(self.ratio)


class Background:
    """With the kernel among the records as a matrix."""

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

    @property
    def _operator(self) -> Operator:
        return self.batch.monitor.watching(Operator.of(self._matrix))

    def sample(self) -> np.ndarray:
        """The kernel among some of the records: enough to compare it with another."""
        step = -(-len(self._matrix) // 500)
        return self._matrix[::step, ::step].astype(float)

    def variances(self, responses: np.ndarray) -> Variances:
        """By REML, for the mean likelihood of some draws of what the loci leave of a response."""
        parts = self._likelihoods(responses)
        likelihood = replace(
            parts[0],
            response_values=np.concatenate([part.response_values for part in parts]),
            response_squares=np.concatenate([part.response_squares for part in parts]) / len(parts),
            least=max(LEAST_RATIO * parts[0].typical, *(part.least for part in parts)),
        )
        return Variances(likelihood, likelihood.best_ratio())

    def _likelihoods(self, responses: np.ndarray) -> list[Likelihood]:
        route, problem = self.batch.route, self.problem
        if route.solver in ("loci_eigen", "direct"):
            return [Likelihood.exact(self._spectrum, response) for response in responses]
        problems = [replace(problem, response=response) for response in responses]
        unit = self._training.mean_diagonal(self.batch.population, self.kernel)
        groups, n = [(problems, self._training.split_seed, unit)], len(problem.weight)
        return probe_likelihoods(self._operator, n, groups, route.steps, rough=route.may_factorise)

    def factor(self, variances: Variances) -> "Factor | IterativeFactor":
        """Of K + ratio W⁻¹."""
        keeps = variances.ratio > SINGLE_RATIO * variances.likelihood.typical
        matrix = self._matrix.astype(self._matrix.dtype if keeps else np.float64)
        return Factor(matrix, variances.ratio, self.problem)


class StreamedBackground(Background):
    """With products alone. Each candidate marker then costs a solution, so there are fewer."""

    candidates = 159

    @cached_property
    def terms(self) -> "TermsFit":
        from dgp.methods.mixed.general import TermsFit

        return TermsFit(self.batch, self._training, [genetic_term(self.kernel)])

    @property
    def _operator(self) -> Operator:
        [kernel] = self.terms.search.model.kernels
        assert isinstance(kernel.values, Operator)
        return kernel.values

    def sample(self) -> np.ndarray:
        n = len(self.problem.weight)
        rows = np.arange(0, n, -(-n // 128))
        return self._operator(np.equal.outer(rows, np.arange(n)).astype(float))[:, rows]

    def factor(self, variances: Variances) -> "IterativeFactor":
        from .iterative import IterativeFactor

        system = self.terms.krylov_at(np.array([1, variances.ratio]))
        return IterativeFactor(system, variances.likelihood)
