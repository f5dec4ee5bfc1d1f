"""Several generations of a herd, whose parents are chosen by their first trait's phenotype."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .breeding import crossovers, outbred_parents
from .traits import Term, Trait

# Per marker: the parents' alleles, and which each haplotype has.
Strands = Iterator[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Scheme:
    sizes: Sequence[int]  # of the generations
    sires: int  # in each
    dams: int
    selection: bool  # or else the parents are drawn at random
    genotyped: int  # how many of the youngest


@dataclass(frozen=True)
class Generation:
    """One generation's haplotypes, two per individual. They are made on demand, and not kept."""

    size: int
    gaps: np.ndarray
    seed: int
    of_parents: np.ndarray | None = None  # (markers, their haplotypes); None for founders
    parents: np.ndarray | None = None  # (2, individuals), among those

    def strands(self) -> Strands:
        rng = np.random.default_rng(self.seed)
        if self.of_parents is None or self.parents is None:
            own = np.arange(2 * self.size)
            yield from ((alleles, own) for alleles in outbred_parents(self.gaps, self.size, rng))
            return
        strand = 2 * self.parents.T.ravel()
        changes = crossovers(self.gaps, len(strand), rng)
        for alleles, changing in zip(self.of_parents, changes, strict=True):
            strand[changing] ^= 1
            yield alleles, strand

    def values(self, effects: np.ndarray) -> np.ndarray:
        """The (traits, individuals) genetic values, for (traits, markers) effects."""
        sums = np.zeros((len(effects), 2 * self.size))
        for effect, (alleles, strand) in zip(effects.T, self.strands(), strict=True):
            if effect.any():
                sums += np.outer(effect, alleles[strand])
        return sums[:, ::2] + sums[:, 1::2]

    def haplotypes(self, parents: np.ndarray, dosages: np.ndarray) -> np.ndarray:
        """The haplotypes of `parents`. It also fills `dosages` with those of the youngest."""
        wanted = (2 * parents[:, None] + [0, 1]).ravel()
        found, youngest = np.empty((len(self.gaps), len(wanted)), np.int8), dosages.shape[1]
        for marker, (alleles, strand) in enumerate(self.strands()):
            found[marker] = alleles[strand[wanted]]
            last = alleles[strand[len(strand) - 2 * youngest :]]
            dosages[marker] = last[::2] + last[1::2]
        return found


@dataclass(frozen=True)
class Herd:
    parents: np.ndarray  # (2, individuals): sire and dam, or -1
    genetic: np.ndarray  # (traits, individuals)
    dosages: np.ndarray  # (markers, the genotyped)


def scaled_terms(
    founders: Generation, traits: Sequence[Trait], shares: Mapping[str, float], variance: float
) -> list[list[Term]]:
    """Each trait's terms, scaled to give this genetic variance among the founders."""
    for marker, (alleles, _) in enumerate(founders.strands()):
        for trait in traits:
            trait.add(marker, alleles[::2] + alleles[1::2])
    return [trait.scaled(shares, variance)[1] for trait in traits]


def breed(
    scheme: Scheme,
    founders: Generation,
    terms: Sequence[Sequence[Term]],
    noise: np.ndarray,
    rng: np.random.Generator,
) -> Herd:
    """Breed the generations. `noise` is the first trait's, by which parents are selected.

    Genetic values are measured from the founders' mean.
    """
    ends, gaps, generation = np.cumsum([0, *scheme.sizes]), founders.gaps, founders
    effects, first = np.zeros((len(terms), len(gaps))), ends[-1] - scheme.genotyped
    for row, of_trait in zip(effects, terms, strict=True):
        row[[term.marker for term in of_trait]] = [term.effect for term in of_trait]
    parents, genetic = np.full((2, ends[-1]), -1), np.empty((len(terms), ends[-1]))
    dosages = np.empty((len(gaps), scheme.genotyped), np.int8)
    for (start, stop), size in zip(pairwise(ends), [*scheme.sizes[1:], 0], strict=True):
        genetic[:, start:stop] = values = generation.values(effects)
        merit = values[0] + noise[start:stop] if scheme.selection else rng.random(stop - start)
        sires, dams = _best(merit, 0, scheme.sires), _best(merit, 1, scheme.dams)
        chosen, seen = np.append(sires, dams), slice(max(start - first, 0), max(stop - first, 0))
        haplotypes = generation.haplotypes(chosen, dosages[:, seen])
        dam = np.arange(size) * len(dams) // max(size, 1)
        mates = np.array([rng.permutation(len(dams))[dam] % len(sires), len(sires) + dam])
        parents[:, stop : stop + size] = start + chosen[mates]
        generation = Generation(size, gaps, int(rng.integers(2**63)), haplotypes, mates)
    return Herd(parents, genetic - genetic[:, : ends[1]].mean(axis=1, keepdims=True), dosages)


def _best(merit: np.ndarray, sex: int, count: int) -> np.ndarray:
    """The best `count` of one sex. Males have the even positions, and females the odd."""
    return sex + 2 * np.sort(np.argsort(-merit[sex::2], kind="stable")[:count])
