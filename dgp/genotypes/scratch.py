"""A Dask array's calls, copied once to a temporary store from which methods read them in blocks."""

import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dask
import numpy as np
import zarr
from dask.array.core import slices_from_chunks
from zarr.core.buffer.cpu import Buffer
from zarr.storage import MemoryStore

from .markers import MarkerStatistics
from .store import chunks_for
from .writing import create_dosage

BYTES_AT_ONCE = 2**25
FEWEST_BYTES = 2**20  # per block, since smaller ones would rewrite each chunk many times


class ScratchCalls:
    """(markers, samples) calls in a temporary store.

    The store is deleted with this object, so a pickle carries the files' contents.
    """

    def __init__(self, dosage: Any, files: Path | Mapping[str, bytes]) -> None:
        self._dosage, self._files = dosage, files
        self.shape, self.dtype, self.chunks = dosage.shape, dosage.dtype, dosage.chunks

    def __getitem__(self, index: Any) -> np.ndarray:
        return np.asarray(self._dosage[index])

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(files := self._files, Path):
            paths = filter(Path.is_file, files.rglob("*"))
            files = {path.relative_to(files).as_posix(): path.read_bytes() for path in paths}
        return _in_memory, (files,)

    @classmethod
    def of(cls, calls: Any) -> "ScratchCalls":
        """Copy a Dask array. Its blocks come to this process, so workers need no shared disk."""
        small = np.prod(calls.chunksize) * calls.itemsize < FEWEST_BYTES
        calls = calls.rechunk("auto", block_size_limit=4 * FEWEST_BYTES) if small else calls
        chunks = np.minimum(chunks_for(calls.shape[1]), calls.chunksize).tolist()
        folder = Path(tempfile.mkdtemp(prefix="dgp-"))
        copy = cls(create_dosage(folder, calls.shape, calls.dtype, chunks), folder)
        weakref.finalize(copy, shutil.rmtree, folder, ignore_errors=True)
        places, blocks = slices_from_chunks(calls.chunks), calls.to_delayed().ravel().tolist()
        count = max(BYTES_AT_ONCE // int(np.prod(calls.chunksize) * calls.itemsize), 2)
        for some in (slice(first, first + count) for first in range(0, len(blocks), count)):
            for place, block in zip(places[some], dask.compute(*blocks[some]), strict=True):
                copy._dosage[place] = block
        return copy

    def statistics(self) -> MarkerStatistics:
        step = self.chunks[0]
        rows = (self[top : top + step] for top in range(0, self.shape[0], step))
        return MarkerStatistics.concatenate(list(map(MarkerStatistics.of, rows)))


def _in_memory(files: Mapping[str, bytes]) -> ScratchCalls:
    store = MemoryStore({name: Buffer.from_bytes(content) for name, content in files.items()})
    return ScratchCalls(zarr.open_array(store, path="dosage", mode="r", zarr_format=3), files)
