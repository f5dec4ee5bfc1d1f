"""Tables that only name individuals, or pairs of them."""

import re
from collections.abc import Sequence

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import Table, labels

from .matching import positions

PAIR = ["parent1", "parent2"]
PARENT = re.compile(r"(parent|par|p|line)[12ab]|(fe)?male(parent)?|sire|dam|mother|father")


def with_header(table: Table, headings: list[str], known: np.ndarray) -> Table:
    """Add `headings` to a table that has none, which shows in its starting with a `known` ID."""
    if positions(np.array(table.names[:1]), known)[0] < 0:
        return table
    if len(table.names) > len(headings):
        raise InputError(
            f"{table.path} starts with {table.names[0]!r} where the column names should be. "
            f"Add a header that starts with {','.join(headings)}."
        )
    columns = [[name, *table.cells(name)] for name in table.names]
    return Table(table.path, headings[: len(columns)], columns, [1, *table.lines])


def pairs_in(table: Table, known: np.ndarray, columns: Sequence[str] = ()) -> np.ndarray:
    """(pairs, 2) positions among the known, from these `columns` if the table has them."""
    names = [name for name in table.names if PARENT.fullmatch(labels.plain(name))]
    names = list(columns) if columns and set(columns) <= set(table.names) else names
    names = names if len(names) == 2 else table.names[:2]
    names = names[::-1] if names[0].endswith("2") and not columns else names
    if len(names) < 2:
        raise InputError(f"{table.path} needs two columns, parent1 and parent2.")
    ids = np.column_stack([table.text(name) for name in names])
    pairs = positions(ids.ravel(), known).reshape(-1, 2)
    if (pairs < 0).any():
        line = table.lines[(pairs < 0).any(axis=1)][0]
        raise InputError(
            f"{table.path} names parents that have no genotypes, first in line {line}: "
            f"{first_few(dict.fromkeys(ids[pairs < 0].tolist()))}. The parents are read from "
            f"{names[0]!r} and {names[1]!r}. Give the parents' genotypes after the model."
        )
    return pairs[np.sort(np.unique(pairs @ [len(known), 1], return_index=True)[1])]
