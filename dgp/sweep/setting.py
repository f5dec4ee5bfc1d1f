"""A training set's environments and parents, and the records of its other traits."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dgp.models.batch import Parentage, Setting, TrainingSet
from dgp.models.design import design_terms, records_of
from dgp.models.method import Method
from dgp.models.training import training_set
from dgp.study.records import FEWEST_RECORDS
from dgp.study.trial import Trial


def setting_of(
    trial: Trial, trait: int, method: Method, train: np.ndarray, held_out: np.ndarray
) -> Setting:
    """The setting of one trait's fit. `train` and `held_out` are rows of `trial.with_checks`.

    They include the rows in which this trait has no value.
    """
    whole, setting = trial.with_checks, Setting(str(trial.traits[trait]), trial.environment)
    if trial.environment:
        labels = (
            whole.coded[trial.environment][0] if trial.environments is None else trial.environments
        )
        setting = replace(setting, environments=tuple(labels.tolist()), covariates=trial.covariates)
    if trial.parents is not None:
        assert trial.pools is not None and trial.pairs is not None and trial.kinship is not None
        setting = replace(
            setting, hybrids=Parentage(trial.parents, trial.pools, trial.pairs, trial.kinship)
        )
    if method.reads_traits:
        others = dict(_other_traits(whole, setting.trait, train, np.union1d(train, held_out)))
        setting = replace(setting, other_traits=others)
    return setting


def _other_traits(
    whole: Trial, trait: str, train: np.ndarray, both: np.ndarray
) -> Iterator[tuple[str, TrainingSet]]:
    """A training set for each other trait. Only a secondary one includes held-out records."""
    traits = {
        name: (response, weight, train)
        for name, response, weight in zip(
            whole.traits.tolist(), whole.responses, whole.weights, strict=True
        )
    }
    if whole.secondary is not None:
        assert whole.secondary_records is not None
        for name, known in zip(whole.secondary.tolist(), whole.secondary_records, strict=True):
            traits[name] = known[0], known[1], both
    layout, terms = records_of(whole, 0), design_terms(whole)
    for name, (response, weight, rows) in traits.items():
        rows = rows[~np.isnan(response[rows])]
        genotyped = response[rows][whole.individual[rows] >= 0]
        if name != trait and len(genotyped) >= FEWEST_RECORDS and np.ptp(genotyped):
            records = replace(layout, weight=weight)[rows]
            yield name, training_set(records, response[rows], records[:0], 0, 0, terms)[0]
