"""Bayesian GBLUP of classes, as a regression on the kernel's principal components.

With K = U diag(d) U', the genetic values are U √d β, with β ~ N(0, var_g I). So the chains are
those of a marker model. The components are of the training and the held-out individuals together,
which involves no phenotype and lets all folds share one decomposition and one sweep.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dgp.io.fingerprints import fingerprint
from dgp.models.batch import Arrays, Batch, Fit, FitError, Prediction, Records
from dgp.models.heritability import heritability_draws
from dgp.models.method import Parts
from dgp.models.predictors import effects_of_dual
from dgp.relationships.population import Population, Targets
from dgp.solvers.gibbs.design import dense_design
from dgp.solvers.gibbs.diagnostics import from_draws
from dgp.solvers.gibbs.priors import Prior
from dgp.solvers.gibbs.sampler import MarkerSampler
from dgp.solvers.gibbs.windows import NO_WINDOWS
from dgp.solvers.simd.lanes import LANES

from .base import ALIKE, KERNEL, Bayesian, SamplerSet, without_rounding
from .lanes import lanes_of, prediction_draws, ranks_of, stacked
from .predictors import MarkerPosterior
from .summary import certainty, summarise
from .thresholds import on_one_scale, threshold_draws, with_link

DECOMPOSITION = ("whitener", "centre", "unit")  # which the first chain carries


@dataclass(frozen=True)
class ComponentsPredictor(MarkerPosterior):
    """`effects` are β. An individual with the kernel row k has the components a = k'U / √d.

    Its genetic value is a'β, and a part of variance var_g (k₀ - a'a) of which no record tells.
    """

    individuals: np.ndarray
    whitener: np.ndarray  # U / √d
    effect_draws: np.ndarray  # (draws, components)
    var_g: np.ndarray  # (draws,)
    certainty: float

    def predict(self, targets: Targets, records: Records) -> Prediction:
        components = targets.between(KERNEL, records.individual, self.individuals) @ self.whitener
        diagonal = targets.diagonal(KERNEL, records.individual)
        untold = np.maximum(diagonal - np.vecdot(components, components), 0)
        genetic, draws = components @ self.effects, self.effect_draws @ components.T
        prediction = self.around(genetic, draws, records, np.outer(self.var_g, untold))
        pev = draws.var(axis=0) + self.var_g.mean() * untold
        variance = self.var_g.mean() * diagonal
        return replace(prediction, pev=pev, variance=variance, certainty=self.certainty)

    def marker_effects(self, population: Population) -> np.ndarray | None:
        return effects_of_dual(population, KERNEL, self.individuals, self.whitener @ self.effects)


def sample(method: Bayesian, prior: Prior, batch: Batch, scaled: Mapping[int, SamplerSet]) -> Parts:
    """The chains of these sets, which are the batch's first."""
    groups: dict[str, list[int]] = {}
    before = 0
    for k in scaled:
        groups.setdefault(fingerprint(ranks_of(batch, [k])), []).append(k)
    for positions in groups.values():
        try:
            yield from _sample_alike(
                method, prior, batch, {k: scaled[k] for k in positions}, before
            )
        except FitError as error:
            yield from dict.fromkeys(positions, error).items()
        before += len(positions)


def _sample_alike(
    method: Bayesian, prior: Prior, batch: Batch, scaled: Mapping[int, SamplerSet], before: int
) -> Parts:
    """Sample sets that have the same individuals, counting training and held-out records."""
    ranks = ranks_of(batch, list(scaled))
    individuals = batch.population.order[ranks]
    values, vectors = np.linalg.eigh(batch.population.among(KERNEL, individuals))
    values = without_rounding(values, batch.population.diagonal(KERNEL, individuals))
    values = values[values > 0]
    vectors, root, unit = vectors[:, -len(values) :], np.sqrt(values), np.sqrt(values.mean())
    # Centred, since the cuts could otherwise move only together with the first component.
    means = vectors.mean(axis=0)
    columns = (((v - m) * (r / unit))[None] for v, m, r in zip(vectors.T, means, root, strict=True))
    design = dense_design(columns, len(values), len(ranks))
    vectors /= root
    shared = dict(zip(DECOMPOSITION, (vectors, means * root, np.array(unit)), strict=True))
    schedule = method.schedule(method.draws)
    for first in range(0, len(scaled), LANES):
        positions = list(scaled)[first : first + LANES]
        lanes = lanes_of(batch, {k: scaled[k] for k in positions}, ranks)
        sampler = MarkerSampler(prior, design, len(ranks), lanes, schedule, NO_WINDOWS)
        spread = dict(zip(positions, sampler.chains.data.marker_variance, strict=False))
        for k, part in method.run(sampler, batch, positions, before + first):
            if batch.sets[k].part == 0 and not isinstance(part, FitError):
                part = {**part, **shared}
            yield k, part if spread[k] else FitError(ALIKE)
        del sampler


def combine(method: Bayesian, batch: Batch, parts: Sequence[Arrays]) -> Fit:
    training, schedule = batch.sets[0], method.schedule(method.draws)
    first = dict(parts[0])
    whitener, centre, unit = map(first.pop, DECOMPOSITION)
    chains, scaled = stacked([first, *parts[1:]]), SamplerSet.of(training)
    total, var_e = np.exp(chains["hyper"][..., 0]), chains["residual_variance"]
    var_g = total / (chains["marker_variance"] * unit**2)
    scalars = {"var_g": var_g, **heritability_draws(total, var_e, scaled.weight, None)}
    scalars |= threshold_draws(chains)
    chains = on_one_scale(chains, schedule)
    effects = chains["sums"][:, :, 0].sum(axis=(0, 1)) / (schedule.kept * len(parts) * unit)
    effect_draws = np.concatenate(chains["effect_draws"]) / np.float32(unit)
    fixed_draws = scaled.fixed(np.concatenate(chains["fixed_draws"]))
    fixed, var_e = fixed_draws.mean(axis=0), chains["residual_variance"].ravel()
    fixed[0] -= effects @ centre
    fixed_draws[:, 0] -= effect_draws @ centre
    predictor = ComponentsPredictor(
        *(fixed, effects, fixed_draws, var_e),
        individuals=batch.population.order[ranks_of(batch, [0])],
        whitener=whitener,
        effect_draws=effect_draws,
        var_g=var_g.ravel() * var_e,
        certainty=certainty(var_g),
    )
    checked = {"predictions": from_draws(prediction_draws(training, scaled, chains))}
    fit = Fit(predictor, "gibbs_components", traces=scalars, **summarise(scalars, checked))
    return with_link(fit, chains)
