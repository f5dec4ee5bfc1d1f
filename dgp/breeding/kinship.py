"""Coancestries among candidates, from markers, a pedigree or a relationship matrix."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from dgp.cluster.sizes import available_memory
from dgp.errors import InputError
from dgp.formats import Input, read_matrix
from dgp.notices import collected_notices
from dgp.relationships.genomic.product import marker_kernel
from dgp.selection.contents import Contents
from dgp.selection.ranking import Matching
from dgp.study.pedigree import Pedigree, read_pedigree

from .parents import GivenGenotypes, Parents, open_parents, well_called

BYTES_PER_ENTRY = 20  # of a matrix among the candidates, while it is put together


@dataclass(frozen=True)
class Coancestries:
    """A source of coancestries.

    For some rows of `ids`, `among` gives their matrix, and `usable` says which have enough data.
    """

    source: str
    lack: str  # what the others lack, for messages: "genotypes", "pedigree"
    ids: np.ndarray
    among: Callable[[np.ndarray], np.ndarray]
    usable: Callable[[np.ndarray], np.ndarray] = lambda rows: np.ones(len(rows), bool)


def check_room(count: int, way_out: str) -> None:
    if count > (most := int((available_memory() / BYTES_PER_ENTRY) ** 0.5)):
        raise InputError(
            f"The relationships of {count:,} individuals do not fit in memory, which holds those "
            f"of {most:,}. {way_out}"
        )


@contextmanager
def open_kinship(
    model: Contents,
    genotypes: GivenGenotypes | None,
    pedigree: Input | None,
    relationship: Input | None,
    matching: Matching,
) -> Iterator[Coancestries]:
    """Open the source that was given, or else the model's pedigree or training genotypes."""
    options, ploidy = matching.read_options(), model.panel.ploidy
    if pedigree is not None and relationship is not None:
        raise InputError("Give --pedigree or --relationship, and not both.")
    if relationship is not None:
        ids, matrix = read_matrix(relationship, options=options)
        halved = partial(_halved, matrix, ploidy)
        yield Coancestries("the relationship matrix", "row in the matrix", ids, halved)
    elif pedigree is not None:
        yield _of_pedigree(read_pedigree(pedigree, options, ploidy))
    elif genotypes is None and model.pedigree:
        yield _of_pedigree(model.pedigree)
    elif genotypes is None and model.training_calls is None:
        raise InputError(
            "This model holds nothing from which to tell coancestry. Give the parents' genotypes, "
            "or --pedigree or --relationship."
        )
    else:
        with ExitStack() as stack:
            with collected_notices():  # predicting the parents has told of their file
                parents = stack.enter_context(open_parents(model, genotypes, matching))
            yield _of_markers(parents)


def _halved(matrix: np.ndarray, ploidy: int, rows: np.ndarray) -> np.ndarray:
    return matrix[np.ix_(rows, rows)] / max(ploidy, 2)


def _of_pedigree(pedigree: Pedigree) -> Coancestries:
    def among(rows: np.ndarray) -> np.ndarray:
        return pedigree.numerator.between(rows, rows) / pedigree.ploidy

    return Coancestries("the pedigree", "pedigree", np.array(pedigree.ids.tolist()), among)


def _of_markers(parents: Parents) -> Coancestries:
    def among(rows: np.ndarray) -> np.ndarray:
        matrix = marker_kernel(parents.markers(rows), "additive")
        matrix /= parents.model.panel.ploidy
        return matrix

    def usable(rows: np.ndarray) -> np.ndarray:
        return well_called(parents.markers(rows), parents.ids[rows])

    return Coancestries("markers", "genotypes", parents.ids, among, usable)
