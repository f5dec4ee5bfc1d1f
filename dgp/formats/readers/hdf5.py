"""HDF5: the layouts of easyPheno and AraGWAS, or any named array with its labels beside it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py

from dgp.errors import InputError
from dgp.formats.calls.grid import Grid
from dgp.formats.calls.gridsource import GridSource
from dgp.formats.files import choose, decoding
from dgp.formats.frames import Labelled, matrix_in_group
from dgp.formats.labels import Marker, texts
from dgp.formats.source import MarkerBlock, ReadOptions

ROWS_OF = {"X_raw": "samples", "X_012": "samples", "snps": "markers"}
SAMPLE_ARRAYS = ("sample_id", "sample_ids", "samples", "accessions", "taxa", "ids", "id")
MARKER_ARRAYS = ("marker_id", "marker_ids", "markers", "snp_ids", "snp_id", "variant_id")


def read_matrix(path: Path, name: str | None) -> Labelled:
    with decoding(path, "HDF5"), h5py.File(path, "r") as file:
        return matrix_in_group(path, file, name)


class Source(GridSource):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        with decoding(path, "HDF5"):
            file = h5py.File(path, "r")  # closes itself with the last of its arrays
            super().__init__(_grid(path, file, options), options)

    def blocks(self, n_markers: int) -> Iterator[MarkerBlock]:
        with decoding(self._grid.path, "HDF5"):
            yield from super().blocks(n_markers)


def _grid(path: Path, file: h5py.File, options: ReadOptions) -> Grid:
    everything: list[str] = []
    file.visit(everything.append)
    names = [name for name in everything if getattr(file[name], "ndim", 0) == 2]
    likely = [name for name in ROWS_OF if name in names][:1] or names
    name = choose(path, "array", options.matrix and options.matrix.lstrip("/"), names, likely)
    values = file[name]
    ids, markers = (_labels(values, known) for known in (SAMPLE_ARRAYS, MARKER_ARRAYS))
    orientation = options.orientation or _orientation(values.shape, ids, markers, ROWS_OF.get(name))
    if orientation is None and (ids or markers):
        raise InputError(
            f"The labels in {path} do not say whether the {len(values):,} rows of {name!r} are "
            "samples or markers. Check their number, or set orientation."
        )
    rows, columns = (markers, ids) if orientation == "markers" else (ids, markers)
    for found, size in zip((rows, columns), values.shape, strict=True):
        if found is not None and len(found) != size:
            raise InputError(f"{path} has {len(found):,} labels for {size:,} entries of {name!r}.")
    grid = Grid.of_array(
        path, f"HDF5 array {name}", values, rows=rows, columns=columns, orientation=orientation
    )
    positions = values.parent.get("positions")
    if name == "snps" and positions is not None and "chr_regions" in positions.attrs:
        if sum(stop - start for start, stop in positions.attrs["chr_regions"]) != len(values):
            raise InputError(f"The positions in {path} do not match its {len(values):,} markers.")
        grid.markers = lambda: _aragwas_markers(positions)
    return grid


def _labels(values: Any, names: tuple[str, ...]) -> list[str] | None:
    for group in (values.parent, values.file):
        for name in names:
            if getattr(group.get(name), "ndim", 0) == 1:
                return texts(group[name][:])
    return None


def _orientation(
    shape: tuple[int, int], ids: list[str] | None, markers: list[str] | None, usual: str | None
) -> str | None:
    """What the rows are, by which axis is as long as the labels. `usual` if that cannot tell."""
    fits = [
        rows
        for rows, (n_samples, n_markers) in (("samples", shape), ("markers", shape[::-1]))
        if (ids is None or len(ids) == n_samples) and (markers is None or len(markers) == n_markers)
    ]
    return fits[0] if len(fits) == 1 else usual


def _aragwas_markers(positions: Any) -> Iterator[Marker]:
    regions = zip(texts(positions.attrs["chrs"]), positions.attrs["chr_regions"], strict=True)
    for chromosome, (start, stop) in regions:
        for position in positions[start:stop]:
            yield "", chromosome, int(position), "", ""


open_source = Source
