"""Random pedigrees, and their matrices by the textbook's rules."""

import numpy as np
import pandas as pd


def random_parents(seed, n, selfing=0.1):
    """Overlapping generations, with lone parents, selfing and much inbreeding."""
    rng, earlier = np.random.default_rng(seed), np.arange(n)
    parents = earlier - 1 - rng.integers(0, 25, (2, n))
    parents[(parents < 0) | (rng.random((2, n)) < 0.08)] = -1
    parents[1] = np.where(rng.random(n) < selfing, parents[0], parents[1])
    return parents


def as_frame(sire, dam):
    names = np.array([*(f"A{k}" for k in range(len(sire))), "0"])
    return pd.DataFrame({"id": names[:-1], "sire": names[sire], "dam": names[dam]})


def tabular(sire, dam, ploidy=2):
    """By counting pairs of gene copies: within a gamete, and between the two."""
    n, gamete = len(sire), ploidy // 2
    kinship, inbreeding = np.zeros((n + 1, n + 1)), np.zeros(n + 1)
    for i, (s, d) in enumerate(zip(sire, dam, strict=True)):
        kinship[i, :i] = kinship[:i, i] = (kinship[s, :i] + kinship[d, :i]) / 2
        within = gamete * (gamete - 1) * (inbreeding[s] + inbreeding[d])
        inbreeding[i] = (within + 2 * gamete**2 * kinship[s, d]) / (ploidy * (ploidy - 1))
        kinship[i, i] = (1 + (ploidy - 1) * inbreeding[i]) / ploidy
    return ploidy * kinship[:n, :n]


def single_step(A, genotyped, G, blending=0.05, tune=True):
    """H, as the inverse of its inverse."""
    block = np.ix_(genotyped, genotyped)
    means = [[1, G.diagonal().mean()], [1, G.mean()]], [A[block].diagonal().mean(), A[block].mean()]
    a, b = np.linalg.solve(*means) if tune else (0, 1)
    inverse = np.linalg.inv(A)
    inverse[block] += np.linalg.inv((1 - blending) * (a + b * G) + blending * A[block])
    inverse[block] -= np.linalg.inv(A[block])
    return np.linalg.inv(inverse)
