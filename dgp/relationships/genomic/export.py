"""Writing a cached kernel for other programs."""

import gzip
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from dgp.errors import InputError
from dgp.io.files import written_whole
from dgp.io.spreadsheet import as_cell

from .cache import KernelCache
from .kinds import Kernel

Block = Callable[[int, int], np.ndarray]
Writer = Callable[[Path, np.ndarray, list[slice], Block], None]


def writer_for(path: Path) -> Writer:
    """The writer for this name. It raises if the ending is unknown or the file exists."""
    ending = next((ending for ending in WRITERS if path.name.lower().endswith(ending)), None)
    if ending is None:
        raise InputError(f"The name {path.name!r} should end in one of {', '.join(WRITERS)}.")
    if path.exists():
        raise InputError(f"{path} already exists. Remove it, or name another output.")
    return WRITERS[ending]


def export(cache: KernelCache, kernel: Kernel, ids: np.ndarray, path: Path) -> None:
    write, block = writer_for(path), partial(cache.derived, kernel, cache.margins())
    with written_whole(path) as unfinished:
        write(unfinished, ids, cache.spans, block)


def _fill(array: np.ndarray, spans: list[slice], block: Block) -> None:
    for i, rows in enumerate(spans):
        for j, columns in enumerate(spans):
            array[rows, columns] = block(i, j)


def _write_zarr(path: Path, ids: np.ndarray, spans: list[slice], block: Block) -> None:
    import zarr

    group = zarr.open_group(str(path), mode="w", zarr_format=3)
    group.create_array("sample_id", shape=ids.shape, dtype=str)[:] = ids
    array = group.create_array(
        "kernel",
        shape=(len(ids), len(ids)),
        dtype=float,
        chunks=(spans[0].stop, spans[0].stop),
        compressors=None,  # the digits of a kernel do not compress
        config={"write_empty_chunks": True},
    )
    _fill(array, spans, block)


def _write_hdf5(path: Path, ids: np.ndarray, spans: list[slice], block: Block) -> None:
    import h5py

    # Given a name, HDF5 crashes the process if the disk fills.
    with path.open("w+b") as raw, h5py.File(raw, "w") as file:
        file.create_dataset("sample_id", data=ids.tolist(), dtype=h5py.string_dtype())
        _fill(file.create_dataset("kernel", (len(ids), len(ids)), float), spans, block)


def _csv_pieces(ids: np.ndarray, spans: list[slice], block: Block) -> Iterator[bytes]:
    import pyarrow as pa
    from pyarrow import csv

    labels = [as_cell(name) for name in ids.tolist()]
    for i, rows in enumerate(spans):
        columns = np.vstack([block(j, i) for j in range(len(spans))])  # by symmetry
        band, sink = pa.table([labels[rows], *columns], ["id", *labels]), pa.BufferOutputStream()
        csv.write_csv(band, sink, csv.WriteOptions(include_header=i == 0))
        yield sink.getvalue()


def _write_csv(path: Path, ids: np.ndarray, spans: list[slice], block: Block) -> None:
    with path.open("wb") as file:
        file.writelines(_csv_pieces(ids, spans, block))


def _write_gzip(path: Path, ids: np.ndarray, spans: list[slice], block: Block) -> None:
    with path.open("wb") as raw, gzip.GzipFile("", "wb", 1, raw) as file:
        file.writelines(_csv_pieces(ids, spans, block))


WRITERS: dict[str, Writer] = {
    ".zarr": _write_zarr,
    ".h5": _write_hdf5,
    ".hdf5": _write_hdf5,
    ".csv": _write_csv,
    ".csv.gz": _write_gzip,
}
