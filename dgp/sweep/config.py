"""The sweep file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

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

DEFAULT_METHODS = ("auto", "gblup", "ridge")
MOST_ENTRIES = 10_000


class Sweep(Settings):
    """What `dgp.run` fits: data sets × their traits × methods × repeats × folds.

    It has the keys of a sweep file, checked and with names resolved, and cannot be changed. Paths
    are relative to the working folder. A bad value raises pydantic's `ValidationError`.

    Parameters
    ----------
    datasets : list
        Names in the catalog, patterns such as "wheat_*" or "tag:NAME", or mappings with `genotypes`
        (or `relationship`) and `phenotypes`, as files or pandas tables. A mapping may also have
        `name`, `id`, `traits`, `covariates` and the other fields of `dgp.study.dataset.Dataset`.
    methods : list, default=("auto", "gblup", "ridge")
        Names, estimators such as `dgp.Lasso()`, or mappings with `method`, its parameters and a
        `label`, which is what the results call it. "gxe" joins the default ones where a data set
        has an `environment`.
    validation : mapping, default={"scheme": "kfold", "folds": 5, "repeats": 1}
        `scheme` is "kfold", "holdout" (with `share`), "group" or "forward" (with a column `by`), or
        "relatives" (with `threshold`). The first two also take a column to `stratify` by. For
        trials and hybrids there are "cv1", "cv2", "cv0", "cv00" and "parents".
    seed : int, default=1
        Fixes the folds and every random draw.
    catalogs : list of str, optional
        Catalog files of your own, in which names are looked up too.

    Examples
    --------
    >>> import dgp
    >>> _ = dgp.simulate("population", samples=60, markers=200)
    >>> files = {"genotypes": "population/genotypes.bed", "phenotypes": "population/phenotypes.csv"}
    >>> sweep = dgp.Sweep(
    ...     datasets=[files],
    ...     methods=["gblup", {"method": "gblup", "kernel": "gaussian", "label": "rkhs"}],
    ...     validation={"folds": 3},
    ... )
    >>> dgp.run(sweep, output="kernels", report=False).summary()["method"].tolist()
    ['gblup', 'rkhs']
    """

    catalogs: Names = Field((), exclude=True)  # resolved data sets no longer need them
    """Catalog files of your own, in which the names of data sets are looked up too."""
    datasets: tuple[Dataset, ...]
    """Names in the catalog, patterns such as `wheat_*`, `tag:NAME`, or whole entries."""
    methods: dict[str, InstanceOf[Method]] = Field(DEFAULT_METHODS, validate_default=True)
    """Names, or mappings with `method`, its parameters and a `label` for the results."""
    validation: Validation = Field(default_factory=Validation)
    """Which records are held out when. The default is five random folds, once."""
    seed: int = Field(1, ge=0)
    """Fixes the folds and every random draw."""

    if TYPE_CHECKING:  # callers give entries as in the file, and not the fields' resolved types

        def __init__(
            self,
            *,
            datasets: Any,
            methods: Any = ...,
            validation: Mapping[str, Any] | Validation = ...,
            seed: int = 1,
            catalogs: str | Sequence[str] = (),
        ) -> None: ...

    @field_validator("datasets", mode="before")
    @classmethod
    def _make_datasets(cls, entries: Any, info: ValidationInfo) -> list[Dataset]:
        folder = (info.context or {}).get("folder", Path.cwd())
        files = [folder / Path(name).expanduser() for name in info.data.get("catalogs", ())]
        entries = with_frames(_entries("datasets", entries))
        return make_datasets(entries, folder, cache(lambda: catalog(*files)))

    @field_validator("methods", mode="before")
    @classmethod
    def _make_methods(cls, entries: Any, info: ValidationInfo) -> dict[str, Method]:
        if entries is DEFAULT_METHODS and (datasets := info.data.get("datasets")):
            if not any(d.genotypes or d.relationship for d in datasets):
                entries = ("gblup",)  # the others cannot use a pedigree
            if any(d.environment for d in datasets):
                entries = (*entries, "gxe")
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
        """Refuse too many cells, counting those that are certain before any file is read."""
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
    """Make a sweep from a mapping, or from a file whose paths are relative to itself."""
    if isinstance(source, Sweep):
        return source
    if isinstance(source, Mapping):
        return validated(Sweep, dict(source), "the sweep")
    path = Path(source).expanduser()
    return validated(Sweep, read_yaml(path), str(path), {"folder": path.parent})
