"""Heritability: the genetic share of a typical record's variance among the training individuals.

With repeated records, `heritability_of_means` is the same share of a typical individual's mean.
"""

from dataclasses import dataclass

import numpy as np

NOISIEST = 10  # times the median; a record that has next to no weight is not typical


def typical_noise(weight: np.ndarray) -> float:
    """The residual variance of a typical record with these weights, in units of var_e."""
    noise = 1 / weight
    return float(np.minimum(noise, NOISIEST * np.median(noise)).mean())


@dataclass(frozen=True)
class Replication:
    """What is known of the single records, after they were averaged for each individual."""

    var_e: float  # of a record of weight 1, from contrasts within individuals
    record_noise: float  # `typical_noise` of the records
    mean_noise: float  # and of the means


def heritability_draws(
    genetic: np.ndarray, var_e: np.ndarray, weight: np.ndarray, replication: Replication | None
) -> dict[str, np.ndarray]:
    """Draws of `var_e` and the heritabilities, for a model with one genetic term.

    `genetic` is the genetic variance among the individuals. If the model was fitted to their means,
    its residual also holds their non-genetic effects, which are reported as `var_individual`.
    """
    rest = var_e * typical_noise(weight)
    if replication is None:
        return {"var_e": var_e, "heritability": genetic / (genetic + rest)}
    within = replication.var_e
    individual = rest - within * replication.mean_noise
    return {
        "var_individual": np.maximum(individual, 0),
        "var_e": np.full(var_e.shape, within),
        "heritability": genetic / (genetic + individual + within * replication.record_noise),
        "heritability_of_means": genetic / (genetic + rest),
    }
