"""Every prior on marker effects, in one form. The response has variance 1.

    β_j ~ N(0, ξ_j slab) with probability π, else N(0, ξ_j spike).

A prior says three things: the law of the local scales ξ_j, how `slab` and `spike` follow from the
hyper-parameters, and their density. The hyper-parameters are held as (log T, logit π, logit ρ). T
is the variance that all markers together explain a priori, so π and ρ can move a long way with the
fit unchanged. Variances here are M times a marker's, with M the sum of the markers' variances.

CLASSES has a fourth, logit τ. There ρ is the large class's share of the slab, and τ the middle
one's share of the rest. Under a Dirichlet prior on the shares, π, ρ and τ are independent betas.
"""

from typing import NamedTuple

import numpy as np
from numpy import exp, inf, log

from dgp.solvers.simd.lanes import Lanes, inlined, routine
from dgp.solvers.simd.vectors import absolute, sqrt, where

from .classes import MIDDLE_SCALE, SMALL_SCALE
from .random import chi_square, reciprocal_inverse_gaussian

STUDENT, NORMAL, LAPLACE, POLYGENIC, CLASSES = range(5)
# The weak prior: T / (T + σe²) is beta with these shapes, and σe² is all but uniform in the log.
# A uniform one would claim a heritability of 0.15 for 200 records of noise.
WEAK_SHAPES = (0.2, 1.0)
WEAK_RESIDUAL_SCALE = 0.02
LEAST_LOG_ODDS = -8.0  # of that share, which spares the chains a long and empty tail
LIABILITY_SHAPES = (0.5, 1.0)  # classes say less than measurements, so the prior counts for more
MOST_LIABILITY_TOTAL = 19.0  # a heritability of 0.95
Pair = tuple[float, float]
Hyper = tuple[float, float, float, float]


class Prior(NamedTuple):
    family: int
    n_free: int  # how many of T, π, ρ and τ are in use
    explained: float  # r, the share of the variance that the markers explain a priori
    residual_df: float
    df: float = 5.0
    shape: float = 1.1
    spike: float = 0.0  # ν₀, as a share of the slab
    inclusion: Pair = (1.0, 1.0)  # π's beta shapes; for POLYGENIC, its bounds
    heritability: Pair = (1.0, 1.0)  # beta shapes
    sparse_share: Pair = (1.0, 1.0)  # ρ's beta shapes
    weak: bool = False
    middle_share: Pair = (1.0, 1.0)  # τ's
    slab_ratio: float = 1.0  # for CLASSES, the slab over the genetic variance that scales it
    most_log_total: float = inf

    def weakened(self) -> "Prior":
        """A copy with the weak prior on the variances. That of σe² has scale (df + 2)(1 - r)."""
        explained = 1 - WEAK_RESIDUAL_SCALE / 2
        return self._replace(
            weak=True, heritability=WEAK_SHAPES, explained=explained, residual_df=0.0
        )

    def for_liabilities(self) -> "Prior":
        """With σe² = 1. Markers can separate any classes, so no data bound T from above."""
        shapes = LIABILITY_SHAPES if self.weak else self.heritability
        return self._replace(heritability=shapes, most_log_total=float(log(MOST_LIABILITY_TOTAL)))


@inlined
def expit(x: float) -> float:
    return 1 / (1 + exp(-x))


@inlined
def log_beta(logit: float, shapes: Pair) -> float:
    return shapes[0] * log(expit(logit)) + shapes[1] * log(expit(-logit))


@inlined
def _log_gamma(x: float, shape: float) -> float:
    """The log density of log x, up to a constant, for a gamma variable x whose mode is 1."""
    return shape * log(x) - (shape - 1) * x


@routine
def class_shares(hyper: Hyper) -> tuple[float, float, float]:
    """The shares of the small, the middle and the large class within the slab."""
    rest = expit(-hyper[2])
    return rest * expit(-hyper[3]), rest * expit(hyper[3]), expit(hyper[2])


@routine
def _mean_class_scale(hyper: Hyper) -> float:
    small, middle, large = class_shares(hyper)
    return small * SMALL_SCALE + middle * MIDDLE_SCALE + large


@routine
def mixture(prior: Prior, hyper: Hyper) -> tuple[float, float, float]:
    """π, slab and spike."""
    total, pi = exp(hyper[0]), expit(hyper[1]) if prior.n_free > 1 else 1.0
    if prior.family == POLYGENIC:  # u ~ N(0, vG) is a small normal effect of every marker
        spike = total * expit(-hyper[2])
        return pi, spike + total * expit(hyper[2]) / pi, spike
    if prior.family == CLASSES:
        total = total / _mean_class_scale(hyper)
    slab = total / (pi + prior.spike * (1 - pi))
    return pi, slab, prior.spike * slab


@routine
def hyper_of(prior: Prior, now: Hyper, logit: float, slab: float, spike: float) -> Hyper:
    """The inverse of `mixture`, with the classes' shares as they are `now`."""
    sparse = expit(logit) * (slab - spike)
    if prior.family == CLASSES:
        return log(sparse * _mean_class_scale(now)), logit, now[2], now[3]
    rho = log(sparse / spike) if prior.family == POLYGENIC else 0.0
    return log(sparse + spike), logit, rho, now[3]


@routine
def log_density(prior: Prior, hyper: Hyper, residual: float) -> float:
    """The log prior density of the hyper-parameters as they are stored, given σe²."""
    if hyper[0] > prior.most_log_total:
        return -inf
    pi, slab, _ = mixture(prior, hyper)
    a, b = prior.inclusion
    density, usual = 0.0, exp(hyper[0])  # what the markers explain where π is at its prior mean
    if prior.family == POLYGENIC:
        density = log_beta(hyper[2], prior.sparse_share) + log(expit(-hyper[1]))
        density = density if a < pi < b else -inf
    elif prior.family == CLASSES:
        density = log_beta(hyper[1], (a, b)) + log_beta(hyper[2], prior.sparse_share)
        density, usual = density + log_beta(hyper[3], prior.middle_share), slab / prior.slab_ratio
    elif prior.n_free > 1:
        density, usual = log_beta(hyper[1], (a, b)), slab * (a + prior.spike * b) / (a + b)
    if prior.weak or prior.family == POLYGENIC:
        odds = log(usual / residual)
        # The classes' scale says little of T, since their shares span orders of magnitude.
        bounded = hyper[0] - log(residual) if prior.family == CLASSES else odds
        too_low = prior.weak and bounded < LEAST_LOG_ODDS
        return -inf if too_low else density + log_beta(odds, prior.heritability)
    if prior.family == LAPLACE:  # λ² = 2 σe² / slab
        return _log_gamma(residual / slab * prior.explained / (1 - prior.explained), prior.shape)
    ratio = usual / prior.explained
    if prior.family in (NORMAL, CLASSES):
        return density - prior.df / 2 * log(ratio) - (prior.df + 2) / (2 * ratio)
    return density + _log_gamma(ratio, prior.shape)


@inlined
def local_scale(prior: Prior, streams: np.ndarray, effect: Lanes, variance: Lanes) -> Lanes:
    """A draw of ξ given an effect that is N(0, ξ variance), for STUDENT and LAPLACE."""
    if prior.family == LAPLACE:  # ξ ~ Exp(1)
        return reciprocal_inverse_gaussian(streams, absolute(effect) / sqrt(2.0 * variance))
    seen = variance > 0.0  # ξ ~ (df + 2) / χ²(df), and a point mass says nothing of it
    squares = prior.df + 2 + where(seen, effect * effect / variance, 0.0)
    return squares / chi_square(streams, where(seen, prior.df + 1, prior.df))
