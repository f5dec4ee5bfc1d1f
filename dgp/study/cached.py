"""What a run's cache keeps of a data set, and under which names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dgp.errors import InputError
from dgp.io.fingerprints import fingerprint
from dgp.version import __version__

from .dataset import LAYOUT_KEYS, Dataset, Reading
from .locations import IN_MEMORY

# Copied into the cache, if they are given as pandas tables.
COPIED = ("phenotypes", "pedigree", "environment_covariates")


def reading_key(dataset: Dataset) -> dict[str, Any]:
    """The options that a store depends on."""
    unset = {key for key in LAYOUT_KEYS if getattr(dataset, key) is None}
    return dataset.model_dump(include=set(Reading.model_fields) - unset)


def store_at(cache: Path, key: str) -> Path:
    """A store's path. It includes dgp's version, since another may read the file differently."""
    return cache / f"{fingerprint(key, __version__)}.zarr"


def copy_of_table(cache: Path, key: str, fingerprints: Mapping[str, str]) -> Path:
    return cache / f"{key}-{fingerprints[key]}.csv"


def with_copies(dataset: Dataset, cache: Path, fingerprints: Mapping[str, str]) -> Dataset:
    """A run's data set, with the cache's copies in place of the pandas tables that it was given."""
    copies, update = {}, dict[str, Any]()
    if IN_MEMORY in dataset.locations("genotypes"):
        copies["genotypes"] = store_at(
            cache, fingerprints.get("undrawn", fingerprints["genotypes"])
        )
    for table in (key for key in COPIED if IN_MEMORY in dataset.locations(key)):
        copies[table] = path = copy_of_table(cache, table, fingerprints)
        for key, value in zip(LAYOUT_KEYS, (",", 1, "utf-8"), strict=True):
            update[key] = (update.get(key) or getattr(dataset, key) or {}) | {path.name: value}
    if gone := [key for key, path in copies.items() if not path.exists()]:
        raise InputError(
            f"The run's {gone[0]} were a pandas table, and its cache has no copy that this dgp "
            "made. Run it again, or give the tables to `fit`."
        )
    return dataset.model_copy(update=update | {key: str(path) for key, path in copies.items()})
