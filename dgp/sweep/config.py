"""The sweep file."""

from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import (
    Field,
    InstanceOf,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from dgp.errors import InputError, first_few
from dgp.formats import with_frames
from dgp.io.settings import Settings, validated
from dgp.io.yamlfile import read_yaml
from dgp.methods.registry import make_method, name_of
from dgp.models.method import Method
from dgp.planning.cells import check_cell_count
from dgp.study.catalog import catalog, make_datasets
from dgp.study.dataset import Dataset, Names
from dgp.study.splits import Validation

DEFAULT_METHODS = ("gblup", "ridge")
MOST_ENTRIES = 10_000


class Sweep(Settings):
    """Data sets × their traits × methods × repeats × folds."""

    catalogs: Names = Field((), exclude=True)  # resolved data sets no longer need them
    datasets: tuple[Dataset, ...]
    methods: dict[str, InstanceOf[Method]] = Field(
        default_factory=lambda: _by_label(DEFAULT_METHODS)
    )
    validation: Validation = Field(default_factory=Validation)
    seed: int = Field(1, ge=0)

    @field_validator("datasets", mode="before")
    @classmethod
    def _make_datasets(cls, entries: Any, info: ValidationInfo) -> list[Dataset]:
        folder = (info.context or {}).get("folder", Path.cwd())
        own = [folder / Path(name).expanduser() for name in info.data.get("catalogs", ())]
        entries = with_frames(_entries("datasets", entries))
        return make_datasets(entries, folder, cache(lambda: catalog(*own)))

    @field_validator("methods", mode="before")
    @classmethod
    def _make_methods(cls, entries: Any) -> dict[str, Method]:
        return _by_label(_entries("methods", entries))

    @field_validator("validation", mode="before")
    @classmethod
    def _make_validation(cls, keys: Any) -> Validation:
        return validated(Validation, keys, "validation")

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        if twice := _repeated([dataset.name for dataset in self.datasets]):
            raise InputError(f"Two data sets are called {twice}. Give each its own `name`.")
        return self

    @model_validator(mode="after")
    def _is_not_too_large(self) -> Self:
        """By the cells that are certain before any file is read."""
        drawn = self.validation.repeats * (self.validation.folds or 1)
        cells = sum((1 if d.folds else drawn) * len(set(d.traits or [""])) for d in self.datasets)
        check_cell_count(cells * len(self.methods))
        return self

    @field_serializer("methods")
    def _as_entries(self, methods: dict[str, Method]) -> list[dict[str, Any]]:
        return [
            {"method": name_of(method), "label": label, **method.identity()}
            for label, method in methods.items()
        ]


Source = str | Path | Mapping[str, Any] | Sweep


def _entries(key: str, value: Any) -> list[Any]:
    entries = list(value) if isinstance(value, list | tuple) else [value]
    if not entries or value is None:
        raise InputError(f"The sweep's list of {key} is empty.")
    if len(entries) > MOST_ENTRIES:
        raise InputError(f"The sweep lists {len(entries):,} {key}; the limit is {MOST_ENTRIES:,}.")
    return entries


def _repeated(names: list[str]) -> str:
    return first_few(name for name, count in Counter(names).items() if count > 1)


def _by_label(entries: Any) -> dict[str, Method]:
    labels, methods = [], []
    for entry in entries:
        keys = dict(entry) if isinstance(entry, Mapping) else {"method": entry}
        label, named = keys.pop("label", None), keys.get("method")
        methods.append(method := make_method(keys if isinstance(entry, Mapping) else entry))
        name = named.lower() if isinstance(named, str) else name_of(method)
        labels.append(str(label or getattr(method, "default_label", name)))
    if twice := _repeated(labels):
        raise InputError(f"Two methods are called {twice}. Give each its own `label`.")
    return dict(zip(labels, methods, strict=True))


def make_sweep(source: Source) -> Sweep:
    """From a file, whose paths are relative to it, or from a mapping with the file's keys."""
    if isinstance(source, Sweep):
        return source
    if isinstance(source, Mapping):
        return validated(Sweep, dict(source), "the sweep")
    path = Path(source)
    return validated(Sweep, read_yaml(path), str(path), {"folder": path.parent})
