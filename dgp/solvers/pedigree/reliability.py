"""Approximate reliabilities, in time that grows as the pedigree does.

Precisions pass up and down between families as if the pedigree had no loops, which is Gaussian
belief propagation. All variances are in units of the genetic one, and `own` is the precision that
each individual's records give its value.
"""

from collections.abc import Callable

import numpy as np

from ._loops import propagate
from .numerator import Numerator
from .single_step import SingleStep

ROUNDS = 3
MATCHING_STEPS = 4
# For each genotyped individual's precision and a variance: the error variances of plain GBLUP.
GenomicErrors = Callable[[np.ndarray, float], np.ndarray]


class Families:
    def __init__(self, pedigree: Numerator) -> None:
        sire, dam = pedigree.sire, np.where(pedigree.sire == pedigree.dam, -1, pedigree.dam)
        self.diagonal, parents = pedigree.diagonal(), np.column_stack([sire, dam])
        family = np.unique(sire * (pedigree.size + np.int64(1)) + dam, return_inverse=True)[1]
        # ¼ for unrelated parents. This much leaves related ones' offspring their true variance.
        apart = np.append(self.diagonal, 0)[parents].sum(axis=1)
        share = (self.diagonal - pedigree.mendelian) / np.maximum(apart, 1)
        self._arrays = parents, family, pedigree.mendelian, share

    def errors(self, own: np.ndarray) -> np.ndarray:
        prior, below = propagate(*self._arrays, own, np.zeros(len(own), bool), ROUNDS)
        return prior / (1 + prior * below)

    def gathered(self, own: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For `rows`: their own precision, and their descendants' down to the next of `rows`."""
        silent = np.zeros(len(own), bool)
        silent[rows] = True
        return np.maximum(propagate(*self._arrays, own, silent, ROUNDS)[1][rows], 0)


def pedigree_reliabilities(pedigree: Numerator, own: np.ndarray) -> np.ndarray:
    families = Families(pedigree)
    return np.clip(1 - families.errors(own) / families.diagonal, 0, 1)


def single_step_reliabilities(H: SingleStep, own: np.ndarray, genomic: GenomicErrors) -> np.ndarray:
    """A genotyped individual gains the precision by which G beats A₂₂ on the same records.

    Its relatives gain as they would from further records that gave it that much.
    """
    families, rows = Families(H.pedigree), H.genotyped.rows
    weights, errors, alone = families.gathered(own, rows), families.errors(own), np.zeros(len(own))
    alone[rows] = weights
    by_markers = families.diagonal[rows] * _unexplained_share(H, weights, genomic)
    wanted = 1 / errors[rows] + 1 / by_markers - 1 / families.errors(alone)[rows]
    own = own.copy()
    for _ in range(MATCHING_STEPS):
        own[rows] = np.maximum(own[rows] + wanted - 1 / errors[rows], 0)
        errors = families.errors(own)
    errors[rows] = 1 / wanted
    return np.clip(1 - errors / families.diagonal, 0, 1)


def _unexplained_share(H: SingleStep, weights: np.ndarray, genomic: GenomicErrors) -> np.ndarray:
    """Of the genotyped ones' variances, with the blended part of A₂₂ taken as independent."""
    genotyped, total = H.genotyped, H.rough_diagonal()[H.genotyped.rows]
    rest = H.blending * H.pedigree.diagonal(genotyped.rows)
    kept = 1 / (1 + rest * weights)
    errors = genomic(weights * kept, (1 - H.blending) * genotyped.slope)
    return (
        np.maximum(kept**2 * errors + kept * rest + (1 - H.blending) * genotyped.constant, 1e-9)
        / total
    )
