"""A pedigree, checked and put in an order that does not depend on its file's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import Input, ReadOptions
from dgp.formats.labels import as_array
from dgp.formats.source import NO_OPTIONS
from dgp.formats.tables.pedigree import PedigreeRows, read_parents
from dgp.notices import warn
from dgp.solvers.pedigree.numerator import Numerator

from .matching import near_matches, spelt_like

MOST_GENERATIONS = 1000
ROWLESS = -2  # the position of a parent that has no row, until it is given one


@dataclass(frozen=True)
class Pedigree:
    """Individuals by generation and then by ID. A parent is a position, or -1 if unknown."""

    ids: np.ndarray
    sire: np.ndarray
    dam: np.ndarray
    ploidy: int = 2

    @cached_property
    def numerator(self) -> Numerator:
        """The numerator relationship matrix A, which also has the inbreeding coefficients."""
        return Numerator.of(self.sire, self.dam, self.ploidy)

    def describe(self) -> str:
        founders = np.count_nonzero((self.sire < 0) & (self.dam < 0))
        return (
            f"A pedigree of {len(self.ids):,}, with {founders:,} founders and a mean inbreeding "
            f"of {self.numerator.inbreeding.mean():.2%}."
        )

    def with_founders(self, ids: Sequence[str]) -> "Pedigree":
        """Add individuals who are related to no one."""
        unknown = np.full(len(ids), -1)
        sire, dam = (np.append(side, unknown) for side in (self.sire, self.dam))
        return _in_order([*self.ids.tolist(), *ids], sire, dam, self.ploidy) if len(ids) else self

    def extended(self, rows: PedigreeRows) -> "Pedigree":
        """Add descendants. A row for a known individual must give the same parents, or none."""
        names = np.array([*self.ids.tolist(), ""])
        ids, sires, dams = (spelt_like(as_array(side, rows.path), names) for side in rows[1:])
        new = (sires != "") | (dams != "") | ~np.isin(ids, names)
        sides = (names[:-1], ids), (names[self.sire], sires), (names[self.dam], dams)
        joined = (np.append(ours, theirs[new]).tolist() for ours, theirs in sides)
        source = f"{rows.path}, with the model's pedigree,"
        return pedigree_of(PedigreeRows(Path(source), *joined), self.ploidy)


def read_pedigree(given: Input, options: ReadOptions = NO_OPTIONS, ploidy: int = 2) -> Pedigree:
    """Read a pedigree. A `ploidy` of 1, for inbred lines coded 0 and 1, counts as diploid."""
    return pedigree_of(read_parents(given, options), max(ploidy, 2))


def pedigree_of(rows: PedigreeRows, ploidy: int = 2) -> Pedigree:
    """Check and order a pedigree's rows. A parent that has no row is a founder."""
    names, child = list(rows.ids), np.arange(len(rows.ids), dtype=np.int32)
    if len(place := _numbered(names)) <= len(names):
        place = _numbered(names := list(dict.fromkeys(names)))
        child = _looked_up(rows.ids, place)
    given = [_looked_up(side, place) for side in (rows.sires, rows.dams)]
    sides = list(zip((rows.sires, rows.dams), given, strict=True))
    if rowless := sorted({side[k] for side, at in sides for k in np.flatnonzero(at == ROWLESS)}):
        spelt = spelt_like(as_array(rowless, rows.path), as_array(names, rows.path)).tolist()
        founders = [name for name in spelt if name not in place]
        if hint := founders and near_matches({"rows": names, "parents": founders}):
            warn(f"{rows.path}: parents that have no row of their own are founders.{hint}")
        place |= {name: k for k, name in enumerate(founders, len(names))}
        place |= {name: place[same] for name, same in zip(rowless, spelt, strict=True)}
        names += founders
        given = [_looked_up(side, place) for side in (rows.sires, rows.dams)]
    sire, dam = np.full((2, len(names)), -1, np.int32)
    sire[child], dam[child] = given
    _check_repeats(rows, child, given, [sire[child], dam[child]])
    swapped = child[given[0] != sire[child]]  # repeated rows that give the parents in another order
    for k in swapped.tolist():
        sire[k], dam[k] = sorted((sire[k], dam[k]), key=lambda at: names[at] if at >= 0 else "")
    return _in_order(names, sire, dam, ploidy, rows.path)


def _numbered(names: list[str]) -> dict[str, int]:
    return dict(zip(chain([""], names), range(-1, len(names)), strict=True))


def _looked_up(names: list[str], place: dict[str, int]) -> np.ndarray:
    return np.fromiter(map(place.get, names, repeat(ROWLESS)), np.int32, len(names))


def _check_repeats(
    rows: PedigreeRows, child: np.ndarray, given: Sequence[np.ndarray], kept: Sequence[np.ndarray]
) -> None:
    differ = [pick(*given) != pick(*kept) for pick in (np.minimum, np.maximum)]
    if not len(differing := np.flatnonzero(np.logical_or(*differ))):
        return
    pairs = dict.fromkeys(
        f"{rows.sires[k] or 'unknown'} × {rows.dams[k] or 'unknown'}"
        for k in np.flatnonzero(child == child[differing[0]])
    )
    names = dict.fromkeys(rows.ids[k] for k in differing)
    raise InputError(
        f"{rows.path} gives more than one set of parents to {first_few(names)}. The first has "
        f"{first_few(pairs)}. Keep one row for each."
    )


def _in_order(
    names: list[str], sire: np.ndarray, dam: np.ndarray, ploidy: int, path: Path | None = None
) -> Pedigree:
    from dgp.solvers.pedigree._loops import generations

    ids = as_array(names, path or "the pedigree")
    depth = generations(sire.astype(np.int32), dam.astype(np.int32))
    if depth.min() < 0:
        cycle = ids[_cycle(sire, dam, depth < 0)]
        line = f": the line of parents runs through {first_few(cycle[1:], 10)}" * (len(cycle) > 1)
        kind = "ancestor" if line else "parent"
        raise InputError(f"In {path}, {str(cycle[0])!r} is its own {kind}{line}. Correct its row.")
    if depth.max() > MOST_GENERATIONS:
        raise InputError(
            f"{path} has {depth.max():,} generations, and the limit is {MOST_GENERATIONS:,}."
        )
    order = np.argsort(ids, kind="stable")
    order = order[np.argsort(depth[order].astype(np.int16), kind="stable")]
    place = np.full(len(ids) + 1, -1, np.int32)
    place[order] = np.arange(len(ids))
    return Pedigree(ids[order], place[sire[order]], place[dam[order]], ploidy)


def _cycle(sire: np.ndarray, dam: np.ndarray, stuck: np.ndarray) -> list[int]:
    """A cycle of ancestors, from offspring to parent. Each `stuck` one has a stuck offspring."""
    offspring = {int(side[k]): k for side in (sire, dam) for k in np.flatnonzero(stuck).tolist()}
    line, at = dict[int, int](), int(stuck.argmax())
    while at not in line:
        line[at], at = len(line), offspring[at]
    return list(line)[line[at] :][::-1]
