"""New candidates of a model with a pedigree, known by their genotypes, their parents or both."""

from dataclasses import replace

import numpy as np

from dgp.errors import first_few
from dgp.formats.tables.pedigree import PedigreeRows
from dgp.genotypes.markers import Markers
from dgp.notices import warn
from dgp.relationships.pedigree.kinship import Kinship
from dgp.relationships.pedigree.relatives import Relatives, new_relatives
from dgp.study.ancestry import Herd
from dgp.study.exclusions import Exclusions
from dgp.study.matching import near_matches, positions
from dgp.study.parentage import list_parent_conflicts
from dgp.study.pedigree import Pedigree

from .across import Wanted
from .contents import Contents, TraitModel, Values
from .scoring import Scorer, Scores
from .values import AT_ONCE, joined, relatives_values


def score_offspring(
    model: Contents,
    parents: PedigreeRows | None,
    sample_id: np.ndarray,
    markers: Markers | None,
    wanted: Wanted,
) -> tuple[np.ndarray, Pedigree, Scores]:
    """Score the samples and then the others in `parents`. Returns IDs, pedigree and scores."""
    assert model.pedigree and model.ancestry
    pedigree = model.pedigree.extended(parents) if parents else model.pedigree
    _check_links(model.pedigree, parents, sample_id[positions(sample_id, pedigree.ids) < 0])
    pedigree = pedigree.with_founders(sample_id[positions(sample_id, pedigree.ids) < 0].tolist())
    genotyped, old = (positions(ids, pedigree.ids) for ids in (sample_id, model.pedigree.ids))
    listed = positions(np.array(parents.ids), pedigree.ids) if parents else genotyped
    places = np.append(genotyped, np.setdiff1d(listed, genotyped))
    candidates = _Candidates(model, pedigree, old, places, markers)
    candidates.check()
    by_markers, sums = {}, np.full((2, len(places)), np.nan)
    if markers:
        traits = tuple(trait for trait in model.traits if not trait.on_pedigree)
        scorer = Scorer(lambda: replace(model, traits=traits), wanted)
        scores = scorer.score(markers, model.known(sample_id))
        sums[:, : len(sample_id)] = scores.called, scores.squares
        by_markers = dict(zip((trait.name for trait in traits), scores.traits, strict=True))
    values = [
        candidates.values(t, wanted)
        if t.on_pedigree
        else _padded(by_markers.get(t.name), len(places))
        for t in model.traits
    ]
    ids = np.append(sample_id, pedigree.ids[places[len(sample_id) :]])
    return ids, pedigree, Scores(*sums, traits=values)  # type: ignore[misc]


def _padded(values: Values | None, size: int) -> Values:
    """Pad with NaN the values of a trait that only the genotyped candidates have."""
    values = values or dict.fromkeys(["predicted", "gebv", "genetic"], np.empty(0))
    return {
        k: np.concatenate([v, np.full((size - len(v), *v.shape[1:]), np.nan)])
        for k, v in values.items()
    }


def _check_links(known: Pedigree, parents: PedigreeRows | None, unlisted: np.ndarray) -> None:
    if parents and len(unlisted):
        warn(f"{parents.path} lacks {first_few(unlisted)}, so their parents count as unknown.")
    if not parents:
        return
    named = np.setdiff1d([*parents.sires, *parents.dams], ["", *parents.ids])
    if len(strangers := named[positions(named, known.ids) < 0]):
        hint = near_matches({"model": known.ids.tolist(), "parents": strangers.tolist()})
        warn(
            f"The model does not know {len(strangers):,} parents in {parents.path}, who count as "
            f"average founders unless they are genotyped: {first_few(strangers)}.{hint}"
        )


class _Candidates:
    """Candidates at `places` in an extended `pedigree`. The first of them have `markers`.

    `old` gives the positions there of the members of the model's own pedigree.
    """

    def __init__(
        self,
        model: Contents,
        pedigree: Pedigree,
        old: np.ndarray,
        places: np.ndarray,
        markers: Markers | None,
    ) -> None:
        assert model.ancestry
        self.pedigree, self.old, self.places, self.markers = pedigree, old, places, markers
        self.genotyped = places[: markers.n_individuals if markers else 0]
        calls = model.training_calls
        self.fitted = Kinship(model.ancestry, None if calls is None else model.panel.markers(calls))

    def check(self) -> None:
        """Warn of genotypes that contradict the pedigree, or that a new fit would use better."""
        if not (self.markers and self.fitted.markers):
            return
        was, ids = self.fitted.ancestry, self.pedigree.ids
        informed = np.setdiff1d(was.numerator.ancestors(was.members), was.genotyped)
        if len(late := np.intersect1d(self.old[informed], self.genotyped)):
            warn(
                f"{len(late):,} candidates had records or recorded descendants, but no genotypes, "
                f"when the model was fitted: {first_few(ids[late])}. Here they are valued mostly "
                "by their genotypes. Fit it again with those to use both."
            )
        both = self._relatives(self.genotyped).kinship
        kept = self.pedigree.numerator.ancestors(np.append(self.old, self.genotyped))
        numerator = both.ancestry.numerator
        pedigree = Pedigree(ids[kept], numerator.sire, numerator.dam)
        herd = Herd(pedigree, both.ancestry, both.markers)
        list_parent_conflicts(herd, None, Exclusions(), len(was.genotyped))

    def values(self, trait: TraitModel, wanted: Wanted) -> Values:
        assert trait.on_pedigree
        count = -(-len(self.places) // AT_ONCE) if trait.on_pedigree.is_exact else 1
        blocks = np.array_split(self.places, count)
        return joined([relatives_values(trait, self._relatives(at), wanted) for at in blocks])

    def _relatives(self, places: np.ndarray) -> Relatives:
        pedigree = self.pedigree.numerator
        return new_relatives(self.fitted, pedigree, self.old, places, self.genotyped, self.markers)
