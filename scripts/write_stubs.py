"""Write dgp/estimators/classes.pyi, through which type checkers and editors see the estimators.

python scripts/write_stubs.py

Run it after adding a method, or changing the parameters or the docstring of one.
"""

from contextlib import suppress
from pathlib import Path
from textwrap import indent
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np
from pydantic import BeforeValidator

from dgp.estimators.base import Estimator
from dgp.estimators.classifiers import Classifier
from dgp.estimators.docstrings import attributes_of
from dgp.estimators.factory import estimator_class, parameters_of
from dgp.estimators.regressors import Regressor
from dgp.methods.registry import ESTIMATORS, method_class
from dgp.models.method import Method

STUB = Path(__file__).parents[1] / "dgp/estimators/classes.pyi"
HEAD = """\
# Written by scripts/write_stubs.py from the methods' fields and docstrings. Do not edit.

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from .classifiers import Classifier
from .regressors import Regressor
"""
NAMES = {kind: kind.__name__ for kind in (bool, int, float, str, Any)}
NAMES |= {NoneType: "None", np.random.RandomState: "np.random.RandomState"}


def accepted(annotation: Any) -> str:
    """What a caller may pass for a field, which is wider than what pydantic turns it into."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        inner, *metadata = arguments
        if get_origin(inner) is tuple and any(map(wraps_a_number, metadata)):
            return f"{accepted(get_args(inner)[0])} | {accepted(inner)}"
        return accepted(inner)
    if origin in (Union, UnionType):
        return " | ".join(dict.fromkeys(map(accepted, arguments)))
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, arguments))}]"
    if origin is tuple:
        return f"Sequence[{accepted(arguments[0])}] | np.ndarray"
    if origin is dict:
        return f"Mapping[{', '.join(map(accepted, arguments))}]"
    if annotation not in NAMES:
        raise TypeError(f"Add {annotation!r} to NAMES in {__file__}.")
    return NAMES[annotation]


def wraps_a_number(validator: Any) -> bool:
    """Whether it lets one number stand for a sequence, as in `degree=2`."""
    with suppress(TypeError, ValueError):
        return isinstance(validator, BeforeValidator) and list(validator.func(1)) == [1]
    return False


def attribute_stubs(method: type[Method], base: type[Estimator]) -> list[str]:
    """The method's estimates. `base` declares the rest. Capitals stand for any name or number."""
    lines = [
        f"    {name}: float"
        for name, (kind, _) in attributes_of(method, base).items()
        if kind.startswith("float") and not hasattr(base, name) and name.islower()
    ]
    return [*lines, ""] if lines else []


def class_stub(method: type[Method], base: type[Estimator]) -> str:
    made = estimator_class(method, base, __name__)
    lines = [
        f"class {made.__name__}({base.__name__}):",
        indent(f'"""{made.__doc__}\n"""', "    "),
        "",
    ]
    lines += attribute_stubs(method, base)
    lines += ["    def __init__(", "        self,", "        *,"]
    for name, (annotation, default, _) in parameters_of(method, base).items():
        shown = repr(default) if isinstance(default, int | float | str | None) else "..."
        lines.append(f"        {name}: {accepted(annotation)} = {shown},")
    return "\n".join([*lines, "    ) -> None: ...", ""])


def stub() -> str:
    methods = [method_class(name) for name in ESTIMATORS.values()]
    stubs = (class_stub(method, base) for base in (Regressor, Classifier) for method in methods)
    return "\n".join([HEAD, *stubs])


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8")
