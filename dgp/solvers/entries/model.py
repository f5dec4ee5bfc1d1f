"""The entries as random effects, as fixed effects, or left in the residual."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from dgp.solvers.terms.model import Effect, Model


class Means(NamedTuple):
    values: np.ndarray
    variances: np.ndarray  # of their errors


def entry_design(model: Model) -> sparse.csr_array:
    """Z, the indicators of each record's entry."""
    rows = np.arange(len(model.unit))
    return sparse.csr_array((np.ones(len(rows)), (rows, model.unit)))


def without_entries(model: Model) -> Model:
    return replace(model, unit=np.full(len(model.unit), -1), kernels=[])


def with_fixed_entries(model: Model) -> Model:
    """The model with fixed entries. Their coefficients follow those of `design`."""
    levels = sparse.hstack([entry_design(model), model.levels], "csr")
    return replace(without_entries(model), levels=levels)


def with_random_entries(model: Model, precision: np.ndarray) -> Model:
    """The model with the entries as its first random effect, and so its first parameter."""
    entries = Effect(entry_design(model), lambda: sparse.diags_array(precision, format="csr"))
    return replace(without_entries(model), effects=[entries, *model.effects])
