"""Turning a long table, which has a line for each call in any order, into a grid."""

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats.calls.cells import Cells
from dgp.formats.calls.coding import is_missing
from dgp.formats.calls.grid import Grid
from dgp.formats.calls.letters import alleles_of
from dgp.formats.calls.spool import Spool
from dgp.formats.files import DamagedFile
from dgp.formats.text import TextTable, meaning
from dgp.notices import inform, warn

from . import _records
from .records import BAND, LongColumns, LongTable

SPARSEST = 100  # a grid of over ten million cells needs a line for 1 in this many


def pivot(text: TextTable, kind: str, columns: LongColumns) -> Grid:
    """The markers × samples grid. Both axes are in order of first appearance."""
    records = LongTable(text, columns)
    ids, words = list(records.samples.numbers), list(records.words.numbers)
    shape = len(records.described), len(ids)
    if shape[0] * shape[1] > max(SPARSEST * records.count, 10**7):
        raise InputError(
            f"{text.path} has {records.count:,} calls of {shape[1]:,} samples at {shape[0]:,} "
            f"markers. That is under the limit of 1 in {SPARSEST}: check its columns' headings."
        )
    absent, clash = len(words), len(words) + 1
    meanings = _meanings(text, words)
    cells, spool = Cells(), Spool(len(ids))
    codes = cells.encode_words([*words, "", ""], np.append(records.tally[:absent], [0, 0]))
    small = bool(np.all((codes < 128) & (codes % 1 == 0)))
    n_absent, n_clashes, n_called = np.zeros((3, len(ids)), np.int64)
    for band, first in enumerate(range(0, shape[0], BAND)):
        table = np.full((min(BAND, shape[0] - first), len(ids)), absent, np.uint16)
        for calls in records.of_band(band):
            _records.place(calls["row"], calls["sample"], calls["word"], meanings, table, clash)
        n_absent += np.sum(table == absent, axis=0)
        n_clashes += np.sum(table == clash, axis=0)
        n_called += np.sum((meanings >= 0)[table], axis=0) if records.unnamed_line else 0
        spool.append(codes.astype(np.int8 if small else np.float32)[table], small)
    cells.encode_words([""], np.array([n_absent.sum() + n_clashes.sum()]))
    if records.unnamed_line:
        if n_called[at := ids.index("")]:
            raise InputError(f"Line {records.unnamed_line} of {text.path} names no sample.")
        ids[at] = "blank"
    _tell_of_absent(text, ids, n_absent, shape[0], columns.is_complete)
    _tell_of_clashes(text, ids, n_clashes, shape[0])
    first_lines: dict[float, int] = {}
    for code, word in zip(codes.tolist(), words, strict=False):
        first_lines.setdefault(code, records.first_lines[word])
    return Grid(
        text.path,
        kind,
        cells,
        shape,
        spool.read,
        columns=ids,
        orientation="markers",
        markers=records.described.values,
        first_lines=first_lines,
    )


def _meanings(text: TextTable, words: list[str]) -> np.ndarray:
    """Number the distinct calls so that A:G equals G:A, with -1 for a missing call.

    Two more entries follow: for a call that has no line, and for one whose lines disagree.
    """
    numbers: dict[object, int] = {}

    def number(word: str) -> int:
        if is_missing(word, text.file.options) and word != "-:-":
            return -1
        return numbers.setdefault(tuple(sorted(alleles_of(word))) or meaning(word), len(numbers))

    return np.array([*map(number, words), -1, len(words)])


def _tell_of_absent(
    text: TextTable, ids: list[str], n_absent: np.ndarray, n_markers: int, is_complete: bool
) -> None:
    """Report calls that have no line. A complete format that lacks its last ones is truncated."""
    lacking = np.flatnonzero(n_absent)
    last_sample = lacking.tolist() == [len(ids) - 1]
    last_marker = n_absent.max() == 1 and not n_absent[0] and n_absent[lacking[0] :].all()
    if is_complete and (last_sample or last_marker):
        raise DamagedFile(
            f"{text.path} ends early: {ids[-1]!r} has {n_markers - n_absent[-1]:,} of the "
            f"{n_markers:,} markers. Copy it again, or remove what is incomplete."
        )
    if len(lacking):
        inform(
            f"{text.path} has no line for {n_absent.sum():,} calls of "
            f"{first_few(ids[at] for at in lacking)}, which are missing."
        )


def _tell_of_clashes(
    text: TextTable, ids: list[str], n_clashes: np.ndarray, n_markers: int
) -> None:
    """Warn if replicates disagree at a few calls. At many, two samples share a name: refuse."""
    if len(different := np.flatnonzero(n_clashes > max(10, n_markers / 10))):
        raise InputError(
            f"{text.path} has more than one sample called {first_few(ids[at] for at in different)}"
            f": the first differ at {n_clashes[different[0]]:,} markers. Rename the repeats."
        )
    if n_clashes.any():
        warn(
            f"{text.path}: the replicates of {first_few(ids[at] for at in n_clashes.nonzero()[0])} "
            f"disagree at {n_clashes.sum():,} calls, which are taken as missing."
        )
