"""Noticing a column of trials that was not named as a covariate."""

from collections.abc import Collection
from itertools import combinations

import numpy as np

from dgp.errors import InputError
from dgp.formats import Table

from .design import COLUMNS
from .roles import describes_design, names_environment
from .trial import Trial

MOST = 0.5  # an unused column that explains more of a trait's variance is refused


def refuse_forgotten_column(
    table: Table, rows: np.ndarray, trial: Trial, in_use: Collection[str]
) -> None:
    """Stop if an unused column of labels explains most of a trait. `rows` are the records'."""
    if not trial.has_repeats:
        return
    suspects, owner = {}, -1 - np.arange(len(table))  # a row that was not joined stands alone
    owner[rows] = trial.individual
    for name in table.names:
        if name not in in_use and (
            table.kind(name) == "text" or describes_design(table, name, owner)
        ):
            levels = np.unique(table.glance(name)[rows], return_inverse=True)[1]
            # A label of the individual itself, such as its family, explains genetic variance.
            if names_environment(name) or _varies_within(levels, trial.individual):
                suspects[name] = levels
    for trait, response in zip(trial.traits.tolist(), trial.responses, strict=True):
        present = ~np.isnan(response)
        if not suspects or not (np.diff(trial.individual[present]) == 0).any():
            continue
        design, y = trial.design[present], response[present]
        left = _less_levels(y, trial, present)
        left -= design @ np.linalg.lstsq(design.T @ design, design.T @ left)[0]
        names, share = _culprits(left, {name: at[present] for name, at in suspects.items()})
        if names:
            adjust, ignore = (
                " ".join(f"--{key} {n}" for n in names) for key in ("categorical", "ignore")
            )
            as_trial = f"--environment {':'.join(names)} if it tells the trials apart, or else "
            raise InputError(
                f"The column {' with '.join(map(repr, names))} of {table.path} explains "
                f"{share:.0%} of the variance of {trait!r}, and is not used. Adjust for it with "
                f"{as_trial * (not trial.environment)}{adjust} (in a sweep file, under both "
                f"`covariates` and `categorical`). To go on without it, give {ignore} (`ignore`)."
            )


def _less_levels(values: np.ndarray, trial: Trial, present: np.ndarray) -> np.ndarray:
    """Subtract in turn the level means of each factor that is not in `trial.design`."""
    for name in trial.factors[trial.roles != COLUMNS].tolist():
        level = trial.coded[name][1][present] + 1
        values = values - (np.bincount(level, values) / np.maximum(np.bincount(level), 1))[level]
    return values.copy()


def _culprits(values: np.ndarray, suspects: dict[str, np.ndarray]) -> tuple[tuple[str, ...], float]:
    """The column, or else the pair such as place and year, that explains most of `values`.

    Returns the names and their share of the variance. There are no names if it is not above MOST.
    """
    shares: dict[tuple[str, ...], float] = {
        (n,): _explained(values, levels) for n, levels in suspects.items()
    }
    if max(shares.values()) <= MOST:
        for a, b in combinations([name for (name,), share in shares.items() if share > 0.1], 2):
            shares[a, b] = _explained(values, suspects[a] * (suspects[b].max() + 1) + suspects[b])
    near = [
        names for names, share in shares.items() if share > max(MOST, 0.9 * max(shares.values()))
    ]
    # Of those that explain nearly as much, the coarsest is the likeliest to be the trial.
    names = min(near, key=lambda names: sum(suspects[name].max() for name in names), default=())
    return names, shares.get(names, 0)


def _varies_within(levels: np.ndarray, individual: np.ndarray) -> bool:
    """Whether most individuals that have several records have several levels."""
    same = np.diff(individual) == 0
    changing = same & (np.diff(levels) != 0)
    return 2 * len(np.unique(individual[1:][changing])) > len(np.unique(individual[1:][same]))


def _explained(values: np.ndarray, levels: np.ndarray) -> float:
    """The share of the variance that lies between levels, beyond what their number would give."""
    _, owner, counts = np.unique(levels, return_inverse=True, return_counts=True)
    if 2 * len(counts) > len(values) or not values.var():
        return 0.0
    within = values - (np.bincount(owner, values) / counts)[owner]
    return float(1 - within @ within / (len(values) - len(counts)) / values.var(ddof=1))
