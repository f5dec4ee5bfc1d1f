"""Phenotypes as field apps and breeding databases write them."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dgp.errors import InputError
from dgp.formats import labels
from dgp.formats.text import NUMBER, Header
from dgp.notices import warn

Texts = dict[str, Sequence[str]]

MOST_CELLS = 10**8  # of a long table, once each trait has a column
_TRAIT = re.compile(r"trait(name)?|variable|observationvariable(name)?")
_VALUE = re.compile(r"(trait|observation)?value")
_OF_OBSERVATION = re.compile(r"(observation)?timestamp|observation(db)?id")
_TIMESTAMP = re.compile(r",\s*\d{4}-\d\d-\d\d[^|]*")


def readings(cell: str) -> list[str]:
    """The numbers in a cell, or none: Breedbase joins repeats, as `12|14`, and adds `,TIME`."""
    if NUMBER.fullmatch(cell):
        return [cell]
    parts = [part.strip() for part in _TIMESTAMP.sub("", cell).split("|")]
    return parts if all(map(NUMBER.fullmatch, parts)) else []


def declared_traits(header: Header) -> list[str] | None:
    """The columns that TASSEL's lines above the header call data."""
    first = header.above[0][0].lower() if header.above else ""
    if first == "<phenotype>" and len(header.above) > 1:
        roles = zip(header.names, header.above[1], strict=False)
        return [name for name, role in roles if role.lower() == "data"]
    return [] if first in ("<covariate>", "<factor>") else None


def long_columns(columns: Texts) -> tuple[str, str] | None:
    """If each row is one observation, the headings of the traits' names and of their values."""
    trait, value = (
        next((name for name in columns if pattern.fullmatch(labels.plain(name))), "")
        for pattern in (_TRAIT, _VALUE)
    )
    if not (trait and value) or len(columns) < 3:
        return None
    # A column called `trait` may hold measurements and not names. If its numbers are names of
    # traits, they are whole and repeat often.
    names = set(columns[trait]) - {""}
    numeric = sum(map(bool, map(NUMBER.fullmatch, names)))
    measured = 2 * numeric >= len(names) and (
        not all(map(str.isdigit, names)) or 5 * len(names) > len(columns[trait])
    )
    return None if measured else (trait, value)


def _usual_spellings(path: Path, names: Sequence[str]) -> dict[str, str]:
    """Map a rare spelling of a trait to the common one. PH and pH, if both are common, differ."""
    counts, usual, spelling = Counter(names), dict[str, str](), {}
    for name, count in counts.most_common():
        commonest = usual.setdefault(labels.loose_spelling(name), name)
        spelling[name] = commonest if name and 5 * count < counts[commonest] else name
        if spelling[name] != name:
            warn(f"{path}: the trait {name!r} on {count:,} rows is taken for {commonest!r}.")
    return spelling


def widened(
    path: Path, columns: Texts, lines: np.ndarray, trait: str, value: str
) -> tuple[Texts, np.ndarray, dict[str, np.ndarray]]:
    """Pivot a long table. Returns its columns, each new row's first line, and each trait's lines.

    Rows that agree in all their other columns become one. A trait's repeats take further rows.
    """
    kept = [a for a in columns if a not in (trait, value)]
    kept = [a for a in kept if not _OF_OBSERVATION.fullmatch(labels.plain(a))] or kept
    spelling = _usual_spellings(path, columns[trait])
    rows: dict[tuple[tuple[str, ...], int], int] = {}
    seen = Counter[tuple[tuple[str, ...], str]]()
    places: dict[str, dict[int, int]] = {}  # by trait, the old row of each new one
    first_rows: list[int] = []
    for old, unit in enumerate(zip(*(columns[name] for name in kept), strict=True)):
        if not (name := spelling[columns[trait][old]]):
            if columns[value][old]:
                raise InputError(f"Line {lines[old]} of {path} has a value, but no {trait}.")
            continue
        new = rows.setdefault((unit, seen[unit, name]), len(rows))
        seen[unit, name] += 1
        first_rows += [old] * (new == len(first_rows))
        places.setdefault(name, {})[new] = old
    if len(rows) * len(places) > MOST_CELLS:
        raise InputError(
            f"{path} has {len(places):,} traits on {len(rows):,} records, past the limit of "
            f"{MOST_CELLS:,} cells. Remove the traits that are not needed."
        )
    if taken := set(places).intersection(kept):
        raise InputError(f"{path} has both a column and a trait called {min(taken)!r}.")
    wide: Texts = {name: [columns[name][old] for old in first_rows] for name in kept}
    values, lines_by_trait = np.array([*columns[value], ""], dtype=object), {}
    for name, old_by_new in places.items():
        olds = np.full(len(rows), -1)
        olds[list(old_by_new)] = list(old_by_new.values())
        wide[name] = values[olds].tolist()
        lines_by_trait[name] = lines[np.where(olds < 0, first_rows, olds)]
    return wide, lines[first_rows], lines_by_trait
