"""Training sets that are subsets of the same records, and so can share one decomposition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dgp.io.fingerprints import fingerprint

from .batch import Batch, Records, TrainingSet

FEWEST_SHARING = 3  # layouts with gaps; for fewer, the larger decomposition does not pay
MOST_ABSENT = 0.3  # of a union, from any set that shares it


@dataclass(frozen=True)
class Whole:
    """Some records, and the layouts that have all or most of them. It holds no response."""

    records: Records
    layouts: list[list[int]]  # positions in the batch, as `Batch.by_layout` groups them

    def rows_of(self, training: TrainingSet) -> np.ndarray:
        """Where the set's records are among these."""
        if np.array_equal(training.records.individual, self.records.individual):
            return np.arange(len(self.records))
        return np.searchsorted(self.records.individual, training.records.individual)

    def is_shared(self, batch: Batch) -> bool:
        """Whether several layouts share these records, or the only one lacks some of them."""
        return len(self.layouts) > 1 or len(batch.sets[self.layouts[0][0]].records) < len(
            self.records
        )

    def apart(self, batch: Batch) -> list["Whole"]:
        return _apart(batch, self.layouts)


def wholes(batch: Batch, most_absent: float = 0) -> Iterator[Whole]:
    """Group the batch's layouts, so that each is in exactly one `Whole`.

    A set that holds out one record belongs to the whole that includes that record. The traits of a
    fold share the union of their records, if each lacks at most `most_absent` of it.
    """
    left_out: dict[str, Whole] = {}
    by_fold: dict[int, list[list[int]]] = {}
    for layout in batch.by_layout():
        training = batch.sets[layout[0]]
        whole = _union([training.records, training.held_out]) if _leaves_one(training) else None
        if whole:
            left_out.setdefault(fingerprint(*whole.arrays), Whole(whole, [])).layouts.append(layout)
        else:
            by_fold.setdefault(training.split_seed, []).append(layout)
    yield from left_out.values()
    for layouts in by_fold.values():
        yield from _with_gaps(batch, layouts, most_absent)


def _leaves_one(training: TrainingSet) -> bool:
    held_out = training.held_out.individual
    return len(held_out) == 1 and held_out[0] not in training.records.individual


def _with_gaps(batch: Batch, layouts: list[list[int]], most_absent: float) -> list[Whole]:
    parts = [batch.sets[layout[0]].records for layout in layouts]
    if most_absent and len(parts) >= FEWEST_SHARING and (union := _union(parts)):
        fewest = (1 - min(most_absent, MOST_ABSENT)) * len(union)
        near = [each for each, part in zip(layouts, parts, strict=True) if len(part) >= fewest]
        if len(near) >= FEWEST_SHARING:
            far = [each for each in layouts if each not in near]
            return [Whole(union, near), *_apart(batch, far)]
    return _apart(batch, layouts)


def _apart(batch: Batch, layouts: list[list[int]]) -> list[Whole]:
    return [Whole(batch.sets[layout[0]].records, [layout]) for layout in layouts]


def _union(parts: Sequence[Records]) -> Records | None:
    """All the parts' records, sorted. None if they differ on an individual's design or weight."""
    if len({part.design.shape[1] for part in parts}) > 1:
        return None
    arrays = [np.concatenate(each) for each in zip(*(p.arrays for p in parts), strict=True)]
    _, first, place = np.unique(arrays[0], return_index=True, return_inverse=True)
    if not all(np.array_equal(array[first][place], array) for array in arrays):
        return None
    individual, design, weight = (array[first] for array in arrays)
    return Records(individual, design, weight)
