"""A, the additive relationships that a pedigree implies, without its entries.

A breeding value is the mean of the parents' plus a Mendelian deviation, so A = T D T' for
T = (I - P)⁻¹, where P has ½ at each known parent. A product is thus one pass up the pedigree and
one down (Colleau 2002), and A⁻¹ = (I - P)' D⁻¹ (I - P) is sparse.

For ploidy k and no double reduction, with F of an unknown parent at 0 (Kerr et al. 2012):

    A_ii = 1 + (k - 1) F_i = 1 + (k - 2) (F_sire + F_dam) / 4 + A_sire,dam / 2
    D_ii = ½ - (F_sire + F_dam) / 4 + ¼ for each unknown parent
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Self

import numpy as np

if TYPE_CHECKING:
    from scipy import sparse

LEAST_VARIANCE = 1e-9  # long selfing leaves no Mendelian variance, and A⁻¹ must stay finite
BLOCK_ENTRIES = 2**21  # in the vectors that are multiplied at once
Product = Callable[[np.ndarray], np.ndarray]  # a block of (vectors, n) times a symmetric matrix


@dataclass(frozen=True)
class Numerator:
    """A pedigree's A. Parents precede offspring, -1 is unknown, and blocks are (vectors, n)."""

    sire: np.ndarray
    dam: np.ndarray
    inbreeding: np.ndarray
    ploidy: int = 2

    @classmethod
    def of(cls, sire: np.ndarray, dam: np.ndarray, ploidy: int = 2) -> Self:
        """Find the inbreeding, a generation at a time. It is fastest if they come in order."""
        from ._loops import generations

        sire, dam = sire.astype(np.int32), dam.astype(np.int32)
        depth = generations(sire, dam)
        order, inbreeding = np.argsort(depth, kind="stable"), np.zeros(len(sire) + 1)
        parents = np.flatnonzero(np.bincount(np.append(sire, dam) + 1, minlength=len(sire) + 1)[1:])
        place = _places(parents, len(sire))
        for span in pairwise(np.cumsum(np.bincount(depth))):
            young = order[slice(*span)]
            known = parents[: place[max(sire[young].max(), dam[young].max())] + 1]
            older = cls(place[sire[known]], place[dam[known]], inbreeding[known], ploidy)
            inherited = (ploidy - 2) * (inbreeding[sire[young]] + inbreeding[dam[young]]) / 4
            mates = older.of_pairs(place[sire[young]], place[dam[young]])
            inbreeding[young] = (inherited + mates / 2) / (ploidy - 1)
        return cls(sire, dam, inbreeding[:-1], ploidy)

    @property
    def size(self) -> int:
        return len(self.sire)

    @cached_property
    def mendelian(self) -> np.ndarray:
        """The diagonal of D."""
        given = np.append(1 - self.inbreeding, 2) / 4
        return np.maximum(given[self.sire] + given[self.dam], LEAST_VARIANCE)

    def diagonal(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return 1 + (self.ploidy - 1) * self.inbreeding[rows]

    def inverse(self) -> "sparse.csr_array":
        from scipy import sparse

        columns = np.column_stack([self.sire, self.dam, np.arange(self.size, dtype=np.int32)])
        values = np.array([-0.5, -0.5, 1]) / np.sqrt(self.mendelian)[:, None]
        known = columns >= 0
        starts = np.append(0, known.sum(axis=1).cumsum()).astype(np.int32)
        root = sparse.csr_array((values[known], columns[known], starts), (self.size,) * 2)
        return sparse.csr_array(root.T) @ root

    def to_ancestors(self, block: np.ndarray) -> np.ndarray:
        """`block @ T`, as a new array."""
        from ._loops import to_ancestors

        to_ancestors(self.sire, self.dam, out := np.array(block, float, order="C"))
        return out

    def to_descendants(self, block: np.ndarray) -> np.ndarray:
        """`block @ D T'`, in place."""
        from ._loops import to_descendants

        to_descendants(self.sire, self.dam, self.mendelian, block)
        return block

    def times(self, block: np.ndarray) -> np.ndarray:
        """`block @ A`."""
        return self.to_descendants(self.to_ancestors(block))

    def ancestors(self, rows: np.ndarray) -> np.ndarray:
        """`rows` and all their ancestors, in order."""
        from ._loops import mark_ancestors

        marked = np.zeros(self.size, bool)
        marked[rows] = True
        mark_ancestors(self.sire, self.dam, marked)
        return np.flatnonzero(marked)

    def among(self, kept: np.ndarray) -> "Numerator":
        """The pedigree of `kept`, which are in order. Any other parent becomes unknown."""
        place = _places(kept, self.size)
        parents = place[self.sire[kept]], place[self.dam[kept]]
        return Numerator(*parents, self.inbreeding[kept], self.ploidy)

    def cut_above(self, rows: np.ndarray) -> "Numerator":
        """The pedigree with `rows` made founders. The others keep their Mendelian variances."""
        sire, dam = self.sire.copy(), self.dam.copy()
        sire[rows] = dam[rows] = -1
        return Numerator(sire, dam, self.inbreeding, self.ploidy)

    def between(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A block of A."""
        kept = self.ancestors(np.append(rows, columns))
        places = (np.searchsorted(kept, side) for side in (rows, columns))
        return entries(self.among(kept).times, len(kept), *places)

    def of_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """A between each of `first` and its `second`. It is 0 where either is unknown."""
        from ._loops import pair_relationships

        out, known = np.zeros(len(first)), (first >= 0) & (second >= 0)
        selfed = known & (first == second)
        out[selfed] = self.diagonal(first[selfed])
        if (crossed := known & ~selfed).any():
            sides = first[crossed], second[crossed]
            few, many = sorted(sides, key=lambda side: np.count_nonzero(np.bincount(side)))
            pairs, pair = np.unique(few.astype(np.int64) * self.size + many, return_inverse=True)
            found = pair_relationships(
                self.sire, self.dam, self.mendelian, *divmod(pairs, self.size)
            )
            out[crossed] = found[pair]
        return out


def _places(kept: np.ndarray, size: int) -> np.ndarray:
    """Each one's position in `kept`. A further entry keeps an unknown parent at -1."""
    place = np.full(size + 1, -1, np.int32)
    place[kept] = np.arange(len(kept))
    return place


def spread(block: np.ndarray, places: np.ndarray, size: int) -> np.ndarray:
    """Vectors of `size` that hold `block` at the distinct `places`, and are 0 elsewhere."""
    out = np.zeros((len(block), size))
    out[:, places] = block
    return out


def unit_vectors(places: np.ndarray, size: int) -> np.ndarray:
    units = np.zeros((len(places), size))
    units[np.arange(len(places)), places] = 1
    return units


def bands(count: int, size: int) -> list[slice]:
    """Ranges of `count` vectors of `size`, each few enough to multiply at once."""
    step = int(np.clip(BLOCK_ENTRIES // size, 1, 256))
    return [slice(top, top + step) for top in range(0, count, step)]


def entries(times: Product, size: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A block of a symmetric matrix, from its products with unit vectors on the shorter side."""
    out = np.empty((len(rows), len(columns)))
    few, many, view = (rows, columns, out) if len(rows) <= len(columns) else (columns, rows, out.T)
    for band in bands(len(few), size):
        view[band] = times(unit_vectors(few[band], size))[:, many]
    return out
