"""The crosses between two blocks of parents as one task, and the graph of those tasks."""

import uuid
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import DataNode, Task, TaskRef

from dgp.cluster import Executor
from dgp.solvers.breeding.progeny import Meiosis

from .linkage import UNPHASED

CALLS, PHASES = "calls.npy", "phases.npy"  # (parents, markers), in map order
# Limits on a block of parents, and on its calls of one chromosome.
MOST_PARENTS, VALUES_AT_ONCE = 1024, 2**23


def intensity(selected: float) -> float:
    """How many SDs the best share of a normal distribution lies above its mean."""
    return NormalDist().pdf(NormalDist().inv_cdf(selected)) / selected if selected < 1 else 0.0


class CrossColumns(NamedTuple):
    """One trait's crosses, as columns. Parents are given by position."""

    parent1: np.ndarray
    parent2: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    usefulness: np.ndarray
    coancestry: np.ndarray

    def best(self, direction: float, top: int | None) -> "CrossColumns":
        """Best first, with ties in the order of the parents, and unknown usefulness last."""
        worse = np.nan_to_num(-direction * self.usefulness, nan=np.inf)
        kept = np.arange(len(worse))
        if top and top < len(worse):
            kept = np.flatnonzero(worse <= np.partition(worse, top - 1)[top - 1])
        kept = kept[np.argsort((self.parent1[kept] << 32) + self.parent2[kept], kind="stable")]
        kept = kept[np.argsort(worse[kept], kind="stable")[:top]]
        return CrossColumns(*(column[kept] for column in self))


class CrossTile(NamedTuple):
    """The crosses between two blocks of parents."""

    rows: np.ndarray
    columns: np.ndarray
    pairs: np.ndarray | None = None  # (2, pairs) positions in them; by default every pair, once

    def cells(self) -> tuple[np.ndarray, ...]:
        if self.pairs is not None:
            return tuple(self.pairs)
        if np.array_equal(self.rows, self.columns):
            return np.triu_indices(len(self.rows), 1)
        return tuple(np.indices((len(self.rows), len(self.columns))).reshape(2, -1))


@dataclass(frozen=True)
class Crossing:
    """What every task needs. The parents' calls are in `folder`, and are memory-mapped."""

    folder: Path
    meiosis: Meiosis
    effects: np.ndarray  # (traits, markers), per allele copy
    directions: np.ndarray  # by trait: 1, or -1 where lower is better
    mean: np.ndarray  # the markers' dosages in the training set
    ploidy: int
    unknown: np.ndarray  # the parents whose variance is unknown
    selected: float
    top: int | None

    @property
    def block(self) -> int:
        longest = max(span.stop - span.start for span in self.meiosis.spans())
        return min(max(VALUES_AT_ONCE // longest, 32), MOST_PARENTS)

    def _read(self, name: str, parents: np.ndarray, span: slice) -> np.ndarray:
        return np.asarray(np.load(self.folder / name, mmap_mode="r")[parents, span])

    def _centred(self, parents: np.ndarray, span: slice) -> np.ndarray:
        calls = self._read(CALLS, parents, span)
        return np.where(calls >= 0, calls - self.mean[span], 0)

    def of_parents(self, parents: np.ndarray) -> np.ndarray:
        """(2, traits, parents): their breeding values, and what they add to a cross's variance."""
        values, variances = found = np.zeros((2, len(self.effects), len(parents)))
        for span in self.meiosis.spans():
            centred, phases = self._centred(parents, span), self._read(PHASES, parents, span)
            unphased = phases == UNPHASED
            phases[unphased] = 0
            values += self.effects[:, span] @ centred.T
            for variance, effects in zip(variances, self.effects[:, span], strict=True):
                by_allele = effects * self.ploidy / 2
                u, h = centred * (effects / 2), phases * by_allele
                variance += self.meiosis.own_variance(u, h, unphased @ by_allele**2, span)
        variances[:, self.unknown[parents]] = np.nan
        return found

    def of_tile(self, tile: CrossTile, of_parents: np.ndarray) -> list[CrossColumns]:
        """Each trait's crosses in a tile. `of_parents` is that method's result for all parents."""
        products = np.zeros((1 + len(self.effects), len(tile.rows), len(tile.columns)))
        for span in self.meiosis.spans():
            rows, columns = self._centred(tile.rows, span), self._centred(tile.columns, span)
            products[0] += rows @ columns.T
            for shared, half in zip(products[1:], self.effects[:, span] / 2, strict=True):
                shared += self.meiosis.shared_variance(rows * half, columns * half, span)
        i, j = tile.cells()
        first, second, found = tile.rows[i], tile.columns[j], []
        coancestry = products[0, i, j] / (self.mean @ (self.ploidy - self.mean))
        by_trait = zip(products[1:], *of_parents, self.directions, strict=True)
        for shared, value, variances, direction in by_trait:
            mean, total = (value[first] + value[second]) / 2, variances[first] + variances[second]
            variance = total - shared[i, j]
            sd = np.sqrt(np.where(variance < 1e-12 * total, 0, variance))  # rounding, for clones
            usefulness = mean + direction * intensity(self.selected) * sd
            found.append(CrossColumns(first, second, mean, sd, usefulness, coancestry))
        return self.merged(found) if self.top else found

    def merged(self, *parts: list[CrossColumns]) -> list[CrossColumns]:
        by_trait = zip(self.directions, *parts, strict=True)
        return [
            CrossColumns(*map(np.concatenate, zip(*of_trait, strict=True))).best(
                direction, self.top
            )
            for direction, *of_trait in by_trait
        ]


def _blocks(parents: np.ndarray, size: int) -> list[np.ndarray]:
    return np.array_split(parents, -(-len(parents) // size))


def all_pairs(groups: np.ndarray, size: int) -> Iterator[CrossTile]:
    """Every pair once or, where there are two groups, every pair between them."""
    first = _blocks(np.flatnonzero(groups == 0), size)
    second = _blocks(np.flatnonzero(groups), size) if groups.any() else []
    for at, rows in enumerate(first):
        yield from (CrossTile(rows, columns) for columns in second or first[at:])


def given_pairs(pairs: np.ndarray, size: int) -> Iterator[CrossTile]:
    """Cut the given pairs into tiles, each with only the parents that its pairs name."""
    tile = (pairs // size) @ [len(pairs) + pairs.max(), 1]
    order = np.argsort(tile, kind="stable")
    for part in np.split(pairs[order], np.unique(tile[order], return_index=True)[1][1:]):
        (rows, i), (columns, j) = (np.unique(side, return_inverse=True) for side in part.T)
        yield CrossTile(rows, columns, np.array([i, j]))


def compute(crossing: Crossing, tiles: list[CrossTile], executor: Executor) -> list[CrossColumns]:
    """Run the tiles, and return each trait's crosses, best first.

    With `top`, results are merged in a tree, so no task holds more than a few tiles' best.
    """
    name = uuid.uuid4().hex[:8]
    shared, parents = f"crossing-{name}", f"parents-{name}"
    graph: dict[Hashable, Any] = {shared: DataNode(shared, crossing)}

    def added(kind: str, function: Any, *arguments: Any) -> TaskRef:
        key = f"{kind}-{name}", len(graph)
        graph[key] = Task(key, function, TaskRef(shared), *arguments)
        return TaskRef(key)

    blocks = _blocks(np.arange(len(crossing.unknown)), crossing.block)
    parts = [added("block", partial(Crossing.of_parents, parents=block)) for block in blocks]
    graph[parents] = Task(parents, _side_by_side, *parts)
    parts = [added("tile", partial(_of_tile, tile), TaskRef(parents)) for tile in tiles]
    while crossing.top and len(parts) > 8:
        parts = [added("best", Crossing.merged, *parts[k : k + 8]) for k in range(0, len(parts), 8)]
    executor.require_visible(crossing.folder / CALLS)
    return crossing.merged(*executor.compute(graph, [part.key for part in parts]))


def _side_by_side(*parts: np.ndarray) -> np.ndarray:
    return np.concatenate(parts, axis=-1)


def _of_tile(tile: CrossTile, crossing: Crossing, of_parents: np.ndarray) -> list[CrossColumns]:
    return crossing.of_tile(tile, of_parents)
