"""Folds of cells, of lines and environments at once, and of parents."""

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import Table

from .design import labels_of
from .matching import positions
from .trial import Trial


def environments_of(trial: Trial, scheme: str) -> np.ndarray:
    if not trial.environment:
        raise InputError(
            f"The scheme {scheme!r} needs the column of trials. Name it with `environment` "
            "(--environment)."
        )
    return trial.coded[trial.environment][1]


def by_cell(
    line: np.ndarray, environment: np.ndarray, folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Each record's fold. A line's cells are spread evenly, and a cell's plots stay together."""
    cells, owner = np.unique([line, environment], axis=1, return_inverse=True)
    if folds > cells.shape[1]:
        raise InputError(f"There are more folds ({folds}) than cells ({cells.shape[1]}).")
    order = np.lexsort((rng.random(cells.shape[1]), rng.permutation(line.max() + 1)[cells[0]]))
    return (np.argsort(order) % folds + 1)[owner]


def by_parent(trial: Trial, folds: int, rng: np.random.Generator) -> np.ndarray:
    """The folds of each record's two parents. A pool with fewer parents than folds has none."""
    if trial.pools is None or trial.pairs is None:
        raise InputError(
            "The scheme 'parents' needs the two columns of parents. Name them with `parents` "
            "(--parents)."
        )
    order = np.lexsort((rng.random(len(trial.pools)), trial.pools))
    _, pool, sizes = np.unique(trial.pools, return_inverse=True, return_counts=True)
    fold = np.where(sizes[pool] < folds, -1, np.argsort(order) % folds + 1)
    return fold[trial.pairs[trial.individual]].T


def rows_by_cell(table: Table, id_column: str, trial: Trial) -> np.ndarray:
    """Each record's row in a table that has a row for each ID in each environment."""
    labels, level = trial.coded[trial.environment]
    line = positions(table.text(id_column), trial.ids)
    place = positions(labels_of(table, trial.environment), labels)
    listed = np.flatnonzero((line >= 0) & (place >= 0))
    cells, first, counts = np.unique(
        line[listed] * len(labels) + place[listed], return_index=True, return_counts=True
    )

    def named(cells: np.ndarray) -> str:
        return first_few(
            f"{trial.ids[c // len(labels)]} in {labels[c % len(labels)]}" for c in cells
        )

    if (counts > 1).any():
        raise InputError(f"{table.path} lists {named(cells[counts > 1])} more than once.")
    wanted = trial.individual * len(labels) + level
    if len(absent := np.setdiff1d(wanted[trial.measured], cells)):
        raise InputError(
            f"{table.path} gives no fold to {named(absent)}. Add a row for each, with an empty "
            "fold for one that should only be trained on."
        )
    return listed[first[np.minimum(np.searchsorted(cells, wanted), len(cells) - 1)]]
