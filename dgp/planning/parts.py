"""With a pedigree, a method that needs markers sees only the genotyped part of a data set."""

from collections.abc import Mapping

import numpy as np

from dgp.errors import first_few
from dgp.models.method import Method
from dgp.notices import inform
from dgp.relationships.pedigree.kinship import NO_MARKERS
from dgp.relationships.population import Population
from dgp.study.loading import Loaded
from dgp.study.splits import Splits
from dgp.study.trial import Trial

NONE_GENOTYPED = "it needs markers, and none of the genotyped has records"


def needing_markers(methods: Mapping[str, Method], loaded: Loaded) -> list[str]:
    """The labels of the methods that get only the genotyped part, if there is one."""
    if not (loaded.herd and loaded.trial.genotyped.any()):
        return []
    return [label for label, method in methods.items() if not method.on_pedigree()]


def obstacle(method: Method, population: Population) -> str | None:
    """Why a method cannot apply to the part that it is given."""
    if population.kinship and not method.on_pedigree():
        return NO_MARKERS if not population.kinship.markers else NONE_GENOTYPED
    return method.obstacle(population)


def genotyped_part(loaded: Loaded, splits: Splits, labels: list[str]) -> tuple[Loaded, Splits]:
    """The genotyped individuals as a data set with no pedigree, on the same folds."""
    trial, (part, splits) = loaded.trial, genotyped_records(loaded.trial, splits)
    if lacking := trial.ids[~trial.genotyped].tolist():
        inform(
            f"{first_few(labels, 8)} cannot use the records of the {len(lacking):,} individuals "
            f"without genotypes: {first_few(lacking)}. So all methods are compared on the "
            f"{part.measured.sum():,} records of the genotyped."
        )
    return loaded.genotyped_part(), splits


def genotyped_records(trial: Trial, splits: Splits) -> tuple[Trial, Splits]:
    rows = np.flatnonzero(trial.genotyped[trial.individual])
    return trial[rows], splits[rows]
