"""The moves of the hyper-parameters and the residual variance.

Given thousands of effects and indicators, their variance and π are known to a percent or so, and
drawing them from those conditionals alone crawls. These Metropolis moves cover for one another:

- `propose` and `decide` enclose a sweep that hands the markers over to new values one by one, each
  with its effect and indicator integrated out. The sweep is kept or undone by the product of the
  markers' evidence ratios, as in annealed importance sampling.
- `stretch` multiplies every effect by one factor, and T by its square.
- `rescale` and `given_effects` are the plain conditional steps. They are quick when the effects are
  few, or well determined by the data.
"""

from math import exp, log, sqrt

import numpy as np

from dgp.solvers.simd import lanes
from dgp.solvers.simd.lanes import Lanes, every, inlined, routine
from dgp.solvers.simd.vectors import absolute, where

from .design import Rows
from .priors import (
    CLASSES,
    POLYGENIC,
    Hyper,
    Prior,
    class_shares,
    expit,
    hyper_of,
    log_density,
    mixture,
)
from .random import chi_square, normal, uniform
from .state import (
    HYPER_ROWS,
    LARGE,
    MIDDLE,
    ODDS,
    PI,
    PRECISION,
    SLAB,
    SMALL,
    SPIKE,
    Data,
    Effects,
    Scalars,
    Scratch,
    less_fixed,
    prior_variance,
)
from .widths import count_vectors, get, put

ACCEPTANCE = 0.6  # above the usual, because a refusal wastes a sweep and turns the walk around


@inlined
def of_lane(hyper: np.ndarray, lane: int) -> Hyper:
    return hyper[0, lane], hyper[1, lane], hyper[2, lane], hyper[3, lane]


@inlined
def total_moved(hyper: np.ndarray, lane: int, step: float) -> Hyper:
    total, pi, rho, tau = of_lane(hyper, lane)
    return total + step, pi, rho, tau


@inlined
def _anchored(scalars: Scalars, lane: int, log_total: float) -> float:
    """The log prior density of a threshold model's cuts and fixed effects, given log T."""
    variance = 1 + exp(log_total)
    return -(scalars.anchors[0, lane] * log(variance) + scalars.anchors[1, lane] / variance) / 2


@routine
def _metropolis(prior: Prior, scalars: Scalars, lane: int, to: Hyper, margin: float) -> bool:
    """Move a lane's hyper-parameters, unless their log density falls by more than `margin`."""
    residual = scalars.residual_variance[lane]
    now = log_density(prior, of_lane(scalars.hyper, lane), residual)
    if scalars.anchors[0, lane]:
        margin += _anchored(scalars, lane, to[0]) - _anchored(scalars, lane, scalars.hyper[0, lane])
    taken = now - log_density(prior, to, residual) < margin
    if taken:
        for row in range(HYPER_ROWS):
            scalars.hyper[row, lane] = to[row]
    return taken


@routine
def describe(
    prior: Prior, hyper: np.ndarray, residual: np.ndarray, data: Data, out: np.ndarray
) -> None:
    """Write each lane's mixture."""
    for lane in range(out.shape[1]):
        pi, slab, spike = mixture(prior, of_lane(hyper, lane))
        out[SLAB, lane] = slab / data.marker_variance[lane]
        out[SPIKE, lane] = spike / data.marker_variance[lane]
        out[PI, lane], out[ODDS, lane], out[PRECISION, lane] = pi, 1 / pi - 1, 1 / residual[lane]
        if prior.family == CLASSES:
            shares = class_shares(of_lane(hyper, lane))
            out[SMALL, lane], out[MIDDLE, lane], out[LARGE, lane] = shares


@routine
def propose(scalars: Scalars, scratch: Scratch, which: int) -> None:
    """A guided walk (Gustafson 1998): it keeps its heading until a step is refused."""
    put(scratch.numbers, 0, 1.0 + 0.3 * absolute(normal(scalars.streams)))
    for lane in range(scratch.numbers.shape[1]):
        for k in range(HYPER_ROWS):
            step = scalars.stride[k, lane] * scratch.numbers[0, lane] if k == which else 0.0
            scratch.proposed[k, lane] = scalars.hyper[k, lane] + step


@routine
def decide(
    prior: Prior, scalars: Scalars, scratch: Scratch, which: int, gain: Lanes, tuning: float
) -> Lanes:
    """Take or refuse each lane's proposal, and return where it was taken."""
    numbers = scratch.numbers
    put(numbers, 0, gain)
    put(numbers, 1, uniform(scalars.streams))
    for lane in range(numbers.shape[1]):
        margin = np.float64(numbers[0, lane]) - log(numbers[1, lane])
        taken = _metropolis(prior, scalars, lane, of_lane(scratch.proposed, lane), margin)
        stride = scalars.stride[which, lane] * exp(tuning * (taken - ACCEPTANCE))
        scalars.stride[which, lane] = max(-2.0, min(2.0, stride if taken else -stride))
        numbers[0, lane] = taken
    return get(numbers, 0) > 0.0


@routine
def stretch(
    prior: Prior, rows: Rows, data: Data, value: np.ndarray, scalars: Scalars, numbers: np.ndarray
) -> None:
    """Scale all effects by one factor, proposed by regressing y on the genetic values."""
    squares = products = every(0.0)
    for i in range(len(rows.residual)):
        genetic = less_fixed(data, scalars.fixed, i) - get(rows.residual, i)
        weighted = genetic * get(rows.weights, rows.kind[i])
        squares += weighted * genetic
        products += weighted * get(rows.residual, i)
    put(numbers, 0, 1.0 + products / squares)
    put(numbers, 1, squares)
    put(numbers, 2, normal(scalars.streams))
    put(numbers, 3, uniform(scalars.streams))
    for lane in range(numbers.shape[1]):
        sd = sqrt(scalars.residual_variance[lane] / numbers[1, lane])
        factor = numbers[0, lane] + sd * numbers[2, lane]
        to = total_moved(scalars.hyper, lane, 2 * log(factor))
        margin = -log(factor * numbers[3, lane])
        numbers[0, lane] = factor if _metropolis(prior, scalars, lane, to, margin) else 1.0
    factors = get(numbers, 0)
    for v in range(count_vectors(value)):
        lanes.put(value, v, lanes.get(value, v) * factors)
    for i in range(len(rows.residual)):
        genetic = less_fixed(data, scalars.fixed, i) - get(rows.residual, i)
        put(rows.residual, i, get(rows.residual, i) + (1.0 - factors) * genetic)


@routine
def rescale(
    prior: Prior, effects: Effects, scalars: Scalars, now: np.ndarray, numbers: np.ndarray
) -> None:
    """Move T with the effects held. `now` is the mixture before the move."""
    count = squares = every(0.0)
    for j in range(len(effects.value)):
        variance = prior_variance(now, get(effects.included, j) > 0.0) * get(effects.scale, j)
        value, seen = get(effects.value, j), variance > 0.0
        count += where(seen, 1.0, 0.0)
        squares += where(seen, value * value / variance, 0.0)
    put(numbers, 0, count)
    put(numbers, 1, squares)
    put(numbers, 2, normal(scalars.streams))
    put(numbers, 3, uniform(scalars.streams))
    for lane in range(numbers.shape[1]):
        step = 3 * numbers[2, lane] / sqrt(numbers[0, lane] + 1)
        gain = (numbers[1, lane] * (1 - exp(-step)) - numbers[0, lane] * step) / 2
        to = total_moved(scalars.hyper, lane, step)
        _metropolis(prior, scalars, lane, to, gain - log(numbers[3, lane]))


@routine
def given_effects(
    prior: Prior, data: Data, effects: Effects, scalars: Scalars, numbers: np.ndarray
) -> None:
    """Move π with both variances held, and then the slab alone if the spike is not tied to it."""
    count = squares = every(0.0)
    for j in range(len(effects.value)):
        count += get(effects.included, j)
        squares += get(effects.included, j) * get(effects.value, j) * get(effects.value, j)
    put(numbers, 0, count)
    put(numbers, 1, squares * get(data.marker_variance, 0))
    for turn in range(2 if prior.family == POLYGENIC else 1):
        put(numbers, 2, normal(scalars.streams))
        put(numbers, 3, uniform(scalars.streams))
        for lane in range(numbers.shape[1]):
            inside = np.float64(numbers[0, lane])
            outside, logit = len(effects.value) - inside, scalars.hyper[1, lane]
            now = of_lane(scalars.hyper, lane)
            _, slab, spike = mixture(prior, now)
            if turn == 0:
                step = 2 * numbers[2, lane] * sqrt(1 / (inside + 1) + 1 / (outside + 1))
                gain = inside * step + (inside + outside) * log(
                    expit(-logit - step) / expit(-logit)
                )
                to = hyper_of(prior, now, logit + step, slab, spike)
            else:
                moved = spike + (slab - spike) * exp(3 * numbers[2, lane] / sqrt(inside + 1))
                gain = (inside * log(slab / moved) + numbers[1, lane] * (1 / slab - 1 / moved)) / 2
                to = hyper_of(prior, now, logit, moved, spike)
            _metropolis(prior, scalars, lane, to, gain - log(numbers[3, lane]))


@routine
def draw_residual_variance(
    prior: Prior, rows: Rows, data: Data, scalars: Scalars, numbers: np.ndarray
) -> None:
    """Draw σe² by conjugacy, with a Metropolis test if the effects' prior involves it."""
    squares = every((prior.residual_df + 2) * (1 - prior.explained))
    for i in range(len(rows.residual)):
        e = get(rows.residual, i)
        squares += e * e * get(rows.weights, rows.kind[i])
    df = get(data.n_records, 0) + prior.residual_df
    put(numbers, 0, squares / chi_square(scalars.streams, df))
    put(numbers, 1, uniform(scalars.streams))
    for lane in range(numbers.shape[1]):
        hyper, drawn = of_lane(scalars.hyper, lane), np.float64(numbers[0, lane])
        ratio = log_density(prior, hyper, drawn)
        ratio -= log_density(prior, hyper, scalars.residual_variance[lane])
        if log(numbers[1, lane]) < ratio or not drawn < np.inf:  # a fault must not be hidden
            scalars.residual_variance[lane] = drawn
