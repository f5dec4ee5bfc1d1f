"""The fit of `auto`: each background with its loci, and their average."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from dgp.methods.mixed.fitted import doubt_of
from dgp.methods.mixed.predictors import MixedPredictor
from dgp.methods.mixed.single import genetic_term
from dgp.models.batch import Batch, ErrorDraws, Fit, FitError, Note, Predictor, TrainingSet
from dgp.models.method import Fits, Method
from dgp.models.predictors import (
    KernelPredictor,
    MarkerPredictor,
    ResidualInterval,
    effects_of_dual,
)
from dgp.models.response import NOTHING_LEFT, Standardized
from dgp.models.route import Needs
from dgp.models.terms import INDIVIDUAL
from dgp.relationships.genomic.kinds import Kernel
from dgp.solvers.linear.mixed import INDEFINITE, Factor, NotConverged
from dgp.study.families import LINKED, Kind

from .background import Background, StreamedBackground, backgrounds_by_set
from .findings import findings
from .loci import LociFit
from .predictor import AutoPredictor

# The backgrounds and their prior weights. Large training sets skip the last.
BACKGROUNDS = {
    Kernel("additive"): 2,
    Kernel("gaussian", bandwidth=2.0): 1.5,
    Kernel("gaussian", bandwidth=1.0): 0.5,
}
TEMPER = 1.5  # divides the log-likelihoods: the likeliest background is often not the best
NEGLIGIBLE = 0.02  # a background's weight
ERROR_DRAWS = 25
ONLY_ADDITIVE = Note("design", "on so many individuals, auto tries the additive background alone")


class Auto(Method):
    """Large loci on a background that may be additive or not, with nothing to set.

        y = F b + Σ_l Z β_l + g + e,   g ~ N(0, var_g K)

    Each of up to 60 loci β_l is one normal effect at one marker, and their number and sizes are
    learnt. The model is fitted with K the additive kernel and with Gaussian ones, which allow
    for epistasis and dominance. The prediction averages them by their likelihoods. Breeding
    values and reliabilities are those of the additive one, loci included.

    Attributes
    ----------
    heritability_ : float
        The additive model's genetic share of a typical training record's variance.
    var_g_ : float
        The variance of that model's background, per unit of the additive kernel.
    var_e_ : float
        Its residual variance, for a record of weight 1.
    large_loci_ : float
        The number of 95% credible sets, which `fit_.regions` lists.
    non_additive_ : float
        The share of the genetic variance that the averaged model finds not to be additive.

    Examples
    --------
    >>> model = dgp.Auto().fit(X[:80], y[:80])
    >>> model.large_loci_ > 0 and model.score(X[80:], y[80:]) > 0.5
    True
    """

    families: ClassVar[tuple[Kind, ...]] = LINKED

    def kernels(self) -> Sequence[Kernel]:
        return [Kernel("additive")]  # the others are functions of it

    def needs(self) -> Needs:
        return Needs("loci", products_suffice=True)

    def fit(self, batch: Batch) -> Fits:
        kernels = list(BACKGROUNDS)[: 3 if batch.route.solver in ("loci_eigen", "direct") else 2]
        for done, (k, backgrounds) in enumerate(backgrounds_by_set(batch, kernels), 1):
            try:
                yield k, _fit(batch, batch.sets[k], backgrounds)
            except np.linalg.LinAlgError:
                yield k, FitError(INDEFINITE)
            except (FitError, NotConverged) as error:
                yield k, FitError(str(error))
            batch.monitor.advance(done / len(batch.sets))


def _fit(batch: Batch, training: TrainingSet, backgrounds: Sequence[Background]) -> Fit:
    if not backgrounds:
        raise FitError(NOTHING_LEFT)
    rng, markers = np.random.default_rng(training.seed), batch.population.markers
    markers = markers and markers.select(training.records.individual)
    working, is_linked = training, not training.family.is_continuous
    if is_linked:
        from . import linked

        working = linked.working_set(training, backgrounds[0], markers, rng)
    response = Standardized.of(working)
    if not response.values.any():
        raise FitError(NOTHING_LEFT)
    fits = [LociFit(background, response.values) for background in backgrounds]
    if markers:
        fits[0].search(markers, rng, tempers=not is_linked)
    fits, weights = _weighed(fits, rng if markers else None)
    link, factor = None, 1.0
    if is_linked:
        response, link, interval, factor = linked.latent(training, working, response, fits, weights)
    else:
        interval = _interval(training, response.sd, fits, weights)
    predictor = _predictor(batch, training, response, fits, weights, interval)
    route = "eigen" if len(backgrounds) == 3 else f"lanczos{batch.route.place}"
    tables = findings(
        batch, training, response.sd, fits, weights, link.noise if link else None, factor
    )
    found = Fit(predictor, route, **tables, link=link)
    if batch.route.error_draws:
        found = replace(found, error_draws=_error_draws(batch, response.sd, fits[0], predictor))
    if batch.route.is_in_marker_space:
        found = replace(found, predictor=_by_effects(batch, predictor))
    return found if batch.route.may_factorise else replace(found, notes=[ONLY_ADDITIVE])


def _weighed(
    fits: list[LociFit], rng: np.random.Generator | None
) -> tuple[list[LociFit], np.ndarray]:
    """The backgrounds that matter, and their weights. With `rng`, each samples its own loci."""
    if len(fits) == 1:
        return fits, np.ones(1)
    # Given the loci, since large ones would make any trait look additive.
    deviances = np.array([fit.adopt(fits[0]).deviance for fit in fits])
    weights = np.exp((deviances.min() - deviances) / 2 / TEMPER)
    weights *= [BACKGROUNDS[fit.background.kernel] for fit in fits]
    weights[weights < NEGLIGIBLE * weights.sum()] = 0
    used = [k for k, weight in enumerate(weights) if weight or not k]
    fits, weights = [fits[k] for k in used], weights[used] / weights.sum()
    if rng:
        for fit in fits[1:]:
            fit.follow(fits[0], rng)
    return fits, weights


def _by_effects(batch: Batch, additive: AutoPredictor) -> Predictor:
    """Turn a final, purely additive model into marker effects, which need no genotypes."""
    if not batch.final:
        return additive
    effects = _total_effects(batch, additive, additive.duals[0], additive.effects)
    return MarkerPredictor(additive.fixed, effects, additive.interval)


def _total_effects(
    batch: Batch, predictor: AutoPredictor, dual: np.ndarray, of_loci: np.ndarray
) -> np.ndarray:
    rows = predictor.additive.individuals
    effects = effects_of_dual(batch.population, predictor.kernels[0], rows, dual)
    assert effects is not None
    effects[..., predictor.loci] += of_loci
    return effects


def _error_draws(
    batch: Batch, sd: float, fit: LociFit, predictor: AutoPredictor
) -> ErrorDraws | None:
    """Error draws of the additive background, with the errors of the loci added."""
    assert isinstance(fit.background, StreamedBackground)
    genetic, ratio = sd**2 * fit.genetic, fit.factor.residual
    se = np.sqrt(fit.variances.likelihood.variance_covariance(ratio, genetic)[0, 0])
    if not (draws := fit.background.terms.error_draws(genetic * np.array([1, ratio]), se)):
        return None
    errors = _total_effects(batch, predictor, -predictor.dual_errors, predictor.effect_errors)
    variance = predictor.loci_variance
    return replace(draws, further_errors=errors.astype(np.float32), further_variance=variance)


def _predictor(
    batch: Batch,
    training: TrainingSet,
    response: Standardized,
    fits: Sequence[LociFit],
    weights: np.ndarray,
    interval: ResidualInterval,
) -> AutoPredictor:
    first, sd = fits[0], response.sd
    shortlist, posterior = first.shortlist, first.posterior
    fixed = np.array([response.fixed + sd * fit.factor.fixed(fit.remainder) for fit in fits])
    duals = sd * np.array([fit.factor.project(fit.remainder) for fit in fits])
    effects = sd / shortlist.unit * np.array([fit.posterior.mean for fit in fits])
    errors = (posterior.draws - posterior.mean)[:: max(len(posterior.draws) // ERROR_DRAWS, 1)]
    rows = training.records.individual
    if isinstance(first.factor, Factor):
        additive: MixedPredictor | KernelPredictor = _additive(
            batch, training, sd, first, fixed[0], duals[0]
        )
    else:
        additive = KernelPredictor(fixed[0], first.background.kernel, rows, duals[0], interval)
        errors = errors if batch.route.error_draws else errors[:0]
    return AutoPredictor(
        weights @ fixed,
        tuple(fit.background.kernel for fit in fits),
        weights[:, None] * duals,
        shortlist.markers,
        weights @ effects,
        interval,
        additive,
        effects[0],
        sd / shortlist.unit * errors,
        sd * first.factor.project(shortlist.calls @ errors.T).T,
        sd**2 * float(np.var(shortlist.calls @ posterior.draws.T, axis=0).mean()),
    )


def _interval(
    training: TrainingSet, sd: float, fits: Sequence[LociFit], weights: np.ndarray
) -> ResidualInterval:
    """The interval from leave-one-out errors, widened because the loci saw every record."""
    errors = weights @ [fit.left_out_errors() for fit in fits]
    used = min(weights @ [fit.degrees() for fit in fits] / training.problem().degrees, 0.5)
    errors, scored = errors * sd * np.sqrt((1 + used) / (1 - used)), ~np.isnan(errors)
    return ResidualInterval.of(errors[scored], training.records.weight[scored])


def _additive(
    batch: Batch,
    training: TrainingSet,
    sd: float,
    fit: LociFit,
    fixed: np.ndarray,
    dual: np.ndarray,
) -> MixedPredictor:
    term, units = genetic_term(fit.background.kernel), {INDIVIDUAL: training.records.individual}
    genetic, ratio = sd**2 * fit.genetic, fit.factor.residual
    se = np.sqrt(fit.variances.likelihood.variance_covariance(ratio, genetic)[0, 0])
    assert isinstance(fit.factor, Factor)
    return MixedPredictor(
        fixed,
        (term,),
        np.array([genetic]),
        units,
        dual / genetic,
        fit.factor.errors(genetic),
        genetic * np.array([1, ratio]),
        doubt_of(batch.population, term, units, sd * fit.remainder, genetic, se),
        column_means=None,
    )
