"""Writing a store's `dosage`: block after block, or rows of chunks on several workers at once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec

from dgp.errors import InputError
from dgp.formats.seekable import CallFile, SeekableSource
from dgp.formats.source import MISSING, GenotypeSource, MarkerBlock

from .markers import MarkerStatistics

# Calls a function with each tuple of arguments, perhaps elsewhere, and returns the results.
Map = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], list[Any]]
Labels = list[list[np.ndarray]]  # of each block, in the order of LABELS

LABELS = [field.name for field in fields(MarkerBlock) if field.name != "dosage"]
CALLS_PER_TASK = 2**27
EVERY_CHUNK = {"write_empty_chunks": True}  # so that an absent one is known to be lost

_map: ContextVar[Map | None] = ContextVar("map", default=None)


@contextmanager
def imports_split_by(mapping: Map) -> Iterator[None]:
    """Within this block, large files that can be read in parts are imported by `mapping`."""
    token = _map.set(mapping)
    try:
        yield
    finally:
        _map.reset(token)


def with_nan(calls: np.ndarray) -> np.ndarray:
    return np.where(calls == MISSING, np.float32(np.nan), calls)


def write_dosage(
    source: GenotypeSource, store: Path, chunks: tuple[int, int]
) -> dict[str, np.ndarray]:
    """Write `dosage` in a local store, and return the one-dimensional arrays that describe it."""
    write = _in_parts if isinstance(source, SeekableSource) else _in_turn
    labels, statistics = write(source, store, chunks)
    return (
        {"sample_id": np.asarray(source.sample_id)}
        | dict(zip(LABELS, map(np.concatenate, zip(*labels, strict=True)), strict=True))
        | vars(MarkerStatistics.concatenate(statistics))
    )


def create_dosage(store: Path, shape: tuple[int, int], dtype: Any, chunks: tuple[int, int]) -> Any:
    return zarr.create_array(
        str(store),
        name="dosage",
        shape=shape,
        dtype=dtype,
        chunks=chunks,
        fill_value=MISSING if dtype == np.int8 else np.nan,
        compressors=[BloscCodec(cname="lz4", clevel=1, shuffle="bitshuffle"), Crc32cCodec()],
        dimension_names=["markers", "samples"],
        zarr_format=3,
        config=EVERY_CHUNK,
    )


def _as_stored(calls: np.ndarray) -> np.ndarray:
    return calls if calls.dtype == np.int8 else with_nan(calls)


def _labels_of(block: MarkerBlock) -> list[np.ndarray]:
    return [getattr(block, name) for name in LABELS]


def _in_turn(
    source: GenotypeSource, store: Path, chunks: tuple[int, int]
) -> tuple[Labels, list[MarkerStatistics]]:
    """Write a source that can only be read from start to end."""
    labels, statistics, dosage = [], [], None
    for block in source.blocks(chunks[0]):
        calls = _as_stored(block.dosage)
        if dosage is None:
            dosage = create_dosage(store, (0, calls.shape[1]), calls.dtype, chunks)
        dosage.append(calls)
        statistics.append(MarkerStatistics.of(calls))
        labels.append(_labels_of(block))
    if dosage is None:
        raise InputError("The genotype file holds no markers.")
    return labels, statistics


def _in_parts(
    source: Any, store: Path, chunks: tuple[int, int]
) -> tuple[Labels, list[MarkerStatistics]]:
    """Write a seekable source in parts, on the workers if there are any.

    No two parts share a chunk, so it does no harm if one is written twice.
    """
    labels = list(map(_labels_of, source.labels(chunks[0])))
    file, n_samples = source.calls, len(source.sample_id)
    create_dosage(store, (file.n_markers, n_samples), file.dtype, chunks)
    starts = range(0, file.n_markers, chunks[0])
    rows = max(CALLS_PER_TASK // (chunks[0] * n_samples), 1)
    parts = [starts[first : first + rows] for first in range(0, len(starts), rows)]
    written: list[MarkerStatistics | None] = [None] * len(parts)
    if len(parts) > 1 and (mapping := _map.get()):
        stamp = _stamp(file.path)
        written = mapping(_write_if_seen, [(file, store, part, stamp) for part in parts])
        for unfinished in store.glob("dosage/c/*/*.partial"):  # Zarr's, on a worker that died
            unfinished.unlink(missing_ok=True)
    pairs = zip(written, parts, strict=True)
    return labels, [statistics or _write(file, store, part) for statistics, part in pairs]


def _stamp(path: Path) -> tuple[int, int] | None:
    """A file's size and time, which tell it from another machine's file of the same name."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _write_if_seen(
    file: CallFile, store: Path, starts: range, stamp: tuple[int, int]
) -> MarkerStatistics | None:
    """Write a part on a worker. It returns None if the worker cannot see the file or the store."""
    if _stamp(file.path) != stamp or not _stamp(store / "dosage" / "zarr.json"):
        return None
    return _write(file, store, starts)


def _write(file: CallFile, store: Path, starts: range) -> MarkerStatistics:
    found = zarr.open_array(str(store), path="dosage", mode="r+", zarr_format=3)
    dosage = zarr.Array(zarr.AsyncArray(found.metadata, found.store_path, EVERY_CHUNK))
    statistics = []
    for start, calls in zip(starts, map(_as_stored, file.blocks(starts)), strict=True):
        dosage[start : start + len(calls)] = calls
        statistics.append(MarkerStatistics.of(calls))
    return MarkerStatistics.concatenate(statistics)
