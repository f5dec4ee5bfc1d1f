"""Finding a model's markers in a candidates' file, by ID or place and by allele."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats.labels import plain_chromosome
from dgp.notices import inform, warn

from .panel import Panel

Labels = Mapping[str, np.ndarray]  # the markers' IDs, places and alleles
COMPLEMENT = {"A": "T", "T": "A", "C": "G", "G": "C"}


class AlleleRelation(NamedTuple):
    swapped: bool = False  # the file counts the allele that the model does not
    flipped: bool = False  # it is on the other strand
    palindromic: bool = False  # A/T or C/G, where a flip looks like a swap
    unnamed: bool = False  # one side gives no alleles


@dataclass(frozen=True)
class Alignment:
    """The model's markers that the file has, in the file's order."""

    markers: np.ndarray  # positions in the panel
    rows: np.ndarray  # in the file, ascending
    swapped: np.ndarray
    flipped: np.ndarray
    palindromic: np.ndarray
    unnamed: np.ndarray
    by_place: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Alignment":
        return Alignment(*(values[chosen] for values in vars(self).values()))

    @property
    def ambiguous(self) -> np.ndarray:
        return self.palindromic | self.unnamed


@cache
def relation(model: tuple[str, str], file: tuple[str, str]) -> AlleleRelation | None:
    """How two (counted, other) pairs of alleles relate, or None if they cannot be one marker's."""
    if not any(model) or not any(file):
        return AlleleRelation(unnamed=True)
    for flipped in False, True:
        for ours, theirs in product(_biallelic(model), _biallelic(file)):
            if flipped:
                theirs = COMPLEMENT.get(theirs[0], theirs[0]), COMPLEMENT.get(theirs[1], theirs[1])
            if len(alleles := {*ours, *theirs} - {""}) <= 2:
                # Where an allele is not named, it is the one of the two that is left.
                counted = [
                    pair[0] or min(alleles - {pair[1]}, default="") for pair in (ours, theirs)
                ]
                palindromic = alleles in ({"A", "T"}, {"C", "G"})
                return AlleleRelation(counted[0] != counted[1], flipped, palindromic)
    return None


def _biallelic(alleles: tuple[str, str]) -> list[tuple[str, str]]:
    """One pair for each counted allele. Bases are put in capitals, unless case tells them apart."""
    counted, other = alleles
    if counted.upper() != other.upper() and re.fullmatch(r"[acgt,]*", counted + other):
        counted, other = counted.upper(), other.upper()
    return [(allele, other) for allele in counted.split(",")]


class _Side:
    def __init__(self, labels: Labels) -> None:
        self.ids = labels["marker_id"].tolist()
        chromosomes = map(cache(plain_chromosome), labels["chromosome"].tolist())
        places = zip(chromosomes, labels["position"].tolist(), strict=True)
        self.places = [place if all(place) else None for place in places]
        alleles = (labels[f"{which}_allele"].tolist() for which in ("counted", "other"))
        self.alleles: list[tuple[str, str]] = list(zip(*alleles, strict=True))
        self.free = set(range(len(self.ids)))


def _pair_up(
    model: _Side, file: _Side, keys: Callable[[_Side], Sequence[Hashable]]
) -> list[tuple[int, int, AlleleRelation]]:
    """Match the unmatched markers that share a key and suitable alleles, if the match is unique."""
    if not model.free or not file.free:
        return []
    rows, theirs, ours = defaultdict(list), keys(file), keys(model)
    for row in file.free:
        rows[theirs[row]].append(row)
    pairs = [
        (marker, row, found)
        for marker in model.free
        # A place that dozens of markers share is a stand-in for an unknown one.
        if ours[marker] is not None and len(rivals := rows.get(ours[marker], ())) < 20
        for row in rivals
        if (found := relation(model.alleles[marker], file.alleles[row]))
    ]
    of_marker, of_row = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    pairs = [pair for pair in pairs if of_marker[pair[0]] == of_row[pair[1]] == 1]
    model.free.difference_update(pair[0] for pair in pairs)
    file.free.difference_update(pair[1] for pair in pairs)
    return pairs


def align(panel: Panel, labels: Labels) -> Alignment:
    model, file = _Side(vars(panel)), _Side(labels)
    named = _pair_up(model, file, lambda side: side.ids)
    named += _pair_up(model, file, lambda side: list(zip(side.ids, side.places, strict=True)))
    known, offered = set(model.ids), set(file.ids)
    file.free = {row for row in file.free if file.ids[row] not in known}
    pairs = named + _pair_up(model, file, lambda side: side.places)
    if unusable := [model.ids[k] for k in sorted(model.free) if model.ids[k] in offered]:
        warn(
            f"{len(unusable):,} of the model's markers have other alleles in the candidates' file, "
            f"or are there twice, and count as absent: {first_few(unusable)}."
        )
    markers, rows = (np.array([pair[side] for pair in pairs], np.int64) for side in (0, 1))
    relations = np.array([pair[2] for pair in pairs], bool).reshape(-1, len(AlleleRelation._fields))
    by_place = np.arange(len(pairs)) >= len(named)
    return Alignment(markers, rows, *relations.T, by_place)[np.argsort(rows)]  # type: ignore[call-arg]


def check_overlap(panel: Panel, labels: Labels, found: Alignment, least: float) -> None:
    share = len(found) / len(panel)
    if not len(found) or share < least:
        absent = np.delete(panel.marker_id, found.markers)
        count = f"only {len(found):,} ({share:.1%})" if len(found) else "none"
        way_out = f", or lower --min-overlap from {least:g}" * bool(len(found))
        raise InputError(
            f"The candidates' file has {count} of the model's {len(panel):,} markers, by ID or "
            f"position and with the same alleles. It lacks {first_few(absent)}, and has "
            f"{first_few(labels['marker_id'])}. Rename or impute the markers, or fit the model "
            f"on those that both have{way_out}."
        )
    kinds = {"by position": found.by_place, "swapped": found.swapped}
    kinds["on the other strand"] = found.flipped
    details = "".join(f", {mask.sum():,} {kind}" for kind, mask in kinds.items() if mask.any())
    rest = f" The other {len(panel) - len(found):,} take the training mean." * (share < 1)
    text = f"Found {len(found):,} of the model's {len(panel):,} markers ({share:.1%}){details}."
    (inform if share >= 0.95 else warn)(text + rest)
    if found.unnamed.any():
        inform(
            f"At {found.unnamed.sum():,} markers the model or the file names no alleles, so the "
            "candidates' dosages are taken to count the same allele as the training set's."
        )
    if found.flipped.any() and found.palindromic.any():
        warn(
            f"{found.palindromic.sum():,} A/T and C/G markers cannot show their strand, and are "
            "taken as written. Use --ambiguous drop to leave them out."
        )
