"""Compiled code on disk, in files named by all that it depends on.

numba numbers a function's files through an index. Processes that compile it at the same time, for
other processors or types, take the same number and later run each other's code. And numba notices
an edit to the function's own file only. It still chooses the folder here.
"""

import pickle
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from dgp.io import checksums
from dgp.io.files import files_in, remove, written_with_checksum
from dgp.io.fingerprints import fingerprint

PACKAGE = Path(__file__).parent.parent
IMPORT = re.compile(r"^from (\.+|dgp\.)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
ENDING = ".compiled"


@cache
def _source(path: Path) -> tuple[str, set[Path]]:
    """A module's text, and the files of dgp that it imports at its top."""
    text, places = path.read_text(encoding="utf-8"), []
    for start, module, names in IMPORT.findall(text):
        origin = PACKAGE if start == "dgp." else path.parents[len(start) - 1]
        place = origin.joinpath(*module.split("."))
        places += [place, place / "__init__"]
        places += [place / name for name in re.findall(r"\w+", names) if place.is_dir()]
    return text, {file for place in places if (file := place.with_suffix(".py")).is_file()}


@cache
def source_stamp(path: Path) -> str:
    """A fingerprint of a module and of all that it imports, since those are compiled into it."""
    found, waiting = set[Path](), {path}
    while waiting:
        found |= waiting
        waiting = {other for module in waiting for other in _source(module)[1]} - found
    return fingerprint([_source(module)[0] for module in sorted(found)])[:10]


class _Files:
    """One function's compiled versions. A key holds the argument types and the processor."""

    def __init__(self, folder: Path, function: Any) -> None:
        self._folder, source = folder, Path(function.__code__.co_filename)
        self._name = f"{source.stem}.{function.__name__}-"
        self._current = f"{self._name}{source_stamp(source)}-"

    def _path(self, key: Any) -> Path:
        variant = fingerprint(repr(key), numba.__version__, sys.implementation.cache_tag)
        return self._folder / f"{self._current}{variant}{ENDING}"

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            if checksums.matches(content := self._path(key).read_bytes()):
                return pickle.loads(content)
        return None

    def save(self, key: Any, code: Any) -> None:
        for path in files_in(self._folder, ENDING):
            if path.name.startswith(self._name) and not path.name.startswith(self._current):
                remove(path)
        with written_with_checksum(self._path(key)) as file:
            file.write(dumps(code))


class _Cache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Files(Path(self.cache_path), function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load compiled code with only numba's runtime set up, and not its whole compiler."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # on a full disk, the next process compiles it again
            super().save_overload(signature, result)


def _enable_caching(dispatcher: Any, numbas_own: Any = Dispatcher.enable_caching) -> None:
    if not dispatcher.py_func.__module__.startswith("dgp."):
        numbas_own(dispatcher)
        return
    # It would import other packages' extensions of numba, whose types no loop of ours takes.
    dispatcher._compilation_chain_init_hook = lambda: None
    with suppress(RuntimeError):  # no folder can be written, so each process compiles
        dispatcher._cache = _Cache(dispatcher.py_func)


Dispatcher.enable_caching = _enable_caching  # type: ignore[method-assign, assignment]
