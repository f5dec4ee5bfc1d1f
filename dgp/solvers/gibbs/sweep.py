"""One exact single-site Gibbs sweep over the markers, for a chain in every lane.

With c = z'Wz / σe² and r = z'W(e + zβ) / σe², an effect of prior variance v has the conditional
variance u = v / (1 + cv), the conditional mean ru, and the evidence exp(½ r² u) / √(1 + cv).
The effect is that mean plus √u times a standard normal noise. The noise is updated first, and then
the indicator, from the evidence alone.
"""

import numpy as np

from dgp.solvers.simd import lanes
from dgp.solvers.simd.lanes import Lanes, decay, every, inlined, log, routine
from dgp.solvers.simd.vectors import sqrt, where

from .classes import draw_class, masses_given_data
from .design import Design, Rows, exchange
from .random import normal, uniform
from .state import (
    ODDS,
    PI,
    PRECISION,
    SLAB,
    SPIKE,
    Effects,
    Grams,
    Scalars,
    Scratch,
    prior_variance,
    triangle,
)
from .widths import add_product, count_vectors, fill, get, put, turn_of

# A draw's correlation with the one before, in units of its conditional law (Adler 1981).
OVERRELAX = -0.85


@inlined
def _component(prior_variance: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    """The conditional variance, and its ratio to the prior variance."""
    shrink = 1.0 / (1.0 + c * prior_variance)
    return prior_variance * shrink, shrink


@inlined
def _evidence(mixture: np.ndarray, scale: Lanes, c: Lanes, r: Lanes) -> tuple[Lanes, Lanes]:
    """(a, b) such that the evidence, summed over both components, is b exp(a)."""
    slab, slab_shrink = _component(get(mixture, SLAB) * scale, c)
    spike, spike_shrink = _component(get(mixture, SPIKE) * scale, c)
    other = get(mixture, ODDS) * sqrt(spike_shrink) * decay(0.5 * r * r * (slab - spike))
    return 0.5 * r * r * slab, get(mixture, PI) * (sqrt(slab_shrink) + other)


@inlined
def _reclassified(
    streams: np.ndarray, old: np.ndarray, new: np.ndarray, c: Lanes, r: Lanes
) -> tuple[Lanes, Lanes]:
    """The scale of a class drawn under `new`, and the gain with the class integrated out."""
    after, masses = masses_given_data(new, c, r)
    before, (small, middle, large) = masses_given_data(old, c, r)
    ratio = (masses[0] + masses[1] + masses[2]) / (small + middle + large)
    return draw_class(streams, masses), after - before + log(ratio)


@inlined
def _indicator(
    mixture: np.ndarray,
    u: Lanes,
    was: Lanes,
    noise: Lanes,
    scale: Lanes,
    c: Lanes,
    r: Lanes,
    afresh: bool,
) -> tuple[Lanes, Lanes, Lanes]:
    """Whether the marker is in the slab, and its effect's conditional variance and SD.

    Unless it is drawn `afresh`, the indicator does whatever moves the effect further. Where the
    slab's conditional mean outweighs the noise, it switches as often as it can (Liu 1996).
    Elsewhere it is held, and over-relaxation swings the effect across zero. The noise is
    independent of the indicator, so the choice may depend on it.
    """
    slab, slab_shrink = _component(get(mixture, SLAB) * scale, c)
    spike, spike_shrink = _component(get(mixture, SPIKE) * scale, c)
    hurdle = u / (1.0 - u) if afresh else where(was, 1.0 / u, u)
    # The logarithm does not involve r, so it need not wait for the marker before.
    threshold = log(hurdle * get(mixture, ODDS) * sqrt(spike_shrink / slab_shrink))
    included = r * r * (0.5 * (slab - spike)) > threshold
    if not afresh:
        included = was ^ ((was ^ included) & (noise * noise < r * r * slab))
    return included, where(included, slab, spike), where(included, sqrt(slab), sqrt(spike))


@inlined
def _noise(z: Lanes, deviation: Lanes, variance: Lanes) -> Lanes:
    """An over-relaxed standard normal: it leans away from the last draw, if that was random."""
    leaning = deviation * (OVERRELAX / sqrt(variance)) + z * (1 - OVERRELAX**2) ** 0.5
    return where(variance > 0.0, leaning, z)


@inlined
def _current_dot(rows: Rows, gram: np.ndarray, j: int, width: int, backward: bool) -> Lanes:
    """z_j'We, after the steps that the block's other markers have taken so far."""
    dot = get(rows.dots, j)
    if backward:
        for k in range(width - 1, j, -1):
            dot = add_product(dot, gram, triangle(k) + j, rows.steps, k)
    else:
        for k in range(j):
            dot = add_product(dot, gram, triangle(j) + k, rows.steps, k)
    return dot


@routine
def _draw_block(
    rows: Rows,
    gram: np.ndarray,
    effects: Effects,
    scalars: Scalars,
    scratch: Scratch,
    moving: bool,
    backward: bool,
    classed: bool,
) -> Lanes:
    old, new, (normals, uniforms) = scratch.old, scratch.new, scratch.noise
    width, precision, gain = len(effects.value), get(new, PRECISION), every(0.0)
    for v in range(count_vectors(effects.value)):
        streams = scalars.marker_streams[turn_of(scalars.marker_streams, v)]
        lanes.put(normals, v, normal(streams))
        lanes.put(uniforms, v, uniform(streams))
    for turn in range(width):
        j = width - 1 - turn if backward else turn
        effect, scale = get(effects.value, j), get(effects.scale, j)
        c = get(gram, triangle(j) + j) * precision
        r = _current_dot(rows, gram, j, width, backward) * precision + c * effect
        was = get(effects.included, j) > 0.0
        last_variance, _ = _component(prior_variance(old, was) * scale, c)
        noise = _noise(get(normals, j), effect - r * last_variance, last_variance)
        if moving and classed:
            scale, gained = _reclassified(scalars.streams, old, new, c, r)
            put(effects.scale, j, scale)
            gain += gained
        included, variance, sd = _indicator(new, get(uniforms, j), was, noise, scale, c, r, moving)
        drawn = r * variance + sd * noise
        put(rows.steps, j, effect - drawn)
        put(effects.value, j, drawn)
        put(effects.included, j, where(included, 1.0, 0.0))
        if moving and not classed:
            after, after_factor = _evidence(new, scale, c, r)
            before, before_factor = _evidence(old, scale, c, r)
            gain += after - before + log(after_factor / before_factor)
    return gain


@routine
def sweep(
    design: Design,
    rows: Rows,
    grams: Grams,
    effects: Effects,
    scalars: Scalars,
    scratch: Scratch,
    moving: bool,
    backward: bool,
    classed: bool,
) -> Lanes:
    """Draw every effect under the mixture `scratch.new`.

    If `moving`, return the sum over markers of log(evidence under `new` / evidence under `old`).
    If the local scales are `classed`, such a sweep draws them afresh too.
    """
    n_blocks, done, gain = len(design.sizes) // 2, np.intp(0), every(0.0)
    fill(rows.steps, 0.0)
    for turn in range(n_blocks):
        due = np.intp(n_blocks - 1 - turn if backward else turn)
        gram = grams.entries[grams.offsets[due] : grams.offsets[due + 1]]
        lanes.expect(gram)
        exchange(design, rows, done, due)
        span = slice(design.starts[2 * due], design.starts[2 * due + 2])
        block = Effects(effects.value[span], effects.included[span], effects.scale[span])
        done = due
        gain += _draw_block(rows, gram, block, scalars, scratch, moving, backward, classed)
    exchange(design, rows, done, done)
    return gain
