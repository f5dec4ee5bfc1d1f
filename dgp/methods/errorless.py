"""A fitted model less its intervals and reliabilities, which take most of a prediction's time."""

from dataclasses import replace

from dgp.models.batch import Predictor
from dgp.models.predictors import KernelPredictor, MarkerPredictor, ResidualInterval
from dgp.models.sampled_errors import SampledErrors
from dgp.models.training import AveragedPredictor

from .auto.predictor import AutoPredictor
from .bayesian.gblup import KERNEL, SpectralPredictor
from .bayesian.predictors import EffectsPredictor
from .candidates import CandidatePredictor
from .ensemble import EnsemblePredictor
from .mixed.hybrids import HybridPredictor
from .mixed.predictors import MixedPredictor, ProductPredictor

NO_WIDTH = ResidualInterval(0, 0)


def without_errors(model: Predictor) -> Predictor:
    """One that gives the same `predicted`, `genetic` and `gebv`. Its other columns mean nothing."""
    match model:
        case CandidatePredictor():
            return replace(model, complete=without_errors(model.complete))
        case AveragedPredictor():
            return replace(model, of_means=without_errors(model.of_means))
        case EnsemblePredictor():
            return replace(model, members=tuple(map(without_errors, model.members)))
        case AutoPredictor(additive=MixedPredictor() as mixed):
            dual, trained = mixed.variances[0] * mixed.dual, mixed.individuals
            plain = KernelPredictor(mixed.fixed, model.kernels[0], trained, dual, NO_WIDTH)
            return replace(model, additive=plain)
        case SampledErrors():
            return without_errors(model.plain)
        case HybridPredictor():  # its `gebv` sums several terms, which no other predictor's does
            return model
        case MixedPredictor():
            blups = model.fixed, model.terms, model.variances, model.units, model.dual
            return ProductPredictor(*blups, NO_WIDTH, levels=model.levels)
        case SpectralPredictor():
            return KernelPredictor(model.fixed, KERNEL, model.individuals, model.dual, NO_WIDTH)
        case EffectsPredictor():
            return MarkerPredictor(model.fixed, model.effects, NO_WIDTH)
    return model
