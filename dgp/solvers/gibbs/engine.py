"""The iterations of a chain in every lane: effects, hyper-parameters, fixed effects, variances."""

import numpy as np

from dgp.solvers.simd import lanes
from dgp.solvers.simd.lanes import Lanes, entry, every, inlined, routine
from dgp.solvers.simd.vectors import sqrt, where

from .classes import draw_class, masses_given_effect
from .design import Design, Rows, exchange
from .hyper import (
    decide,
    describe,
    draw_residual_variance,
    given_effects,
    propose,
    rescale,
    stretch,
)
from .liabilities import draw_liabilities, fixed_precisions
from .priors import CLASSES, LAPLACE, STUDENT, Prior, local_scale
from .random import normal_quantile, uniform_where
from .state import (
    PRECISION,
    Data,
    Effects,
    Grams,
    Liabilities,
    Scalars,
    Scratch,
    Tally,
    less_fixed,
    prior_variance,
    triangle,
)
from .swap import swap
from .sweep import sweep
from .widths import add, count_vectors, fill, get, put, turn_of
from .windows import Windows, count_occupied

REFRESH = 64  # iterations between recomputations of the float32 residuals
MARKERS_PER_SWAP, MOST_SWAPS = 4096, 8
# Which row of `Scalars.hyper` each sweep of a cycle moves, for priors that use one to four.
# A moving sweep may run backward or be undone. Either keeps the errors of over-relaxed sweeps from
# cancelling, so there are only as many as π, ρ and τ need. T, in row 0, has cheaper moves.
NONE, PI, RHO, TAU = range(4)
MOVES = np.array([[NONE] * 4, [NONE, NONE, NONE, PI], [NONE, PI, NONE, RHO], [NONE, PI, RHO, TAU]])


@entry
def cross_products(design: Design, rows: Rows, grams: Grams, sums: np.ndarray) -> None:
    """Fill in `grams`, and `sums` (2, markers, chains) with z'w and z'Wz."""
    for block in range(len(design.sizes) // 2):
        first = design.starts[2 * block]
        width = design.starts[2 * block + 2] - first
        for j in range(width + 1):  # the residuals are each marker in turn, and at last all 1
            fill(rows.residual, 0.0 if j < width else 1.0)
            fill(rows.steps, 0.0)
            put(rows.steps, j, every(1.0 if j < width else 0.0))
            exchange(design, rows, block, block)
            if j < width:
                put(sums[1], first + j, get(rows.dots, j))
                for k in range(j + 1):
                    put(grams.entries, grams.offsets[block] + triangle(j) + k, get(rows.dots, k))
        for k in range(width):
            put(sums[0], first + k, get(rows.dots, k))


@routine
def _refresh(design: Design, rows: Rows, data: Data, fixed: np.ndarray, value: np.ndarray) -> None:
    for i in range(len(rows.residual)):
        put(rows.residual, i, less_fixed(data, fixed, i))
    fill(rows.steps, 0.0)
    for block in range(len(design.sizes) // 2):
        first = design.starts[2 * block]
        for j in range(design.starts[2 * block + 2] - first):
            put(rows.steps, j, 0.0 - get(value, first + j))
        exchange(design, rows, block, block)


@routine
def _keep(taken: Lanes, array: np.ndarray, otherwise: np.ndarray) -> None:
    for v in range(count_vectors(array)):
        lanes.put(array, v, where(taken, lanes.get(array, v), lanes.get(otherwise, v)))


@routine
def _draw_scales(prior: Prior, effects: Effects, streams: np.ndarray, now: np.ndarray) -> None:
    for v in range(count_vectors(effects.value)):
        value, included = lanes.get(effects.value, v), lanes.get(effects.included, v) > 0.0
        scale = local_scale(
            prior, streams[turn_of(streams, v)], value, prior_variance(now, included)
        )
        lanes.put(effects.scale, v, scale)


@routine
def _draw_classes(effects: Effects, streams: np.ndarray, now: np.ndarray) -> None:
    for v in range(count_vectors(effects.value)):
        value, included = lanes.get(effects.value, v), lanes.get(effects.included, v) > 0.0
        masses = masses_given_effect(now, value, included)
        lanes.put(effects.scale, v, draw_class(streams[turn_of(streams, v)], masses))


@routine
def _draw_fixed(
    rows: Rows, data: Data, scalars: Scalars, precision: Lanes, prior_precision: np.ndarray
) -> None:
    for k in range(len(data.basis)):
        column, present, step = data.basis[k], get(data.n_fixed, 0) > k, every(0.0)
        for i in range(len(column)):
            step += get(column, i) * get(rows.weights, rows.kind[i]) * get(rows.residual, i)
        pull = get(prior_precision, k)  # not 0 only where `precision` is 1
        noise = normal_quantile(uniform_where(scalars.streams, present)) / sqrt(precision + pull)
        step = where(present, (step - pull * get(scalars.fixed, k)) / (1.0 + pull) + noise, 0.0)
        add(scalars.fixed, k, step)
        for i in range(len(column)):
            put(rows.residual, i, get(rows.residual, i) - get(column, i) * step)


@routine
def _count(effects: Effects, fixed: np.ndarray, tally: Tally) -> None:
    total, squares, included, positive = tally.effects
    for v in range(count_vectors(total)):
        value = lanes.get(effects.value, v)
        lanes.add(total, v, value)
        lanes.add(squares, v, value * value)
        lanes.add(included, v, lanes.get(effects.included, v))
        lanes.add(positive, v, where(value > 0.0, 1.0, 0.0))
    for k in range(len(fixed)):
        for lane in range(fixed.shape[1]):
            tally.fixed[k, lane] += fixed[k, lane]


@inlined
def _coin(iteration: int) -> np.bool_:
    """A coin flip for the direction of a sweep that also moves hyper-parameters.

    The reverse of such a move sweeps the other way. All lanes sweep together, so the flip is a
    hash of the iteration alone.
    """
    bits = np.uint64(iteration) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.int64((bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)) < 0


@routine
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for v in range(count_vectors(source)):
        lanes.put(target, v, lanes.get(source, v))


@entry
def iterate(
    prior: Prior,
    design: Design,
    rows: Rows,
    grams: Grams,
    data: Data,
    latent: Liabilities | None,
    effects: Effects,
    scalars: Scalars,
    scratch: Scratch,
    tally: Tally,
    windows: Windows,
    span: tuple[int, int],
    burn_in: int,
) -> None:
    """Run the iterations in `span`. Strides are tuned during burn-in only.

    A continuous trait has no `latent`, so numba leaves the liabilities' steps uncompiled.
    """
    old, new, streams, numbers = scratch.old, scratch.new, scalars.streams, scratch.numbers
    # What a refused sweep must put back. Only classes change their scales within one.
    changing = new, effects.value, effects.included, rows.residual, effects.scale
    before = old, scratch.effects[0], scratch.effects[1], scratch.columns[0], scratch.effects[2]
    classed = prior.family == CLASSES
    n_changing = 5 if classed else 4
    for iteration in range(span[0], span[1]):
        afresh = iteration % REFRESH == 0
        tuning = 2 / (iteration + 16) ** 0.5 if iteration < burn_in else 0.0
        if afresh and latent is not None:
            fill(data.response, 0.0)
        if afresh:
            _refresh(design, rows, data, scalars.fixed, effects.value)
        if latent is not None:
            draw_liabilities(
                prior,
                rows,
                data,
                latent,
                effects.value,
                scalars,
                numbers,
                iteration,
                tuning,
                afresh,
            )
        which = MOVES[prior.n_free - 1, iteration % MOVES.shape[1]]
        moving = which != NONE
        describe(prior, scalars.hyper, scalars.residual_variance, data, new)
        for k in range(n_changing if moving else 1):
            _copy(changing[k], before[k])
        if moving:
            propose(scalars, scratch, which)
            describe(prior, scratch.proposed, scalars.residual_variance, data, new)
        backward = moving and bool(_coin(iteration))
        gain = sweep(design, rows, grams, effects, scalars, scratch, moving, backward, classed)
        if moving:
            taken = decide(prior, scalars, scratch, which, gain, tuning)
            for k in range(n_changing):
                _keep(taken, changing[k], before[k])
        if prior.family in (STUDENT, LAPLACE):
            _draw_scales(prior, effects, scalars.marker_streams, new)
        elif classed and not moving:
            _draw_classes(effects, scalars.marker_streams, new)
        rescale(prior, effects, scalars, new, numbers)
        for _ in range(min(len(effects.value) // MARKERS_PER_SWAP + 1, MOST_SWAPS)):
            swap(design, rows, effects, streams, scratch, get(new, PRECISION))
        if prior.n_free > 1:
            given_effects(prior, data, effects, scalars, numbers)
        stretch(prior, rows, data, effects.value, scalars, numbers)
        if latent is not None:
            fixed_precisions(latent, scalars, scratch.fixed_precision)
        _draw_fixed(rows, data, scalars, get(new, PRECISION), scratch.fixed_precision)
        if latent is None:
            draw_residual_variance(prior, rows, data, scalars, numbers)
        if 2 * iteration >= burn_in:  # the second half of burn-in shows which effects are large
            _count(effects, scalars.fixed, tally)
        if iteration >= burn_in and prior.n_free > 1:
            count_occupied(windows, effects.included, tally.occupied)
