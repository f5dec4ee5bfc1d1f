"""What a model holds: all that is saved, and all that scoring candidates reads."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dgp.study.transforms import OrderedQuantile

from .panel import Panel

if TYPE_CHECKING:
    from dgp.models.batch import Predictor


@dataclass(frozen=True)
class TraitModel:
    """Everything here is on the scale of the transform, if there is one."""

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
    predictor: Predictor
    # Under a transform: the training individuals' mean `gebv` and `genetic`, once it is undone.
    centres: tuple[float, ...] | None


@dataclass(frozen=True, repr=False)
class Contents:
    provenance: dict[str, Any]
    traits: tuple[TraitModel, ...]
    panel: Panel
    training_calls: np.ndarray | None  # (markers, individuals), if a predictor needs a kernel

    def __post_init__(self) -> None:
        by_marker = [
            self.training_calls,
            *(a for t in self.traits for a in (t.effects, t.structure)),
        ]
        if any(len(array) != len(self.panel) for array in by_marker if array is not None):
            raise ValueError("its arrays do not suit its markers")
