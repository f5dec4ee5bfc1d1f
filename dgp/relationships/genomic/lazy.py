"""A kernel as a Dask array, whose tiles are computed only when they are asked for."""

import uuid

import dask.array as da
import numpy as np
from dask.task_spec import DataNode, List, Task, TaskRef

from dgp.genotypes.markers import Markers

from .coding import Coding
from .kinds import Kernel, Margins
from .product import TILE, kernel_diagonal, lower_tiles, product_graph, tile_spans


def lazy_kernel(markers: Markers, kernel: Kernel, coding: Coding, tile: int = TILE) -> da.Array:
    """The kernel among all samples. `markers` must be centred on those same samples."""
    token, spans = uuid.uuid4().hex[:8], tile_spans(markers.n_individuals, tile)
    source, margins, name = (f"{part}-{token}" for part in ("markers", "margins", "kernel"))
    graph, products = product_graph(source, coding, spans, lower_tiles(spans))
    graph[source] = DataNode(source, markers)
    diagonals = [(f"diagonal-{token}", i) for i in range(len(spans))]
    for key, span in zip(diagonals, spans, strict=True):
        graph[key] = Task(key, _diagonal, TaskRef(source), span, coding)
    graph[margins] = Task(margins, _margins, List(*map(TaskRef, diagonals)))
    for (i, j), product in products.items():
        values, lower, upper = graph.pop(product), (name, i, j), (name, j, i)
        derived = values, kernel, spans[i], spans[j], TaskRef(margins)
        graph[lower] = Task(
            lower, *((np.asarray, values) if kernel.is_linear else (_derived, *derived))
        )
        if i != j:
            graph[upper] = Task(upper, np.transpose, TaskRef(lower))
    sizes = tuple(span.stop - span.start for span in spans)
    return da.Array(graph, name, (sizes, sizes), dtype=float)


def _diagonal(markers: Markers, span: slice, coding: Coding) -> np.ndarray:
    return kernel_diagonal(markers.select(span), coding)


def _margins(diagonals: list[np.ndarray]) -> Margins:
    """The markers are centred, so each row of the matrix sums to 0."""
    return Margins(np.concatenate(diagonals), 0.0)


def _derived(
    values: np.ndarray, kernel: Kernel, rows: slice, columns: slice, margins: Margins
) -> np.ndarray:
    return kernel.derive(values, margins.diagonal[rows, None], margins.diagonal[columns], margins)
