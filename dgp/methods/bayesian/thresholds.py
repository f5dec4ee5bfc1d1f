"""Rescaling the chains of a threshold model, so that one link serves all draws.

A record's probabilities come from one set of cuts and the interval of its liability. From draw to
draw the cuts shift together, and that interval must include this error. The SD of the liabilities
also changes and scales everything with it, which says nothing about a class and must not widen the
interval.
"""

from dataclasses import replace

import numpy as np

from dgp.models.batch import Arrays, Fit
from dgp.solvers.gibbs.schedule import Schedule


def on_one_scale(chains: Arrays, schedule: Schedule) -> dict[str, np.ndarray]:
    """The chains with liabilities of one SD, and the cuts' common error as a last fixed effect.

    That SD leaves the mean size of the genetic values as it was, so the mean effects still hold.
    """
    sd = np.sqrt(1 + chains["genetic_variance"])[..., None]
    factor = np.average(sd, weights=np.sqrt(sd**2 - 1 + 1e-12) / sd) / sd
    cuts, single = chains["cuts"] * factor, factor.astype(np.float32)
    errors, certainties = cuts - cuts.mean(axis=(0, 1)), 1 / (cuts.var(axis=(0, 1)) + 1e-12)
    shift = np.average(errors, axis=2, weights=certainties, keepdims=True)
    fixed = np.concatenate([chains["fixed_draws"] * factor, -shift], axis=2)
    return {
        **chains,
        "cuts": cuts,
        "fixed": fixed.mean(axis=1),
        "fixed_draws": fixed,
        "genetic": chains["genetic"] * single,
        "effect_draws": chains["effect_draws"] * single[:, schedule.effect_draws],
        "residual_variance": factor[..., 0] ** 2,
    }


def threshold_draws(chains: Arrays) -> dict[str, np.ndarray]:
    """Each threshold's (chains, draws), by name. A continuous trait has none."""
    cuts = np.moveaxis(chains["cuts"], 2, 0) if "cuts" in chains else ()
    return {f"threshold_{k}": draws for k, draws in enumerate(cuts, 1)}


def with_link(fit: Fit, rescaled: Arrays) -> Fit:
    """The fit with its link, from which the thresholds are reported, as for every method."""
    from dgp.solvers.links import Probit

    own = {name: value for name, value in fit.parameters.items() if "threshold" not in name}
    return replace(fit, link=Probit(rescaled["cuts"].mean(axis=(0, 1))), parameters=own)
