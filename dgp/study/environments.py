"""The covariates of the environments, such as their weather and soil."""

from dataclasses import replace

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import Table
from dgp.notices import inform, warn

from .design import labels_of
from .matching import positions
from .roles import columns_of
from .trial import Trial


def trial_columns(table: Table, environment: str) -> list[str]:
    """The columns that name the environment, or none if the table lacks any of them."""
    columns = columns_of(table, environment) if environment else []
    return columns if set(columns) <= set(table.names) else []


def with_covariates(trial: Trial, table: Table) -> Trial:
    """Add the table's covariates, standardised over the environments that have records."""
    key = trial.environment if trial_columns(table, trial.environment) else table.names[0]
    names, tested = labels_of(table, key), trial.with_checks.coded[trial.environment][0]
    distinct, counts = np.unique(names[names != ""], return_counts=True)
    if counts.max(initial=0) > 1:
        raise InputError(
            f"{table.path} lists {first_few(distinct[counts > 1])} more than once in {key!r}. It "
            "needs a row for each environment, and a column for each covariate."
        )
    if ((rows := positions(tested, names)) < 0).any():
        raise InputError(
            f"{table.path} has no row for {first_few(tested[rows < 0])} in {key!r}, which has "
            f"{first_few(distinct)}. Every environment needs its covariates."
        )
    untested = np.setdiff1d(np.flatnonzero(names != ""), rows)
    rows = np.concatenate([rows, untested[np.argsort(names[untested])]])
    others = [name for name in table.names if name not in columns_of(table, key)]
    columns = {n: table.numbers(n)[rows] for n in others if table.kind(n) == "numbers"}
    columns = {n: v for n, v in columns.items() if _varies(v[: len(tested)])}
    if not columns:
        raise InputError(f"{table.path} has no column of numbers that differ between environments.")
    inform(f"Covariates of the environments: {first_few(columns, 8)}.")
    if unused := [name for name in others if name not in columns]:
        inform(f"Left out {first_few(unused, 8)} of {table.path.name}, as text or constant.")
    if gapped := [name for name, values in columns.items() if np.isnan(values).any()]:
        warn(f"Some environments have no {first_few(gapped)}, and take the others' mean.")
    values = np.column_stack([columns[name] for name in sorted(columns)])
    mean, sd = np.nanmean(values[: len(tested)], axis=0), np.nanstd(values[: len(tested)], axis=0)
    labels = np.concatenate([tested, names[rows[len(tested) :]]])
    return replace(trial, environments=labels, covariates=np.nan_to_num((values - mean) / sd))


def _varies(values: np.ndarray) -> bool:
    return len(np.unique(values[~np.isnan(values)])) > 1
