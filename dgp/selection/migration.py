"""Converting a model in format 1, which dgp 0.1.0 wrote, to the state that `schema` describes.

Its nodes were `{"class": NAME, "fields": {…}}`, named after that version's classes. Only this
module knows that. A field that such a model lacks gets the value that keeps its predictions the
same.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from dgp.study.transforms import OrderedQuantile

from .schema import State

Fields = dict[str, Any]  # already migrated


def from_format_1(tree: Any) -> State:
    """The state of a format 1 manifest's model, whose arrays have been read."""
    match tree:
        case list():
            return [from_format_1(item) for item in tree]
        case {"mapping": dict(items)}:
            return {"mapping": {key: from_format_1(item) for key, item in items.items()}}
        case {"class": str(name), "fields": dict(fields)} if name in _CLASSES:
            return _CLASSES[name]({key: from_format_1(item) for key, item in fields.items()})
    return tree


def _as(kind: str, **lacking: Any) -> Callable[[Fields], State]:
    """A converter for a format 1 class whose field names format 2 keeps."""
    return lambda fields: {"kind": kind} | fields | lacking


def _kernel(fields: Fields) -> State:
    return fields | {"kind": "kernel", "name": fields["kind"]}


def _trait(fields: Fields) -> State:
    centres = None
    if transform := fields["transform"]:  # genetic values were differences from the baseline
        undo = OrderedQuantile(transform["values"], transform["scores"]).undo
        centres = [float(undo(np.array(fields["baseline"])))] * 2
    lacking = dict.fromkeys(
        ["phenotyped", "values", "loci", "regions", "tables", "on_pedigree", "outcome"]
    )
    return _as("trait", centres=centres, **lacking)(fields)


def _term(name: str, relation: State) -> State:
    return {"kind": "term", "name": name, "relations": {"mapping": {":individual": relation}}}


def _mixed(fields: Fields) -> State:
    """Convert a mixed model: each kernel becomes a term, as does the individuals' own effect."""
    terms = [
        _term(kernel["name"] if k else "g", {"kind": "genomic", "kernel": kernel})
        for k, kernel in enumerate(fields["kernels"])
    ]
    variances = fields["variances"]
    if fields["var_individual"]:
        terms.append(_term("individual", {"kind": "same_individual"}))
        variances = np.append(variances, fields["var_individual"])
    return {name: fields[name] for name in ("fixed", "dual", "errors")} | {
        "kind": "mixed",
        "terms": terms,
        "variances": variances,
        "units": {"mapping": {":individual": fields["individuals"]}},
        "error_variances": np.append(variances, fields["var_e"]),
        "doubt": 0.0,
        "column_means": None,
    }


def _errors(fields: Fields) -> State:
    root = np.linalg.cholesky(fields["fixed_covariance"])
    return _as("errors", absorbed=np.linalg.solve(root, fields["estimator"].T).T)(fields)


_CLASSES: dict[str, Callable[[Fields], State]] = {
    "Model": _as(
        "model", individuals=None, marker_map=None, parents=None, pedigree=None, ancestry=None
    ),
    "TraitModel": _trait,
    "Panel": _as("panel"),
    "OrderedQuantile": _as("ordered_quantile"),
    "AveragedPredictor": _as("averaged"),
    "EnsemblePredictor": _as("ensemble"),
    "MarkerPredictor": _as("marker_regression"),
    "KernelPredictor": _as("kernel_regression"),
    "MixedPredictor": _mixed,
    "EffectsPredictor": _as("marker_posterior", certainty=1.0),
    "SpectralPredictor": _as("spectral_posterior", certainty=1.0),
    "NetworkPredictor": _as("network"),
    "Kernel": _kernel,
    "Averaging": _as("averaging", covariance=None),
    "ErrorModel": _errors,
    "ResidualInterval": _as("interval"),
    "Coding": _as("network_coding"),
}
