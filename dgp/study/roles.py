"""Which columns of a phenotype table are traits, and which describe the trial's design."""

import re
from collections.abc import Sequence

import numpy as np

from dgp.errors import InputError, first_few, unknown
from dgp.formats import Table
from dgp.formats.labels import plain
from dgp.formats.text import NUMBER, with_point
from dgp.notices import inform

from .dataset import Dataset
from .types import has_two_words

_PLACE_OR_TIME = (
    r"env(ironment|iron)?|trial|study|exp(eriment|t)?|loc(ation)?|site|field|farm|herd|hys"
    r"|year|yr|season|month|test|nursery|trt|treat(ment)?|management|irrigation|n(rate|level)"
)
_PART_OF_FIELD = (
    r"plot|rep(licate|lication)?s?|(i|sub|incomplete)?(blocks?|blk|bloc)|row|col(umn)?|range|pass"
)
_LAYOUT = (
    rf"{_PART_OF_FIELD}|entry|set|fam(ily)?|batch|cage|pen|plate|sire|dam|record|obs|(observation)?unit|germplasm"
    r"|program|(planting|sowing|birth)?date|dob|timestamp"
)
_OPENING = r"(field|plot|trial|study|test|harvest|crop|birth)?"
_ENDING = r"(id|dbid|no|nr|num|number|code|name)?\d?"
_ENVIRONMENT = re.compile(f"{_OPENING}({_PLACE_OR_TIME}){_ENDING}")
_IN_FIELD = re.compile(f"{_OPENING}({_PART_OF_FIELD}){_ENDING}")
_DESIGN = re.compile(f"{_OPENING}({_PLACE_OR_TIME}|{_LAYOUT}){_ENDING}")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
# Values that mark a column as dates, if its heading has this word. A spreadsheet counts days: these
# are 1954 to 2064.
CALENDARS = {"year": (1900, 2100), "yr": (1900, 2100), "date": (20_000, 60_000)}


def columns_in_use(table: Table, dataset: Dataset) -> set[str]:
    """The columns that the data set gives a role other than that of a trait."""
    precisions = dataset.weights, dataset.standard_errors
    weights = [c for by in precisions for c in (by.values() if isinstance(by, dict) else [by]) if c]
    design = *dataset.fixed_columns, *dataset.random
    crossed = (column for name in design for column in columns_of(table, name))
    named = *crossed, *(dataset.spatial or ()), *(dataset.parents or ()), *dataset.ignore, *weights
    return {dataset.id or table.names[0], *named}


def columns_of(table: Table, factor: str) -> list[str]:
    """The columns of a factor. `env:block` is two, unless one column has that very name."""
    return [factor] if factor in table.names else [part.strip() for part in factor.split(":")]


def trait_names(table: Table, dataset: Dataset, groups: Sequence[str]) -> list[str]:
    """The traits that the data set names, or else every numeric column with no other role."""
    taken = columns_in_use(table, dataset)
    numeric = [name for name in table.names if name not in taken and table.kind(name) == "numbers"]
    traits = list(dict.fromkeys(dataset.traits or ()))
    if not traits:
        settled = *groups, *dataset.secondary, *dataset.types
        free = [name for name in numeric if name not in settled]
        ids = table.text(dataset.id or table.names[0])
        if design := [name for name in free if describes_design(table, name, ids)]:
            inform(
                f"Left out {first_few(design, 8)}, as labels or dates and not traits. Adjust for "
                "one with --covariate or --categorical, or predict it with --trait."
            )
        chosen = set(free) - set(design) | set(dataset.types) - {*groups, *dataset.secondary}
        traits = [name for name in table.names if name in chosen]
        others = [name for name in table.names if name not in (*taken, *groups)]
        traits = traits or [name for name in others if has_two_words(table, name)]
    if not traits:
        raise InputError(
            f"{table.path} has no numeric column to predict: {first_few(table.names)}. "
            "Name one with `traits` (--trait)."
        )
    keyed = dataset.weights, dataset.standard_errors, dataset.transform, dataset.types
    in_mappings = [key for by in keyed if isinstance(by, dict) for key in by]
    for name in *traits, *dataset.secondary, *in_mappings:
        if name not in table.names:
            raise InputError(f"{table.path}: {unknown('trait', name, numeric)}")
    for name in dataset.ignore:
        if name not in table.names:
            raise InputError(f"{table.path}: {unknown('column', name, table.names)}")
    if twice := taken.intersection([*traits, *dataset.secondary]):
        raise InputError(
            f"{first_few(twice)} cannot be a trait and also an ID, a covariate, a part of the "
            "design, a weight or an ignored column."
        )
    factors = {*dataset.covariates, *dataset.random, dataset.environment}
    if stray := set(dataset.categorical) - factors:
        raise InputError(f"{first_few(stray)} is under `categorical`, but not under `covariates`.")
    return traits


def describes_design(table: Table, column: str, ids: np.ndarray) -> bool:
    """Whether a numeric column holds labels, dates or a count of the rows, whose IDs are `ids`."""
    given, heading = ~table.missing(column), plain(column)
    written = table.glance(column)[given]
    is_named_so = _DESIGN.fullmatch(heading) or any(word in heading for word in CALENDARS)
    if not is_named_so and any(map(_has_fraction, written[:100].tolist())):
        return False  # as below, without sorting a long column
    cells, level = np.unique(written, return_inverse=True)
    if not len(cells) or not all(map(NUMBER.fullmatch, cells.tolist())):
        return bool(_DESIGN.fullmatch(heading))
    values = np.array([float(with_point(cell)) for cell in cells.tolist()])[level]
    for word, (earliest, latest) in CALENDARS.items():
        if word in heading and earliest < values.min() and values.max() < latest:
            return True
    if (values % 1).any():
        return False
    counts_rows = len(values) >= 10 and (np.diff(values) == 1).all()
    are_dates = all(map(_COMPACT_DATE.fullmatch, cells.tolist()))
    return bool(
        _DESIGN.fullmatch(heading) or counts_rows or are_dates or _is_crossed(level, ids[given])
    )


def _has_fraction(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) and float(with_point(cell)) % 1)


def _is_crossed(level: np.ndarray, ids: np.ndarray) -> bool:
    """Whether individuals are spread evenly over a few levels, as no measurement would be."""
    _, individual, records = np.unique(ids, return_inverse=True, return_counts=True)
    cells, sizes = np.unique(individual * (level.max() + 1) + level, return_counts=True)
    few = level.max() < 2 * records.max()
    return bool(few and len(cells) >= len(records) + 20 and not np.ptp(sizes))


def names_environment(column: str) -> bool:
    return bool(_ENVIRONMENT.fullmatch(plain(column)))


def names_layout(column: str) -> bool:
    """Whether it is a part of a field, whose labels usually start again in each trial."""
    return bool(_IN_FIELD.fullmatch(plain(column)))
