"""The structures of Sg and Se, by the names that users give them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dgp.solvers.across.structure import Part, Structure

from .columns import Columns

Covariance = Literal["shrunk", "unstructured", "compound", "diagonal", "factor"]
Residual = Literal["auto", "common", "diagonal", "unstructured"]
SHARE = 0.5  # of a column's variance, that each matrix starts with
LEAST_EIGENVALUE = 0.02  # of the traits' correlations, which gaps can make indefinite
MOST_FREE_TRAITS = 3


@dataclass(frozen=True)
class Families:
    """Builds the parts from which Sg and Se among the given slots are made."""

    columns: Columns
    slots: np.ndarray

    @property
    def _trait(self) -> np.ndarray:
        return self.slots // self.columns.width

    def _among_environments(self) -> dict[str, np.ndarray]:
        """Covariance patterns: common to all environments, specific to each, from covariates."""
        setting, place = self.columns.setting, self.slots % self.columns.width
        patterns = {"main": np.ones((len(place),) * 2), "specific": 1.0 * (place[:, None] == place)}
        if len(np.unique(self.columns.seen % self.columns.width)) == 1:
            # One environment cannot tell them apart. Its genetic values stand for any other's.
            return {"main": patterns["main"]}
        if (covariates := setting.covariates) is not None:
            rows = np.vstack([covariates, np.zeros(covariates.shape[1])])[place]
            patterns["reaction_norm"] = rows @ rows.T / rows.shape[1]
        return patterns

    def _across_traits(self, pattern: np.ndarray, among: int) -> Part:
        """A part for this pattern.

        Up to three traits covary freely, and more as their records do.
        """
        values, vectors = np.linalg.eigh(self.columns.trait_correlations())
        root = vectors * np.sqrt(np.maximum(values, LEAST_EIGENVALUE))
        root /= np.linalg.norm(root, axis=1, keepdims=True)
        correlations = root @ root.T
        if len(root) <= MOST_FREE_TRAITS:
            start = np.linalg.cholesky(correlations * SHARE / among)
            return Part(self._trait, pattern, start)
        correlations = correlations[np.ix_(self._trait, self._trait)]
        return Part(self._trait, pattern * correlations, _start(len(root), among))

    def compound(self) -> tuple[dict[str, Part], dict[str, Part]]:
        """The named parts of Sg and of Se: a matrix among the traits for each pattern."""
        patterns, place = self._among_environments(), self.slots % self.columns.width
        own = {"specific": 1.0 * (place[:, None] == place)}
        own |= {"main": patterns["main"]} if len(patterns) > 1 else {}
        genetic, residual = (
            {name: self._across_traits(pattern, len(side)) for name, pattern in side.items()}
            for side in (patterns, own)
        )
        return genetic, residual

    def _symmetric(self) -> dict[str, Part]:
        """Compound symmetry among the traits, as if they were environments."""
        size = len(self.slots)
        patterns = {"main": np.ones((size, size)), "specific": np.eye(size)}
        return {name: Part(np.zeros(size, int), p, _start(1, 2)) for name, p in patterns.items()}

    def _common(self) -> Part:
        return Part(self._trait, np.eye(len(self.slots)), _start(len(self.columns.traits), 1))

    def _diagonal(self, among: int) -> Part:
        size = len(self.slots)
        return Part(np.arange(size), np.eye(size), _start(size, among))

    def _loaded(self, rank: int, share: float) -> Part:
        """A part with `rank` free loadings, started at the leading components of the cells."""
        table, size = self.columns.table, len(self.slots)
        values = table.spread(table.response * np.sqrt(np.minimum(table.weight, 1)))
        covariance = values.T @ values / np.maximum(self.columns.shared, len(values) / 50 + 2)
        sizes, vectors = np.linalg.eigh(covariance)
        start = (vectors * np.sqrt(share * np.maximum(sizes, 0.05)))[:, -rank:]
        return Part(np.arange(size), np.ones((size, size)), start)

    def structure(self, covariance: Covariance, residual: Residual, factors: int) -> Structure:
        """The structure for REML to fit. For `shrunk`, it is that of the prior's centres."""
        (genetic, own), size = self.compound(), len(self.slots)
        if covariance != "shrunk" and size == len(self.columns.traits) > 1:
            genetic, own = self._symmetric(), self._symmetric()
        if covariance == "unstructured":
            genetic = {"": self._loaded(size, SHARE)}
        elif covariance == "factor":
            genetic = {"": self._loaded(min(factors, size), SHARE / 2), "own": self._diagonal(2)}
        elif covariance == "diagonal" and size > 1:
            genetic["specific"] = self._diagonal(2)
        if residual == "common":
            own = {"": self._common()}
        elif residual == "diagonal":
            own = {"": self._diagonal(1)}
        elif "unstructured" in (residual, covariance) and covariance != "shrunk":
            own = {"": self._loaded(size, SHARE)}
        elif covariance in ("diagonal", "factor") and size > 1:
            own = {"main": own.get("main", own["specific"]), "specific": self._diagonal(2)}
        return Structure(list(genetic.values()), list(own.values()))


def _start(count: int, among: int) -> np.ndarray:
    """`count` equal starting loadings, for one part that shares the variance `among` several."""
    return np.full((count, 1), np.sqrt(SHARE / among))
