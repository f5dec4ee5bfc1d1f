"""The DeepGS network (Ma et al. 2018): its layers, and its output in NumPy.

    pooled = relu(max over POOL neighbours of (filters * markers) + filter_bias)
    output = last' sigmoid(dense pooled + dense_bias) + last_bias

One pooled value reads a window of SPAN markers, and windows start POOL markers apart. The filters
at each of their POOL shifts form one matrix, so a single product convolves every window.
"""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

FILTERS, WIDTH, POOL, UNITS = 8, 18, 4, 32
SPAN = WIDTH + POOL - 1
MARGIN = WIDTH - 1  # zeros at each end, so that every weight of a filter meets every marker
ROW_MULTIPLE = 64
CALLS_IN_CACHE = 2**15

Array = Any  # of NumPy or torch


def n_windows(n_markers: int) -> int:
    return -(-(n_markers + MARGIN) // POOL)


def padded_length(n_markers: int) -> int:
    return (n_windows(n_markers) - 1) * POOL + SPAN


def _shapes(n_markers: int) -> list[tuple[int, int]]:
    pooled = FILTERS * n_windows(n_markers)
    return [(UNITS, pooled), (UNITS, 1), (1, UNITS), (FILTERS, WIDTH), (FILTERS, 1), (1, 1)]


def row_length(n_markers: int) -> int:
    """The number of one network's weights, padded so that rounding is the same in any row."""
    return -(-sum(map(prod, _shapes(n_markers))) // ROW_MULTIPLE) * ROW_MULTIPLE


def training_bytes(n_markers: int, batch_size: int) -> int:
    """Roughly the memory that one network takes while it is trained."""
    per_record = n_windows(n_markers) * (3 * POOL + SPAN + (POOL + 4) * FILTERS)
    return 4 * (5 * row_length(n_markers) + batch_size * per_record)


@dataclass(frozen=True)
class Layers:
    """Views into (..., row_length) weights."""

    dense: Array
    dense_bias: Array
    last: Array
    filters: Array
    filter_bias: Array
    last_bias: Array

    @classmethod
    def of(cls, weights: Array, n_markers: int) -> "Layers":
        views, start = [], 0
        for shape in _shapes(n_markers):
            stop = start + prod(shape)
            views.append(weights[..., start:stop].reshape(*weights.shape[:-1], *shape))
            start = stop
        return cls(*views)

    def shift_filters(self, zeros: Array) -> Array:
        """Fill (networks, POOL, FILTERS, SPAN) `zeros`, and return them as one matrix each."""
        for shift in range(POOL):
            zeros[:, shift, :, shift : shift + WIDTH] = self.filters
        return zeros.reshape(-1, POOL * FILTERS, SPAN)


def mean_output(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """The mean over the networks in `weights`, for (markers, records) inputs."""
    (n_markers, n_records), count = inputs.shape, len(weights)
    layers = Layers.of(weights.astype(float), n_markers)
    shifted = layers.shift_filters(np.zeros((count, POOL, FILTERS, SPAN)))
    output, step = np.empty(n_records), max(CALLS_IN_CACHE // n_markers, 8)
    for first in range(0, n_records, step):
        block = inputs[:, first : first + step]
        padded = np.pad(block, [(MARGIN, padded_length(n_markers) - n_markers - MARGIN), (0, 0)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, SPAN, axis=0)[::POOL]
        convolved = shifted @ np.moveaxis(windows, 2, 0).reshape(SPAN, -1)
        highest = convolved.reshape(count, POOL, FILTERS, -1).max(axis=1)
        pooled = np.maximum(highest + layers.filter_bias, 0).reshape(count, -1, block.shape[1])
        sigmoid = (1 + np.tanh((layers.dense @ pooled + layers.dense_bias) / 2)) / 2
        output[first : first + step] = (layers.last @ sigmoid + layers.last_bias).mean(axis=(0, 1))
    return output
