"""A Metropolis move that exchanges a large effect with that of a marker nearby.

Drawn one at a time, a large effect can hardly pass between markers in strong disequilibrium, and
each chain would stay with the marker that it found first. The marker is chosen by the size of its
effect, which the exchange carries along, and the prior treats markers alike. So only the likelihood
enters the test.
"""

import numpy as np

from dgp.solvers.simd.lanes import Lanes, every, inlined, log, routine
from dgp.solvers.simd.vectors import absolute, where

from .design import Design, Rows, write_marker
from .random import uniform
from .state import Effects, Scratch
from .widths import get, put

FARTHEST = 64  # the distance, in markers, is log-uniform up to this


@inlined
def _importance(effect: Lanes) -> Lanes:
    return effect * effect * absolute(effect)


@routine
def _choose(value: np.ndarray, streams: np.ndarray, pairs: np.ndarray, numbers: np.ndarray) -> None:
    total = chosen = running = every(0.0)
    for j in range(len(value)):
        total += _importance(get(value, j))
    total *= uniform(streams)
    for j in range(len(value) - 1):
        running += _importance(get(value, j))
        chosen += where(running < total, 1.0, 0.0)
    put(numbers, 0, chosen)
    put(numbers, 1, 2.0 * uniform(streams) - 1.0)
    for lane in range(numbers.shape[1]):
        j, side = int(numbers[0, lane]), numbers[1, lane]
        k = j + int(np.copysign(np.exp(abs(side) * np.log(FARTHEST)), side))
        pairs[0, lane], pairs[1, lane] = j, k if 0 <= k < len(value) else j


@routine
def swap(
    design: Design,
    rows: Rows,
    effects: Effects,
    streams: np.ndarray,
    scratch: Scratch,
    precision: Lanes,
) -> None:
    pairs, numbers, value = scratch.pairs, scratch.numbers, effects.value
    first, second = scratch.columns[0], scratch.columns[1]
    _choose(value, streams, pairs, numbers)
    for lane in range(numbers.shape[1]):
        for side in range(2):
            write_marker(design, pairs[side, lane], scratch.columns[side], lane)
            numbers[side, lane] = value[pairs[side, lane], lane]
    cross = slope = distance = every(0.0)
    for i in range(len(first)):
        cross += get(first, i) * get(second, i) * get(rows.weights, rows.kind[i])
    sign = where(cross < 0.0, -1.0, 1.0)  # the two may count opposite alleles
    for i in range(len(first)):
        difference = get(first, i) - sign * get(second, i)
        weighted = difference * get(rows.weights, rows.kind[i])
        slope, distance = slope + weighted * get(rows.residual, i), distance + weighted * difference
        put(first, i, difference)
    step = get(numbers, 0) - sign * get(numbers, 1)
    taken = step * (slope + 0.5 * step * distance) * precision < 0.0 - log(uniform(streams))
    step = where(taken, step, 0.0)
    for i in range(len(first)):
        put(rows.residual, i, get(rows.residual, i) + step * get(first, i))
    put(numbers, 0, where(taken, sign, 0.0))
    for lane in range(numbers.shape[1]):
        if numbers[0, lane]:
            j, k = pairs[0, lane], pairs[1, lane]
            for array in effects:
                array[j, lane], array[k, lane] = array[k, lane], array[j, lane]
            value[j, lane] *= numbers[0, lane]
            value[k, lane] *= numbers[0, lane]
