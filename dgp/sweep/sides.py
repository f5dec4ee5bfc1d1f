"""The records on each side of a cell, and what the training side cannot tell of the design."""

import numpy as np

from dgp.errors import first_few
from dgp.evaluation.scoring import SEEN
from dgp.models.batch import FitError, Note, Records
from dgp.planning.cells import Cell
from dgp.study.design import COLUMNS, RANDOM
from dgp.study.families import Family
from dgp.study.records import FEWEST_RECORDS
from dgp.study.splits import Splits
from dgp.study.trial import Trial

ONE_CLASS = "the training records are all of one class, since the others are all held out"


def rows_of(trial: Trial, splits: Splits, cell: Cell) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows of `trial.with_checks`: those to train on, to hold out, and of checks to train on."""
    response, masks = trial.responses[cell.trait], splits.masks(cell.repeat, cell.fold)
    train, test = (np.flatnonzero(mask & ~np.isnan(response)) for mask in masks)
    if len(train) < FEWEST_RECORDS:
        raise FitError(f"the training set has only {len(train)} records")
    if np.ptp(response[train]) == 0:
        has_classes = trial.family(cell.trait).classes
        raise FitError(ONE_CLASS if has_classes else "the trait is constant in the training set")
    if not (checks := trial.checks):
        return train, test, train[:0]
    usable = ~np.isnan(checks.responses[cell.trait])
    # A check of a year, a family or a trial that is held out is held out with it.
    for labels, of_checks in zip(trial.members, checks.members, strict=True):
        elsewhere = splits.forward | np.isin(of_checks, labels)
        usable &= np.isin(of_checks, labels[masks[0]]) | ~elsewhere
    if trial.environment:
        own, of_checks = (part.groupings()[trial.environment] for part in (trial, checks))
        usable &= ~np.isin(of_checks, np.setdiff1d(own[masks[1]], own[masks[0]]))
    return train, test, len(response) + np.flatnonzero(usable)


def at_one_level(trial: Trial, response: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Move every trial to one mean, or else ranks would mostly tell the trials apart.

    A trial that training lacks is moved by its own mean, which no prediction sees.
    """
    if not trial.environment:
        return response
    level, used = trial.coded[trial.environment][1], np.zeros(len(response))
    used[~np.isnan(response) & ~np.isin(level, level[train])] = used[train] = 1
    sums, counts = (np.bincount(level, used * values) for values in (np.nan_to_num(response), 1))
    return response - (sums / np.maximum(counts, 1))[level] + response[train].mean()


def design_notes(lost: list[str], thin: list[str], group: np.ndarray, family: Family) -> list[Note]:
    messages = [
        f"{name} has too few cases in a level for fixed effects, so it has random ones"
        for name in thin
    ]
    if lost:
        messages.append(f"left out {first_few(lost)}, as constant or implied by other covariates")
    if (group != SEEN).any():
        how = "scored by correlation within it" if family.is_continuous else "taken as average"
        messages.append(f"records of a level unseen in training are {how}")
    return [Note("design", message) for message in messages]


def lost_effects(trial: Trial, train: np.ndarray, columns: np.ndarray) -> list[str]:
    """The effects that the training records confound. An absent level does not count."""
    if not (dropped := np.delete(trial.effects, columns).tolist()):
        return []
    random = tuple(f"{factor}=" for factor in trial.factors[trial.roles == RANDOM].tolist())
    spare = {name for name in dropped if name.startswith(random)}  # they were made so
    for factor in trial.factors[trial.roles == COLUMNS].tolist():
        labels, level = trial.coded[factor]
        present = np.unique(level[train])
        # Without the first level, the last one that has records takes its place as the baseline.
        baseline = 0 if present[0] == 0 else present[-1]
        spare |= {f"{factor}={label}" for label in [*np.delete(labels, present), labels[baseline]]}
    return [name for name in dropped if name not in spare]


def held_out_records(
    trial: Trial, records: Records, train: np.ndarray, test: np.ndarray
) -> tuple[Records, np.ndarray]:
    """The held-out records, with an average level in place of a fixed one that training lacks.

    Also their groups: SEEN, or a number shared by those that have the same unseen levels.
    """
    factors = trial.factors[trial.roles != RANDOM].tolist()
    held_out, unseen = records[test], np.full((len(factors), len(test)), -1)
    for k, factor in enumerate(factors):
        labels, level = trial.coded[factor]
        if (lacks := ~np.isin(level[test], level[train])).any():
            unseen[k, lacks] = level[test][lacks]
            columns = np.isin(trial.effects, [f"{factor}={label}" for label in labels])
            average = np.average(trial.design[:, columns][train], 0, records.weight[train])
            held_out.design[np.ix_(lacks, columns)] = average
    if not (lacking := (unseen >= 0).any(axis=0)).any():
        return held_out, np.full(len(test), SEEN)
    return held_out, np.where(lacking, np.unique(unseen, axis=1, return_inverse=True)[1], SEEN)
