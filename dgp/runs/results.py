"""Reading a run's results."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from dgp.errors import InputError, unknown
from dgp.io.files import as_path, files_in

from .folder import RunFolder
from .tables import COLUMNS

if TYPE_CHECKING:
    import dask.dataframe as dd

SUMMARY, REPORT = "summary.parquet", "report.html"


def _table(name: str, description: str) -> Any:
    return property(lambda results: results.table(name), doc=description)


class Results:
    """The tables of a run, as Dask DataFrames keyed by dataset, trait, method, repeat and fold."""

    metrics = _table("metrics", "A row per fold: cor, rmse, coverage and the other scores.")
    predictions = _table("predictions", "A row per held-out record.")
    tuning = _table("tuning", "A row per grid point: its parameters, score and chosen.")
    parameters = _table("parameters", "A row per estimate: name, value and se.")
    effects = _table("effects", "A row per marker, for the methods that select or sample them.")
    diagnostics = _table("diagnostics", "R-hat and effective sample size, by quantity.")
    traces = _table("traces", "Each Bayesian fit's netCDF file, relative to the run's folder.")
    notes = _table("notes", "What to know before trusting a fit.")
    failures = _table("failures", "The cells and data sets that failed, with their reasons.")
    exclusions = _table("exclusions", "The markers and samples that were left out, and why.")

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = RunFolder(path).manifest()
        if not (path / SUMMARY).exists():
            raise InputError(f"The run in {path} has not finished. Run it again to complete it.")

    def __repr__(self) -> str:
        return f"<Results in {self.path}>"

    def _files(self, name: str) -> list[Path]:
        if name not in COLUMNS:
            raise unknown("table", name, COLUMNS)
        return files_in(self.path / name, ".parquet")

    def table(self, name: str) -> dd.DataFrame:
        import dask.dataframe as dd

        files = self._files(name)
        # Not `read_parquet`, which takes a path for a pattern and caches files by name and size.
        stamps = [path.stat().st_mtime for path in files]
        return dd.from_map(_read, files, stamps, meta=_read(files[0], 0).iloc[:0], label=name)

    def read(self, name: str) -> pd.DataFrame:
        """A whole table, in pandas."""
        return pd.concat([_read(path, 0) for path in self._files(name)], ignore_index=True)

    def summary(self) -> pd.DataFrame:
        """A row per data set, trait and method: means over folds, and their `_sd`."""
        return _read(self.path / SUMMARY, 0)


def _read(path: Path, stamp: float, columns: list[str] | None = None) -> pd.DataFrame:
    import pyarrow.parquet as pq

    with path.open("rb") as file:
        return pq.ParquetFile(file).read(columns, use_threads=False).to_pandas(use_threads=False)


def load_results(path: str | Path) -> Results:
    """Open the folder of a finished run."""
    return Results(as_path(path))
