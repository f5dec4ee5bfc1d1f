"""The cross-product of coded markers, as a Dask graph of its lower tiles."""

from collections.abc import Callable, Hashable
from itertools import pairwise
from typing import Any

import numpy as np
from dask.task_spec import Task, TaskRef

from dgp.devices import CPU, Device
from dgp.genotypes.markers import Markers

from . import bitplanes
from .coding import Coding, coded_blocks, divisor

MOST_IN_DOUBLE = 2**16  # calls of a training set; bit planes would save it little, and cost digits
TILE = 2048
Graph = dict[Hashable, Any]
Tile = tuple[int, int]


def tile_spans(n: int, size: int = TILE) -> list[slice]:
    """Cut n individuals into even ranges of at most `size`."""
    even = -(-n // -(-n // size))
    return [slice(*ends) for ends in pairwise([*range(0, n, even), n])]


def lower_tiles(spans: list[slice]) -> list[Tile]:
    return [(i, j) for i in range(len(spans)) for j in range(i + 1)]


def product_graph(
    markers_key: Hashable,
    coding: Coding,
    spans: list[slice],
    tiles: list[Tile],
    device: Device = CPU,
) -> tuple[Graph, dict[Tile, Hashable]]:
    """Tasks for `tiles` of the kernel of the `Markers` at `markers_key`, and each tile's key.

    A task sums over all markers itself: a task per chunk would keep every partial product.
    """
    markers, name = TaskRef(markers_key), f"{coding}-{markers_key}"
    graph: Graph = {}
    for i in {side for tile in tiles for side in tile}:
        side = f"side-{name}", i
        graph[side] = Task(side, _side, markers, spans[i], coding)
    keys: dict[Tile, Hashable] = {(i, j): (f"tile-{name}", i, j) for i, j in tiles}
    for (i, j), key in keys.items():
        sides = [TaskRef((f"side-{name}", side)) for side in dict.fromkeys((i, j))]
        graph[key] = Task(key, _tile, markers, coding, device, *sides)
    return graph, keys


def _side(markers: Markers, span: slice, coding: Coding) -> Any:
    return bitplanes.pack(markers.select(span), coding) or span


def _tile(markers: Markers, coding: Coding, device: Device, *sides: Any) -> np.ndarray:
    if isinstance(sides[0], bitplanes.Packed):
        product = bitplanes.product(sides[0], sides[1] if sides[1:] else None, device)
    else:
        dtype = np.float64 if markers.calls.dtype == np.float64 else np.float32
        product = _dense_product(coding, dtype, device, *map(markers.select, sides))
    product /= divisor(markers, coding)
    return product


def _dense_product(
    coding: Coding, dtype: type, device: Device, rows: Markers, columns: Markers | None = None
) -> np.ndarray:
    """Each block's product is taken in `dtype`, and the blocks are summed in float64."""
    others = coded_blocks(columns, coding, dtype, device) if columns else None
    with device.claimed():
        total = device.put(np.zeros((rows.n_individuals, (columns or rows).n_individuals)))
        for block in coded_blocks(rows, coding, dtype, device):
            total += block.T @ (next(others) if others else block)
        return device.get(total)


def assemble(spans: list[slice], tile: Callable[[int, int], np.ndarray], dtype: type) -> np.ndarray:
    """The whole symmetric matrix from its lower tiles."""
    matrix: np.ndarray = np.empty((spans[-1].stop, spans[-1].stop), dtype)
    for i, j in lower_tiles(spans):
        matrix[spans[i], spans[j]] = values = tile(i, j)
        if i != j:
            for top in range(0, len(values), 64):  # in bands, which transpose within the cache
                matrix[spans[j], spans[i]][:, top : top + 64] = values[top : top + 64].T
    return matrix


def marker_kernel(
    markers: Markers,
    coding: Coding,
    tile: int = TILE,
    device: Device = CPU,
    dtype: type = np.float64,
) -> np.ndarray:
    """The kernel in memory, computed on the calling thread."""
    spans = tile_spans(markers.n_individuals, tile)
    sides = [_side(markers, span, coding) for span in spans]

    def product(i: int, j: int) -> np.ndarray:
        return _tile(markers, coding, device, *(sides[k] for k in dict.fromkeys((i, j))))

    return assemble(spans, product, dtype)


def linear_times(rows: Markers, columns: Markers, coding: Coding, dual: np.ndarray) -> np.ndarray:
    """`cross_kernel(rows, columns, coding) @ dual`, by way of the markers."""
    effects = np.concatenate([block @ dual for block in coded_blocks(columns, coding, np.float64)])
    blocks = zip(rows.spans(), coded_blocks(rows, coding, np.float64), strict=True)
    total = sum((effects[span] @ block for span, block in blocks), np.zeros(rows.n_individuals))
    return total / divisor(columns, coding)


def cross_kernel(rows: Markers, columns: Markers, coding: Coding) -> np.ndarray:
    """The kernel between two sets of individuals that have the same markers and means.

    A row does not depend on which others are computed with it. It is taken from bit planes if
    its own calls suit them and the columns are many, and otherwise in float64.
    """
    if columns.n_individuals * columns.n_markers <= MOST_IN_DOUBLE:
        return _cross_in_double(rows, columns, coding) / divisor(columns, coding)
    counted, products = bitplanes.cross_product(rows, columns, coding)
    if not counted.all():
        total = np.empty((rows.n_individuals, columns.n_individuals))
        total[counted] = products
        total[~counted] = _cross_in_double(rows.select(~counted), columns, coding)
        products = total
    products /= divisor(columns, coding)
    return products


def _cross_in_double(rows: Markers, columns: Markers, coding: Coding) -> np.ndarray:
    total = np.zeros((rows.n_individuals, columns.n_individuals))
    step = max(2**22 // (rows.n_individuals + columns.n_individuals), 64)
    for window in (slice(start, start + step) for start in range(0, rows.n_markers, step)):
        left, right = (
            np.concatenate(list(coded_blocks(side.subset(window), coding, np.float64)))
            for side in (rows, columns)
        )
        total += left.T @ right
    return total


def kernel_diagonal(markers: Markers, coding: Coding) -> np.ndarray:
    """The kernel's diagonal alone."""
    if markers.hard_calls and coding != "dominance":
        weight = markers.sd**-2.0 if coding == "standardized" else np.ones(markers.n_markers)
        return markers.deviations(weight)[1] / divisor(markers, coding)
    squares = (np.einsum("ji,ji->i", c, c) for c in coded_blocks(markers, coding, np.float64))
    return sum(squares, np.zeros(markers.n_individuals)) / divisor(markers, coding)
