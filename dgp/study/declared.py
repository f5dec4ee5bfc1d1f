"""The roles that a phenotype file gives its own columns."""

from collections.abc import Sequence
from copy import copy

from dgp.errors import InputError, first_few
from dgp.formats import Table
from dgp.notices import inform

from .dataset import Dataset
from .roles import columns_in_use


def with_declared_roles(
    table: Table, dataset: Dataset, groups: Sequence[str]
) -> tuple[Table, Dataset]:
    """Narrow the default list of traits. Traits that the user names are left alone."""
    if dataset.traits:
        return table, dataset
    table = _without_standard_errors(table, dataset)
    if table.traits is None:
        return table, dataset
    taken = {*columns_in_use(table, dataset), *groups}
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


def _without_standard_errors(table: Table, dataset: Dataset) -> Table:
    """Hide `SE_yield` beside `yield`."""
    if not (errors := [a for a in table.names if a.startswith("SE_") and a[3:] in table.names]):
        return table
    if not (dataset.standard_errors or dataset.weights):
        inform(
            f"Took {first_few(errors)} for standard errors, not traits. "
            "To weight the records by them, set `standard_errors`."
        )
    table = copy(table)
    table.names = [name for name in table.names if name not in errors]
    return table
