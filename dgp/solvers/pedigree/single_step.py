"""H, the relationships of a pedigree in which some have genotypes (Legarra et al. 2009).

With 2 for the genotyped, 1 for the others and Q = A⁻¹, the others' values are B = -Q₁₁⁻¹ Q₁₂ times
the genotyped ones', plus an error of covariance Q₁₁⁻¹. So for a blending of w,

    H = w A + (1 - w) ([B; I] G [B; I]' + [Q₁₁⁻¹, 0; 0, 0]),

whose inverse is A⁻¹ plus ((1 - w) G + w A₂₂)⁻¹ - A₂₂⁻¹ among the genotyped. Neither G nor H is
inverted here. Only the genotyped and their ancestors, the core, need Q₁₁: the rest follow their
parents, as in A.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from dgp.solvers.linear.mixed import NotConverged

from .numerator import Numerator, Product, bands, entries, spread, unit_vectors

TOLERANCE = 1e-7  # of conjugate gradients: as fine as products with markers are


@dataclass(frozen=True)
class Genotyped:
    """The genotyped: their places in the pedigree, and G as `constant + slope * kernel`."""

    rows: np.ndarray
    times: Product  # of the kernel
    diagonal: np.ndarray
    constant: float = 0.0
    slope: float = 1.0

    def tuned(self, pedigree: Numerator) -> "Genotyped":
        """A copy whose G has the same mean diagonal and mean entry as A₂₂."""
        ones = np.ones((1, count := len(self.rows)))
        ours = self.times(ones).mean() / count
        theirs = pedigree.times(spread(ones, self.rows, pedigree.size))[0, self.rows].mean() / count
        slope = (pedigree.diagonal(self.rows).mean() - theirs) / (self.diagonal.mean() - ours)
        return replace(self, constant=float(theirs - slope * ours), slope=float(slope))

    def rough_diagonal(self, pedigree: Numerator, blending: float) -> np.ndarray:
        """An approximate diagonal of H: exact for the genotyped, and that of A for the others."""
        diagonal, genomic = pedigree.diagonal(), self.constant + self.slope * self.diagonal
        diagonal[self.rows] += (1 - blending) * (genomic - diagonal[self.rows])
        return diagonal


class SingleStep:
    """Products with H. Blocks are (vectors, individuals of the pedigree)."""

    def __init__(
        self, pedigree: Numerator, genotyped: Genotyped, blending: float, most_to_factorise: int
    ) -> None:
        self.pedigree, self.genotyped, self.blending = pedigree, genotyped, blending
        self.size, self._kept = pedigree.size, pedigree.ancestors(genotyped.rows)
        self._core, self._outer = pedigree.among(self._kept), pedigree.cut_above(self._kept)
        self._seen = np.searchsorted(self._kept, genotyped.rows)
        self._unseen = np.delete(np.arange(self._core.size), self._seen)
        precision = self._core.inverse()[self._unseen]
        self._links, within = precision[:, self._seen], precision[:, self._unseen]
        self.is_exact = len(self._unseen) <= most_to_factorise
        if self.is_exact:
            self._solve = _factorised(within)
        else:
            self._solve = partial(_iterated, within, _preconditioner(self._core, self._unseen))

    def times(self, block: np.ndarray) -> np.ndarray:
        """`block @ H`."""
        gathered, genotyped = self._outer.to_ancestors(block), self.genotyped
        core = gathered[:, self._kept]
        weights = self._weights(core)
        values = genotyped.slope * genotyped.times(weights)
        values += genotyped.constant * weights.sum(axis=1, keepdims=True)
        genomic = self._in_core(values, core[:, self._unseen])
        gathered[:, self._kept] = genomic + self.blending * (self._core.times(core) - genomic)
        return self._outer.to_descendants(gathered)

    def on_genotyped(self, block: np.ndarray) -> np.ndarray:
        """`block @ [B; I]`: what G multiplies in a product."""
        return self._weights(self._outer.to_ancestors(block)[:, self._kept])

    def _weights(self, core: np.ndarray) -> np.ndarray:
        return core[:, self._seen] - self._solve(core[:, self._unseen]) @ self._links

    def _in_core(self, values: np.ndarray, right: np.ndarray | float = 0) -> np.ndarray:
        """The genotyped ones' `values`, and B times those plus Q₁₁⁻¹ `right` for the others."""
        core = spread(values, self._seen, self._core.size)
        core[:, self._unseen] = self._solve(right - values @ self._links.T)
        return core

    def between(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A block of H."""
        return entries(self.times, self.size, rows, columns)

    def rough_diagonal(self) -> np.ndarray:
        return self.genotyped.rough_diagonal(self.pedigree, self.blending)

    def diagonal(self, rows: np.ndarray) -> np.ndarray:
        """The exact diagonal, of A + [B; I] (H - A)₂. It takes products for everyone genotyped."""
        seen = self.genotyped.rows
        if np.isin(rows, seen).all():
            return self.rough_diagonal()[rows]
        diagonal = self.pedigree.diagonal(rows)
        for band in bands(len(seen), self.size):
            units = unit_vectors(seen[band], self.size)
            core = spread(self._in_core(units[:, seen]), self._kept, self.size)
            change = self.times(units) - self.pedigree.times(units)
            diagonal += np.sum(self._outer.to_descendants(core) * change, axis=0)[rows]
        return diagonal


def _factorised(matrix: sparse.csr_array) -> Product:
    from dgp.solvers.terms.cholesky import Pattern

    if not matrix.shape[0]:
        return np.copy
    factor = Pattern.of(matrix).factorised(matrix)
    return lambda block: factor.solve(block.T).T


def _preconditioner(core: Numerator, unseen: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Q₁₁⁻¹ by elimination from the youngest up, as if no offspring linked its two parents."""
    from ._loops import eliminate, solve_eliminated

    hidden = np.zeros(core.size, bool)
    hidden[unseen] = True
    pivots, ancestors = eliminate(core.sire, core.dam, core.mendelian, hidden), core.among(unseen)
    shares = 1 / (2 * core.mendelian * pivots)
    return partial(solve_eliminated, ancestors.sire, ancestors.dam, shares[unseen], pivots[unseen])


def _iterated(
    matrix: sparse.csr_array, precondition: Callable[[np.ndarray], np.ndarray], block: np.ndarray
) -> np.ndarray:
    from scipy.sparse.linalg import LinearOperator, cg

    rough, out = LinearOperator(matrix.shape, precondition, dtype=float), np.empty(block.shape)
    for k, right in enumerate(block):
        out[k], failed = cg(matrix, right, rtol=TOLERANCE, maxiter=10_000, M=rough)
        if failed:
            raise NotConverged("the equations of the ungenotyped ancestors did not converge")
    return out
