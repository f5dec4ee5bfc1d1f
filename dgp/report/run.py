"""A run as the report reads it: small digests of all data sets, and single files on demand."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dgp.cluster import Executor, open_executor
from dgp.cluster.executors import map_on
from dgp.errors import InputError, unknown
from dgp.evaluation.comparison import BETTER
from dgp.genotypes.markers import Markers
from dgp.genotypes.store import is_store
from dgp.runs.folder import RunFolder
from dgp.runs.prepared import Prepared
from dgp.runs.results import Results
from dgp.study.families import CONTINUOUS, Family

from .digests import batches_of, comparison_of, digests_of, read_rows

DATASETS_PER_TASK = 25


class NothingToDraw(InputError):
    """The run has no results of the kind that a figure shows. It is an `InputError`."""


class Run:
    """A run's results, with the look-ups that the figures and the tables share.

    `folder` is the run's own folder, with its cache and chains. It is given only for an unfinished
    run, whose `results` were built somewhere else.
    """

    def __init__(
        self, results: Results, folder: Path | None = None, executor: Executor | None = None
    ) -> None:
        self.results, self.executor = results, executor
        self.folder = RunFolder(folder or results.path)
        self.entries: dict[str, Any] = results.manifest["datasets"]
        self.sweep: dict[str, Any] = results.manifest["sweep"]
        self.methods = {entry["label"]: entry for entry in self.sweep["methods"]}
        self.summary = results.summary()
        self.datasets: list[str] = self.summary["dataset"].unique().tolist()

    @classmethod
    def of(cls, results: "Results | Run") -> "Run":
        return results if isinstance(results, Run) else cls(results)

    def dataset(self, name: str | None) -> str:
        """The data set of that name, or else the first."""
        return _chosen("data set", name, self.datasets)

    def fits(self, dataset: str) -> pd.DataFrame:
        """The data set's rows of the summary, in the order of the sweep."""
        return self.summary[self.summary["dataset"] == dataset]

    def traits(self, dataset: str) -> list[str]:
        return self.fits(dataset)["trait"].unique().tolist()

    def trait(self, dataset: str, name: str | None) -> str:
        return _chosen("trait", name, self.traits(dataset))

    def family(self, dataset: str, trait: str) -> Family:
        known = self.entries[dataset].get("types", {}).get(trait)
        return Family(known["kind"], tuple(known["classes"])) if known else CONTINUOUS

    def scales(self, table: pd.DataFrame) -> np.ndarray:
        """The `Family.scale` of each row's trait."""
        traits = zip(table["dataset"], table["trait"], strict=True)
        return np.array([self.family(*trait).scale for trait in traits], object)

    def method(self, name: str) -> str:
        return _chosen("method", name, list(self.methods))

    def in_order(self, methods: Any) -> list[str]:
        """The distinct labels in `methods`, in the order of the sweep."""
        present = set(methods)
        return [label for label in self.methods if label in present]

    def prepared(self, dataset: str) -> Prepared:
        prepared = Prepared.from_entry(self.folder, dataset, self.entries[dataset])
        if not self.folder.trial_file(prepared.trial).exists():
            raise NothingToDraw(f"The cache of {self.folder.root} is gone. Run it again.")
        return prepared

    def markers(self, dataset: str) -> Markers | None:
        """The data set's markers. None if it has none, or if their store has since gone."""
        prepared = self.prepared(dataset)
        return prepared.markers() if prepared.store and is_store(prepared.store) else None

    def batches(self, table: str, dataset: str, **wanted: Any) -> Iterator[pa.Table]:
        return batches_of(self.results.path, table, dataset, wanted)

    def read(self, table: str, dataset: str, **wanted: Any) -> pd.DataFrame:
        """One data set's rows whose columns have the `wanted` value, or one of a list."""
        return read_rows(self.results.path, table, [dataset], wanted)

    def _each(self, reduce: Callable[..., Any], names: list[str], *arguments: Any) -> list[Any]:
        """Apply `reduce` to the data sets, a few in each Dask task, and list its results."""
        calls = []
        for start in range(0, max(len(names), 1), DATASETS_PER_TASK):
            some = names[start : start + DATASETS_PER_TASK]
            summary = self.summary[self.summary["dataset"].isin(some)]
            calls.append((self.results.path, some, summary, *arguments))
        with nullcontext(self.executor) if self.executor else open_executor(workers=1) as executor:
            return map_on(executor, reduce, calls)

    @cached_property
    def _digests(self) -> list[dict[str, pd.DataFrame]]:
        return self._each(digests_of, list(self.entries))

    def digest(self, name: str) -> pd.DataFrame:
        """The table of that name from `digests_of`, for all data sets together."""
        pieces = [digests[name] for digests in self._digests]
        return pd.concat([piece for piece in pieces if len(piece)] or pieces[:1], ignore_index=True)

    def ranked(self, dataset: str) -> pd.DataFrame:
        """The data set's rows of the comparison: each trait's methods, best first."""
        table = self.digest("comparison")
        return table[table["dataset"] == dataset]

    def comparison(self, metric: str | None, against: str | None) -> pd.DataFrame:
        return pd.concat(
            self._each(comparison_of, self.datasets, metric, against), ignore_index=True
        )


def compare_methods(
    results: Results | Run, metric: str | None = None, against: str | None = None
) -> pd.DataFrame:
    """Test every method against its trait's best, or against one method, on the same folds.

    The test is a paired t-test that allows for the overlap of training sets (Nadeau and Bengio's
    correction), with Holm's adjustment within a trait. Where folds hold fewer than 5 records, "cor"
    becomes "cor_pooled", and the ranks and the differences are those of the mean squared error.

    Parameters
    ----------
    results : Results
        From `dgp.run` or `dgp.load_results`.
    metric : str, optional
        By default "log_loss" for classes, "deviance" for counts, and else "cor". Or "auc", "brier",
        "cor", "spearman", "top_overlap", "rmse", "mae" or "nrmse". With repeated records, also
        "cor_means", and "cor_tested" or "cor_untested" if a split parts an individual's records.
        With a pedigree and genotypes, also "cor_genotyped" and "cor_ungenotyped".
    against : str, optional
        The label of the method to compare with; by default each trait's best.

    Returns
    -------
    pandas.DataFrame
        A row per data set, trait and method, best first. `mean` and `se` are over the `folds` that
        have a score. `difference` is the method's less the reference's, over the folds that both
        have, with `difference_se`, `p` and `p_holm`. `verdict` is best (or reference), tied, worse,
        better, untested (under two shared folds) or unscored.

    Examples
    --------
    >>> import dgp
    >>> results = dgp.load_results("comparison")
    >>> table = dgp.report.compare_methods(results, metric="rmse", against="gblup")
    >>> table.loc[table["method"] == "gblup", "verdict"].unique().tolist()
    ['reference']
    """
    run = Run.of(results)
    _chosen("metric", metric or "cor", list(BETTER))
    return run.comparison(metric, against and run.method(against))


def _chosen(kind: str, name: str | None, known: list[str]) -> str:
    """Check that `name` is known, and return it. None stands for the first."""
    if not known:
        raise NothingToDraw("The run has no finished fits.")
    if name is not None and name not in known:
        raise unknown(kind, name, known)
    return known[0] if name is None else name
