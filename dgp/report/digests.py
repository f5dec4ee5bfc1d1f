"""Reducing a few data sets' result files to the small tables that the report shows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dgp.errors import InputError
from dgp.evaluation.comparison import compare
from dgp.evaluation.summary import KEYS, with_constants_at_zero
from dgp.runs import tables
from dgp.runs.folder import RunFolder

RANGED = ["cor", "nrmse", "rmse", "mae", "coverage", "model_size"]
APART = ["cor_means", "cor_tested", "cor_untested", "cor_genotyped", "cor_ungenotyped"]
APART += ["cor_t2", "cor_t1", "cor_t0"]  # of hybrids, by the number of their tested parents
SHARES = {"heritability": "Heritability", "heritability_of_means": "Heritability of means"}
FINDINGS = ["large_loci", "non_additive"]
VARIANCES = {
    "var_g": "genetic",
    "var_dominance": "dominance",
    "var_epistatic": "epistatic",
    "var_individual": "individual",
    "var_e": "residual",
}


def batches_of(root: Path, table: str, dataset: str, wanted: dict[str, Any]) -> Iterator[pa.Table]:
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
    root: Path, datasets: list[str], summary: pd.DataFrame, metric: str, against: str | None
) -> pd.DataFrame:
    metrics = read_rows(root, "metrics", datasets, {})
    if metric not in metrics:
        raise InputError(f"This run's validation scheme gives no {metric}.")
    return compare(metrics, summary, metric, against)


def digests_of(root: Path, datasets: list[str], summary: pd.DataFrame) -> dict[str, pd.DataFrame]:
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
        "variances": means[means["name"].isin([*VARIANCES, *SHARES])],
        "findings": means[means["name"].isin(FINDINGS)],
        "design": mixed[of_design],
        "chains": _flat(chains.agg(["min", "mean", "max"])),
        "remarks": remarks.reset_index(name="fits"),
    }


def _ranges(metrics: pd.DataFrame) -> pd.DataFrame:
    groups = with_constants_at_zero(metrics).groupby(KEYS, sort=False)
    scores = [*RANGED, *(name for name in APART if name in metrics)]
    table = _flat(groups[scores].agg(["min", "mean", "max", "std"]))
    return table.assign(fits=groups.size().to_numpy(), records=groups["n_test"].sum().to_numpy())


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis(["_".join(pair) for pair in table.columns], axis=1).reset_index()


def shared_traits(comparison: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """The rows of the traits that every method was scored on, so that means compare.

    If there is no such trait, all the scored rows, and False.
    """
    scored = comparison.dropna(subset="mean")
    methods = scored.groupby(["dataset", "trait"])["method"].transform("size")
    whole = scored[methods == scored["method"].nunique()]
    return (whole, True) if len(whole) else (scored, False)
