"""L D L' of a sparse symmetric matrix, with the entries of its inverse that traces need.

SciPy's SuperLU gives the order. It has neither those entries nor a way to pass over columns that
others imply, and CHOLMOD's licence does not suit.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from . import _cholesky as loops


@dataclass(frozen=True)
class Pattern:
    """An order of elimination, and where L then has entries. It serves any matrix within it."""

    order: np.ndarray
    columns: np.ndarray  # where each column starts in `rows`
    rows: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array, last: int = 0) -> "Pattern":
        """Find the pattern. The first `last` columns are eliminated last, in their own order."""
        order = np.concatenate([last + _order(matrix[last:, last:]), np.arange(last)])
        ordered = _ordered(matrix, order)
        counts, starts, index = np.zeros(len(order), np.int64), *ordered[:2]
        loops.walk_pattern(starts, index, counts, np.empty(0, np.uint32))
        columns = np.append(0, counts.cumsum())
        rows = np.empty(columns[-1], np.uint32)
        loops.walk_pattern(starts, index, columns[:-1].copy(), rows)
        return cls(order, columns, rows)

    def factorised(self, matrix: sparse.csr_array, least: float = 0.0) -> "Cholesky":
        """Factorise.

        A column is implied if earlier ones leave less than `least` of its diagonal.
        """
        ordered = _ordered(matrix, self.order)
        return Cholesky(self, *loops.factorise(*ordered, self.columns, self.rows, least))


def _ordered(matrix: sparse.csr_array, order: np.ndarray) -> tuple[np.ndarray, ...]:
    ordered = sparse.csr_array(matrix)[order][:, order]
    return ordered.indptr.astype(np.int64), ordered.indices.astype(np.int64), ordered.data


def _order(matrix: sparse.csr_array) -> np.ndarray:
    """A minimum degree ordering. Columns with very many entries would slow it, and go last."""
    degree = np.diff(matrix.indptr)
    crowded = degree > 10 * np.sqrt(len(degree))
    rest = np.flatnonzero(~crowded)
    if degree[rest].max(initial=0) > 1:
        links = (matrix[rest][:, rest] != 0) + sparse.diags_array(degree[rest] + 1.0)
        found = splu(links.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        rest = rest[np.argsort(found.perm_c)]
    return np.concatenate([rest, np.flatnonzero(crowded)])


@dataclass(frozen=True)
class Cholesky:
    """A factorisation. Implied columns have a pivot of 0, and solutions are 0 there."""

    pattern: Pattern
    lower: np.ndarray
    pivots: np.ndarray

    @property
    def independent(self) -> np.ndarray:
        return np.sort(self.pattern.order[self.pivots > 0])

    @property
    def log_determinant(self) -> float:
        self._require_definite()
        return float(np.log(self.pivots).sum())

    def inverse_diagonal(self) -> np.ndarray:
        self._require_definite()
        return loops.invert(*self._arrays())[1][np.argsort(self.pattern.order)]

    def _require_definite(self) -> None:
        if not self.pivots.all():
            raise np.linalg.LinAlgError("The matrix is not positive definite.")

    def _arrays(self) -> tuple[np.ndarray, ...]:
        inverse = np.divide(1, self.pivots, out=np.zeros(len(self.pivots)), where=self.pivots > 0)
        return self.pattern.columns, self.pattern.rows, self.lower, inverse

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        """Solve for (n, vectors) right-hand sides."""
        order = self.pattern.order
        ordered = np.ascontiguousarray(vectors[order], float)
        loops.solve(*self._arrays(), ordered)
        solution = np.empty(ordered.shape)
        solution[order] = ordered
        return solution

    def draws(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """(n, count) normal vectors whose precision is the matrix."""
        scaled = np.sqrt(self.pivots)[:, None] * rng.standard_normal((len(self.pivots), count))
        rooted = scaled + self._above(self.lower).T @ scaled
        return self.solve(rooted[np.argsort(self.pattern.order)])

    def _above(self, entries: np.ndarray) -> sparse.csr_array:
        """Entries on the pattern of L, as an upper triangle."""
        pattern, n = self.pattern, len(self.pivots)
        return sparse.csr_array((entries, pattern.rows.astype(np.int64), pattern.columns), (n, n))

    def traces(self, others: list[sparse.csr_array]) -> np.ndarray:
        """tr(inverse × other), for symmetric matrices within the pattern."""
        if not others:
            return np.empty(0)
        pattern, (below, diagonal) = self.pattern, loops.invert(*self._arrays())
        half = self._above(below)
        ordered = (other[pattern.order][:, pattern.order] for other in others)
        return np.array([2 * half.multiply(m).sum() + diagonal @ m.diagonal() for m in ordered])
