"""The fit of `auto`: each background with its loci, and their average."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dgp.methods.mixed.fitted import doubt_of
from dgp.methods.mixed.gblup import GBLUP
from dgp.methods.mixed.predictors import MixedPredictor
from dgp.methods.mixed.single import genetic_term
from dgp.models.batch import Batch, Fit, FitError, Note, TrainingSet
from dgp.models.method import Fits, Method
from dgp.models.predictors import ResidualInterval
from dgp.models.response import NOTHING_LEFT, Standardized
from dgp.models.route import Needs
from dgp.models.terms import INDIVIDUAL
from dgp.relationships.genomic.kinds import Kernel

from .background import Background
from .findings import findings
from .loci import LociFit
from .predictor import AutoPredictor

# With their prior weights. Large training sets do without the last.
BACKGROUNDS = {
    Kernel("additive"): 2,
    Kernel("gaussian", bandwidth=2.0): 1.5,
    Kernel("gaussian", bandwidth=1.0): 0.5,
}
TEMPER = 1.5  # divides the log-likelihoods: the likeliest background is often not the best
NEGLIGIBLE = 0.02  # a background's weight
ERROR_DRAWS = 25
ONLY_ADDITIVE = Note(
    "design", "the kernel is not in memory, so auto is gblup here, without loci or epistasis"
)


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

    def kernels(self) -> Sequence[Kernel]:
        return [Kernel("additive")]  # the others are functions of it

    def needs(self) -> Needs:
        return Needs("loci", products_suffice=True)

    def fit(self, batch: Batch) -> Fits:
        if batch.route.is_streamed:
            for k, fit in GBLUP(kernel="additive").fit(batch):
                yield (
                    k,
                    replace(fit, notes=[*fit.notes, ONLY_ADDITIVE])
                    if isinstance(fit, Fit)
                    else fit,
                )
            return
        kernels, done = list(BACKGROUNDS)[: 2 if batch.route.solver == "loci_lanczos" else None], 0
        for group in batch.by_layout():
            backgrounds = [Background(batch, batch.sets[group[0]], k) for k in kernels]
            for k in group:
                try:
                    yield k, _fit(batch, batch.sets[k], backgrounds)
                except np.linalg.LinAlgError:
                    yield k, FitError("the relationship matrix is not positive semi-definite")
                except FitError as error:
                    yield k, error
                batch.monitor.advance((done := done + 1) / len(batch.sets))
            del backgrounds


def _fit(batch: Batch, training: TrainingSet, backgrounds: Sequence[Background]) -> Fit:
    response = Standardized.of(training)
    if not response.values.any():
        raise FitError(NOTHING_LEFT)
    fits = [LociFit(background, response.values) for background in backgrounds]
    rng, markers = np.random.default_rng(training.seed), batch.population.markers
    if markers:
        fits[0].search(markers.select(training.records.individual), rng)
    # Given the loci, since large ones would make any trait look additive.
    deviances = np.array([fit.adopt(fits[0]).deviance for fit in fits])
    weights = np.exp((deviances.min() - deviances) / 2 / TEMPER)
    weights *= [BACKGROUNDS[background.kernel] for background in backgrounds]
    weights[weights < NEGLIGIBLE * weights.sum()] = 0
    used = [k for k, weight in enumerate(weights) if weight or not k]
    fits, weights = [fits[k] for k in used], weights[used] / weights.sum()
    for fit in fits[1:] if markers else ():
        fit.follow(fits[0], rng)
    predictor = _predictor(batch, training, response, fits, weights)
    route = "lanczos" if batch.route.solver == "loci_lanczos" else "eigen"
    return Fit(predictor, route, **findings(batch, training, response.sd, fits, weights))


def _predictor(
    batch: Batch,
    training: TrainingSet,
    response: Standardized,
    fits: Sequence[LociFit],
    weights: np.ndarray,
) -> AutoPredictor:
    first, sd = fits[0], response.sd
    shortlist, posterior = first.shortlist, first.posterior
    fixed = np.array([response.fixed + sd * fit.factor.fixed(fit.remainder) for fit in fits])
    duals = sd * np.array([fit.factor.project(fit.remainder) for fit in fits])
    effects = sd / shortlist.unit * np.array([fit.posterior.mean for fit in fits])
    errors = (posterior.draws - posterior.mean)[:: max(len(posterior.draws) // ERROR_DRAWS, 1)]
    return AutoPredictor(
        weights @ fixed,
        tuple(fit.background.kernel for fit in fits),
        weights[:, None] * duals,
        shortlist.markers,
        weights @ effects,
        _interval(training, sd, fits, weights),
        _additive(batch, training, sd, first, fixed[0], duals[0]),
        effects[0],
        sd / shortlist.unit * errors,
        sd * first.factor.project(shortlist.calls @ errors.T).T,
        sd**2 * float(np.var(shortlist.calls @ posterior.draws.T, axis=0).mean()),
    )


def _interval(
    training: TrainingSet, sd: float, fits: Sequence[LociFit], weights: np.ndarray
) -> ResidualInterval:
    """From each record left out of the backgrounds, and widened since the loci have seen it."""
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
