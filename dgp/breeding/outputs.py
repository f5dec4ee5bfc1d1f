"""Writing a plan's table, which may have millions of rows."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dgp.errors import InputError
from dgp.io.files import local_output, written_whole
from dgp.io.spreadsheet import as_cell


def checked_output(output: str | Path | None, columns: Sequence[str], noun: str) -> Path | None:
    """Check an output's name. It may replace only an earlier table with exactly these columns."""
    if output is None:
        return None
    path = local_output(output)
    if path.is_dir() or path.suffix.lower() not in ("", ".csv", ".txt"):
        raise InputError(f"The {noun} is a CSV file, so name one that ends in .csv, not {path}.")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if file.readline(1000).strip() != ",".join(columns).encode():
                raise InputError(f"{path} holds something other than a {noun}. Name a new file.")
    return path


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write the table as `write_csv` would, but through Arrow, which is ten times as fast."""
    import pyarrow as pa
    from pyarrow import csv

    columns, needs_quotes = {}, False
    for name, column in table.items():
        if column.dtype.kind in "biuf":
            columns[name] = pa.array(column.to_numpy(), from_pandas=True)
        else:
            codes, texts = column.factorize()
            cells = [as_cell(text) for text in texts]
            needs_quotes |= bool(re.search('[",\r\n]', "".join(cells)))
            columns[name] = pa.DictionaryArray.from_arrays(codes, pa.array(cells, pa.string()))
    options = csv.WriteOptions(
        include_header=False, quoting_style="needed" if needs_quotes else "none"
    )
    with written_whole(path) as partial, partial.open("wb") as file:
        file.write(f"{','.join(table.columns)}\n".encode())
        csv.write_csv(pa.table(columns), file, options)
