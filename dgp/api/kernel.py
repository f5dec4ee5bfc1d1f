"""`dgp.write_kernel`."""

from pathlib import Path
from typing import Any

from dask.task_spec import Task

from dgp.cluster import open_executor
from dgp.errors import InputError
from dgp.genotypes.markers import Markers
from dgp.genotypes.store import Genotypes, is_store
from dgp.io.files import local_output, scratch_beside
from dgp.io.settings import validated
from dgp.notices import inform
from dgp.planning.resources import LIMITS
from dgp.relationships.genomic.cache import KernelCache
from dgp.relationships.genomic.export import export, writer_for
from dgp.relationships.genomic.kinds import PEDIGREE_BASES, Kernel
from dgp.study.dataset import Reading
from dgp.study.locations import local_path
from dgp.study.quality import markers_in_use

from .genotypes import Files, import_genotypes, open_genotypes
from .kernel_choice import chosen_kernel, coding_of
from .pedigree_kernel import PedigreeChoice, write_pedigree_kernel


def write_kernel(
    genotypes: "Files | None",
    output: str | Path,
    kind: str | None = None,
    *,
    pedigree: Any = None,
    client: Any = None,
    cluster: str = "threads",
    workers: int | None = None,
    **options: Any,
) -> None:
    """Compute a kernel among all samples, and write it with their IDs.

    It is made in tiles, so it need not fit in memory. A data set can take it as its `relationship`.

    Parameters
    ----------
    genotypes : str, Path, pandas.DataFrame, or a list of them
        Anything that `open_genotypes` takes. None for a pedigree alone.
    output : str or Path
        A new file, whose ending tells the format: .zarr, .h5, .hdf5, .csv or .csv.gz. Zarr and HDF5
        hold the arrays `kernel` and `sample_id`.
    kind : str, optional
        "additive", the default, is VanRaden's G. "standardized" gives each marker variance 1
        first, and "dominance" codes heterozygosity. "epistatic", "polynomial", "gaussian", "cosine"
        and "sigmoid" are functions of G.
    pedigree : str, Path or pandas.DataFrame, optional
        A table of ID, sire and dam. The matrix is then among everyone in it, and `kind` is
        "pedigree" for A, or "single_step" for H, which is the default with genotypes.
    client : distributed.Client, optional
        A Dask client to run on. Without one, `cluster` says where.
    cluster : str
        "threads", "local" for processes, a scheduler's address, or a profile file.
    workers : int, optional
        How many threads, processes or jobs; by default all cores, or the profile's.
    **options
        The options below, and the reading options of `open_genotypes`.

    Other Parameters
    ----------------
    degree : int, default=2
        The polynomial kernel is (gamma G + offset) ** degree, with G scaled to a mean diagonal 1.
    gamma, offset : float, default=1
        Of that kernel, and of the sigmoid, tanh(gamma G + offset).
    bandwidth : float, default=1
        The gaussian kernel is exp(-bandwidth D / mean D), with D the squared distances.
    blending, tune : float and bool, default=0.05 and True
        Of H: the pedigree's share among the genotyped, and whether G first gets its means.

    Examples
    --------
    >>> import dgp
    >>> _ = dgp.simulate("population", samples=60, markers=200)
    >>> dgp.write_kernel("population/genotypes.bed", "kernel.csv", "gaussian", bandwidth=0.5)
    >>> import pandas as pd
    >>> pd.read_csv("kernel.csv", index_col=0).shape
    (60, 60)
    """
    reading = Reading.pop_from(options)
    choice = _choice(kind, options, genotypes is not None, pedigree is not None)
    path = local_output(output)
    writer_for(path)
    with (
        scratch_beside(path) as scratch,
        open_executor(cluster, workers, client) as executor,
    ):
        store = None if genotypes is None else _opened(genotypes, Path(scratch), workers, reading)
        if isinstance(choice, PedigreeChoice):
            read = validated(Reading, reading, "the options")
            write_pedigree_kernel(pedigree, store, choice, read, Path(scratch), path)
            return
        assert store
        base = coding_of(choice, markers_in_use(store))
        size, key = store.n_samples, Path(scratch).name
        cache = KernelCache(Path(scratch, "tiles"), size, dtype=LIMITS.tile_dtype(size))
        cache.fill(Task(key, _markers, store.path), base, executor.compute)
        export(cache, choice, store.sample_id, path)


def _choice(
    kind: str | None, options: dict[str, Any], has_genotypes: bool, has_pedigree: bool
) -> Kernel | PedigreeChoice:
    if not has_genotypes and (kind == "single_step" or not has_pedigree):
        raise InputError("Give the genotypes. Only the kernel `pedigree` does without them.")
    if has_pedigree:
        kind = kind or ("single_step" if has_genotypes else "pedigree")
        return validated(PedigreeChoice, {"kind": kind, **options}, "the kernel of a pedigree")
    if kind in PEDIGREE_BASES:
        raise InputError(f"The kernel {kind} needs a `pedigree` (--pedigree).")
    return chosen_kernel(kind or "additive", options)


def _opened(
    genotypes: Files, scratch: Path, workers: int | None, reading: dict[str, Any]
) -> Genotypes:
    if isinstance(genotypes, str | Path) and is_store(local_path(str(genotypes))):
        store = open_genotypes(genotypes, **reading)
    else:
        store = import_genotypes(genotypes, scratch / "store", workers=workers, **reading)
    inform(f"{store.describe()}.")
    return store


def _markers(store: Path) -> Markers:
    return Genotypes(store).varying_markers()
