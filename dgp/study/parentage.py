"""Quality control of a pedigree: parents whose genotypes contradict their offspring's."""

import numpy as np

from dgp.errors import first_few
from dgp.genotypes.dosages import is_inbred
from dgp.genotypes.markers import Markers
from dgp.notices import inform, warn

from .ancestry import Herd
from .exclusions import Exclusions

MOST_CONFLICTS = 0.01
FEWEST_CONFLICTS = 3  # on a small panel, one wrong call is a large share


def list_parent_conflicts(
    herd: Herd, most: float | None, exclusions: Exclusions, first: int = 0
) -> None:
    """List offspring whose calls contradict a parent's at over the share `most` of the markers.

    Only the samples from `first` on are tested.
    """
    if not herd.markers:
        return
    most = MOST_CONFLICTS if most is None else most
    inbred = herd.markers.ploidy == 1 or (herd.markers.ploidy == 2 and is_inbred(herd.markers))
    child, parents = _families(herd, inbred, first)
    if not len(child):
        return
    conflicts, compared = _count_conflicts(herd.markers, child, parents)
    rate, ids = conflicts / np.maximum(compared, 1), herd.genotyped
    if not len(wrong := np.flatnonzero((rate > most) & (conflicts >= FEWEST_CONFLICTS))):
        inform(f"The genotypes agree with all {len(child):,} links to parents that they can test.")
        return
    wrong = wrong[np.argsort(ids[child[wrong]], kind="stable")]
    named = [" × ".join(ids[parents[:, k]]) for k in wrong]
    reasons = (
        f"kept; {rate[k]:.1%} of {compared[k]:,} markers contradict the parent{'s' * inbred} {name}"
        for k, name in zip(wrong, named, strict=True)
    )
    exclusions.add("parent-conflict", ids[child[wrong]].tolist(), reasons)
    pairs = (f"{ids[child[k]]} of {name}" for k, name in zip(wrong, named, strict=True))
    warn(
        f"The genotypes contradict {len(wrong):,} of {len(child):,} links to parents: "
        f"{first_few(pairs, 8)}. They are kept. Correct those parents, or make them unknown."
    )


def _families(herd: Herd, inbred: bool, first: int) -> tuple[np.ndarray, np.ndarray]:
    """The offspring to test, and their genotyped parents: one each, or both for inbred lines."""
    pedigree, rows = herd.pedigree, herd.ancestry.genotyped
    sample = np.full(len(pedigree.ids) + 1, -1)
    sample[rows] = child = np.arange(len(rows))
    parents = sample[np.array([pedigree.sire[rows], pedigree.dam[rows]])]
    if not inbred:
        parents[1, parents[0] == parents[1]] = -1
        child, parents = np.tile(child, 2), parents.reshape(1, -1)
    known = (parents >= 0).all(axis=0) & (child >= first)
    return child[known], parents[:, known]


def _count_conflicts(markers: Markers, child: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """For each family, the markers that conflict, and those at which all have a call.

    A parent gives half of its offspring's copies, so their dosages differ by at most half the
    ploidy.
    """
    assert markers.ploidy
    counts, too_far = np.zeros((2, len(child)), np.int64), markers.ploidy / 2 + 0.499
    for _, block in markers.blocks():
        calls, of_parents = block.take(child, axis=1), block.take(parents, axis=1)
        called = (calls >= 0) & (of_parents >= 0).all(axis=1)
        apart = (np.abs(of_parents - calls[:, None]) > too_far).all(axis=1)
        counts += [np.count_nonzero(side, axis=0) for side in (apart & called, called)]
    return counts
