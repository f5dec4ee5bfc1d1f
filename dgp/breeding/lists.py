"""Tables that name individuals: candidates with their sexes and caps, pairs, and plain lists."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from dgp.errors import InputError, first_few
from dgp.formats import ReadOptions, Table, format_of, labels, read_table
from dgp.formats.lines import TextFile
from dgp.formats.text import split
from dgp.notices import inform, warn
from dgp.selection.predicting import located_input
from dgp.study.lists import PAIR, pairs_in, with_header
from dgp.study.matching import positions

Listed: TypeAlias = (
    str | Path | pd.DataFrame | pd.Series | Sequence[str] | Sequence[tuple[str, str]]
)
GROUP = re.compile(r"sex|gender|(heterotic)?pool|heteroticgroup")
SEXES = {"m": "male", "sire": "male", "f": "female", "dam": "female"}


def _table(given: Listed, headings: list[str], known: np.ndarray, options: ReadOptions) -> Table:
    """Read a file, a pandas table or a sequence. A list of nothing but IDs needs no header."""
    source = given if isinstance(given, str | os.PathLike) else _frame(given, headings)
    return with_header(read_table(located_input(source), options=options), headings, known)


def _bare_list(given: Listed, known: np.ndarray, options: ReadOptions) -> Table | None:
    """Read a file with one ID per line, if most are known. Such IDs may hold blanks."""
    path = located_input(given) if isinstance(given, str | os.PathLike) else None
    if not isinstance(path, Path) or format_of(path) != "delimited":
        return None
    rows = ((number, line.strip()) for number, line in TextFile(path, options).lines())
    lines = {number: "\t".join(split(line, "\t")) for number, line in rows if line}  # unquoted
    is_known = positions(np.array(list(lines.values()), str), known) >= 0
    if 2 * is_known.sum() < max(len(lines), 1):
        return None
    first = int(not is_known[0])  # a heading
    return Table(path, ["id"], [list(lines.values())[first:]], list(lines)[first:])


def _frame(given: Any, headings: list[str]) -> pd.DataFrame:
    """Make a pandas table. A lone column holds the IDs, unless the index is named or is text."""
    if isinstance(given, pd.Series):
        given = given.to_frame(given.name or headings[0])
    elif not isinstance(given, pd.DataFrame):
        try:
            given = pd.DataFrame(list(given), columns=headings)
        except (TypeError, ValueError):
            raise InputError(f"Give a table, or a list of ({', '.join(headings)}).") from None
    if not len(given):
        raise InputError(f"The list of ({', '.join(headings)}) is empty.")
    only_counts = given.index.name is None and given.index.dtype.kind in "iu"
    return given.set_index(given.columns[0]) if only_counts and given.shape[1] == 1 else given


@dataclass(frozen=True)
class Roster:
    """The known individuals that a table lists, in the order of the known, with that table."""

    members: np.ndarray  # positions among the known
    ids: np.ndarray
    table: Table | None = None
    owner: np.ndarray | None = None  # each row's position in `members`, or -1

    def _by_member(self, name: str, cells: np.ndarray) -> np.ndarray:
        """One value for each member. Its rows, if it has several, must agree."""
        assert self.table and self.owner is not None
        by_member = pd.Series(cells).groupby(self.owner)
        if (differ := by_member.nunique(dropna=False).loc[0:].to_numpy() > 1).any():
            raise InputError(
                f"{self.table.path} has two values of {name!r} for {self._at(differ)}."
            )
        return by_member.first().loc[0:].to_numpy()

    def _at(self, chosen: np.ndarray) -> str:
        return first_few(self.ids[chosen])

    def _headed(self, heading: re.Pattern[str]) -> list[str]:
        names = self.table.names if self.table else ()
        return [name for name in names if heading.fullmatch(labels.plain(name))]

    def groups(self) -> np.ndarray:
        """Each member's side, 0 or 1, from the column `sex` or `pool`.

        Males are 0, as all are without one.
        """
        if not (self.table and (names := self._headed(GROUP))):
            return np.zeros(len(self.ids), np.int64)
        if len(names) > 1:
            raise InputError(f"{self.table.path} has both {' and '.join(names)}. Keep one of them.")
        written = np.where(self.table.missing(names[0]), "", self.table.text(names[0]))
        words = np.array([SEXES.get(a, a) for a in map(labels.loose_spelling, written.tolist())])
        words = self._by_member(names[0], words)
        if (words == "").any():
            raise InputError(
                f"{self.table.path} has no {names[0]} for {self._at(words == '')}. "
                "Fill it in, or remove those rows."
            )
        kinds = sorted(set(words), key=lambda word: (word != "male", word))
        if len(kinds) != 2:
            raise InputError(
                f"The column {names[0]!r} of {self.table.path} must divide the candidates in two, "
                f"but it holds {first_few(kinds, 5)}."
            )
        sizes = [f"{np.sum(words == kind):,} {kind!r}" for kind in kinds]
        inform(f"By {names[0]!r}, each pair has one of {sizes[0]} and one of {sizes[1]}.")
        return (words == kinds[1]).astype(np.int64)

    def caps(self, heading: str, default: float | None, most: float = np.inf) -> np.ndarray:
        """Each member's upper limit from a column.

        An empty cell takes `default`, or has no limit.
        """
        caps = np.full(len(self.ids), np.nan)
        if self.table and (names := self._headed(re.compile(labels.plain(heading)))):
            caps = self._by_member(names[0], self.table.numbers(names[0]))
            if (wrong := (caps < 0) | (caps > most)).any():
                raise InputError(
                    f"In {self.table.path}, {names[0]!r} must be from 0 to {most:g}, and for "
                    f"{self._at(wrong)} it is not."
                )
        return np.where(np.isnan(caps), np.inf if default is None else default, caps)


def read_roster(given: Listed | None, known: np.ndarray, options: ReadOptions, lack: str) -> Roster:
    """The listed ones of `known`, or all of them.

    `lack` says what unknown IDs lack, for messages.
    """
    if given is None:
        return Roster(np.arange(len(known)), known)
    table = _bare_list(given, known, options) or _table(given, ["id"], known, options)
    ids = table.text(next(filter(labels.is_sample_heading, table.names), table.names[0]))
    rows = positions(ids, known)
    if (rows < 0).all():
        raise InputError(
            f"None of the IDs in {table.path} has {lack}. It lists {first_few(ids)}, and those "
            f"that have are such as {first_few(known)}."
        )
    if absent := dict.fromkeys(ids[rows < 0].tolist()):
        warn(f"Left out of {table.path}, since they have no {lack}: {first_few(absent)}.")
    members = np.unique(rows[rows >= 0])
    owner = np.where(rows >= 0, np.searchsorted(members, rows), -1)
    return Roster(members, known[members], table, owner)


def read_pairs(given: Listed, known: np.ndarray, options: ReadOptions) -> np.ndarray:
    """(pairs, 2) positions among the known. A pair that is listed again counts once."""
    return pairs_in(_table(given, PAIR, known, options), known)
