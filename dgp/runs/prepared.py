"""A data set, joined and split, in the files that its tasks read."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from dgp.genotypes.markers import Markers
from dgp.genotypes.store import Genotypes
from dgp.io.files import as_path, read_arrays, write_arrays
from dgp.io.fingerprints import fingerprint
from dgp.relationships.genomic.cache import KernelCache
from dgp.relationships.genomic.kinds import Base
from dgp.relationships.genomic.product import TILE
from dgp.relationships.pedigree.kinship import Kinship
from dgp.relationships.population import Places, Population
from dgp.study.ancestry import Ancestry
from dgp.study.loading import Loaded
from dgp.study.splits import Splits
from dgp.study.trial import Trial
from dgp.version import __version__

from .folder import RunFolder

ANCESTRY = "ancestry."  # the prefix of the ancestry's arrays in the population's file


@dataclass(frozen=True)
class Prepared:
    """Where a data set's prepared files are. It holds no data, so that a graph stays small."""

    folder: RunFolder
    name: str
    population: str  # a fingerprint of the individuals, their markers and their relationships
    trial: str  # a fingerprint of the records and their folds
    size: int
    store: Path | None
    has_matrix: bool
    tile: int = TILE
    dtype: type = np.float64  # in which tiles are written
    has_pedigree: bool = False  # its `markers` are then those of anyone in the pedigree

    @classmethod
    def save(
        cls, folder: RunFolder, name: str, loaded: Loaded, splits: Splits, tile: int, dtype: type
    ) -> "Prepared":
        markers, trial, inputs = loaded.markers, loaded.trial, loaded.fingerprints
        markers = loaded.herd.markers if loaded.herd else markers
        kept = {k: v for k, v in vars(markers).items() if k != "calls"} if markers else {}
        if loaded.herd:
            kept |= {ANCESTRY + k: v for k, v in loaded.herd.ancestry.arrays().items()}
        sources = [inputs.get("genotypes"), loaded.relationship]
        population = fingerprint(__version__, *sources, trial.ids, *kept.values())
        records = trial.arrays() | splits.arrays()
        store = loaded.genotypes.path if loaded.genotypes else None
        has_matrix = loaded.relationship is not None
        key = fingerprint(*records.values())
        size, has_pedigree = len(trial.ids), bool(loaded.herd)
        prepared = cls(
            folder, name, population, key, size, store, has_matrix, tile, dtype, has_pedigree
        )
        write_arrays(folder.population_file(population), kept)
        write_arrays(folder.trial_file(key), records)
        if loaded.relationship is not None:
            prepared.kernel("supplied").write_matrix(loaded.relationship)
        return prepared

    @classmethod
    def from_entry(cls, folder: RunFolder, name: str, entry: Mapping[str, Any]) -> "Prepared":
        """Rebuild it from the data set's entry in the run's manifest."""
        store, size = entry["store"], entry["individuals"]
        if store:
            store = as_path(store) if "/" in store else folder.stores / store
        return cls(
            folder,
            name,
            entry["population"],
            entry["trial"],
            size,
            store,
            entry["has_matrix"],
            entry.get("tile", TILE),
            has_pedigree="pedigree" in entry,
        )

    @property
    def store_name(self) -> str | None:
        """The store's path, or only its name if it is in the cache, so the folder can move."""
        if self.store is None:
            return None
        return self.store.name if self.store.parent == self.folder.stores else str(self.store)

    def kernel(self, base: Base) -> KernelCache:
        return KernelCache(
            self.folder.kernel(self.population, base), self.size, self.tile, self.dtype
        )

    def genotypes(self) -> Genotypes | None:
        return Genotypes(self.store) if self.store else None

    def markers(self) -> Markers | None:
        if not (genotypes := self.genotypes()):
            return None
        arrays = _read(self.folder.population_file(self.population))
        return Markers(genotypes.calls, **{k: v for k, v in arrays.items() if ANCESTRY not in k})

    def kinship(self, markers: Markers | None) -> Kinship:
        arrays = _read(self.folder.population_file(self.population))
        ancestry = {k.removeprefix(ANCESTRY): v for k, v in arrays.items() if ANCESTRY in k}
        return Kinship(Ancestry.from_arrays(**ancestry), markers)

    def pedigree_matrix(self, base: Base, markers: Markers | None) -> np.ndarray:
        return self.kinship(markers).matrix(base)

    def individuals(self, markers: Markers | None, trial: Trial) -> Population:
        """The data set's population, without its kernel matrices."""
        if self.has_pedigree:
            return Population(None, np.argsort(trial.ids), kinship=self.kinship(markers))
        return Population(markers, np.argsort(trial.ids), self.has_matrix, read_places=self.places)

    def places(self) -> Places:
        genotypes, markers = self.genotypes(), self.markers()
        assert genotypes and markers
        return genotypes.read("chromosome")[markers.kept], genotypes.read("position")[markers.kept]

    def records(self) -> tuple[Trial, Splits]:
        arrays = _read(self.folder.trial_file(self.trial))
        splits = {f.name: arrays[f.name] for f in fields(Splits) if f.name in arrays}
        return Trial.from_arrays(arrays), Splits(**splits)


def _read(path: Path) -> dict[str, Any]:
    return {name: a if a.ndim else a.item() for name, a in read_arrays(path).items()}
