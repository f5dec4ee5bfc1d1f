"""The trial's design as the solvers for mixed models take it, and its estimated effects.

A factor's effects are measured from their mean over the training records. So a record whose level
is unknown, as a candidate's is, is predicted for an average level.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from dgp.relationships.layout import Fixed
from dgp.solvers.terms.model import Covariance, Effect, Errors, Model
from dgp.solvers.terms.search import Point

from .batch import LevelEffects, Records
from .terms import Levels, LevelTerm, distinct

ENTRIES_AT_ONCE = 2**21


def units_of(records: Records, factors: Sequence[str]) -> tuple[Levels, np.ndarray]:
    """The distinct combinations of these factors' levels, and each record's (-1 for a check)."""
    unit, genotyped = np.full(len(records), -1), records.individual >= 0
    levels = {factor: level[genotyped] for factor, level in records.levels(factors).items()}
    units, unit[genotyped] = distinct(levels, factors)
    return units, unit


def _indicators(term: LevelTerm, records: Records) -> sparse.csr_array:
    level = records.levels([term.factor])[term.factor]
    rows = np.flatnonzero(level >= 0)
    shape = len(records), term.relation.size
    return sparse.csr_array((np.ones(len(rows)), (rows, level[rows])), shape)


class LevelDesign:
    """The columns of a model: those of `Records.design`, then each term's levels, fixed first."""

    def __init__(self, terms: Sequence[LevelTerm], records: Records) -> None:
        self.terms = sorted(terms, key=lambda term: not isinstance(term.relation, Fixed))
        self.records, self.n_slopes = records, records.design.shape[1]
        self.n_fixed = sum(isinstance(term.relation, Fixed) for term in terms)
        self._designs = [_indicators(term, records) for term in self.terms]
        genotyped = records.individual >= 0
        self._averages = [genotyped / genotyped.sum() @ design for design in self._designs]

    @property
    def parameter_names(self) -> tuple[list[str], list[str]]:
        """The names of the random terms' variances, and those of their correlations."""
        random = self.terms[self.n_fixed :]
        correlations = [name for t in random for name in getattr(t.relation, "correlations", ())]
        return [f"var_{term.name}" for term in random], correlations

    def model(self, response: np.ndarray, unit: np.ndarray, kernels: Sequence[Covariance]) -> Model:
        records, none = self.records, sparse.csr_array((len(response), 0))
        effects = [
            Effect(design, term.relation.precision, len(term.relation.correlations))
            for term, design in zip(self.terms, self._designs, strict=True)
            if not isinstance(term.relation, Fixed)
        ]
        fixed = sparse.hstack([none, *self._designs[: self.n_fixed]], "csr")
        return Model(response, records.weight, records.design, fixed, effects, unit, kernels)

    @cached_property
    def at_average(self) -> sparse.csr_array:
        """The matrix from all coefficients to those of `Records.design` at average levels."""
        averages = np.eye(self.n_slopes, 1) * sparse.csr_array(
            np.concatenate([[], *self._averages])[None]
        )
        return sparse.hstack([sparse.eye_array(self.n_slopes), averages], "csr")

    @cached_property
    def _seen(self) -> list[np.ndarray]:
        """For each term, which levels have a known effect.

        The last entry is for a missing level.
        """
        counts = (design.sum(axis=0) for design in self._designs)
        return [np.append(count > 0, True) | (k >= self.n_fixed) for k, count in enumerate(counts)]

    def effects(self, point: Point) -> tuple[np.ndarray, LevelEffects]:
        """The coefficients of `Records.design`, and the levels' effects."""
        coefficients = point.coefficients
        ends = np.cumsum([self.n_slopes, *(term.relation.size for term in self.terms)])
        parts = zip(
            self.terms, np.split(coefficients, ends)[1:], self._averages, self._seen, strict=False
        )
        values = {
            term.factor: np.where(seen[:-1], effects - average @ effects, np.nan)
            for term, effects, average, seen in parts
        }
        return self.at_average @ coefficients, LevelEffects(values)

    def rows(self, records: Records) -> tuple[sparse.csr_array, np.ndarray]:
        """The design matrix of other records, and whether all of each one's levels are known."""
        parts = [sparse.csr_array(records.design), *(_indicators(t, records) for t in self.terms)]
        levels = records.levels([term.factor for term in self.terms])
        known = np.ones(len(records), bool)
        for term, seen in zip(self.terms, self._seen, strict=True):
            known &= seen[levels[term.factor]]
        return sparse.hstack(parts, "csr"), known


@dataclass(frozen=True)
class LevelErrors:
    """The errors of a solved model's fixed effects and levels."""

    design: LevelDesign
    to_coefficients: sparse.csr_array
    errors: Errors
    n_units: int

    @classmethod
    def of(cls, design: LevelDesign, point: Point) -> "LevelErrors":
        return cls(
            design, point.equations.to_coefficients, point.system, point.equations.Z.shape[1]
        )

    def at_average(self) -> tuple[np.ndarray, np.ndarray]:
        """The covariance of the coefficients of `Records.design`, and their links to the units."""
        rows = self.design.at_average @ self.to_coefficients
        covariances, links = self.errors.of_effects(rows)
        return rows @ covariances.T, links

    def of_records(
        self, records: Records, between: np.ndarray | None = None, owner: np.ndarray | None = None
    ) -> np.ndarray:
        """The error variance that the design's effects add to each record.

        NaN for an unknown level. The records' genetic values have covariance `between[owner]` with
        the training units.
        """
        rows, known = self.design.rows(records)
        return np.where(known, self._of_rows(rows, between, owner), np.nan)

    def of_means(self, unit: np.ndarray) -> np.ndarray:
        """The variance of the error in each unit's weighted mean of the design's effects."""
        records, members = self.design.records, np.flatnonzero(unit >= 0)
        unit, weight = unit[members], records.weight[members]
        shares = weight / np.bincount(unit, weight)[unit]
        means = sparse.csr_array((shares, (unit, members)), (unit.max() + 1, len(records)))
        return self._of_rows(means @ self.design.rows(records)[0])

    def _of_rows(
        self,
        rows: sparse.csr_array,
        between: np.ndarray | None = None,
        owner: np.ndarray | None = None,
    ) -> np.ndarray:
        rows = rows @ self.to_coefficients
        signature = rows @ np.random.default_rng(0).random(rows.shape[1])  # equal for equal rows
        _, first, same = np.unique(signature, return_index=True, return_inverse=True)
        widest = max(rows.shape[1], self.n_units, *(between.shape if between is not None else (1,)))
        added, step = np.empty(rows.shape[0]), max(ENTRIES_AT_ONCE // widest, 16)
        for top in range(0, len(first), step):
            some, members = (
                rows[first[top : top + step]],
                np.flatnonzero(same // step == top // step),
            )
            covariances, links = self.errors.of_effects(some)
            added[members] = some.multiply(covariances).sum(axis=1)[same[members] - top]
            if between is not None and owner is not None:
                targets, place = np.unique(owner[members], return_inverse=True)
                added[members] -= 2 * (links @ between[targets].T)[same[members] - top, place]
        return added
