"""Reading a trait's column as numbers, classes or counts."""

from collections import Counter

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import Table
from dgp.formats.text import meaning

from .dataset import Dataset
from .families import CONTINUOUS, MOST_CLASSES, Family

LARGEST_COUNT = 10**9


def read_trait(
    table: Table, dataset: Dataset, trait: str, rows: np.ndarray
) -> tuple[Family, np.ndarray]:
    """Its family, and its values in these rows, NaN where missing. Classes are `Family.values`."""
    declared = dataset.types.get(trait)
    if isinstance(declared, tuple):
        return _as_classes(table, trait, rows, declared)
    if table.kind(trait) == "text" and declared in (None, "binary", "ordinal"):
        return _as_classes(table, trait, rows, _two_words(table, trait, rows))
    values = table.numbers(trait)[rows]
    distinct = np.unique(values[~np.isnan(values)])
    if declared == "count":
        _check_counts(table, trait, rows, values)
        return Family("count"), values
    if declared == "continuous" or len(distinct) < 2 or (not declared and len(distinct) > 2):
        return CONTINUOUS, values
    names = [np.format_float_positional(value + 0, trim="-") for value in distinct[:100]]
    if len(distinct) > (most := 2 if declared == "binary" else MOST_CLASSES):
        raise InputError(
            f"Trait {trait!r} of {table.path} has {len(distinct):,} different values, such as "
            f"{first_few(names, 5)}, and a trait that is {declared} has at most {most}."
        )
    family = Family("binary" if len(distinct) == 2 else "ordinal", tuple(names))
    return family, np.append(family.values, np.nan)[np.searchsorted(distinct, values)]


def has_two_words(table: Table, column: str) -> bool:
    return table.kind(column) == "text" and len(_words(table, column, np.arange(len(table)))) == 2


def _words(table: Table, column: str, rows: np.ndarray) -> list[str]:
    """The column's distinct words in alphabetical order, each in its commonest letter case."""
    counts = Counter(table.glance(column)[rows[~table.missing(column)[rows]]].tolist())
    spelling = {word.casefold(): word for word in sorted(counts, key=lambda w: (counts[w], w))}
    return [spelling[key] for key in sorted(spelling)]


def _two_words(table: Table, trait: str, rows: np.ndarray) -> tuple[str, ...]:
    if len(words := _words(table, trait, rows)) == 1:
        raise InputError(f"Trait {trait!r} is constant: every record is {words[0]}.")
    if len(words) > 2:
        raise InputError(
            f"Trait {trait!r} of {table.path} holds text, with {len(words):,} different words: "
            f"{first_few(words, 5)}. Two would be a binary trait. If they are ordered classes, "
            f"list them, lowest first, under `types` (--type {trait}=low,middle,high)."
        )
    return tuple(words)


def _as_classes(
    table: Table, trait: str, rows: np.ndarray, classes: tuple[str, ...]
) -> tuple[Family, np.ndarray]:
    family = Family("binary" if len(classes) == 2 else "ordinal", classes)
    value_of = dict(zip(map(meaning, classes), family.values.tolist(), strict=True))
    cells, place = np.unique(table.text(trait)[rows], return_inverse=True)
    values = np.array([value_of.get(meaning(cell), np.nan) for cell in cells.tolist()])[place]
    if len(strange := rows[np.isnan(values) & ~table.missing(trait)[rows]]):
        raise _bad_cell(
            table,
            trait,
            strange.min(),
            f"is none of its classes, {first_few(classes, MOST_CLASSES)}. Add it under `types` "
            "(--type), or name it with `phenotype_missing` (--phenotype-missing).",
        )
    return family, values


def _check_counts(table: Table, trait: str, rows: np.ndarray, values: np.ndarray) -> None:
    if len(bad := rows[(values < 0) | (values % 1 > 0) | (values > LARGEST_COUNT)]):
        problem = f"is not a count: a whole number from 0 to {LARGEST_COUNT:,}."
        raise _bad_cell(table, trait, bad.min(), problem)


def _bad_cell(table: Table, trait: str, row: int, problem: str) -> InputError:
    return InputError(
        f"Line {table.lines_of(trait)[row]} of {table.path}, column {trait!r}: "
        f"{table.cells(trait)[row][:60]!r} {problem}"
    )
