"""Reading finished cells back, as the members of an ensemble.

A member may have been fitted by this run or by an earlier one. The folder has both in the same
form, so no task has to return its predictions.
"""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from dgp.models.batch import FitError, Prediction

from .archive import Tables, locate


@dataclass(frozen=True)
class FinishedCell:
    prediction: Prediction  # of the held-out records as scored: without the covariates' effects
    seconds: float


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
    predicted, lower, upper = (
        rows["predictions"][name].to_numpy() for name in ("predicted", "lower", "upper")
    )
    # Archives hold no separate genetic values, and no score needs them.
    prediction = Prediction(predicted, lower, upper, genetic=predicted, gebv=predicted)
    return FinishedCell(prediction, rows["metrics"]["seconds"][0].as_py())


def _failed(rows: Tables) -> FitError:
    return FitError(rows["failures"]["reason"][0].as_py())
