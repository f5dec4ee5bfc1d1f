"""A table of plots with no genotypes, cut into its trials."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import model_validator

from dgp.errors import InputError
from dgp.formats import Table, read_table
from dgp.formats.labels import is_sample_heading
from dgp.notices import inform, warn

from .dataset import Dataset
from .declared import with_declared_roles, with_id_column
from .design import check_random_factors, fixed_factors, labels_of, plots_in_fields
from .forgotten import refuse_forgotten_column
from .locations import located
from .matching import warn_of_near_levels
from .records import Joined, make_trial, record_ids
from .roles import columns_in_use, columns_of, names_layout, trait_names

Columns = Mapping[str, np.ndarray]  # by name, a value for each plot


class PlotTable(Dataset):
    """A data set that has only phenotypes."""

    @model_validator(mode="after")
    def _has_data(self) -> Self:
        if not self.phenotypes:
            raise ValueError("'phenotypes' is missing")
        return self


@dataclass(frozen=True)
class Plots:
    """One trial's plots, with only those parts of the design that it has."""

    entry: np.ndarray  # IDs
    responses: Columns  # by trait; NaN where missing, or where a covariate is
    weights: Columns
    slopes: Columns
    fixed: Columns  # labels
    random: Columns  # labels, empty where missing
    place: np.ndarray  # in the field, or -1
    fields: np.ndarray  # (0 or 1, 2): rows and columns


class Trials:
    """A table of plots by trial. A fault in a trial's layout is raised only by `plots`."""

    def __init__(self, dataset: Dataset) -> None:
        source, options = located(dataset.phenotypes), dataset.read_options()
        table = read_table(source, dataset.phenotype_table, options).spelt_as(dataset.named_columns)
        table, dataset = with_declared_roles(table, with_id_column(table, dataset), ())
        self.table, self.dataset, self.id_column = table, dataset, _id_column(table, dataset)
        fixed = fixed_factors(table, dataset)
        self._labels = {name: labels_of(table, name) for name in [*fixed, *dataset.random]}
        within_trials = dataset.model_copy(update={"environment": None})
        check_random_factors(within_trials, self._labels, fixed, self.id_column)
        for name, labels in self._labels.items():
            warn_of_near_levels(name, labels)
        self._slopes = {n: table.numbers(n) for n in dataset.covariates if n not in fixed}
        self._axes = {name: table.text(name) for name in dataset.spatial or ()}
        self._records, self._rows, self.refused = self._joined(fixed)
        self.traits: list[str] = self._records.traits.tolist()
        self.trial_columns = columns_of(table, dataset.environment) if dataset.environment else []

    def _joined(self, fixed: Sequence[str]) -> Joined:
        """Read the traits. Only the factors that may explain an outlier are used for that."""
        dataset, ids = self.dataset, record_ids(self.table, self.dataset)
        in_use = columns_in_use(self.table, dataset)
        table = self.table.blanked(set(self.table.names) - in_use, dataset.phenotype_missing)
        traits = trait_names(table, dataset, ())
        factors = tuple(n for n in fixed if not names_layout(n) and (self._labels[n] != "").all())
        keys = {"traits": traits, "covariates": factors, "categorical": factors}
        reduced = dataset.model_copy(
            update=keys | {"random": (), "spatial": None, "phenotype_missing": ()}
        )
        joined = make_trial(table, reduced, ids, np.unique(ids))
        if not dataset.environment:
            try:
                refuse_forgotten_column(table, joined.rows, joined.trial, {*in_use, *traits})
            except InputError as error:
                raise InputError(f"{error} If it names the trials, use --environment.") from None
        return joined

    def __iter__(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each trial's name and records, in the order of the file. A lone trial's name is empty."""
        if not self.dataset.environment:
            yield "", np.arange(len(self._rows))
            return
        names, trial = self._records.coded[self.dataset.environment]
        members = np.split(np.argsort(trial, kind="stable"), np.bincount(trial).cumsum()[:-1])
        pairs = zip(names.tolist(), members, strict=True)
        yield from sorted(pairs, key=lambda pair: self._rows[pair[1]].min())

    def labels(self) -> dict[str, np.ndarray]:
        """The cells that name each record's entry and trial."""
        names = [self.id_column, *self.trial_columns]
        return {name: self.table.text(name)[self._rows] for name in names}

    def plots(self, records: np.ndarray) -> Plots:
        rows, part = self._rows[records], self._records[records]
        labels = {name: column[rows] for name, column in self._labels.items()}
        labels.pop(self.dataset.environment or "", None)
        random = {name: labels.pop(name) for name in self.dataset.random}
        slopes = {name: column[rows] for name, column in self._slopes.items()}
        usable = np.ones(len(rows), bool)
        for name, absent in (
            *((name, column == "") for name, column in labels.items()),
            *((name, np.isnan(column)) for name, column in slopes.items()),
        ):
            if absent.all():
                inform(f"No plot has a {name}, so none is adjusted for it.")
                (labels if name in labels else slopes).pop(name)
            elif absent.any():
                warn(f"Left out {absent.sum():,} plots that have no {name}.")
                usable &= ~absent
        entry = part.ids[part.individual]
        responses = dict(zip(self.traits, np.where(usable, part.responses, np.nan), strict=True))
        weights = dict(zip(self.traits, part.weights, strict=True))
        return Plots(entry, responses, weights, slopes, labels, random, *self._field(rows, entry))

    def _field(self, rows: np.ndarray, entry: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if axes := list(self._axes):
            cells = [column[rows].tolist() for column in self._axes.values()]
            table = Table(self.table.path, axes, cells, self.table.lines[rows])
            if not (table.missing(axes[0]) | table.missing(axes[1])).all():
                every, unnamed = np.arange(len(rows)), np.full(len(rows), "")
                return plots_in_fields(table, axes, every, unnamed, entry)
            inform(f"No plot has a {' and '.join(axes)}, so no trend is fitted.")
        return np.full(len(rows), -1), np.empty((0, 2), int)


def _id_column(table: Table, dataset: Dataset) -> str:
    """The column of entries. With no genotypes to match, only headings can show a wrong one."""
    column = dataset.id or table.names[0]
    factors = [*dataset.fixed_columns, *dataset.random]
    design = [*(c for name in factors for c in columns_of(table, name)), *(dataset.spatial or ())]
    advice = "Name the column of entries with `id` (--id)."
    if column in design:
        raise InputError(f"{column!r} cannot be the IDs and also a part of the design. {advice}")
    likelier = not is_sample_heading(column) and any(map(is_sample_heading, table.names))
    if not dataset.id and (likelier or names_layout(column)):
        raise InputError(
            f"The first column of {table.path}, {column!r}, may not hold the entries. {advice}"
        )
    return column
