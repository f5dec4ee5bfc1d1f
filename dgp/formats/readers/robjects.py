"""The data frames and matrices of an R file.

They are taken from rdata's parse tree, because its own conversion flattens matrices of text,
merges columns of the same name and gives up on a workspace that holds a function.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rdata.parser import CharFlags, RObjectType, parse_file

from dgp.formats.files import decoding
from dgp.formats.frames import Columns
from dgp.formats.labels import texts

VECTORS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR)
TIME_UNITS = {"Date": "D", "POSIXct": "s"}


def tables_in(path: Path) -> dict[str, Columns]:
    """The file's tables by name, such as `wheat.X` or `trial$pheno`. That of an RDS file is ""."""
    with decoding(path, "R data"), warnings.catch_warnings(action="ignore"):
        return dict(_tables("", parse_file(path).object))


def _tables(name: str, node: Any) -> Iterator[tuple[str, Columns]]:
    parts, attributes = {}, _pairs(node.attributes)
    if node.info.type is RObjectType.LIST:
        parts = _pairs(node)
    elif node.info.type is RObjectType.VEC and "names" in attributes:
        parts = dict(zip(_labels(attributes["names"]) or [], node.value, strict=True))
        if parts and "row.names" in attributes:
            yield name, _frame(node, attributes)
            return
    elif node.info.type in VECTORS and "dim" in attributes and len(attributes["dim"].value) == 2:
        named = attributes["dimnames"].value if "dimnames" in attributes else (None, None)
        rows, names = map(_labels, named)
        yield name, Columns(rows, names, _vector(node).reshape(attributes["dim"].value[::-1]))
    for key, part in parts.items():
        yield from _tables(f"{name}${key}".lstrip("$"), part)


def _frame(node: Any, attributes: dict[str, Any]) -> Columns:
    """An R data frame, without the columns that are lists or matrices."""
    rows = attributes["row.names"]
    counted = np.ma.is_masked(rows.value)  # R writes 1:n as NA and n
    n_rows = abs(rows.value[1]) if counted else len(rows.value)
    plain = [
        (name, column)
        for name, column in zip(_labels(attributes["names"]) or [], node.value, strict=True)
        if column.info.type in VECTORS and len(column.value) == n_rows
    ]
    names, columns = [name for name, _ in plain], [_vector(column) for _, column in plain]
    return Columns(None if counted else _labels(rows), names, columns)


def _pairs(node: Any) -> dict[str, Any]:
    """A pairlist as a dict. R keeps attributes and a workspace's objects in these."""
    pairs = {}
    while node is not None and node.info.type is RObjectType.LIST:
        if node.tag is not None:
            pairs[_text((node.tag.referenced_object or node.tag).value) or ""] = node.value[0]
        node = node.value[1]
    return pairs


def _text(node: Any) -> str | None:
    if node.value is None:
        return None
    return node.value.decode("latin-1" if node.info.gp & CharFlags.LATIN1 else "utf-8")


def _labels(node: Any) -> list[str] | None:
    return texts(_vector(node)) if node is not None and node.info.type in VECTORS else None


def _vector(node: Any) -> np.ndarray:
    if node.info.type is RObjectType.STR:
        return np.array([_text(string) for string in node.value], dtype=object)
    attributes = _pairs(node.attributes)
    if unit := TIME_UNITS.get((_labels(attributes.get("class")) or [""])[0]):
        times = np.ma.filled(node.value.astype(float), np.nan).astype(f"datetime64[{unit}]")
        return np.array(times.tolist(), dtype=object)  # as numbers they would pass for a trait
    if levels := attributes.get("levels"):
        return np.array([None, *_vector(levels)], dtype=object)[np.ma.filled(node.value, 0)]
    if np.ma.is_masked(node.value):
        return np.ma.filled(node.value.astype(np.float64), np.nan)
    values = np.asarray(node.value)
    return values.view(np.int8) if values.dtype.kind == "b" else values
