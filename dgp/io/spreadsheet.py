"""CSV files whose text stays text when a spreadsheet opens them."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from .files import written_whole


def as_cell(value: Any) -> Any:
    """Missing numbers become empty, and an apostrophe keeps text from being run as a formula."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
    return "" if value != value else value


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    with written_whole(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(as_cell, header))
        writer.writerows(map(as_cell, row) for row in rows)
