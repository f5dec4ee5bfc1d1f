"""C'WC for several rows of weights, summed in one pass over the individuals.

Training sets overlap, so each one's sum is that of everyone, or of a larger set, less the part that
it lacks. The folds of a cross-validation then cost one sum over all individuals.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.io.fingerprints import fingerprint

from .bitplanes import aligned_zeros, has_planes
from .coding import Coding, coded_blocks
from .dispatcher import Dispatcher
from .product import Tile, tile_spans

TILE = 1024  # markers
BAND_BYTES = 2**27  # of the individuals that are read at once, as planes or floats


@dataclass(frozen=True)
class Parts:
    """Groups of individuals from whose sums every training set's sum can be put together.

    Row k of the weights is the sum over parts j of `mixture[k, j]` times part j's weights.
    """

    members: list[np.ndarray]  # ascending
    weights: list[np.ndarray]
    mixture: np.ndarray  # (rows, parts)

    @classmethod
    def of(cls, weights: np.ndarray) -> "Parts":
        common, inside = weights.max(axis=0), weights > 0
        rest, count = common > 0, len(weights)
        members, sizes = [np.empty(0, int)] * (count + 1), [common] * (count + 1)
        # The last column stands for the total, which the last part completes.
        mixture, in_total = np.zeros((count, count + 1)), np.eye(count + 1)[-1]
        done: list[int] = []
        for k in np.argsort(-inside.sum(axis=1), kind="stable").tolist():
            if (weights[k] != common)[inside[k]].any():
                members[k], sizes[k], mixture[k, k] = np.flatnonzero(inside[k]), weights[k], 1
                continue
            parent = next((j for j in done[::-1] if inside[j, inside[k]].all()), None)
            lacking = (common > 0 if parent is None else inside[parent]) & ~inside[k]
            mixture[k] = np.eye(count + 1)[-1] if parent is None else mixture[parent]
            members[k], mixture[k, k] = np.flatnonzero(lacking), -1
            if rest[lacking].all():
                rest[lacking], in_total[k] = False, 1
            done.append(k)
        members[-1], total = np.flatnonzero(rest), mixture[:, -1].copy()
        mixture[:, -1] = 0
        mixture += np.outer(total, in_total)
        used = [k for k, rows in enumerate(members) if len(rows) and mixture[:, k].any()]
        return cls(
            [members[k].astype(np.int32) for k in used],
            [sizes[k][members[k]].astype(np.float32) for k in used],
            mixture[:, used],
        )

    @property
    def are_even(self) -> bool:
        """Whether each part has a single weight."""
        return not any(map(np.ptp, self.weights))

    def within(self, span: slice) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each part, its members in `span`, counted from its start, and their weights."""
        for members, weights in zip(self.members, self.weights, strict=True):
            inside = slice(*np.searchsorted(members, [span.start, span.stop]))
            yield members[inside] - span.start, weights[inside]


class Summed:
    """C'WC for each row of weights. Each worker makes and keeps a square of the lower tiles."""

    def __init__(
        self, markers: Markers, coding: Coding, weights: np.ndarray, dispatcher: Dispatcher
    ) -> None:
        spans, parts = tile_spans(markers.n_markers, TILE), Parts.of(weights)
        squares, self._dispatcher = dispatcher.squares(len(spans)), dispatcher
        self._ranges = [[_joined(spans, band) for band in square] for square in squares]
        calls = [(markers, coding, parts, spans, *square) for square in squares]
        self._squares, self._size = dispatcher.keep(SquareOfSums.of, calls), markers.n_markers
        self._numbers = {_name(row): k for k, row in enumerate(weights)}

    def has(self, weight: np.ndarray) -> bool:
        return _name(weight) in self._numbers

    def matrix(self, weight: np.ndarray, dtype: type) -> np.ndarray:
        """The lower tiles of C'WC for one of its rows of weights, with zeros above them."""
        out: np.ndarray = np.zeros((self._size, self._size), dtype)
        calls = [(square, self._numbers[_name(weight)]) for square in self._squares]
        found = self._dispatcher.map(SquareOfSums.of_layout, calls)
        for (rows, columns), tiles in zip(self._ranges, found, strict=True):
            for top, start, values in tiles:
                out[rows, columns][top:, start:][: len(values), : values.shape[1]] = values
        return out

    def times(self, layout: np.ndarray, effects: np.ndarray) -> np.ndarray:
        """Multiply each row of `effects` by the C'WC whose number is in `layout`."""
        calls = [
            (square, layout, effects[:, rows], effects[:, columns])
            for square, (rows, columns) in zip(self._squares, self._ranges, strict=True)
        ]
        out, found = np.zeros(effects.shape), self._dispatcher.map(SquareOfSums.times, calls)
        for ranges, images in zip(self._ranges, found, strict=True):
            for span, image in zip(ranges, images, strict=True):
                out[:, span] += image
        return out


def _name(weight: np.ndarray) -> str:
    return fingerprint(weight.astype(np.float32))


def _joined(spans: list[slice], band: list[int]) -> slice:
    return slice(spans[band[0]].start, spans[band[-1]].stop)


@dataclass(frozen=True)
class SquareOfSums:
    # Each tile's first row and column in the square, whether it stands for its transpose too, and
    # its (layouts, rows, columns) values.
    tiles: list[tuple[int, int, bool, np.ndarray]]

    @classmethod
    def of(
        cls,
        markers: Markers,
        coding: Coding,
        parts: Parts,
        spans: list[slice],
        rows: list[int],
        columns: list[int],
    ) -> "SquareOfSums":
        sides = {k: markers.subset(spans[k]) for k in {*rows, *columns}}
        counts = has_planes(markers, coding) and parts.are_even
        sums = (Counts if counts else Products)(sides, coding, parts)
        totals = {
            (i, j): np.zeros((len(parts.members), sides[i].n_markers, sides[j].n_markers), "f4")
            for i in rows
            for j in columns
            if j <= i
        }
        width = sum(side.n_markers for side in sides.values())
        for span in _bands(markers, int(BAND_BYTES / width / sums.call_bytes)):
            sums.add(span, totals)
        tiles = []
        for i, j in list(totals):
            mixed = np.tensordot(parts.mixture, sums.finished(i, j, totals.pop((i, j))), axes=1)
            corner = spans[i].start - spans[rows[0]].start, spans[j].start - spans[columns[0]].start
            tiles.append((*corner, i != j, mixed.astype(np.float32)))
        return cls(tiles)

    def __sizeof__(self) -> int:
        return sum(tile[-1].nbytes for tile in self.tiles)

    def of_layout(self, number: int) -> list[tuple[int, int, np.ndarray]]:
        return [(top, start, values[number]) for top, start, _, values in self.tiles]

    def times(
        self, layout: np.ndarray, left: np.ndarray, right: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """This square's share of the product, at its rows and at its columns."""
        from dgp.solvers.simd.symmetric import add_both_ways

        left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)
        at_rows, at_columns = np.zeros_like(left), np.zeros_like(right)
        vectors = left, right, at_rows, at_columns
        for number in np.unique(layout).tolist():
            which = np.flatnonzero(layout == number)
            for top, start, mirrored, values in self.tiles:
                bounds = 0, values.shape[1], 0, values.shape[2]
                add_both_ways(values[number], bounds, (top, start), mirrored, which, vectors)
        return at_rows, at_columns


def _bands(markers: Markers, most: int) -> list[slice]:
    """Ranges of about `most` individuals, which end where the store's chunks do if they can."""
    chunk = getattr(markers.calls, "chunks", (1, 1))[1]
    if chunk > 2 * most or (np.diff(markers.samples) < 0).any():
        return tile_spans(markers.n_individuals, most)
    starts = np.unique(markers.samples // (max(most // chunk, 1) * chunk), return_index=True)[1]
    return [slice(*ends) for ends in pairwise([*starts.tolist(), markers.n_individuals])]


class Products:
    """The sums by BLAS, for any dosages and weights."""

    call_bytes = 4.0

    def __init__(self, sides: dict[int, Markers], coding: Coding, parts: Parts) -> None:
        self._sides, self._coding, self._parts = sides, coding, parts

    def add(self, span: slice, totals: dict[Tile, np.ndarray]) -> None:
        coded = {
            k: np.concatenate(list(coded_blocks(side.select(span), self._coding, np.float32)))
            for k, side in self._sides.items()
        }
        for part, (members, weights) in enumerate(self._parts.within(span)):
            rooted = {k: c.take(members, axis=1) * np.sqrt(weights) for k, c in coded.items()}
            for (i, j), total in totals.items() if len(members) else ():
                total[part] += rooted[i] @ rooted[j].T

    def finished(self, i: int, j: int, total: np.ndarray) -> np.ndarray:
        return total.astype(float)


class Counts:
    """The sums by population counts, on planes whose bits are individuals.

    In the notation of `bitplanes`, it counts Y'Y for Y = T + A, and centres that at the end.
    """

    def __init__(self, sides: dict[int, Markers], coding: Coding, parts: Parts) -> None:
        self._sides, self._coding, self._parts = sides, coding, parts
        self._gappy = next(iter(sides.values())).missing_share > 0
        self.call_bytes = (1 + self._gappy) / 4
        self._sums = {k: np.zeros((len(parts.members), s.n_markers)) for k, s in sides.items()}

    def add(self, span: slice, totals: dict[Tile, np.ndarray]) -> None:
        members = [rows for rows, _ in self._parts.within(span)]
        planes = {k: self._planes(k, span, members) for k in self._sides}
        for part in (part for part, rows in enumerate(members) if len(rows)):
            for (i, j), total in totals.items():
                total[part] += self._product(i, j, planes[i][part], planes[j][part])

    def _planes(self, k: int, span: slice, members: list[np.ndarray]) -> list[np.ndarray]:
        """By part: the planes of T, and if calls are missing, those of where they are."""
        from ._bitplanes import STRIP, WORD, pack_across

        side, found = self._sides[k], []
        for rows in members:
            words = -(-len(rows) // WORD)
            found.append(
                aligned_zeros((1 + self._gappy, -(-side.n_markers // STRIP), words, 2, STRIP))
            )
        for block, calls in side.select(span).blocks():
            for rows, planes, sums in zip(members, found, self._sums[k], strict=True):
                pack_across(calls, rows, side.mean[block] - 1, block.start, planes, sums)
        return found

    def _product(self, i: int, j: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        from ._bitplanes import mirror
        from ._lookups import fastest_multiply

        multiply = fastest_multiply()
        left, right = self._sides[i].mean[:, None] - 1, self._sides[j].mean - 1
        tile = np.s_[: len(left), : len(right)]
        out = multiply(rows[0], columns[0], i == j)[tile]
        if self._gappy:
            out += left * multiply(rows[1], columns[0], i == j)[tile]
            of_columns = multiply(rows[0], columns[1], i == j)[tile]
            out += right * (of_columns + left * multiply(rows[1], columns[1], i == j)[tile])
        if i == j:
            mirror(out)
        return out

    def finished(self, i: int, j: int, total: np.ndarray) -> np.ndarray:
        rows, columns, out = self._sides[i], self._sides[j], total.astype(float)
        for part, (weights, matrix) in enumerate(zip(self._parts.weights, out, strict=True)):
            excess = self._sums[i][part] - len(weights) * (rows.mean - 1)
            matrix -= np.outer(excess, columns.mean - 1)
            matrix -= np.outer(rows.mean - 1, self._sums[j][part])
            matrix *= weights[0]
        return out / np.outer(rows.sd, columns.sd) if self._coding == "standardized" else out
