"""The ranked list."""

import csv
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from dgp.errors import InputError, first_few, unknown
from dgp.models.batch import Prediction
from dgp.models.outcomes import Outcome
from dgp.notices import inform, warn
from dgp.study.dataset import Names, Reading
from dgp.study.matching import positions

from .across import EACH, in_each_environment, index_errors
from .contents import Contents, TraitModel, Values
from .scoring import Scores
from .values import LEVELS

INDEX, INBREEDING = "index", "inbreeding"
CLASS = "p_"  # begins the column of a class's probability
COLUMNS = ("predicted", "gebv", "reliability", "lower", "upper", "rank", "genetic", "pev")
CHECKS = ("call_rate", "distance", "flags")
RECORDS = ("tested", "n_records", "adjusted_mean")
FURTHER = (
    INBREEDING,
    "environment",
    "stability",
    "parent1",
    "parent2",
)  # last, in the lists that have them
UNCERTAINTY = ("reliability", "lower", "upper", "pev")


class Matching(Reading):
    """How a file's markers are matched with a model's."""

    min_overlap: float = Field(0.5, ge=0, le=1)
    """The share of the model's markers that the file must have."""
    ambiguous: Literal["check", "keep", "drop"] = "check"
    """What to do with A/T and C/G markers, and those without alleles."""


class Goal(Matching):
    """Which way the traits are to move."""

    lower_is_better: Names = ()
    """The traits whose lowest values are the best."""
    index: dict[str, float] | None = None
    """Weights per unit of some traits, whose weighted sum is one more trait."""

    def check_traits(self, names: Sequence[str]) -> None:
        for name in *self.lower_is_better, *(self.index or ()):
            if name not in names:
                raise unknown("trait", name, names)
        if self.index and INDEX in names:
            raise InputError(f"The model has a trait called {INDEX!r}. Rename it to use an index.")
        for name in self.lower_is_better:
            if (self.index or {}).get(name, 0) > 0:
                raise InputError(
                    f"Lower {name} is better, but a higher index is: give it a negative weight."
                )


class Choices(Goal):
    """How candidates are scored and ranked."""

    scores_only: bool = False
    by_environment: bool = False
    rank_by: Literal["predicted", "gebv"] = "predicted"
    min_call_rate: float | None = Field(None, ge=0, le=1)


def check_output(path: Path) -> None:
    """Refuse to replace any file but an earlier list to which the user has added no columns."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file for the list, such as ranked.csv.")
    if path.suffix.lower() not in ("", ".csv", ".txt"):
        raise InputError(f"The ranked list is a CSV file, so its name should end in .csv: {path}.")
    if path.is_file() and not _is_empty_or_a_list(path):
        raise InputError(
            f"{path} already holds something other than a ranked list. Name a new file."
        )


def _is_empty_or_a_list(path: Path) -> bool:
    with path.open(errors="replace", encoding="utf-8") as file:
        names = next(csv.reader([file.readline(10_000)]), [])
    header = ",".join(name for name in names if name not in FURTHER and not name.startswith(CLASS))
    written = (
        ",".join(["id", "trait", *_columns(scores_only), *CHECKS, *records])
        for scores_only in (False, True)
        for records in (RECORDS, ())  # the lists of dgp 0.1.0 end before these
    )
    return not path.stat().st_size or header in written


def _columns(scores_only: bool) -> list[str]:
    return [name for name in COLUMNS if not (scores_only and name in UNCERTAINTY)]


def ranked_list(
    model: Contents, ids: np.ndarray, scores: Scores, found: np.ndarray, choices: Choices
) -> pd.DataFrame:
    """The list, best first within each trait, and with the index before the traits."""
    known = model.known(ids)
    by_trait, places = {}, _environments(model, scores) if choices.by_environment else [""]
    for fitted, values in zip(model.traits, scores.traits, strict=True):
        values = _records(fitted, known) | values
        values = in_each_environment(values) if choices.by_environment else values
        by_trait[fitted.name] = _in_units(fitted, values)
        if fitted.outcome:
            inform(fitted.outcome.family.describe(fitted.name))
    lacking = [trait for trait, values in by_trait.items() if "reliability" not in values]
    if lacking and not choices.scores_only:
        inform(
            f"The reliability of {first_few(lacking)} is empty: a method such as gblup gives one."
        )
    if choices.index:
        by_trait = {INDEX: _index(by_trait, choices.index)} | by_trait
    checks, by_id, tables = _checks(model, ids, scores, found, choices), np.argsort(ids), []
    if pedigree := model.pedigree:
        numerator = model.ancestry.numerator if model.ancestry else pedigree.numerator
        checks[INBREEDING] = np.append(numerator.inbreeding, np.nan)[positions(ids, pedigree.ids)]
    for (trait, whole), (k, place) in product(by_trait.items(), enumerate(places)):
        values = {name: v[:, k] if v.ndim > 1 else v for name, v in whole.items()}
        values |= scores.labels | ({"environment": np.full(len(ids), place)} if place else {})
        worse = values[choices.rank_by] * (1 if trait in choices.lower_is_better else -1)
        order = by_id[np.argsort(worse[by_id], kind="stable")]  # NaN comes last
        values = values | checks | {"rank": np.argsort(order) + 1}
        names = (
            *_columns(choices.scores_only),
            *CHECKS,
            *RECORDS,
            *filter(values.__contains__, FURTHER),
            *(name for name in values if name.startswith(CLASS)),
        )
        columns = {"id": ids, "trait": trait} | {name: values.get(name, np.nan) for name in names}
        if (unreached := np.isnan(worse)).any():
            inform(f"{trait} is not ranked without genotypes: {first_few(ids[unreached])}.")
        tables.append(pd.DataFrame(columns).take(order[~unreached[order]]))
    return pd.concat(tables, ignore_index=True)


def _environments(model: Contents, scores: Scores) -> list[str]:
    pairs = zip(model.traits, scores.traits, strict=True)
    if lacking := [trait.name for trait, values in pairs if "predicted" + EACH not in values]:
        raise InputError(
            f"The model of {first_few(lacking)} has one value for all environments. For one in "
            "each, fit gxe or multitrait with `environment` (--environment)."
        )
    return model.traits[0].environments


def _records(trait: TraitModel, known: np.ndarray) -> Values:
    """The columns on each individual's records. A model that holds no IDs has none."""
    if not trait.phenotyped:
        return {}
    n_records = np.where(known >= 0, trait.phenotyped.n_records[known], 0)
    means = np.where(known >= 0, trait.phenotyped.adjusted_mean[known], np.nan)
    return dict(zip(RECORDS, (n_records > 0, n_records, means), strict=True))


def _index(by_trait: dict[str, Values], weights: dict[str, float]) -> Values:
    """The index's columns. Its count of records is that of the least tested trait."""
    traits, factors = [by_trait[trait] for trait in weights], np.array(list(weights.values()))
    summed = {"predicted", "gebv", "genetic", "adjusted_mean"} & set(traits[0])
    index = {name: np.tensordot(factors, [values[name] for values in traits], 1) for name in summed}
    for name in {"tested", "n_records"} & set(traits[0]):
        index[name] = np.min([values[name] for values in traits], axis=0)
    return index | index_errors(by_trait, weights)


def _expected(outcome: Outcome, values: Values) -> Values:
    """Probabilities or counts in place of latent values. Genetic values stay latent."""
    known: dict[str, Any] = {
        name: np.nan_to_num(values[name]) for name in (*LEVELS, "pev") if name in values
    }
    found = outcome.expected(Prediction(**known))
    columns = {name: getattr(found, name) for name in known}
    if found.probabilities is not None:
        columns |= dict(zip(outcome.family.class_columns, found.probabilities, strict=False))
    unreached = np.isnan(values["predicted"])
    columns = {name: np.where(unreached, np.nan, column) for name, column in columns.items()}
    scaled = {name: outcome.scale * values[name] for name in ("stability",) if name in values}
    others = {name: column for name, column in values.items() if not name.startswith("prior:")}
    return others | columns | scaled


def _in_units(trait: TraitModel, values: Values) -> Values:
    """Undo the trait's transform. That shifts the genetic values, so they are centred again."""
    if trait.outcome:
        return _expected(trait.outcome, values)
    if trait.transform is None:
        return values
    assert trait.centres
    undo, baseline = trait.transform.undo, trait.baseline
    levels = {
        name: undo(values[name]) for name in ("predicted", "lower", "upper") if name in values
    }
    centres = zip(("gebv", "genetic"), trait.centres, strict=True)
    genetic = {name: undo(baseline + values[name]) - centre for name, centre in centres}
    return {name: column for name, column in values.items() if name != "pev"} | levels | genetic


def _checks(
    model: Contents, ids: np.ndarray, scores: Scores, found: np.ndarray, choices: Choices
) -> Values:
    panel, least = model.panel, choices.min_call_rate
    if not len(panel):
        return {"flags": np.full(len(ids), "")}
    least = 0.9 * (1 - panel.missing_share) if least is None else least
    call_rate = scores.called / len(found)
    distance = panel.distance(scores.called, scores.squares, found)
    sparse, distant = call_rate < least, distance > panel.far
    if sparse.any():
        warn(f"Flagged for a call rate below {least:.0%}: {first_few(ids[sparse])}.")
    if distant.any():
        warn(f"Flagged as far from the training set: {first_few(ids[distant])}.")
    flags = np.array(["", "low_call_rate", "distant", "low_call_rate distant"])
    return dict(zip(CHECKS, (call_rate, distance, flags[sparse + 2 * distant]), strict=True))
