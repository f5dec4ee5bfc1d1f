"""Hybrids, whose parents are the ones that were genotyped."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import MISSING, MarkerBlock, Table
from dgp.formats.labels import is_sample_heading
from dgp.genotypes.markers import Markers, MarkerStatistics
from dgp.genotypes.store import LABELS, Genotypes, is_store, write_store
from dgp.notices import inform, warn

from .dataset import Dataset
from .matching import positions, spelt_like
from .trial import Trial

# A hybrid's call is unknown where a parent's is missing or heterozygous. Up to this share of such
# calls, they count as missing and the rest stay whole. Beyond it, all calls become expected
# dosages, which have no dominance.
MOST_OPEN = 0.1


def cross_names(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.strings.add(np.strings.add(first.astype(str), "x"), second.astype(str))


def parents_in(table: Table, columns: tuple[str, str]) -> np.ndarray:
    """The (2, rows) parents in a table, with "" where one is missing."""
    return np.array([np.where(table.missing(name), "", table.text(name)) for name in columns])


def hybrid_ids(table: Table, dataset: Dataset) -> np.ndarray:
    """Each row's ID: from the column `id`, or a first column that names crosses, or else AxB."""
    assert dataset.parents
    parents, first = parents_in(table, dataset.parents), table.names[0]
    names = np.where((parents == "").all(axis=0), "", cross_names(*parents))
    if dataset.id:
        return table.text(dataset.id)
    ids, whole = table.text(first), (parents != "").all(axis=0)
    counts = {len(set(labels[whole])) for labels in (ids, names, cross_names(ids, names))}
    names_crosses = len(counts) == 1 and (is_sample_heading(first) or table.kind(first) == "text")
    return ids if names_crosses and first not in dataset.parents else names


@dataclass(frozen=True)
class Hybrids:
    """The hybrids whose two parents are both known."""

    ids: np.ndarray
    parents: np.ndarray  # (2, hybrids), as the genotypes spell them

    @classmethod
    def of(
        cls, table: Table, columns: tuple[str, str], ids: np.ndarray, known: np.ndarray
    ) -> "Hybrids":
        """Collect them from a table whose rows have these `ids`. `known` are the usable parents."""
        parents = np.array([spelt_like(side, known) for side in parents_in(table, columns)])
        distinct, first, owner = np.unique(ids, return_index=True, return_inverse=True)
        if (differs := (parents != parents[:, first[owner]]).any(axis=0)).any():
            row = np.flatnonzero(differs)[0]
            raise InputError(
                f"Lines {table.lines[first[owner[row]]]} and {table.lines[row]} of {table.path} "
                f"give {first_few([ids[row]])} different parents."
            )
        parents = parents[:, first]
        found = np.isin(parents, known)
        absent, usable = np.unique(parents[~found & (parents != "")]), found.all(axis=0)
        if not usable.any():
            raise InputError(
                f"No hybrid has two genotyped parents: {' and '.join(columns)} have "
                f"{first_few(absent)}, and the genotypes have {first_few(known)}."
            )
        if len(absent):
            count = np.isin(parents, absent).any(axis=0).sum()
            warn(
                f"The parents {first_few(absent, 8)} have no genotypes, so "
                f"{count:,} hybrids lack them too."
            )
        return cls(distinct[usable], parents[:, usable])

    def store(self, genotypes: Genotypes, path: Path) -> Genotypes:
        """The hybrids' genotypes, from their parents'."""
        if is_store(path):
            return Genotypes(path)
        pairs = [positions(side, genotypes.sample_id) for side in self.parents]
        return write_store(_HybridSource(genotypes, self.ids, np.array(pairs)), path)

    def relationships(self, ids: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """The matrix among the hybrids, from a `matrix` of `ids` that has their parents."""
        first, second = (positions(side, ids) for side in self.parents)
        rows = (matrix[first] + matrix[second]) / 4
        return rows[:, first] + rows[:, second]

    def on(self, trial: Trial, columns: tuple[str, str]) -> Trial:
        """Add the hybrids' parents to a trial. They form two pools if none is on both sides."""
        sides = self.parents[:, positions(trial.ids, self.ids)]
        parents, pairs = np.unique(sides, return_inverse=True)
        pools = np.full(len(parents), "", np.array(columns).dtype)
        if set(sides[0]).isdisjoint(sides[1]):
            pools = np.where(np.isin(parents, sides[0]), *columns)
            sizes = (
                f"{len(set(side)):,} of {name}" for side, name in zip(sides, columns, strict=True)
            )
            inform(f"Hybrids of two pools: {' × '.join(sizes)}.")
        else:
            inform(f"Hybrids among one pool of {len(parents):,} parents.")
        return replace(trial, parents=parents, pools=pools, pairs=pairs.reshape(2, -1).T.copy())


def parent_calls(genotypes: Genotypes, parents: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The (markers, parents) calls in the hybrids' ploidy, where an inbred line has 0 or 2."""
    samples = positions(parents, genotypes.sample_id)
    markers = replace(genotypes.varying_markers(), kept=kept, samples=samples)
    calls = np.concatenate([block for _, block in markers.blocks()])
    return np.where(calls > 0, 2 * calls, calls) if genotypes.ploidy == 1 else calls


def kinship(calls: np.ndarray, ploidy: int, pools: np.ndarray, trained: int) -> np.ndarray:
    """G within each pool, and 0 between. Frequencies are those of the first `trained` parents."""
    matrix = np.zeros((len(pools),) * 2)
    for pool in np.unique(pools):
        members = np.flatnonzero(pools == pool)
        statistics = MarkerStatistics.of(calls[:, members[members < trained]])
        markers = replace(Markers.varying(calls, statistics, ploidy), samples=members)
        if markers.n_markers:  # a lone tester has nothing to differ from
            variance = markers.mean @ (1 - markers.mean / ploidy)
            matrix[np.ix_(members, members)] = markers.cross_product() / variance
    return matrix.round(10)  # so that the cells' keys do not depend on the order of the sums


class _HybridSource:
    """A hybrid's dosage is its parents' mean."""

    def __init__(self, genotypes: Genotypes, ids: np.ndarray, pairs: np.ndarray) -> None:
        self._genotypes, self.sample_id, self._pairs = genotypes, ids, pairs
        self.ploidy = max(genotypes.ploidy, 2)
        self._factor = self.ploidy // genotypes.ploidy
        self._whole = genotypes.calls.dtype == np.int8 and self._open_share() <= MOST_OPEN
        self.reading = "hybrids, from their parents' " + ("calls" if self._whole else "dosages")

    def _open_share(self) -> float:
        blocks = self._genotypes.varying_markers().select(np.unique(self._pairs)).blocks()
        shares = [np.mean((calls < 0) | (self._factor * calls % 2 == 1)) for _, calls in blocks]
        return 2 * float(np.mean(shares or 0))

    def blocks(self, n_markers: int) -> Iterator[MarkerBlock]:
        genotypes = self._genotypes
        labels = {name: genotypes.read(name) for name in LABELS}
        for start in range(0, genotypes.n_markers, n_markers):
            span = slice(start, start + n_markers)
            calls = genotypes.calls[span]
            if self._whole:
                first, second = (calls.take(side, axis=1) for side in self._pairs)
                total = (first + second) * np.int8(self._factor)
                dosage = np.where(
                    (first | second < 0) | (total & 1 == 1), np.int8(MISSING), total >> 1
                )
            else:  # a parent's missing call takes the marker's mean
                filled = np.where(calls >= 0, calls, genotypes.statistics.mean[span, None])
                filled = (filled * self._factor / 2).astype(np.float32)
                dosage = filled.take(self._pairs[0], axis=1) + filled.take(self._pairs[1], axis=1)
            yield MarkerBlock(dosage=dosage, **{name: a[span] for name, a in labels.items()})
