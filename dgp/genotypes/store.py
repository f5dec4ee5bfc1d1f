"""The genotype store: a Zarr group with `dosage` (markers × samples) and its labels."""

from __future__ import annotations

import json
from dataclasses import asdict, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec

from dgp.errors import InputError
from dgp.formats.files import DamagedFile
from dgp.formats.labels import as_array
from dgp.formats.source import CodingFacts, GenotypeSource, coding_facts_of
from dgp.io.files import write_text, written_whole
from dgp.version import __version__

from .chunks import CheckedArray, damaged
from .markers import Markers, MarkerStatistics
from .writing import LABELS, with_nan, write_dosage

if TYPE_CHECKING:
    import dask.array as da
    import pandas as pd

FORMAT = "dgp-genotypes"
FORMAT_VERSION = 2
STATISTICS = [field.name for field in fields(MarkerStatistics)]
SAMPLES_PER_CHUNK = 2048
FEWEST_CALLS_PER_CHUNK = 2**21
METADATA = "zarr.json"


class Genotypes:
    """An open store. `dgp.Genotypes` adds the kernels, and describes the attributes."""

    def __init__(self, path: Path) -> None:
        attributes = _attributes(path)
        if "stands_for" in attributes:
            attributes = _attributes(path := Path(attributes["stands_for"]))
        self.path = path
        if attributes["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer dgp. Upgrade dgp to read it.")
        if attributes["format_version"] == 1:
            attributes = _from_format_1(attributes)
        self.ploidy: int = attributes["ploidy"]
        self.reading: str = attributes["reading"]
        self._has_checksums: bool = attributes["checksums"]
        self.coding_facts = CodingFacts(*(attributes[field.name] for field in fields(CodingFacts)))
        self.calls: Any = CheckedArray.open_in(path, "dosage", complete=True)
        self.n_markers: int = self.calls.shape[0]
        self.n_samples: int = self.calls.shape[1]

    def __repr__(self) -> str:
        return f"<Genotypes: {self.n_samples:,} samples × {self.n_markers:,} markers>"

    @property
    def was_centred(self) -> bool:
        """Whether the imported table held -1/0/1."""
        return self.coding_facts.was_centred

    @property
    def ploidy_is_guess(self) -> bool:
        """Whether the ploidy is 1 only because the imported table held no 2."""
        return self.coding_facts.ploidy_is_guess

    def read(self, name: str) -> np.ndarray:
        """One of the store's one-dimensional arrays, such as "marker_id", "position" or "mean"."""
        return np.asarray(CheckedArray.open_in(self.path, name, complete=self._has_checksums)[:])

    @cached_property
    def sample_id(self) -> np.ndarray:
        """The sample IDs as a NumPy array of text."""
        return as_array(self.read("sample_id").tolist(), self.path)

    @cached_property
    def statistics(self) -> MarkerStatistics:
        """Per marker: the number of calls, their mean and their centred sum of squares."""
        return MarkerStatistics(*map(self.read, STATISTICS))

    def describe(self) -> str:
        """What was understood of the imported file, in a sentence."""
        missing = 1 - self.statistics.called.sum() / (self.n_markers * self.n_samples)
        return (
            f"{self.n_samples:,} samples × {self.n_markers:,} markers, ploidy {self.ploidy}, "
            f"{missing:.1%} of calls missing ({self.reading})"
        )

    def varying_markers(self) -> Markers:
        """The markers that are not constant, in the form that methods read block by block."""
        markers = Markers.varying(self.calls, self.statistics, self.ploidy)
        if not markers.n_markers:
            raise InputError("Every marker is constant or empty, so none can tell samples apart.")
        return markers

    @property
    def samples(self) -> pd.Index:
        """The sample IDs, in the order of the imported file."""
        import pandas as pd

        return pd.Index(self.sample_id, name="id")

    @property
    def markers(self) -> pd.DataFrame:
        """A row per marker: ID, place, alleles, counted allele's frequency and call rate."""
        import pandas as pd

        called, mean = self.statistics.called, self.statistics.mean
        return pd.DataFrame(
            {name.removeprefix("marker_"): self.read(name).tolist() for name in LABELS}
            | {
                "frequency": np.where(called > 0, mean / self.ploidy, np.nan),
                "call_rate": called / self.n_samples,
            }
        )

    @property
    def dosage(self) -> da.Array:
        """Samples × markers, NaN where missing."""
        import dask.array as da

        return da.from_zarr(self.calls).map_blocks(with_nan, dtype=np.float32).T

    @property
    def standardized(self) -> da.Array:
        """Samples × varying markers, each with mean 0 and variance 1; 0 where missing."""
        import dask.array as da

        markers = self.varying_markers()
        scaled = (self.dosage[:, markers.kept] - markers.mean) / markers.sd
        return da.where(da.isnan(scaled), 0, scaled)


def _attributes(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((path / METADATA).read_bytes()).get("attributes", {}))
    except (ValueError, AttributeError, FileNotFoundError) as error:
        raise damaged(path / METADATA) from error


def _from_format_1(attributes: dict[str, Any]) -> dict[str, Any]:
    """Add the attributes that format 1 lacks. It recorded the coding only in `reading`."""
    return attributes | {
        "checksums": attributes.get("checksums", False),
        "was_centred": " and shifted by " in attributes["reading"],
        "ploidy_is_guess": ", taken as ploidy 1" in attributes["reading"],
    }


def is_store(path: Path) -> bool:
    return (path / METADATA).is_file() and _attributes(path).get("format") == FORMAT


def is_sound(path: Path) -> bool | None:
    """Whether every part of a store matches its checksum, or None if it has no checksums."""
    try:
        if not _attributes(path).get("checksums"):
            return None
        for name in "dosage", "sample_id", *LABELS, *STATISTICS:
            CheckedArray.open_in(path, name, complete=True).check()
    except DamagedFile:
        return False
    return True


def link_store(link: Path, store: Path) -> None:
    """Make the folder `link` open as `store`. A symbolic link would need rights on Windows."""
    attributes = {"format": FORMAT, "stands_for": str(store)}
    write_text(link / METADATA, json.dumps({"attributes": attributes}))


def write_store(
    source: GenotypeSource,
    path: Path,
    chunks: tuple[int, int] | None = None,
    *,
    overwrite: bool = False,
) -> Genotypes:
    """Stream `source` into a store with (markers, samples) `chunks`, summarising on the way."""
    chunks = chunks or chunks_for(len(source.sample_id))
    with written_whole(path, replace_folder=overwrite) as partial:
        group = zarr.open_group(str(partial), mode="w", zarr_format=3)
        for name, values in write_dosage(source, partial.absolute(), chunks).items():
            array = group.create_array(
                name,
                shape=values.shape,
                dtype=values.dtype if values.dtype.kind in "if" else str,
                chunks=(min(len(values), 2**20),),
                compressors=[ZstdCodec(), Crc32cCodec()],
                dimension_names=["samples" if name == "sample_id" else "markers"],
                config={"write_empty_chunks": True},
            )
            array[:] = values
        group.attrs.update(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            dgp_version=__version__,
            ploidy=int(source.ploidy),
            reading=source.reading,
            checksums=True,
            **asdict(coding_facts_of(source)),
        )
    return Genotypes(path)


def chunks_for(n_samples: int) -> tuple[int, int]:
    """The (markers, samples) of a chunk: large enough for BLAS, and small enough to stream.

    A row of chunks holds at most 64 million calls. With very many samples that leaves few markers,
    so the chunks are made wider, to keep them from being tiny files.
    """
    markers = max(min(2**22 // n_samples, 8192), min(2**26 // n_samples, 2048))
    markers = max(markers // 64, 1) * 64
    if (widening := -(-FEWEST_CALLS_PER_CHUNK // (markers * SAMPLES_PER_CHUNK))) > 1:
        return markers, widening * SAMPLES_PER_CHUNK
    n_columns = -(-n_samples // SAMPLES_PER_CHUNK)
    return markers, -(-n_samples // n_columns)
