"""From the rows of a phenotype table to the records of a trial."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import Table
from dgp.formats.labels import is_sample_heading
from dgp.notices import warn

from .dataset import Dataset
from .design import (
    RANDOM,
    check_random_factors,
    design_columns,
    fixed_factors,
    labels_of,
    plots_in_fields,
)
from .families import Family
from .hybrids import hybrid_ids
from .matching import positions
from .outliers import stray_values
from .roles import columns_in_use, columns_of, trait_names
from .trial import Trial
from .types import read_trait

FEWEST_RECORDS = 3
MOST_NAMED = 8  # cells in a message


class Joined(NamedTuple):
    trial: Trial
    rows: np.ndarray  # of the table, by record
    refused: dict[str, str]  # the traits that cannot be used, with the reasons


def record_ids(table: Table, dataset: Dataset) -> np.ndarray:
    ids = (
        hybrid_ids(table, dataset) if dataset.parents else table.text(dataset.id or table.names[0])
    )
    if (ids == "").any():
        raise InputError(f"Line {table.lines[ids == ''][0]} of {table.path} has no ID.")
    return ids


def check_first_column_has_the_ids(table: Table, known: np.ndarray) -> None:
    """Refuse to guess if another column, headed like IDs, matches the samples as well.

    A first column of plot numbers can match numbered samples by accident.
    """
    first, *others = table.names

    def matches(column: str) -> int:
        return int(np.sum(positions(np.unique(table.glance(column)), known) >= 0))

    for other in filter(is_sample_heading, others):
        lead = matches(other) - matches(first)
        tied = not lead and matches(other) and not is_sample_heading(first)
        if lead > 0 or (tied and (table.glance(other) != table.glance(first)).any()):
            raise InputError(
                f"In {table.path}, {matches(first):,} values of the first column, {first!r}, are "
                f"IDs of samples, and {matches(other):,} of {other!r}. Name the column of IDs "
                "with `id` (--id)."
            )


def make_trial(
    table: Table, dataset: Dataset, row_ids: np.ndarray, ids: np.ndarray, groups: Sequence[str] = ()
) -> Joined:
    """Build the trial of the individuals `ids` from `table`, whose rows have the IDs `row_ids`."""
    owner, fixed = positions(row_ids, ids), fixed_factors(table, dataset)
    labels = {name: labels_of(table, name) for name in [*fixed, *dataset.random]}
    order = np.argsort(row_ids, kind="stable")
    record = np.empty(len(order), np.int64)
    record[order] = np.arange(len(order)) - np.searchsorted(row_ids[order], row_ids[order]) + 1
    usable = _has_covariates(table, dataset, owner >= 0)
    joined = order[(usable & (owner >= 0))[order]]
    if not len(joined):
        raise InputError(f"No record has all of the covariates {first_few(dataset.fixed_columns)}.")
    checks = _connecting(order[(usable & (owner < 0))[order]], row_ids, labels.values(), dataset)
    rows = np.concatenate([joined, checks])
    levels = {name: column[rows] for name, column in labels.items()}
    check_random_factors(dataset, levels, fixed, dataset.id or table.names[0])
    members = [np.where(table.missing(name), "", table.text(name))[rows] for name in groups]
    free = set(table.names) - columns_in_use(table, dataset) - set(groups)
    table = table.blanked(free, dataset.phenotype_missing)
    traits, refused = _traits(table, dataset, trait_names(table, dataset, groups), joined, checks)
    families, responses, weights = zip(*traits.values(), strict=True)
    columns, role = design_columns(table, dataset, {name: levels[name] for name in fixed}, rows)
    trial = Trial(
        ids=ids,
        individual=owner[rows],
        record=record[rows],
        traits=np.array(list(traits)),
        responses=np.array(responses),
        weights=np.array(weights),
        effects=np.array(list(columns)),
        design=np.column_stack(list(columns.values())),
        factors=np.array(list(levels), str),
        levels=np.array(list(levels.values()), str).reshape(-1, len(rows)),
        groups=np.array(groups, str),
        members=np.array(members, str).reshape(-1, len(rows)),
        roles=np.array([role if name in fixed else RANDOM for name in levels], str),
        plot=np.full(len(rows), -1),
        environment=dataset.environment or "",
    ).with_families(families)
    if dataset.secondary:
        as_numbers = dict.fromkeys(dataset.secondary, "continuous")  # as candidates' are read
        plain = dataset.model_copy(update={"types": as_numbers})
        known, unusable = _traits(table, plain, list(as_numbers), joined, checks)
        for reason in unusable.values():
            warn(f"{reason} It is left out of the secondary traits.")
        records = np.array([trait[1:] for trait in known.values()])
        trial = replace(trial, secondary=np.array(list(known)), secondary_records=records)
    if dataset.spatial:
        trials = levels.get(trial.environment, np.full(len(rows), ""))
        plot, fields = plots_in_fields(table, dataset.spatial, rows, trials, row_ids[rows])
        trial = replace(trial, plot=plot, fields=fields)
    return Joined(trial.split_off_checks(row_ids[rows]), joined, refused)


def _has_covariates(table: Table, dataset: Dataset, joined: np.ndarray) -> np.ndarray:
    usable = np.ones(len(table), bool)
    for column in dict.fromkeys(
        c for name in dataset.fixed_columns for c in columns_of(table, name)
    ):
        if count := np.sum((absent := table.missing(column)) & joined):
            warn(f"Left out {count:,} records that have no {column}.")
        usable &= ~absent
    return usable


def possible_checks(
    table: Table, dataset: Dataset, row_ids: np.ndarray, known: np.ndarray
) -> set[str]:
    """The IDs that are not `known`, but could serve as checks that connect the design."""
    if not len(rows := np.flatnonzero(positions(row_ids, known) < 0)):
        return set()
    labels = (labels_of(table, name) for name in [*fixed_factors(table, dataset), *dataset.random])
    rows = rows[np.argsort(row_ids[rows], kind="stable")]
    return set(row_ids[_connecting(rows, row_ids, labels, dataset)].tolist())


def _connecting(
    rows: np.ndarray, row_ids: np.ndarray, labels: Iterable[np.ndarray], dataset: Dataset
) -> np.ndarray:
    """The rows of entries that occur in several levels or plots. `rows` are sorted by ID."""
    before, after = rows[:-1], rows[1:]
    again = row_ids[before] == row_ids[after]
    moved = np.any([level[before] != level[after] for level in labels], axis=0)
    entry = np.append(0, np.cumsum(~again))[: len(rows)]
    return rows[np.isin(entry, entry[1:][again & (moved | bool(dataset.spatial))])]


class _Trait(NamedTuple):
    family: Family
    response: np.ndarray
    weight: np.ndarray


def _traits(
    table: Table, dataset: Dataset, names: Sequence[str], joined: np.ndarray, checks: np.ndarray
) -> tuple[dict[str, _Trait], dict[str, str]]:
    """The traits that can be used, and the reason of each that cannot."""
    traits, refused, rows = {}, {}, np.concatenate([joined, checks])
    covariates = [labels_of(table, name)[rows] for name in dataset.fixed_columns]
    cells = np.array(covariates, str).reshape(-1, len(rows))
    for name in names:
        try:
            traits[name] = _trait(table, dataset, name, rows, len(joined), cells)
        except InputError as error:
            refused[name] = str(error)
    if not traits:
        raise InputError(" ".join(list(dict.fromkeys(refused.values()))[:3]))
    return traits, refused


def _trait(
    table: Table, dataset: Dataset, trait: str, rows: np.ndarray, joined: int, cells: np.ndarray
) -> _Trait:
    """The first `joined` rows are of individuals, and the rest of checks.

    A weight of 0 leaves a record out. So does any fault of a check's, which is not refused.
    """
    family, response = read_trait(table, dataset, trait, rows)
    weight, measured = np.ones(len(rows)), np.flatnonzero(~np.isnan(response[:joined]))
    weight[measured] = _weights(table, dataset, trait, rows[measured])
    if joined < len(rows):
        weight[joined:] = _weights(table, dataset, trait, rows[joined:], strict=False)
    response = np.where(weight > 0, response, np.nan)
    if not family.is_continuous and np.ptp(weight[weight > 0]):
        warn(f"The records of {trait} count alike: weights apply to continuous traits alone.")
    weight = weight if family.is_continuous else np.ones(len(rows))
    if dataset.outliers != "keep" and not family.classes:
        zeros = (response == 0) & (family.kind == "count")  # they are no code for missing
        parts = [(0, joined, dataset.outliers), (joined, len(rows), "drop")]
        for first, end, outliers in (part for part in parts if part[0] < part[1]):
            judged = np.flatnonzero(~(np.isnan(response) | zeros)[:end])
            stray = judged[stray_values(response[judged], weight[judged], cells[:, judged])]
            response[stray := stray[stray >= first]] = np.nan
            _tell_of_strays(table, outliers, trait, np.sort(rows[stray]), response[:end])
    values = response[:joined][~np.isnan(response[:joined])]
    if len(values) < FEWEST_RECORDS:
        raise InputError(f"Trait {trait!r} has only {len(values)} usable records.")
    if np.ptp(values) == 0:
        value = family.classes[family.values.searchsorted(values[0])] if family.classes else None
        raise InputError(
            f"Trait {trait!r} is constant: every record is {value or f'{values[0]:g}'}."
        )
    return _Trait(family, response, np.where(np.isnan(response), 1, weight))


def _tell_of_strays(
    table: Table, outliers: str, trait: str, rows: np.ndarray, rest: np.ndarray
) -> None:
    if not len(rows):
        return
    cells = zip(table.glance(trait)[rows[:MOST_NAMED]], table.lines_of(trait)[rows], strict=False)
    named = ", ".join(f"{cell} on line {line}" for cell, line in cells)
    named += f" and {len(rows) - MOST_NAMED:,} more" * (len(rows) > MOST_NAMED)
    found = (
        f"Trait {trait!r} of {table.path} has {len(rows):,} value{'s' * (len(rows) > 1)} far from "
        f"the rest, which run from {np.nanmin(rest):g} to {np.nanmax(rest):g}: {named}."
    )
    if outliers == "refuse":
        raise InputError(
            f"{found} Correct the file, name a code for missing values with `phenotype_missing` "
            "(--phenotype-missing), or set `outliers` (--outliers) to drop or keep."
        )
    warn(f"{found} Such values are left out.")


def _weights(
    table: Table, dataset: Dataset, trait: str, rows: np.ndarray, *, strict: bool = True
) -> np.ndarray:
    """The weights as given, or 1 / (standard error)². A faulty one raises, or else is NaN."""
    weights, errors = (
        by.get(trait) if isinstance(by, dict) else by
        for by in (dataset.weights, dataset.standard_errors)
    )
    if weights and errors:
        raise InputError(f"Trait {trait!r} has both weights and standard errors. Give only one.")
    if not (column := weights or errors):
        return np.ones(len(rows))
    values = table.numbers(column)[rows]
    if (bad := ~(values > 0 if errors else values >= 0)).any() and strict:
        kind, fault = ("standard error", "not above 0") if errors else ("weight", "negative")
        raise InputError(
            f"Line {table.lines[rows[bad]].min()} of {table.path} has {trait}, but its {kind} "
            f"in {column!r} is missing or {fault}."
        )
    return np.where(bad, np.nan, values) ** (-2 if errors else 1)
