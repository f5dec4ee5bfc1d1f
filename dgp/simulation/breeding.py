"""Simulated meiosis: the offspring of crosses, one marker at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

# Centimorgans over which the correlation behind the founders' alleles falls to 1/e.
DISEQUILIBRIUM_RANGE = 10.0
FREQUENCIES = (0.05, 0.95)


@dataclass(frozen=True)
class GeneticMap:
    chromosome: np.ndarray  # per marker, from 1
    centimorgans: np.ndarray

    @classmethod
    def even(cls, markers: int, chromosomes: int, length: float) -> "GeneticMap":
        sizes = [len(part) for part in np.array_split(np.arange(markers), chromosomes)]
        positions = np.concatenate([np.linspace(0, length, size) for size in sizes])
        return cls(np.repeat(np.arange(1, chromosomes + 1), sizes), positions)

    @property
    def gaps(self) -> np.ndarray:
        """Centimorgans from the marker before; infinite at the start of a chromosome."""
        starts = np.diff(self.chromosome, prepend=0) > 0
        return np.where(starts, np.inf, np.diff(self.centimorgans, prepend=0))


def outbred_parents(gaps: np.ndarray, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Per marker, the alleles of `count` parents, two apiece. Every marker has both alleles.

    Each haplotype follows a Gaussian Markov chain, and the highest values carry the allele.
    """
    latent = np.zeros(2 * count)
    for memory in np.exp(-gaps / DISEQUILIBRIUM_RANGE):
        latent = memory * latent + np.sqrt(1 - memory**2) * rng.standard_normal(len(latent))
        without = min(max(round(rng.uniform(*FREQUENCIES) * len(latent)), 1), len(latent) - 1)
        yield (latent >= np.partition(latent, without)[without]).view(np.int8)


def backcross_parents(gaps: np.ndarray) -> Iterator[np.ndarray]:
    """Per marker, the alleles of an F1 and of the inbred line that it is crossed back to."""
    return (np.array([0, 1, 0, 0], np.int8) for _ in gaps)


def offspring(
    gaps: np.ndarray, alleles: Iterator[np.ndarray], parents: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Per marker, the dosages of individuals whose two parents are the columns of `parents`."""
    haplotype = 2 * parents.ravel()
    for founders, changing in zip(alleles, crossovers(gaps, len(haplotype), rng), strict=True):
        haplotype[changing] ^= 1
        maternal, paternal = founders.take(haplotype).reshape(parents.shape)
        yield maternal + paternal


def crossovers(gaps: np.ndarray, gametes: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Per marker, the gametes that change strands before it, by Haldane's map function."""
    return (at_random(gametes, chance, rng) for chance in (1 - np.exp(-gaps / 50)) / 2)


def at_random(n: int, chance: float, rng: np.random.Generator) -> np.ndarray:
    """Those of n positions where an event happens, without a draw for each of the others."""
    return rng.choice(n, rng.binomial(n, chance), replace=False, shuffle=False)
