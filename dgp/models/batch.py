"""What a method is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

import numpy as np

from dgp.io.fingerprints import fingerprint
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.population import Population, Targets
from dgp.solvers.linear.operators import Operator, Problem
from dgp.study.families import CONTINUOUS, Family

from .heritability import Replication
from .route import Route
from .terms import INDIVIDUAL, Levels, LevelTerm

if TYPE_CHECKING:
    from dgp.solvers.links import Link

Arrays = Mapping[str, np.ndarray]
Columns = Mapping[str, Any]  # a table: equally long sequences by column name


@dataclass(frozen=True)
class Records:
    individual: np.ndarray  # (records,) positions in the population, or -1 for a check
    design: np.ndarray  # (records, effects): the intercept, then covariates
    weight: np.ndarray  # (records,): a record's residual variance is sigma² / weight
    level: Levels = field(default_factory=dict)  # of the trial's other factors; -1 where unknown

    def __len__(self) -> int:
        return len(self.individual)

    def __getitem__(self, rows: np.ndarray | slice) -> "Records":
        level = {factor: levels[rows] for factor, levels in self.level.items()}
        return Records(self.individual[rows], self.design[rows], self.weight[rows], level)

    def levels(self, factors: Sequence[str]) -> Levels:
        known, unknown = {**self.level, INDIVIDUAL: self.individual}, np.full(len(self), -1)
        return {factor: known.get(factor, unknown) for factor in factors}

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Individuals, design and weights: all that describes records without repeats or terms."""
        return self.individual, self.design, self.weight

    @property
    def are_replicated(self) -> bool:
        """Whether any individual has several records. All the checks count as one individual."""
        return len(np.unique(self.individual)) < len(self)


@dataclass(frozen=True)
class LevelEffects:
    """The effect of each level, by factor. It is NaN for a fixed level that training lacked."""

    values: Mapping[str, np.ndarray] = field(default_factory=dict)

    def on(self, records: Records) -> np.ndarray:
        """The sum of each record's level effects. An unknown level counts as an average one."""
        total, levels = np.zeros(len(records)), records.levels(list(self.values))
        for factor, values in self.values.items():
            total += np.nan_to_num(np.append(values, 0))[levels[factor]]
        return total


class Parentage(NamedTuple):
    parents: np.ndarray  # their IDs
    pools: np.ndarray  # the column that each is in, or "" if they are one pool
    pairs: np.ndarray  # (individuals, 2), as positions among them
    kinship: np.ndarray  # among them


@dataclass(frozen=True)
class Setting:
    """The context that a few methods need: environments, other traits, or hybrids' parents."""

    trait: str = ""
    environment: str = ""  # the factor that names the trials, if one does
    # The levels of that factor, and then the environments that only have covariates.
    environments: tuple[str, ...] = ("",)
    covariates: np.ndarray | None = None  # (environments, covariates), standardised
    # For a method that `reads_traits`. Only secondary traits have records of held-out individuals.
    other_traits: Mapping[str, "TrainingSet"] = field(default_factory=dict)
    hybrids: Parentage | None = None


@dataclass(frozen=True)
class TrainingSet:
    """One cell's training records. Held-out phenotypes are not here, so they cannot leak.

    Records are in the order of their IDs and the design has full rank. Unless the method
    declares `repeated_records`, an individual has one record, and there are no checks or `terms`.
    """

    records: Records
    response: np.ndarray
    held_out: Records  # what a sweep will ask the fit to predict
    seed: int  # of this cell, for a method's own draws
    split_seed: int  # shared by a fold's traits, so that their inner folds are the same
    part: int = 0  # the chain or grid point, for a method that fans out
    replication: Replication | None = None  # where each record is the mean of an individual's
    terms: tuple[LevelTerm, ...] = ()  # of the trial's design
    key: str = ""  # of its cell in a run, which names its checkpoints
    setting: Setting = field(default_factory=Setting)
    # One of the method's `families`. Unless it is continuous, weights are 1, and a response is a
    # count or a class's position. Every class then has a record.
    family: Family = CONTINUOUS

    def start_link(self, variance: float = 0) -> "tuple[Link, float]":
        """The family's link and intercept, fitted with no predictor but a latent `variance`."""
        from dgp.solvers.links import Log, Probit

        return (Probit if self.family.classes else Log).start(self.response, variance)

    def problem(self, held_out: np.ndarray | bool = False) -> Problem:
        """This set as the iterative solvers take it. Records marked `held_out` get weight 0."""
        records = self.records
        weight = np.where(held_out, 0, records.weight)
        return Problem(records.individual, records.design, weight, self.response)

    def mean_diagonal(self, population: Population, kernel: Kernel) -> float:
        """The mean diagonal of the weighted kernel among these records: the unit of a penalty."""
        diagonal = population.diagonal(kernel, self.records.individual)
        return float(np.mean(diagonal * self.records.weight))

    def inner_folds(self, n_folds: int) -> np.ndarray:
        """Each record's inner fold, from 0. There are fewer folds where records are too few."""
        return np.random.default_rng(self.split_seed).permutation(len(self.records)) % n_folds

    @property
    def layout(self) -> str:
        """A key that is equal for sets that differ only in their response and so can share work."""
        return fingerprint(self.split_seed, *self.records.arrays, *self.records.level.values())


class Monitor:
    """How a long fit reports progress and saves checkpoints. This base class does nothing."""

    checkpoint_seconds = float("inf")

    def advance(self, done: float) -> None:
        """Report the share of the batch that is done. Raises if the run has been stopped."""

    def watching(self, operator: Operator) -> Operator:
        """Wrap `operator` so that each product first checks whether the run has been stopped."""

        def times(block: Any) -> Any:
            self.advance(0)
            return operator.times(block)

        return replace(operator, times=times, tick=lambda: self.advance(0))

    def save(self, training: TrainingSet, state: Arrays) -> None:
        """Keep the state of one part of one cell, for `load` in a later run."""

    def load(self, training: TrainingSet) -> Arrays | None:
        return None


@dataclass(frozen=True)
class Batch:
    """Training sets on one population, to be fitted together."""

    population: Population
    sets: Sequence[TrainingSet]
    final: bool = False  # the fits must predict any candidate, not just their `held_out` records
    monitor: Monitor = field(default_factory=Monitor)
    route: Route = field(default_factory=Route)

    def by_layout(self) -> list[list[int]]:
        """Positions of the sets, grouped by `TrainingSet.layout`."""
        groups: dict[str, list[int]] = {}
        for position, training in enumerate(self.sets):
            groups.setdefault(training.layout, []).append(position)
        return list(groups.values())


@dataclass(frozen=True)
class Prediction:
    """Predictions for some records. `lower` and `upper` bound a phenotype's 90% interval."""

    predicted: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    genetic: np.ndarray  # `predicted` without the fixed effects
    gebv: np.ndarray  # the additive part of `genetic`, where the model separates it
    pev: np.ndarray | None = None  # the error variance of `gebv`, where the model defines it
    variance: np.ndarray | None = None  # of the breeding value itself, before any records
    certainty: float = 1.0  # the squared mean of the genetic SD's posterior, over its mean square
    probabilities: np.ndarray | None = None  # (classes, records), once an `Outcome` has given them

    def moved(self, effects: np.ndarray) -> "Prediction":
        """A copy with these non-genetic effects added to the prediction and its interval."""
        names = "predicted", "lower", "upper"
        return replace(self, **{name: getattr(self, name) + effects for name in names})

    @property
    def reliability(self) -> np.ndarray | None:
        """The squared accuracy that the model expects of each breeding value."""
        if self.pev is None or self.variance is None:
            return None
        resolved = self.certainty * np.maximum(self.variance - self.pev, 0)
        return resolved / np.maximum(self.variance, np.finfo(float).tiny)


class Predictor(Protocol):
    """A fitted model: a dataclass of arrays, numbers, kernels and other such dataclasses."""

    def predict(self, targets: Targets, records: Records) -> Prediction: ...


@dataclass(frozen=True)
class ErrorDraws:
    """Simulated effects per allele copy, as (draws, markers), for `SampledErrors`."""

    estimates: np.ndarray
    errors: np.ndarray
    variances: np.ndarray  # of the effects, a priori
    doubt: float  # what their variance lacks of its standard error, as a share of it
    # The errors of any other effects in the breeding value, and the variance that they add.
    further_errors: np.ndarray
    further_variance: float = 0.0


@dataclass(frozen=True)
class Calibration:
    """A record's latent value has the mean intercept + slope × predicted, and this variance."""

    intercept: float
    slope: float
    variance: float


@dataclass(frozen=True)
class Note:
    """Something to know before trusting a fit. The message says what to change."""

    kind: Literal["boundary", "grid_end", "not_converged", "design"]
    message: str


@dataclass(frozen=True)
class Fit:
    """One training set's model, and its rows of the result tables."""

    predictor: Predictor
    route: str  # the solver that was used
    parameters: Mapping[str, float] = field(default_factory=dict)
    standard_errors: Mapping[str, float] = field(default_factory=dict)  # of some `parameters`
    tuning: Columns | None = None  # the grid's parameters, `score` (mean squared error), `chosen`
    effects: Columns | None = None  # `marker` (a position), `effect`; maybe `sd`, `inclusion`
    diagnostics: Columns | None = None  # `quantity`, `rhat`, `ess`
    traces: Arrays | None = None  # (chains, draws) by name; `effect:J` is marker J's
    model_size: float | None = None
    notes: Sequence[Note] = ()
    regions: Columns | None = None  # windows and credible sets, as `regions.py` describes them
    tables: Mapping[str, Columns] = field(default_factory=dict)  # others, such as `covariances`
    error_draws: ErrorDraws | None = None  # where the predictor itself has no reliabilities
    # For classes and counts. Without a calibration, the predictor itself gives latent values.
    link: "Link | None" = None
    calibration: Calibration | None = None


class FitError(RuntimeError):
    """One training set could not be fitted. Yield it in place of a fit, to spare the others."""
