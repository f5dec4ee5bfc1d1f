"""From the draws of all chains to estimates, intervals and a verdict on convergence."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dgp.models.batch import Arrays, Note
from dgp.models.predictors import NORMAL_95, TAILS
from dgp.solvers.gibbs.diagnostics import from_draws

RHAT_LIMIT, ESS_LIMIT, EFFECT_RHAT_LIMIT = 1.05, 100, 1.2
VALUES_AT_ONCE = 2**20


def summarise(scalars: Arrays, checked: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The fields of a `Fit` that describe its chains.

    `scalars` are (chains, draws). `checked` holds the (2, quantities) R-hat and ESS of
    `predictions` and perhaps of `effects`.
    """
    of_scalars = from_draws(np.array(list(scalars.values())))
    rows = dict(zip(scalars, of_scalars.T, strict=True))
    for name, values in checked.items():
        defined = values[:, ~np.isnan(values).any(axis=0)]
        for end, reduce in (("min", np.min), ("mean", np.mean), ("max", np.max)):
            rows[f"{name}_{end}"] = reduce(defined, axis=1) if defined.size else values[:, 0]
    rhat, ess = np.array(list(rows.values())).T
    return {
        "parameters": {name: float(draws.mean()) for name, draws in scalars.items()},
        "standard_errors": {name: float(draws.std()) for name, draws in scalars.items()},
        "diagnostics": {"quantity": list(rows), "rhat": rhat, "ess": ess},
        "notes": _verdict(
            np.hstack([of_scalars, checked["predictions"]]),
            checked.get("effects"),
            scalars["var_e"].size,
        ),
    }


def _verdict(main: np.ndarray, effects: np.ndarray | None, n_draws: int) -> list[Note]:
    rhat, ess = main
    if np.isnan(rhat).all() or (rhat > RHAT_LIMIT).any() or (ess < ESS_LIMIT).any():
        cure = (
            "iterations and burn_in" if n_draws >= 4 * ESS_LIMIT else "iterations, chains or draws"
        )
        message = (
            f"the chains have not converged (R-hat above {RHAT_LIMIT} or an effective sample size "
            f"below {ESS_LIMIT}); raise {cure}"
        )
    elif effects is not None and (effects[0] > EFFECT_RHAT_LIMIT).any():
        message = (
            f"the predictions have converged, but some marker effects have not (R-hat above "
            f"{EFFECT_RHAT_LIMIT}); raise iterations or chains before reading single effects"
        )
    else:
        return []
    return [Note("not_converged", message)]


def certainty(var_g: np.ndarray) -> float:
    """`Prediction.certainty`: the squared mean of the genetic SD's draws over their mean square.

    A prediction's accuracy is proportional to the genetic SD. Without this factor, a few draws of a
    large variance would give a high reliability to a trait that is most likely not heritable.
    """
    return float(np.sqrt(np.maximum(var_g, 0)).mean() ** 2 / (var_g.mean() or 1))


def predictive_interval(means: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The 5th and 95th percentiles of equal mixtures of normals, from (draws, records) moments."""
    bounds, step = np.empty((2, means.shape[1])), max(VALUES_AT_ONCE // len(means), 1)
    for left in range(0, means.shape[1], step):
        some = slice(left, left + step)
        sds = np.sqrt(variances[:, some])
        bounds[:, some] = -_upper_tail(-means[:, some], sds), _upper_tail(means[:, some], sds)
    return bounds[0], bounds[1]


def _upper_tail(means: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """The mixtures' 95th percentiles, by Newton's method with bisection as a safeguard."""
    from scipy.special import ndtr

    percentiles = means + NORMAL_95 * sds
    low, high = percentiles.min(axis=0), percentiles.max(axis=0)
    spread = np.sqrt(means.var(axis=0) + np.mean(sds**2, axis=0))
    bound = np.clip(means.mean(axis=0) + NORMAL_95 * spread, low, high)
    open_ = np.arange(len(bound))
    for _ in range(60):
        at, sd = bound[open_], sds[:, open_]
        z = (at - means[:, open_]) / sd
        excess = ndtr(z).mean(axis=0) - TAILS[1]
        density = np.mean(np.exp(-0.5 * z * z) / sd, axis=0) / np.sqrt(2 * np.pi)
        low, high = np.where(excess < 0, at, low), np.where(excess < 0, high, at)
        to = at - excess / np.maximum(density, 1e-12 / spread[open_])
        bound[open_] = np.where((low <= to) & (to <= high), to, (low + high) / 2)
        far = np.abs(excess) > 1e-4  # the last step squares what is left
        open_, low, high = open_[far], low[far], high[far]
        if not len(open_):
            break
    return bound
