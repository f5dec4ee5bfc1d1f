"""The individuals that a method learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.io.fingerprints import fingerprint
from dgp.relationships.genomic.coding import divisor, dominance_obstacle
from dgp.relationships.genomic.dispatcher import Dispatcher
from dgp.relationships.genomic.kinds import PEDIGREE_BASES, Base, Kernel, Margins, is_coding
from dgp.relationships.genomic.marker_blocks import pattern_bytes
from dgp.relationships.genomic.marker_space import MarkerSpace
from dgp.relationships.genomic.product import kernel_diagonal, linear_times, marker_kernel
from dgp.relationships.genomic.streamed import Streamed, Tiles
from dgp.relationships.pedigree.kinship import Kinship
from dgp.solvers.linear.operators import Operator

Places = tuple[np.ndarray, np.ndarray]  # each marker's chromosome and position


class Targets(Protocol):
    """Individuals to predict: the training population itself, or new candidates."""

    @property
    def markers(self) -> Markers | None:
        """Their genotypes, with the training population's markers, means and scales."""

    def between(self, kernel: Kernel, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The kernel between these `rows` and the training population's `columns`."""

    def times(
        self, kernel: Kernel, rows: np.ndarray, columns: np.ndarray, dual: np.ndarray
    ) -> np.ndarray:
        """`between(kernel, rows, columns) @ dual`."""

    def diagonal(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        """The kernel of each of `rows` with itself."""

    def identities(self, rows: np.ndarray) -> np.ndarray:
        """Each of `rows` as a position in the training population, or -1 if it is new."""


@dataclass
class Population:
    """Individuals 0 … n - 1, with markers, a supplied relationship matrix, both, or a `kinship`.

    Base matrices that are not given in `bases` are computed on first use. A population that is
    too large for that has `streams` instead, and offers only `operator`, `times` and `diagonal`.
    """

    markers: Markers | None
    order: np.ndarray  # the individuals by ID: use it wherever their order could change a result
    has_matrix: bool = False
    bases: dict[Base, np.ndarray] = field(default_factory=dict)
    device: str = "cpu"  # the name of a `Device`
    streams: dict[Base, Streamed] = field(default_factory=dict)
    read_places: Callable[[], Places] | None = None  # on demand, since few methods need them
    kinship: Kinship | None = None  # their pedigree, with the genotypes of any in it
    dtype: type = np.float64  # of the base matrices that it computes
    _margins: dict[Base, Margins] = field(default_factory=dict)
    _squares: dict[Base, np.ndarray] = field(default_factory=dict)
    _row_sums: dict[Kernel, np.ndarray] = field(default_factory=dict)
    _sketches: dict[tuple[Kernel, int], np.ndarray] = field(default_factory=dict)
    _images: dict[tuple[Kernel, str], np.ndarray] = field(default_factory=dict)
    _margins_alone: dict[Base, Margins] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return len(self.order)

    def places(self) -> Places:
        """The markers' chromosomes and positions: "" and 0 where the genotypes do not say."""
        assert self.markers is not None
        count = self.markers.n_markers
        return (
            self.read_places() if self.read_places else (np.full(count, ""), np.zeros(count, int))
        )

    def base_of(self, kernel: Kernel) -> Base:
        if self.kinship:
            return self.kinship.base_of(kernel)
        return kernel.base(has_markers=self.markers is not None, has_matrix=self.has_matrix)

    def obstacle(self, kernel: Kernel) -> str | None:
        """Why this population has no such kernel, if it has none."""
        if self.kinship:
            return self.kinship.obstacle(kernel)
        if kernel.kind in PEDIGREE_BASES:
            return (
                f"the kernel {kernel.kind} needs a `pedigree`, and no kernel of markers beside it"
            )
        if kernel.kind != "dominance":
            return None
        return dominance_obstacle(self.markers) if self.markers else "dominance needs markers"

    def matrix(self, base: Base) -> np.ndarray:
        if base not in self.bases and self.kinship:
            self.bases[base] = self.kinship.matrix(base)
        elif base not in self.bases:
            assert self.markers is not None and is_coding(base) and not self.streams
            self.bases[base] = marker_kernel(self.markers, base, dtype=self.dtype)
        return self.bases[base]

    def margins(self, base: Base) -> Margins:
        if self.streams:
            return self.streams[base].margins
        if base not in self._margins:
            matrix = self.matrix(base)
            self._margins[base] = Margins(
                matrix.diagonal().astype(float), float(matrix.mean(dtype=float))
            )
        return self._margins[base]

    def margins_alone(self, base: Base) -> Margins:
        """Like `margins`, but from the markers if the matrix has not been computed."""
        if self.streams or base in self.bases or not (self.markers and is_coding(base)):
            return self.margins(base)
        if base not in self._margins_alone:
            mean = linear_times(self.markers, self.markers, base, np.ones(self.size)).mean()
            diagonal = kernel_diagonal(self.markers, base)
            self._margins_alone[base] = Margins(diagonal, float(mean / self.size))
        return self._margins_alone[base]

    def marker_space(self, kernel: Kernel) -> MarkerSpace:
        """The markers behind a linear kernel: its stream if it has one, or else a new reader."""
        if isinstance(stream := self.streams.get(base := self.base_of(kernel)), MarkerSpace):
            return stream
        assert self.markers and is_coding(base)
        return MarkerSpace(self.markers, base, Dispatcher(), bool(pattern_bytes(self.markers)))

    def divisor(self, kernel: Kernel) -> float:
        """What a linear kernel's cross-product of markers was divided by."""
        base = self.base_of(kernel)
        return divisor(self.markers, base) if self.markers and is_coding(base) else 1.0

    def kernel(self, kernel: Kernel, dtype: type = np.float64) -> np.ndarray:
        """The whole n × n kernel. It may be shared with other tasks: do not write to it."""
        if kernel.is_linear or kernel.kind == "squared":
            return self._source(kernel).astype(dtype, copy=False)
        return self.among(kernel, np.arange(self.size), dtype)

    def _source(self, kernel: Kernel) -> np.ndarray:
        """The matrix of which the kernel is a function, entry by entry."""
        matrix = self.matrix(base := self.base_of(kernel))
        if kernel.kind != "squared":
            return matrix
        if base not in self._squares:
            self._squares[base] = matrix @ matrix.T
        return self._squares[base]

    def operator(self, kernel: Kernel, dtype: type = np.float64) -> Operator:
        """Products of (vectors, n) blocks with the kernel, taken in `dtype`."""
        if kernel.kind == "squared":
            return self.operator(Kernel("relationship"), dtype).squared()
        if self.streams:
            return self.streams[self.base_of(kernel)].operator(kernel)
        is_single = self._source(kernel).dtype == np.float32
        return Operator.of(self.kernel(kernel, np.float32 if is_single else dtype))

    def sketch(self, kernel: Kernel, rank: int) -> np.ndarray:
        """(individuals, rank) orthonormal vectors that roughly span the leading eigenvectors."""
        if (kernel, rank) not in self._sketches:
            start = np.random.default_rng(0).standard_normal((rank, self.size), np.float32)
            times, blocks = self.operator(kernel, np.float32), np.split(start, range(64, rank, 64))
            image = np.vstack(
                [times(block[:, self.order.argsort()]) for block in blocks], dtype="f4"
            )
            self._sketches[kernel, rank] = np.linalg.qr(image.T).Q
        return self._sketches[kernel, rank]

    def times(
        self, kernel: Kernel, rows: np.ndarray, columns: np.ndarray, dual: np.ndarray
    ) -> np.ndarray:
        many = kernel.is_linear and 20 * len(rows) > self.size
        if many or kernel.kind == "squared" or self.streams:
            spread = np.bincount(columns, dual, self.size)
            # Individuals are predicted a block at a time, and one product serves all the blocks.
            if (key := (kernel, fingerprint(spread))) not in self._images:
                image = self.operator(kernel)(spread[None])[0].astype(float)
                if not self.streams:
                    return image[rows]
                self._images[key] = image
            return self._images[key][rows]
        return self.between(kernel, rows, columns) @ dual

    def among(self, kernel: Kernel, rows: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        """A new copy of the kernel among `rows`."""
        return self.between(kernel, rows, rows, dtype)

    def between(
        self, kernel: Kernel, rows: np.ndarray, columns: np.ndarray, dtype: type = np.float64
    ) -> np.ndarray:
        margins = self.margins(self.base_of(kernel))
        source = self._source(kernel)
        return derived(kernel, source, margins.diagonal, margins, rows, columns, dtype)

    def diagonal(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        base = self.base_of(kernel)
        if kernel.kind == "squared":
            if isinstance(stream := self.streams.get(base), Tiles):
                return stream.squared_diagonal[rows]
            return np.vecdot(self.matrix(base), self.matrix(base))[rows]
        margins = self.margins(base)
        diagonal = margins.diagonal[rows]
        return kernel.derive(diagonal, diagonal, diagonal, margins)

    def identities(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def sums(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        """The row sums of the kernel among `rows`, taken a band at a time."""
        if kernel.is_linear and len(rows) == self.size:
            return self._source(kernel).sum(axis=1, dtype=float)[rows]
        bands = np.array_split(rows, len(rows) // 512 + 1)
        return np.concatenate([self.between(kernel, band, rows).sum(axis=1) for band in bands])

    def variance(self, kernel: Kernel, rows: np.ndarray) -> float:
        """The variance to expect among these individuals, of values whose covariance is `kernel`.

        A constant in the kernel, as in an uncentred matrix, adds nothing to it.
        """
        if self.streams:
            return self.variances(kernel, [rows], self.operator(kernel))[0]
        # The sum among `rows` is the total less the others', who are usually few.
        everyone = np.arange(self.size)
        if kernel not in self._row_sums:
            self._row_sums[kernel] = self.sums(kernel, everyone)
        sums, others = self._row_sums[kernel], np.delete(everyone, rows)
        total = sums.sum() - 2 * sums[others].sum() + self.sums(kernel, others).sum()
        return float(self.diagonal(kernel, rows).mean() - total / len(rows) ** 2)

    def variances(
        self, kernel: Kernel, groups: Sequence[np.ndarray], operator: Operator
    ) -> list[float]:
        """Each group's `variance`, from one product with the kernel's `operator`."""
        if not groups:
            return []
        shares = np.array([np.bincount(rows, minlength=self.size) / len(rows) for rows in groups])
        if operator.markers:
            means = np.sum(operator.markers.to_markers(shares) ** 2, axis=1)
        else:
            means = np.vecdot(operator(shares), shares)
        return (shares @ self.diagonal(kernel, np.arange(self.size)) - means).tolist()


def derived(
    kernel: Kernel,
    source: np.ndarray,
    row_diagonal: np.ndarray,
    margins: Margins,
    rows: np.ndarray,
    columns: np.ndarray,
    dtype: type = np.float64,
) -> np.ndarray:
    """The kernel's entries at `source[np.ix_(rows, columns)]`. `row_diagonal` has the rows' G_ii.

    It goes in bands that stay in the cache, which is several times faster.
    """
    out: np.ndarray = np.empty((len(rows), len(columns)), dtype)
    right, step = margins.diagonal[columns], max(2**16 // source.shape[1], 8)
    for top in range(0, len(rows), step):
        band = rows[top : top + step]
        values = source[band].take(columns, axis=1)
        out[top : top + step] = kernel.derive(values, row_diagonal[band, None], right, margins)
    return out
