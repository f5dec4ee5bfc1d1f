"""Phenotype records joined to individuals, with the factors and fixed effects of their design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np

from .design import COLUMNS, FIXED
from .families import CONTINUOUS, Family

CHECK = ":check"  # the factor that tells checks apart
_BY_RECORD = (
    {"individual": 0, "record": 0, "design": 0, "plot": 0}
    | dict.fromkeys(["responses", "weights", "levels", "members"], 1)
    | {"secondary_records": 2}
)  # the fields that have a value for each record, and the axis of the records


@dataclass(frozen=True)
class Trial:
    """Records in the order of their IDs, so that the order of the files does not matter."""

    ids: np.ndarray  # (individuals,) text
    individual: np.ndarray  # (records,) positions in `ids`
    record: np.ndarray  # (records,) 1 for an individual's first row in the file, 2 for its next …
    traits: np.ndarray  # (traits,) text
    responses: np.ndarray  # (traits, records), NaN where missing or unusable
    weights: np.ndarray  # (traits, records)
    effects: np.ndarray  # (effects,) text: the names of the design's columns
    design: np.ndarray  # (records, effects)
    factors: np.ndarray  # (factors,) text: the trial, the categorical covariates and random factors
    levels: np.ndarray  # (factors, records) text, empty where missing
    groups: np.ndarray  # (groups,) text: the columns that the validation splits by
    members: np.ndarray  # (groups, records) text, empty where missing
    roles: np.ndarray  # (factors,) text, from `design`
    plot: np.ndarray  # (records,) places in the fields, or -1
    fields: np.ndarray = field(default_factory=lambda: np.empty((0, 2), int))  # rows and columns
    environment: str = ""  # the factor that names the trials, if one does
    # (individuals,) in a data set with a pedigree, and empty in any other.
    genotyped: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    # Records of ungenotyped entries, whose `individual` is -1. They are only ever trained on.
    checks: "Trial | None" = None

    # (traits, any) text, unless all are continuous: each one's kind, its classes, and then blanks.
    types: np.ndarray | None = None
    # With covariates of the trials: their names, those without records last, and the values.
    environments: np.ndarray | None = None
    covariates: np.ndarray | None = None
    secondary: np.ndarray | None = None  # text: the traits that are known of the held-out
    secondary_records: np.ndarray | None = None  # (secondary, 2, records): responses and weights
    # Of hybrids, as `models.batch.Parentage` describes them.
    parents: np.ndarray | None = None
    pools: np.ndarray | None = None
    pairs: np.ndarray | None = None
    kinship: np.ndarray | None = None

    @property
    def _by_record(self) -> dict[str, int]:
        return {name: axis for name, axis in _BY_RECORD.items() if getattr(self, name) is not None}

    def __getitem__(self, rows: np.ndarray) -> "Trial":
        parts = {name: getattr(self, name).take(rows, at) for name, at in self._by_record.items()}
        return replace(self, **parts)

    def family(self, trait: int) -> Family:
        if self.types is None:
            return CONTINUOUS
        kind, *classes = filter(None, self.types[trait].tolist())
        return Family(kind, tuple(classes))

    @property
    def families(self) -> dict[str, Family]:
        """The family of each trait that is not continuous, by name."""
        found = {name: self.family(k) for k, name in enumerate(self.traits.tolist())}
        return {name: family for name, family in found.items() if not family.is_continuous}

    def with_families(self, families: Sequence[Family]) -> "Trial":
        if all(family.is_continuous for family in families):
            return self
        columns = zip_longest(
            *((family.kind, *family.classes) for family in families), fillvalue=""
        )
        return replace(self, types=np.array(list(columns)).T)

    def of_individuals(self, kept: np.ndarray) -> "Trial":
        """The trial of only the `kept` individuals, renumbered in that order."""
        place = np.full(len(self.ids), -1)
        place[kept] = np.arange(len(kept))
        part = self[np.flatnonzero(place[self.individual] >= 0)]
        return replace(
            part,
            ids=self.ids[kept],
            individual=place[part.individual],
            genotyped=self.genotyped[kept],
        )

    def arrays(self) -> dict[str, Any]:
        """Every field by name, for saving."""
        found = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "checks"}
        found = {name: values for name, values in found.items() if values is not None}
        if self.checks:
            found |= {f"checks.{name}": values for name, values in self.checks.arrays().items()}
        return found

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Trial":
        """The inverse of `arrays`. The runs of 0.1.0 lack roles and plots, which get defaults."""
        found: dict[str, Any] = {
            "roles": np.full(len(arrays["factors"]), COLUMNS),
            "plot": np.full(len(arrays["individual"]), -1),
        } | {f.name: arrays[f.name] for f in fields(cls) if f.name in arrays}
        checks = {
            k.removeprefix("checks."): a for k, a in arrays.items() if k.startswith("checks.")
        }
        return cls(**found, checks=cls.from_arrays(checks) if checks else None)

    def with_slopes(self, names: list[str], by_individual: np.ndarray) -> "Trial":
        """Add covariates of the individuals. A check's are 0, since its own effect absorbs them."""
        columns = np.where(self.individual[:, None] >= 0, by_individual[self.individual], 0)
        return replace(
            self,
            effects=np.append(self.effects, names),
            design=np.hstack([self.design, columns]),
            checks=self.checks and self.checks.with_slopes(names, by_individual),
        )

    @cached_property
    def with_checks(self) -> "Trial":
        """These records and then the checks', each check with a fixed effect of its own."""
        if not (checks := self.checks):
            return self
        entries = np.full(len(self.individual), "")
        first = replace(self, levels=np.vstack([self.levels, entries]))
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(first, name), getattr(checks, name)], axis)
            for name, axis in self._by_record.items()
        }
        return replace(self, **joined, factors=checks.factors, roles=checks.roles, checks=None)

    def split_off_checks(self, names: np.ndarray) -> "Trial":
        """Move the records that belong to no individual into `checks`. `names` are all the IDs."""
        rows = np.flatnonzero(self.individual < 0)
        if not len(rows):
            return self
        checks = replace(
            self[rows],
            ids=np.unique(names[rows]),
            factors=np.append(self.factors, CHECK),
            roles=np.append(self.roles, FIXED),
            levels=np.vstack([self.levels[:, rows], names[rows].astype(str)]),
        )
        return replace(self[np.flatnonzero(self.individual >= 0)], checks=checks)

    @cached_property
    def coded(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """By factor: its levels in order, and each record's position among them, or -1."""
        found = {}
        for name, labels in zip(self.factors.tolist(), self.levels, strict=True):
            distinct, level = np.unique(np.append("", labels), return_inverse=True)
            found[name] = distinct[1:], level[1:] - 1
        return found

    def groupings(self) -> dict[str, np.ndarray]:
        """Each record's level of the factors and of the validation's columns."""
        names = [*self.factors.tolist(), *self.groups.tolist()]
        return dict(zip(names, [*self.levels, *self.members], strict=True))

    @property
    def measured(self) -> np.ndarray:
        """The records that have a value of some trait."""
        return ~np.isnan(self.responses).all(axis=0)

    @cached_property
    def has_repeats(self) -> bool:
        """Whether any individual has several records of one trait."""
        return any((np.diff(self.individual[~np.isnan(y)]) == 0).any() for y in self.responses)
