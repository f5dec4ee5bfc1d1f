"""Which module reads which genotype file. Each has `open_source`, and is imported late."""

import importlib
from pathlib import Path
from types import ModuleType

from dgp.errors import InputError
from dgp.formats.files import HDF5_SUFFIXES, R_SUFFIXES, SHEET_SUFFIXES, require, suffix
from dgp.formats.source import GenotypeSource, ReadOptions

MAX_PLOIDY = 30

# Any other ending is a text table: dosages, letters, HapMap, .raw or .traw, as its header tells.
READERS = {
    "bed": (".bed", ".bim", ".fam"),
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
        for ending in (".bed", ".pgen"):
            if (completed := Path(f"{path}{ending}")).exists():
                return completed
    require(path)
    return path


def format_of(path: Path) -> str:
    """A key of READERS, or "delimited", for a file, a folder or a PLINK prefix that exists."""
    path = _locate(path)
    ending = ".vcz" if path.is_dir() else suffix(path)
    return next((name for name, endings in READERS.items() if ending in endings), "delimited")


def _reader(path: Path) -> ModuleType:
    return importlib.import_module(f"dgp.formats.{format_of(path)}")


def open_source(path: Path, options: ReadOptions = ReadOptions()) -> GenotypeSource:  # noqa: B008
    """Open a local genotype file of any readable format."""
    if options.ploidy is not None and not 1 <= options.ploidy <= MAX_PLOIDY:
        raise InputError(f"The ploidy must be from 1 to {MAX_PLOIDY}, not {options.ploidy}.")
    path = _locate(Path(path))
    return _reader(path).open_source(path, options)


def companions(path: Path) -> list[Path]:
    """Every file that the reading of `path` depends on."""
    path = _locate(Path(path))
    # Only these span several files; the other readers are not worth importing to ask.
    if path.is_dir() or format_of(path) in ("bed", "pgen"):
        return _reader(path).companions(path)
    return [path]
