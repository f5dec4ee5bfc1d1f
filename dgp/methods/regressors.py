"""Finding, configuring and describing a scikit-learn regressor."""

import importlib
import sys
from typing import Any

import numpy as np

from dgp.errors import InputError, unknown

EXAMPLE = "sklearn.ensemble.RandomForestRegressor"


def regressor_class(path: str) -> Any:
    """Import the class without calling anything, since `path` may come from anyone's file."""
    from sklearn.base import BaseEstimator, RegressorMixin

    *packages, name = parts = path.split(".")
    refusal = InputError(f"{path!r} is not a scikit-learn regressor class such as {EXAMPLE}.")
    # Importing runs a module: `x.__main__` starts a program, as do some of Python's own modules.
    public = all(part.isidentifier() and not part.startswith("_") for part in parts)
    if not packages or not public or packages[0] in sys.stdlib_module_names:
        raise refusal
    try:
        module = importlib.import_module(".".join(packages))
    except ImportError as error:
        raise InputError(f"Cannot import {path}: {error}. Check the name, or install it.") from None
    if not hasattr(module, name):
        raise unknown(f"class in {module.__name__}", name, getattr(module, "__all__", dir(module)))
    found = getattr(module, name)
    if isinstance(found, type) and all(
        issubclass(found, b) for b in (BaseEstimator, RegressorMixin)
    ):
        return found
    raise refusal


def configured(estimator: Any, parameters: dict[str, Any]) -> Any:
    """A new, unfitted regressor from an import path or an instance."""
    from sklearn.base import BaseEstimator, clone, is_regressor

    if isinstance(estimator, str):
        found = regressor_class(estimator)
        try:
            estimator = found()
        except TypeError:
            raise InputError(
                f"{estimator} needs other estimators. Build it in Python and pass the object."
            ) from None
    if not (isinstance(estimator, BaseEstimator) and is_regressor(estimator)):
        raise InputError(f"{estimator!r:.80} is not a scikit-learn regressor.")
    known = estimator.get_params()
    for name in parameters:
        if name not in known:
            raise unknown(f"parameter of {type(estimator).__name__}", name, known)
    return clone(estimator).set_params(**clone(parameters, safe=False))


def described(value: Any) -> Any:
    """Describe `value` as JSON that changes when it does. A repr may be cut or hold an address."""
    if isinstance(value, np.generic):
        return described(value.item())
    if isinstance(value, str | int | None) or (isinstance(value, float) and np.isfinite(value)):
        return value
    if isinstance(value, dict):
        return {str(key): described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [described(item) for item in value]
    if hasattr(value, "get_params") and not isinstance(value, type):
        parameters = described(value.get_params(deep=False))
        return {"class": type(value).__name__, "code": described(type(value)), "with": parameters}
    from dask.base import tokenize

    return tokenize(value)
