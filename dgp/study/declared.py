"""The roles that a phenotype file gives its own columns."""

from collections.abc import Sequence
from copy import copy

from dgp.errors import InputError, first_few
from dgp.formats import Table
from dgp.formats.labels import is_sample_heading
from dgp.notices import inform

from .dataset import HERITABILITY, STANDARD_ERROR, Dataset
from .roles import columns_in_use, names_environment


def id_column_of(table: Table) -> str:
    """The first column, unless it names the trials and just one other is headed like IDs."""
    first, headed = table.names[0], list(filter(is_sample_heading, table.names))
    return headed[0] if names_environment(first) and len(headed) == 1 else first


def with_id_column(table: Table, dataset: Dataset) -> Dataset:
    """Name the column of IDs where it is not the first."""
    if dataset.id or dataset.parents or (column := id_column_of(table)) == table.names[0]:
        return dataset
    inform(f"The IDs are read from the column {column!r}.")
    return dataset.model_copy(update={"id": column})


def with_declared_roles(
    table: Table, dataset: Dataset, groups: Sequence[str]
) -> tuple[Table, Dataset]:
    """Limit the default traits to those that the file declares. Named traits are left alone."""
    dataset = _with_whole_headings(table, dataset)
    table = _without_statistics(table, dataset, groups)
    if dataset.traits or table.traits is None:
        return table, dataset
    taken = {*columns_in_use(table, dataset), *groups, *dataset.secondary}
    numeric = [name for name in table.names if name not in taken and table.kind(name) == "numbers"]
    if not (traits := tuple(name for name in numeric if name in table.traits)):
        raise InputError(
            f"{table.path} declares no numeric trait. Name one with `traits` (--trait)."
        )
    if others := [name for name in numeric if name not in traits]:
        inform(
            f"Did not use {first_few(others, 8)}, which {table.path.name} does not declare as "
            "traits. Adjust for one with --covariate or --categorical."
        )
    return table, dataset.model_copy(update={"traits": traits})


def _with_whole_headings(table: Table, dataset: Dataset) -> Dataset:
    """Undo the command line's reading of a column such as `w=1/v` as TRAIT=COLUMN."""
    for key in "weights", "standard_errors":
        if isinstance(by_trait := getattr(dataset, key), dict) and len(by_trait) == 1:
            [heading] = map("=".join, by_trait.items())
            if heading in table.names:
                dataset = dataset.model_copy(update={key: heading})
    return dataset


def _without_statistics(table: Table, dataset: Dataset, groups: Sequence[str]) -> Table:
    """Hide `SE_yield` and `H2_yield` beside `yield`, unless they are given a role."""
    named = {*columns_in_use(table, dataset), *groups, *(dataset.traits or ())}
    free = set(table.names) - named
    errors, heritabilities = (
        [prefix + name for name in table.names if prefix + name in free]
        for prefix in (STANDARD_ERROR, HERITABILITY)
    )
    if errors and not (dataset.traits or dataset.standard_errors or dataset.weights):
        inform(
            f"Took {first_few(errors)} for standard errors, not traits. "
            "To weight the records by them, set `standard_errors`."
        )
    table, hidden = copy(table), {*errors, *heritabilities}
    table.names = [name for name in table.names if name not in hidden]
    return table
