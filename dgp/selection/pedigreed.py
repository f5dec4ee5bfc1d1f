"""Final fits to a data set with a pedigree. The model gives everyone in it a value.

Such a model's individuals are the genotyped, and then the rest of the pedigree.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dgp.errors import first_few
from dgp.methods.mixed.predictors import Blups, ProductPredictor
from dgp.methods.registry import name_of
from dgp.models.batch import Fit
from dgp.models.method import Method
from dgp.models.predictors import KernelPredictor
from dgp.models.terms import INDIVIDUAL, distinct
from dgp.notices import warn
from dgp.planning.parts import NONE_GENOTYPED
from dgp.relationships.genomic.coding import divisor
from dgp.relationships.layout import Fields
from dgp.relationships.pedigree.kinship import NO_MARKERS, Kinship
from dgp.relationships.pedigree.relatives import Relatives
from dgp.study.ancestry import Herd
from dgp.study.loading import Loaded
from dgp.sweep.fold import Fold

from .across import ALL
from .contents import Individuals, OnPedigree, Phenotyped, TraitModel
from .final_fits import TraitFit, refusal
from .model import Model
from .scoring import score_individuals
from .values import relatives_values

Methods = dict[str, Method]  # by trait


def divided(
    methods: Mapping[str, Method], loaded: Loaded, refused: dict[str, str]
) -> tuple[Methods, Loaded, Methods]:
    """Split the methods. Returns those that need markers, their data, and those on the pedigree."""
    assert loaded.herd
    found = {trait: method.on_pedigree() for trait, method in methods.items()}
    on_pedigree = {trait: method for trait, method in found.items() if method}
    on_markers = {trait: method for trait, method in methods.items() if not found[trait]}
    trial, markers = loaded.trial, loaded.herd.markers
    if not trial.genotyped.any():
        reason = NONE_GENOTYPED if markers else NO_MARKERS
        refused |= {trait: str(refusal(trait, m, reason)) for trait, m in on_markers.items()}
        on_markers = {}
    elif on_markers and not trial.genotyped.all():
        names, lacking = dict.fromkeys(map(name_of, on_markers.values())), ~trial.genotyped
        warn(
            f"{first_few(names)} cannot use the records of the {lacking.sum():,} individuals "
            f"without genotypes, or rank them: {first_few(trial.ids[lacking])}. gblup can."
        )
    if not markers:
        return on_markers, loaded, on_pedigree
    part = loaded.genotyped_part()
    if on_pedigree or not on_markers:  # H has all the genotyped, and a model has one set of calls
        ids, samples = loaded.herd.genotyped, np.unique(loaded.herd.samples[trial.genotyped])
        trial = replace(part.trial, ids=ids, individual=samples[part.trial.individual])
        part = replace(part, trial=trial, markers=markers)
    return on_markers, part, on_pedigree


def on_pedigree(job: TraitFit, fit: Fit, size: int, is_exact: bool) -> OnPedigree:
    """What the fit's reliabilities need. A blend of A and H counts as H: it needs genotypes."""
    kernel = min(job.method.kernels(), key=lambda kernel: kernel.kind == "pedigree")
    var_g = fit.parameters.get("var_g")
    if is_exact or var_g is None:
        return OnPedigree(kernel, is_exact, 0, None)
    precision = var_g * _precision(job.fold, fit.parameters, size)
    errors = fit.predictor.pedigree_errors if isinstance(fit.predictor, ProductPredictor) else None
    return OnPedigree(kernel, is_exact, var_g, precision, errors)


def _precision(fold: Fold, parameters: Mapping[str, float], size: int) -> np.ndarray:
    """The precision of each individual's records, less what the design's levels absorb.

    Each record loses its individual's share in the level where that share is largest.
    """
    training = fold.unaveraged
    records = training.records
    information = parameters.get("information") or 1 / parameters["var_e"]
    weight, lost = records.weight * information, np.zeros(len(records))
    for term in (term for term in training.terms if not isinstance(term.relation, Fields)):
        levels = records.levels([INDIVIDUAL, term.factor])
        level, cell = levels[term.factor] + 1, distinct(levels, list(levels))[1]
        total = np.bincount(level, weight) + 1 / parameters.get(f"var_{term.name}", np.inf)
        lost = np.maximum(lost, (level > 0) * np.bincount(cell, weight)[cell] / total[level])
    precision = np.bincount(records.individual, weight * (1 - lost), size)
    return precision / (1 + parameters.get("var_individual", 0) * precision)


def with_everyone(
    model: Model,
    traits: list[TraitModel],
    herd: Herd,
    everyone: Relatives,
    calls: np.ndarray | None,
) -> Model:
    """Extend a `model` of the genotyped to everyone, adding `traits` fitted on the pedigree."""
    kinship, size, count = everyone.kinship, len(everyone.places), len(herd.genotyped)
    ancestry, own = kinship.ancestry, score_individuals(model, ALL) if model.traits else None
    found = [
        _placed(replace(trait, values=values), np.arange(count), size)
        for trait, values in zip(model.traits, own.traits if own else (), strict=True)
    ]
    members = np.argsort(everyone.places)[ancestry.members]
    for trait in traits:
        trait = replace(trait, loci=_marker_effects(trait, kinship))
        found.append(
            replace(_placed(trait, members, size), values=relatives_values(trait, everyone))
        )
    kernels = (trait.on_pedigree.kernel for trait in traits if trait.on_pedigree)
    if "single_step" in map(kinship.base_of, kernels):
        G = kinship.genotyped
        ancestry = replace(ancestry, tune=False, constant=G.constant, slope=G.slope)
    else:
        calls = model.training_calls
    assert model.individuals
    ids, sums = herd.pedigree.ids[everyone.places], np.full((2, size), np.nan)
    sums[:, :count] = model.individuals.called[:count], model.individuals.squares[:count]
    individuals = Individuals(ids.astype(np.dtypes.StringDType()), *sums)
    return replace(
        model, traits=tuple(found), training_calls=calls, individuals=individuals, ancestry=ancestry
    )


def _marker_effects(trait: TraitModel, kinship: Kinship) -> dict[str, np.ndarray] | None:
    """A single-step model's marker effects. They lack the share that follows the pedigree."""
    assert trait.on_pedigree
    predictor = trait.predictor
    if isinstance(predictor, KernelPredictor):
        rows, dual = predictor.individuals, predictor.dual
    elif isinstance(predictor, Blups) and len(predictor.units) == 1:
        rows, dual = predictor.individuals, predictor.variances[0] * predictor.dual
    else:
        return None
    if kinship.base_of(trait.on_pedigree.kernel) != "single_step" or not kinship.markers:
        return None
    H, markers = kinship.single_step, kinship.markers
    [weights] = H.on_genotyped(np.bincount(kinship.ancestry.members[rows], dual, H.size)[None])
    scale = (1 - H.blending) * H.genotyped.slope / divisor(markers, "additive")
    return {"marker": np.arange(markers.n_markers), "effect": scale * markers.products(weights)}


def _placed(trait: TraitModel, rows: np.ndarray, size: int) -> TraitModel:
    """The trait's model, with its arrays by individual moved to `rows` of `size` individuals."""

    def placed(column: np.ndarray, absent: float = np.nan) -> np.ndarray:
        out = np.full((size, *column.shape[1:]), absent, column.dtype)
        out[rows] = column
        return out

    assert trait.phenotyped
    n_records, means, effects = vars(trait.phenotyped).values()
    phenotyped = Phenotyped(placed(n_records, 0), placed(means), placed(effects, 0))
    values = trait.values and {name: placed(column) for name, column in trait.values.items()}
    return replace(trait, phenotyped=phenotyped, values=values)
