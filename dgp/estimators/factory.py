"""From a method's fields to an estimator's signature and docstring."""

import inspect
from typing import Any, Literal, NamedTuple

import numpy as np

from dgp.models.method import Method

from .base import Estimator
from .classifiers import Classifier
from .docstrings import Entry, estimator_docstring
from .regressors import Regressor


class Parameter(NamedTuple):
    annotation: Any
    default: Any
    description: str


PLOIDY = Parameter(
    int | None, None, "Copies of each marker. By default 1 for 0/1 data and 2 for 0/1/2 data."
)
RANDOM_STATE = Parameter(
    int | np.random.RandomState | None, 0, "Seeds inner folds and random draws."
)
SHARED_PARAMETERS: dict[type[Estimator], dict[str, Parameter]] = {
    Regressor: {
        "family": Parameter(
            Literal["continuous", "count"], "continuous", 'Or "count", for whole numbers from 0.'
        ),
        "ploidy": PLOIDY,
        "outliers": Parameter(
            Literal["refuse", "drop", "keep"],
            "refuse",
            'Or "drop" or "keep": for values of y that stand far from the rest.',
        ),
        "random_state": RANDOM_STATE,
    },
    Classifier: {
        "order": Parameter(
            Literal["sorted"] | tuple[Any, ...] | None,
            None,
            'For ordered classes: their labels, lowest first, or "sorted" for scores.',
        ),
        "ploidy": PLOIDY,
        "random_state": RANDOM_STATE,
    },
}


def parameters_of(method: type[Method], base: type[Estimator]) -> dict[str, Parameter]:
    """The keywords of the method's estimator."""
    return {
        name: Parameter(
            field.rebuild_annotation(),
            field.get_default(call_default_factory=True),
            field.description or "",
        )
        for name, field in method.model_fields.items()
    } | SHARED_PARAMETERS[base]


def estimator_class(method: type[Method], base: type[Estimator], module: str) -> type[Estimator]:
    """Make the method's estimator class. `module` is where pickle will look for it."""
    signature = inspect.Signature(
        [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
        + [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=parameter.default)
            for name, parameter in parameters_of(method, base).items()
        ]
    )

    def __init__(self: Estimator, **parameters: Any) -> None:
        bound = signature.bind(self, **parameters)
        bound.apply_defaults()
        for name, value in bound.kwargs.items():
            setattr(self, name, value)

    __init__.__signature__ = signature  # type: ignore[attr-defined]
    described = {
        name: Entry(f"default={parameter.default!r}", parameter.description)
        for name, parameter in parameters_of(method, base).items()
    }
    members = {"method": method, "__init__": __init__, "__module__": module}
    docstring = estimator_docstring(method, base, described)
    name = method.__name__ + "Classifier" * (base is Classifier)
    return type(name, (base,), members | {"__doc__": docstring})
