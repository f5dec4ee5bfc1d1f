"""Distributed genomic prediction.

Names are imported on first use, so that `import dgp` and `dgp --help` are instant.
"""

import importlib
from typing import Any

from dgp.methods.registry import ESTIMATORS

from .compiled import cache_with_numba
from .errors import InputError
from .version import __version__

cache_with_numba()

_PLACES = {
    "run": "api.run",
    "load_results": "runs.results",
    "Results": "runs.results",
    "Sweep": "sweep.config",
    "fit": "api.selection",
    "predict": "api.selection",
    "load_model": "api.selection",
    "write_report": "report",
    "open_genotypes": "api.genotypes",
    "import_genotypes": "api.genotypes",
    "Genotypes": "genotypes.store",
    "write_kernel": "api.kernel",
    "simulate": "simulation.population",
} | dict.fromkeys(ESTIMATORS, "estimators.regressors")

__all__ = ["InputError", "__version__"]
__all__ += _PLACES


def __getattr__(name: str) -> Any:
    if name == "report":
        return importlib.import_module("dgp.report")
    if name not in _PLACES:
        raise AttributeError(f"module 'dgp' has no attribute {name!r}")
    return getattr(importlib.import_module(f"dgp.{_PLACES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
