"""Opening and importing genotypes."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from dgp.cluster import open_executor
from dgp.cluster.executors import map_on
from dgp.errors import InputError
from dgp.formats import Input
from dgp.genotypes import store as stores
from dgp.genotypes.store import is_store
from dgp.genotypes.writing import imports_split_by
from dgp.io.files import as_path, is_remote
from dgp.io.settings import listing_options, validated
from dgp.study.dataset import Reading
from dgp.study.importing import distrusting, given_store, import_files
from dgp.study.locations import located

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

Files: TypeAlias = "str | Path | pd.DataFrame | Sequence[str | Path | pd.DataFrame]"


class Genotypes(stores.Genotypes):
    """An open genotype store, as `open_genotypes` and `import_genotypes` return it.

    The calls stay on disk until a Dask array of them is computed. `kernel` gives a relationship
    matrix in the same lazy way.

    Parameters
    ----------
    path : Path
        The folder of a store. `open_genotypes` also takes text, URLs and raw files.

    Attributes
    ----------
    samples : pandas.Index
        The sample IDs, in the order of the imported file.
    markers : pandas.DataFrame
        A row per marker: `id`, `chromosome`, `position`, `counted_allele`, `other_allele`,
        `frequency` and `call_rate`.
    dosage : dask.array.Array
        Samples × markers: copies of the counted allele, NaN where missing.
    standardized : dask.array.Array
        Samples × varying markers, each with mean 0 and variance 1; 0 where missing.
    n_samples, n_markers, ploidy : int
    reading : str
        What was understood of the imported file: its format, orientation and coding.
    path : Path

    Examples
    --------
    >>> import dgp
    >>> _ = dgp.simulate("population", samples=60, markers=200)
    >>> genotypes = dgp.open_genotypes("population/genotypes.bed")
    >>> genotypes
    <Genotypes: 60 samples × 200 markers>
    >>> common = genotypes.markers["frequency"].between(0.05, 0.95).to_numpy()
    >>> X = genotypes.dosage[:, common].compute()
    """

    def kernel(self, kind: str = "additive", **parameters: float) -> xr.DataArray:
        """A kernel among all samples, labelled by their IDs. Nothing is computed until asked for.

        Parameters
        ----------
        kind : str
            "additive" is VanRaden's G. The others are "standardized", "dominance", "epistatic",
            "polynomial", "gaussian", "cosine" and "sigmoid", as in `write_kernel`.
        **parameters
            `degree`, `gamma`, `offset` or `bandwidth`, as in `write_kernel`.

        Returns
        -------
        xarray.DataArray
            With the dimensions `sample` and `other`. Its `data` is a Dask array of tiles, and a
            part of it computes only the tiles that it needs.
        """
        import xarray as xr

        from dgp.relationships.genomic.lazy import lazy_kernel
        from dgp.study.quality import markers_in_use

        from .kernel_choice import chosen_kernel, coding_of

        kernel, markers = chosen_kernel(kind, parameters), markers_in_use(self)
        values = lazy_kernel(markers, kernel, coding_of(kernel, markers))
        return xr.DataArray(
            values, [("sample", self.sample_id), ("other", self.sample_id)], name=kind
        )


@listing_options(Reading)
def open_genotypes(path: Files, *, known_ids: Collection[str] = (), **reading: Any) -> Genotypes:
    """Open a store, or any readable genotype files through a temporary store.

    Parameters
    ----------
    path : str, Path, pandas.DataFrame, or a list of them
        A store, or a file or URL: PLINK, VCF, BCF, VCF Zarr, HDF5, R data, a spreadsheet or a text
        table. A pandas table has the IDs in its index or its first column, and a sample in each row
        unless its labels or `orientation` say otherwise. Several are joined: by marker where they
        have the same samples, and by sample otherwise.
    known_ids : collection of str, optional
        Some of the samples' IDs, from which a table's orientation can be told.
    **reading
        The options below, which settle a file that could be read in more than one way.

    Returns
    -------
    Genotypes
        A temporary store is deleted when nothing refers to it or its arrays. To read a large file
        only once, use `import_genotypes`.

    Examples
    --------
    >>> import dgp
    >>> _ = dgp.simulate("population", samples=60, markers=200)
    >>> genotypes = dgp.open_genotypes("population/genotypes.bed")
    >>> genotypes.dosage.compute().shape
    (60, 200)
    """
    options, (locations, paths) = validated(Reading, reading, "the options"), _found(path)
    if store := given_store(paths, options):
        return Genotypes(store.path)
    folder = Path(tempfile.mkdtemp(prefix="dgp-"))
    try:
        with distrusting(locations), imports_split_by(_map_on_cores):
            store = import_files(
                paths, folder / f"{Path(str(paths[0])).name}.zarr", options, known_ids
            )
    except BaseException:
        shutil.rmtree(folder)
        raise
    genotypes = Genotypes(store.path)
    # Dask arrays keep `calls` alive, and may outlive the object that made them.
    weakref.finalize(genotypes.calls, shutil.rmtree, folder, ignore_errors=True)
    return genotypes


@listing_options(Reading)
def import_genotypes(
    path: Files,
    output: str | Path,
    *,
    client: Any = None,
    cluster: str | Path = "threads",
    workers: int | None = None,
    **reading: Any,
) -> Genotypes:
    """Convert genotypes to a store, which every function of dgp takes in place of a file.

    Parameters
    ----------
    path : str, Path, pandas.DataFrame, or a list of them
        A file or URL: PLINK, VCF, BCF, VCF Zarr, HDF5, R data, a spreadsheet or a text table.
        A pandas table has the IDs in its index or its first column, and a sample in each row unless
        its labels or `orientation` say otherwise. Several are joined: by marker where they have the
        same samples, and by sample otherwise.
    output : str or Path
        The store's folder or URL. An older store there is replaced, and anything else is refused.
    client : distributed.Client, optional
        A Dask client to run on. Without one, `cluster` says where.
    cluster : str or Path
        "threads", "local" for processes, a scheduler's address, or a profile file.
    workers : int, optional
        How many; by default all cores. A large .bed or .pgen file is split over those that see
        both it and `output`. The store is the same wherever it was written.
    **reading
        The options below, which settle a file that could be read in more than one way.

    Returns
    -------
    Genotypes
        The new store.

    Examples
    --------
    >>> import dgp
    >>> _ = dgp.simulate("population", samples=60, markers=200)
    >>> dgp.import_genotypes("population/genotypes.bed", "population.zarr")
    <Genotypes: 60 samples × 200 markers>
    """
    options, store = validated(Reading, reading, "the options"), as_path(output)
    is_empty_folder = store.is_dir() and not any(store.iterdir())
    if store.exists() and not (is_store(store) or is_empty_folder):
        raise InputError(f"{output} already holds something that is not a genotype store.")
    locations, paths = _found(path)
    if given_store(paths, Reading()):
        raise InputError(f"{paths[0]} is already a store.")
    if is_remote(store) and store in paths:
        raise InputError(f"{store} is one of the files to join. Write to a new store.")
    with (
        distrusting(locations),
        open_executor(cluster, workers, client) as executor,
        imports_split_by(partial(map_on, executor)),
    ):
        return Genotypes(import_files(paths, store, options, overwrite=True).path)


def _map_on_cores(function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
    with open_executor() as executor:
        return map_on(executor, function, calls)


def _found(files: Files) -> tuple[list[str], list[Input]]:
    listed = files if isinstance(files, list | tuple) else [files]
    if not listed:
        raise InputError("The list of genotype files is empty.")
    return [given for given in listed if isinstance(given, str)], list(map(located, listed))
