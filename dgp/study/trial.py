"""Phenotype records joined to individuals, with their fixed design."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import Table
from dgp.formats.labels import is_sample_heading
from dgp.notices import warn

from .dataset import Dataset
from .matching import positions
from .outliers import stray_values
from .roles import columns_in_use, trait_names

FEWEST_RECORDS = 3
MOST_EFFECTS = 2000
MOST_NAMED = 8  # cells in a message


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
    factors: np.ndarray  # (factors,) text: the categorical covariates
    levels: np.ndarray  # (factors, records) text
    groups: np.ndarray  # (groups,) text: the columns that the validation splits by
    members: np.ndarray  # (groups, records) text, empty where missing

    def groupings(self) -> dict[str, np.ndarray]:
        """Each record's level of the categorical covariates and of the validation's columns."""
        names = [*self.factors.tolist(), *self.groups.tolist()]
        return dict(zip(names, [*self.levels, *self.members], strict=True))

    @property
    def measured(self) -> np.ndarray:
        """The records that have a value of some trait."""
        return ~np.isnan(self.responses).all(axis=0)

    @property
    def has_repeats(self) -> bool:
        """Whether any individual has several records of one trait."""
        return any((np.diff(self.individual[~np.isnan(y)]) == 0).any() for y in self.responses)


class Joined(NamedTuple):
    trial: Trial
    rows: np.ndarray  # of the table, by record
    refused: dict[str, str]  # the traits that cannot be used, with the reasons


def record_ids(table: Table, dataset: Dataset) -> np.ndarray:
    ids = table.text(dataset.id or table.names[0])
    if (ids == "").any():
        raise InputError(f"Line {table.lines[ids == ''][0]} of {table.path} has no ID.")
    return ids


def check_first_column_has_the_ids(table: Table, known: np.ndarray) -> None:
    """Plot numbers before the column of IDs can match numbered samples as well as the IDs do."""
    first, *others = table.names

    def matches(column: str) -> int:
        return int(np.sum(positions(np.unique(table.text(column)), known) >= 0))

    for other in filter(is_sample_heading, others):
        lead = matches(other) - matches(first)
        tied = not lead and matches(other) and not is_sample_heading(first)
        if lead > 0 or (tied and (table.text(other) != table.text(first)).any()):
            raise InputError(
                f"In {table.path}, {matches(first):,} values of the first column, {first!r}, are "
                f"IDs of samples, and {matches(other):,} of {other!r}. Name the column of IDs "
                "with `id` (--id)."
            )


def make_trial(
    table: Table, dataset: Dataset, row_ids: np.ndarray, ids: np.ndarray, groups: Sequence[str] = ()
) -> Joined:
    """The rows of `table`, which belong to `row_ids`, for the individuals `ids`."""
    owner = positions(row_ids, ids)
    rows = np.flatnonzero(owner >= 0)
    rows = rows[np.argsort(row_ids[rows], kind="stable")]
    record = np.arange(len(rows)) - np.searchsorted(row_ids[rows], row_ids[rows]) + 1
    usable = _has_covariates(table, dataset, rows)
    rows, record = rows[usable], record[usable]
    if not len(rows):
        raise InputError(f"No record has all of the covariates {first_few(dataset.covariates)}.")
    members = [np.where(table.missing(name), "", table.text(name))[rows] for name in groups]
    free = set(table.names) - columns_in_use(table, dataset) - set(groups)
    table = table.blanked(free, dataset.phenotype_missing)
    names = trait_names(table, dataset, groups)
    factors = [c for c in dataset.covariates if c in dataset.categorical or table.kind(c) == "text"]
    covariates = _cells(table, dataset.covariates, rows)
    traits, refused = {}, {}
    for name in names:
        try:
            traits[name] = _trait(table, dataset, name, rows, covariates)
        except InputError as error:
            refused[name] = str(error)
    if not traits:
        raise InputError(" ".join(list(dict.fromkeys(refused.values()))[:3]))
    responses, weights = np.array(list(traits.values())).swapaxes(0, 1)
    columns = _design(table, dataset.covariates, factors, rows)
    trial = Trial(
        ids=ids,
        individual=owner[rows],
        record=record,
        traits=np.array(list(traits)),
        responses=responses,
        weights=weights,
        effects=np.array(list(columns)),
        design=np.column_stack(list(columns.values())),
        factors=np.array(factors, str),
        levels=_cells(table, factors, rows),
        groups=np.array(groups, str),
        members=np.array(members, str).reshape(-1, len(rows)),
    )
    return Joined(trial, rows, refused)


def _cells(table: Table, columns: Sequence[str], rows: np.ndarray) -> np.ndarray:
    return np.array([table.text(name)[rows] for name in columns], str).reshape(-1, len(rows))


def _has_covariates(table: Table, dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    usable = np.ones(len(rows), bool)
    for covariate in dataset.covariates:
        if (absent := table.missing(covariate)[rows]).any():
            warn(f"Left out {absent.sum():,} records that have no {covariate}.")
        usable &= ~absent
    return usable


def _trait(
    table: Table, dataset: Dataset, trait: str, rows: np.ndarray, covariates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A trait's responses and weights. A weight of 0 leaves the record out."""
    response = table.numbers(trait)[rows]
    weight, measured = np.ones(len(rows)), ~np.isnan(response)
    weight[measured] = _weights(table, dataset, trait, rows[measured])
    response = np.where(weight > 0, response, np.nan)
    if dataset.outliers != "keep":
        present = np.flatnonzero(~np.isnan(response))
        stray = present[stray_values(response[present], weight[present], covariates[:, present])]
        response[stray] = np.nan
        _tell_of_strays(table, dataset, trait, np.sort(rows[stray]), response)
    values = response[~np.isnan(response)]
    if len(values) < FEWEST_RECORDS:
        raise InputError(f"Trait {trait!r} has only {len(values)} usable records.")
    if np.ptp(values) == 0:
        raise InputError(f"Trait {trait!r} is constant: every record is {values[0]:g}.")
    return response, np.where(np.isnan(response), 1, weight)


def _tell_of_strays(
    table: Table, dataset: Dataset, trait: str, rows: np.ndarray, rest: np.ndarray
) -> None:
    if not len(rows):
        return
    cells = zip(table.text(trait)[rows[:MOST_NAMED]], table.lines_of(trait)[rows], strict=False)
    named = ", ".join(f"{cell} on line {line}" for cell, line in cells)
    named += f" and {len(rows) - MOST_NAMED:,} more" * (len(rows) > MOST_NAMED)
    found = (
        f"Trait {trait!r} of {table.path} has {len(rows):,} value{'s' * (len(rows) > 1)} far from "
        f"the rest, which run from {np.nanmin(rest):g} to {np.nanmax(rest):g}: {named}."
    )
    if dataset.outliers == "refuse":
        raise InputError(
            f"{found} Correct the file, name a code for missing values with `phenotype_missing` "
            "(--phenotype-missing), or set `outliers` (--outliers) to drop or keep."
        )
    warn(f"{found} Such values are left out.")


def _weights(table: Table, dataset: Dataset, trait: str, rows: np.ndarray) -> np.ndarray:
    """As given, or 1 / (standard error)²."""
    weights, errors = (
        by.get(trait) if isinstance(by, dict) else by
        for by in (dataset.weights, dataset.standard_errors)
    )
    if weights and errors:
        raise InputError(f"Trait {trait!r} has both weights and standard errors. Give only one.")
    if not (column := weights or errors):
        return np.ones(len(rows))
    values = table.numbers(column)[rows]
    if (bad := ~(values > 0 if errors else values >= 0)).any():
        kind, fault = ("standard error", "not above 0") if errors else ("weight", "negative")
        raise InputError(
            f"Line {table.lines[rows[bad]].min()} of {table.path} has {trait}, but its {kind} "
            f"in {column!r} is missing or {fault}."
        )
    return values**-2 if errors else values


def _design(
    table: Table, covariates: tuple[str, ...], factors: list[str], rows: np.ndarray
) -> dict[str, np.ndarray]:
    """The intercept, numeric covariates, and an indicator for each level but a factor's first."""
    columns = {"intercept": np.ones(len(rows))}
    for name in covariates:
        if name not in factors:
            columns[name] = table.numbers(name)[rows]
            continue
        text = table.text(name)[rows]
        levels = np.unique(text)
        if len(columns) + len(levels) > MOST_EFFECTS:
            raise InputError(
                f"Covariate {name!r} has {len(levels):,} levels, which takes the fixed effects "
                f"past the limit of {MOST_EFFECTS:,}."
            )
        columns |= {f"{name}={level}": (text == level).astype(float) for level in levels[1:]}
    return columns
