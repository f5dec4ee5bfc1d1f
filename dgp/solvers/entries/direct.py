"""Exact means and errors, from a sparse factorisation that includes the entries."""

import numpy as np

from dgp.solvers.terms.effects_first import Absorbed
from dgp.solvers.terms.model import Equations, Model, Prior

from .model import Means, with_fixed_entries, with_random_entries


def blues(model: Model, parameters: np.ndarray) -> Means:
    """The means with the entries as fixed effects. All their differences must be estimable."""
    equations = Equations(with_fixed_entries(model))
    system, share = Absorbed(Prior(equations, parameters)), model.weight / model.weight.sum()
    first, entry_share = model.design.shape[1], np.bincount(model.unit, share)
    # A row picks an entry's effect, or nothing for an entry that the other effects imply.
    entries = equations.to_coefficients[first : first + len(entry_share)]
    average = share @ equations.T - entry_share @ entries
    effects = system.without(equations.residuals[:, None])[0][:, 0] + equations.offset
    with_average = system.factor.solve(average[:, None])[:, 0]
    variances = entries @ (system.factor.inverse_diagonal() + 2 * with_average)
    return Means(entries @ effects + average @ effects, variances + average @ with_average)


def against_other_plots(model: Model, parameters: np.ndarray) -> Means:
    """For entries of one plot each: the plot, less what the other plots predict of its place.

    With the entries fixed, no plot would say anything of the design. The difference is
    (P y)ᵢ / Pᵢᵢ, which is a BLUP over its reliability, for any part of the residual taken as the
    entry's effect. The factor 1 - share leaves plots as they are where there is no design.
    """
    weight, count = np.bincount(model.unit, model.weight), len(model.effects)
    half = parameters[count] / 2
    equations = Equations(with_random_entries(model, weight))
    halved = np.concatenate([[half], parameters[:count], [half], parameters[count + 1 :]])
    system = Absorbed(Prior(equations, halved))
    entries = slice(len(equations.kept), len(equations.kept) + len(weight))
    blups = system.without(equations.residuals[:, None])[0][entries, 0]
    reliability = 1 - system.factor.inverse_diagonal()[entries] * weight / half
    scale = (1 - weight / weight.sum()) / reliability
    mean = np.average(model.response, weights=model.weight)
    return Means(mean + scale * blups, scale * half / weight)
