"""BayesR's classes of effects, as a local scale ξ with three values.

A marker outside the slab has a class too, which says what its variance would be on entering.
"""

import numpy as np

from dgp.solvers.simd.lanes import Lanes, decay, inlined
from dgp.solvers.simd.vectors import sqrt, where

from .random import uniform
from .state import LARGE, MIDDLE, ODDS, PI, SLAB, SMALL
from .widths import get

SMALL_SCALE, MIDDLE_SCALE = 0.01, 0.1  # the large class has 1
Masses = tuple[Lanes, Lanes, Lanes]  # of the small, the middle and the large class


@inlined
def draw_class(streams: np.ndarray, masses: Masses) -> Lanes:
    """The scale of a class, drawn in proportion to `masses`."""
    small, middle, large = masses
    point = uniform(streams) * (small + middle + large)
    return where(point < small, SMALL_SCALE, where(point < small + middle, MIDDLE_SCALE, 1.0))


@inlined
def _density(half_square: Lanes, scale: float) -> Lanes:
    """An effect's density in the class of this scale, over that in the large one."""
    return decay(half_square * (1 / scale - 1)) * scale**-0.5


@inlined
def masses_given_effect(mixture: np.ndarray, effect: Lanes, included: Lanes) -> Masses:
    half_square = 0.5 * effect * effect / get(mixture, SLAB)
    return (
        get(mixture, SMALL) * where(included, _density(half_square, SMALL_SCALE), 1.0),
        get(mixture, MIDDLE) * where(included, _density(half_square, MIDDLE_SCALE), 1.0),
        get(mixture, LARGE),
    )


@inlined
def _evidence(variance: Lanes, c: Lanes, r: Lanes) -> tuple[Lanes, Lanes]:
    """(a, b) such that the evidence for this prior variance is b exp(a)."""
    shrink = 1.0 / (1.0 + c * variance)
    return 0.5 * r * r * variance * shrink, sqrt(shrink)


@inlined
def masses_given_data(mixture: np.ndarray, c: Lanes, r: Lanes) -> tuple[Lanes, Masses]:
    """(a, masses): exp(a) × a class's mass is its share × its evidence, in the slab or out of it.

    c, r and the evidence are those of `sweep`.
    """
    slab, pi = get(mixture, SLAB), get(mixture, PI)
    top, large = _evidence(slab, c, r)
    middle_exponent, middle = _evidence(slab * MIDDLE_SCALE, c, r)
    small_exponent, small = _evidence(slab * SMALL_SCALE, c, r)
    outside = get(mixture, ODDS) * decay(top)
    return top, (
        pi * get(mixture, SMALL) * (small * decay(top - small_exponent) + outside),
        pi * get(mixture, MIDDLE) * (middle * decay(top - middle_exponent) + outside),
        pi * get(mixture, LARGE) * (large + outside),
    )
