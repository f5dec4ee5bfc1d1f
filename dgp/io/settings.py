"""The base of users' settings, and one message for whatever pydantic finds wrong with them."""

import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from dgp.errors import InputError, unknown

Model = TypeVar("Model", bound=BaseModel)
Function = TypeVar("Function", bound=Callable[..., Any])


class Settings(BaseModel):
    """The base of what users write in YAML."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
        use_attribute_docstrings=True,
    )

    def __init_subclass__(cls, **options: Any) -> None:
        # pydantic asks `inspect` for each class's source, which would search all loaded modules.
        if path := getattr(sys.modules.get(cls.__module__), "__file__", None):
            inspect.modulesbyfile[path] = cls.__module__
        super().__init_subclass__(**options)

    @classmethod
    def pop_from(cls, options: dict[str, Any]) -> dict[str, Any]:
        """Remove from `options` those that are fields of this class, and return them."""
        return {name: options.pop(name) for name in cls.model_fields if name in options}


def listing_options(model: type[BaseModel]) -> Callable[[Function], Function]:
    """Put the model's fields in the docstring of a function that takes them as keywords."""
    listed = "".join(
        f"{name} : {'required' if field.is_required() else f'default={field.default!r}'}\n"
        f"    {field.description}\n"
        for name, field in model.model_fields.items()
    )

    def documented(function: Function) -> Function:
        before, heading, after = (inspect.getdoc(function) or "").partition("\nReturns\n")
        function.__doc__ = f"{before}\nOther Parameters\n----------------\n{listed}{heading}{after}"
        return function

    return documented


def validated(model: type[Model], values: Any, where: str, context: Any = None) -> Model:
    try:
        return model.model_validate(values, context=context)
    except ValidationError as error:
        raise _explain(model, error.errors(), where) from None


def _explain(model: type[BaseModel], problems: list[Any], where: str) -> InputError:
    # A misspelt key also makes the right one missing, and the misspelling is the better clue.
    problem = min(problems, key=lambda problem: problem["type"] != "extra_forbidden")
    cause, place = problem.get("ctx", {}).get("error"), problem["loc"]
    if isinstance(cause, InputError):
        return cause
    if problem["type"] == "extra_forbidden" and len(place) == 1:
        return InputError(f"In {where}: {unknown('key', place[0], model.model_fields)}")
    if problem["type"] == "missing":
        return InputError(f"In {where}: the key {place[-1]!r} is missing.")
    if cause is not None:
        return InputError(f"In {where}: {str(cause).removesuffix('.')}.")
    # A value that fits none of a key's alternatives gets one complaint from each.
    messages = (p["msg"] for p in problems if p["loc"][:1] == place[:1])
    complaints = dict.fromkeys(
        complaint.partition(", unable to parse")[0] for complaint in messages
    )
    wanted = ", or ".join(complaint.removeprefix("Input should be ") for complaint in complaints)
    verb = " should be" if problem["msg"].startswith("Input should be") else ":"
    subject = repr(place[0]) if place else "the entry"
    return InputError(f"In {where}: {subject}{verb} {wanted}, not {problem['input']!r:.80}.")
