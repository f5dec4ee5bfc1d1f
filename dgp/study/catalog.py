"""The data sets that can be named: dgp's own, and those of users' catalogs."""

import os
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from dgp.errors import InputError, first_few, unknown
from dgp.io.files import file_name
from dgp.io.redaction import without_secrets
from dgp.io.settings import validated
from dgp.io.yamlfile import read_yaml

from .dataset import Dataset

CATALOG_VARIABLE = "DGP_CATALOG"
TAG = "tag:"
PUBLISHED = "published"

Catalog = dict[str, Dataset]


def catalog(*files: Path) -> Catalog:
    """dgp's entries, then those of DGP_CATALOG, then those of `files`. A later one wins."""
    named = filter(None, os.environ.get(CATALOG_VARIABLE, "").split(os.pathsep))
    entries = dict(_bundled())
    for path in (*map(Path, named), *files):
        entries |= _read_catalog(path.expanduser())
    return entries


@cache
def _bundled() -> Catalog:
    package = Path(__file__).parent.parent
    # The wheel carries the file inside the package, and a checkout has it at the top.
    places = (folder / "catalog.yaml" for folder in (package, package.parent))
    return _read_catalog(next(filter(Path.exists, places)))


def _read_catalog(path: Path) -> Catalog:
    content = read_yaml(path)
    entries = content.get("datasets")
    by_name = isinstance(entries, dict) and all(isinstance(a, dict) for a in entries.values())
    if len(content) > 1 or not by_name:
        raise InputError(
            f"A catalog has the one key `datasets`, with each name's keys below it. {path} has not."
        )
    return {
        str(name): _dataset({**keys, "name": name}, path.parent, f"data set {name} of {path}")
        for name, keys in content["datasets"].items()
    }


def make_datasets(
    entries: Sequence[Any], folder: Path, known: Callable[[], Catalog] = catalog
) -> list[Dataset]:
    """Like `make_dataset` for a list. A pattern or a tag adds the matches not already in it."""
    entries = [str(entry) if isinstance(entry, int) else entry for entry in entries]
    names = [entry.get("name") if isinstance(entry, Mapping) else entry for entry in entries]
    taken, datasets = {name for name in names if isinstance(name, str)}, []
    for entry, name in zip(entries, names, strict=True):
        if not isinstance(name, str) or _has_files(entry) or not _is_pattern(name):
            datasets.append(make_dataset(entry, folder, known))
            continue
        keys = entry if isinstance(entry, Mapping) else {}
        matches = [match for match in _matching(name, known()) if match not in taken]
        datasets += [make_dataset({**keys, "name": match}, folder, known) for match in matches]
        taken.update(matches)
    return datasets


def _is_pattern(name: str) -> bool:
    return name.startswith(TAG) or any(mark in name for mark in "*?[")


def _matching(pattern: str, known: Catalog) -> list[str]:
    if pattern.startswith(TAG):
        tag = pattern.removeprefix(TAG)
        if names := [name for name, dataset in known.items() if tag in dataset.tags]:
            return names
        raise unknown("tag", tag, [tag for dataset in known.values() for tag in dataset.tags])
    if names := [name for name in known if fnmatchcase(name, pattern)]:
        return names
    raise InputError(
        f"No data set matches {without_secrets(pattern)!r}. There are {first_few(known, 30)}."
    )


def make_dataset(entry: Any, folder: Path, known: Callable[[], Catalog] = catalog) -> Dataset:
    """Make a data set from a name, a name with keys to change, or a whole entry."""
    if isinstance(entry, Dataset):
        return entry.relative_to(folder)
    keys = {"name": entry} if isinstance(entry, str) else entry
    if not isinstance(keys, Mapping):
        shown = without_secrets(repr(entry))
        raise InputError(f"A data set is a name or a mapping of keys, not {shown:.80}.")
    name = without_secrets(str(keys.get("name") or _default_name(keys)))
    if not _has_files(keys) and name in known():
        # Folds that were published for the entry's records do not fit others.
        stale = {"published_folds", "phenotype_table"} if "phenotypes" in keys else set()
        keys = known()[name].model_dump(exclude_unset=True, exclude=stale) | dict(keys)
    elif not _has_files(keys) and keys.get("name") and "phenotypes" not in keys:
        raise unknown("data set", name, known())
    return _dataset({**keys, "name": name}, folder, f"data set {name}")


def _dataset(keys: dict[str, Any], folder: Path, where: str) -> Dataset:
    if keys.get("folds") == PUBLISHED:
        if not keys.get("published_folds"):
            raise InputError(f"No folds were published with the {where}. Leave `folds` out.")
        keys["folds"] = keys["published_folds"]
    try:
        return validated(Dataset, keys, where).relative_to(folder)
    except InputError as error:
        # The value that a message ends with may be a URL, cut off in the middle of its password.
        message, _, value = str(error).partition(", not ")
        if "://" in value:
            raise InputError(f"{message}.") from None
        raise


def _has_files(entry: Any) -> bool:
    keys = "genotypes", "relationship", "simulated"
    return isinstance(entry, Mapping) and any(entry.get(key) for key in keys)


def _default_name(keys: Mapping[str, Any]) -> str:
    location = keys.get("genotypes") or keys.get("relationship") or keys.get("pedigree") or "data"
    first = location[0] if isinstance(location, list | tuple) else location
    return file_name(str(getattr(first, "path", first))).partition(".")[0] or "data"
