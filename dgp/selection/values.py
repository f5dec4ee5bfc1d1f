"""A trait's predictions for some individuals, as the columns of the list."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dgp.models.batch import Records
from dgp.relationships.pedigree.relatives import Relatives
from dgp.relationships.population import Targets

from .across import ALL, Wanted, core_of, further_values
from .contents import TraitModel, Values
from .schema import reads_kernel

LEVELS = ("predicted", "lower", "upper", "genetic", "gebv")
ERRORS = ("pev", "reliability")
AT_ONCE = 2048


def joined(blocks: Sequence[Values]) -> Values:
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def linear_values(trait: TraitModel, gebv: np.ndarray, known: np.ndarray) -> Values:
    """Values from sums of marker effects. `known` gives places among the model's IDs, or -1."""
    genetic = gebv
    if trait.phenotyped:
        genetic = gebv + np.where(known >= 0, trait.phenotyped.individual_effect[known], 0)
    return {"predicted": trait.baseline + genetic, "gebv": gebv, "genetic": genetic}


def predicted_values(trait: TraitModel, targets: Targets, rows: np.ndarray) -> Values:
    """Predict one typical record of each of the targets' `rows`."""
    assert trait.predictor
    n = len(rows)
    records = Records(rows, np.tile(trait.design, (n, 1)), np.full(n, trait.weight))
    prediction = trait.predictor.predict(targets, records)
    values = {name: getattr(prediction, name) for name in LEVELS + ERRORS}
    if trait.structure is not None:
        assert targets.markers
        shift = targets.markers.select(rows).scores(trait.structure)
        values |= {name: values[name] + shift for name in LEVELS}
    return {name: column for name, column in values.items() if column is not None}


def relatives_values(trait: TraitModel, targets: Relatives, wanted: Wanted = ALL) -> Values:
    """The values of all the targets in a pedigree. Without exact errors, one product suffices."""
    fitted = trait.on_pedigree
    assert fitted
    if fitted.is_exact or core_of(trait):
        return first_values(trait, targets, len(targets.places), wanted)
    values = predicted_values(trait, targets, np.arange(len(targets.places)))
    if fitted.precision is not None and not wanted.scores_only:
        reliability, diagonal = targets.reliabilities(fitted.kernel, fitted.precision)
        pev = fitted.var_g * diagonal * (1 - reliability)
        if fitted.errors is not None:
            known, places = targets.as_fitted()
            pev[known], prior = fitted.errors[:, places]
            reliability[known] = 1 - pev[known] / prior
        values |= {"pev": pev, "reliability": reliability}
    return values


def first_values(trait: TraitModel, targets: Targets, count: int, wanted: Wanted = ALL) -> Values:
    """The values of the first `count` targets, a block at a time."""
    size, calls = AT_ONCE, targets.markers and targets.markers.calls
    if hasattr(calls, "chunks") and not reads_kernel(trait.predictor):  # so that each is read once
        size = calls.chunks[1]  # type: ignore[union-attr]
    if (core := core_of(trait)) and core.posterior.takes_products(targets):  # one serves them all
        size = count
    if wanted.sums_suffice and trait.predictor and not trait.outcome:  # a probability needs errors
        from dgp.methods.errorless import without_errors

        trait = replace(trait, predictor=without_errors(trait.predictor))
    blocks = np.split(np.arange(count), range(size, count, size))
    found = [predicted_values(trait, targets, rows) for rows in blocks]
    for rows, values in zip(blocks, found, strict=True):
        values |= further_values(trait, targets, rows, values, wanted)
    return joined(found)
