"""VCF Zarr, as bio2zarr and sgkit write it: format 2 or 3, a folder or a zip file."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from dgp.errors import InputError
from dgp.formats.files import decoding
from dgp.formats.frames import Labelled, matrix_in_group
from dgp.formats.labels import Marker, texts
from dgp.formats.source import ReadOptions

from .variants import VariantSource, total_dosage

GROUP_FILES = ("zarr.json", ".zgroup")
CALLS = {"call_genotype": "GT", "call_DS": "DS", "call_dosage": "DS"}
LABELS = "sample_id contig_id variant_id variant_contig variant_position variant_allele".split()  # noqa: SIM905


def companions(path: Path) -> list[Path]:
    arrays = [path / name for name in (*CALLS, *LABELS, "kernel")]
    inside = [*path.iterdir(), *(file for array in arrays for file in array.rglob("*"))]
    return sorted(file for file in inside if file.is_file())


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    if path.is_dir() and not any((path / name).exists() for name in GROUP_FILES):
        raise InputError(f"{path} is a folder, but not a Zarr store. Name a file inside it.")
    with decoding(path, "Zarr"):
        kind = zarr.storage.LocalStore if path.is_dir() else zarr.storage.ZipStore
        with kind(path, read_only=True) as store:
            yield zarr.open_group(store, mode="r", path=None if path.is_dir() else _root(path))


def _root(path: Path) -> str:
    """Where the store is in a zip file: people zip a folder itself, and programs its content."""
    with zipfile.ZipFile(path) as archive:
        names = [name.rpartition("/") for name in archive.namelist()]
    if not (groups := [folder for folder, _, name in names if name in GROUP_FILES]):
        raise InputError(f"{path} holds no Zarr store. Unzip it, and name a file inside.")
    return min(groups, key=len)


def read_matrix(path: Path, name: str | None) -> Labelled:
    with _open(path) as group:
        return matrix_in_group(path, group, name)


class Source(VariantSource):
    kind = "VCF Zarr"

    def __init__(self, path: Path, options: ReadOptions) -> None:
        with _open(path) as group:
            if "sample_id" not in group or "variant_position" not in group:
                raise InputError(f"{path} is not VCF Zarr: it lacks sample_id or variant_position.")
            self._arrays = {field: name for name, field in CALLS.items() if name in group}
            super().__init__(path, texts(group["sample_id"][:]), set(self._arrays), options)

    def records(self) -> Iterator[tuple[Marker, np.ndarray | None]]:
        if self.field not in self._arrays:
            return
        with _open(self.path) as group:
            calls = group[self._arrays[self.field]]
            contigs = texts(
                group["contig_id"][:] if "contig_id" in group else group.attrs["contigs"]
            )
            for start in range(0, calls.shape[0], calls.chunks[0]):
                rows = slice(start, start + calls.chunks[0])
                if self.field == "DS" and "GT" in self._arrays:
                    self.count(group[self._arrays["GT"]][rows])
                yield from zip(
                    _markers(group, rows, contigs), self._values(calls[rows]), strict=True
                )

    def _values(self, calls: np.ndarray) -> np.ndarray:
        if self.field == "GT":
            return self.count(calls)
        return total_dosage(calls) if calls.ndim == 3 else calls


def _markers(group: Any, rows: slice, contigs: list[str]) -> Iterator[Marker]:
    positions = group["variant_position"][rows].tolist()
    names = texts(group["variant_id"][rows]) if "variant_id" in group else [""] * len(positions)
    places = zip(names, group["variant_contig"][rows], positions, strict=True)
    for (name, contig, at), alleles in zip(places, group["variant_allele"][rows], strict=True):
        ref, *alts = texts(alleles)
        yield name, contigs[contig], at, ",".join(filter(None, alts)), ref


open_source = Source
