"""The methods by name. A module is imported only when its method is asked for."""

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dgp.errors import InputError, unknown

if TYPE_CHECKING:
    from dgp.models.method import Method

# The class's name is also that of its scikit-learn estimator, as in `dgp.GBLUP`.
METHODS = {
    "auto": "auto.method.Auto",
    "gblup": "mixed.gblup.GBLUP",
    "gdblup": "mixed.gblup.GDBLUP",
    "geblup": "mixed.gblup.GEBLUP",
    "gxe": "across.method.GxE",
    "multitrait": "across.method.MultiTrait",
    "gca_sca": "mixed.hybrids.GCASCA",
    "ridge": "penalised.ridge.Ridge",
    "lasso": "penalised.lasso.Lasso",
    "elastic_net": "penalised.lasso.ElasticNet",
    "ols": "penalised.ols.OLS",
    "kprr": "kernel.ridge.KPRR",
    "kernel_ridge": "kernel.ridge.KernelRidge",
    "spvr": "kernel.spvr.SPVR",
    "bayesa": "bayesian.BayesA",
    "bayesb": "bayesian.BayesB",
    "bayesc": "bayesian.BayesC",
    "bayesr": "bayesian.BayesR",
    "bayesian_lasso": "bayesian.BayesianLasso",
    "spike_slab": "bayesian.SpikeSlab",
    "bslmm": "bayesian.BSLMM",
    "bayesian_gblup": "bayesian.BayesianGBLUP",
    "deepgs": "neural.deepgs.DeepGS",
    "ensemble": "ensemble.Ensemble",
    "sklearn": "external.Sklearn",
}
ALIASES = {"blmm": "bayesian_gblup"}
OF_TABLES = ("gxe", "multitrait", "gca_sca")  # they read columns that an estimator is not given
ESTIMATORS = {
    place.rpartition(".")[2]: name for name, place in METHODS.items() if name not in OF_TABLES
}


def method_class(name: str) -> "type[Method]":
    place = METHODS.get(ALIASES.get(name, name))
    if place is None:
        raise unknown("method", name, [*METHODS, *ALIASES])
    module, _, class_name = place.rpartition(".")
    return getattr(importlib.import_module(f"dgp.methods.{module}"), class_name)


def name_of(method: "Method") -> str:
    return {place.rpartition(".")[2]: name for name, place in METHODS.items()}[
        type(method).__name__
    ]


def make_method(entry: Any) -> "Method":
    """A method from its name, a mapping with `method` and parameters, or an estimator."""
    from dgp.io.settings import validated
    from dgp.models.method import Method

    if isinstance(entry, Method):
        return entry
    if hasattr(entry, "as_method"):
        return entry.as_method()
    if hasattr(entry, "get_params"):
        entry = {"estimator": entry}
    parameters = dict(entry) if isinstance(entry, Mapping) else {"method": entry}
    name = parameters.pop("method", "sklearn" if "estimator" in parameters else None)
    if hasattr(name, "get_params") and not parameters:
        return make_method(name)
    if not isinstance(name, str):
        raise InputError(f"A method is a name, or a mapping with the key 'method', not {entry!r}.")
    return validated(method_class(name.lower()), parameters, f"method {name}")


def describe_methods() -> dict[str, Any]:
    """Each method's summary, estimator and parameters, as JSON values."""
    from pydantic_core import to_jsonable_python

    described = {}
    for name in [*METHODS, *ALIASES]:
        method = method_class(name)
        parameters = {
            key: {
                "default": None
                if field.is_required()
                else to_jsonable_python(field.get_default(call_default_factory=True)),
                "description": " ".join((field.description or "").split()),
            }
            for key, field in method.model_fields.items()
        }
        summary = (method.__doc__ or "").strip().partition("\n")[0]
        described[name] = {
            "description": f"Another name for {ALIASES[name]}." if name in ALIASES else summary,
            "estimator": None if name in OF_TABLES else method.__name__,
            "parameters": parameters,
        }
    return described
