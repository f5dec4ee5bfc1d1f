"""The standard normal law between two bounds, in vector registers.

Every interval is first reflected so that its middle is above 0. Its chance is then a difference of
upper tails, which keep their relative precision down to 10 standard deviations.
"""

from dgp.solvers.simd.lanes import Lanes, decay, inlined, log, polynomial
from dgp.solvers.simd.vectors import absolute, any_lane, sqrt, where

from .random import normal_quantile

# Fitted to P(Z > x) exp(x² / 2) / t in t = 1 / (1 + x / 4), within 2e-7 of it for x up to 12.
TAIL = (
    *(0.0267951449, -0.158625662, 0.309486895, -0.222747141, 0.214749805),
    *(0.0267893674, 0.105491977, 0.0982441411, 0.0998153989),
)
LEAST_CHANCE = 1e-30
RESOLUTION = 2.0**-24  # of chances near 1, and the least that `normal_quantile` takes


@inlined
def upper_tail(x: Lanes) -> Lanes:
    t = 1.0 / (1.0 + 0.25 * absolute(x))
    tail = decay(0.5 * x * x) * (t * polynomial(t, TAIL))
    return where(x > 0.0, tail, 1.0 - tail)


@inlined
def _tail_quantile(tail: Lanes) -> Lanes:
    """The inverse of `upper_tail`. Far out, it iterates the tail's asymptotic series."""
    x = 0.0 - normal_quantile(_clipped(tail, RESOLUTION, 1.0 - RESOLUTION))
    if any_lane(tail < RESOLUTION):
        depth = -2.0 * log(_clipped(tail, LEAST_CHANCE, RESOLUTION))
        square = depth
        for _ in range(3):
            square = depth - log(6.283185307179586 * square) - 2.0 / (square + 2.5)
        x = where(tail < RESOLUTION, sqrt(square), x)
    return x


@inlined
def _clipped(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return where(x < low, low, where(x > high, high, x))


@inlined
def _reflected(low: Lanes, high: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The sign of the reflection, the tail beyond the interval, and the interval's chance."""
    above = low + high > 0.0
    near, far = where(above, low, 0.0 - high), where(above, high, 0.0 - low)
    beyond = upper_tail(far)
    chance = _clipped(upper_tail(near) - beyond, LEAST_CHANCE, 1.0)
    return where(above, 1.0, -1.0), beyond, chance


@inlined
def log_chance(low: Lanes, high: Lanes) -> Lanes:
    return log(_reflected(low, high)[2])


@inlined
def quantile_between(low: Lanes, high: Lanes, share: Lanes) -> Lanes:
    """The point that has this share of the interval's chance above it."""
    sign, beyond, chance = _reflected(low, high)
    outer = _clipped(where(sign > 0.0, share, 1.0 - share), RESOLUTION, 1.0)
    return _clipped(sign * _tail_quantile(beyond + outer * chance), low, high)


@inlined
def share_above(low: Lanes, high: Lanes, x: Lanes) -> Lanes:
    """The inverse of `quantile_between`."""
    sign, beyond, chance = _reflected(low, high)
    outer = _clipped((upper_tail(sign * x) - beyond) / chance, RESOLUTION, 1.0 - RESOLUTION)
    return where(sign > 0.0, outer, 1.0 - outer)
