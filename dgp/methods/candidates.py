"""What a final model needs for new candidates: a base for their values, and their missing calls.

A missing call takes the marker's mean. That makes a candidate look average, and so well known,
while its prediction loses what the call would have added. Let the genome be cut into windows, the
w-th holding D_w of D = sum(effect² × marker variance), and let a candidate lack a share m_w of
that. If predictions from all calls have variance R, then what the candidate's lacks has variance

    R sum(m_w² D_w / D) + sum(m_w (1 - m_w) D_w),

and what it keeps has the same with 1 - m_w for m_w. The first sum serves linked markers, which
stand in for each other, and the second independent ones.
"""

from dataclasses import dataclass, replace

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.models.batch import ErrorDraws, Prediction, Predictor, Records
from dgp.models.predictors import KernelPredictor, MarkerPredictor, widened
from dgp.models.sampled_errors import SampledErrors
from dgp.models.training import AveragedPredictor, marker_effects
from dgp.relationships.crosses import CrossMarkers
from dgp.relationships.population import Population, Targets

from .ensemble import EnsemblePredictor
from .mixed.predictors import ProductPredictor

WINDOWS = 32
SAMPLE = 256  # training individuals, which are enough for a variance
AT_ONCE = 2048


@dataclass(frozen=True)
class CandidatePredictor:
    """A predictor whose values are centred, and whose errors allow for missing calls."""

    complete: Predictor  # for candidates that are as well genotyped as the training set
    gebv_mean: float
    genetic_mean: float
    marker_variances: np.ndarray  # effect² × marker variance
    predicted_variance: float  # of `gebv` among the training individuals
    genetic_variance: float  # of their true breeding values, where the model has one
    further_variance: float  # of dominance and epistasis

    def predict(self, targets: Targets, records: Records) -> Prediction:
        assert targets.markers is not None
        found = self.complete.predict(targets, records)
        found = replace(
            found, gebv=found.gebv - self.gebv_mean, genetic=found.genetic - self.genetic_mean
        )
        window = np.arange(len(self.marker_variances)) * WINDOWS // len(self.marker_variances)
        sizes = np.bincount(window, self.marker_variances, WINDOWS)
        weights = self.marker_variances / np.where(sizes > 0, sizes, 1)[window]
        overall, missing = _missing_shares(
            targets.markers.select(records.individual), window, weights
        )
        if not overall.any():
            return found
        shares = sizes / (sizes.sum() or 1)
        # A share of a few markers varies by chance, which its square must not count again.
        chance = np.minimum(np.bincount(window, weights**2, WINDOWS), 0.999)[:, None]
        mixed = missing * (1 - missing) / (1 - chance)
        lost, scatter = shares @ (missing**2 - chance * mixed), sizes @ mixed
        if found.pev is None or found.variance is None:
            return widened(found, np.maximum(self.predicted_variance * lost + scatter, 0))
        unexplained = max(self.genetic_variance - sizes.sum(), 0)
        variance = found.variance + sizes @ missing + overall * unexplained
        kept = np.maximum(shares @ ((1 - missing) ** 2 - chance * mixed), 1e-9)
        whole = np.clip((found.variance - found.pev - scatter) / kept, 0, variance)  # R
        added = np.maximum(variance - whole * (1 - lost) + scatter - found.pev, 0) * (overall > 0)
        found = replace(found, pev=found.pev + added, variance=variance)
        return widened(found, added + self.further_variance * (1 - (1 - overall) ** 2))


def _missing_shares(
    markers: Markers, window: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's share of missing calls beyond the training set's, overall and by window."""
    if isinstance(markers, CrossMarkers):
        parents, pairs = markers.parents()
        overall, missing = _missing_shares(parents, window, weights)
        return overall[pairs].mean(axis=-1), missing[:, pairs].mean(axis=-1)
    counts, sums = np.zeros(markers.n_individuals), np.zeros((WINDOWS, markers.n_individuals))
    for span, calls in markers.blocks():
        if (absent := calls < 0 if markers.hard_calls else np.isnan(calls)).any():
            counts += np.count_nonzero(absent, axis=0)
            for number in np.unique(window[span]):
                rows = window[span] == number
                sums[number] += weights[span][rows].astype(np.float32) @ absent[rows]
    share, usual = counts / markers.n_markers, markers.missing_share
    excess = np.maximum(share - usual, 0) / (1 - usual)
    return excess, np.minimum(sums * excess / np.where(share > 0, share, 1), 1)


def by_effects(predictor: Predictor, effects: np.ndarray | None) -> Predictor:
    """Turn a linear kernel's model into marker effects, which need no training genotypes."""
    if isinstance(predictor, AveragedPredictor):
        return AveragedPredictor(by_effects(predictor.of_means, effects), predictor.averaging)
    if isinstance(predictor, KernelPredictor) and effects is not None:
        return MarkerPredictor(predictor.fixed, effects, predictor.interval)
    if isinstance(predictor, ProductPredictor) and effects is not None:
        return predictor.by_effects(effects)
    return predictor


def for_candidates(
    predictor: Predictor,
    population: Population,
    training: Records,
    effects: np.ndarray | None = None,
    draws: ErrorDraws | None = None,
) -> Predictor:
    """Wrap `predictor`, or each of its members, in a `CandidatePredictor`.

    `training` are the records that it was fitted to, before any averaging. `effects` are its
    marker effects, if they are at hand, and `draws` those of its fit.
    """
    if isinstance(predictor, AveragedPredictor):
        averaged = predictor.averaging.records(training[:1])
        of_means = for_candidates(predictor.of_means, population, averaged, effects, draws)
        return replace(predictor, of_means=of_means)
    if isinstance(predictor, EnsemblePredictor):
        members = (for_candidates(member, population, training) for member in predictor.members)
        return replace(predictor, members=tuple(members))
    markers = population.markers
    effects = marker_effects(predictor, population) if effects is None else effects
    assert markers is not None
    # A linear model is centred already, as the markers are.
    rows = population.order[:: 1 if effects is None else -(-population.size // SAMPLE)]
    gebv, genetic, variance = training_values(predictor, population, training, rows)
    complete = SampledErrors(predictor, draws) if draws else predictor
    if draws:
        sample = rows[:: -(-len(rows) // SAMPLE)]
        variance = training_values(complete, population, training, sample)[2]
    means = (0.0, 0.0)
    if effects is None:
        means = float(gebv.mean()), float(genetic.mean())
        effects = _nearest_effects(predictor, markers, rows, gebv - gebv.mean())
    return CandidatePredictor(
        complete,
        *means,
        marker_variances=(effects * markers.sd) ** 2,
        predicted_variance=float(gebv.var()),
        genetic_variance=float(variance.mean()),
        further_variance=getattr(predictor, "further_variance", 0.0),
    )


def training_values(
    predictor: Predictor, population: Population, training: Records, rows: np.ndarray
) -> np.ndarray:
    """The `gebv`, `genetic` and `variance` (or 0) of these individuals of the population."""
    found = []
    for block in np.array_split(rows, -(-len(rows) // AT_ONCE)):
        records = replace(training[np.zeros_like(block)], individual=block, level={})
        p = predictor.predict(population, records)
        variance = np.zeros(len(block)) if p.variance is None else p.variance
        found.append([p.gebv, p.genetic, variance])
    return np.hstack(found)


def _nearest_effects(
    predictor: Predictor, markers: Markers, rows: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Marker effects that approximate `values`, for a model that is not linear.

    Their direction is a kernel model's linear term, or else the markers' covariances with `values`.
    """
    individuals, dual = getattr(predictor, "individuals", rows), getattr(predictor, "dual", values)
    direction = markers.select(individuals).products(dual)
    scores = markers.select(rows).scores(direction)
    return direction * (scores @ values) / (scores @ scores or 1)
