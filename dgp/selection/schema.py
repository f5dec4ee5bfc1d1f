"""The format of a saved model: every kind of part, and the names under which its state is stored.

A state is a tree. A node is `{"kind": KIND, NAME: state, …}` or `{"mapping": {KEY: state, …}}`, and
the rest are lists, arrays, numbers, text and None. Only the builders listed here are ever called,
so opening a model runs no code from it.

The kinds and the stored names are the format: changing one, or its meaning, takes a new
FORMAT_VERSION and a migration. Classes and fields are not. When a class moves, correct its
`builder`, and when a field is renamed, write `stored_name=field_name`.
"""

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from dgp.errors import InputError

FORMAT_VERSION = 2
State = Any
NO_SKLEARN = (
    "A model with a scikit-learn estimator cannot be saved: it would take a pickle, which runs "
    "code when it is opened. Choose one of dgp's own methods, or predict in the same Python "
    "process: dgp.fit(...).predict(candidates)."
)


@dataclass(frozen=True)
class Kind:
    builder: str  # a class in `dgp`, which is imported only when a model has this kind
    names: str  # separated by spaces
    reads_kernel: bool = False  # whether predicting with it takes the training genotypes

    @property
    def fields(self) -> dict[str, str]:
        """The builder's argument, which is also its attribute, by stored name."""
        parts = (name.partition("=") for name in self.names.split())
        return {stored: field or stored for stored, _, field in parts}

    def load_builder(self) -> type:
        module, _, name = self.builder.rpartition(".")
        return getattr(importlib.import_module(f"dgp.{module}"), name)


KINDS = {
    "model": Kind(
        "selection.contents.Contents",
        "provenance traits panel training_calls individuals marker_map parents pedigree ancestry",
    ),
    "marker_map": Kind(
        "formats.tables.maps.MarkerMap", "marker_id chromosome centimorgans base_pairs"
    ),
    "pedigree": Kind("study.pedigree.Pedigree", "ids sire dam ploidy"),
    "ancestry": Kind(
        "study.ancestry.Ancestry", "numerator members genotyped blending tune constant slope"
    ),
    "numerator": Kind("solvers.pedigree.numerator.Numerator", "sire dam inbreeding ploidy"),
    "on_pedigree": Kind("selection.contents.OnPedigree", "kernel is_exact var_g precision errors"),
    "individuals": Kind("selection.contents.Individuals", "ids called squares"),
    "trait": Kind(
        "selection.contents.TraitModel",
        "name method n_individuals n_records parameters notes transform design weight baseline "
        "effects structure predictor centres phenotyped values loci regions tables on_pedigree "
        "outcome",
    ),
    "phenotyped": Kind(
        "selection.contents.Phenotyped", "n_records adjusted_mean individual_effect"
    ),
    "panel": Kind(
        "selection.panel.Panel",
        "marker_id chromosome position counted_allele other_allele mean sd ploidy missing_share "
        "centred_coding far most_rare_alleles",
    ),
    "ordered_quantile": Kind("study.transforms.OrderedQuantile", "values scores"),
    "outcome": Kind("models.outcomes.Outcome", "family link counts calibration"),
    "family": Kind("study.families.Family", "name=kind classes"),
    "probit_link": Kind("solvers.links.Probit", "cuts noise"),
    "log_link": Kind("solvers.links.Log", "noise"),
    "calibration": Kind("models.batch.Calibration", "intercept slope variance"),
    # Predictors that wrap others.
    "for_candidates": Kind(
        "methods.candidates.CandidatePredictor",
        "complete gebv_mean genetic_mean marker_variances predicted_variance genetic_variance "
        "further_variance",
    ),
    "sampled_errors": Kind("models.sampled_errors.SampledErrors", "plain draws"),
    "averaged": Kind("models.training.AveragedPredictor", "of_means averaging"),
    "ensemble": Kind("methods.ensemble.EnsemblePredictor", "members weights"),
    # Predictors.
    "marker_regression": Kind("models.predictors.MarkerPredictor", "fixed effects interval"),
    "kernel_regression": Kind(
        "models.predictors.KernelPredictor", "fixed kernel individuals dual interval"
    ),
    "mixed": Kind(
        "methods.mixed.predictors.MixedPredictor",
        "fixed terms variances units dual errors error_variances doubt column_means",
    ),
    "mixed_by_products": Kind(
        "methods.mixed.predictors.ProductPredictor", "fixed terms variances units dual interval"
    ),
    "auto": Kind(
        "methods.auto.predictor.AutoPredictor",
        "fixed kernels duals loci effects interval additive additive_effects effect_errors "
        "dual_errors loci_variance",
    ),
    "hybrid": Kind(
        "methods.mixed.hybrids.HybridPredictor",
        "fixed terms variances units dual errors error_variances doubt column_means",
    ),
    "across": Kind(
        "methods.across.predictor.AcrossPredictor", "posterior fixed environments factor"
    ),
    "own_effects": Kind(
        "methods.mixed.predictors.OwnEffectPredictor", "of_markers individuals own_effects"
    ),
    "marker_posterior": Kind(
        "methods.bayesian.predictors.EffectsPredictor",
        "fixed effects fixed_draws var_e mean_squares effect_draws certainty",
    ),
    "spectral_posterior": Kind(
        "methods.bayesian.gblup.SpectralPredictor",
        "individuals values vectors rotated filters var_g var_e mean_weight least_squares "
        "operator leak fixed_kernel fixed_error certainty",
        reads_kernel=True,
    ),
    "components_posterior": Kind(
        "methods.bayesian.factored.ComponentsPredictor",
        "fixed effects fixed_draws var_e individuals whitener effect_draws var_g certainty",
        reads_kernel=True,
    ),
    "network": Kind("methods.neural.deepgs.NetworkPredictor", "fixed sd coding weights interval"),
    # Their parts.
    "term": Kind("models.terms.Term", "name relations"),
    "genomic": Kind("relationships.relations.Genomic", "kernel"),
    "combining": Kind("relationships.crosses.Combining", "name=kind kinship pairs"),
    "parentage": Kind("selection.contents.HybridParents", "ids pools pairs kinship calls"),
    "posterior": Kind(
        "methods.across.posterior.Posterior",
        "kernel unit lines kernel_means seen scale genetic residual dual own_dual errors traits "
        "level plot_variance",
    ),
    "environments": Kind(
        "methods.across.predictor.Environments", "genetic own level offset variances quantile"
    ),
    "table": Kind("solvers.across.table.CellTable", "line column response weight noise n_columns"),
    "exact_errors": Kind("solvers.across.errors.ExactErrors", "table errors"),
    "cavity_errors": Kind(
        "solvers.across.errors.CavityErrors", "table residual shares basis eigenvalues vectors"
    ),
    "same_individual": Kind("relationships.relations.SameIndividual", ""),
    "identity": Kind("relationships.relations.Identity", "size"),
    "kernel": Kind(
        "relationships.genomic.kinds.Kernel",
        "name=kind degree gamma offset bandwidth",
        reads_kernel=True,
    ),
    "averaging": Kind("models.training.Averaging", "removed basis var_e var_e_in_means covariance"),
    "errors": Kind(
        "solvers.linear.mixed.ErrorModel", "whitener absorbed estimator fixed_covariance scale"
    ),
    "error_draws": Kind(
        "models.batch.ErrorDraws",
        "estimates errors variances doubt further_errors further_variance",
    ),
    "interval": Kind("models.predictors.ResidualInterval", "below above"),
    "network_coding": Kind("methods.neural.deepgs.Coding", "scale offset"),
}
_KIND_BY_CLASS = {f"dgp.{kind.builder}": name for name, kind in KINDS.items()}


def _kind_of(value: Any) -> str | None:
    classes = (f"{base.__module__}.{base.__name__}" for base in type(value).__mro__)
    return next(filter(None, map(_KIND_BY_CLASS.get, classes)), None)


def _parts(value: Any, kind: str) -> dict[str, Any]:
    return {stored: getattr(value, field) for stored, field in KINDS[kind].fields.items()}


def state_of(value: Any) -> State:
    """The state of a model, or of any part of one."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | np.ndarray | None):
        return value
    if isinstance(value, tuple | list):
        return [state_of(item) for item in value]
    if isinstance(value, dict):
        return {"mapping": {key: state_of(item) for key, item in value.items()}}
    if kind := _kind_of(value):
        return {"kind": kind} | {name: state_of(part) for name, part in _parts(value, kind).items()}
    if hasattr(value, "regressor"):
        raise InputError(NO_SKLEARN)
    raise TypeError(f"{type(value).__name__} has no kind in the format of a saved model")


def build(state: State) -> Any:
    """The inverse of `state_of`, with tuples for lists."""
    match state:
        case list():
            return tuple(map(build, state))
        case {"mapping": dict(items)}:
            return {key: build(item) for key, item in items.items()}
        case {"kind": str(name), **parts} if name in KINDS:
            fields = KINDS[name].fields
            if odd := set(map(str, parts)) ^ set(fields):
                raise ValueError(f"its {name} lacks, or should not have, {', '.join(sorted(odd))}")
            arguments = {field: build(parts[stored]) for stored, field in fields.items()}
            return KINDS[name].load_builder()(**arguments)
        case dict():
            raise ValueError(f"it has a part that this dgp does not know: {state!r:.60}")
    return state


def reads_kernel(part: Any) -> bool:
    """Whether a predictor, or anything in it, is of a kind that reads a kernel."""
    if isinstance(part, dict):
        return reads_kernel(list(part.values()))
    if isinstance(part, tuple | list):
        return any(map(reads_kernel, part))
    if not (kind := _kind_of(part)):
        return False
    return KINDS[kind].reads_kernel or reads_kernel(list(_parts(part, kind).values()))
