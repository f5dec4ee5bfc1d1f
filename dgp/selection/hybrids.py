"""Ranking crosses from their parents, with no genotypes of their own."""

from dataclasses import dataclass, replace

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import Table
from dgp.genotypes.markers import Markers
from dgp.notices import inform
from dgp.relationships.crosses import CrossedParents, of_crosses
from dgp.study.hybrids import cross_names, kinship
from dgp.study.lists import PAIR, pairs_in, with_header
from dgp.study.matching import positions

from .across import Wanted
from .contents import Contents, HybridParents
from .scoring import Scores, training_population, trait_values
from .values import AT_ONCE, joined

MOST_CROSSES = 5_000_000


@dataclass(frozen=True)
class HybridCrosses:
    """Some crosses, among the model's parents and then any new ones."""

    parents: HybridParents  # whose `pairs` are these crosses
    known: np.ndarray  # who each is among the model's hybrids, or -1
    ids: np.ndarray


def crossing(
    model: Contents, listed: Table | None, new: tuple[np.ndarray, np.ndarray] | None
) -> HybridCrosses:
    """The `listed` crosses, or else all untested ones. `new` holds new parents' IDs and calls."""
    assert model.parents
    own = parents = model.parents
    if new:
        ids, calls = new
        further = np.flatnonzero(positions(ids, own.ids) < 0)
        assert own.calls is not None
        calls = _side_by_side(own.calls, calls[:, further])
        pools = np.append(own.pools, np.full(len(further), ""))
        parents = replace(own, ids=np.append(own.ids, ids[further]), pools=pools, calls=calls)
    parents = _untested(parents, own) if listed is None else _listed(parents, own, listed, model)
    if len(parents.ids) > len(own.ids):
        assert parents.calls is not None
        matrix = kinship(parents.calls, model.panel.ploidy, parents.pools, len(own.ids))
        parents = replace(parents, kinship=matrix)
    tested = {key: k for k, key in enumerate(_keys(own.pairs).tolist())}
    known = np.array([tested.get(key, -1) for key in _keys(parents.pairs).tolist()])
    assert model.individuals
    names = cross_names(*parents.ids[parents.pairs.T])
    return HybridCrosses(
        parents, known, np.where(known >= 0, np.array(model.individuals.ids.tolist())[known], names)
    )


def check_crosses(model: Contents, has_new_parents: bool) -> None:
    if not model.parents:
        raise InputError(
            "`crosses` needs a model of hybrids, which was fitted with `parents` (--parents). For "
            "the progeny of lines, use `dgp cross`."
        )
    if on_matrix := [trait.name for trait in model.traits if not trait.predictor]:
        raise InputError(
            f"The model of {first_few(on_matrix)} rests on the hybrids' relationships, and reaches "
            "no other cross. Fit gca_sca, or fit it to the parents' genotypes."
        )
    if has_new_parents and (
        model.parents.calls is None or "relationship" in model.provenance["inputs"]
    ):
        raise InputError(
            "The model knows its parents by a matrix, and cannot take others' genotypes."
        )


def _side_by_side(*parts: np.ndarray) -> np.ndarray:
    if all(part.dtype == np.int8 for part in parts):
        return np.hstack(parts)
    return np.hstack([np.where(part >= 0, part, np.nan) for part in parts], dtype=np.float32)


def _keys(pairs: np.ndarray) -> np.ndarray:
    """One number for each pair, which is the same for a cross and its reciprocal."""
    return np.sort(pairs, axis=1) @ [2**31, 1]


def _untested(parents: HybridParents, own: HybridParents) -> HybridParents:
    first, second = (np.flatnonzero(parents.pools == pool) for pool in own.pools[own.pairs[0]])
    if own.pools[0] and len(parents.ids) > len(own.ids):
        raise InputError(
            f"The pool of {first_few(parents.ids[len(own.ids) :])} is not known. List the crosses "
            "in a file, with a column for each pool."
        )
    if (count := len(first) * len(second) // (1 if own.pools[0] else 2)) > MOST_CROSSES:
        raise InputError(
            f"There are {count:,} crosses, and the limit is {MOST_CROSSES:,}. List those of the "
            "best parents in a file."
        )
    pairs = np.stack(np.meshgrid(first, second, indexing="ij"), -1).reshape(-1, 2)
    pairs = pairs if own.pools[0] else pairs[pairs[:, 0] < pairs[:, 1]]
    if not len(pairs := pairs[~np.isin(_keys(pairs), _keys(own.pairs))]):
        raise InputError("Every cross has been tested. Leave `crosses` out to rank them.")
    inform(f"{len(pairs):,} crosses are untested.")
    return replace(parents, pairs=pairs)


def _listed(
    parents: HybridParents, own: HybridParents, table: Table, model: Contents
) -> HybridParents:
    columns = model.provenance["dataset"]["parents"]
    table = with_header(table, PAIR, parents.ids).spelt_as(columns)
    pairs = pairs_in(table, parents.ids, columns)
    pools, sides = parents.pools.copy(), own.pools[own.pairs[0]]
    if sides[0]:  # a known parent says which way round its cross is, and so its mate's pool
        turned = (pools[pairs] == sides[::-1]).any(axis=1) & (pools[pairs] != sides).all(axis=1)
        pairs[turned] = pairs[turned, ::-1]
        for side, pool in zip(pairs.T, sides, strict=True):
            pools[side[pools[side] == ""]] = pool
        within = (pools[pairs] != sides).any(axis=1)
        if within.any() and any(t.method["method"] == "gca_sca" for t in model.traits):
            raise InputError(
                f"The parents of {first_few(cross_names(*parents.ids[pairs[within].T]))} are of "
                "one pool, and gca_sca was fitted to crosses between two."
            )
    return replace(parents, pools=pools, pairs=np.unique(pairs, axis=0))


def score_crosses(model: Contents, crosses: HybridCrosses, wanted: Wanted) -> Scores:
    calls, pairs = crosses.parents.calls, crosses.parents.pairs
    markers = None if calls is None else model.panel.markers(calls)
    parents, blocks = (
        CrossedParents(training_population(model), markers, crosses.parents.kinship),
        [],
    )
    step = len(pairs) if wanted.sums_suffice and all(t.is_a_sum for t in model.traits) else AT_ONCE
    for top in range(0, len(pairs), step):
        known = crosses.known[top : top + step]
        targets = parents.crossed(pairs[top : top + step], known)
        blocks.append([trait_values(t, targets, known, wanted) for t in model.traits])
    traits = list(map(joined, zip(*blocks, strict=True)))
    labels = dict(zip(PAIR, crosses.parents.ids[pairs.T], strict=True))
    return Scores(*_call_sums(model, markers, pairs), traits, labels)


def _call_sums(
    model: Contents, markers: Markers | None, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The crosses' `Panel.call_sums`, computed from their parents."""
    if markers is None:
        return np.full(len(pairs), np.nan), np.full(len(pairs), np.nan)
    emphasis = model.panel.emphasis
    among = sum((block.T * emphasis[span]) @ block for span, block in markers.centred_blocks())
    return model.panel.call_sums(markers)[0][pairs].mean(axis=1), of_crosses(
        np.asarray(among), pairs
    )
