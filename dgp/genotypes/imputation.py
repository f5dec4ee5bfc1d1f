"""Filling in missing calls with draws from their markers' other calls."""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np

from dgp.formats import MISSING, MarkerBlock

from .store import LABELS, Genotypes


class DrawnSource:
    """A source of a store's `samples`, in which each missing call is drawn from its marker's.

    A draw depends on the seed, the two IDs and the marker's sorted calls, and so not on the order
    of the file. Drawing whole genotypes keeps the allele frequency, and keeps inbred lines inbred.
    """

    def __init__(self, genotypes: Genotypes, samples: np.ndarray, seed: int) -> None:
        self._genotypes, self._samples, self._seed = genotypes, samples, seed
        self.sample_id = genotypes.sample_id[samples]
        self.ploidy = genotypes.ploidy
        self.coding_facts = genotypes.coding_facts
        self.reading = f"{genotypes.reading}; missing calls drawn with seed {seed}"

    def blocks(self, n_markers: int) -> Iterator[MarkerBlock]:
        labels = {name: self._genotypes.read(name) for name in LABELS}
        sample_keys = _keys(f"sample {self._seed}", self.sample_id.tolist())
        for start in range(0, self._genotypes.n_markers, n_markers):
            span = slice(start, start + n_markers)
            calls = self._genotypes.calls[span].take(self._samples, axis=1)
            marker_keys = _keys(f"marker {self._seed}", labels["marker_id"][span].tolist())
            for marker, key in zip(calls, marker_keys, strict=True):
                absent = ~(marker >= 0)
                if absent.all():
                    marker[:] = MISSING
                elif absent.any():
                    present = np.sort(marker[~absent], kind="stable")
                    marker[absent] = present[_mixed(sample_keys[absent] ^ key) % len(present)]
            yield MarkerBlock(dosage=calls, **{name: a[span] for name, a in labels.items()})


def _keys(salt: str, names: Iterable[str]) -> np.ndarray:
    digests = (hashlib.sha256(f"{salt} {name}".encode()).digest()[:8] for name in names)
    return np.frombuffer(b"".join(digests), "<u8")


def _mixed(keys: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser: related keys give unrelated numbers."""
    keys = (keys ^ (keys >> 30)) * 0xBF58476D1CE4E5B9
    keys = (keys ^ (keys >> 27)) * 0x94D049BB133111EB
    return keys ^ (keys >> 31)
