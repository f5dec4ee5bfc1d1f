"""Folds that name rows of the phenotype table, as the ridge paper's `10Folds_df.csv` does."""

import csv
import io
from pathlib import Path

import numpy as np

from dgp.errors import InputError, unknown
from dgp.files import write_text
from dgp.fingerprints import fingerprint
from dgp.formats import Table, read_table

COLUMNS = {"DataSet", "Rep", "Fold", "Pos_tst"}


def folds_by_id(path: Path, phenotypes: Table, row_ids: np.ndarray, cache: Path) -> Path:
    """`path` itself, or if it lists held-out rows, its folds as a table of IDs in `cache`.

    The rows are those whose `DataSet` is the phenotype file's name, less its ending.
    """
    table, name = read_table(path), phenotypes.path.stem
    if not COLUMNS.issubset(table.names):
        return path
    if not (own := table.text("DataSet") == name).any():
        error = unknown("data set", name, table.text("DataSet").tolist())
        raise InputError(f"{path} gives folds by row, for the files that it names. {error}")
    repeats, folds, rows = table.text("Rep")[own], table.text("Fold")[own], table.numbers("Pos_tst")
    columns = {"id": row_ids}
    for repeat in dict.fromkeys(repeats.tolist()):
        listed = rows[own][repeats == repeat]
        if not np.array_equal(np.sort(listed), np.arange(len(row_ids)) + 1):
            raise InputError(
                f"{path} lists {len(listed):,} rows of {name}, and should list each of the "
                f"{len(row_ids):,} rows of {phenotypes.path} once."
            )
        columns[f"repeat{repeat}"] = folds[repeats == repeat][np.argsort(listed)]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns, *zip(*columns.values(), strict=True)])
    write_text(converted := cache / f"folds-{fingerprint(text.getvalue())}.csv", text.getvalue())
    return converted
