"""REML with the entries random, which uses every plot and not only the replicated ones."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dgp.solvers.terms.choice import Solver
from dgp.solvers.terms.model import Covariance, Model
from dgp.solvers.terms.search import Search

from .model import with_random_entries, without_entries

SPARSE = Solver("effects first")  # with no units, nothing in it is dense


class Variances(NamedTuple):
    parameters: np.ndarray  # of the model without its entries
    heritability: float


def of_replicated(model: Model, solver: Solver) -> Variances:
    """The heritability is that of Cullis et al. (2006): 1 - v / (2 var_g).

    v is the mean error variance of a difference of two BLUPs. Beside a fixed intercept, that
    makes it var_g tr(Z'PZ) / (entries - 1).
    """
    ones = np.ones(model.unit.max() + 1)
    if solver.name == "krylov":
        model = replace(model, kernels=[Covariance(ones, 1)])
    else:
        model = with_random_entries(model, ones)
    optimum = Search(model, solver).optimum()
    var_g, trace = optimum.point.parameters[0], optimum.point.system.traces()[0]
    heritability = 0.0 if optimum.at_bound[0] else min(var_g * trace / (len(ones) - 1), 1.0)
    return Variances(optimum.point.parameters[1:], float(heritability))


def of_unreplicated(model: Model) -> Variances:
    """The variances without replicates, where the entries' variance is part of the residual's."""
    return Variances(Search(without_entries(model), SPARSE).optimum().point.parameters, np.nan)
