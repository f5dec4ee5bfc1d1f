"""The data frames and matrices of an R file.

They are taken from rdata's parse tree, because its own conversion flattens matrices of text,
merges columns of the same name and gives up on a workspace that holds a function.
"""

import bz2
import gzip
import lzma
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, CharFlags, RData, RObject, RObjectType, parse_data
from rdata.parser._xdr import ParserXDR

from dgp.formats.files import decoding
from dgp.formats.frames import Columns
from dgp.formats.labels import texts

VECTORS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR)
TIME_UNITS = {"Date": "D", "POSIXct": "s"}
COMPRESSIONS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
}
XDR = re.compile(rb"(RDX[23]\n)?X\n")  # the layout that R writes by default
# The flags of a string without attributes: of no stated encoding, Latin-1, UTF-8 or ASCII.
PLAIN_STRINGS = tuple((code << 12 | RObjectType.CHAR.value).to_bytes(4) for code in (0, 4, 8, 64))
_KEPT: ContextVar[dict[Path, dict[str, Columns]]] = ContextVar("parsed")


def tables_in(path: Path) -> dict[str, Columns]:
    """The file's tables by name, such as `wheat.X` or `trial$pheno`. That of an RDS file is ""."""
    if path not in (kept := _KEPT.get({})):
        with decoding(path, "R data"), warnings.catch_warnings(action="ignore"):
            kept[path] = dict(_tables("", _parsed(path).object))
    return kept[path]


@contextmanager
def parsing_once() -> Iterator[None]:
    """Within it, a file that is read again is not parsed again."""
    token = _KEPT.set({})
    try:
        yield
    finally:
        _KEPT.reset(token)


class _Parser(ParserXDR):
    """Parses each distinct string once. A matrix of letter calls has millions, of a few kinds."""

    def __init__(self, data: memoryview) -> None:
        super().__init__(data, expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP)
        self._strings: dict[bytes, RObject] = {}

    def _parse_vector_value(self, *lists: Any) -> list[RObject]:
        file, strings, nodes = self.file, self._strings, []
        for _ in range(self.parse_int()):
            start, written = file.tell(), file.read(8)  # an object's flags, and a string's length
            if not written.startswith(PLAIN_STRINGS):
                file.seek(start)
                nodes.append(self.parse_R_object(*lists))
                continue
            written += file.read(max(int.from_bytes(written[4:], signed=True), 0))
            if written not in strings:
                file.seek(start)
                strings[written] = self.parse_R_object(*lists)
            nodes.append(strings[written])
        return nodes


def _parsed(path: Path) -> RData:
    content = path.read_bytes()
    for start, decompress in COMPRESSIONS.items():
        if content.startswith(start):
            content = decompress(content)
    if not (start_of_xdr := XDR.match(content)):
        return parse_data(content)
    parser = _Parser(memoryview(content)[start_of_xdr.end() :])
    parsed = parser.parse_all()
    parser.check_complete()
    return parsed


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
        distinct = dict(zip(map(id, node.value), node.value, strict=True))
        text_of = {key: _text(string) for key, string in distinct.items()}
        return np.fromiter(map(text_of.get, map(id, node.value)), object, len(node.value))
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
