"""Several genotype files as one.

Files with the same samples make a batch, and add to its markers. Batches add samples, and keep the
markers that all of them have, counting the allele that the first one counts.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import MISSING, MarkerBlock
from dgp.formats.labels import plain_chromosome
from dgp.formats.source import CodingFacts
from dgp.genotypes.store import LABELS, Genotypes
from dgp.notices import inform, warn

from .matching import positions

Alleles = tuple[str, str]  # counted and other; empty where a file does not say


@dataclass(frozen=True)
class Part:
    name: str  # of the file
    genotypes: Genotypes


class SampleGroup:
    """Files that hold the same samples, in any order, and different markers."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.name, self.sample_id = parts[0].name, parts[0].genotypes.sample_id
        self._stores = [part.genotypes for part in parts]
        self._columns = [positions(self.sample_id, store.sample_id) for store in self._stores]
        self._ends = np.cumsum([store.n_markers for store in self._stores])
        self.labels = {key: np.concatenate([s.read(key) for s in self._stores]) for key in LABELS}
        if len(parts) > 1:
            self._check_distinct(parts)

    def _check_distinct(self, parts: Sequence[Part]) -> None:
        owners: dict[tuple[str, str], int] = {}
        files = np.searchsorted(self._ends, np.arange(self._ends[-1]), "right").tolist()
        chromosomes = map(plain_chromosome, self.labels["chromosome"].tolist())
        for *marker, file in zip(self.labels["marker_id"], chromosomes, files, strict=True):
            if (owner := owners.setdefault((marker[0], marker[1]), file)) != file:
                raise InputError(
                    f"{parts[owner].name} and {parts[file].name} have the same samples, and both "
                    f"have the marker {marker[0]!r}. Remove or rename it in one of them."
                )

    def keys(self) -> list[tuple[str, int]]:
        """The markers' IDs, with a count that tells repeats of one ID apart."""
        seen, keys = Counter[str](), []
        for name in self.labels["marker_id"].tolist():
            keys.append((name, seen[name]))
            seen[name] += 1
        return keys

    def read(self, rows: np.ndarray, out: np.ndarray) -> None:
        files = np.searchsorted(self._ends, rows, "right")
        for file in np.unique(files):
            store, in_file = self._stores[file], files == file
            wanted = rows[in_file] - (self._ends[file] - store.n_markers)
            first, last = wanted.min(), wanted.max() + 1
            if last - first <= 2 * len(rows):  # a slice is much quicker than scattered rows
                calls = store.calls[first:last][wanted - first]
            else:
                calls = store.calls.oindex[wanted, :]
            out[in_file] = np.where(calls >= 0, calls, MISSING).take(self._columns[file], axis=1)


class JoinedSource:
    def __init__(self, parts: Sequence[Part]) -> None:
        self.ploidy = _common_ploidy(parts)
        self._dtype = np.result_type(*(part.genotypes.calls.dtype for part in parts))
        self._batches = [SampleGroup(group) for group in _by_samples(parts)]
        self.sample_id = np.concatenate([batch.sample_id for batch in self._batches])
        self._rows = _shared_markers(self._batches)
        self._labels = {key: a[self._rows[0]] for key, a in self._batches[0].labels.items()}
        self._swapped = list(map(self._align, self._batches, self._rows))
        readings = "; ".join(dict.fromkeys(part.genotypes.reading for part in parts))
        self.reading = f"{len(parts)} files joined: {readings}"
        self.coding_facts = CodingFacts(
            was_centred=any(part.genotypes.was_centred for part in parts),
            ploidy_is_guess=any(part.genotypes.ploidy_is_guess for part in parts),
        )

    def _align(self, batch: SampleGroup, rows: np.ndarray) -> np.ndarray:
        """Find where the batch counts the other allele, and fill in unknown labels from it."""
        joined, incoming = self._labels, {key: a[rows] for key, a in batch.labels.items()}
        files = f"{self._batches[0].name} and {batch.name}"
        _merge_places(joined, incoming, files)
        keys = "counted_allele", "other_allele"
        named = [any((labels[key] != "").any() for key in keys) for labels in (joined, incoming)]
        if named[0] != named[1]:
            raise InputError(
                f"Only one of {files} names its alleles, so they may count different ones. "
                "Export both in a format that does, such as VCF."
            )
        swapped, conflicts = np.zeros(len(rows), bool), {}
        for j in np.flatnonzero(np.logical_or(*(joined[key] != incoming[key] for key in keys))):
            ours, theirs = ((a[keys[0]][j], a[keys[1]][j]) for a in (joined, incoming))
            swapped[j] = not (alleles := _merged(ours, theirs))
            if alleles := alleles or _merged(ours, theirs[::-1]):
                joined[keys[0]][j], joined[keys[1]][j] = alleles
            else:
                conflicts[joined["marker_id"][j]] = f"{'/'.join(ours)} and {'/'.join(theirs)}"
        if conflicts:
            raise InputError(
                f"{files} disagree on the alleles of {first_few(conflicts)}: the first has "
                f"{next(iter(conflicts.values()))}. Put both on one strand, or remove the markers."
            )
        if swapped.any():
            inform(f"{batch.name} counts the other allele of {swapped.sum():,} markers: recounted.")
        return swapped

    def blocks(self, n_markers: int) -> Iterator[MarkerBlock]:
        ends = np.cumsum([len(batch.sample_id) for batch in self._batches])
        for start in range(0, len(self._rows[0]), n_markers):
            span = slice(start, start + n_markers)
            labels = {key: a[span] for key, a in self._labels.items()}
            dosage = np.empty((len(labels["marker_id"]), ends[-1]), self._dtype)
            for k, out in enumerate(np.split(dosage, ends[:-1], axis=1)):
                self._batches[k].read(self._rows[k][span], out)
                swapped = self._swapped[k][span]
                out[swapped] = np.where(out[swapped] >= 0, self.ploidy - out[swapped], MISSING)
            yield MarkerBlock(dosage=dosage, **labels)


def _common_ploidy(parts: Sequence[Part]) -> int:
    first = parts[0]
    for part in parts:
        if part.genotypes.ploidy != first.genotypes.ploidy:
            raise InputError(
                f"{first.name} has ploidy {first.genotypes.ploidy} and {part.name} has ploidy "
                f"{part.genotypes.ploidy}. If they are tables of one population, set ploidy."
            )
    return first.genotypes.ploidy


def _by_samples(parts: Sequence[Part]) -> list[list[Part]]:
    batches: dict[frozenset[str], list[Part]] = {}
    for part in parts:
        ids = frozenset(part.genotypes.sample_id.tolist())
        for others, (first, *_) in batches.items():
            if ids != others and (shared := ids & others):
                raise InputError(
                    f"{first.name} and {part.name} both have {first_few(sorted(shared))}, but "
                    f"only one has {first_few(sorted(ids ^ others))}. Files of different markers "
                    "need the same samples, and batches of samples must share none."
                )
        batches.setdefault(ids, []).append(part)
    return list(batches.values())


def _shared_markers(batches: Sequence[SampleGroup]) -> list[np.ndarray]:
    """Each batch's rows for the markers that all have, in the first one's order."""
    if len(batches) == 1:
        return [np.arange(len(batches[0].labels["marker_id"]))]
    rows = [{key: row for row, key in enumerate(batch.keys())} for batch in batches]
    shared = [key for key in rows[0] if all(key in other for other in rows)]
    if not shared:
        raise InputError(
            f"{first_few(batch.name for batch in batches)} have different samples, and no marker "
            "is in all of them. Check that they spell their IDs alike."
        )
    for batch, row_of in zip(batches, rows, strict=True):
        if len(row_of) == len(shared):
            continue
        if all(name == f"marker{row + 1}" for (name, _), row in row_of.items()):
            raise InputError(
                f"{batch.name} has more markers than another batch, and only numbers to match "
                "them by. Give the markers their names."
            )
        alone = [key[0] for key in row_of if not all(key in other for other in rows)]
        warn(
            f"Left out {len(alone):,} of the {len(row_of):,} markers of {batch.name}'s samples, "
            f"which another batch lacks: {first_few(alone)}."
        )
    return [np.array([row_of[key] for key in shared]) for row_of in rows]


def _merge_places(
    joined: dict[str, np.ndarray], incoming: dict[str, np.ndarray], files: str
) -> None:
    for key, unknown in ("chromosome", ""), ("position", 0):
        ours, theirs = joined[key], incoming[key]
        ours[ours == unknown] = theirs[ours == unknown]
        for j in np.flatnonzero((ours != theirs) & (theirs != unknown)):
            if len({plain_chromosome(str(place[j])) for place in (ours, theirs)} - {""}) > 1:
                raise InputError(
                    f"{files} disagree on the {key} of {joined['marker_id'][j]!r}: {ours[j]} and "
                    f"{theirs[j]}. Put both on one map."
                )


def _merged(ours: Alleles, theirs: Alleles) -> Alleles | None:
    """Two files' alleles as one pair, or None if they conflict. A VCF's ALT may list several."""
    counted, other = (
        (set(a.split(",")) - {""}, set(b.split(",")) - {""})
        for a, b in zip(ours, theirs, strict=True)
    )
    if any(a and b and not a & b for a, b in (counted, other)):
        return None
    if set.union(*counted) & set.union(*other):
        return None
    return ",".join(sorted(set.union(*counted))), ",".join(sorted(set.union(*other)))
