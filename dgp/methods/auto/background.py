"""One kernel among one layout's records, as the covariance that the loci are fitted under."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dgp.models.batch import Batch, TrainingSet
from dgp.relationships.genomic.kinds import Kernel
from dgp.solvers.linear.lanczos import Operator
from dgp.solvers.linear.mixed import Factor
from dgp.solvers.linear.reml_single import Likelihood, probe_likelihoods
from dgp.solvers.linear.spectral import Spectrum

LEAST_RATIO = 1e-3  # of the kernel's mean eigenvalue
SINGLE_RATIO = 0.05  # below this, single precision loses too much


@dataclass(frozen=True)
class Variances:
    """V = genetic × (K + ratio W⁻¹)."""

    likelihood: Likelihood
    ratio: float

    @property
    def genetic(self) -> float:
        return self.likelihood.genetic(self.ratio)

    @property
    def deviance(self) -> float:
        return self.likelihood.deviance(self.ratio)


class Background:
    def __init__(self, batch: Batch, training: TrainingSet, kernel: Kernel) -> None:
        self.kernel, self.batch, self._seed = kernel, batch, training.split_seed
        self.problem = replace(training.problem(), individual=np.arange(len(training.records)))
        dtype = np.float32 if batch.route.precision == "single" else np.float64
        self.matrix = batch.population.among(kernel, training.records.individual, dtype)

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum.of(self.matrix, self.problem.design, self.problem.weight)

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
        if route.solver != "loci_lanczos":
            return [Likelihood.exact(self._spectrum, response) for response in responses]
        problems = [replace(problem, response=response) for response in responses]
        group = problems, self._seed, float(np.mean(self.matrix.diagonal() * problem.weight))
        operator = self.batch.monitor.watching(Operator.of(self.matrix))
        return probe_likelihoods(operator, len(self.matrix), [group], route.steps, rough=True)

    def factor(self, variances: Variances) -> Factor:
        """Of K + ratio W⁻¹."""
        keeps = variances.ratio > SINGLE_RATIO * variances.likelihood.typical
        matrix = self.matrix.astype(self.matrix.dtype if keeps else np.float64)
        return Factor(matrix, variances.ratio, self.problem)
