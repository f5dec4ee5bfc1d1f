"""Settings for a process that runs one command, most of which shorten its start."""

import atexit
import gc
import os
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

# New objects between collections. Imports make about 400,000, none of which is garbage.
BEFORE_FIRST_COLLECTION, BETWEEN_COLLECTIONS = 700_000, 100_000
# SciPy's import reads every attribute of NumPy, which would load these for nothing.
UNUSED_IN_NUMPY = "f2py", "testing", "polynomial", "ctypeslib"


class _ImportedOnUse(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self.__name__), name)


@cache
def prepare_process() -> None:
    # Dask's tasks fill the cores, and BLAS would start idle threads as soon as it is loaded.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Otherwise pydantic opens every installed package to look for them.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.set_threshold(BEFORE_FIRST_COLLECTION)
    gc.callbacks.append(lambda *_: gc.set_threshold(BETWEEN_COLLECTIONS))
    atexit.register(gc.freeze)  # so that the exit collects nothing
    import numpy

    for name in UNUSED_IN_NUMPY:
        vars(numpy).setdefault(name, _ImportedOnUse(f"numpy.{name}"))
