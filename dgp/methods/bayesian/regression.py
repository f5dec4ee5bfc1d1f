"""y = Xb + Zβ + e: from training sets to the Gibbs engine, and from chains to a fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from dgp.genotypes.markers import Markers
from dgp.models.batch import Arrays, Batch, Columns, Fit, FitError, Predictor, TrainingSet
from dgp.models.heritability import heritability_draws
from dgp.models.method import Parts
from dgp.models.route import Needs
from dgp.solvers.gibbs.design import Design, dense_design, pattern_design
from dgp.solvers.gibbs.diagnostics import from_draws, from_moments
from dgp.solvers.gibbs.priors import Prior, class_shares, mixture
from dgp.solvers.gibbs.sampler import MarkerSampler
from dgp.solvers.gibbs.schedule import Schedule
from dgp.solvers.gibbs.windows import Windows
from dgp.solvers.simd.lanes import LANES

from .base import ALIKE, Bayesian, SamplerSet, sampler_sets, watched
from .lanes import lanes_of, prediction_draws, ranks_of, stacked
from .predictors import EffectsPredictor, HeldOutPredictor
from .summary import certainty, summarise
from .thresholds import on_one_scale, threshold_draws, with_link
from .windows import cut_windows, window_regions

SAVED_DRAWS = 200  # of all effects, over all chains, in a model for new candidates
TRACED_EFFECTS = 10
HIGHEST_PATTERN_PLOIDY = 8


@dataclass(frozen=True)
class Mixture:
    """(chains, draws) of the prior's parameters, in the units of the trait and the markers."""

    pi: np.ndarray
    slab: np.ndarray
    spike: np.ndarray
    var_e: np.ndarray  # at the mean weight
    marker_variance: float  # M
    n_markers: int
    class_shares: tuple[np.ndarray, ...]  # within the slab, for BayesR


class MarkerRegression(Bayesian):
    """A regression on all markers, whose subclasses differ in the prior of the effects.

    Notes
    -----
    `fit_.effects` has each effect's posterior SD, and its `inclusion` if the prior is a mixture.
    `fit_.regions` has the same for windows of markers, with their `share` of the genetic variance.
    """

    window_markers: PositiveInt = 20
    """The neighbouring markers in each window of the regions. None crosses a chromosome's end."""
    window_bp: PositiveInt | None = None
    """The length of a window in base pairs instead, for the markers that have positions."""

    needs_markers: ClassVar[bool] = True

    def effects_prior(self, n_markers: int, explained: float) -> Prior:
        """The prior of the effects, with BGLR's or GEMMA's priors on the variances."""
        raise NotImplementedError

    def prior(self, n_markers: int) -> Prior:
        prior = self.effects_prior(n_markers, self.prior_share or 0.5)
        return prior if self.prior_share else prior.weakened()

    def hyper_parameters(self, drawn: Mixture) -> Arrays:
        """The draws to report, under the names that the model's literature gives them."""
        raise NotImplementedError

    def model_size(self, inclusion: np.ndarray, positive: np.ndarray) -> float:
        """The size, from each marker's probabilities of the slab and of a positive effect."""
        return float(inclusion.sum())

    def needs(self) -> Needs:
        return Needs("gibbs")

    def _schedule(self, batch: Batch) -> Schedule:
        return self.schedule(-(-SAVED_DRAWS // self.chains) if batch.final else 0)

    def _windows(self, batch: Batch) -> Windows:
        return cut_windows(*batch.population.places(), self.window_markers, self.window_bp)

    def fit_parts(self, batch: Batch) -> Parts:
        (usable, failed), before = sampler_sets(batch), 0
        yield from failed.items()
        for has_classes in False, True:
            alike = [k for k in usable if bool(usable[k].n_cuts) == has_classes]
            for first in range(0, len(alike), LANES):
                scaled = {k: usable[k] for k in alike[first : first + LANES]}
                yield from self._sample(batch, scaled, before + first, has_classes)
            before += len(alike)

    def _sample(
        self, batch: Batch, scaled: dict[int, SamplerSet], before: int, has_classes: bool
    ) -> Parts:
        positions, ranks = list(scaled), ranks_of(batch, list(scaled))
        design, lanes = _design(batch, ranks), lanes_of(batch, scaled, ranks)
        prior = self.prior(int(design.starts[-1]))
        prior = prior.for_liabilities() if has_classes else prior
        kept = self._schedule(batch), self._windows(batch)
        sampler = MarkerSampler(prior, design, len(ranks), lanes, *kept)
        spread = dict(zip(positions, sampler.chains.data.marker_variance, strict=False))
        for k, part in self.run(sampler, batch, positions, before):
            yield k, part if spread[k] else FitError(ALIKE)

    def combine(self, batch: Batch, parts: Sequence[Arrays]) -> Fit:
        markers, training = batch.population.markers, batch.sets[0]
        assert markers is not None
        chains, scaled, schedule = stacked(parts), SamplerSet.of(training), self._schedule(batch)
        predicting = on_one_scale(chains, schedule) if scaled.n_cuts else chains
        unit, total = scaled.sd / _marker_unit(markers), schedule.kept * len(parts)
        effects, squares = chains["sums"].sum(axis=(0, 1)) / total * [[unit], [unit**2]]
        inclusion, positive = chains["counts"].sum(axis=0) / total
        prior = self.prior(markers.n_markers)
        scalars = self._scalars(prior, chains, training, scaled, markers)
        lengths = np.diff(schedule.batch_edges)
        checked = {
            "predictions": from_draws(prediction_draws(training, scaled, predicting)),
            "effects": from_moments(chains["sums"], chains["batch_squares"], lengths),
        }
        sd = np.sqrt(np.maximum(squares - effects**2, 0))
        table = {"marker": np.arange(len(effects)), "effect": effects, "sd": sd}
        fit = Fit(
            _predictor(training, scaled, schedule, predicting, unit, effects, squares),
            "gibbs_patterns" if _has_patterns(markers) else "gibbs_dense",
            effects=table | ({"inclusion": inclusion} if prior.n_free > 1 else {}),
            traces=scalars | _largest_effects(chains, np.abs(effects), unit),
            model_size=self.model_size(inclusion, positive),
            regions=self._regions(
                batch, chains, inclusion if prior.n_free > 1 else None, effects * markers.sd
            ),
            **summarise(scalars, checked),
        )
        return with_link(fit, predicting) if scaled.n_cuts else fit

    def _regions(
        self, batch: Batch, chains: Arrays, inclusion: np.ndarray | None, sizes: np.ndarray
    ) -> Columns:
        """The windows.

        Without `inclusion`, the lead is the marker of largest standardised effect.
        """
        windows, schedule = self._windows(batch), self._schedule(batch)
        total = chains["genetic_variance"][:, schedule.window_draws].sum()
        share = chains["window_variance"].sum(axis=0) / (total or 1)
        if inclusion is None:
            return window_regions(windows, np.abs(sizes), np.full(len(share), np.nan), share)
        occupied = chains["occupied"].mean(axis=0) / schedule.kept
        return window_regions(windows, inclusion, occupied, share)

    def _scalars(
        self,
        prior: Prior,
        chains: Arrays,
        training: TrainingSet,
        scaled: SamplerSet,
        markers: Markers,
    ) -> dict[str, np.ndarray]:
        var_e, var_g = (
            chains[f"{name}_variance"] * scaled.sd**2 for name in ("residual", "genetic")
        )
        marker_variance = float(chains["marker_variance"][0, 0]) * _marker_unit(markers) ** 2
        hyper = tuple(chains["hyper"].transpose(2, 0, 1))
        pi, *variances = mixture(prior, hyper)
        slab, spike = (variance * scaled.sd**2 / marker_variance for variance in variances)
        shares = class_shares(hyper)
        drawn = Mixture(pi, slab, spike, var_e, marker_variance, markers.n_markers, shares)
        return {
            "var_g": var_g,
            **heritability_draws(
                var_g, var_e * scaled.mean_weight, training.records.weight, training.replication
            ),
            **self.hyper_parameters(drawn),
            **({"pi": pi, "n_included": chains["size"]} if prior.n_free > 1 else {}),
            **threshold_draws(chains),
        }


def _has_patterns(markers: Markers) -> bool:
    return markers.hard_calls and (markers.ploidy or np.inf) <= HIGHEST_PATTERN_PLOIDY


def _marker_unit(markers: Markers) -> float:
    """A power of two to divide predictors by, so that any units are safe in float32."""
    return 1.0 if _has_patterns(markers) else float(2 ** np.round(np.log2(markers.sd.max())))


def _design(batch: Batch, ranks: np.ndarray) -> Design:
    """The sampler's markers, for the individuals at these places in the order of IDs."""
    population = batch.population
    assert population.markers is not None
    markers = population.markers.select(population.order)

    def unless_stopped(block: np.ndarray) -> np.ndarray:
        batch.monitor.advance(0)
        return block

    if _has_patterns(markers):
        calls = (unless_stopped(block) for _, block in markers.blocks())
        return pattern_design(calls, markers.mean, ranks)
    unit, blocks = _marker_unit(markers), markers.select(ranks).centred_blocks()
    values = (unless_stopped(np.divide(block, unit, out=block)) for _, block in blocks)
    return dense_design(values, markers.n_markers, len(ranks))


def _predictor(
    training: TrainingSet,
    scaled: SamplerSet,
    schedule: Schedule,
    chains: Arrays,
    unit: float,
    effects: np.ndarray,
    squares: np.ndarray,
) -> Predictor:
    draws = schedule.effect_draws if schedule.most_effect_draws else slice(None)
    shared = (
        scaled.fixed(chains["fixed"].mean(axis=0)),
        effects,
        scaled.fixed(np.concatenate(chains["fixed_draws"][:, draws])),
        chains["residual_variance"][:, draws].ravel() * scaled.sd**2 * scaled.mean_weight,
    )
    if schedule.most_effect_draws:
        effect_draws = np.concatenate(chains["effect_draws"]) * np.float32(unit)
        # Rescale to these draws' total, so that their sampling error cancels in a reliability.
        squares = squares * (np.square(effect_draws, dtype=float).mean() / squares.mean())
        return EffectsPredictor(
            *shared, squares, effect_draws, certainty(chains["genetic_variance"])
        )
    individuals, first = np.unique(watched(training).individual, return_index=True)
    genetic = np.concatenate(chains["genetic"])[:, first] * scaled.sd
    return HeldOutPredictor(*shared, individuals, genetic)


def _largest_effects(chains: Arrays, size: np.ndarray, unit: float) -> dict[str, np.ndarray]:
    """Traces of the largest effects among those that every chain tracked."""
    tracked, draws = chains["tracked"], chains["tracked_draws"].transpose(0, 2, 1)
    common = np.flatnonzero(np.bincount(tracked.ravel()) == len(tracked))
    largest = common[np.argsort(-size[common], kind="stable")[:TRACED_EFFECTS]]
    return {f"effect:{j}": draws[tracked == j].astype(float) * unit for j in largest}
