"""The counts of `bitplanes` on a torch device, as products of 8-bit integers, which are exact."""

from typing import Any

import numpy as np

from dgp.devices import Device

WORDS_AT_ONCE = 256  # unpacked, they take 16 kB for each individual
ROW_MULTIPLE = 32  # cuBLAS refuses some smaller and ragged shapes


def device_counts(
    rows: np.ndarray, columns: np.ndarray, run: int, weight: np.ndarray, device: Device
) -> np.ndarray:
    """T_rows W T_columns' of bit planes, with one `weight` for each `run` of words."""
    torch: Any = device.namespace
    shape, step = [len(side) * side.shape[-1] for side in (rows, columns)], WORDS_AT_ONCE // run
    with device.claimed():
        total = device.put(np.zeros([-(-n // ROW_MULTIPLE) * ROW_MULTIPLE for n in shape]))
        for first in range(0, len(weight), step):
            words = slice(first * run, (first + step) * run)
            left = _signs(rows[:, words], run, device)
            right = left if columns is rows else _signs(columns[:, words], run, device)
            for k, factor in enumerate(weight[first : first + step].tolist()):
                # The one layout that every GPU takes: by rows on the left, by columns on the right.
                total.add_(torch._int_mm(left[k], right[k].T), alpha=factor)
        return device.get(total)[: shape[0], : shape[1]]


def _signs(planes: np.ndarray, run: int, device: Device) -> Any:
    """Unpack t, which is -1, 0 or 1, as (runs, individuals, markers), padded with zeros."""
    strips, words, _, strip = planes.shape
    spare = [(0, -strips % (ROW_MULTIPLE // strip)), (0, -words % run), (0, 0), (0, 0)]
    padded = np.pad(planes, spare)
    octets = device.put(padded.view(np.int8)).reshape(len(padded), -1, run, 2, strip, 8)
    octets = octets.permute(3, 1, 0, 4, 2, 5).reshape(2, -1, len(padded) * strip, run * 8, 1)
    outer, upper = ((octets >> device.put(np.arange(8, dtype=np.int8))) & 1).flatten(3)
    return (outer * (2 * upper - 1)).contiguous()
