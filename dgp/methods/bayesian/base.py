"""What the Bayesian methods share: their settings, their scale, and running chains."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from dgp.models.batch import Arrays, Batch, FitError, Records, TrainingSet
from dgp.models.method import FannedMethod, Parts
from dgp.models.response import Standardized
from dgp.relationships.genomic.kinds import Kernel
from dgp.solvers.gibbs.schedule import Sampler, Schedule
from dgp.solvers.linear.mixed import INDEFINITE
from dgp.study.families import Kind

Proportion = Annotated[float, Field(gt=0, lt=1)]
ALIKE = "the training individuals do not differ genetically"
WATCHED = 200  # training records that stand in for held-out ones in the diagnostics
KERNEL = Kernel("relationship")
ROUNDING = 1e-6  # eigenvalues below this share of the largest count as 0
MOST_NEGATIVE = 1e-2
COVARIATE_SD = 1.5  # of an effect on the liability a priori, in SDs of the rest of the liability


class Bayesian(FannedMethod):
    """A model that is fitted by several Markov chains.

    Attributes
    ----------
    var_g_ : float
        The variance of Z β among the training samples.
    var_e_ : float
        The residual variance of a record of weight 1.
    heritability_ : float
        The genetic share of a typical training record's variance.
    coef_ : (markers,) array
        Effects per allele copy.
    intercept_ : float
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.

    Notes
    -----
    Estimates are posterior means, and `fit_.standard_errors` has their posterior SDs.
    `fit_.diagnostics` has R-hat and effective sample sizes. Chains that have not converged give a
    `ConvergenceWarning`. By default the variances have weak priors: see `explained`.
    """

    chains: PositiveInt = 3
    """Independent chains, from starts that lie far apart."""
    iterations: PositiveInt = 8000
    """The length of each chain, burn-in included."""
    burn_in: NonNegativeInt = 3000
    """The iterations at the start of each chain that are discarded."""
    draws: PositiveInt = 500
    """The evenly spaced draws that each chain keeps for intervals, diagnostics and traces."""
    explained: Proportion | None = None
    """BGLR's R2, for its priors on the variances; its own default is 0.5. Without it, and with
    those priors' other parameters as they are, the data alone decide how much is genetic."""
    residual_df: PositiveFloat = 5.0
    """Degrees of freedom of BGLR's prior on the residual variance."""

    families: ClassVar[tuple[Kind, ...]] = ("binary", "ordinal")
    variance_parameters: ClassVar[tuple[str, ...]] = ("residual_df",)

    @model_validator(mode="after")
    def _keeps_something(self) -> Self:
        if self.burn_in >= self.iterations:
            raise ValueError(
                f"burn_in ({self.burn_in}) must be below iterations ({self.iterations}), "
                "which include it. Lower burn_in or raise iterations."
            )
        return self

    @property
    def n_parts(self) -> int:
        return self.chains

    @property
    def prior_share(self) -> float | None:
        """`explained`, or 0.5 if another parameter of BGLR's priors is set.

        None for weak priors.
        """
        fields = type(self).model_fields
        tuned = any(
            getattr(self, name) != fields[name].default for name in self.variance_parameters
        )
        return self.explained or (0.5 if tuned else None)

    def schedule(self, effect_draws: int = 0) -> Schedule:
        return Schedule(self.iterations, self.burn_in, self.draws, effect_draws)

    def run(
        self, sampler: Sampler, batch: Batch, positions: Sequence[int], before: int = 0
    ) -> Parts:
        """Run these sets' chains to the end. `before` counts the batch's sets that are done.

        A chain that has a checkpoint joins in when the others have caught up with it.
        """
        monitor, sets = batch.monitor, [batch.sets[position] for position in positions]
        waiting = {k: state for k, s in enumerate(sets) if (state := monitor.load(s)) is not None}
        # Another version's checkpoint may hold other arrays, and its chain starts again.
        waiting = {k: s for k, s in waiting.items() if sampler.state(k).keys() <= s.keys()}
        live, saved = set(range(len(sets))) - set(waiting), time.monotonic()
        done = 0
        while (live or waiting) and done < self.iterations:
            if not live:
                done = min(int(state["done"][0]) for state in waiting.values())
            for k in [k for k, state in waiting.items() if state["done"][0] == done]:
                _restore(sampler.state(k), waiting.pop(k))
                live.add(k)
            done = sampler.advance(done)
            for k in sorted(live.difference(np.flatnonzero(sampler.finite()).tolist())):
                live.remove(k)
                yield positions[k], _not_finite(sets[k], done)
            due = time.monotonic() - saved >= monitor.checkpoint_seconds
            if due and done % sampler.stretch == 0 and done < self.iterations:
                for k in live:
                    state = {name: array.copy() for name, array in sampler.state(k).items()}
                    monitor.save(sets[k], state | {"done": np.array([done])})
                saved = time.monotonic()
            monitor.advance((before + len(sets) * done / self.iterations) / len(batch.sets))
        for k in sorted(live):
            yield positions[k], sampler.result(k)


def _restore(state: Arrays, saved: Arrays) -> None:
    for name, array in state.items():
        array[...] = saved[name]


def _not_finite(training: TrainingSet, done: int) -> FitError:
    return FitError(
        f"chain {training.part + 1} drew a value that is not finite within {done} iterations; "
        "look for extreme phenotypes, weights or hyper-parameters"
    )


@dataclass(frozen=True)
class SamplerSet:
    """A training set, rescaled so that the units of the trait and of the weights do not matter."""

    response: np.ndarray  # less its least-squares fixed effects, and of variance 1
    weight: np.ndarray  # of mean 1
    basis: np.ndarray  # Q = design @ to_fixed, with Q'WQ = I
    to_fixed: np.ndarray
    least_squares: np.ndarray
    sd: float
    mean_weight: float
    n_cuts: int = 0  # for classes, whose response is their position
    precision: np.ndarray = field(default_factory=lambda: np.empty(0))  # of their prior on Q's

    @classmethod
    def of(cls, training: TrainingSet) -> "SamplerSet":
        if training.family.classes:
            return cls._of_classes(training)
        with np.errstate(all="ignore"):
            plain = Standardized.of(training)
        if not np.isfinite(plain.sd):
            raise FitError("the variance of the training phenotypes is not finite")
        if not plain.values.any():
            raise FitError("the training phenotypes do not vary, apart from the fixed effects")
        records, (n, effects) = training.records, training.records.design.shape
        mean_weight = float(records.weight.mean())
        weight = records.weight / mean_weight
        root = np.sqrt(weight)[:, None]
        orthonormal, triangle = np.linalg.qr(records.design * root)
        basis, to_fixed = orthonormal / root, np.linalg.inv(triangle)
        unbiased = (n / max(n - effects, 1)) ** 0.5  # the priors are set by the unbiased variance
        response, sd = plain.values / unbiased, plain.sd * unbiased
        return cls(response, weight, basis, to_fixed, plain.fixed, sd, mean_weight)

    @classmethod
    def _of_classes(cls, training: TrainingSet) -> "SamplerSet":
        """The cuts take the intercept's place. A covariate can separate classes, so has a prior.

        That is on the contrast of its two values, or else of two SDs (Gelman and others 2008).
        """
        y, covariates = training.response, training.records.design[:, 1:]
        mean, span = covariates.mean(axis=0), np.ptp(covariates, axis=0)
        inside = (covariates > covariates.min(axis=0)) & (covariates < covariates.max(axis=0))
        spread = COVARIATE_SD / np.where(inside.any(axis=0), 2 * covariates.std(axis=0), span)
        basis, sizes, rotation = np.linalg.svd((covariates - mean) * spread, full_matrices=False)
        slopes = spread[:, None] * rotation.T / sizes
        start = np.zeros(len(mean) + 1)
        to_fixed = np.eye(len(start))[:, ::-1].copy()  # its last column is for the cuts' error
        to_fixed[:, :-1] = np.vstack([-mean @ slopes, slopes])
        return cls(y, np.ones(len(y)), basis, to_fixed, start, 1.0, 1.0, int(y.max()), sizes**-2)

    def fixed(self, coefficients: np.ndarray) -> np.ndarray:
        """(..., effects) in the trait's units, from coefficients of `basis`."""
        return self.least_squares + self.sd * coefficients.astype(float) @ self.to_fixed.T


def sampler_sets(batch: Batch) -> tuple[dict[int, SamplerSet], dict[int, FitError]]:
    """The sets that can be fitted and those that cannot, by position."""
    usable, failed = {}, {}
    for position, training in enumerate(batch.sets):
        try:
            usable[position] = SamplerSet.of(training)
        except FitError as error:
            failed[position] = error
    return usable, failed


def watched(training: TrainingSet) -> Records:
    """The records whose predictions are checked for convergence."""
    step = -(-len(training.records) // WATCHED)
    return training.held_out if len(training.held_out) else training.records[::step]


def without_rounding(values: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    """A kernel's ascending eigenvalues, with those that are only rounding set to 0."""
    if values[-1] <= ROUNDING * np.abs(diagonal).max():
        raise FitError(ALIKE)
    if values[0] < -MOST_NEGATIVE * values[-1]:
        raise FitError(INDEFINITE)
    return np.where(values > ROUNDING * values[-1], values, 0)
