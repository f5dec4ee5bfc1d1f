"""Where a data set's file is: a path, a URL, `bundled:NAME` or `cache:NAME`."""

import os
from pathlib import Path
from typing import Any

from dgp.errors import InputError
from dgp.formats import Frame, Input, with_frames
from dgp.io.files import as_path, cache_folder, file_name, is_remote, is_web
from dgp.io.redaction import without_secrets

BUNDLED = "bundled:"
CACHED = "cache:"
IN_MEMORY = "pandas:table"  # what a run and a model record of a pandas table


def absolute(location: str, folder: Path) -> str:
    if location.startswith((BUNDLED, CACHED)) or is_remote(location):
        return location
    return str((folder / Path(location).expanduser()).absolute())


def located(given: Any) -> Input:
    """Turn a location or a pandas table into what the readers take."""
    if isinstance(given := with_frames(given), Frame):
        return given
    if not isinstance(given, str | os.PathLike) and not hasattr(given, "protocol"):  # of a URL
        raise InputError(
            f"Give a file, or a pandas table with IDs, and not {type(given).__name__}."
        )
    return local_path(str(given))


def local_path(location: str) -> Path:
    """The file on this machine, downloaded if need be. A store at a URL stays where it is."""
    if location.startswith(BUNDLED):
        return Path(__file__).parent / location.removeprefix(BUNDLED)
    if location.startswith(CACHED):
        return cache_folder() / location.removeprefix(CACHED)
    if not is_remote(location):
        return as_path(location) if location.startswith("~/") else Path(location)
    if location.startswith("file://"):
        return as_path(location)
    from .downloads import download, reaching

    ending = Path(file_name(location)).suffix
    if ending != ".zarr" and (ending or is_web(location)):
        return download(location)
    if without_secrets(location) != location:
        raise InputError(
            f"A store is opened in place and its address is recorded, so the address of "
            f"{without_secrets(location)} must hold no credentials. Set them in the environment."
        )
    from dgp.genotypes.store import is_store

    with reaching(location):
        if is_store(path := as_path(location)):
            return path
    return download(location)
