"""Hybrids that are known through their parents, and the relations of combining abilities."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.solvers.linear.operators import Operator

from .candidates import Candidates
from .genomic.kinds import Base, Kernel
from .genomic.product import cross_kernel
from .population import Population, Targets


@dataclass(frozen=True)
class _MeanCalls:
    """The crosses' calls, made only for the block that is asked for."""

    parents: np.ndarray
    pairs: np.ndarray
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.parents), len(self.pairs)

    def __getitem__(self, block: tuple[slice, slice]) -> np.ndarray:
        calls = self.parents[block[0]]
        halves: Any = np.where(calls >= 0, calls, np.nan).astype(np.float32) / 2
        first, second = self.pairs[block[1]].T
        return halves.take(first, axis=1) + halves.take(second, axis=1)


@dataclass(frozen=True)
class CrossMarkers(Markers):
    """The markers of hybrids, whose calls are the mean of their two parents'."""

    @classmethod
    def of(cls, parents: Markers, pairs: np.ndarray) -> "CrossMarkers":
        calls = _MeanCalls(parents.calls, parents.samples[pairs])
        return replace(cls(**vars(parents)), calls=calls, samples=np.arange(len(pairs)))

    def parents(self) -> tuple[Markers, np.ndarray]:
        """The parents of the chosen crosses, and each cross's two positions among them."""
        used, pairs = np.unique(self.calls.pairs[self.samples], return_inverse=True)
        parents = replace(Markers(**vars(self)), calls=self.calls.parents, samples=used)
        return parents, pairs.reshape(-1, 2)

    def scores(self, effects: np.ndarray) -> np.ndarray:
        parents, pairs = self.parents()
        return parents.scores(effects)[..., pairs].mean(axis=-1)


@dataclass
class CrossedParents:
    """The parents of some crosses. Their kernels are computed once, for all blocks of crosses."""

    training: Population
    markers: Markers | None
    kinship: np.ndarray  # as `Combining` has it, with the model's own parents first
    _kernels: dict[Base, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    def kernels(self, base: Any) -> tuple[np.ndarray, np.ndarray]:
        """The parents' kernel with the training population, and that among themselves."""
        assert self.markers and self.training.markers
        if base not in self._kernels:
            self._kernels[base] = (
                cross_kernel(self.markers, self.training.markers, base),
                cross_kernel(self.markers, self.markers, base),
            )
        return self._kernels[base]

    def crossed(self, pairs: np.ndarray, known: np.ndarray) -> "Crosses":
        markers = self.markers and CrossMarkers.of(self.markers, pairs)
        return Crosses(self.training, markers, known, parents=self, pairs=pairs)


@dataclass
class Crosses(Candidates):
    """Hybrids to predict, each a pair of `parents`."""

    parents: CrossedParents = field(kw_only=True)
    pairs: np.ndarray = field(kw_only=True)

    def times(
        self, kernel: Kernel, rows: np.ndarray, columns: np.ndarray, dual: np.ndarray
    ) -> np.ndarray:
        return self.between(kernel, rows, columns) @ dual

    def _products(self, base: Base) -> tuple[np.ndarray, np.ndarray]:
        if base == "dominance":
            assert self.markers
            calls = self.markers.calls[:, :]
            whole = np.where(calls % 1 == 0, calls, -1).astype(np.int8)
            markers = replace(Markers(**vars(self.markers)), calls=whole)
            return Candidates(self.training, markers)._products(base)
        between, among = self.parents.kernels(base)
        return between[self.pairs].mean(axis=1), of_crosses(among, self.pairs)


def of_crosses(among: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Each cross's diagonal entry of a linear kernel, from the kernel `among` the parents."""
    return among[pairs[:, :, None], pairs[:, None]].mean(axis=(1, 2))


@dataclass(frozen=True)
class Combining:
    """The covariance among hybrids of their parents' combining abilities.

    For hybrids a × b and c × d, and the parents' kinship G:

        first      G[a, c]                               second     G[b, d]
        product    G[a, c] G[b, d]
        either     G[a, c] + G[a, d] + G[b, c] + G[b, d]
        symmetric  G[a, c] G[b, d] + G[a, d] G[b, c]

    The last two are for parents of one pool, whose order means nothing.
    """

    kind: Literal["first", "second", "product", "either", "symmetric"]
    kinship: np.ndarray
    pairs: np.ndarray  # (individuals, 2): their parents

    def _of(self, kinship: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        def entry(j: int, k: int) -> np.ndarray:
            return kinship[left[..., j], right[..., k]]

        match self.kind:
            case "first" | "second":
                return entry(*[int(self.kind == "second")] * 2)
            case "either":
                return entry(0, 0) + entry(0, 1) + entry(1, 0) + entry(1, 1)
        product = entry(0, 0) * entry(1, 1)
        return product if self.kind == "product" else product + entry(0, 1) * entry(1, 0)

    def _targets(self, targets: Targets, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(targets, Crosses):
            return targets.parents.kinship, targets.pairs[rows]
        return self.kinship, self.pairs[rows]

    def between(self, targets: Targets, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        kinship, pairs = self._targets(targets, rows)
        return self._of(kinship, pairs[:, None], self.pairs[columns])

    def diagonal(self, targets: Targets, rows: np.ndarray) -> np.ndarray:
        kinship, pairs = self._targets(targets, rows)
        return self._of(kinship, pairs, pairs)

    def times(
        self, targets: Targets, rows: np.ndarray, columns: np.ndarray, dual: np.ndarray
    ) -> np.ndarray:
        return self.between(targets, rows, columns) @ dual

    def operator(self, population: Population, dtype: type) -> tuple[Operator, int]:
        matrix = self._of(self.kinship.astype(dtype), self.pairs[:, None], self.pairs)
        return Operator.of(matrix), len(matrix)

    def with_parents(self, columns: np.ndarray) -> np.ndarray:
        """The covariance between each parent's general combining ability and these hybrids."""
        sides = {"first": [0], "second": [1], "either": [0, 1]}[self.kind]
        return self.kinship[:, self.pairs[columns][:, sides]].sum(axis=2)
