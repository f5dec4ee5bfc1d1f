"""Reading a run's results."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from dgp.errors import InputError, unknown
from dgp.io.files import as_path, files_in

from .folder import RunFolder
from .tables import COLUMNS, empty_table

if TYPE_CHECKING:
    import dask.dataframe as dd

SUMMARY, REPORT = "summary.parquet", "report.html"
# The runs of dgp 0.1.0 lack these.
NEWER_TABLES = ("regions", "environments", "covariances", "combining_abilities")


def _table(name: str, description: str) -> Any:
    return property(lambda results: results.table(name), doc=description)


class Results:
    """The tables of a finished run, as `dgp.run` and `dgp.load_results` return them.

    `summary()` is the place to start. Each table is also an attribute that gives a lazy Dask
    DataFrame, and `read(name)` gives it whole in pandas. Rows are keyed by `dataset`, `trait`,
    `method`, `repeat` and `fold`.

    Parameters
    ----------
    path : Path
        The run's folder. `dgp.load_results` also takes text and URLs.

    Attributes
    ----------
    metrics
        A row per fold: `cor`, `spearman`, `rmse`, `mae`, `coverage`, `seconds` and other scores.
    predictions
        A row per held-out record: `id`, `observed`, `predicted`, and a 90% `lower` and `upper`.
    tuning, parameters, effects, diagnostics, traces
        The fits' grids, estimates, marker effects, convergence checks and files of chains.
    regions
        Windows and credible sets, with their `inclusion` and `share` of the genetic variance.
    environments, covariances, combining_abilities
        Scores in each trial, genetic correlations with their errors, and each parent's `gca`.
    notes, failures, exclusions
        Remarks on fits, what could not be fitted, and the markers and samples left out.
    path : Path
    manifest : dict
        The resolved sweep, library versions and fingerprints of the inputs, from run.json.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> best = results.summary().sort_values("cor").groupby("trait").last()
    >>> by_method = results.metrics.groupby("method")["cor"].mean().compute()
    >>> errors = results.read("predictions").eval("observed - predicted")
    """

    metrics = _table("metrics", "A row per fold: cor, rmse, coverage and the other scores.")
    predictions = _table("predictions", "A row per held-out record.")
    environments = _table("environments", "A row per fold and trial: cor, rmse and coverage.")
    covariances = _table("covariances", "A row per pair of trials or traits: correlation and se.")
    combining_abilities = _table("combining_abilities", "A row per parent: gca, se, reliability.")
    tuning = _table("tuning", "A row per grid point: its parameters, score and chosen.")
    parameters = _table("parameters", "A row per estimate: name, value and se.")
    effects = _table("effects", "A row per marker, for the methods that select or sample them.")
    regions = _table("regions", "A row per window or credible set: inclusion and share.")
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
        files = files_in(self.path / name, ".parquet")
        if not files and name not in NEWER_TABLES:
            raise InputError(f"The run in {self.path} has lost its {name}. Run it again.")
        return files

    def table(self, name: str) -> dd.DataFrame:
        """The table `name`, such as "metrics", as a lazy Dask DataFrame."""
        import dask.dataframe as dd

        if not (files := self._files(name)):
            return dd.from_pandas(self.read(name), npartitions=1)
        # Not `read_parquet`, which takes a path for a pattern and caches files by name and size.
        stamps = [path.stat().st_mtime for path in files]
        return dd.from_map(_read, files, stamps, meta=_read(files[0], 0).iloc[:0], label=name)

    def read(self, name: str) -> pd.DataFrame:
        """The table `name`, such as "metrics" or "predictions", whole, as a pandas DataFrame."""
        if not (files := self._files(name)):
            return empty_table(name).to_pandas()
        return pd.concat([_read(path, 0) for path in files], ignore_index=True)

    def summary(self) -> pd.DataFrame:
        """A pandas DataFrame with a row per data set, trait and method, as in summary.csv.

        It has the mean over folds of `cor`, `rmse`, `mae`, `nrmse`, `coverage` and `model_size`,
        each one's `_sd`, `cor_pooled` over all folds, and the totals of `folds` and `seconds`.
        """
        return _read(self.path / SUMMARY, 0)


def _read(path: Path, stamp: float, columns: list[str] | None = None) -> pd.DataFrame:
    import pyarrow.parquet as pq

    with path.open("rb") as file:
        return pq.ParquetFile(file).read(columns, use_threads=False).to_pandas(use_threads=False)


def load_results(path: str | Path) -> Results:
    """Open the folder of a finished run.

    Parameters
    ----------
    path : str or Path
        The `output` of `dgp.run`: a folder, or a URL such as s3://bucket/run.

    Returns
    -------
    Results
        Its tables, which are read only when they are used.

    Raises
    ------
    InputError
        If the folder holds no run, or one that has not finished.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> scores = results.summary()[["trait", "method", "cor"]]
    """
    return Results(as_path(path))
