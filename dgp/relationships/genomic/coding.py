"""The three codings of markers whose cross-products are kernels: K = C C' / divisor.

With dosages X, ploidy k, frequencies p, q = 1 - p and Z = X - k p:

    additive      C = Z,                                  divisor k sum(p q)  (VanRaden 2008)
    standardized  C = Z / sd,                             divisor the number of markers
    dominance     C = -2p², 2pq, -2q² for dosage 0, 1, 2, divisor sum((2 p q)²)  (Vitezica 2013)
"""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from dgp.devices import CPU, Device
from dgp.genotypes.dosages import is_inbred
from dgp.genotypes.markers import Markers

Coding = Literal["additive", "standardized", "dominance"]


def divisor(markers: Markers, coding: Coding) -> float:
    if coding == "standardized":
        return markers.n_markers
    if markers.ploidy is None:
        return float(np.sum(markers.sd**2))
    variance = markers.mean * (1 - markers.mean / markers.ploidy)
    return float(np.sum(variance**2 if coding == "dominance" else variance))


def coded_blocks(
    markers: Markers, coding: Coding, dtype: type, device: Device = CPU
) -> Iterator[Any]:
    """C', in (markers, individuals) blocks. A device is sent the calls, which are smaller."""
    standardized = coding == "standardized"
    if device.is_numpy and coding != "dominance":
        yield from (b for _, b in markers.centred_blocks(standardized=standardized, dtype=dtype))
        return
    for span, block in markers.blocks():
        calls = device.cast(device.put(block), dtype)
        mean, sd = (device.put(a[span, None].astype(dtype)) for a in (markers.mean, markers.sd))
        if coding == "dominance":
            # The parabola through the three genotypes' values also serves imputed candidates.
            coded = calls * (1 + mean - calls) - mean * mean / 2
        else:
            coded = (calls - mean) / sd if standardized else calls - mean
        yield device.namespace.where(calls >= 0 if markers.hard_calls else calls == calls, coded, 0)


def dominance_obstacle(markers: Markers) -> str | None:
    """Why these markers have no dominance kernel, if they have none."""
    if markers.ploidy == 1:
        return "inbred lines have no dominance: the markers are coded 0 and 1"
    if markers.ploidy != 2 or not markers.hard_calls:
        return "dominance needs diploid calls of 0, 1 and 2"
    if is_inbred(markers):
        return "inbred lines have no dominance: hardly any call is heterozygous"
    return None
