"""What `auto` found, as rows of the result tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dgp.models.batch import Batch, Columns, TrainingSet
from dgp.models.heritability import heritability_draws
from dgp.models.regions import CREDIBLE_SET
from dgp.solvers.loci.chain import credible_sets

from .loci import LociFit

LISTED = 0.01  # the least inclusion probability of a marker in `effects`


def findings(
    batch: Batch,
    training: TrainingSet,
    sd: float,
    fits: Sequence[LociFit],
    weights: np.ndarray,
    noise: float | None,
    variance_factor: float,
) -> dict[str, Any]:
    """The `parameters`, `effects`, `regions` and `model_size` of a `Fit`. A link has `noise`."""
    rows, shortlist = training.records.individual, fits[0].shortlist
    markers = batch.population.markers
    backgrounds = np.array(
        [fit.genetic * batch.population.variance(fit.background.kernel, rows) for fit in fits]
    )
    loci = [np.var(shortlist.calls @ fit.posterior.draws.T, axis=0).mean() for fit in fits]
    genetic = backgrounds + loci
    samples = [_centred(fit.background.sample()) for fit in fits] if fits[1:] else []
    curved = [0.0, *(_curved_share(sample, samples[0]) for sample in samples[1:])]
    var_g = variance_factor * sd**2 * fits[0].genetic
    var_e = noise or var_g * fits[0].factor.residual
    additive = np.array([variance_factor * sd**2 * genetic[0]]), np.array([var_e])
    shares = heritability_draws(*additive, training.records.weight, training.replication)
    inclusion = weights @ [fit.posterior.inclusion for fit in fits]
    mean = weights @ [fit.posterior.mean for fit in fits]
    squares = weights @ [np.mean(fit.posterior.draws**2, axis=0) for fit in fits]
    sets = credible_sets(inclusion, shortlist.calls, markers.n_markers) if markers else []
    listed, unit = np.flatnonzero(inclusion >= LISTED), sd / shortlist.unit
    effects = {
        "marker": shortlist.markers[listed],
        "effect": unit * mean[listed],
        "sd": unit * np.sqrt(np.maximum(squares - mean**2, 0))[listed],
        "inclusion": np.minimum(inclusion[listed], 1),
    }
    parameters = {"var_g": var_g} | {name: float(draws[0]) for name, draws in shares.items()}
    parameters["large_loci"] = float(len(sets))
    parameters["non_additive"] = float(weights @ (curved * backgrounds) / (weights @ genetic))
    regions = _regions(fits[0], sets, inclusion, mean, float(genetic[0]))
    return {
        "parameters": parameters,
        "effects": effects if len(listed) else None,
        "regions": regions if sets else None,
        "model_size": float(inclusion.sum()),
    }


def _curved_share(kernel: np.ndarray, additive: np.ndarray) -> float:
    """The share of a kernel that is not additive, by regressing its off-diagonal entries."""
    between = np.triu_indices(len(kernel), 1)
    if not (size := additive[between] @ additive[between]) or not kernel.trace() > 0:
        return 0.0
    slope = kernel[between] @ additive[between] / size
    return float(np.clip(1 - slope * additive.trace() / kernel.trace(), 0, 1))


def _centred(matrix: np.ndarray) -> np.ndarray:
    return matrix - matrix.mean(axis=0) - matrix.mean(axis=1, keepdims=True) + matrix.mean()


def _regions(
    fit: LociFit,
    sets: Sequence[np.ndarray],
    inclusion: np.ndarray,
    mean: np.ndarray,
    genetic: float,
) -> Columns:
    members = [fit.shortlist.markers[chosen] for chosen in sets]
    variances = [np.var(fit.shortlist.calls[:, chosen] @ mean[chosen]) for chosen in sets]
    return {
        "kind": [CREDIBLE_SET] * len(sets),
        "first": [markers.min() for markers in members],
        "last": [markers.max() for markers in members],
        "lead": [markers[0] for markers in members],
        "members": members,
        "inclusion": [min(float(inclusion[chosen].sum()), 1.0) for chosen in sets],
        "share": np.minimum(np.array(variances) / genetic, 1),
    }
