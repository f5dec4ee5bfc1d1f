"""The additive marker effects behind a model's breeding values."""

from typing import Any

import numpy as np

from dgp.errors import InputError, first_few
from dgp.methods.auto.predictor import AutoPredictor
from dgp.methods.candidates import CandidatePredictor
from dgp.methods.ensemble import EnsemblePredictor
from dgp.methods.mixed.predictors import Blups
from dgp.models.predictors import effects_of_dual
from dgp.models.training import AveragedPredictor, marker_effects
from dgp.notices import inform, warn
from dgp.relationships.population import Population
from dgp.relationships.relations import Genomic
from dgp.selection.contents import Contents, TraitModel
from dgp.selection.ranking import INDEX
from dgp.selection.scoring import training_population


def effects_by_trait(
    model: Contents, names: tuple[str, ...], index: dict[str, float] | None
) -> dict[str, np.ndarray]:
    """Effects per allele copy: of any index first, and then of the named traits or of all."""
    needed = {*names, *(index or ())}
    traits = [trait for trait in model.traits if not names or trait.name in needed]
    found = {
        t.name: t.scale * effects
        for t in traits
        if (effects := additive_effects(model, t)) is not None
    }
    if lacking := [trait.name for trait in traits if trait.name not in found]:
        reason = f"The model has no additive marker effects for {first_few(lacking)}."
        if not found or needed.intersection(lacking):
            raise InputError(f"{reason} Fit it on markers, by a method such as auto or gblup.")
        warn(f"{reason} The crosses are for the other traits.")
    if transformed := [t.name for t in traits if t.transform and t.name in found]:
        if set(transformed).intersection(index or ()):
            raise InputError(
                f"The effects on {first_few(transformed)} are in normal scores, where an index has "
                "weights per unit. Fit the model without a transform."
            )
        warn(f"The means and SDs of {first_few(transformed)} are in normal scores, as transformed.")
    for trait in traits:
        if trait.outcome and trait.name in found:
            scale = trait.outcome.family.scale
            inform(f"The means and SDs of {trait.name} are on the {scale} scale.")
    shown = {name: effects for name, effects in found.items() if not names or name in names}
    if not index:
        return shown
    return {INDEX: np.array(list(index.values())) @ [found[name] for name in index]} | shown


def additive_effects(model: Contents, trait: TraitModel) -> np.ndarray | None:
    """The marker effects that sum to `gebv`, without any dominance or epistasis."""
    if trait.on_pedigree:  # a single step has them, and a pedigree alone has none
        return trait.loci["effect"] if trait.loci else None
    if trait.effects is not None or not trait.predictor or model.training_calls is None:
        return trait.effects
    effects = _of_predictor(trait.predictor, training_population(model))
    return effects if effects is None or trait.structure is None else effects + trait.structure


def _of_predictor(predictor: Any, training: Population) -> np.ndarray | None:
    match predictor:
        case CandidatePredictor(complete=inner) | AveragedPredictor(of_means=inner):
            return _of_predictor(inner, training)
        case EnsemblePredictor(members, weights):
            parts = [_of_predictor(member, training) for member in members]
            return None if any(part is None for part in parts) else weights @ parts
        case AutoPredictor():
            if (effects := _of_predictor(predictor.additive, training)) is not None:
                effects[predictor.loci] += predictor.additive_effects
            return effects
        case Blups(terms=(first, *_), variances=variances):
            match list(first.relations.values()):
                case [Genomic(kernel)]:
                    dual = variances[0] * predictor.dual
                    return effects_of_dual(training, kernel, predictor.individuals, dual)
    return marker_effects(predictor, training)
