"""Reading finished cells back, as the members of an ensemble.

A member may have been fitted by this run or by an earlier one. The folder has both in the same
form, so no task has to return its predictions.
"""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dgp.models.batch import FitError, Prediction
from dgp.study.families import Family

from .archive import Tables, locate


@dataclass(frozen=True)
class FinishedCell:
    rows: pa.Table  # of the table `predictions`
    seconds: float

    def prediction(self, family: Family) -> Prediction:
        """Of the held-out records as they were scored."""
        predicted, lower, upper, *by_class = (
            self.rows[name].to_numpy()
            for name in ("predicted", "lower", "upper", *family.class_columns)
        )
        probabilities = np.array(by_class or [1 - predicted, predicted]) if family.classes else None
        # Archives hold no separate genetic values, and no score needs them.
        return Prediction(
            predicted, lower, upper, predicted, predicted, probabilities=probabilities
        )


def read_finished(folder: Path, keys: Collection[str]) -> dict[str, FinishedCell | FitError]:
    """The outcome of each of these cells that the archives in `folder` hold."""
    outcomes: dict[str, FinishedCell | FitError] = {}
    for archive in locate(folder, keys):
        tables = archive.tables(["metrics", "predictions", "failures"])
        for key, succeeded in archive.succeeded.items():
            rows = {name: _rows_of(table, key) for name, table in tables.items()}
            outcomes[key] = _finished(rows) if succeeded else _failed(rows)
    return outcomes


def _rows_of(table: pa.Table, key: str) -> pa.Table:
    return table.filter(pc.equal(table["cell"], key))


def _finished(rows: Tables) -> FinishedCell:
    return FinishedCell(rows["predictions"], rows["metrics"]["seconds"][0].as_py())


def _failed(rows: Tables) -> FitError:
    return FitError(rows["failures"]["reason"][0].as_py())
