"""Approximate reliabilities, in time that grows as the pedigree does.

Precisions pass up and down between families as if the pedigree had no loops, which is Gaussian
belief propagation. All variances are in units of the genetic one, and `own` is the precision that
each individual's records give its value.
"""

from collections.abc import Callable

import numpy as np

from ._loops import propagate
from .numerator import Numerator
from .single_step import Genotyped

ROUNDS = 3
MATCHING_STEPS = 4
# For each genotyped individual's precision and a variance: the error variances of plain GBLUP.
GenomicErrors = Callable[[np.ndarray, float], np.ndarray]


class SibFamilies:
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
        """The precision of `rows` from their records and descendants', down to the next row."""
        silent = np.zeros(len(own), bool)
        silent[rows] = True
        return np.maximum(propagate(*self._arrays, own, silent, ROUNDS)[1][rows], 0)


def of_pedigree(pedigree: Numerator, own: np.ndarray) -> np.ndarray:
    families = SibFamilies(pedigree)
    return np.clip(1 - families.errors(own) / families.diagonal, 0, 1)


def of_single_step(
    pedigree: Numerator,
    genotyped: Genotyped,
    blending: float,
    own: np.ndarray,
    trained: int,
    genomic: GenomicErrors,
) -> np.ndarray:
    """A genotyped individual gains the precision by which G beats A₂₂ on the same records.

    Its relatives gain as they would from further records that gave it that much. Only the first
    `trained` genotypes were in the fit.
    """
    families, rows = SibFamilies(pedigree), genotyped.rows
    weights, alone = np.zeros(len(rows)), np.zeros(len(own))
    weights[:trained] = alone[rows[:trained]] = families.gathered(own, rows[:trained])
    # The blended share of A₂₂ is taken as independent, and the constant is never resolved.
    rest = blending * families.diagonal[rows]
    kept, constant = 1 / (1 + rest * weights), (1 - blending) * genotyped.constant
    of_markers = genomic(weights * kept, (1 - blending) * genotyped.slope)
    unresolved = np.maximum(kept**2 * of_markers + kept * rest + constant, 1e-9)
    total = np.maximum(genotyped.rough_diagonal(pedigree, blending)[rows], unresolved)
    errors, own = families.errors(own), own.copy()
    gain = total / (families.diagonal[rows] * unresolved) - 1 / families.errors(alone)[rows]
    wanted = 1 / errors[rows] + gain
    for _ in range(MATCHING_STEPS):
        own[rows] = np.maximum(own[rows] + wanted - 1 / errors[rows], 0)
        errors = families.errors(own)
    errors[rows] = 1 / wanted
    return np.clip(1 - errors / families.diagonal, 0, 1)
