"""Folds that name rows of the phenotype table, as the ridge paper's `10Folds_df.csv` does."""

import numpy as np

from dgp.errors import InputError, unknown
from dgp.formats import Table

COLUMNS = {"DataSet", "Rep", "Fold", "Pos_tst"}


def folds_by_id(table: Table, phenotypes: Table, row_ids: np.ndarray) -> Table:
    """`table` itself, or if it lists held-out rows, its folds as a table of IDs.

    The rows are those whose `DataSet` is the phenotype file's name, less its ending.
    """
    path, name = table.path, phenotypes.path.stem
    if not COLUMNS.issubset(table.names):
        return table
    if not (of_dataset := table.text("DataSet") == name).any():
        error = unknown("data set", name, table.text("DataSet").tolist())
        raise InputError(f"{path} gives folds by row, for the files that it names. {error}")
    repeats, folds = table.text("Rep")[of_dataset], table.text("Fold")[of_dataset]
    rows = table.numbers("Pos_tst")[of_dataset]
    columns = {"id": row_ids}
    for repeat in dict.fromkeys(repeats.tolist()):
        listed = rows[repeats == repeat]
        if not np.array_equal(np.sort(listed), np.arange(len(row_ids)) + 1):
            raise InputError(
                f"{path} lists {len(listed):,} rows of {name}, and should list each of the "
                f"{len(row_ids):,} rows of {phenotypes.path} once."
            )
        columns[f"repeat{repeat}"] = folds[repeats == repeat][np.argsort(listed)]
    return Table(
        path, list(columns), [column.tolist() for column in columns.values()], phenotypes.lines
    )
