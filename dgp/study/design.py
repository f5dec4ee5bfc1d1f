"""The design of a trial: its factors, its fixed effects, and where its plots lie."""

from collections.abc import Mapping, Sequence

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import Table
from dgp.notices import warn

from .dataset import Dataset
from .roles import columns_of, names_layout

# A factor's effects are columns of the design, or else a term on its levels, fixed or random.
COLUMNS, FIXED, RANDOM = "columns", "fixed", "random"
MOST_DENSE = 2_000_000  # entries; a wider design would cost every fold more than its fit
EMPTIEST_FIELD = 50  # a field with more places than this for each plot is refused


def fixed_factors(table: Table, dataset: Dataset) -> list[str]:
    """The trial, and the covariates that are labels."""
    labels = [
        name
        for name in dataset.covariates
        if name in dataset.categorical
        or len(columns_of(table, name)) > 1
        or table.kind(name) == "text"
    ]
    return list(dict.fromkeys([*filter(None, [dataset.environment]), *labels]))


def labels_of(table: Table, name: str) -> np.ndarray:
    """Each row's level, or "" where it has none. A crossed factor's reads `E1:B2`."""
    columns = columns_of(table, name)
    first, *others = (table.text(column).astype(str) for column in columns)
    if others:  # so that a colon inside a label cannot make two levels one
        first, *others = (np.char.replace(part, ":", r"\:") for part in (first, *others))
    for part in others:
        first = first + ":" + part
    return np.where(np.any([table.missing(column) for column in columns], axis=0), "", first)


def design_columns(
    table: Table, dataset: Dataset, levels: Mapping[str, np.ndarray], rows: np.ndarray
) -> tuple[dict[str, np.ndarray], str]:
    """The intercept, the slopes and, if they are few, an indicator for each level but the first.

    `levels` are those of the fixed factors. Also returns their role.
    """
    distinct = {name: np.unique(labels) for name, labels in levels.items()}
    dense = sum(len(labels) - 1 for labels in distinct.values()) * len(rows) <= MOST_DENSE
    columns = {"intercept": np.ones(len(rows))}
    for name in dataset.fixed_columns:
        if name not in levels:
            columns[name] = table.numbers(name)[rows]
        elif dense:
            columns |= {f"{name}={at}": 1.0 * (levels[name] == at) for at in distinct[name][1:]}
    return columns, COLUMNS if dense else FIXED


def check_random_factors(
    dataset: Dataset, levels: Mapping[str, np.ndarray], fixed: Sequence[str], id_column: str
) -> None:
    if both := set(fixed).union(dataset.covariates).intersection(dataset.random):
        raise InputError(f"{first_few(both)} cannot be `random` and also a covariate or the trial.")
    if id_column in dataset.random:
        raise InputError(
            f"{id_column!r} holds the IDs. An individual's own effect is part of the model already."
        )
    for name in dataset.random:
        if len(set(levels[name].tolist()) - {""}) < 2:
            raise InputError(f"The random factor {name!r} needs at least two levels.")
        if count := np.sum(levels[name] == ""):
            warn(f"{count:,} records have no {name}, and so no effect of it.")
    trial = dataset.environment
    for name in filter(names_layout, levels) if trial else ():
        pairs = np.unique([levels[name], levels[str(trial)]], axis=1)
        if pairs.shape[1] > len(set(pairs[0].tolist())):
            warn(
                f"A {name} that has the same label in two trials counts as one. If each trial has "
                f"its own, write {trial}:{name}."
            )


def plots_in_fields(
    table: Table, axes: Sequence[str], rows: np.ndarray, trials: np.ndarray, ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each record's place among those of all fields, or -1, and each field's rows and columns.

    A field's places are numbered row by row, and include those that have no plot.
    """
    positions = np.array([table.numbers(axis)[rows] for axis in axes])
    placed = ~np.isnan(positions).any(axis=0)
    if (broken := placed & ((positions % 1 != 0) | (np.abs(positions) > 1e9)).any(axis=0)).any():
        raise InputError(
            f"Line {table.lines[rows[broken]].min()} of {table.path} has a {' or '.join(axes)} "
            "that is not a whole number. `spatial` takes a plot's row and column."
        )
    if not placed.any():
        raise InputError(f"No record of {table.path} has both {' and '.join(axes)}.")
    if not placed.all():
        warn(f"{np.sum(~placed):,} records have no {' or '.join(axes)}, and so no spatial effect.")
    plot, fields, first = np.full(len(rows), -1), [], 0
    names, field = np.unique(trials[placed], return_inverse=True)
    order = np.argsort(field, kind="stable")
    members = np.split(np.flatnonzero(placed)[order], np.bincount(field).cumsum()[:-1])
    for name, records in zip(names.tolist(), members, strict=True):
        row, column = map(_from_zero, positions[:, records])
        height, width = int(row.max()) + 1, int(column.max()) + 1
        if height * width > EMPTIEST_FIELD * max(len(records), 100):
            raise InputError(
                f"The {len(records):,} plots{f' of {name}' * bool(name)} span {height:,} × "
                f"{width:,} places in {' and '.join(axes)}. Number neighbouring plots in sequence."
            )
        plot[records] = first + row * width + column
        fields.append((height, width))
        first += height * width
    _check_one_entry_to_a_plot(table, axes, rows, plot, ids)
    return plot, np.array(fields)


def _from_zero(positions: np.ndarray) -> np.ndarray:
    """Number positions from 0 in their common step, so that 10, 20, 30 are neighbours."""
    steps = (positions - positions.min()).astype(np.int64)
    return steps // max(np.gcd.reduce(steps), 1)


def _check_one_entry_to_a_plot(
    table: Table, axes: Sequence[str], rows: np.ndarray, plot: np.ndarray, ids: np.ndarray
) -> None:
    order = np.lexsort((ids, plot))
    plot, ids, lines = plot[order], ids[order], table.lines[rows[order]]
    clashes = np.flatnonzero((np.diff(plot) == 0) & (ids[1:] != ids[:-1]) & (plot[1:] >= 0))
    if len(clashes):
        k = clashes[0]
        raise InputError(
            f"Lines {lines[k]} and {lines[k + 1]} of {table.path} put {ids[k]} and {ids[k + 1]} at "
            f"the same {' and '.join(axes)}. If they are in different fields, name the column that "
            "tells those apart with `environment` (--environment)."
        )
