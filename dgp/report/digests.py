"""Reducing the result files of a few data sets to the small tables that the report shows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dgp.errors import InputError
from dgp.evaluation import likelihoods
from dgp.evaluation.comparison import compare
from dgp.evaluation.summary import KEYS, with_constants_at_zero
from dgp.runs import tables
from dgp.runs.folder import RunFolder

SCORES = ["cor", "nrmse", "rmse", "mae", "coverage", "model_size"]
SUBSET_SCORES = ["cor_means", "cor_tested", "cor_untested", "cor_genotyped", "cor_ungenotyped"]
SUBSET_SCORES += ["cor_t2", "cor_t1", "cor_t0"]  # of hybrids, by the number of their tested parents
HERITABILITIES = {"heritability": "Heritability", "heritability_of_means": "Heritability of means"}
OBSERVED = "observed_"  # begins the heritabilities of a calibrated fit, which has no latent scale
FINDINGS = ["large_loci", "non_additive"]
VARIANCES = {
    "var_g": "genetic",
    "var_dominance": "dominance",
    "var_epistatic": "epistatic",
    "var_individual": "individual",
    "var_e": "residual",
}


def batches_of(root: Path, table: str, dataset: str, wanted: dict[str, Any]) -> Iterator[pa.Table]:
    """Stream one data set's rows of a result table, filtered as in `Run.read`."""
    path = RunFolder(root).table_file(table, dataset)
    if not path.exists():
        return
    with path.open("rb") as file:
        for batch in pq.ParquetFile(file).iter_batches(use_threads=False):
            for column, values in wanted.items():
                listed = values if isinstance(values, list) else [values]
                among = pa.array(listed, batch.schema.field(column).type)
                batch = batch.filter(pc.is_in(batch[column], among))
            yield pa.Table.from_batches([batch])


def read_rows(
    root: Path, table: str, datasets: Sequence[str], wanted: dict[str, Any]
) -> pd.DataFrame:
    pieces = [piece for name in datasets for piece in batches_of(root, table, name, wanted)]
    empty = pa.schema(tables.KEYS | tables.COLUMNS[table]).empty_table()
    return pa.concat_tables(pieces or [empty]).to_pandas(use_threads=False)


def comparison_of(
    root: Path, datasets: list[str], summary: pd.DataFrame, metric: str | None, against: str | None
) -> pd.DataFrame:
    metrics = read_rows(root, "metrics", datasets, {})
    if metric and metric not in metrics:
        raise InputError(f"This run's traits and validation scheme give no {metric}.")
    return compare(metrics, summary, metric, against)


def digests_of(root: Path, datasets: list[str], summary: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The digests of these data sets by name: small tables of means and ranges over folds."""

    def read(table: str, **wanted: Any) -> pd.DataFrame:
        return read_rows(root, table, datasets, wanted)

    metrics, estimates = read("metrics"), read("parameters")
    failures = read("failures").rename(columns={"reason": "message"}).assign(kind="failed")
    remarks = pd.concat([failures, read("notes")]).fillna({"trait": "", "method": ""})
    chains = read("diagnostics").groupby([*KEYS, "quantity"], sort=False)[["rhat", "ess"]]
    means = estimates.groupby([*KEYS, "name"], sort=False)[["value", "se"]].mean().reset_index()
    mixed = means.merge(means.loc[means["name"] == "log_likelihood", KEYS])
    of_design = mixed["name"].str.match("var_|rho_") & ~mixed["name"].isin(VARIANCES)
    remarks = remarks.groupby(["kind", "message", *KEYS], sort=False).size()
    return {
        "comparison": compare(metrics, summary),
        "scores": _ranges(metrics),
        "variances": means[
            means["name"].str.removeprefix(OBSERVED).isin([*VARIANCES, *HERITABILITIES])
        ],
        "findings": means[means["name"].isin(FINDINGS)],
        "design": mixed[of_design],
        "chains": _flat(chains.agg(["min", "mean", "max"])),
        "remarks": remarks.reset_index(name="fits"),
    }


def _ranges(metrics: pd.DataFrame) -> pd.DataFrame:
    """The least, mean, greatest and SD of each score over folds."""
    groups = with_constants_at_zero(metrics).groupby(KEYS, sort=False)
    scores = [*SCORES, *(name for name in (*SUBSET_SCORES, *likelihoods.SCORES) if name in metrics)]
    table = _flat(groups[scores].agg(["min", "mean", "max", "std"]))
    return table.assign(fits=groups.size().to_numpy(), records=groups["n_test"].sum().to_numpy())


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """Join two levels of column names into one, such as `cor_mean`."""
    return table.set_axis(["_".join(pair) for pair in table.columns], axis=1).reset_index()


def shared_traits(comparison: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """The rows of the traits on which every method has a score, and whether there are any.

    Only means over the same traits can be compared. If there is no such trait, it returns all the
    rows that have a score.
    """
    scored = comparison.dropna(subset="mean")
    methods = scored.groupby(["dataset", "trait"])["method"].transform("size")
    whole = scored[methods == scored["method"].nunique()]
    return (whole, True) if len(whole) else (scored, False)
