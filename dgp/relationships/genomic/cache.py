"""A base matrix on disk, as its lower tiles."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from dask.task_spec import GraphNode, Task

from dgp.devices import CPU, Device
from dgp.io.files import files_in, read_array, write_array

from .coding import Coding
from .kinds import Kernel, Margins
from .product import TILE, Graph, Tile, assemble, lower_tiles, product_graph, tile_spans


@dataclass(frozen=True)
class KernelCache:
    folder: Path
    size: int
    tile: int = TILE
    dtype: type = np.float64  # in which tiles are written

    @cached_property
    def spans(self) -> list[slice]:
        return tile_spans(self.size, self.tile)

    @property
    def bytes(self) -> int:
        return self.size * (self.size + self.spans[0].stop) // 2 * np.dtype(self.dtype).itemsize

    def _path(self, i: int, j: int) -> Path:
        return self.folder / f"{i}-{j}.npy"

    def missing(self) -> list[Tile]:
        present = {path.name for path in files_in(self.folder, ".npy")}
        return [tile for tile in lower_tiles(self.spans) if self._path(*tile).name not in present]

    def write(self, i: int, j: int, values: np.ndarray) -> None:
        write_array(self._path(i, j), values.astype(self.dtype, copy=False))

    def write_matrix(self, matrix: np.ndarray) -> None:
        for i, j in self.missing():
            self.write(i, j, matrix[self.spans[i], self.spans[j]])

    def read(self, i: int, j: int, *, verify: bool = True) -> np.ndarray:
        return read_array(self._path(i, j), verify=verify)

    def margins(self) -> Margins:
        diagonal, total = [], 0.0
        for i, j in lower_tiles(self.spans):
            values = self.read(i, j)
            total += float(values.sum(dtype=float)) * (1 + (i != j))
            if i == j:
                diagonal.append(values.diagonal().astype(float))
        return Margins(np.concatenate(diagonal), total / self.size**2)

    def derived(self, kernel: Kernel, margins: Margins, i: int, j: int) -> np.ndarray:
        """Any tile of a kernel that is an element-wise function of this matrix."""
        [(_, values)] = self.bands(kernel, margins, i, j, self.tile)
        return values

    def bands(
        self, kernel: Kernel, margins: Margins, i: int, j: int, height: int
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield a derived tile, `height` rows at a time. Its checksum was checked by `margins`."""
        values = self.read(i, j, verify=False) if i >= j else self.read(j, i, verify=False).T
        left, right = (margins.diagonal[self.spans[k]].astype(values.dtype) for k in (i, j))
        for band in (slice(top, top + height) for top in range(0, len(values), height)):
            yield band, kernel.derive(values[band], left[band, None], right, margins)

    def load(self, *written: None) -> np.ndarray:
        """The whole matrix. In a graph, `written` makes the task wait for the tiles."""
        matrix = assemble(self.spans, self.read, self.dtype)
        matrix.flags.writeable = False
        return matrix

    def graph(
        self, markers_key: Hashable, coding: Coding, device: Device = CPU
    ) -> tuple[Graph, list[Hashable]]:
        """Tasks that compute and write the missing tiles, and the keys of those that write."""
        graph, tiles = product_graph(markers_key, coding, self.spans, self.missing(), device)
        keys: list[Hashable] = [(f"write-{coding}-{markers_key}", *tile) for tile in tiles]
        for key, (tile, source) in zip(keys, tiles.items(), strict=True):
            # One task for both steps, so that a tile never waits in memory or crosses the network.
            graph[key] = Task(key, self.write, *tile, graph.pop(source))
        return graph, keys

    def fill(self, markers: GraphNode, coding: Coding, compute: Callable[[Any, Any], Any]) -> None:
        """Write the missing tiles now. `markers` gives the markers, and `compute` runs a graph."""
        graph, keys = self.graph(markers.key, coding)
        compute(graph | {markers.key: markers}, keys)
