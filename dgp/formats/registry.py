"""Which module reads which genotype file. Each has `open_source`, and is imported late."""

import importlib
from pathlib import Path
from types import ModuleType

from dgp.errors import InputError

from .files import HDF5_SUFFIXES, R_SUFFIXES, SHEET_SUFFIXES, require, suffix
from .frames import Frame, Input
from .readers import triangles
from .source import MAX_PLOIDY, NO_OPTIONS, GenotypeSource, ReadOptions

# Any other ending is a text table, whose first lines tell its kind.
READERS = {
    "bed": (".bed", ".bim", ".fam"),
    "ped": (".ped", ".map", ".tped", ".tfam"),
    "pgen": (".pgen", ".pvar", ".psam"),
    "vcf": (".vcf",),
    "bcf": (".bcf",),
    "vcz": (".vcz", ".vcz3", ".zarr", ".zip"),
    "hdf5": HDF5_SUFFIXES,
    "rfile": R_SUFFIXES,
    "sheet": SHEET_SUFFIXES,
}


def _locate(path: Path) -> Path:
    """The file itself, given either it or a PLINK prefix."""
    if not path.exists():
        for ending in (".bed", ".pgen", ".ped", ".tped"):
            if (completed := Path(f"{path}{ending}")).exists():
                return completed
    require(path)
    return path


def format_of(path: Input) -> str:
    """A key of READERS, "delimited" or "frame". A path is of a file, a folder or a PLINK prefix."""
    if isinstance(path, Frame):
        return "frame"
    path = _locate(path)
    ending = ".vcz" if path.is_dir() else suffix(path)
    return next((name for name, endings in READERS.items() if ending in endings), "delimited")


def _reader(path: Input) -> ModuleType:
    return importlib.import_module(f"dgp.formats.readers.{format_of(path)}")


def open_source(path: Input, options: ReadOptions = NO_OPTIONS) -> GenotypeSource:
    """Open a local genotype file of any readable format, or a pandas table."""
    if options.ploidy is not None and not 1 <= options.ploidy <= MAX_PLOIDY:
        raise InputError(f"The ploidy must be from 1 to {MAX_PLOIDY}, not {options.ploidy}.")
    if isinstance(path, Frame):
        return _reader(path).open_source(path, options)
    path = _locate(Path(path))
    return _reader(path).open_source(path, options)


def companions(path: Path) -> list[Path]:
    """Every file that the reading of `path` depends on."""
    path = _locate(Path(path))
    if triangles.is_triangle(path):
        return triangles.companions(path)
    # Only these span several files; the other readers are not worth importing to ask.
    if path.is_dir() or format_of(path) in ("bed", "ped", "pgen"):
        return _reader(path).companions(path)
    return [path]
