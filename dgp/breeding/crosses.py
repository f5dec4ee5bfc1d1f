"""From parents' genotypes to the table of crosses."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field

from dgp.cluster import Executor
from dgp.cluster.sizes import available_memory
from dgp.errors import InputError, first_few, unknown
from dgp.formats import Input
from dgp.genotypes.markers import Markers
from dgp.notices import inform, warn
from dgp.selection.contents import Contents
from dgp.selection.panel import calls_of
from dgp.selection.ranking import INDEX, Goal
from dgp.solvers.breeding.progeny import Meiosis, Progeny
from dgp.study.dataset import Names

from . import linkage, tiles
from .effects import effects_by_trait
from .lists import Listed, read_pairs, read_roster
from .parents import GivenGenotypes, Parents, call_rates, open_parents, well_called

COLUMNS = ("parent1", "parent2", "trait", "mean", "sd", "usefulness", "coancestry")
BYTES_PER_ROW = 250  # at the peak, with the tiles' results, their sorted copy and the names


class CrossChoices(Goal):
    trait: Names = ()
    """A trait to list, and by default all. May be repeated."""
    progeny: Progeny = "dh"
    """Doubled haploids, inbred lines by selfing, or the F1 of phased outbred parents."""
    selected: float = Field(0.1, gt=0, le=1)
    """The best share of a cross's progeny, whose mean is its usefulness."""
    top: int | None = Field(None, ge=1)
    """Keep only this many crosses of each trait, which bounds the memory."""
    cm_per_mb: float | None = Field(None, gt=0, le=1000)
    """Centimorgans per megabase, to place markers that have only base pairs."""
    unmapped: linkage.Unmapped = "refuse"
    """What to do where markers without a place carry over 2% of the effects."""


@dataclass(frozen=True)
class CrossInputs:
    genotypes: GivenGenotypes | None
    marker_map: Input | None
    pairs: Listed | None
    candidates: Listed | None


@dataclass(frozen=True)
class _Crossed:
    """The parents that are in some cross."""

    samples: np.ndarray
    markers: Markers
    groups: np.ndarray
    pairs: np.ndarray | None  # positions in `samples`

    def __len__(self) -> int:
        if self.pairs is not None:
            return len(self.pairs)
        size, second = len(self.groups), int(self.groups.sum())
        return second * (size - second) if second else size * (size - 1) // 2

    def tiles(self, size: int) -> list[tiles.CrossTile]:
        if self.pairs is None:
            return list(tiles.all_pairs(self.groups, size))
        return list(tiles.given_pairs(self.pairs, size))


def predict_crosses(
    model: Contents, inputs: CrossInputs, choices: CrossChoices, executor: Executor, scratch: Path
) -> pd.DataFrame:
    """The table of crosses, best first. The workers must see the folder `scratch`."""
    effects = _effects(model, choices)
    options, has_rate = choices.read_options(), bool(choices.cm_per_mb)
    with open_parents(model, inputs.genotypes, choices) as parents:
        crossed = _crossed(parents, inputs, choices)
        _check_size(len(crossed), len(effects), choices.top)
        markers, ids = crossed.markers, parents.ids[crossed.samples]
        marker_map = linkage.find_map(parents, inputs.marker_map, has_rate, options)
        places = linkage.places(parents, markers.kept, marker_map, choices.cm_per_mb)
        by_marker = np.array(list(effects.values()))[:, markers.kept]
        linkage.check_unmapped(places, (by_marker * markers.sd) ** 2, choices.unmapped)
        calls = calls_of(markers)
        phases = linkage.phases(parents, crossed.samples, calls, options)
    (order, gaps), ploidy = linkage.map_order(places), model.panel.ploidy
    crossing = tiles.Crossing(
        scratch,
        Meiosis(choices.progeny, gaps),
        by_marker[:, order],
        np.array([-1 if name in choices.lower_is_better else 1 for name in effects]),
        markers.mean[order],
        ploidy,
        linkage.too_unphased(phases, markers.mean / ploidy, ids, choices.progeny),
        choices.selected,
        choices.top,
    )
    for name, array in (tiles.CALLS, calls), (tiles.PHASES, phases):
        np.save(scratch / name, np.ascontiguousarray(array[order].T))
    inform(f"{len(crossed):,} crosses of {len(ids):,} parents.")
    table = _table(
        ids, list(effects), tiles.compute(crossing, crossed.tiles(crossing.block), executor)
    )
    table.attrs = {"crosses": len(crossed), "parents": len(ids)}
    return table


def check_names(model: Contents, goal: Goal, named: tuple[str, ...]) -> None:
    """Refuse traits, in the goal or in `named`, that the model does not have."""
    known = [trait.name for trait in model.traits]
    goal.check_traits(known)
    for name in named:
        if name not in known and not (name == INDEX and goal.index):
            raise unknown("trait", name, known)


def _effects(model: Contents, choices: CrossChoices) -> dict[str, np.ndarray]:
    check_names(model, choices, choices.trait)
    if model.panel.ploidy > 2:
        raise InputError(
            f"The model is of ploidy {model.panel.ploidy}, and a cross's variance is worked out "
            "only for diploid meiosis. `dgp mate` plans the matings of polyploids too. An "
            "allopolyploid whose markers are called within each genome can be fitted as a diploid."
        )
    return effects_by_trait(model, choices.trait, choices.index)


def _crossed(parents: Parents, inputs: CrossInputs, choices: CrossChoices) -> _Crossed:
    options, pairs = choices.read_options(), None
    if inputs.pairs is None:
        roster = read_roster(inputs.candidates, parents.ids, options, "genotypes")
        samples, groups = roster.members, roster.groups()
    elif inputs.candidates is None:
        samples, pairs = np.unique(
            read_pairs(inputs.pairs, parents.ids, options), return_inverse=True
        )
        groups, pairs = np.zeros(len(samples), np.int64), pairs.reshape(-1, 2)
    else:
        raise InputError("Give --pairs or --candidates, and not both.")
    markers = parents.markers(samples)
    if pairs is None:
        kept = well_called(markers, parents.ids[samples])
        if kept.sum() < 2 or len(set(groups[kept])) < len(set(groups)):
            raise InputError("A cross takes two parents: one of each pool, where there are pools.")
        samples, groups, markers = samples[kept], groups[kept], markers.select(kept)
    if (sparse := call_rates(markers) < 0.9 * (1 - parents.model.panel.missing_share)).any():
        warn(
            "Missing calls take the mean, which understates the SDs of crosses with "
            f"{first_few(parents.ids[samples[sparse]])}. Impute them first."
        )
    return _Crossed(samples, markers, groups, pairs)


def _check_size(crosses: int, traits: int, top: int | None) -> None:
    rows = min(crosses, top or crosses) * traits
    if rows > (most := available_memory() // BYTES_PER_ROW):
        raise InputError(
            f"The table would have {rows:,} rows, and the memory holds {most:,}. Keep the best "
            "with --top, such as --top 1000."
        )


def _table(ids: np.ndarray, traits: list[str], found: list[tiles.CrossColumns]) -> pd.DataFrame:
    columns = tiles.CrossColumns(*map(np.concatenate, zip(*found, strict=True)))._asdict()
    names = pd.Index(ids.tolist())
    columns |= {side: names.take(columns[side]) for side in COLUMNS[:2]}
    columns["trait"] = pd.Index(traits).repeat([len(of_trait.mean) for of_trait in found])
    return pd.DataFrame({name: columns[name] for name in COLUMNS}, copy=False)
