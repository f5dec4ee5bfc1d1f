"""The result tables: each data set's archived cells, labelled and written as Parquet."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dgp.evaluation.scoring import METRICS
from dgp.evaluation.summary import summarise
from dgp.io.files import files_in, written_whole

from .archive import Archive, locate
from .folder import RunFolder

TEXT, REAL, WHOLE = pa.string(), pa.float64(), pa.int64()
KEYS = {"dataset": TEXT, "trait": TEXT, "method": TEXT, "repeat": WHOLE, "fold": WHOLE}
# A table also has whatever further columns the methods and data sets give it.
COLUMNS: dict[str, dict[str, pa.DataType]] = {
    "metrics": dict.fromkeys([*METRICS, "model_size", "seconds"], REAL)
    | {"n_train": WHOLE, "n_test": WHOLE, "route": TEXT},
    "predictions": {"id": TEXT, "record": WHOLE}
    | dict.fromkeys(["observed", "predicted", "lower", "upper"], REAL),
    "environments": {"environment": TEXT}
    | dict.fromkeys(["cor", "rmse", "coverage"], REAL)
    | {"n_test": WHOLE},
    "covariances": {"first": TEXT, "second": TEXT}
    | dict.fromkeys(["genetic", "residual", "correlation", "se", "residual_correlation"], REAL)
    | {"n_shared": WHOLE},
    "combining_abilities": {"parent": TEXT, "pool": TEXT}
    | dict.fromkeys(["gca", "se", "reliability"], REAL)
    | {"n_hybrids": WHOLE},
    "tuning": {"score": REAL, "chosen": pa.bool_()},
    "parameters": {"name": TEXT, "value": REAL, "se": REAL},
    "effects": {"marker": TEXT, "chromosome": TEXT, "position": WHOLE, "counted_allele": TEXT}
    | dict.fromkeys(["effect", "sd", "inclusion"], REAL),
    "regions": {"kind": TEXT, "chromosome": TEXT, "start": WHOLE, "end": WHOLE}
    | dict.fromkeys(["first_marker", "last_marker", "lead_marker"], TEXT)
    | {"n_markers": WHOLE, "members": TEXT, "inclusion": REAL, "share": REAL},
    "diagnostics": {"quantity": TEXT, "rhat": REAL, "ess": REAL},
    "traces": {"file": TEXT},
    "notes": {"kind": TEXT, "message": TEXT},
    "failures": {"reason": TEXT},
    "exclusions": {"kind": TEXT, "id": TEXT, "reason": TEXT},
}
Schemas = dict[str, dict[str, pa.DataType]]
Entry = Mapping[str, Any]  # a data set's entry in the manifest


def empty_table(name: str) -> pa.Table:
    """The table `name` with its usual columns, and no rows."""
    return pa.schema(unified([])[name]).empty_table()


def planned_cells(folder: RunFolder, dataset: str, entry: Entry) -> pa.Table:
    """The data set's cells, with `cell` and the keys of the result tables."""
    rows = folder.read_plan(entry["plan"]) if "plan" in entry else []
    columns = [[row[k] for row in rows] for k in range(5)]
    schema = pa.schema({"cell": TEXT} | KEYS)
    return pa.table([columns[0], [dataset] * len(rows), *columns[1:]], schema=schema)


def _archives(folder: RunFolder, dataset: str, cells: pa.Table) -> list[Archive]:
    """The cells' archives in the order of the plan, so that the tables come out nearly sorted."""
    place = {key: k for k, key in enumerate(cells["cell"].to_pylist())}
    archives = locate(folder.cells(dataset), place)
    return sorted(archives, key=lambda archive: min(map(place.__getitem__, archive.succeeded)))


def outcomes(folder: RunFolder, dataset: str, cells: Collection[str]) -> dict[str, bool]:
    """Whether each of `cells` succeeded. Those that have not been fitted are left out."""
    archives = locate(folder.cells(dataset), cells)
    return {key: ok for archive in archives for key, ok in archive.succeeded.items()}


def schemas_of(folder: RunFolder, dataset: str, entry: Entry) -> Schemas:
    """The columns of each table in the data set's archives."""
    archives = _archives(folder, dataset, planned_cells(folder, dataset, entry))
    return unified(
        {name: {f.name: f.type for f in schema} for name, schema in a.schemas(COLUMNS).items()}
        for a in archives
    )


def unified(many: Iterable[Schemas]) -> Schemas:
    """One schema per table, so that R and DuckDB can read a table's files together."""
    merged = {name: KEYS | columns for name, columns in COLUMNS.items()}
    merged["exclusions"] = {"dataset": TEXT} | COLUMNS["exclusions"]
    for schemas in many:
        for name, columns in schemas.items():
            for column, kind in columns.items():
                if column != "cell" and column not in COLUMNS[name] and kind != pa.null():
                    merged[name][column] = _wider(merged[name].get(column, kind), kind)
    return merged


def _wider(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    """A type that holds values of both types."""
    if first == second:
        return first
    return REAL if {first, second} == {REAL, WHOLE} else TEXT


def write_tables(
    folder: RunFolder, dataset: str, entry: Entry, schemas: Schemas, destination: RunFolder
) -> pd.DataFrame:
    """Write the data set's file of each table that has rows for it, and return its summary."""
    cells = planned_cells(folder, dataset, entry)
    small: dict[str, list[pa.Table]] = {"metrics": [], "moments": []}
    with ExitStack() as stack:
        writers: dict[str, pq.ParquetWriter] = {}

        def append(name: str, rows: pa.Table) -> None:
            schema = pa.schema(schemas[name])
            if name not in writers:
                path = destination.table_file(name, dataset)
                partial = stack.enter_context(written_whole(path))
                file = stack.enter_context(partial.open("wb"))
                writers[name] = stack.enter_context(pq.ParquetWriter(file, schema))
            writers[name].write_table(_conformed(rows, schema))

        for archive in _archives(folder, dataset, cells):
            archived = cells.filter(pc.is_in(cells["cell"], pa.array(list(archive.succeeded))))
            for name, table in archive.tables([*COLUMNS, *small]).items():
                if name in small:
                    small[name].append(table.filter(pc.is_in(table["cell"], archived["cell"])))
                elif len(rows := _labelled(table, archived)):
                    append(name, rows)
        for trait, reason in entry.get("refused", {}).items():
            append(
                "failures", pa.table({"dataset": [dataset], "trait": [trait], "reason": [reason]})
            )
        if "error" in entry:
            append("failures", pa.table({"dataset": [dataset], "reason": [entry["error"]]}))
        elif len(left_out := pa.table(folder.read_plan(entry["exclusions"]))):
            append(
                "exclusions", left_out.append_column("dataset", pa.repeat(dataset, len(left_out)))
            )
        if not small["metrics"]:
            return pd.DataFrame()
        metrics, moments = (
            _labelled(pa.concat_tables(t, promote_options="default"), cells) for t in small.values()
        )
        append("metrics", metrics)
    return summarise(metrics.to_pandas(), moments.to_pandas())


def _labelled(rows: pa.Table, cells: pa.Table) -> pa.Table:
    """Take the rows of `cells` in their order, and add each cell's keys.

    Two method labels may share one cell. Its rows are then repeated.
    """
    keys = pc.unique(cells["cell"])
    owner = pc.index_in(rows["cell"], keys).fill_null(-1).to_numpy()
    order, wanted = np.argsort(owner, kind="stable"), pc.index_in(cells["cell"], keys).to_numpy()
    first, last = (np.searchsorted(owner[order], wanted, side) for side in ("left", "right"))
    taken = rows.take(np.concatenate([order[a:b] for a, b in zip(first, last, strict=True)]))
    labels = cells.take(np.repeat(np.arange(len(cells)), last - first))
    return pa.table({n: table[n] for table in (taken, labels) for n in table.column_names})


def _conformed(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Arrange and cast the columns to `schema`, with nulls for those that are absent."""
    present = set(rows.column_names)
    columns = [rows[f.name] if f.name in present else pa.nulls(len(rows)) for f in schema]
    return pa.table(columns, names=schema.names).cast(schema)


def write_empty_tables(folder: RunFolder, schemas: Schemas) -> None:
    """A table without rows still gets a file, so that reading it needs no special case."""
    for name, columns in schemas.items():
        if not files_in(folder.root / name, ".parquet"):
            with (
                written_whole(folder.table_file(name, "empty")) as partial,
                partial.open("wb") as f,
            ):
                pq.write_table(pa.schema(columns).empty_table(), f)
