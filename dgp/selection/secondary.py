"""Candidates' records of the secondary traits."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import Table
from dgp.formats.labels import is_sample_heading
from dgp.methods.across.posterior import Posterior
from dgp.methods.across.predictor import Known
from dgp.notices import inform, warn
from dgp.study.design import labels_of
from dgp.study.environments import trial_columns
from dgp.study.matching import positions, spelt_like, warn_of_near_levels

from .across import core_of
from .contents import Contents, TraitModel

FARTHEST = 12


@dataclass(frozen=True)
class _Records:
    candidate: np.ndarray
    environment: np.ndarray  # labels
    values: dict[str, np.ndarray]  # by trait


def known_records(model: Contents, table: Table, ids: np.ndarray) -> dict[str, Known]:
    """The candidates' records, keyed by the trait that they help. No trait gets its own."""
    keys = model.provenance["dataset"]
    traits = [t for t in model.traits if t.method["method"] == "multitrait" and core_of(t)]
    if not traits or not keys.get("secondary"):
        raise InputError(
            "The candidates' phenotypes need a model that multitrait fitted to genotypes, with "
            "`secondary` (--secondary) naming the traits that candidates have."
        )
    records = _read(table, keys, ids)
    if factor := keys.get("environment"):
        _tell_of_new_environments(factor, records.environment, traits)
    if design := [*keys.get("covariates", ()), *keys.get("random", ()), *keys.get("spatial", ())]:
        warn(
            f"The candidates' records are not adjusted for {first_few(design)}. `dgp means` gives "
            "values that are."
        )
    found = {trait.name: _known(trait, records, len(ids)) for trait in traits}
    return {name: known for name, known in found.items() if known}


def _read(table: Table, keys: dict, ids: np.ndarray) -> _Records:
    table = table.spelt_as([*keys["secondary"], *(keys.get("environment") or "").split(":")])
    names = [name for name in keys["secondary"] if name in table.names]
    if not names:
        raise InputError(
            f"{table.path} has none of the secondary traits, {first_few(keys['secondary'], 8)}. "
            f"It has {first_few(table.names, 8)}."
        )
    column = (
        keys["id"]
        if keys.get("id") in table.names
        else next(filter(is_sample_heading, table.names), table.names[0])
    )
    candidate = positions(table.text(column), ids)
    if (candidate < 0).all():
        raise InputError(
            f"No ID of {table.path} is a candidate's: {column!r} has "
            f"{first_few(table.text(column))}, and the genotypes have {first_few(ids)}."
        )
    if (candidate < 0).any():
        absent = np.unique(table.text(column)[candidate < 0])
        warn(f"Left out the records of {first_few(absent)}, which are not among the candidates.")
    environment, used = np.full(len(table), ""), candidate >= 0
    if factor := keys.get("environment"):
        if not trial_columns(table, factor):
            raise InputError(
                f"{table.path} needs the column {factor!r}, to say where each record is from."
            )
        environment = labels_of(table, factor)
    table = table.blanked(names, keys.get("phenotype_missing", ()))
    inform(
        f"{len(set(candidate[used])):,} of {len(ids):,} candidates have records of "
        f"{first_few(names, 8)}."
    )
    return _Records(candidate[used], environment[used], {n: table.numbers(n)[used] for n in names})


def _tell_of_new_environments(factor: str, labels: np.ndarray, traits: list[TraitModel]) -> None:
    """Warn of unknown environments, since a misspelt name would silently waste its records."""
    known = np.unique([name for trait in traits for name in trait.environments or ()])
    if len(new := np.setdiff1d(spelt_like(labels, known), known)):
        warn(
            f"The model does not know the {factor} {first_few(new)}. The records there count as "
            "differences from the candidates' mean there."
        )
        warn_of_near_levels(factor, np.append(known, new))


def _known(trait: TraitModel, records: _Records, count: int) -> Known | None:
    core = core_of(trait)
    assert core
    labels = np.array(trait.environments or [""])
    parts = list(_deviations(core.posterior, trait.name, labels, records))
    if not parts:
        return None
    candidate, slot, value = map(np.concatenate, zip(*parts, strict=True))
    slots, column = np.unique(slot, return_inverse=True)
    sums, counts = (
        np.bincount(candidate * len(slots) + column, weights, count * len(slots)).reshape(count, -1)
        for weights in (value, None)
    )
    shares = 1 / np.where(counts, counts, np.nan)
    return Known(slots, sums * shares, core.posterior.plot_variance[slots] * shares)


def _deviations(
    posterior: Posterior, target: str, labels: np.ndarray, records: _Records
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each trait, the candidates, slots and deviations from their environments' means.

    The mean of a new environment is that of the candidates in it.
    """
    width, place = len(labels) + 1, positions(records.environment, labels)
    for name, values in records.values.items():
        if name == target or name not in posterior.traits or np.isnan(values).all():
            continue
        has = ~np.isnan(values)
        slot, values = posterior.traits.index(name) * width + place[has] % width, values[has]
        group = np.unique(records.environment[has], return_inverse=True)[1]
        own_mean = (np.bincount(group, values) / np.bincount(group))[group]
        deviations = values - np.where(
            np.isnan(posterior.level[slot]), own_mean, posterior.level[slot]
        )
        sd = np.sqrt(
            (posterior.genetic + posterior.residual)[slot, slot] + posterior.plot_variance[slot]
        )
        if (far := np.abs(deviations) > FARTHEST * sd).any():
            raise InputError(
                f"The candidates' {name} has {values[far][0]:g}, which is over {FARTHEST} standard "
                "deviations from the training records' mean. Check its units and missing values."
            )
        yield records.candidate[has], slot, deviations
