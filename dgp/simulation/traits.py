"""A simulated trait: its loci, their effects, and the genetic values that follow."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from dgp.errors import InputError

KINDS = ("additive", "major", "dominance", "epistasis")


@dataclass(frozen=True)
class Term:
    kind: str  # one of KINDS
    marker: int
    effect: float
    partner: int | None = None  # the earlier marker of an epistatic pair


def draw_terms(markers: int, counts: Mapping[str, int], rng: np.random.Generator) -> Iterator[Term]:
    """Random loci and unscaled effects. Dominance acts at the loci that have additive effects."""
    loci = rng.choice(markers, counts["major"] + counts["additive"], replace=False).tolist()
    for marker in loci[: counts["major"]]:
        yield Term("major", marker, rng.choice([-1.0, 1.0]))
    for marker in loci[counts["major"] :]:
        yield Term("additive", marker, rng.standard_normal())
    for marker in loci[: counts["dominance"]]:
        yield Term("dominance", marker, rng.standard_normal())
    for _ in range(counts["epistasis"]):
        partner, marker = sorted(rng.choice(markers, 2, replace=False).tolist())
        yield Term("epistasis", marker, rng.standard_normal(), partner)


class Trait:
    """Sums each kind of term as the markers stream past."""

    def __init__(self, terms: list[Term], samples: int) -> None:
        self._terms: dict[int, list[Term]] = defaultdict(list)
        for term in terms:
            self._terms[term.marker].append(term)
        self._partners = {term.partner: np.empty(0, np.int8) for term in terms}
        self._sums = {kind: np.zeros(samples) for kind in KINDS}

    def add(self, marker: int, dosage: np.ndarray) -> None:
        if marker in self._partners:
            self._partners[marker] = dosage.copy()
        for term in self._terms.get(marker, ()):
            self._sums[term.kind] += term.effect * self._coded(term, dosage)

    def _coded(self, term: Term, dosage: np.ndarray) -> np.ndarray:
        if term.kind == "dominance":
            p = dosage.mean() / 2
            return np.array([-2 * p**2, 2 * p * (1 - p), -2 * (1 - p) ** 2])[dosage]
        if term.partner is None:
            return dosage - dosage.mean()
        partner = self._partners[term.partner]
        return (dosage - dosage.mean()) * (partner - partner.mean())

    def scaled(
        self, shares: Mapping[str, float], variance: float
    ) -> tuple[dict[str, np.ndarray], list[Term]]:
        """Values by kind, with variances in proportion to `shares` and a sum of `variance`."""
        if any(share > 0 and self._sums[kind].std() == 0 for kind, share in shares.items()):
            raise InputError("The loci of a trait do not vary. Ask for more samples or more QTL.")
        scale = {k: s and np.sqrt(s) / self._sums[k].std() for k, s in shares.items()}
        overall = np.sqrt(variance) / np.std(sum(scale[k] * self._sums[k] for k in KINDS))
        values = {k: overall * scale[k] * (self._sums[k] - self._sums[k].mean()) for k in KINDS}
        terms = [
            replace(term, effect=term.effect * overall * scale[term.kind])
            for marker in sorted(self._terms)
            for term in self._terms[marker]
        ]
        return values, [term for term in terms if term.effect]
