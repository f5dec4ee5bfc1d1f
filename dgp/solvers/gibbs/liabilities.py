"""The liability step, which makes the marker model a threshold model for ordered classes.

A record's class is the number of cuts below its liability y = Qb + Zβ + e, with e ~ N(0, 1). The
cuts take the intercept's place. Given the liabilities, the other steps are those of a continuous
trait (Albert and Chib 1993).

Given the liabilities, however, a cut has next to no room, and the scale and the effect of a level
without cases have little. So three Metropolis moves come first, which integrate them out:

- β is multiplied by g and T by g², and the cuts and b grow as √(1 + T) does.
- All cuts are shifted together, or else one entry of b is.
- Every other cut is moved. No class lies between two of them, so each is taken or refused alone.

A priori the cuts are ordered draws from N(0, 1 + T), which makes all shares of the classes equally
likely, and b_k ~ N(0, (1 + T) / precision_k). Neither then says anything about T.
"""

from math import exp, sqrt

import numpy as np

from dgp.solvers.simd import lanes
from dgp.solvers.simd.lanes import Lanes, every, inlined, routine
from dgp.solvers.simd.vectors import where

from .design import Rows
from .hyper import of_lane, total_moved
from .priors import Prior, log_density
from .random import normal, normal_quantile, uniform, uniform_where
from .state import FAR, FIRST_CUT, GENETIC, LOCATION, STEP, Data, Liabilities, Scalars, less_fixed
from .truncated import log_chance, quantile_between, share_above, upper_tail
from .widths import count_vectors, get, put

ACCEPTANCE = 0.44
# A liability's correlation with the one before, as the normal score of its place in its interval.
OVERRELAX = -0.7
SCALE, SHIFT, FIRST_FIXED = range(3)  # the rows of `Liabilities.strides`


@inlined
def _trained(rows: Rows, i: int) -> Lanes:
    return get(rows.weights, rows.kind[i]) > 0.0


@inlined
def _interval(latent: Liabilities, point: np.ndarray, i: int) -> tuple[Lanes, Lanes, Lanes]:
    """Record i's linear predictor at a point, and the bounds that its class sets on its error."""
    fitted = get(point, GENETIC) * get(latent.genetic, i) + get(point, STEP) * get(latent.column, i)
    fitted += get(point, LOCATION) * get(latent.located, i)
    position, low, high = get(latent.classes, i), every(-FAR), every(FAR)
    for k in range(len(point) - FIRST_CUT):
        cut, above = get(point, FIRST_CUT + k), position > k
        low, high = where(above, cut, low), where(above | (cut > high), high, cut)
    return fitted, low - fitted, high - fitted


@routine
def _log_chances(latent: Liabilities, point: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        _, low, high = _interval(latent, point, i)
        put(out, i, log_chance(low, high))


@routine
def _gain(rows: Rows, latent: Liabilities, lowest: float, highest: float) -> Lanes:
    """The log likelihood of the proposal less that of the point, in the classes between these."""
    gain = every(0.0)
    for i in range(len(latent.classes)):
        position = get(latent.classes, i)
        counted = _trained(rows, i) & (position > lowest) & (position < highest)
        gain += where(counted, get(latent.proposed_chances, i) - get(latent.chances, i), 0.0)
    return gain


@routine
def _restart(latent: Liabilities) -> None:
    for row in range(len(latent.point)):
        put(latent.proposal, row, get(latent.point, row))


@routine
def _judge(rows: Rows, latent: Liabilities, streams: np.ndarray, numbers: np.ndarray) -> None:
    """Take the proposal or not. Row 0 of `numbers` has the gain in log prior, then the verdict."""
    _log_chances(latent, latent.proposal, latent.proposed_chances)
    gain = _gain(rows, latent, -1.0, FAR) + get(numbers, 0)
    taken = lanes.log(uniform(streams)) < gain
    for row in range(len(latent.point)):
        put(latent.point, row, where(taken, get(latent.proposal, row), get(latent.point, row)))
    for i in range(len(latent.chances)):
        put(
            latent.chances, i, where(taken, get(latent.proposed_chances, i), get(latent.chances, i))
        )
    put(numbers, 0, where(taken, 1.0, 0.0))


@inlined
def _tune(strides: np.ndarray, row: int, lane: int, taken: float, tuning: float) -> None:
    strides[row, lane] *= exp(tuning * (taken - ACCEPTANCE))


@inlined
def _prior_gain(scalars: Scalars, lane: int, old: float, new: float) -> float:
    """The gain in log prior from moving a quantity that is N(0, 1 + T)."""
    return (old * old - new * new) / (2 + 2 * exp(scalars.hyper[0, lane]))


@routine
def _move_scale(
    prior: Prior,
    rows: Rows,
    latent: Liabilities,
    scalars: Scalars,
    numbers: np.ndarray,
    tuning: float,
) -> None:
    """The move's Jacobian cancels the change in the priors of β, b and the cuts."""
    _restart(latent)
    put(numbers, 1, normal(scalars.streams) * get(latent.strides, SCALE))
    for lane in range(numbers.shape[1]):
        now, to = of_lane(scalars.hyper, lane), total_moved(scalars.hyper, lane, numbers[1, lane])
        growth = sqrt((1 + exp(to[0])) / (1 + exp(now[0])))
        latent.proposal[GENETIC, lane] = exp(numbers[1, lane] / 2)
        latent.proposal[LOCATION, lane] = growth
        for k in range(latent.n_cuts[lane]):
            latent.proposal[FIRST_CUT + k, lane] *= growth
        numbers[0, lane] = log_density(prior, to, 1.0) - log_density(prior, now, 1.0)
    _judge(rows, latent, scalars.streams, numbers)
    for lane in range(numbers.shape[1]):
        _tune(latent.strides, SCALE, lane, numbers[0, lane], tuning)
        scalars.hyper[0, lane] += numbers[0, lane] * numbers[1, lane]
    for k in range(len(scalars.fixed)):
        put(scalars.fixed, k, get(scalars.fixed, k) * get(latent.point, LOCATION))


@inlined
def _due(data: Data, lane: int, iteration: int) -> int:
    """The entry of b that moves in this iteration, or -1 for the cuts."""
    count = int(data.n_fixed[lane])
    return iteration // 2 % count if count and iteration % 2 else -1


@routine
def _move_location(
    rows: Rows,
    data: Data,
    latent: Liabilities,
    scalars: Scalars,
    numbers: np.ndarray,
    iteration: int,
    tuning: float,
) -> None:
    _restart(latent)
    put(numbers, 1, normal(scalars.streams))
    for lane in range(numbers.shape[1]):
        j, gain = _due(data, lane, iteration), 0.0
        step = numbers[1, lane] * latent.strides[FIRST_FIXED + j, lane]
        if j >= 0:
            effect, latent.proposal[STEP, lane] = scalars.fixed[j, lane], step
            gain = latent.precision[j, lane] * _prior_gain(scalars, lane, effect, effect + step)
            for i in range(len(latent.column)):
                latent.column[i, lane] = data.basis[j, i, lane]
        for row in range(FIRST_CUT, FIRST_CUT + latent.n_cuts[lane] * (j < 0)):
            latent.proposal[row, lane] += step
            gain += _prior_gain(scalars, lane, latent.point[row, lane], latent.proposal[row, lane])
        numbers[0, lane] = gain
    _judge(rows, latent, scalars.streams, numbers)
    for lane in range(numbers.shape[1]):
        j = _due(data, lane, iteration)
        _tune(latent.strides, FIRST_FIXED + j, lane, numbers[0, lane], tuning)
        if j >= 0:
            scalars.fixed[j, lane] += latent.point[STEP, lane]


@routine
def _move_cuts(
    rows: Rows,
    latent: Liabilities,
    scalars: Scalars,
    numbers: np.ndarray,
    parity: int,
    tuning: float,
) -> None:
    """This is the last move, so `Liabilities.chances` is left behind."""
    _restart(latent)
    point, proposal, last = latent.point, latent.proposal, len(latent.point) - 1
    for row in range(FIRST_CUT + parity, last + 1, 2):
        cut, stride = get(point, row), get(latent.cut_strides, row - FIRST_CUT)
        to = cut + stride * normal_quantile(uniform_where(scalars.streams, cut < FAR))
        below = get(point, row - 1) if row > FIRST_CUT else every(-FAR)
        above = get(point, row + 1) if row < last else every(FAR)
        put(proposal, row, where((cut < FAR) & (below < to) & (to < above), to, cut))
    _log_chances(latent, proposal, latent.proposed_chances)
    for row in range(FIRST_CUT + parity, last + 1, 2):
        k, present = row - FIRST_CUT, get(point, row) < FAR
        margin = 0.0 - lanes.log(uniform_where(scalars.streams, present))
        put(numbers, 0, _gain(rows, latent, k - 0.5, k + 1.5) + margin)
        for lane in range(numbers.shape[1]):
            old, new = point[row, lane], proposal[row, lane]
            taken = new != old and numbers[0, lane] + _prior_gain(scalars, lane, old, new) > 0
            point[row, lane] = new if taken else old
            _tune(latent.cut_strides, k, lane, taken, tuning)


@routine
def _take_apart(rows: Rows, data: Data, latent: Liabilities, fixed: np.ndarray) -> None:
    """Start from the chains as they are, and note each liability's place within its class."""
    put(latent.point, GENETIC, every(1.0))
    put(latent.point, LOCATION, every(1.0))
    put(latent.point, STEP, every(0.0))
    for i in range(len(rows.residual)):
        rest = less_fixed(data, fixed, i)
        put(latent.genetic, i, rest - get(rows.residual, i))
        put(latent.located, i, get(data.response, i) - rest)
        _, low, high = _interval(latent, latent.point, i)
        put(latent.chances, i, log_chance(low, high))
        put(latent.scores, i, normal_quantile(share_above(low, high, get(rows.residual, i))))


@routine
def _draw(rows: Rows, data: Data, latent: Liabilities, streams: np.ndarray, lean: float) -> Lanes:
    """Draw the liabilities, and return their sum."""
    total = every(0.0)
    for i in range(len(rows.residual)):
        trained, (fitted, low, high) = _trained(rows, i), _interval(latent, latent.point, i)
        noise = normal_quantile(uniform_where(streams, trained)) * sqrt(1 - lean * lean)
        share = upper_tail(0.0 - (get(latent.scores, i) * lean + noise))
        liability = where(trained, fitted + quantile_between(low, high, share), 0.0)
        put(data.response, i, liability)
        put(rows.residual, i, liability - fitted)
        total += liability
    return total


@routine
def _anchor(latent: Liabilities, scalars: Scalars) -> None:
    squares = every(0.0)
    for row in range(FIRST_CUT, len(latent.point)):
        cut = get(latent.point, row)
        squares += where(cut < FAR, cut * cut, 0.0)
    for k in range(len(scalars.fixed)):
        squares += get(latent.precision, k) * get(scalars.fixed, k) * get(scalars.fixed, k)
    put(scalars.anchors, 1, squares)


@routine
def draw_liabilities(
    prior: Prior,
    rows: Rows,
    data: Data,
    latent: Liabilities,
    value: np.ndarray,
    scalars: Scalars,
    numbers: np.ndarray,
    iteration: int,
    tuning: float,
    afresh: bool,
) -> None:
    """If `afresh`, the earlier liabilities are not used, and so need not be in a checkpoint."""
    _take_apart(rows, data, latent, scalars.fixed)
    _move_scale(prior, rows, latent, scalars, numbers, tuning)
    _move_location(rows, data, latent, scalars, numbers, iteration, tuning)
    _move_cuts(rows, latent, scalars, numbers, iteration % 2, tuning)
    for v in range(count_vectors(value)):
        lanes.put(value, v, lanes.get(value, v) * get(latent.point, GENETIC))
    put(numbers, 0, _draw(rows, data, latent, scalars.streams, 0.0 if afresh else OVERRELAX))
    for lane in range(numbers.shape[1]):  # a fault must show in the residual variance
        scalars.residual_variance[lane] = 1 + 0 * numbers[0, lane]
    _anchor(latent, scalars)


@inlined
def fixed_precisions(latent: Liabilities, scalars: Scalars, out: np.ndarray) -> None:
    """The precisions of the prior on b."""
    for lane in range(out.shape[1]):
        variance = 1 + exp(scalars.hyper[0, lane])
        for k in range(len(latent.precision)):
            out[k, lane] = latent.precision[k, lane] / variance
