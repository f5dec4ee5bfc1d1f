"""The contents of a model: everything that is saved, and that scoring candidates reads."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from dgp.study.matching import positions
from dgp.study.transforms import OrderedQuantile

from .panel import Panel

if TYPE_CHECKING:
    from dgp.formats.tables.maps import MarkerMap
    from dgp.models.batch import Predictor
    from dgp.models.outcomes import Outcome
    from dgp.relationships.genomic.kinds import Kernel
    from dgp.study.ancestry import Ancestry
    from dgp.study.pedigree import Pedigree


Values = dict[str, np.ndarray]  # columns of the list, such as `gebv`, by individual


@dataclass(frozen=True)
class Individuals:
    """The training population, and then anyone else in its matrix or its pedigree."""

    ids: np.ndarray
    # Their `Panel.call_sums`, or NaN for one that has no genotypes.
    called: np.ndarray
    squares: np.ndarray


@dataclass(frozen=True)
class HybridParents:
    """The parents of a model's individuals, when those are hybrids."""

    ids: np.ndarray
    pools: np.ndarray  # the column that each parent is in, or "" if they are one pool
    pairs: np.ndarray  # (hybrids, 2), as positions among them
    kinship: np.ndarray
    calls: np.ndarray | None  # (markers, parents)


@dataclass(frozen=True)
class Phenotyped:
    """A summary of each of the model's `Individuals`' records of one trait."""

    n_records: np.ndarray
    adjusted_mean: np.ndarray  # in the trait's units, even under a transform
    individual_effect: np.ndarray  # the part of `genetic` that only its own records show


@dataclass(frozen=True)
class OnPedigree:
    """What reliabilities need, for a predictor whose kernel is A or H."""

    kernel: Kernel
    is_exact: bool  # whether it has its own errors, and so reads the kernel's entries
    # Otherwise errors are approximated from `precision`: each member's records', times `var_g`.
    var_g: float
    precision: np.ndarray | None
    # The exact PEV and prior variance of everyone in the pedigree, if the fit could afford them.
    errors: np.ndarray | None = None


@dataclass(frozen=True)
class TraitModel:
    """One trait's fitted model. Its numbers are on the scale of the transform, if there is one."""

    name: str
    method: dict[str, Any]  # as in a sweep's `methods`
    n_individuals: int
    n_records: int
    parameters: dict[str, float]
    notes: tuple[str, ...]
    transform: OrderedQuantile | None
    # A candidate's record has the training records' mean covariates and their median weight.
    design: np.ndarray
    weight: float
    baseline: float  # the prediction for a genetic value of 0
    effects: np.ndarray | None  # per allele copy, if the model is linear in the markers
    # What principal components among the covariates add to the predictor's values, per allele copy.
    structure: np.ndarray | None
    predictor: Predictor | None  # None for a fit on a relationship matrix, which has `values`
    # Under a transform: the training individuals' mean `gebv` and `genetic`, once it is undone.
    centres: tuple[float, ...] | None
    phenotyped: Phenotyped | None  # None where the model has no `individuals`
    # The values of the model's individuals (or NaN), unless its genotypes give them.
    values: Values | None
    # `Fit.effects`, where it adds to `effects`: some markers' `effect`, `sd` and `inclusion`.
    loci: dict[str, np.ndarray] | None
    regions: dict[str, np.ndarray] | None  # the columns of a run's `regions` table
    tables: dict[str, dict[str, np.ndarray]] | None = field(default=None, kw_only=True)  # the fit's

    outcome: Outcome | None = field(default=None, kw_only=True)  # of a class or a count

    @property
    def scale(self) -> float:
        """The factor from `effects` to those of `gebv`, which differ under a calibration."""
        return self.outcome.scale if self.outcome else 1.0

    @property
    def is_a_sum(self) -> bool:
        """Whether marker effects alone give `predicted`. A probability needs its error too."""
        return self.effects is not None and not self.outcome

    @property
    def environments(self) -> list[str]:
        """The environments for which it has separate values."""
        table = (self.tables or {}).get("environment_means")
        return table["environment"].tolist() if table else []

    on_pedigree: OnPedigree | None = field(default=None, kw_only=True)


@dataclass(frozen=True, repr=False)
class Contents:
    provenance: dict[str, Any]
    traits: tuple[TraitModel, ...]
    panel: Panel
    training_calls: np.ndarray | None  # (markers, individuals), if a predictor needs a kernel
    individuals: Individuals | None  # None in a model that was saved without IDs
    marker_map: MarkerMap | None = field(default=None, kw_only=True)  # the data set's `map`
    parents: HybridParents | None = field(default=None, kw_only=True)
    pedigree: Pedigree | None = field(default=None, kw_only=True)
    ancestry: Ancestry | None = field(default=None, kw_only=True)  # if a trait is on the pedigree

    def __post_init__(self) -> None:
        by_marker = [
            self.training_calls,
            *(a for t in self.traits for a in (t.effects, t.structure)),
        ]
        if any(len(array) != len(self.panel) for array in by_marker if array is not None):
            raise ValueError("its arrays do not suit its markers")
        by_individual = list(vars(self.individuals).values()) if self.individuals else []
        for trait in self.traits:
            by_individual += vars(trait.phenotyped).values() if trait.phenotyped else ()
            by_individual += (trait.values or {}).values()
        if len(set(map(len, by_individual))) > 1:
            raise ValueError("its arrays do not suit its individuals")

    def known(self, ids: np.ndarray) -> np.ndarray:
        """Where each of these IDs is among the model's individuals, or -1."""
        return positions(ids, self.individuals.ids) if self.individuals else np.full(len(ids), -1)
